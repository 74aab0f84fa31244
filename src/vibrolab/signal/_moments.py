"""RMS and kurtosis, the two indicators that are most often used individually."""

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, as_signal, safe_divide


def rms(x: ArrayLike) -> Floats:
    """Compute the root mean square over the last axis. As in the papers, the mean is not removed.

    It is ``sqrt(mean(x**2))``.

    Returns
    -------
    ndarray of shape ``x.shape[:-1]``

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> rms([[3, -3], [1, 1]])
    array([3., 1.])
    """
    signal = as_signal(x)
    return np.sqrt(np.vecdot(signal, signal) / signal.shape[-1])


def kurtosis(x: ArrayLike) -> Floats:
    """Compute kurtosis over the last axis: 1.5 for a sine, 3 for Gaussian noise, more for impacts.

    It is ``mean((x - mean(x))**4) / var(x)**2``.

    Returns
    -------
    ndarray of shape ``x.shape[:-1]``

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> print(kurtosis(np.sin(2 * np.pi * np.arange(1000) / 100)).round(3))
    1.5
    """
    signal = as_signal(x)
    peak_to_peak = np.ptp(signal, axis=-1, keepdims=True)
    deviations = signal - signal.mean(axis=-1, keepdims=True)
    deviations /= np.where(peak_to_peak > 0, peak_to_peak, np.inf)  # prevents overflow
    squares = deviations * deviations
    numerator = signal.shape[-1] * np.vecdot(squares, squares)
    return safe_divide(numerator, squares.sum(axis=-1) ** 2)[()]
