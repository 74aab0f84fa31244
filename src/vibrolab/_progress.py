"""Progress bars and status lines. ``TQDM_DISABLE=1`` disables the bars."""

import sys
from collections.abc import Iterable
from typing import Any, TextIO

from tqdm import tqdm


def _get_stream() -> TextIO:
    """Return stderr, or stdout in a notebook, which would render stderr in red like an error."""
    return sys.stdout if type(sys.stdout).__module__ == "ipykernel.iostream" else sys.stderr


def print_status(message: str) -> None:
    """Print a line without corrupting an active progress bar."""
    tqdm.write(message, file=_get_stream())


def make_progress_bar(**options: Any) -> tqdm:
    """Create a progress bar that appears after one second and is cleared on completion."""
    return tqdm(file=_get_stream(), delay=1, leave=False, **options)


def track_progress[T](
    items: Iterable[T], description: str, total: int | None = None
) -> Iterable[T]:
    """Iterate over ``items`` with a progress bar."""
    return make_progress_bar(iterable=items, desc=description, total=total, unit="")
