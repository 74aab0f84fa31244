"""Data leakage in a labelled set: duplicates, confounders, and dependent samples."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vibrolab._arrays import Array, Floats
from vibrolab.signal import prewhiten

_FINGERPRINT_SAMPLES = 1024  # independent noises of this length correlate by about 0.04
_MIN_NOISE_CORRELATION = 0.5  # after pre-whitening; two similar tones do not reach it
_MIN_SHAPE_CORRELATION = 0.995  # rounding to two significant digits preserves this much
_MIN_CONFOUNDER_ACCURACY = 0.9  # balanced, predicting the label from one variable
_TAIL_PROBABILITY = 0.025  # on each side of a 95% interval


class Fingerprint(NamedTuple):
    """A short excerpt that identifies a duplicate signal, whatever its gain and offset."""

    shape: Floats  # with a mean of 0 and a norm of 1
    noise: Floats  # the same, pre-whitened
    rounding: float  # the fraction of its power that may be rounding error


def _compute_fingerprint(excerpt: Floats) -> Fingerprint:
    centred = excerpt - excerpt.mean()
    norm = np.linalg.norm(centred) or 1.0
    step = np.diff(np.unique(excerpt)).min(initial=norm)
    shape = np.pad(centred / norm, (0, _FINGERPRINT_SAMPLES - len(excerpt)))
    # Without the window, a strong tone's leakage would pass for its noise.
    window = np.hanning(_FINGERPRINT_SAMPLES)
    noise = prewhiten(shape * window) * np.sqrt(window)
    noise /= np.linalg.norm(noise) or 1.0
    rounding = len(excerpt) * (step / norm) ** 2 / 12
    return Fingerprint(shape.astype(np.float32), noise.astype(np.float32), float(rounding))


def compute_fingerprints(x: Floats) -> list[Fingerprint]:
    """Fingerprint a signal's start, its end, and its highest peak, which an excerpt may include."""
    peak = int(abs(x - x.mean()).argmax())
    last = max(0, len(x) - _FINGERPRINT_SAMPLES)
    starts = 0, last, min(peak, last)
    return [_compute_fingerprint(x[start : start + _FINGERPRINT_SAMPLES]) for start in starts]


def find_duplicate_pairs(fingerprints: list[list[Fingerprint]]) -> list[tuple[int, int]]:
    """Return the index pairs, earlier first, of signals that are equal but for gain or rounding."""
    pairs = set()
    for aligned in zip(*fingerprints, strict=True):
        noises = np.array([fingerprint.noise for fingerprint in aligned])
        is_correlated = abs(noises @ noises.T) > _MIN_NOISE_CORRELATION
        for later, earlier in np.argwhere(np.tril(is_correlated, -1)):
            a = aligned[earlier]
            b = aligned[later]
            residual = 1 - float(a.shape @ b.shape) ** 2
            if residual < max(1 - _MIN_SHAPE_CORRELATION**2, 2 * (a.rounding + b.rounding)):
                pairs.add((int(earlier), int(later)))
    return sorted(pairs)


def predicts_label(values: Floats, labels: Array, groups: Array) -> bool:
    """Return whether one variable, with a value per recording, separates some label from the rest.

    Each recording is given the labels of those, in other groups, whose values are nearest. A value
    that is missing (NaN) is near only to others that are.
    """
    rounded = np.array([float(f"{value:.3g}") for value in values])
    if len(np.unique(rounded)) < 2:
        return False
    rounded[np.isnan(rounded)] = 1e300
    distances = abs(rounded[:, None] - rounded)
    distances[groups[:, None] == groups] = np.inf
    nearest = distances == distances.min(axis=1, keepdims=True)
    for label in np.unique(labels):
        has_label = labels == label
        votes = nearest @ has_label.astype(float) / nearest.sum(axis=1)
        if (votes[has_label].mean() + 1 - votes[~has_label].mean()) / 2 >= _MIN_CONFOUNDER_ACCURACY:
            return True
    return False


def compute_confidence_interval(
    accuracy: float, labels: Array, groups: Array
) -> tuple[float, float]:
    """Return a 95% interval for a balanced accuracy, from 0 to 1, with each group as one trial.

    A group's segments tend to be right or wrong together. If group g has weight w_g in the
    score, the score varies no more than that of n = 1 / sum(w_g^2) trials, and this is the
    Clopper-Pearson interval for so many.
    """
    from scipy.special import betaincinv

    weights = pd.crosstab(groups, labels, normalize="columns").mean(axis=1)
    n_trials = 1 / (weights**2).sum()
    n_correct = accuracy * n_trials
    n_incorrect = (1 - accuracy) * n_trials
    low = betaincinv(n_correct, n_incorrect + 1, _TAIL_PROBABILITY) if n_correct > 0 else 0
    high = betaincinv(n_correct + 1, n_incorrect, 1 - _TAIL_PROBABILITY) if n_incorrect > 0 else 1
    return float(low), float(high)
