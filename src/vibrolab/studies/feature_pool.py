"""Rauber, de Assis Boldt and Varejão (2015): feature selection from a pool of three models.

This module holds experiments 1 to 3, on 19 classes; :mod:`hard_task` holds 4 and 5. The paper
states no scaling, SVM kernel or network size, so those in :func:`classifier` are our
reconstruction.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from vibrolab._arrays import Array, check_choice
from vibrolab._progress import track_progress
from vibrolab._splits import Split
from vibrolab.datasets import cwru_catalog, cwru_or_simulated
from vibrolab.evaluation import BASELINES
from vibrolab.evaluation import CLASSIFIERS as _SHARED_CLASSIFIERS
from vibrolab.selection import SequentialSelector, fisher_score, score_subsets
from vibrolab.studies import _protocols, bench, hard_task
from vibrolab.studies._pool import POOLS, Patterns, patterns_of, pool
from vibrolab.studies._table import Row, build_table

__all__ = ["POOLS", "Curve", "Patterns", "accuracy", "classifier", "load", "nested_selection"]
__all__ += ["patterns_of", "pool", "reproduce", "selection_curve", "subsample"]

CLASSIFIERS = ("1-NN", "SVM", "MLP")
PROTOCOLS = ("paper", "unseen recording", "unseen bearing")
SEARCHES: dict[str, dict[str, Any] | None] = {
    "SFS": {"direction": "forward"},
    "SFFS": {"direction": "forward", "floating": True},
    "SBS": {"direction": "backward"},
    "SFBS": {"direction": "backward", "floating": True},
    "best features": {"direction": "ranked"},
    "Fisher score": None,
}
PAPER_ACCURACY = pd.DataFrame(
    [[96.25, 97.25, 93.90], [99.83, 99.63, 99.04], [97.65, 96.88, 93.63], [99.96, 98.13, 99.97]],
    POOLS,
    CLASSIFIERS,
)
# The drive-end channel of record 97's first segment, as published.
PAPER_FEATURES = {
    "rms": 0.073,
    "sra": 0.05,
    "kurtosis": 2.846,
    "skewness": -0.085,
    "peak_to_peak": 0.52,
    "crest_factor": 3.702,
    "shape_factor": 1.246,
    "fft_mean": 2.446,
    "fft_rms": 9.399,
    "fft_std": 9.074,
}


def classifier(name: str) -> Pipeline:
    """One of ``CLASSIFIERS`` or ``BASELINES``, after a scaler fitted on the training rows.

    Examples
    --------
    >>> classifier("SVM")[-1]
    SVC(C=10)
    """
    network = MLPClassifier((32,), "tanh", solver="lbfgs", max_iter=60, random_state=0)
    models = {"1-NN": KNeighborsClassifier(1), "SVM": SVC(C=10), "MLP": network}
    models |= {baseline: clone(_SHARED_CLASSIFIERS[baseline]) for baseline in BASELINES}
    return make_pipeline(StandardScaler(), models[check_choice(name, "classifier", models)])


def load() -> Patterns:
    """15 segments of each of 98 records: the healthy one, and every fault up to 0.021 inches.

    As in the paper, the healthy record is not resampled from 48 kHz.

    Examples
    --------
    >>> load().origin["bearing"].nunique()
    19
    """
    records = cwru_catalog().query("in_book and not diameter_in > 0.021").index
    return patterns_of(cwru_or_simulated(records), 15)


def subsample(patterns: Patterns) -> Patterns:
    """Every fifth segment of the faults. The healthy class is one record, and is kept whole.

    Examples
    --------
    >>> len(subsample(patterns_of(cwru_or_simulated([97, 105]), 15)).X)
    18
    """
    origin = patterns.origin
    return patterns.where((origin["piece"] % 5 == 0) | (origin["part"] == "healthy"))


def _select_task(patterns: Patterns, protocol: str) -> tuple[Patterns, Array, Array | None]:
    """The rows, class labels and groups that ``protocol`` uses.

    The healthy class is one recording, so only the paper's protocol can include it. Each of the
    paper's other classes is one bearing, so across bearings the classes are the six parts.
    """
    if check_choice(protocol, "protocol", PROTOCOLS) == "paper":
        return patterns, patterns.y, None
    faulty = patterns.where(patterns.origin["part"].to_numpy(str) != "healthy")
    columns = faulty.origin[["part", "bearing", "recording"]].to_numpy(str).T
    return faulty, *_protocols.select_labels_and_groups(protocol, *columns)


def _make_splits(y: Array, groups: Array | None, n_folds: int | None) -> list[Split]:
    """Four folds of ``groups``, if any; else ``n_folds`` shuffled folds; else leave-one-out."""
    if groups is not None:
        return _protocols.split_by_group(y, groups, 4)
    return _protocols.split_shuffled_folds(y, n_folds) if n_folds else list(LeaveOneOut().split(y))


def accuracy(
    patterns: Patterns, pool_name: str, model: str, protocol: str = "paper", *, folds: int = 10
) -> float:
    """Experiment 2: one pool's accuracy in percent, with one classifier and one of ``PROTOCOLS``.

    The paper's protocol is leave-one-out for 1-NN, and shuffled ``folds`` for the others.

    Examples
    --------
    >>> accuracy(patterns_of(cwru_or_simulated([105, 130]), 15), "wavelet", "1-NN")
    100.0
    """
    subset, classes, groups = _select_task(patterns, protocol)
    X = subset.columns(pool_name)
    splits = _make_splits(classes, groups, None if model == "1-NN" else folds)
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # the network stops early by design
        (score,) = score_subsets(classifier(model), X, classes, [range(X.shape[1])], cv=splits)
    return 100 * float(score)


@dataclass(frozen=True, eq=False)
class Curve:
    """For each number of features, the best subset of a search, and its score in percent.

    Examples
    --------
    >>> patterns = patterns_of(cwru_or_simulated([105, 130]), 15)
    >>> selection_curve(patterns, "wavelet", "SFS", 3).scores.index.tolist()
    [1, 2, 3]
    """

    subsets: dict[int, list[str]]
    scores: pd.Series


def selection_curve(patterns: Patterns, pool_name: str, search: str, up_to: int = 20) -> Curve:
    """Experiment 3: one of ``SEARCHES``, scored on the same rows that it selects on.

    Examples
    --------
    >>> patterns = patterns_of(cwru_or_simulated([105, 130]), 15)
    >>> print(selection_curve(patterns, "statistical", "Fisher score", 2).scores[2])
    100.0
    """
    features = patterns.columns(pool_name)
    X = scale(features)
    model = KNeighborsClassifier(1)
    sizes = range(1, up_to + 1)
    if options := SEARCHES[check_choice(search, "search", SEARCHES)]:
        target = 1 if options["direction"] == "backward" else up_to
        selector = SequentialSelector(model, target, cv=LeaveOneOut(), progress=False)
        selector.set_params(**options).fit(X, patterns.y)
        subsets = [selector.subsets_[n] for n in sizes]
        scores = [selector.scores_[n] for n in sizes]
    else:
        ranking = np.argsort(-fisher_score(X, patterns.y), kind="stable")
        subsets = [tuple(ranking[:n]) for n in sizes]
        scores = score_subsets(model, X, patterns.y, subsets, cv=LeaveOneOut()).tolist()
    names = {len(subset): features.columns[list(subset)].tolist() for subset in subsets}
    return Curve(names, 100 * pd.Series(scores, sizes))


def nested_selection(patterns: Patterns, protocol: str, n_features: int = 12) -> float:
    """1-NN's accuracy in percent when scaling and SFS see only each training fold.

    The inner cross-validation of SFS uses the same protocol as the outer one.

    Examples
    --------
    >>> nested_selection(patterns_of(cwru_or_simulated([105, 130]), 15), "paper", 2) > 90
    True
    """
    subset, classes, groups = _select_task(patterns, protocol)
    group_column = _protocols.GROUP_COLUMNS.get(protocol)
    model = classifier("1-NN")

    def fit_pipeline(train: bench.Task) -> Pipeline:
        inner_splits = _make_splits(train.y, train.origin.get(group_column), 5)
        selector = SequentialSelector(model, n_features, cv=inner_splits, progress=False)
        return make_pipeline(selector, clone(model)).fit(train.X, train.y)

    task = bench.Task(subset.X, classes, subset.origin)
    rounds = task.rounds(_make_splits(classes, groups, 5), group_column)
    return float(bench.run({"SFS": fit_pipeline}, rounds)["accuracy"].mean())


def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Rerun all five experiments, beside splits that do not leak.

    In full it takes a few minutes. ``quick`` uses three folds for the SVM and MLP,
    :func:`subsample` for the searches, and KNN alone on the hard task.

    Examples
    --------
    >>> table = reproduce(quick=True)
    >>> table.columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    patterns = load()
    first_row = patterns.features.iloc[0]
    rows: list[Row] = [("patterns", 2295, len(patterns.X)), ("features", 130, len(first_row))]
    for name, value in PAPER_FEATURES.items():
        rows.append((f"record 97, DE {name}", value, first_row[f"DE_{name}"]))
    runs = [(p, name, model) for p in PROTOCOLS for model in CLASSIFIERS for name in POOLS]
    runs += [(protocol, "pool", model) for protocol in PROTOCOLS for model in BASELINES]
    for protocol, name, model in track_progress(runs, "Classifiers"):
        is_published = protocol == "paper" and model in CLASSIFIERS
        published = PAPER_ACCURACY.loc[name, model] if is_published else None
        score = accuracy(patterns, name, model, protocol, folds=3 if quick else 10)
        rows.append((f"accuracy (%), {name}, {model}, {protocol} split", published, score))
    search_patterns = subsample(patterns) if quick else patterns
    for name, search in track_progress([(n, s) for n in POOLS for s in SEARCHES], "Searches"):
        published = 100 if name == "pool" and search in ("SFS", "SFFS") else None
        score = selection_curve(search_patterns, name, search, 12).scores[12]
        quantity = f"accuracy (%), 12 of {name} by {search}, selected on all rows"
        rows.append((quantity, published, score))
    for protocol in PROTOCOLS:
        quantity = f"accuracy (%), 12 of pool by SFS, nested, {protocol} split"
        rows.append((quantity, None, nested_selection(search_patterns, protocol)))
    table = build_table(rows, simulated=patterns.simulated)
    return pd.concat([table, hard_task.compare(quick=quick)], ignore_index=True)
