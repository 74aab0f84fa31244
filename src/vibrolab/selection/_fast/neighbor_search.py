"""The k nearest training rows under many nearly equal subsets of features, all at once.

Squared distance is a sum of one term per feature. The subsets of a search step share all terms but
one, so the shared part is a lower bound on each subset's distance. The rows are grouped into tiles
that are compact in the shared features, and a subset visits only the tiles whose lower bound is
below its current k-th nearest distance (branch and bound).
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Array, Floats, Ints
from vibrolab._kernel import kernel
from vibrolab.selection._fast.sort_keys import INFINITY_KEY, make_row_mask, pack_key

_TILE_SIZE = 64  # rows; enough to fill the SIMD registers, and few enough for effective pruning


@kernel
def _insert_sorted(key: int, nearest: Ints) -> None:
    """Insert ``key`` into the ascending array ``nearest``, discarding the largest key."""
    for rank in range(len(nearest)):
        current = nearest[rank]
        nearest[rank] = min(current, key)
        key = max(current, key)


@kernel
def search_1d(
    columns: Floats, orders: Ints, test_rows: Ints, folds: Ints, is_training: Array, k: int
) -> Ints:
    """Neighbours by each column alone, (n_tests, n_columns, k). ``orders`` sorts each column."""
    n_columns, n_rows = columns.shape
    mask = make_row_mask(n_rows)
    values = np.empty(n_rows)
    position = np.empty(n_rows, np.intp)
    neighbors = np.empty((len(test_rows), n_columns, k), np.intp)
    nearest = np.empty(k, np.int64)
    for c in range(n_columns):
        order = orders[c]
        for j in range(n_rows):
            values[j] = columns[c, order[j]]
            position[order[j]] = j
        for q in range(len(test_rows)):
            nearest[:] = INFINITY_KEY
            origin = position[test_rows[q]]
            for step in -1, 1:
                j = origin + 1 if step > 0 else origin
                while 0 <= j < n_rows:
                    key = pack_key((values[j] - values[origin]) ** 2, order[j], mask)
                    if key & ~mask > nearest[k - 1]:
                        break
                    if is_training[folds[q], order[j]]:
                        _insert_sorted(key, nearest)
                    j += step
            for rank in range(k):
                neighbors[q, c, rank] = nearest[rank] & mask
    return neighbors


class Tiles(NamedTuple):
    """The rows, in groups of 64 that lie close together: the leaves of a k-d tree."""

    rows: Ints  # (tile, slot); row indices, with the last tile padded by n_rows
    shared: Floats  # (tile, feature, slot)
    candidates: Floats
    box_min: Floats  # (shared feature, tile)
    box_max: Floats


def build_tiles(shared: Floats, candidates: Floats) -> Tiles:
    """Bisect the rows along each shared feature in turn. Both arrays are (n_features, n_rows)."""
    n_rows = shared.shape[1]
    rows = np.arange(n_rows)
    half = 2 ** (n_rows - 1).bit_length() // 2  # the largest power of two below n_rows
    features = cycle(shared)
    while half >= _TILE_SIZE:
        values = next(features)
        for start in range(0, n_rows - half, 2 * half):
            node = rows[start : start + 2 * half]
            node[:] = node[values[node].argpartition(half)]
        half //= 2
    slots = np.append(rows, np.full(-n_rows % _TILE_SIZE, n_rows)).reshape(-1, _TILE_SIZE)
    shared = shared.take(slots, 1, mode="clip")
    candidates = candidates.take(slots, 1, mode="clip")
    by_tile = shared.swapaxes(0, 1).copy(), candidates.swapaxes(0, 1).copy()
    return Tiles(slots, *by_tile, shared.min(axis=2), shared.max(axis=2))


@kernel
def _compute_lower_bounds(
    points: Floats, query: Floats, scales: Floats, add: bool, sums: Floats
) -> None:
    """Sum the shared terms in ``sums[0]``; when removing, keep the largest in ``sums[1]``.

    ``sums[0]`` is then a lower bound for any removal. This also avoids catastrophic cancellation
    when a large term is subtracted from the full sum.
    """
    sums[:] = 0
    for s in range(len(points)):
        value = query[s]
        scale = scales[s]
        for j in range(points.shape[1]):
            term = (scale * (points[s, j] - value)) ** 2
            if add:
                sums[0, j] += term
            else:
                largest = sums[1, j]
                sums[0, j] += min(term, largest)
                sums[1, j] = max(term, largest)


@kernel
def _find_next_key(keys: Ints, bound: int) -> int:
    next_key = INFINITY_KEY
    for j in range(len(keys)):
        next_key = min(next_key, keys[j] if keys[j] > bound else INFINITY_KEY)
    return next_key


@kernel
def search_tiles(
    tiles: Tiles,
    add: bool,
    positions: Ints,
    folds: Ints,
    shared_scales: Floats,
    candidate_scales: Floats,
    is_training: Array,
    nearest: Ints,
) -> None:
    """Fill ``nearest``, of shape (n_tests, n_candidates, k), with the k smallest sort keys.

    It must initially hold ``INFINITY_KEY``. Each candidate feature in turn is added or removed.
    ``positions`` indexes the test rows in the flattened tiles. The scales multiply the features,
    and have one row per fold.
    """
    k = nearest.shape[2]
    rows, shared, candidates, box_min, box_max = tiles
    n_tiles, n_candidates, n_slots = candidates.shape
    mask = make_row_mask(rows.size)
    query = np.empty(len(box_min))
    closest = np.empty(box_min.shape)  # each bounding box's nearest point to the query
    tile_bounds = np.empty((2, n_tiles))
    bounds = np.empty((2, n_slots))
    keys = np.empty(n_slots, np.int64)
    for q in range(len(positions)):
        query_tile, slot = divmod(positions[q], n_slots)
        fold = folds[q]
        scales = shared_scales[fold]
        for s in range(len(query)):
            query[s] = shared[query_tile, s, slot]
            for tile in range(n_tiles):
                closest[s, tile] = min(max(query[s], box_min[s, tile]), box_max[s, tile])
        _compute_lower_bounds(closest, query, scales, add, tile_bounds)
        max_key = INFINITY_KEY
        for step in range(2 * n_tiles):
            tile = query_tile ^ step  # the query's tile first, then ever larger enclosing subtrees
            if tile >= n_tiles or pack_key(tile_bounds[0, tile], 0, mask) > max_key:
                continue
            _compute_lower_bounds(shared[tile], query, scales, add, bounds)
            for j in range(n_slots):
                row = np.uintp(rows[tile, j])
                bounds[0, j] = bounds[0, j] if is_training[fold, row] else np.inf
            min_key = INFINITY_KEY
            for j in range(n_slots):
                min_key = min(min_key, pack_key(bounds[0, j], 0, mask))
            if min_key > max_key:
                continue
            max_key = 0
            for c in range(n_candidates):
                if min_key < nearest[q, c, k - 1]:
                    value = candidates[query_tile, c, slot]
                    scale = candidate_scales[fold, c]
                    key = INFINITY_KEY
                    if add:
                        for j in range(n_slots):
                            term = (scale * (candidates[tile, c, j] - value)) ** 2
                            keys[j] = pack_key(bounds[0, j] + term, rows[tile, j], mask)
                            key = min(key, keys[j])
                    else:  # the largest term, stored separately, replaces the removed term
                        for j in range(n_slots):
                            term = (scale * (candidates[tile, c, j] - value)) ** 2
                            remainder = bounds[1, j] - term if term < bounds[1, j] else 0.0
                            keys[j] = pack_key(bounds[0, j] + remainder, rows[tile, j], mask)
                            key = min(key, keys[j])
                    while key < nearest[q, c, k - 1]:
                        _insert_sorted(key, nearest[q, c])
                        key = _find_next_key(keys, key)
                max_key = max(max_key, nearest[q, c, k - 1])
