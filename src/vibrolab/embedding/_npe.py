"""Neighbourhood preserving embedding (He, Cai, Yan and Zhang, 2005)."""

from typing import Self

from numpy.typing import ArrayLike

from vibrolab._arrays import check_count, check_fraction, check_positive
from vibrolab.embedding._graphs import build_reconstruction_graph
from vibrolab.embedding._projection import LinearEmbedding, compute_column_means, solve_eigenproblem


class NPE(LinearEmbedding):
    """The linear map that preserves each sample's reconstruction from its neighbours.

    Each embedding has mean 0 and variance 1 on the training data. Neighbours are found by
    Euclidean distance, so standardise features that have different units first.

    With the reconstruction weights W, it solves ``X' (I - W)' (I - W) X a = mu X' X a``.

    Parameters
    ----------
    n_components : int or None
        Directions to keep; None keeps as many as the data span.
    n_neighbors : int
        Neighbours that reconstruct each sample.
    ridge : float
        Regularises the weights, as a fraction of the trace of each neighbourhood's G (chapter 5).
    shrinkage : float
        From 0 to 1: regularisation that penalises low-variance directions. Increase it when there
        are few samples for the number of features. This fraction of X' M X is replaced by a
        multiple of the identity; chapter 5 uses 0.
    supervised : bool
        If labels are passed to ``fit``, take each sample's neighbours from its own class.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The directions, best preserved first.
    eigenvalues_ : ndarray of shape (n_components,)
        Each embedding's reconstruction error, as a fraction of its variance.
    mean_ : ndarray of shape (n_features,)
        The training mean.

    References
    ----------
    He, Cai, Yan and others (2005); chapter 5.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> NPE(n_components=2).fit_transform(X).std(axis=0).round(6)
    array([1., 1.])
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        n_neighbors: int = 10,
        ridge: float = 1e-3,
        shrinkage: float = 0.0,
        supervised: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.ridge = ridge
        self.shrinkage = shrinkage
        self.supervised = supervised

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Solve ``X' M X a = mu X' X a``, with ``M = (I - W)' (I - W)``."""
        data, classes = self._validate_fit_input(X, y if self.supervised else None)
        self.mean_ = compute_column_means(data)
        data = data - self.mean_
        k = check_count(self.n_neighbors, "n_neighbors")
        ridge = check_positive(self.ridge, "ridge")
        W = build_reconstruction_graph(data, k, ridge, classes)
        residuals = data - W @ data  # (I - W) X, so its Gram matrix is X' M X
        self.components_, self.eigenvalues_ = solve_eigenproblem(
            residuals.T @ residuals / len(data),
            data.T @ data / len(data),
            self.n_components,
            check_fraction(self.shrinkage, "shrinkage"),
        )
        return self
