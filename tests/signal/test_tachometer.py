"""Tachometer edge detection, tested against the angle from which each signal was made."""

import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter
from tachometer_signals import FS, SHAPES, make_bipolar_pulse, simulate_tachometer

from vibrolab import plots, signal
from vibrolab.datasets._simulators.speed_profiles import interpolate_speeds
from vibrolab.recordings import Recording

TIME = np.arange(4 * FS) / FS
ANGLE = 0.3 + 22 * TIME + 0.6 * TIME**2
OFFSET = (ANGLE + 0.5) % 1 - 0.5
PULSES = 1.0 * (ANGLE % 1 < 0.1)
NOISE = make_noise(len(TIME))


def compute_error_deg(angle, expected, pulses=1):
    """Return the error at each sample, apart from a whole number of pulses."""
    error = pulses * (angle - expected)
    return 360 * (error - np.rint(np.median(error))) / pulses


def measure_error_deg(case):
    """Return the largest error at any sample, or NaN if the signal is rejected.

    It is measured about the mean error, since the angle's origin is arbitrary.
    """
    try:
        error = 360 * (signal.angle_from_tacho(case.signal, case.pulses) - case.angle)
    except ValueError as rejection:
        if "tachometer" not in str(rejection):
            raise
        return np.nan
    return abs(error - error.mean()).max()


@given(st.integers(0, 10**6))
def test_angle_is_within_one_degree_or_rejected(seed):
    assert not measure_error_deg(simulate_tachometer(seed)) > 1


@pytest.mark.sweep
@pytest.mark.parametrize("shape", [*SHAPES, "encoder"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_angle_error_rates(shape, is_wide):
    wide = {"max_noise": 0.2, "max_drift": 2, "max_ramp": 2, "frequencies_hz": (5, 60)}
    seeds, ranges = (range(80_000, 80_100), wide) if is_wide else (range(70_000, 70_200), {})
    errors = np.array([measure_error_deg(simulate_tachometer(s, [shape], **ranges)) for s in seeds])
    accepted = errors[np.isfinite(errors)]
    print(shape, ranges, len(accepted), "accepted; above 1°:", sum(accepted > 1), accepted.max())
    min_fraction = {"sine": 0.3, "trapezoidal": 0.8, "bipolar": 0.8}.get(shape, 0.85)
    assert len(accepted) >= min_fraction * len(errors) / (2 if is_wide else 1)
    assert accepted.max() < 1


def test_spurious_edges_do_not_change_pulse_count():
    """Unsmoothed, this signal's noise puts several edges into its first revolutions."""
    assert measure_error_deg(simulate_tachometer(3092, ["rectangular"])) < 1


def test_gap_with_spurious_pulses_is_counted_by_valid_intervals():
    spurious = [0.75, 1.1, 1.3, 2.6, 3.4]
    times = np.r_[0, spurious, np.arange(4, 40)] / 10
    angle = signal.angle_from_tacho(times, fs=1000, n_samples=4000)
    assert abs(compute_error_deg(angle, np.arange(4000) / 100)).max() < 1


@pytest.mark.parametrize("fs", [500, 1000, 2560])
@pytest.mark.parametrize("shape", ["rectangular", "sine"])
@pytest.mark.parametrize("frequencies_hz", [[24.7], [18, 36], [20, 30, 25]])
def test_clean_coarse_signal_is_accepted(fs, shape, frequencies_hz):
    speed = interpolate_speeds(frequencies_hz, 3 * fs)
    angle = 0.3 + speed.cumsum() / fs
    error = signal.angle_from_tacho(SHAPES[shape]((angle + 0.5) % 1 - 0.5, 0.2)) - angle
    assert abs(error - error.mean()).max() < speed.max() / fs  # one sample


def test_unevenly_spaced_marks_are_averaged():
    marks = np.array([0, 93, 178, 272]) / 360
    tacho = ((ANGLE[:, None] - marks) % 1 < 0.05).any(axis=1)
    assert np.ptp(360 * (signal.angle_from_tacho(tacho, 4) - ANGLE)) < 2


def test_sine_with_changing_amplitude_is_within_one_degree():
    angle = 0.3 + 12 * TIME
    tacho = (1 + 0.4 * np.sin(6 * TIME)) * np.sin(2 * np.pi * angle)
    assert abs(compute_error_deg(signal.angle_from_tacho(tacho), angle)).max() < 1


def test_long_run_up_keeps_precision():
    time = np.arange(600_000) / 1000
    angle = 10 * time + time**2 / 40
    times = np.interp(np.arange(1, angle[-1]), angle, time)
    result = signal.angle_from_tacho(times, fs=1000, n_samples=len(time))
    assert abs(compute_error_deg(result, angle)).max() < 0.2


@pytest.mark.parametrize("n_pulses", [2, 3, 4, 9])
def test_orbit_marks_each_pulse(n_pulses):
    angle = 0.5 + np.arange(100 * n_pulses) / 100 + 0.005
    samples = [np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle), angle % 1 < 0.1]
    panel = plots.orbit(Recording(samples, 1000, ("x", "y", "tacho")), "x", "y")
    assert panel.traces[1]["x"] == pytest.approx(np.ones(min(n_pulses, 5)), abs=0.01)


TACHOMETERS = {
    "AC-coupled": lfilter(*butter(1, 12, "high", fs=FS), PULSES) + 0.01 * NOISE,
    "differentiated": lfilter(*butter(1, 300, "high", fs=FS), PULSES) + 0.01 * NOISE,
    "bipolar": make_bipolar_pulse(OFFSET, 0.1) + 0.01 * NOISE,
    "bipolar, reversed": -make_bipolar_pulse(OFFSET, 0.1),
    "bipolar, noise-free with drift": make_bipolar_pulse(OFFSET, 0.1) + TIME,
    "noisy": PULSES + 0.25 * NOISE,
    "fading": PULSES * 0.5**TIME + 0.002 * NOISE,
    "drifting": PULSES + 5 * np.sin(TIME) + 0.02 * NOISE,
    "mains hum": PULSES + np.sin(2 * np.pi * 50 * TIME),
    "runout": PULSES + 2 * np.sin(2 * np.pi * ANGLE + 1) + 0.02 * NOISE,
    "spikes": PULSES + 20 * np.isin(np.arange(len(TIME)), [9000, 30_000]),
    "missed second pulse": PULSES * (ANGLE.astype(int) != 2),
    "large offset": 1e6 + PULSES,
}


@pytest.mark.parametrize("name", TACHOMETERS)
def test_both_functions_recover_reference_edge(name):
    error = compute_error_deg(signal.angle_from_tacho(TACHOMETERS[name]), ANGLE)
    assert abs(error).max() < 1
    turns = signal.once_a_turn(np.cos(2 * np.pi * ANGLE - 1), TACHOMETERS[name], FS)
    assert turns.mean == pytest.approx(np.exp(1j), abs=np.radians(1))


@pytest.mark.parametrize(
    ("angle", "pulses"),
    [
        (ANGLE, 1),
        (0.2 + 15 * TIME + TIME**2, 90),
        (0.2 + 24.7 * TIME, 72),
        (0.2 + 24.7 * TIME, 101),  # 4.01 samples per pulse
    ],
)
def test_synchronous_average_keeps_order_23(angle, pulses):
    tacho = TACHOMETERS["bipolar"] if pulses == 1 else 5.0 * (angle * pulses % 1 < 0.5)
    x = 0.1 * np.cos(2 * np.pi * angle) + 0.05 * np.cos(46 * np.pi * angle)
    average = signal.synchronous_average(x, signal.angle_from_tacho(tacho + 0.01 * NOISE, pulses))
    assert 2 * abs(np.fft.rfft(average)[23]) / len(average) == pytest.approx(0.05, rel=0.01)


def test_run_up_from_near_standstill():
    angle = 0.3 + 1.5 * TIME + 3 * TIME**2
    assert abs(compute_error_deg(signal.angle_from_tacho(angle % 1 < 0.1), angle)).max() < 1


def test_pulse_times_give_angle_and_phase():
    times = np.delete(np.interp(np.arange(1, 98), ANGLE, TIME), 40)
    angle = signal.angle_from_tacho(times, fs=FS, n_samples=len(TIME))
    assert abs(compute_error_deg(angle, ANGLE)).max() < 0.01
    turns = signal.once_a_turn(np.cos(2 * np.pi * ANGLE - 1), times, FS)
    assert turns.mean == pytest.approx(np.exp(1j), abs=0.002)


@pytest.mark.parametrize(
    ("tacho", "options", "message"),
    [
        (np.arange(20) / 5, {}, "pulse times, n_samples must be"),
        (np.arange(20) / 5, {"n_samples": 4000}, "pulse times, fs must be"),
        (np.arange(20) * 200, {"n_samples": 4000, "fs": 1000}, "not regular, or too short"),
        (np.arange(20) / 5, {"n_samples": 9000, "fs": 1000}, "tachometer fails, 42%"),
        (np.arange(20) % 7, {"n_samples": 4000, "fs": 1000}, "nor increasing pulse times"),
        (PULSES * (TIME < 2) + 0.2 * np.sin(314 * TIME), {}, "tachometer fails"),
        (np.sin(2 * np.pi * ANGLE) + NOISE, {}, "tachometer gives the angle only to"),
        ([1.0], {}, "tachometer"),
        ([1, 0, 1], {}, "tachometer"),
    ],
)
def test_angle_from_tacho_names_cause(tacho, options, message):
    with pytest.raises(ValueError, match=message):
        signal.angle_from_tacho(tacho, **options)


@given(seed=st.integers(0, 10**6), length=st.sampled_from([300, 3000]), is_brown=st.booleans())
def test_noise_is_not_a_tachometer(seed, length, is_brown):
    noise = make_noise(length, seed=seed)
    with pytest.raises(ValueError, match="tachometer"):
        signal.angle_from_tacho(noise.cumsum() if is_brown else noise)
