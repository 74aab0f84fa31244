"""Sequential feature selection as a scikit-learn transformer."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from vibrolab._arrays import Array, Floats, check_choice, check_count
from vibrolab._progress import track_progress
from vibrolab._splits import list_splits
from vibrolab.selection._criteria import Criterion, CrossValidation, make_sklearn_criterion
from vibrolab.selection._fast import knn, svm
from vibrolab.selection._search import search_ranked, search_sequential

# scikit-learn is as fast as the fast criteria on a single subset of at least this many elements,
# unless its overhead per split dominates.
_MIN_SKLEARN_ELEMENTS = 200_000
_MAX_SKLEARN_SPLITS = 20


def _make_validation(
    estimator: BaseEstimator, X: Array, y: Array, cv: Any, groups: ArrayLike | None, scoring: Any
) -> CrossValidation:
    if classifier := is_classifier(estimator):
        check_classification_targets(y)
    splits = list_splits(cv, X, y, groups, classifier=classifier)
    return CrossValidation(estimator, X, y, splits, scoring)


def _make_fastest_criterion(validation: CrossValidation, n_jobs: int | None) -> Criterion:
    if knn.is_supported(validation):
        return knn.KNNCriterion(validation, n_jobs or -1)
    if svm.is_supported(validation):
        return partial(svm.score_candidates, validation, n_jobs or -1)
    return make_sklearn_criterion(validation, n_jobs)


def score_subsets(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    subsets: Iterable[Iterable[int]],
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    scoring: Any = None,
) -> Floats:
    """The mean cross-validated score of each subset of columns, as the selector computes it.

    Returns
    -------
    ndarray of shape (n_subsets,)

    References
    ----------
    Chapter 6.

    Examples
    --------
    >>> X, y = [[0, 0], [1, 5], [0, 6], [1, 1]] * 2, [0, 1, 0, 1] * 2
    >>> score_subsets(KNeighborsClassifier(1), X, y, [[0], [0, 1]], cv=2)
    array([1., 1.])
    """
    data, labels = check_X_y(X, y)
    indices = np.arange(data.shape[1])
    column_lists = [sorted(set(indices[list(subset)].tolist())) for subset in subsets]
    if not all(column_lists):
        raise ValueError(f"subsets[{column_lists.index([])}] is empty; it needs at least 1 column.")
    validation = _make_validation(estimator, data, labels, cv, groups, scoring)
    # A single subset shares no work, so scikit-learn's trees and matrix products can be faster.
    n_elements = len(data) * max(map(len, column_lists), default=0)
    is_large = n_elements >= _MIN_SKLEARN_ELEMENTS and len(validation.splits) <= _MAX_SKLEARN_SPLITS
    make_criterion = make_sklearn_criterion if is_large else _make_fastest_criterion
    criterion = make_criterion(validation, n_jobs=None)
    return np.array([criterion(columns[1:], columns[:1], add=True)[0] for columns in column_lists])


class SequentialSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Select features by an estimator's cross-validated score.

    ========== ================== =================
    direction  ``floating=False`` ``floating=True``
    ========== ================== =================
    "forward"  SFS                SFFS
    "backward" SBS                SFBS
    "ranked"   best features      (not allowed)
    ========== ================== =================

    A Euclidean ``KNeighborsClassifier``, or a Gaussian ``SVC`` on up to 1,500 rows, uses a much
    faster implementation, if it is alone or after a ``StandardScaler`` in a pipeline, and scored by
    accuracy or "roc_auc". Its scores are scikit-learn's, except where two neighbours are
    equidistant, or a row is within the SVC's ``tol`` of the boundary. Ties between features go to
    the lowest index. The best score has selection bias: to estimate accuracy, put the selector in
    a pipeline and cross-validate that.

    Parameters
    ----------
    estimator : estimator, optional
        By default the nearest-neighbour classifier.
    n_features : int, optional
        The number of features to select; by default half.
    direction : {"forward", "backward", "ranked"}
        Add to the empty set, remove from the full set, or take the best individual scores.
    floating : bool
        After each step, backtrack while that gives a new best score.
    cv : int, splitter or iterable of (train, test)
        An integer gives unshuffled stratified folds that never split one of ``fit``'s ``groups``.
    scoring : str or callable, optional
        As in scikit-learn; by default the estimator's own score.
    n_jobs : int, optional
        Parallel workers. By default the fast criteria use every core, and any other estimator one.
    progress : bool
        Show a progress bar if the search takes over a second.

    Attributes
    ----------
    path_ : list of Step
        Every step, in order.
    subsets_ : dict of int to tuple
        The best subset found of each size.
    scores_ : dict of int to float
        Their scores.
    support_ : ndarray of bool
        The mask of selected features.

    References
    ----------
    Rauber, de Assis Boldt and Varejão (2015); chapter 6.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> selector = SequentialSelector(n_features=2).fit(X, X[:, 1] + X[:, 4] > 0)
    >>> selector.subsets_[2], selector.transform(X).shape
    ((1, 4), (200, 2))
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_features: int | None = None,
        *,
        direction: Literal["forward", "backward", "ranked"] = "forward",
        floating: bool = False,
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.estimator = estimator
        self.n_features = n_features
        self.direction = direction
        self.floating = floating
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the search. ``groups``, such as each row's recording, is passed to the splitter."""
        data, labels = validate_data(self, X, y, ensure_min_samples=2)
        n_total = data.shape[1]
        n_selected = max(1, n_total // 2) if self.n_features is None else self.n_features
        if check_count(n_selected, "n_features") > n_total:
            raise ValueError(f"Cannot select {n_selected} features; X has n_features={n_total}.")
        check_choice(self.direction, "direction", ["forward", "backward", "ranked"])
        if self.floating and self.direction == "ranked":
            raise ValueError('floating=True is not supported with direction="ranked".')
        estimator = KNeighborsClassifier(1) if self.estimator is None else self.estimator
        validation = _make_validation(estimator, data, labels, self.cv, groups, self.scoring)
        criterion = _make_fastest_criterion(validation, self.n_jobs)
        if self.direction == "ranked":
            steps = search_ranked(criterion, n_total, n_selected)
        else:
            forward = self.direction == "forward"
            steps = search_sequential(criterion, n_total, n_selected, forward, self.floating)
        n_steps = n_total - n_selected + 1 if self.direction == "backward" else n_selected
        self.path_ = list(track_progress(steps, "Selecting", n_steps) if self.progress else steps)

        ranking = sorted(self.path_, key=lambda step: -step.score)  # stable: ties keep their order
        best = {len(step.subset): step for step in reversed(ranking)}
        self.subsets_ = {size: best[size].subset for size in sorted(best)}
        self.scores_ = {size: best[size].score for size in sorted(best)}
        self.support_ = np.isin(np.arange(n_total), self.subsets_[n_selected])
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
