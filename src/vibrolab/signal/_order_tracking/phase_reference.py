"""The amplitude and phase of the 1x vibration, from a once-per-revolution tachometer pulse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Array, Floats, as_signal, check_positive
from vibrolab.signal._motion import remove_drift
from vibrolab.signal._order_tracking.tachometer import require_pulses

_MIN_PERIOD_SAMPLES = 8  # to time a pulse accurately


class Turns(NamedTuple):
    """The once-per-revolution (1x) vibration vector of each revolution.

    A vector's magnitude is the amplitude. Its angle is the phase lag: the shaft's rotation from the
    tachometer pulse to the vibration's positive peak.

    Attributes
    ----------
    rpm : ndarray of shape (n_revolutions,)
        The speed in each revolution.
    vectors : complex ndarray of shape (..., n_revolutions)
        In the signal's unit.
    """

    rpm: Floats
    vectors: Array

    @property
    def mean(self) -> Array:
        """The mean vector, in which non-synchronous components cancel."""
        return self.vectors.mean(axis=-1)

    @property
    def error(self) -> Floats:
        """The standard error of the mean vector."""
        return self.vectors.std(axis=-1, ddof=1) / np.sqrt(len(self.rpm))


def once_a_turn(x: ArrayLike, tacho: ArrayLike, fs: float) -> Turns:
    """Measure the amplitude and phase of the 1x vibration in each shaft revolution.

    With the shaft angle a, measured from the rising edge of the tachometer pulse, a revolution's
    vector is the integral of ``x * exp(1j * a) / pi`` over that revolution. For
    ``x = A cos(a - lag)`` that is ``A * exp(1j * lag)``. The speed may change slowly. Revolutions
    with a missed or spurious pulse are excluded. If the falling edge is much the steeper, as
    between the lobes of a magnetic pickup's pulse, the angle is measured from that.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        The vibration signal.
    tacho : array_like of shape (n_samples,) or (n_pulses,)
        The tachometer signal, with one pulse per revolution; or the pulse times, in seconds from
        the first sample.
    fs : float
        Sampling rate in Hz.

    Returns
    -------
    Turns

    References
    ----------
    Chapter 14.

    Examples
    --------
    >>> angle = 2 * np.pi * 25 * np.arange(5000) / 5000
    >>> result = once_a_turn(3 * np.cos(angle - np.radians(40)), np.sin(angle), 5000)
    >>> print(abs(result.mean).round(2), np.angle(result.mean, deg=True).round())
    3.0 40.0
    """
    from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

    signal = as_signal(x)
    indices = np.arange(signal.shape[-1])
    edges, counts, *_ = require_pulses(as_signal(tacho, "tacho"), len(indices), fs)
    periods = np.diff(edges)
    is_valid = np.diff(counts) == 1
    if (period := np.median(periods)) < _MIN_PERIOD_SAMPLES:
        required = f"one pulse per revolution, {_MIN_PERIOD_SAMPLES} or more samples apart"
        raise ValueError(f"The tachometer must give {required}, not {period:.2g}.")
    angle = CubicSpline(edges, 2 * np.pi * counts)(indices)
    integral = np.cumsum(remove_drift(signal) * np.exp(1j * angle), axis=-1)
    # The cumulative sum at sample n approximates the integral up to n + 0.5.
    at_edges = np.apply_along_axis(lambda row: np.interp(edges, indices + 0.5, row), -1, integral)
    vectors = 2 * np.diff(at_edges) / periods
    return Turns(60 * check_positive(fs, "fs") / periods[is_valid], vectors[..., is_valid])
