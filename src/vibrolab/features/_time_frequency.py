"""Sixteen time and frequency features per channel, after Li and Zhao."""

from dataclasses import dataclass

import numpy as np

from vibrolab._arrays import Floats, safe_divide
from vibrolab.features._base import SegmentTransformer
from vibrolab.signal import indicators, kurtosis, spectrum

_TIME_FEATURES = (
    "mean",
    "std",
    "rms",
    "sra",
    "peak",
    "skewness",
    "kurtosis",
    "crest_factor",
    "margin_factor",
    "shape_factor",
    "impulse_factor",
)
_SPECTRAL_FEATURES = (
    "spectral_mean",
    "centroid",
    "rms_frequency",
    "frequency_spread",
    "spectral_kurtosis",
)


@dataclass(eq=False, repr=False)
class TimeFrequencyFeatures(SegmentTransformer):
    """Eleven statistics of each channel's samples, and five of its amplitude spectrum.

    The paper's table is lost, so the list is our reconstruction. The first eleven are defined in
    :func:`vibrolab.signal.indicators`. The others are the mean amplitude; the mean, RMS and
    standard deviation of frequency, weighted by amplitude; and the kurtosis of the amplitudes.

    Parameters
    ----------
    fs : float, optional
        Sampling rate. Frequencies are in Hz with it, and in cycles per sample without.
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Li and Zhao; chapter 8.

    Examples
    --------
    >>> X = [np.sin(2 * np.pi * 50 * np.arange(1000) / 1000)]
    >>> table = TimeFrequencyFeatures(1000).set_output(transform="pandas").fit_transform(X)
    >>> print(table["centroid"][0].round(3))
    50.0
    """

    fs: float | None = None

    def _list_feature_names(self) -> list[str]:
        return [*_TIME_FEATURES, *_SPECTRAL_FEATURES]

    def _compute_features(self, signals: Floats) -> Floats:
        stats = indicators(signals)
        frequencies, amplitudes = spectrum(
            signals, 1 if self.fs is None else self.fs, window="rectangular"
        )
        weights = safe_divide(amplitudes, amplitudes.sum(axis=1, keepdims=True))
        centroid = np.vecdot(weights, frequencies)
        mean_square = np.vecdot(weights, frequencies**2)
        frequency_std = np.sqrt((mean_square - centroid**2).clip(0))
        spectral = amplitudes.mean(axis=1), centroid, np.sqrt(mean_square), frequency_std
        return np.column_stack(
            [*(stats[name] for name in _TIME_FEATURES), *spectral, kurtosis(amplitudes)]
        )
