"""Classifiers, an anomaly detector and a regressor that operate on feature tables."""

from vibrolab.models._emd import emd_matrix, transport_plan
from vibrolab.models._knn import KNNClassifier
from vibrolab.models._miv import mean_impact_values
from vibrolab.models._miv_emd import MIVEMDClassifier
from vibrolab.models._network import LevenbergMarquardtRegressor
from vibrolab.models._npd_knn import NPDKNNClassifier
from vibrolab.models._svdd import SVDD

__all__ = [
    "SVDD",
    "KNNClassifier",
    "LevenbergMarquardtRegressor",
    "MIVEMDClassifier",
    "NPDKNNClassifier",
    "emd_matrix",
    "mean_impact_values",
    "transport_plan",
]
