"""The generalised eigenproblem and the ``transform`` shared by all linear embeddings."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from vibrolab._arrays import Array, Floats, check_count, safe_divide
from vibrolab._validation import is_label_vector, validate_table

# A direction with less than this fraction of the largest variance is rounding error.
_RANK_TOLERANCE = 1e-12


def compute_column_means(X: Floats) -> Floats:
    """Column means, exact for constant columns, which rounding would otherwise turn into noise."""
    return np.where(np.ptp(X, axis=0) > 0, X.mean(axis=0), X[0])


def solve_eigenproblem(
    cost: Floats, scatter: Floats, n_components: int | None, shrinkage: float = 0.0
) -> tuple[Floats, Floats]:
    """The directions a that minimise ``a' cost a / a' scatter a``, as rows, and those ratios.

    The problem is solved within the range of ``scatter``, so constant or dependent columns and more
    features than samples are supported. Directions have ``a' scatter a = 1`` and a positive largest
    entry. If the range has fewer than ``n_components`` dimensions, the rest are 0.

    ``shrinkage`` interpolates between ``cost`` and a multiple of the identity (for features scaled
    to equal scatter), so that a direction is not selected just because few samples vary along it.
    """
    scale = safe_divide(1, np.sqrt(scatter.diagonal().clip(0)))  # makes the rank scale-invariant
    cost = cost * np.outer(scale, scale)
    scatter = scatter * np.outer(scale, scale)
    mean_cost = safe_divide(np.trace(cost), np.count_nonzero(scale))
    cost = (1 - shrinkage) * cost + shrinkage * mean_cost * np.eye(len(cost))
    variances, axes = np.linalg.eigh(scatter)
    in_range = variances > _RANK_TOLERANCE * variances[-1]
    whitening = axes[:, in_range] / np.sqrt(variances[in_range])
    ratios, rotation = np.linalg.eigh(whitening.T @ cost @ whitening)
    n_directions = max(1, len(ratios)) if n_components is None else n_components
    directions = np.zeros((n_directions, len(cost)))
    eigenvalues = np.zeros(n_directions)
    directions[: len(ratios)] = (whitening @ rotation).T[:n_directions] * scale
    eigenvalues[: len(ratios)] = ratios[:n_directions]
    largest_entries = directions[np.arange(n_directions), abs(directions).argmax(axis=1)]
    return directions * np.sign(largest_entries)[:, None], eigenvalues


class LinearEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An embedding that maps any sample, seen or new, by ``(x - mean_) @ components_.T``."""

    n_components: int | None
    mean_: Floats
    components_: Floats

    def _validate_fit_input(
        self, X: ArrayLike, y: ArrayLike | None = None
    ) -> tuple[Floats, Array | None]:
        data = validate_table(self, X, reset=True, ensure_min_samples=2)
        n_components = 1 if self.n_components is None else self.n_components
        if check_count(n_components, "n_components") > data.shape[1]:
            raise ValueError(f"{n_components=} exceeds n_features={data.shape[1]}.")
        if y is None:
            return data, None
        if is_label_vector(y) and np.shape(y) == (len(data),):
            return data, np.asarray(y)
        check_consistent_length(data, y)
        return data, column_or_1d(y)

    def transform(self, X: ArrayLike) -> Floats:
        """Project the rows of ``X``."""
        check_is_fitted(self)
        return (validate_table(self, X, reset=False) - self.mean_) @ self.components_.T

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
