import numpy as np
import pytest

from vibrolab import signal
from vibrolab.datasets import Resonance, simulate_bearing, simulate_life

FREQUENCIES_HZ = signal.BEARINGS["6205"].frequencies(1800)


def measure_peak_ratio(fault, frequency_hz, **options):
    """Return the envelope spectrum's amplitude at frequency_hz, relative to the local median."""
    recording = simulate_bearing(fault, duration=10, **options)
    x, fs = recording["acceleration"], recording.fs
    frequencies, amplitudes = signal.envelope_spectrum(x, fs, band=(2500, 4200))
    distance_hz = abs(frequencies - frequency_hz)
    return amplitudes[distance_hz < 0.4].max() / np.median(amplitudes[distance_hz < 20])


@pytest.mark.parametrize("fault", FREQUENCIES_HZ)
def test_fault_has_peak_at_fault_frequency(fault):
    assert measure_peak_ratio(fault, FREQUENCIES_HZ[fault]) > 10
    assert measure_peak_ratio("healthy", FREQUENCIES_HZ[fault]) < 4


@pytest.mark.parametrize(("fault", "spacing_hz"), [("inner", 30), ("ball", FREQUENCIES_HZ["cage"])])
def test_only_rotating_defects_have_sidebands(fault, spacing_hz):
    assert measure_peak_ratio(fault, FREQUENCIES_HZ[fault] + spacing_hz) > 10
    assert measure_peak_ratio("outer", FREQUENCIES_HZ["outer"] + spacing_hz) < 4


def test_slip_smears_high_harmonics():
    harmonic_hz = 8 * FREQUENCIES_HZ["outer"]
    ratio_without_slip = measure_peak_ratio("outer", harmonic_hz, slip=0)
    assert ratio_without_slip > 2 * measure_peak_ratio("outer", harmonic_hz)


def test_impact_response_decays_at_damping_ratio():
    mode = Resonance(1000, damping=0.02)
    x = simulate_bearing("cage", resonances=[mode], noise=0, unbalance=0, fs=48000)["acceleration"]
    start = 5000 + x[5000:20000].argmax()
    assert x[start + 48 * 5] / x[start] == pytest.approx(np.exp(-2 * np.pi * 0.02 * 5), rel=0.01)


def test_shaft_harmonics_have_documented_amplitudes():
    x = simulate_bearing("healthy", noise=0, unbalance=0.36)["acceleration"]
    np.testing.assert_allclose(
        signal.spectrum(x, 12000).amplitudes[[30, 60, 90]], [0.36, 0.09, 0.04]
    )


def test_simulate_life_is_determined_by_seed():
    first, repeated, other = (simulate_life(5, seed=seed).snapshots for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, repeated)
    assert not np.allclose(first, other)


def test_simulate_life_has_run_in_and_degrades_after_onset():
    failing, healthy = simulate_life(300, onset=0.5), simulate_life(300, onset=None)
    assert (failing.onset, healthy.onset, healthy.label) == (1510, None, "healthy")
    differs = (failing.snapshots != healthy.snapshots).any(axis=(1, 2))
    assert differs.tolist() == [False] * 150 + [True] * 150
    rms = signal.rms(failing["horizontal"])
    assert rms[:5].mean() > 1.1 * rms[80:150].mean()
    assert rms[-1] > 4 * rms[80:150].mean()
