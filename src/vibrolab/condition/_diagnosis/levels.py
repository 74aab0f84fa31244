"""The level of each check's outcome. A check that was not run is reported, and never passes."""

from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._core.severity import Severity
from vibrolab.condition._diagnosis.bearing.decision import Diagnosis

# The bearing's rules that found nothing, but could not look everywhere.
_BEARING_NOT_RUN = {
    Code.SPEED_UNCERTAIN,
    Code.MASKED_BY_MAINS,
    Code.MASKED_BY_DRIVE,
    Code.IMPACTS_CLIPPED,
    Code.ISOLATED_IMPACT,
    Code.NO_SIGNAL,
    Code.TOO_SHORT,
}
_ROTOR_NOT_RUN = {Code.ROTOR_NO_VELOCITY, Code.ROTOR_SPEED_UNCERTAIN, Code.ROTOR_SPEED_VARIES}


def report_not_run(check: str, reason: Finding, level: Status = Status.NOT_JUDGED) -> Finding:
    """Return the finding that a check was not run. The level is ``ok`` if it does not apply."""
    return Finding(Code.NOT_CHECKED, check=check, reason=reason).rate(level)


def rate_severity(severity: Severity) -> list[Finding]:
    """Return the findings on one channel's velocity, and say if it got no zone."""
    if severity.velocity_rms is None:
        return [report_not_run("velocity", severity.findings[0])]
    if severity.zone:
        return severity.findings
    velocity, obstacle, *others = severity.findings
    if obstacle.code is Code.NO_SIGNAL:
        return [*severity.findings, report_not_run("zone", obstacle, Status.OK)]
    return [velocity, report_not_run("zone", obstacle, obstacle.level), *others]


def rate_bearing(diagnosis: Diagnosis) -> Finding:
    """Return the finding on the bearing from one channel."""
    reason = diagnosis.bearing_findings[0]
    if diagnosis.is_named:
        bearing = f"Bearing {name}" if (name := diagnosis.evidence[0].bearing) else "The bearing"
        fault = Finding(Code.BEARING_FAULT, bearing=bearing, fault=diagnosis.fault, reason=reason)
        # A cage that breaks can seize the shaft with no further warning.
        return fault.rate(Status.STOP if diagnosis.fault == "cage" else Status.REPAIR)
    if diagnosis.suspected:
        return reason.rate(Status.WATCH)
    if reason.code is Code.NO_BEARING:
        return report_not_run("bearing fault frequencies", reason, Status.OK)
    if reason.code is Code.NO_BEARING_FAULT:
        return reason
    if reason.code in _BEARING_NOT_RUN or not diagnosis.is_analysed:
        return report_not_run("bearing", reason)
    return Finding(Code.BEARING_DOUBTFUL, reason=reason).rate(Status.WATCH)


def rate_rotor(rotor: str, findings: list[Finding], has_zone: bool) -> Finding:
    """Return the finding on the rotor. Without a zone, the limits that it exceeded are a guess."""
    reason = findings[-1]
    if rotor == "none":
        return reason
    if reason.code in _ROTOR_NOT_RUN:
        return report_not_run("rotor", reason)
    if rotor == "inconclusive":
        return Finding(Code.ROTOR_DOUBTFUL, reason=reason).rate(Status.WATCH)
    fault = Finding(Code.ROTOR_FAULT, fault=rotor, reason=reason)
    return fault.rate(Status.REPAIR if has_zone else Status.WATCH)
