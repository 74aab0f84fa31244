"""Detectors that score the evidence for a fault in each part of a bearing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._diagnosis.bearing.envelope import (
    MAX_SLIP,
    MIN_IMPACT_HARMONICS,
    MIN_SIGNIFICANCE,
    N_SCORED_HARMONICS,
    EnvelopeAnalysis,
    Fit,
    find_best_fit,
)
from vibrolab.condition._diagnosis.bearing.interference import (
    CLUSTER_HALF_WIDTH_ORDERS,
    find_interference,
    find_slower_series,
    identify_source,
    match_inverter,
    match_mating_gear,
    match_other_shaft,
)
from vibrolab.signal import (
    BALL_SKID_RANGE,
    RELATIVE_PEAK_HALF_WIDTH,
    Family,
    FaultOrders,
    Spectrum,
    measure_haystack,
)

N_CAGE_HARMONICS = 12  # a ball modulates smoothly at the cage frequency; only impacts have more
_N_REPORTED_HARMONICS = 4  # with three intervals between them
_SELECTION_MARGIN = 3  # standard errors, which the best of about 30 bands gains by chance
_MIN_SIDEBANDS = {"inner": 3, "ball": 1}  # of six
_MIN_INNER_ORDER = 4.2  # 0.6 times seven balls, the fewest that are common
_MIN_RAW_HAYSTACK_RATIO = 1.1  # below it, the haystack may be an artefact of pre-whitening
_MIN_SEARCHED_ORDER = 0.7  # a shaft that is slower than stated is still above it
_MAX_REPORTED_SERIES = 3
_LEAKAGE_WIDTH_SLIPS = 3  # on each side of a peak; other peaks within it are leakage


@dataclass(frozen=True, eq=False)
class Evidence:
    """The strongest evidence for a fault in one part of a bearing.

    Attributes
    ----------
    part : str
        "inner", "outer", "ball" or "cage"; or the source of another harmonic series.
    strength : float
        1 or more if the peaks are both significant and deep enough to count as damage.
    frequency : float
        The fault frequency that fits best, in Hz.
    band : (float, float)
        The band that was demodulated, in Hz.
    prewhitened : bool
        Whether the signal was pre-whitened first.
    harmonics : list of float
        The significant harmonics, in Hz.
    sidebands : list of float
        The significant sidebands, in Hz.
    depth : float
        The harmonics' median modulation depth; see :class:`vibrolab.signal.OrderSpectra`.
    spectrum : Spectrum
        That band's squared-envelope spectrum, as depths.
    sign : str
        "lines" (spectral peaks). For a ball, also "swell" (amplitude modulation at the cage
        frequency) or "hump" (a haystack, or raised noise floor, around the ball frequency).
    interference : Finding or None
        The source that explains the peaks better, if there is one. The strength is then 0.
    bearing : str
        The bearing's name, if the machine has several.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> from vibrolab.condition import diagnose
    >>> result = diagnose(simulate_bearing("inner"), orders="6205")
    >>> round(result.evidence[0].frequency)
    162
    """

    part: str
    strength: float
    frequency: float
    band: tuple[float, float]
    prewhitened: bool
    harmonics: list[float]
    sidebands: list[float]
    depth: float
    spectrum: Spectrum = field(repr=False)
    sign: str = "lines"
    interference: Finding | None = None
    bearing: str = ""

    @property
    def rival(self) -> str:
        """The ``interference`` as text, or ""."""
        return str(self.interference or "")

    @property
    def sort_key(self) -> tuple[int, float, bool]:
        """The rank of this evidence. Harmonics rank first: the cage modulates a race defect too."""
        tier = 0 if self.strength < 1 else 2 if self.sign == "lines" else 1
        # A race's sidebands can coincide with the ball's harmonics, so halve a ball's strength.
        divisor = 2 if tier == 2 and self.part == "ball" else 1
        return tier, self.strength / divisor, self.interference is not None


def _compute_contrast(analysis: EnvelopeAnalysis, fit: Fit) -> float:
    """Return the mean depth of four harmonics, over that of their weakest pair of sidebands.

    Impacts at the fit's frequency make only weaker sidebands. A rotor that rattles in a healthy
    bearing makes similar peaks at every order, and so has a contrast of 1 or less.
    """
    harmonics = fit.order * np.arange(1, _N_REPORTED_HARMONICS + 1)
    step = analysis.spectra.orders[1]
    cluster = np.arange(-CLUSTER_HALF_WIDTH_ORDERS, CLUSTER_HALF_WIDTH_ORDERS, step)
    levels = []
    max_offset = max(1, int((fit.order + 0.5) / 2))  # in whole orders, to the next harmonic
    for k in range(1, max_offset + 1):
        pairs = np.column_stack([harmonics[:-1] + k, harmonics[1:] - k])
        depths = analysis.spectra.around(pairs[..., None] + cluster)[1][fit.band]
        levels.append(np.median(depths.max(axis=(1, 2))))
    return float(analysis.spectra.around(harmonics)[1][fit.band].mean() / max(min(levels), 1e-9))


def _build_evidence(analysis: EnvelopeAnalysis, family: Family, fit: Fit) -> Evidence:
    """Convert a fit to hertz, and list its significant harmonics and sidebands."""
    spectra = analysis.spectra
    spacing = fit.order / family.order * family.sidebands
    orders = Family(family.name, fit.order, _N_REPORTED_HARMONICS, spacing).lines()
    is_significant = spectra.around(orders)[0][fit.band] >= MIN_SIGNIFICANCE
    frequencies_hz = (analysis.shaft_frequency_hz * orders).round(2)
    sidebands = frequencies_hz[1:, :N_SCORED_HARMONICS][is_significant[1:, :N_SCORED_HARMONICS]]
    depths = spectra.depth[fit.band].copy()
    low, high = spectra.bands[fit.band].round().tolist()
    return Evidence(
        part=family.name,
        strength=fit.strength,
        frequency=analysis.shaft_frequency_hz * fit.order,
        band=(low, high),
        prewhitened=analysis.prewhitened,
        harmonics=frequencies_hz[0][is_significant[0]].tolist(),
        sidebands=sorted(sidebands.tolist()),
        depth=fit.depth,
        spectrum=Spectrum(analysis.shaft_frequency_hz * spectra.orders, depths),
    )


def _build_fault_series(part: str, orders: FaultOrders, speed_error: float) -> Family:
    """Return the series of a defect in ``part``. Passing through the load zone adds sidebands."""
    sidebands = {"inner": 1.0, "ball": orders.cage}.get(part, 0.0)
    harmonics = N_CAGE_HARMONICS if part == "cage" else N_SCORED_HARMONICS
    slip = MAX_SLIP[part] + 2 * speed_error
    return Family(part, getattr(orders, part), harmonics, sidebands, slip)


def _detect_series(analysis: EnvelopeAnalysis, raw: EnvelopeAnalysis, family: Family) -> Evidence:
    """Score a part's harmonic series, and reject it if another source explains it better."""
    thresholds = analysis.thresholds
    distance = abs(family.order - max(1, round(family.order)))
    tolerance = analysis.spectra.resolution + 2 * analysis.speed.relative_error * family.order
    is_beside_shaft = analysis.speed.is_measured and distance <= tolerance
    if is_beside_shaft:  # its frequency cannot separate it from a shaft harmonic: require impacts
        family = family._replace(harmonics=max(family.harmonics, MIN_IMPACT_HARMONICS))
    # No real cage fault was available, and other faults also make peaks at cage harmonics.
    factors = {"cage": 2, "outer": thresholds.outer_depth_factor} if analysis.prewhitened else {}
    depth = analysis.depth_threshold * factors.get(family.name, 1)
    fit = find_best_fit(analysis, family, depth, skip_shaft=not is_beside_shaft)
    evidence = _build_evidence(analysis, family, fit)
    if fit.strength < thresholds.min_checked_strength:
        return evidence
    if len(evidence.harmonics) < 2:
        return replace(evidence, strength=thresholds.min_checked_strength)
    if family.name == "cage":
        first_two = analysis.spectra.around(fit.order * np.arange(1, 3))[1][fit.band]
        is_impulsive = fit.depth >= thresholds.carrier_ratio * first_two.max()
        return evidence if is_impulsive else _reject(evidence, Finding(Code.BALL_MODULATION))
    allow_shaft = is_beside_shaft and family.name != "ball"  # a ball has two other detectors
    if source := find_interference(analysis, raw, fit, len(evidence.sidebands), allow_shaft):
        return _reject(evidence, source)
    contrast = _compute_contrast(analysis, fit)
    if contrast < 1:
        return _reject(evidence, Finding(Code.EVERY_ORDER))
    # A defect that rotates passes through the load zone, unless the load is purely axial.
    lacks_sidebands = len(evidence.sidebands) < _MIN_SIDEBANDS.get(family.name, 0)
    if contrast < thresholds.min_contrast or lacks_sidebands:
        fit = find_best_fit(analysis, family, 2 * depth, skip_shaft=not is_beside_shaft)
        return _build_evidence(analysis, family, fit)
    return evidence


def _reject(evidence: Evidence, interference: Finding) -> Evidence:
    return replace(evidence, strength=0.0, interference=interference)


def _detect_cage_modulation(
    prewhitened: EnvelopeAnalysis, raw: EnvelopeAnalysis, ball: Family, cage: Family
) -> Evidence:
    """Score a damaged ball, which enters the load zone once or twice per cage revolution.

    Pre-whitening can create modulation in an exactly periodic signal, so ``raw`` must show it too.
    """
    depth = raw.thresholds.cage_modulation_depth
    candidates = []
    for multiple in (1, 2):
        family = cage._replace(order=multiple * cage.order, harmonics=1, slip=ball.slip)
        fit = find_best_fit(prewhitened, family, depth)
        raw_fit = find_best_fit(raw, family._replace(order=fit.order, slip=0), depth / 2)
        fit = fit._replace(strength=min(fit.strength, raw_fit.strength))
        evidence = _build_evidence(prewhitened, family, fit)
        candidates.append(replace(evidence, part="ball", sign="swell"))
    return max(candidates, key=lambda evidence: evidence.sort_key)


def _detect_haystack(analysis: EnvelopeAnalysis, raw: EnvelopeAnalysis, ball: Family) -> Evidence:
    """Score a ball that skids and tumbles, and so strikes at its frequency only on average."""
    ratios, error = measure_haystack(analysis.spectra, ball.order)
    is_confirmed = measure_haystack(raw.spectra, ball.order)[0] > _MIN_RAW_HAYSTACK_RATIO
    # The leakage of another series' deep peak would raise the noise floor too.
    half_width = (1 - BALL_SKID_RANGE[0]) * ball.order + analysis.spectra.resolution
    is_near = abs(analysis.spectra.orders - ball.order) < half_width
    peak_depths = analysis.spectra.depth[:, is_near].max(axis=1, initial=0)
    is_foreign = is_near & ~raw.is_shaft_harmonic(raw.spectra.orders)
    raw_depths = raw.spectra.depth[:, is_foreign].max(axis=1, initial=0)
    is_smooth = (peak_depths < 2 * analysis.depth_threshold) & (
        raw_depths < 2 * raw.depth_threshold
    )
    ratios = ratios * (analysis.is_usable & is_confirmed & is_smooth)
    band = int(ratios.argmax())
    log_threshold = np.log(analysis.thresholds.haystack_ratio) + _SELECTION_MARGIN * error
    strength = np.log(max(1.0, ratios[band])) / log_threshold
    depth = analysis.spectra.around(ball.order)[1][band]
    fit = Fit(band, ball.order, float(strength), float(depth))
    return replace(_build_evidence(analysis, ball, fit), sign="hump")


def _reject_drive(
    raw: EnvelopeAnalysis, prewhitened: EnvelopeAnalysis, evidence: Evidence
) -> Evidence:
    """Reject evidence that a gear, a second shaft or an inverter explains."""
    if evidence.strength < raw.thresholds.min_checked_strength or evidence.sign == "hump":
        return evidence  # a haystack has no exact frequency
    order = evidence.frequency / raw.shaft_frequency_hz
    analysis = prewhitened if evidence.prewhitened else raw
    band = int(abs(raw.spectra.bands - evidence.band).sum(axis=1).argmin())
    fit = Fit(band, order, evidence.strength, evidence.depth)
    source = match_mating_gear(raw, order) or match_other_shaft(analysis, fit)
    if evidence.sign == "swell":  # it is also tested at twice the cage frequency
        source = source or match_mating_gear(raw, order / 2)
    elif not evidence.prewhitened:
        source = source or match_inverter(prewhitened, fit)
    return _reject(evidence, source) if source else evidence


def _collect_part_evidence(
    raw: EnvelopeAnalysis, prewhitened: EnvelopeAnalysis, orders: FaultOrders
) -> Iterator[Evidence]:
    series = {p: _build_fault_series(p, orders, raw.speed.relative_error) for p in orders._fields}
    for part, family in series.items():
        candidates = [_detect_series(analysis, raw, family) for analysis in (raw, prewhitened)]
        if part == "ball":
            candidates.append(_detect_cage_modulation(prewhitened, raw, family, series["cage"]))
            candidates.append(_detect_haystack(prewhitened, raw, family))
        checked = [_reject_drive(raw, prewhitened, evidence) for evidence in candidates]
        yield max(checked, key=lambda evidence: evidence.sort_key)


def collect_evidence(raw: EnvelopeAnalysis, prewhitened: EnvelopeAnalysis) -> list[Evidence]:
    """Return the strongest evidence for each part of each bearing, the most likely first."""
    bearings = raw.machine.bearing_orders
    strongest = [
        replace(evidence, bearing=name if len(bearings) > 1 else "")
        for name, orders in bearings.items()
        for evidence in _collect_part_evidence(raw, prewhitened, orders)
    ]
    return sorted(strongest, key=lambda evidence: evidence.sort_key, reverse=True)


def detect_race_pattern(
    raw: EnvelopeAnalysis, prewhitened: EnvelopeAnalysis, order: float
) -> Evidence:
    """Score a series of unknown origin as a race defect, as a bearing's own series is scored.

    With N balls the outer race is near 0.4 N orders, and the inner near 0.6 N, with 1x sidebands.
    """
    family = Family("outer", order, N_SCORED_HARMONICS, 1.0, RELATIVE_PEAK_HALF_WIDTH)
    candidates = [_detect_series(analysis, raw, family) for analysis in (raw, prewhitened)]
    checked = [_reject_drive(raw, prewhitened, evidence) for evidence in candidates]
    best = max(checked, key=lambda evidence: evidence.sort_key)
    is_inner = order >= _MIN_INNER_ORDER and len(best.sidebands) > 1
    return replace(best, part="inner") if is_inner else best


def _match_part(analysis: EnvelopeAnalysis, order: float) -> str:
    margin = 2 * analysis.speed.relative_error
    for orders in analysis.machine.bearing_orders.values():
        for part, fault_order in orders._asdict().items():
            if abs(order / fault_order - 1) <= MAX_SLIP[part] + margin:
                return part
    return ""


def find_series(analysis: EnvelopeAnalysis, prewhitened: EnvelopeAnalysis) -> list[Evidence]:
    """Return the series of the deepest peaks. Each ``part`` is the source, or "" if unknown."""
    orders = analysis.spectra.orders
    orders = orders[(orders > _MIN_SEARCHED_ORDER) & (orders < orders[-1] / N_SCORED_HARMONICS)]
    significance, depth = analysis.spectra.around(orders)
    depths = (depth * (significance >= MIN_SIGNIFICANCE) * analysis.is_usable[:, None]).max(axis=0)
    series: list[Evidence] = []
    while len(series) < _MAX_REPORTED_SERIES and depths.max(initial=0) >= analysis.depth_threshold:
        order = orders[depths.argmax()]
        slip = max(RELATIVE_PEAK_HALF_WIDTH, analysis.spectra.resolution / order)
        fit = find_best_fit(analysis, Family("", order, slip=slip), analysis.depth_threshold)
        if fit.strength >= 1:
            fit = fit._replace(order=find_slower_series(analysis, fit) or fit.order)
            source = identify_source(analysis, fit.order) or match_inverter(prewhitened, fit)
            name = str(source or _match_part(analysis, fit.order))
            series.append(_build_evidence(analysis, Family(name, fit.order), fit))
        nearest = np.maximum(1, np.rint(orders / fit.order)) if fit.strength >= 1 else 1
        leakage_width = _LEAKAGE_WIDTH_SLIPS * slip * np.maximum(orders, order)
        depths[abs(orders - nearest * fit.order) <= leakage_width] = 0
    return series
