"""The base class of the nearest-neighbour classifiers."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from vibrolab._arrays import Array, Floats, Ints
from vibrolab._nearest import compute_vote_fractions
from vibrolab._validation import is_label_vector, validate_table


class BaseNeighborsClassifier(ClassifierMixin, BaseEstimator):
    """A majority vote of the ``n_neighbors_`` nearest training rows, by a subclass's distance.

    Rows are classified in blocks, so memory does not grow with the product of the two sizes.
    """

    n_neighbors_: int

    def _encode_labels(self, y: Array) -> None:
        if not is_label_vector(y):
            check_classification_targets(y)
        self.classes_, self._y_encoded = np.unique(y, return_inverse=True)

    def _find_neighbors(self, rows: Floats) -> tuple[Floats, Ints]:
        """:meth:`kneighbors`, for rows that have been validated."""
        raise NotImplementedError

    def kneighbors(self, X: ArrayLike) -> tuple[Floats, Ints]:
        """The distances to, and indices of, each row's nearest training rows, nearest first."""
        check_is_fitted(self)
        return self._find_neighbors(validate_table(self, X, reset=False))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's fraction of the votes."""
        _, neighbors = self.kneighbors(X)
        return compute_vote_fractions(self._y_encoded[neighbors], len(self.classes_))

    def predict(self, X: ArrayLike) -> Array:
        """The class with the most votes; of tied classes, the first in ``classes_``."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]
