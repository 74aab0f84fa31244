"""The Case Western Reserve University bearing records."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from vibrolab._arrays import Floats
from vibrolab._progress import track_progress
from vibrolab.datasets._download.transfer import locate_file
from vibrolab.recordings import Recording

_OFFICIAL_URL = "https://engineering.case.edu/sites/default/files"
_MIRROR_URL = (
    "https://raw.githubusercontent.com/s-whynot/CWRU-dataset/"
    "0d07cb1caf0a5a68a955c2f43cfc21b9a208406a"
)
CHANNELS = ("DE", "FE", "BA")  # drive end, fan end, base plate
_CORRECTED_RPM = {279: 1769.0}  # the file stores 1732, which its spectrum contradicts


@cache
def _read_catalog() -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_name("cwru.csv"), index_col="id")
    table["rpm"] = table.pop("rpm_in_file").fillna(table.pop("rpm_nominal"))
    table.update(pd.Series(_CORRECTED_RPM, name="rpm"))
    bearing_names = table["end"] + " " + table["label"] + " " + table["diameter_in"].astype(str)
    table["bearing"] = bearing_names.fillna("healthy")
    table["in_book"] = (table["fs"] == 12000) | (table.index == 97)
    return table


def cwru_catalog() -> pd.DataFrame:
    """Return all 161 records, indexed by file number. It needs no download.

    The columns are ``label`` (healthy, inner, outer or ball), ``end`` (DE or FE: which bearing is
    damaged), ``diameter_in``, ``position`` (of an outer-race fault), ``load_hp``, ``fs``, ``rpm``,
    ``bearing`` (the physical bearing: all loads and positions of one fault share it) and
    ``in_book`` (the 106 records that the book uses).

    Examples
    --------
    >>> cwru_catalog().query("bearing == 'DE inner 0.007' and fs == 12000").index.tolist()
    [105, 106, 107, 108]
    """
    return _read_catalog().drop(columns=["sha256", "mirror_path"])


def _get_catalog_entry(file_id: int) -> pd.Series:
    if file_id not in _read_catalog().index:
        raise ValueError(f"CWRU has no record {file_id!r}; cwru_catalog() lists each file_id.")
    return _read_catalog().loc[file_id]


def get_metadata(file_id: int) -> dict[str, Any]:
    """Return a record's catalog entry as keyword arguments for :class:`Recording`."""
    entry = _get_catalog_entry(file_id)
    return {
        "fs": float(entry["fs"]),
        "rpm": float(entry["rpm"]),
        "label": entry["label"],
        "bearing": entry["bearing"],
        "name": str(file_id),
        "info": entry[["end", "diameter_in", "position", "load_hp"]].dropna().to_dict(),
    }


def _locate_record(file_id: int, root: str | Path | None, verify: bool) -> Path:
    entry = _get_catalog_entry(file_id)
    urls = f"{_OFFICIAL_URL}/{file_id}.mat", f"{_MIRROR_URL}/{entry['mirror_path']}"
    return locate_file("cwru", urls, entry["sha256"], root, verify)


def fetch_cwru(file_ids: Iterable[int] | None = None) -> list[Path]:
    """Download and verify these records (by default the book's 106), and return their paths."""
    file_ids = _read_catalog().query("in_book").index if file_ids is None else file_ids
    progress = track_progress(list(file_ids), "CWRU")
    return [_locate_record(file_id, root=None, verify=True) for file_id in progress]


def _extract_channels(variables: Mapping[str, Any], file_id: int) -> dict[str, Floats]:
    """Return a record's channels. Some files misnumber them, or also contain another record."""
    records: dict[int, dict[str, Floats]] = {}
    for name, values in variables.items():
        if match := re.fullmatch(r"X(\d+)_(DE|FE|BA)_time", name):
            records.setdefault(int(match[1]), {})[match[2]] = values.ravel()
    if file_id not in records and len(records) != 1:
        raise ValueError(f"{file_id}.mat must contain one record, not records {sorted(records)}.")
    signals = records.get(file_id) or next(iter(records.values()))
    return {channel: signals[channel] for channel in CHANNELS if channel in signals}


def load_cwru(file_id: int, *, root: str | Path | None = None, verify: bool = True) -> Recording:
    """Load one real record, at its native sampling rate: 48 kHz if healthy, else mostly 12 kHz.

    Parameters
    ----------
    file_id : int
        The official file number; see :func:`cwru_catalog`.
    root : path, optional
        A local copy: a directory that contains ``<file_id>.mat``, or the mirror's name for it, at
        any depth. Nothing is downloaded.
    verify : bool
        Whether to raise :class:`DamagedDataError` unless the checksum is the published one.

    Examples
    --------
    >>> recording = load_cwru(105)
    >>> recording.label, recording.fs, recording.channels
    ('inner', 12000.0, ('DE', 'FE', 'BA'))
    """
    signals = _extract_channels(loadmat(_locate_record(file_id, root, verify)), file_id)
    samples = np.stack(list(signals.values()))
    return Recording(samples, channels=tuple(signals), **get_metadata(file_id))
