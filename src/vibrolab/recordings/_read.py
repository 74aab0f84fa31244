"""Conversion of a file, DataFrame or array to recordings."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import as_signal, check_positive
from vibrolab.recordings._formats.arrays import read_array, read_dataframe
from vibrolab.recordings._formats.dispatch import read_columns
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError
from vibrolab.recordings._inference.channel_roles import normalize_unit, split_unit
from vibrolab.recordings._inference.header_metadata import RATE_RTOL, round_rate
from vibrolab.recordings._inference.signals import extract_signals, find_channel_number
from vibrolab.recordings._recording import Recording, is_dataframe
from vibrolab.signal import UNITS, VOLTAGE_UNITS, check_unit

type Source = str | os.PathLike[str] | Recording | Sequence[Recording] | ArrayLike


class ReadOptions(TypedDict, total=False):
    """The keyword arguments of :func:`read`, except ``fs``."""

    channel: str | int | None
    unit: str | None
    sensitivity: float | None
    start: float | None
    end: float | None


def is_path(source: object) -> bool:
    """Return whether ``source`` is a file path."""
    return isinstance(source, str | os.PathLike)


def get_recordings(source: Any) -> list[Recording]:
    """Return ``source`` as a list if it is one or more recordings, and otherwise an empty list."""
    items = [source] if isinstance(source, Recording) else source
    is_list = isinstance(items, list | tuple) and all(isinstance(r, Recording) for r in items)
    return list(items) if is_list else []


def is_array(source: object) -> bool:
    """Return whether ``source`` is array-like: not a path, a DataFrame or recordings."""
    return not (is_path(source) or is_dataframe(source) or get_recordings(source))


def _load_signals(source: Any) -> tuple[dict[int, Column], list[str]]:
    """Return the signals by 1-based column number, and the names of all columns."""
    if is_path(source):
        return extract_signals(read_columns(Path(source)))
    if is_dataframe(source) or hasattr(source, "to_frame"):
        frame = source if is_dataframe(source) else source.to_frame()
        return extract_signals(read_dataframe(frame))
    array = as_signal(source).squeeze()
    if array.ndim < 2:
        return {1: Column("ch1", np.atleast_1d(array), role="vibration")}, ["ch1"]
    return extract_signals(read_array("", array))


def _drop_invalid_signals(signals: dict[int, Column]) -> tuple[dict[int, Column], list[str]]:
    """Return the valid signals, and an error message for each invalid one.

    Raises if no signal is valid, or if there are vibration signals and none of them is valid.
    """
    valid = {number: signal for number, signal in signals.items() if not signal.error}
    invalid = [signal for signal in signals.values() if signal.error]
    invalid_vibration = [signal for signal in invalid if signal.role == "vibration"]
    if not valid or (invalid_vibration and all(s.role != "vibration" for s in valid.values())):
        raise UnusableFileError((invalid_vibration or invalid)[0].error)
    return valid, [f"{signal.name}: {signal.error}" for signal in invalid]


def _format_missing_rate_error(signal: Column) -> str:
    cause = signal.time_error or "it has no sampling rate, and no time column in a known unit"
    return f"{cause}. Specify the rate in Hz with --fs (in Python, fs=)"


def _load_channels(source: Any, fs: float | None, channel: str | int | None) -> list[Recording]:
    """Load a path, DataFrame or array. ``fs`` applies only to signals that have no rate."""
    signals, names = _load_signals(source)
    if channel is not None:
        number = find_channel_number(channel, list(signals), names)
        signals = {number: signals[number]}
    for number, signal in signals.items():
        if fs is None and not (signal.fs or signal.error):
            signals[number] = replace(signal, error=_format_missing_rate_error(signal))
    valid_signals, errors = _drop_invalid_signals(signals)
    recordings = []
    for number, signal in valid_signals.items():
        file_fs = signal.fs and round_rate(signal.fs)
        unit = signal.unit or (signal.default_unit if signal.role == "vibration" else "")
        info = {"column": number, "file_fs": file_fs, "gaps": signal.gaps}
        recording = Recording(
            signal.values,
            file_fs or fs or 0,
            (signal.name,),
            name=os.fspath(source) if is_path(source) else Recording.name,
            info=dict(info, began=signal.start_time, warnings=signal.warnings, left_out=errors),
            roles=(signal.role or "vibration",),
            units=(normalize_unit(unit),),
        )
        recordings.append(recording)
    return recordings


def _split_channels(recordings: list[Recording], channel: str | int | None) -> list[Recording]:
    """Split ``recordings`` into single-channel recordings, and keep only ``channel`` if given."""
    channels = [recording.select(name) for recording in recordings for name in recording.channels]
    if channel is None:
        return channels
    names = [recording.channels[0] for recording in channels]
    return [channels[find_channel_number(channel, list(range(1, len(names) + 1)), names) - 1]]


def _add_warning(channel: Recording, warning: str) -> Recording:
    existing = channel.info.get("warnings", [])
    return replace(channel, info={**channel.info, "warnings": [*existing, warning]})


def _override_rate(channel: Recording, fs: float) -> Recording:
    if abs(channel.fs / fs - 1) > RATE_RTOL:
        warning = f"rate: using the specified {fs:g} Hz, but the file says {channel.fs:g} Hz"
        channel = _add_warning(channel, warning)
    return channel if channel.fs == fs else replace(channel, fs=fs)


def _override_unit(channel: Recording, unit: str) -> Recording:
    if channel.units[0] not in (None, unit):
        warning = f"unit: using the specified {unit}, but the file says {channel.units[0]}"
        channel = _add_warning(channel, warning)
    return replace(channel, units=(unit,))


def _convert_volts_to_g(channel: Recording, sensitivity: float) -> Recording:
    """Apply g = volts / (sensitivity in mV/g / 1000). Samples with no unit are taken as volts."""
    unit = channel.units[0] or "V"
    if unit not in VOLTAGE_UNITS:
        warning = f"unit: the channel is in {unit}, not volts, so {sensitivity=:g} was ignored"
        return _add_warning(channel, warning)
    scale = 1000 * VOLTAGE_UNITS[unit] / sensitivity
    return replace(channel, samples=channel.samples * scale, units=("g",))


def check_calibration(unit: str | None, sensitivity: float | None) -> str | None:
    """Check that ``unit`` and ``sensitivity`` are compatible, and return the canonical unit."""
    unit = None if unit is None else check_unit(unit)
    if sensitivity is not None:
        check_positive(sensitivity, "sensitivity (in mV/g)")
        if unit in UNITS and unit != "g":
            raise ValueError(f"{sensitivity=:g} converts volts to g, so it conflicts with {unit=}.")
    return unit


def _apply_calibration(channels: list[Recording], options: ReadOptions) -> list[Recording]:
    """Apply ``unit`` and ``sensitivity`` to the vibration channels, or to the selected channel."""
    sensitivity = options.get("sensitivity")
    unit = check_calibration(options.get("unit"), sensitivity)
    if sensitivity and unit == "g":
        unit = None  # g is the unit after conversion, not that of the file
    # If some vibration channel has this unit or none, the file's units are assumed to be correct.
    override_units = not {unit, None} & {c.units[0] for c in channels if c.roles == ("vibration",)}
    calibrated = []
    for channel in channels:
        if channel.roles == ("vibration",) or options.get("channel") is not None:
            if unit and (override_units or channel.units == (None,)):
                channel = _override_unit(channel, unit)
            if sensitivity:
                channel = _convert_volts_to_g(channel, sensitivity)
        calibrated.append(channel)
    return calibrated


def read_channels(
    source: Source,
    fs: float | None = None,
    *,
    assumed_fs: float | None = None,
    **options: Unpack[ReadOptions],
) -> list[Recording]:
    """Return a single-channel recording for each signal of any source. See :func:`read`.

    ``fs`` overrides the source's sampling rate; ``assumed_fs`` applies only where it has none.
    """
    fs = None if fs is None else check_positive(fs, "fs")
    try:
        if recordings := get_recordings(source):
            channels = _split_channels(recordings, options.get("channel"))
        else:
            channels = _load_channels(source, fs or assumed_fs, options.get("channel"))
    except (UnusableFileError, OSError) as error:
        name = source if is_path(source) else getattr(source, "name", None) or "The data"
        raise ValueError(f"{name}: {getattr(error, 'strerror', None) or error}.") from error
    channels = _apply_calibration([_override_rate(c, fs or c.fs) for c in channels], options)
    return [channel.between(options.get("start"), options.get("end")) for channel in channels]


def select_vibration_channels(
    channels: list[Recording], chosen: bool
) -> tuple[list[Recording], list[str]]:
    """Return the vibration channels, and notes that list the excluded channels.

    ``chosen`` means that the user selected the channels, so all are kept whatever their role.
    """
    selected = [channel for channel in channels if chosen or channel.roles == ("vibration",)]
    excluded = ", ".join(f"{c.channels[0]} ({c.roles[0]})" for c in channels if c not in selected)
    if not selected:
        raise ValueError(
            f"{channels[0].name}: no vibration channel was identified among {excluded}. "
            "Select one with --channel (in Python, channel=)."
        )
    notes = [f"Left out {reason}." for reason in channels[0].info.get("left_out", [])]
    if excluded:
        notes.append(f"Left out, as not vibration: {excluded}.")
    return selected, notes


def make_channel_keys(channels: list[Recording]) -> list[str]:
    """Return a key for each channel, by which the channels of different files can be matched.

    Keys ignore letter case, units, and a record number such as that in CWRU's "X097_DE_time".
    Unnamed channels, and a file's only channel, are keyed by position.
    """
    names = [split_unit(channel.channels[0])[0].casefold() for channel in channels]
    if len(set(names)) < len(names):  # only the brackets distinguish them, as in "Acc (X)"
        names = [channel.channels[0].casefold() for channel in channels]
    if all(re.fullmatch(r"(column |channel |.*:)\d+", name) for name in names) or len(names) == 1:
        return [f"channel {number}" for number in range(1, len(names) + 1)]
    record_ids = set.intersection(*(set(re.findall(r"\d{3,}", name)) for name in names))
    return [re.sub(r"\d{3,}", lambda m: "" if m[0] in record_ids else m[0], name) for name in names]


def read(
    path: Source,
    *,
    fs: float | None = None,
    channel: str | int | None = None,
    unit: str | None = None,
    sensitivity: float | None = None,
    start: float | None = None,
    end: float | None = None,
) -> list[Recording]:
    """Read a measurement file, and return one single-channel recording for each signal in it.

    The formats are delimited text, serial captures, xlsx, WAV, FLAC, MAT, NPY, NPZ, TDMS, UFF 58
    and LVM, optionally compressed, up to 1 GB. Time and index columns are never returned as
    signals. An unusable file raises a one-line ``ValueError`` that names the file, the location
    and the cause. An unusable channel is skipped with a warning.

    Parameters
    ----------
    path : path, DataFrame or array
        The file, which is never modified. A DataFrame's columns are treated like a file's.
    fs : float, optional
        Sampling rate in Hz. Required if the file specifies none; otherwise it overrides that rate.
    channel : str or int, optional
        Read only this channel: a name, or a 1-based number that counts all columns of the file.
    unit : str, optional
        The vibration channels' unit, such as "g", "m/s2", "mm/s" or "um".
    sensitivity : float, optional
        Accelerometer sensitivity in mV/g, used to convert volts to g.
    start : float, optional
        Start of the interval to keep, in seconds from the first sample. Gaps are not counted.
    end : float, optional
        End of that interval, in the same units.

    Returns
    -------
    list of Recording
        Each has a role, and a unit if known. Its ``info`` contains ``column`` (the column number),
        ``file_fs`` (the rate in the file), ``gaps`` (the index of the first sample after each gap),
        ``warnings``, ``began`` (the start time, verbatim from the file) and ``left_out`` (the
        reason for each skipped channel).

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "run.csv")
    >>> _ = path.write_text("Run 7\\nTime [ms];Acc [g]\\n0,0;0,31\\n0,1;-0,12\\n0,2;0,07\\n")
    >>> (recording,) = read(path)
    >>> recording.fs, recording.units, recording.samples.tolist()
    (10000.0, ('g',), [[0.31, -0.12, 0.07]])
    """
    channels = read_channels(
        path, fs, channel=channel, unit=unit, sensitivity=sensitivity, start=start, end=end
    )
    for reason in channels[0].info.get("left_out", []):
        warnings.warn(f"{channels[0].name}: left out {reason}.", stacklevel=2)
    return channels
