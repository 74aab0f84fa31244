"""Sample entropy: a measure of the irregularity of a signal."""

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Array, Floats, Ints, as_signal, check_count, check_positive, map_blocks
from vibrolab._kernel import kernel

_LANES = 32  # pairs compared at once: a fixed count compiles to straight vector code


@kernel
def _rank_samples(x: Floats, sorter: Ints, tolerance: float, table: Array) -> None:
    """Fill the three rows of ``table``: each sample's rank, and the ranks within its tolerance.

    Those ranks are consecutive, so the lowest and their count describe them. ``sorter`` holds the
    indices that sort ``x``.
    """
    low = high = 0
    for rank in range(x.size):
        value = x[sorter[rank]]
        while value - x[sorter[low]] >= tolerance:
            low += 1
        while high < x.size and x[sorter[high]] - value < tolerance:
            high += 1
        table[0, sorter[rank]] = rank
        table[1, sorter[rank]] = low
        table[2, sorter[rank]] = high - low


@kernel
def _count_matches(sorter: Ints, m: int, table: Array) -> tuple[int, int]:
    """Count the pairs of templates that match for m samples, and for m + 1.

    Samples are compared by rank: in small unsigned integers, ``rank - low < count`` tests both
    ends of the tolerance, for four times as many pairs per instruction as floats. The
    templates are sorted by their first sample, so each need only be compared with the next few.
    """
    uint = table.dtype.type
    ranks = table[0]
    lows = table[1]
    counts = table[2]
    n_samples = sorter.size
    # Row k holds each template's k-th rank. Padding has the rank n_samples, which matches nothing.
    templates = np.empty((m + 1, n_samples + _LANES), table.dtype)
    for k in range(m + 1):
        for i in range(n_samples + _LANES):
            is_template = i < n_samples and sorter[i] < n_samples - m
            templates[k, i] = ranks[sorter[i] + k] if is_template else n_samples
    first_ranks = templates[0] if m <= 2 else np.empty(n_samples + _LANES, table.dtype)
    n_matches = n_longer_matches = 0
    for i in range(n_samples):
        start = sorter[i]
        if start >= n_samples - m:
            continue
        n_candidates = int(lows[start]) + int(counts[start]) - i - 1
        n_padded = (n_candidates + _LANES - 1) // _LANES * _LANES
        # Unsigned indices need no check for wraparound, which would prevent vectorization.
        first_index = np.uintp(i + 1)
        end_index = np.uintp(i + 1 + n_padded)
        if m > 2:  # a mismatch in a middle sample turns a candidate into padding
            for j in range(first_index, end_index):
                first_ranks[j] = templates[0, j]
            for k in range(1, m - 1):
                low = lows[start + k]
                count = counts[start + k]
                for j in range(first_index, end_index):
                    is_close = uint(templates[k, j] - low) < count
                    first_ranks[j] = max(first_ranks[j], uint(0 if is_close else n_samples))
        first_low = lows[start]
        first_count = counts[start]
        last_low = lows[start + m - 1]
        last_count = counts[start + m - 1]
        next_low = lows[start + m]
        next_count = counts[start + m]
        matches = longer_matches = uint(0)
        for j in range(first_index, end_index):
            is_match = uint(first_ranks[j] - first_low) < first_count
            is_match &= uint(templates[m - 1, j] - last_low) < last_count
            is_longer_match = is_match & (uint(templates[m, j] - next_low) < next_count)
            matches = uint(matches + is_match)
            longer_matches = uint(longer_matches + is_longer_match)
        n_matches += int(matches)
        n_longer_matches += int(longer_matches)
    return n_matches, n_longer_matches


@kernel
def _compute_std(x: Floats) -> float:
    """Compute the standard deviation without overflow. Loops compile 1 s faster than ``std``."""
    scale = 0.0
    for value in x:
        scale = max(scale, abs(value - x[0]))
    if scale == 0:
        return 0.0
    mean = 0.0
    for j in range(x.size):
        mean += (x[j] - x[0]) / scale
    mean /= x.size
    sum_of_squares = 0.0
    for j in range(x.size):
        sum_of_squares += ((x[j] - x[0]) / scale - mean) ** 2
    return scale * np.sqrt(sum_of_squares / x.size)


@kernel
def _compute_entropies(rows: Floats, sorters: Ints, m: int, r: float, table: Array) -> Floats:
    entropies = np.empty(len(rows))
    n_templates = rows.shape[1] - m
    n_pairs = n_templates * (n_templates - 1) / 2
    for i in range(len(rows)):
        tolerance = r * _compute_std(rows[i])
        entropies[i] = 0.0
        if tolerance > 0:
            _rank_samples(rows[i], sorters[i], tolerance, table)
            matches, longer_matches = _count_matches(sorters[i], m, table)
            entropies[i] = np.log(matches / longer_matches if longer_matches else n_pairs)
    return entropies


def sample_entropy(x: ArrayLike, m: int = 2, r: float = 0.2, *, n_jobs: int | None = -1) -> Floats:
    """Compute the sample entropy, ``-log(A / B)``, over the last axis.

    A template is a run of consecutive samples. B pairs of templates match for ``m`` samples, and A
    of those also match for ``m + 1``.

    The result is always finite. A constant signal gives 0. If A is 0, the result is the
    maximum for this signal length, ``log(n * (n - 1) / 2)`` with ``n = n_samples - m``. Clipped
    samples are ordinary equal samples, so clipping lowers the entropy.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        One signal or a batch, of at least ``m + 2`` samples. Run time is quadratic in length.
    m : int
        Template length (the embedding dimension).
    r : float
        Two templates match if every pair of samples differs by less than ``r`` standard
        deviations of their signal.
    n_jobs : int
        Number of threads for a batch; -1 uses every core.

    Returns
    -------
    ndarray of shape ``x.shape[:-1]``

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> noise, tone = np.random.default_rng(0).normal(size=2000), np.sin(np.arange(2000) / 5)
    >>> sample_entropy([noise, tone]).round(1)
    array([2.2, 0.2])
    """
    signal = as_signal(x)
    m = check_count(m, "m")
    r = check_positive(r, "r")
    if signal.shape[-1] < m + 2:
        raise ValueError(f"{m=} needs {m + 2} samples, but x has {signal.shape[-1]}.")
    rows = np.ascontiguousarray(signal.reshape(-1, signal.shape[-1]))
    n_samples = rows.shape[1]
    rank_dtype = np.uint16 if n_samples < 2**16 else np.uint32

    def compute_block(block: slice) -> Floats:
        table = np.empty((3, n_samples), rank_dtype)
        return _compute_entropies(rows[block], rows[block].argsort(), m, r, table)

    blocks = map_blocks(compute_block, len(rows), 4 * n_samples, n_jobs)
    return np.concatenate(blocks).reshape(signal.shape[:-1])[()]
