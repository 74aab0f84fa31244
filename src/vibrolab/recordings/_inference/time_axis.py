"""Detection of time and index columns, and estimation of the sampling rate and gaps from them."""

import re
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import BLOCK_SIZE, Array, Floats, Ints
from vibrolab.recordings._formats.raw_columns import MIN_SAMPLES, Column
from vibrolab.recordings._inference import channel_roles
from vibrolab.recordings._inference.channel_roles import infer_role_from_header, normalize_unit
from vibrolab.recordings._inference.header_metadata import is_plausible_rate, parse_time_unit

_TIME_NAME = re.compile(
    r"(?-i:t)|(.*[\s_]|up)?(time|zeit|temps|tiempo)\w*|ts|x_value|elapsed|since|epoch|date_?time",
    re.I,
)
_INDEX_NAME = re.compile(r"index|idx|samples?|n|i|no\.?|nr\.?|#|row|id|count(er)?|seq\w*", re.I)

_MIN_SAMPLES_PER_WRAP = 500  # between wrap-arounds of a seconds or microseconds counter
_MAX_GAP_FRACTION = 0.2  # of the time steps; above it, there is no single sampling rate
_MAX_RELATIVE_ERROR = 1e-3  # of the rate; also the maximum drift, as a fraction of the duration
_MAX_STEP_RATIO = 1.02  # longest / shortest time step; below it, no sample can be missing
_MAX_FIT_POINTS = 10_000  # on a uniform axis; more would change the rate by less than 1e-8
_MAX_JITTER_PERIODS = 3  # residual from the linear fit that is accepted at any record length
_MAX_REVERSED_FRACTION = 0.1  # of a time axis's steps; for a vibration signal it is about 0.5
_MAX_START_DURATIONS = 10  # first value / duration; a speed or temperature ramp starts far from 0
_EPOCH_RANGE_S = (1e9, 5e9)  # since 1970 (Unix) or 1904 (LabVIEW)
_EPOCH_UNITS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_MIN_EPOCH_RATE_HZ = 20  # an uptime that is mistaken for an epoch time gives 1/1000 of the rate
_MIN_INCREASING_FRACTION = 0.3  # of the rows; a slowly drifting level repeats far more often
_N_RESOLUTION_SAMPLES = 200  # this many timestamps cannot all end in a zero by chance
_MAX_ROUNDING_ULPS = 4  # floating-point error from parsing and division
_JITTER_QUANTILE = 0.02  # of the timestamp delays; not the minimum, so that outliers are ignored
_SAFETY_FACTOR = 1.5  # on rounding and jitter, because both are estimates
_MIN_BURST_JITTER_PERIODS = 0.25  # a hardware sample clock has far less jitter
_NONUNIFORM_ERROR = "its samples are not uniformly spaced in time"


class TimeAxis(NamedTuple):
    """What a time or index column gives: the sampling rate if known, the gaps, and any error."""

    fs: float | None
    gaps: list[int]
    error: str = ""


def _get_base_name(column: Column) -> str:
    """Return the column's name without its unit or its struct prefix."""
    return channel_roles.split_unit(column.name)[0].rpartition(".")[2].strip()


def infer_time_unit(column: Column) -> float | None:
    """Return seconds per unit of a column named like "Time [ms]", "time_ms" or "millis"."""
    if column.unit:
        return parse_time_unit(column.unit)
    words = re.split(r"[\s_/]+|(?<=[a-z])(?=[A-Z])", _get_base_name(column))
    if any(map(_TIME_NAME.fullmatch, words)) or len(words) == 1 < len(words[0]):
        return parse_time_unit(words[-1]) or parse_time_unit(words[0])
    return None


def has_time_header(column: Column) -> bool:
    """Return whether the column's name or unit identifies it as time."""
    has_time_name = _TIME_NAME.fullmatch(_get_base_name(column).rpartition("/")[2])
    return bool(infer_time_unit(column) or (has_time_name and not normalize_unit(column.unit)))


def is_axis_name(header: str) -> bool:
    """Return whether ``header`` names a time or an index."""
    column = Column(header, np.empty(0), unit=channel_roles.split_unit(header)[1])
    return has_time_header(column) or bool(_INDEX_NAME.fullmatch(header))


def _is_mostly_nondecreasing(values: Floats) -> bool:
    max_wraps = len(values) // _MIN_SAMPLES_PER_WRAP
    head = values[: 10 * max_wraps]  # tested first: an oscillating signal fails on it early
    return all(np.count_nonzero(x[1:] < x[:-1]) <= max_wraps for x in (head, values))


def is_mostly_increasing(values: Floats) -> bool:
    """Return whether ``values`` often increases, and decreases only as a counter wraps around."""
    if len(values) <= MIN_SAMPLES or not _is_mostly_nondecreasing(values):
        return False
    return bool(np.count_nonzero(values[1:] > values[:-1]) > _MIN_INCREASING_FRACTION * len(values))


def _is_time_or_index(column: Column) -> bool:
    x = column.values[np.isfinite(column.values)] if column.error else column.values
    if column.role or column.categories or not x.size:
        return False
    if parse_time_unit(column.unit):
        return True
    if has_time_header(column) or _INDEX_NAME.fullmatch(column.name):
        # The name is not sufficient: "time_signal" oscillates.
        counts = (np.count_nonzero(compare(x[1:], x[:-1])) for compare in (np.less, np.greater))
        return any(count <= _MAX_REVERSED_FRACTION * (len(x) - 1) for count in counts)
    role = column.name != "T" and infer_role_from_header(column.name, normalize_unit(column.unit))
    return not role and is_mostly_increasing(x)


def find_time_columns(columns: list[Column]) -> tuple[list[int], list[int]]:
    """Find the columns that are not signals.

    Returns the indices of the time and index columns, and the indices of any hour, minute and
    second fields immediately to the left of the first of them.
    """
    axis_indices = [i for i, column in enumerate(columns) if _is_time_or_index(column)]
    field_indices = []
    for i in reversed(range(axis_indices[0] if axis_indices else 0)):
        column, x = columns[i], columns[i].values
        if column.role or infer_role_from_header(column.name, normalize_unit(column.unit)):
            break
        if not (x.size and _is_mostly_nondecreasing(x) and (x == x.round()).all()):
            break
        field_indices.append(i)
    return axis_indices, field_indices


def _estimate_resolution(times: Floats) -> float:
    """Return the value of the least significant digit stored in the final timestamps."""
    tail = times[-_N_RESOLUTION_SAMPLES:]
    magnitude = abs(tail).max()
    is_float32 = (tail.astype(np.float32) == tail).all()
    float_spacing = float(np.spacing(np.float32(magnitude) if is_float32 else magnitude))
    for step in 10.0 ** np.arange(3, -13, -1):
        remainder = abs(tail - step * np.rint(tail / step)).max()
        if step <= magnitude and remainder <= _MAX_ROUNDING_ULPS * np.spacing(magnitude):
            return max(step, float_spacing)
    return float_spacing


def _fit_period(rows: Ints, times: Floats, gap_indices: Ints) -> tuple[float, float, float]:
    """Fit ``times`` against ``rows``, with one slope and an intercept for each gap-free segment.

    Returns the sampling period (the slope), its standard error, and the largest absolute residual.
    """
    starts = np.append(0, gap_indices)
    lengths = np.diff(starts, append=len(rows))

    def subtract_segment_means(values: Array) -> Floats:
        means = np.add.reduceat(values, starts) / lengths
        return values - (np.repeat(means, lengths) if gap_indices.size else means)

    x = subtract_segment_means(rows)
    y = subtract_segment_means(times)
    period = np.vecdot(x, y) / np.vecdot(x, x)
    y -= period * x
    standard_error = np.sqrt(np.vecdot(y, y) / len(y) / np.vecdot(x, x))
    return float(period), float(standard_error), float(abs(y).max())


def _find_gaps(rows: Ints, times: Floats, resolution: float) -> Ints | None:
    """Return the indices of the ``times`` that follow a gap, or None if they are too irregular."""
    steps = np.diff(times)
    n_rows = np.diff(rows)
    period = np.median(steps / n_rows)
    delays = steps - period * n_rows
    jitter = max(0.0, -np.quantile(delays, _JITTER_QUANTILE))  # no gap gives a negative delay
    rounding = min(resolution, period)
    # A delay due to jitter is cancelled by a negative delay in an adjacent step.
    adjacent_delays = np.minimum(np.append(delays[1:], 0), np.append(0, delays[:-1]))
    net_delays = delays + adjacent_delays.clip(max=0)
    candidates = np.flatnonzero(net_delays > period / 2) + 1
    confirmed = np.flatnonzero(net_delays > period / 2 + _SAFETY_FACTOR * max(jitter, rounding)) + 1
    if len(confirmed) > _MAX_GAP_FRACTION * len(delays):
        return None
    has_high_jitter = jitter > max(resolution, _MIN_BURST_JITTER_PERIODS * period)
    if has_high_jitter and delays[confirmed - 1].sum() > steps.sum() / 2:
        return None  # the host timestamped the samples on arrival, in bursts
    # Rounding and jitter errors recur, but do not accumulate.
    tolerance = _SAFETY_FACTOR * (rounding / 2 + 2 * jitter)
    if len(candidates) > len(confirmed) + 2 and _fit_period(rows, times, confirmed)[2] <= tolerance:
        return confirmed
    return candidates if len(candidates) <= _MAX_GAP_FRACTION * len(delays) else None


def _convert_period_to_rate(column: Column, period: float) -> float | None:
    """Return the rate in Hz for a ``period`` in the column's unit, or None if that is unknown."""
    if seconds_per_unit := infer_time_unit(column):
        return 1 / (period * seconds_per_unit)
    start = abs(column.values[0])
    for units_per_second in _EPOCH_UNITS_PER_SECOND:
        is_epoch_time = _EPOCH_RANGE_S[0] < start / units_per_second < _EPOCH_RANGE_S[1]
        if is_epoch_time and not column.unit and units_per_second / period > _MIN_EPOCH_RATE_HZ:
            return units_per_second / period
    is_elapsed_time = start <= _MAX_START_DURATIONS * period * len(column.values)
    is_time = has_time_header(column) or is_elapsed_time
    return 1 / period if is_time and not column.unit and is_plausible_rate(1 / period) else None


def _is_uniform(times: Floats) -> bool:
    """Return whether all time steps are so nearly equal that no sample can be missing."""
    min_step, max_step = np.inf, -np.inf
    for start in range(0, len(times) - 1, BLOCK_SIZE):
        steps = np.diff(times[start : start + BLOCK_SIZE + 1])
        min_step = min(min_step, float(steps.min()))
        max_step = max(max_step, float(steps.max()))
    return 0 < max_step < _MAX_STEP_RATIO * min_step


def _fit_time_axis(column: Column, rows: Ints, gap_indices: Ints) -> TimeAxis:
    """Fit the timestamps at ``rows``, given a gap before each of ``rows[gap_indices]``."""
    times = column.values
    period, standard_error, residual = _fit_period(rows, times[rows] - times[0], gap_indices)
    burst_size = np.median(np.diff(rows))  # a host gives one timestamp to all that arrive together
    max_residual = period * max(_MAX_JITTER_PERIODS, burst_size, _MAX_RELATIVE_ERROR * len(times))
    if standard_error > _MAX_RELATIVE_ERROR * period or residual > max_residual:
        return TimeAxis(None, [], _NONUNIFORM_ERROR)
    return TimeAxis(_convert_period_to_rate(column, period), rows[gap_indices].tolist())


def infer_time_axis(column: Column) -> TimeAxis:
    """Estimate the sampling rate and the gaps from a time or index column.

    A line is fitted to the rows at which the timestamp changes, so that timestamps which are
    rounded more coarsely than the sampling period also give the rate.
    """
    if column.error:
        return TimeAxis(None, [], column.error)
    times = column.values
    if _is_uniform(times):
        rows = np.linspace(0, len(times) - 1, min(len(times), _MAX_FIT_POINTS)).round().astype(int)
        return _fit_time_axis(column, rows, np.empty(0, int))
    if (decreases := np.flatnonzero(times[1:] < times[:-1]) + 1).size:
        gaps = decreases.tolist() if len(decreases) <= len(times) // _MIN_SAMPLES_PER_WRAP else []
        return TimeAxis(None, gaps, f"its time decreases at sample {decreases[0] + 1}")
    increases = times[1:] > times[:-1]
    # If timestamps repeat, skip row 0: its timestamp may have started before the recording did.
    rows = np.arange(len(times)) if increases.all() else np.flatnonzero(increases) + 1
    if len(rows) < min(3, max(2, len(times))):
        return TimeAxis(None, [])
    gap_indices = _find_gaps(rows, times[rows] - times[0], _estimate_resolution(times))
    if gap_indices is None and increases.all():
        return TimeAxis(None, [], _NONUNIFORM_ERROR)
    return _fit_time_axis(column, rows, np.empty(0, int) if gap_indices is None else gap_indices)
