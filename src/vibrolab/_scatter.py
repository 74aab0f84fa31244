"""Decomposition of each feature's variance into within-class and between-class scatter."""

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, as_signal, safe_divide


def _compute_moments(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and variance, relative to row 0 so that a constant has variance 0."""
    offsets = X - X[0]
    return X[0] + offsets.mean(axis=0), offsets.var(axis=0)


def compute_feature_scatter(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Each feature's variance within classes, and between them."""
    data = as_signal(X, "X")
    labels = np.ravel(y)
    if data.ndim != 2 or len(data) != len(labels):
        raise ValueError(
            f"X must be 2-D with one row per label; got X.shape={data.shape}, len(y)={len(labels)}."
        )
    if (labels != labels).any():
        raise ValueError(f"y[{(labels != labels).argmax()}] is NaN; every row requires a label.")
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    rows_by_class = np.split(data[classes.argsort(kind="stable")], counts.cumsum()[:-1])
    means, variances = np.swapaxes([_compute_moments(rows) for rows in rows_by_class], 0, 1)
    priors = counts / len(data)
    offsets = means - means[0]
    return priors @ variances, priors @ (offsets - priors @ offsets) ** 2


def compute_scatter_ratio(within: Floats | float, between: Floats | float) -> Floats:
    """``between / within``: 0 for a constant feature, and infinity if only ``within`` is 0."""
    return np.where((within == 0) & (between > 0), np.inf, safe_divide(between, within))
