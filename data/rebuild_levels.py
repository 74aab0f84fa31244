"""Rebuild the package's table of PRONOSTIA's levels from the raw files.

Usage: python rebuild_levels.py OUTPUT.csv.gz [LIFE ...]. The default is all 17 lives.
"""

import sys

import numpy as np
import pandas as pd

from vibrolab import condition, datasets

INDICATOR_NAMES = ["rms", "kurtosis", *(f"band{i}" for i in range(1, 9)), "peak"]


def compute_level_table(bearing: str) -> pd.DataFrame:
    """Return one row per snapshot: both directions' levels and peaks, in dB."""
    snapshots = datasets.load_pronostia(bearing).snapshots
    peaks = 20 * np.log10(abs(snapshots).max(axis=2, keepdims=True))
    values = np.concatenate([condition.levels(snapshots), peaks], axis=2)
    columns = [f"{direction}_{name}" for direction in "hv" for name in INDICATOR_NAMES]
    index = pd.RangeIndex(1, len(values) + 1, name="snapshot")
    return pd.DataFrame(values.reshape(len(values), -1).round(2), index, columns)


if __name__ == "__main__":
    output_path, *bearings = sys.argv[1:]
    bearings = bearings or list(datasets.pronostia_catalog().index)
    tables = {name: compute_level_table(name) for name in bearings}
    pd.concat(tables, names=["bearing"]).to_csv(output_path)
