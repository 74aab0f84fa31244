"""Rotor faults, from the RMS velocities of the shaft harmonics, in mm/s."""

from collections.abc import Sequence

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.severity import get_zone_limits
from vibrolab.condition._speed.estimation import Speed, is_mains
from vibrolab.signal import Spectrum, compute_conversion_gain

_HARMONICS = np.arange(1, 11)
_MAX_FREQUENCY_HZ = 1000  # as for severity
_MAIN_LOBE_BINS = 2  # on each side of a tone, with the Hann window
_HANN_POWER = 3  # those bins' squares sum to this multiple of the tone's mean square
# The minimum fraction of the velocity's power in the 1x: of all directions together while it is
# in zone C, and of its own direction once it is in zone D. Set on the SpectraQuest rig.
_MIN_TOTAL_FRACTION = 0.8
_MIN_DIRECTION_FRACTION = 0.7
_STRONG_FRACTION = 0.25  # of the largest harmonic; a healthy rotor's higher ones stay below it
_MIN_STRONG_HARMONICS = 3  # above 2x, including 3x: a coupling makes only even ones
_MIN_BLADES = 3  # two cannot be told from a coupling


def _compute_harmonic_velocities(spectrum: Spectrum, unit: str, speed: Speed) -> Floats:
    """Return the RMS velocity of each shaft harmonic, and last that of everything from 1x up."""
    frequencies = spectrum.frequencies
    squares = (spectrum.amplitudes * compute_conversion_gain(frequencies, unit, "mm/s")) ** 2
    centres = speed.rpm / 60 * _HARMONICS
    half_width = _MAIN_LOBE_BINS * spectrum.resolution + 2 * speed.relative_error * centres
    bands = [*zip(centres - half_width, centres + half_width, strict=True)]
    bands.append((bands[0][0], max(_MAX_FREQUENCY_HZ, bands[-1][1])))
    powers = [squares[(low <= frequencies) & (frequencies <= high)].sum() for low, high in bands]
    return np.sqrt(np.array(powers) / _HANN_POWER)


def diagnose_rotor(
    directions: Sequence[tuple[Spectrum, str, float | None]], speed: Speed, machine: Machine
) -> tuple[str, list[Finding]]:
    """Return the verdict and its findings, from each channel's spectrum, unit and RMS velocity."""
    velocities = [velocity for _, _, velocity in directions if velocity]
    if not velocities:
        return "inconclusive", [Finding(Code.ROTOR_NO_VELOCITY)]
    if speed.is_measured and speed.is_in_range:
        rows = [_compute_harmonic_velocities(s, unit, speed) for s, unit, rms in directions if rms]
        return _classify_harmonics(np.array(rows), speed, machine)
    if max(velocities) < get_zone_limits(machine)[1]:
        return "none", [Finding(Code.ROTOR_LOW_VELOCITY)]
    return "inconclusive", [Finding(Code.ROTOR_SPEED_UNCERTAIN)]


def _classify_harmonics(rows: Floats, speed: Speed, machine: Machine) -> tuple[str, list[Finding]]:
    _, zone_c, zone_d = get_zone_limits(machine)
    harmonics = rows[:, :-1].copy()
    for count in machine.teeth, machine.blades:
        if count and count > 1:
            harmonics[:, count - 1 :: count] = 0
    totals = rows[:, -1]
    sums = np.linalg.norm(harmonics, axis=1)
    if sums.max() < zone_c:
        return "none", [Finding(Code.ROTOR_LOW_HARMONICS, velocity=sums.max(), limit=zone_c)]

    worst = harmonics[sums.argmax()]
    first, second = worst[:2]
    levels = Finding(Code.ROTOR_HARMONICS, first=first, second=second)
    higher = worst[2:]
    is_strong = higher > _STRONG_FRACTION * worst.max()
    n_strong = is_strong.sum()
    # Looseness excites every harmonic; passing blades, only the multiples of their count.
    n_blades = np.gcd.reduce(_HARMONICS[1:][worst[1:] > _STRONG_FRACTION * worst.max()])
    if n_blades >= _MIN_BLADES and np.linalg.norm(higher) > first:
        return "inconclusive", [levels, Finding(Code.ROTOR_BLADE_PASS, count=n_blades)]
    # Each fault is named only if its harmonics alone would put the machine in zone C.
    if is_strong[0] and n_strong >= _MIN_STRONG_HARMONICS and np.linalg.norm(higher) >= zone_c:
        return "looseness", [levels, Finding(Code.ROTOR_HIGHER_HARMONICS, count=n_strong)]
    if second > max(zone_c, first, *higher):
        second_hz = speed.rpm / 30
        tolerance = second_hz * speed.relative_error
        if any(is_mains(second_hz, tolerance, machine.mains, k) for k in (1, 2)):
            return "inconclusive", [levels, Finding(Code.ROTOR_AT_MAINS, multiple=2)]
        return "misalignment", [levels, Finding(Code.ROTOR_2X_DOMINANT)]

    if machine.mains and is_mains(speed.rpm / 60, 0, machine.mains):
        return "inconclusive", [levels, Finding(Code.ROTOR_AT_MAINS, multiple=1)]
    firsts = harmonics[:, 0]
    total_fraction = np.sum(firsts**2) / np.sum(np.square(totals))
    direction_fraction = (firsts.max() / totals[firsts.argmax()]) ** 2
    level = Finding(Code.ROTOR_1X, velocity=firsts.max(), fraction=min(total_fraction, 1))
    dominates_machine = firsts.max() >= zone_c and total_fraction >= _MIN_TOTAL_FRACTION
    dominates_direction = firsts.max() >= zone_d and direction_fraction >= _MIN_DIRECTION_FRACTION
    if dominates_machine or dominates_direction:
        return "unbalance", [level]
    return "inconclusive", [level, Finding(Code.ROTOR_MIXED)]
