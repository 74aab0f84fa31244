"""Bringing a labelled set to common channels, units and sampling rate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import pandas as pd

from vibrolab._arrays import Array, Floats
from vibrolab.condition._comparison.leakage import (
    Fingerprint,
    compute_fingerprints,
    find_duplicate_pairs,
    predicts_label,
)
from vibrolab.condition._comparison.manifest import Entry
from vibrolab.condition._core.batch import map_in_workers
from vibrolab.condition._core.measurement import load_measurement
from vibrolab.recordings import ReadOptions
from vibrolab.signal import UNITS, bandpass, detect_pulses, resample

_RATE_TOLERANCE = 1e-3  # relative; a smaller difference is timestamp rounding
_PASSBAND_FRACTION = 0.45  # of the rate; the resampling filter is flat up to it


class RecordingSummary(NamedTuple):
    """The properties of one recording that the first pass collects."""

    rates: list[float]
    duration: float  # of its shortest steady channel
    units: dict[str, str | None]  # of its vibration channels, by their matching names
    fingerprints: dict[str, list[Fingerprint]]
    covariates: dict[str, float]  # its length and its side channels, by their descriptions
    rpm: float | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class CommonFormat:
    """The sampling rate and the units to which all recordings are converted."""

    fs: float
    is_mixed: bool  # whether their rates differ
    units: dict[str, str | None]


def map_entries[R](
    function: Callable[[Entry], R], entries: list[Entry], scheduler: str | None
) -> list[R]:
    """Apply ``function`` to every entry. Any failure raises: a partial score would mislead."""
    paths = [entry.source for entry in entries if isinstance(entry.source, Path)]
    size = sum(path.stat().st_size for path in paths if path.exists())
    outcomes = list(map_in_workers(function, entries, size, scheduler))
    for outcome in outcomes:
        if isinstance(outcome, ValueError):
            raise outcome
    return cast("list[R]", outcomes)


def _summarise_entry(entry: Entry, fs: float | None, options: ReadOptions) -> RecordingSummary:
    measurement = load_measurement(entry.source, options, entry.fs or fs)
    if measurement.is_silent:
        raise ValueError(f"{entry.name}: it is silent.")
    channels = measurement.channels_by_key
    segments = measurement.segments
    notes = measurement.notes
    if any(segment.findings for segment in segments):
        notes.append("Of recordings with a start-up or a stop, only the steady segment was used.")
    for file_fs, rate in ((c.info.get("file_fs"), c.fs) for c in channels.values()):
        if file_fs and abs(file_fs / rate - 1) > _RATE_TOLERANCE:
            notes.append(f"Files that state {file_fs:g} Hz were read at the specified {rate:g} Hz.")
    logged_rpm = None if entry.rpm else segments[0].rpm
    covariates = {"the length": measurement.channels[0].duration}
    for other in measurement.channels:
        role = other.roles[0]
        if not measurement.is_vibration(other) and not (role == "speed" and logged_rpm):
            x = other.samples[0]
            value = len(detect_pulses(x).edges) / other.duration if role == "tacho" else x.mean()
            covariates[f"the channel {other.channels[0]} ({role})"] = float(value)
    rates = [channel.fs for channel in channels.values()]
    return RecordingSummary(
        rates=rates,
        duration=min(len(s.samples) / rate for s, rate in zip(segments, rates, strict=True)),
        units={key: channel.units[0] for key, channel in channels.items()},
        fingerprints={key: compute_fingerprints(c.samples[0]) for key, c in channels.items()},
        covariates=covariates,
        rpm=entry.rpm or logged_rpm,
        notes=notes,
    )


def summarise_entries(
    entries: list[Entry], fs: float | None, options: ReadOptions, scheduler: str | None
) -> list[RecordingSummary]:
    """Read each recording once, and keep only its summary."""
    return map_entries(partial(_summarise_entry, fs=fs, options=options), entries, scheduler)


def choose_common_format(entries: list[Entry], summaries: list[RecordingSummary]) -> CommonFormat:
    """Return the lowest sampling rate, and each channel's first stated unit."""
    units = dict(sorted(summaries[0].units.items()))
    for entry, summary in zip(entries, summaries, strict=True):
        if summary.units.keys() != units.keys():
            raise ValueError(
                f"{entry.name} and {entries[0].name} differ in their channels "
                f"({', '.join(summary.units)} against {', '.join(units)}): "
                "choose one with --channel."
            )
        for key, unit in summary.units.items():
            units[key] = first = units[key] or unit
            quantities = {UNITS[u].quantity if u in UNITS else u for u in (first, unit) if u}
            if len(quantities) > 1:
                raise ValueError(f"{entry.name} is in {unit}, and an earlier recording in {first}.")
    rates = [rate for summary in summaries for rate in summary.rates]
    return CommonFormat(min(rates), max(rates) > (1 + _RATE_TOLERANCE) * min(rates), units)


def load_comparable_signals(
    entry: Entry, fs: float | None, options: ReadOptions, common: CommonFormat
) -> list[Floats]:
    """Return a recording's zero-mean steady segments, in the common order, units and rate."""
    measurement = load_measurement(entry.source, options, entry.fs or fs)
    channels = measurement.channels_by_key
    signals = []
    for key, unit in common.units.items():
        channel = channels[key]
        x = measurement.find_segment(channel).samples
        x = x - x.mean()
        if channel.units[0] in UNITS and unit in UNITS:
            x *= UNITS[channel.units[0]].size / UNITS[unit].size
        if channel.fs > (1 + _RATE_TOLERANCE) * common.fs:
            x = resample(x, channel.fs, common.fs)
        if common.is_mixed:  # or the filter's edge would mark the recordings that were resampled
            x = bandpass(x, common.fs, (0, _PASSBAND_FRACTION * common.fs))
        signals.append(x)
    return signals


def check_split(entries: list[Entry], summaries: list[RecordingSummary], groups: Array) -> None:
    """Raise if the recordings cannot be split into training and test sets without leakage."""
    for key in summaries[0].fingerprints:
        fingerprints = [summary.fingerprints[key] for summary in summaries]
        for first, second in find_duplicate_pairs(fingerprints):
            a = entries[first]
            b = entries[second]
            if not a.group or (a.group, a.label) != (b.group, b.label):
                raise ValueError(
                    f"{b.name} repeats the samples of {a.name}, perhaps as a rounded or rescaled "
                    "copy, which would leak. List it once."
                )
    counts = pd.Series(groups).groupby([entry.label for entry in entries]).nunique()
    if (counts < 2).any():
        unit = "group" if entries[0].group else "file"
        raise ValueError(
            f"There is no leakage-free split: {', '.join(counts.index[counts < 2])} "
            f"has only one {unit}. "
            f"Every label needs at least two {unit}s, one to learn from and one to test on."
        )


def find_confounders(
    summaries: list[RecordingSummary], labels: Array, groups: Array
) -> tuple[list[str], list[str]]:
    """Return the covariates that predict the label: those affecting the signal, and the rest."""
    signal_covariates = {
        "the sampling rate": [s.rates[0] for s in summaries],
        "the speed": [s.rpm for s in summaries],
        "whether a unit is stated": [all(s.units.values()) for s in summaries],
    }
    other_covariates = [s.covariates for s in summaries]

    def select_predictive(covariates: object) -> list[str]:
        table = pd.DataFrame(covariates, dtype=float)
        return [name for name in table if predicts_label(table[name].to_numpy(), labels, groups)]

    return select_predictive(signal_covariates), select_predictive(other_covariates)
