"""The 130 features of Rauber, de Assis Boldt and Varejão (2015), for both of their tasks."""

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, make_union

from vibrolab._arrays import check_choice
from vibrolab.features import EnvelopeFeatures, PacketFeatures, StatisticalFeatures, extract
from vibrolab.recordings import Recording, segment
from vibrolab.studies import bench
from vibrolab.studies._cwru import relabel_as_12_khz

POOLS = ("statistical", "wavelet", "envelope", "pool")


def pool() -> FeatureUnion:
    """The paper's three feature models, concatenated: 13 + 36 + 16 features per channel.

    Examples
    --------
    >>> len(pool().get_feature_names_out())
    65
    """
    models = StatisticalFeatures(), EnvelopeFeatures(), PacketFeatures("db4", 4, order="natural")
    return make_union(*models, verbose_feature_names_out=False)


class Patterns(bench.Task):
    """The 130 features of every segment of a set of recordings.

    Attributes
    ----------
    features : DataFrame
        One row per segment.
    origin : DataFrame
        Each segment's ``recording``, ``bearing``, ``part`` (such as "DE inner"), ``load_hp`` and
        index in its recording (``piece``).
    simulated : bool
        Whether the recordings were simulated.

    Examples
    --------
    >>> from vibrolab.datasets import cwru_or_simulated
    >>> patterns_of(cwru_or_simulated([105]), 15).columns("wavelet").shape
    (15, 32)
    """

    def __init__(self, features: pd.DataFrame, origin: pd.DataFrame, simulated: bool) -> None:
        super().__init__(features.to_numpy(), origin["bearing"], origin, simulated)
        self._feature_names = features.columns

    @property
    def features(self) -> pd.DataFrame:
        """``X``, with the features' names."""
        return pd.DataFrame(self.X, columns=self._feature_names)

    def columns(self, name: str) -> pd.DataFrame:
        """The features of one of ``POOLS``."""
        is_wavelet = self._feature_names.str.contains("_energy_")
        is_envelope = self._feature_names.str.contains(r"_x\d+$")
        masks = ~is_wavelet & ~is_envelope, is_wavelet, is_envelope, np.ones_like(is_wavelet)
        return self.features.loc[:, masks[POOLS.index(check_choice(name, "pool", POOLS))]]


def patterns_of(recordings: list[Recording], n_pieces: int, length: int | None = None) -> Patterns:
    """Extract the features of the first ``n_pieces`` segments of each recording.

    A segment has ``length`` samples. By default the segments divide the whole recording evenly.

    Examples
    --------
    >>> from vibrolab.datasets import cwru_or_simulated
    >>> patterns_of(cwru_or_simulated([105, 118]), 3).features.shape
    (6, 130)
    """
    tables = []
    origins = []
    for record in recordings:
        n_samples = length or record.n_samples // n_pieces
        relabeled = relabel_as_12_khz(record)
        segments = segment([relabeled], n_samples, count=n_pieces, channels=["DE", "FE"])
        tables.append(extract(pool(), segments))
        part = f"{record.info.get('end', '')} {record.label}".strip()
        metadata = record.name, record.bearing, part, record.info["load_hp"]
        origins += [(*metadata, index) for index in range(len(segments))]
    origin = pd.DataFrame(origins, columns=["recording", "bearing", "part", "load_hp", "piece"])
    return Patterns(pd.concat(tables, ignore_index=True), origin, recordings[0].simulated)
