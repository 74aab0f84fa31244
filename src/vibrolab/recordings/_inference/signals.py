"""Extraction of signals from a file's columns, each with a name, role, sampling rate and gaps."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from vibrolab.recordings._formats.raw_columns import MIN_SAMPLES, Column, UnusableFileError
from vibrolab.recordings._inference import channel_roles, header_metadata, time_axis
from vibrolab.recordings._inference.channel_roles import infer_role_from_header, split_unit
from vibrolab.recordings._inference.header_metadata import RATE_RTOL, round_rate
from vibrolab.recordings._inference.time_axis import TimeAxis, has_time_header
from vibrolab.recordings._inference.vibration_evidence import assign_roles

_KEY_NAME = re.compile(r"(ch(an(nel)?)?|axis|sensor|signal|variable|tag)([ _]?(id|name|no))?", re.I)
_SPECTRUM_AXIS_NAME = re.compile(r"freq\w*|f|orders?", re.I)
_MAX_KEYS = 64  # channels in a long-format table; a column with more distinct values is a signal
_MAX_LISTED_CHANNELS = 20  # in an error message


def _find_key_column(columns: list[Column]) -> Column | None:
    """Return the column that identifies each row's channel, if the table is in long format."""
    time_values = (c.values for c in columns if has_time_header(c) and not c.categories)
    times = next(time_values, np.empty(0))
    time_repeats = (times[1:] <= times[:-1]).any()
    for column in sorted(columns, key=lambda c: not _KEY_NAME.fullmatch(c.name)):
        keys = column.values
        has_key_name = _KEY_NAME.fullmatch(column.name)
        head = keys[:1000]
        if column.error or len(keys) < 2 * MIN_SAMPLES or (head != head.round()).any():
            continue
        may_be_unnamed_key = time_repeats and not has_time_header(column)
        if not (column.categories or has_key_name or may_be_unnamed_key):
            continue
        counts = np.unique(keys, return_counts=True)[1]
        if not 1 < len(counts) <= min(_MAX_KEYS, len(keys) // MIN_SAMPLES):
            continue
        changes = np.flatnonzero(keys[1:] != keys[:-1])
        if len(changes) == len(counts) - 1:  # each channel is one contiguous block
            time_restarts = len(times) == len(keys) and (times[changes + 1] < times[changes]).all()
            is_key = bool(time_restarts or (has_key_name and not len(times)))
        elif column.categories:  # interleaved labels
            is_key = len(changes) > len(keys) / 4
        else:  # interleaved integers: even a coarsely quantized signal has unequal counts
            is_key = bool(np.ptp(counts) <= 1 and (has_key_name or len(counts) < MIN_SAMPLES))
        if is_key:
            return column
    return None


def _pivot_to_wide(columns: list[Column]) -> list[Column]:
    """Convert a long-format table (a row per channel and time) to one column per channel."""
    key = _find_key_column(columns) if len(columns) > 1 else None
    if key is None or any(len(c.values) not in (0, len(key.values)) for c in columns):
        return columns
    numeric_columns = [c for c in columns if c is not key and c.values.size and not c.categories]
    units = next((c for c in columns if c.categories and c.name.lower() in ("unit", "units")), None)
    n_value_columns = sum(not has_time_header(c) for c in numeric_columns)
    wide_columns = []
    for code in np.unique(key.values):
        rows = key.values == code
        label = key.categories[int(code)] if key.categories else f"{key.name or 'channel'} {code:g}"
        unit = units.categories[int(units.values[rows][0])] if units else split_unit(label)[1]
        for column in numeric_columns:
            subset = replace(column, values=column.values[rows], group=f"{column.group}/{label}")
            if not (has_time_header(column) or time_axis.is_mostly_increasing(subset.values)):
                name = f"{label}/{column.name}" if n_value_columns > 1 else label
                subset = replace(subset, name=name, unit=unit or column.unit)
            wide_columns.append(subset)
    return wide_columns


def _make_unique_names(columns: list[Column]) -> list[str]:
    """Return the column names, with the column number added to empty or duplicate ones."""
    counts = Counter(column.name for column in columns)
    names = []
    for number, column in enumerate(columns, 1):
        name = f"{column.name} (column {number})" if counts[column.name] > 1 else column.name
        names.append(name if column.name else f"column {number}")
    return names


def _apply_time_axis(signal: Column, axes: list[tuple[Column, TimeAxis]]) -> Column:
    """Return ``signal`` with the rate and gaps of the first informative one of ``axes``."""
    fallbacks = [(c, axis) for c, axis in axes if has_time_header(c) or not axis.error]
    candidates = [(c, axis) for c, axis in axes if axis.fs] or fallbacks
    if not candidates:
        return signal
    time_column, axis = candidates[0]
    rates = [candidate.fs for _, candidate in candidates if candidate.fs]
    fs = axis.fs or signal.fs
    if axis.error:
        signal = signal.add_time_error(axis.error)
    elif axis.fs and signal.fs and abs(axis.fs / signal.fs - 1) > RATE_RTOL:
        conflict = f"its time column gives {round_rate(axis.fs):g} Hz"
        conflict += f", but its metadata gives {round_rate(signal.fs):g} Hz"
        if time_axis.infer_time_unit(time_column):
            warning = f"rate: {conflict}; the time column was used"
            signal = replace(signal, warnings=[*signal.warnings, warning])
        elif has_time_header(time_column):
            fs = None
            signal = signal.add_time_error(conflict)
        else:
            fs = signal.fs
    elif not has_time_header(time_column) and not header_metadata.get_consistent_rate(rates):
        fs = signal.fs  # several unnamed columns increase, so the time axis is ambiguous
    return replace(signal, fs=fs, gaps=axis.gaps or signal.gaps)


def _check_not_frequency_axis(column: Column) -> None:
    has_frequency_name = _SPECTRUM_AXIS_NAME.fullmatch(split_unit(column.name)[0])
    is_speed = infer_role_from_header(column.name, None) == "speed"
    has_frequency_unit = channel_roles.get_quantity(column.unit) == "frequency" and not is_speed
    if (has_frequency_name or has_frequency_unit) and time_axis.is_mostly_increasing(column.values):
        raise UnusableFileError(f"it is a spectrum over {column.name}, not a time record")


def extract_signals(columns: list[Column]) -> tuple[dict[int, Column], list[str]]:
    """Return the signals, usable or not, by 1-based column number; and the names of all columns."""
    columns = _pivot_to_wide([replace(c, unit=c.unit or split_unit(c.name)[1]) for c in columns])
    axis_indices, field_indices = time_axis.find_time_columns(columns)
    if columns and not any(has_time_header(columns[i]) for i in axis_indices):
        _check_not_frequency_axis(columns[0])
    names = _make_unique_names(columns)
    axes = {i: time_axis.infer_time_axis(columns[i]) for i in axis_indices}
    signals = {}
    for i, column in enumerate(columns):
        is_blank = not (column.values.size or column.error)
        if i in axes or i in field_indices or column.categories or is_blank:
            continue
        indices = [j for j in axes if len(columns[j].values) == len(column.values)]
        indices = [j for j in indices if columns[j].group == column.group] or indices
        # Prefer an axis with a time header, then one to the left, then the nearest.
        indices.sort(key=lambda j: (not has_time_header(columns[j]), j > i, abs(j - i)))
        signals[i + 1] = _apply_time_axis(column, [(columns[j], axes[j]) for j in indices])
    if not signals:
        raise UnusableFileError("it has only times or an index" if axes else "it has no signal")
    return {n: replace(c, name=names[n - 1]) for n, c in assign_roles(signals).items()}, names


def find_channel_number(channel: str | int, signal_numbers: list[int], names: list[str]) -> int:
    """Resolve ``channel``: a column number, or a name whose unit and struct prefix are optional."""
    query = str(channel).strip().casefold()
    base_names = [re.sub(r"^.*[./]", "", split_unit(name)[0]).casefold() for name in names]
    matches = {n for n, name in enumerate(names, 1) if name.casefold() == query}
    matches = matches or {n for n, name in enumerate(base_names, 1) if name == query}
    if query.isdecimal() and 1 <= int(query) <= len(names):
        matches.add(int(query))
    if len(matches) == 1 and matches.issubset(signal_numbers):
        return matches.pop()
    reasons = {0: "does not exist", 1: "is a time, index or text column"}
    reason = reasons.get(len(matches), f"matches {len(matches)} columns")
    listing = ", ".join(f"{n} ({names[n - 1]})" for n in signal_numbers[:_MAX_LISTED_CHANNELS])
    raise UnusableFileError(f"channel {channel!r} {reason}; its channels are {listing}")
