"""Array and argument validation, and blockwise processing of a batch on threads."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.intp]
type Array = NDArray[Any]

# Elements per block: small enough for a block's intermediate arrays to stay in the CPU cache.
BLOCK_SIZE = 2**16


def as_signal(x: ArrayLike, name: str = "x") -> Floats:
    """Return ``x`` as finite float64 of shape ``(..., n_samples)``, or raise ValueError."""
    if np.iscomplexobj(x):
        raise ValueError(f"{name} is complex; a real signal is required.")
    masked = isinstance(x, np.ma.MaskedArray)
    signal = np.ma.filled(np.ma.asarray(x, float), np.nan) if masked else np.asarray(x, float)
    if signal.ndim == 0 or signal.size == 0:
        raise ValueError(f"{name} has no samples: its shape is {signal.shape}.")
    finite = np.isfinite(signal)
    if not finite.all():
        first_index = np.unravel_index(finite.argmin(), signal.shape)
        raise ValueError(
            f"{name}[{', '.join(map(str, first_index))}] is "
            f"{'NaN' if np.isnan(signal[first_index]) else 'infinite'} "
            f"({finite.size - finite.sum()} of {finite.size} values are not finite). "
            "Remove or interpolate them first."
        )
    return signal


def check_count(value: object, name: str, minimum: int = 1) -> int:
    """Return ``value`` if it is an integer of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
    return int(value)


def check_positive(value: object, name: str, *, zero: bool = False) -> float:
    """Return ``value`` if it is a finite number above 0 (or equal to it, with ``zero``)."""
    number = float(value) if isinstance(value, Real) else np.nan
    if not (0 < number < np.inf or (zero and number == 0)):
        bound = "of at least 0" if zero else "above 0"
        raise ValueError(f"{name} must be a finite number {bound}, not {value!r}.")
    return number


def check_fraction(value: object, name: str) -> float:
    """Return ``value`` if it is in the closed interval [0, 1]."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}.")
    return float(value)


def check_choice[T](value: T, name: str, choices: Any) -> T:
    """Return ``value`` if it is one of ``choices``."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; not {value!r}.")
    return value


def safe_divide(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide elementwise with x / 0 = 0, so that an all-zero signal gives no NaN features."""
    a, b = np.broadcast_arrays(np.asarray(numerator, float), np.asarray(denominator, float))
    return np.divide(a, b, out=np.zeros(a.shape), where=b != 0)


def map_blocks[T](
    function: Callable[[slice], T], n_rows: int, row_size: int, n_jobs: int | None = -1
) -> list[T]:
    """Call ``function`` on consecutive slices of ``n_rows`` rows, on ``n_jobs`` threads.

    Threads suffice because NumPy, SciPy and our numba kernels all release the GIL.
    """
    rows_per_block = max(1, BLOCK_SIZE // max(1, row_size))
    blocks = [slice(start, start + rows_per_block) for start in range(0, n_rows, rows_per_block)]
    if len(blocks) == 1 or n_jobs == 1:
        return [function(block) for block in blocks]
    from joblib import effective_n_jobs  # deferred: the import takes 0.1 s

    pending = deque(enumerate(blocks))
    results = dict[int, T]()

    def process_pending() -> None:
        try:
            while True:
                try:
                    i, block = pending.popleft()
                except IndexError:
                    return
                results[i] = function(block)
        finally:  # after an error or an interrupt, the other threads stop too
            pending.clear()

    # The calling thread is a worker too, so processing begins before the pool has started.
    n_threads = min(effective_n_jobs(n_jobs), len(blocks))
    with ThreadPoolExecutor(n_threads) as pool:
        futures = [pool.submit(process_pending) for _ in range(n_threads - 1)]
        process_pending()
    for future in futures:
        future.result()
    return [results[i] for i in range(len(blocks))]
