"""Class-reference NPE (Liu, Sun and Li), as we reconstruct it: most of its equations are lost."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Array, Floats, check_choice, check_fraction, map_blocks, safe_divide
from vibrolab._nearest import compute_squared_distances
from vibrolab.embedding._graphs import (
    apply_heat_kernel,
    compute_laplacian_form,
    solve_barycenter_weights,
)
from vibrolab.embedding._projection import LinearEmbedding, compute_column_means, solve_eigenproblem

_RIDGE = 0.1  # large, since a sample may have far more neighbours than features
_MIN_EIGENVALUE = 1e-6  # mu; bounds the scaling of a direction in which the classes collapse
# Every pair of samples is compared; reconstruction also solves a large system for each sample.
_MAX_SAMPLES = {"similarity": 5000, "reconstruction": 1000}


def resolve_reference_class(labels: Array, reference: Any) -> Any:
    """Return ``reference``; by default "healthy" or "normal" if present, else the largest class."""
    classes, counts = np.unique(labels, return_counts=True)
    if reference is not None:
        return check_choice(reference, "reference", classes.tolist())
    healthy = [label for label in classes if str(label).lower() in ("healthy", "normal")]
    return healthy[0] if healthy else classes[counts.argmax()]


def _compute_reference_scatter(X: Floats, is_reference: Array) -> Floats:
    """S with labels, chapter 9's (2): the other classes' scatter about the reference's mean."""
    offsets = X[~is_reference] - X[is_reference].mean(axis=0)
    return offsets.T @ offsets / len(offsets)


def _compute_non_neighbor_scatter(X: Floats, is_neighbor: Array) -> Floats:
    """S without labels: the sum of ``(x_i - x_j)(x_i - x_j)' / n**2`` over non-neighbour pairs.

    ``is_neighbor[i, j]`` is True if j is a neighbour of i. A pair is included, once, if neither
    sample is the other's neighbour. Expanded, the sum is the Laplacian form ``X' (D - A) X``,
    where A marks the included pairs and D holds its row sums.
    """
    n = len(X)

    def compute_block(rows: slice) -> Floats:
        is_non_neighbor = ~is_neighbor[rows] & ~is_neighbor.T[rows]
        return compute_laplacian_form(X, is_non_neighbor, rows)

    return np.sum(map_blocks(compute_block, n_rows=n, row_size=n), axis=0) / n**2


class CRNPE(LinearEmbedding):
    """Preserve neighbourhoods while maximising scatter about a reference class or between samples.

    A sample's neighbours are all samples with above-average similarity to it, so there is no
    ``n_neighbors``. With labels, neighbours must be of the same class, and the projection maximises
    the other classes' scatter about the reference class's mean. Without labels, it maximises the
    scatter of all non-neighbour pairs.

    Each direction is scaled to unit reconstruction error, so that the most discriminative
    directions also have the largest weight in a distance.

    It compares every pair, so it takes at most 5,000 samples (1,000 with reconstruction weights).

    The directions solve ``C a = mu (C + S) a``, smallest mu first: C is the error in reconstructing
    samples from their neighbours, and S is the scatter.

    Parameters
    ----------
    n_components : int or None
        Directions to keep; None keeps as many as the data span.
    supervised : bool
        Use the labels, if any are passed to ``fit``.
    reference : label, optional
        By default "healthy" or "normal" if there is such a class, and otherwise the largest.
    weights : {"similarity", "reconstruction"}
        Reconstruct a sample as the similarity-weighted mean of its neighbours, or by NPE's weights.
    shrinkage : float or "auto"
        From 0 to 1: the coefficient in chapter 9's (4), which regularises C against overfitting.
        "auto" is n_features / (n_features + n_samples), which tends to 0 for many samples. With 0
        and few samples, several directions can have zero error; rounding then determines the order.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The directions, best first.
    eigenvalues_ : ndarray of shape (n_components,)
        Each direction's mu: reconstruction error, after shrinkage, over error plus scatter.
        Lower is better.
    mean_ : ndarray of shape (n_features,)
        The training mean.

    References
    ----------
    Liu, Sun and Li, as chapter 9 reconstructs it.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).normal(size=(200, 6)), np.arange(200) % 2
    >>> X[y == 1, 4] += 3
    >>> print(abs(CRNPE(1).fit(X, y).components_).argmax())
    4
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        supervised: bool = True,
        reference: Any = None,
        weights: Literal["similarity", "reconstruction"] = "similarity",
        shrinkage: float | Literal["auto"] = "auto",
    ) -> None:
        self.n_components = n_components
        self.supervised = supervised
        self.reference = reference
        self.weights = weights
        self.shrinkage = shrinkage

    def _compute_residuals(self, X: Floats, labels: Array | None) -> tuple[Floats, Array]:
        """Return the residuals (I - W) X, 0 for an isolated sample, and the neighbour mask."""
        n = len(X)
        columns = X.T.copy()
        residuals = np.zeros_like(X)
        neighbor_mask = np.empty((n, n), bool)
        classes = np.zeros(n) if labels is None else np.unique(labels, return_inverse=True)[1]
        # This is sigma**2. Over all pairs, the mean squared distance is twice the total variance.
        mean_squared_distance = 2 * float(X.var(axis=0).sum())
        equal_weights = np.ones(X.shape[1])

        def reconstruct_block(rows: slice) -> None:
            squared = compute_squared_distances(X[rows], columns, equal_weights)
            similarity = apply_heat_kernel(squared, mean_squared_distance)  # exp(-d**2 / sigma**2)
            np.fill_diagonal(similarity[:, rows], 0)
            average = similarity.sum(axis=1, keepdims=True) / (n - 1)
            is_neighbor = (similarity > average) & (classes[rows, None] == classes)
            neighbor_mask[rows] = is_neighbor
            if self.weights == "similarity":
                similarity *= is_neighbor
                total = similarity.sum(axis=1, keepdims=True)
                reconstructed = safe_divide(similarity @ X, total)  # a division, with x / 0 = 0
                residuals[rows] = np.where(total > 0, X[rows] - reconstructed, 0)
                return
            # Chapter 5's least-squares weights instead, with a ridge that keeps them solvable.
            # They sum to 1, so the weighted sum of the offsets is the residual.
            for i in rows.start + np.flatnonzero(is_neighbor.any(axis=1)):
                offsets = X[i] - X[neighbor_mask[i]]
                residuals[i] = solve_barycenter_weights(offsets, _RIDGE) @ offsets

        map_blocks(reconstruct_block, n_rows=n, row_size=n)
        return residuals, neighbor_mask

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Solve chapter 9's (3), ``C a = mu (C + S) a``."""
        data, labels = self._validate_fit_input(X, y if self.supervised else None)
        n, m = data.shape
        if n > (limit := _MAX_SAMPLES[check_choice(self.weights, "weights", _MAX_SAMPLES)]):
            raise ValueError(f"weights={self.weights!r} allows at most {limit} samples; X has {n}.")
        self.mean_ = compute_column_means(data)
        data = data - self.mean_
        residuals, is_neighbor = self._compute_residuals(data, labels)
        if labels is None or (labels == labels[0]).all():  # a single class has no reference scatter
            scatter = _compute_non_neighbor_scatter(data, is_neighbor)
        else:
            reference = resolve_reference_class(labels, self.reference)
            scatter = _compute_reference_scatter(data, labels == reference)
        # C / (C + S) has the same optimal directions as C / S, but its denominator has the rank of
        # the data even when the other classes have fewer samples than there are features.
        cost = residuals.T @ residuals / n  # C: chapter 9's (1)
        # Shrinkage is chapter 9's (4). It changes C on the left of (3), and not on the right.
        shrinkage = m / (m + n) if self.shrinkage == "auto" else self.shrinkage
        # This is eigh(C, C + S) with that change, and it also handles a singular C + S.
        directions, self.eigenvalues_ = solve_eigenproblem(
            cost, cost + scatter, self.n_components, check_fraction(shrinkage, "shrinkage")
        )
        # Each direction has a' (C + S) a = 1, so this makes a' C a = 1, for the shrunken C.
        self.components_ = directions / np.sqrt(self.eigenvalues_.clip(_MIN_EIGENVALUE))[:, None]
        return self
