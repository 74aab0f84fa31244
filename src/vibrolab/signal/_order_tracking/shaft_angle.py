"""The shaft angle at every sample, in revolutions, from a tachometer or a speed signal."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.ndimage import uniform_filter1d

from vibrolab._arrays import Floats, as_signal, check_count, check_positive
from vibrolab.signal._motion import remove_drift
from vibrolab.signal._order_tracking.tachometer import Pulses, require_pulses

_MIN_PULSES = 8  # three for a parabola, and five to estimate the jitter
_MAX_INVERTED_SKEWNESS = -0.5  # that of a rectangular wave which is high for 62% of the time
_POINTS_PER_REV = 4  # an encoder's edges are averaged in groups, down to this many
_PENALTIES = np.geomspace(1e-2, 1e8, 16)  # from interpolation to smoothing over 100 revolutions
_N_STANDARD_ERRORS = 3
_MAX_STANDARD_RESIDUAL = 4  # random jitter gives no more; a miscounted pulse does
_MAX_CLEAN_JITTER = 0.1  # samples; a third of the standard error of rounding to a sample
_CLEAN_ERROR_RATIO = 10  # a sudden acceleration inflates the estimate less; a miscount, more


def _as_single_channel(x: ArrayLike, name: str) -> Floats:
    signal = as_signal(x, name)
    if signal.ndim != 1:
        raise ValueError(f"{name} must be one channel, not of shape {signal.shape}.")
    return signal


def _compute_gram_bands(matrix: sparse.sparray) -> Floats:
    """Return ``matrix.T @ matrix`` in the lower banded form that LAPACK takes."""
    gram = matrix.T @ matrix
    return np.array([np.pad(gram.diagonal(k), (0, k)) for k in range(4)])


def _fit_angle(pulses: Pulses, per_revolution: int, n_samples: int) -> tuple[Floats, float]:
    """Return a smoothing spline at each sample, and an estimate of its largest error.

    The coefficients c of the B-splines B minimise ``|B c - angles|**2 + penalty * |D c|**2``. D
    takes third differences, so a steady acceleration is not penalised. The penalty is the one
    with the largest restricted likelihood.
    """
    from scipy.interpolate import BSpline, PPoly  # slow to import, and seldom needed

    group_size = max(1, min(per_revolution // _POINTS_PER_REV, len(pulses.edges) // _MIN_PULSES))
    points = sliding_window_view([pulses.edges, pulses.counts / per_revolution], group_size, 1)
    edges, angles = points[:, ::group_size].mean(axis=-1)
    n_segments = int(angles[-1]) + 1  # one per revolution averages out an encoder's spacing errors
    knots = np.arange(-3, n_segments + 4) / n_segments * n_samples
    rate = angles[-1] / edges[-1]
    angles -= rate * edges  # for numerical precision
    basis = BSpline.design_matrix(edges, knots, 3)
    shape = n_segments, n_segments + 3
    differences = sparse.diags_array([1.0, -3, 3, -1], offsets=range(4), shape=shape)
    data_bands, penalty_bands = map(_compute_gram_bands, (basis, differences))
    fits = []
    for penalty in _PENALTIES:
        factor = cholesky_banded(data_bands + penalty * penalty_bands, lower=True)
        c = cho_solve_banded((factor, True), angles @ basis)
        loss = np.sum((basis @ c - angles) ** 2) + penalty * np.sum(np.diff(c, 3) ** 2)
        log_determinant = 2 * np.log(factor[0]).sum() - n_segments * np.log(penalty)
        variance = loss / (len(edges) - 3)
        fits.append((variance * np.exp(log_determinant / (len(edges) - 3)), variance, c, factor))
    _, variance, c, factor = min(fits, key=lambda fit: fit[0])
    residuals = basis @ c - angles
    variance = max(variance, (abs(residuals).max() / _MAX_STANDARD_RESIDUAL) ** 2)
    # The standard error is largest at the two ends, where the spline is extrapolated.
    ends = BSpline.design_matrix([0, n_samples], knots, 3).toarray().T
    gain = np.sum(ends * cho_solve_banded((factor, True), ends), axis=0).max()
    error = _N_STANDARD_ERRORS * np.sqrt(gain * variance)
    if pulses.jitter < _MAX_CLEAN_JITTER:
        # Uneven marks cancel over a revolution, and rounding explains up to a sample.
        misfit = abs(
            uniform_filter1d(residuals, per_revolution // group_size, mode="constant")
        ).max()
        sample_angle = 1 / np.diff(pulses.edges).min() / per_revolution
        error = max(misfit, error / _CLEAN_ERROR_RATIO) - sample_angle
    indices = np.arange(n_samples, dtype=float)
    return PPoly.from_spline((knots, c, 3))(indices) + rate * indices, error


def angle_from_tacho(
    tacho: ArrayLike,
    pulses: int = 1,
    *,
    tolerance: float = 1.0,
    fs: float | None = None,
    n_samples: int | None = None,
) -> Floats:
    """Compute the shaft angle from a tachometer's signal, or from its pulse times.

    Pulse k occurs at the angle ``k / pulses``, and a smoothing spline is fitted to those points.
    The pulses may have either polarity or be bipolar, and need four samples each. AC coupling,
    drift, noise, a varying amplitude, and missed and spurious pulses are tolerated.

    Parameters
    ----------
    tacho : array_like of shape (n_samples,) or (n_pulses,)
        The tachometer signal; or the pulse times, in seconds from the first sample.
    pulses : int
        Pulses per revolution.
    tolerance : float
        In degrees. If the angle's estimated error is larger, ``ValueError`` is raised. A signal
        whose noise hardly moves its edges is not rejected for its sampling rate, though that
        limits the accuracy to about one sample of rotation.
    fs, n_samples : optional
        For pulse times: the sampling rate in Hz and the length of the vibration signal.

    Returns
    -------
    ndarray of shape (n_samples,)
        In revolutions, from the first valid pulse.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> tacho = np.sin(2 * np.pi * np.arange(1000) / 50)
    >>> print(np.diff(angle_from_tacho(tacho, pulses=2)).mean().round(4))
    0.01
    >>> angle_from_tacho(np.arange(10) / 10, fs=1000, n_samples=1000)[[50, 250]].round(3)
    array([0.5, 2.5])
    """
    signal = _as_single_channel(tacho, "tacho")
    pulses = check_count(pulses, "pulses")
    centred = remove_drift(signal)
    is_inverted = np.mean(centred * centred**2) < _MAX_INVERTED_SKEWNESS * centred.std() ** 3
    if (np.diff(signal) > 0).all():
        n_samples = check_count(n_samples, "With tachometer pulse times, n_samples")
    elif is_inverted:
        signal = -signal  # the leading edge is then the rising one
    n_samples = n_samples or len(signal)
    angle, error = _fit_angle(require_pulses(signal, n_samples, fs, _MIN_PULSES), pulses, n_samples)
    if 360 * error > check_positive(tolerance, "tolerance"):
        raise ValueError(
            f"The tachometer gives the angle only to {360 * error:.2g}°, above {tolerance=:g}. "
            "Use a cleaner signal or more pulses per revolution, or raise the tolerance."
        )
    return angle


def angle_from_speed(rpm: ArrayLike, fs: float) -> Floats:
    """Compute the shaft angle as the time integral of ``rpm / 60``.

    Parameters
    ----------
    rpm : array_like of shape (n_samples,)
        The speed at each sample.
    fs : float
        Sampling rate in Hz.

    Returns
    -------
    ndarray of shape (n_samples,)
        In revolutions, from the first sample.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> angle_from_speed([60, 60, 180], fs=1)
    array([0., 1., 3.])
    """
    speeds = _as_single_channel(rpm, "rpm")
    fs = check_positive(fs, "fs")
    if speeds.min() <= 0:
        raise ValueError(f"The shaft stands still at {speeds.argmin() / fs:.3g} s (rpm <= 0).")
    midpoint_speeds = (speeds[:-1] + speeds[1:]) / 2
    return np.append(0, midpoint_speeds.cumsum()) / (60 * fs)


def speed_from_angle(angle: ArrayLike, fs: float) -> Floats:
    """Compute the speed at each sample: 60 times the time derivative of ``angle`` (revolutions).

    Returns
    -------
    ndarray of shape (n_samples,)
        In rpm.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> speed_from_angle([0, 0.5, 1], fs=10)
    array([300., 300., 300.])
    """
    return 60 * check_positive(fs, "fs") * np.gradient(_as_single_channel(angle, "angle"))
