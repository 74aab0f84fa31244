"""Summarising each snapshot by its indicators, with a cache."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from math import log10
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from vibrolab import __version__
from vibrolab._files import write_atomically
from vibrolab.condition._core.findings import Code, has_code
from vibrolab.condition._core.machine import Machine, Point
from vibrolab.condition._core.measurement import Measurement, load_measurement
from vibrolab.condition._core.steady_state import SteadySegment
from vibrolab.condition._trending.alarms import VELOCITIES
from vibrolab.condition._trending.indicators import levels
from vibrolab.recordings import ReadOptions, Recording, Source

type Summary = dict[str, Any]

# The levels need no rate. At this one, a block in the search for a start-up has 1,000 samples.
PLACEHOLDER_FS = 10_000
_SUMMARY_FORMAT = 3  # part of the cache's key; raise it when a summary changes
_1X_BAND = (0.8, 1.2)  # relative to the nominal speed; it allows for its error, and for leakage


def load_snapshot(source: Source, machine: Machine, options: ReadOptions) -> Measurement:
    """Load a snapshot. It needs a sampling rate only with a bearing, ``start`` or ``end``."""
    needs_rate = machine.orders or (options.get("start"), options.get("end")) != (None, None)
    assumed_fs = machine.fs or (None if needs_rate else PLACEHOLDER_FS)
    return load_measurement(source, options, None, assumed_fs=assumed_fs)


def _measure_velocities(
    channel: Recording, segment: SteadySegment, machine: Machine, rpm: float
) -> Summary:
    """Return a channel's severity, with its velocity and its 1x as indicators in dB."""
    # Imported here, because SciPy takes 0.2 s to import.
    from vibrolab.condition._core.severity import assess_severity, get_zone_limits
    from vibrolab.signal import velocity_rms

    severity = assess_severity(channel, segment, machine)
    velocities = [severity.velocity_rms]
    with suppress(ValueError):  # the speed is unknown, or the snapshot is too short
        band = _1X_BAND[0] * rpm / 60, _1X_BAND[1] * rpm / 60
        unit = str(channel.units[0])
        velocities.append(float(velocity_rms(segment.samples, channel.fs, unit, band=band)))
    return {
        "indicators": {k: 20 * log10(v) for k, v in zip(VELOCITIES, velocities, strict=False) if v},
        "severity": severity.reason,
        "zones": severity.zone and get_zone_limits(machine),
        "is_dead": has_code(severity.findings, Code.NO_SIGNAL),
    }


def _summarise_channels(
    pairs: Sequence[tuple[Recording, SteadySegment]], machine: Machine
) -> list[Summary]:
    """Summarise the channels of one shaft, each with its steady segment."""
    signals = [(s.samples if s.findings else c.samples[0], c.fs) for c, s in pairs]
    first, first_segment = pairs[0]
    logged_rpm = (first_segment.rpm or first.rpm or 0) * (machine.ratio or 1)
    nominal_rpm = (logged_rpm, logged_rpm) if logged_rpm else machine.speeds
    speeds = []
    if machine.orders and nominal_rpm:
        from vibrolab.condition._trending import fault_harmonics

        live_signals = [(x, fs) for x, fs in signals if np.ptp(x)]
        speeds = fault_harmonics.estimate_snapshot_speeds(live_signals, machine, nominal_rpm)
    elif machine.orders and not (machine.tacho or machine.pulses):
        raise ValueError("Trending a bearing's fault frequencies needs the speed: give --rpm.")
    rpm = speeds[0].rpm if speeds else float(np.mean(nominal_rpm or 0))
    summaries = []
    for (channel, segment), (x, fs) in zip(pairs, signals, strict=True):
        summary: Summary = {"name": channel.channels[0], "unit": channel.units[0], "indicators": {}}
        try:
            summary["levels"] = levels(x).tolist()
        except ValueError as error:
            raise ValueError(f"{channel.name}: {error}.") from error
        has_rate = fs != PLACEHOLDER_FS or channel.info.get("file_fs") or machine.fs
        if has_rate and (summary["unit"] or machine.power or machine.limits):
            summary |= _measure_velocities(channel, segment, machine, rpm)
        if speeds and np.ptp(x):
            summary["indicators"] |= fault_harmonics.measure_fault_harmonics(x, fs, speeds, machine)
        summaries.append(summary)
    return summaries


def summarise_snapshot(source: Source, machine: Machine, options: ReadOptions) -> Summary:
    """Return the indicators and the metadata of one snapshot, in a form that JSON can store."""
    measurement = load_snapshot(source, machine, options)
    channels = measurement.channels_by_key
    first = next(iter(channels.values()))
    if measurement.is_silent:
        raise ValueError(f"{first.name}: it is silent.")
    points: dict[str, Point] = {}
    for point in machine.points:
        for query in point.channels or [point.name]:
            with suppress(ValueError):  # a missing channel is reported for the whole series
                points[measurement.select_channels([query]).channels[0].channels[0]] = point
    segments = dict(zip(channels, measurement.segments, strict=True))
    summaries = dict.fromkeys(channels)
    for owner in None, *machine.points:
        if keys := [key for key in channels if points.get(channels[key].channels[0]) is owner]:
            shaft = machine.at_point(owner) if owner else machine
            items = _summarise_channels([(channels[key], segments[key]) for key in keys], shaft)
            for key, item in zip(keys, items, strict=True):
                summaries[key] = item | {"point": owner and owner.name}
    speeds = [channel.samples for channel in measurement.channels if channel.roles == ("speed",)]
    return {
        "channels": summaries,
        "length": min(channel.n_samples for channel in channels.values()),
        "fs": first.info.get("file_fs", first.fs),
        "began": first.info.get("began", ""),
        "speed": abs(float(np.median(speeds[0]))) if speeds else None,
        "notes": measurement.notes,
        "unsteady": any(segment.findings for segment in measurement.segments),
    }


def _compute_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def load_cached_summaries(
    directory: Path,
    names: list[str],
    summarise: partial[Summary],
    label: str,
    map_function: Callable[..., Iterable[Summary | ValueError]],
) -> tuple[dict[str, Summary], int]:
    """Return each file's summary or ``error``, and the number of files that were read.

    Those of unchanged files come from the user's cache, which has one file for each ``label``.
    """
    settings = repr((directory, summarise.keywords))
    key = _compute_digest([__version__, _SUMMARY_FORMAT, settings, label])
    cache_directory = os.environ.get("VIBROLAB_CACHE") or user_cache_path("vibrolab")
    cache_path = Path(cache_directory, "monitor", f"{key}.json")
    summaries: dict[str, Summary] = {}
    with suppress(OSError, ValueError, TypeError, KeyError):
        cache = json.loads(cache_path.read_text(encoding="utf-8"))
        if cache["digest"] == _compute_digest([key, cache["summaries"]]):
            summaries = cache["summaries"]
    signatures = {name: [0] for name in names}
    for name in names:
        with suppress(OSError):  # the reader reports a missing file
            stat = (directory / name).stat()
            signatures[name] = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    stale = [name for name in names if summaries.get(name, {}).get("stamp") != signatures[name]]
    n_bytes = sum(signatures[name][0] for name in stale)
    outcomes = map_function(summarise, [directory / name for name in stale], n_bytes)
    for outcome, name in zip(outcomes, stale, strict=True):
        if isinstance(outcome, ValueError):
            summaries[name] = {"error": str(outcome)}
        else:
            summaries[name] = outcome | {"stamp": signatures[name]}
    summaries = {name: summaries[name] for name in names}
    with suppress(OSError):  # without a cache, the next run is only slower
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache = {"digest": _compute_digest([key, summaries]), "summaries": summaries}
        write_atomically(cache_path, json.dumps(cache))
    return summaries, len(stale)
