"""The cross-validated score of Euclidean KNN, for many nearly equal subsets at once."""

from collections.abc import Sequence

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from vibrolab._arrays import Array, Floats, Ints, check_count, map_blocks, safe_divide
from vibrolab.selection._criteria import CrossValidation, get_pipeline_steps, supports_fast_path
from vibrolab.selection._fast.neighbor_search import build_tiles, search_1d, search_tiles
from vibrolab.selection._fast.sort_keys import INFINITY_KEY, make_row_mask


def _find_majority_class(votes: Array, n_classes: int) -> Ints:
    """The most frequent class along the first axis; of tied classes, the first."""
    counts = np.zeros_like(votes)
    for vote in votes:
        counts += votes == vote
    return (votes - n_classes * counts).min(axis=0) % n_classes


def _compute_auc(votes: Ints, is_positive: Array, k: int) -> Floats:
    """The probability that a positive row gets more votes than a negative one; ties count half."""
    counts = votes[..., None] == np.arange(k + 1)
    positive_pmf = counts[is_positive].mean(axis=0)
    negative_pmf = counts[~is_positive].mean(axis=0)
    return (positive_pmf * (negative_pmf.cumsum(axis=1) - negative_pmf / 2)).sum(axis=1)


def _compute_training_stds(X: Floats, is_training: Array) -> Floats:
    """Each fold's standard deviations, for a mask of shape ``(n_folds, n_rows)``.

    Values are taken relative to a fold's first training row, so that a constant gives exactly 0.
    Folds that start on the same row share the work, which makes leave-one-out cheap.
    """
    stds = np.empty((len(is_training), X.shape[1]))
    first_rows = is_training.argmax(axis=1)
    for first_row in np.unique(first_rows):
        offsets = X - X[first_row]
        squares = offsets**2
        for fold in np.flatnonzero(first_rows == first_row):
            weights = is_training[fold] / is_training[fold].sum()
            variances = weights @ squares - (weights @ offsets) ** 2
            stds[fold] = np.sqrt(variances.clip(0))
    return stds


def is_supported(validation: CrossValidation) -> bool:
    """Whether :class:`KNNCriterion` gives the same scores as scikit-learn."""
    model = get_pipeline_steps(validation.estimator)[-1]
    if type(model) is not KNeighborsClassifier or model.weights != "uniform" or model.metric_params:
        return False
    if model.metric != "euclidean" and (model.metric, model.p) != ("minkowski", 2):
        return False
    k = check_count(model.n_neighbors, "n_neighbors")
    return all(k <= len(train) for train, _ in validation.splits) and supports_fast_path(validation)


class KNNCriterion:
    """KNN's mean accuracy or AUC over the splits, with any scaler fitted per split.

    Ties in distance go to the lowest row index; a tied vote goes to the first class.
    """

    def __init__(self, validation: CrossValidation, n_jobs: int) -> None:
        estimator, X, y, splits, self.scoring = validation
        *scalers, model = get_pipeline_steps(estimator)
        self.k = int(model.n_neighbors)
        self.n_jobs = n_jobs
        self.columns = np.ascontiguousarray(X.T, np.float64)
        labels, class_indices = np.unique(y, return_inverse=True)
        self.n_classes = len(labels)
        # The smallest dtype that holds _find_majority_class's sums gives the most SIMD lanes.
        self.classes = class_indices.astype(np.min_scalar_type(-(self.k + 1) * self.n_classes))
        self.is_training = np.zeros((len(splits), len(X) + 1), bool)  # last column: tile padding
        for fold, (train, _) in enumerate(splits):
            self.is_training[fold, train] = True
        self.scales: Floats = np.ones((len(splits), X.shape[1]))
        if scalers and scalers[0].with_std:
            self.scales = safe_divide(
                1, _compute_training_stds(self.columns.T, self.is_training[:, :-1])
            )
        self.test_rows = np.concatenate([test for _, test in splits])
        self.n_tests = np.array([len(test) for _, test in splits])
        self.folds = np.repeat(np.arange(len(splits)), self.n_tests)

    def _aggregate_votes(self, neighbors: Ints) -> Ints:
        """The votes for class 1 if the score is an AUC, or else the predicted class."""
        votes = self.classes.take(neighbors).transpose(2, 0, 1).copy()  # rank, test row, subset
        if self.scoring == "roc_auc":
            return votes.sum(axis=0)
        return _find_majority_class(votes, self.n_classes)

    def _predict_single_features(self, features: list[int]) -> Ints:
        def predict_block(block: slice) -> Ints:
            columns = self.columns[features[block]]  # a single feature needs no scaling
            args = self.test_rows, self.folds, self.is_training, self.k
            return self._aggregate_votes(search_1d(columns, columns.argsort(), *args))

        row_cost = 2 * len(self.test_rows)
        return np.hstack(map_blocks(predict_block, len(features), row_cost, self.n_jobs))

    def _predict_candidates(self, subset: list[int], candidates: list[int], add: bool) -> Ints:
        tiles = build_tiles(self.columns[subset], self.columns[candidates])
        scales = self.scales.take(subset, 1), self.scales.take(candidates, 1)
        positions = tiles.rows.argsort(axis=None)[self.test_rows]

        def predict_block(block: slice) -> Ints:
            folds = self.folds[block]
            keys = np.full((len(folds), len(candidates), self.k), INFINITY_KEY)
            search_tiles(tiles, add, positions[block], folds, *scales, self.is_training, keys)
            return self._aggregate_votes(keys & make_row_mask(tiles.rows.size))

        row_cost = 8 * (len(subset) + len(candidates))  # so that a block takes a few milliseconds
        return np.concatenate(map_blocks(predict_block, len(self.test_rows), row_cost, self.n_jobs))

    def __call__(self, subset: Sequence[int], candidates: Sequence[int], add: bool) -> Floats:
        y_true = self.classes[self.test_rows]
        if subset:
            y_pred = self._predict_candidates(list(subset), list(candidates), add)
        else:
            y_pred = self._predict_single_features(list(candidates))
        if self.scoring == "roc_auc":
            fold_masks = [self.folds == fold for fold in range(len(self.n_tests))]
            aucs = [_compute_auc(y_pred[mask], y_true[mask] == 1, self.k) for mask in fold_masks]
            return np.mean(aucs, axis=0)
        return np.average(y_pred == y_true[:, None], axis=0, weights=1 / self.n_tests[self.folds])
