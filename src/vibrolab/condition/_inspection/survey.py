"""Inspecting many files at once."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from vibrolab.condition._core.batch import map_files
from vibrolab.condition._core.findings import Code, Finding, render_findings
from vibrolab.condition._core.text_result import Part, Table, TextResult
from vibrolab.condition._inspection.channel_statistics import (
    INSPECTION_COLUMNS,
    Inspection,
    inspect,
)


@dataclass(frozen=True, eq=False)
class Survey(TextResult):
    """The result of :func:`survey`.

    Attributes
    ----------
    files : dict of str to Inspection
        In the order given, without their recordings.
    errors : list of str
        A line for each file that could not be used.

    Examples
    --------
    >>> survey(["nowhere.csv"]).errors
    ['nowhere.csv: there is no such file.']
    """

    files: dict[str, Inspection]
    errors: list[str]

    def table(self) -> Table:
        """A header, and a row for each channel of each file."""
        rows = [[name, *row] for name, result in self.files.items() for row in result.table()[1:]]
        return [["file", *INSPECTION_COLUMNS], *rows]

    def findings(self) -> list[str]:
        """Each file's warnings and changes; and, once for each cause, why a zone is missing."""
        lines = []
        files_by_cause = dict[tuple[Finding, ...], list[str]]()
        for name, inspection in self.files.items():
            changes = inspection.changes.lines() if inspection.changes else []
            lines += [f"{name}: {line.strip()}" for line in inspection.warnings + changes]
            if inspection.severity.zone is None:
                levels = (Code.VELOCITY, Code.LARGEST_VELOCITY)
                cause = tuple(f for f in inspection.severity.findings if f.code not in levels)
                files_by_cause.setdefault(cause, []).append(name)
        for cause, (first, *others) in files_by_cause.items():
            more = f" and {len(others):,} more" if others else ""
            lines.append(f"{first}{more}: {render_findings(cause)}")
        return lines

    def parts(self) -> list[Part]:
        """One table, the findings and the errors."""
        return [self.table(), *self.findings(), *self.errors]


def _inspect_without_signals(path: Path, **arguments: Any) -> Inspection:
    inspection = inspect(path, **arguments)
    inspection.recordings.clear()
    if inspection.changes:
        inspection.changes.spectra.clear()
    return inspection


def survey(
    paths: Iterable[str | Path], *, scheduler: str | None = None, **arguments: Any
) -> Survey:
    """Run :func:`inspect` on each file, with these ``arguments``. A bad file does not stop it.

    Parameters
    ----------
    paths : iterable of path
        The files.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the files at the same paths.

    Returns
    -------
    Survey

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> for size in (1, 2):
    ...     np.save(directory / f"{size}.npy", size * np.sin(np.arange(4000) / 10))
    >>> result = survey(sorted(directory.iterdir()), fs=4000, unit="mm/s")
    >>> [round(item.severity.velocity_rms, 2) for item in result.files.values()]
    [0.71, 1.41]
    """
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    return Survey(*map_files(partial(_inspect_without_signals, **arguments), files, scheduler))
