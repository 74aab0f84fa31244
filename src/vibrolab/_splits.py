"""Conversion of an estimator's ``cv`` parameter into a list of splits."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from vibrolab._arrays import Array, Ints

type Split = tuple[Ints, Ints]


def list_splits(
    cv: Any, X: Array, y: Array, groups: ArrayLike | None, *, classifier: bool = True
) -> list[Split]:
    """Materialise ``cv`` as a list of (train, test) indices, so that a generator can be reused.

    An integer ``cv`` never shuffles, so adjacent rows stay together, and never splits a group. It
    is reduced if it exceeds the number of groups or the size of the largest class.
    """
    if isinstance(cv, Integral):
        n_folds = int(cv)
        if classifier:
            n_folds = min(n_folds, max(2, int(np.unique(y, return_counts=True)[1].max())))
        cv = n_folds
        if groups is not None:
            splitter_class = StratifiedGroupKFold if classifier else GroupKFold
            cv = splitter_class(min(n_folds, max(2, len(np.unique(np.asarray(groups))))))
    rows = np.arange(len(y))
    pairs = check_cv(cv, y, classifier=classifier).split(X, y, groups)
    splits = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
    if not splits:
        raise ValueError(f"{cv=} yielded no splits. One fit exhausts a generator; pass a list.")
    return splits
