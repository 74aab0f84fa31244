"""The result of a diagnosis, and combining the results of several measuring points."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import (
    Finding,
    Status,
    get_worst_status,
    render_findings,
)
from vibrolab.condition._core.severity import Severity, select_worst_severity
from vibrolab.condition._core.text_result import Part
from vibrolab.condition._diagnosis.advice import compose_advice
from vibrolab.condition._diagnosis.bearing.decision import Diagnosis
from vibrolab.condition._diagnosis.bearing.detectors import Evidence
from vibrolab.signal import GearIndicators


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict(Diagnosis):
    """The result of :func:`diagnose`. As a :class:`Diagnosis`, it is the strongest channel's.

    Attributes
    ----------
    flags : list of Finding
        The outcome of each check, with its level and its point. ``status`` and ``advice`` follow
        from them alone.
    rpm : float or None
        The speed as measured, or its mean if it changed; None if it could not be.
    severity : Severity
        That of the channel with the most velocity.
    rotor : str
        "unbalance", "misalignment", "looseness", "none" or "inconclusive".
    speed_findings : list of Finding
        The data from which ``speed_reason`` is rendered.
    rotor_findings : list of Finding
        The same for ``rotor_reason``.
    gear : GearIndicators or None
        With ``teeth``, those of the loudest channel. From one recording, ``na4`` is only the
        kurtosis of the residual signal.
    gear_average : ndarray or None
        The synchronous average from which they were computed.
    gear_findings : list of Finding
        The data from which ``gear_reason`` is rendered.
    unexplained : list of Evidence
        Strong harmonic series that no known cause explains.
    channels : dict of str to Diagnosis
        The verdict on the bearing from each channel.
    points : dict of str to Verdict
        Each measuring point's own verdict, if the machine has points. The speed, the bearing, the
        rotor and the gear above are then those of the worst point.
    notes : list of str
        What was left out.

    Examples
    --------
    >>> from vibrolab.condition import diagnose
    >>> from vibrolab.datasets import Rotor
    >>> result = diagnose(Rotor().run(1560), rpm=1500)
    >>> round(result.rpm), result.rotor, result.fault
    (1560, 'unbalance', None)
    """

    flags: list[Finding]
    rpm: float | None
    severity: Severity
    rotor: str
    speed_findings: list[Finding]
    rotor_findings: list[Finding]
    unexplained: list[Evidence]
    channels: dict[str, Diagnosis] = field(repr=False)
    notes: list[str]
    gear: GearIndicators | None = None
    gear_average: Floats | None = field(default=None, repr=False)
    gear_findings: list[Finding] = field(default_factory=list)
    points: dict[str, Verdict] = field(default_factory=dict, repr=False)

    @property
    def status(self) -> Status:
        """The most severe level among the ``flags``."""
        return get_worst_status(self.flags)

    @property
    def advice(self) -> str:
        """What to check, how soon, and what to measure next."""
        return compose_advice(self.flags, has_points=len(self.points) > 1)

    @property
    def acceleration(self) -> float | None:
        """The largest RMS acceleration above 1,000 Hz, in g."""
        levels = [flag.values.get("acceleration") for flag in self.flags]
        return max((level for level in levels if isinstance(level, float)), default=None)

    @property
    def not_checked(self) -> list[str]:
        """The names of the checks that were not run."""
        return list(
            dict.fromkeys(str(f.values["check"]) for f in self.flags if "check" in f.values)
        )

    @property
    def speed_reason(self) -> str:
        """The speed, and how it was determined."""
        return render_findings(self.speed_findings)

    @property
    def rotor_reason(self) -> str:
        """The reason for the verdict on the rotor."""
        return render_findings(self.rotor_findings)

    @property
    def gear_reason(self) -> str:
        """The gear indicators as a sentence, or why there are none."""
        return render_findings(self.gear_findings)

    def _describe_checks(self) -> list[str]:
        labels = {None: "not judged", "none": "no fault found"}
        lines = [self.speed_reason, self.severity.reason]
        if self.acceleration is not None:
            lines.append(f"High-frequency acceleration: {self.acceleration:.2g} g RMS.")
        bearing = "suspect" if self.suspected else labels.get(self.fault, self.fault)
        lines.append(f"Bearing: {bearing}. {self.reason}")
        lines.append(f"Rotor: {labels.get(self.rotor, self.rotor)}. {self.rotor_reason}")
        if self.gear_findings:
            lines.append(f"Gear: {self.gear_reason}")
        for series in self.unexplained:
            order = f" ({60 * series.frequency / self.rpm:.2f}x)" if self.rpm else ""
            lines.append(f"Unexplained: a harmonic series at {series.frequency:.1f} Hz{order}.")
        return lines

    def _locate_check(self, check: str) -> str:
        """Return an omitted check's name; with its points, unless it was omitted everywhere."""
        points = {f.point for f in self.flags if f.point and f.values.get("check") == check}
        is_partial = points and points < set(self.points or self.channels)
        return f"{check} ({', '.join(sorted(points))})" if is_partial else check

    def findings(self) -> list[str]:
        """Each check's result; then the status, the findings that set it, and the advice."""
        lines = [] if self.points else self._describe_checks()
        for name, verdict in self.points.items():
            lines += [f"{name}: {line}" for line in verdict._describe_checks()]
        if self.not_checked:
            lines.append(f"Not checked: {', '.join(map(self._locate_check, self.not_checked))}.")
        lines.append(f"Status: {self.status.replace('_', ' ')}.")
        causes: dict[str, list[str]] = {}
        for flag in [] if self.status is Status.OK else self.flags:
            if flag.level is self.status:
                causes.setdefault(str(flag), []).append(flag.point or "all channels")
        lines += [f"Cause ({', '.join(points)}): {message}" for message, points in causes.items()]
        return [*lines, f"Advice: {self.advice}"]

    def parts(self, prefix: str = "") -> list[Part]:
        """Each channel's verdict and warnings, and then the findings and the notes."""
        parts: list[Part] = []
        for name, diagnosis in self.channels.items():
            reasons = [diagnosis.reason] if diagnosis.fault else []
            if messages := reasons + diagnosis.warnings:
                parts.append(f"{prefix}{name}: {diagnosis.fault or 'warnings'}")
                parts += [f"  {message}" for message in messages]
        heading = f"{prefix}the machine:" if prefix else "The machine:"
        return [*parts, heading, *(f"  {line}" for line in [*self.findings(), *self.notes])]


def combine_verdicts(points: dict[str, Verdict], extra: Sequence[Finding] = ()) -> Verdict:
    """Return a machine's verdict from those of its points, and from ``extra`` findings."""
    worst = max(points.values(), key=lambda verdict: (verdict.status.rank, verdict.weight))
    flags = [flag.rate(flag.level, name) for name in points for flag in points[name].flags]
    channels = {}
    for name, verdict in points.items():
        for channel, diagnosis in verdict.channels.items():
            channels[f"{name}, {channel}" if channel in channels else channel] = diagnosis
    return replace(
        worst,
        flags=[*flags, *extra],
        severity=select_worst_severity({name: points[name].severity for name in points}),
        channels=channels,
        points=points,
        notes=list(dict.fromkeys(note for verdict in points.values() for note in verdict.notes)),
    )
