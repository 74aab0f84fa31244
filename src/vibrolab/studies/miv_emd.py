"""KNN with mean impact values and the earth mover's distance (JoVE, 2026, doi:10.3791/70568).

The class list and the load are missing from our copy of the paper. We use the healthy record and
three sizes of inner, ball and outer fault at each load; and, as a second interpretation, the
smallest size alone.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV

from vibrolab._arrays import Array, Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab._splits import Split
from vibrolab.datasets import cwru_or_simulated
from vibrolab.evaluation import BASELINES, shared_samples, split_segments
from vibrolab.models import KNNClassifier, LevenbergMarquardtRegressor, MIVEMDClassifier
from vibrolab.recordings import Segments, segment
from vibrolab.signal import packet_energy, rms
from vibrolab.studies import _protocols, bench
from vibrolab.studies._cwru import FS, relabel_as_12_khz
from vibrolab.studies._table import Row, build_table, summarize_runs
from vibrolab.studies._tuning import fit_baseline

PAPER_ACCURACY = 99.43
LOADS = (0, 1, 2, 3)
PROTOCOLS = ("paper", "time blocks")
VARIANTS = {
    "plain": MIVEMDClassifier(emd_weight=0, feature_weights="uniform"),
    "MIV only": MIVEMDClassifier(emd_weight=0),
    "EMD only": MIVEMDClassifier(feature_weights="uniform"),
    "MIV and EMD": MIVEMDClassifier(),
}
_FAULT_FILES = (105, 118, 130, 169, 185, 197, 209, 222, 234)  # at 0 hp; add the load for others
_HEALTHY_FILE = 97
_LENGTH = 2048  # samples in a window
_STEP = 598  # samples between the starts of consecutive windows
_N_WINDOWS = 200
_TRAIN_FRACTION = 104 / _N_WINDOWS


def windows(*loads: int, n_classes: int = 10, resample: bool = False) -> Segments:
    """The paper's overlapping windows, 200 of each drive-end record at these loads.

    The book's one healthy record serves for every load. Unless ``resample`` is set, it is read as
    if it were at 12 kHz, as the paper's description implies; resampled, it gives only 99 windows.

    Examples
    --------
    >>> windows(0, n_classes=4).X.shape
    (800, 1, 2048)
    """
    faults = _FAULT_FILES[: check_choice(n_classes, "n_classes", [4, 10]) - 1]
    numbers = [n + check_choice(load, "load", LOADS) for load in loads for n in faults]
    records = cwru_or_simulated([_HEALTHY_FILE, *numbers])
    records = records if resample else list(map(relabel_as_12_khz, records))
    return segment(records, _LENGTH, step=_STEP, count=_N_WINDOWS, channels=["DE"], fs=FS)


def shares(segments: Segments, level: int = 3) -> Floats:
    """The paper's features: the relative energies of db3 wavelet packets, lowest band first.

    Examples
    --------
    >>> shares(windows(0, n_classes=4)).shape
    (800, 8)
    """
    return packet_energy(segments.X[:, 0], "db3", level)


def classes(segments: Segments) -> Array:
    """Each window's class, such as "inner 0.007".

    Examples
    --------
    >>> classes(windows(0, n_classes=4))[::200].tolist()
    ['healthy', 'inner 0.007', 'ball 0.007', 'outer 0.007']
    """
    return np.strings.replace(segments.bearings, "DE ", "")


def splits(segments: Segments, protocol: str = "paper", repeats: int = 10) -> list[Split]:
    """The paper's random 104 : 96 splits, or two halves in time that share no sample.

    Examples
    --------
    >>> train, test = splits(windows(0, n_classes=4))[0]
    >>> len(train), len(test)
    (416, 384)
    """
    if check_choice(protocol, "protocol", PROTOCOLS) == "time blocks":
        return split_segments(segments, "time", n_splits=2)
    return _protocols.split_randomly(classes(segments), repeats, train_size=_TRAIN_FRACTION)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A model's results over several splits.

    Attributes
    ----------
    accuracy : ndarray
        In percent, one for each split.
    confusion : DataFrame
        Window counts by true class (row) and predicted class (column), summed over all splits.
    models : list
        The fitted models.

    Examples
    --------
    >>> data = windows(0, n_classes=4)
    >>> evaluate(VARIANTS["plain"], shares(data), classes(data), splits(data)).confusion.shape
    (4, 4)
    """

    accuracy: Floats
    confusion: pd.DataFrame
    models: list[BaseEstimator]


def evaluate(model: BaseEstimator, X: Floats, y: Array, folds: list[Split]) -> Outcome:
    """Fit and score ``model`` on each split. Weights, K and lambda use only the training set.

    Examples
    --------
    >>> data = windows(0, n_classes=4)
    >>> evaluate(VARIANTS["plain"], shares(data), classes(data), splits(data)).accuracy.shape
    (10,)
    """
    labels = np.unique(y)

    def score_model(fitted: BaseEstimator, train: bench.Task, test: bench.Task) -> dict[str, Any]:
        counts = confusion_matrix(test.y, fitted.predict(test.X), labels=labels)
        return {"accuracy": 100 * counts.trace() / counts.sum(), "counts": counts, "model": fitted}

    results = bench.run({"model": model}, bench.Task(X, y).rounds(folds), score_model)
    confusion = pd.DataFrame(sum(results["counts"]), labels, labels)
    return Outcome(results["accuracy"].to_numpy(), confusion, results["model"].tolist())


def baselines(load: int = 0, protocol: str = "paper", repeats: int = 10) -> pd.DataFrame:
    """Shrinkage LDA's and a random forest's accuracy on the 8 relative energies, per split.

    Examples
    --------
    >>> baselines(repeats=1).columns.tolist()
    ['shrinkage LDA', 'random forest']
    """
    data = windows(load, resample=protocol != "paper")
    rounds = bench.Task(shares(data), classes(data)).rounds(splits(data, protocol, repeats))
    results = bench.run({name: partial(fit_baseline, name) for name in BASELINES}, rounds)
    return results["accuracy"].unstack("method", sort=False)


def ablation(
    protocol: str = "paper", repeats: int = 10, *, variants: Collection[str] = tuple(VARIANTS)
) -> pd.DataFrame:
    """The ten-class accuracy of these ``VARIANTS`` at each load: one row for every split.

    Examples
    --------
    >>> ablation(repeats=1).shape
    (4, 4)
    """
    tables = {}
    for load in LOADS:
        data = windows(load, resample=protocol != "paper")
        inputs = shares(data), classes(data), splits(data, protocol, repeats)
        accuracies = {name: evaluate(VARIANTS[name], *inputs).accuracy for name in variants}
        tables[load] = pd.DataFrame(accuracies)
    return pd.concat(tables, names=["load", "split"])


def remedies(load: int = 0, protocol: str = "paper", repeats: int = 10) -> pd.DataFrame:
    """The accuracy on each split when the features change and the classifier stays simple.

    An energy is a relative energy ("share") times the window's power, so it retains the amplitude.

    Examples
    --------
    >>> remedies(repeats=2).shape
    (2, 5)
    """
    data = windows(load, resample=protocol != "paper")
    level_3 = shares(data)
    level_5 = shares(data, 5)
    power = rms(data.X) ** 2
    knn = GridSearchCV(KNNClassifier(), {"n_neighbors": [1, 3, 5, 7, 9]}, cv=3)
    runs = {
        "MIV and EMD, 8 shares": (VARIANTS["MIV and EMD"], level_3),
        "MIV and EMD, 32 shares": (VARIANTS["MIV and EMD"], level_5),
        "plain KNN, 8 log shares": (knn, np.log(level_3)),
        "plain KNN, 8 log energies": (knn, np.log(level_3 * power)),
        "plain KNN, 32 log energies": (knn, np.log(level_5 * power)),
    }
    inputs = classes(data), splits(data, protocol, repeats)
    return pd.DataFrame({name: evaluate(*run, *inputs).accuracy for name, run in runs.items()})


def unseen(by: str) -> Outcome:
    """The full method on faults at all loads, holding out each "recording" or each "bearing".

    The healthy class is one recording, so it is left out. Each of the paper's classes is one
    bearing, so across bearings the classes are inner, ball and outer.

    Examples
    --------
    >>> unseen("bearing").confusion.index.tolist()
    ['ball', 'inner', 'outer']
    """
    numbers = [number + load for number in _FAULT_FILES for load in LOADS]
    data = segment(cwru_or_simulated(numbers), _LENGTH, channels=["DE"])
    protocol = "unseen " + check_choice(by, "by", ["recording", "bearing"])
    columns = data.labels, classes(data), data.recordings
    y, groups = _protocols.select_labels_and_groups(protocol, *columns)
    return evaluate(MIVEMDClassifier(), shares(data), y, _protocols.split_by_group(y, groups, 4))


@bench.on_every_core()
def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Rerun the paper on ten splits. ``quick`` takes four, and omits the paper's network.

    Examples
    --------
    >>> table = reproduce(quick=True)
    >>> table.columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    repeats = 4 if quick else 10
    rows: list[Row] = []
    for protocol in track_progress(PROTOCOLS, "Ablation"):
        for load, table in ablation(protocol, repeats).groupby("load"):
            for name in reversed(VARIANTS):
                published = PAPER_ACCURACY if (name, protocol) == ("MIV and EMD", "paper") else None
                quantity = f"accuracy (%), ten classes, {load} hp, {name}, {protocol} split"
                rows += summarize_runs(quantity, published, table[name])
        scores = remedies(0, protocol, repeats).iloc[:, 1:].join(baselines(0, protocol, repeats))
        for name, values in scores.items():
            quantity = f"accuracy (%), ten classes, 0 hp, {name}, {protocol} split"
            rows += summarize_runs(quantity, None, values)
    network = MIVEMDClassifier(regressor=LevenbergMarquardtRegressor())
    runs = {"four classes, 0 hp, MIV and EMD": (windows(0, n_classes=4), MIVEMDClassifier())}
    for load in [] if quick else LOADS:
        runs[f"ten classes, {load} hp, with the paper's network"] = windows(load), network
    for name, (data, model) in track_progress(runs.items(), "Repeats"):
        result = evaluate(model, shares(data), classes(data), splits(data, repeats=repeats))
        quantity = f"accuracy (%), {name}, paper split"
        rows += summarize_runs(quantity, PAPER_ACCURACY, result.accuracy)
    for by, task_name in ("recording", "nine faults"), ("bearing", "three parts"):
        rows += summarize_runs(f"accuracy (%), {task_name}, unseen {by}", None, unseen(by).accuracy)
    data = windows(0)
    models = evaluate(MIVEMDClassifier(), shares(data), classes(data), splits(data)).models
    overlap = np.mean([shared_samples(data, *split) for split in splits(data)])
    rows += [
        ("median K chosen, 0 hp", 3, np.median([model.n_neighbors_ for model in models])),
        ("median lambda chosen, 0 hp", 0.5, np.median([model.emd_weight_ for model in models])),
        ("test windows that share samples with training (%)", 0, 100 * overlap),
    ]
    return build_table(rows, simulated=data.simulated)
