"""Hyperparameter search for an embedding and a classifier, within the training data."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from vibrolab._arrays import Array, Floats
from vibrolab._splits import list_splits
from vibrolab.evaluation import CLASSIFIERS
from vibrolab.studies.bench import Task

_BASELINE_GRIDS = {
    "shrinkage LDA": [LinearDiscriminantAnalysis("lsqr", s) for s in ("auto", 0.001, 0.5)],
    "random forest": [
        clone(CLASSIFIERS["random forest"]).set_params(min_samples_leaf=n) for n in (1, 5)
    ],
}
# How many of the embedding's leading components are kept (None is all), and the two estimators.
type _Candidate = tuple[int | None, BaseEstimator, BaseEstimator]


def fit_best(
    embeddings: Sequence[BaseEstimator],
    classifiers: Mapping[str, Sequence[BaseEstimator]],
    X: Floats,
    y: Array,
    groups: Array | None = None,
    dimensions: Sequence[int | None] = (None,),
) -> dict[str, Pipeline]:
    """For each family of classifiers, the hyperparameters with the fewest errors in three folds.

    It selects what a grid search would, with ties going to the earliest candidate. It prunes a
    candidate once its errors reach the best count, and fits each embedding only once. Each
    result is a scaler, an embedding and a classifier, fitted on all of X.

    ``dimensions`` also searches ``n_components``. The embeddings must have the largest of these,
    and their leading components must not depend on it, so that one fit serves every dimension.
    """
    class_indices = np.unique(y, return_inverse=True)[1]
    splits = list_splits(3, X, class_indices, groups)
    scaled = [StandardScaler().fit(X[train]).transform(X) for train, _ in splits]
    scaler = StandardScaler().fit(X)

    @cache
    def embed_fold(embedding: BaseEstimator, fold: int) -> Floats:
        train, _ = splits[fold]
        return clone(embedding).fit(scaled[fold][train], y[train]).transform(scaled[fold])

    def count_errors(candidate: _Candidate, max_errors: int) -> int:
        """Count the misclassified rows of all folds, stopping early at ``max_errors``."""
        dimension, embedding, classifier = candidate
        n_errors = 0
        for fold, (train, test) in enumerate(splits):
            if n_errors >= max_errors:
                break
            Z = embed_fold(embedding, fold)[:, :dimension]
            predicted = classifier.fit(Z[train], class_indices[train]).predict(Z[test])
            n_errors += int(np.count_nonzero(predicted != class_indices[test]))
        return n_errors

    @cache
    def fit_embedding(embedding: BaseEstimator, dimension: int | None) -> tuple[Any, Floats]:
        fitted = clone(embedding)
        if dimension is not None:
            fitted.set_params(n_components=dimension)
        return fitted, fitted.fit_transform(scaler.transform(X), y)

    pipelines = {}
    for name, family in classifiers.items():
        candidates = list(product(dimensions, embeddings, map(clone, family)))
        best = candidates[0]
        min_errors = len(X) + 1
        for candidate in candidates if len(candidates) > 1 else []:
            n_errors = count_errors(candidate, max_errors=min_errors)
            if n_errors < min_errors:
                min_errors = n_errors
                best = candidate
        dimension, embedding, classifier = best
        fitted, Z = fit_embedding(embedding, dimension)
        pipelines[name] = make_pipeline(scaler, fitted, classifier.fit(Z, y))
    return pipelines


def fit_baseline(name: str, train: Task) -> Pipeline:
    """Fit a baseline on all features, tuned in the same inner folds as the compared methods.

    The folds keep each ``group`` whole, if ``train.origin`` has that column.
    """
    groups = train.origin.get("group")
    classifiers = {name: _BASELINE_GRIDS[name]}
    return fit_best([FunctionTransformer()], classifiers, train.X, train.y, groups)[name]
