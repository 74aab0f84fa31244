"""Sources of envelope peaks other than a bearing fault: shafts, the supply and gears."""

import numpy as np

from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._diagnosis.bearing.envelope import N_SCORED_HARMONICS, EnvelopeAnalysis, Fit
from vibrolab.condition._speed.estimation import MAINS_HZ, MAINS_TOLERANCE
from vibrolab.signal import RELATIVE_PEAK_HALF_WIDTH

_MAX_SUBHARMONIC = 12  # a peak is tested as up to this harmonic of a slower series
_SIDEBAND_HALF_WIDTH_ORDERS = 1.2  # includes the first sideband
CLUSTER_HALF_WIDTH_ORDERS = 0.12  # the spread of a rattling rotor's peaks
_MAX_LEAKAGE_FRACTION = 0.15  # of a peak's depth
_MIN_TEETH = 10  # on a gear that carries power; fewer would be undercut
_SERIES_TOLERANCE_BINS = 1 / 8  # several harmonics give a more precise frequency than one
_MAX_MOTOR_SLIP = 0.07  # of an induction motor; the smallest slip the most
_MIN_SHAFT_SERIES_RATIO = 0.5  # RMS depth of a shaft's other harmonics, over the matched ones'

MAINS_CODES = (Code.MAINS, Code.MAINS_HARMONIC)
DRIVE_CODES = (Code.GEAR_SIDEBANDS, Code.OTHER_SHAFT, Code.INVERTER)


def find_slower_series(
    analysis: EnvelopeAnalysis, fit: Fit, *, allow_decaying: bool = True
) -> float | None:
    """Return the order of a slower series, if the fit's peaks are only some of its harmonics."""
    slowest = None
    for k in range(2, _MAX_SUBHARMONIC + 1):
        if fit.order / k < 2 * analysis.spectra.resolution:
            break
        orders = fit.order / k * np.arange(1, N_SCORED_HARMONICS * k + 1)
        # Each row ends with one of the fit's harmonics.
        rows = analysis.spectra.around(orders)[1][fit.band].reshape(N_SCORED_HARMONICS, k)
        min_depth = analysis.thresholds.subharmonic_ratio * rows[:, -1].mean()
        is_uniform = rows[1:, :-1].mean(axis=0).min() > min_depth
        if is_uniform or (allow_decaying and rows[0].argmin() == k - 1):
            slowest = fit.order / k
    return slowest


def _find_deeper_neighbour(
    analysis: EnvelopeAnalysis, fit: Fit, half_width: float, fraction: float
) -> float | None:
    """Return a nearby peak's order, if the first harmonic has under ``fraction`` of its depth."""
    orders = analysis.spectra.orders
    near = orders[(abs(orders - fit.order) <= half_width) & (orders > fit.order / 2)]
    depths = analysis.spectra.around(np.append(near, fit.order))[1][fit.band]
    return float(near[depths[:-1].argmax()]) if depths[-1] < fraction * depths.max() else None


def _match_mains(analysis: EnvelopeAnalysis, order: float) -> Finding | None:
    """Return the mains harmonic that lies at ``order``, or is a deeper peak beside it."""

    def get_depth(at_order: float) -> float:
        return float(analysis.spectra.at(analysis.spectra.depth, at_order).max())

    tolerance = _SERIES_TOLERANCE_BINS * analysis.spectra.resolution + MAINS_TOLERANCE * order
    for mains_hz in [analysis.machine.mains] if analysis.machine.mains else MAINS_HZ:
        first = mains_hz / analysis.shaft_frequency_hz
        multiple = round(order / first)
        distance = abs(order - multiple * first)
        is_near = distance <= 2 * RELATIVE_PEAK_HALF_WIDTH * order
        is_beside = is_near and get_depth(multiple * first) >= get_depth(order)
        # Magnetic forces pulse twice per cycle, and a rectifier six times. Any other harmonic
        # requires a strong first or second one.
        has_fundamental = max(get_depth(first), get_depth(2 * first)) >= analysis.depth_threshold
        is_likely = multiple in (1, 2, 6) or has_fundamental
        if multiple and (distance <= tolerance or is_beside) and is_likely:
            return Finding(Code.MAINS if multiple == 1 else Code.MAINS_HARMONIC, multiple=multiple)
    return None


def match_mating_gear(analysis: EnvelopeAnalysis, order: float) -> Finding | None:
    """Return the mating gear at ``order``. With N teeth it has order teeth / N, and no slip."""
    teeth = analysis.machine.teeth or 0
    mate = round(teeth / order)
    if mate >= _MIN_TEETH and abs(order - teeth / mate) <= analysis.get_order_tolerance(order):
        return Finding(Code.GEAR_SIDEBANDS, teeth=mate)
    return None


def match_other_shaft(analysis: EnvelopeAnalysis, fit: Fit) -> Finding | None:
    """Return a second shaft whose harmonics include the fit's, and are as deep between them."""
    for shaft_hz in analysis.speed.other_shafts_hz:
        shaft_order = shaft_hz / analysis.shaft_frequency_hz
        multiple = max(1, round(fit.order / shaft_order))
        tolerance = analysis.spectra.resolution / 2 + RELATIVE_PEAK_HALF_WIDTH * fit.order
        if abs(fit.order - multiple * shaft_order) > tolerance:
            continue
        orders = shaft_order * np.arange(1, N_SCORED_HARMONICS * multiple + 1)
        squares = analysis.spectra.around(orders)[1][fit.band] ** 2
        matched = squares[multiple - 1 :: multiple].mean()
        others = np.delete(squares, np.s_[multiple - 1 :: multiple])
        # Below the shaft speed, only the cage has a frequency, and it makes no such tone.
        if fit.order < 1 or multiple == 1 or others.mean() > _MIN_SHAFT_SERIES_RATIO**2 * matched:
            return Finding(Code.OTHER_SHAFT, frequency_hz=shaft_hz)
    return None


def match_inverter(prewhitened: EnvelopeAnalysis, fit: Fit) -> Finding | None:
    """Return the inverter, if a raw fit lies at twice its frequency and comes only from tones.

    With p poles and the slip s, that is the order ``p / (1 - s)``. A switching frequency's
    sidebands are a few tones, which pre-whitening removes; it keeps a fault's impacts.
    """
    n_poles = 2 * int(fit.order / 2)
    is_supply = 0 < 1 - n_poles / fit.order <= _MAX_MOTOR_SLIP
    harmonics = fit.order * np.arange(1, N_SCORED_HARMONICS + 1)
    depth = np.median(prewhitened.spectra.around(harmonics)[1][fit.band])
    if is_supply and depth < prewhitened.depth_threshold:
        return Finding(Code.INVERTER, frequency_hz=fit.order * prewhitened.shaft_frequency_hz / 2)
    return None


def identify_source(analysis: EnvelopeAnalysis, order: float) -> Finding | None:
    """Return the known source, other than a bearing, that has a peak at ``order``."""
    if not analysis.is_shaft_harmonic(order):
        return _match_mains(analysis, order) or match_mating_gear(analysis, order)
    codes = {analysis.machine.teeth: Code.GEAR_MESH, analysis.machine.blades: Code.BLADE_PASS}
    return Finding(codes.get(round(order), Code.SHAFT_HARMONIC), multiple=round(order))


def find_interference(
    analysis: EnvelopeAnalysis, raw: EnvelopeAnalysis, fit: Fit, n_sidebands: int, allow_shaft: bool
) -> Finding | None:
    """Return the source that explains a fit's peaks better than a bearing fault does.

    If ``allow_shaft``, coinciding with a shaft harmonic does not count as interference.
    """
    carrier_ratio = analysis.thresholds.carrier_ratio
    for order in (
        find_slower_series(analysis, fit),
        find_slower_series(raw, fit, allow_decaying=False),
        # Amplitude-modulated impacts have no sideband that is deeper than their carrier.
        _find_deeper_neighbour(analysis, fit, _SIDEBAND_HALF_WIDTH_ORDERS, carrier_ratio),
        # Pre-whitening can amplify the leakage of another peak.
        _find_deeper_neighbour(raw, fit, CLUSTER_HALF_WIDTH_ORDERS, _MAX_LEAKAGE_FRACTION),
    ):
        if order:
            unknown = Finding(Code.OTHER_SERIES, frequency_hz=order * analysis.shaft_frequency_hz)
            return identify_source(analysis, order) or unknown
    source = identify_source(analysis, fit.order)
    if allow_shaft and source and source.code is Code.SHAFT_HARMONIC:
        source = _match_mains(analysis, fit.order)
    if source and source.code in MAINS_CODES and n_sidebands == 2 * N_SCORED_HARMONICS:
        return None  # the shaft does not modulate the mains
    return source
