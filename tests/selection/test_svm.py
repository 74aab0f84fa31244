"""The fast SVM criterion and its SMO solver, compared with libsvm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from vibrolab._splits import list_splits
from vibrolab.selection import SequentialSelector, score_subsets
from vibrolab.selection._criteria import CrossValidation
from vibrolab.selection._fast import svm
from vibrolab.selection._fast.smo import compute_decision_values

TOLERANCE = 1e-5  # almost no row is this close to the decision boundary


def make_problem(classes=3, seed=0):
    X, y = make_classification(90, 5, n_informative=3, n_classes=classes, random_state=seed)
    return X * np.geomspace(0.3, 3, 5) + np.arange(5), y


@given(seed=st.integers(0, 999), C=st.sampled_from([0.01, 1, 100]), has_duplicates=st.booleans())
def test_smo_decision_values_match_libsvm(seed, C, has_duplicates):
    X, y = make_problem(seed=seed)
    if has_duplicates:  # equal rows, some of different classes
        X[30:60] = X[:30]
    train = y[:60].argsort()
    K = rbf_kernel(X[train], np.vstack([X[train], X[60:]]), 0.2).astype(np.float32)
    actual = compute_decision_values(
        K, np.append(0, np.bincount(y[train]).cumsum()), float(C), TOLERANCE
    )
    reference = SVC(C=C, gamma=0.2, tol=TOLERANCE, decision_function_shape="ovo").fit(
        X[:60], y[:60]
    )
    np.testing.assert_allclose(actual.T, reference.decision_function(X[60:]), atol=1e-3)


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_smo_warns_and_stops_at_max_iter():
    X, y = make_problem()
    K = rbf_kernel(X[y.argsort()], np.vstack([X[y.argsort()], X]), 0.2).astype(np.float32)
    starts = np.append(0, np.bincount(y).cumsum())
    converged = compute_decision_values(K, starts, 1.0, TOLERANCE)
    with pytest.warns(ConvergenceWarning, match="max_iter=3 "):
        truncated = compute_decision_values(K, starts, 1.0, TOLERANCE, max_iter=3)
    assert np.isfinite(truncated).all()
    assert not np.allclose(truncated, converged, atol=1e-3)


@given(
    seed=st.integers(0, 999),
    gamma=st.sampled_from(["scale", "auto", 0.3]),
    cv=st.sampled_from([3, ShuffleSplit(2, train_size=0.5, random_state=0)]),
    scaled=st.booleans(),
    direction=st.sampled_from(["forward", "backward"]),
    auc=st.booleans(),
)
def test_svm_criterion_matches_sklearn_at_every_step(seed, gamma, cv, scaled, direction, auc):
    X, y = make_problem(2 if auc else 3, seed)
    model = SVC(C=3, gamma=gamma, tol=TOLERANCE)
    model = make_pipeline(StandardScaler(), model) if scaled else model
    scoring = "roc_auc" if auc else None
    assert svm.is_supported(CrossValidation(model, X, y, list_splits(cv, X, y, None), scoring))
    selector = SequentialSelector(model, 3, direction=direction, cv=cv, scoring=scoring).fit(X, y)
    for step in selector.path_:
        expected = cross_val_score(model, X[:, step.subset], y, cv=cv, scoring=scoring).mean()
        assert step.score == pytest.approx(expected, abs=0.003)  # less than one row


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_svm_criterion_is_scale_invariant(scale):
    X, y = make_problem()
    expected = cross_val_score(SVC(), X, y).mean()
    assert score_subsets(SVC(), scale * X, y, [range(5)]) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("model", "cv"),
    [
        (SVC(kernel="linear"), 3),
        (SVC(class_weight={0: 20}), 3),
        (SVC(break_ties=True), 3),
        (SVC(C=1e6), 3),
        (SVC(), KFold(3)),  # the rows are in order of class, so a training fold lacks one
    ],
)
def test_unsupported_svc_falls_back_to_sklearn(model, cv):
    X, y = make_problem()
    X = X[y.argsort()]
    y = np.arange(90) // 30
    assert not svm.is_supported(CrossValidation(model, X, y, list_splits(cv, X, y, None), None))
    expected = cross_val_score(model, X, y, cv=cv).mean()
    assert score_subsets(model, X, y, [range(5)], cv=cv) == pytest.approx([expected])


@pytest.mark.parametrize("name", ["C", "gamma", "tol"])
def test_invalid_svc_parameter_is_named_in_error(name):
    with pytest.raises(ValueError, match=name):
        SequentialSelector(SVC(**{name: -1})).fit(*make_problem())


@pytest.mark.parametrize("dtype", [np.float32, int, bool])
def test_svm_criterion_accepts_any_numeric_dtype(dtype):
    X, y = make_problem()
    X = (X - X.mean(axis=0)).clip(0).astype(dtype)
    expected = cross_val_score(SVC(), X, y).mean()
    assert score_subsets(SVC(), X, y, [range(5)]) == pytest.approx([expected])
