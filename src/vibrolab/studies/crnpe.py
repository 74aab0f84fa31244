"""Liu, Sun and Li: multiscale features and two layers of class-reference NPE.

The paper's flight data are private, so its pipeline runs on two CWRU tasks and on simulated shock
telemetry, all with its class sizes. Its published results are listed beside the simulation's only
to indicate their magnitude.
"""

from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.pipeline import Pipeline

from vibrolab._arrays import Array, Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab.datasets import SHOCK_STATES, cwru_or_simulated, simulate_shocks
from vibrolab.embedding import CRNPE, NPE, ReferenceFusion
from vibrolab.evaluation import scatter
from vibrolab.features import MultiscaleFeatures
from vibrolab.models import KNNClassifier
from vibrolab.recordings import Recording, segment
from vibrolab.signal import clean, cut_responses
from vibrolab.studies import bench
from vibrolab.studies._cwru import FS
from vibrolab.studies._protocols import split_randomly
from vibrolab.studies._table import Row, build_table, summarize_runs
from vibrolab.studies._tuning import fit_baseline, fit_best

TASKS = {"CWRU parts": (105, 118, 130), "CWRU ball sizes": (118, 185, 222), "simulated shocks": ()}
METHODS = ("PCA", "LLE", "NPE", "unsupervised NPE+NPE", "supervised NPE+NPE", "CRNPE+CRNPE")
ABLATIONS = ("CRNPE, no layer 1", "CRNPE+CRNPE, layer 2 unsupervised", "CRNPE+CRNPE, first reading")
BASELINES = ("shrinkage LDA", "random forest")  # supervised too, and not in the paper
PAPER_ACCURACY = {"PCA": 53.28, "supervised NPE+NPE": 95.90, "CRNPE+CRNPE": 99.18}
CLASS_SIZES = (45, 27, 29, 21)
_SEGMENT_LENGTH = 1024


class Task(bench.Task):
    """The 32 features of 122 samples.

    Attributes
    ----------
    X : ndarray
        The features.
    y : ndarray
        The classes.
    other : (ndarray, ndarray) or None
        For CWRU, features and classes of samples that are in no training set: 14 of each fault
        from recordings at another load, and the healthy record's last 14.
    simulated : bool
        Whether the recordings were simulated.

    Examples
    --------
    >>> load("CWRU parts").X.shape
    (122, 32)
    """

    def __init__(
        self, X: Floats, y: Array, other: tuple[Floats, Array] | None, simulated: bool
    ) -> None:
        super().__init__(X, y, simulated=simulated)
        self.other = other


def first_response(flight: Recording) -> Floats:
    """The response to a flight's first command, with offset, trend and outliers removed."""
    x = clean(flight["acceleration"])
    return x[cut_responses(x, flight.fs, flight.info["commands"])[0]]


def load(name: str) -> Task:
    """One of ``TASKS``. CWRU's healthy record is resampled to 12 kHz. Segments do not overlap.

    Examples
    --------
    >>> np.unique(load("CWRU ball sizes").y).tolist()
    ['ball 0.007', 'ball 0.014', 'ball 0.021', 'healthy']
    """
    faults = TASKS[check_choice(name, "name", TASKS)]
    features = MultiscaleFeatures()
    if not faults:
        y = np.repeat(SHOCK_STATES, CLASS_SIZES)
        responses = [first_response(simulate_shocks(s, seed=i)) for i, s in enumerate(y.tolist())]
        return Task(np.vstack([features.transform([x]) for x in responses]), y, None, True)
    records = cwru_or_simulated([97, *faults, *(number + 1 for number in faults)])
    segments = [segment([r], _SEGMENT_LENGTH, count=59, channels=["DE"], fs=FS).X for r in records]
    names = [str(record.bearing).removeprefix("DE ") for record in records[:4]]
    signals = np.concatenate([x[:size] for x, size in zip(segments, CLASS_SIZES, strict=False)])
    other_signals = np.concatenate([x[-14:] for x in (segments[0], *segments[4:])])
    other = features.transform(clean(other_signals)), np.repeat(names, 14)
    X = features.transform(clean(signals))
    return Task(X, np.repeat(names, CLASS_SIZES), other, records[0].simulated)


def candidates(
    method: str,
    n_components: int = 3,
    neighbors: Iterable[int] = (10, 5, 20),
    *,
    quick: bool = False,
) -> list[BaseEstimator]:
    """The candidate embeddings for a method, an ablation or shrinkage LDA; the default is first.

    For CRNPE they are interpretations of the missing equations: the weights, the shrinkage, and
    whether layer 2 is supervised. ``quick`` omits the slow reconstruction weights.

    Examples
    --------
    >>> len(candidates("CRNPE+CRNPE")), candidates("PCA")
    (8, [PCA(n_components=3)])
    """
    if check_choice(method, "method", (*METHODS, *ABLATIONS, "shrinkage LDA")) == "PCA":
        return [PCA(n_components)]
    if method == "shrinkage LDA":
        return [LinearDiscriminantAnalysis("eigen", "auto", n_components=n_components)]
    if method == "LLE":
        return [
            LocallyLinearEmbedding(n_components=n_components, n_neighbors=k, eigen_solver="dense")
            for k in neighbors
        ]
    if method == "NPE":
        return [NPE(n_components, n_neighbors=k) for k in neighbors]
    if method.endswith(" NPE+NPE"):
        use_labels = method.startswith("supervised")
        pairs = [(NPE(n_neighbors=k, supervised=use_labels), NPE(n_neighbors=k)) for k in neighbors]
        return [ReferenceFusion(n_components, first=a, second=b) for a, b in pairs]
    if method.endswith("first reading"):
        first = CRNPE(shrinkage=0)
        second = CRNPE(supervised=False, shrinkage=0)
        return [ReferenceFusion(n_components, first=first, second=second)]
    weights: list[Literal["similarity", "reconstruction"]] = ["similarity", "reconstruction"]
    shrinkages: list[float | Literal["auto"]] = ["auto", 0]
    grid = list(product(weights[: 1 if quick else 2], shrinkages))
    if method.endswith("no layer 1"):
        return [CRNPE(n_components, weights=w, shrinkage=s) for w, s in grid]
    return [
        ReferenceFusion(
            n_components,
            first=CRNPE(weights=w, shrinkage=s),
            second=CRNPE(weights=w, shrinkage=0, supervised=use_labels),
        )
        for use_labels in ([False] if method.endswith("unsupervised") else [True, False])
        for w, s in grid
    ]


def compare(
    task: Task, methods: Iterable[str] = METHODS, *, repeats: int = 20, quick: bool = False
) -> pd.DataFrame:
    """3-NN's accuracy in percent in three dimensions, for each method and random 75 : 25 split.

    The columns are the accuracy on the training samples (the paper's protocol), on those held out
    and on ``task.other``; and the held-out samples' scatter. Hyperparameters are tuned on the
    training samples; ``quick`` uses a smaller grid. The random forest uses no embedding.

    Examples
    --------
    >>> compare(load("CWRU parts"), ["PCA"], repeats=2).columns.tolist()
    ['training set', 'held out', 'other recordings', 'within', 'between', 'ratio']
    """
    classifiers = {"KNN": [KNNClassifier(3)]}
    neighbors = (10, 20) if quick else (10, 5, 20)

    def fit_method(method: str, train: Task) -> Pipeline:
        if method == "random forest":
            return fit_baseline(method, train)
        embeddings = candidates(method, 3, neighbors, quick=quick)
        return fit_best(embeddings, classifiers, train.X, train.y)["KNN"]

    def score_model(model: Pipeline, train: Task, test: Task) -> dict[str, float]:
        other_X, other_y = task.other or (test.X[:0], test.y[:0])
        embedded = model[:-1].transform(np.vstack([train.X, test.X, other_X]))
        is_correct = model[-1].predict(embedded) == np.concatenate([train.y, test.y, other_y])
        boundaries = np.cumsum([len(train.y), len(test.y)])
        on_training, on_test, on_other = np.split(is_correct, boundaries)
        return {
            "training set": 100 * on_training.mean(),
            "held out": 100 * on_test.mean(),
            "other recordings": 100 * on_other.mean() if task.other else np.nan,
            **scatter(np.split(embedded, boundaries)[1], test.y)._asdict(),
        }

    rounds = task.rounds(split_randomly(task.y, repeats, test_size=0.25))
    return bench.run({name: partial(fit_method, name) for name in methods}, rounds, score_model)


@bench.on_every_core()
def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Rerun the six methods, the ablations and the baselines on each task, twenty times.

    ``quick`` takes chapter 9's eight splits, and the smaller grid of :func:`compare`.

    Examples
    --------
    >>> reproduce(quick=True).columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    tables = []
    for name in track_progress(TASKS, "Tasks"):
        task = load(name)
        rows = list[Row]()
        methods = METHODS + ABLATIONS + BASELINES
        table = compare(task, methods, repeats=8 if quick else 20, quick=quick)
        for method, scores in table.groupby("method", sort=False):
            for column in scores.dropna(axis=1).columns.drop(["within", "between", "ratio"]):
                is_published = not task.other and column == "training set"
                published = PAPER_ACCURACY.get(method) if is_published else None
                quantity = f"accuracy (%), {name}, {method}, {column}"
                rows += summarize_runs(quantity, published, scores[column])
            rows += summarize_runs(f"scatter ratio, {name}, {method}", None, scores["ratio"])
        tables.append(build_table(rows, simulated=task.simulated))
    return pd.concat(tables, ignore_index=True)
