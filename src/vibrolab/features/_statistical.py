"""The 13 statistical features of Rauber, de Assis Boldt and Varejão (2015)."""

import numpy as np
from scipy import fft

from vibrolab._arrays import Floats, safe_divide
from vibrolab.features._base import SegmentTransformer
from vibrolab.signal import indicators

_TIME_FEATURES = (
    "rms",
    "sra",
    "kurtosis",
    "skewness",
    "peak_to_peak",
    "crest_factor",
    "impulse_factor",
    "margin_factor",
    "shape_factor",
)


class StatisticalFeatures(SegmentTransformer):
    """Ten statistics of each channel's samples, and three of its spectrum.

    The first nine are defined in :func:`vibrolab.signal.indicators`; ``kurtosis_factor`` is
    kurtosis / RMS**4. The last three are the mean, RMS and standard deviation of the two-sided
    FFT's amplitudes. As in the paper these are not normalised, so they grow with the segment's
    length.

    Parameters
    ----------
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Rauber, de Assis Boldt and Varejão (2015); chapter 6.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5, 2, 1000))
    >>> names = StatisticalFeatures(channels=["DE", "FE"]).fit(X).get_feature_names_out()
    >>> len(names), names[2]
    (26, 'DE_kurtosis')
    """

    def _list_feature_names(self) -> list[str]:
        return [*_TIME_FEATURES, "kurtosis_factor", "fft_mean", "fft_rms", "fft_std"]

    def _compute_features(self, signals: Floats) -> Floats:
        stats = indicators(signals)
        n = signals.shape[1]
        amplitudes = np.abs(fft.rfft(signals))
        mirrored = amplitudes[:, 1 : (n + 1) // 2]  # the bins that a two-sided spectrum has twice
        mean = (amplitudes.sum(axis=1) + mirrored.sum(axis=1)) / n
        rms = np.sqrt(n) * stats["rms"]  # Parseval's theorem
        std = np.sqrt((rms**2 - mean**2).clip(0))
        factor = safe_divide(stats["kurtosis"], stats["rms"] ** 4)
        return np.column_stack([*(stats[name] for name in _TIME_FEATURES), factor, mean, rms, std])
