"""The bearing decision for one channel: the ordered rules in ``RULES``, at the end of this file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding, has_code, render_findings
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.signal_quality import count_clipped
from vibrolab.condition._core.steady_state import SteadySegment
from vibrolab.condition._core.text_result import Part, TextResult
from vibrolab.condition._diagnosis.bearing.detectors import (
    Evidence,
    collect_evidence,
    detect_race_pattern,
    find_series,
)
from vibrolab.condition._diagnosis.bearing.envelope import MAX_SLIP, analyse_envelopes
from vibrolab.condition._diagnosis.bearing.interference import DRIVE_CODES, MAINS_CODES
from vibrolab.condition._diagnosis.bearing.thresholds import BearingThresholds
from vibrolab.condition._speed.estimation import NOMINAL_TOLERANCE, Speed, frame_spectrum, is_mains
from vibrolab.condition._speed.profile import SpeedProfile
from vibrolab.recordings import Recording, is_pulse_train
from vibrolab.signal import (
    FAULT_ABBREVIATIONS,
    FaultOrders,
    envelope,
    find_spectrum_peaks,
    kurtosis,
    prewhiten,
)

MIN_REVOLUTIONS = 12  # resolves 1/12 order, which separates race frequencies from shaft harmonics
_MIN_SHORT_REVOLUTIONS = 5  # with fewer, even the races' frequencies are not resolved
_MAX_SEGMENT_REVOLUTIONS = 600  # a longer signal is split, since the speed drifts less in a segment
_MIN_SAMPLES_PER_IMPACT = 8  # so that the spectrum has four harmonics of the fastest fault
_N_IMPACT_BLOCKS = 8  # a machine's own impacts recur in several of them
_HAYSTACK_MULTIPLES = np.array([1, 2])  # of the ball frequency


@dataclass(frozen=True, eq=False)
class Diagnosis(TextResult):
    """The verdict on a bearing, and its evidence.

    Attributes
    ----------
    fault : str or None
        "inner", "outer", "ball", "cage", "none" or "inconclusive"; None if no bearing was given.
        "none" means that no evidence of these faults was found, not that the bearing is healthy.
    bearing_findings : list of Finding
        The data from which ``reason`` is rendered.
    evidence : list of Evidence
        One for each part, the most likely first; empty if the signal could not be analysed.
    needed_seconds : float or None
        The minimum duration, if the recording was too short.
    fs : float or None
        The sampling rate.
    quality_findings : list of Finding
        The data from which ``warnings`` is rendered.
    families : list of Evidence
        If no part is named, the strong harmonic series in the envelope spectrum. One whose ``part``
        is "" is unexplained.
    suspected : str or None
        If no bearing was given, "inner" or "outer" where the peaks have that race's pattern.
    is_analysed : bool
        False if the signal could not be analysed at all.

    Examples
    --------
    >>> from vibrolab.condition import diagnose
    >>> diagnose(np.sin(np.arange(1200)), 12000, 1800, "6205").needed_seconds
    0.4
    """

    fault: str | None
    bearing_findings: list[Finding]
    evidence: list[Evidence] = field(default_factory=list)
    needed_seconds: float | None = None
    fs: float | None = None
    quality_findings: list[Finding] = field(default_factory=list)
    families: list[Evidence] = field(default_factory=list)
    suspected: str | None = None
    is_analysed: bool = True

    @property
    def reason(self) -> str:
        """The reason for the verdict, in one or two sentences."""
        return render_findings(self.bearing_findings)

    @property
    def warnings(self) -> list[str]:
        """The channel's signal-quality warnings; see :class:`Quality`."""
        return list(map(str, self.quality_findings))

    @property
    def is_named(self) -> bool:
        """Whether a part was named."""
        return self.fault in FaultOrders._fields

    @property
    def weight(self) -> tuple[object, ...]:
        """A sort key: a named part outranks "inconclusive", which outranks "none"."""
        best = self.evidence[0].sort_key if self.evidence else ()
        is_doubtful = self.fault == "inconclusive"
        return self.is_named, bool(self.suspected), is_doubtful, best, len(self.families)

    def parts(self) -> list[Part]:
        """The verdict, its reason and the warnings."""
        return [f"{self.fault or 'Not judged'}: {self.reason}", *self.warnings]


class ChannelCase(NamedTuple):
    """The input of the decision. ``x`` is the steady segment, or the angle-resampled signal."""

    x: Floats
    fs: float
    channel: Recording
    segment: SteadySegment
    speed: Speed
    profile: SpeedProfile | None
    machine: Machine
    thresholds: BearingThresholds
    defects: list[Finding]  # of the signal, such as clipping


class _SegmentCase:
    """One segment of a channel, with its envelope spectra and the evidence in them."""

    def __init__(self, x: Floats, case: ChannelCase) -> None:
        self.x = x
        self.speed = case.speed
        self.orders = case.machine.orders
        self.thresholds = case.thresholds
        self.analyses = analyse_envelopes(x, case.fs, case.speed, case.machine, case.thresholds)
        self.evidence = collect_evidence(*self.analyses)

    @cached_property
    def series(self) -> list[Evidence]:
        raw, prewhitened = self.analyses
        return find_series(prewhitened, prewhitened) or find_series(raw, prewhitened)

    def conclude(self, fault: str | None, *findings: Finding) -> Diagnosis:
        return Diagnosis(fault, list(findings), self.evidence, families=self.series)


def _describe_evidence(evidence: Evidence) -> Finding:
    band_code = Code.PREWHITENED_BAND if evidence.prewhitened else Code.RAW_BAND
    harmonics_code = Code.HARMONICS_WITH_SIDEBANDS if evidence.sidebands else Code.HARMONICS
    codes = {"lines": harmonics_code, "swell": Code.CAGE_MODULATION, "hump": Code.HAYSTACK}
    return Finding(
        codes[evidence.sign],
        frequency_hz=evidence.frequency,
        term=FAULT_ABBREVIATIONS[evidence.part],
        n_harmonics=len(evidence.harmonics),
        n_sidebands=len(evidence.sidebands),
        band=Finding(band_code, low_hz=evidence.band[0], high_hz=evidence.band[1]),
    )


def _abstain(code: Code, **values: object) -> Diagnosis:
    return Diagnosis("inconclusive", [Finding(code, **values)], is_analysed=False)


def _require_steady_segment(case: ChannelCase) -> Diagnosis | None:
    return None if case.profile or case.segment.is_steady else _abstain(Code.NO_STEADY_SEGMENT)


def _require_known_speed(case: ChannelCase) -> Diagnosis | None:
    is_known = case.speed.is_in_range or case.speed.is_measured
    return None if is_known else _abstain(Code.SPEED_UNCERTAIN)


def _require_sampling_rate(case: ChannelCase) -> Diagnosis | None:
    fault_order = max(map(max, case.machine.bearing_orders.values()), default=1)
    min_fs = _MIN_SAMPLES_PER_IMPACT * fault_order * (case.speed.rpm / 60)
    return _abstain(Code.RATE_TOO_LOW, min_fs=min_fs, fs=case.fs) if case.fs < min_fs else None


def _count_revolutions(case: ChannelCase) -> float:
    return case.speed.rpm / 60 * case.x.size / case.fs * (1 + 2 * case.speed.relative_error)


def _report_too_short(case: ChannelCase) -> Diagnosis:
    needed_s = float(np.ceil(100 * (MIN_REVOLUTIONS * 60 / case.speed.rpm) - 1e-9) / 100)
    too_short = _abstain(Code.TOO_SHORT, duration_s=case.x.size / case.fs, min_duration_s=needed_s)
    return replace(too_short, needed_seconds=needed_s)


def _require_duration(case: ChannelCase) -> Diagnosis | None:
    return _report_too_short(case) if _count_revolutions(case) < _MIN_SHORT_REVOLUTIONS else None


def _require_vibration(case: ChannelCase) -> Diagnosis | None:
    if case.x.min() == case.x.max():
        return _abstain(Code.SILENT_CHANNEL)
    return _abstain(Code.PULSE_TRAIN) if is_pulse_train(case.x) else None


def _suspect_race_from_pattern(case: _SegmentCase) -> Diagnosis | None:
    """With no geometry, a series between the shaft's harmonics may be a race's."""
    shaft_hz = case.speed.rpm / 60
    for series in [] if case.orders else case.series:
        order = series.frequency / shaft_hz
        if series.part or order < case.thresholds.min_fault_order:
            continue
        evidence = detect_race_pattern(*case.analyses, order)
        if evidence.strength >= 1:
            values = {"part": evidence.part, "order": order, **_describe_evidence(evidence).values}
            diagnosis = case.conclude(None, Finding(Code.BEARING_SUSPECTED, **values))
            return replace(diagnosis, suspected=evidence.part)
    return None


def _name_damaged_part(case: _SegmentCase) -> Diagnosis | None:
    if not case.evidence or case.evidence[0].strength < 1:
        return None
    best, *others = case.evidence
    strong = [e for e in others if e.strength >= case.thresholds.min_weak_strength]
    races = [e for e in strong if e.bearing == best.bearing and e.part in ("inner", "outer")]
    # The cage may modulate a race defect too, so indirect evidence of a ball is then ambiguous.
    # A rough but sound bearing excites both races alike, and a local defect mostly one.
    is_faint = best.strength < case.thresholds.min_two_race_strength
    fault = "inconclusive" if races and (best.sign != "lines" or is_faint) else best.part
    findings = [_describe_evidence(best), *(Finding(Code.SECOND_RACE, part=e.part) for e in races)]
    if best.bearing:
        findings.insert(1, Finding(Code.OF_BEARING, bearing=best.bearing))
    for other in strong:
        if other.bearing != best.bearing and other.sign == "lines" and other.strength >= 1:
            findings.append(Finding(Code.SECOND_BEARING, bearing=other.bearing, part=other.part))
    return Diagnosis(fault, findings, case.evidence)


def _flag_weak_evidence(case: _SegmentCase) -> Diagnosis | None:
    if case.evidence and (best := case.evidence[0]).strength >= case.thresholds.min_weak_strength:
        finding = Finding(Code.WEAK_EVIDENCE, part=best.part)
        return case.conclude("inconclusive", finding, _describe_evidence(best))
    return None


def _flag_shallow_peaks(case: _SegmentCase) -> Diagnosis | None:
    """An early defect makes significant but shallow peaks, and so do some healthy bearings."""
    fraction = case.thresholds.shallow_depth_fraction
    thresholds = replace(
        case.thresholds,
        raw_depth=fraction * case.thresholds.raw_depth,
        prewhitened_depth=fraction * case.thresholds.prewhitened_depth,
    )
    for evidence in collect_evidence(*(replace(a, thresholds=thresholds) for a in case.analyses)):
        # At these depths, a healthy outer race's peaks show without pre-whitening too.
        outer_limit = 1 if evidence.prewhitened else thresholds.outer_depth_factor
        if evidence.strength >= {"inner": 1, "outer": outer_limit}.get(evidence.part, np.inf):
            finding = Finding(Code.SHALLOW_PEAKS, part=evidence.part)
            return case.conclude("inconclusive", finding, _describe_evidence(evidence))
    return None


def _flag_masked_frequency(case: _SegmentCase) -> Diagnosis | None:
    maskers = {Code.MASKED_BY_MAINS: MAINS_CODES, Code.MASKED_BY_DRIVE: DRIVE_CODES}
    for code, masked in product(maskers, case.evidence):
        if (source := masked.interference) and source.code in maskers[code]:
            finding = Finding(code, frequency_hz=masked.frequency, source=source, part=masked.part)
            return case.conclude("inconclusive", finding)
    return None


def _flag_fault_at_nearby_speed(case: _SegmentCase) -> Diagnosis | None:
    if case.speed.is_measured or not case.orders:
        return None
    speed = case.speed._replace(relative_error=NOMINAL_TOLERANCE / 2)
    raw, prewhitened = (replace(analysis, speed=speed) for analysis in case.analyses)
    best = collect_evidence(raw, prewhitened)[0]
    finding = Finding(Code.FAULT_AT_NEARBY_SPEED, frequency_hz=best.frequency)
    return case.conclude("inconclusive", finding) if best.strength >= 1 else None


def _flag_unexplained_impacts(case: _SegmentCase) -> Diagnosis | None:
    limit = case.thresholds.max_kurtosis
    if (value := kurtosis(case.x)) <= limit:
        return None
    n_impulsive = sum(kurtosis(x) > limit for x in np.array_split(case.x, _N_IMPACT_BLOCKS))
    code = Code.UNEXPLAINED_IMPACTS if n_impulsive > 1 else Code.ISOLATED_IMPACT
    return case.conclude("inconclusive", Finding(code, kurtosis=value))


def _flag_unexplained_series(case: _SegmentCase) -> Diagnosis | None:
    """An unknown series may come from another bearing, or from this one at another speed."""
    min_order = case.thresholds.min_fault_order if case.speed.is_measured else 0
    for series in case.series:
        if not series.part and series.frequency > min_order * (case.speed.rpm / 60):
            finding = Finding(Code.UNEXPLAINED_PEAKS, frequency_hz=series.frequency)
            return case.conclude("inconclusive", finding)
    return None


def withdraw_verdict(diagnosis: Diagnosis, *findings: Finding) -> Diagnosis:
    """Return an inconclusive diagnosis with the same evidence."""
    return replace(diagnosis, fault="inconclusive", bearing_findings=[*findings], suspected=None)


def _find_fixed_tones(x: Floats, fs: float) -> tuple[Floats, float]:
    """Return the constant-frequency tones of the envelope, and their tolerance, in Hz."""
    spectra = [frame_spectrum(envelope(signal), fs) for signal in (x - x.mean(), prewhiten(x))]
    tones = [peak.frequency for spectrum in spectra for peak in find_spectrum_peaks(spectrum)]
    return np.array(tones), spectra[0].resolution / 2


def _veto_smeared_tone(case: ChannelCase, diagnosis: Diagnosis) -> Diagnosis | None:
    """Withdraw a named part if angular resampling may have smeared a fixed tone into its band."""
    if not case.profile or not diagnosis.is_named or case.profile.is_steady:
        return None
    best = diagnosis.evidence[0]
    is_sharp = best.sign == "lines" and len(best.harmonics) >= case.thresholds.min_sharp_harmonics
    if is_sharp and case.profile.variation > case.thresholds.max_smear_variation:
        return None
    x, _ = case.profile.align_channel(case.channel)
    tones, tolerance = _find_fixed_tones(x, case.channel.fs)
    mains = case.machine.mains
    is_hum = np.array([any(is_mains(f, tolerance, mains, k) for k in (1, 2)) for f in tones], bool)
    distances = abs(tones[:, None] / (best.frequency * _HAYSTACK_MULTIPLES) - 1).min(axis=1)
    is_swept = distances < case.profile.variation + MAX_SLIP["ball"]
    # Any mains harmonic can cause weak evidence, and any fixed tone a haystack.
    is_suspect = is_hum & is_swept if is_sharp else is_hum | (is_swept & (best.sign == "hump"))
    findings = [*diagnosis.bearing_findings, Finding(Code.SMEARED_TONE)]
    return withdraw_verdict(diagnosis, *findings) if is_suspect.any() else None


def _veto_clipped_impacts(case: ChannelCase, diagnosis: Diagnosis) -> Diagnosis | None:
    """Withdraw "none" if clipping may have removed a fault's impacts."""
    if not has_code(case.defects, Code.CLIPPING) or diagnosis.fault != "none":
        return None
    x = case.segment.samples
    is_severe = count_clipped(x) > case.thresholds.max_clipped_fraction * x.size
    return withdraw_verdict(diagnosis, Finding(Code.IMPACTS_CLIPPED)) if is_severe else None


def _veto_dead_sensor(case: ChannelCase, diagnosis: Diagnosis) -> Diagnosis | None:
    if not has_code(case.defects, Code.NO_SIGNAL) or diagnosis.fault != "none":
        return None
    return withdraw_verdict(diagnosis, Finding(Code.NO_SIGNAL))


def _veto_distant_speed(case: ChannelCase, diagnosis: Diagnosis) -> Diagnosis | None:
    if case.speed.is_in_range:
        return None
    return withdraw_verdict(diagnosis, Finding(Code.SPEED_UNCERTAIN))


def _veto_short_record(case: ChannelCase, diagnosis: Diagnosis) -> Diagnosis | None:
    """A short record clears nothing, and names a part only from proportionally stronger peaks."""
    min_strength = MIN_REVOLUTIONS / _count_revolutions(case)
    best = diagnosis.evidence[0] if diagnosis.is_named else None
    is_plain = best and best.sign == "lines" and best.strength >= min_strength
    return None if min_strength <= 1 or is_plain else _report_too_short(case)


class _Rules(NamedTuple):
    preconditions: list[Callable[[ChannelCase], Diagnosis | None]]
    per_segment: list[Callable[[_SegmentCase], Diagnosis | None]]
    vetoes: list[Callable[[ChannelCase, Diagnosis], Diagnosis | None]]


RULES = _Rules(
    # The first that fails makes the channel inconclusive.
    preconditions=[
        _require_steady_segment,
        _require_known_speed,
        _require_sampling_rate,
        _require_duration,
        _require_vibration,
    ],
    # The first that applies decides a segment; if none does, its verdict is "none".
    per_segment=[
        _suspect_race_from_pattern,
        _name_damaged_part,
        _flag_weak_evidence,
        _flag_masked_frequency,
        _flag_fault_at_nearby_speed,
        _flag_unexplained_impacts,
        _flag_unexplained_series,
        _flag_shallow_peaks,
    ],
    # The first that applies turns the strongest segment's verdict into "inconclusive".
    vetoes=[
        _veto_distant_speed,
        _veto_short_record,
        _veto_smeared_tone,
        _veto_clipped_impacts,
        _veto_dead_sensor,
    ],
)


def _diagnose_segment(case: _SegmentCase) -> Diagnosis:
    for rule in RULES.per_segment:
        if diagnosis := rule(case):
            return diagnosis
    return case.conclude("none", Finding(Code.NO_BEARING_FAULT if case.orders else Code.NO_BEARING))


def diagnose_bearing(case: ChannelCase) -> Diagnosis:
    """Apply ``RULES`` to one channel, in order."""
    for precondition in RULES.preconditions:
        if failure := precondition(case):
            return failure
    n_segments = np.ceil(case.speed.rpm / 60 * case.x.size / case.fs / _MAX_SEGMENT_REVOLUTIONS)
    segments = (_SegmentCase(x, case) for x in np.array_split(case.x, n_segments))
    strongest = max(map(_diagnose_segment, segments), key=lambda diagnosis: diagnosis.weight)
    for veto in RULES.vetoes:
        if withdrawn := veto(case, strongest):
            return withdrawn
    return strongest
