"""Experiments 4 and 5 of the feature-pool paper: selection against PCA where the classes overlap.

The twelve classes are three sizes of fan-end ball fault at four loads, with 50 segments of 40 ms
each. Every class is a single recording, so the strictest possible split is by time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.metrics import get_scorer, roc_curve
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from vibrolab._arrays import Array, Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab.datasets import cwru_catalog, cwru_or_simulated
from vibrolab.evaluation import TimeBlockSplit
from vibrolab.models import KNNClassifier
from vibrolab.selection import SequentialSelector, score_subsets
from vibrolab.studies._pool import Patterns, patterns_of
from vibrolab.studies._protocols import split_shuffled_folds
from vibrolab.studies._table import Row, build_table, summarize_runs

POOLS = ("envelope", "pool", "statistical", "wavelet")
# The best score in each of POOLS, and the number of features that gave it.
PAPER = {
    ("accuracy", "KNN", "SFS"): [(0.553, 36), (0.758, 54), (0.485, 6), (0.668, 21)],
    ("accuracy", "KNN", "PCA"): [(0.470, 65), (0.652, 96), (0.300, 13), (0.610, 16)],
    ("accuracy", "SVM", "SFS"): [(0.554, 32), (0.792, 12), (0.573, 9), (0.758, 13)],
    ("accuracy", "SVM", "PCA"): [(0.499, 16), (0.721, 24), (0.333, 6), (0.663, 15)],
    ("AUC", "KNN", "SFS"): [(0.786, 35), (0.941, 54), (0.718, 8), (0.888, 13)],
    ("AUC", "KNN", "PCA"): [(0.655, 69), (0.744, 6), (0.640, 4), (0.795, 13)],
    ("AUC", "SVM", "SFS"): [(0.954, 25), (0.991, 24), (0.877, 5), (0.981, 16)],
    ("AUC", "SVM", "PCA"): [(0.866, 3), (0.975, 38), (0.836, 6), (0.970, 26)],
}
_SCORING = {"accuracy": "accuracy", "AUC": "roc_auc"}


# Reconstructed: the paper's 1-NN has no continuous score from which to draw a ROC curve.
_MODELS = {"KNN": KNeighborsClassifier(5), "SVM": SVC(C=10)}


def load() -> Patterns:
    """The first two seconds of the twelve records, in 50 segments each.

    Examples
    --------
    >>> load().features.shape
    (600, 130)
    """
    records = cwru_catalog().query("end == 'FE' and label == 'ball'").index
    return patterns_of(cwru_or_simulated(records), 50, 480)


class Experiment:
    """One cell of the paper's table: a pool, a criterion, a classifier and a reduction method.

    Parameters
    ----------
    patterns : Patterns
        From :func:`load`.
    pool : str
        One of ``POOLS``.
    metric : {"accuracy", "AUC"}
        Accuracy is over the twelve classes; AUC is for the smallest fault at 1 hp against the rest.
    model : {"KNN", "SVM"}
        Five nearest neighbours, or a Gaussian SVM.
    reducer : {"SFS", "PCA"}
        Sequential forward selection, or principal component analysis.
    up_to : int
        The maximum number of features or components.

    Examples
    --------
    >>> Experiment(load(), "wavelet", "AUC", "KNN", "SFS", up_to=3).curve().shape
    (3,)
    """

    def __init__(
        self, patterns: Patterns, pool: str, metric: str, model: str, reducer: str, up_to: int
    ) -> None:
        origin = patterns.origin
        self.X = patterns.columns(pool).to_numpy()
        self.recordings = origin["recording"].to_numpy(str)
        is_positive = (origin["bearing"] == "FE ball 0.007") & (origin["load_hp"] == 1)
        self.y = is_positive.to_numpy() if metric == "AUC" else self.recordings
        self.scoring = _SCORING[check_choice(metric, "metric", _SCORING)]
        self.model: BaseEstimator = _MODELS[check_choice(model, "model", _MODELS)]
        self.reducer = check_choice(reducer, "reducer", ["SFS", "PCA"])
        self.sizes = range(1, min(up_to, self.X.shape[1]) + 1)

    def _reduce_and_score(self, rows: Array | slice, cv: Any) -> tuple[Floats, list[Floats]]:
        """Fit the reducer on ``rows``. For each size, return their score and all reduced rows."""
        Z = StandardScaler().fit(self.X[rows]).transform(self.X)
        y = self.y[rows]
        cv_params = {"cv": cv, "scoring": self.scoring}
        if self.reducer == "PCA":
            Z = PCA().fit(Z[rows]).transform(Z)
            subsets = [tuple(range(n)) for n in self.sizes]
            scores = score_subsets(self.model, Z[rows], y, subsets, **cv_params)
        else:
            selector = SequentialSelector(self.model, self.sizes[-1], progress=False, **cv_params)
            subsets = list(selector.fit(Z[rows], y).subsets_.values())
            scores = np.array(list(selector.scores_.values()))
        return scores, [Z[:, subset] for subset in subsets]

    def curve(self) -> Floats:
        """The score with 1, 2, ... features, as in the paper: chosen and scored on all rows."""
        return self._reduce_and_score(slice(None), split_shuffled_folds(self.y, 5))[0]

    def roc_curves(self) -> Iterator[tuple[Floats, Floats]]:
        """For each size, the false and true positive rates under the paper's protocol."""
        method = "decision_function" if isinstance(self.model, SVC) else "predict_proba"
        splits = split_shuffled_folds(self.y, 5)
        is_knn = isinstance(self.model, KNeighborsClassifier)
        model = KNNClassifier(self.model.n_neighbors) if is_knn else self.model  # less overhead
        for Z in self._reduce_and_score(slice(None), splits)[1]:
            y_score = cross_val_predict(model, Z, self.y, cv=splits, method=method)
            yield roc_curve(self.y, y_score.reshape(len(Z), -1)[:, -1])[:2]

    def nested(self) -> Floats:
        """The score on each of five time blocks, with all selection done on the other four."""
        scores = []
        for train, test in TimeBlockSplit(5).split(self.X, groups=self.recordings):
            n_inner_folds = 3 if isinstance(self.model, SVC) else 5
            inner_scores, reduced = self._reduce_and_score(train, n_inner_folds)
            Z = reduced[inner_scores.argmax()]
            fitted = clone(self.model).fit(Z[train], self.y[train])
            scores.append(get_scorer(self.scoring)(fitted, Z[test], self.y[test]))
        return np.array(scores)


def compare(*, quick: bool = False) -> pd.DataFrame:
    """The paper's table beside ours, and the whole pool's nested scores.

    KNN tries every size, or up to 20 if ``quick``. The SVM, which ``quick`` omits, tries up to
    32 (the largest subset that the paper selected), and 12 inside the nested folds.

    Read a nested score with its SD over the five blocks. For AUC a block has only ten positive
    segments, and near ties decide the search: the SVM's ``tol`` alone moves its mean by 0.1 or
    more.

    Examples
    --------
    >>> compare(quick=True).columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    patterns = load()
    rows = list[Row]()
    runs = [key for key in PAPER if not (quick and "SVM" in key)]
    for metric, model, reducer in track_progress(runs, "Hard task"):
        up_to = 32 if model == "SVM" else 20 if quick else 130
        name = f"hard task, {metric}, {model}, {reducer}"
        for pool, (score, size) in zip(POOLS, PAPER[metric, model, reducer], strict=True):
            curve = Experiment(patterns, pool, metric, model, reducer, up_to).curve()
            rows.append((f"{name}, {pool}", score, curve.max()))
            rows.append((f"{name}, {pool}, features", size, curve.argmax() + 1))
        up_to = 12 if (model, reducer) == ("SVM", "SFS") else up_to
        nested = Experiment(patterns, "pool", metric, model, reducer, up_to).nested()
        rows += summarize_runs(f"{name}, pool, nested in time blocks", None, nested)
    return build_table(rows, simulated=patterns.simulated)
