"""Reading the dates in files' names, or in their contents."""

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise

type Times = dict[str, datetime]  # by file name

DATE_MARK = "@"  # replaces the date in a text
DATE_ORDERS = ("ymd", "dmy", "mdy")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_PATTERN = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_YEAR = r"(?:19|20)\d\d"
_SEPARATOR = r"[-_./ ]"
# The least ambiguous first. The order of the three fields is inferred from all names together.
_DATE_PATTERNS = [
    re.compile(rf"(?<!\d){pattern}", re.IGNORECASE)
    for pattern in (
        rf"(?P<y>{_YEAR}){_SEPARATOR}?(?P<m>{MONTH_PATTERN}){_SEPARATOR}?(?P<d>\d\d?)(?!\d)",
        rf"(?P<d>\d\d?)(?:st|nd|rd|th|)[-_./ ]*(?P<m>{MONTH_PATTERN})[-_./ ,]*(?P<y>{_YEAR})(?!\d)",
        rf"(?P<m>{MONTH_PATTERN})[-_./ ]*(?P<d>\d\d?)(?:st|nd|rd|th|)[-_./ ,]+(?P<y>{_YEAR})(?!\d)",
        rf"(?P<a>\d\d?)(?P<gap>{_SEPARATOR})(?P<b>\d\d?)(?P=gap)(?P<y>{_YEAR})(?!\d)",
        rf"(?P<y>{_YEAR})(?P<gap>{_SEPARATOR})(?P<m>\d\d?)(?P=gap)(?P<d>\d\d?)(?!\d)",
        rf"(?P<y>{_YEAR})(?P<m>[01]\d)(?P<d>[0-3]\d)(?=(?:\d\d){{0,3}}(?!\d))",
        rf"(?P<a>[0-3]\d)(?P<b>[0-3]\d)(?P<y>{_YEAR})(?=(?:\d\d){{0,3}}(?!\d))",
        rf"(?P<d>\d\d?)(?P<gap>{_SEPARATOR}?)(?P<m>{MONTH_PATTERN})(?P=gap)(?P<y>\d\d)(?!\d)",
        r"(?P<a>\d\d?)(?P<gap>[-./])(?P<b>\d\d?)(?P=gap)(?P<c>\d\d)(?!\d)",
        r"(?<!\.)(?P<epoch>[12]\d{9})(?:\d{3})?(?!\d)",  # seconds since 1970, or milliseconds
        rf"(?P<m>{MONTH_PATTERN}){_SEPARATOR}?(?P<y>{_YEAR})(?!\d)",
        rf"(?P<y>{_YEAR}){_SEPARATOR}?(?P<m>{MONTH_PATTERN})",
    )
]
# The month of a date with no year, by the orders of day and month that give it.
_YEARLESS_PATTERNS = {
    "ymd dmy mdy": rf"(?i)({MONTH_PATTERN})",
    "dmy": r"(?<!\d)(?<!\d[-._])(?!00)[0-3]\d[-._](0[1-9]|1[0-2])(?![-._]?\d)",
    "ymd mdy": r"(?<!\d)(?<!\d[-._])(0[1-9]|1[0-2])[-.](?!00)[0-3]\d(?![-._]?\d)",
}
_SIX_DIGITS = re.compile(r"(?<!\d)(\d\d)_?(\d\d)_?(?!00)(\d\d)(?!\d)")  # a date, or a counter
_TIME = re.compile(
    r"(?i)(?:[-_. ,;t]|at)*(?:(\d\d)(\d\d)(\d\d)?|(\d\d?)([-_.:h])(\d\d)(?:(?:\5|m)(\d\d))?"
    r"|(\d\d?)(?= ?[ap]m|h\b))(?!\d|[_ ]?(?:rpm|hz))(?:[.,]\d+)?"
    r"(?:[-_ ]?(?P<half>[ap]m)(?![a-z])|z(?![a-z])"
    r"|[_ ]?(?:utc|gmt)?(?P<sign>[+-])(?P<zone>0\d|1[0-4])[-_.:]?(?P<part>00|30|45)?(?!\d))?"
)


def _parse_time_of_day(match: re.Match[str]) -> timedelta | None:
    """Parse a time, and subtract any UTC offset; None if the time does not exist."""
    numbers = [int(text) for text in match.groups("")[:8] if text.isdigit()]
    hours, minutes, seconds = [*numbers, 0, 0][:3]
    if match["half"]:
        hours = hours % 12 + (12 if match["half"].lower() == "pm" else 0)
    if hours >= 24 or minutes >= 60 or seconds >= 60:
        return None
    # A minus sign may be only a separator, as in "1030-1100" or "103000-01".
    is_iso = match["part"] and (len(numbers) == 3 or match[0][0] in "Tt" or ":" in match[0])
    sign = {"+": 1, "-": -1 if is_iso else 0}.get(match["sign"], 0)
    offset = sign * timedelta(hours=int(match["zone"] or 0), minutes=int(match["part"] or 0))
    return timedelta(hours=hours, minutes=minutes, seconds=seconds) - offset


def _parse_month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3].lower()) + 1


def _parse_date(match: re.Match[str], order: str) -> datetime | None:
    """Parse a date's fields in this ``order``; None if the date does not exist."""
    fields = match.groupdict()
    if "epoch" in fields:
        return datetime(1970, 1, 1) + timedelta(seconds=int(fields["epoch"]))
    if "a" in fields:
        if "y" in fields and order == "ymd":
            return None
        fields |= dict(zip(order, (fields[key] for key in "abc" if key in fields), strict=False))
    year = int(fields["y"])
    month = _parse_month(fields["m"])
    try:
        day = datetime(year + 2000 if year < 100 else year, month, int(fields.get("d", 1)))
    except ValueError:
        return None
    is_future = "c" in fields and day.year > datetime.now().year  # its "year" must be a day
    return None if is_future else day


def read_dates(
    texts: Mapping[str, str], orders: Iterable[str] = DATE_ORDERS
) -> tuple[list[Times], dict[str, str]]:
    """Return each distinct interpretation of the texts' dates, and the texts without those dates.

    A text with no date is in no interpretation. The format that fits most texts has priority.
    """
    candidates = []
    for pattern in _DATE_PATTERNS:
        hits = {name: hit for name, text in texts.items() if (hit := pattern.search(text))}
        candidates.append(
            {name: hit for name, hit in hits.items() if any(_parse_date(hit, o) for o in orders)}
        )
        if len(candidates[-1]) == len(texts):
            break
    matches = dict(ChainMap(*sorted(candidates, key=len, reverse=True)))
    clocks = {name: c for name, hit in matches.items() if (c := _TIME.match(hit.string, hit.end()))}
    offsets = {name: _parse_time_of_day(clock) for name, clock in clocks.items()}
    if None in offsets.values():  # those numbers are counters
        clocks = {}
        offsets = {}
    remainders = dict(texts)
    for name, hit in matches.items():
        end = clocks.get(name, hit).end()
        remainders[name] = hit.string[: hit.start()] + DATE_MARK + hit.string[end:]
    interpretations = []
    for order in orders:
        days = {name: day for name, hit in matches.items() if (day := _parse_date(hit, order))}
        times = {name: day + (offsets.get(name) or timedelta()) for name, day in days.items()}
        if len(times) == len(matches) and times not in interpretations:
            interpretations.append(times)
    if not interpretations:
        name, other = min(matches.keys() - days.keys()), min(days, default="the others")
        raise ValueError(f"The dates of {name} and {other} differ in the order of day and month.")
    return interpretations, remainders


def _may_span_new_year(months: Iterable[int]) -> bool:
    """Return whether some gap between the months is as long as the one over New Year."""
    numbers = sorted(months)
    return any(b - a >= numbers[0] + 12 - numbers[-1] for a, b in pairwise(numbers))


def sort_by_partial_dates(names: Sequence[str], orders: Sequence[str]) -> list[str]:
    """Sort names that all have a date of six digits, or with no year. Others keep their order.

    Six digits have the interpretation with the shortest span, which keeps a counter's order.
    """
    with suppress(ValueError):  # the numbers are not dates
        texts = {name: _SIX_DIGITS.sub(r"\1-\2-\3", name) for name in names}
        interpretations = read_dates(texts, orders)[0]
        times = min(interpretations, key=lambda item: max(item.values()) - min(item.values()))
        if len(times) == len(names):
            return sorted(names, key=times.__getitem__)
    candidates = []
    for formats, pattern in _YEARLESS_PATTERNS.items():
        months = {name: _parse_month(m[1]) for name in names if (m := re.search(pattern, name))}
        if len(months) == len(names) and any(order in formats for order in orders):
            candidates.append(months)
            ordered = sorted(names, key=months.__getitem__)
            if formats == "dmy" and len(orders) > 1 and ordered != names:
                raise ValueError(
                    f"{names[-1]} may begin with a day: give --dates dmy, or else ymd."
                )
    if not candidates:
        return list(names)
    if all(_may_span_new_year(months.values()) for months in candidates):
        raise ValueError(f"{ordered[0]} may precede or follow {ordered[-1]}: add a 4-digit year.")
    return ordered
