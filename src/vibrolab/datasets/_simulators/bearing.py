"""A rolling bearing model: defect impacts and surface roughness excite the housing's resonances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vibrolab._arrays import Floats, check_choice, check_count, check_fraction, check_positive
from vibrolab.datasets._loaders.pronostia import CHANNELS, FS, N_SAMPLES, SNAPSHOT_INTERVAL_S
from vibrolab.datasets._simulators import speed_profiles
from vibrolab.datasets._simulators.speed_profiles import RpmProfile, interpolate_speeds
from vibrolab.recordings import Life, Recording
from vibrolab.signal import BEARINGS, FaultOrders, angle_from_speed

FAULTS = ("healthy", "inner", "outer", "ball", "cage")
ANTI_ALIAS_CUTOFF = 0.45  # fraction of the sampling rate
_WARM_UP_S = 0.02  # simulated before the first sample, so that the resonances are already excited


class Resonance(NamedTuple):
    """One mode of the structure between the bearing and the sensor.

    Attributes
    ----------
    frequency : float
        Natural frequency in Hz.
    damping : float
        Damping ratio.
    gain : float
        Scale factor of the mode's response at the sensor.
    """

    frequency: float
    damping: float = 0.04
    gain: float = 1.0


def _compute_load_factor(revolutions: Floats) -> Floats:
    """Return Stribeck's load on a ball at this angle from the load line, plus a light preload."""
    return 0.15 + 0.85 * np.maximum(np.cos(2 * np.pi * revolutions), 0) ** 1.5


def simulate_impacts(
    fault: str, orders: FaultOrders, rpm: float, duration: float, slip: float, rng: Generator
) -> tuple[Floats, Floats]:
    """Return the impact times, in seconds from the start of the warm-up, and their amplitudes."""
    if fault == "healthy":
        return np.empty(0), np.empty(0)
    frequencies_hz = orders.frequencies(rpm)
    n_impacts = int(1.2 * (duration + _WARM_UP_S) * frequencies_hz[fault]) + 4
    intervals = np.abs(1 + slip * rng.standard_normal(n_impacts))
    times = (np.cumsum(intervals) - 1 - rng.random()) / frequencies_hz[fault]
    amplitudes = rng.lognormal(0, 0.1, n_impacts)
    if fault == "inner":  # the defect rotates with the shaft, in and out of the load zone
        amplitudes *= _compute_load_factor(rpm / 60 * times + rng.random())
    if fault == "ball":  # the defect orbits with the cage; alternate impacts are on the far race
        amplitudes *= _compute_load_factor(frequencies_hz["cage"] * times + rng.random())
        amplitudes[1::2] *= 0.7
    return times, amplitudes


def compute_pole(frequency: float, damping: float, fs: float) -> complex:
    """Return a mode's pole times the sampling interval: its decay and phase advance per sample."""
    return 2 * np.pi * frequency / fs * complex(-damping, np.sqrt(1 - damping**2))


def compute_response(pole: complex, force: Floats, positions: Floats, amplitudes: Floats) -> Floats:
    """Return one mode's response to a sampled ``force`` plus a train of impulses.

    The impulse response is ``exp(pole * n).imag``. The impulses have ``amplitudes``, and their
    ``positions`` are fractional sample indices.
    """
    from scipy.signal import lfilter  # slow to import, and only the simulators need it

    indices = np.ceil(positions).clip(0).astype(int)
    in_range = indices < force.size
    impulses = amplitudes * np.exp(pole * (indices - positions))  # propagated to the next sample
    excitation = force.astype(complex)
    np.add.at(excitation, indices[in_range], impulses[in_range])
    # y[n] = exp(pole) * y[n - 1] + excitation[n]
    return lfilter([1], [1, -np.exp(pole)], excitation).imag


def _compute_revolutions(rpm: float | Floats, n_samples: int, fs: float) -> Floats:
    return angle_from_speed(rpm, fs) if np.ndim(rpm) else rpm / 60 * np.arange(n_samples) / fs


def simulate_sensor(
    impacts: tuple[Floats, Floats],
    resonances: Sequence[Resonance],
    n_samples: int,
    fs: float,
    rpm: float | Floats,
    noise: float,
    unbalance: float,
    rng: Generator,
) -> Floats:
    """Return one accelerometer's signal: resonance responses, shaft harmonics and white noise."""
    n_warm_up = round(_WARM_UP_S * fs)
    times, amplitudes = impacts
    roughness = rng.standard_normal(n_warm_up + n_samples)
    signal = noise * rng.standard_normal(n_samples)
    for frequency, damping, gain in resonances:
        if frequency < ANTI_ALIAS_CUTOFF * fs:
            pole = compute_pole(frequency, damping, fs)
            force = noise * np.sqrt(-pole.real) * roughness  # the response's RMS is noise / 2
            signal += gain * compute_response(pole, force, times * fs, amplitudes)[n_warm_up:]
    angle = 2 * np.pi * (_compute_revolutions(rpm, n_samples, fs) + rng.random())
    for harmonic in (1, 2, 3):
        if harmonic * np.max(rpm) / 60 < ANTI_ALIAS_CUTOFF * fs:
            signal += unbalance / harmonic**2 * np.cos(harmonic * angle)
    return signal


def simulate_bearing(
    fault: str = "outer",
    *,
    severity: float = 1.0,
    rpm: RpmProfile = 1800,
    fs: float = 12000,
    duration: float = 1.0,
    orders: FaultOrders = BEARINGS["6205"],
    resonances: Sequence[Resonance] = (Resonance(1400, 0.05, 0.3), Resonance(3300)),
    noise: float = 0.1,
    unbalance: float = 0.05,
    slip: float = 0.01,
    seed: int | None = 0,
) -> Recording:
    """Simulate an accelerometer on a bearing housing. Amplitudes are in g.

    Parameters
    ----------
    fault : {"healthy", "inner", "outer", "ball", "cage"}
        The damaged component. As the defect passes through the load zone, inner-race impacts are
        amplitude-modulated at the shaft frequency, and ball impacts at the cage frequency.
    severity : float
        Peak response of a resonance of gain 1 to an impact at full load.
    rpm : float or sequence of float
        Shaft speed, or a profile of speeds equally spaced in time. A profile adds a channel
        "tacho"; the impacts then follow the shaft angle, and the resonances stay fixed.
    fs : float
        Sampling rate in Hz.
    duration : float
        Length in seconds.
    orders : FaultOrders
        The bearing's kinematics.
    resonances : sequence of Resonance
        The structure's modes. Those above 45% of ``fs`` are omitted, as by an anti-aliasing filter.
    noise : float
        RMS of the white noise. Surface roughness also excites each resonance, in proportion.
    unbalance : float
        Amplitude at the shaft frequency; harmonics 2 and 3 have 1/4 and 1/9 of it.
    slip : float
        Relative standard deviation of the interval between impacts.
    seed : int or None
        Random seed. The same seed gives the same recording.

    Examples
    --------
    >>> from vibrolab.signal import envelope_spectrum
    >>> recording = simulate_bearing("inner", rpm=1800)  # 5.4152 impacts per revolution, at 30 Hz
    >>> print(envelope_spectrum(recording["acceleration"], recording.fs).peak(100, 200).round(-1))
    160.0
    """
    check_choice(fault, "fault", FAULTS)
    check_fraction(slip, "slip")
    for name, value in {"fs": fs, "duration": duration}.items():
        check_positive(value, name)
    for name, value in {"severity": severity, "noise": noise, "unbalance": unbalance}.items():
        check_positive(value, name, zero=True)
    for index, resonance in enumerate(resonances):
        check_positive(resonance.frequency, f"resonances[{index}].frequency")
        check_fraction(resonance.damping, f"resonances[{index}].damping")
    rng = np.random.default_rng(seed)
    n_samples = round(duration * fs)
    speeds = interpolate_speeds(rpm, max(1, n_samples))
    name = f"simulated {fault} {seed}"
    is_steady = np.ndim(rpm) == 0
    mean_rpm = float(speeds[0] if is_steady else speeds.mean())
    times, amplitudes = simulate_impacts(fault, orders, mean_rpm, duration, slip, rng)
    if is_steady:
        impacts = times, severity * amplitudes
        x = simulate_sensor(impacts, resonances, n_samples, fs, mean_rpm, noise, unbalance, rng)
        return Recording(x, fs, ("acceleration",), mean_rpm, fault, name, name, simulated=True)
    # Each impact keeps the shaft angle that it has at the mean speed.
    revolutions = _compute_revolutions(speeds, n_samples, fs)
    impact_angles = (times - _WARM_UP_S) * mean_rpm / 60
    positions = np.interp(impact_angles, revolutions, np.arange(n_samples), np.nan, np.nan)
    in_range = np.isfinite(positions)
    impacts = positions[in_range] / fs + _WARM_UP_S, severity * amplitudes[in_range]
    x = simulate_sensor(impacts, resonances, n_samples, fs, speeds, noise, unbalance, rng)
    x = np.vstack([x, speed_profiles.simulate_tacho(revolutions)])
    return Recording(x, fs, ("acceleration", "tacho"), None, fault, name, name, simulated=True)


def simulate_life(
    n_snapshots: int = 600,
    *,
    onset: float | None = 0.5,
    fault: str = "outer",
    run_in: float = 0.25,
    rpm: float = 1800,
    seed: int | None = 0,
) -> Life:
    """Simulate a run-to-failure test like PRONOSTIA's: 0.1 s at 25.6 kHz, 2 sensors, every 10 s.

    The roughness of a new bearing decays during run-in. The noise level also drifts by about 2%, as
    it does with temperature. At the onset a small defect appears, with an impact amplitude equal to
    the noise RMS. The amplitude grows exponentially to 40 times that at the last snapshot, and
    debris raises the roughness in proportion.

    Parameters
    ----------
    n_snapshots : int
        Number of snapshots.
    onset : float or None
        Fraction of the life that precedes the damage; None for a bearing that stays healthy.
        The result's ``onset`` is the time, in seconds, of the first damaged snapshot.
    fault : {"inner", "outer", "ball", "cage"}
        The component that fails.
    run_in : float
        Relative excess roughness of the new bearing: 0.25 is 25%. It decays with a time constant
        of 4% of the life.
    rpm : float
        Shaft speed.
    seed : int or None
        Random seed for the resonances and all noise.

    Examples
    --------
    >>> life = simulate_life(100, onset=0.6)
    >>> life.snapshots.shape, life.onset
    ((100, 2, 2560), 610.0)
    """
    n = check_count(n_snapshots, "n_snapshots")
    check_choice(fault, "fault", FAULTS[1:])
    check_positive(run_in, "run_in", zero=True)
    n_healthy = n if onset is None else round(check_fraction(onset, "onset") * n)
    rng = np.random.default_rng(seed)
    orders = BEARINGS["pronostia"]
    base_rms = 0.3
    severity = np.concatenate([np.zeros(n_healthy), base_rms * np.geomspace(1, 40, n - n_healthy)])
    periods = n * rng.uniform(0.05, 0.5, (8, 1))
    phases = rng.random((8, 1))
    drift = 0.01 * np.sin(2 * np.pi * (np.arange(n) / periods + phases)).sum(axis=0)
    noise = base_rms * (1 + run_in * np.exp(-np.arange(n) / (0.04 * n)) + drift) + 0.02 * severity
    frequencies_hz = np.array([1500, 4200, 9000]) * rng.uniform(0.8, 1.2, 3)
    modes_by_channel = [
        [Resonance(frequency, 0.04, rng.uniform(0.3, 1)) for frequency in frequencies_hz]
        for _ in CHANNELS
    ]
    snapshots = np.empty((n, len(CHANNELS), N_SAMPLES))
    for i in range(n):
        impact_times, amplitudes = simulate_impacts(fault, orders, rpm, N_SAMPLES / FS, 0.01, rng)
        impacts = impact_times, severity[i] * amplitudes
        snapshots[i] = [
            simulate_sensor(impacts, modes, N_SAMPLES, FS, rpm, noise[i], 0.05, rng)
            for modes in modes_by_channel
        ]
    times = SNAPSHOT_INTERVAL_S * np.arange(1, n + 1)
    label, onset_s = (fault, float(times[n_healthy])) if n_healthy < n else ("healthy", None)
    name = f"simulated life {seed}"
    return Life(snapshots, times, FS, CHANNELS, rpm, name, orders, label, onset_s, simulated=True)
