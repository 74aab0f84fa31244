"""Delimited text files, parsed in blocks to limit memory use."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
from charset_normalizer import from_bytes

from vibrolab._arrays import Floats
from vibrolab.recordings._formats import raw_columns, text_cells, text_layout
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, check_size
from vibrolab.recordings._formats.text_cells import TIME_OF_DAY, is_value, split_cells
from vibrolab.recordings._formats.text_layout import GROUPED_NUMBER, Layout
from vibrolab.recordings._inference import header_metadata
from vibrolab.recordings._inference.channel_roles import normalize_unit

if TYPE_CHECKING:
    import pandas as pd

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_BLOCK_CHARS = 2**20  # parsing text cells takes 20 times their size in memory
_MIN_LARGE_FILE_BYTES = 10**7  # from this size, pandas' faster parser outweighs its import time
_MIN_BYTES_PER_SAMPLE = 2  # a digit and a delimiter
_MAX_FOOTER_LINES = 50
_TAIL_BYTES = 2**16  # of a large file, in which to look for a footer
_NUMERIC_LINE = re.compile(r"[-+.,;|\s]*\d[-+.,;|\s\deE]*")
_MAX_CATEGORIES = 64  # distinct labels in a categorical column
_HOUR_S = 3600


def open_text(path: Path) -> TextIO:
    """Open a text file with universal newlines, in the encoding detected from its first bytes."""
    with path.open("rb") as file:
        head = file.read(_BLOCK_CHARS // 4)
    if len(head) == _BLOCK_CHARS // 4:
        head = head.rstrip(bytes(range(128, 256)))  # it may end within a multibyte character
    match = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise UnusableFileError("it is neither text nor a supported binary format")
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def _iter_blocks(stream: TextIO) -> Iterator[str]:
    """Yield blocks of complete lines. The last block is long enough to contain any footer."""
    block = stream.read(_BLOCK_CHARS) + stream.readline()
    while len(next_block := stream.read(_BLOCK_CHARS) + stream.readline()) >= _BLOCK_CHARS:
        yield block
        block = next_block
    yield block + next_block


def _split_footer(block: str, layout: Layout) -> tuple[str, str]:
    """Return the last block's complete rows, and the next line (such as "Mean,0.01") or ""."""
    lines = block.rstrip().rsplit("\n", text_cells.N_FORMAT_LINES)
    for stop in range(len(lines), max(1, len(lines) - _MAX_FOOTER_LINES), -1):
        cells = split_cells(lines[stop - 1] or " ", layout.delimiter)
        if len(cells) > layout.value_column and is_value(cells[layout.value_column]):
            is_terminated = stop < len(lines) or block[-1].isspace()
            end = stop - text_cells.has_incomplete_end(
                lines[1:stop], layout.delimiter, is_terminated
            )
            footer = [line for line in lines[end:] if line.strip(' \t,;|"')]
            return ("\n".join(lines[:end]), footer[0].strip()) if footer else (block, "")
    return block, ""


def _parse_timestamps(cells: pd.Series, first_cell: str) -> Floats:
    """Return seconds since midnight: of ``first_cell``'s day for ISO 8601, else of each cell's."""
    import pandas as pd

    text = cells.astype(str)
    if re.match(r"\d{4}-\d\d-\d\d", first_cell):
        origin = pd.to_datetime(first_cell, format="ISO8601", utc=True, errors="coerce")
        if origin is not pd.NaT:
            timestamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            return (timestamps - origin.normalize()).dt.total_seconds().to_numpy(float)
    parts = text.str.extract(TIME_OF_DAY)
    fraction = ("0." + parts.pop(3).fillna("").str.replace(r"\D", "", regex=True)).astype(float)
    return parts.fillna({0: "0"}).to_numpy(float) @ [3600, 60, 1] + fraction.to_numpy()


def _parse_numbers(cells: pd.Series, decimal: str | None) -> Floats:
    """Convert ``cells`` to floats, with NaN for each cell that is not a number."""
    import pandas as pd

    if cells.dtype.kind in "fiu":
        return cells.to_numpy(float)
    text = cells.astype(str).str.replace(r"['\s]", "", regex=True).str.replace("−", "-")
    if decimal := decimal or text_layout.detect_decimal(text.dropna().tolist()):
        thousands = "." if decimal == "," else ","
        # If it cannot be a thousands separator in some cell, it is this column's decimal separator.
        subset = text[text.str.contains(thousands, regex=False)]
        if (subset.str.fullmatch(GROUPED_NUMBER) | subset.str.contains(decimal, regex=False)).all():
            text = text.str.replace(thousands, "")
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)


@dataclass
class _ColumnBuilder:
    """Accumulates one column's values from successive blocks."""

    column_number: int
    first_cell: str
    decimal: str | None
    blocks: list[Floats] = field(default_factory=list)
    category_codes: dict[str, int] | None = None  # None unless the column is text
    error: str = ""

    @property
    def is_timestamp(self) -> bool:
        return bool(TIME_OF_DAY.search(self.first_cell))

    @property
    def is_malformed_number(self) -> bool:
        """Whether the first cell is blank, NaN or like "0.5 g": an invalid number, not a label."""
        match = re.fullmatch(r"[-+]?[\d.,]+ ?(.+)", self.first_cell)
        return self.first_cell.lower() in ("", "nan") or bool(match and normalize_unit(match[1]))

    def append_cells(self, cells: pd.Series) -> None:
        """Parse and append one block's ``cells``, which are indexed by line number."""
        import pandas as pd

        if self.category_codes is None:
            if self.is_timestamp:
                values = _parse_timestamps(cells, self.first_cell)
            else:
                values = _parse_numbers(cells, self.decimal)
            invalid = ~np.isfinite(values)
            if self.blocks or not invalid.all() or self.is_malformed_number:
                if invalid.any() and not self.error:
                    self._set_error(cells.index[invalid.argmax()], cells.iloc[invalid.argmax()])
                self.blocks.append(values)
                return
            self.category_codes = {}
        if len(codes := self.category_codes) <= _MAX_CATEGORIES:
            indices, labels = pd.factorize(cells.astype(str).fillna("").str.strip())
            label_codes = [codes.setdefault(label, len(codes)) for label in labels]
            self.blocks.append(np.array(label_codes, float)[indices])

    def _set_error(self, line_number: int, cell: object) -> None:
        is_nan = cell != cell
        cause = "the value is missing" if is_nan else f"{str(cell)[:30]!r} is not a finite number"
        self.error = f"line {line_number}, column {self.column_number}: {cause}"

    def build_column(self, name: str, unit: str, **metadata: Any) -> Column:
        """Concatenate the blocks into a column, and release them."""
        values = self.blocks[0] if len(self.blocks) == 1 else np.concatenate(self.blocks)
        values = np.require(values, requirements=["CONTIGUOUS", "WRITEABLE"])
        self.blocks.clear()
        if self.category_codes is not None and len(self.category_codes) <= _MAX_CATEGORIES:
            return Column(name, values, categories=tuple(self.category_codes))
        if self.category_codes is not None or (not self.first_cell and np.isnan(values).all()):
            return Column(name, np.empty(0))  # free text, or the blank after a trailing delimiter
        if self.is_timestamp:  # unwrap: hh:mm:ss wraps at midnight or noon, and mm:ss every hour
            period_s = 12 * _HOUR_S if self.first_cell.count(":") > 1 else _HOUR_S
            values[1:] += period_s * np.cumsum(np.rint(-np.diff(values).clip(max=0) / period_s))
            unit = "clock"
        return Column(name, values, unit=unit, error=self.error, **metadata)


def _parse_numeric_block(block: str, layout: Layout) -> Floats | None:
    """Return the columns of ``block``, or None unless all cells are finite. It is the fast path."""
    if layout.decimal == "," and layout.delimiter != ",":
        if "." in block:
            return None
        block = block.replace(",", ".")
    elif layout.decimal != "." or not block.strip():
        return None
    try:
        delimiter = None if layout.delimiter == " " else layout.delimiter
        rows = np.loadtxt(io.StringIO(block), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return rows.T if rows.shape[1] == len(layout.headers) and np.isfinite(rows).all() else None


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(partial(file.read, _BLOCK_CHARS), b""))


def _read_large_numeric_file(path: Path, encoding: str, layout: Layout) -> list[Floats] | None:
    """Return a file's columns, or None unless it is large and all its cells are finite numbers.

    pandas is given the path, not a stream, because it then parses on all cores.
    """
    n_bytes = path.stat().st_size
    if not layout.decimal or layout.decimal == layout.delimiter or n_bytes < _MIN_LARGE_FILE_BYTES:
        return None
    with path.open("rb") as file:
        file.seek(max(0, n_bytes - _TAIL_BYTES))
        if _split_footer(file.read().decode(encoding, "replace"), layout)[1]:
            return None
    if n_bytes > _MIN_BYTES_PER_SAMPLE * raw_columns.MAX_SAMPLES:
        check_size(n_samples=len(layout.headers) * (_count_lines(path) - layout.data_start))
    import pandas as pd

    try:
        first_row = [float(cell.replace(layout.decimal, ".")) for cell in layout.first_row]
        table = pd.read_csv(
            path,
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            decimal=layout.decimal,
            encoding=encoding.replace("utf_8_sig", "utf-8"),
            compression=None,
            skiprows=layout.data_start,
            header=None,
            dtype=float,
            na_filter=False,
        )
    except ValueError:
        return None
    check_size(n_samples=table.size)
    columns = [table[name].to_numpy() for name in table]
    for column in columns:
        column.flags.writeable = True  # the DataFrame is discarded, so no copy is needed
    # An unmatched quote in the preamble can make pandas skip too many lines.
    is_aligned = len(first_row) == len(columns) == len(layout.headers)
    is_aligned = is_aligned and np.allclose(table.iloc[0], first_row, rtol=1e-12, atol=0)
    return columns if is_aligned and all(np.isfinite(c).all() for c in columns) else None


def _load_blocks(blocks: Iterator[str], layout: Layout, columns: list[_ColumnBuilder]) -> list[str]:
    """Parse ``blocks``, append their cells to ``columns``, and return any warnings."""
    line_number = layout.data_start + 1
    warnings = []
    block = next(blocks)
    for next_block in chain(blocks, [""]):
        if not next_block:
            block, footer = _split_footer(block, layout)
            if footer:
                location = f"line {line_number + block.count('\n') + 1} ({footer[:40]!r})"
                warnings.append(f"footer: {location} is not a complete row; the data ends above it")
        check_size(n_samples=len(columns) * (line_number - layout.data_start))
        if (arrays := _parse_numeric_block(block, layout)) is not None:
            for column, values in zip(columns, arrays, strict=True):
                column.blocks.append(values)
        else:
            table = _parse_mixed_block(block, layout, line_number)
            for i, column in enumerate(columns):
                column.append_cells(table[i])
        line_number += block.count("\n")
        block = next_block
    return warnings


def _parse_mixed_block(block: str, layout: Layout, first_line: int) -> pd.DataFrame:
    """Parse a block with cells of any type. Return its non-blank rows, indexed by line number."""
    import pandas as pd

    n_columns = len(layout.headers)
    overflow_error = f"has too many cells (expected {n_columns})"
    try:
        table = pd.read_csv(
            io.BytesIO(block.encode()),
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            names=range(n_columns + 1),
            decimal=layout.decimal if layout.decimal and layout.delimiter != "," else ".",
            comment="#" if "\n#" in block or block[:1] == "#" else None,
            skipinitialspace=" " in block,  # only if needed, because it slows the parser
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if match := re.search(r"line (\d+)", str(error)):  # pandas has no attribute for the line
            line_number = first_line + int(match[1]) - 1
            raise UnusableFileError(f"line {line_number} {overflow_error}") from error
        raise UnusableFileError("it has an unterminated quote") from error
    if not isinstance(table.index, pd.RangeIndex):  # pandas used the extra cells as an index
        raise UnusableFileError(f"line {first_line} {overflow_error}")
    table.index += first_line
    has_value = table.notna().to_numpy()
    if (has_extra_cell := has_value[:, n_columns]).any():
        raise UnusableFileError(f"line {first_line + has_extra_cell.argmax()} {overflow_error}")
    is_nonblank = has_value.any(axis=1)
    return table if is_nonblank.all() else table[is_nonblank]


def _transpose_text(text: str, delimiter: str) -> TextIO:
    rows = [split_cells(line, delimiter) for line in text.split("\n") if line.strip()]
    if len(set(map(len, rows))) > 1:
        raise UnusableFileError("its rows differ in length: it may be truncated")
    return io.StringIO("\n".join("\t".join(cells) + "\t" for cells in zip(*rows, strict=True)))


def read_table(stream: TextIO, path: Path | None = None) -> list[Column]:
    """Read a table's columns, without its preamble and footer. ``path`` enables a faster parser."""
    blocks = _iter_blocks(stream)
    block = next(blocks)
    layout = text_layout.detect_layout(block)
    n_columns = len(layout.headers)
    block = block.split("\n", layout.data_start)[-1]
    if n_columns > text_layout.MAX_COLUMNS and n_columns > block.count("\n"):
        block = "".join([block, *blocks])
        if n_columns > block.count("\n"):
            return read_table(_transpose_text(block, layout.delimiter))
    warnings = []
    line = "".join(layout.preamble[-1:])
    if _NUMERIC_LINE.fullmatch(line) and not any(name.isdigit() for name, _ in layout.headers):
        warnings.append(f"incomplete: line {layout.data_start} ({line[:40]!r}) was omitted")
    if len(layout.first_row) > n_columns:  # some loggers append offsets to the first row
        quoted = [f'"{cell}"' for cell in layout.first_row[:n_columns]]
        block = f"{layout.delimiter.join(quoted)}\n{block.partition('\n')[2]}"

    first_row = layout.first_row + [""] * n_columns
    builders = [_ColumnBuilder(i + 1, first_row[i], layout.decimal) for i in range(n_columns)]
    if arrays := path and _read_large_numeric_file(path, stream.encoding, layout):
        for builder, values in zip(builders, arrays, strict=True):
            builder.blocks.append(values)
    else:
        warnings += _load_blocks(chain([block], blocks), layout, builders)
    # A setting's value may be below its name.
    rows = [split_cells(line, layout.delimiter) for line in layout.preamble]
    pairs = (zip(above, row, strict=False) for above, row in pairwise(rows) if len(row) > 2)
    settings = [f"{name}: {value}" for name, value in chain(*pairs) if is_value(value)]
    metadata = {
        "fs": header_metadata.parse_header_rate(layout.preamble + settings, layout.decimal or "."),
        "default_unit": header_metadata.parse_header_unit(layout.preamble),
        "warnings": warnings,
        "start_time": header_metadata.find_start_time(layout.preamble, layout.first_row),
    }
    return [
        builder.build_column(name, unit, **metadata)
        for builder, (name, unit) in zip(builders, layout.headers, strict=True)
    ]
