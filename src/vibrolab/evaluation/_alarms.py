"""Alarm rules for a health index."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from vibrolab._arrays import Array, Floats, as_signal, check_count, check_positive


def _validate_series(values: ArrayLike) -> Floats:
    series = as_signal(values, "values")
    if series.ndim != 1:
        raise ValueError(f"values must be 1-D, one value per snapshot; got shape {series.shape}.")
    return series


def _find_first_true(mask: Array) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _compute_rolling_min(series: Floats, run: int) -> Floats:
    """Entry n is the minimum of ``series[n : n + run]``."""
    if len(series) < check_count(run, "run"):
        return np.empty(0)
    return sliding_window_view(series, run).min(axis=1)


def first_alarm(values: ArrayLike, threshold: float, *, run: int = 5, start: int = 0) -> int | None:
    """The index, from ``start`` on, of the first ``run`` consecutive values above ``threshold``.

    In online monitoring the alarm is raised ``run - 1`` snapshots after this index.

    Returns
    -------
    int or None
        None if there is no such run.

    References
    ----------
    Chapter 5.

    Examples
    --------
    >>> first_alarm([0, 9, 0, 9, 9, 9], threshold=1, run=3)
    3
    """
    exceeded = _compute_rolling_min(_validate_series(values), run) > threshold
    exceeded[: check_count(start, "start", minimum=0)] = False
    return _find_first_true(exceeded)


def three_sigma_break(
    values: ArrayLike, *, run: int = 2, start: int = 30, n_sigma: float = 3
) -> int | None:
    """The first n at which the next ``run`` values all exceed mean + 3 sd of the first n.

    The baseline grows with n, so the rule uses only the past.

    Parameters
    ----------
    values : array_like of shape (n_snapshots,)
        An indicator in time order; classically the RMS.
    run : int
        The number of consecutive values that must exceed the limit.
    start : int
        The smallest n to test: the standard deviation of only a few values is unreliable.
    n_sigma : float
        Standard deviations from the mean to the limit.

    Returns
    -------
    int or None
        None if there is no such n.

    References
    ----------
    Chapter 5.

    Examples
    --------
    >>> three_sigma_break([1.0, 1.1] * 20 + [2.0, 2.0])
    40
    """
    series = _validate_series(values)
    series = series - series[0]  # keeps the running variance accurate under a large offset
    n = np.arange(1, len(series) + 1)
    mean = np.cumsum(series) / n
    variance = (np.cumsum(series**2) - n * mean**2).clip(0) / np.maximum(n - 1, 1)
    limit = np.append(np.inf, mean + check_positive(n_sigma, "n_sigma") * np.sqrt(variance))
    window_minima = _compute_rolling_min(series, run)
    exceeded = window_minima > limit[: len(window_minima)]
    exceeded[: check_count(start, "start", minimum=2)] = False
    return _find_first_true(exceeded)
