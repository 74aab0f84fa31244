"""Splitting of a text line into cells, and recognition of numbers and timestamps."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from vibrolab.recordings._formats.raw_columns import MIN_SAMPLES

TIME_OF_DAY = re.compile(r"(?<![\d:])(?:(\d{1,2}):)?(\d\d):(\d\d)(?:[.,:](\d[\d.,:]*))?")
N_FORMAT_LINES = 400  # if trailing zeros were trimmed, half as many would differ in length
_INTEGER_PART = re.compile(r"^.*(?=[.,])|^-")  # or an integer's sign; its length varies
_NUMBER = re.compile(r"[-+−]?((\d[\d.,'\u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?|nan|inf)", re.I)


def split_cells(line: str, delimiter: str) -> list[str]:
    """Split one line into cells, stripped of whitespace."""
    if delimiter == " ":
        line = line.strip()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def is_value(cell: str) -> bool:
    """Return whether ``cell`` contains a number or a timestamp."""
    if _NUMBER.fullmatch(re.sub(r"(?<=\d) (?=\d{3})", "", cell)):
        return True
    return bool(re.match(r"\d|\w{3},? \w+,? \d", cell) and TIME_OF_DAY.search(cell))


def is_signal(cells: Sequence[str], may_be_time: bool) -> bool:
    """Return whether a column's ``cells`` are numbers, other than an increasing time or index."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:  # text, or numbers such as "1,234.5"
        return all(map(_NUMBER.fullmatch, cells))
    return not (may_be_time and values == sorted(values))


def _is_truncated_number(cell: str, neighbours: Iterator[str]) -> bool:
    """Return whether ``cell`` has no digit, or fewer than its ``neighbours``' fixed format."""
    length = len(_INTEGER_PART.sub("", cell))
    lengths = (len(_INTEGER_PART.sub("", text)) for text in neighbours if _NUMBER.fullmatch(text))
    expected = next(lengths, 0)
    if length >= expected or not cell.strip("+-."):
        return length < expected
    return sum(1 for _ in takewhile(expected.__eq__, lengths)) >= N_FORMAT_LINES // 2


def has_incomplete_start(text: str, delimiter: str) -> bool:
    """Return whether ``text`` begins within a signal's value."""
    lines = text.split("\n", N_FORMAT_LINES)[:N_FORMAT_LINES]
    cells = (split_cells(line, delimiter)[0] for line in lines if line.strip(' \t,;|"'))
    first, *others = islice(cells, MIN_SAMPLES)
    is_time = first and not is_signal([first, *others], may_be_time=True)
    return not is_time and _is_truncated_number(first, cells)


def has_incomplete_end(lines: list[str], delimiter: str, is_terminated: bool) -> bool:
    """Return whether the last of ``lines`` lacks a value or, if it has no newline, some digits."""
    rows = (split_cells(line, delimiter) for line in reversed(lines) if line.strip())
    last, *others = islice(rows, MIN_SAMPLES)
    if sum(map(is_value, last)) < min((sum(map(is_value, row)) for row in others), default=0):
        return True
    return not is_terminated and _is_truncated_number(last[-1], (row[-1] for row in rows))
