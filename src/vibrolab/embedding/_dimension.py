"""Intrinsic dimension estimation."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from vibrolab._arrays import check_count
from vibrolab._nearest import find_nearest_neighbors


def intrinsic_dimension(X: ArrayLike, n_neighbors: int = 10) -> float:
    """The maximum-likelihood dimension, from the growth of the neighbour count with distance.

    In d dimensions the count within radius r grows as r**d, so log(r_k / r_j) has mean 1 / d. The
    estimate is one over the mean of that logarithm, over all rows and all j below k. Repeated rows
    count once. It is biased low when the dimension is high and the samples are few.

    Returns
    -------
    float

    References
    ----------
    Chapter 8.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> round(intrinsic_dimension(rng.uniform(size=(1000, 2)) @ rng.normal(size=(2, 30))))
    2
    """
    distinct = np.unique(check_array(X, dtype=np.float64), axis=0)
    if len(distinct) < 3:
        raise ValueError(f"X has {len(distinct)} distinct rows; at least 3 are required.")
    radii, _ = find_nearest_neighbors(distinct, check_count(n_neighbors, "n_neighbors", minimum=2))
    radii = radii[radii[:, 0] > 0]
    return 1 / max(float(np.log(radii[:, -1:] / radii[:, :-1]).mean()), 1 / distinct.shape[1])
