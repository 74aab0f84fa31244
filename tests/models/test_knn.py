import numpy as np
import pandas as pd
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from vibrolab.models import KNNClassifier


@given(
    algorithm=st.sampled_from(["brute", "kd_tree"]),
    n_neighbors=st.integers(1, 9),
    n_features=st.integers(1, 20),
    seed=st.integers(0, 999),
)
def test_knn_equals_scikit_learn(algorithm, n_neighbors, n_features, seed):
    X = make_noise(120, n_features, seed=seed) + 100
    y = np.array(["c", "a", "b"] * 30)
    model = KNNClassifier(n_neighbors, algorithm=algorithm).fit(X[:90], y)
    reference = KNeighborsClassifier(n_neighbors, algorithm="kd_tree").fit(X[:90], y)
    np.testing.assert_allclose(model.kneighbors(X[90:]), reference.kneighbors(X[90:]), rtol=1e-6)
    np.testing.assert_array_equal(model.predict(X[90:]), reference.predict(X[90:]))


def test_array_fast_path_keeps_the_feature_name_checks():
    X = make_noise(9, 2)
    y = np.arange(9) % 3
    model = KNNClassifier().fit(pd.DataFrame(X, columns=["a", "b"]), y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
