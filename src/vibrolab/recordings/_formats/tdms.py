"""National Instruments' TDMS files."""

import logging
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vibrolab.recordings._formats import raw_columns
from vibrolab.recordings._formats.nptdms_patch import PropertyHistory, read_property_histories
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, import_optional
from vibrolab.recordings._formats.waveform import Segment, apply_x_step, concatenate_segments
from vibrolab.recordings._inference.header_metadata import parse_time_unit

_UNSET_LENGTH = b"\xff" * 8  # a segment's length field, until the writer closes the segment


def _find_unsupported_scale(*property_sets: dict[str, Any]) -> str | None:
    """Return the scale type, if npTDMS would skip it and return raw counts."""
    if import_optional("nptdms.scaling").get_scaling(*property_sets) is None:
        for properties in property_sets:
            scale_types = [str(v) for k, v in properties.items() if k.endswith("]_Scale_Type")]
            if scale_types and properties.get("NI_Scaling_Status") != "scaled":
                return " + ".join(scale_types)
    return None


def _read_channel(name: str, channel: Any, history: PropertyHistory) -> list[Column]:
    """Read one channel, as a column for each distinct rate and unit in its ``history``."""
    values = channel[:]
    if values.dtype.kind == "M":
        return [Column.from_values(name, (values - values[0]) / np.timedelta64(1, "s"), unit="s")]
    segments = []
    history = {index: entry for index, entry in history.items() if index < len(values)} or {0: {}}
    for start, stop in pairwise([*history, len(values)]):
        properties = history[start]
        x_axis = str(properties.get("wf_xname", "")), str(properties.get("wf_xunit_string", ""))
        unit = str(properties.get("unit_string") or properties.get("NI_UnitDescription", ""))
        column = Column.from_values(name, values[start:stop], unit=unit)
        start_s = np.nan
        if isinstance(start_time := properties.get("wf_start_time"), np.datetime64):
            start_s = (start_time - np.datetime64("2000")) / np.timedelta64(1, "s")
            column = replace(column, start_time=str(start_time))
        offset_s = properties.get("wf_start_offset", 0) * (parse_time_unit(x_axis[1]) or 1)
        column = apply_x_step(column, properties.get("wf_increment"), x_axis)
        segments.append(Segment(column, (start_s, offset_s)))
    return concatenate_segments(segments)


def read_tdms(path: Path) -> list[Column]:
    """Read the numeric and timestamp channels of a TDMS file."""
    import_optional("nptdms.log").log_manager.set_level(logging.ERROR)
    histories, last_segment_offset = read_property_histories(path)
    with path.open("rb") as stream:
        stream.seek(last_segment_offset + 12)
        is_unclosed = stream.read(8) == _UNSET_LENGTH
    with import_optional("nptdms").TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment and not is_unclosed:
            raise UnusableFileError("it is truncated: its last segment is incomplete")
        channels = [(g, c) for g in file.groups() for c in g.channels() if len(c)]
        raw_columns.check_size(n_samples=sum(len(channel) for _, channel in channels))
        columns = []
        for group, channel in channels:
            name = f"{group.name}/{channel.name}" if len(file.groups()) > 1 else channel.name
            scale = _find_unsupported_scale(channel.properties, group.properties, file.properties)
            if scale:
                error = f"{name} has a scale that npTDMS cannot apply ({scale}). Export it scaled"
                columns.append(Column.from_error(name, error))
            elif channel.dtype.kind in "fiucM":
                channel_columns = _read_channel(name, channel, histories[channel.path])
                columns += [replace(column, group=group.name) for column in channel_columns]
    return columns
