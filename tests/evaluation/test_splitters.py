import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from vibrolab.evaluation import GroupSplit, TimeBlockSplit, shared_samples, split_segments
from vibrolab.recordings import Recording, segment


def make_unique_segments(length, step):
    """Every sample's value is unique, so shared samples can be counted directly."""
    recordings = [
        Recording(
            10_000 * i + np.arange(900 + 7 * i),
            1,
            label=f"L{i % 2}",
            bearing=f"B{i % 6}",
            name=f"R{i}",
        )
        for i in range(12)
    ]
    return segment(recordings, length, step=step)


@given(
    length=st.integers(5, 40),
    step=st.integers(4, 50),
    by=st.sampled_from(["time", "recording", "bearing"]),
)
def test_splits_are_disjoint_and_cover_each_segment_once(length, step, by):
    segments = make_unique_segments(length, step)
    splits = split_segments(segments, by, seed=length)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(segments)))
    held_out_units = {
        "time": segments.X,
        "recording": segments.recordings,
        "bearing": segments.bearings,
    }[by]
    for train, test in splits:
        assert not np.intersect1d(held_out_units[train], held_out_units[test]).size
        assert set(segments.labels[train]) == {"L0", "L1"}


@given(length=st.integers(5, 40), step=st.integers(4, 50))
def test_shared_samples_matches_direct_count(length, step):
    segments = make_unique_segments(length, step)
    train, test = split_segments(segments, "random", n_splits=2)[0]
    expected = np.isin(segments.X[test], segments.X[train]).any(axis=(1, 2)).mean()
    assert shared_samples(segments, train, test) == pytest.approx(expected)


def test_split_segments_defaults_to_bearing():
    segments = make_unique_segments(30, 30)
    for train, test in split_segments(segments):
        assert not set(segments.bearings[train]) & set(segments.bearings[test])


def test_splitters_reject_infeasible_splits():
    with pytest.raises(ValueError, match="only one: healthy"):
        list(GroupSplit().split(make_noise(3), ["healthy", "inner", "inner"], [1, 2, 3]))
    with pytest.raises(ValueError, match="b has only 3 rows"):
        list(TimeBlockSplit(2, gap=2).split(make_noise(23), groups=["a"] * 20 + ["b"] * 3))
    with pytest.raises(ValueError, match="requires groups"):
        list(TimeBlockSplit().split(make_noise(20)))


@pytest.mark.parametrize("cv", [GroupSplit(3), TimeBlockSplit(3)])
def test_splitters_work_with_cross_val_score(cv):
    groups = np.arange(60) % 6
    X = 10 * (groups % 2)[:, None] + make_noise(60, 2)
    scores = cross_val_score(KNeighborsClassifier(1), X, groups % 2, groups=groups, cv=cv)
    assert scores.tolist() == [1] * 3
