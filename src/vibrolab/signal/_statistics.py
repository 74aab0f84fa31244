"""Time-domain indicators: scalar statistics of a signal segment."""

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, as_signal, safe_divide


def indicators(x: ArrayLike) -> dict[str, Floats]:
    """Compute twelve classical time-domain indicators, each of shape ``x.shape[:-1]``.

    ================== ==========================================================
    ``mean``, ``std``  mean and (population) standard deviation
    ``rms``            root mean square
    ``sra``            square-root amplitude, ``mean(sqrt(abs(x)))**2``
    ``peak``           ``max(abs(x))``
    ``peak_to_peak``   ``max(x) - min(x)``
    ``skewness``       third standardised moment
    ``kurtosis``       fourth standardised moment; 3 for Gaussian noise
    ``crest_factor``   peak / RMS
    ``shape_factor``   RMS / ``mean(abs(x))``
    ``impulse_factor`` peak / ``mean(abs(x))``
    ``margin_factor``  peak / SRA
    ================== ==========================================================

    A ratio whose denominator is 0, such as the kurtosis of a constant, is 0.

    Returns
    -------
    dict of str to ndarray

    References
    ----------
    Chapter 3.

    Examples
    --------
    >>> sine = np.sin(2 * np.pi * np.arange(1000) / 100)
    >>> print(indicators(sine)["crest_factor"].round(3))
    1.414
    """
    signal = as_signal(x)
    n_samples = signal.shape[-1]
    minimum = signal.min(axis=-1)
    maximum = signal.max(axis=-1)
    peak = np.maximum(maximum, -minimum)
    # Normalising by the peak prevents overflow in the higher moments.
    scaled = signal / np.where(peak > 0, peak, 1)[..., None]
    magnitudes = abs(scaled)
    mean_magnitude = magnitudes.mean(axis=-1)
    sra = np.sqrt(magnitudes).mean(axis=-1) ** 2
    rms = np.sqrt(np.vecdot(scaled, scaled) / n_samples)
    mean = scaled.mean(axis=-1)
    deviations = scaled - mean[..., None]
    squares = deviations**2
    std = np.sqrt(squares.mean(axis=-1))
    values = {
        "mean": peak * mean,
        "std": peak * std,
        "rms": peak * rms,
        "sra": peak * sra,
        "peak": peak,
        "peak_to_peak": maximum - minimum,
        "skewness": safe_divide(np.vecdot(squares, deviations) / n_samples, std**3),
        "kurtosis": safe_divide(np.vecdot(squares, squares) / n_samples, std**4),
        "crest_factor": safe_divide(1, rms),
        "shape_factor": safe_divide(rms, mean_magnitude),
        "impulse_factor": safe_divide(1, mean_magnitude),
        "margin_factor": safe_divide(1, sra),
    }
    return {name: value[()] for name, value in values.items()}
