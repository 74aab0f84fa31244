"""Every estimator passes scikit-learn's checks, and handles degenerate data."""

import inspect
from importlib import import_module

import numpy as np
import pytest
from helpers import make_noise
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from vibrolab.models import SVDD, KNNClassifier

PACKAGES = ["features", "embedding", "models", "selection"]
ESTIMATORS = [
    member()
    for package in PACKAGES
    for _, member in inspect.getmembers(import_module(f"vibrolab.{package}"), inspect.isclass)
    if issubclass(member, BaseEstimator)
] + [SVDD(kernel="rbf"), KNNClassifier(algorithm="kd_tree")]

DEGENERATE_INPUTS = {
    "repeated rows": np.tile(make_noise(4, 40), (15, 1)),
    "identical rows": np.tile(make_noise(1, 40), (60, 1)),
    "constant columns": np.column_stack([make_noise(60, 38), np.full(60, 0.1), np.zeros(60)]),
    "192 features on 50 samples": make_noise(50, 192),
}


def fit_and_apply(estimator, X):
    X = abs(X) if get_tags(estimator).input_tags.positive_only else X
    fitted = clone(estimator).fit(X, np.arange(len(X)) % 3)
    methods = ["transform", "decision_function", "predict_proba", "predict"]
    return next(getattr(fitted, name) for name in methods if hasattr(fitted, name))(X)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimator_passes_sklearn_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("case", DEGENERATE_INPUTS)
def test_estimator_is_finite_and_deterministic_on_degenerate_input(estimator, case):
    if "n_hidden" in estimator.get_params():  # a step's cost is cubic in the number of weights
        estimator = clone(estimator).set_params(n_hidden=2)
    result = fit_and_apply(estimator, DEGENERATE_INPUTS[case])
    assert np.isfinite(result).all()
    np.testing.assert_allclose(fit_and_apply(estimator, DEGENERATE_INPUTS[case]), result, atol=1e-9)


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if hasattr(e, "transform")], ids=repr)
def test_transformer_feature_names_match_pipeline_columns(estimator):
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).set_output(transform="pandas")
    frame = pipeline.fit_transform(make_noise(45, 40), np.arange(45) % 3)
    assert frame.columns.is_unique
    assert list(frame.columns) == list(pipeline.get_feature_names_out())
