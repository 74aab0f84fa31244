import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.manifold import LocallyLinearEmbedding

from vibrolab.embedding import ESNPE, NPE, trend
from vibrolab.embedding._esnpe import _count_before_largest_drop


def test_npe_equals_lle_on_wide_data():
    """A linear map can realise any embedding if n_features > n_samples, so NPE equals LLE."""
    X = make_noise(40, 3) @ make_noise(3, 60, seed=1) + 0.3 * make_noise(40, 60, seed=2)
    lle = LocallyLinearEmbedding(n_neighbors=10, n_components=3, eigen_solver="dense")
    expected = lle.fit_transform(X) * np.sqrt(40)
    np.testing.assert_allclose(abs(NPE(3).fit_transform(X)), abs(expected), atol=1e-6)


@given(seed=st.integers(0, 999), n_features=st.sampled_from([4, 12, 80]))
def test_npe_is_invariant_to_row_order_scale_and_offset(seed, n_features):
    X = make_noise(50, n_features, seed=seed)
    shuffled = np.random.default_rng(seed).permutation(X)
    transformed = NPE(3).fit(1e-5 * shuffled + 1).transform(1e-5 * X + 1)
    np.testing.assert_allclose(transformed, NPE(3).fit_transform(X), atol=1e-4)


def test_npe_ignores_constant_and_dependent_columns():
    X = make_noise(80, 3)
    npe = NPE(None).fit(np.column_stack([X, np.full(80, 0.1), 1 - X.sum(axis=1)]))
    assert npe.components_.shape == (3, 5)
    assert not npe.components_[:, 3].any()
    with pytest.raises(ValueError, match="n_components=4"):
        NPE(4).fit(X)


@given(seed=st.integers(0, 999))
def test_trend_matches_spearman_with_ties(seed):
    series = make_noise(40, seed=seed).cumsum().round()
    assert trend(series) == pytest.approx(abs(spearmanr(series, np.arange(40)).statistic))


@pytest.mark.parametrize(
    ("trends", "expected"),
    [
        ([0.9, 0.8, 0.7, 0.2, 0.1], 3),
        ([0.9, 0.3, 0.25, 0.1], 3),
        ([0.9, 0.2, 0.1], 2),
        ([0.9, 0.1], 2),
    ],
)
def test_count_before_largest_drop_is_at_least_two(trends, expected):
    assert _count_before_largest_drop(np.array(trends)) == expected


def make_drifting_features():
    X = make_noise(400, 8) * np.geomspace(1e-3, 1e3, 8)
    X[200:, 2] += X[:200, 2].std() * np.linspace(0, 15, 200)
    return X


def test_esnpe_selects_drift_and_standardises_on_healthy_span():
    X = make_drifting_features()
    esnpe = ESNPE(n_healthy=200).fit(X)
    Z = esnpe.transform(X)
    assert 1 < Z.shape[1] < 8
    np.testing.assert_allclose(Z[:200].mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(Z[:200].std(axis=0), 1)
    np.testing.assert_allclose(trend(Z), np.sort(esnpe.trends_)[::-1][: Z.shape[1]])
    assert np.linalg.norm(Z[-20:], axis=1).min() > np.linalg.norm(Z[:200], axis=1).max()


def test_esnpe_validates_n_healthy():
    assert ESNPE(200, n_components=1).fit_transform(make_drifting_features()).shape == (400, 1)
    with pytest.raises(ValueError, match="n_healthy=401 exceeds n_samples=400"):
        ESNPE(401).fit(make_drifting_features())
