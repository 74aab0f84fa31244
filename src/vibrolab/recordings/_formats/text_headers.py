"""Selection of the name row and the unit row from a table's preamble, and their alignment."""

import re
from itertools import pairwise

from vibrolab.recordings._formats.text_cells import is_signal, is_value, split_cells
from vibrolab.recordings._inference.channel_roles import infer_role_from_header, normalize_unit
from vibrolab.recordings._inference.header_metadata import parse_time_unit
from vibrolab.recordings._inference.time_axis import is_axis_name

_MAX_HEADER_LINES = 30  # from the name row to the data; some loggers write a row for each setting
_SETTING = re.compile(r"[:=]\s*[-+.]?\d|^[-+\d.,/eE ]*[-\d]$")  # such as "RPM: 1797" or "0.5"
_UNIT = re.compile(r"[\[(].*[\])]|hh:mm.*|\w+/s\S*")
_SIGNAL_NAME = re.compile(r"[xyzXYZ\d\])]$")  # it ends in an axis, a number or a unit


def _split_header_line(line: str, delimiter: str, n_columns: int) -> list[str]:
    """Return the cells of ``line``, or an empty list if they are too few to be a header row."""
    line = re.sub(rf"^\s*((?!{re.escape(delimiter)})[#%;]|//)+ *", "", line)
    cells = split_cells(line.rstrip(f" {delimiter}") or " ", delimiter)
    if delimiter == " " and len(cells) > n_columns:  # a column name may itself contain spaces
        splits = (re.split(gap, line.strip()) for gap in (r"\s+(?![\s\[(])", r"\s{2,}"))
        cells = next((split for split in splits if len(split) == n_columns), cells)
    return cells if len(cells) >= n_columns - 1 and 2 * sum(map(bool, cells)) >= n_columns else []


def is_unit(cell: str) -> bool:
    """Return whether ``cell`` is a unit of time or of any other quantity."""
    unit = _UNIT.fullmatch(cell) or parse_time_unit(cell) or normalize_unit(cell)
    return bool(unit) and cell not in ("A", "C", "D", "F")  # these more often label channels


def _is_unit_row(cells: list[str]) -> bool:
    """Return whether at least half of the text ``cells`` are units, unlike in "Rate,400,Hz"."""
    texts = [cell for cell in cells if cell and not is_value(cell)]
    return not any(map(is_value, cells[:2])) and 0 < len(texts) <= 2 * sum(map(is_unit, texts))


def _is_name_row(cells: list[str]) -> bool:
    """Return whether most ``cells`` are distinct names or column numbers, not units or settings."""
    names = {c for c in cells if not (is_unit(c) or _SETTING.search(c))}
    numbers = {c for i, c in enumerate(cells) if c in (str(i - 1), str(i), str(i + 1))}
    return 2 * len(names | numbers) > len(cells)


def _shift_cells(cells: list[str], shift: int, n_columns: int) -> list[str]:
    """Return ``n_columns`` cells, starting at index ``shift``, which may be -1."""
    return ["", *cells, *[""] * n_columns][shift + 1 :][:n_columns]


def _score_name(name: str, has_signal: bool) -> int:
    """Return 1 if ``name`` agrees with its column's data, -1 if it contradicts it, or else 0."""
    sign = 1 if has_signal else -1
    if is_axis_name(name) or not name or (name == "X" and not has_signal):  # as on an oscilloscope
        return -sign
    return sign if infer_role_from_header(name, None) or _SIGNAL_NAME.search(name) else 0


def parse_headers(lines: list[str], delimiter: str, rows: list[list[str]]) -> list[tuple[str, str]]:
    """Return the name and the unit of each column of ``rows``, from the ``lines`` above them.

    The name row is the last one, unless an earlier one names a time or has a unit row below it.
    If it is wider or narrower than the data, it is shifted to where it agrees best with the data;
    if that is ambiguous, the columns have no names.
    """
    columns = list(zip(*rows, strict=True))
    width = len(columns) - (not any(columns[-1]))  # without the blank after a trailing delimiter
    cells = (_split_header_line(line, delimiter, width) for line in lines[-_MAX_HEADER_LINES:])
    headers = list(filter(any, cells))
    ranks = []
    for i, (row, next_row) in enumerate(pairwise([*headers, []])):
        evidence = any(map(is_axis_name, row[:2])) + _is_unit_row(next_row)
        may_be_setting = len(row) < max(3, width)  # a key and its value
        if _is_name_row(row) or is_axis_name(row[0]) or not any(map(_SETTING.search, row)):
            ranks.append((_is_name_row(row), 0 if may_be_setting else evidence, i))
    if not ranks:
        return [("", "")] * len(columns)
    *_, index = max(ranks)
    names = headers[index]
    has_signal = [is_signal(column, may_be_time=i < 2) for i, column in enumerate(columns[:width])]
    scores = {
        shift: sum(map(_score_name, _shift_cells(names, shift, width), has_signal, strict=True))
        for shift in range(len(names) - width + 1) or (0, -1)
    }
    shift, *ties = (shift for shift in scores if scores[shift] == max(scores.values()))
    is_supported = 2 * scores[shift] > width or is_axis_name(names[max(shift, 0)])
    if len(names) != width and (ties or not is_supported):  # it may be a title
        return [("", "")] * len(columns)
    labelled_rows = [row for row in headers if row[0].casefold() in ("unit", "units")]
    unit_row = next(filter(_is_unit_row, headers[index + 1 :] + labelled_rows), [])
    units = [cell.strip("[]()") if is_unit(cell) else "" for cell in unit_row]
    units = _shift_cells(units, shift if len(units) == len(names) else 0, len(columns))
    return list(zip(_shift_cells(names, shift, len(columns)), units, strict=True))
