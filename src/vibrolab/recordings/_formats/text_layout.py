"""Detection of a text table's layout: delimiter, preamble, column headers and decimal separator."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from vibrolab.recordings._formats.raw_columns import UnusableFileError
from vibrolab.recordings._formats.text_cells import has_incomplete_start, is_value, split_cells
from vibrolab.recordings._formats.text_headers import parse_headers

MAX_COLUMNS = 64  # a table with more columns than this, and than rows, has a signal in each row
GROUPED_NUMBER = r"[-+−]?[1-9]\d{0,2}(?:[.,]\d{3})+"  # may contain thousands separators
_SAMPLE_LINE_COUNTS = (24, 5000)  # lines to inspect; the second is used if the preamble is long
_MAX_DECIMAL_VOTES = 25  # unambiguous numbers that suffice to determine the decimal separator
_DECIMAL_NUMBER = re.compile(r"[-+−]?(?:\d{1,3}(?:[.,]\d{3})+|\d*)([.,])\d+([eE][-+]?\d+)?")
_PADDING = re.compile(r"(?<=[,;|])\s+|^\s+(?=.*[,;])")  # whitespace that is not a delimiter
_N_DELIMITER_LINES = 50  # taken from the end of the sample, farthest from the preamble


class Layout(NamedTuple):
    """A table's layout, as detected from its first lines."""

    delimiter: str
    data_start: int  # 0-based index of the first data line
    first_row: list[str]
    value_column: int  # index of the first column that contains numbers or times
    headers: list[tuple[str, str]]  # each column's name and unit
    preamble: list[str]  # the non-blank lines before the data
    decimal: str | None  # None if no number determines it


def _is_comma_decimal(lines: list[str], header: str) -> bool:
    """Return whether data lines such as "3,25" are one number, and not two columns."""
    pattern = r"([-+]?\d+)(?:,(\d+)([eE][-+]?\d+)?)?"
    parts = [match.groups("") for line in lines if (match := re.fullmatch(pattern, line.strip()))]
    if len(parts) < len(lines):
        return False
    if any(left == "-0" or re.match(r"0\d", right) or exponent for left, right, exponent in parts):
        return True
    if header:
        return len(split_cells(header, ",")) == 1
    if (np.diff([int(left) for left, _, _ in parts]) == 1).all():  # the first column is an index
        return False
    raise UnusableFileError(
        f"a line such as {lines[0].strip()!r} may be one number with a decimal comma, or two "
        "columns. Add a header row"
    )


def _is_mostly_digits(line: str) -> bool:
    return 2 * sum(map(str.isalpha, line)) < sum(map(str.isdigit, line))


def _detect_delimiter(lines: list[str]) -> str:
    """Detect the delimiter from the lines that are mostly digits, which excludes the preamble."""
    data_lines = (list(filter(_is_mostly_digits, lines)) or lines)[-_N_DELIMITER_LINES:]
    unquoted = [_PADDING.sub("", re.sub(r'"[^"]*"', "0", line)) for line in data_lines]

    def matches_majority(pattern: str) -> bool:
        return 2 * sum(map(bool, map(re.compile(pattern).search, unquoted))) > len(unquoted)

    for delimiter in "\t;|":
        if matches_majority(re.escape(delimiter)):
            return delimiter
    space_separated_numbers = r"^\s*[-+\d][-+\d,eE]*( +[-+\d][-+\d,eE]*)+\s*$"
    if not matches_majority(",") or matches_majority(space_separated_numbers):
        return " " if matches_majority(r"\S +\S") else ";"
    text_lines = [line for line in lines[:-1] if not _is_mostly_digits(line) and line[0] != "#"]
    return ";" if _is_comma_decimal(unquoted, text_lines[-1] if text_lines else "") else ","


def detect_decimal(cells: list[str]) -> str | None:
    """Detect the decimal separator from unambiguous numbers: "0,25" is one, but "1,250" is not."""
    votes = Counter[str]()
    for cell in cells:
        if (match := _DECIMAL_NUMBER.fullmatch(cell)) and cell.count(match[1]) == 1:
            is_unambiguous = {".", ","} <= set(cell) or not re.fullmatch(GROUPED_NUMBER, cell)
            votes[match[1]] += int(is_unambiguous)
            if votes.total() == _MAX_DECIMAL_VOTES:
                break
    if votes.total():
        return votes.most_common(1)[0][0]
    grouped = next((cell for cell in cells if re.fullmatch(GROUPED_NUMBER, cell)), None)
    if grouped and any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in cells):
        raise UnusableFileError(
            f"{grouped!r} may have a decimal or a thousands separator. Save it without the latter"
        )
    return None


def _is_malformed_data_row(row: list[str], data_rows: list[list[str]], value_column: int) -> bool:
    """Return whether an irregular ``row`` belongs to the ``data_rows`` below it, not the preamble.

    It may have extra cells, or one invalid cell at ``value_column``.
    """
    n_columns = len(data_rows[-1])
    other_cells = [cell for i, cell in enumerate(row[:n_columns]) if i != value_column]
    has_extra_cells = len(row) > n_columns and all(map(is_value, row[:n_columns]))
    has_invalid_cell = len(row) == n_columns > 1 and all(map(is_value, other_cells))
    if not (has_extra_cells or has_invalid_cell):
        return False
    for cell, column in zip(row, zip(*data_rows, strict=False), strict=False):
        try:
            value, *column_values = (float(text.replace(",", ".")) for text in (cell, *column))
        except ValueError:
            continue
        if abs(value - np.mean(column_values)) > 2 * np.ptp(column_values):
            return False
    return has_extra_cells or not all(map(str.isdigit, other_cells))  # "Time,1,2" is a header


def _find_data_start(rows: list[list[str]]) -> tuple[int, int, int]:
    """Return the first data row's index, the number of columns, and the first value column."""
    shapes = [(len(row), next((i for i, c in enumerate(row) if is_value(c)), -1)) for row in rows]
    counts = Counter(shape for shape in shapes[len(rows) // 2 :] if shape[1] >= 0)
    if not counts:
        example = " ".join(rows[-1])[:40]
        raise UnusableFileError(f"it has no rows of numbers, only lines such as {example!r}")
    (n_columns, value_column), _ = counts.most_common(1)[0]
    typical_row = rows[len(rows) - 1 - shapes[::-1].index((n_columns, value_column))]
    n_values = sum(map(is_value, typical_row))
    start = next(
        i
        for i, row in enumerate(rows)
        if len(row) > value_column
        and is_value(row[value_column])
        and (len(row) == n_columns or sum(map(is_value, row)) == n_values)
    )
    numbered_headers = [[str(i + base) for i in range(n_columns)] for base in (0, 1)]
    if n_columns > 1 and rows[start] in numbered_headers and not all(map(str.isdigit, typical_row)):
        return start + 1, n_columns, value_column  # pandas writes such a header by default
    data_rows = [row for row in rows[start:] if len(row) == n_columns]
    if start > 0 and _is_malformed_data_row(rows[start - 1], data_rows, value_column):
        start -= 1
    return start, n_columns, value_column


def detect_layout(text: str) -> Layout:
    """Detect the layout of a table that may start with metadata, a header row and a unit row."""
    for n_lines in _SAMPLE_LINE_COUNTS:
        head = enumerate(text.split("\n", n_lines)[:n_lines])
        nonblank = [(i, line) for i, line in head if line.strip(' \t,;|"')]
        tail = [line for i, line in nonblank if i >= n_lines // 3]
        is_past_preamble = len(tail) > n_lines // 4 and all(map(_is_mostly_digits, tail))
        if is_past_preamble and re.search(r"\d[.,]\d", tail[-1]):
            break
    if not nonblank:
        raise UnusableFileError("it is empty")
    lines = [line for _, line in nonblank]
    delimiter = _detect_delimiter(lines)
    rows = [split_cells(line, delimiter) for line in lines]
    start, n_columns, value_column = _find_data_start(rows)
    if start == 0:
        start = int(has_incomplete_start(text, delimiter))
    start = min(start, len(rows) - 1)
    data_rows = [row for row in rows[start:] if len(row) == n_columns]
    return Layout(
        delimiter,
        data_start=nonblank[start][0],
        first_row=rows[start],
        value_column=value_column,
        headers=parse_headers(lines[:start], delimiter, data_rows),
        preamble=lines[:start],
        decimal=detect_decimal([cell for row in rows[start:] for cell in row[:MAX_COLUMNS]]),
    )
