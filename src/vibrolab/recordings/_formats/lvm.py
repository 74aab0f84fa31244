"""LabVIEW Measurement (LVM) text files."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.recordings._formats import waveform
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, import_optional
from vibrolab.recordings._inference.header_metadata import parse_time_unit


def _parse_start_time(date: str, time: str) -> float:
    """Return ``date`` and ``time`` as seconds since 2000-01-01, or NaN if they are malformed."""
    try:
        hours, minutes, seconds = map(float, time.replace(",", ".").split(":"))
        days = np.datetime64(date.replace("/", "-") or "2000", "D") - np.datetime64("2000")
    except ValueError:
        return np.nan
    return days.astype(int) * 86400 + hours * 3600 + minutes * 60 + seconds


def _split_channel_segments(
    block: dict[str, Any], name: str, channel_index: int, times: Any, y: Floats
) -> list[waveform.Segment]:
    """Split one channel of a ``block`` (a header and its rows) wherever ``times`` restarts."""

    def get_field(key: str, default: Any = "") -> Any:
        """Return this channel's header field. A header has a cell per channel, or per column."""
        cells = block.get(key, [])
        if block["Channel names"].count("X_Value") > 1:
            cells = cells[::2]
        return cells[channel_index] if channel_index < len(cells) else default

    y = y[: len(y) - np.isfinite(y)[::-1].argmax()]  # a lower-rate channel is padded with NaN
    if len(y) < (n_expected := get_field("Samples", 0)):
        raise UnusableFileError(f"it is truncated: it has {len(y)} of {n_expected:.0f} rows")
    x_axis = get_field("X_Dimension"), get_field("X_Unit_Label")
    start_s = _parse_start_time(get_field("Date"), get_field("Time"))
    start_time = f"{get_field('Date')} {get_field('Time')}"
    unit = get_field("Y_Unit_Label")
    x = np.full(len(y), get_field("X0", 0.0)) if times is None else times[: len(y)]
    restarts = np.flatnonzero((x[1:] < x[:-1]) & (x[1:] == x[0])) + 1
    segments = []
    for start, stop in pairwise([0, *restarts, len(y)]):
        column = Column.from_values(name, y[start:stop], unit=unit, start_time=start_time)
        column = waveform.apply_x_step(column, get_field("Delta_X", None), x_axis)
        if times is not None and not column.error:
            column = waveform.apply_x_values(column, x[start:stop], x_axis)
        offset_s = x[start] * (parse_time_unit(x_axis[1]) or 1)
        segments.append(waveform.Segment(column, (start_s, offset_s), restarts_x=times is not None))
    return segments


def read_lvm(path: Path) -> list[Column]:
    """Read an LVM file, concatenating the segments of each channel."""
    from vibrolab.recordings._formats.text import open_text

    with open_text(path) as stream:
        text = re.sub(r"\n\s*\n(?!Channels|Notes|Test_|UUT|\*)", "\n", stream.read())
    # lvm_read.read() would load a cached pickle from the same directory; read_str() does not.
    contents = import_optional("lvm_read").read_str(text)
    channels: dict[tuple[str, int], list[waveform.Segment]] = defaultdict(list)
    for block in (contents[i] for i in range(contents["Segments"])):
        times = None
        seen_names = list[str]()
        for name, values in zip(block["Channel names"], block["data"].T, strict=False):
            if name == "X_Value":
                times = values if np.isfinite(values).any() else None
            elif name != "Comment":
                segments = _split_channel_segments(block, name, len(seen_names), times, values)
                channels[name, seen_names.count(name)] += segments
                seen_names.append(name)
    if not channels:
        raise UnusableFileError("it is truncated: it has no rows")
    return [c for segments in channels.values() for c in waveform.concatenate_segments(segments)]
