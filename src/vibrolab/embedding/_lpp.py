"""Locality preserving projections (He and Niyogi, 2003), plain and with nearby probability."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, Ints, check_count, check_fraction
from vibrolab._nearest import find_nearest_neighbors
from vibrolab.embedding._graphs import apply_heat_kernel, build_sparse_graph, compute_laplacian_form
from vibrolab.embedding._npd import NearbyProbability
from vibrolab.embedding._projection import LinearEmbedding, compute_column_means, solve_eigenproblem


class LPP(LinearEmbedding):
    """The linear map that keeps neighbours close.

    Two samples are connected if either is among the other's nearest, with a heat-kernel weight.
    Standardise features that have different units first.

    With the weights W and their row sums D, it solves ``X' (D - W) X a = mu X' D X a``.

    Parameters
    ----------
    n_components : int or None
        Directions to keep; None keeps as many as the data span.
    n_neighbors : int
        Neighbours of each sample.
    shrinkage : float or "auto"
        From 0 to 1: regularisation that penalises low-variance directions. "auto" is
        n_features / (n_features + n_samples), which tends to 0 for many samples.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The directions, smoothest first.
    eigenvalues_ : ndarray of shape (n_components,)
        How much each embedding differs between neighbours, relative to its variance.
    graph_ : sparse array of shape (n_samples, n_samples)
        The symmetric edge weights.
    mean_ : ndarray of shape (n_features,)
        The training mean, weighted by each sample's edges.

    References
    ----------
    He and Niyogi (2003); chapter 8.

    Examples
    --------
    The second feature varies less than the first, but it is the one in which neighbours agree.

    >>> rng = np.random.default_rng(0)
    >>> X = np.column_stack([rng.uniform(-4, 4, 400), rng.choice([-1, 1], 400)])
    >>> print(abs(LPP(1).fit(X).components_).argmax())
    1
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        n_neighbors: int = 8,
        shrinkage: float | Literal["auto"] = "auto",
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage

    def _compute_edges(self, X: Floats, k: int) -> tuple[Floats, Ints]:
        distances, neighbors = find_nearest_neighbors(X, k)
        return apply_heat_kernel(distances**2, float(np.mean(distances**2))), neighbors

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Solve ``X' L X a = lambda X' D X a``, for the graph's Laplacian L and degrees D."""
        data, _ = self._validate_fit_input(X)
        n, d = data.shape
        shrinkage = d / (d + n) if self.shrinkage == "auto" else self.shrinkage
        k = min(check_count(self.n_neighbors, "n_neighbors"), n - 1)
        graph = build_sparse_graph(*self._compute_edges(data, k))
        self.graph_ = graph.maximum(graph.T)
        degrees = self.graph_.sum(axis=1)
        self.mean_ = compute_column_means(data)
        self.mean_ += np.average(data - self.mean_, axis=0, weights=degrees)
        data = data - self.mean_
        self.components_, self.eigenvalues_ = solve_eigenproblem(
            compute_laplacian_form(data, self.graph_) / degrees.sum(),
            data.T @ (degrees[:, None] * data) / degrees.sum(),
            self.n_components,
            check_fraction(shrinkage, "shrinkage"),
        )
        return self


class NPDLPP(LPP):
    """LPP whose neighbours are chosen by nearby probability distance; see :func:`log_npd`.

    An edge's weight is ``alpha`` times the heat kernel plus ``1 - alpha`` times the symmetric
    neighbour probability P. This is our reconstruction of a lost equation. Fitting takes quadratic
    time in the number of samples, but only linear memory.

    Parameters
    ----------
    n_components : int or None
        As for :class:`LPP`.
    n_neighbors : int
        The paper's k1. It is also the perplexity.
    alpha : float
        From 0 to 1: the heat kernel's coefficient in the edge weights.
    width : float, optional
        One Gaussian width, lambda, for all samples, instead of a perplexity.
    shrinkage : float or "auto"
        As for :class:`LPP`.

    References
    ----------
    Li and Zhao, as chapter 8 reconstructs it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 192))
    >>> NPDLPP(5).fit(X).transform(X[:3]).shape
    (3, 5)
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        n_neighbors: int = 8,
        alpha: float = 0.5,
        width: float | None = None,
        shrinkage: float | Literal["auto"] = "auto",
    ) -> None:
        super().__init__(n_components, n_neighbors=n_neighbors, shrinkage=shrinkage)
        self.alpha = alpha
        self.width = width

    def _compute_edges(self, X: Floats, k: int) -> tuple[Floats, Ints]:
        alpha = check_fraction(self.alpha, "alpha")
        npd = NearbyProbability(X, k, self.width)
        _, neighbors = npd.find_neighbors(None, k)
        squared = np.column_stack([((X[column] - X) ** 2).sum(axis=1) for column in neighbors.T])
        joint_probability = npd.compute_joint_probability(squared, neighbors)
        similarity = apply_heat_kernel(squared, squared.mean())
        return alpha * similarity + (1 - alpha) * joint_probability, neighbors
