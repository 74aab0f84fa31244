"""Relative wavelet-packet energies as features."""

from dataclasses import KW_ONLY, dataclass

from vibrolab._arrays import Floats
from vibrolab.features._base import SegmentTransformer
from vibrolab.signal import PacketOrder, packet_bands, packet_energy


def format_band_names(level: int, fs: float | None, order: PacketOrder = "frequency") -> list[str]:
    """Each band's edges: in Hz, or as fractions of the sampling rate if that is unknown."""
    unit = "fs" if fs is None else "Hz"
    bands = packet_bands(level, 1 if fs is None else fs, order=order)
    return [f"{low:g}-{high:g}{unit}" for low, high in bands]


@dataclass(eq=False, repr=False)
class PacketFeatures(SegmentTransformer):
    """The relative energy of each wavelet-packet band: its fraction of the channel's energy.

    Parameters
    ----------
    wavelet : str
        A PyWavelets name.
    level : int
        Depth of the tree, which has ``2**level`` bands.
    order : {"frequency", "natural"}
        Lowest band first, or the tree's node order.
    fs : float, optional
        Sampling rate, so that the features can be named in Hz. It changes no value.
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Rauber, de Assis Boldt and Varejão (2015); chapters 3 and 6.

    Examples
    --------
    >>> PacketFeatures("db3", 3, fs=12000).get_feature_names_out()[:2].tolist()
    ['energy_0-750Hz', 'energy_750-1500Hz']
    """

    wavelet: str = "db4"
    level: int = 4
    _: KW_ONLY
    order: PacketOrder = "frequency"
    fs: float | None = None

    def _list_feature_names(self) -> list[str]:
        return [f"energy_{band}" for band in format_band_names(self.level, self.fs, self.order)]

    def _compute_features(self, signals: Floats) -> Floats:
        return packet_energy(signals, self.wavelet, self.level, order=self.order, n_jobs=1)
