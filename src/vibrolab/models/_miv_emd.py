"""KNN with mean impact values and the earth mover's distance (JoVE, 2026, doi:10.3791/70568)."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from vibrolab._arrays import Floats, Ints, as_signal, check_choice, check_count, check_positive
from vibrolab._nearest import (
    compute_squared_distances,
    compute_vote_fractions,
    find_k_smallest,
    find_nearest_blockwise,
    map_matrix_blocks,
)
from vibrolab._splits import Split, list_splits
from vibrolab._validation import validate_labelled_table
from vibrolab.models._emd import EMDMetric, normalize_histograms
from vibrolab.models._miv import mean_impact_values
from vibrolab.models._voting import BaseNeighborsClassifier


def _compute_euclidean(rows: Floats, columns: Floats, weights: Floats) -> Floats:
    squared = compute_squared_distances(rows, columns, weights)
    return np.sqrt(squared, out=squared)


def _normalize_rows(X: Floats) -> Floats:
    """Each row, scaled to sum to 1. A row of zeros becomes uniform, with a warning."""
    is_zero = ~X.any(axis=1, keepdims=True)
    histograms = normalize_histograms(np.where(is_zero, 1.0, X), "X")
    if is_zero.any():
        warnings.warn(
            f"Row {is_zero.argmax()} of X has zero mass (an all-zero segment?); the earth "
            "mover's distance treats it as a uniform histogram.",
            stacklevel=3,
        )
    return histograms


class MIVEMDClassifier(BaseNeighborsClassifier):
    """KNN by a weighted Euclidean distance plus lambda times the earth mover's distance (EMD).

    Rows are histograms, such as relative wavelet-packet energies in frequency order. For the EMD
    each is normalised to sum to 1. Negative mass is an error. A row of zeros, which scikit-learn
    requires a classifier to accept, is treated as uniform, with a warning. Where ``n_neighbors`` or
    ``emd_weight`` lists several values, cross-validation inside the training data selects among
    them; ties go to the first.

    The distance is ``sqrt(sum(w * (p - q)**2)) + lambda * EMD(p, q)``.

    Parameters
    ----------
    n_neighbors : int or sequence of int
        K, the number of neighbours that vote.
    emd_weight : float or sequence of float
        Lambda.
    feature_weights : "miv", "uniform" or array_like
        Weights inside the square root, scaled to sum to 1.
    regressor : estimator, optional
        For :func:`mean_impact_values`.
    cost : array_like of shape (n_features, n_features), optional
        The EMD's ground cost; see :func:`emd_matrix`.
    cv : int, splitter or iterable of (train, test)
        An integer gives unshuffled stratified folds that never split one of ``fit``'s ``groups``.

    Attributes
    ----------
    n_neighbors_ : int
        The selected K.
    emd_weight_ : float
        The selected lambda.
    feature_weights_ : ndarray of shape (n_features,)
        The normalised feature weights.
    cv_scores_ : ndarray of shape (n_emd_weights, n_neighbor_counts) or None
        The inner accuracies, if there were several candidates. They are optimistic, since the
        feature weights were fitted on all training rows; score the fitted model on held-out rows.

    References
    ----------
    doi:10.3791/70568; chapter 7.

    Examples
    --------
    The query shares no band with either row, so only the EMD can tell which is nearer.

    >>> model = MIVEMDClassifier(1, emd_weight=0.5, feature_weights="uniform")
    >>> model.fit([[1, 0, 0, 0], [0, 0, 0, 1]], ["low", "high"]).kneighbors([[0, 0, 1, 0]])[1]
    array([[1]])
    """

    def __init__(
        self,
        n_neighbors: int | Sequence[int] = (1, 3, 5, 7, 9),
        *,
        emd_weight: float | Sequence[float] = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1),
        feature_weights: Literal["miv", "uniform"] | ArrayLike = "miv",
        regressor: BaseEstimator | None = None,
        cost: ArrayLike | None = None,
        cv: Any = 5,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.emd_weight = emd_weight
        self.feature_weights = feature_weights
        self.regressor = regressor
        self.cost = cost
        self.cv = cv

    def _compute_feature_weights(self, X: Floats) -> Floats:
        if not isinstance(self.feature_weights, str):
            weights = as_signal(self.feature_weights, "feature_weights")
            if weights.shape != X.shape[1:] or weights.min() < 0:
                raise ValueError(f"feature_weights={weights} must be {X.shape[1]} values >= 0.")
        elif check_choice(self.feature_weights, "feature_weights", ["miv", "uniform"]) == "miv":
            weights = mean_impact_values(X, self._y_encoded, self.regressor)
        else:
            weights = np.ones(X.shape[1])
        return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the weights, then select K and lambda. ``groups`` is passed to the splitter."""
        data, labels = validate_labelled_table(self, X, y, ensure_min_features=2)
        self._encode_labels(labels)  # sets classes_, and each row's index into it
        ks = [check_count(k, "n_neighbors") for k in np.ravel(self.n_neighbors)]
        lambdas = [check_positive(w, "emd_weight", zero=True) for w in np.ravel(self.emd_weight)]
        if not ks or not lambdas or min(ks) > len(data):
            raise ValueError(
                f"emd_weight={self.emd_weight} and n_neighbors={self.n_neighbors} must be "
                f"non-empty, with min(n_neighbors) <= n_samples={len(data)}."
            )
        self._emd_metric = EMDMetric(_normalize_rows(data), self.cost)
        self._columns = data.T.copy()  # one sample per column, the distance kernel's layout
        self.feature_weights_ = self._compute_feature_weights(data)
        self.emd_weight_ = lambdas[0]
        self.n_neighbors_ = min(ks)  # the fallback if cross-validation is impossible
        self.cv_scores_ = None
        can_split = np.bincount(self._y_encoded).max() > 1  # some class has two rows
        if can_split and len(ks) * len(lambdas) > 1:
            with warnings.catch_warnings():  # a rare class only adds noise to the selection
                warnings.filterwarnings("ignore", "The least populated class")
                splits = list_splits(self.cv, data, labels, groups)
            scores = [self._score_grid(data, split, lambdas, ks) for split in splits]
            self.cv_scores_ = np.mean(scores, axis=0)
            rounded = self.cv_scores_.round(12)  # so that a tie goes to the first candidate
            best = np.unravel_index(rounded.argmax(), rounded.shape)
            self.emd_weight_ = lambdas[best[0]]
            self.n_neighbors_ = min(ks[best[1]], len(data))
        return self

    def _score_grid(self, X: Floats, split: Split, lambdas: list[float], ks: list[int]) -> Floats:
        """One split's accuracy for every lambda and K; both distances are computed only once."""
        train, test = split
        max_k = min(max(ks), len(train))
        classes = self._y_encoded
        columns = X[train].T.copy()
        emd_metric = EMDMetric(self._emd_metric.targets[train], self.cost)

        def count_correct(block: slice) -> Ints:
            """The number of correct predictions in this block, for each lambda and K."""
            rows = test[block]
            euclidean = _compute_euclidean(X[rows], columns, self.feature_weights_)
            emd = np.zeros_like(euclidean)
            if any(lambdas):
                emd_metric.add_distances(self._emd_metric.targets[rows], emd)
            n_correct = np.empty((len(lambdas), len(ks)), np.intp)
            for i, weight in enumerate(lambdas):
                distances = euclidean + weight * emd  # chapter 7's (2)
                _, nearest = find_k_smallest(distances, max_k)  # indices into train, nearest first
                neighbor_classes = classes[train[nearest]]
                for j, k in enumerate(ks):
                    votes = compute_vote_fractions(neighbor_classes[:, :k], len(self.classes_))
                    n_correct[i, j] = np.count_nonzero(votes.argmax(axis=1) == classes[rows])
            return n_correct

        return np.sum(map_matrix_blocks(count_correct, len(test), len(train)), axis=0) / len(test)

    def _find_neighbors(self, rows: Floats) -> tuple[Floats, Ints]:
        """Distances to, and indices of, the K nearest. The inherited ``predict`` counts votes."""
        histograms = _normalize_rows(rows)

        def compute_block(block: slice) -> Floats:
            euclidean = _compute_euclidean(rows[block], self._columns, self.feature_weights_)
            # Chapter 7's (2): euclidean + lambda * EMD.
            return self._emd_metric.add_distances(histograms[block], euclidean, self.emd_weight_)

        n_train = len(self._y_encoded)
        return find_nearest_blockwise(compute_block, len(rows), n_train, self.n_neighbors_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
