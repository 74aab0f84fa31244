"""A lumped-mass model of a two-span rotor: two discs on flexible shafts, four bearings, a coupling.

The six stations are bearing, disc, bearing | bearing, disc, bearing. A station's displacement from
equilibrium is one complex number, x + iy.
"""

import numpy as np

from vibrolab._arrays import Array, Floats, check_choice, check_count, check_positive
from vibrolab._kernel import kernel
from vibrolab.datasets._simulators.speed_profiles import RpmProfile, interpolate_speeds
from vibrolab.recordings import Recording

ROTOR_STATES = ("healthy", "misalignment", "unbalance", "looseness", "rub")
_MASS_KG = np.array([0.4, 2.0, 0.4, 0.4, 1.6, 0.4])
_DAMPING = np.array([300.0, 40.0, 300.0, 300.0, 35.0, 300.0])  # N s/m
_BEARING_STIFFNESS = np.array([1.0, 0.0, 1.0, 1.0, 0.0, 1.0]) * 8e5  # N/m in y; 70% of it in x
_SHAFT_STIFFNESS = 1.2e5  # N/m
_COUPLING_STIFFNESS = 1e5  # N/m
_SEAL_STIFFNESS = 1e6  # N/m
_SEAL_FRICTION = 0.2  # Coulomb friction coefficient
_WARM_UP_S = 0.5  # for the start-up transient to decay
_MAX_TIME_STEP_S = 2e-5  # about 1/150 of the stiffest mode's period


@kernel
def _integrate_motion(
    speeds: Floats,
    eccentricity: Array,
    misalignment: complex,
    looseness: float,
    clearance: float,
    fs: float,
) -> Array:
    """Return the stations' displacements, by the semi-implicit Euler method.

    ``speeds`` are in rad/s. ``looseness`` is the fraction of its upward stiffness that the third
    station's pedestal has lost. ``clearance`` is the gap between the first disc and its seal.
    """
    n_samples = len(speeds)
    n_substeps = int(np.ceil(1 / fs / _MAX_TIME_STEP_S))
    n_warm_up = int(_WARM_UP_S * fs)
    dt = 1 / fs / n_substeps
    orbits = np.empty((6, n_samples), np.complex128)
    z = np.zeros(6, np.complex128)
    v = np.zeros(6, np.complex128)
    force = np.zeros(6, np.complex128)
    unbalance = np.zeros(6, np.complex128)
    phasor = 1 + 0j
    dt_per_mass = dt / _MASS_KG
    for n in range(-n_warm_up, n_samples):
        speed = speeds[max(n, 0)]
        phasor_step = np.exp(1j * speed * dt)
        for i in range(6):
            unbalance[i] = _MASS_KG[i] * eccentricity[i] * speed**2
        for _ in range(n_substeps):
            phasor *= phasor_step
            for i in range(6):
                force[i] = unbalance[i] * phasor - _DAMPING[i] * v[i]
                force[i] -= _BEARING_STIFFNESS[i] * complex(0.7 * z[i].real, z[i].imag)
            for disc in (1, 4):
                bending_force = _SHAFT_STIFFNESS * (z[disc] - 0.5 * (z[disc - 1] + z[disc + 1]))
                force[disc] -= bending_force
                force[disc - 1] += 0.5 * bending_force
                force[disc + 1] += 0.5 * bending_force
            # A misaligned coupling flexes twice per revolution, with opposite forces on its halves.
            coupling_force = _COUPLING_STIFFNESS * (z[3] - z[2] + misalignment * phasor * phasor)
            force[2] += coupling_force
            force[3] -= coupling_force
            if z[2].imag > 0:  # a loose pedestal is stiff in compression and soft in tension
                force[2] += 1j * looseness * _BEARING_STIFFNESS[2] * z[2].imag
            if z[1].real > clearance:  # seal contact: a normal force and friction
                force[1] -= _SEAL_STIFFNESS * (z[1].real - clearance) * complex(1, _SEAL_FRICTION)
            for i in range(6):
                v[i] += dt_per_mass[i] * force[i]
                z[i] += dt * v[i]
        if n >= 0:
            orbits[:, n] = z
    return orbits


def _simulate_noise(shape: tuple[int, ...], rms: float, rng: np.random.Generator) -> Floats:
    """Return white noise, with an electrical spike in 1 sample of 500 on average."""
    return rms * rng.standard_normal(shape) * np.where(rng.random(shape) < 0.002, 15, 1)


def simulate_rotor(
    state: str = "healthy",
    *,
    severity: float = 1.0,
    rpm: RpmProfile = 3200,
    fs: float = 5000,
    n_samples: int = 1024,
    noise: float = 1.0,
    seed: int | None = 0,
) -> Recording:
    """Simulate twelve proximity probes, x1, y1, ... x6, y6, on a two-span rotor, in micrometres.

    Each seed is an independent run: the residual unbalance and misalignment, the speed (by 0.5%)
    and the fault size (by 30%) all vary.

    Parameters
    ----------
    state : {"healthy", "misalignment", "unbalance", "looseness", "rub"}
        The faults are an offset at the coupling; extra eccentricity of disc 1 (station 2); reduced
        upward stiffness of the pedestal at station 3; and a seal inside the orbit of disc 1.
    severity : float
        Scale factor of the fault; 0 is healthy.
    rpm : float or sequence of float
        Shaft speed, or a profile of speeds equally spaced in time.
    fs : float
        Sampling rate in Hz.
    n_samples : int
        Number of samples per channel.
    noise : float
        RMS of each probe's white noise, in micrometres.
    seed : int or None
        Random seed. The same seed gives the same recording.

    Examples
    --------
    >>> from vibrolab.signal import spectrum
    >>> recording = simulate_rotor("misalignment", rpm=3000, n_samples=5000)
    >>> print(spectrum(recording["x3"], recording.fs).peak(75).round(-1))  # the 2x component
    100.0
    """
    check_choice(state, "state", ROTOR_STATES)
    rng = np.random.default_rng(seed)
    n_samples = check_count(n_samples, "n_samples")
    speeds = interpolate_speeds(rpm, n_samples) * (1 + 0.005 * rng.standard_normal())
    fault_size = check_positive(severity, "severity", zero=True) * rng.lognormal(0, 0.3)
    eccentricity = np.array([0, 10, 0, 0, 8j, 0]) * (1 + 0.15 * rng.normal(size=(6, 2)) @ [1, 1j])
    eccentricity[1] += 10 * fault_size if state == "unbalance" else 0
    offset = rng.rayleigh(2) + (20 * fault_size if state == "misalignment" else 0)
    misalignment = complex(offset * 1j ** rng.uniform(0, 4))
    looseness = float(1 - np.exp(-1.5 * fault_size)) if state == "looseness" else 0.0
    fs = check_positive(fs, "fs")
    n_padding = round(60 / speeds[0] * fs) + 1  # one revolution, to randomize the initial angle
    angular_speeds = 2 * np.pi * np.pad(speeds, (n_padding, 0), mode="edge") / 60
    parameters = angular_speeds, eccentricity, misalignment, looseness
    orbits = _integrate_motion(*parameters, np.inf, fs)
    if state == "rub":
        clearance = orbits[1].real.max() * np.exp(-0.4 * fault_size)
        orbits = _integrate_motion(*parameters, clearance, fs)
    orbits = orbits[:, rng.integers(n_padding) :][:, :n_samples]
    samples = np.stack([orbits.real, orbits.imag], axis=1).reshape(12, -1)
    samples += _simulate_noise(samples.shape, check_positive(noise, "noise", zero=True), rng)
    channels = tuple(f"{axis}{station}" for station in range(1, 7) for axis in "xy")
    name = f"simulated rotor {state} {seed}"
    steady_rpm = None if np.ptp(speeds) else float(speeds[0])
    return Recording(samples, fs, channels, steady_rpm, state, name, name, simulated=True)
