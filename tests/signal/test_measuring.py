"""Spectra, units and phase, tested against SciPy and closed forms."""

import numpy as np
import pytest
import scipy.signal
from helpers import MOTION_UNITS, compute_relative_error, make_motion_signal, make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st

from vibrolab import signal

WINDOWS = {"hann": "hann", "flat-top": "flattop", "rectangular": "boxcar"}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize(("length", "overlap"), [(500, 0.5), (125, 0.6), (4000, 0)])
def test_spectrum_and_density_match_scipy_welch(window, length, overlap):
    x = make_noise(2, 4000)
    x -= x.mean(axis=1, keepdims=True)
    options = {"window": window, "resolution": 1000 / length, "overlap": overlap}
    welch_args = x, 1000, WINDOWS[window], length, round(overlap * length), None, False
    np.testing.assert_allclose(
        np.vstack(signal.density(x, 1000, **options)),
        np.vstack(scipy.signal.welch(*welch_args)),
        atol=1e-12,
    )
    power = scipy.signal.welch(*welch_args, scaling="spectrum")[1]
    spectrum = signal.spectrum(x, 1000, **options)
    np.testing.assert_allclose(spectrum.amplitudes[:, 1:-1], np.sqrt(2 * power[:, 1:-1]))
    assert spectrum.resolution == 1000 / length


@given(frequency=st.floats(8, 480), amplitude=st.sampled_from([1e-6, 1, 300]))
def test_flattop_spectrum_and_peaks_measure_tone_between_bins(frequency, amplitude):
    x = amplitude * (9.81 + make_tone(frequency, 1000, 1000) + 0.005 * make_noise(1000))
    flattop = signal.spectrum(x, 1000, window="flattop")
    assert flattop.amplitudes.max() == pytest.approx(amplitude, rel=0.01)
    (peak,) = signal.peaks(x, 1000, rpm=30 * frequency)
    assert peak.amplitude == pytest.approx(amplitude, rel=0.01)
    assert (peak.frequency, peak.order) == pytest.approx((frequency, 2), abs=0.01)


def test_spectrum_default_window_limits_leakage():
    frequencies, amplitudes = signal.spectrum(make_tone(29.5, 1000, 1000), 1000)
    assert amplitudes.max() == pytest.approx(8 / (3 * np.pi), rel=1e-3)
    assert amplitudes[frequencies > 40].max() < 1e-3


@given(seed=st.integers(0, 999), window=st.sampled_from(list(WINDOWS)))
def test_density_integrates_to_variance(seed, window):
    x = 5 + make_noise(100_000, seed=seed) + make_tone(29.53, 10_000, 100_000)
    psd = signal.density(x, 10_000, window=window, overlap=0.85, resolution=4)
    assert psd.rms() ** 2 == pytest.approx(x.var(), rel=0.01)
    assert signal.density(x, 10_000).rms() ** 2 == pytest.approx(x.var(), rel=0.01)
    assert signal.peaks(make_noise(5000, seed=seed), 1000) == []


@pytest.mark.parametrize("averages", [4, 16, 64])
def test_density_averaging_reduces_variance(averages):
    power = signal.density(make_noise(2**17), 1, averages=averages, overlap=0).power
    assert power.std() / power.mean() == pytest.approx(averages**-0.5, rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 0.1}, "resolution=0.1 needs 10000 samples"),
        ({"resolution": 5, "averages": 4}, "mutually exclusive"),
        ({"averages": 5000}, "averages=5000: frame length=0"),
        ({"overlap": 50}, "overlap must be a fraction"),
        ({"window": "kaiser"}, "'hann'"),
    ],
)
def test_spectrum_rejects_invalid_options(options, message):
    with pytest.raises(ValueError, match=message):
        signal.spectrum(make_noise(1000), 1000, **options)


@pytest.mark.parametrize("unit", MOTION_UNITS)
@pytest.mark.parametrize("to", MOTION_UNITS)
def test_convert_supports_every_unit_pair(unit, to):
    expected = make_motion_signal(to, 5, with_offset=False)
    actual = signal.convert(make_motion_signal(unit, 5), 8000, unit, to)
    if MOTION_UNITS[unit][0] == MOTION_UNITS[to][0]:
        np.testing.assert_allclose(
            actual, make_motion_signal(to, 5), atol=1e-9 * abs(expected).max()
        )
        return
    assert compute_relative_error(actual[8000:-8000], expected[8000:-8000]) < 0.02
    assert actual.std() == pytest.approx(expected.std(), rel=0.02)


@given(unit=st.sampled_from(list(MOTION_UNITS)), duration_s=st.floats(0.4, 12))
def test_velocity_rms_matches_closed_form(unit, duration_s):
    actual = signal.velocity_rms(make_motion_signal(unit, duration_s), 8000, unit)
    assert actual == pytest.approx(np.sqrt((4**2 + 2**2 + 1**2) / 2), rel=0.02)


def test_velocity_rms_excludes_out_of_band_tones_and_validates_input():
    x = make_tone(5, 8000, 32000, 9) + make_tone(11, 8000, 32000) + make_tone(1100, 8000, 32000, 9)
    assert signal.velocity_rms(x, 8000, "mm/s") == pytest.approx(0.5**0.5, rel=0.01)
    with pytest.raises(ValueError, match=r"needs 0\.4 s"):
        signal.velocity_rms(x[:800], 8000, "mm/s")
    with pytest.raises(ValueError, match="sensitivity"):
        signal.convert(x, 8000, "V", "mm/s")


@given(
    lag=st.floats(-179, 179),
    speed_increase=st.sampled_from([0, 0.5]),
    has_pulse_errors=st.booleans(),
)
def test_once_a_turn_recovers_amplitude_and_phase(lag, speed_increase, has_pulse_errors):
    t = np.arange(40_000) / 10_000
    angle = 23.7 * (t + speed_increase * t**2 / 8) - 0.3
    tacho = 5.0 * (angle % 1 < 0.1) + 0.2 * make_noise(len(t))
    if has_pulse_errors:
        tacho[(angle > 30) & (angle < 30.5)] = 0
        tacho[(angle > 60.4) & (angle < 60.45)] = 5
    x = 2 * np.cos(2 * np.pi * angle - np.radians(lag)) + 3 * np.cos(4 * np.pi * angle)
    result = signal.once_a_turn(x + 9.81 + t + 0.3 * make_noise(len(t), seed=1), tacho, 10_000)
    assert abs(result.mean) == pytest.approx(2, rel=0.01)
    assert np.angle(result.mean, deg=True) == pytest.approx(lag, abs=0.5)
    expected_rpm = [60 * 23.7, 60 * 23.7 * (1 + speed_increase)]
    assert result.rpm[[0, -1]] == pytest.approx(expected_rpm, rel=0.01)


@pytest.mark.parametrize("tacho", [np.zeros(5000), make_noise(5000)], ids=["flat", "noise"])
def test_once_a_turn_rejects_invalid_tacho(tacho):
    with pytest.raises(ValueError, match="The tacho"):
        signal.once_a_turn(make_noise(5000), tacho, 1000)
