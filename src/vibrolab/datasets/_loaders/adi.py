"""Analog Devices' recordings of a SpectraQuest Machinery Fault Simulator."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vibrolab._progress import track_progress
from vibrolab.datasets._download.transfer import locate_file
from vibrolab.recordings import Recording

_BASE_URL = (
    "https://raw.githubusercontent.com/analogdevicesinc/CbM-Datasets/"
    "805b33c0a05a8571873ad550bf834a7caa684ce7/SampleMotorDataLimerick/"
    "SpectraQuest_Rig_Data_Voyager_3/Data_ADXL356C"
)
_G_PER_VOLT = 50  # inferred from the sensor's range of 40 g; the source does not state it
_BOOK_SPEEDS_RPM = (600, 1800, 3000)
DURATION_S = 2


@cache
def _read_catalog() -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_name("adi.csv"), index_col="file")
    is_unbalanced = table["unbalance"] != "none"
    table["label"] = table.pop("bearing").mask(is_unbalanced, "unbalance")
    table["label"] = table["label"].mask(table.pop("shaft") == "bent", "bent shaft")
    table["label"] = table["label"].mask(table.pop("alignment") == "misaligned", "misalignment")
    table["severity"] = table["severity"].mask(is_unbalanced, table.pop("unbalance"))
    has_bearing_fault = table["label"].isin(["inner", "outer", "ball"])
    table["bearing"] = (table["label"] + " " + table["severity"]).where(has_bearing_fault, "good")
    table["in_book"] = table["rpm"].isin(_BOOK_SPEEDS_RPM)
    return table


def adi_catalog() -> pd.DataFrame:
    """Return all 130 SpectraQuest files, indexed by name. It needs no download.

    The columns are ``rpm`` (nominal), ``load_lb``, ``label`` (healthy, unbalance, misalignment,
    bent shaft, inner, outer or ball), ``severity`` (very light to very heavy), ``bearing`` (the
    physical bearing) and ``in_book`` (the 78 files that the book uses).

    Examples
    --------
    >>> sorted(set(adi_catalog().query("label == 'unbalance'")["severity"]))
    ['heavy', 'light', 'very heavy', 'very light']
    """
    return _read_catalog().drop(columns="sha256")


def _get_catalog_entry(name: str) -> pd.Series:
    if name not in _read_catalog().index:
        raise ValueError(f"The SpectraQuest set has no file with {name=}; see adi_catalog().")
    return _read_catalog().loc[name]


def get_metadata(name: str) -> dict[str, Any]:
    """Return a file's catalog entry as keyword arguments for :class:`Recording`."""
    entry = _get_catalog_entry(name)
    return {
        "fs": 20_000.0,
        "channels": ("x", "y", "z"),
        "units": "g",
        "rpm": float(entry["rpm"]),
        "label": entry["label"],
        "bearing": f"SpectraQuest {entry['bearing']}",
        "name": name,
        "info": entry[["severity", "load_lb"]].dropna().to_dict(),
    }


def _locate_adi_file(name: str, root: str | Path | None, verify: bool) -> Path:
    sha256 = _get_catalog_entry(name)["sha256"]
    return locate_file("adi", [f"{_BASE_URL}/{name}"], sha256, root, verify)


def fetch_adi(names: Iterable[str] | None = None) -> list[Path]:
    """Download and verify these files (by default the book's 78), and return their paths."""
    names = _read_catalog().query("in_book").index if names is None else names
    progress = track_progress(list(names), "SpectraQuest")
    return [_locate_adi_file(name, root=None, verify=True) for name in progress]


def load_adi(name: str, *, root: str | Path | None = None, verify: bool = True) -> Recording:
    """Load one real file: 2 s of three axes, in g, each with its mean removed.

    The scale of 50 g/V is inferred, and the true speed differs slightly from the nominal one.

    Parameters
    ----------
    name : str
        The file's name; see :func:`adi_catalog`.
    root : path, optional
        A local copy: a directory that contains the file, at any depth. Nothing is downloaded.
    verify : bool
        Whether to raise :class:`DamagedDataError` unless the checksum is the published one.

    Examples
    --------
    >>> recording = load_adi("1800_GoB_GS_HImL_WA_00lb.Wfm.csv")
    >>> recording.label, recording.info["severity"], recording.samples.shape
    ('unbalance', 'heavy', (3, 40000))
    """
    path = _locate_adi_file(name, root, verify)
    volts = np.loadtxt(path, delimiter=";", usecols=(1, 2, 3)).T.copy()
    samples = _G_PER_VOLT * (volts - volts.mean(axis=1, keepdims=True))
    return Recording(samples, **get_metadata(name))
