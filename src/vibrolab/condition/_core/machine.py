"""The description of a machine and its sensor."""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from vibrolab._arrays import check_choice, check_count, check_positive
from vibrolab.condition._core.bearings import (
    BEARING_KEYS,
    Bearing,
    normalize_bearing,
    parse_numbers,
    resolve_fault_orders,
    split_bearings,
)
from vibrolab.condition._core.text_result import Part, TextResult
from vibrolab.recordings import check_calibration
from vibrolab.signal import FAULT_ABBREVIATIONS, FaultOrders

_MAX_FILE_BYTES = 10**7  # a machine file takes a few hundred
_MAX_RPM_TOLERANCE_PERCENT = 20  # beyond it, 3/4 or 4/3 of the speed fits as many peaks


def _check_number(value: object, name: str, *, zero: bool = False) -> float:
    if isinstance(value, str):
        raise ValueError(f'{name} must be a number, but the quotes in "{value}" make it text.')
    return check_positive(str(value) if isinstance(value, bool) else value, name, zero=zero)


class Point(NamedTuple):
    """A measuring point: the sensors on one bearing housing.

    Attributes
    ----------
    name : str
        Each finding at this point carries it.
    channels : sequence of str or int
        Its channels, by name or by number. By default, the channel that has the point's name.
    files : str, list of str or None
        In a plant file, the recordings of this point, if it has files of its own.
    ratio : float
        The speed of its shaft, over the machine's ``rpm``.
    bearing : str, FaultOrders, a list of them, or None
        By default, the machine's.
    teeth : int or None
        Of a gear on its shaft. By default the machine's, if ``ratio`` is 1.
    blades : int or None
        The same for a fan or an impeller.
    """

    name: str
    channels: Sequence[str | int] = ()
    files: str | list[str] | None = None
    ratio: float = 1
    bearing: Bearing | Sequence[Bearing] | None = None
    teeth: int | None = None
    blades: int | None = None


@dataclass(frozen=True, kw_only=True)
class Machine(TextResult):
    """A machine and its sensor. Give what you know; nothing is assumed for the rest.

    Attributes
    ----------
    name : str
        For reports.
    rpm : float or (float, float)
        The shaft's speed; or its lowest and highest, which bound the search for the true speed.
    rpm_tolerance : float
        The largest error of ``rpm``, in percent; 0 if it is exact. See :func:`diagnose`.
    ratio : float
        The shaft's speed over that of the tacho or the speed channel; by default 1.
    bearing : str, FaultOrders, or a list of them
        A name in ``bearings`` or in :data:`vibrolab.signal.BEARINGS`, or the fault orders.
    bearings : dict of str to FaultOrders
        Your own table of bearings, by name.
    points : sequence of Point
        The measuring points, if they differ in their bearings or their shafts.
    teeth : int
        The tooth count of a gear on that shaft.
    blades : int
        The blade count of a fan or an impeller on that shaft.
    tacho : str or int
        The channel that has a tacho's pulses, by name or by number.
    pulses : int
        Tachometer pulses per revolution; by default 1.
    mains : float
        The mains frequency, in Hz.
    power : float
        The machine's size: its rating in kW.
    support : {"rigid", "flexible"}
        Flexible if the machine and its base resonate below, or near, the running speed.
    pump : {1, 2}
        For a rotodynamic pump, its category in ISO 10816-7: 1 if it is critical, or else 2.
    limits : (float, float, float)
        Your own upper limits of zones A, B and C, in mm/s. They replace the standard's.
    unit : str
        The unit of the samples; see :func:`vibrolab.recordings.read`.
    sensitivity : float
        In mV/g, for samples in volts.
    channel : str or int
        The only channel to analyse, by name or by number.
    fs : float
        The sampling rate, in Hz.

    Examples
    --------
    >>> Machine(rpm=1500, teeth=20, mains=50).frequencies()
    {'1x': 25.0, 'mesh': 500.0, 'mains': 50.0, '2x mains': 100.0}
    """

    name: str | None = None
    rpm: float | tuple[float, float] | None = None
    rpm_tolerance: float | None = None
    ratio: float | None = None
    bearing: Bearing | Sequence[Bearing] | None = None
    bearings: Mapping[str, Bearing] | None = field(default=None, hash=False)
    points: Sequence[Point] = ()
    teeth: int | None = None
    blades: int | None = None
    tacho: str | int | None = None
    pulses: int | None = None
    mains: float | None = None
    power: float | None = None
    support: str | None = None
    pump: int | None = None
    limits: Sequence[float] | None = None
    unit: str | None = None
    sensitivity: float | None = None
    channel: str | int | None = None
    fs: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.rpm, list | tuple):
            limits = tuple(_check_number(limit, "rpm") for limit in self.rpm)
            if len(limits) != 2 or limits[0] > limits[1]:
                raise ValueError(f"A range of rpm is [lowest, highest], not {self.rpm!r}.")
            object.__setattr__(self, "rpm", limits)
        elif self.rpm is not None:
            _check_number(self.rpm, "rpm")
        for name in ("ratio", "mains", "power", "sensitivity", "fs"):
            if getattr(self, name) is not None:
                _check_number(getattr(self, name), name)
        for name in ("teeth", "blades", "pulses"):
            if getattr(self, name) is not None:
                _check_number(getattr(self, name), name)
                check_count(getattr(self, name), name)
        if self.support is not None:
            support = check_choice(str(self.support).lower(), "support", ["rigid", "flexible"])
            object.__setattr__(self, "support", support)
        tolerance = _check_number(self.rpm_tolerance or 0, "rpm_tolerance", zero=True)
        if tolerance > _MAX_RPM_TOLERANCE_PERCENT:
            limit = _MAX_RPM_TOLERANCE_PERCENT
            raise ValueError(f"rpm_tolerance must be at most {limit} percent, not {tolerance:g}.")
        if self.pump is not None:
            check_choice(check_count(self.pump, "pump"), "pump", [1, 2])
        if self.limits is not None:
            zone_limits = parse_numbers(self.limits, "--limits", [3])
            if zone_limits != sorted(set(zone_limits)):
                raise ValueError(f"--limits must increase, as AB,BC,CD, not {self.limits!r}.")
            object.__setattr__(self, "limits", tuple(zone_limits))
        for bearing in split_bearings(self.bearing):
            resolve_fault_orders(bearing, self.bearings)
        check_calibration(self.unit, self.sensitivity)
        if len(set(names := [point.name for point in self.points])) < len(names):
            raise ValueError(f"Each point needs a different name, not {names}.")
        for point in self.points:
            self.at_point(point)  # raises if its settings are invalid

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file whose keys are the attributes' names, or ``geometry`` or ``orders``."""
        try:
            return cls(**parse_settings(read_toml(path)))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    def updated(self, **settings: Any) -> Self:
        """Return a copy with these settings overridden. None values are ignored."""
        overrides = {key: value for key, value in settings.items() if value is not None}
        unit = check_calibration(overrides.get("unit", self.unit), None)
        if "unit" in overrides and unit not in ("V", "mV"):
            overrides.setdefault("sensitivity", None)  # the samples are no longer volts
        elif "sensitivity" in overrides and unit != "mV":
            overrides.setdefault("unit", None)
        return replace(self, **normalize_bearing(overrides))

    def at_point(self, point: Point) -> Self:
        """Return the machine as seen from one point: with that shaft's speed and parts."""
        ratio = _check_number(point.ratio, f"The ratio of {point.name}")
        speeds = self.speeds and (ratio * self.speeds[0], ratio * self.speeds[1])
        return replace(
            self,
            points=(),
            rpm=ratio * self.speed if self.speed else speeds,
            ratio=ratio * (self.ratio or 1),
            bearing=point.bearing or self.bearing,
            teeth=point.teeth or (self.teeth if ratio == 1 else None),
            blades=point.blades or (self.blades if ratio == 1 else None),
        )

    @property
    def bearing_orders(self) -> dict[str, FaultOrders]:
        """The fault orders of each bearing, by its name, or by its position if it has none."""
        named = {}
        for number, bearing in enumerate(split_bearings(self.bearing), 1):
            name = str(bearing) if isinstance(bearing, str | int) else f"number {number}"
            named[name] = resolve_fault_orders(bearing, self.bearings)
        return named

    @property
    def orders(self) -> FaultOrders | None:
        """The first bearing's fault orders."""
        return next(iter(self.bearing_orders.values()), None)

    @property
    def speed(self) -> float | None:
        """The speed in rpm, if it is one number."""
        return float(self.rpm) if isinstance(self.rpm, Real) else None

    @property
    def speeds(self) -> tuple[float, float] | None:
        """The lowest speed and the highest, if either is known."""
        return (self.speed, self.speed) if self.speed else cast("tuple[float, float]", self.rpm)

    def frequencies(self, rpm: float | None = None) -> dict[str, float]:
        """Return the expected frequencies in Hz, at ``rpm`` or else at the machine's speed."""
        frequencies_hz: dict[str, float] = {}
        if speed := rpm or self.speed:
            counts = {"1x": 1, "mesh": self.teeth, "blade pass": self.blades}
            frequencies_hz |= {name: count * speed / 60 for name, count in counts.items() if count}
            for name, orders in self.bearing_orders.items():
                prefix = f"{name} " if len(self.bearing_orders) > 1 else ""
                for part, rate in orders.frequencies(speed).items():
                    frequencies_hz[f"{prefix}{part} ({FAULT_ABBREVIATIONS[part]})"] = rate
        if self.mains:
            frequencies_hz |= {"mains": float(self.mains), "2x mains": 2.0 * self.mains}
        return frequencies_hz

    def parts(self) -> list[Part]:
        """The settings that were given."""
        rows = [[key, value] for key, value in vars(self).items() if value not in (None, ())]
        return [[["setting", "value"], *rows]]


def read_toml(path: str | Path) -> dict[str, Any]:
    """Read a TOML file, and convert its top-level keys to lower case."""
    try:
        if Path(path).stat().st_size > _MAX_FILE_BYTES:
            raise ValueError(f"The file exceeds the limit of {_MAX_FILE_BYTES:,} bytes.")
        table = tomllib.loads(Path(path).read_text("utf-8-sig", "replace"))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}.") from error
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from error
    return {key.lower(): value for key, value in table.items()}


def check_keys(table: dict[str, Any], valid_keys: Sequence[str]) -> dict[str, Any]:
    """Return the table with lower-case keys; raise if a key is not in ``valid_keys``."""
    for key in table:
        if key.lower() not in valid_keys:
            matches = difflib.get_close_matches(key.lower(), valid_keys, n=1)
            hint = f"Is it {matches[0]!r}?" if matches else f"The keys are {', '.join(valid_keys)}."
            raise ValueError(f"There is no key {key!r}. {hint}")
    return {key.lower(): value for key, value in table.items()}


def _parse_table(table: Any, heading: str, valid_keys: Sequence[str]) -> dict[str, Any]:
    if not isinstance(table, dict) or not table:
        raise ValueError(f"{heading} must be a table with some settings, not {table!r}.")
    try:
        return normalize_bearing(check_keys(table, [*valid_keys, "geometry", "orders"]))
    except ValueError as error:
        raise ValueError(f"Below {heading}: {error}") from error


def _parse_point(table: Any, number: int) -> Point:
    settings = _parse_table(table, "[[point]]", [*Point._fields, "channel"])
    channels = settings.pop("channels", settings.pop("channel", []))
    name = str(settings.pop("name", f"point {number}"))
    return Point(name, tuple(channels) if isinstance(channels, list) else (channels,), **settings)


def parse_settings(table: dict[str, Any], extra_keys: Sequence[str] = ()) -> dict[str, Any]:
    """Convert a TOML table to :class:`Machine` arguments, also allowing ``extra_keys``."""
    names = [field.name.replace("points", "point") for field in fields(Machine)]
    settings = normalize_bearing(check_keys(table, [*names, *BEARING_KEYS[1:], *extra_keys]))
    points = settings.pop("point", [])
    bearings = settings.get("bearings", {})
    if not isinstance(points, list) or not isinstance(bearings, dict):
        raise ValueError("Write each point as a [[point]] table, and a bearing as [bearings.NAME].")
    if points:
        settings["points"] = tuple(_parse_point(point, n) for n, point in enumerate(points, 1))
    if bearings:
        tables = {name: _parse_table(bearings[name], f"[bearings.{name}]", []) for name in bearings}
        settings["bearings"] = {name: tables[name]["bearing"] for name in tables}
    return settings
