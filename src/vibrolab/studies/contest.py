"""The papers' features and classifiers, compared on the same segments and the same splits.

The task is to classify the bearing next to the sensor: healthy, inner, outer or ball. Every
classifier keeps its paper's hyperparameters, or else its defaults, and none is tuned here. All are
trained on balanced classes, so that class weights give none of them an advantage.
"""

import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from vibrolab._arrays import Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab._splits import Split
from vibrolab.evaluation import CLASSIFIERS, METHODS, make_feature_set
from vibrolab.signal import FaultOrders
from vibrolab.studies import bench, cnn
from vibrolab.studies._cwru import FS
from vibrolab.studies._protocols import GROUP_COLUMNS, split_by_group, split_shuffled_folds
from vibrolab.studies._table import Row, build_table, summarize_runs
from vibrolab.studies.unseen_bearing import NEXT_TO, Pieces, load, splits

SPLITS = ("random", "unseen recording", "unseen bearing")
# A healthy segment belongs to the bearing next to its sensor, not to the record's damaged one.
_GROUP_COLUMNS = GROUP_COLUMNS | {"unseen bearing": "nearest bearing"}
ENTRANTS = CLASSIFIERS | {"CNN": cnn.CNN()}
CROSSED = tuple(name for name in CLASSIFIERS if name != "MIV-EMD")  # MIV-EMD needs histograms
NOISE_LEVELS = (0, 2)  # in units of each segment's standard deviation


def with_noise(pieces: Pieces, level: float) -> Pieces:
    """Add white noise of ``level`` times each segment's standard deviation.

    Examples
    --------
    >>> with_noise(load(1), 1.0).signals.shape
    (108, 12000)
    """
    noise = np.random.default_rng(0).standard_normal(pieces.signals.shape)
    noisy = pieces.signals + level * pieces.signals.std(axis=1, keepdims=True) * noise
    return Pieces(noisy, pieces.origin, pieces.simulated)


def _extract_set(name: str, X: Floats, fs: float, rpm: float, orders: FaultOrders) -> pd.DataFrame:
    return pd.DataFrame(make_feature_set(name, orders, fs, rpm).transform(X))


def _make_splits(origin: pd.DataFrame, protocol: str, repeats: int) -> list[Split]:
    """One split for each repeat, which holds out about a third of the data."""
    if check_choice(protocol, "split", SPLITS) == "unseen bearing":
        return list(splits(origin, repeats))
    states, bearings, recordings = origin[["state", "bearing", "recording"]].to_numpy(str).T
    if protocol == "random":
        return [split_shuffled_folds(states, 3, seed)[0] for seed in range(repeats)]
    return [split_by_group(bearings, recordings, 3, seed)[0] for seed in range(repeats)]


def _score_model(model: BaseEstimator, train: bench.Task, test: bench.Task) -> dict[str, float]:
    return {"score": bench.balanced_accuracy(test.y, model.predict(test.X))}


class Contest:
    """Every feature set of the segments in ``pieces``, computed once.

    Attributes
    ----------
    tables : dict of str to ndarray
        The feature matrix of each set.
    seconds : dict of str to float
        Each set's extraction time per segment.

    Examples
    --------
    >>> Contest(load(1)).scores("signature", "logistic", "unseen bearing", repeats=2).shape
    (2,)
    """

    def __init__(self, pieces: Pieces) -> None:
        self.origin = pieces.origin
        self.tables = {}
        self.seconds = {}
        self._signals = pieces.signals
        self._rounds: dict[tuple[str, int], list[tuple[bench.Task, bench.Task]]] = {}
        for name, _ in METHODS.values():
            _extract_set(name, pieces.signals[:1], FS, 1800, NEXT_TO["DE"])  # JIT warm-up
            start = time.perf_counter()
            self.tables[name] = pieces.describe(partial(_extract_set, name)).to_numpy()
            self.seconds[name] = (time.perf_counter() - start) / len(pieces.origin)

    def scores(self, feature_name: str, classifier: str, split: str, repeats: int = 10) -> Floats:
        """The balanced accuracy in percent (chance level is 25), holding out a third each time.

        The classifier "CNN" requires the features "raw signal".
        """
        X = self._signals if feature_name == "raw signal" else self.tables[feature_name]
        rounds = [
            (bench.Task(X[train.X], train.y), bench.Task(X[test.X], test.y))
            for train, test in self._get_rounds(split, repeats)
        ]
        results = bench.run({classifier: ENTRANTS[classifier]}, rounds, _score_model)
        return results["score"].to_numpy()

    def _get_rounds(self, split: str, repeats: int) -> list[tuple[bench.Task, bench.Task]]:
        """The rounds that all methods share. Their ``X`` holds row indices."""
        if (split, repeats) not in self._rounds:
            task = bench.Task(np.arange(len(self.origin)), self.origin["state"], self.origin)
            group_column = _GROUP_COLUMNS.get(split)
            rounds = task.rounds(_make_splits(self.origin, split, repeats), group_column)
            self._rounds[split, repeats] = [(train.balanced(), test) for train, test in rounds]
        return self._rounds[split, repeats]


def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Every method under every split and noise level; then every feature set with every classifier.

    In full that is ten splits of two one-second segments per record. ``quick`` takes chapter 11's
    five splits, and the ``quick`` size of :func:`vibrolab.studies.unseen_bearing.load`.

    Examples
    --------
    >>> reproduce(quick=True).columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    segments = load(1, quick=True) if quick else load(2)
    repeats = 5 if quick else 10
    contests = {level: Contest(with_noise(segments, level)) for level in NOISE_LEVELS}
    rows: list[Row] = []
    for level, split, method in track_progress(list(product(contests, SPLITS, METHODS)), "Methods"):
        scores = contests[level].scores(*METHODS[method], split, repeats)
        quantity = f"balanced accuracy (%), {method}, {split}, noise {level}"
        rows += summarize_runs(quantity, None, scores)
    for features, classifier in track_progress(list(product(contests[0].tables, CROSSED)), "Pairs"):
        scores = contests[0].scores(features, classifier, "unseen bearing", repeats)
        quantity = f"balanced accuracy (%), {features} features with {classifier}, unseen bearing"
        rows += summarize_runs(quantity, None, scores)
    for split in SPLITS:
        quantity = f"balanced accuracy (%), {cnn.NAME}, {split}"
        if cnn.is_installed():
            scores = contests[0].scores("raw signal", "CNN", split, repeats)
            rows += summarize_runs(quantity, None, scores)
        else:
            rows.append((quantity, None, cnn.NOT_RUN))
    return build_table(rows, simulated=segments.simulated)
