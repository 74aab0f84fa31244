"""Gear analysis: the time synchronous average (TSA), its residuals and condition indicators."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import Floats, as_signal, check_count, safe_divide
from vibrolab.signal._moments import kurtosis
from vibrolab.signal._order_tracking.angular_resampling import resample_by_angle

_MAX_SHAFT_ORDER = 2  # orders 1 and 2 reflect unbalance and misalignment, not tooth damage
_N_SIDEBANDS = 6  # on each side of the gear-mesh order, in the sideband ratio


def synchronous_average(x: ArrayLike, angle: ArrayLike, per_turn: int | None = None) -> Floats:
    """Compute the time synchronous average, ``a(j) = mean over i of x(i + j / per_turn)``.

    Here x is a function of the angle in revolutions. Components that repeat in every revolution
    are preserved. Over M revolutions, the RMS of noise falls by ``sqrt(M)``. The parameters are
    those of :func:`resample_by_angle`.

    Returns
    -------
    ndarray of shape (..., per_turn)

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> angle = np.arange(10001) / 100
    >>> x = np.cos(2 * np.pi * angle) + np.cos(2 * np.pi * 1.37 * angle)
    >>> synchronous_average(x, angle, 100)[::25].round(2) + 0
    array([ 1.,  0., -1.,  0.])
    """
    return resample_by_angle(x, angle, per_turn).mean(axis=-2)


def _remove_regular_orders(average: ArrayLike, teeth: int, n_sidebands: int) -> Floats:
    """Remove orders 0 to 2, and each mesh harmonic with ``n_sidebands`` on each side."""
    tsa = as_signal(average, "average")
    spectrum = fft.rfft(tsa)
    orders = np.arange(spectrum.shape[-1])
    check_count(teeth, "teeth")
    nearest_harmonic = teeth * np.rint(orders / teeth).clip(1)
    is_regular = (orders <= _MAX_SHAFT_ORDER) | (abs(orders - nearest_harmonic) <= n_sidebands)
    return fft.irfft(np.where(is_regular, 0, spectrum), tsa.shape[-1])


def residual_signal(average: ArrayLike, teeth: int) -> Floats:
    """Remove the mean, orders 1 and 2, and every multiple of ``teeth`` from a synchronous average.

    Returns
    -------
    ndarray, shaped like ``average``

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> np.allclose(residual_signal(np.cos(2 * np.pi * 20 * np.arange(200) / 200), teeth=10), 0)
    True
    """
    return _remove_regular_orders(average, teeth, n_sidebands=0)


def difference_signal(average: ArrayLike, teeth: int) -> Floats:
    """Compute the :func:`residual_signal` without the mesh harmonics' first-order sidebands.

    Any eccentricity produces those sidebands.

    Returns
    -------
    ndarray, shaped like ``average``

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> np.allclose(difference_signal(np.cos(2 * np.pi * 21 * np.arange(200) / 200), teeth=10), 0)
    True
    """
    return _remove_regular_orders(average, teeth, n_sidebands=1)


class GearIndicators(NamedTuple):
    """Gear condition indicators, for trending. None has a threshold that suits every gearbox.

    Attributes
    ----------
    fm4 : float
        The kurtosis of the difference signal: about 3 for noise, and more if one tooth differs.
    na4 : float
        The residual signal's fourth moment, divided by the square of its mean variance to date.
    sideband_ratio : float
        The summed amplitudes of six sidebands on each side of the gear-mesh frequency, divided by
        the amplitude at that frequency.

    Examples
    --------
    >>> phase = 2 * np.pi * np.arange(400) / 400
    >>> result = gear_indicators((1 + 0.4 * np.cos(3 * phase)) * np.cos(20 * phase), teeth=20)
    >>> round(result.sideband_ratio, 3)
    0.4
    """

    fm4: float
    na4: float
    sideband_ratio: float


def gear_indicators(
    average: ArrayLike, teeth: int, *, earlier: Iterable[ArrayLike] = ()
) -> GearIndicators:
    """Compute FM4, NA4 and the sideband ratio of one synchronous average.

    With the difference signal d and the residual signal r, ``FM4 = mean(d**4) / mean(d**2)**2``
    and ``NA4 = mean(r**4) / v**2``. Here v is the mean of the variances of this residual and of
    those of any ``earlier`` averages, so that NA4 keeps rising as damage spreads to more teeth.

    Returns
    -------
    GearIndicators

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> average = np.cos(2 * np.pi * 20 * np.arange(400) / 400)
    >>> average[100] += 1
    >>> gear_indicators(average, teeth=20).fm4 > 100
    True
    """
    tsa = as_signal(average, "average")
    # The highest sideband must be below the Nyquist order.
    min_length = 2 * (check_count(teeth, "teeth") + _N_SIDEBANDS) + 1
    if tsa.ndim != 1 or len(tsa) < min_length:
        raise ValueError(f"{teeth=} needs a 1-D average of {min_length}+ samples, not {tsa.shape}.")
    residual = residual_signal(tsa, teeth)
    variance = np.mean([residual_signal(revolution, teeth).var() for revolution in [*earlier, tsa]])
    amplitudes = abs(fft.rfft(tsa))
    mesh_band = amplitudes[max(1, teeth - _N_SIDEBANDS) : teeth + _N_SIDEBANDS + 1]
    return GearIndicators(  # safe_divide returns 0 where the denominator is 0
        fm4=float(kurtosis(difference_signal(tsa, teeth))),
        na4=float(safe_divide(np.mean(residual**4), variance**2)),
        sideband_ratio=float(safe_divide(mesh_band.sum() - amplitudes[teeth], amplitudes[teeth])),
    )
