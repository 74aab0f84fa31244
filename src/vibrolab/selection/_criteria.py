"""Selection criteria: the protocol, cross-validation of any estimator, and the Fisher score."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.parallel import Parallel, delayed

from vibrolab._arrays import Array, Floats
from vibrolab._scatter import compute_feature_scatter, compute_scatter_ratio
from vibrolab._splits import Split

_MAX_ABS_VALUE = 1e100  # sums of squares of such values are still finite


class Criterion(Protocol):
    """Scores subsets of features; higher is better."""

    def __call__(self, subset: Sequence[int], candidates: Sequence[int], add: bool) -> Floats:
        """The score of ``subset`` with each of ``candidates`` in turn added to it, or removed."""


class CrossValidation(NamedTuple):
    """The cross-validation that defines the score of any subset of the columns of ``X``."""

    estimator: BaseEstimator
    X: Array
    y: Array
    splits: list[Split]
    scoring: Any


def toggle_feature(subset: Sequence[int], feature: int) -> tuple[int, ...]:
    """The subset with this feature added if it was absent, and removed if it was present."""
    return tuple(sorted({*subset} ^ {feature}))


def get_pipeline_steps(estimator: BaseEstimator) -> list[BaseEstimator]:
    """A pipeline's estimators, or a single estimator in a list."""
    return [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]


def supports_fast_path(validation: CrossValidation) -> bool:
    """Whether the preprocessing, data, splits and scoring allow a criterion from ``_fast``."""
    estimator, X, y, splits, scoring = validation
    scalers = [type(step) for step in get_pipeline_steps(estimator)[:-1]]
    if scalers not in ([], [StandardScaler]) or float(abs(X).max()) > _MAX_ABS_VALUE:
        return False
    if not all(len(train) and len(test) for train, test in splits):
        return False
    if any(np.bincount(train).max() > 1 for train, _ in splits):  # as in a bootstrap
        return False
    if scoring == "roc_auc":
        return len(np.unique(y)) == 2 and all(len(np.unique(y[test])) == 2 for _, test in splits)
    return scoring in (None, "accuracy")


def _score_accuracy(model: BaseEstimator, X: Array, y: Array) -> float:
    """Accuracy without scikit-learn's label validation, which takes as long as a small fit."""
    return float(np.mean(np.reshape(model.predict(X), y.shape) == y))


def _get_scorer(estimator: BaseEstimator, scoring: Any) -> Any:
    score_method = getattr(type(get_pipeline_steps(estimator)[-1]), "score", None)
    defaults_to_accuracy = scoring is None and score_method is ClassifierMixin.score
    if (defaults_to_accuracy or scoring == "accuracy") and is_classifier(estimator):
        return _score_accuracy
    return check_scoring(estimator, scoring)


def make_sklearn_criterion(validation: CrossValidation, n_jobs: int | None) -> Criterion:
    """Any estimator's mean score over the splits. No subset is scored twice."""
    estimator, X, y, splits, scoring = validation
    scorer = _get_scorer(estimator, scoring)
    cache: dict[tuple[int, ...], float] = {}

    def cross_validate(Z: Array) -> float:
        scores: list[float] = []
        for train, test in splits:
            with config_context(assume_finite=True, skip_parameter_validation=bool(scores)):
                scores.append(scorer(clone(estimator).fit(Z[train], y[train]), Z[test], y[test]))
        return float(np.mean(scores))

    def score_candidates(subset: Sequence[int], candidates: Sequence[int], add: bool) -> Floats:
        subsets = [toggle_feature(subset, feature) for feature in candidates]
        uncached = [columns for columns in subsets if columns not in cache]
        scores = Parallel(n_jobs)(delayed(cross_validate)(X[:, columns]) for columns in uncached)
        cache.update(zip(uncached, scores, strict=True))
        return np.array([cache[columns] for columns in subsets])

    return score_candidates


def fisher_score(X: ArrayLike, y: ArrayLike) -> Floats:
    """Each feature's variance between classes over its variance within them.

    It needs no classifier, and scores each feature alone. Pass it to scikit-learn's
    ``SelectKBest``. A constant scores 0; a feature that is constant only within classes, infinity.

    ``F = sum(n_c * (mu_c - mu)**2) / sum(n_c * sigma_c**2)``, with sums over the classes c.

    Returns
    -------
    ndarray of shape (n_features,)

    References
    ----------
    Chapter 6.

    Examples
    --------
    >>> fisher_score([[0, 0], [2, 2], [4, 0], [6, 2]], ["a", "a", "b", "b"])
    array([4., 0.])
    """
    return compute_scatter_ratio(*compute_feature_scatter(X, y))
