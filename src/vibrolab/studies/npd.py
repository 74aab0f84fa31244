"""Li and Zhao: nearby probability distance in LPP and in KNN.

The paper's rig is private, so its pipeline runs on two public sets and on a simulated counterpart.
Its published results belong to none of them. They are listed beside the counterpart's only to
indicate their magnitude.
"""

from collections.abc import Iterable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from vibrolab._arrays import Array, Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab.datasets import ROTOR_STATES, cwru_or_simulated, rotor_or_simulated, simulate_rotor
from vibrolab.embedding import LPP, NPDLPP, intrinsic_dimension
from vibrolab.evaluation import BASELINES, scatter
from vibrolab.features import TimeFrequencyFeatures
from vibrolab.models import KNNClassifier, NPDKNNClassifier
from vibrolab.recordings import segment
from vibrolab.signal import denoise
from vibrolab.studies import _protocols, bench
from vibrolab.studies._cwru import get_fault_catalog
from vibrolab.studies._table import Row, build_table, summarize_runs
from vibrolab.studies._tuning import fit_baseline, fit_best

DATA = ("Wuhan rotor", "CWRU", "simulated rig")
METHODS = ("PCA", "Isomap", "LLE", "LPP", "NPDLPP")
PROTOCOLS = ("paper", "blocks", "unseen recording", "unseen bearing")
NOISE = (0.0, 0.2, 0.4, 0.6)
PAPER_ACCURACY = 96
PAPER_JE = 9.0486
PAPER_DIMENSION = 5
_TRAIN_FRACTION = 50 / 80


class Samples(bench.Task):
    """Sixteen features per channel, for every sample of one data set.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray
        Each sample's class.
    parts : ndarray
        Each sample's class without the fault's size.
    recordings : ndarray
        Each sample's recording.
    simulated : bool
        Whether the recordings were simulated.

    Examples
    --------
    >>> load("Wuhan rotor").noisy(0.6).shape
    (180, 16)
    """

    def __init__(
        self, X: Floats, y: Array, parts: Array, recordings: Array, simulated: bool
    ) -> None:
        super().__init__(X, y, pd.DataFrame({"part": parts, "recording": recordings}), simulated)

    @property
    def parts(self) -> Array:
        """Each sample's class without the fault's size."""
        return self.origin["part"].to_numpy(str)

    @property
    def recordings(self) -> Array:
        """Each sample's recording."""
        return self.origin["recording"].to_numpy(str)


def load(name: str) -> Samples:
    """One of ``DATA``.

    "Wuhan rotor" comes already denoised. "CWRU" is the nine drive-end faults, with 20 segments at
    each load from three sensors. It is not denoised, which would remove the fault's resonances.
    "simulated rig" is 80 runs of each of the paper's five states, with 12 probes.

    Examples
    --------
    >>> load("CWRU").X.shape
    (720, 48)
    """
    if check_choice(name, "name", DATA) == "CWRU":
        records = cwru_or_simulated(get_fault_catalog().query("end == 'DE'").index)
        segments = segment(records, 1024, count=20)
        signals = segments.X
        classes = np.strings.replace(segments.bearings, "DE ", "")
    else:
        if name == "Wuhan rotor":
            records = rotor_or_simulated()
        else:
            states = np.repeat(ROTOR_STATES, 80).tolist()
            records = [simulate_rotor(state, seed=seed) for seed, state in enumerate(states)]
        segments = segment(records, 1024)
        signals = denoise(segments.X) if segments.simulated else segments.X
        classes = segments.labels
    X = TimeFrequencyFeatures(segments.fs).transform(signals)
    return Samples(X, classes, segments.labels, segments.recordings, segments.simulated)


def _make_rounds(
    samples: Samples, protocol: str, repeats: int, noise: float = 0.0
) -> list[tuple[bench.Task, bench.Task]]:
    """The training and test sets of each repeat, with independent noise in each repeat."""
    y = samples.y
    origin = samples.origin
    if check_choice(protocol, "protocol", PROTOCOLS) == "paper":
        splits = _protocols.split_randomly(y, repeats, train_size=_TRAIN_FRACTION)
    elif protocol == "blocks":
        splits = _protocols.split_contiguous_blocks(y, repeats, _TRAIN_FRACTION)
    else:
        columns = samples.parts, samples.y, samples.recordings
        y, groups = _protocols.select_labels_and_groups(protocol, *columns)
        origin = origin.assign(group=groups)
        splits = [_protocols.split_by_group(y, groups, 5, seed)[0] for seed in range(repeats)]
    group_column = "group" if "group" in origin else None
    tasks = [bench.Task(samples.noisy(noise, seed), y, origin) for seed in range(repeats)]
    return [task.rounds([splits[i]], group_column)[0] for i, task in enumerate(tasks)]


def embedding(method: str, n_components: int, k1: int = 8, alpha: float = 0.5) -> BaseEstimator:
    """One of ``METHODS``, by default with the paper's hyperparameters.

    Examples
    --------
    >>> embedding("LPP", 3)
    LPP(n_components=3)
    """
    params = {"n_components": n_components, "n_neighbors": k1}
    return {
        "PCA": PCA(n_components, random_state=0),
        "Isomap": Isomap(**params, eigen_solver="dense"),
        "LLE": LocallyLinearEmbedding(**params, eigen_solver="dense"),
        "LPP": LPP(n_components, n_neighbors=k1),
        "NPDLPP": NPDLPP(n_components, n_neighbors=k1, alpha=alpha),
    }[check_choice(method, "method", METHODS)]


def compare(
    samples: Samples,
    methods: Iterable[str] = METHODS,
    protocol: str = "paper",
    *,
    noise: float = 0.0,
    repeats: int = 20,
    quick: bool = False,
) -> pd.DataFrame:
    """Test accuracy in percent with KNN and with NPDKNN, and the test samples' Je, for each repeat.

    Every hyperparameter is tuned on the training samples: the dimension (the maximum-likelihood
    estimate, or the paper's 5), and k1, alpha and k2 from a grid that spans the paper's. ``quick``
    keeps the paper's k1 and alpha, and two values of k2. ``noise`` is resampled in each repeat.

    Examples
    --------
    >>> compare(load("Wuhan rotor"), ["LPP"], repeats=2, quick=True).columns.tolist()
    ['KNN', 'NPDKNN', 'Je', 'dimension']
    """
    k_grid = (8, 16) if quick else (8, 6, 12, 20)
    alpha_grid = (0.5,) if quick else (0.5, 0.1, 1.0)
    classifiers = {
        "KNN": [KNNClassifier(k) for k in k_grid],
        "NPDKNN": [NPDKNNClassifier(k) for k in k_grid],
    }

    def fit_method(method: str, train: bench.Task) -> tuple[dict[str, Pipeline], int]:
        estimated_dimension = max(2, round(intrinsic_dimension(scale(train.X))))
        dimensions = sorted({estimated_dimension, PAPER_DIMENSION})
        k1s = k_grid[:1] if quick or method == "PCA" else k_grid
        alphas = alpha_grid if method == "NPDLPP" else alpha_grid[:1]
        embeddings = [embedding(method, dimensions[-1], *params) for params in product(k1s, alphas)]
        groups = train.origin.get("group")
        pipelines = fit_best(embeddings, classifiers, train.X, train.y, groups, dimensions)
        return pipelines, estimated_dimension

    def score_pipelines(
        fitted: tuple[dict[str, Pipeline], int], train: bench.Task, test: bench.Task
    ) -> dict[str, float]:
        pipelines, estimated_dimension = fitted
        embedded = {name: model[:-1].transform(test.X) for name, model in pipelines.items()}
        scores = {
            name: 100 * np.mean(model[-1].predict(embedded[name]) == test.y)
            for name, model in pipelines.items()
        }
        scatter_ratio = scatter(embedded["NPDKNN"], test.y).ratio
        return scores | {"Je": scatter_ratio, "dimension": estimated_dimension}

    rounds = _make_rounds(samples, protocol, repeats, noise)
    return bench.run({name: partial(fit_method, name) for name in methods}, rounds, score_pipelines)


def baselines(samples: Samples, protocol: str = "paper", *, repeats: int = 20) -> pd.DataFrame:
    """The test accuracy of shrinkage LDA and a random forest, on the splits of :func:`compare`.

    Examples
    --------
    >>> baselines(load("Wuhan rotor"), repeats=1).index.get_level_values("method").tolist()
    ['shrinkage LDA', 'random forest']
    """
    methods = {name: partial(fit_baseline, name) for name in BASELINES}
    return bench.run(methods, _make_rounds(samples, protocol, repeats))


def sweep(
    samples: Samples,
    k1: Iterable[int] = (8,),
    alpha: Iterable[float] = (0.5,),
    k2: Iterable[int] = (8,),
    *,
    noise: float = 0.0,
    repeats: int = 20,
) -> pd.DataFrame:
    """NPDLPP and NPDKNN's test accuracy by fixed hyperparameters (rows) and split (columns).

    This reproduces the paper's sensitivity plot, in its five dimensions. Taking its maximum would
    be tuning on the test set.

    Examples
    --------
    >>> sweep(load("Wuhan rotor"), k1=[6, 8], repeats=3).shape
    (2, 3)
    """
    graph_grid = list(product(k1, alpha))
    k2_grid = list(k2)

    def fit_embedding(params: tuple[int, float], train: bench.Task) -> Pipeline:
        steps = StandardScaler(), embedding("NPDLPP", PAPER_DIMENSION, *params)
        return make_pipeline(*steps).fit(train.X)

    def score_k2_grid(pipeline: Pipeline, train: bench.Task, test: bench.Task) -> dict[str, float]:
        Z_train = pipeline.transform(train.X)
        Z_test = pipeline.transform(test.X)
        predictions = [NPDKNNClassifier(k).fit(Z_train, train.y).predict(Z_test) for k in k2_grid]
        return {str(i): 100 * np.mean(y == test.y) for i, y in enumerate(predictions)}

    methods = {str(i): partial(fit_embedding, params) for i, params in enumerate(graph_grid)}
    table = bench.run(methods, _make_rounds(samples, "paper", repeats, noise), score_k2_grid)
    scores = table.to_numpy().reshape(len(graph_grid), repeats, len(k2_grid)).swapaxes(1, 2)
    keys = [(*params, k) for params in graph_grid for k in k2_grid]
    index = pd.MultiIndex.from_tuples(keys, names=["k1", "alpha", "k2"])
    return pd.DataFrame(scores.reshape(-1, repeats), index)


def _summarize_scores(table: pd.DataFrame, label: str, with_published: bool = False) -> list[Row]:
    """Result rows for a table from :func:`compare`. ``label`` names its data set and protocol."""
    rows: list[Row] = []
    for method, scores in table.groupby("method", sort=False):
        is_published = with_published and method == "NPDLPP"
        for model in ("KNN", "NPDKNN"):
            published = PAPER_ACCURACY if is_published and model == "NPDKNN" else None
            quantity = f"accuracy (%), {label}, {method} + {model}"
            rows += summarize_runs(quantity, published, scores[model])
        published_je = PAPER_JE if is_published else None
        rows += summarize_runs(f"Je, {label}, {method}", published_je, scores["Je"])
    return rows


@bench.on_every_core()
def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Rerun the comparison and the noise table, twenty times each.

    ``quick`` takes chapter 8's six splits, and the smaller grid of :func:`compare`.

    Examples
    --------
    >>> reproduce(quick=True).columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    strict_protocols = {"Wuhan rotor": ["blocks"], "CWRU": ["unseen recording", "unseen bearing"]}
    repeats = 6 if quick else 20
    tables = []
    for name in track_progress(DATA, "Data sets"):
        samples = load(name)
        with_published = name == "simulated rig"
        methods = METHODS[3:] if quick and name != DATA[0] else METHODS
        table = compare(samples, methods, repeats=repeats, quick=quick)
        rows = _summarize_scores(table, name, with_published)
        published = PAPER_DIMENSION if with_published else None
        rows.append((f"estimated dimension, {name}", published, table["dimension"].median()))
        for protocol in strict_protocols.get(name, []):
            table = compare(samples, METHODS[3:], protocol, repeats=repeats, quick=True)
            rows += _summarize_scores(table, f"{name}, {protocol}")
        for protocol in ["paper"] if quick else ["paper", *strict_protocols.get(name, [])]:
            table = baselines(samples, protocol, repeats=repeats)
            for method, scores in table.groupby("method", sort=False):
                label = name if protocol == "paper" else f"{name}, {protocol}"
                rows += summarize_runs(f"accuracy (%), {label}, {method}", None, scores["accuracy"])
        for level in NOISE[1:] if name != "CWRU" else []:
            table = compare(samples, ["NPDLPP"], noise=level, repeats=repeats, quick=True)
            rows += _summarize_scores(table, f"{name}, noise {level}")
        tables.append(build_table(rows, simulated=samples.simulated))
    return pd.concat(tables, ignore_index=True)
