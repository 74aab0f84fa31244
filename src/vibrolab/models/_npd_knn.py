"""KNN by nearby probability distance (Li and Zhao)."""

from typing import Self

from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, Ints, check_count
from vibrolab._validation import validate_labelled_table
from vibrolab.embedding import NearbyProbability
from vibrolab.models._voting import BaseNeighborsClassifier


class NPDKNNClassifier(BaseNeighborsClassifier):
    """KNN that prefers mutual neighbours: those likely to select the query as their neighbour.

    The distance is our reconstruction; see :func:`vibrolab.embedding.log_npd`. ``kneighbors``
    reports its logarithm. No prediction depends on which other rows are in the batch.

    Parameters
    ----------
    n_neighbors : int
        The paper's k2: the number of neighbours that vote, or all training rows if there are fewer.
    perplexity : float, optional
        The effective number of neighbours of each sample's Gaussian; by default ``n_neighbors``.
    width : float, optional
        One Gaussian width, lambda, for all samples, instead of a perplexity.

    References
    ----------
    Li and Zhao, as chapter 8 reconstructs it.

    Examples
    --------
    Plain KNN would predict "tight", whose edge is nearer.

    >>> X = [[0.0], [0.01], [0.02], [0.03], [2.1], [4.0], [6.0], [8.0]]
    >>> model = NPDKNNClassifier(1, perplexity=3).fit(X, ["tight"] * 4 + ["loose"] * 4)
    >>> print(model.predict([[1.0]]))
    ['loose']
    """

    def __init__(
        self, n_neighbors: int = 8, *, perplexity: float | None = None, width: float | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.perplexity = perplexity
        self.width = width

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Calibrate the Gaussian of each training row."""
        data, labels = validate_labelled_table(self, X, y, ensure_min_samples=2)
        self._encode_labels(labels)
        self.n_neighbors_ = min(check_count(self.n_neighbors, "n_neighbors"), len(data))
        perplexity = self.n_neighbors_ if self.perplexity is None else self.perplexity
        self._npd = NearbyProbability(data, perplexity, self.width)
        return self

    def _find_neighbors(self, rows: Floats) -> tuple[Floats, Ints]:
        return self._npd.find_neighbors(rows, self.n_neighbors_)
