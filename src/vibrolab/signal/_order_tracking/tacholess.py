"""Tacholess order tracking: estimate the speed profile, then phase-lock it to one shaft order."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from vibrolab._arrays import Floats, as_signal, check_positive
from vibrolab.signal._order_tracking import speed_tracking
from vibrolab.signal._order_tracking.angular_resampling import resample_by_angle
from vibrolab.signal._order_tracking.speed_tracking import MIN_TRACKING_REVOLUTIONS, SAMPLES_PER_REV

_HARMONICS = np.arange(1.0, 9)
_N_MESH_HARMONICS = 3  # a gear mesh's second or third harmonic is often its strongest
_MIN_RELATIVE_AMPLITUDE = 0.25  # of a tone's median; below it, the phase may slip by a cycle
_LOCK_HALF_WIDTH_ORDERS = 0.1  # of the band around a tone in which its phase is demodulated


def _lock_angle_to_order(x: Floats, angle: Floats, order: float) -> Floats | None:
    """Correct ``angle`` so that the phase of ``order`` is constant; None if that order fades."""
    from scipy.interpolate import make_interp_spline  # slow to import, and seldom needed

    angle = angle - angle[0]
    samples_per_rev = max(SAMPLES_PER_REV, int(4 * order))
    resampled = resample_by_angle(x - x.mean(), angle, samples_per_rev).ravel()
    revolutions = np.arange(len(resampled)) / samples_per_rev
    baseband = resampled * np.exp(-2j * np.pi * order * revolutions)
    phasors = baseband.reshape(-1, samples_per_rev).mean(axis=1)
    phasors = gaussian_filter1d(phasors, 1 / (2 * np.pi * _LOCK_HALF_WIDTH_ORDERS), mode="constant")
    if abs(phasors).min() < _MIN_RELATIVE_AMPLITUDE * np.median(abs(phasors)):
        return None
    error = np.unwrap(np.angle(phasors)) / (2 * np.pi * order)
    return angle + make_interp_spline(np.arange(len(error)) + 0.5, error - error[0], k=2)(angle)


def lock_angle_to_mesh(x: Floats, angle: Floats, teeth: int) -> Floats:
    """Correct an approximate ``angle`` so that the phase of the gear-mesh tone is constant."""
    rate = np.gradient(angle)
    for max_shift in speed_tracking.REFINEMENT_SHIFTS[-2:]:
        rate = speed_tracking.refine_rate(x[None], rate, max_shift, sharpen=True)
    mesh_orders = teeth * _HARMONICS[:_N_MESH_HARMONICS]
    # This tolerance excludes the mesh's sidebands from the search.
    order, factor = speed_tracking.find_strongest_order(x, rate, mesh_orders, tolerance=0.4 / teeth)
    locked_angle = _lock_angle_to_order(x, factor * rate.cumsum(), order)
    if locked_angle is None:
        raise ValueError(f"The gear-mesh tone at order {order:g} fades; its phase is unreliable.")
    return locked_angle


def angle_from_vibration(
    x: ArrayLike, fs: float, rpm: float, *, order: float | None = None
) -> Floats:
    """Estimate the shaft angle without a tachometer, from an approximate initial speed.

    The speed is first tracked with all tones jointly. It may change by at most 15% in eight
    revolutions. If some order k never fades, the angle is then its unwrapped phase divided by
    ``2 * pi * k``.

    Parameters
    ----------
    x : array_like of shape (n_samples,)
        A vibration or sound signal of at least 40 revolutions.
    fs : float
        Sampling rate in Hz.
    rpm : float
        The initial speed, to within 10%.
    order : float, optional
        An order with a strong first, second or third harmonic, such as a gear's tooth count. By
        default, the first eight integer orders are used.

    Returns
    -------
    ndarray of shape (n_samples,)
        In revolutions, from about the first sample.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> from vibrolab.signal import angle_from_speed
    >>> expected = angle_from_speed(np.linspace(1200, 1800, 20000), 4000)
    >>> x = np.cos(2 * np.pi * expected) + np.random.default_rng(0).normal(0, 0.5, 20000)
    >>> print(expected[-1].round(), angle_from_vibration(x, 4000, rpm=1250)[-1].round())
    125.0 125.0
    """
    signal = as_signal(x)
    samples_per_rev = 60 * check_positive(fs, "fs") / check_positive(rpm, "rpm")
    if signal.ndim != 1 or len(signal) < MIN_TRACKING_REVOLUTIONS * samples_per_rev:
        raise ValueError(
            f"x must be 1-D with {MIN_TRACKING_REVOLUTIONS}+ revolutions, not {signal.shape}."
        )
    fundamental = 1 if order is None else check_positive(order, "order")
    orders = fundamental * (_HARMONICS if order is None else _HARMONICS[:_N_MESH_HARMONICS])
    orders = orders[2 * orders < samples_per_rev]
    if not orders.size:
        raise ValueError(f"At {rpm=:g}, order {fundamental:g} is not below fs / 2 = {fs / 2:g} Hz.")
    rate = speed_tracking.estimate_rate_from_orders(signal, samples_per_rev, orders)
    strongest_order, factor = speed_tracking.find_strongest_order(signal, rate, orders)
    angle = factor * (rate.cumsum() - rate[0])
    locked_angle = _lock_angle_to_order(signal, angle, strongest_order)
    return angle if locked_angle is None else locked_angle
