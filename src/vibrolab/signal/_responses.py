"""Segmentation of a long recording into the transient response to each command."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d

from vibrolab._arrays import as_signal, check_fraction, check_positive


def cut_responses(
    x: ArrayLike, fs: float, commands: ArrayLike, *, level: float = 0.1, smoothing: float = 0.02
) -> list[slice]:
    """Find the segment of ``x`` that contains each command's response.

    A response runs from its command until its energy is last above ``level`` times its
    peak. If that is not before the next command, the two overlap. They are merged when the overlap
    is more than half of the first; otherwise the first ends where the second begins.

    Parameters
    ----------
    x : array_like of shape (n_samples,)
        The signal, without offset or outliers; see :func:`clean`.
    fs : float
        Sampling rate in Hz.
    commands : array_like
        The command times, in seconds from the first sample.
    level : float
        The fraction of the peak energy at which a response ends.
    smoothing : float
        The width of the energy's moving average, in seconds.

    Returns
    -------
    list of slice
        One for each response, in order.

    References
    ----------
    Liu, Sun and Li; chapter 9.

    Examples
    --------
    >>> t = np.arange(1000) / 1000
    >>> x = np.sin(2000 * t) * np.exp(-(t % 0.5) / 0.1)
    >>> [(segment.start, round(segment.stop, -2)) for segment in cut_responses(x, 1000, [0, 0.5])]
    [(0, 100), (500, 600)]
    """
    signal = as_signal(x)
    fs = check_positive(fs, "fs")
    times_s = as_signal(np.ravel(commands), "commands")
    starts = np.unique(np.round(times_s * fs).astype(int)).tolist()
    if signal.ndim != 1 or starts[0] < 0 or starts[-1] >= len(signal):
        raise ValueError(f"commands must lie within x (1-D): {times_s=}, {signal.shape=}, {fs=:g}.")
    width = max(1, round(check_positive(smoothing, "smoothing") * fs))
    level = check_fraction(level, "level")
    responses = list[slice]()
    should_merge = False
    for start, next_start in zip(starts, [*starts[1:], len(signal)], strict=True):
        energy = uniform_filter1d(signal[start:next_start] ** 2, width).clip(0)
        stop = start + 1 + int(np.flatnonzero(energy >= level * energy.max())[-1])
        responses.append(slice(responses.pop().start if should_merge else start, stop))
        # The next response masks this one's end, so assume an exponential decay. Less than half
        # of its duration has then elapsed while its energy is above sqrt(level) of the peak.
        should_merge = energy[-1] > np.sqrt(level) * energy.max()
    return responses
