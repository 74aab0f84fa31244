"""Finding the segment of a recording that has a steady speed and no missing samples."""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vibrolab._arrays import Array, Floats
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.recordings import Recording

MAX_FRAME_S = 8  # over longer, even a steady speed drifts by more than a frequency bin
_BLOCK_S = 0.1  # one revolution at 600 rpm
_MIN_BLOCK_SAMPLES = 64  # estimates a block's level to 10%
_MIN_BLOCKS = 8  # fewer cannot show a start-up, a steady segment and a stop
_MAX_BLOCKS = 200  # a longer recording has longer blocks, which bounds the search
IDLE_FRACTION = 0.4  # of the running level; a steady machine's level seldom halves
_REST_FRACTION = 0.15  # of the top speed; below it, a fault's impacts are lost in the noise
_SETTLED_TOLERANCE = 0.1  # relative difference from the running level
_MAX_PAUSES = 2  # more are the machine's duty cycle
_MAX_LEVEL_RATIO = 1.3  # between a segment's first and last thirds; more is still a ramp
_SPEED_TOLERANCE = 0.02  # the relative variation that a diagnosis tolerates
_RUNNING_QUANTILE = 0.8  # the machine runs for at least a fifth of the recording
_MIN_STEADY_BLOCKS = 3  # so that the start and the end can be compared
_MIN_STEADY_FRACTION = 0.1  # of the recording; any slow ramp looks steady for less


class SteadySegment(NamedTuple):
    """The samples to analyse. Unless ``is_steady``, they are the longest gapless segment."""

    samples: Floats
    findings: list[Finding]
    is_steady: bool
    rpm: float | None  # from a speed channel
    span: slice  # of the samples within the channel


def find_runs(flags: Array) -> list[tuple[int, int]]:
    """Return the start and end index of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _select_longest_run(runs: list[tuple[int, int]]) -> tuple[int, int]:
    return max(runs, key=lambda run: run[1] - run[0], default=(0, 0))


def _find_steady_blocks_by_level(blocks: Floats) -> tuple[int, int]:
    """Return the range of blocks between a start-up and a stop."""
    levels = blocks.std(axis=1)
    # A median of three removes a single impact or dropout.
    levels = np.median(sliding_window_view(np.pad(levels, 1, mode="reflect"), 3), axis=1)
    # A resonance during the run-up may exceed the running level, but only briefly.
    running = np.median(levels[levels >= IDLE_FRACTION * np.quantile(levels, _RUNNING_QUANTILE)])
    idle = levels < IDLE_FRACTION * running
    if not idle.any() or len(find_runs(idle)) > _MAX_PAUSES:
        return 0, len(levels)
    start, end = _select_longest_run(find_runs(~idle))
    is_near = abs(levels[start:end] / np.median(levels[start:end]) - 1) < _SETTLED_TOLERANCE
    settled = start + np.flatnonzero(is_near[1:] & is_near[:-1])
    if not settled.size:
        return 0, 0
    # The block beside a change may still hold some of it.
    start = start and settled[0] + 1
    end = end if end == len(levels) else settled[-1] + 1
    third = (end - start) // 3
    if not third:
        return 0, 0
    early = np.median(levels[start : start + third])
    late = np.median(levels[end - third : end])
    return (int(start), int(end)) if max(early / late, late / early) < _MAX_LEVEL_RATIO else (0, 0)


def _find_steady_blocks_by_speed(speeds: Floats) -> tuple[int, int]:
    """Return the longest range of blocks at one non-zero speed."""
    running_speeds = speeds[speeds > IDLE_FRACTION * speeds.max()]
    masks = (abs(speeds / speed - 1) <= _SPEED_TOLERANCE for speed in running_speeds)
    return _select_longest_run([run for mask in masks for run in find_runs(mask)])


def find_gapless_span(channel: Recording) -> slice:
    """Return the longest span of a channel with no missing samples."""
    edges = [0, *channel.info.get("gaps", []), channel.n_samples]
    return slice(*_select_longest_run(list(pairwise(edges))))


def find_running_span(speed_channel: Recording) -> slice:
    """Return the longest span in which a speed channel has no gap, and is well above zero."""
    gapless = find_gapless_span(speed_channel)
    speeds = speed_channel.samples[0, gapless]
    start, end = _select_longest_run(find_runs(speeds > _REST_FRACTION * speeds.max()))
    return slice(gapless.start + start, gapless.start + end)


def find_speed_channel(channel: Recording, others: Sequence[Recording]) -> Recording | None:
    """Return a speed channel that was sampled together with ``channel``, if there is one."""
    candidates = (c for c in others if c.roles == ("speed",) and c.samples.max() > 0)
    sampling = channel.fs, channel.n_samples
    return next((c for c in candidates if (c.fs, c.n_samples) == sampling), None)


def is_in_rpm(speed_channel: Recording) -> bool:
    """Return whether the speed channel states no unit other than rpm."""
    return (speed_channel.units[0] or "rpm").lower().endswith(("rpm", "min"))


def find_steady_segment(channel: Recording, others: Sequence[Recording]) -> SteadySegment:
    """Return the longest segment of a channel with no gap, start-up or stop.

    These are detected in a speed channel among ``others``, or else in the vibration level.
    """
    gapless = find_gapless_span(channel)
    x = channel.samples[0, gapless]
    speed_channel = find_speed_channel(channel, others)
    speeds = speed_channel.samples[0, gapless] if speed_channel else None
    rpms = speeds if speed_channel and is_in_rpm(speed_channel) else None

    size = max(round(_BLOCK_S * channel.fs), _MIN_BLOCK_SAMPLES, len(x) // _MAX_BLOCKS)
    n_blocks = len(x) // size
    start, end = 0, n_blocks
    if n_blocks >= _MIN_BLOCKS and speeds is not None:
        block_speeds = speeds[: n_blocks * size].reshape(n_blocks, size).mean(axis=1)
        start, end = _find_steady_blocks_by_speed(block_speeds)
    elif n_blocks >= _MIN_BLOCKS:
        start, end = _find_steady_blocks_by_level(x[: n_blocks * size].reshape(n_blocks, size))
    if end - start < min(n_blocks, max(_MIN_STEADY_BLOCKS, int(_MIN_STEADY_FRACTION * n_blocks))):
        rpm = None if rpms is None else float(np.median(rpms))
        return SteadySegment(x, [Finding(Code.NEVER_STEADY)], False, rpm, gapless)

    steady = slice(start * size, len(x) if end == n_blocks else end * size)
    rpm = None if rpms is None else float(np.median(rpms[steady]))
    events = list(compress(["a start-up", "a stop"], [start > 0, end < n_blocks]))
    if not events:
        return SteadySegment(x, [], True, rpm, gapless)
    span = slice(gapless.start + steady.start, gapless.start + steady.stop)
    start_s, end_s = channel.info.get("start", 0) + np.array([span.start, span.stop]) / channel.fs
    finding = Finding(Code.PARTLY_STEADY, events=" and ".join(events), start_s=start_s, end_s=end_s)
    return SteadySegment(x[steady], [finding], True, rpm, span)
