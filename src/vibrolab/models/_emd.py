"""The earth mover's (Wasserstein) distance between histograms over the same bins."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from vibrolab._arrays import Floats, as_signal, map_blocks


def normalize_histograms(rows: ArrayLike, name: str) -> Floats:
    """Normalise each row to a total mass of 1. Raises ValueError for negative or zero mass."""
    mass = np.atleast_2d(as_signal(rows, name))
    if mass.ndim != 2:
        raise ValueError(f"{name} must have one histogram per row; got shape {mass.shape}.")
    if mass.min() < 0:
        row, column = np.argwhere(mass < 0)[0]
        raise ValueError(
            f"Negative values in data: {name}[{row}, {column}] is {mass[row, column]:g}, but the "
            "earth mover's distance requires non-negative mass. Use unstandardised energies."
        )
    totals = mass.sum(axis=1, keepdims=True)
    if not totals.all():
        raise ValueError(f"Row {totals.argmin()} of {name} has zero mass and cannot be normalised.")
    return mass / totals


def resolve_ground_cost(cost: ArrayLike | None, n_bins: int) -> Floats:
    """The cost of moving unit mass from bin i to bin j; by default |i - j|."""
    if cost is None:
        return np.abs(np.subtract.outer(np.arange(n_bins), np.arange(n_bins))).astype(float)
    matrix = np.ascontiguousarray(as_signal(cost, "cost"))
    if matrix.shape != (n_bins, n_bins) or matrix.min() < 0:
        raise ValueError(
            f"cost must be non-negative with shape {(n_bins, n_bins)}; "
            f"got shape {matrix.shape} and minimum {matrix.min():g}."
        )
    return matrix


def _compute_cdf(histograms: Floats) -> Floats:
    """P_b, the cumulative mass at each boundary between bins. The EMD is the sum of |P_b - Q_b|."""
    return histograms[:, :-1].cumsum(axis=1)


class EMDMetric:
    """Distances from any histograms to fixed targets, whose cumulative sums are precomputed."""

    def __init__(self, targets: Floats, cost: ArrayLike | None) -> None:
        self.targets = targets
        self.cost = None if cost is None else resolve_ground_cost(cost, targets.shape[1])
        self.target_cdfs = _compute_cdf(targets)

    def add_distances(self, sources: Floats, out: Floats, weight: float = 1.0) -> Floats:
        """Add ``weight`` times the distance of each source to each target to ``out``."""
        if not weight:
            return out
        if self.cost is None:  # chapter 7's (1): "cityblock" is the sum of |P_b - Q_b|
            out += weight * cdist(_compute_cdf(sources), self.target_cdfs, "cityblock")
        else:
            import ot  # slow to import, and only a general cost needs it

            for i, j in np.ndindex(out.shape):  # emd2 is the optimal plan's cost
                out[i, j] += weight * ot.emd2(sources[i], self.targets[j], self.cost)
        return out


def _validate_histograms(A: ArrayLike, B: ArrayLike) -> tuple[Floats, Floats]:
    a = np.ascontiguousarray(normalize_histograms(A, "A"))
    b = np.ascontiguousarray(normalize_histograms(B, "B"))
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"A has {a.shape[1]} bins but B has {b.shape[1]}.")
    return a, b


def emd_matrix(
    A: ArrayLike, B: ArrayLike | None = None, *, cost: ArrayLike | None = None
) -> Floats:
    """The earth mover's distance from every row of ``A`` to every row of ``B`` (by default ``A``).

    Each row is first scaled to sum to 1; negative or zero mass is an error. By default, moving mass
    to the next bin costs 1, which has an exact formula. Any other ``cost``, an (n_bins, n_bins)
    matrix, makes POT solve a transport problem for each pair, thousands of times more slowly.

    That formula is the sum over b of ``abs(P_b - Q_b)``, where P and Q are the cumulative sums.

    Returns
    -------
    ndarray of shape (len(A), len(B))

    References
    ----------
    Chapter 7.

    Examples
    --------
    >>> emd_matrix([[1, 0, 0]], [[0, 1, 0], [0, 0, 1], [1, 0, 1]])
    array([[1., 2., 1.]])
    """
    a, b = _validate_histograms(A, A if B is None else B)
    metric = EMDMetric(b, cost)
    out = np.zeros((len(a), len(b)))
    map_blocks(lambda rows: metric.add_distances(a[rows], out[rows]), len(a), len(b))
    return out


def transport_plan(a: ArrayLike, b: ArrayLike, *, cost: ArrayLike | None = None) -> Floats:
    """An optimal transport plan from histogram ``a`` to ``b``: entry (i, j) moves from bin i to j.

    It is the T that minimises ``sum(T * C)``, with rows that add up to a and columns to b.

    Returns
    -------
    ndarray of shape (n_bins, n_bins)

    References
    ----------
    Chapter 7.

    Examples
    --------
    >>> transport_plan([1, 0], [0.25, 0.75])
    array([[0.25, 0.75],
           [0.  , 0.  ]])
    """
    import ot

    sources, targets = _validate_histograms(a, b)
    if len(sources) + len(targets) > 2:
        raise ValueError(f"a and b must have 1 row each; got {len(sources)} and {len(targets)}.")
    return ot.emd(sources[0], targets[0], resolve_ground_cost(cost, sources.shape[1]))
