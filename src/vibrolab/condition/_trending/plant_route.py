"""Diagnosing and trending all the machines of a plant, and listing the worst first."""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from vibrolab.condition._core.batch import map_catching_errors, map_in_workers
from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import Measurement, load_for_diagnosis, load_measurement
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._core.severity import get_zone_limits
from vibrolab.condition._diagnosis.bearing.detectors import Evidence
from vibrolab.condition._diagnosis.pipeline import diagnose_measurement
from vibrolab.condition._diagnosis.verdict import Verdict, combine_verdicts
from vibrolab.condition._inspection.changes import Changes, find_changes
from vibrolab.condition._trending.plant import (
    MachineEntry,
    PointFiles,
    find_point_files,
    parse_entry,
    read_plant,
)
from vibrolab.condition._trending.route_trend import (
    explain_omission,
    select_reference,
    summarise_recording,
    trend_recordings,
)
from vibrolab.condition._trending.series import check_unplaced, describe_ignored, sort_summaries
from vibrolab.condition._trending.snapshots import load_cached_summaries
from vibrolab.condition._trending.visits import MAX_AGE, Route, Visit
from vibrolab.recordings import ReadOptions
from vibrolab.signal import Spectrum, spectrum

_MAX_STORED_BINS = 600  # per spectrum, to bound the memory for a large plant
_MAX_STORED_ORDER = 25
_BYTES_PER_MACHINE = 4e6  # as much work as a diagnosis; it decides whether to start workers


def _decimate_spectrum(spectrum: Spectrum, max_frequency_hz: float) -> Spectrum:
    """Keep the highest bin of each block of bins, at its original frequency."""
    count = int(np.count_nonzero(spectrum.frequencies <= max_frequency_hz))
    width = max(1, count // _MAX_STORED_BINS)
    blocks = spectrum.amplitudes[: count // width * width].reshape(-1, width)
    indices = blocks.argmax(axis=1) + width * np.arange(len(blocks))
    return Spectrum(*(values[indices].astype(np.float32) for values in spectrum))


def _shrink_verdict(verdict: Verdict, machine: Machine) -> Verdict:
    """Return a verdict with only the spectra that a report draws."""
    max_frequency_hz = _MAX_STORED_ORDER * (verdict.rpm or machine.speed or np.inf) / 60

    def shrink_evidence(item: Evidence, index: int) -> Evidence:
        limit_hz = max_frequency_hz if index == 0 else -1  # only the first is drawn
        return replace(item, spectrum=_decimate_spectrum(item.spectrum, limit_hz))

    channels = verdict.channels
    return replace(
        verdict,
        evidence=[shrink_evidence(item, i) for i, item in enumerate(verdict.evidence)],
        unexplained=[shrink_evidence(item, i) for i, item in enumerate(verdict.unexplained)],
        families=[],
        points={name: _shrink_verdict(point, machine) for name, point in verdict.points.items()},
        channels={name: replace(channels[name], evidence=[], families=[]) for name in channels},
    )


def _summarise_changes(changes: Changes) -> str:
    """Describe the largest rise, or else fall, of an overall level; or else of a peak."""
    for group in changes.rose, changes.fell:
        overall = [c for c in group if c in changes.overall] or group
        if overall:
            largest = max(overall, key=lambda c: max(c.now, c.before) / min(c.now, c.before))
            return f"{largest.what.removeprefix('the ')} x{largest.now / largest.before:.2g}"
    return "steady"


def _compare_with_previous(
    visit: Visit, path: Path, newest: Measurement, machine: Machine, options: ReadOptions
) -> Visit:
    try:
        changes = find_changes(load_measurement(path, options, machine.fs), newest, machine)
    except ValueError as error:
        return replace(visit, previous=str(path), change=f"not compared ({error})")
    changes.spectra.clear()
    return replace(visit, previous=str(path), change=_summarise_changes(changes), changes=changes)


def _visit_point(
    files: PointFiles, entry: MachineEntry, options: ReadOptions, dates: str | None
) -> Visit:
    """Diagnose the newest of a series, compare it with the one before, and trend them all."""
    machine = files.machine
    directory = entry.directory
    summarise = partial(summarise_recording, machine=machine, options=options)
    summaries, _ = load_cached_summaries(
        directory,
        [*chain(*files.batches), *files.unplaced],
        summarise,
        f"{entry.name}/{files.name}/{os.path.dirname(files.batches[0][0])}",
        lambda function, paths, _: map_catching_errors(function, paths),
    )
    batches = [sort_summaries(names, summaries, dates) for names in files.batches]
    *earlier, newest = names = list(chain(*(batch.names for batch in batches)))
    visit = Visit(files.name, str(directory / newest), notes=describe_ignored(files.ignored))
    if "error" in summaries[newest]:
        return replace(visit, error=summaries[newest]["error"])
    reference = select_reference([summaries[name] for name in names])
    reasons = {n: explain_omission(summaries[n], summaries[newest], reference) for n in earlier}
    trended = [name for name in names if not reasons.get(name)]
    series = [summaries[name] for name in trended]
    times = [batch.times[name] for batch in batches for name in trended if name in batch.times]
    if times != sorted(times):
        raise ValueError(f"files must list one point, the oldest first; it ends with {newest}.")
    visit.notes.extend(f"{name} was not trended. {why}" for name, why in reasons.items() if why)
    visit.notes.extend(batch.note for batch in batches if batch.note)
    averages = [np.array(summary["gear"]) for summary in series[:-1] if "gear" in summary]
    try:
        measurement = load_for_diagnosis(directory / newest, machine, options)
        verdict = diagnose_measurement(measurement, machine, history=averages)
    except ValueError as error:
        return replace(visit, error=str(error))

    histories, findings = trend_recordings(series, reference)
    findings += check_unplaced(files.unplaced, summaries, series)
    visit = replace(
        visit, change="first recording", times=times if len(times) == len(trended) else None
    )
    if live := [name for name in earlier if reasons[name] != Finding(Code.NO_SIGNAL)]:
        visit = _compare_with_previous(visit, directory / live[-1], measurement, machine, options)
    if visit.changes and visit.changes.rose and not findings:
        rise = Finding(Code.RISING, change=visit.change)
        findings.append(rise.rate(Status.WATCH, visit.changes.rose[0].channel))
    elif len(trended) > 2 and (rises := [f for f in findings if f.code is Code.RISING]):
        visit = replace(visit, change=str(rises[0].values["change"]))

    loudest = max(measurement.vibration_channels, key=lambda channel: channel.samples.std())
    with suppress(ValueError):  # it is too short
        hann = spectrum(loudest.samples[0], loudest.fs, resolution=1)
        visit = replace(visit, spectrum=_decimate_spectrum(hann, 1000), unit=loudest.units[0])
    verdict = replace(_shrink_verdict(verdict, machine), flags=verdict.flags + findings)
    zone_limits = get_zone_limits(machine) if verdict.severity.zone else None
    return replace(visit, verdict=verdict, histories=histories, zone_limits=zone_limits)


def _visit_machine(entry: MachineEntry) -> list[Visit]:
    settings = parse_entry(entry)
    files = settings.pop("files", None)
    dates = settings.pop("dates", None)
    machine, options = resolve_settings(None, **settings)
    try:
        series = find_point_files(machine, files, entry.directory, dates)
    except OSError as error:
        raise ValueError(str(error)) from error
    return [_visit_point(point_files, entry, options, dates) for point_files in series]


def _flag_if_stale(visit: Visit, latest: datetime) -> Visit:
    if not (visit.verdict and visit.date and latest - visit.date > MAX_AGE):
        return visit
    stale = Finding(Code.STALE, time=visit.date, days=(latest - visit.date).days)
    flags = [*visit.verdict.flags, stale.rate(Status.NOT_JUDGED)]
    return replace(visit, verdict=replace(visit.verdict, flags=flags), is_stale=True)


def _combine_points(name: str, points: list[Visit]) -> Visit:
    """Return a machine's visit. A point that could not be judged does not hide the others."""
    verdicts = {point.name or name: point.verdict for point in points if point.verdict}
    if not verdicts or (len(points) == 1 and not points[0].name):
        return replace(points[0], name=name)
    failures = [
        Finding(Code.RECORDING_UNUSABLE, message=point.error).rate(Status.NOT_JUDGED, point.name)
        for point in points
        if point.error
    ]
    worst = max(points, key=lambda point: (bool(point.verdict), point.status.rank))
    notes = list(dict.fromkeys(note for point in points for note in point.notes))
    verdict = combine_verdicts(verdicts, failures)
    return replace(worst, name=name, verdict=verdict, notes=notes, points=points)


def route(plant: str | Path, *, scheduler: str | None = None) -> Route:
    """Run :func:`diagnose` on each machine's newest recording, and trend all of them.

    The trend has the rules of :func:`monitor`. Its baseline is the first third of a point's
    recordings, up to ten, and a level is the median of the last three.

    Parameters
    ----------
    plant : path
        A TOML file with a ``[[machine]]`` table for each machine: the keys of a :class:`Machine`,
        and its ``files``, the oldest first. A ``[defaults]`` table holds what they share. A bad
        entry or file affects only that machine.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the files at the same paths.

    Returns
    -------
    Route

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from vibrolab.datasets import simulate_bearing
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> np.save(directory / "fan.npy", simulate_bearing("outer").samples)
    >>> _ = (directory / "mill.toml").write_text(
    ...     'machine = [{files = "fan.npy", fs = 12000, unit = "g", rpm = 1800, bearing = 6205}]'
    ... )
    >>> route(directory / "mill.toml").machines[0].finding
    'bearing: outer'
    """
    name, entries = read_plant(plant)
    outcomes = map_in_workers(_visit_machine, entries, _BYTES_PER_MACHINE * len(entries), scheduler)
    machines = [[Visit("", error=str(o))] if isinstance(o, ValueError) else o for o in outcomes]
    latest = max((point.date for point in chain(*machines) if point.date), default=datetime.min)
    latest = min(latest, datetime.now())  # a mistyped year makes no other machine stale
    visits = [
        _combine_points(entry.name, [_flag_if_stale(point, latest) for point in points])
        for entry, points in zip(entries, machines, strict=True)
    ]
    return Route(name, sorted(visits, key=lambda visit: visit.urgency))
