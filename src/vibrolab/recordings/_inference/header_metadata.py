"""Parsing of the sampling rate, unit and start time from a file's metadata.

A value is used only if its name, and its unit or magnitude, make its meaning unambiguous.
"""

import math
import re
from functools import lru_cache

from vibrolab.signal import parse_unit

_SECONDS_PER_UNIT = {
    r"s|se[ck]s?|seconds?|sekunden?|clock": 1.0,
    r"ms|mse[ck]s?|millis|millise[ck]\w*": 1e-3,
    r"[uµμ](s|se[ck]s?)|micros|mi[ck]rose[ck]\w*": 1e-6,
    r"ns|nse[ck]s?|nanos|nanose[ck]\w*": 1e-9,
    r"mins?|minute[sn]?": 60.0,
    r"h|hrs?|hours?": 3600.0,
    r"d|days?": 86400.0,
}
_HERTZ_UNIT = r"hz|hertz|sps|(s|sa|samples?|pts|points|scans|1)? ?(/|per) ?s(ec(ond)?)?(/ch\w*)?"
_SI_PREFIXES = {"": 1.0, "k": 1e3, "kilo": 1e3, "m": 1e6}
# If no unit is given, seconds and hertz are assumed only if the rate is typical of vibration data.
# Misread milliseconds or kilohertz give a lower rate; minutes, hours and days give a higher one.
_MIN_RATE_HZ = 100
_MAX_RATE_HZ = 204_800
_MAX_OSCILLOSCOPE_RATE_HZ = 1e7
_ROUNDING_RTOL = 5e-5  # files store 1 / fs to about five significant digits
RATE_RTOL = 0.005  # relative tolerance within which two sampling rates are equal

_RATE_KEY = (
    r"(sampl\w*|scan|acquisition|data|output|update) ?(rate|freq\w*)|samples per second"
    r"|abtast(rate|frequenz)|f ?s(amp\w*)?|sr|srate|odr|^rate"
)
_PERIOD_KEY = r"dt|delta ?[tx]|(sampl\w*|time) ?(interval|period|step|increment)|abtastintervall"
# These may also mean a duration, or the time between recordings, so they need a plausible value.
_VAGUE_PERIOD_KEY = r"^(t|x|log\w*|scan|meas\w*)? ?(interval|inc(r|rement)?)|^ts|sampl\w* ?time"
_TIMING_KEY = re.compile(
    rf"(?P<prefix>.*\s)??(?:(?P<rate>{_RATE_KEY})|{_PERIOD_KEY}|(?P<vague>{_VAGUE_PERIOD_KEY}))"
    r"(?:\s+(?:in )?(?P<unit>\S+))?"
)
_IGNORED_PREFIX = re.compile(r"\b(max|min|orig|nominal|baud|serial)")  # as in "Max sample rate"
_INTEGER_PART = r"\d{1,3}(?:[ '\u00a0\u202f]\d{3}(?!\d))+|\d[\d.,]*\d|\d|(?=[.]\d)"
_NUMBER = rf"\+?(?:{_INTEGER_PART})(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_KEY_VALUE = re.compile(
    rf"(?P<name>[^\W\d][^\d:=,;\t\"]*?(?:[\[(][^\])]*[\])])?)[\s:=,;\"]+(?P<number>{_NUMBER})(?![\d.])"
    r"(?: *[\[(]?|[,;\t\"]+(?=[^\s:=,;\"]+[\s,;\"]*$))"
    r"(?P<unit>[^\s\d:=,;\"\])}]*+(?: per \w+)?(?! *[:=])|)"  # not the next entry's name
)
_DATE = re.compile(
    r"\d\d?\d?\d?([-./])(\d\d?|[a-z]{3})\1\d\d|\d \w{3,9},? \d{4}|\w{3,9} \d\d?, \d{4}", re.I
)
_START_TIME_LINE = re.compile(
    r"\W*(?:(?:start|record\w*|acqui\w*|date|datum|time(?:stamp)?|(?:uhr)?zeit|on|at)[\s/_]*)+"
    r"[\s:=,;\"]+(.*\d.*)",
    re.I,
)
_UNIT_LINE = re.compile(
    r"\W*(?:(?:y|vertical|data|eng\w*)[ _-]?)?(?:units?|einheit)[\s:=,;\"]+(.+?)[\s,;\"]*", re.I
)


@lru_cache
def parse_time_unit(unit: str) -> float | None:
    """Return the seconds per ``unit``, or None if it is not a unit of time."""
    text = unit.strip(" [].()")
    return next((s for key, s in _SECONDS_PER_UNIT.items() if re.fullmatch(key, text, re.I)), None)


def _parse_frequency_unit(unit: str) -> float | None:
    """Return the hertz per ``unit``, or None if it is not a unit of sampling rate."""
    match = re.fullmatch(rf"(kilo|k|m|)(?:{_HERTZ_UNIT}|(?<=k)s?)", unit, re.I)
    return _SI_PREFIXES[match[1].lower()] if match and unit != "mHz" else None


def round_rate(rate: float) -> float:
    """Round ``rate`` to an integer if it differs from one only by rounding error."""
    return float(round(rate)) if abs(rate - round(rate)) < _ROUNDING_RTOL * rate else float(rate)


def is_plausible_rate(rate: float) -> bool:
    """Return whether a ``rate`` computed from unitless values can be assumed to be in Hz."""
    if _MIN_RATE_HZ <= round_rate(rate) <= _MAX_RATE_HZ:
        return True
    rounded = float(f"{rate:.4g}")
    is_round = abs(rate - rounded) < _ROUNDING_RTOL * rate and rounded % 60 != 0
    return is_round and _MAX_RATE_HZ < rate <= _MAX_OSCILLOSCOPE_RATE_HZ


def parse_number(text: str, min_value: float) -> float:
    """Parse one number with any decimal and thousands separators.

    ``min_value`` is the smallest plausible value: "4,000" is 4000 if 4 is below it, otherwise 4.
    """
    digits = re.sub(r"[\s']", "", text)
    separators = re.findall(r"[.,]", digits)
    if len(separators) > 1:
        decimal = separators[-1] if len(set(separators)) > 1 else ""
        digits = re.sub("[.,]", lambda match: "." if match[0] == decimal else "", digits)
    value = float(digits.replace(",", "."))
    is_ambiguous = re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits)
    return 1000 * value if is_ambiguous and value < min_value else value


def _match_timing_key(name: str) -> re.Match[str] | None:
    """Match ``name`` against the names of a sampling rate or a sampling period."""
    words = re.sub(r"(?<=[a-z])(?=Hz|[A-Z][a-z]{2})(?<![_\s\[(]k)|[_\-\[\]()]", " ", name)
    return _TIMING_KEY.fullmatch(" ".join(words.casefold().split()))


def parse_rate_entry(name: str, value: float, unit: str = "") -> float | None:
    """Return the sampling rate in Hz, if this metadata entry is a sampling rate or period."""
    key = _match_timing_key(name)
    if not key or not 0 < value < math.inf or _IGNORED_PREFIX.search(key["prefix"] or ""):
        return None
    unit = key["unit"] or unit
    if key["rate"] == "rate" and not unit:  # it may be a shaft speed or a baud rate
        return None
    scale = _parse_frequency_unit(unit or "Hz") if key["rate"] else parse_time_unit(unit or "s")
    if not scale:
        return None
    rate = scale * value if key["rate"] else 1 / (scale * value)
    return rate if (unit and not key["vague"]) or is_plausible_rate(rate) else None


def get_consistent_rate(rates: list[float]) -> float | None:
    """Return the first of ``rates`` if all are equal within ``RATE_RTOL``, and otherwise None."""
    return rates[0] if rates and max(rates) <= (1 + RATE_RTOL) * min(rates) else None


def parse_header_rate(lines: list[str], decimal: str) -> float | None:
    """Return the sampling rate in the header ``lines`` of a table with this decimal separator."""
    rates = list[float]()
    prefixed_rates = list[float]()  # "Sample rate" takes precedence over "Temperature sample rate"
    for line in lines:
        for entry in _KEY_VALUE.finditer(line):
            if not (key := _match_timing_key(entry["name"])):
                continue
            number = entry["number"]
            unit = key["unit"] or entry["unit"].rstrip(".")
            is_in_hz = key["rate"] and (not unit or _parse_frequency_unit(unit) == 1)
            min_value = (_MIN_RATE_HZ if decimal in number else 1000) if is_in_hz else 0
            if rate := parse_rate_entry(entry["name"], parse_number(number, min_value), unit):
                (prefixed_rates if key["prefix"] or key["vague"] else rates).append(rate)
    return get_consistent_rate(rates or prefixed_rates)


def parse_header_unit(lines: list[str]) -> str:
    """Return the unit from a line such as "Unit: g", or "" unless there is exactly one."""
    units = {match[1] for match in map(_UNIT_LINE.fullmatch, lines) if match}
    return units.pop() if len(units) == 1 and parse_unit(next(iter(units))) else ""


def find_start_time(lines: list[str], first_row: list[str]) -> str:
    """Return a table's start time, verbatim from ``first_row`` or the header ``lines``; or ""."""
    if any(_DATE.search(cell) for cell in first_row[:2]):
        return " ".join(cell for cell in first_row[:2] if _DATE.search(cell) or ":" in cell)
    if re.fullmatch(r"[12]\d{9}(\d{3})?([.,]\d+)?", first_row[0]):  # Unix time in s or ms
        return first_row[0]
    values = [match[1] for match in map(_START_TIME_LINE.fullmatch, lines) if match]
    return " ".join(sorted(values, key=lambda text: not _DATE.search(text)))
