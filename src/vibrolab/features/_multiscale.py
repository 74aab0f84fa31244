"""The multiscale features of Liu, Sun and Li: sub-band sample entropies and relative energies."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from vibrolab._arrays import Floats, check_count
from vibrolab.features._base import SegmentTransformer
from vibrolab.features._packets import format_band_names
from vibrolab.signal import packet_energy, packet_signals, sample_entropy


@dataclass(eq=False, repr=False)
class MultiscaleFeatures(SegmentTransformer):
    """For each wavelet-packet band: its sample entropy in each time interval, and its energy.

    That makes ``(n_pieces + 1) * 2**level`` features per channel, 32 by default, all finite.
    Splitting each band in time is our interpretation of the paper's "sub-bands". An interval of
    fewer than ``m + 2`` samples has entropy 0.

    Parameters
    ----------
    wavelet : str
        A PyWavelets name.
    level : int
        Depth of the tree, which has ``2**level`` bands.
    n_pieces : int
        Consecutive intervals into which each band's signal is split.
    m : int
        Template length; see :func:`vibrolab.signal.sample_entropy`.
    r : float
        Match tolerance, in standard deviations of each interval.
    fs : float, optional
        Sampling rate, so that the features can be named in Hz. It changes no value.
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Liu, Sun and Li; chapter 9.

    Examples
    --------
    >>> MultiscaleFeatures(fs=8000).get_feature_names_out()[[0, 31]].tolist()
    ['entropy_0-500Hz_1', 'energy_3500-4000Hz']
    """

    wavelet: str = "db4"
    level: int = 3
    _: KW_ONLY
    n_pieces: int = 3
    m: int = 2
    r: float = 0.2
    fs: float | None = None

    def _list_feature_names(self) -> list[str]:
        bands = format_band_names(self.level, self.fs)
        intervals = range(1, check_count(self.n_pieces, "n_pieces") + 1)
        entropies = [f"entropy_{band}_{interval}" for band in bands for interval in intervals]
        return entropies + [f"energy_{band}" for band in bands]

    def _compute_features(self, signals: Floats) -> Floats:
        bands = packet_signals(signals, self.wavelet, self.level)
        entropies = np.zeros((*bands.shape[:2], self.n_pieces))
        for i, interval in enumerate(np.array_split(bands, self.n_pieces, axis=-1)):
            if interval.shape[-1] >= self.m + 2:
                entropies[..., i] = sample_entropy(interval, self.m, self.r, n_jobs=1)
        entropies[np.ptp(signals, axis=1) == 0] = 0  # a constant's bands are only rounding error
        relative_energies = packet_energy(signals, self.wavelet, self.level, n_jobs=1)
        return np.hstack([entropies.reshape(len(signals), -1), relative_energies])
