"""The PRONOSTIA run-to-failure tests (FEMTO-ST; IEEE PHM 2012 challenge)."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from vibrolab._arrays import Floats, as_signal
from vibrolab.datasets._download import pronostia_files
from vibrolab.datasets._download.checksums import DamagedDataError
from vibrolab.datasets._download.pronostia_files import N_SAMPLES, LifeFiles, list_snapshots
from vibrolab.datasets._download.transfer import DataUnavailableError, find_paths
from vibrolab.recordings import Life
from vibrolab.signal import BEARINGS

FS = 25600.0
SNAPSHOT_INTERVAL_S = 10.0  # seconds between snapshots; the files' timestamp columns are unreliable
CHANNELS = ("horizontal", "vertical")
BOOK_BEARINGS = ("Bearing1_3", "Bearing2_6", "Bearing3_1")


@cache
def _read_catalog() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("pronostia.csv"), index_col="bearing")


def pronostia_catalog() -> pd.DataFrame:
    """Return all 17 lives, with ``folder``, ``rpm``, ``load_n`` and ``n_files``; no download.

    Examples
    --------
    >>> print(pronostia_catalog().loc["Bearing1_3", "n_files"])
    2375
    """
    return _read_catalog().drop(columns="sha256")


def get_catalog_entry(bearing: str) -> pd.Series:
    """Return the catalog row for ``bearing``."""
    catalog = _read_catalog()
    if bearing not in catalog.index:
        raise ValueError(f"PRONOSTIA has no {bearing=}; choose from {', '.join(catalog.index)}.")
    return catalog.loc[bearing]


def _get_life_files(bearing: str) -> LifeFiles:
    entry = get_catalog_entry(bearing)
    return LifeFiles(bearing, entry["folder"], entry["n_files"], entry["sha256"])


def fetch_pronostia(bearing: str) -> Path:
    """Download and verify one life, and return its directory. An interrupted download resumes.

    Examples
    --------
    >>> fetch_pronostia("Bearing3_1").name
    'Bearing3_1'
    """
    files = _get_life_files(bearing)
    files.verify_checksum(files.fetch_snapshots())
    return files.directory


def _read_snapshot(path: Path) -> Floats:
    try:
        lines = path.read_text("ascii").replace(";", ",").splitlines()  # Bearing1_4 uses ";"
        if len(lines) != N_SAMPLES:
            raise ValueError(f"it has {len(lines)} rows, not {N_SAMPLES}")
        return as_signal(np.loadtxt(lines, delimiter=",", usecols=(4, 5)), "its signal").T
    except ValueError as error:
        raise DamagedDataError(f"{path} is not a PRONOSTIA snapshot: {error}") from error


def load_pronostia(bearing: str, *, root: str | Path | None = None, verify: bool = True) -> Life:
    """Load one real life. Time is the file number times 10 s; values saturate at 48.148 g.

    Parameters
    ----------
    bearing : str
        Such as "Bearing1_3"; see :func:`pronostia_catalog`.
    root : path, optional
        A local, extracted copy: the bearing's directory or any ancestor. If it has both the full
        life and the challenge's truncated one, the full one is loaded.
    verify : bool
        Whether to raise :class:`DamagedDataError` unless the concatenated files have the published
        checksum.

    Examples
    --------
    >>> load_pronostia("Bearing3_1").snapshots.shape
    (515, 2, 2560)
    """
    rpm = float(get_catalog_entry(bearing)["rpm"])
    files = _get_life_files(bearing)
    if root is None:
        directory = files.directory if files.directory.exists() else files.fetch_snapshots()
    else:
        directory = max(find_paths(root, bearing), key=lambda path: len(list_snapshots(path)))
    if not (paths := list_snapshots(directory)):
        raise DataUnavailableError(f"{directory} is empty. Remove it and run `vibrolab fetch`.")
    if verify:
        files.verify_checksum(directory)
    snapshots = np.empty((len(paths), len(CHANNELS), N_SAMPLES))
    for i, path in enumerate(paths):
        snapshots[i] = _read_snapshot(path)
    times = SNAPSHOT_INTERVAL_S * np.array([pronostia_files.parse_number(path) for path in paths])
    return Life(snapshots, times, FS, CHANNELS, rpm, bearing, BEARINGS["pronostia"])


def pronostia_levels() -> pd.DataFrame:
    """Return the levels of all 24,889 snapshots of the 17 lives, in dB. It needs no download.

    This project computed them from FEMTO-ST's recordings (Nectoux et al., 2012). The index is
    ``bearing`` and the 1-based ``snapshot``. For each direction, ``h_`` and ``v_``, the columns are
    the ten of :func:`vibrolab.condition.levels`, and ``peak``, relative to 1 g.

    Examples
    --------
    >>> pronostia_levels().loc["Bearing2_7"].shape
    (230, 22)
    """
    path = Path(__file__).with_name("pronostia-levels.csv.gz")
    return pd.read_csv(path, index_col=["bearing", "snapshot"])
