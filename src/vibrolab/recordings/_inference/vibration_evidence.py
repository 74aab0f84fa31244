"""Selection of a file's vibration signals, by comparing the evidence for each with the others'."""

import re
from dataclasses import replace

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.recordings._formats.raw_columns import Column
from vibrolab.recordings._inference import channel_roles
from vibrolab.recordings._inference.channel_roles import get_name_words, normalize_unit
from vibrolab.signal import UNITS, VOLTAGE_UNITS

# In "g x", "m x", "w x" and "b x", the first letter names a gyroscope or a magnetometer.
_DIRECTION = re.compile(r"(?<!\b[gmwbq] )\b[xyz]\b|\b(horiz|vert|axial|radial)")
_MEASUREMENT_POINT = re.compile(r"\b(n?de|(in|out)board|bearing|motor|pump|fan|gear\w*|top|side)\b")
_NUMBERING = re.compile(r"\s|\d|[xyz]\b|\b\w$")  # what distinguishes the names of like channels
_N_AXES = 3
_GRAVITY_VALUES = np.array([UNITS["g"].size / UNITS[unit].size for unit in ("g", "m/s2", "mg")])
_GRAVITY_RTOL = 0.1  # the gain and offset errors of an uncalibrated MEMS accelerometer
_MAX_LEVEL_RATIO = 30  # between the measurement points of one machine
_N_LEVEL_SAMPLES = 2**16  # enough for a level, and quick in a file of any length
_N_MAGNITUDE_SAMPLES = 1000
_MAX_MAGNITUDE_ERROR = 0.5  # of its standard deviation; an independent signal gives 1.4


def _is_magnitude(signals: list[Floats], index: int) -> bool:
    """Return whether a signal is the Euclidean norm of the three before it or after it."""
    x = signals[index][:_N_MAGNITUDE_SAMPLES]
    for axes in signals[:index][-_N_AXES:], signals[index + 1 :][:_N_AXES]:
        if [len(axis) for axis in axes] == [len(signals[index])] * _N_AXES and x.min() >= 0:
            error = x - np.linalg.norm([axis[: len(x)] for axis in axes], axis=0)
            resolution = np.diff(np.unique(x)).min(initial=np.ptp(x))
            if np.sqrt(np.mean(error**2)) < max(resolution, _MAX_MAGNITUDE_ERROR * x.std()):
                return True
    return False


def _select_by_gravity(signals: list[Column]) -> list[Column]:
    """Return each group of three consecutive signals whose mean vector has a norm of 1 g."""
    groups = [signals[i : i + _N_AXES] for i in range(0, len(signals) - _N_AXES + 1, _N_AXES)]
    means = [[signal.values[:_N_LEVEL_SAMPLES].mean() for signal in group] for group in groups]
    norms = np.linalg.norm(means, axis=1, keepdims=True)
    is_gravity = abs(norms / _GRAVITY_VALUES - 1) < _GRAVITY_RTOL
    return [s for group, row in zip(groups, is_gravity, strict=True) if row.any() for s in group]


def _may_share_quantity(signals: list[Column]) -> bool:
    """Return whether signals that no header identifies may all come from one type of sensor."""
    names = [get_name_words(signal.name) for signal in signals]
    is_voltage = all(normalize_unit(signal.unit) in VOLTAGE_UNITS for signal in signals)
    is_numbered = len({_NUMBERING.sub("", name) for name in names}) == 1
    heads = [x for signal in signals if np.ptp(x := signal.values[:_N_LEVEL_SAMPLES])]
    is_few = len(heads) <= (_N_AXES if is_numbered else 1)
    if is_voltage or is_few or any(map(_MEASUREMENT_POINT.search, names)):
        return True
    offsets = np.array([abs(x.mean()) for x in heads])
    levels = np.hypot(offsets, [x.std() for x in heads])
    # Among numbered channels, only an offset counts: one of them may be at a damaged bearing.
    max_level = offsets.max() if is_numbered else levels.max()
    return bool(max_level <= _MAX_LEVEL_RATIO * levels.min())


def _select_vibration(candidates: list[Column]) -> list[Column]:
    """Return the ``candidates`` with the strongest evidence, or none if it is inconclusive.

    In decreasing strength: a vibration unit or name, directions in the names, and gravity.
    """
    named = [c for c in candidates if channel_roles.names_vibration(c.name, normalize_unit(c.unit))]
    directed = [c for c in candidates if _DIRECTION.search(get_name_words(c.name))]
    selected = named or (directed if len(directed) > 1 else candidates)
    invalid = [signal for signal in selected if signal.error]
    valid = [signal for signal in selected if not signal.error]
    values = [signal.values for signal in valid]
    valid = [s for i, s in enumerate(valid) if s in directed or not _is_magnitude(values, i)]
    if named or len(valid) < 2 or (selected is directed and len(valid) <= _N_AXES):
        return valid + invalid
    if len(valid) > _N_AXES and (axes := _select_by_gravity(valid)):
        return axes
    return valid + invalid if _may_share_quantity(valid) else []


def assign_roles(signals: dict[int, Column]) -> dict[int, Column]:
    """Set each signal's role from its header, its samples, and the file's other signals."""
    roles = {}
    unidentified = []
    for signal in signals.values():
        unit = normalize_unit(signal.unit)
        role = signal.role or channel_roles.infer_role_from_header(signal.name, unit)
        if role == "speed" and not signal.error:
            role = channel_roles.classify_speed_signal(signal.values, signal.unit)
        if role is None and not signal.error and len(signals) > 1:
            role = channel_roles.infer_role_from_samples(signal.values)
            unidentified.append(signal)
        roles[signal] = role or "vibration"
    # The roles inferred from samples are discarded if they leave no vibration signal.
    candidates = [signal for signal, role in roles.items() if role == "vibration"] or unidentified
    roles |= dict.fromkeys(candidates, "other")
    roles |= dict.fromkeys(_select_vibration(candidates), "vibration")
    return {number: replace(signal, role=roles[signal]) for number, signal in signals.items()}
