"""Harmonic series with sidebands, and their scores in squared-envelope spectra."""

from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats, safe_divide
from vibrolab.signal._order_spectra import OrderSpectra

BALL_SKID_RANGE = (0.94, 1.02)  # a skidding ball's impact rate / the kinematic rate
_SLIP_STEPS = 21  # 0.1% apart at the default slip, which is less than a peak's width


class Family(NamedTuple):
    """The harmonic series of one source: a bearing part, the shaft, the mains or a gear.

    Attributes
    ----------
    name : str
        The source.
    order : float
        The fundamental frequency, divided by the shaft frequency.
    harmonics : int
        The number of harmonics.
    sidebands : float
        The sideband spacing, in orders; 0 for no sidebands.
    slip : float
        The maximum relative deviation of the actual frequency from ``order``.

    Examples
    --------
    >>> Family("inner", 5.4, harmonics=2, sidebands=1).lines().round(1).tolist()
    [[5.4, 10.8], [4.4, 9.8], [6.4, 11.8]]
    """

    name: str
    order: float
    harmonics: int = 3
    sidebands: float = 0.0
    slip: float = 0.01

    def lines(self) -> Floats:
        """Return a row of harmonic orders, then rows of lower and upper sidebands if it has any."""
        offsets = [0, -self.sidebands, self.sidebands] if self.sidebands else [0]
        return np.add.outer(offsets, self.order * np.arange(1.0, self.harmonics + 1))


class Scores(NamedTuple):
    """The result of :func:`score_family`. Rows are those of :meth:`Family.lines`.

    Attributes
    ----------
    orders : ndarray of shape (n_slips,)
        The candidate fundamental orders.
    peak : ndarray of shape (n_bands, n_slips, n_rows, n_harmonics)
        The modulation depth in the bin nearest to each harmonic or sideband.
    prominence : ndarray of the same shape
        The power in that bin, divided by the local median power.
    significance : ndarray of the same shape
        The power above the noise floor within the peak's width, in standard deviations of noise.
    depth : ndarray of the same shape
        That excess power, expressed as a modulation depth.

    Examples
    --------
    >>> from vibrolab.signal import order_spectra
    >>> spectra = order_spectra(np.random.default_rng(0).normal(size=12000), 12000, 1800)
    >>> score_family(spectra, Family("inner", 5.4, sidebands=1)).depth.shape
    (11, 21, 3, 3)
    """

    orders: Floats
    peak: Floats
    prominence: Floats
    significance: Floats
    depth: Floats


def list_orders_by_slip(family: Family, steps: int = _SLIP_STEPS) -> Floats:
    """Return the family's orders at each slip, with shape ``(steps, n_rows, n_harmonics)``."""
    slip_factors = 1 + family.slip * np.linspace(-1, 1, steps)
    return slip_factors[:, None, None] * family.lines()


def score_family(spectra: OrderSpectra, family: Family, *, steps: int = _SLIP_STEPS) -> Scores:
    """Score each harmonic and sideband of ``family``, in every band and at every slip.

    One slip factor s applies to the whole series, so harmonic k is evaluated at the order
    ``s * k * order``. Noise peaks seldom satisfy that constraint.

    Parameters
    ----------
    spectra : OrderSpectra
        From :func:`order_spectra`.
    family : Family
        The harmonic series to score.
    steps : int
        The number of slip values to evaluate.

    Returns
    -------
    Scores

    References
    ----------
    Chapters 11 and 12.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> from vibrolab.signal import order_spectra
    >>> spectra = order_spectra(simulate_bearing("outer").samples[0], 12000, 1800)
    >>> results = [score_family(spectra, Family("", order)) for order in (3.585, 5.415)]
    >>> [bool(scores.significance[..., 0].max() > 8) for scores in results]
    [True, False]
    """
    orders = list_orders_by_slip(family, steps)
    peak = spectra.at(spectra.depth, orders)
    prominence = spectra.at(spectra.prominence, orders)
    return Scores(orders[:, 0, 0], peak, prominence, *spectra.around(orders))


def measure_haystack(spectra: OrderSpectra, order: float) -> tuple[Floats, float]:
    """Measure the haystacks (broad peaks) at ``order`` and ``2 * order``.

    A haystack's height is its median power divided by the larger of the medians one order above
    and below. A narrow peak cannot raise a median, and shaft harmonics raise all three equally.

    Returns the geometric mean of the two heights in each band, and the standard error of its
    logarithm for noise.
    """

    def compute_median_power(centre: float, offset: int) -> Floats:
        low, high = offset + centre * np.array(BALL_SKID_RANGE)
        bins = slice(spectra.orders.searchsorted(low), spectra.orders.searchsorted(high, "right"))
        power = np.sort(spectra.depth[:, bins] ** 2)
        n_bins = power.shape[1]
        # np.median has ten times the overhead of this computation.
        return (power[:, (n_bins - 1) // 2] + power[:, n_bins // 2]) / 2 if n_bins else np.zeros(1)

    def compute_height(centre: float) -> Floats:
        floor = np.maximum(compute_median_power(centre, -1), compute_median_power(centre, 1))
        return safe_divide(compute_median_power(centre, 0), floor)

    heights = np.sqrt(compute_height(order) * compute_height(2 * order))
    n_independent_bins = np.ptp(BALL_SKID_RANGE) * order / spectra.resolution
    return heights, float(1 / np.sqrt(n_independent_bins) / np.log(2))
