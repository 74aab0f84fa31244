"""The book's methods, each a feature set and a classifier, by name."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

from vibrolab import features
from vibrolab.embedding import NPDLPP, ReferenceFusion
from vibrolab.models import MIVEMDClassifier, NPDKNNClassifier
from vibrolab.selection import SequentialSelector
from vibrolab.signal import FaultOrders

CLASSIFIERS: dict[str, BaseEstimator] = {
    "1-NN": make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
    "SFS": make_pipeline(
        StandardScaler(),
        SequentialSelector(n_features=8, cv=3, progress=False),
        KNeighborsClassifier(1),
    ),
    "MIV-EMD": MIVEMDClassifier(3, emd_weight=0.5),
    "NPD": make_pipeline(StandardScaler(), NPDLPP(5), NPDKNNClassifier()),
    "CRNPE": make_pipeline(StandardScaler(), ReferenceFusion(3), KNeighborsClassifier(3)),
    "logistic": make_pipeline(
        StandardScaler(), LogisticRegression(alpha=10, class_weight="balanced")
    ),
    "shrinkage LDA": make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", "auto")),
    "random forest": RandomForestClassifier(50, random_state=0),
}
BASELINES = ("shrinkage LDA", "random forest")  # standard baselines for any classifier
# Chapter 5's paper has no classifier, so its features are paired with 1-NN.
METHODS = {
    "VMD + 1-NN": ("VMD", "1-NN"),
    "pool + SFS": ("pool", "SFS"),
    "packets + MIV-EMD": ("packets", "MIV-EMD"),
    "statistics + NPD": ("statistics", "NPD"),
    "multiscale + CRNPE": ("multiscale", "CRNPE"),
    "signature + logistic": ("signature", "logistic"),
}


def make_feature_set(
    name: str, orders: FaultOrders | None, fs: float, rpm: float | None
) -> BaseEstimator:
    """Create the transformer of the feature set ``name``.

    Without ``orders``, the pool has no envelope features and there is no signature.
    """
    pool = [features.StatisticalFeatures(), features.PacketFeatures()]
    transformers = {
        "VMD": features.VMDFeatures(),
        "packets": features.PacketFeatures("db3", 3),
        "statistics": features.TimeFrequencyFeatures(fs),
        "multiscale": features.MultiscaleFeatures(),
    }
    if orders is not None:
        pool.append(features.EnvelopeFeatures(fs, rpm, bearings={"bearing": orders}))
        transformers["signature"] = features.SignatureFeatures(fs, rpm, orders=orders)
    return (transformers | {"pool": make_union(*pool)})[name]


@cache
def _find_thread_pools() -> ThreadpoolController:
    """Scanning the loaded libraries is slow. This module's imports have loaded all that matter."""
    return ThreadpoolController()


@contextmanager
def many_small_fits() -> Iterator[None]:
    """Disable thread pools and repeated validation, whose overhead dominates a small fit."""
    skip_validation = config_context(assume_finite=True, skip_parameter_validation=True)
    with skip_validation, _find_thread_pools().limit(limits=1), warnings.catch_warnings():
        # Isomap emits these warnings whenever the classes are well separated.
        warnings.filterwarnings(
            "ignore", "The number of connected components|Changing the sparsity"
        )
        yield
