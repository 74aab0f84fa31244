"""Segmentation of recordings into equal-length segments that keep their source metadata."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vibrolab._arrays import Array, Floats, Ints, check_count
from vibrolab.recordings._read import Source, is_path, read_channels, select_vibration_channels
from vibrolab.recordings._recording import Recording, is_dataframe


@dataclass(frozen=True, eq=False)
class Segments:
    """Equal-length segments of recordings. Each array has one entry per segment.

    Attributes
    ----------
    X : ndarray of shape (n_segments, n_channels, n_samples)
        The signals, in the shape that the feature transformers expect.
    fs : float
        Sampling rate in Hz.
    channels : tuple of str
        One name per channel.
    labels : ndarray of shape (n_segments,)
        The label of the source recording.
    recordings : ndarray of shape (n_segments,)
        The name of the source recording.
    bearings : ndarray of shape (n_segments,)
        The physical bearing of the source recording.
    rpm : ndarray of shape (n_segments,)
        The shaft speed of the source recording, or NaN if unknown.
    starts : ndarray of shape (n_segments,)
        The index of the first sample in the source recording.
    simulated : bool
        Whether any recording was simulated.

    Examples
    --------
    >>> segment([Recording(np.arange(10), fs=1)], 4, step=3).starts
    array([0, 3, 6])
    """

    X: Floats = field(repr=False)
    fs: float
    channels: tuple[str, ...]
    labels: Array = field(repr=False)
    recordings: Array = field(repr=False)
    bearings: Array = field(repr=False)
    rpm: Floats = field(repr=False)
    starts: Ints = field(repr=False)
    simulated: bool

    def __len__(self) -> int:
        return len(self.X)


def _load_recording(source: Source, fs: float | None, names: Sequence[str] | None) -> Recording:
    """Load ``source`` as one recording of the channels ``names``, by default its vibration ones."""
    if isinstance(source, Recording):
        return source
    selectors: Sequence[str | None] = names or (None,)
    channels = [c for name in selectors for c in read_channels(source, assumed_fs=fs, channel=name)]
    channels, _ = select_vibration_channels(channels, bool(names))
    if len(shapes := {(channel.fs, channel.n_samples) for channel in channels}) > 1:
        problem = f"its channels differ in (fs, n_samples): {sorted(shapes)}"
        raise ValueError(f"{channels[0].name}: {problem}. Select matching ones with channels=.")
    return replace(
        channels[0],
        samples=np.concatenate([channel.samples for channel in channels]),
        channels=tuple(names or [channel.channels[0] for channel in channels]),
        roles=("vibration",),
        units=tuple(channel.units[0] for channel in channels),
    )


def _number_unnamed_recordings(sources: list[Recording]) -> list[str]:
    """Return the names, numbering unnamed recordings so that splitters treat them as distinct."""
    numbers: dict[int, int] = {}
    for source in sources:
        if source.name == Recording.name:
            numbers.setdefault(id(source), len(numbers) + 1)
    if len(numbers) < 2:
        return [source.name for source in sources]
    return [f"{s.name} {numbers[id(s)]}" if id(s) in numbers else s.name for s in sources]


def segment(
    recordings: Source | Iterable[Source],
    length: int,
    *,
    step: int | None = None,
    count: int | None = None,
    channels: Sequence[str] | None = None,
    fs: float | None = None,
) -> Segments:
    """Split each recording into segments of ``length`` samples.

    Parameters
    ----------
    recordings : Recording, path, DataFrame or array, or several of them
        The data to segment. Unnamed recordings are numbered, so that splitters distinguish them.
    length : int
        Number of samples per segment, after resampling.
    step : int, optional
        Hop size in samples. The default is ``length``, which gives no overlap.
    count : int, optional
        Maximum number of segments per recording.
    channels : sequence of str, optional
        The channels to keep; by default the first recording's vibration channels.
    fs : float, optional
        Resample every recording to this rate first. Required if their rates differ, because a
        classifier would otherwise learn the rate and not the fault. It is also the rate of any
        source that has none.

    Examples
    --------
    >>> slow, fast = Recording(np.ones(1200), 12000), Recording(np.ones(4800), 48000)
    >>> segment([slow, fast], 600, fs=12000).X.shape
    (4, 1, 600)
    """
    data: Any = recordings
    is_single = is_path(data) or is_dataframe(data) or isinstance(data, Recording | np.ndarray)
    items = [data] if is_single or hasattr(data, "to_frame") else list(data)
    sources = [_load_recording(item, fs, channels) for item in items]
    if not sources:
        raise ValueError("recordings is empty; at least one is required.")
    length = check_count(length, "length")
    step = length if step is None else check_count(step, "step")
    count = None if count is None else check_count(count, "count")
    rates = sorted({recording.fs for recording in sources})
    if fs is None and len(rates) > 1:
        raise ValueError(
            f"The recordings mix sampling rates ({', '.join(f'{rate:g}' for rate in rates)} Hz). "
            f"Pass fs={rates[0]:g} to resample them to one."
        )
    fs = rates[0] if fs is None else fs
    roles = zip(sources[0].channels, sources[0].roles, strict=True)
    vibration_names = [name for name, role in roles if role == "vibration"]
    names = tuple(channels or vibration_names or sources[0].channels)
    windows = []
    for source in sources:
        samples = source.select(*names).resample(fs).samples
        if samples.shape[1] < length:
            raise ValueError(f"{source.name} has {samples.shape[1]} samples; {length=}.")
        windows.append(sliding_window_view(samples, length, axis=1).swapaxes(0, 1)[::step][:count])
    counts = [len(array) for array in windows]
    return Segments(
        np.ascontiguousarray(np.concatenate(windows)),
        float(fs),
        names,
        labels=np.repeat(np.array([source.label for source in sources]), counts),
        recordings=np.repeat(_number_unnamed_recordings(sources), counts),
        bearings=np.repeat(np.array([source.bearing for source in sources]), counts),
        rpm=np.repeat([source.rpm or np.nan for source in sources], counts),
        starts=np.concatenate([step * np.arange(n) for n in counts]),
        simulated=any(source.simulated for source in sources),
    )
