import numpy as np
import pandas as pd
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier as KNN
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vibrolab.selection import SequentialSelector, fisher_score, score_subsets
from vibrolab.selection._criteria import CrossValidation
from vibrolab.selection._fast import knn


def make_problem(n=90, d=7, classes=3, seed=0):
    return make_classification(
        n, d, n_informative=4, n_redundant=1, n_classes=classes, random_state=seed
    )


SPLITTERS = [
    4,
    KFold(3, shuffle=True, random_state=0),
    ShuffleSplit(3, train_size=0.4, random_state=0),
    TimeSeriesSplit(3),
]


@given(
    seed=st.integers(0, 999),
    k=st.integers(1, 6),
    cv=st.sampled_from(SPLITTERS),
    scaled=st.booleans(),
    direction=st.sampled_from(["forward", "backward", "ranked"]),
    auc=st.booleans(),
)
def test_knn_criterion_matches_sklearn_at_every_step(seed, k, cv, scaled, direction, auc):
    X, y = make_problem(classes=2 if auc else 3, seed=seed)
    X *= np.geomspace(0.2, 5, 7)
    model = make_pipeline(StandardScaler(), KNN(k)) if scaled else KNN(k)
    scoring = "roc_auc" if auc else None
    selector = SequentialSelector(model, 4, direction=direction, cv=cv, scoring=scoring).fit(X, y)
    for step in selector.path_:
        expected = cross_val_score(model, X[:, step.subset], y, cv=cv, scoring=scoring).mean()
        assert step.score == pytest.approx(expected, abs=1e-11)


def test_backward_step_avoids_catastrophic_cancellation():
    X, y = make_problem()
    X = np.column_stack([1e-6 * X, 1e9 * make_noise(90)])
    step = SequentialSelector(KNN(1), 7, direction="backward").fit(X, y).path_[-1]
    assert step.feature == 7
    assert step.score == pytest.approx(cross_val_score(KNN(1), X[:, :7], y).mean())


def test_score_subsets_supports_leave_one_out_and_string_labels():
    X, y = make_problem(40)
    names = np.array(["z", "b", "m"])[y]
    expected = cross_val_score(KNN(4), X, names, cv=LeaveOneOut()).mean()
    assert score_subsets(KNN(4), X, names, [range(7)], cv=LeaveOneOut()) == pytest.approx(expected)


# The best subset of each size, and its score, from mlxtend 0.25.0 on scikit-learn 1.9.1 (it does
# not run on later ones): SequentialFeatureSelector(LinearRegression(), n, floating=True, cv=3).
MLXTEND_SCORES = {
    "forward": {
        (2,): 0.14025783,
        (0, 2): 0.34987272,
        (0, 2, 3): 0.38879396,
        (0, 2, 3, 5): 0.38405674,
        (0, 2, 3, 5, 9): 0.36937821,
        (0, 2, 3, 5, 9, 10): 0.34866370,
        (0, 2, 3, 4, 5, 6, 9): 0.43975152,
        (0, 2, 3, 4, 5, 6, 7, 9): 0.48399107,
    },
    "backward": {
        (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10): 0.49424672,
        (0, 1, 2, 3, 4, 6, 7, 8, 9, 10): 0.53265422,
        (0, 1, 2, 4, 6, 7, 8, 9, 10): 0.53358472,
        (1, 2, 4, 6, 7, 8, 9, 10): 0.53479998,
        (1, 2, 3, 4, 7, 9, 10): 0.48262947,
        (1, 2, 4, 7, 9, 10): 0.45104010,
        (2, 4, 7, 9, 10): 0.40831013,
        (1, 2, 9, 10): 0.36370449,
        (0, 2, 3): 0.38879396,
        (0, 2): 0.34987272,
    },
}


@pytest.mark.parametrize(("direction", "n"), [("forward", 8), ("backward", 2)])
def test_floating_search_matches_mlxtend(direction, n):
    """A regression score has no ties, so the two must take the same path."""
    X = make_noise(60, 11, seed=3) @ make_noise(11, 11, seed=4)
    y = X @ make_noise(11, seed=5) + 3 * make_noise(
        60, seed=8
    )  # a case in which both searches backtrack
    selector = SequentialSelector(LinearRegression(), n, direction=direction, floating=True, cv=3)
    selector.fit(X, y)
    assert {"add", "remove"} <= {step.action for step in selector.path_}
    scores = {subset: selector.scores_[size] for size, subset in selector.subsets_.items()}
    assert scores == pytest.approx(MLXTEND_SCORES[direction])


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_sequential_search_matches_sklearn(direction):
    X = make_noise(60, 7)
    y = X @ make_noise(7, seed=1) + make_noise(60, seed=2)
    reference = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=3, direction=direction
    )
    selector = SequentialSelector(LinearRegression(), 3, direction=direction).fit(X, y)
    np.testing.assert_array_equal(selector.get_support(), reference.fit(X, y).get_support())


@pytest.mark.parametrize(
    "model", [KNN(3, weights="distance"), KNN(3, p=1), KNN(3, metric="chebyshev")]
)
def test_unsupported_knn_falls_back_to_sklearn(model):
    X, y = make_problem()
    assert score_subsets(model, X, y, [[0, 2, 5]]) == pytest.approx(
        cross_val_score(model, X[:, [0, 2, 5]], y).mean()
    )


def test_knn_criterion_does_not_call_fit(monkeypatch):
    monkeypatch.setattr(KNN, "fit", None)
    assert len(SequentialSelector(KNN(5), 3, floating=True).fit(*make_problem()).subsets_) == 3
    bootstrap = [(np.array([0, 0, 1, 2, 3, 4]), np.array([5]))]
    assert not knn.is_supported(CrossValidation(KNN(1), *make_problem(), bootstrap, None))


def test_cv_accepts_splitter_list_and_generator():
    X, y = make_problem()
    groups = np.arange(90) // 10
    expected = SequentialSelector(KNN(3), 3, cv=GroupKFold(3)).fit(X, y, groups).path_
    generator = GroupKFold(3).split(X, y, groups)
    for cv in list(GroupKFold(3).split(X, y, groups)), generator:
        assert SequentialSelector(KNN(3), 3, cv=cv).fit(X, y).path_ == expected
    with pytest.raises(ValueError, match="exhausts a generator"):
        SequentialSelector(cv=generator).fit(X, y)


def test_default_cv_does_not_split_groups():
    groups = np.arange(120) % 12
    y = groups % 2
    # This feature identifies the group, and adjacent groups have different classes.
    fingerprint = groups + 0.01 * make_noise(120)
    X = pd.DataFrame({"fingerprint": fingerprint, "physics": y + 0.4 * make_noise(120, seed=1)})
    assert SequentialSelector(n_features=1).fit(X, y).get_feature_names_out() == ["fingerprint"]
    assert SequentialSelector(n_features=1).fit(X, y, groups).get_feature_names_out() == ["physics"]


def test_selector_breaks_ties_by_lowest_index():
    X, y = make_problem()
    assert SequentialSelector(n_features=1).fit(X[:, [3, 3, 3]], y).subsets_[1] == (0,)


@pytest.mark.parametrize(
    "options",
    [
        {"n_features": 8},
        {"n_features": 0},
        {"direction": "up"},
        {"floating": True, "direction": "ranked"},
    ],
)
def test_selector_rejects_invalid_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SequentialSelector(**options).fit(*make_problem())


def test_fisher_score_equals_rescaled_anova_f():
    X, y = make_problem()
    np.testing.assert_allclose(fisher_score(X, y), f_classif(X, y)[0] * 2 / 87)
    assert fisher_score(np.column_stack([np.full(90, 0.1), 0.1 * y]), y).tolist() == [0, np.inf]


@given(
    n=st.integers(20, 700),
    k=st.integers(1, 6),
    levels=st.sampled_from([2, 9, 1000]),
    direction=st.sampled_from(["forward", "backward"]),
)
def test_neighbor_search_matches_brute_force_with_ties(n, k, levels, direction):
    rng = np.random.default_rng(n)
    X, y, folds = rng.integers(levels, size=(n, 5)), rng.integers(3, size=n), KFold(3)

    def compute_accuracy(Z, train, test):
        nearest = cdist(Z[test], Z[train], "sqeuclidean").argsort(kind="stable")[:, :k]
        return np.mean([np.bincount(votes).argmax() for votes in y[train][nearest]] == y[test])

    for step in SequentialSelector(KNN(k), 3, direction=direction, cv=folds).fit(X, y).path_:
        expected = np.mean(
            [compute_accuracy(X[:, step.subset], *split) for split in folds.split(X)]
        )
        assert step.score == pytest.approx(expected)


def test_large_subset_score_matches_sklearn():
    X, y = make_problem(1600, 130)
    expected = cross_val_score(KNN(3), X, y).mean()
    assert score_subsets(KNN(3), X, y, [range(130)]) == pytest.approx(expected)


class CustomScoreNB(GaussianNB):
    def score(self, X, y):
        return self.predict_proba(X).max(axis=1).min()


@pytest.mark.parametrize("scoring", [None, "accuracy", "f1_macro"])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("model", [GaussianNB(), CustomScoreNB()])
def test_generic_classifier_score_matches_sklearn(model, scaled, scoring):
    X = make_noise(90, 3)
    y = np.array(["ball", "inner", "outer"])[(X + make_noise(90, 3, seed=1)).argmax(axis=1)]
    model = make_pipeline(StandardScaler(), model) if scaled else model
    expected = cross_val_score(model, X[:, :2], y, scoring=scoring).mean()
    assert score_subsets(model, X, y, [[0, 1]], scoring=scoring) == pytest.approx([expected])
