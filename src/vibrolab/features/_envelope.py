"""The envelope features of Rauber, de Assis Boldt and Varejão (2015)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vibrolab._arrays import Floats, check_count, check_fraction
from vibrolab.features._operating_point import SpeedDependentTransformer
from vibrolab.signal import BEARINGS, Band, FaultOrders, envelope_spectrum

_PARTS = ("inner", "outer", "ball")


@dataclass(eq=False, repr=False, kw_only=True)
class EnvelopeFeatures(SpeedDependentTransformer):
    """The RMS of the envelope spectrum around each harmonic of each fault frequency.

    With the defaults that is 2 bearings x 3 parts x 6 harmonics = 36 features per channel.

    Parameters
    ----------
    fs : float, optional
        Sampling rate in Hz; by default the CWRU rig's, with a warning.
    rpm : float, optional
        Shaft speed; by default the CWRU rig's at no load, with a warning. :func:`extract` sets
        ``fs`` and ``rpm`` for each recording.
    bearings : mapping of str to FaultOrders, optional
        The machine's bearings; by default the CWRU rig's two, "6205" and "6203".
    harmonics : int
        Multiples of each fault frequency to measure.
    width : float
        Half-width of each window, as a fraction of its frequency. Its edges are rounded outward to
        frequency bins, so that no window is empty. A window beyond the spectrum's end gives 0.
    band : (float, float), optional
        Frequencies to demodulate, in Hz; by default from 3 kHz up (or from fs / 4, if lower).
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Rauber, de Assis Boldt and Varejão (2015); chapter 6.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> X = simulate_bearing("inner", rpm=1800).samples
    >>> features = EnvelopeFeatures(fs=12000, rpm=1800).fit(X)
    >>> features.get_feature_names_out()[features.transform(X).argmax()]
    '6205_inner_x1'
    """

    bearings: Mapping[str, FaultOrders] | None = None
    harmonics: int = 6
    width: float = 0.01
    band: Band | None = None

    def _compute_orders(self) -> dict[str, float]:
        bearings = self.bearings or {name: BEARINGS[name] for name in ("6205", "6203")}
        return {
            f"{name}_{part}_x{harmonic}": harmonic * getattr(orders, part)
            for name, orders in bearings.items()
            for part in _PARTS
            for harmonic in range(1, check_count(self.harmonics, "harmonics") + 1)
        }

    def _list_feature_names(self) -> list[str]:
        return list(self._compute_orders())

    def _compute_features(self, signals: Floats) -> Floats:
        fs, rpm = self._resolve_fs_and_rpm()
        n = signals.shape[1]
        centers = np.array(list(self._compute_orders().values())) * rpm / 60 * n / fs  # in bins
        if n < 4:  # too short to have an envelope
            return np.zeros((len(signals), len(centers)))
        band = self.band or (min(3000, fs / 4), fs / 2)
        power = envelope_spectrum(signals, fs, band=band).amplitudes ** 2
        starts = np.floor(centers * (1 - check_fraction(self.width, "width"))).astype(int)
        stops = np.ceil(centers * (1 + self.width)).astype(int) + 1
        sums = [power[:, a:b].sum(axis=1) for a, b in zip(starts, stops, strict=True)]
        return np.sqrt(np.column_stack(sums) / (stops - starts))
