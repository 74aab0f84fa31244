import numpy as np
import pytest
from helpers import make_noise, measure_peak_memory_mb
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, squareform
from sklearn.manifold import SpectralEmbedding
from sklearn.manifold._t_sne import _joint_probabilities
from sklearn.neighbors import KNeighborsClassifier

from vibrolab.embedding import LPP, NPDLPP, intrinsic_dimension, log_npd
from vibrolab.models import NPDKNNClassifier


def make_mixed_density(n, seed=0):
    return make_noise(n, 4, seed=seed) * np.where(np.arange(n) % 2, 0.3, 2)[:, None]


def test_npd_probabilities_match_tsne():
    X = make_noise(60, 5)
    d = cdist(X, X)
    P = 60 * squareform(_joint_probabilities(d**2, 8, 0))
    is_significant = P > 1e-4
    np.testing.assert_allclose(
        np.exp(log_npd(X))[is_significant], d[is_significant] / P[is_significant], rtol=1e-3
    )


def test_npd_of_query_equals_npd_of_appended_point():
    X = make_noise(30, 3)
    np.testing.assert_allclose(
        log_npd(X[:-1], X[-1:], width=1.3)[0], log_npd(X, width=1.3)[-1, :-1]
    )


@given(
    seed=st.integers(0, 99),
    k=st.integers(1, 30),
    width=st.sampled_from([None, 0.1, 5]),
    has_duplicates=st.booleans(),
)
def test_pruned_search_matches_full_matrix(seed, k, width, has_duplicates):
    X = make_mixed_density(150, seed)
    queries = np.vstack([make_mixed_density(20, seed + 1), X[:1], [[1e4] * 4]])
    X = X.round() if has_duplicates else X
    distances, _ = NPDKNNClassifier(k, width=width).fit(X, np.arange(150) % 2).kneighbors(queries)
    np.testing.assert_allclose(
        distances, np.sort(log_npd(X, queries, perplexity=k, width=width))[:, :k]
    )


def test_npdknn_differs_from_knn_and_is_batch_independent():
    X, y, queries = make_mixed_density(200), np.arange(200) % 2, make_mixed_density(3000, seed=1)
    model = NPDKNNClassifier(7).fit(X, y)
    assert (model.predict(queries) != KNeighborsClassifier(7).fit(X, y).predict(queries)).sum() > 30
    batch_result = model.kneighbors(queries)
    for row in 0, 1499, 2999:
        for single, in_batch in zip(model.kneighbors(queries[[row]]), batch_result, strict=True):
            np.testing.assert_array_equal(single[0], in_batch[row])


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_npd_is_scale_equivariant(scale):
    np.testing.assert_allclose(
        log_npd(scale * make_mixed_density(50)),
        log_npd(make_mixed_density(50)) + np.log(scale),
        rtol=1e-6,
    )


@pytest.mark.parametrize("estimator_class", [LPP, NPDLPP])
def test_lpp_equals_laplacian_eigenmap_on_wide_data(estimator_class):
    X = make_noise(40, 2) @ make_noise(2, 70, seed=1) + 0.3 * make_noise(40, 70, seed=2)
    lpp = estimator_class(3, shrinkage=0).fit(X)
    expected = SpectralEmbedding(3, affinity="precomputed", random_state=0).fit_transform(
        lpp.graph_.toarray()
    )
    correlations = np.corrcoef(lpp.transform(X).T, expected.T).diagonal(3)
    np.testing.assert_allclose(abs(correlations), 1, atol=1e-6)


def test_npdlpp_graph_uses_npd_neighbors():
    X = make_mixed_density(60)
    log_distances, d = log_npd(X), cdist(X, X)
    is_edge = np.zeros((60, 60), bool)
    np.put_along_axis(is_edge, np.argsort(log_distances)[:, 1:9], True, axis=1)
    is_edge |= is_edge.T
    graph = NPDLPP(alpha=0).fit(X).graph_.toarray()
    np.testing.assert_array_equal(graph > 0, is_edge)
    np.testing.assert_allclose(graph[is_edge], d[is_edge] / np.exp(log_distances[is_edge]))
    assert ((LPP().fit(X).graph_.toarray() > 0) != is_edge).any()


@pytest.mark.parametrize("dimension", [1, 3, 5])
def test_intrinsic_dimension_of_spheres(dimension):
    X = make_noise(3000, dimension + 1)
    X = (
        X
        / np.linalg.norm(X, axis=1, keepdims=True)
        @ np.linalg.qr(make_noise(20, dimension + 1))[0].T
    )
    assert intrinsic_dimension(np.vstack([X, X[:500]])) == pytest.approx(dimension, rel=0.07)


def test_log_npd_rejects_too_many_rows():
    with pytest.raises(ValueError, match="limited to 10000"):
        log_npd(np.zeros((10_001, 1)))


@pytest.mark.memory
def test_embedding_peak_memory_is_below_1_gb():
    code = "import numpy as np; from vibrolab.embedding import LPP, NPE, NPDLPP;"
    code += (
        "X = np.random.default_rng(0).normal(size=(20_000, 50)); [E().fit(X) for E in (LPP, "
        "NPE, NPDLPP)]"
    )
    assert measure_peak_memory_mb(code) < 1000
