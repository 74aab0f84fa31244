"""Detecting, validating and counting the pulses of a tachometer.

Edges are detected in the signal's slope, which AC coupling and baseline drift hardly change. The
threshold follows the height of the neighbouring edges, so the amplitude may vary.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from vibrolab._arrays import BLOCK_SIZE, Floats, check_positive

_MIN_PULSES = 4  # gives three intervals, enough to test their regularity
_FILTER_LENGTH = 9  # pulses; their median gives the expected edge height and pulse interval
_N_THRESHOLD_PASSES = 6  # each follows the amplitude down by a factor of up to 2
_MIN_FALL_RATIO = 1.5  # falling / rising slope: 1 for a rectangular pulse, 2 for a bipolar one
_MIN_HEIGHT_FRACTION = 0.25  # of the slope; smoothing that leaves less has erased the pulses
_MAX_GROWTH = 1.25  # of the height on doubling the smoothing: 2 within a slow edge, 1 across a step
_N_BLOCKS = 64  # a spike raises the maximum of only one
_NOISE_QUARTILE = 2.7  # of the absolute fourth differences of white noise with unit variance
_CENTROID_SHIFT = 2.5  # of a sine's lobe, in (area / height)**2 * d(log height)/dt
_INTERVAL_TOLERANCE = 0.15  # relative; no shaft changes its speed this much between pulses
_MAX_INTERVAL_STEP = 0.3  # in log(expected interval); a miscount gives log(2)
_MIN_VALID_FRACTION = 0.6  # of the pulses; a spurious pulse also invalidates both its neighbours
_MAX_MISSED_PULSES = 4  # consecutive; a longer gap may be a standstill
_MIN_INTERVAL_SAMPLES = 3  # between pulses, to resolve each one


class Pulses(NamedTuple):
    """A tachometer's regularly spaced pulses. There are none if the pulse train is irregular."""

    edges: Floats = np.empty(0)  # fractional sample indices
    counts: Floats = np.empty(0)  # from 0 at the first edge, including missed pulses
    polarity: int = 1  # -1 if the edges are falling ones
    jitter: float = np.inf  # in samples: the signal's noise over the slope of its edges


def count_pulses(edges: Floats) -> Pulses:
    """Discard the spurious edges, and count the missed ones."""
    intervals = np.diff(edges)
    if len(edges) < _MIN_PULSES or np.median(intervals) < _MIN_INTERVAL_SAMPLES:
        return Pulses()
    expected = median_filter(intervals, _FILTER_LENGTH, mode="nearest")
    # Sampling rounds each interval to whole samples, which only a mean undoes.
    expected += uniform_filter1d((intervals - expected).clip(-1, 1), _FILTER_LENGTH)
    multiples = intervals / expected
    tolerance = np.maximum(_INTERVAL_TOLERANCE, 1 / expected)
    is_regular = abs(multiples - np.rint(multiples).clip(1)) < tolerance
    # The count is lost where the expected interval jumps, so only the longest segment is kept.
    segments = np.append(0, np.cumsum(abs(np.diff(np.log(expected))) > _MAX_INTERVAL_STEP))
    is_regular &= segments == np.bincount(segments).argmax()
    is_valid = np.append(True, is_regular) & np.append(is_regular, True)
    if is_valid.sum() < max(_MIN_PULSES, _MIN_VALID_FRACTION * len(edges)):
        return Pulses()
    # Spurious edges shorten the expected interval, so a gap is counted by the intervals around it.
    trusted = np.flatnonzero(is_valid[:-1] & is_valid[1:])
    multiples = intervals / np.interp(np.arange(len(intervals)), trusted, expected[trusted])
    steps = np.rint(np.diff(np.append(0, multiples.cumsum())[is_valid]))
    return Pulses(edges[is_valid], np.append(0, steps.cumsum()))


def _compute_slope(cumulative: Floats, width: int) -> tuple[Floats, float, float]:
    """Return the sum of the next ``width`` samples minus that of the previous ``width``.

    Also return its typical peak and trough, per sample: not the extremes, in case of spikes.
    """
    sums = cumulative[width:] - cumulative[:-width]
    slope = sums[width:] - sums[:-width]
    starts = np.arange(_N_BLOCKS) * len(slope) // _N_BLOCKS
    peaks = np.sort([np.maximum.reduceat(slope, starts), -np.minimum.reduceat(slope, starts)])
    return slope, peaks[0, -_MIN_PULSES] / width, peaks[1, -_MIN_PULSES] / width


def _find_edges(slope: Floats) -> Floats:
    """Return the centroid of the upper half of each lobe of ``slope`` above the local threshold."""
    # The first lobe and the last are omitted if the ends of the signal truncate them.
    bounds = np.flatnonzero(np.diff(slope > 0)) + 1
    heights = np.maximum.reduceat(slope, bounds)[:-1]
    if np.count_nonzero(heights > 0) < _MIN_PULSES:
        return np.empty(0)
    lobes = np.flatnonzero(heights > np.partition(heights, -_MIN_PULSES)[-_MIN_PULSES] / 2)
    for _ in range(_N_THRESHOLD_PASSES):
        thresholds = median_filter(heights[lobes], _FILTER_LENGTH, mode="mirror") / 2
        candidates = np.flatnonzero(heights > thresholds.min())
        lobes = candidates[heights[candidates] > np.interp(candidates, lobes, thresholds)]
    heights, lengths = heights[lobes], bounds[lobes + 1] - bounds[lobes]
    labels = np.repeat(np.arange(len(lobes)), lengths)
    indices = np.arange(len(labels)) + (bounds[lobes + 1] - lengths.cumsum())[labels]
    weights = (slope[indices] / heights[labels] - 0.5).clip(0)
    areas = np.bincount(labels, weights)
    centroids = np.bincount(labels, weights * indices) / areas
    # A changing amplitude skews a wide lobe towards its taller neighbour.
    return centroids - _CENTROID_SHIFT * areas**2 * np.gradient(np.log(heights), centroids)


def detect_pulses(x: Floats) -> Pulses:
    """Return the pulses of a tachometer signal, timed at its rising or much steeper falling edges.

    The slope is smoothed over 1, 2, 4, ... samples until that spans an edge, and then for as long
    as that gives more valid pulses.
    """
    cumulative = np.append(0, np.cumsum(x - x[0]))
    max_width = len(x) // (2 * _MIN_PULSES)
    slopes = (_compute_slope(cumulative, 2**k) for k in range(max_width.bit_length() + 1))
    # Fourth differences remove a smooth signal, and their lower quartile ignores the edges.
    noise = np.quantile(abs(np.diff(x[:BLOCK_SIZE], 4, prepend=[0] * 4)), 0.25) / _NOISE_QUARTILE
    best, max_height = Pulses(), 0.0
    for k, ((slope, *peaks), (_, rise, fall)) in enumerate(pairwise(slopes)):
        height = max(peaks)
        max_height = max(max_height, height)
        is_usable = height > max(_MIN_HEIGHT_FRACTION * max_height, max(rise, fall) / _MAX_GROWTH)
        polarity = -1 if fall > _MIN_FALL_RATIO * rise else 1
        edges = _find_edges(polarity * slope) + 2**k - 0.5 if is_usable else np.empty(0)
        pulses = count_pulses(edges)
        if len(pulses.edges) > len(best.edges):
            best = pulses._replace(polarity=polarity, jitter=noise * 2**k / height)
            if len(pulses.edges) == len(edges):
                break
        elif best.edges.size:
            break
    return best


def find_level_changes(x: Floats) -> Floats:
    """Return the indices at which ``x`` has risen from the lowest quarter to the highest."""
    low, high = np.linspace(x.min(), x.max(), 5)[[1, 3]]
    indices = np.flatnonzero((x < low) | (x > high))
    is_high = (x > high)[indices]
    return indices[1:][is_high[1:] & ~is_high[:-1]].astype(float)


def require_pulses(tacho: Floats, n_samples: int, fs: float | None, min_pulses: int = 5) -> Pulses:
    """Return the pulses in ``n_samples`` samples; raise if they are too few, or have a gap.

    ``tacho`` is a signal of that length, or else increasing pulse times in seconds. The default
    ``min_pulses`` gives four revolutions, from which a standard error can be estimated.
    """
    if tacho.ndim == 1 and (np.diff(tacho) > 0).all():
        edges = tacho * check_positive(fs, "With tachometer pulse times, fs")
        pulses = count_pulses(edges[(edges >= 0) & (edges < n_samples)])
    elif tacho.shape != (n_samples,):
        expected = f"neither {n_samples} samples nor increasing pulse times"
        raise ValueError(f"The tachometer has shape {tacho.shape}, which is {expected}.")
    else:
        pulses = detect_pulses(tacho)
    if len(pulses.edges) < min_pulses:
        problem = "not regular, or too short" if np.ptp(tacho) else "flat"
        raise ValueError(f"The tachometer signal is {problem}: {min_pulses} pulses are required.")
    periods = np.diff(pulses.edges) / np.diff(pulses.counts)
    gaps = np.diff(np.r_[0, pulses.edges, n_samples]) / np.pad(periods, 1, mode="edge")
    if gaps.max().round() > _MAX_MISSED_PULSES + 1:
        position = f"{np.append(0, pulses.edges)[gaps.argmax()] / n_samples:.0%} into the signal"
        raise ValueError(f"The shaft stands still, or the tachometer fails, {position}.")
    return pulses
