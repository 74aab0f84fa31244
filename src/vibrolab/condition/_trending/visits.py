"""The result of a route: each machine's status, and the plant's table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from vibrolab.condition._core.findings import Code, Status
from vibrolab.condition._core.text_result import Part, Table, TextResult
from vibrolab.condition._diagnosis.verdict import Verdict
from vibrolab.condition._inspection.changes import Changes
from vibrolab.condition._trending.history import History
from vibrolab.signal import Spectrum

ROUTE_COLUMNS = (
    "machine",
    "zone",
    "velocity_rms",
    "finding",
    "change",
    "advice",
    "file",
    "status",
    "date",
)
MAX_AGE = timedelta(days=45)  # a monthly route, with half a month's margin
_ACTIONS = {
    Status.STOP: "to stop",
    Status.REPAIR: "to repair",
    Status.NOT_JUDGED: "not judged",
    Status.WATCH: "to look at again",
    Status.OK: "with no finding",
}
# The findings that make the exit status 1, as an unusable file does.
_FAILURES = {Code.NO_SIGNAL, Code.SENSOR_DEAD, Code.SPEED_SENSOR_WRONG}
_FAILURES |= {Code.RECORDING_UNUSABLE, Code.UNPLACED}


@dataclass(frozen=True, eq=False)
class Visit(TextResult):
    """One machine of a route, or one of its points. A machine has its worst point's files.

    Attributes
    ----------
    name : str
        The machine's.
    file : str or None
        Its newest recording, which is diagnosed.
    previous : str or None
        The recording before that.
    verdict : Verdict or None
        With the trend's findings, and only the leading evidence. None if there is an ``error``.
    change : str
        What rose since the baseline, or else since the previous recording, in a few words.
    changes : Changes or None
        All the changes since the previous recording.
    spectrum : Spectrum or None
        The spectrum of its channel with the most vibration, decimated.
    unit : str or None
        That channel's.
    error : str
        Why the machine was not judged.
    times : list of datetime, or None
        When each trended recording was taken, if their names or contents say.
    histories : dict of str to History
        The trend of each point whose channels are in these files.
    zone_limits : (float, float, float) or None
        The upper limits of zones A, B and C in mm/s, if a zone applies.
    notes : list of str
        The files that were ignored, or left out of the trend.
    is_stale : bool
        Whether ``date`` is more than 45 days before the plant's newest measurement.
    points : list of Visit
        One for each series of files, if the machine has several.

    Examples
    --------
    >>> Visit("Fan 2", error="It has no files.").finding
    'not judged'
    """

    name: str
    file: str | None = None
    previous: str | None = None
    verdict: Verdict | None = None
    change: str = ""
    changes: Changes | None = None
    spectrum: Spectrum | None = None
    unit: str | None = None
    error: str = ""
    times: list[datetime] | None = field(default=None, repr=False)
    histories: dict[str, History] = field(default_factory=dict, repr=False)
    zone_limits: Sequence[float] | None = None
    notes: list[str] = field(default_factory=list)
    is_stale: bool = False
    points: list[Visit] = field(default_factory=list, repr=False)

    @property
    def date(self) -> datetime | None:
        """When ``file`` was recorded, if that is known."""
        return self.times[-1] if self.times else None

    @property
    def status(self) -> Status:
        """The verdict's status. The action, the advice and the order all follow from it."""
        return self.verdict.status if self.verdict else Status.NOT_JUDGED

    @property
    def finding(self) -> str:
        """What is wrong, in a few words."""
        if self.verdict is None or self.status is Status.NOT_JUDGED:
            return "not judged"
        if self.status is Status.OK:
            return "no fault found" + ("" if self.verdict.fault else " (bearings not checked)")
        labels = []
        for flag in self.verdict.flags:
            if flag.level.rank >= Status.WATCH.rank:
                label = flag.code.name.lower().removesuffix("_fault").replace("_", " ")
                label += f": {flag.values['fault']}" if "fault" in flag.values else ""
                labels.append((f"{label} ({flag.point})" if self.verdict.points else label, flag))
        # A named fault explains the other findings.
        faults = [label for label, flag in labels if "fault" in flag.values]
        return "; ".join(dict.fromkeys(faults or [label for label, _ in labels]))

    @property
    def urgency(self) -> tuple[int, float]:
        """A sort key, the worst first. "Not judged" comes before "watch", as it may be worse."""
        velocity = self.verdict and self.verdict.severity.velocity_rms
        return list(_ACTIONS).index(self.status), -(velocity or 0)

    @property
    def action(self) -> str:
        """Its status in words, such as "to repair"."""
        return _ACTIONS[self.status]

    def row(self) -> list[object]:
        """Its row of the route's table."""
        verdict = self.verdict
        levels = [verdict.severity.zone, verdict.severity.velocity_rms] if verdict else [None, None]
        advice = verdict.advice if verdict else self.error
        date = self.date and f"{self.date:%Y-%m-%d}{' (stale)' if self.is_stale else ''}"
        texts = self.finding, self.change or None, advice, self.file
        return [self.name, *levels, *texts, self.status, date]

    def parts(self) -> list[Part]:
        """The findings, the warnings and the changes."""
        if self.verdict is None:
            return [self.error]
        channels = self.verdict.channels
        warnings = [f"{name}: {text}" for name in channels for text in channels[name].warnings]
        changes = self.changes.lines() if self.changes else [f"Change: {self.change}."]
        return [*self.verdict.findings(), *warnings, *self.verdict.notes, *self.notes, *changes]


@dataclass(frozen=True, eq=False)
class Route(TextResult):
    """The result of :func:`route`.

    Attributes
    ----------
    name : str
        The plant's.
    machines : list of Visit
        The worst first: stop, repair, not judged, watch and ok. Ties go to the higher velocity.

    Examples
    --------
    >>> Route("Mill", [Visit("Fan 2", error="It has no files.")]).errors
    ['Fan 2: It has no files.']
    """

    name: str
    machines: list[Visit]

    @property
    def errors(self) -> list[str]:
        """A line for each unusable recording or entry, and for each failed sensor."""
        lines = []
        for visit in self.machines:
            flags = visit.verdict.flags if visit.verdict else []
            failures = [f"{f.point or 'files'}: {f}" for f in flags if f.code in _FAILURES]
            lines += [f"{visit.name}: {text}" for text in [visit.error, *failures] if text]
        return list(dict.fromkeys(lines))

    @property
    def headline(self) -> str:
        """How many machines there are of each kind, and whether the whole route is stale."""
        counts = Counter(visit.action for visit in self.machines)
        totals = [f"{count:,} {action}" for action, count in counts.items()]
        headline = f"{self.name}: of {len(self.machines):,} machine(s), {', '.join(totals)}."
        dates = [p.date for visit in self.machines for p in visit.points or [visit] if p.date]
        if dates and datetime.now() - max(dates) > MAX_AGE:
            headline += f" The route is stale: it was last measured on {max(dates):%Y-%m-%d}."
        return headline

    def table(self) -> Table:
        """A header, and a row for each machine."""
        return [ROUTE_COLUMNS, *(visit.row() for visit in self.machines)]

    def parts(self) -> list[Part]:
        """The headline, the table, and the advice for each machine that has a finding."""
        rows = [[row[0], *row[-2:], *row[1:5]] for row in self.table()]
        lines = []
        for visit in self.machines:
            if visit.verdict:
                advice = [] if visit.status is Status.OK else [visit.verdict.advice]
                lines += [f"{visit.name}: {text}" for text in advice + visit.notes]
        return [self.headline, rows, *lines]
