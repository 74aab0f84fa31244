"""From the summaries of a series of recordings to the history of each measuring point."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.file_series import FileSeries, sort_by_time
from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._trending.alarms import ALARM_RISE_DB, Rules, track_point
from vibrolab.condition._trending.history import History
from vibrolab.condition._trending.indicators import HIGH_BANDS, N_LEVELS, RMS
from vibrolab.condition._trending.operating_states import OFF, SILENT_DB, classify_snapshots
from vibrolab.condition._trending.snapshots import Summary
from vibrolab.recordings import split_unit

_MAX_LISTED_FILES = 5
_UNPLACED_RISES_DB = np.full(N_LEVELS, np.inf)
_UNPLACED_RISES_DB[RMS] = ALARM_RISE_DB
_UNPLACED_RISES_DB[HIGH_BANDS] = 6  # twice the amplitude; a bearing defect shows there first
_RATE_TOLERANCE = 0.01  # relative; a rate from rounded timestamps is no more precise
_MISSING_CHANNEL: Summary = {"levels": [SILENT_DB] * N_LEVELS, "indicators": {}, "unit": None}
_DIRECTION = re.compile(r"(?<![a-z])([hvxyz]|horizontal|vertical|axial|radial)(?![a-z])")


def sort_summaries(
    names: list[str], summaries: Mapping[str, Summary], dates: str | None
) -> FileSeries:
    """Sort files by the times in their names, or else in their contents."""
    timestamps = {name: summaries[name]["began"] for name in names if "began" in summaries[name]}
    return sort_by_time(names, timestamps, dates)


def match_channels(summary: Summary, reference: Summary) -> list[Summary]:
    """Return a snapshot's counterpart of each reference channel. A missing one is silent."""
    channels = summary["channels"]
    by_name = {item["name"]: item for item in channels.values()}
    # Keys may be positions, which shift if a channel is left out.
    by_key = channels if len(channels) == len(reference["channels"]) else {}
    return [
        by_key.get(key) or by_name.get(expected["name"], _MISSING_CHANNEL)
        for key, expected in reference["channels"].items()
    ]


def stack_levels(summaries: Iterable[Summary], reference: Summary) -> Floats:
    """Return the levels, with shape (n_snapshots, n_channels, 10)."""
    return np.array([[c["levels"] for c in match_channels(item, reference)] for item in summaries])


def explain_mismatch(summary: Summary, reference: Summary) -> str:
    """Return why a snapshot cannot be compared with the reference snapshot, or ""."""
    channels = match_channels(summary, reference)
    expected_channels = list(reference["channels"].values())
    if all(channel is _MISSING_CHANNEL for channel in channels):
        sentences = [f"it has no channel {expected_channels[0]['name']}.", *summary["notes"]]
        return " ".join(sentences).rstrip(".")
    for channel, expected in zip(channels, expected_channels, strict=True):
        if channel["unit"] and expected["unit"] and channel["unit"] != expected["unit"]:
            return f"{expected['name']} is in {channel['unit']}, not {expected['unit']}"
    if len(summary["channels"]) > len(channels) and "channel 1" in reference["channels"]:
        return f"it has {len(summary['channels'])} channels, not {len(channels)}"
    fs = summary["fs"]
    if fs and reference["fs"] and abs(fs / reference["fs"] - 1) > _RATE_TOLERANCE:
        return f"it was sampled at {fs:g} Hz, not {reference['fs']:g} Hz"
    return ""


def check_unplaced(
    names: list[str], summaries: Mapping[str, Summary], series: list[Summary]
) -> list[Finding]:
    """Report the recordings that have no position in the series, and are above its newest two."""
    limits_db = stack_levels(series[-2:], series[-1]).min(axis=0) + _UNPLACED_RISES_DB
    usable = [name for name in names if "error" not in summaries[name]]
    higher = [n for n in usable if (stack_levels([summaries[n]], series[-1]) > limits_db).any()]
    return [Finding(Code.UNPLACED, file=name).rate(Status.NOT_JUDGED) for name in higher]


def describe_ignored(names: list[str]) -> list[str]:
    """Return a line that counts and names the ignored files, if there are any."""
    listing = ", ".join(names[:_MAX_LISTED_FILES] + ["..."] * (len(names) > _MAX_LISTED_FILES))
    return [f"Ignored {len(names):,} other file(s): {listing}"] if names else []


def group_channels(reference: Summary) -> dict[str, list[int]]:
    """Return each point's channel indices: as declared, or else by their names less a direction."""
    channels = list(reference["channels"].values())
    groups = defaultdict(list)
    for index, channel in enumerate(channels):
        stem = _DIRECTION.sub("#", split_unit(channel["name"])[0].casefold())
        groups[channel["point"], "" if channel["point"] else stem].append(index)
    return {
        point or ", ".join(channels[index]["name"] for index in indices): indices
        for (point, _), indices in groups.items()
    }


def prepare_tracking(
    summaries: list[Summary], reference: Summary, n_healthy: int
) -> Callable[[list[int], Rules], History]:
    """Return a function from a point's channel indices to its history. All give the state."""
    levels = stack_levels(summaries, reference)
    rows = [match_channels(summary, reference) for summary in summaries]
    indicators = {
        name: np.array([[c["indicators"].get(name, np.nan) for c in row] for row in rows])
        for name in dict.fromkeys(name for row in rows for c in row for name in c["indicators"])
    }
    speeds = [summary["speed"] for summary in summaries]
    has_speeds = None not in speeds and any(speeds[:n_healthy])
    conditions = classify_snapshots(levels, n_healthy, np.array(speeds) if has_speeds else None)
    has_no_signal = np.array([[c.get("is_dead", False) for c in row] for row in rows])
    is_dead = conditions.is_dead | (has_no_signal & (conditions.state != OFF)[:, None])
    channels = [(item["name"], item["unit"]) for item in reference["channels"].values()]
    return lambda indices, rules: track_point(
        levels[:, indices],
        {name: values[:, indices] for name, values in indicators.items()},
        conditions._replace(is_dead=is_dead[:, indices]),
        rules,
        [channels[index] for index in indices],
    )
