import os

import numpy as np
import pandas as pd
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from vibrolab.studies import bench, cnn, other_rig


def test_run_matches_cross_val_score():
    y = np.arange(60) % 3
    X = make_noise(60, 4) + y[:, None]
    model = KNeighborsClassifier(3)
    results = bench.run({"KNN": model}, bench.Task(X, y).rounds(KFold(5).split(X)))
    expected = 100 * cross_val_score(model, X, y, cv=KFold(5))
    np.testing.assert_allclose(results["accuracy"], expected)


def test_run_in_parallel_matches_serial_run(monkeypatch):
    monkeypatch.setattr(bench, "cpu_count", lambda: 2)
    y = np.arange(60) % 3
    rounds = bench.Task(make_noise(60, 4) + y[:, None], y).rounds(KFold(3).split(y))
    methods = {
        "1-NN": KNeighborsClassifier(1),
        "9-NN": lambda train: KNeighborsClassifier(9).fit(train.X, train.y),
    }

    def score_with_pid(*trial):
        return bench.accuracy(*trial) | {"process": os.getpid()}

    with bench.on_every_core():
        parallel = bench.run(methods, rounds, score_with_pid)
    serial = bench.run(methods, rounds, score_with_pid)
    pd.testing.assert_series_equal(parallel["accuracy"], serial["accuracy"])
    assert os.getpid() not in set(parallel["process"])
    assert set(serial["process"]) == {os.getpid()}


@given(st.lists(st.sampled_from("abc"), min_size=1), st.integers(0, 9))
def test_balanced_keeps_rows_aligned_and_equalizes_class_sizes(y, seed):
    rows = np.arange(len(y))
    subset = bench.Task(rows, y, pd.DataFrame({"row": rows})).balanced(seed)
    assert subset.origin["row"].tolist() == subset.X.tolist() == sorted(set(subset.X))
    assert subset.y.tolist() == [y[row] for row in subset.X]
    assert {np.sum(subset.y == name) for name in y} == {min(map(y.count, y))}


def test_cnn_classifies_frequency_regardless_of_gain_and_offset():
    y = np.arange(40) % 2
    X = np.sin(np.outer(0.5 + 0.5 * y, np.arange(600))) + make_noise(40, 600)
    model = cnn.CNN(100).fit(X[:20], y[:20])
    assert model.score(1000 * X[20:] + 7, y[20:]) == 1


def test_other_rig_reports_cnn_as_not_run_without_deep_extra(monkeypatch):
    y = np.repeat(other_rig.STATES, 10)
    task = bench.Task(make_noise(40, 3), y, simulated=True)
    rigs = {key: {"signature": task} for key in ["CWRU", "SpectraQuest"]}
    methods = {name: other_rig.METHODS[name] for name in ("signature + logistic", cnn.NAME)}
    monkeypatch.setattr(cnn, "is_installed", lambda: False)
    monkeypatch.setattr(other_rig, "load", lambda *_, **__: rigs)
    monkeypatch.setattr(other_rig, "METHODS", methods)
    values = other_rig.reproduce().set_index("method")["ours"]
    assert set(values[cnn.NAME]) == {cnn.NOT_RUN}


def test_placed_by_hand_rejects_invalid_file_name(no_data):
    (no_data / "hit-sm").mkdir(parents=True)
    (no_data / "hit-sm/copy of IR2.mat").touch()
    with pytest.raises(ValueError, match=r"copy of IR2\.mat: expected a name like"):
        other_rig.placed_by_hand()
