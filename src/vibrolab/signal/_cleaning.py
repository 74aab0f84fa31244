"""Removal of measurement artefacts: spikes, broadband noise, offset and drift."""

import numpy as np
import pywt
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from vibrolab._arrays import Floats, as_signal, check_count, check_positive

_MAD_TO_STD = 1.4826  # standard deviation over median absolute deviation, for Gaussian noise


def _apply_median_filter(x: Floats, width: int) -> Floats:
    """Median-filter the last axis, row by row because SciPy is much faster in 1-D."""
    rows = x.reshape(-1, x.shape[-1])
    width = min(width, (x.shape[-1] - 1) | 1)
    return np.array([median_filter(row, width, mode="mirror") for row in rows]).reshape(x.shape)


def denoise(x: ArrayLike, *, median: int = 3, wavelet: str = "db4", level: int = 3) -> Floats:
    """Remove spikes with a median filter, then broadband noise with wavelet shrinkage.

    Every detail coefficient is soft-thresholded at ``sd * sqrt(2 log n)``, about the largest value
    expected of noise. That suits smooth signals such as rotor displacement, but it also removes a
    bearing's high-frequency resonance.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        One signal or a batch.
    median : int
        Width of the median filter; 1 disables it.
    wavelet : str
        A PyWavelets name.
    level : int
        Decomposition depth. Frequencies below ``fs / 2**(level + 1)`` are not thresholded.

    Returns
    -------
    ndarray, shaped like ``x``

    References
    ----------
    Li and Zhao; chapter 8.

    Examples
    --------
    >>> sine = np.sin(np.arange(1000) / 20)
    >>> noisy = sine + np.random.default_rng(0).normal(0, 0.2, 1000)
    >>> print(np.std(denoise(noisy) - sine) < 0.5 * np.std(noisy - sine))
    True
    """
    signal = as_signal(x)
    n_samples = signal.shape[-1]
    level = min(check_count(level, "level"), pywt.dwt_max_level(n_samples, wavelet))
    # Estimate the noise first: the median filter would remove it from the finest details.
    noise_std = _MAD_TO_STD * np.median(abs(pywt.dwt(signal, wavelet)[1]), axis=-1, keepdims=True)
    threshold = noise_std * np.sqrt(2 * np.log(n_samples))
    despiked = _apply_median_filter(signal, check_count(median, "median"))
    approximation, *details = pywt.wavedec(despiked, wavelet, level=level)
    thresholded = [detail - detail.clip(-threshold, threshold) for detail in details]
    return pywt.waverec([approximation, *thresholded], wavelet)[..., :n_samples]


def clean(x: ArrayLike, *, n_sigma: float = 8, window: int = 51) -> Floats:
    """Replace outliers, then remove the offset and the linear trend.

    A sample is an outlier if it lies more than ``n_sigma`` local standard deviations from the local
    median, which replaces it. Both statistics come from the ``window`` samples around it, so the
    threshold scales with the amplitude of a shock. Where most of a window is constant, nothing is
    replaced.

    Returns
    -------
    ndarray, shaped like ``x``

    References
    ----------
    Liu, Sun and Li; chapter 9.

    Examples
    --------
    >>> x = np.sin(np.arange(500)) + 3 + 0.01 * np.arange(500)
    >>> x[200] = 99
    >>> print(abs(clean(x)).max().round())
    1.0
    """
    signal = as_signal(x)
    window = check_count(window, "window", minimum=3)
    n_sigma = check_positive(n_sigma, "n_sigma")
    local_median = _apply_median_filter(signal, window)
    deviation = np.abs(signal - local_median)
    threshold = n_sigma * _MAD_TO_STD * _apply_median_filter(deviation, window)
    despiked = np.where((deviation > threshold) & (threshold > 0), local_median, signal)
    despiked -= despiked.mean(axis=-1, keepdims=True)
    time = np.arange(signal.shape[-1]) - (signal.shape[-1] - 1) / 2
    return despiked - (despiked @ time)[..., None] * time / (time @ time or 1)
