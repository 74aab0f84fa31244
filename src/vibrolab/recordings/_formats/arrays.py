"""In-memory data: arrays, DataFrames, and the nested variables loaded from MAT and NumPy files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from vibrolab.recordings._formats.raw_columns import MIN_SAMPLES, Column
from vibrolab.recordings._inference.header_metadata import get_consistent_rate, parse_rate_entry

if TYPE_CHECKING:
    import pandas as pd

_MAX_CHANNELS = 1000


def reject_matlab_object(name: str, class_name: str) -> list[Column]:
    """Return an error column for a MATLAB table, and no column for any other MATLAB object.

    The storage of objects is undocumented. Tables are reported because they may contain signals.
    """
    advice = "Save it with writetable or writetimetable, or as plain arrays"
    error = f"{name} is a MATLAB {class_name}, and tables cannot be read. {advice}"
    return [Column.from_error(name, error)] if "table" in class_name else []


def _walk_variables(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield (path, numeric array or MATLAB class name) for each leaf of structs and cells."""
    if isinstance(value, Mapping):
        for key in value:
            if not key.startswith(("__", "#")):
                yield from _walk_variables(value[key], f"{name}.{key}".lstrip("."))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        for i, item in enumerate(np.ravel(value) if isinstance(value, np.ndarray) else value, 1):
            yield from _walk_variables(item, f"{name}{{{i}}}")
    elif "_Class" in (fields := (array := np.asarray(value)).dtype.names or ()):
        yield name, str(array["_Class"].flat[0])
    elif fields:
        yield from _walk_variables({field: array[field] for field in fields}, name)
    elif array.dtype.kind in "fiuc":
        yield name, array.squeeze()


def read_array(name: str, array: Any, fs: float | None = None) -> list[Column]:
    """Split a 1-D or 2-D array into columns. Its longer axis is taken as time."""
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > _MAX_CHANNELS):
        error = f"{name or 'its array'} has shape {array.shape}, not (n_samples, n_channels)"
        return [Column.from_error(name, error)]
    signals = np.atleast_2d(array.T if array.shape[0] >= array.shape[-1] else array)
    if len(signals) == 1:
        return [Column.from_values(name, signals[0], fs=fs)]
    prefix = f"{name}:" if name else "column "  # error messages need a name in either case
    columns = [Column.from_values(f"{prefix}{i}", x, fs=fs) for i, x in enumerate(signals, 1)]
    return columns if name else [replace(column, name="") for column in columns]


def read_variables(contents: Any) -> list[Column]:
    """Convert nested variables to columns.

    Arrays of at least ``MIN_SAMPLES`` are signals. A scalar may give their sampling rate, and one
    in the same struct takes precedence.
    """
    variables = list(_walk_variables(contents))
    rates_by_struct: dict[str, list[float]] = {}
    for name, value in variables:
        struct, _, field = name.rpartition(".")
        is_scalar = not isinstance(value, str) and value.ndim == 0
        if is_scalar and (rate := parse_rate_entry(field, float(value.real))):
            rates_by_struct.setdefault(struct, []).append(rate)
    all_rates = [rate for rates in rates_by_struct.values() for rate in rates]
    columns = []
    for name, value in variables:
        if isinstance(value, str):
            columns += reject_matlab_object(name, value)
        elif max(value.shape, default=0) >= MIN_SAMPLES:
            fs = get_consistent_rate(rates_by_struct.get(name.rpartition(".")[0], all_rates))
            columns += read_array(name, value, fs)
    return columns


def read_dataframe(frame: pd.DataFrame) -> list[Column]:
    """Convert a DataFrame's columns, followed by its index if that is named or may be time."""
    import pandas as pd

    all_series = [series for _, series in frame.items()]
    if frame.index.name or frame.index.dtype.kind in "fmM":
        all_series.append(frame.index.to_series(name=frame.index.name or "time"))
    columns = []
    for series in all_series:
        name = series.name if isinstance(series.name, str) else ""
        if series.dtype.kind in "mM":
            elapsed_s = (series - series.min()) / pd.Timedelta("1s")
            columns.append(Column.from_values(name, elapsed_s, unit="s"))
        elif series.dtype.kind in "fiuc":
            values = series.to_numpy(na_value=np.nan if series.hasnans else 0)
            columns.append(Column.from_values(name, values))
        else:
            codes, labels = pd.factorize(series.astype(str), use_na_sentinel=False)
            columns.append(Column(name, codes.astype(float), categories=tuple(map(str, labels))))
    return columns
