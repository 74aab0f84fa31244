"""The six real rigs. As a script, it scores the bearing thresholds on each held-out rig.

Every recording is diagnosed with 64 settings that cover wide ranges of eight thresholds. For
each rig, the setting that does best on the other five is then scored on that rig.
"""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers import load_other_rigs
from joblib import Parallel, delayed
from scipy.stats import qmc

from vibrolab import datasets
from vibrolab.condition import diagnose
from vibrolab.condition._core.measurement import load_for_diagnosis
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._diagnosis import pipeline
from vibrolab.condition._diagnosis.bearing import envelope
from vibrolab.condition._diagnosis.bearing.thresholds import BearingThresholds
from vibrolab.condition._diagnosis.pipeline import diagnose_measurement
from vibrolab.recordings import Recording
from vibrolab.signal import BEARINGS, FaultOrders

PARTS = ("inner", "outer", "ball", "cage")
RIGS = ("CWRU", "SpectraQuest", "HIT-SM", "MFPT", "Dalian", "IMS")
IMS_ORDERS = FaultOrders(8.908, 7.092, 8.395, 0.4433)
THRESHOLD_RANGES = {
    "raw_depth": (0.2, 0.9),
    "prewhitened_depth": (0.08, 0.4),
    "outer_depth_factor": (1, 2.5),
    "min_contrast": (1, 2),
    "cage_modulation_depth": (0.15, 0.9),
    "haystack_ratio": (1, 2.5),
    "subharmonic_ratio": (0.5, 1),
    "carrier_ratio": (0.2, 0.9),
}
COST_OF_A_WRONG_PART = 3  # right answers


def list_files(directory):
    paths = sorted((datasets.data_home() / directory).glob("*"))
    return paths or pytest.skip(f"no {directory}/ in the data directory")


def load_ims(index):
    """One snapshot of the IMS run. Its four channels are four bearings, and the first fails."""
    samples = np.loadtxt(list_files("ims")[index]).T
    return Recording(samples, 20480, rpm=2000, units=("g",) * 4)


def load_rig(rig):
    """Each record's true state, its recording at the nameplate's speed, and its bearing."""
    if rig == "CWRU":
        for number, row in datasets.cwru_catalog().query("in_book").iterrows():
            bearing = "6203" if row["end"] == "FE" else "6205"
            yield row["label"], datasets.load_cwru(number), BEARINGS[bearing]
    elif rig == "SpectraQuest":
        for name, row in datasets.adi_catalog().query("in_book").iterrows():
            yield row["label"], datasets.load_adi(name), BEARINGS["spectraquest"]
    elif rig == "Dalian":
        for path in list_files("dalian"):
            state, shaft_hz = path.stem.lower().replace("health", "healthy").split("-")
            samples = np.load(path)
            recording = Recording(samples.T if len(samples) > 3 else samples, 25600)
            yield state, replace(recording, rpm=60 * float(shaft_hz)), BEARINGS["6205"]
    elif rig == "IMS":  # every tenth snapshot before the defect appears, and after
        for index in *range(0, 125, 10), *range(140, 241, 10):
            yield "healthy" if index < 125 else "outer", load_ims(index), IMS_ORDERS
    else:
        for state, recording, rpm, orders in load_other_rigs():
            if rig.lower() in recording.name.lower():
                yield state, replace(recording, rpm=rpm), orders


def classify_outcome(state, fault):
    kind = "ball" if state == "ball" else "race" if state in PARTS else "good"
    return kind, "right" if fault == state else "wrong" if fault in PARTS else fault


def score_rig(rig, speed_ratio=1):
    """Each record's verdict, and how many there are of each outcome."""
    verdicts = [
        (state, diagnose(x, rpm=speed_ratio * x.rpm, orders=orders))
        for state, x, orders in load_rig(rig)
    ]
    return verdicts, Counter(classify_outcome(state, verdict.fault) for state, verdict in verdicts)


def memoize(module, name, make_key):
    """Return a patch that caches a function's results by a key of its arguments."""
    function, cache = getattr(module, name), {}

    def call_cached(*args, **kwargs):
        key = make_key(*args, **kwargs)
        if key not in cache:
            cache[key] = function(*args, **kwargs)
        return cache[key]

    return patch.object(module, name, call_cached)


def diagnose_with_each(settings, recording, orders):
    """Run diagnose's pipeline with each setting. The steps that use no threshold are cached."""
    machine, options = resolve_settings(None, rpm=recording.rpm, bearing=orders)
    measurement = load_for_diagnosis(recording, machine, options)
    patches = [
        memoize(envelope, "order_spectra", lambda x, *a, **k: (x[:64].tobytes(), *a, *k.values())),
        memoize(pipeline, "estimate_speed_profile", lambda *_: None),
        memoize(pipeline, "estimate_speeds", lambda *_: None),
        memoize(pipeline, "_measure_channel", lambda channel, *_: channel.channels),
        memoize(pipeline, "has_rotation", id),
        memoize(pipeline, "check_low_tones", lambda hann, _, speed, *__: (id(hann), speed)),
        memoize(pipeline, "find_other_shafts", lambda hann, _, speed: (id(hann), speed)),
    ]
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        return [diagnose_measurement(measurement, machine, each).fault for each in settings]


def leave_one_rig_out():
    lower, upper = np.transpose(list(THRESHOLD_RANGES.values()))
    points = qmc.scale(qmc.Sobol(len(lower), rng=0).random(64), lower, upper)
    settings = [BearingThresholds(**dict(zip(THRESHOLD_RANGES, p, strict=True))) for p in points]
    rows = []
    for rig in RIGS:
        cases = list(load_rig(rig))
        results = Parallel(-1)(
            delayed(diagnose_with_each)(settings, x, orders) for _, x, orders in cases
        )
        for (state, _, _), faults in zip(cases, results, strict=True):
            rows += [(rig, i, *classify_outcome(state, fault)) for i, fault in enumerate(faults)]
    table = pd.DataFrame(rows, columns=["rig", "setting", "kind", "outcome"])
    rewards = table["outcome"].map({"right": 1, "wrong": -COST_OF_A_WRONG_PART}).fillna(0)
    for rig in table["rig"].unique():
        scores = rewards[table["rig"] != rig].groupby(table["setting"]).sum()
        held_out = table[(table["rig"] == rig) & (table["setting"] == scores.idxmax())]
        print(rig, "with", np.round(points[scores.idxmax()], 2))
        print(pd.crosstab(held_out["kind"], held_out["outcome"]), end="\n\n")


if __name__ == "__main__":
    leave_one_rig_out()
