"""Applying a function to many files or channels, locally or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import batched, chain
from pathlib import Path

from vibrolab._extras import require_extra
from vibrolab._progress import track_progress
from vibrolab.recordings import Recording

_MIN_PARALLEL_BYTES = 40e6  # below it, starting workers takes longer than it saves
_MAX_FILES_PER_TASK = 64
_MIN_THREADED_SAMPLES = 100_000  # per channel
_MAX_THREADS = 3  # each holds a few copies of its channel
_MIN_TASKS = 64  # so that the workers finish together, and the progress bar advances
_SCHEDULER_TIMEOUT_S = 10


def map_in_threads[R](function: Callable[[Recording], R], channels: Sequence[Recording]) -> list[R]:
    """Apply ``function`` to each channel; long ones in threads, as NumPy releases the GIL."""
    if len(channels) < 2 or channels[0].n_samples < _MIN_THREADED_SAMPLES:
        return list(map(function, channels))
    with ThreadPoolExecutor(_MAX_THREADS) as pool:
        return list(pool.map(function, channels))


def map_catching_errors[T, R](
    function: Callable[[T], R], items: Sequence[T]
) -> list[R | ValueError]:
    """Return each item's result, or its error: one bad file must not lose the others' results."""
    outcomes: list[R | ValueError] = []
    for item in items:
        try:
            outcomes.append(function(item))
        except ValueError as error:
            outcomes.append(ValueError(str(error)))  # without the traceback, which holds the data
        except MemoryError:
            name = getattr(item, "name", item)
            outcomes.append(ValueError(f"{name}: out of memory. Select a part with --end."))
    return outcomes


def map_in_workers[T, R](
    function: Callable[[T], R], items: Sequence[T], n_bytes: float, scheduler: str | None = None
) -> Iterator[R | ValueError]:
    """Yield each item's result, or the ``ValueError`` that it raised, in order.

    A worker holds one file at a time, so memory does not grow with their number. ``n_bytes``, their
    total size, decides whether workers are worth starting.
    """
    task_size = min(_MAX_FILES_PER_TASK, 1 + len(items) // _MIN_TASKS)
    tasks = list(batched(items, task_size, strict=False))
    with ExitStack() as stack:
        if scheduler is None and (len(items) < 2 or n_bytes < _MIN_PARALLEL_BYTES):
            outcomes = (map_catching_errors(function, task) for task in tasks)
        else:
            from joblib import Parallel, delayed, parallel_config

            if scheduler is not None:
                require_extra("distributed", "dask")
                from distributed import Client

                stack.enter_context(Client(scheduler, timeout=_SCHEDULER_TIMEOUT_S))
                stack.enter_context(parallel_config(backend="dask"))
            outcomes = Parallel(-1, return_as="generator")(
                delayed(map_catching_errors)(function, task) for task in tasks
            )
        yield from track_progress(chain.from_iterable(outcomes), "Reading", len(items))


def map_files[R](
    function: Callable[[Path], R], files: Sequence[str | Path], scheduler: str | None
) -> tuple[dict[str, R], list[str]]:
    """Return the results by file name, and an error message for each file that failed."""
    paths = [Path(file).resolve() if scheduler else Path(file) for file in files]
    size = sum(path.stat().st_size for path in paths if path.is_file())
    results = {}
    errors = []
    for outcome, file in zip(map_in_workers(function, paths, size, scheduler), files, strict=True):
        if isinstance(outcome, ValueError):
            errors.append(str(outcome))
        else:
            results[str(file)] = outcome
    return results, errors
