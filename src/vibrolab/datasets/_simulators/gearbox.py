"""A single-stage gearbox model: gear-mesh harmonics, amplitude modulation and one damaged tooth."""

import numpy as np

from vibrolab._arrays import check_count, check_positive
from vibrolab.datasets._simulators import speed_profiles
from vibrolab.datasets._simulators.bearing import ANTI_ALIAS_CUTOFF, compute_pole, compute_response
from vibrolab.datasets._simulators.speed_profiles import RpmProfile, interpolate_speeds
from vibrolab.recordings import Recording
from vibrolab.signal import angle_from_speed

_MESH_AMPLITUDES_G = (1.0, 0.4, 0.15)  # harmonics 1 to 3 of the gear-mesh frequency
_MODULATION_DEPTH = 0.1  # caused by each gear's eccentricity
_UNBALANCE_G = 0.1
_HOUSING_FREQUENCY_HZ = 2900
_HOUSING_DAMPING_RATIO = 0.15
_IMPACT_AMPLITUDE_G = 0.5  # per unit of damage


def simulate_gearbox(
    damage: float = 0.0,
    *,
    teeth: int = 22,
    wheel_teeth: int = 37,
    tooth: int = 7,
    rpm: RpmProfile = 1500,
    fs: float = 12800,
    duration: float = 4.0,
    noise: float = 0.5,
    pulses: int = 1,
    seed: int | None = 0,
) -> Recording:
    """Simulate an accelerometer on a gearbox, in g, and a tachometer on its pinion.

    With the pinion angle a in revolutions, the gear-mesh signal is a sum of harmonics
    ``cos(2 * pi * k * teeth * a)``. While the damaged tooth is in mesh, that sum is amplified and
    an impact excites the housing resonance.

    Parameters
    ----------
    damage : float
        0 for none. At 1, the gear-mesh amplitude doubles on the damaged tooth.
    teeth : int
        Number of teeth on the pinion.
    wheel_teeth : int
        Number of teeth on the driven wheel.
    tooth : int
        Index of the damaged tooth, from 0 at the tachometer pulse.
    rpm : float or sequence of float
        Pinion speed, or a profile of speeds equally spaced in time.
    fs : float
        Sampling rate in Hz.
    duration : float
        Length in seconds.
    noise : float
        RMS of the white noise.
    pulses : int
        Tachometer pulses per revolution.
    seed : int or None
        Random seed. The same seed gives the same recording.

    Examples
    --------
    >>> from vibrolab.signal import spectrum
    >>> recording = simulate_gearbox(rpm=1500, teeth=22)
    >>> print(spectrum(recording["acceleration"], recording.fs).peak())
    550.0
    """
    check_positive(damage, "damage", zero=True)
    if check_count(tooth, "tooth", 0) >= check_count(teeth, "teeth"):
        raise ValueError(f"tooth must be from 0 to {teeth - 1} when teeth={teeth}, not {tooth}.")
    rng = np.random.default_rng(seed)
    n_samples = max(2, round(check_positive(duration, "duration") * check_positive(fs, "fs")))
    speeds = interpolate_speeds(rpm, n_samples)
    pinion_angle = angle_from_speed(speeds, fs) + rng.random()  # in revolutions
    wheel_angle = pinion_angle * teeth / check_count(wheel_teeth, "wheel_teeth")

    mesh = np.zeros(n_samples)
    for k, amplitude in enumerate(_MESH_AMPLITUDES_G, 1):
        harmonic = amplitude * np.cos(2 * np.pi * (k * teeth * pinion_angle + rng.random()))
        mesh += np.where(k * teeth * speeds / 60 < ANTI_ALIAS_CUTOFF * fs, harmonic, 0)
    runout = np.cos(2 * np.pi * pinion_angle) + np.cos(2 * np.pi * wheel_angle)
    tooth_offset = ((pinion_angle - tooth / teeth + 0.5) % 1 - 0.5) * teeth  # in tooth pitches
    signal = mesh * (1 + _MODULATION_DEPTH * runout + damage * np.exp(-2 * tooth_offset**2))

    if ANTI_ALIAS_CUTOFF * fs > _HOUSING_FREQUENCY_HZ:
        impact_angles = np.arange(np.ceil(pinion_angle[0]), pinion_angle[-1] - 1) + tooth / teeth
        positions = np.interp(impact_angles, pinion_angle, np.arange(n_samples))
        amplitudes = np.full(len(positions), _IMPACT_AMPLITUDE_G * damage)
        pole = compute_pole(_HOUSING_FREQUENCY_HZ, _HOUSING_DAMPING_RATIO, fs)
        signal += compute_response(pole, np.zeros(n_samples), positions, amplitudes)
    signal += _UNBALANCE_G * np.cos(2 * np.pi * pinion_angle)
    signal += check_positive(noise, "noise", zero=True) * rng.standard_normal(n_samples)
    samples = np.vstack([signal, speed_profiles.simulate_tacho(pinion_angle, pulses)])
    channels, units = ("acceleration", "tacho"), ("g", "V")
    steady_rpm = None if np.ptp(speeds) else float(speeds[0])
    label = "damaged tooth" if damage else "healthy"
    name, info = f"simulated gearbox {seed}", {"teeth": teeth}
    return Recording(
        samples, fs, channels, steady_rpm, label, name=name, simulated=True, info=info, units=units
    )
