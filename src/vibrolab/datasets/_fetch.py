"""Downloading several data sets in one call."""

from collections.abc import Callable, Iterable
from functools import partial

from vibrolab.datasets._download.checksums import DamagedDataError
from vibrolab.datasets._download.transfer import DataUnavailableError
from vibrolab.datasets._loaders.adi import adi_catalog, fetch_adi
from vibrolab.datasets._loaders.cwru import cwru_catalog, fetch_cwru
from vibrolab.datasets._loaders.drives import GEAR_FILES, locate_gear, locate_run_up
from vibrolab.datasets._loaders.pronostia import BOOK_BEARINGS, fetch_pronostia, pronostia_catalog
from vibrolab.datasets._loaders.rotor import fetch_rotor

type Job = Callable[[], object]

_JOBS_BY_SET: dict[str, list[Job]] = {
    "cwru": [fetch_cwru],
    "pronostia": [partial(fetch_pronostia, bearing) for bearing in BOOK_BEARINGS],
    "rotor": [fetch_rotor],
    "adi": [fetch_adi],
    "gear": [partial(locate_gear, record) for record in GEAR_FILES],
    "run-up": [locate_run_up],
}
BOOK_DATA_SETS = tuple(_JOBS_BY_SET)


def _list_jobs(name: str) -> list[Job]:
    """Return the download jobs for ``name``. Each can fail independently."""
    if name.lower() in _JOBS_BY_SET:
        return _JOBS_BY_SET[name.lower()]
    if files := [file for file in adi_catalog().index if file.lower() == name.lower()]:
        return [partial(fetch_adi, files)]
    if name.isdecimal() and int(name) in cwru_catalog().index:
        return [partial(fetch_cwru, [int(name)])]
    if name.capitalize() in pronostia_catalog().index:
        return [partial(fetch_pronostia, name.capitalize())]
    raise ValueError(
        f"Cannot fetch {name!r}. Name a data set ({', '.join(BOOK_DATA_SETS)}), a CWRU record "
        "such as 105, or a PRONOSTIA life such as Bearing1_3."
    )


def fetch(names: Iterable[str] = BOOK_DATA_SETS) -> None:
    """Download what is missing from the data directory, and verify what is there.

    A failure does not stop the other downloads. It is raised after all have been tried.

    Parameters
    ----------
    names : iterable of str
        "cwru", "pronostia", "rotor", "adi", "gear" or "run-up" for the book's part of that set; the
        number of a CWRU record; or the name of a PRONOSTIA life or of a SpectraQuest file, in any
        letter case.

    Raises
    ------
    DataUnavailableError, DamagedDataError
        The message lists every name that failed, and gives the first cause. A damaged file takes
        precedence, since a retry cannot repair it.

    Examples
    --------
    >>> fetch(["105", "Bearing3_1"])
    """
    requested = [names] if isinstance(names, str) else map(str, names)
    jobs = [(name, job) for name in requested for job in _list_jobs(name)]
    names_by_error: dict[Exception, str] = {}
    for name, job in jobs:
        try:
            job()
        except (DataUnavailableError, DamagedDataError) as error:
            names_by_error[error] = name
    if names_by_error:
        cause = max(names_by_error, key=lambda error: isinstance(error, DamagedDataError))
        name_list = ", ".join(dict.fromkeys(names_by_error.values()))
        raise type(cause)(f"Could not fetch {name_list}. {cause}") from cause
