"""The numba decorator shared by all compiled loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile ``function`` on first use and cache the machine code on disk.

    Sums may be reordered, which lets the compiler use SIMD instructions. Infinity and NaN keep
    their IEEE semantics. The GIL is released, so threads can run the function in parallel.
    """
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )
    with suppress(RuntimeError):  # neither the package directory nor the user cache is writable
        compiled.enable_caching()
    return cast(F, compiled)
