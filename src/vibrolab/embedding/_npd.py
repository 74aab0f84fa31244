"""Nearby probability distance (Li and Zhao), as we reconstruct it: its equation is lost.

Point i selects j as a neighbour with probability p(j|i), proportional to exp(-beta_i d_ij**2): this
is chapter 8's (1), with beta = 1 / (2 lambda**2). With P = (p(j|i) + p(i|j)) / 2, the distance is
d / P, which is its (2). Everything is kept in logarithms, as P underflows. The two functions marked
``@kernel`` are compiled by numba, and so are written as loops.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, Ints, as_signal, check_positive
from vibrolab._kernel import kernel
from vibrolab._nearest import compute_squared_distances, find_nearest_blockwise, map_matrix_blocks

_MIN_SUPPORT_SIZE = 100  # nearest neighbours over which a point's probabilities are normalised
_SUPPORT_PER_PERPLEXITY = 5  # beyond this multiple of the perplexity, little probability remains
_MAX_EXPONENT = 30  # exp(-30) = 1e-13 is negligible in the sums
_MAX_ITERATIONS = 60  # bisection alone would have converged by then
_ENTROPY_TOLERANCE = 1e-10
_BRACKET_FACTOR = 1e12  # beta must lie within this factor of the initial guess
_MAX_LOG_BETA_STEP = 2  # limits Newton's step where the entropy is nearly flat
_MAX_MATRIX_ROWS = 10_000  # a full distance matrix then takes 800 MB


class Gaussians(NamedTuple):
    """Equation (1) for each point i: ``log p(j|i) = -beta * (d_ij**2 - shift) - log_sum``.

    ``shift`` is the squared distance to i's nearest point. Subtracting it in every exponent leaves
    p unchanged and makes the largest weight 1, so that the sum of the weights cannot underflow.
    """

    beta: Floats
    shift: Floats
    log_sum: Floats

    def select(self, points: slice | Ints) -> Gaussians:
        """Return the Gaussians of the indexed points."""
        return Gaussians(self.beta[points], self.shift[points], self.log_sum[points])

    def compute_probability(self, squared: Floats) -> Floats:
        """Return p(j|i) for neighbours j at these squared distances."""
        return np.exp(-self.beta * (squared - self.shift) - self.log_sum)


@kernel
def _calibrate_gaussians(squared: Floats, perplexity: float, fixed_beta: float) -> Gaussians:
    """Each point's Gaussian, from a row of its ascending squared distances.

    Unless beta is fixed, it is the one at which exp(entropy) is the perplexity. The chapter finds
    that root with ``brentq``; Newton's method, here, needs fewer steps.
    """
    n = len(squared)
    gaussians = Gaussians(np.empty(n), np.empty(n), np.empty(n))
    for i in range(n):
        shifted = squared[i] - squared[i, 0]
        # The initial guess gives the weight 1/e to the neighbour whose rank is the perplexity.
        scale = shifted[min(int(perplexity), shifted.size - 1)]
        if scale == 0:  # it ties with the nearest
            scale = shifted[-1] if shifted[-1] > 0 else 1.0
        beta = fixed_beta if fixed_beta > 0 else 1 / scale
        low = beta / _BRACKET_FACTOR
        high = beta * _BRACKET_FACTOR
        for iteration in range(_MAX_ITERATIONS):
            total = moment_1 = moment_2 = 0.0  # sums of weight * exponent**k, for k = 0, 1, 2
            for value in shifted:
                exponent = beta * value
                if exponent > _MAX_EXPONENT:  # the remaining weights are smaller still
                    break
                weight = np.exp(-exponent)
                total += weight
                moment_1 += weight * exponent
                moment_2 += weight * exponent**2
            mean = moment_1 / total
            entropy = np.log(total) + mean  # -sum(p log p), with p = weight / total
            error = entropy - np.log(perplexity)
            converged = abs(error) < _ENTROPY_TOLERANCE
            if fixed_beta > 0 or converged or iteration == _MAX_ITERATIONS - 1:
                break
            if error > 0:  # the Gaussian is too wide
                low = beta
            else:
                high = beta
            # The entropy's slope in log(beta) is minus the exponent's variance. So Newton's step
            # in log(beta) is error / variance, here limited to _MAX_LOG_BETA_STEP.
            variance = moment_2 / total - mean**2
            step = error / max(variance, abs(error) / _MAX_LOG_BETA_STEP)
            beta *= np.exp(step)
            if not low < beta < high:  # Newton overshot, so bisect in log(beta) instead
                beta = np.sqrt(low) * np.sqrt(high)
        gaussians.beta[i] = beta
        gaussians.shift[i] = squared[i, 0]
        gaussians.log_sum[i] = np.log(total)
    return gaussians


@kernel
def _to_log_npd(
    matrix: Floats, sources: Gaussians, targets: Gaussians, is_new: bool, kth: Floats
) -> Floats:
    """Convert squared distances to log NPD in place; pruned entries become infinity.

    Pruning only saves time. ``kth`` is each row's squared distance to its k-th Euclidean
    neighbour. Those k neighbours all have P >= p(k-th|i) / 2. A point that is farther away and
    has a smaller P has a larger d / P than all of them, so it cannot be among the k nearest.
    """
    beta_j, shift_j, log_sum_j = targets
    for i in range(len(matrix)):
        row = matrix[i]
        beta = sources.beta[i]
        shift = sources.shift[i]
        log_sum = sources.log_sum[i]
        min_log_p = -beta * (kth[i] - shift) - log_sum - np.log(2.0)
        for j in range(row.size):
            forward = -beta * (row[j] - shift) - log_sum  # log p(j|i)
            backward = -beta_j[j] * (row[j] - shift_j[j]) - log_sum_j[j]  # log p(i|j)
            if row[j] > kth[i] and max(forward, backward) < min_log_p:
                row[j] = np.inf
                continue
            if is_new:  # adding the query's term to j's normalising sum turns p into p / (1 + p)
                backward = -np.logaddexp(0.0, -backward)
            log_p = np.logaddexp(forward, backward) - np.log(2.0)
            row[j] = np.log(row[j]) / 2 - log_p  # equation (2): log d - log P
    return matrix


class NearbyProbability:
    """A fixed set of points, and the NPD to them from new ``queries`` or, if None, each other."""

    def __init__(self, X: Floats, perplexity: float, width: float | None) -> None:
        self.X = X
        self.columns = X.T.copy()
        self.perplexity = max(2.0, check_positive(perplexity, "perplexity"))
        # 0 means that beta is calibrated for each point.
        self.fixed_beta = 0.0 if width is None else 0.5 / check_positive(width, "width") ** 2
        self.support = self._compute_support(None)
        self.gaussians = _calibrate_gaussians(self.support, self.perplexity, self.fixed_beta)

    def _compute_distance_block(self, queries: Floats | None, block: slice) -> Floats:
        """A row block of the squared distance matrix, with self-distances set to infinity."""
        rows = (self.X if queries is None else queries)[block]
        matrix = compute_squared_distances(rows, self.columns, np.ones(len(self.columns)))
        if queries is None:
            np.fill_diagonal(matrix[:, block], np.inf)  # a view of the diagonal block
        return matrix

    def _compute_support(self, queries: Floats | None) -> Floats:
        """The squared distances to the nearest points, over which equation (1) sums."""
        n_others = len(self.X) - 1 if queries is None else len(self.X)
        size = max(_MIN_SUPPORT_SIZE, int(_SUPPORT_PER_PERPLEXITY * self.perplexity))
        size = min(size, n_others)
        n_rows = len(self.X if queries is None else queries)

        def sort_block(block: slice) -> Floats:
            squared = self._compute_distance_block(queries, block)
            return np.sort(np.partition(squared, size - 1)[:, :size])

        return np.concatenate(map_matrix_blocks(sort_block, n_rows, len(self.X)))

    def _calibrate_queries(self, queries: Floats | None) -> tuple[Floats, Gaussians]:
        """The queries' ascending squared distances, and their Gaussians."""
        if queries is None:
            return self.support, self.gaussians
        support = self._compute_support(queries)
        return support, _calibrate_gaussians(support, self.perplexity, self.fixed_beta)

    def compute_log_npd(self, queries: Floats | None) -> Floats:
        """log NPD from every query to every point."""
        support, gaussians = self._calibrate_queries(queries)
        no_pruning = np.full(len(support), np.inf)
        squared = self._compute_distance_block(queries, slice(None))
        return _to_log_npd(squared, gaussians, self.gaussians, queries is not None, no_pruning)

    def find_neighbors(self, queries: Floats | None, k: int) -> tuple[Floats, Ints]:
        """log NPD to, and the indices of, each query's ``k`` nearest points."""
        support, gaussians = self._calibrate_queries(queries)
        n_rows, support_size = support.shape
        # If the k-th distance was not stored, infinity disables pruning.
        kth = support[:, k - 1].copy() if k <= support_size else np.full(n_rows, np.inf)
        is_new = queries is not None

        def compute_block(block: slice) -> Floats:
            squared = self._compute_distance_block(queries, block)
            return _to_log_npd(squared, gaussians.select(block), self.gaussians, is_new, kth[block])

        return find_nearest_blockwise(compute_block, n_rows, len(self.X), k)

    def compute_joint_probability(self, squared: Floats, neighbors: Ints) -> Floats:
        """P between each point and its ``neighbors``, for NPDLPP's weights in equation (4)."""
        points = np.arange(len(self.X))[:, None]
        forward = self.gaussians.select(points).compute_probability(squared)
        backward = self.gaussians.select(neighbors).compute_probability(squared)
        return (forward + backward) / 2


def log_npd(
    X: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    perplexity: float = 8,
    width: float | None = None,
) -> Floats:
    """The natural logarithm of the nearby probability distance, for every pair.

    It is ``log(d_ij / P_ij)``, with ``P_ij = (p(j|i) + p(i|j)) / 2``, where p(j|i) is proportional
    to ``exp(-d_ij**2 / (2 * lambda_i**2))``.

    Parameters
    ----------
    X : array_like of shape (n_points, n_features)
        The points. Memory is quadratic, so points and queries are limited to 10,000 each.
    queries : array_like of shape (n_queries, n_features), optional
        New points, each treated as if it were the only one. Without them, the matrix is among the
        points themselves, with minus infinity (a distance of 0) on its diagonal.
    perplexity : float
        Each point's Gaussian is calibrated to this effective number of neighbours (at
        least 2), counted among its nearest 100, or five times the perplexity if that is more.
    width : float, optional
        One standard deviation, lambda, for all the Gaussians instead.

    Returns
    -------
    ndarray of shape (n_queries, n_points)

    References
    ----------
    Li and Zhao, as chapter 8 reconstructs it.

    Examples
    --------
    The query is nearer to the dense cluster at 0, but only the sparse points would select it.

    >>> points = [[0.0], [0.01], [0.02], [0.03], [2.1], [4.0], [6.0], [8.0]]
    >>> print(log_npd(points, [[1.0]], perplexity=3).argmin())
    4
    """
    points = np.ascontiguousarray(as_signal(X, "X"))
    if points.ndim != 2 or len(points) < 2:
        raise ValueError(f"X must be 2-D with at least 2 rows; got shape {points.shape}.")
    rows = points if queries is None else np.ascontiguousarray(as_signal(queries, "queries"))
    if rows.shape[1:] != points.shape[1:]:
        raise ValueError(f"queries must have {points.shape[1]} columns; got shape {rows.shape}.")
    if (n_rows := max(len(points), len(rows))) > _MAX_MATRIX_ROWS:
        raise ValueError(f"X and queries are limited to {_MAX_MATRIX_ROWS} rows; got {n_rows}.")
    npd = NearbyProbability(points, perplexity, width)
    matrix = npd.compute_log_npd(None if queries is None else rows)
    if queries is None:
        np.fill_diagonal(matrix, -np.inf)
    return matrix
