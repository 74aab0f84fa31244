"""Trending a route's recordings, which are few, and have no baseline that the user chose."""

from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np

from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import load_for_diagnosis
from vibrolab.condition._diagnosis.pipeline import diagnose_measurement
from vibrolab.condition._trending.alarms import Rules
from vibrolab.condition._trending.history import ALARM, STOP, WATCH, History
from vibrolab.condition._trending.indicators import BANDS, RMS
from vibrolab.condition._trending.operating_states import OFF_DROP_DB
from vibrolab.condition._trending.series import (
    explain_mismatch,
    group_channels,
    prepare_tracking,
    stack_levels,
)
from vibrolab.condition._trending.snapshots import Summary, summarise_snapshot
from vibrolab.recordings import ReadOptions

_MAX_BASELINE = 10  # recordings
_MEDIAN_WINDOW = 3  # a route's recordings are weeks apart, so two must do to confirm a rise
_DEAD_DROP_DB = 30  # an earlier channel this far below the newest had no signal
_MAX_REPAIR_DROP_DB = 10  # in the band that fell least; a failed sensor lowers every band
_TREND_LEVELS = {WATCH: Status.WATCH, ALARM: Status.REPAIR, STOP: Status.STOP}


def summarise_recording(path: Path, machine: Machine, options: ReadOptions) -> Summary:
    """Summarise a recording; with its gear's synchronous average, for the later ones' NA4."""
    summary = summarise_snapshot(path, machine, options)
    if machine.teeth and not machine.points:
        with suppress(ValueError):  # it can still be trended
            verdict = diagnose_measurement(load_for_diagnosis(path, machine, options), machine)
            if verdict.gear_average is not None:
                summary["gear"] = verdict.gear_average.tolist()
    return summary


def select_reference(summaries: list[Summary]) -> Summary:
    """Return the newest summary; or an earlier one that also has a channel which that lacks."""
    newest = summaries[-1]
    comparable = [s for s in summaries if "error" not in s and not explain_mismatch(newest, s)]
    return max(reversed(comparable), key=lambda summary: len(summary["channels"]))


def explain_omission(summary: Summary, newest: Summary, reference: Summary) -> Finding | None:
    """Return why a recording cannot be trended with the newest, if it cannot."""
    if message := summary.get("error") or explain_mismatch(summary, reference):
        return Finding(Code.RECORDING_UNUSABLE, message=message)
    drops = np.subtract(*stack_levels([summary, newest], reference))
    if (drops[:, RMS] < -_DEAD_DROP_DB).all():
        return Finding(Code.NO_SIGNAL)
    is_repaired = (drops[:, RMS] > OFF_DROP_DB) & (drops[:, BANDS].min(1) < _MAX_REPAIR_DROP_DB)
    return Finding(Code.BEFORE_REPAIR) if is_repaired.any() else None


def _describe_rise(history: History) -> str:
    """Describe the indicator that is nearest to its limit, or furthest over it."""
    excesses = {
        name: np.nan_to_num(t.median - t.limit, nan=-np.inf)[-1]
        for name, t in history.trends.items()
    }
    # A harmonic's limit is always near, so it counts only when it is exceeded.
    names = [name for name in excesses if name not in history.line_rise or excesses[name].max() > 0]
    name = max(names, key=lambda name: excesses[name].max())
    trend = history.trends[name]
    rise_db = (trend.values - trend.baseline)[-1, excesses[name].argmax()]
    return f"{name} x{10 ** (rise_db / 20):.2g} in {len(history.stage)} recordings"


def trend_recordings(
    summaries: list[Summary], reference: Summary
) -> tuple[dict[str, History], list[Finding]]:
    """Return each point's history since it had a signal, and the findings on the newest."""
    rms_db = stack_levels(summaries, reference)[..., RMS]
    histories = {}
    findings = []
    for name, indices in group_channels(reference).items():
        has_signal = (rms_db >= rms_db[-1] - _DEAD_DROP_DB)[:, indices].all(axis=1)
        series = list(compress(summaries, has_signal))
        rules = Rules(int(np.clip(len(series) // 3, 1, _MAX_BASELINE)), _MEDIAN_WINDOW)
        track = prepare_tracking(series, reference, rules.n_healthy)
        history = histories[name] = track(indices, rules)
        if history.stage[-1] == "off":
            findings.append(Finding(Code.NO_SIGNAL).rate(Status.NOT_JUDGED, name))
            continue
        findings += [failure.rate(failure.level, name) for failure in history.failures]
        if history.rank >= WATCH:
            # After a repair the median is still high; one good recording lowers that to "watch".
            unsmoothed = track(indices, rules._replace(window=1))
            level = _TREND_LEVELS[min(history.rank, max(unsmoothed.rank, WATCH))]
            findings.append(Finding(Code.RISING, change=_describe_rise(history)).rate(level, name))
    return histories, findings
