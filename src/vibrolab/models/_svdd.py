"""Support vector data description: the minimum enclosing ball, with slack."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.svm import OneClassSVM
from sklearn.utils.validation import check_is_fitted, validate_data

from vibrolab._arrays import Floats, Ints, check_choice, check_fraction, check_positive, map_blocks

_TOLERANCE = 1e-7  # the solver keeps its matrix in single precision
_MAX_CANDIDATES = 10_000  # their distance matrix takes 800 MB
_CANDIDATES_PER_OUTLIER = 1.25  # above 1, since the centre moves between iterations
_MIN_BATCH_SIZE = 64  # candidates added per iteration for the rows on the boundary


def _solve_dual(X: Floats, max_outliers: float, **kernel: str | float) -> Floats:
    """Minimise a'Ka over weights a that sum to 1, none above 1 / max_outliers, with libsvm."""
    if max_outliers >= len(X):
        return np.full(len(X), 1 / len(X))
    solver = OneClassSVM(nu=max_outliers / len(X), tol=_TOLERANCE * max_outliers, **kernel).fit(X)
    weights = np.zeros(len(X))
    weights[solver.support_] = solver.dual_coef_[0] / max_outliers
    return weights


def _solve_linear_dual(X: Floats, max_outliers: float) -> Floats:
    """With weights that sum to 1, the ball's dual is to maximise sum a_i a_j |x_i - x_j|^2.

    So the solver gets minus the squared distances as its kernel. (With a linear kernel it would
    find a half-space, not a ball.) Only rows near the boundary matter, so the working set starts
    with the farthest rows and grows by those that violate the current ball.
    """
    weights = np.full(len(X), 1 / len(X))
    batch_size = int(_CANDIDATES_PER_OUTLIER * max_outliers) + _MIN_BATCH_SIZE
    candidates: Ints = np.empty(0, np.intp)
    while True:
        squared = ((X - weights @ X) ** 2).sum(axis=1)
        squared_radius = squared[weights > 0].min() if candidates.size else -1.0
        squared[candidates] = -np.inf
        violators = np.flatnonzero(squared > squared_radius * (1 + _TOLERANCE))
        if not violators.size:
            return weights
        candidates = np.append(candidates, violators[np.argsort(-squared[violators])[:batch_size]])
        if len(candidates) > _MAX_CANDIDATES:
            raise ValueError(
                f"SVDD supports at most {_MAX_CANDIDATES} rows on or outside the ball, but needs "
                f"{len(candidates)} for n_samples={len(X)}. Lower nu, or fit on fewer rows."
            )
        kernel = cdist(X[candidates], X[candidates], "sqeuclidean")
        kernel /= -(kernel.max() or 1)
        weights = np.zeros(len(X))
        weights[candidates] = _solve_dual(kernel, max_outliers, kernel="precomputed")


class SVDD(OutlierMixin, BaseEstimator):
    """The smallest ball that encloses all but a fraction ``nu`` of the training rows.

    ``predict`` gives +1 inside and -1 outside. ``distance`` is the health index, and ``radius_``
    its threshold.

    It minimises ``R**2 + sum(slack) / (nu * n)``, where a row's slack is the excess of its
    squared distance from the centre over ``R**2``.

    Parameters
    ----------
    nu : float
        The maximum fraction of training rows outside the ball; 0 gives the minimum enclosing ball.
    kernel : {"linear", "rbf"}
        A ball around the rows themselves, or around their images under a Gaussian kernel
        ("gaussian" is accepted too). The Gaussian one can follow any shape, but its distance
        saturates below ``sqrt(2)`` far from the data, so it cannot rank the severity of anomalies.
    gamma : float or "scale"
        The Gaussian kernel is ``exp(-gamma * |x - y|**2)``; "scale" is 1 / (total variance).

    Attributes
    ----------
    radius_ : float
        The ball's radius.
    center_ : ndarray of shape (n_features,)
        The weighted mean of the support vectors: for the linear kernel, the ball's centre.
    support_ : ndarray of shape (n_support,)
        Indices of the rows on or outside the ball.
    support_vectors_ : ndarray of shape (n_support, n_features)
        Those rows.
    dual_coef_ : ndarray of shape (n_support,)
        Their weights, which sum to 1.

    References
    ----------
    Chapter 5.

    Examples
    --------
    >>> ball = SVDD(nu=0).fit([[0, 0], [1, 0], [1, 1], [4, 0]])
    >>> ball.center_.round(3), round(ball.radius_, 3), ball.predict([[3, 1], [5, 0]])
    (array([2., 0.]), 2.0, array([ 1, -1]))
    """

    def __init__(
        self,
        nu: float = 0.05,
        *,
        kernel: Literal["linear", "rbf", "gaussian"] = "linear",
        gamma: float | Literal["scale"] = "scale",
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the ball around the rows of ``X``."""
        data = validate_data(self, X, dtype=np.float64)
        max_outliers = max(1.0, check_fraction(self.nu, "nu") * len(data))
        centred = data - data.mean(axis=0)
        if check_choice(self.kernel, "kernel", ["linear", "rbf", "gaussian"]) == "linear":
            weights = _solve_linear_dual(centred, max_outliers)
        else:
            gamma = 1 / (data.var(axis=0).sum() or 1) if self.gamma == "scale" else self.gamma
            self.gamma_ = check_positive(gamma, "gamma")
            weights = _solve_dual(centred, max_outliers, kernel="rbf", gamma=self.gamma_)
        self.support_ = np.flatnonzero(weights)
        self.support_vectors_ = data[self.support_]
        self.dual_coef_ = weights[self.support_]
        self.center_ = self.dual_coef_ @ self.support_vectors_
        if self.kernel != "linear":
            self._center_norm = self._compute_similarity(self.support_vectors_) @ self.dual_coef_

        # Only a row whose weight is at its upper bound may lie outside.
        distances = self._compute_distance(data)
        at_bound = (weights * max_outliers > 1 - _TOLERANCE) & (max_outliers > 1)
        radius = distances.min() if at_bound.all() else distances[~at_bound].max()
        self.radius_ = float(radius * (1 + 1e-9))  # rounding must not exclude a boundary row
        self.offset_ = -self.radius_
        return self

    def _compute_similarity(self, X: Floats) -> Floats:
        """The Gaussian kernel's inner product of each row with the centre."""

        def compute_block(rows: slice) -> Floats:
            squared = cdist(X[rows], self.support_vectors_, "sqeuclidean")
            return np.exp(-self.gamma_ * squared) @ self.dual_coef_

        return np.concatenate(map_blocks(compute_block, len(X), len(self.support_)))

    def _compute_distance(self, X: Floats) -> Floats:
        if self.kernel == "linear":
            return np.linalg.norm(X - self.center_, axis=1)
        return np.sqrt((1 - 2 * self._compute_similarity(X) + self._center_norm).clip(0))

    def distance(self, X: ArrayLike) -> Floats:
        """Each row's distance from the ball's centre."""
        check_is_fitted(self)
        return self._compute_distance(validate_data(self, X, dtype=np.float64, reset=False))

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus the distance: as everywhere in scikit-learn, higher is more normal."""
        return -self.distance(X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Radius minus distance: positive inside the ball."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        """+1 for rows in or on the ball, -1 for the others."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
