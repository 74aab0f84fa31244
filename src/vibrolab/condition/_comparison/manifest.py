"""A manifest: a table of a user's recordings and their labels."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vibrolab.recordings import (
    Recording,
    Source,
    UnusableFileError,
    check_size,
    get_recordings,
    is_dataframe,
    is_path,
    open_text,
    parse_number,
)

_COLUMN_ALIASES = {"filename": "file", "path": "file", "class": "label"}
_NUMERIC_COLUMNS = {"rpm": ("rpm", 10), "fs": ("Hz", 50)}  # the unit and the lowest plausible value


class Entry(NamedTuple):
    """One labelled recording. If ``group`` is empty, the recording is a group by itself."""

    source: Source
    name: str
    label: str
    group: str
    rpm: float | None
    fs: float | None  # overrides both the file's rate and --fs


def _parse_rows(text: str) -> dict[str, dict[str, str]]:
    """Return the non-empty rows below the header, detecting its line and its separator."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for row in reader:
            headings = [re.sub(r"[\[(]hz[\])]", "", cell.casefold()).strip() for cell in row]
            names = [_COLUMN_ALIASES.get(heading, heading) for heading in headings]
            if {"file", "label"} <= set(names):
                rows = {}
                for cells in reader:
                    location = f"line {reader.line_num}"
                    if "".join(cells[len(names) :]).strip():
                        raise UnusableFileError(f"{location} has too many cells")
                    if "".join(cells).strip():
                        rows[location] = dict(zip(names, map(str.strip, cells), strict=False))
                return rows
    raise UnusableFileError('it needs a header row with the columns "file" and "label"')


def _parse_quantity(text: str, column: str, location: str) -> float | None:
    """Parse a cell of the ``rpm`` or the ``fs`` column, which may end in its unit."""
    if not text:
        return None
    unit, min_value = _NUMERIC_COLUMNS[column]
    number = re.sub(rf"(?i)\s*(k(?=hz))?{unit}$", "", text)
    is_kilo = text.casefold().endswith("khz")
    try:
        value = 1000 * parse_number(number, 0) if is_kilo else parse_number(number, min_value)
    except ValueError:
        value = math.nan
    if not min_value < value < math.inf:
        raise UnusableFileError(
            f"{location}: {column} must be over {min_value} {unit}, not {text!r}"
        )
    return value


def _build_entries(rows: dict[str, dict[str, Any]], directory: Path) -> list[Entry]:
    """Convert rows, keyed by their locations, to entries. Labels and groups ignore letter case."""
    entries = []
    labels = dict[str, str]()
    groups = dict[str, str]()
    grouped = any(row.get("group") for row in rows.values())
    for location, row in rows.items():
        is_required = {"label": True, "group": grouped, "file": "source" not in row}
        for column in is_required:
            if is_required[column] and not row.get(column):
                raise UnusableFileError(f"{location} has no {column}")
        source = row["source"] if "source" in row else row["file"].replace("\\", "/")
        if is_path(source):
            source = (directory / source).resolve()
        group = groups.setdefault(row["group"].casefold(), row["group"]) if grouped else ""
        label = labels.setdefault(row["label"].casefold(), row["label"])
        name = os.fspath(source) if is_path(source) else location
        rpm, fs = (_parse_quantity(row.get(key, ""), key, location) for key in _NUMERIC_COLUMNS)
        entries.append(Entry(source, name, label, group, rpm, fs))
    if len(labels) < 2:
        raise UnusableFileError("it needs recordings with two or more different labels")
    return entries


def _tabulate_sources(
    sources: Iterable[Source], labels: Sequence[Any] | None, groups: Sequence[Any] | None
) -> dict[str, dict[str, Any]]:
    rows = []
    for source in sources:
        first = next(iter(get_recordings(source)), None)
        metadata = {"label": first.label, "group": first.bearing, "rpm": first.rpm} if first else {}
        rows.append({"source": source} | {k: str(v) for k, v in metadata.items() if v is not None})
    for key, values in {"label": labels, "group": groups}.items():
        if values is not None and len(values) != len(rows):
            raise UnusableFileError(f"it has {len(rows)} recordings, but {len(values)} {key}s")
        for row, value in zip(rows, [] if values is None else values, strict=False):
            row[key] = str(value)
    return {f"recording {number}": row for number, row in enumerate(rows, 1)}


def read_manifest(
    manifest: Any, labels: Sequence[Any] | None = None, groups: Sequence[Any] | None = None
) -> list[Entry]:
    """Return the entries of a DataFrame, a list, or a file, whose paths are relative to it."""
    try:
        if is_path(manifest):
            check_size(100 * Path(manifest).stat().st_size)
            with open_text(Path(manifest)) as stream:
                text = stream.read()
            return _build_entries(_parse_rows(text), Path(manifest).parent)
        if is_dataframe(manifest):
            return _build_entries(_parse_rows(manifest.to_csv(index=False)), Path())
        if isinstance(manifest, Recording):
            raise UnusableFileError("it needs a list of recordings, and this is one")
        return _build_entries(_tabulate_sources(manifest, labels, groups), Path())
    except (UnusableFileError, csv.Error) as error:
        raise ValueError(f"{manifest if is_path(manifest) else 'The set'}: {error}.") from error
