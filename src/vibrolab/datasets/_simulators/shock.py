"""Shock telemetry: a structure's transient response to each separation or valve command."""

from collections.abc import Sequence

import numpy as np

from vibrolab._arrays import check_choice
from vibrolab.datasets._simulators.bearing import compute_pole, compute_response
from vibrolab.recordings import Recording

SHOCK_STATES = ("healthy", "cracked frame", "deformed shoulder", "dropout or clipping")
_FS = 20000.0  # Hz
_DECAY_TIME_S = 0.08  # time constant of a shock's envelope
_MODE_FREQUENCIES_HZ = np.array([900.0, 2100.0, 3400.0, 5200.0, 7300.0])


def simulate_shocks(
    state: str = "healthy", *, commands: Sequence[float] = (0.05, 0.45, 0.48), seed: int | None = 0
) -> Recording:
    """Simulate one flight's accelerometer at 20 kHz, with telemetry offset, drift and outliers.

    Each command starts a decaying burst of broadband force that excites five modes. Between
    vehicles, the modal frequencies vary by 2% and the gains by 15%. The amplitude scale is
    arbitrary. ``info["commands"]`` holds the command times.

    Parameters
    ----------
    state : {"healthy", "cracked frame", "deformed shoulder", "dropout or clipping"}
        A crack lowers the stiffness and adds friction: frequencies fall by 4-10%, and damping
        rises. A deformation changes the upper mode shapes, and so their gains at the sensor. The
        last is a measurement fault: for 20-40 ms of each response the signal is zero or clipped.
    commands : sequence of float
        Times of the shocks, in seconds.
    seed : int or None
        Random seed. The same seed gives the same recording.

    Examples
    --------
    >>> simulate_shocks("cracked frame").info["commands"]
    (0.05, 0.45, 0.48)
    """
    check_choice(state, "state", SHOCK_STATES)
    if not len(commands) or not 0 <= min(commands) <= max(commands) <= 600:
        raise ValueError(f"commands must be one or more times from 0 to 600 s, not {commands!r}.")
    rng = np.random.default_rng(seed)
    time = np.arange(round((max(commands) + 4 * _DECAY_TIME_S) * _FS)) / _FS
    envelope = 0.03 + sum(
        rng.lognormal(0, 0.2) * np.exp(-abs(time - onset) / _DECAY_TIME_S) * (time >= onset)
        for onset in commands
    )
    force = envelope * rng.standard_normal(time.size)
    frequencies = _MODE_FREQUENCIES_HZ * rng.normal(1, 0.02, 5)
    gains = rng.lognormal(0, 0.15, 5)
    damping = 0.03
    if state == "cracked frame":
        frequencies *= rng.uniform(0.90, 0.96)
        damping *= rng.uniform(1.3, 2)
    if state == "deformed shoulder":
        gains *= np.array([1, 1, 1.5, 0.7, 1.3]) ** rng.uniform(0.5, 1.5)
    x = 0.01 * rng.standard_normal(time.size)
    for frequency, gain in zip(frequencies, gains, strict=True):
        pole = compute_pole(frequency, damping, _FS)
        x += gain * np.sqrt(-pole.real) * compute_response(pole, force, np.empty(0), np.empty(0))
    if state == "dropout or clipping":
        limit = rng.choice([0.0, 0.5])
        for onset in commands:
            is_corrupted = abs(time - onset - rng.uniform(0.03, 0.05)) < rng.uniform(0.01, 0.02)
            x[is_corrupted] = x[is_corrupted].clip(-limit, limit)
    x += rng.normal(0, 0.3) + rng.normal(0, 0.5) * time
    x[rng.integers(time.size, size=3)] += rng.choice([-20, 20], 3)
    name = f"simulated flight {state} {seed}"
    info = {"commands": tuple(commands)}
    return Recording(x, _FS, ("acceleration",), None, state, name, name, simulated=True, info=info)
