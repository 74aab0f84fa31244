"""Fault detection in bearings that are absent from the training set, after Vieira et al. (2025).

Every one-second segment of either sensor gets three binary labels, about the bearing *next to that
sensor*. The far sensor supplies the healthy examples. The signature features, and which of them
each label uses, were designed on this data set; only C is tuned inside the folds.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from vibrolab._arrays import Array, Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab._splits import Split
from vibrolab.datasets import cwru_or_simulated
from vibrolab.features import SignatureFeatures
from vibrolab.recordings import segment
from vibrolab.signal import BEARINGS, FaultOrders, envelope_spectrum, indicators
from vibrolab.studies import bench
from vibrolab.studies._cwru import FS, get_fault_catalog
from vibrolab.studies._protocols import split_by_group
from vibrolab.studies._table import Row, build_table, summarize_runs

PARTS = ("inner", "outer", "ball")
METHODS = ("signature", "forest baseline")
PUBLISHED_FOREST = 0.855
NEXT_TO = {"DE": BEARINGS["6205"], "FE": BEARINGS["6203"]}
type Describe = Callable[[Floats, float, float, FaultOrders], pd.DataFrame]


def _add_nearest_bearing(origin: pd.DataFrame) -> pd.DataFrame:
    """Add the bearing next to each row's sensor. For a healthy row it is not the damaged one."""
    nearest = origin["bearing"].where(origin["state"] != "healthy", "sound " + origin["sensor"])
    return origin.assign(**{"nearest bearing": nearest})


class Pieces(bench.Task):
    """One-second segments of both sensors of the protocol's 54 records.

    Attributes
    ----------
    signals : ndarray of shape (n_segments, n_samples)
        The samples.
    origin : DataFrame
        Each segment's ``recording``, ``rpm`` and ``sensor``; the damaged ``bearing`` and its
        ``kind`` (such as "DE inner"); and the ``nearest bearing`` to the sensor, and its ``state``.
    simulated : bool
        Whether the recordings were simulated.

    Examples
    --------
    >>> load(1).describe(forest_features).shape
    (108, 20)
    """

    def __init__(self, signals: Floats, origin: pd.DataFrame, simulated: bool) -> None:
        super().__init__(signals, origin["state"], _add_nearest_bearing(origin), simulated)

    @property
    def signals(self) -> Floats:
        """An alias of ``X``."""
        return self.X

    def describe(self, features: Describe) -> pd.DataFrame:
        """Call ``features(signals, fs, rpm, orders)`` with each segment's speed and bearing."""
        tables = [
            features(self.signals[rows], FS, rpm, NEXT_TO[sensor]).set_axis(rows)
            for (rpm, sensor), rows in self.origin.groupby(["rpm", "sensor"]).indices.items()
        ]
        return pd.concat(tables).sort_index()


def load(seconds: int = 10, *, quick: bool = False) -> Pieces:
    """The first ``seconds`` of each of 18 bearings, at loads of 1 to 3 hp.

    ``quick`` is chapter 11's size: it omits the middle load, and cuts half-second segments.

    Examples
    --------
    >>> load(2).signals.shape
    (216, 12000)
    """
    signals = []
    origin = []
    loads_hp = [1, 3] if quick else [1, 2, 3]
    length = int(FS / 2 if quick else FS)
    count = int(seconds * FS / length)
    catalog = get_fault_catalog()
    records = cwru_or_simulated(catalog.index[catalog["load_hp"].isin(loads_hp)])
    for record in records:
        end = record.info["end"]
        kind = f"{end} {record.label}"
        for sensor in NEXT_TO:
            X = segment([record], length, count=count, channels=[sensor]).X[:, 0]
            state = record.label if sensor == end else "healthy"
            signals.append(X)
            origin += [(record.name, record.rpm, sensor, record.bearing, kind, state)] * len(X)
    table = pd.DataFrame(origin, columns=["recording", "rpm", "sensor", "bearing", "kind", "state"])
    return Pieces(np.concatenate(signals), table, records[0].simulated)


def signature_features(X: Floats, fs: float, rpm: float, orders: FaultOrders) -> pd.DataFrame:
    """:class:`vibrolab.features.SignatureFeatures`, as a table.

    Examples
    --------
    >>> signature_features(np.ones((2, 12000)), 12000, 1800, BEARINGS["6205"]).shape
    (2, 44)
    """
    features = SignatureFeatures(fs, rpm, orders=orders)
    return pd.DataFrame(features.transform(X), columns=features.get_feature_names_out())


def forest_features(X: Floats, fs: float, rpm: float, orders: FaultOrders) -> pd.DataFrame:
    """Inputs like the published forest's: five time-domain features, and envelope peaks.

    The details are our reconstruction: the highest peak within 2% of each of five harmonics, in the
    envelope spectrum of the band above 500 Hz.

    Examples
    --------
    >>> forest_features(np.ones((2, 12000)), 12000, 1800, BEARINGS["6205"]).shape
    (2, 20)
    """
    values = indicators(X)
    table = {n: values[n] for n in ("rms", "peak_to_peak", "kurtosis", "skewness", "crest_factor")}
    frequencies, amplitudes = envelope_spectrum(X, fs, band=(500, fs / 2))
    for part in PARTS:
        for harmonic in range(1, 6):
            in_band = abs(frequencies / (harmonic * orders.frequencies(rpm)[part]) - 1) <= 0.02
            table[f"{part}_x{harmonic}"] = amplitudes[:, in_band].max(axis=1)
    return pd.DataFrame(table)


FEATURES: dict[str, Describe] = {
    "signature": signature_features,
    "forest baseline": forest_features,
}


class PartDetectors:
    """One binary classifier for each part, tuned by holding out training bearings.

    With signatures each is a logistic regression. A race fault has characteristic spectral peaks,
    so its detector uses only those. A ball fault often has none, so its detector uses every
    feature, and works partly by elimination.

    Parameters
    ----------
    method : {"signature", "forest baseline"}
        The feature set that it receives.
    tune : bool
        Whether to tune the regularisation; if not, the first candidate is used.

    Examples
    --------
    >>> pieces = load(1)
    >>> table = pieces.describe(signature_features)
    >>> PartDetectors("signature").fit(table, pieces.origin).predict(table).columns.tolist()
    ['inner', 'outer', 'ball']
    """

    def __init__(self, method: str = "signature", *, tune: bool = True) -> None:
        self.method = check_choice(method, "method", METHODS)
        forests = [RandomForestClassifier(40, min_samples_leaf=n, random_state=0) for n in (10, 1)]
        linear = [LogisticRegression(alpha=a, solver="newton-cholesky") for a in (1000 / 3, 10)]
        candidates = linear if method == "signature" else forests
        self.candidates: Sequence[BaseEstimator] = candidates if tune else candidates[:1]

    def _select_features(self, table: pd.DataFrame, part: str) -> Floats:
        if self.method == "signature" and part != "ball":
            return table.filter(like=f"raw_{part}").to_numpy()
        return table.to_numpy()

    def _select_model(self, X: Floats, y: Array, inner_splits: list[Split]) -> BaseEstimator:
        def sum_auroc(model: BaseEstimator) -> float:
            total = 0.0
            for train, test in inner_splits:
                Z = StandardScaler().fit(X[train]).transform(X)
                probabilities = model.fit(Z[train], y[train]).predict_proba(Z[test])[:, 1]
                total += roc_auc_score(y[test], probabilities)
            return total

        if len(self.candidates) == 1:
            return self.candidates[0]
        return max(self.candidates, key=sum_auroc)

    def fit(self, table: pd.DataFrame, origin: pd.DataFrame) -> Self:
        """Fit on ``table``. ``origin`` holds each row's ``state``, ``kind`` and ``bearing``."""
        kinds, bearings = origin[["kind", "bearing"]].to_numpy(str).T
        inner_splits = split_by_group(kinds, bearings, 3)
        self.models_ = {}
        for part in PARTS:
            X = self._select_features(table, part)
            y = origin["state"].to_numpy(str) == part
            scaler = StandardScaler().fit(X)
            model = clone(self._select_model(X, y, inner_splits))
            self.models_[part] = scaler, model.fit(scaler.transform(X), y)
        return self

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each part's score, from 0 to 1. Scores rank segments; they are not calibrated."""
        scores = {}
        for part, (scaler, model) in self.models_.items():
            Z = scaler.transform(self._select_features(table, part))
            scores[part] = model.predict_proba(Z)[:, 1]
        return pd.DataFrame(scores)


def splits(origin: pd.DataFrame, n_splits: int = 100) -> Iterator[Split]:
    """Hold out one random size of each end and part, with all of its records.

    Healthy examples come from one sensor for training and from the other for testing, alternating,
    so the healthy bearing is an unseen one too.

    Examples
    --------
    >>> [len(rows) for rows in next(splits(load(1).origin))]
    [54, 27]
    """
    rng = np.random.default_rng(0)
    is_faulty = (origin["state"] != "healthy").to_numpy()
    bearings_by_kind = origin.groupby("kind")["bearing"].unique()
    for i in range(n_splits):
        test_bearings = [rng.choice(list(bearings)) for bearings in bearings_by_kind]
        is_held_out = origin["bearing"].isin(test_bearings).to_numpy()
        is_train_sensor = (origin["sensor"] == list(NEXT_TO)[i % 2]).to_numpy()
        train = np.flatnonzero(~is_held_out & (is_faulty | is_train_sensor))
        yield train, np.flatnonzero(is_held_out & (is_faulty | ~is_train_sensor))


def evaluate(
    table: pd.DataFrame,
    origin: pd.DataFrame,
    method: str,
    n_splits: int = 100,
    *,
    tune: bool = True,
) -> pd.DataFrame:
    """Each part's AUROC, and their mean (``macro``), on each split.

    Examples
    --------
    >>> pieces = load(1)
    >>> evaluate(pieces.describe(signature_features), pieces.origin, "signature", 2).shape
    (2, 4)
    """

    def fit_detectors(train: bench.Task) -> PartDetectors:
        features = pd.DataFrame(train.X, columns=table.columns)
        return PartDetectors(method, tune=tune).fit(features, train.origin)

    def score_parts(model: PartDetectors, train: bench.Task, test: bench.Task) -> dict[str, float]:
        scores = model.predict(pd.DataFrame(test.X, columns=table.columns))
        return {part: roc_auc_score(test.y == part, scores[part]) for part in PARTS}

    task = bench.Task(table.to_numpy(), origin["state"], _add_nearest_bearing(origin))
    rounds = task.rounds(splits(origin, n_splits), "nearest bearing")
    aurocs = bench.run({method: fit_detectors}, rounds, score_parts).reset_index(drop=True)
    return aurocs.assign(macro=aurocs.mean(axis=1))


@bench.on_every_core()
def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Both methods on the same 100 splits. ``quick`` takes 20 of them, and tunes neither.

    Examples
    --------
    >>> reproduce(quick=True).columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    segments = load()
    rows = list[Row]()
    for method in track_progress(METHODS, "Methods"):
        published = PUBLISHED_FOREST if method == "forest baseline" else None
        table = segments.describe(FEATURES[method])
        scores = evaluate(table, segments.origin, method, 20 if quick else 100, tune=not quick)
        rows += summarize_runs(f"macro AUROC, {method}", published, scores["macro"])
        rows += [(f"AUROC of {part}, {method}", None, scores[part].mean()) for part in PARTS]
    return build_table(rows, simulated=segments.simulated)
