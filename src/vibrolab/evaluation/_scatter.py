"""Class separability of an embedding: within-class and between-class scatter."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from vibrolab._scatter import compute_feature_scatter, compute_scatter_ratio


class Scatter(NamedTuple):
    """The within-class and between-class scatter of a data set.

    Attributes
    ----------
    within : float
        Mean squared distance of the samples from their class means.
    between : float
        Mean squared distance of the samples' class means from the overall mean.
    ratio : float
        ``between / within``, also called Je. It alone is invariant to the embedding's scale.

    Examples
    --------
    >>> scatter([[0], [2], [4], [6]], ["a", "a", "b", "b"])
    Scatter(within=1.0, between=4.0, ratio=4.0)
    """

    within: float
    between: float
    ratio: float


def scatter(X: ArrayLike, y: ArrayLike) -> Scatter:
    """The traces of the within-class and between-class scatter matrices, and their ratio.

    Returns
    -------
    Scatter

    References
    ----------
    Chapter 8.

    Examples
    --------
    >>> scatter([[0, 0], [0, 2], [6, 0], [6, 2]], [0, 0, 1, 1]).ratio
    9.0
    """
    within, between = (float(variances.sum()) for variances in compute_feature_scatter(X, y))
    return Scatter(within, between, float(compute_scatter_ratio(within, between)))
