"""Input validation for estimators that the studies fit thousands of times on small tables."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from vibrolab._arrays import Array, Floats

_MIN_SIZE = 2  # rows and columns; no estimator here requires more
_LABEL_KINDS = "biuU"  # booleans, integers and strings, which are neither NaN nor continuous


def _is_valid_table(X: Any) -> bool:
    if type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2:
        return False
    return min(X.shape) >= _MIN_SIZE and bool(np.isfinite(X).all())


def is_label_vector(y: Any) -> bool:
    """Whether ``y`` is a 1-D array whose dtype can only hold class labels."""
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in _LABEL_KINDS


def validate_table(estimator: BaseEstimator, X: ArrayLike, *, reset: bool, **kwargs: int) -> Floats:
    """scikit-learn's ``validate_data``, returning a C-ordered float64 table.

    That function takes longer than a small fit does, so an array that is already valid bypasses it.
    """
    if _is_valid_table(X) and not hasattr(estimator, "feature_names_in_"):
        table: Floats = np.ascontiguousarray(X)
        if reset:
            estimator.n_features_in_ = table.shape[1]
        if table.shape[1] == estimator.n_features_in_:
            return table
    return validate_data(estimator, X, dtype=np.float64, order="C", reset=reset, **kwargs)


def validate_labelled_table(
    estimator: BaseEstimator, X: ArrayLike, y: Any, **kwargs: int
) -> tuple[Floats, Array]:
    """:func:`validate_table` for a classifier's ``fit``."""
    if is_label_vector(y) and _is_valid_table(X) and np.shape(X)[:1] == y.shape:
        return validate_table(estimator, X, reset=True, **kwargs), y
    return validate_data(estimator, X, y, dtype=np.float64, order="C", **kwargs)
