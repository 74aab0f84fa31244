import numpy as np
import pytest
import scipy.signal
import scipy.stats
from helpers import make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st

from vibrolab import signal


@given(n=st.integers(2, 300))
def test_envelope_matches_scipy_hilbert(n):
    x = make_noise(2, n) + 1
    np.testing.assert_allclose(signal.envelope(x), abs(scipy.signal.hilbert(x)), atol=1e-12)


@given(n=st.integers(3, 300))
def test_spectrum_satisfies_parseval_theorem(n):
    x = make_noise(n) + 3
    power = signal.spectrum(x, 1, window="rectangular").amplitudes ** 2 / 2
    power[-1] *= 2 - n % 2
    np.testing.assert_allclose(power.sum(), x.var())


@pytest.mark.parametrize("band", [None, (2000, 4000), (2800, 3200)])
def test_envelope_spectrum_measures_modulation_depth(band):
    x = 7 + (1 + make_tone(107, 12000, 12000, 0.4)) * make_tone(3000, 12000, 12000, 2)
    frequencies, amplitudes = signal.envelope_spectrum(x, 12000, band=band)
    np.testing.assert_allclose([frequencies[107], amplitudes[107]], [107, 0.8])
    assert np.delete(amplitudes, 107).max() < 1e-9


def test_envelope_spectrum_excludes_out_of_band_modulation():
    n = fs = 12000
    in_band = (1 + make_tone(107, fs, n, 0.2)) * make_tone(3000, fs, n)
    x = in_band + (1 + make_tone(30, fs, n)) * make_tone(600, fs, n, 9)
    assert signal.envelope_spectrum(x, fs).peak(0, 500) == 30
    assert signal.envelope_spectrum(x, fs, band=(2000, 4000)).peak() == pytest.approx(107)


@pytest.mark.parametrize("band", [(300, 200), (100, 600), (-1, 100), (101, 102)])
def test_envelope_spectrum_rejects_invalid_band(band):
    with pytest.raises(ValueError, match="The band"):
        signal.envelope_spectrum(make_noise(100), 1000, band=band)


@given(n=st.integers(3, 200), scale=st.sampled_from([1e-30, 1, 1e30]))
def test_indicators_match_definitions(n, scale):
    x = scale * (make_noise(n, seed=n) + 0.5)
    actual, peak, rms = signal.indicators(x), abs(x).max(), np.sqrt(np.mean(x**2))
    sra = np.mean(np.sqrt(abs(x))) ** 2
    expected = [x.mean(), x.std(), rms, sra, peak, np.ptp(x), scipy.stats.skew(x)]
    expected += [scipy.stats.kurtosis(x, fisher=False), peak / rms, rms / abs(x).mean()]
    expected += [peak / abs(x).mean(), peak / sra]
    np.testing.assert_allclose(list(actual.values()), expected, rtol=1e-9)


def test_indicators_handle_constant_signal():
    actual = signal.indicators([np.full(77, 0.1), np.zeros(77)])
    assert not actual["kurtosis"].any()
    assert actual["crest_factor"].tolist() == pytest.approx([1, 0])


def test_fault_orders_match_published_values():
    from_geometry = signal.fault_orders(9, 0.3126, 1.537)  # the 6205, in inches
    np.testing.assert_allclose(from_geometry, signal.BEARINGS["6205"], rtol=2e-4)
    at_30_hz = signal.BEARINGS["pronostia"].frequencies(1800)
    np.testing.assert_allclose(list(at_30_hz.values()), [221.7, 168.3, 215.3, 12.95], atol=0.05)
    with pytest.raises(ValueError, match="ball_diameter=39 must be smaller than pitch"):
        signal.fault_orders(9, 39, 7.9)


@pytest.mark.parametrize(("fs", "new_fs"), [(48000, 12000), (48828, 12000), (51200, 25600)])
def test_resample_preserves_passband_without_aliasing(fs, new_fs):
    def measure_gain(frequency):
        return signal.resample(make_tone(frequency, fs, fs), fs, new_fs)[500:-500].std() * np.sqrt(
            2
        )

    assert measure_gain(0.44 * new_fs) == pytest.approx(1, abs=1e-3)
    assert measure_gain(0.505 * new_fs) < 1e-4


@pytest.mark.parametrize("n", [1, 2560, 3375, 2 * 1009, 12347])
def test_envelope_matches_scipy_at_fast_and_slow_fft_lengths(n):
    x = (make_noise(n, 2, 3) + 1e3).T  # not contiguous, and far from 0
    np.testing.assert_allclose(signal.envelope(x), abs(scipy.signal.hilbert(x)), rtol=1e-12)
    envelope = abs(scipy.signal.hilbert(x - x.mean(axis=-1, keepdims=True)))
    actual = signal.envelope_spectrum(x, 1).amplitudes
    np.testing.assert_allclose(
        actual, signal.spectrum(envelope, 1, window="rectangular").amplitudes, atol=1e-10
    )
