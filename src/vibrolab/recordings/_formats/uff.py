"""Universal File Format (UFF) files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, import_optional
from vibrolab.recordings._formats.waveform import apply_x_step, apply_x_values
from vibrolab.recordings._inference.channel_roles import normalize_unit

# Both are keyed by UFF's "specific data type". Types 5, 9, 13 and 15 are temperature, reaction
# force, excitation force and pressure.
_NON_TIME_AXES = {18: "frequency", 19: "rpm", 20: "order"}
_ROLES = {5: "other", 9: "other", 13: "other", 15: "other", 19: "speed"}
_TIME_DIMENSIONS = {8: "", 11: "/s", 12: "/s2"}  # displacement, velocity and acceleration
_LENGTH_UNITS = {1: "m", 1000: "mm", 39.37: "in"}  # by units per metre; others are converted to m


def _get_label(record: dict[str, Any], key: str) -> str:
    """Return a label. pyuff decodes it as UTF-8, which replaces Latin-1's "²", "µ" and "°"."""
    label = record[key].strip().removeprefix("NONE")
    spellings = (label.replace("\ufffd", character) for character in "²µ°")
    return next(filter(normalize_unit, spellings), label)


def read_uff(path: Path) -> list[Column]:
    """Read the records of type 58. One with no unit label takes that of the preceding type 164."""
    file = import_optional("pyuff").UFF(str(path))
    columns = []
    units_per_metre = None
    for index in np.flatnonzero(np.isin(file.get_dataset_types(), (58, 164))):
        record = file.read_datasets(int(index))
        if record["type"] == 164:
            units_per_metre = record["length"]
            continue
        name = record["id1"].strip()
        n_samples = record["num_pts"]
        keys = "abscissa_axis_lab", "abscissa_axis_units_lab", "ordinate_axis_units_lab"
        x_label, x_unit, y_unit = (_get_label(record, key) for key in keys)
        non_time_label = _NON_TIME_AXES.get(record["abscissa_spec_data_type"])
        x_axis = (non_time_label, "") if non_time_label else (x_label, x_unit)
        if record["func_type"] > 1:
            error = f"{name} is a spectrum or a frequency response, not a time record"
            columns.append(Column.from_error(name, error))
            continue
        if (n_read := len(record["data"])) < n_samples:
            raise UnusableFileError(f"it is truncated: {name} has {n_read} of {n_samples} samples")
        role = _ROLES.get(record["ordinate_spec_data_type"])
        column = Column.from_values(name, record["data"][:n_samples], unit=y_unit, role=role)
        time_dimension = _TIME_DIMENSIONS.get(record["ordinate_spec_data_type"])
        if units_per_metre and time_dimension is not None and not y_unit:
            length = _LENGTH_UNITS.get(round(units_per_metre, 2))
            values = column.values if length else column.values / units_per_metre
            column = replace(column, values=values, unit=(length or "m") + time_dimension)
        column = apply_x_step(column, record["abscissa_inc"], x_axis)
        if not record["abscissa_spacing"] and not column.error:
            column = apply_x_values(column, record["x"][:n_samples], x_axis)
        columns.append(column)
    if not columns:
        raise UnusableFileError("it has no complete record of type 58: it may be truncated")
    return columns
