"""The output of every file reader: numeric columns, not yet classified as signals or time axes."""

import zipfile
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from vibrolab._arrays import Floats
from vibrolab._extras import require_extra

MAX_BYTES = 10**9  # applies to a file, and to its decompressed contents
MAX_SAMPLES = 150_000_000  # summed over all channels
MIN_SAMPLES = 8  # a shorter array is metadata, or may be monotonic by chance


class UnusableFileError(ValueError):
    """A file cannot be read. The message is a clause that the caller appends to the file name."""


@dataclass(frozen=True, eq=False)
class Column:
    """A 1-D array read from a file, with the file's metadata for it."""

    name: str
    values: Floats
    fs: float | None = None
    unit: str = ""  # verbatim from the file
    default_unit: str = ""  # from the table's header, for vibration signals with no unit
    error: str = ""  # why the column is unusable
    time_error: str = ""  # why its time axis gives no sampling rate
    gaps: list[int] = field(default_factory=list)  # index of the first sample after each gap
    group: str = ""  # a signal prefers a time axis of the same group
    categories: tuple[str, ...] = ()  # in a categorical column, the labels of codes 0, 1, ...
    start_time: str = ""  # date and time, verbatim from the file
    role: str | None = None  # set only if the format declares it
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_error(cls, name: str, error: str) -> Self:
        """Create an unusable column with no samples."""
        return cls(name, np.empty(0), error=error)

    @classmethod
    def from_values(cls, name: str, values: Any, **metadata: Any) -> Self:
        """Create a column, and set ``error`` if ``values`` is complex, empty or not finite."""
        label = name or "the signal"
        if np.iscomplexobj(values):
            return cls.from_error(name, f"{label} is complex: a spectrum, not a time record")
        column = cls(name, np.ascontiguousarray(values, float), **metadata)
        if not column.values.size:
            return replace(column, error=f"{label} is empty")
        if (invalid := ~np.isfinite(column.values)).any():
            kind = "NaN" if np.isnan(column.values[invalid.argmax()]) else "infinite"
            return replace(column, error=f"sample {invalid.argmax() + 1} of {label} is {kind}")
        return column

    def add_time_error(self, error: str) -> Self:
        """Return a copy that records ``error`` in ``warnings``, and in ``time_error`` if unset."""
        warnings = [*self.warnings, f"time: {error}"]
        return replace(self, time_error=self.time_error or error, warnings=warnings)


def check_size(n_bytes: float = 0, n_samples: float = 0) -> None:
    """Raise if ``n_bytes`` or ``n_samples`` exceeds its limit. Call it before loading the data."""
    if n_bytes > MAX_BYTES or n_samples > MAX_SAMPLES:
        size = f"{n_bytes / 1e9:.1f} GB" if n_bytes > MAX_BYTES else f"{n_samples:,.0f} samples"
        limit = f"{MAX_BYTES / 1e9:g} GB or {MAX_SAMPLES:,} samples"
        raise UnusableFileError(f"it contains at least {size}; the limit is {limit}. Split it")


def check_zip_size(path: Path) -> None:
    """Raise if the total uncompressed size of a zip archive exceeds ``MAX_BYTES``."""
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))


def import_optional(module: str) -> ModuleType:
    """Import a module of the "formats" extra, or raise an error that says how to install it."""
    try:
        require_extra(module.split(".")[0], "formats")
    except OSError as error:
        raise UnusableFileError(str(error)) from error
    return import_module(module)
