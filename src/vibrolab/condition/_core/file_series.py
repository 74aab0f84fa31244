"""Which files form a series of recordings, and in what order."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from vibrolab._arrays import check_choice
from vibrolab.condition._core.file_dates import (
    DATE_ORDERS,
    MONTH_PATTERN,
    Times,
    read_dates,
    sort_by_partial_dates,
)

type _Positions = dict[str, tuple[Any, ...]]  # by file name: its time, if any, and its counters

_COMPRESSION = re.compile(r"(?i)\.(gz|bz2|xz|zip)$")
_DOCUMENT = re.compile(r"(?i)(\.(pdf|docx?|md|html?|toml|png|jpe?g)|(note|readme)[^/]*txt|~\$.*)$")
_REFERENCE = re.compile(r"(?i)baseline|reference")  # such a file is not the newest
_CALENDAR_WORD = re.compile(
    rf"(?i){MONTH_PATTERN}|(?<![a-z])(mon|tue|wed|thu|fri|sat|sun|[a-z]{{3,6}}day|[ap]m)(?![a-z])"
)
_UNIT = r"[_ ]?(rpm|hz|kw|hp|%)"
# A number names no machine if it follows a date, another number or one of these words; if it
# precedes a unit; or if it is a leading hour.
_COUNTER_CONTEXT = re.compile(
    r"(?i)(@|#|(?<![a-z])(run|rec|no|take|part|seq|snap|sample|file|meas|day|week|load|speed)"
    rf"(ord|ording|shot|urement)?)[-_. (]*\?|\?{_UNIT}|^\?[-.:h]$"
)
_AFTER_DATE = re.compile(rf"@[-_. ]*\?(?!{_UNIT})")  # in a route, it is a point if it recurs
_MIN_IDENTIFIER_REPEATS = 1.5  # files per value, on average; a counter has about one
_MAX_SCATTERED_FRACTION = 0.25  # of a series; more files with another name are another series
_MAX_RESET_FRACTION = 0.25  # of the steps; a number that falls more often is not a counter
_MAX_LEAD = timedelta(days=180)  # over both today and the other dates; a later year is mistyped
_MIN_SIZE_FRACTION = 0.2  # of a recording's bytes; smaller files are logs or metadata


class FileSeries(NamedTuple):
    """File names, the oldest first; their times, if known; and a note on any ambiguity."""

    names: list[str]
    times: Times
    note: str = ""


class _Group(NamedTuple):
    """Files whose names differ only in their dates and counters."""

    words: list[str]
    extension: str
    is_dated: bool
    positions: _Positions


def _make_natural_sort_key(name: str) -> tuple[list[int | str], str]:
    """Return a sort key that puts run2 before run10."""
    tokens = re.split(r"([0-9]+)", name.casefold())
    return [int(token) if i % 2 else token for i, token in enumerate(tokens)], name


def _find_counters(template: str, rows: list[list[str]], n_times: int, is_route: bool) -> list[int]:
    """Return the token indices of the numbers that count recordings; any year is first."""
    texts = template.split("#")
    columns = [set(column) for column in zip(*rows, strict=True)]
    widest = max(enumerate(columns), key=lambda c: (len(c[1]), len(max(c[1]))), default=[0])[0]
    counters = list[int]()
    for i, values in enumerate(columns):
        context = "#".join(texts[: i + 1]) + "?" + texts[i + 1]
        is_unique = len(rows) < _MIN_IDENTIFIER_REPEATS * len(values) and n_times != 1
        is_counter = (is_unique and len(values) > 1) or (i == widest and not n_times)
        is_point = is_route and len(values) > 1 and _AFTER_DATE.search(context)
        if all(re.fullmatch(r"20\d\d", value) for value in values):
            counters.insert(0, 2 * i + 1)
        elif is_counter or (_COUNTER_CONTEXT.search(context) and not is_point):
            counters.append(2 * i + 1)
    return counters


def _group_by_name(names: list[str], orders: Sequence[str], is_route: bool) -> list[_Group]:
    """Group names that are equal but for their dates, counters, letter case and compression."""
    texts = {name: _COMPRESSION.sub("", name).replace("#", " ") for name in names}
    (times, *_), remainders = read_dates(texts, orders)
    tokens = {name: re.split(r"(\d+)", _CALENDAR_WORD.sub("", remainders[name])) for name in names}
    templates = defaultdict(list)
    for name in names:
        templates["#".join(tokens[name][::2]).casefold()].append(name)
    groups: dict[str, _Group] = {}
    for template, members in templates.items():
        n_times = len({times[name] for name in members if name in times})
        counters = _find_counters(template, [tokens[n][1::2] for n in members], n_times, is_route)
        for name in members:
            time = [times[name]] if name in times else []
            position = (*time, *(int(tokens[name][i]) for i in counters))
            key = "".join(" " if i in counters else text for i, text in enumerate(tokens[name]))
            stem, extension = os.path.splitext(key)
            group = _Group(re.findall(r"[^\W_]+", stem), extension.lower(), bool(time), {})
            groups.setdefault(key.casefold(), group).positions[name] = position
    return list(groups.values())


def _count_common_words(group: _Group, other: _Group) -> int:
    return len({word.casefold() for word in group.words} & {w.casefold() for w in other.words})


def _is_continuation(group: _Group, series: _Group, is_one_machine: bool) -> bool:
    """Return whether a group is part of a larger series, under another name or extension."""
    if group.is_dated != series.is_dated or not all(group.positions.values()):
        return False
    is_related = _count_common_words(group, series) in (len(group.words), len(series.words))
    added, existing = (set(g.positions.values()) for g in (group, series))
    if group.is_dated and not is_related:  # two points of a route are measured on one day
        added, existing = ({(p[0].date(),) for p in times} for times in (added, existing))
    if added & existing or not all(existing):
        return False
    is_sequential = min(added) > max(existing) or max(added) < min(existing)
    if is_related:
        return is_sequential or len(added) <= max(1, _MAX_SCATTERED_FRACTION * len(existing))
    if len(added) == 1:
        return group.is_dated and is_one_machine
    return is_sequential and is_one_machine


def _is_series(group: _Group, main: _Group, min_files: int) -> bool:
    """Return whether a group is a second series, rather than a few stray files."""
    positions = set(group.positions.values())
    if group.is_dated != main.is_dated:
        return group.is_dated or len(positions) > 1 or group.words == main.words
    is_placed = group.is_dated or len(positions) > 1 or positions & set(main.positions.values())
    is_later = max(positions) > max(main.positions.values())
    return is_later or (bool(is_placed) and len(positions) >= min_files)


def _measure_files(directory: Path, wildcard: str) -> dict[str, int]:
    paths = {name: directory / name for name in glob.glob(wildcard, root_dir=directory)}
    return {name: path.stat().st_size for name, path in paths.items() if path.is_file()}


def list_files(directory: Path, pattern: str) -> dict[str, int]:
    """Return the sizes in bytes of the files that match a wildcard, or that a subdirectory holds.

    Raises ``ValueError`` if a later recording lies one level further down, or has a new extension.
    """
    is_directory = (directory / pattern).is_dir()
    wildcard = os.path.join(glob.escape(pattern), "*") if is_directory else pattern
    sizes = _measure_files(directory, wildcard)
    nearby = f"{wildcard}/*" if is_directory else f"{os.path.splitext(wildcard)[0]}.*"
    min_size = _MIN_SIZE_FRACTION * median(sizes.values() or [0])
    others = {n for n, size in _measure_files(directory, nearby).items() if size >= min_size}
    if not (others := {name for name in others - sizes.keys() if not _DOCUMENT.search(name)}):
        return sizes
    # The directory's name may hold a date too.
    times = read_dates({n: n.removeprefix(pattern) for n in [*sizes, *others]})[0][0]
    latest = max((times[name] for name in sizes if name in times), default=datetime.min)
    newer = sorted(name for name in others if times.get(name, latest) > latest)
    # An extension that was in use before belongs to another series, which the wildcard excludes.
    excluded = set() if is_directory else {Path(name).suffix for name in others - set(newer)}
    if omitted := [name for name in newer if Path(name).suffix not in excluded]:
        raise ValueError(
            f"{directory / omitted[0]} is newer than the files that match {wildcard}: move it, or "
            "give a wildcard that matches it."
        )
    return sizes


def group_files(
    sizes: Mapping[str, int], min_files: int, dates: str | None, *, is_one_machine: bool
) -> tuple[dict[str, list[str]], list[str]]:
    """Split files, given with their sizes in bytes, into series that run side by side.

    If ``is_one_machine``, the user chose the files, so that a change of name continues a series.
    Names with no dates or counters are one series. So are names that all differ, as by a random
    identifier, unless a single file can be a series.

    Returns
    -------
    series : dict of str to list of str
        The largest first, by the words that distinguish it. The others have ``min_files`` or more,
        or may end after it.
    unplaced : list of str
        Files that may be recordings, but have no position in a series. The rest are documents.
    """
    copies = {n for n in filter(_COMPRESSION.search, sizes) if _COMPRESSION.sub("", n) in sizes}
    names = [name for name in sorted(sizes.keys() - copies) if not _DOCUMENT.search(name)]
    groups = _group_by_name(names, _list_date_orders(dates), is_route=min_files == 1)
    has_unique_names = min_files > 1 and len(names) < _MIN_IDENTIFIER_REPEATS * len(groups)
    if has_unique_names or not any(any(group.positions.values()) for group in groups):
        dated = {name for group in groups if group.is_dated for name in group.positions}
        selected = dated if 2 * len(dated) > len(names) else set(names)
        return {"": sorted(selected, key=_make_natural_sort_key)}, sorted(set(names) - selected)
    merged: list[_Group] = []
    for group in sorted(groups, key=lambda g: (-len(g.positions), len(g.words))):
        hosts = [other for other in merged if _is_continuation(group, other, is_one_machine)]
        if hosts:
            max(hosts, key=partial(_count_common_words, group)).positions.update(group.positions)
        else:
            merged.append(group)

    largest = max(merged, key=lambda group: sum(map(sizes.__getitem__, group.positions)))
    min_size = _MIN_SIZE_FRACTION * median(map(sizes.__getitem__, largest.positions))
    merged = [
        group
        for group in merged
        if max(map(sizes.__getitem__, group.positions)) >= min_size
        or (is_one_machine and group.extension == largest.extension)
    ]
    merged.sort(key=lambda g: (g.is_dated and is_one_machine, len(g.positions)), reverse=True)
    main = merged[0]
    series = {}
    unplaced = list[str]()
    for group in merged:
        if group is main or _is_series(group, main, min_files):
            words = [w for w in group.words if not all(w in other.words for other in merged)]
            label = " ".join(words or group.words)
            label += group.extension if label in series or not label else ""
            series[label] = sorted(group.positions, key=group.positions.__getitem__)
        else:
            unplaced += [name for name in group.positions if not _REFERENCE.search(name)]
    return series, unplaced


def _list_date_orders(dates: str | None) -> Sequence[str]:
    return [check_choice(dates, "dates", DATE_ORDERS)] if dates else DATE_ORDERS


def _check_name_order(ordered: list[str], remainders: Mapping[str, str]) -> None:
    """Raise if a second date or a counter in the names contradicts their order by date."""
    numbers = [list(map(int, re.findall(r"\d+", remainders[name]))) for name in ordered]
    columns: list[Sequence[Any]] = list(zip(*numbers, strict=False))
    columns = [column for column in columns if len(set(column)) > 1]
    max_falls = _MAX_RESET_FRACTION * len(ordered)
    if len(times := read_dates(remainders)[0][0]) == len(ordered):
        columns = [[times[name] for name in ordered]]
        max_falls = len(ordered)
    if len(columns) == 1 and len(set(columns[0])) == len(ordered):
        falls = [i for i, (first, second) in enumerate(pairwise(columns[0])) if second < first]
        if 0 < len(falls) <= max_falls:
            raise ValueError(
                f"The order is ambiguous: {ordered[falls[0] + 1]} follows {ordered[falls[0]]} by "
                "its date, but precedes it by the rest of its name. Give --dates to use the date."
            )


def sort_by_time(
    names: Sequence[str], timestamps: Mapping[str, str] | None = None, dates: str | None = None
) -> FileSeries:
    """Sort names by the times in them, or else by the files' ``timestamps``. Ties keep their order.

    The order of day and month is inferred from all the names, unless ``dates`` specifies it. A time
    that has a UTC offset is converted to UTC.
    """
    orders = _list_date_orders(dates)
    from_names, remainders = read_dates({name: name for name in names}, orders)
    sources = [from_names, read_dates(remainders)[0]] if len(from_names[0]) == len(names) else []
    sources = [source for source in sources if len(source[0]) == len(names)]
    if timestamps and len((stamped := read_dates(timestamps, orders)[0])[0]) == len(timestamps):
        sources.append(stamped)
    # Use the source that distinguishes most files: the timestamps may all be equal.
    interpretations: list[Times] = max(
        [[{}], *sources], key=lambda item: len(set(item[0].values()))
    )
    if not names or len(set(interpretations[0].values())) < min(2, len(names)):
        return FileSeries(sort_by_partial_dates(names, orders), {})

    def sort_names(times: Times) -> list[str]:
        """Sort by time. An unreadable file has no timestamp, and follows its predecessor."""
        filled = {}
        last = datetime.min
        for name in names:
            filled[name] = last = times.get(name, last)
        return sorted(names, key=filled.__getitem__)

    ordered, *others = map(sort_names, interpretations)
    *earlier, latest = sorted(interpretations[0].values())
    if earlier and latest - max(earlier[-1], datetime.now()) > _MAX_LEAD:
        raise ValueError(f"{ordered[-1]} is dated {latest:%Y-%m-%d}, in the future: correct it.")
    if interpretations is from_names and not dates and all(other == ordered for other in others):
        _check_name_order(ordered, remainders)
    if not others:
        return FileSeries(ordered, interpretations[0])
    first, second = interpretations[:2]
    name = next(name for name in ordered if first.get(name) != second.get(name))
    ambiguity = f"{name} may be from {first[name]:%d %B %Y} or {second[name]:%d %B %Y}"
    if any(other != ordered for other in others):
        raise ValueError(f"Day and month are ambiguous: {ambiguity}. Give --dates dmy, mdy or ymd.")
    note = f"Day and month are ambiguous, but the order is not: {ambiguity}."
    return FileSeries(ordered, {}, note)
