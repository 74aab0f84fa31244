"""Wavelet packet decomposition: recursive halving of the spectrum, with PyWavelets."""

from typing import Literal

import numpy as np
import pywt
from numpy.typing import ArrayLike

from vibrolab._arrays import (
    Floats,
    Ints,
    as_signal,
    check_choice,
    check_count,
    check_positive,
    map_blocks,
    safe_divide,
)

PacketOrder = Literal["frequency", "natural"]
_MAX_LEVEL = 12
_MODE = "symmetric"  # signal extension at the boundaries


def _get_leaf_indices(level: int, order: PacketOrder = "frequency") -> Ints:
    """Return the indices of the tree's leaves, sorted by ``order``.

    Downsampling a high-pass branch mirrors its spectrum, which reverses the order of the leaves
    below it. The leaf with the i-th lowest band is the Gray code of i.
    """
    if check_count(level, "level") > _MAX_LEVEL:
        raise ValueError(f"level must be at most {_MAX_LEVEL}, not {level}.")
    indices = np.arange(2**level)
    is_natural = check_choice(order, "order", ["frequency", "natural"]) == "natural"
    return indices if is_natural else indices ^ (indices >> 1)


def _decompose_rows(rows: Floats, wavelet: str, level: int) -> Floats:
    """Return coefficients of shape (n_rows, 2**level, n_coefficients), in natural order."""
    nodes = rows[:, None]
    for _ in range(level):
        children = np.stack(pywt.dwt(nodes, wavelet, mode=_MODE), axis=2)
        nodes = children.reshape(len(rows), -1, children.shape[-1])
    return nodes


def packet_energy(
    x: ArrayLike,
    wavelet: str,
    level: int,
    *,
    order: PacketOrder = "frequency",
    n_jobs: int | None = -1,
) -> Floats:
    """Compute the relative energy of each wavelet packet band. An all-zero signal gives zeros.

    A band's energy is the sum of its coefficients' squares.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        One signal or a batch. Its ends are extended symmetrically.
    wavelet : str
        A PyWavelets name, such as "db4".
    level : int
        Depth of the tree, which has ``2**level`` bands.
    order : {"frequency", "natural"}
        Lowest band first, or the tree's natural order, which some papers use.
    n_jobs : int
        Number of threads for a batch; -1 uses every core.

    Returns
    -------
    ndarray of shape (..., 2**level)

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> x = np.sin(2 * np.pi * 2600 * np.arange(4096) / 12000)
    >>> packet_bands(3, fs=12000)[packet_energy(x, "db8", 3).argmax()]
    array([2250., 3000.])
    """
    signal = as_signal(x)
    leaf_indices = _get_leaf_indices(level, order)
    rows = signal.reshape(-1, signal.shape[-1])

    def compute_energy(block: slice) -> Floats:
        nodes = _decompose_rows(rows[block], wavelet, level)
        return np.vecdot(nodes, nodes)[:, leaf_indices]

    energy = np.concatenate(map_blocks(compute_energy, *rows.shape, n_jobs))
    return safe_divide(energy, energy.sum(axis=1, keepdims=True)).reshape(*signal.shape[:-1], -1)


def packet_signals(x: ArrayLike, wavelet: str, level: int) -> Floats:
    """Reconstruct the signal of each wavelet packet band, lowest band first.

    The bands sum to ``x``.

    Returns
    -------
    ndarray of shape (..., 2**level, n_samples)

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=1001)
    >>> np.allclose(packet_signals(x, "db4", 3).sum(axis=0), x)
    True
    """
    signal = as_signal(x)
    leaf_indices = _get_leaf_indices(level)
    lengths = [signal.shape[-1]]
    for _ in range(level - 1):
        lengths.append(pywt.dwt_coeff_len(lengths[-1], pywt.Wavelet(wavelet), _MODE))
    nodes = _decompose_rows(signal.reshape(-1, lengths[0]), wavelet, level)
    for step, length in enumerate(reversed(lengths)):  # reconstruct each leaf separately
        is_high = (np.arange(2**level) >> step & 1).astype(bool)
        parents = np.empty((*nodes.shape[:2], length))
        parents[:, ~is_high] = pywt.idwt(nodes[:, ~is_high], None, wavelet, _MODE)[..., :length]
        parents[:, is_high] = pywt.idwt(None, nodes[:, is_high], wavelet, _MODE)[..., :length]
        nodes = parents
    return nodes[:, leaf_indices].reshape(*signal.shape[:-1], 2**level, -1)


def packet_bands(level: int, fs: float, *, order: PacketOrder = "frequency") -> Floats:
    """Return the nominal lower and upper edge of each wavelet packet band, in Hz.

    Band b runs from b to b + 1 times ``fs / 2**(level + 1)``.

    Returns
    -------
    ndarray of shape (2**level, 2)

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> packet_bands(2, fs=8000, order="natural")[:, 0]
    array([   0., 1000., 3000., 2000.])
    """
    rank = np.argsort(_get_leaf_indices(level))[_get_leaf_indices(level, order)]
    return np.column_stack([rank, rank + 1]) * check_positive(fs, "fs") / 2 ** (level + 1)
