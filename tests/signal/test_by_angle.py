"""Order tracking and gear analysis, tested against closed forms and a measured run-up."""

import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st

from vibrolab import datasets, signal

FS = 12000
TIME = np.arange(4 * FS) / FS
ANGLE = 0.3 + 20 * TIME + 2.5 * TIME**2  # from 1,200 to 2,400 rpm
RPM = 60 * (20 + 5 * TIME)


def make_order_tone(order):
    return np.cos(2 * np.pi * order * ANGLE)


@pytest.mark.parametrize("order", [1, 7, 22, 39])
@pytest.mark.parametrize("source", ["exact", "tacho", "speed"])
def test_order_spectrum_preserves_amplitude_while_speed_doubles(order, source):
    angle = {
        "exact": ANGLE,
        "tacho": signal.angle_from_tacho(ANGLE % 1 < 0.1),
        "speed": signal.angle_from_speed(RPM, FS),
    }[source]
    spectrum = signal.order_spectrum(make_order_tone(order), angle, max_order=40)
    assert spectrum.peak() == pytest.approx(order)
    assert spectrum.amplitudes.max() == pytest.approx(1, abs=0.005)
    track = signal.order_map(make_order_tone(order), FS, angle, max_order=40).track(order)
    np.testing.assert_allclose(track, 1, atol=0.005)


@given(st.floats(32, 120))
def test_resample_by_angle_does_not_alias(order):
    revolutions = signal.resample_by_angle(make_order_tone(order), ANGLE, per_turn=64)
    assert abs(revolutions[1:-1]).max() < 1e-3


@given(st.integers(1, 40), st.booleans(), st.integers(0, 99))
def test_angle_from_tacho_tolerates_noise_and_pulse_errors(pulses, is_inverted, seed):
    pulse_phase = pulses * ANGLE
    missed, spurious = np.random.default_rng(seed).choice(np.arange(5, 110, 12), 2, replace=False)
    is_high = (pulse_phase % 1 < 0.3) & (pulse_phase.astype(int) != missed)
    is_high |= abs(pulse_phase - spurious - 0.65) < 0.1
    polarity = -1 if is_inverted else 1
    tacho = polarity * (5 * is_high + 0.3 * make_noise(len(pulse_phase), seed=seed))
    error = signal.angle_from_tacho(tacho, pulses) - ANGLE
    assert np.ptp(error) < 0.01


@pytest.mark.parametrize(
    ("tacho", "message"),
    [
        (np.zeros(len(TIME)), "is flat"),
        (make_noise(len(TIME)), "not regular"),
        ((ANGLE % 1 < 0.1) * (TIME < 3), "stands still, or the tachometer fails, 7.%"),
        ((ANGLE % 1 < 0.1) * (abs(TIME - 2) > 0.3), "stands still"),
    ],
)
def test_angle_from_tacho_rejects_invalid_pulse_trains(tacho, message):
    with pytest.raises(ValueError, match=message):
        signal.angle_from_tacho(tacho)


def test_order_tracking_rejects_standstill():
    with pytest.raises(ValueError, match="stands still at 2 s"):
        signal.angle_from_speed(RPM * (TIME < 2), FS)
    with pytest.raises(ValueError, match="stops"):
        signal.resample_by_angle(make_order_tone(1), ANGLE.clip(max=50))


def test_angle_from_vibration_ignores_mains_tone_and_rejects_noise():
    background = make_noise(len(TIME))
    mains = 3 * np.cos(2 * np.pi * 50 * TIME)
    x = make_order_tone(1) + 0.5 * make_order_tone(3) + mains + background
    estimated_rpm = signal.speed_from_angle(signal.angle_from_vibration(x, FS, 1280), FS)
    assert np.quantile(abs(estimated_rpm / RPM - 1), 0.95) < 0.02
    with pytest.raises(ValueError, match="cannot be tracked"):
        signal.angle_from_vibration(background, FS, 1280)


@pytest.mark.real_data
def test_order_tracking_matches_measured_run_up_speed():
    run = datasets.load_run_up()
    angle = signal.angle_from_vibration(run["sound"], run.fs, 1000, order=2)
    error = abs(signal.speed_from_angle(angle, run.fs) / run["speed"] - 1)
    spectrum = signal.order_spectrum(
        run["sound"], signal.angle_from_speed(run["speed"], run.fs), max_order=8, turns=32
    )
    for order in 2, 4:
        neighbourhood = spectrum.amplitudes[abs(spectrum.frequencies - order) <= 0.5]
        prominence_db = 20 * np.log10(neighbourhood.max() / np.median(neighbourhood))
        print(order, prominence_db, error.max(), np.mean(error < 0.02))
        assert prominence_db > 15
    assert np.quantile(error, 0.99) < 0.02
    assert error.max() < 0.03  # at the very start, where a frame is half empty


@pytest.mark.parametrize("n_revolutions", [4, 16, 64])
def test_synchronous_average_reduces_noise_by_sqrt_of_revolution_count(n_revolutions):
    angle = np.arange(2000 * n_revolutions + 1) / 2000
    average = signal.synchronous_average(make_noise(len(angle)), angle, 2000)
    assert average.std() * np.sqrt(n_revolutions) == pytest.approx(1, abs=0.12)


@given(st.integers(0, 21))
def test_difference_signal_locates_damaged_tooth_at_varying_speed(tooth):
    gearbox = datasets.simulate_gearbox(0.7, tooth=tooth, rpm=[1200, 1800], seed=tooth)
    angle = signal.angle_from_tacho(gearbox["tacho"])
    average = signal.synchronous_average(gearbox["acceleration"], angle)
    envelope = signal.envelope(signal.difference_signal(average, 22))
    assert round(22 * envelope.argmax() / len(envelope)) % 22 == tooth


def test_gear_indicators_match_closed_form():
    phase = 2 * np.pi * np.arange(512) / 512
    regular = 5 * np.cos(20 * phase) + 2 * np.cos(40 * phase) + np.cos(phase)
    average = regular + np.cos(21 * phase) + np.cos(24 * phase)
    indicators = signal.gear_indicators(average, 20)
    # The kurtosis of one sine is 3/2, and of two equal ones 9/4.
    assert indicators == pytest.approx((1.5, 2.25, 0.4))
    assert signal.gear_indicators(average, 20, earlier=[regular]).na4 == pytest.approx(9)


def test_cepstrum_recovers_echo_delay_and_gain():
    """log|1 + a exp(-iwT)| has the component a cos(wT), whose coefficient is a / 2."""
    x = make_noise(200_000)
    quefrencies, values = signal.cepstrum(x + 0.4 * np.roll(x, 30), 1000, resolution=0.5)
    assert quefrencies[1 + values[1:].argmax()] == pytest.approx(0.03)
    assert values[1:].max() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("rate", [25, 110, 280])
def test_spectral_coherence_of_modulated_noise_matches_closed_form(rate):
    """With modulation depth m, the coherence is m / (1 + m**2 / 2), for any noise spectrum."""
    n = 80_000 + 127  # so that the frames span ten seconds, and the rate falls on a bin
    x = (1 + 0.5 * np.cos(2 * np.pi * rate * np.arange(n) / 8000)) * np.diff(make_noise(n + 1))
    coherence = signal.spectral_coherence(x, 8000, 300)
    mean = coherence.values[20:-5].mean(axis=0)
    assert coherence.rates[mean.argmax()] == pytest.approx(rate, abs=0.1)
    assert mean.max() == pytest.approx(0.5 / 1.125, rel=0.1)
    assert np.median(mean) < 0.06


def test_simulators_apply_speed_profile():
    run = datasets.simulate_bearing("outer", rpm=[1200, 2400, 1500], duration=4)
    angle = signal.angle_from_tacho(run["tacho"])
    orders = signal.envelope_order_spectrum(run["acceleration"], run.fs, angle, band=(2500, 4000))
    assert orders.peak(1) == pytest.approx(3.585, abs=0.02)
    rotor = datasets.simulate_rotor(rpm=[2400, 3600], n_samples=10000, noise=0)
    start_hz, end_hz = (signal.spectrum(x, 5000).peak() for x in rotor["x2"].reshape(4, -1)[::3])
    assert (start_hz, end_hz) == pytest.approx((42.5, 57.5), abs=2.5)
