"""In noise there is nothing to learn, however the files are laid out."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_noise, make_tone
from scipy.stats import binomtest

from vibrolab.condition import compare
from vibrolab.condition._comparison.leakage import compute_confidence_interval
from vibrolab.recordings import Recording

FS, N = 4000, 4000


def make_frames(make, n=12):
    return [
        pd.DataFrame(make(i % 2, lambda k=0, i=i: make_noise(N, seed=10 * i + k))) for i in range(n)
    ]


LAYOUTS = {
    "plain": lambda odd, x: {"x": x()},
    "swapped": lambda odd, x: dict(sorted({"x": x(), "y": 5 * x(1)}.items(), reverse=odd)),
    "speed column": lambda odd, x: {"acc": x(), "rpm": 1500 + 300 * odd},
    "temperature": lambda odd, x: {"acc": x(), "Temp [C]": 40 + 9 * odd + x(1)},
    "units": lambda odd, x: {"acc [mg]": 1000 * x()} if odd else {"acc [g]": x()},
    "offset": lambda odd, x: {"acc": x() + 9.81 * odd},
    "length": lambda odd, x: {"acc": x()[: N - 1500 * odd]},
}
NOTES = {"speed column": "speed", "temperature": "Temp [C]", "length": "length"}


def assert_covers_chance(comparison, chance=50):
    assert (comparison.scores["low"] <= chance).all()
    assert (comparison.scores["high"] >= chance).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_interval_covers_chance_on_noise(layout):
    comparison = compare(make_frames(LAYOUTS[layout]), labels=["a", "b"] * 6, fs=FS, length=500)
    assert_covers_chance(comparison)
    confounder_notes = [note for note in comparison.notes if "predicts the label" in note]
    assert [NOTES[layout] in note for note in confounder_notes] == [True] * (layout in NOTES)


def test_compare_flags_sampling_rate_confounder():
    rates = [4000, 8000] * 6
    sources = [Recording(make_noise(fs, seed=i), fs, label=str(fs)) for i, fs in enumerate(rates)]
    comparison = compare(sources, length=500)
    assert_covers_chance(comparison)
    assert any("sampling rate predicts the label" in note for note in comparison.notes)


@pytest.mark.parametrize("counts", [(12, 2), (10, 2, 2)])
def test_score_matches_confusion_matrix(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    comparison = compare([make_noise(12000, seed=i) for i in range(14)], labels=labels, fs=FS)
    assert comparison.n_groups == 14
    assert_covers_chance(comparison, 100 / len(counts))
    for method, table in comparison.confusion.items():
        recall = np.diag(table) / table.sum(axis=1)
        assert comparison.scores.loc[method, "accuracy"] == pytest.approx(100 * recall.mean())


def test_interval_is_binomial_for_equal_groups():
    groups = np.repeat(np.arange(20), 7)
    assert compute_confidence_interval(0.75, groups % 2, groups) == pytest.approx(
        binomtest(15, 20).proportion_ci()
    )


@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x.round(1),
        lambda x: 9.81 * x + 3,
        lambda x: (-300 * x).round(),
        lambda x: x[:3000].astype(np.float32),
        lambda x: x[700:],
    ],
    ids=["rounded", "rescaled", "both", "its start", "its end"],
)
def test_compare_rejects_duplicate(copy):
    sources = [make_noise(N, seed=i) for i in range(6)]
    with pytest.raises(ValueError, match="recording 7 repeats the samples of recording 3"):
        compare([*sources, copy(sources[2])], labels=list("abababa"), fs=FS)


def test_compare_accepts_similar_tones():
    sources = [make_tone(50 + 50 * (i % 2), FS, N) + 0.01 * make_noise(N, seed=i) for i in range(6)]
    assert compare(sources, labels=list("ababab"), fs=FS).scores["accuracy"].max() == 100


def test_manifest_parses_rpm_formats(tmp_path):
    speeds = ["1.797E+03", "1797", "1,797", "1.797", "1797,0", "1 797"]
    for i in range(6):
        np.save(tmp_path / f"{i}.npy", make_noise(24000, seed=i))
    rows = [f"{i}.npy;{'ab'[i % 2]};{speed}" for i, speed in enumerate(speeds)]
    (tmp_path / "list.csv").write_text("\n".join(["file;label;rpm", *rows]))
    comparison = compare(tmp_path / "list.csv", fs=FS, orders="6205")
    assert comparison.length == round(30 * 60 / 1797 * FS)
