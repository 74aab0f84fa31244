"""Features of segments whose recordings differ in speed."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from vibrolab.recordings import Segments


def extract(transformer: BaseEstimator, segments: Segments) -> pd.DataFrame:
    """A table of features, each row computed with its own recording's rate and speed.

    ``transformer`` is one of this package's, or a scikit-learn union of them. Its ``fs``, ``rpm``
    and ``channels`` are taken from ``segments``. It must be stateless, since it sees every row.

    Returns
    -------
    DataFrame
        A row for each segment.

    References
    ----------
    Chapter 6.

    Examples
    --------
    >>> from sklearn.pipeline import make_union
    >>> from vibrolab.datasets import simulate_bearing
    >>> from vibrolab.features import EnvelopeFeatures, StatisticalFeatures
    >>> from vibrolab.recordings import segment
    >>> segments = segment([simulate_bearing(rpm=rpm) for rpm in (900, 1800)], 6000)
    >>> extract(make_union(StatisticalFeatures(), EnvelopeFeatures()), segments).shape
    (4, 49)
    """
    param_keys = {name: name.rsplit("__", 1)[-1] for name in transformer.get_params()}
    speeds = segments.rpm if "rpm" in param_keys.values() else np.zeros(len(segments))
    if np.isnan(speeds).any():
        raise ValueError(f"Recording {segments.recordings[np.isnan(speeds)][0]} has no rpm.")
    tables = []
    for rpm in np.unique(speeds):
        metadata = {"fs": segments.fs, "rpm": float(rpm), "channels": segments.channels}
        params = {name: metadata[key] for name, key in param_keys.items() if key in metadata}
        fitted = clone(transformer).set_params(**params)
        rows = np.flatnonzero(speeds == rpm)
        values = fitted.fit_transform(segments.X[rows])
        tables.append(pd.DataFrame(values, rows, fitted.get_feature_names_out()))
    return pd.concat(tables).sort_index().reset_index(drop=True)
