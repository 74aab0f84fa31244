"""Resolving a user's description of bearings to their fault orders."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from vibrolab.signal import BEARINGS, FaultOrders, fault_orders

type Bearing = str | int | FaultOrders | Sequence[float]

BEARING_KEYS = ("bearing", "geometry", "orders")
# A maker, a number, and suffixes. "62052RS" is a 6205, but "62205" and "16205" are others.
_DESIGNATION = re.compile(r"(?:[a-z]{3,}[ _-]*)?(\d{4})(?:(?:[ ./_-]|2?[a-z]).*)?")
_MAX_NUMBER = 1000  # of an order or a dimension; a larger number is a bearing's designation


def parse_numbers(value: Any, option: str, counts: Sequence[int] = (3, 4)) -> list[float]:
    """Parse a list or comma-separated text. The first three numbers must be positive."""
    try:
        numbers = [float(n) for n in (value.split(",") if isinstance(value, str) else value)]
    except TypeError, ValueError:
        numbers = []
    if len(numbers) not in counts or not all(0 < n < _MAX_NUMBER for n in numbers[:3]):
        expected = " or ".join(map(str, counts))
        raise ValueError(
            f"{option} takes {expected} comma-separated positive numbers, not {value!r}."
        )
    return numbers


def _look_up_bearing(text: str, table: Mapping[str, Bearing]) -> Bearing:
    """Find "SKF 6205-2RS1/C3", or else "6205": seals and clearances do not change the geometry."""
    known = BEARINGS | {str(name).lower(): bearing for name, bearing in table.items()}
    name = text.strip().lower()
    if name not in known and (match := _DESIGNATION.fullmatch(name)):
        name = match[1]
    if name not in known:
        raise ValueError(
            f"The known bearings are {', '.join(sorted(known))}; for {text}, take --geometry or "
            "--orders from its maker's data (in Python, signal.fault_orders)."
        )
    return known[name]


def resolve_fault_orders(
    bearing: Bearing, table: Mapping[str, Bearing] | None = None
) -> FaultOrders:
    """Return the fault orders of (inner, outer, ball[, cage]), or of a name in either table."""
    if isinstance(bearing, FaultOrders):
        return bearing
    if isinstance(bearing, str | int):
        return resolve_fault_orders(_look_up_bearing(str(bearing), table or {}))
    inner, outer, ball, *cage = parse_numbers(bearing, "--orders")
    if inner <= outer or not 0 < (cage or [0.5])[0] < 1:
        raise ValueError(f"--orders needs INNER > OUTER and 0 < CAGE < 1, not {bearing!r}.")
    return FaultOrders(inner, outer, ball, *(cage or [outer / (inner + outer)]))


def _is_dimension(item: object) -> bool:
    """Return whether a list's item is an order or a size, and not a bearing."""
    if isinstance(item, str):
        return bool(re.fullmatch(r"\d+\.\d+", item))
    return isinstance(item, Real) and float(item) < _MAX_NUMBER


def split_bearings(value: Any) -> list[Any]:
    """Return each bearing of a setting, which describes either one bearing or a list of them."""
    if isinstance(value, list | tuple) and not any(map(_is_dimension, value)):
        return list(value)
    return [] if value is None else [value]


def _parse_geometry(value: Any) -> FaultOrders:
    count, *sizes = parse_numbers(value, "--geometry")
    return fault_orders(int(count) if count.is_integer() else 0, *sizes)


def normalize_bearing(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with ``geometry`` or ``orders`` converted to ``bearing``."""
    if len(settings.keys() & BEARING_KEYS) > 1:
        raise ValueError("Give only one of --bearing, --geometry and --orders.")
    normalized = dict(settings)
    geometries = split_bearings(normalized.pop("geometry", None))
    orders = split_bearings(normalized.pop("orders", None))
    bearings = [*map(_parse_geometry, geometries), *(parse_numbers(o, "--orders") for o in orders)]
    if bearings:
        normalized["bearing"] = bearings if len(bearings) > 1 else bearings[0]
    return normalized
