"""Envelope spectra in orders, and fitting a harmonic series to them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Array, Floats
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._diagnosis.bearing.thresholds import BearingThresholds
from vibrolab.condition._speed.estimation import Speed
from vibrolab.signal import (
    RELATIVE_PEAK_HALF_WIDTH,
    Family,
    OrderSpectra,
    order_spectra,
    score_family,
)

MIN_SIGNIFICANCE = 8  # standard deviations of noise, as thousands of bins are searched
MAX_SLIP = {"inner": 0.012, "outer": 0.012, "ball": 0.022, "cage": 0.012}
_SLIP_STEP = 0.0005  # relative spacing of the slips that are tried
N_SCORED_HARMONICS = 3  # a single peak may have any source, and slip smears higher ones
MIN_IMPACT_HARMONICS = 5  # passing blades or lobes make only the first few
_MIN_BANDWIDTH_ORDERS = 10  # an envelope varies no faster than its band is wide
_PEAK_TOLERANCE_BINS = 1 / 4  # the precision of a clear peak's frequency
_DEFAULT_FAULT_ORDER = 7  # with no bearing given; three harmonics then reach to order 12


class Fit(NamedTuple):
    """The band and the order at which a harmonic series fits best."""

    band: int
    order: float
    strength: float
    depth: float


@dataclass(frozen=True, eq=False)
class EnvelopeAnalysis:
    """A signal's raw or pre-whitened envelope spectra, with its speed, machine and thresholds."""

    spectra: OrderSpectra
    prewhitened: bool
    is_usable: Array  # for each band: whether it is wide, and holds more than rounding error
    speed: Speed
    machine: Machine
    thresholds: BearingThresholds

    @property
    def shaft_frequency_hz(self) -> float:
        """The shaft's frequency, in Hz."""
        return self.speed.rpm / 60

    @property
    def depth_threshold(self) -> float:
        """The depth that counts as damage."""
        return self.thresholds.prewhitened_depth if self.prewhitened else self.thresholds.raw_depth

    def get_order_tolerance(self, order: Floats | float) -> Floats | float:
        """Return the distance in orders within which a peak matches ``order``."""
        peak_tolerance = _PEAK_TOLERANCE_BINS * self.spectra.resolution
        return peak_tolerance + 2 * self.speed.relative_error * order

    def is_shaft_harmonic(self, order: Floats | float) -> Array:
        """Return whether ``order`` is a harmonic of the measured speed."""
        is_integer = abs(order - np.maximum(1, np.rint(order))) <= self.get_order_tolerance(order)
        return is_integer & self.speed.is_measured


def analyse_envelopes(
    x: Floats, fs: float, speed: Speed, machine: Machine, thresholds: BearingThresholds
) -> tuple[EnvelopeAnalysis, EnvelopeAnalysis]:
    """Compute a signal's envelope spectra: raw, and pre-whitened."""
    fault_order = max(map(max, machine.bearing_orders.values()), default=_DEFAULT_FAULT_ORDER)
    max_order = (MIN_IMPACT_HARMONICS + 0.5) * fault_order
    raw, prewhitened = (
        order_spectra(x, fs, speed.rpm, prewhiten=flag, max_order=max_order, steady=speed.is_steady)
        for flag in (False, True)
    )
    quantization_rms = np.diff(np.unique(x)).min(initial=np.inf) / np.sqrt(12)
    is_wide = np.ptp(raw.bands, axis=1) >= _MIN_BANDWIDTH_ORDERS * speed.rpm / 60
    is_usable = is_wide & (raw.rms >= quantization_rms)
    return (
        EnvelopeAnalysis(raw, False, is_usable, speed, machine, thresholds),
        EnvelopeAnalysis(prewhitened, True, is_usable, speed, machine, thresholds),
    )


def find_best_fit(
    analysis: EnvelopeAnalysis, family: Family, depth_threshold: float, *, skip_shaft: bool = False
) -> Fit:
    """Find the band and the slip at which a series' harmonics are strongest.

    A peak's strength is the lesser of its significance / 8 and its depth / ``depth_threshold``. The
    first harmonic and half of the others must be strong: one peak may belong to another series.
    """
    steps = 2 * round(family.slip / _SLIP_STEP) + 1
    scores = score_family(analysis.spectra, family._replace(sidebands=0), steps=steps)
    ratios = np.minimum(scores.significance / MIN_SIGNIFICANCE, scores.depth / depth_threshold)
    peak_strengths = ratios[:, :, 0].clip(0)
    strength = peak_strengths[..., 0] * analysis.is_usable[:, None]
    if family.harmonics > 1:
        others = np.sort(peak_strengths[..., 1:])[..., (family.harmonics - 1) // 2]
        strength = np.minimum(strength, others)
    allowed = strength * ~(analysis.is_shaft_harmonic(scores.orders) & skip_shaft)
    band, slip = np.unravel_index(allowed.argmax(), allowed.shape)
    # The scoring window is wide, so many slips tie. The most prominent peaks select one.
    is_close = abs(scores.orders / scores.orders[slip] - 1) <= RELATIVE_PEAK_HALF_WIDTH
    height = np.log1p(scores.prominence[band, :, 0]).sum(axis=-1)
    exact = (height * is_close).argmax() if height.any() else slip
    depth = np.median(scores.depth[band, slip, 0])
    # If the strength there is low, the window only covered the leakage of other peaks.
    best_strength = min(allowed.max(), 2 * strength[band, exact])
    return Fit(int(band), float(scores.orders[exact]), float(best_strength), float(depth))
