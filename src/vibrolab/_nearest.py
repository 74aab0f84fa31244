"""Nearest-neighbour search: distance matrices, the k smallest entries per row, and class votes.

The two loops are compiled because SciPy's ``cdist`` and NumPy's ``argpartition`` would double the
run time of the classifiers of chapters 7 and 8, and leave tie-breaking unspecified.
"""

from collections.abc import Callable

import numpy as np
from sklearn.neighbors import NearestNeighbors

from vibrolab._arrays import Floats, Ints, map_blocks
from vibrolab._kernel import kernel

_MAX_BRUTE_FORCE_ROWS = 1000  # up to here, all distances cost less than building a search tree
_BLOCK_SIZE_FACTOR = 4  # a distance matrix is one array, whereas other blockwise work holds several
_TILE_WIDTH = 1024  # columns that stay in the CPU cache during a pass over the rows


@kernel
def compute_squared_distances(rows: Floats, columns: Floats, weights: Floats) -> Floats:
    """The sum of w * (a - b)**2 from each row to each column.

    Unlike the usual matrix product, it is exactly 0 for equal points and the same in any batch.
    """
    out = np.zeros((len(rows), columns.shape[1]))
    for start in range(0, columns.shape[1], _TILE_WIDTH):
        for i in range(len(rows)):
            total = out[i, start : start + _TILE_WIDTH]
            for feature in range(len(weights)):
                row_value = rows[i, feature]
                weight = weights[feature]
                column_values = columns[feature, start : start + _TILE_WIDTH]
                for j in range(total.size):
                    total[j] += weight * (row_value - column_values[j]) ** 2
    return out


@kernel
def find_k_smallest(matrix: Floats, k: int) -> tuple[Floats, Ints]:
    """The ``k`` smallest entries of each row, ascending, and their columns.

    Ties are broken in favour of the lowest column index.
    """
    values = np.empty((len(matrix), k))
    columns = np.empty((len(matrix), k), np.intp)
    for i in range(len(matrix)):
        row = matrix[i]
        kth_smallest = np.inf
        for j in range(row.size):
            if row[j] < kth_smallest or j < k:
                rank = min(j, k - 1)
                while rank and row[j] < values[i, rank - 1]:
                    values[i, rank] = values[i, rank - 1]
                    columns[i, rank] = columns[i, rank - 1]
                    rank -= 1
                values[i, rank] = row[j]
                columns[i, rank] = j
                kth_smallest = values[i, k - 1]
    return values, columns


def map_matrix_blocks[T](function: Callable[[slice], T], n_rows: int, n_columns: int) -> list[T]:
    """Call ``function`` on consecutive row slices of an ``(n_rows, n_columns)`` distance matrix."""
    return map_blocks(function, n_rows, n_columns // _BLOCK_SIZE_FACTOR)


def find_nearest_blockwise(
    compute_block: Callable[[slice], Floats], n_rows: int, n_columns: int, k: int
) -> tuple[Floats, Ints]:
    """:func:`find_k_smallest` of a matrix that is computed blockwise and never stored in full."""
    blocks = map_matrix_blocks(lambda s: find_k_smallest(compute_block(s), k), n_rows, n_columns)
    values, columns = zip(*blocks, strict=True)
    return np.concatenate(values), np.concatenate(columns)


def find_nearest_neighbors(X: Floats, n_neighbors: int) -> tuple[Floats, Ints]:
    """Distances to, and indices of, each row's nearest other rows (all of them, if too few)."""
    k = min(n_neighbors, len(X) - 1)
    if len(X) > _MAX_BRUTE_FORCE_ROWS:
        return NearestNeighbors(n_neighbors=k).fit(X - X.mean(axis=0)).kneighbors()
    squared = compute_squared_distances(np.ascontiguousarray(X), X.T.copy(), np.ones(X.shape[1]))
    np.fill_diagonal(squared, np.inf)
    squared, neighbors = find_k_smallest(squared, k)
    return np.sqrt(squared), neighbors


def compute_vote_fractions(neighbor_classes: Ints, n_classes: int) -> Floats:
    """Each class's fraction of the votes, for class indices of shape ``(n_rows, n_neighbors)``."""
    n_rows, k = neighbor_classes.shape
    bins = neighbor_classes + n_classes * np.arange(n_rows)[:, None]
    return np.bincount(bins.ravel(), minlength=n_rows * n_classes).reshape(n_rows, n_classes) / k
