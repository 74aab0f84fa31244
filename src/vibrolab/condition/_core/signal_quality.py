"""Signal-quality checks: clipping, dropouts, gaps, silence and duplicate channels."""

import numpy as np

from vibrolab._arrays import Floats, Ints
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.recordings import Recording

_MIN_DROPOUT_SAMPLES = 32  # consecutive equal samples
_MIN_DUPLICATE_CORRELATION = 1 - 1e-9  # squared
_MIN_DROPOUT_RATIO = 20  # to the median run; coarse quantization also makes short runs
_MIN_FLAT_TOPS = 3  # adjacent maxima; a smooth crest may give one or two by chance
_MIN_COUNT_RATIO = 3  # maxima per sample at the next value; a sine reaches 2.4
_MIN_COUNT_RATIO_WITHOUT_FLAT_TOPS = 10
_MIN_MAXIMA = 5  # fewer may be equal by rounding alone


def _count_saturated(x: Floats) -> int:
    """Count the samples at the maximum, if they far outnumber those at the next lower value."""
    is_maximum = x == x.max()
    n_next = int(np.count_nonzero(x == x.max(initial=-np.inf, where=~is_maximum)))
    maxima = np.flatnonzero(is_maximum)
    spacings = np.diff(maxima)
    n_flat_tops = np.count_nonzero(spacings == 1)
    has_flat_tops = n_flat_tops >= _MIN_FLAT_TOPS and len(maxima) >= _MIN_COUNT_RATIO * n_next
    # A signal that repeats exactly comes back to its top as well, but at even intervals.
    is_uneven = len(np.unique(spacings)) > 2
    min_count = max(_MIN_MAXIMA, _MIN_COUNT_RATIO_WITHOUT_FLAT_TOPS * n_next)
    is_crowded = is_uneven and len(maxima) >= min_count
    return len(maxima) if has_flat_tops or is_crowded else 0


def count_clipped(x: Floats) -> int:
    """Count the samples that are saturated at either extreme."""
    scaled = np.round((x - x.min()) / (np.ptp(x) or 1), 9)  # rounding error is no difference
    return _count_saturated(scaled) + _count_saturated(-scaled)


def find_dropouts(x: Floats) -> tuple[Ints, Ints]:
    """Return the start and length of each run of one value that quantization cannot explain."""
    starts = np.flatnonzero(np.append(True, x[1:] != x[:-1]))
    lengths = np.diff(starts, append=x.size)
    is_dropout = lengths >= max(_MIN_DROPOUT_SAMPLES, _MIN_DROPOUT_RATIO * np.median(lengths))
    return starts[is_dropout], lengths[is_dropout]


def check_signal_quality(channel: Recording) -> list[Finding]:
    """Return the defects of a channel's samples and file, other than being a duplicate."""
    x = channel.samples[0]
    messages = channel.info.get("warnings", [])
    findings = [Finding(Code.READER_WARNING, message=message) for message in messages]
    if gaps := channel.info.get("gaps"):
        findings.append(Finding(Code.GAP, count=len(gaps), index=gaps[0]))
    if x.min() == x.max():
        return [Finding(Code.SILENCE, value=x[0]), *findings]
    starts, lengths = find_dropouts(x)
    if starts.size:
        start_s = starts[0] / channel.fs
        findings.insert(0, Finding(Code.DROPOUT, count=lengths.sum(), start_s=start_s))
    if count := count_clipped(x):
        findings.insert(0, Finding(Code.CLIPPING, count=count, fraction=count / x.size))
    return findings


def is_duplicate(x: Floats, other: Floats) -> bool:
    """Return whether two signals are equal except for gain and offset."""
    if x.size != other.size or not np.ptp(x) or not np.ptp(other):
        return False
    a, b = ((v - v.mean()) / np.ptp(v) for v in (x, other))
    return bool((a @ b) ** 2 > _MIN_DUPLICATE_CORRELATION * (a @ a) * (b @ b))
