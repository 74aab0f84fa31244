import numpy as np
import pytest

from vibrolab.studies import contest, feature_pool, ladder, miv_emd, other_rig, unseen_bearing

pytestmark = pytest.mark.real_data


def test_feature_pool_matches_published_accuracy():
    table = feature_pool.reproduce(quick=True).set_index("quantity")
    assert set(table["data"]) == {"real"}
    for pool in feature_pool.POOLS:
        row = table.loc[f"accuracy (%), {pool}, 1-NN, paper split"]
        assert row["ours"] >= (99.8 if pool == "pool" else row["paper"] - 1)
    values = table["ours"]
    assert values["accuracy (%), pool, 1-NN, unseen bearing split"] < 80
    name = "hard task, accuracy, KNN, SFS, pool"
    assert values[name] == pytest.approx(table.loc[name, "paper"], abs=0.05)
    assert values[f"{name}, nested in time blocks"] < values[name]
    assert 0 < values[f"{name}, nested in time blocks, sd"] < 0.5


def test_miv_emd_matches_published_accuracy():
    values = miv_emd.reproduce(quick=True).set_index("quantity")["ours"]
    accuracy = values["accuracy (%), ten classes, 3 hp, MIV and EMD, paper split"]
    assert accuracy == pytest.approx(99.43, abs=0.7)
    assert values["accuracy (%), four classes, 0 hp, MIV and EMD, paper split"] > 99.43
    # A test window is leak-free only if its three neighbours on each side are test windows too.
    leaked_percent = values["test windows that share samples with training (%)"]
    assert leaked_percent == pytest.approx(100 * (1 - 0.48**6), abs=0.5)


def test_contest_splits_share_no_physical_bearing():
    origin = unseen_bearing.load(1).origin
    # A healthy segment comes from the undamaged bearing next to its sensor.
    bearing = origin["bearing"].where(origin["state"] != "healthy", "sound " + origin["sensor"])
    for train, test in contest._make_splits(origin, "unseen bearing", 10):
        assert not set(bearing.iloc[train]) & set(bearing.iloc[test])


def test_contest_rejects_split_that_shares_a_bearing(monkeypatch):
    comparison = contest.Contest(unseen_bearing.load(1))
    leaky_splits = contest._make_splits(comparison.origin, "unseen recording", 1)
    monkeypatch.setattr(contest, "_make_splits", lambda *_: leaky_splits)
    with pytest.raises(ValueError, match=r"bearing .* is in both training and test"):
        comparison.scores("signature", "logistic", "unseen bearing")


def test_contest_ranks_signature_first_on_unseen_bearings():
    table = contest.reproduce(quick=True).set_index("quantity")
    assert set(table["data"]) == {"real"}
    random, unseen = (
        {
            m: table.loc[f"balanced accuracy (%), {m}, {split}, noise 0", "ours"]
            for m in contest.METHODS
        }
        for split in ("random", "unseen bearing")
    )
    assert max(unseen, key=unseen.get) == "signature + logistic"
    assert all(unseen[method] < random[method] for method in contest.METHODS)


def test_other_rig_only_signature_features_generalize():
    table = other_rig.reproduce(quick=True)
    assert table.columns.tolist() == ["method", "quantity", "paper", "ours", "data"]
    rows = table.query("quantity == 'balanced accuracy (%), SpectraQuest'").set_index("method")
    assert len(rows) == 11
    is_signature = rows.index.str.startswith("signature")
    assert rows["ours"][is_signature].min() > 60 > rows["ours"][~is_signature].max()


def test_ladder_random_labels_score_at_chance_level():
    windows = ladder.windows(ladder.records(), overlap=0)
    _, bearing_ids = np.unique(windows.segments.bearings, return_inverse=True)
    rng = np.random.default_rng(0)
    scores = [
        windows.accuracy("unseen bearing", rng.permutation(np.arange(9) % 3)[bearing_ids], seed)
        for seed in range(100)
    ]
    assert np.mean(scores) == pytest.approx(100 / 3, abs=4)
