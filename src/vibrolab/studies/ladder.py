"""One classifier under a sequence of split protocols, each with less leakage than the last."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from vibrolab._arrays import Array, Floats, check_choice, check_fraction
from vibrolab._splits import Split
from vibrolab.datasets import cwru_or_simulated
from vibrolab.evaluation import CLASSIFIERS, Level, split_segments
from vibrolab.features import TimeFrequencyFeatures
from vibrolab.models import KNNClassifier
from vibrolab.recordings import Recording, Segments, segment
from vibrolab.studies import bench
from vibrolab.studies._cwru import get_fault_catalog
from vibrolab.studies._protocols import GROUP_COLUMNS

_LEVELS: dict[str, Level] = {"random windows": "random", "time blocks": "time", **GROUP_COLUMNS}
RUNGS = ("training set", *_LEVELS)
LENGTH = 512  # samples in a window
SPAN = 12000  # samples of each record that are used


def records(end: str = "DE") -> list[Recording]:
    """The 36 fault records of one end of the motor, with only the sensor at that end.

    Examples
    --------
    >>> records("FE")[0].channels
    ('FE',)
    """
    numbers = get_fault_catalog().query("end == @end").index
    return [record.select(end) for record in cwru_or_simulated(numbers)]


def classifier() -> Pipeline:
    """A 1-NN classifier on standardised features.

    Examples
    --------
    >>> classifier()[-1].n_neighbors
    1
    """
    return clone(CLASSIFIERS["1-NN"])


class Windows(bench.Task):
    """Windows of the first second of each record, and their 16 statistics.

    Examples
    --------
    >>> windows(records(), overlap=0).accuracy("training set")
    array([100.])
    """

    def __init__(self, segments: Segments, X: Floats) -> None:
        origin = pd.DataFrame({"recording": segments.recordings, "bearing": segments.bearings})
        super().__init__(X, segments.labels, origin, segments.simulated)
        self.segments = segments

    def splits(self, rung: str, seed: int | None = None) -> list[Split]:
        """The folds of one of ``RUNGS``. A ``seed`` assigns the groups to folds at random."""
        if check_choice(rung, "rung", RUNGS) == "training set":
            return [(np.arange(len(self.X)), np.arange(len(self.X)))]
        return split_segments(self.segments, _LEVELS[rung], n_splits=4, seed=seed)

    def accuracy(
        self,
        rung: str,
        labels: Array | None = None,
        seed: int | None = None,
        *,
        model: BaseEstimator | None = None,
    ) -> Floats:
        """Each fold's accuracy in percent, in predicting the damaged part or else ``labels``.

        The folds are stratified on the target labels. Otherwise a label that is common in a test
        fold would be rare in its training set, and random labels would score below chance. Use a
        different ``seed`` for each set of random labels, or the order of the bearings' names would
        bias the score upwards. A ``model`` replaces :func:`classifier`.
        """
        task = self if labels is None else Windows(replace(self.segments, labels=labels), self.X)
        rounds = task.rounds(task.splits(rung, seed), GROUP_COLUMNS.get(rung))
        if model is None:  # equivalent to classifier(), and twice as fast on overlapping windows
            model = make_pipeline(StandardScaler(), KNNClassifier(1, algorithm="kd_tree"))
        return bench.run({rung: model}, rounds)["accuracy"].to_numpy()


def windows(recordings: list[Recording], overlap: float = 0.9) -> Windows:
    """Segment ``recordings`` into windows that overlap by the fraction ``overlap``.

    Examples
    --------
    >>> windows(records()[:1], overlap=0.5).X.shape
    (45, 16)
    """
    step = max(1, round(LENGTH * (1 - check_fraction(overlap, "overlap"))))
    segments = segment(recordings, LENGTH, step=step, count=(SPAN - LENGTH) // step + 1)
    return Windows(segments, TimeFrequencyFeatures().transform(segments.X))
