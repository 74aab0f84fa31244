"""X axes and multi-segment channels, shared by the TDMS, UFF and LVM readers."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.recordings._formats.raw_columns import Column
from vibrolab.recordings._inference.header_metadata import RATE_RTOL, parse_time_unit
from vibrolab.recordings._inference.time_axis import infer_time_axis

_NON_TIME_LABEL = re.compile(r"freq|order|rpm|speed|angle|distance", re.I)
_INDEX_UNITS = ("sample", "samples", "points", "index")
_START_TIME_RTOL = 0.01  # of the elapsed samples, because the stored sampling period is rounded


class Segment(NamedTuple):
    """A contiguous block of one channel, as stored in the file."""

    column: Column
    start_times_s: tuple[float, ...] = ()  # one for each of the file's time references
    restarts_x: bool = False  # whether its x column starts again


def apply_x_step(column: Column, step: float | None, x_axis: tuple[str, str]) -> Column:
    """Set the sampling rate from the ``step`` of ``x_axis``, which is a (label, unit) pair.

    An axis that counts samples gives no rate. Any other non-time axis gives an error column.
    """
    label, unit = x_axis
    unit = unit.strip() or "".join(re.findall(r"[\[(](.*)[\])]", label))
    if (unit or label).lower() in _INDEX_UNITS:
        return column
    seconds_per_unit = parse_time_unit(unit or label)
    if not seconds_per_unit and (unit or _NON_TIME_LABEL.search(label)):
        error = f"{column.name} is not a time record: its x axis is {unit or label}"
        return Column.from_error(column.name, error)
    period_s = (step or 0) * (seconds_per_unit or 1.0)
    # LabVIEW writes a period of 1 s when the period is unknown.
    return replace(column, fs=1 / period_s) if period_s > 0 and period_s != 1 else column


def apply_x_values(column: Column, x_values: Floats, x_axis: tuple[str, str]) -> Column:
    """Set the sampling rate and the gaps from explicit ``x_values``, one per sample."""
    time_axis = infer_time_axis(Column.from_values("time", x_values, unit="s"))
    if time_axis.error:
        return replace(column, fs=None).add_time_error(time_axis.error)
    if time_axis.fs:
        column = apply_x_step(column, 1 / time_axis.fs, x_axis)
    return replace(column, gaps=time_axis.gaps)


def _have_same_rate_and_unit(first: Column, second: Column) -> bool:
    same_rate = np.isclose(first.fs or 0, second.fs or 0, rtol=RATE_RTOL)
    return bool(same_rate and first.unit == second.unit)


def _find_segment_gaps(segments: list[Segment]) -> list[int]:
    """Return the index of the first sample after each gap in the concatenated ``segments``.

    A time reference that does not change between segments is ignored.
    """
    gaps = []
    offset = 0
    fs = segments[0].column.fs
    references = [(start_s, 0) for start_s in segments[0].start_times_s]
    for segment in segments:
        jumps = []
        for i, start_s in enumerate(segment.start_times_s):
            previous_s, previous_offset = references[i]
            if fs and abs(start_s - previous_s) > 0:  # false for NaN
                n_elapsed = offset - previous_offset
                mismatch = abs((start_s - previous_s) * fs - n_elapsed)
                jumps.append(mismatch > max(1.5, _START_TIME_RTOL * n_elapsed))
                references[i] = start_s, offset
        if offset and (any(jumps) or (segment.restarts_x and not jumps)):
            gaps.append(offset)
        gaps += [offset + gap for gap in segment.column.gaps]
        offset += len(segment.column.values)
    return gaps


def concatenate_segments(segments: list[Segment]) -> list[Column]:
    """Concatenate one channel's segments into a column for each distinct rate and unit."""
    groups: list[list[Segment]] = []
    for segment in segments:
        matches = (g for g in groups if _have_same_rate_and_unit(g[0].column, segment.column))
        if group := next(matches, None):
            group.append(segment)
        else:
            groups.append([segment])
    columns = []
    for group in groups:
        error = next((segment.column.error for segment in group if segment.column.error), "")
        values = np.concatenate([segment.column.values for segment in group])
        gaps = _find_segment_gaps(group)
        columns.append(replace(group[0].column, values=values, gaps=gaps, error=error))
    return columns
