import numpy as np
import pytest
from helpers import make_noise
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vibrolab.embedding import LPP
from vibrolab.studies import crnpe, npd
from vibrolab.studies._tuning import fit_best


@pytest.mark.parametrize("separation", [0.2, 0.5, 1, 9])  # at 9, every candidate ties
@pytest.mark.parametrize(
    ("embeddings", "dimensions"), [([LPP(1), LPP(3), LPP(6)], [None]), ([LPP(6)], [1, 3, 6])]
)
def test_fit_best_matches_grid_search(embeddings, dimensions, separation):
    y = np.arange(90) % 3
    X = make_noise(90, 8) + y[:, None] * make_noise(8, seed=1) * separation
    classifiers = {"": [KNeighborsClassifier(k) for k in (1, 9)]}
    actual = fit_best(embeddings, classifiers, X, y, dimensions=dimensions)[""]
    grid = [  # a list, so that ties are broken in the same order
        {"lpp__n_components": [dimension], "kneighborsclassifier__n_neighbors": [1, 9]}
        for dimension in (1, 3, 6)
    ]
    pipeline = make_pipeline(StandardScaler(), LPP(), KNeighborsClassifier())
    expected = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert expected.best_params_.items() <= actual.get_params().items()
    np.testing.assert_array_equal(actual.predict(X + 0.3), expected.predict(X + 0.3))


@pytest.mark.real_data
def test_npd_is_accurate_on_wuhan_rotor_and_degrades_on_unseen_bearings():
    values = npd.reproduce(quick=True).set_index("quantity")["ours"]
    assert values["accuracy (%), Wuhan rotor, NPDLPP + NPDKNN"] >= 95
    unseen_accuracy = values["accuracy (%), CWRU, unseen bearing, NPDLPP + NPDKNN"]
    assert unseen_accuracy < values["accuracy (%), CWRU, NPDLPP + NPDKNN"] - 20


@pytest.mark.real_data
def test_crnpe_is_no_worse_than_pca_and_npe_on_cwru():
    values = crnpe.reproduce(quick=True).set_index("quantity")["ours"]
    for task in "CWRU parts", "CWRU ball sizes":
        held_out = {
            method: values[f"accuracy (%), {task}, {method}, held out"] for method in crnpe.METHODS
        }
        assert held_out["CRNPE+CRNPE"] >= max(held_out["PCA"], held_out["NPE"])
