"""The trend of a measuring point, and the findings that describe it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Array, Floats
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._core.text_result import Part, TextResult
from vibrolab.condition._trending.operating_states import OFF

STAGES = ("normal", "not_judged", "watch", "alarm", "stop")
NORMAL, NOT_JUDGED, WATCH, ALARM, STOP = range(5)
_STAGE_ADVICE = {
    "normal": "The vibration is not growing.",
    "watch": "A level has risen slightly: measure more often.",
    "alarm": "The machine is degrading: find the cause, and plan the repair.",
    "stop": "The vibration has tripled, or is in zone D: stop it as soon as you safely can.",
}


class Trend(NamedTuple):
    """One indicator in dB, by snapshot and channel. It is NaN where it was not judged."""

    values: Floats
    median: Floats
    baseline: Floats  # its 90th percentile
    limit: Floats


@dataclass(frozen=True, eq=False)
class History(TextResult):
    """A machine's trend. Positions count from 0, and give when each event became detectable.

    Attributes
    ----------
    index : ndarray of shape (n_snapshots,)
        Distance from its own state's baseline, in any direction. At least 95% of the baseline lies
        below 1. It is 0 while the machine is off.
    growth : ndarray of shape (n_snapshots,)
        The largest lasting *rise* of any level, where 1 is the least that is watched.
    n_healthy : int
        How many snapshots made the baseline.
    changed_at : int or None
        The fifth snapshot in a row with an index above 1, or the alarm if that came first.
    alarm_at : int or None
        Where the stage first reached "alarm". It may have cleared since.
    stop_at : int or None
        Where it first reached "stop".
    stage : list of str
        Each snapshot's: "off", "normal", "not_judged", "watch", "alarm" or "stop". See
        :func:`track`.
    state : ndarray of shape (n_snapshots,)
        Which of the baseline's loads or speeds each was compared with; -1 if it was off.
    part : str or None
        During an alarm, the part whose fault harmonics have risen most, if any have.
    unconfirmed : bool
        Whether the newest reading is a single outlier.
    rms : ndarray of shape (n_snapshots, n_channels)
        Each channel's RMS, in its unit.
    alarm_level : ndarray of shape (n_snapshots, n_channels)
        The RMS above which the stage is "alarm".
    stop_level : ndarray of shape (n_snapshots, n_channels)
        The same for "stop".
    line_rise : dict of str to ndarray
        The rise of each part's fault harmonics over their baseline's 90th percentile, in dB.
    trends : dict of str to Trend
        Each indicator's ``values``, their rolling ``median``, its ``baseline`` and its alarm
        ``limit``: in dB, and of shape (n_snapshots, n_channels).
    channels : list of (str, str or None)
        Each channel's name and unit.
    failures : list of Finding
        The sensors that had failed at the newest snapshot in which the machine ran.

    Examples
    --------
    >>> from vibrolab.condition import levels, track
    >>> from vibrolab.datasets import simulate_life
    >>> set(track(levels(simulate_life(100, onset=None).snapshots), 30).stage)
    {'normal'}
    """

    index: Floats
    growth: Floats
    n_healthy: int
    changed_at: int | None
    alarm_at: int | None
    stop_at: int | None
    stage: list[str] = field(repr=False)
    state: Array = field(repr=False)
    part: str | None
    unconfirmed: bool
    rms: Floats = field(repr=False)
    alarm_level: Floats = field(repr=False)
    stop_level: Floats = field(repr=False)
    line_rise: dict[str, Floats] = field(repr=False)
    trends: dict[str, Trend] = field(repr=False)
    channels: list[tuple[str, str | None]] = field(repr=False)
    failures: list[Finding] = field(repr=False)

    @property
    def latest(self) -> int:
        """The position of the newest snapshot in which the machine ran."""
        return int(np.flatnonzero(self.state != OFF)[-1])

    @property
    def rank(self) -> int:
        """The severity of the stage at ``latest``, from 0 for "normal" to 4 for "stop"."""
        return STAGES.index(self.stage[self.latest])

    def findings(self, names: Sequence[str] = ()) -> list[str]:
        """The present stage and the events before it, with the snapshots' ``names`` if given."""
        return list(map(str, list_trend_findings(self, names)))

    def parts(self) -> list[Part]:
        """The findings."""
        baseline = f"{len(self.index):,} snapshots; the first {self.n_healthy:,} are the baseline."
        return [baseline, *self.findings()]


def list_trend_findings(history: History, names: Sequence[str]) -> list[Finding]:
    """Return the present stage, its causes, and the events before it."""

    def label(index: int) -> str:
        return f"position {index} ({names[index]})" if names else f"position {index}"

    latest = history.latest
    if latest < history.n_healthy:
        return [Finding(Code.BASELINE_ONLY), *history.failures]
    findings = []
    if latest < len(history.stage) - 1:
        findings.append(Finding(Code.MACHINE_OFF, snapshot=label(latest)))
    if (stage := history.stage[latest]) in _STAGE_ADVICE:
        findings.append(Finding(Code.STAGE, stage=stage, advice=_STAGE_ADVICE[stage]))
    findings += history.failures
    if history.unconfirmed:
        findings.append(Finding(Code.OUTLIER))
    for name, trend in history.trends.items():
        if (is_high := (trend.median > trend.limit)[latest]).any():
            rise = (trend.median - trend.baseline)[latest, is_high].max()
            findings.append(Finding(Code.OVER_LIMIT, indicator=name, rise=rise))
    if history.part:
        findings.append(Finding(Code.PART_RISING, part=history.part))
    events = {"Changed": history.changed_at, "Alarm": history.alarm_at, "Stop": history.stop_at}
    for event, index in events.items():
        if index is not None:
            findings.append(Finding(Code.EVENT, event=event, snapshot=label(index)))
    if history.alarm_at is not None and history.rank in (NORMAL, WATCH):
        last = max(i for i, earlier in enumerate(history.stage) if earlier in STAGES[ALARM:])
        findings.append(Finding(Code.ALARM_CLEARED, snapshot=label(last)))
    if history.state.max() > 0:
        findings.append(Finding(Code.OPERATING_STATES, count=history.state.max() + 1))
    return findings
