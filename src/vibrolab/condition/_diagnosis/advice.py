"""Maintenance advice, from the same findings as the status: what to do, and how soon."""

from collections.abc import Iterable, Sequence

from vibrolab.condition._core.findings import Code, Finding, Status, get_worst_status

# What to do about a finding: by its code, or by the fault or the skipped check that it names.
_ACTIONS: dict[object, str] = {
    "inner": "replace the bearing (inner race)",
    "outer": "replace the bearing (outer race)",
    "ball": "replace the bearing (balls)",
    "cage": "replace the bearing (cage)",
    "unbalance": (
        "look for dirt, wear or a lost weight on the rotor, rule out a resonance by changing the "
        "speed a little, and then balance it"
    ),
    "misalignment": "check the coupling, the alignment and for a soft foot, and measure axially",
    "looseness": "check the hold-down bolts, the base and the bearing's fits",
    "speed": "confirm the speed with a tacho, or state it with --rpm-tolerance 0",
    Code.LOW_TONE: "look for oil whirl, a rub or a worn belt",
    Code.BEARING_SUSPECTED: "find the bearing's number, and run this again to confirm the defect",
    Code.BEARING_DOUBTFUL: (
        "check the speed and the bearing's number, and record ten steady seconds with the sensor "
        "fixed on the bearing's housing"
    ),
    Code.ROTOR_DOUBTFUL: "measure the rotor in three axes, with phase",
    Code.ZONE_POSSIBLE: "give the machine's --power and --support, or its --limits",
    Code.HIGH_ACCELERATION: "check the bearing's lubrication, and listen for cavitation or a rub",
    Code.GEAR_IMPACTS: "inspect the gear for a damaged tooth",
    **dict.fromkeys(
        (Code.NO_SIGNAL, Code.NO_ROTATION, Code.SENSOR_DEAD),
        "check the sensor and its cable, and record again while the machine runs",
    ),
    Code.SPEED_SENSOR_WRONG: "check the speed sensor",
    Code.STALE: "measure it again",
    Code.UNPLACED: "put a date in each file's name",
    Code.RECORDING_UNUSABLE: "replace the unusable recording",
    Code.TRANSIENT: "record again, once the sensor has settled",
}
# For the findings that name no cause, such as a zone, unless another one does.
_DEFAULT_ACTIONS = {
    Status.NOT_JUDGED: "remove the cause that is given for each omitted check, and run this again",
    Status.WATCH: "measure again at the same point, speed and load",
    Status.REPAIR: "check the mounting, and measure each bearing in three axes, with phase",
}
_SENTENCES = {
    Status.STOP: "Stop it as soon as you safely can: {}. Measure again after the repair.",
    Status.REPAIR: (
        "At the next planned stop, within a few weeks: {}. "
        "Until then measure weekly, and act sooner if the level doubles."
    ),
    Status.WATCH: "Within a week: {}.",
    Status.NOT_JUDGED: "This is not an all-clear: {}.",
}


def _list_actions(findings: Iterable[Finding], default: str, has_points: bool) -> str:
    points_by_action: dict[str, dict[str | None, None]] = {}
    for finding in findings:
        key = finding.values.get("fault") or finding.values.get("check") or finding.code
        if action := _ACTIONS.get(key):
            points_by_action.setdefault(action, {})[finding.point] = None
    actions = [
        f"at {', '.join(map(str, points))}, {action}" if has_points else action
        for action, points in points_by_action.items()
    ]
    return "; and ".join(actions) or default


def compose_advice(findings: Sequence[Finding], has_points: bool) -> str:
    """Return a sentence for each level among the findings, the most urgent first."""
    status = get_worst_status(findings)
    if status is Status.OK:
        return "Nothing to do now. Measure again in a month, at the same point, speed and load."
    sentences = []
    for level, default in reversed(_DEFAULT_ACTIONS.items()):
        # A machine that must stop gets its repairs at once.
        levels = (level, Status.STOP) if level is Status.REPAIR else (level,)
        if selected := [finding for finding in findings if finding.level in levels]:
            template = _SENTENCES[get_worst_status(selected)]
            sentences.append(template.format(_list_actions(selected, default, has_points)))
    return " ".join(sentences)
