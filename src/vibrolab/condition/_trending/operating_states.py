"""Operating states: off, and each load or speed in the baseline; and failed sensors."""

from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Array, Floats, Ints
from vibrolab.condition._trending.indicators import HIGH_BANDS, KURTOSIS, RMS

OFF = -1
OFF_DROP_DB = 15  # below the running level: sensor noise, or an adjacent machine
SILENT_DB = -250.0  # a constant signal, to within rounding error
_RUNNING_DROP_DB = 6  # below the lowest running level; a machine above it still runs
_HUM_DROP_DB = 20  # in every high band, at an undiminished RMS: an open cable picks up only hum
_SPEED_SLOPE_DB = 40 / np.log(10)  # per unit of log speed, as forces grow with the speed squared
_MIN_CLUSTER_SNAPSHOTS = 3
# A cluster is a load if it reaches either of these. Otherwise it is outliers.
_MIN_LOAD_SNAPSHOTS = 5
_MIN_LOAD_FRACTION = 0.25
_MIN_LEVEL_GAP_DB = 1.5  # in the overall level, between two states
_MIN_BAND_GAP_DB = 4  # the same in one band, whose level varies more
_MIN_SPEED_GAP = 0.03  # relative; a motor's speed varies this much with load
_MIN_GAP_SIGMAS = 2  # times the sum of the two clusters' standard deviations


class Conditions(NamedTuple):
    """Each snapshot's operating state, and its failed sensors."""

    state: Ints  # OFF, or the index of the nearest baseline state
    is_dead: Array  # of shape (n_snapshots, n_channels)
    is_speed_wrong: Array  # the speed reads zero, but the vibration is that of running


def _split_at_gaps(values: Floats, min_gaps: Floats, members: Ints) -> list[Ints]:
    """Cluster snapshots recursively at clear gaps in any value. Running in leaves no gap."""
    if len(members) < 2 * _MIN_CLUSTER_SNAPSHOTS:
        return [members]
    best = 1.0
    halves = None
    for column, min_gap in zip(values[members].T, min_gaps, strict=True):
        order = np.argsort(column)
        gaps = np.diff(column[order])[_MIN_CLUSTER_SNAPSHOTS - 1 : 1 - _MIN_CLUSTER_SNAPSHOTS]
        low, high = np.split(order, [gaps.argmax() + _MIN_CLUSTER_SNAPSHOTS])
        spread = column[low].std() + column[high].std()
        separation = gaps.max() / max(min_gap, _MIN_GAP_SIGMAS * spread)
        if separation > best:
            best = separation
            halves = (members[low], members[high])
    if halves is None:
        return [members]
    return [part for half in halves for part in _split_at_gaps(values, min_gaps, np.sort(half))]


def _find_off_threshold(baseline: Floats) -> float:
    """Return the middle of the baseline's lowest wide gap; or else a level well below it all.

    A bearing that runs in may also fall so far, but by steps. A start-up may lie within the gap.
    """
    ranked = np.sort(baseline[baseline > SILENT_DB])
    for skipped in range(_MIN_CLUSTER_SNAPSHOTS):
        below = ranked[: -_MIN_CLUSTER_SNAPSHOTS - skipped]
        above = ranked[1 + skipped : 1 - _MIN_CLUSTER_SNAPSHOTS]
        if (wide := np.flatnonzero(above - below >= OFF_DROP_DB)).size:
            return float(below[wide[0]] + above[wide[0]]) / 2
    return float(ranked.min(initial=np.inf)) - OFF_DROP_DB


def _check_by_level(rms_db: Floats, n_healthy: int) -> tuple[Array, Array]:
    """Return the off snapshots and the dead channels. A stop lowers every channel's level."""
    is_low = rms_db < [_find_off_threshold(column) for column in rms_db[:n_healthy].T]
    n_low = is_low[:n_healthy].sum(axis=1, keepdims=True)
    lowest = rms_db[:n_healthy].min(axis=0, where=n_low == n_low.min(), initial=np.inf)
    is_running = ((rms_db > lowest - _RUNNING_DROP_DB) & ~is_low).any(axis=1)
    return (is_low & (rms_db > SILENT_DB)).any(axis=1) & ~is_running, is_low


def _check_by_speed(rms_db: Floats, n_healthy: int, speeds: Floats) -> tuple[Array, Array, Array]:
    """Return the off snapshots, the dead channels, and where the vibration contradicts the speed.

    A level is compared with the baseline's lower quartile at the nearest speed.
    """
    is_stopped = speeds <= _MIN_SPEED_GAP * speeds[:n_healthy].max()
    steps = _MIN_SPEED_GAP * np.round(np.log(speeds.clip(1e-9)) / _MIN_SPEED_GAP)
    baseline = rms_db[:n_healthy]
    known = np.unique(steps[:n_healthy][~is_stopped[:n_healthy]])
    usual = np.array([np.quantile(baseline[steps[:n_healthy] == k], 0.25, axis=0) for k in known])
    nearest = abs(steps[:, None] - known).argmin(axis=1)
    expected = usual[nearest] + _SPEED_SLOPE_DB * (steps - known[nearest]).clip(max=0)[:, None]
    is_dead = rms_db <= np.maximum(expected - OFF_DROP_DB, SILENT_DB)
    at_rest = baseline.min(axis=0) + _RUNNING_DROP_DB if is_stopped[:n_healthy].any() else SILENT_DB
    is_loud = (rms_db > np.maximum(usual.min(axis=0) - _RUNNING_DROP_DB, at_rest)).any(axis=1)
    return is_stopped & ~is_loud, is_dead, is_stopped & is_loud


def classify_snapshots(levels: Floats, n_healthy: int, speeds: Floats | None = None) -> Conditions:
    """Find the failed sensors, and then each snapshot's state from the others.

    A speed, if there is one, chooses first. Among states of one speed, the levels do.
    """
    n, n_channels, _ = levels.shape
    if speeds is None:
        is_off, is_dead = _check_by_level(levels[..., RMS], n_healthy)
        is_speed_wrong = np.zeros(n, bool)
    else:  # a slow machine may be as quiet as a stopped one
        is_off, is_dead, is_speed_wrong = _check_by_speed(levels[..., RMS], n_healthy, speeds)
    members = np.flatnonzero(~is_off[:n_healthy])
    drops = levels[members].min(axis=0) - levels
    is_hum = (drops[..., HIGH_BANDS] > _HUM_DROP_DB).all(-1) & (drops[..., RMS] < _RUNNING_DROP_DB)
    is_dead |= is_hum
    live = np.where(is_dead[..., None], np.nan, np.delete(levels, KURTOSIS, axis=2))
    values = np.column_stack([live.reshape(n, -1), np.zeros(n)])
    if speeds is not None:
        values[:, -1] = np.where(is_speed_wrong, np.nan, np.log(speeds.clip(1e-9)))
    channel_gaps = [_MIN_LEVEL_GAP_DB, *[_MIN_BAND_GAP_DB] * (live.shape[2] - 1)]
    gaps = np.array([*channel_gaps * n_channels, _MIN_SPEED_GAP])

    medians = np.ma.median(np.ma.masked_invalid(values[members]), axis=0).filled(0)
    filled = np.where(np.isnan(values), medians, values)
    clusters = sorted(_split_at_gaps(filled, gaps, members), key=len, reverse=True)
    min_size = min(_MIN_LOAD_SNAPSHOTS, _MIN_LOAD_FRACTION * len(members), len(clusters[0]))
    has_speeds = np.ptp(filled[members, -1]) > 2 * _MIN_SPEED_GAP
    groups = [cluster for cluster in clusters if len(cluster) >= min_size or has_speeds]
    centres = np.array([np.median(filled[group], axis=0) for group in groups])
    differences = np.nan_to_num((values[:, None] - centres) / gaps)
    distances = np.mean(differences**2, axis=2)
    speed_distances = abs(differences[..., -1])
    distances[speed_distances > speed_distances.min(axis=1, keepdims=True) + 1] = np.inf
    states = np.where(is_off, OFF, distances.argmin(axis=1))
    for number, group in enumerate(groups):
        states[group] = number
    return Conditions(states, is_dead & ~is_off[:, None], is_speed_wrong)
