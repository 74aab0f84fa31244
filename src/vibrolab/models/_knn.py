"""Euclidean KNN, the baseline for the other nearest-neighbour classifiers."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from vibrolab._arrays import Floats, Ints, check_choice, check_count
from vibrolab._nearest import compute_squared_distances, find_nearest_blockwise
from vibrolab._validation import validate_labelled_table
from vibrolab.models._voting import BaseNeighborsClassifier

_LEAF_SIZE = 32  # rows; about scikit-learn's, and faster than SciPy's 10 at 16 features


class KNNClassifier(BaseNeighborsClassifier):
    """A majority vote of the nearest training rows, by ``sqrt(sum((a - b)**2))``.

    It predicts what scikit-learn's ``KNeighborsClassifier`` does, ties in distance aside, with far
    less overhead on a small table.

    Parameters
    ----------
    n_neighbors : int
        The number of neighbours that vote, or all training rows if there are fewer.
    algorithm : {"brute", "kd_tree"}
        Compare every pair, or search a k-d tree along the principal axes. The tree is faster for
        thousands of rows whose features are few or strongly correlated.

    References
    ----------
    Chapter 6.

    Examples
    --------
    >>> KNNClassifier(1).fit([[0.0], [1.0]], ["low", "high"]).predict([[0.7]]).tolist()
    ['high']
    """

    def __init__(
        self, n_neighbors: int = 5, *, algorithm: Literal["brute", "kd_tree"] = "brute"
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the training rows."""
        data, labels = validate_labelled_table(self, X, y)
        self._encode_labels(labels)
        self.n_neighbors_ = min(check_count(self.n_neighbors, "n_neighbors"), len(data))
        if check_choice(self.algorithm, "algorithm", ["brute", "kd_tree"]) == "brute":
            self._columns = data.T.copy()
            return self
        self._mean = data.mean(axis=0)
        centered = data - self._mean
        _, self._axes = np.linalg.eigh(centered.T @ centered)  # a rotation preserves distances
        self._tree = KDTree(centered @ self._axes, _LEAF_SIZE, balanced_tree=False)
        return self

    def _find_neighbors(self, rows: Floats) -> tuple[Floats, Ints]:
        if self.algorithm == "kd_tree":
            ranks = range(1, self.n_neighbors_ + 1)
            return self._tree.query((rows - self._mean) @ self._axes, ranks)
        n_features, n_training_rows = self._columns.shape

        def compute_block(block: slice) -> Floats:
            return compute_squared_distances(rows[block], self._columns, np.ones(n_features))

        squared, indices = find_nearest_blockwise(
            compute_block, len(rows), n_training_rows, self.n_neighbors_
        )
        return np.sqrt(squared), indices
