"""Vibration severity: the RMS velocity, and its evaluation zone.

The limits are those of the standards as they are commonly quoted. The standards were not opened.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import grey_closing

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding, Status, render_findings
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.signal_quality import find_dropouts
from vibrolab.condition._core.steady_state import IDLE_FRACTION, SteadySegment, find_runs
from vibrolab.condition._core.text_result import Part, TextResult
from vibrolab.recordings import Recording
from vibrolab.signal import UNITS, VOLTAGE_UNITS, velocity_rms


class _ZoneTable(NamedTuple):
    standard: str
    limits: tuple[float, ...]  # the upper limits of zones A, B and C, in mm/s


_ZONE_TABLES = {  # by size and support
    ("medium", "rigid"): _ZoneTable("ISO 20816-3", (1.4, 2.8, 4.5)),
    ("medium", "flexible"): _ZoneTable("ISO 20816-3", (2.3, 4.5, 7.1)),
    ("large", "rigid"): _ZoneTable("ISO 20816-3", (2.3, 4.5, 7.1)),
    ("large", "flexible"): _ZoneTable("ISO 20816-3", (3.5, 7.1, 11.0)),
    ("small", None): _ZoneTable("ISO 10816-1, class I", (0.71, 1.8, 4.5)),
}
_PUMP_TABLES = {
    1: _ZoneTable("ISO 10816-7, category I", (2.5, 4.0, 6.6)),
    2: _ZoneTable("ISO 10816-7, category II", (3.2, 5.1, 8.5)),
}
_ZONE_LEVELS = {"A": Status.OK, "B": Status.OK, "C": Status.REPAIR, "D": Status.STOP}
_ZONE_MEANINGS = {
    "A": "as new",
    "B": "acceptable for long-term operation",
    "C": "fit for a limited time only",
    "D": "enough to cause damage",
}
_MEDIUM_POWER_KW = 15  # ISO 20816-3 applies from this rating
_MAX_PUMP_POWER_KW = 200  # no source for the limits of larger pumps was available
_LARGE_POWER_KW = 300  # above it, the limits are higher
_BAND_HZ = (10.0, 1000.0)
_SLOW_RPM = 600  # below it, the usual band would cut off the 1x
_SLOW_LOW_EDGE_HZ = 2.0  # the band's lower edge for slow machines
_MIN_SPEED_FRACTION = 0.85  # of the stated speed; the band must contain the true 1x
_BLOCK_CYCLES = 4  # of the band's lower edge: the fewest that give a velocity
_MAX_BATCH_SAMPLES = 250_000  # bounds the memory for a long recording
_MIN_BLOCKS = 4  # with fewer, a transient cannot be told from the running level
_SUSTAINED_BLOCKS = 3  # a level that lasts this long is the machine's, and no transient
_TRANSIENT_RATIO = 2.5  # to the running level; random vibration seldom doubles in one block
_MAX_DROPOUT_FRACTIONS = (0.5, 0.2)  # of a record; and of its segment, whose RMS then falls by 10%
_MIN_LIVE_VELOCITY_MM_S = 0.02  # a hundredth of a good machine's; sensors' noise is about as large


@dataclass(frozen=True)
class Severity(TextResult):
    """The velocity of a channel, or of a machine's worst.

    Attributes
    ----------
    velocity_rms : float or None
        In mm/s. None if it cannot be computed.
    zone : str or None
        "A" (as new), "B" (fit for long running), "C" (for a limited time) or "D" (causes damage).
    findings : list of Finding
        The data from which ``reason`` is rendered.
    standard : str or None
        The source of the zone's limits.

    Examples
    --------
    >>> from vibrolab.condition import inspect
    >>> x = 5 * np.sin(2 * np.pi * 25 * np.arange(4000) / 4000)
    >>> severity = inspect(x, 4000, unit="mm/s", power=45, support="rigid").severity
    >>> round(severity.velocity_rms, 2), severity.zone, severity.standard
    (3.54, 'C', 'ISO 20816-3')
    """

    velocity_rms: float | None
    zone: str | None
    findings: list[Finding]
    standard: str | None = None

    @property
    def reason(self) -> str:
        """The velocity and its band, and why the velocity or the zone is missing."""
        return render_findings(self.findings)

    def parts(self) -> list[Part]:
        """The reason."""
        return [self.reason]


def _find_zone_tables(machine: Machine) -> list[_ZoneTable]:
    """Return every table that agrees with what is known of the machine."""
    power = machine.power
    if machine.limits:
        return [_ZoneTable("your limits", tuple(machine.limits))]
    if machine.pump and power and power <= _MAX_PUMP_POWER_KW:
        return [_PUMP_TABLES[machine.pump]]
    if machine.pump:  # its limits lie between these
        return [_PUMP_TABLES[machine.pump], _ZONE_TABLES["large", "flexible"]]
    known_size = power and ("small" if power < _MEDIUM_POWER_KW else "medium")
    if power and power > _LARGE_POWER_KW:
        known_size = "large"
    return [
        table
        for (size, support), table in _ZONE_TABLES.items()
        if known_size in (None, size) and (not support or machine.support in (None, support))
    ]


def get_zone_limits(machine: Machine) -> tuple[float, ...]:
    """Return the upper limits of zones A, B and C; by default, of a medium, rigid machine."""
    return _find_zone_tables(machine)[0].limits


def _get_low_edge_hz(rpm: float | None) -> float:
    if rpm is None:
        return _BAND_HZ[0]
    if rpm < _SLOW_RPM:
        return _SLOW_LOW_EDGE_HZ
    return min(_BAND_HZ[0], _MIN_SPEED_FRACTION * rpm / 60)


def _check_zone_applies(
    machine: Machine, rpm: float | None, fs: float, is_clipped: bool
) -> Finding | None:
    """Return the reason why no zone can be assigned, if there is one."""
    if fs / 2 < _BAND_HZ[1]:
        return Finding(Code.ZONE_LOW_RATE, min_fs=2 * _BAND_HZ[1])
    if is_clipped:
        return Finding(Code.ZONE_CLIPPED)
    if rpm and rpm / 60 < _SLOW_LOW_EDGE_HZ and not machine.limits:
        return Finding(Code.ZONE_TOO_SLOW, limit=60 * _SLOW_LOW_EDGE_HZ)
    return None


def _rate_velocity(velocity: float, machine: Machine, obstacle: Finding | None) -> Severity:
    """Return the zone, if one table applies; otherwise what holds for all those that could."""
    tables = _find_zone_tables(machine)
    indices = [bisect_left(table.limits, velocity) for table in tables]
    zone = "ABCD"[min(indices)]
    if len(tables) == 1 and not obstacle:
        standard, limits = tables[0]
        low, high = (0, *limits, np.inf)[indices[0] : indices[0] + 2]
        values = {"low": low, "high": high, "standard": standard, "meaning": _ZONE_MEANINGS[zone]}
        rating = Finding(Code.TOP_ZONE if zone == "D" else Code.ZONE, zone=zone, **values)
        return Severity(velocity, zone, [rating.rate(_ZONE_LEVELS[zone])], standard)
    code = Code.ZONE_NO_PUMP_LIMITS if machine.pump else Code.ZONE_NO_RATING
    no_rating = Finding(code, limit=_MAX_PUMP_POWER_KW)
    findings = [obstacle.rate(Status.NOT_JUDGED) if obstacle else no_rating]
    strictest_zone = "ABCD"[max(indices)]
    if _ZONE_LEVELS[zone] is not Status.OK:
        findings.append(Finding(Code.ZONE_AT_LEAST, zone=zone).rate(_ZONE_LEVELS[zone]))
    elif _ZONE_LEVELS[strictest_zone] is not Status.OK:
        findings.append(Finding(Code.ZONE_POSSIBLE, zone=strictest_zone).rate(Status.WATCH))
    return Severity(velocity, None, findings)


def _measure_running_velocity(
    x: Floats, fs: float, unit: str, band: tuple[float, float]
) -> tuple[float, list[Finding]]:
    """Return the RMS velocity, without any standstill or a single transient; and what was omitted.

    The running level is the highest that several consecutive blocks all reach.
    """
    velocity = float(velocity_rms(x, fs, unit, band=band))
    size = int(np.ceil(_BLOCK_CYCLES * fs / band[0]))
    if len(x) < _MIN_BLOCKS * size:
        return velocity, []
    # A window attenuates a block's ends, so the blocks overlap by half.
    step = size // 2
    blocks = sliding_window_view(x, size)[::step]
    batches = np.array_split(blocks, 1 + len(x) // _MAX_BATCH_SAMPLES)
    levels = np.concatenate([velocity_rms(b, fs, unit, band=band) for b in batches if len(b)])
    n_sustained = min(2 * _SUSTAINED_BLOCKS - 1, len(levels) // 3 + 1)
    running = sliding_window_view(levels, n_sustained).min(axis=1).max()
    is_transient = levels > _TRANSIENT_RATIO * running
    is_transient &= len(find_runs(is_transient)) == 1  # repeated ones are the machine's duty
    is_idle = grey_closing(levels, _SUSTAINED_BLOCKS) < IDLE_FRACTION * running
    findings = [Finding(Code.STANDSTILL, fraction=is_idle.mean())] if is_idle.any() else []
    if is_transient.any():
        time_s = (levels.argmax() + 1) * step / fs
        transient = Finding(Code.TRANSIENT, velocity=levels.max(), time_s=time_s)
        findings.append(transient.rate(Status.NOT_JUDGED))
    if not findings:
        return velocity, []
    # The median ignores the blocks that hold only the edge of a transient or of a standstill.
    return float(np.median(levels[~is_transient & ~is_idle])), findings


def _omit_velocity(code: Code, **values: object) -> Severity:
    return Severity(None, None, [Finding(code, **values).rate(Status.NOT_JUDGED)])


def assess_severity(
    channel: Recording, segment: SteadySegment, machine: Machine, *, is_clipped: bool = False
) -> Severity:
    """Return the RMS velocity and the zone of a channel's steady segment."""
    unit = channel.units[0]
    if unit in VOLTAGE_UNITS:
        return _omit_velocity(Code.VELOCITY_IN_VOLTS)
    if unit is None or unit not in UNITS:
        return _omit_velocity(Code.VELOCITY_NO_UNIT)
    for x, limit in zip((channel.samples[0], segment.samples), _MAX_DROPOUT_FRACTIONS, strict=True):
        if (fraction := find_dropouts(x)[1].sum() / x.size) > limit:
            return _omit_velocity(Code.VELOCITY_DROPOUT, fraction=fraction)
    if not segment.is_steady:
        return _omit_velocity(Code.VELOCITY_UNSTEADY)
    if not np.ptp(segment.samples):
        return _omit_velocity(Code.VELOCITY_SILENT)
    min_nominal_rpm = machine.speeds[0] if machine.speeds else None
    logged_rpm = (segment.rpm or channel.rpm or 0) * (machine.ratio or 1)
    rpm = machine.speed or logged_rpm or min_nominal_rpm
    band = _get_low_edge_hz(rpm), min(_BAND_HZ[1], channel.fs / 2)
    try:
        velocity, omissions = _measure_running_velocity(segment.samples, channel.fs, unit, band)
    except ValueError as error:
        return _omit_velocity(Code.VELOCITY_ERROR, message=str(error))
    level = Finding(Code.VELOCITY, velocity=velocity, low_hz=band[0], high_hz=band[1])
    obstacle = _check_zone_applies(machine, rpm, channel.fs, is_clipped)
    if velocity < _MIN_LIVE_VELOCITY_MM_S:
        obstacle = Finding(Code.NO_SIGNAL)
    rated = _rate_velocity(velocity, machine, obstacle)
    return replace(rated, findings=[level, *rated.findings, *omissions])


def select_worst_severity(severities: dict[str, Severity]) -> Severity:
    """Return the severity of the channel with the highest velocity, naming those without one."""
    if not severities:
        return _omit_velocity(Code.VELOCITY_NO_CHANNEL)
    channel, worst = max(severities.items(), key=lambda item: item[1].velocity_rms or 0)
    if len(severities) == 1 or worst.velocity_rms is None:
        return worst
    level, *ratings = worst.findings
    findings = [Finding(Code.LARGEST_VELOCITY, **level.values | {"channel": channel}), *ratings]
    if missing := [name for name, other in severities.items() if other.velocity_rms is None]:
        findings.append(Finding(Code.VELOCITY_MISSING, channels=", ".join(missing)))
    return replace(worst, findings=findings)
