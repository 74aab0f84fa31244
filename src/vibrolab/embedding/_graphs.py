"""Neighbour graphs, as sparse matrices: row i holds the weights of i's neighbours."""

import numpy as np
from scipy import sparse

from vibrolab._arrays import Array, Floats, Ints, map_blocks
from vibrolab._nearest import find_nearest_neighbors


def build_sparse_graph(weights: Floats, neighbors: Ints) -> sparse.csr_array:
    """The matrix with ``weights[i, k]`` at row i and column ``neighbors[i, k]``."""
    n, k = neighbors.shape
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), k * np.arange(n + 1)), (n, n))


def solve_barycenter_weights(offsets: Floats, ridge: float) -> Floats:
    """Weights that sum to 1 and best reconstruct a point from ``(..., k, d)`` neighbour offsets.

    The ridge, a fraction of the local Gram matrix's trace, keeps the weights defined when there
    are more neighbours than dimensions, or neighbours that coincide.
    """
    gram = offsets @ offsets.mT
    trace = np.linalg.trace(gram)[..., None, None]
    gram = gram / np.where(trace > 0, trace, 1) + ridge * np.eye(gram.shape[-1])
    weights = np.linalg.solve(gram, np.ones(gram.shape[-1]))
    return weights / weights.sum(axis=-1, keepdims=True)


def build_reconstruction_graph(
    X: Floats, n_neighbors: int, ridge: float, classes: Array | None = None
) -> sparse.csr_array:
    """The weight matrix W that minimises the reconstruction error of each row of ``X - W @ X``.

    With ``classes``, a row's neighbours come from its own class.
    """
    if classes is not None:
        class_indices = [np.flatnonzero(classes == label) for label in np.unique(classes)]
        graphs = [build_reconstruction_graph(X[rows], n_neighbors, ridge) for rows in class_indices]
        inverse_order = np.argsort(np.concatenate(class_indices))
        return sparse.block_diag(graphs, format="csr")[inverse_order][:, inverse_order]
    if len(X) == 1:
        return sparse.eye_array(1, format="csr")
    _, neighbors = find_nearest_neighbors(X, n_neighbors)
    weights = map_blocks(
        lambda rows: solve_barycenter_weights(X[neighbors[rows]] - X[rows, None], ridge),
        len(X),
        neighbors.shape[1] * max(X.shape[1], neighbors.shape[1]),
    )
    return build_sparse_graph(np.concatenate(weights), neighbors)


def apply_heat_kernel(squared_distances: Floats, scale: float) -> Floats:
    """The similarity ``exp(-d**2 / scale)``, where ``scale`` is a mean squared distance."""
    return np.exp(squared_distances * (-1 / scale if scale else 0))


def compute_laplacian_form(
    X: Floats, graph: Array | sparse.csr_array, rows: slice = slice(None)
) -> Floats:
    """X' L X for a symmetric graph: a'(X' L X)a is half the sum of w_ij (y_i - y_j)**2, y = X a.

    If ``graph`` holds only these ``rows`` of the weights, the result is their part of the sum.
    """
    return X[rows].T @ (graph.sum(axis=1)[:, None] * X[rows] - graph @ X)
