import numpy as np
import ot
import pytest
from helpers import make_noise, measure_peak_memory_mb
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVR

from vibrolab.models import (
    LevenbergMarquardtRegressor,
    MIVEMDClassifier,
    emd_matrix,
    mean_impact_values,
    transport_plan,
)
from vibrolab.models._network import _build_normal_equations


def make_histograms(n, bins=8, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(bins, 0.5), n)


def make_labelled_histograms(n=120):
    X = make_histograms(n)
    class_indices = np.digitize(X @ np.arange(8) + 0.3 * make_noise(n), [3, 4])
    return X, np.array(["low", "middle", "high"])[class_indices]


def make_linear_cost(bins):
    return abs(np.arange(bins)[:, None] - np.arange(bins)).astype(float)


@given(bins=st.integers(1, 20), seed=st.integers(0, 99))
def test_emd_matrix_matches_pot(bins, seed):
    A, B = make_histograms(4, bins, seed), make_histograms(3, bins, seed + 1)
    expected = [[ot.emd2(a, b, make_linear_cost(bins)) for b in B] for a in A]
    np.testing.assert_allclose(emd_matrix(7 * A, B), expected, atol=1e-9)
    np.testing.assert_allclose(emd_matrix(A, B, cost=make_linear_cost(bins)), expected, atol=1e-9)


def test_emd_supports_custom_cost_and_mixed_precision():
    A, B = make_histograms(5).astype(np.float32), make_histograms(4, seed=1)
    total_variation = abs(A[:, None] - B).sum(axis=2) / 2
    np.testing.assert_allclose(emd_matrix(A, B, cost=1 - np.eye(8)), total_variation, atol=1e-6)
    plan = transport_plan(A[0], B[0])
    np.testing.assert_allclose([plan.sum(axis=1), plan.sum(axis=0)], [A[0], B[0]], atol=1e-6)
    assert np.sum(plan * make_linear_cost(8)) == pytest.approx(emd_matrix(A, B)[0, 0])


@pytest.mark.parametrize(
    ("B", "message"),
    [
        ([[1, 1], [2, -1]], r"B\[1, 1\] is -1"),
        ([[1, 1], [0, 0]], "Row 1 of B has zero mass"),
        ([[1, 1, 1]], "2 bins but B has 3"),
    ],
)
def test_emd_matrix_rejects_invalid_histograms(B, message):
    with pytest.raises(ValueError, match=message):
        emd_matrix([[1, 2]], B)


def test_classifier_rejects_negative_mass_and_warns_on_zero_mass():
    model = MIVEMDClassifier(3, emd_weight=0.5).fit(*make_labelled_histograms())
    with pytest.raises(ValueError, match="Negative values"):
        model.predict(-make_histograms(2))
    with pytest.warns(UserWarning, match="Row 0 of X has zero mass"):
        model.predict(np.zeros((1, 8)))


def test_miv_of_linear_model_equals_slope_times_perturbation():
    X = 5 + make_noise(200, 3) * [1, 2, 3]
    y = X[:, 0] - X[:, 1] > 0
    slopes = LinearRegression().fit(X, y).coef_
    expected = 2 * abs(slopes) * 2 * 0.1 * X.mean(axis=0)  # two outputs, perturbed both ways
    np.testing.assert_allclose(mean_impact_values(X, y, LinearRegression()), expected)
    assert mean_impact_values(X, y, SVR()).argmin() == 2  # a regressor with a single output


def test_normal_equations_match_numerical_jacobian():
    X, Y, weights = make_noise(20, 3), make_noise(20, 2, seed=1), make_noise(3 * 4 + 5 * 2, seed=2)

    def compute_errors(w):
        hidden = np.tanh(X @ w[:12].reshape(3, 4))
        return (np.column_stack([hidden, np.ones(20)]) @ w[12:].reshape(5, 2) - Y).ravel()

    J, e = approx_fprime(weights, compute_errors), compute_errors(weights)
    terms = _build_normal_equations(X, Y, weights[:12].reshape(3, 4), weights[12:].reshape(5, 2))
    for actual, expected in zip(terms, [J.T @ J, J.T @ e, e @ e], strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_network_stops_at_goal():
    x = np.linspace(-2, 2, 80)[:, None]
    Y = np.hstack([np.sin(2 * x), x**2])
    network = LevenbergMarquardtRegressor(tol=1e-8).fit(x, Y)
    assert 1e-9 < np.mean((network.predict(x) - Y) ** 2) <= 1e-5
    assert network.n_iter_ < 2000


@pytest.mark.parametrize("cost", [None, make_linear_cost(8) ** 2])
def test_classifier_matches_knn_with_pot_metric(cost):
    (X, y), queries = make_labelled_histograms(60), make_histograms(20, seed=5)
    model = MIVEMDClassifier(4, emd_weight=0.3, cost=cost).fit(X, y)
    ground_cost = make_linear_cost(8) if cost is None else cost

    def compute_distance(a, b):
        return np.sqrt(model.feature_weights_ @ (a - b) ** 2) + 0.3 * ot.emd2(a, b, ground_cost)

    reference = KNeighborsClassifier(4, metric=compute_distance, algorithm="brute").fit(X, y)
    np.testing.assert_allclose(model.kneighbors(queries), reference.kneighbors(queries), atol=1e-9)
    np.testing.assert_array_equal(model.predict(queries), reference.predict(queries))


def test_hyperparameter_selection_matches_grid_search():
    X, y = make_labelled_histograms()
    model = MIVEMDClassifier([1, 5, 9], emd_weight=[0, 0.1, 1], feature_weights="uniform").fit(X, y)
    grid = {"emd_weight": [0, 0.1, 1], "n_neighbors": [1, 5, 9]}
    reference = GridSearchCV(MIVEMDClassifier(feature_weights="uniform"), grid).fit(X, y)
    np.testing.assert_allclose(model.cv_scores_.ravel(), reference.cv_results_["mean_test_score"])
    assert {
        "emd_weight": model.emd_weight_,
        "n_neighbors": model.n_neighbors_,
    } == reference.best_params_


@pytest.mark.memory
def test_predict_peak_memory_is_below_1_gb():
    code = "import numpy as np; from vibrolab.models import MIVEMDClassifier as M;"
    code += "X = np.random.default_rng(0).random((110_000, 8)); y = X.argmax(axis=1);"
    code += "M(3, emd_weight=0.5).fit(X[:10_000], y[:10_000]).predict(X[10_000:])"
    assert measure_peak_memory_mb(code) < 1000
