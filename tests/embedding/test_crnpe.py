import numpy as np
import pytest
from helpers import make_noise
from scipy.linalg import eigh
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from vibrolab.embedding import CRNPE, NPE, ReferenceFusion
from vibrolab.embedding._graphs import build_reconstruction_graph
from vibrolab.evaluation import scatter


def make_classes(n=120, d=6):
    y = np.array(["inner", "healthy", "outer"])[np.arange(n) % 3]
    return make_noise(n, d) + 6 * make_noise(3, d, seed=1)[np.arange(n) % 3], y


@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize("rows_per_block", [45, 7])
def test_crnpe_matches_loop_implementation(supervised, rows_per_block, monkeypatch):
    monkeypatch.setattr("vibrolab._arrays.BLOCK_SIZE", 45 * rows_per_block)
    X, y = make_classes(45)
    X, n = X - X.mean(axis=0), 45
    squared = np.array([[np.sum((a - b) ** 2) for b in X] for a in X])
    s, W = np.exp(-squared / squared.mean()), np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            if j != i and s[i, j] > np.delete(s[i], i).mean() and (y[i] == y[j] or not supervised):
                W[i, j] = s[i, j]
    residual_operator = np.eye(n) - W / W.sum(axis=1, keepdims=True)
    M = residual_operator.T @ residual_operator
    reference_offsets = [x - X[y == "healthy"].mean(axis=0) for x in X[y != "healthy"]]
    pair_offsets = [X[i] - X[j] for i in range(n) for j in range(i) if not W[i, j] + W[j, i]]
    S = sum(np.outer(v, v) for v in (reference_offsets if supervised else pair_offsets))
    expected = eigh(S, X.T @ M @ X / n)[1][:, :-4:-1].T
    np.testing.assert_allclose(
        abs(CRNPE(3, supervised=supervised, shrinkage=0).fit(X, y).components_),
        abs(expected),
        atol=1e-8,
    )


@pytest.mark.parametrize("weights", ["similarity", "reconstruction"])
def test_crnpe_approximates_lda_for_separated_classes(weights):
    y = np.arange(400) % 2
    X = make_noise(400, 4) @ (np.eye(4) + 0.3 * make_noise(4, 4, seed=1)) + 30 * y[:, None]
    embedded = CRNPE(1, weights=weights, shrinkage=0).fit_transform(X, y)
    lda_embedded = LinearDiscriminantAnalysis().fit_transform(X, y)
    assert scatter(embedded, y).ratio > 0.8 * scatter(lda_embedded, y).ratio


def test_supervised_graph_connects_only_same_class():
    X, y = make_noise(31, 3), np.append(np.arange(30) % 3, 9)
    W = build_reconstruction_graph(X, 5, 1e-3, y).toarray()
    assert not W[y[:, None] != y].any()
    np.testing.assert_allclose(
        W[y == 1][:, y == 1], build_reconstruction_graph(X[y == 1], 5, 1e-3).toarray()
    )


def test_fusion_fits_each_unit_on_reference_and_one_fault():
    X, y = make_classes()
    fusion = ReferenceFusion(
        2, first=PCA(), second=NPE(), unit_components=3, reference="outer"
    ).fit(X, y)
    assert list(fusion.units_) == ["healthy", "inner"]
    np.testing.assert_allclose(
        fusion.stack(X)[:, 3:], PCA(3).fit(X[y != "healthy"]).transform(X), atol=1e-9
    )
    assert ReferenceFusion().fit(X, y).reference_ == "healthy"
    with pytest.raises(ValueError, match="reference must be one of"):
        ReferenceFusion(reference="cage").fit(X, y)


def test_crnpe_rejects_too_many_samples():
    with pytest.raises(ValueError, match="at most 5000 samples"):
        CRNPE().fit(make_noise(5001, 2))
