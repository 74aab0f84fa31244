"""The diagnosis of a machine from all its vibration channels: speed, severity, bearing, rotor."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.batch import map_in_threads
from vibrolab.condition._core.bearings import Bearing
from vibrolab.condition._core.findings import Code, Finding, Status, has_code
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import Measurement, load_for_diagnosis
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._core.severity import (
    Severity,
    assess_severity,
    get_zone_limits,
    select_worst_severity,
)
from vibrolab.condition._core.signal_quality import check_signal_quality
from vibrolab.condition._core.steady_state import MAX_FRAME_S, SteadySegment
from vibrolab.condition._diagnosis.bearing.decision import ChannelCase, Diagnosis
from vibrolab.condition._diagnosis.bearing.detectors import Evidence
from vibrolab.condition._diagnosis.bearing.speeds import diagnose_at_speeds, select_strongest
from vibrolab.condition._diagnosis.bearing.thresholds import DEFAULT_THRESHOLDS, BearingThresholds
from vibrolab.condition._diagnosis.gear import measure_gear
from vibrolab.condition._diagnosis.levels import (
    rate_bearing,
    rate_rotor,
    rate_severity,
    report_not_run,
)
from vibrolab.condition._diagnosis.rotor import diagnose_rotor
from vibrolab.condition._diagnosis.spectrum_checks import (
    check_acceleration,
    check_bandwidth,
    check_low_tones,
    find_other_shafts,
    has_rotation,
)
from vibrolab.condition._diagnosis.verdict import Verdict, combine_verdicts
from vibrolab.condition._speed.estimation import Speed, frame_spectrum
from vibrolab.condition._speed.profile import SpeedProfile
from vibrolab.condition._speed.selection import estimate_speed_profile, estimate_speeds
from vibrolab.recordings import Recording, Source
from vibrolab.signal import Spectrum

_MAX_ROTOR_SPEED_VARIATION = 0.1  # relative; over more, the rotor may cross a resonance
_MIN_SPECTRUM_SAMPLES = 64
_HARMONIC_TOLERANCE = 0.02  # relative
_SHAFT_SERIES_TOLERANCE = 0.3  # a series this near the stated speed may be the 1x


class _Channel(NamedTuple):
    """What is known of one channel before its speed is."""

    recording: Recording
    segment: SteadySegment
    x: Floats  # the steady segment, or the angle-resampled signal
    fs: float
    spectrum: Spectrum | None
    quality: list[Finding]
    severity: Severity
    acceleration: Finding

    @property
    def defects(self) -> list[Finding]:
        return [*self.quality, *self.severity.findings]


def _select_unexplained_series(diagnoses: list[Diagnosis]) -> list[Evidence]:
    """Return the lowest of each group of harmonically related, unexplained series."""
    fundamentals: list[Evidence] = []
    unexplained = [series for d in diagnoses for series in d.families if not series.part]
    for item in sorted(unexplained, key=lambda series: series.frequency):
        ratios = [item.frequency / other.frequency for other in fundamentals]
        if all(abs(ratio / round(ratio) - 1) > _HARMONIC_TOLERANCE for ratio in ratios):
            fundamentals.append(item)
    return fundamentals


def _measure_channel(
    recording: Recording, segment: SteadySegment, profile: SpeedProfile | None, machine: Machine
) -> _Channel:
    x, fs = profile.resample_channel(recording) if profile else (segment.samples, recording.fs)
    is_long = min(len(x), MAX_FRAME_S * fs) >= _MIN_SPECTRUM_SAMPLES
    is_usable = (profile or segment.is_steady) and is_long and np.ptp(x)
    hann = frame_spectrum(x, fs) if is_usable else None
    quality = check_signal_quality(recording)
    n_tracked = len(profile.align_channel(recording)[0]) if profile else -1
    if n_tracked < len(segment.samples):
        quality += segment.findings
    is_clipped = has_code(quality, Code.CLIPPING)
    if profile and not machine.speeds:  # a slow shaft needs a lower band
        machine = machine.updated(rpm=profile.rpm)
    severity = assess_severity(recording, segment, machine, is_clipped=is_clipped)
    acceleration = check_acceleration(recording, segment.span)
    return _Channel(recording, segment, x, fs, hann, quality, severity, acceleration)


def _check_rotor(
    channels: list[_Channel], speed: Speed, profile: SpeedProfile | None, machine: Machine
) -> tuple[str, list[Finding]]:
    if profile and profile.variation > _MAX_ROTOR_SPEED_VARIATION:
        return "inconclusive", [Finding(Code.ROTOR_SPEED_VARIES)]
    directions = [
        (channel.spectrum, str(channel.recording.units[0]), channel.severity.velocity_rms)
        for channel in channels
        if channel.spectrum and not has_code(channel.defects, Code.NO_SIGNAL)
    ]
    return diagnose_rotor(directions, speed, machine)


def _rate_channel(case: ChannelCase, channel: _Channel, diagnosis: Diagnosis) -> list[Finding]:
    """Return one channel's findings, other than the bearing's."""
    findings = [*channel.quality, *rate_severity(channel.severity), channel.acceleration]
    if diagnosis.fault == "none":
        findings += check_bandwidth(channel.recording)
    if not channel.spectrum:
        return findings
    if not (diagnosis.is_named or diagnosis.suspected or has_rotation(channel.spectrum)):
        findings.append(Finding(Code.NO_ROTATION).rate(Status.NOT_JUDGED))
    if isinstance(low_hz := channel.severity.findings[0].values.get("low_hz"), float):
        limit = get_zone_limits(case.machine)[1]
        findings += check_low_tones(channel.spectrum, channel.recording, case.speed, low_hz, limit)
    return findings


def _make_cases(
    channels: list[_Channel],
    speed: Speed,
    profile: SpeedProfile | None,
    machine: Machine,
    thresholds: BearingThresholds,
) -> list[ChannelCase]:
    """Return the input of the bearing decision for each channel, at one possible speed."""
    tones = [find_other_shafts(c.spectrum, c.recording, speed) for c in channels if c.spectrum]
    speed = speed._replace(other_shafts_hz=tuple(chain(*tones)))
    return [
        ChannelCase(
            c.x, c.fs, c.recording, c.segment, speed, profile, machine, thresholds, c.defects
        )
        for c in channels
    ]


def _diagnose_point(
    measurement: Measurement,
    machine: Machine,
    thresholds: BearingThresholds,
    history: Sequence[Floats],
) -> Verdict:
    """Estimate the speed, and then run the bearing, severity, rotor and gear checks."""
    recordings = measurement.vibration_channels
    names = [recording.channels[0] for recording in recordings]
    if len(set(names)) < len(names):
        raise ValueError(f"diagnose takes one recording's uniquely named channels, not {names}.")
    segments = dict(zip(recordings, measurement.segments, strict=True))
    profile = estimate_speed_profile(measurement, machine)
    channels = map_in_threads(
        lambda r: _measure_channel(r, segments[r], profile, machine), recordings
    )
    spectra = [channel.spectrum for channel in channels if channel.spectrum]
    signals = [(channel.x, channel.fs) for channel in channels if channel.spectrum]
    speeds = estimate_speeds(measurement, machine, profile, signals, spectra)
    cases = [_make_cases(channels, speed, profile, machine, thresholds) for speed, _ in speeds]
    index, diagnoses = diagnose_at_speeds(cases)
    speed, sources = speeds[index]
    tested = [other for other, _ in speeds if other.is_in_range or other.is_measured]
    others = [other for other in tested if other is not speed and machine.orders]
    speed_findings = sources + [Finding(Code.SPEED_ALTERNATIVE, rpm=other.rpm) for other in others]

    strongest_index = diagnoses.index(select_strongest(diagnoses))
    diagnoses = [
        replace(diagnosis, fs=channel.recording.fs, quality_findings=channel.quality)
        for diagnosis, channel in zip(diagnoses, channels, strict=True)
    ]
    if not machine.orders:
        diagnoses = [replace(diagnosis, fault=None) for diagnosis in diagnoses]
    strongest = diagnoses[strongest_index]
    unexplained = [] if strongest.is_named else _select_unexplained_series(diagnoses)
    for rpm in (60 * series.frequency for series in unexplained):
        if not speed.is_measured and abs(rpm / speed.rpm - 1) < _SHAFT_SERIES_TOLERANCE:
            speed_findings.append(Finding(Code.SPEED_SUSPECT, rpm=rpm))
    severity = select_worst_severity({n: c.severity for n, c in zip(names, channels, strict=True)})
    rotor, rotor_findings = _check_rotor(channels, speed, profile, machine)
    if strongest.is_named and rotor in ("misalignment", "looseness"):
        rotor = "inconclusive"
        rotor_findings.append(Finding(Code.ROTOR_BEARING_OVERLAP))
    gear = measure_gear(measurement, profile, speed, machine.teeth, history)

    flags = [rate_rotor(rotor, rotor_findings, bool(severity.zone)), *gear.findings]
    if not speed.is_measured:
        flags.append(report_not_run("speed", Finding(Code.SPEED_UNCONFIRMED)))
    for name, case, channel, diagnosis in zip(
        names, cases[index], channels, diagnoses, strict=True
    ):
        findings = _rate_channel(case, channel, diagnosis)
        # A race defect also modulates at the cage frequency, so such evidence yields to another's.
        if diagnosis.fault not in ("ball", "cage") or diagnosis.fault == strongest.fault:
            findings.append(rate_bearing(diagnosis))
        flags += [finding.rate(finding.level, name) for finding in findings]
    return Verdict(
        **vars(strongest),
        flags=flags,
        rpm=speed.rpm if speed.is_measured else None,
        severity=severity,
        rotor=rotor,
        speed_findings=speed_findings,
        rotor_findings=rotor_findings,
        unexplained=unexplained,
        channels=dict(zip(names, diagnoses, strict=True)),
        notes=measurement.notes,
        gear=gear.indicators,
        gear_average=gear.average,
        gear_findings=gear.findings,
    )


def diagnose_measurement(
    measurement: Measurement,
    machine: Machine,
    thresholds: BearingThresholds = DEFAULT_THRESHOLDS,
    history: Sequence[Floats] = (),
) -> Verdict:
    """Diagnose each of the machine's points, and as one more any channels that none of them has.

    ``history`` holds the gear's earlier synchronous averages.
    """
    if not machine.points:
        return _diagnose_point(measurement, machine, thresholds, history)
    verdicts = {}
    missing = []
    for point in machine.points:
        present = []
        for query in point.channels or [point.name]:
            try:
                measurement.select_channels([query])
                present.append(query)
            except ValueError as error:
                finding = Finding(Code.NO_POINT_CHANNEL, check=point.name, message=str(error))
                missing.append(finding.rate(Status.NOT_JUDGED, point.name))
        if present:
            selected = measurement.select_channels(present)
            shaft = machine.at_point(point)
            verdicts[point.name] = _diagnose_point(selected, shaft, thresholds, history)
    assigned = {name for verdict in verdicts.values() for name in verdict.channels}
    names = [channel.channels[0] for channel in measurement.vibration_channels]
    if others := [name for name in names if name not in assigned]:
        selected = measurement.select_channels(others)
        verdicts[", ".join(others)] = _diagnose_point(selected, machine, thresholds, history)
    return replace(combine_verdicts(verdicts, missing), notes=measurement.notes)


def diagnose(
    x: Source,
    fs: float | None = None,
    rpm: float | None = None,
    orders: Bearing | Sequence[Bearing] | None = None,
    *,
    machine: Machine | str | Path | None = None,
    **settings: Any,
) -> Verdict:
    """Judge a machine, with no training: its speed, its severity, its bearings and its rotor.

    The speed is found first, with the stated one as a prior; if it changes, the signal is resampled
    by angle. A bearing's part is then named if its harmonic series, in the envelope spectrum of
    some band, is significant and deeper than a healthy bearing's, and if no shaft, supply, gear or
    slower series explains those peaks. The rotor is judged by the velocity of the shaft's
    harmonics. The ``status`` is the most severe level among the checks' findings, and is ``ok``
    only if every check that applies was run and passed.

    Parameters
    ----------
    x : path, Recording, list of Recording, DataFrame or array
        One machine's channels, over at least 12 revolutions, or 5 for a plain fault. Only the
        longest steady segment is analysed, in parts of at most 600 revolutions.
    fs : float, optional
        Sampling rate in Hz. It overrides the source's.
    rpm : float, optional
        The speed on the nameplate; by default the machine's, a speed channel's or the recording's.
        It may be out by a tenth if the shaft's harmonics are clear; ``rpm_tolerance`` bounds that.
    orders : str, FaultOrders or a list of them, optional
        The bearings, such as "6205". Without one, a race defect can only be ``suspected``.
    machine, **settings
        As for :func:`inspect`. A ``tacho`` and its ``pulses`` take the place of ``rpm``.

    Returns
    -------
    Verdict

    References
    ----------
    Chapter 12.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> result = diagnose(simulate_bearing("outer", rpm=1710, duration=2), rpm=1800, orders="6205")
    >>> result.fault, round(result.rpm, -1)
    ('outer', 1710.0)
    """
    if orders is not None:
        settings["bearing"] = orders
    machine, options = resolve_settings(machine, fs=fs, rpm=rpm, **settings)
    return diagnose_measurement(load_for_diagnosis(x, machine, options), machine)
