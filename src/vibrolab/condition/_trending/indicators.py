"""The ten condition indicators that are trended for each snapshot."""

import numpy as np

from vibrolab._arrays import Floats, as_signal, map_blocks
from vibrolab.condition._core.measurement import load_measurement
from vibrolab.recordings import Source, is_array
from vibrolab.signal import kurtosis

_MIN_SAMPLES = 64  # estimates a level to 10%
# Indices into the levels.
RMS = 0
KURTOSIS = 1
BANDS = slice(2, None)
HIGH_BANDS = slice(5, None)  # above fs / 16, where impacts ring and shaft harmonics are weak
# The bands' lower edges, as fractions of fs / 2.
_BAND_EDGES = np.array([0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4])
_MIN_BAND_FRACTION = 1e-8  # of the variance; a band with less holds only rounding error
HANN_POWER = 3 / 16  # the bands' sum over the variance: the window's 3/8, in half of the bins
N_LEVELS = 2 + len(_BAND_EDGES)


def _compute_levels(rows: Floats) -> Floats:
    n = rows.shape[1]
    centred = rows - rows.mean(axis=1, keepdims=True)
    variance = np.mean(centred**2, axis=1, keepdims=True)
    window = np.hanning(n + 2)[1:-1]  # or a strong tone would leak into the other bands
    bins = np.fft.rfft(centred * window)[:, 1:]
    power = np.add.reduceat(abs(bins) ** 2, (_BAND_EDGES * (n // 2)).astype(int), axis=1) / n**2
    powers = np.column_stack([variance, kurtosis(rows), power + _MIN_BAND_FRACTION * variance])
    return 10 * np.log10(powers.clip(np.finfo(float).tiny))


def levels(x: Source) -> Floats:
    """Ten levels of a snapshot, in decibels: its RMS, its kurtosis, and eight frequency bands.

    An array of shape ``(..., n_samples)`` gives ``(..., 10)``. A path, a ``Recording`` or a
    DataFrame gives a row for each vibration channel.

    Examples
    --------
    >>> levels(np.random.default_rng(0).normal(size=(3, 2, 1000))).shape
    (3, 2, 10)
    """
    if not is_array(x):
        channels = load_measurement(x, {}, None, assumed_fs=1).vibration_channels
        return np.array([levels(channel.samples[0]) for channel in channels])
    signal = as_signal(x)  # type: ignore[arg-type]
    n_samples = signal.shape[-1]
    if n_samples < _MIN_SAMPLES:
        raise ValueError(f"a snapshot needs {_MIN_SAMPLES} samples, and this has {n_samples}")
    rows = signal.reshape(-1, n_samples)
    blocks = map_blocks(lambda block: _compute_levels(rows[block]), *rows.shape)
    return np.concatenate(blocks).reshape(*signal.shape[:-1], -1)
