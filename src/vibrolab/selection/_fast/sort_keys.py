"""Sort keys that pack a float and its row index into one integer, for SIMD argmin and argmax.

The bit patterns of non-negative floats sort in the same order as their values. The row index
replaces the least significant bits, which also breaks ties.
"""

import numpy as np

from vibrolab._kernel import kernel

INFINITY_KEY = 0x7FF0_0000_0000_0000  # the bits of infinity


@kernel
def make_row_mask(n_rows: int) -> int:
    """The bits of a key that hold its row index."""
    mask = 1
    while mask < n_rows:
        mask = 2 * mask + 1
    return mask


@kernel
def pack_key(value: float, row: int, mask: int) -> int:
    """Pack a non-negative ``value`` and ``row`` into a key. ``key & mask`` recovers ``row``."""
    return int(np.float64(value).view(np.int64)) & ~mask | row
