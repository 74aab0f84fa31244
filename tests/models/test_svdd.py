import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel

from vibrolab.models import SVDD


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-8, 0), (1e8, 0), (1, 1e6)])
def test_minimum_enclosing_ball_ignores_interior_points(scale, offset):
    corners = np.array([[1, 0], [-0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]])
    X = offset + scale * np.vstack([corners, [0.5, 0.3] + 0.05 * make_noise(3000, 2)])
    ball = SVDD(nu=0).fit(X)
    np.testing.assert_allclose((ball.center_ - offset) / scale, 0, atol=1e-6)
    assert ball.radius_ / scale == pytest.approx(1, abs=1e-6)
    assert ball.support_.tolist() == [0, 1, 2]
    assert (ball.predict(X) == 1).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("nu", [0, 0.11, 0.5])
def test_svdd_matches_scipy_minimize(kernel, nu):
    X = np.exp(make_noise(150, 3) / 2)
    K = linear_kernel(X) if kernel == "linear" else rbf_kernel(X, gamma=0.3)
    weights = minimize(
        lambda a: (a @ K @ a - a @ K.diagonal(), 2 * K @ a - K.diagonal()),
        np.full(150, 1 / 150),
        jac=True,
        bounds=[(0, 1 / max(1, nu * 150))] * 150,
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1, "jac": np.ones_like},
        tol=1e-13,
        options={"maxiter": 500},
    ).x
    expected = np.sqrt(K.diagonal() - 2 * K @ weights + weights @ K @ weights)
    np.testing.assert_allclose(
        SVDD(nu, kernel=kernel, gamma=0.3).fit(X).distance(X), expected, atol=1e-4
    )


@given(
    n=st.integers(1, 400),
    d=st.integers(1, 30),
    nu=st.floats(0, 1),
    kernel=st.sampled_from(["linear", "gaussian"]),
)
def test_nu_bounds_outlier_and_support_vector_counts(n, d, nu, kernel):
    X = make_noise(n, d, seed=n)
    ball = SVDD(nu, kernel=kernel).fit(X)
    assert (ball.predict(X) == -1).sum() <= nu * n + 1e-4
    assert len(ball.support_) >= nu * n - 1e-4
    assert ball.dual_coef_.sum() == pytest.approx(1)


def test_linear_distance_does_not_saturate():
    near, far = SVDD().fit(make_noise(100, 2)).distance([[1e2, 0], [1e4, 0]])
    assert far / near == pytest.approx(100, rel=0.02)


def test_svdd_rejects_too_many_outliers():
    with pytest.raises(ValueError, match="at most 10000 rows"):
        SVDD(nu=0.5).fit(make_noise(30000, 2))
