"""Monitoring a series of snapshots."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vibrolab._arrays import check_count
from vibrolab.condition._core.batch import map_in_workers
from vibrolab.condition._core.bearings import Bearing
from vibrolab.condition._core.file_series import FileSeries, group_files, list_files
from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._core.text_result import Part, Table, TextResult
from vibrolab.condition._trending.alarms import MEDIAN_WINDOW, NO_ZONES, Rules
from vibrolab.condition._trending.history import History, list_trend_findings
from vibrolab.condition._trending.series import (
    check_unplaced,
    describe_ignored,
    explain_mismatch,
    group_channels,
    match_channels,
    prepare_tracking,
    sort_summaries,
)
from vibrolab.condition._trending.snapshots import (
    Summary,
    load_cached_summaries,
    load_snapshot,
    summarise_snapshot,
)
from vibrolab.recordings import Recording, Source, is_path

_MIN_LENGTH_FRACTION = 0.9  # of the reference length; a shorter snapshot is truncated
_WORST_POINT_FIELDS = ("stage", "part", "changed_at", "alarm_at", "stop_at", "unconfirmed")


@dataclass(frozen=True, eq=False)
class Watch(TextResult):
    """The result of :func:`monitor`.

    Attributes
    ----------
    history : History
        The stages and events of the worst point, with the levels of all channels. Its positions are
        indices into ``files``.
    points : dict of str to History
        Each measuring point's, the worst first.
    files : list of str
        The snapshots that were used, the oldest first.
    channels : list of str
        Their vibration channels.
    ignored : list of str
        The files and subdirectories that are not snapshots.
    skipped : dict of str to str
        Snapshots that could not be used, and why.
    n_read : int
        Files that had to be read; the rest were known from an earlier run.
    notes : list of str
        Which channels and segments were left out, and any ambiguity in the dates.
    times : list of datetime, or None
        When each of the ``files`` was taken, if their names or contents say.
    units : list of str or None
        Each channel's.
    unjudged : list of str
        The newest snapshots, if they were skipped. The present stage is then unknown.
    failures : list of Finding
        Every reason why some of the machine is not judged now, such as a failed sensor.
    zone_limits : (float, float, float) or None
        The upper limits of zones A, B and C in mm/s, if a zone applies.
    snapshot : callable
        ``snapshot(position)`` reads one again, and returns a recording for each channel.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> for i in range(12):
    ...     np.save(directory / f"run{i}.npy", np.random.default_rng(i).normal(size=1000))
    >>> monitor(directory, 8).files[9:]
    ['run9.npy', 'run10.npy', 'run11.npy']
    """

    history: History
    points: dict[str, History]
    files: list[str]
    channels: list[str]
    ignored: list[str]
    skipped: dict[str, str]
    n_read: int
    notes: list[str]
    times: list[datetime] | None
    units: list[str | None]
    unjudged: list[str]
    failures: list[Finding]
    zone_limits: Sequence[float] | None
    snapshot: Callable[[int], list[Recording]] = field(repr=False)

    def findings(self) -> list[str]:
        """The present stage, or that it is unknown; the events before it; and what was trended."""
        names = self.files
        span = ""
        if self.times:
            dates = [f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") for time in self.times]
            names = [f"{name}, {date}" for name, date in zip(names, dates, strict=True)]
            span = f", from {dates[0]} to {dates[-1]}"
        findings = list_trend_findings(next(iter(self.points.values())), names)
        if self.unjudged:  # the stage is then an old one
            findings = [finding for finding in findings if finding.code is not Code.STAGE]
        lines = [str(f) for f in self.failures if f not in findings] + list(map(str, findings))
        if len(self.points) > 1:
            lines.append(f"That describes the worst point, {next(iter(self.points))}.")
        scope = (
            f"{len(self.files):,} snapshots of {', '.join(self.channels)}{span}; the first "
            f"{self.history.n_healthy:,} are the baseline."
        )
        return [*lines, scope, *self.notes]

    def table(self) -> Table:
        """A header, and each point's present stage, its part, and its first alarm and stop."""
        rows = [
            [name, history.stage[-1], history.part, history.alarm_at, history.stop_at]
            for name, history in self.points.items()
        ]
        return [["point", "stage", "part", "alarm at", "stop at"], *rows]

    def omissions(self) -> list[str]:
        """The files that were skipped or ignored."""
        skipped = [f"Skipped {text}" for text in self.skipped.values()]
        return skipped + describe_ignored(self.ignored)

    def parts(self) -> list[Part]:
        """The findings, the points if there are several, and the omissions."""
        tables = [self.table()] if len(self.points) > 1 else []
        return [*self.findings(), *tables, *self.omissions()]


def _select_reference(summaries: list[Summary], n_healthy: int) -> Summary:
    """Return the baseline's median snapshot by channel count, length and rate."""
    baseline = [summary for summary in summaries if "error" not in summary][:n_healthy]
    baseline.sort(key=lambda item: (len(item["channels"]), item["length"], item["fs"] or 0))
    return baseline[len(baseline) // 2] if baseline else {}


def _select_files(directory: Path, pattern: str | None, dates: str | None) -> list[list[str]]:
    """Return the snapshots, the recordings that have no position among them, and all the others."""
    visible = {name for name in os.listdir(directory) if not name.startswith(".")}
    sizes = list_files(directory, pattern or "")
    series, unplaced = group_files(sizes, MEDIAN_WINDOW, dates, is_one_machine=bool(pattern))
    selected, *others = series.values()
    if others:
        raise ValueError(
            f"{directory} holds {len(series)} series, such as {selected[0]} and {others[0][0]}: "
            "choose one with --pattern."
        )
    ignored = (visible | sizes.keys()) - {*selected, *(Path(name).parts[0] for name in selected)}
    return [selected, unplaced, sorted(ignored)]


def _track_points(
    summaries: list[Summary], reference: Summary, rules: Rules, machine: Machine
) -> tuple[History, dict[str, History]]:
    """Return the machine's history, and each point's. Of two equal stages, the older is worse."""
    groups = group_channels(reference)
    if missing := [p.name for p in machine.points if p.name not in groups and not p.files]:
        raise ValueError(f"The point {missing[0]} has no vibration channel among {list(groups)}.")
    track = prepare_tracking(summaries, reference, rules.n_healthy)
    histories = {name: track(indices, rules) for name, indices in groups.items()}
    names = sorted(groups, key=lambda n: (-histories[n].rank, histories[n].alarm_at or np.inf))
    points = {name: histories[name] for name in names}
    worst = points[names[0]]
    if len(points) == 1:
        return worst, points
    history = track(list(range(len(reference["channels"]))), rules)
    return replace(history, **{key: getattr(worst, key) for key in _WORST_POINT_FIELDS}), points


def monitor(
    folder: str | Path | Iterable[Source],
    n_healthy: int,
    *,
    pattern: str | None = None,
    dates: str | None = None,
    orders: Bearing | None = None,
    scheduler: str | None = None,
    machine: Machine | str | Path | None = None,
    **settings: Any,
) -> Watch:
    """Run :func:`track` on each measuring point of a folder's snapshots, in order of time.

    That comes from the files' names, or else from their contents; with neither, the names' natural
    order stands. Only vibration channels are followed, and they are matched by name. Nothing is
    written to the folder. A file that cannot be used is skipped and named.

    A point is one that the machine declares; or else a channel, together with any whose names
    differ only in a direction. With a known unit, its velocity is held against the zones too.

    Parameters
    ----------
    folder : path, or list of paths, recordings or arrays
        One file for each snapshot, in any format that :func:`vibrolab.recordings.read` takes; or
        the snapshots themselves, in order.
    n_healthy : int
        How many of the first are known to be healthy.
    pattern : str, optional
        Such as "acc_*.csv". It is needed if the folder holds several series.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, if the folder leaves it in doubt.
    orders : str or FaultOrders, optional
        The bearing. With it and ``rpm``, each part's fault harmonics are trended too.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the folder at the same path.
    machine, **settings
        As for :func:`inspect`; ``channel`` follows one channel alone.

    Returns
    -------
    Watch

    References
    ----------
    Chapter 16.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> rng = np.random.default_rng(0)
    >>> for i in range(20):
    ...     np.save(directory / f"{i}.npy", rng.normal(0, 1 + (i >= 15) / 2, 4000))
    >>> monitor(directory, 10).history.alarm_at
    17
    """
    n_healthy = check_count(n_healthy, "n_healthy (--healthy)", minimum=MEDIAN_WINDOW)
    if orders is not None:
        settings["bearing"] = orders
    machine, options = resolve_settings(machine, **settings)
    summarise = partial(summarise_snapshot, machine=machine, options=options)
    if isinstance(folder, Recording):
        raise ValueError("monitor takes a folder, or a list of snapshots.")
    if isinstance(folder, str | os.PathLike):
        directory = Path(folder).resolve()
        source_name = str(folder)
        selected, unplaced, ignored = _select_files(directory, pattern, dates)
        sources: dict[str, Source] = {name: os.path.join(directory, name) for name in selected}
        map_function = partial(map_in_workers, scheduler=scheduler)
        summaries, n_read = load_cached_summaries(
            directory, selected + unplaced, summarise, pattern or "", map_function
        )
        series = sort_summaries(selected, summaries, dates)
    else:
        directory = Path()
        source_name = "The list"
        ignored = []
        unplaced = []
        sources = {str(s) if is_path(s) else f"snapshot {i}": s for i, s in enumerate(folder)}
        outcomes = map_in_workers(summarise, list(sources.values()), 0, scheduler)
        summaries = {
            name: {"error": str(item)} if isinstance(item, ValueError) else item
            for item, name in zip(outcomes, sources, strict=True)
        }
        series = FileSeries(list(sources), {})
        n_read = len(sources)

    reference = _select_reference([summaries[name] for name in series.names], n_healthy)
    skipped = {}
    for name in series.names:
        if "error" in summaries[name]:
            skipped[name] = summaries[name]["error"]
        elif cause := explain_mismatch(summaries[name], reference):
            skipped[name] = f"{directory / name}: {cause}."
        elif (length := summaries[name]["length"]) < _MIN_LENGTH_FRACTION * reference["length"]:
            cause = f"it is truncated: {length} samples, not {reference['length']}"
            skipped[name] = f"{directory / name}: {cause}."
    files = [name for name in series.names if name not in skipped]
    if len(files) < n_healthy:
        first_failure = f" The first failure: {next(iter(skipped.values()))}" if skipped else ""
        raise ValueError(
            f"{source_name} has {len(files)} usable snapshots, fewer than the {n_healthy} healthy "
            f"ones.{first_failure}"
        )

    usable = [summaries[name] for name in files]
    zones = (c.get("zones") for summary in usable for c in summary["channels"].values())
    zone_limits = next(filter(None, zones), None)
    rules = Rules(n_healthy, zones=zone_limits or NO_ZONES)
    history, points = _track_points(usable, reference, rules, machine)
    newest = usable[history.latest]
    failures = check_unplaced(unplaced, summaries, usable[: history.latest + 1])
    if unjudged := series.names[series.names.index(files[-1]) + 1 :]:
        values = {"reason": skipped[unjudged[-1]], "file": files[-1], "stage": history.stage[-1]}
        skip = Finding(Code.NEWEST_SKIPPED, count=len(unjudged), **values)
        failures.insert(0, skip.rate(Status.NOT_JUDGED))

    rated = [c for c in match_channels(newest, reference) if "severity" in c]
    notes = [f"{channel['name']}: {channel['severity']}" for channel in rated]
    notes += [*reference["notes"], *filter(None, [series.note])]
    if unsteady := [name for name in files if summaries[name]["unsteady"]]:
        notes.append(
            f"{len(unsteady):,} snapshot(s), first {unsteady[0]}, contain a start-up or a stop. "
            "Their steady segment was used, if they have one."
        )

    def read_snapshot(position: int) -> list[Recording]:
        recordings = load_snapshot(sources[files[position]], machine, options).vibration_channels
        by_name = {recording.channels[0]: recording for recording in recordings}
        matches = match_channels(usable[position], reference)
        silence = replace(recordings[0], samples=np.zeros_like(recordings[0].samples))
        return [by_name.get(channel.get("name", ""), silence) for channel in matches]

    return Watch(
        history=history,
        points=points,
        files=files,
        channels=[name for name, _ in history.channels],
        ignored=ignored,
        skipped=skipped,
        n_read=n_read,
        notes=notes,
        times=[series.times[name] for name in files] if series.times else None,
        units=[unit for _, unit in history.channels],
        unjudged=unjudged,
        failures=failures + history.failures,
        zone_limits=zone_limits,
        snapshot=read_snapshot,
    )
