"""Speed profiles and tachometer signals, for the simulators and for resampled real recordings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vibrolab._arrays import Floats, check_count, check_positive
from vibrolab.recordings import Recording
from vibrolab.signal import interpolate_sinc

type RpmProfile = float | Sequence[float] | Floats

_TACHO_DUTY_CYCLE = 0.05
_TACHO_AMPLITUDE_V = 5.0


def interpolate_speeds(profile: RpmProfile, n_samples: int) -> Floats:
    """Return the rpm at each sample: constant, or linear between equally spaced knots."""
    knots = [check_positive(rpm, "rpm") for rpm in np.atleast_1d(profile).tolist()]
    return np.interp(np.linspace(0, len(knots) - 1, n_samples), range(len(knots)), knots)


def simulate_tacho(revolutions: Floats, pulses_per_revolution: int = 1) -> Floats:
    """Return a pulse train in volts. Each pulse spans at least 2 samples, so none is missed."""
    pulse_phase = check_count(pulses_per_revolution, "pulses") * revolutions
    duty_cycle = max(_TACHO_DUTY_CYCLE, 2 * float(np.diff(pulse_phase).max(initial=0)))
    return _TACHO_AMPLITUDE_V * (pulse_phase % 1 < duty_cycle)


def replay(recording: Recording, profile: RpmProfile, *, pulses: int = 1) -> Recording:
    """Resample a constant-speed recording to follow a speed profile, and add a channel "tacho".

    The vibration is real and the shaft angle is known. Unlike in a real run-up, the resonance
    frequencies scale with the speed too. The sampling rate scales with the maximum speed, to
    prevent aliasing.

    Parameters
    ----------
    recording : Recording
        Its ``rpm`` must be the true shaft speed.
    profile : sequence of float
        Shaft speeds in rpm, equally spaced in time.
    pulses : int
        Tachometer pulses per revolution.

    Examples
    --------
    >>> steady = Recording(np.ones(12000), 12000, rpm=1800)
    >>> replayed = replay(steady, [1350, 2250])
    >>> replayed.channels, replayed.fs, round(replayed.duration, 2)
    (('ch1', 'tacho'), 15000.0, 1.0)
    """
    rpm = check_positive(recording.rpm, "recording.rpm")
    speed_ratios = interpolate_speeds(profile, recording.n_samples) / rpm
    max_speed_ratio = float(np.max(profile)) / rpm
    n_samples = int(recording.n_samples * max_speed_ratio / speed_ratios.mean())
    increments = interpolate_speeds(profile, n_samples) / rpm / max_speed_ratio
    positions = increments.cumsum() - increments[0]  # fractional indices into the input
    samples = [interpolate_sinc(x, positions) for x in recording.samples]
    return replace(
        recording,
        samples=np.vstack([*samples, simulate_tacho(positions / recording.fs * rpm / 60, pulses)]),
        fs=recording.fs * max_speed_ratio,
        channels=(*recording.channels, "tacho"),
        roles=(*recording.roles, "tacho"),
        units=(*recording.units, "V"),
        rpm=None,
        name=f"{recording.name}, replayed",
    )
