"""A measuring point's stage at each snapshot, from that snapshot and earlier ones only."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from vibrolab._arrays import Array, Floats, Ints, as_signal, check_count, check_positive
from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._trending.history import (
    ALARM,
    NORMAL,
    NOT_JUDGED,
    STAGES,
    STOP,
    WATCH,
    History,
    Trend,
)
from vibrolab.condition._trending.indicators import (
    HANN_POWER,
    HIGH_BANDS,
    KURTOSIS,
    N_LEVELS,
    RMS,
    levels,
)
from vibrolab.condition._trending.operating_states import OFF, Conditions, classify_snapshots
from vibrolab.evaluation import first_alarm
from vibrolab.recordings import Recording, Source, is_array, is_path

PARTS = ("inner", "outer", "ball", "cage")
_LINE_PARTS = PARTS[:3]  # the columns of track's ``lines``
VELOCITIES = ("velocity RMS", "1x")  # in dB over 1 mm/s
NO_ZONES = (np.inf,) * 3
MEDIAN_WINDOW = 5  # snapshots; a rise counts only if it shows in their median
ALARM_RISE_DB = 3.0  # of the RMS, over the baseline's 90th percentile: twice the power
STOP_RISE_DB = 10.0  # over the lowest level so far: three times the amplitude
# The other indicators' rises for an alarm. They vary more with the load than the RMS does.
_ALARM_RISES_DB = {"high-frequency RMS": 10.0, "velocity RMS": 6.0, "1x": 6.0}
_HARMONIC_RISE_DB = 2.0  # in the mean of a part's harmonics
_HARMONIC_SCATTER_DB = 6.0  # divided by the baseline's count: few snapshots underestimate its P90
_MIN_VELOCITY_LIMIT_DB = 20 * np.log10(1.4)  # zone A of a medium machine; no rise within it alarms
_SCATTER_FACTOR = 2  # times (P90 - median), so that a limit is four standard deviations out
_BASELINE_OUTLIER_DB = 6.0  # over the baseline's median; such a reading sets no limit
_OUTLIER_DB = 3.0  # over the alarm limit: one such reading raises "watch", and two are confirmed
_INTERMITTENT_WINDOW = 10  # snapshots; two separate outliers within it keep up "watch"
_LONG_MEDIAN_WINDOW = 25  # snapshots; the minimum of many short medians is biased low
_BASELINE_QUANTILE = 0.9
# The minimum rises for "watch", in dB: RMS up 20%, kurtosis doubled, or a band's amplitude
# doubled. They must also be three healthy standard deviations.
_WATCH_RISE_DB = np.array([1.5, 3.0, *[6.0] * (N_LEVELS - 2)])
_MIN_WATCH_SIGMAS = 3
_RUNNING_IN_DROP_DB = 0.25  # while the RMS is this far down, a rising band is running in
_MIN_SPREAD_DB = 0.05  # no real level repeats more closely
_MAD_TO_SIGMA = 1.4826  # for a normal distribution, from the median absolute deviation
_HEALTHY_FRACTION = 0.95  # of the baseline, whose index lies below 1
_SHORT_BASELINE_SNAPSHOTS = 10  # so few lie half as far from their median as later ones


class Rules(NamedTuple):
    """The baseline's length, and the limits in dB; ``zones`` are in mm/s."""

    n_healthy: int
    window: int = MEDIAN_WINDOW
    alarm: float = ALARM_RISE_DB
    stop: float = STOP_RISE_DB
    zones: Sequence[float] = NO_ZONES


def _stack_trailing_windows(values: Array, window: int) -> Array:
    """Return the ``window`` snapshots that end at each one, along a new last axis."""
    padded = np.concatenate([values[:1]] * (window - 1) + [values])
    return sliding_window_view(padded, window, axis=0)


def _compute_rolling_median(values: Floats, window: int) -> Floats:
    return np.sort(_stack_trailing_windows(values, window))[..., window // 2]


def _split_by_state(values: Floats, state: Ints, n_healthy: int) -> Iterator[tuple[Any, int]]:
    """Yield the index of each channel's valid values in each state, and the baseline's count."""
    for channel, number in np.ndindex(values.shape[1], state.max() + 1):
        rows = np.flatnonzero((state == number) & ~np.isnan(values[:, channel]))
        if n_baseline := int(np.count_nonzero(rows < n_healthy)):
            yield (rows, channel), n_baseline


def _compute_trend(name: str, values: Floats, state: Ints, rules: Rules) -> Trend:
    trend = Trend(values, *np.full((3, *values.shape), np.nan))
    for index, n_baseline in _split_by_state(values, state, rules.n_healthy):
        series = values[index]
        baseline = series[:n_baseline]
        centre = np.median(baseline)
        p90 = np.quantile(baseline[baseline < centre + _BASELINE_OUTLIER_DB], _BASELINE_QUANTILE)
        median = _compute_rolling_median(series, rules.window)
        if name.endswith(PARTS):
            limit = p90 + _HARMONIC_RISE_DB + _HARMONIC_SCATTER_DB / n_baseline
        else:
            rise = _ALARM_RISES_DB.get(name, rules.alarm)
            limit = p90 + max(rise, min(_SCATTER_FACTOR * (p90 - centre), _BASELINE_OUTLIER_DB))
            if name in VELOCITIES:
                limit = min(max(limit, _MIN_VELOCITY_LIMIT_DB), 20 * np.log10(rules.zones[1]))
            confirmed = _stack_trailing_windows(series, 2).min(axis=-1)
            median = np.where(confirmed > limit + _OUTLIER_DB, np.fmax(median, confirmed), median)
        trend.median[index] = median
        trend.baseline[index] = p90
        trend.limit[index] = limit
    return trend


def _compute_stop_limit(rms: Trend, state: Ints, rules: Rules) -> Floats:
    """Return the stop limit: above the lowest level so far, but never below the alarm limit."""
    lowest = np.full(rms.values.shape, np.nan)
    for index, n_baseline in _split_by_state(rms.values, state, rules.n_healthy):
        window = min(_LONG_MEDIAN_WINDOW, n_baseline)
        long_median = _compute_rolling_median(rms.values[index], window)
        long_median[:window] = long_median[window - 1]  # the first few may be a start-up
        lowest[index] = np.minimum.accumulate(long_median)
    return np.maximum(lowest + rules.stop, rms.limit)


def _compute_indices(values: Floats, state: Ints, rules: Rules) -> tuple[Floats, Floats]:
    """Return the worst channel's change index and growth; see :class:`History`."""
    change, growth = np.full((2, *values.shape[:2]), np.nan)
    for index, n_baseline in _split_by_state(values[..., RMS], state, rules.n_healthy):
        rise = values[index] - np.median(values[index][:n_baseline], axis=0)
        spread = (_MAD_TO_SIGMA * np.median(abs(rise[:n_baseline]), axis=0)).clip(_MIN_SPREAD_DB)
        distance = np.sqrt(np.mean((rise / spread) ** 2, axis=1))
        healthy_distance = max(1.0, np.quantile(distance[:n_baseline], _HEALTHY_FRACTION))
        change[index] = distance / healthy_distance / (1 + _SHORT_BASELINE_SNAPSHOTS / n_baseline)
        sustained = _compute_rolling_median(rise, rules.window)
        # Any impact raises the kurtosis, so its rolling minimum is used.
        sustained[:, KURTOSIS] = _stack_trailing_windows(rise[:, KURTOSIS], rules.window).min(-1)
        ratios = sustained / np.maximum(_WATCH_RISE_DB, _MIN_WATCH_SIGMAS * spread)
        is_running_in = (sustained[:, [RMS]] < -_RUNNING_IN_DROP_DB) & (ratios < 2)
        growth[index] = np.where(is_running_in, np.minimum(ratios, 1), ratios).max(axis=1)
    return np.nan_to_num(np.fmax.reduce(change, 1)), np.nan_to_num(np.fmax.reduce(growth, 1))


def _hold_across_states(ranks: Ints, state: Ints, window: int) -> Ints:
    """Keep a stage through a change of state, until most recent snapshots have a lower one."""
    is_same_state = _stack_trailing_windows(state, window) == state[:, None]
    recent = np.where(is_same_state, ranks[:, None], _stack_trailing_windows(ranks, window))
    return np.maximum(ranks, np.sort(recent)[:, window // 2])


def _find_first_index(flags: Array) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def track_point(
    snapshot_levels: Floats,
    indicators: Mapping[str, Floats],
    conditions: Conditions,
    rules: Rules,
    channels: list[tuple[str, str | None]],
) -> History:
    """Apply the rules of :func:`track`, with more ``indicators`` in dB, by snapshot and channel."""
    state, is_dead, is_speed_wrong = conditions
    values = np.where(is_dead[..., None], np.nan, snapshot_levels)
    high_db = 10 * np.log10(np.sum(10 ** (values[..., HIGH_BANDS] / 10), axis=-1) / HANN_POWER)
    readings = {"RMS": values[..., RMS], "high-frequency RMS": high_db, **indicators}
    trends = {
        name: _compute_trend(name, np.where(is_dead, np.nan, series), state, rules)
        for name, series in readings.items()
    }
    rms = trends["RMS"]
    stop_limit = _compute_stop_limit(rms, state, rules)
    change, growth = _compute_indices(values, state, rules)

    is_judged = ~np.isnan(rms.limit)
    must_stop = np.sum(rms.median > stop_limit, axis=1) >= is_judged.sum(axis=1).clip(1, 2)
    must_stop |= (rms.median > rms.baseline + 2 * rules.stop).any(axis=1)
    if velocity := trends.get(VELOCITIES[0]):
        must_stop |= (velocity.median > 20 * np.log10(rules.zones[2])).any(axis=1)
    is_degrading = np.any([trend.median > trend.limit for trend in trends.values()], axis=(0, 2))
    overall = [trend for name, trend in trends.items() if not name.endswith(PARTS)]
    is_outlier = np.any([t.values > t.limit + _OUTLIER_DB for t in overall], axis=(0, 2))
    is_outlier[: rules.n_healthy] = False
    onsets = np.diff(is_outlier.astype(int), prepend=0) > 0
    is_intermittent = _stack_trailing_windows(onsets, _INTERMITTENT_WINDOW).sum(axis=1) > 1
    is_growing = (growth > 1) | is_outlier | is_intermittent
    ranks = np.select([must_stop, is_degrading, is_growing], [STOP, ALARM, WATCH], NORMAL)
    ranks[: rules.n_healthy] = NORMAL
    ranks[~is_judged.any(axis=1)] = NORMAL
    judged = np.flatnonzero(is_judged.any(axis=1))
    if judged.size:
        ranks[judged] = _hold_across_states(ranks[judged], state[judged], rules.window)
    ranks = np.maximum(ranks, NOT_JUDGED * (is_speed_wrong | ~is_judged.all(axis=1)))

    start = max(0, int(np.sum(judged < rules.n_healthy)) - MEDIAN_WINDOW + 1)
    run_start = first_alarm(np.append(change[judged], 0), 1, run=MEDIAN_WINDOW, start=start)
    changed_at = None if run_start is None else int(judged[run_start + MEDIAN_WINDOW - 1])
    alarm_at = _find_first_index(ranks >= ALARM)
    latest = np.flatnonzero(state != OFF)[-1]
    harmonics = {name: trend for name, trend in trends.items() if name.endswith(PARTS)}
    excesses = {name: np.nansum((t.median - t.limit).clip(0)) for name, t in harmonics.items()}
    # Race and ball defects also modulate at the cage frequency, so the cage ranks last.
    ranked = [(not n.endswith("cage"), x, n.split()[-1]) for n, x in excesses.items() if x]
    part = max(ranked)[-1] if ranked else None
    dead_channels = compress(channels, ~is_judged[latest])
    failures = [Finding(Code.SENSOR_DEAD, channel=name) for name, _ in dead_channels]
    if is_speed_wrong[latest]:
        failures.append(Finding(Code.SPEED_SENSOR_WRONG))
    return History(
        index=change,
        growth=growth,
        n_healthy=rules.n_healthy,
        changed_at=min((at for at in (changed_at, alarm_at) if at is not None), default=None),
        alarm_at=alarm_at,
        stop_at=_find_first_index(ranks == STOP),
        stage=np.where(state == OFF, "off", np.array(STAGES)[ranks]).tolist(),
        state=state,
        part=part if ranks[latest] >= ALARM else None,
        unconfirmed=bool(is_outlier[-1] and ranks[-1] == WATCH),
        rms=10 ** (snapshot_levels[..., RMS] / 20),
        alarm_level=10 ** (rms.limit / 20),
        stop_level=10 ** (stop_limit / 20),
        line_rise={name: np.fmax.reduce(t.median - t.baseline, 1) for name, t in harmonics.items()},
        trends=trends,
        channels=channels,
        failures=[failure.rate(Status.NOT_JUDGED) for failure in failures],
    )


def _validate_levels(snapshots: Any, n_healthy: int) -> Floats:
    if is_path(snapshots) or isinstance(snapshots, Recording):
        raise ValueError("track takes a list of snapshots. For a folder of them, use monitor.")
    if isinstance(snapshots, list | tuple):
        snapshots = [item if is_array(item) else levels(item) for item in snapshots]
    values = as_signal(snapshots, "snapshot_levels")
    if values.ndim < 2 or values.shape[-1] != N_LEVELS:
        raise ValueError(f"track takes the result of levels(snapshots), not shape {values.shape}.")
    if check_count(n_healthy, "n_healthy", minimum=MEDIAN_WINDOW) > len(values):
        raise ValueError(f"track needs at least {n_healthy=} snapshots, not {len(values)}.")
    return values.reshape(len(values), -1, N_LEVELS)


def track(
    snapshot_levels: ArrayLike | Sequence[Source],
    n_healthy: int,
    *,
    lines: ArrayLike | None = None,
    speeds: ArrayLike | None = None,
    alarm: float = ALARM_RISE_DB,
    stop: float = STOP_RISE_DB,
) -> History:
    """Give each snapshot of one measuring point a stage, from the past alone.

    Each is compared with those of the first ``n_healthy`` that had the same load or speed. A level
    is the median of the last five such, so a stage clears when the vibration falls back.

    ============== ============================================================================
    ``off``        The RMS is 15 dB below that of the running machine.
    ``not_judged`` A channel is that low while the machine runs; or the speed reads zero while the
                   vibration is that of running. The other channels can still raise the stage.
    ``watch``      The RMS is up by a fifth, or the kurtosis or some band has doubled; or one
                   reading is 3 dB over the alarm limit.
    ``alarm``      Some channel's RMS is 3 dB over the baseline's 90th percentile (P90), or up to
                   6 dB if the baseline scatters; its high frequencies are 10 dB over theirs; or
                   some part's fault harmonics are 2 dB.
    ``stop``       Two channels' RMS, or the only one's, are 10 dB over the lowest they have been;
                   or any is 20 dB over P90.
    ============== ============================================================================

    Parameters
    ----------
    snapshot_levels : array_like of shape (n_snapshots, n_channels, 10)
        From :func:`levels`. The channel axis may be left out. Given a list of paths or recordings,
        it takes their levels itself.
    n_healthy : int
        At least 5. Use enough to cover the machine's normal loads and temperatures.
    lines : array_like of shape (n_snapshots, 3), optional
        The level in dB of the inner-race, outer-race and ball fault harmonics.
    speeds : array_like of shape (n_snapshots,), optional
        The speed as logged. It then tells the states apart, and says when the machine is off
        (0). None may be negative.
    alarm : float
        The rise for "alarm", in dB.
    stop : float
        The rise for "stop", in dB.

    Returns
    -------
    History

    References
    ----------
    Chapter 16.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_life
    >>> history = track(levels(simulate_life(200, onset=0.5).snapshots), 50)
    >>> list(dict.fromkeys(history.stage))
    ['normal', 'watch', 'alarm', 'stop']
    """
    values = _validate_levels(snapshot_levels, n_healthy)
    n, n_channels, _ = values.shape
    rules = Rules(
        n_healthy, alarm=check_positive(alarm, "alarm"), stop=check_positive(stop, "stop")
    )
    harmonics_db = {}
    if lines is not None:
        columns = as_signal(lines, "lines").reshape(n, len(_LINE_PARTS), 1).repeat(n_channels, 2)
        harmonics_db = {part: columns[:, i] for i, part in enumerate(_LINE_PARTS)}
    logged = None if speeds is None else as_signal(speeds, "speeds").reshape(n)
    if logged is not None and (logged.min() < 0 or not logged[:n_healthy].any()):
        raise ValueError(
            f"speeds must not be negative, nor 0 throughout the baseline; the lowest is "
            f"{logged.min():g}, and the baseline's highest is {logged[:n_healthy].max():g}."
        )
    channels: list[Any] = [(f"channel {i + 1}", None) for i in range(n_channels)]
    conditions = classify_snapshots(values, n_healthy, logged)
    return track_point(values, harmonics_db, conditions, rules, channels)
