"""Domain shift: train on CWRU, and test on other rigs. Nothing is fitted on the test rigs.

The task is chapter 11's: healthy, inner, outer or ball. Every method gets the same segments of
twenty revolutions, each centred and scaled to an RMS of 1, with the measured speed and the
bearing's fault orders. All are trained on the same balanced subsamples, and none is tuned.

The segment length was chosen after segments of one and two seconds had been scored on these same
rigs. The best scores therefore have a small selection bias.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from vibrolab._arrays import Floats
from vibrolab._progress import track_progress
from vibrolab.condition import find_speed, frame_spectrum
from vibrolab.datasets import adi_catalog, adi_or_simulated, cwru_or_simulated, data_home
from vibrolab.evaluation import BASELINES, make_feature_set
from vibrolab.evaluation import METHODS as _PAPER_METHODS
from vibrolab.recordings import Recording, read
from vibrolab.signal import BEARINGS, FaultOrders, resample
from vibrolab.studies import bench, cnn
from vibrolab.studies._cwru import FS, get_fault_catalog
from vibrolab.studies._table import build_table, summarize_runs
from vibrolab.studies.contest import ENTRANTS
from vibrolab.studies.unseen_bearing import NEXT_TO, PARTS

METHODS = _PAPER_METHODS | {
    f"{features} + {name}": (features, name)
    for features in ("pool", "signature")
    for name in BASELINES
}
METHODS[cnn.NAME] = ("raw signal", "CNN")
STATES = ("healthy", *PARTS)
TURNS = 20  # revolutions per segment: as many as the slowest recording contains
_CNN_INPUT_LENGTH = 4096  # samples: twenty revolutions contain this many up to 3,500 rpm
_QUICK_FILE_COUNT = 2  # for each state and speed: half of the faulty files
_MFPT_ORDERS = FaultOrders(inner=4.755, outer=3.245, ball=5.113, cage=0.4056)
_STATE_BY_INITIAL = {"I": "inner", "O": "outer", "N": "healthy"}  # N for normal

type Case = tuple[Recording, FaultOrders]


def placed_by_hand() -> dict[str, list[Case]]:
    """Load the manually downloaded rigs, from ``hit-sm/`` and ``mfpt/`` in the data directory.

    A file's initial gives its state. HIT-SM's names end in the speed, as in ``IR2_900.mat``.
    """
    rigs: dict[str, list[Case]] = {}
    for rig in "HIT-SM", "MFPT":
        for path in sorted(data_home().glob(f"{rig.lower()}/*.mat")):
            state = _STATE_BY_INITIAL.get(path.name[0].upper())
            rpm_text = "1500" if rig == "MFPT" else path.stem.rpartition("_")[2]
            if state is None or not rpm_text.isdecimal():
                raise ValueError(f"{path}: expected a name like IR2_900.mat (state, then speed).")
            recording = read(path, fs=None if rig == "MFPT" else 51200)[0]
            orders = _MFPT_ORDERS if rig == "MFPT" else BEARINGS["6205"]
            labelled = replace(recording, rpm=float(rpm_text), label=state)
            rigs.setdefault(rig, []).append((labelled, orders))
    return rigs


def _load_cwru_cases(quick: bool) -> Iterator[Case]:
    """Both sensors of each record. ``quick`` keeps only the healthy cases that training uses."""
    catalog = get_fault_catalog().query("load_hp > 0")
    n_healthy = len(catalog) // len(PARTS) if quick else len(catalog)
    healthy_numbers = catalog.sample(n_healthy, random_state=0).index
    for number, record in zip(catalog.index, cwru_or_simulated(catalog.index), strict=True):
        for sensor, orders in NEXT_TO.items():
            if sensor == record.info["end"]:
                yield record.select(sensor), orders
            elif number in healthy_numbers:
                yield replace(record.select(sensor), label="healthy"), orders


def _load_spectraquest_cases(quick: bool) -> Iterator[Case]:
    """Unbalanced, bent and misaligned rotors are labeled healthy, because their bearings are."""
    catalog = adi_catalog().query("in_book")
    states = catalog["label"].where(catalog["label"].isin(PARTS), "healthy")
    if quick:
        states = states.groupby([states, catalog["rpm"]]).sample(_QUICK_FILE_COUNT, random_state=0)
    for state, record in zip(states, adi_or_simulated(states.index), strict=True):
        yield replace(record, label=state), BEARINGS["spectraquest"]


def _estimate_rpm(record: Recording) -> float:
    """The shaft speed in the vibration, or the nominal speed if none is detected near it."""
    nominal_rpm = float(record.rpm or np.nan)
    signals = [(x, record.fs) for x in record.samples]
    spectra = [frame_spectrum(*signal) for signal in signals]
    speed = find_speed(signals, spectra, (nominal_rpm, nominal_rpm), mains=None)
    return speed.rpm if speed and speed.is_in_range else nominal_rpm


def _extract_features(record: Recording, orders: FaultOrders, max_count: int) -> dict[str, Floats]:
    """Each feature set of the first segments of each channel, at most ``max_count`` of them."""
    rpm = _estimate_rpm(record)
    length = min(round(TURNS * 60 / rpm * record.fs), record.n_samples)
    count = min(max_count, record.n_samples // length)
    segments = record.samples[:, : count * length].reshape(-1, length)
    segments = segments - segments.mean(axis=1, keepdims=True)
    # Only the signature is independent of the sampling rate. The other sets get the training rate.
    tables = {
        "signature": make_feature_set("signature", orders, record.fs, rpm).transform(segments)
    }
    resampled = resample(segments, record.fs, FS)
    resampled /= resampled.std(axis=1, keepdims=True)
    for name in {name for name, _ in _PAPER_METHODS.values()} - {"signature"}:
        tables[name] = make_feature_set(name, orders, FS, rpm).transform(resampled)
    return tables | {"raw signal": resampled[:, :_CNN_INPUT_LENGTH]}


def _build_tasks(rig: str, cases: list[Case], max_segments: int) -> dict[str, bench.Task]:
    """One rig's task for each feature set."""
    record_features = []
    states = []
    for record, orders in track_progress(cases, rig):
        record_features.append(_extract_features(record, orders, max_segments))
        states += [record.label] * len(record_features[-1]["signature"])
    origin = pd.DataFrame({"rig": [rig] * len(states)})
    tasks = {}
    for name in record_features[0]:
        X = np.vstack([features[name] for features in record_features])
        tasks[name] = bench.Task(X, states, origin, record.simulated)
    return tasks


def load(n_pieces: int = 5, *, quick: bool = False) -> dict[str, dict[str, bench.Task]]:
    """By rig and by feature set, up to ``n_pieces`` segments of each channel of each record.

    CWRU comes first. Manually downloaded rigs are included only if CWRU is real too. ``quick``
    takes equal numbers of records of each state: 24 of the 78 SpectraQuest files.

    Examples
    --------
    >>> list(load(1, quick=True))[:2]
    ['CWRU', 'SpectraQuest']
    """
    rigs = {
        "CWRU": list(_load_cwru_cases(quick)),
        "SpectraQuest": list(_load_spectraquest_cases(quick)),
    }
    if not rigs["CWRU"][0][0].simulated:
        rigs |= placed_by_hand()
    return {rig: _build_tasks(rig, cases, n_pieces) for rig, cases in rigs.items()}


def _score_rigs(tests: dict[str, bench.Task], model: Any, *_: bench.Task) -> dict[str, float]:
    """Each rig's balanced accuracy, their mean, and the recall of each state on SpectraQuest."""
    predicted = {rig: model.predict(test.X) for rig, test in tests.items()}
    scores = {rig: bench.balanced_accuracy(tests[rig].y, predicted[rig]) for rig in tests}
    scores["mean"] = float(np.mean(list(scores.values())))
    for state in STATES:
        has_state = tests["SpectraQuest"].y == state
        scores[state] = 100 * np.mean(predicted["SpectraQuest"][has_state] == state)
    return scores


def compare(rigs: dict[str, dict[str, bench.Task]], repeats: int = 5) -> pd.DataFrame:
    """Each method's balanced accuracy on each test rig, for several balanced subsamples of CWRU.

    Returns
    -------
    DataFrame
        Indexed by method and repeat, in percent. It has a column for each rig, their ``mean``, and
        the recall of each of SpectraQuest's states. Without the ``deep`` extra, the network's rows
        are missing.

    Examples
    --------
    >>> compare(load(1, quick=True), repeats=1).columns[0]
    'SpectraQuest'
    """
    tables = []
    for method, (features, classifier) in METHODS.items():
        if method == cnn.NAME and not cnn.is_installed():
            continue
        tests = {rig: tasks[features] for rig, tasks in rigs.items()}
        cwru = tests.pop("CWRU")
        rounds = [(cwru.balanced(seed), tests["SpectraQuest"]) for seed in range(repeats)]
        measure = partial(_score_rigs, tests)
        tables.append(bench.run({method: ENTRANTS[classifier]}, rounds, measure))
    return pd.concat(tables)


def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Every method on every rig. ``quick`` is chapter 11's size: see :func:`load`.

    It takes one segment of each channel, and trains once.

    Examples
    --------
    >>> reproduce(quick=True).columns.tolist()
    ['method', 'quantity', 'paper', 'ours', 'data']
    """
    rigs = load(1 if quick else 5, quick=quick)
    scores = compare(rigs, 1 if quick else 5).drop(columns=list(STATES))
    simulated = any(tasks["signature"].simulated for tasks in rigs.values())
    tables = {}
    for method in METHODS:
        rows = []
        for rig in scores:
            quantity = f"balanced accuracy (%), {'mean of the rigs' if rig == 'mean' else rig}"
            if method in scores.index:
                rows += summarize_runs(quantity, None, scores.loc[method, rig])
            else:
                rows.append((quantity, None, cnn.NOT_RUN))
        tables[method] = build_table(rows, simulated=simulated)
    return pd.concat(tables, names=["method"]).reset_index("method").reset_index(drop=True)
