"""Stop limits and remaining useful life (RUL) on all 17 PRONOSTIA lives, from their level table.

Every limit and model is fitted without the life that it is tested on (leave-one-out). Nothing
that is computed for a snapshot depends on a later one, or on the length of its life.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold

from vibrolab._arrays import Floats, check_choice
from vibrolab._progress import track_progress
from vibrolab.condition import track
from vibrolab.datasets import SNAPSHOT_INTERVAL_S, pronostia_levels
from vibrolab.evaluation import many_small_fits
from vibrolab.studies._table import Row, build_table

METHODS = ("constant", "age alone", "exponential", "boosted trees")
COVERAGE = 0.8  # the prediction intervals' nominal coverage
# The true RUL in s at the challenge's truncation point. Bearing1_4's is computed from its files.
CHALLENGE = {
    **{"Bearing1_3": 5730, "Bearing1_4": 2890, "Bearing1_5": 1610, "Bearing1_6": 1460},
    **{"Bearing1_7": 7570, "Bearing2_3": 7530, "Bearing2_4": 1390, "Bearing2_5": 3090},
    **{"Bearing2_6": 1290, "Bearing2_7": 580, "Bearing3_3": 820},
}
N_HEALTHY = 100  # snapshots in the baseline; a fraction of the life would need the failure time
MIN_NOTICE_S = 600  # a stop with less notice leaves no time to act
ALARMS, STOPS = range(1, 7), range(6, 15)  # candidate limits, in dB above the baseline
_SAMPLES_PER_LIFE = 100  # evenly spaced, so that long and short lives have equal weight
_MEDIAN_WINDOW = 5  # snapshots in the rolling median of the levels
_SLOPE_WINDOW = 60  # snapshots over which the slope is measured
_MIN_LIFE_FRACTION = 0.7  # a stop before this fraction of the life is too early
_MIN_SLOPE_DB_PER_S = 1e-6  # a slower rise reaches no limit within any life
_N_INNER_FOLDS = 4


def lives() -> dict[str, Floats]:
    """Each life's levels, as :func:`vibrolab.condition.track` takes them.

    Examples
    --------
    >>> lives()["Bearing2_7"].shape
    (230, 2, 10)
    """
    table = pronostia_levels().drop(columns=["h_peak", "v_peak"])
    return {str(name): rows.to_numpy().reshape(-1, 2, 10) for name, rows in table.groupby(level=0)}


def outcomes(
    levels: dict[str, Floats], n_healthy: int = N_HEALTHY, **limits: float
) -> pd.DataFrame:
    """Track each life, with its first ``n_healthy`` snapshots as the baseline.

    The columns are the fraction of the life at the first ``alarm`` and at the first ``stop`` (NaN
    if none came before the end); ``stands``, whether an alarm is still active at the end; and the
    stop's ``notice``: the seconds from it to the end, or 0.

    Examples
    --------
    >>> outcomes(lives())["stands"].all()
    np.True_
    """
    rows = {}
    for name, life in levels.items():
        n_snapshots = len(life)
        history = track(life, n_healthy, **limits)
        events = history.alarm_at, history.stop_at
        fractions = [(i + 1) / n_snapshots if i and i + 1 < n_snapshots else np.nan for i in events]
        notice_s = SNAPSHOT_INTERVAL_S * (n_snapshots - 1 - (history.stop_at or n_snapshots - 1))
        rows[name] = [*fractions, history.stage[-1] in ("alarm", "stop"), notice_s]
    return pd.DataFrame.from_dict(rows, "index", columns=["alarm", "stop", "stands", "notice"])


def stages(levels: dict[str, Floats]) -> pd.DataFrame:
    """The :func:`outcomes` of each life, with the limits tuned on the other lives.

    Each limit is the median of the candidates with the fewest errors. An alarm is an error if it
    comes in the first half of the life, or is not active at the end. A stop is an error if it
    wastes over 30% of the life, or never comes.

    Examples
    --------
    >>> stages(lives()).columns.tolist()
    ['alarm', 'stop', 'stands', 'notice', 'alarm limit', 'stop limit']
    """
    alarm_errors = pd.DataFrame()
    for limit in ALARMS:
        outcome = outcomes(levels, alarm=limit)
        alarm_errors[limit] = (outcome["alarm"] < 0.5) | ~outcome["stands"]
    stop_fractions = pd.DataFrame({limit: outcomes(levels, stop=limit)["stop"] for limit in STOPS})
    stop_errors = ~(stop_fractions >= _MIN_LIFE_FRACTION)  # NaN, for no stop, is an error too

    def select_limit(errors: pd.DataFrame) -> float:
        counts = errors.sum()
        return float(np.median(counts.index[counts == counts.min()]))

    rows = {}
    for name, life in levels.items():
        alarm = select_limit(alarm_errors.drop(name))
        stop = select_limit(stop_errors.drop(name))
        rows[name] = [*outcomes({name: life}, alarm=alarm, stop=stop).loc[name], alarm, stop]
    columns = ["alarm", "stop", "stands", "notice", "alarm limit", "stop limit"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns)


def moments(levels: dict[str, Floats]) -> pd.DataFrame:
    """Causal features and the RUL (``left``), at 100 times in each life and at its truncation.

    ``rise`` is the RMS level above its running minimum, in the channel where that is larger, and
    ``slope`` is its recent trend. The numbered columns are every level, and each level's rise.
    ``cut`` marks the challenge's truncation point.

    Examples
    --------
    >>> moments(lives()).query("not cut").shape
    (1700, 46)
    """
    tables = []
    for name, life in levels.items():
        raw_levels = pd.DataFrame(life.reshape(len(life), -1))
        smoothed = raw_levels.rolling(_MEDIAN_WINDOW, min_periods=1).median()
        rises = smoothed - smoothed.cummin()
        rise = rises[[0, life.shape[2]]].max(axis=1)
        age = SNAPSHOT_INTERVAL_S * np.arange(1, len(life) + 1)
        table = pd.concat([smoothed, rises], axis=1, ignore_index=True).rename(columns=str)
        table = table.assign(bearing=name, age=age, left=age[-1] - age, rise=rise)
        table["slope"] = rise.diff(_SLOPE_WINDOW).fillna(0) / (_SLOPE_WINDOW * SNAPSHOT_INTERVAL_S)
        fractions = (np.arange(_SAMPLES_PER_LIFE) + 0.5) / _SAMPLES_PER_LIFE
        tables.append(table.iloc[(fractions * (len(life) - 1)).astype(int)].assign(cut=False))
        tables.append(table[table["left"] == CHALLENGE.get(name)].assign(cut=True))
    return pd.concat(tables, ignore_index=True)


def _predict_from_age(train: pd.DataFrame, ages: Floats) -> Floats:
    """The median RUL of the training lives that exceed each age, capped at 90% of the longest."""
    lifetimes = (train["age"] + train["left"]).groupby(train["bearing"]).first().to_numpy()
    capped_ages = np.minimum(ages[:, None], 0.9 * lifetimes.max())
    return np.nanmedian(np.where(lifetimes > capped_ages, lifetimes - capped_ages, np.nan), axis=1)


def _predict_rul(method: str, train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    if method == "constant":
        return np.full(len(test), train["left"].median())
    rul_from_age = _predict_from_age(train, test["age"].to_numpy())
    if method == "age alone":
        return rul_from_age
    if method == "exponential":  # linear in decibels, up to the training lives' median final rise
        limit = train.loc[train.groupby("bearing")["left"].idxmin(), "rise"].median()
        rul = (limit - test["rise"]).clip(lower=1) / test["slope"].clip(lower=_MIN_SLOPE_DB_PER_S)
        return np.minimum(rul.to_numpy(), rul_from_age)
    features = train.columns.drop(["bearing", "left", "cut"])
    trees = HistGradientBoostingRegressor("absolute_error", max_iter=40, max_depth=3, max_bins=32)
    with many_small_fits():
        return np.exp(trees.fit(train[features], np.log(train["left"])).predict(test[features]))


def predictions(table: pd.DataFrame, method: str) -> pd.DataFrame:
    """Each row's RUL in s, ``predicted`` from the other lives, with an interval.

    The interval's bounds, ``low`` and ``high``, are the prediction times the 10th and 90th
    percentiles of true over predicted RUL, in a cross-validation among those other lives.

    Examples
    --------
    >>> predictions(moments(lives()), "age alone").columns.tolist()
    ['bearing', 'age', 'left', 'cut', 'predicted', 'low', 'high']
    """
    check_choice(method, "method", METHODS)
    tables = []
    for name, test in track_progress(table.groupby("bearing"), method):
        train = table[(table["bearing"] != name) & ~table["cut"]]
        ratios = []
        for fit_rows, test_rows in GroupKFold(_N_INNER_FOLDS).split(train, groups=train["bearing"]):
            held_out = train.iloc[test_rows]
            ratios.append(held_out["left"] / _predict_rul(method, train.iloc[fit_rows], held_out))
        low, high = np.quantile(np.concatenate(ratios), [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
        rul = _predict_rul(method, train, test)
        rows = test[["bearing", "age", "left", "cut"]]
        tables.append(rows.assign(predicted=rul, low=low * rul, high=high * rul))
    return pd.concat(tables)


def phm_score(true: ArrayLike, predicted: ArrayLike) -> float:
    """The PHM 2012 challenge's mean score. It halves for each 5% too late, or 20% too early.

    Examples
    --------
    >>> phm_score([100, 100], [105, 80])
    0.5
    """
    error = 100 * (1 - np.divide(predicted, true))
    return float(np.mean(0.5 ** np.where(error <= 0, -error / 5, error / 20)).round(12))


def summary(found: pd.DataFrame) -> dict[str, float]:
    """The median error factor of a table of :func:`predictions`, and its intervals' coverage.

    Examples
    --------
    >>> list(summary(predictions(moments(lives()), "constant")))
    ['factor', 'factor, last tenth', 'coverage', 'high / low', 'PHM score']
    """
    sampled = found[~found["cut"]]
    truncated = found[found["cut"]]
    factors = np.exp(abs(np.log(sampled["predicted"] / sampled["left"])))
    is_late = sampled["left"] < 0.1 * (sampled["age"] + sampled["left"])
    return {
        "factor": factors.median(),
        "factor, last tenth": factors[is_late].median(),
        "coverage": sampled["left"].between(sampled["low"], sampled["high"]).mean(),
        "high / low": (sampled["high"] / sampled["low"]).median(),
        "PHM score": phm_score(truncated["left"], truncated["predicted"]),
    }


def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """The alarm and stop outcomes, and each method's RUL error. ``quick`` has no effect.

    Examples
    --------
    >>> reproduce().columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    levels = lives()
    outcome = stages(levels)
    table = moments(levels)
    rows: list[Row] = [
        ("lives", None, len(outcome)),
        ("an alarm stands at the end", None, outcome["stands"].sum()),
        ("an alarm comes before half-life", None, (outcome["alarm"] < 0.5).sum()),
        ("stop comes before the end", None, outcome["stop"].count()),
        ("share of life used at stop, median", None, outcome["stop"].median()),
        ("share of life used at stop, least", None, outcome["stop"].min()),
        ("notice of stop in s, median", None, outcome["notice"].median()),
        ("stop gives ten minutes' notice", None, (outcome["notice"] >= MIN_NOTICE_S).sum()),
    ]
    for method in METHODS:
        metrics = summary(predictions(table, method))
        rows += [(f"{metric}, {method}", None, value) for metric, value in metrics.items()]
    return build_table(rows, simulated=False)
