"""Channel statistics, and the checks that a recording is fit for analysis."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vibrolab.condition._core.batch import map_in_threads
from vibrolab.condition._core.findings import Code, Finding, has_code
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import Measurement, load_measurement
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._core.severity import Severity, assess_severity, select_worst_severity
from vibrolab.condition._core.signal_quality import check_signal_quality, is_duplicate
from vibrolab.condition._core.steady_state import MAX_FRAME_S
from vibrolab.condition._core.text_result import Part, Table, TextResult
from vibrolab.condition._inspection.changes import Changes, find_changes
from vibrolab.recordings import ReadOptions, Recording, Source, is_path
from vibrolab.signal import Peak, peaks

INSPECTION_COLUMNS = (
    *("column", "name", "fs", "n_samples", "duration", "rms", "peak"),
    *("crest_factor", "offset", "unit", "role", "velocity_rms", "zone"),
)
_N_PRINTED_PEAKS = 5


@dataclass(frozen=True)
class Quality(TextResult):
    """The statistics and the signal quality of one channel.

    Attributes
    ----------
    name : str
        The channel's name.
    column : int or None
        Its number in the file.
    fs : float
        The sampling rate, in Hz.
    n_samples : int
        The number of samples.
    duration : float
        In seconds.
    rms : float
        About the mean, in the channel's unit; of the steady segment, if it starts or stops.
    peak : float
        The largest deviation from that mean.
    crest_factor : float
        ``peak / rms``.
    offset : float
        That mean, such as gravity or a sensor's bias.
    role : str
        See :class:`vibrolab.recordings.Recording`.
    quantity : str or None
        Such as "acceleration"; None if unknown.
    unit : str or None
        None if unknown.
    findings : list of Finding
        The data from which ``warnings`` is rendered.
    velocity_rms : float or None
        In mm/s; see :class:`Severity`.
    zone : str or None
        "A" to "D"; see :class:`Severity`.
    peaks : list of Peak
        The ten highest spectral peaks; see :func:`vibrolab.signal.peaks`.

    Examples
    --------
    >>> inspect(np.zeros(100), fs=100)[0].warnings
    ['silence: every sample is 0']
    """

    name: str
    column: int | None
    fs: float
    n_samples: int
    duration: float
    rms: float
    peak: float
    findings: list[Finding]
    crest_factor: float
    offset: float
    role: str
    quantity: str | None
    unit: str | None
    velocity_rms: float | None
    zone: str | None
    peaks: list[Peak]

    @property
    def warnings(self) -> list[str]:
        """The signal-quality warnings.

        Each begins with "silence", "clipping", "dropout", "gap", "duplicate", "unsteady", "rate",
        "time", "unit", "incomplete" or "footer".
        """
        return list(map(str, self.findings))

    def parts(self) -> list[Part]:
        """Its row of the table, and its warnings."""
        return [_tabulate_qualities([self]), *self.warnings]


def _tabulate_qualities(qualities: list[Quality]) -> Table:
    rows = [[getattr(quality, name) for name in INSPECTION_COLUMNS] for quality in qualities]
    return [INSPECTION_COLUMNS, *rows]


@dataclass(eq=False, repr=False)
class Inspection(TextResult, list[Quality]):
    """The result of :func:`inspect`: a list with a :class:`Quality` for each channel.

    Attributes
    ----------
    severity : Severity
        That of the channel with the most velocity.
    left_out : list of str
        The channels that could not be read, and why.
    changes : Changes or None
        What rose and fell since the recording ``before``.
    recordings : list of Recording
        The channels themselves.

    Examples
    --------
    >>> inspect([[0, 0, 0], [1, 3, 2]], fs=100).warnings
    ['column 1: silence: every sample is 0']
    """

    severity: Severity
    left_out: list[str]
    changes: Changes | None = None
    recordings: list[Recording] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        """Every channel's warnings, after its name; and what was left out."""
        messages = [f"{quality.name}: {text}" for quality in self for text in quality.warnings]
        return messages + [f"Left out {reason}" for reason in self.left_out]

    def table(self) -> Table:
        """A header, and a row for each channel."""
        return _tabulate_qualities(self)

    def findings(self) -> list[str]:
        """The warnings, what was not checked, and the severity."""
        all_clear = "No clipping, dropouts, gaps, silence or duplicates were found."
        others = ", ".join(f"{q.name} ({q.role})" for q in self if q.role != "vibration")
        note = [f"Not vibration, and so not checked: {others}."] if others else []
        is_checked = not has_code(self.severity.findings, Code.VELOCITY_NO_CHANNEL)
        return [*(self.warnings or [all_clear] * is_checked), *note, self.severity.reason]

    def parts(self) -> list[Part]:
        """The table, the findings, the tallest peaks and the changes."""
        parts: list[Part] = [self.table(), *self.findings()]
        for quality in self:
            descriptions = [_format_peak(p, quality.unit) for p in quality.peaks[:_N_PRINTED_PEAKS]]
            if descriptions:
                parts.append(f"Peaks in {quality.name}: {'; '.join(descriptions)}.")
        return parts + (self.changes.parts() if self.changes else [])


def _format_peak(peak: Peak, unit: str | None) -> str:
    order = f" ({peak.order:.2f}x)" if peak.order else ""
    return f"{peak.amplitude:.3g}{f' {unit}' if unit else ''} at {peak.frequency:.1f} Hz{order}"


def _measure_channel(
    channel: Recording, measurement: Measurement, machine: Machine
) -> tuple[Quality, Severity | None]:
    x = channel.samples[0]
    findings = list[Finding]()
    tones = list[Peak]()
    severity = None
    if measurement.is_vibration(channel):
        segment = measurement.find_segment(channel)
        findings = check_signal_quality(channel) + segment.findings
        for other in measurement.channels[: measurement.channels.index(channel)]:
            if is_duplicate(x, other.samples[0]):
                findings.append(Finding(Code.DUPLICATE, channel=other.channels[0]))
                break
        is_clipped = has_code(findings, Code.CLIPPING)
        severity = assess_severity(channel, segment, machine, is_clipped=is_clipped)
        resolution = max(channel.fs / len(segment.samples), 1 / MAX_FRAME_S)
        rpm = machine.speed or segment.rpm or channel.rpm
        if segment.is_steady and channel.fs >= 2 * resolution:
            tones = peaks(segment.samples, channel.fs, rpm=rpm, resolution=resolution)
        x = segment.samples if segment.findings else x
    offset = float(x.mean() if np.ptp(x) else x[0])
    peak = float(abs(x - offset).max())
    # Dividing by the peak prevents the squares from overflowing.
    relative_rms = float(np.std((x - offset) / peak)) if peak else 0.0
    quality = Quality(
        name=channel.channels[0],
        column=channel.info.get("column"),
        fs=channel.fs,
        n_samples=channel.n_samples,
        duration=channel.duration,
        rms=relative_rms * peak,
        peak=peak,
        findings=findings,
        crest_factor=1 / relative_rms if relative_rms else 0.0,
        offset=offset,
        role=channel.roles[0],
        quantity=channel.quantities[0],
        unit=channel.units[0],
        velocity_rms=severity.velocity_rms if severity else None,
        zone=severity.zone if severity else None,
        peaks=tones,
    )
    return quality, severity


def inspect(
    recordings: Source,
    fs: float | None = None,
    *,
    before: Source | None = None,
    machine: Machine | str | Path | None = None,
    **settings: Any,
) -> Inspection:
    """Measure every channel, and warn of what would spoil an analysis of its vibration.

    Parameters
    ----------
    recordings : path, Recording, list of Recording, DataFrame or array
        What to inspect. For many files, see :func:`survey`.
    fs : float, optional
        Sampling rate in Hz. It overrides the source's.
    before : path, Recording, list of Recording, DataFrame or array, optional
        An earlier recording to compare with. It is read with the same settings, but whole.
    machine : Machine or path, optional
        The machine, or its file.
    **settings
        Any of a :class:`Machine`'s attributes, which override it; and ``start`` and ``end``, in
        seconds.

    Returns
    -------
    Inspection
        A list with a :class:`Quality` for each channel.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=1000)
    >>> inspect([x, 2 * x], fs=1000)[1].warnings
    ['duplicate: it is a copy of column 1']
    """
    if isinstance(recordings, list | tuple) and any(map(is_path, recordings)):
        raise ValueError("inspect takes one file. For a list of them, use survey.")
    machine, options = resolve_settings(machine, fs=fs, **settings)
    measurement = load_measurement(recordings, options, machine.fs)
    channels = measurement.channels
    measure = partial(_measure_channel, measurement=measurement, machine=machine)
    results = map_in_threads(measure, channels)
    severities = {quality.name: severity for quality, severity in results if severity}
    left_out = channels[0].info.get("left_out", [])
    inspection = Inspection(select_worst_severity(severities), left_out, recordings=channels)
    inspection.extend(quality for quality, _ in results)
    if before is not None:
        untrimmed = options | ReadOptions(start=None, end=None)
        earlier = load_measurement(before, untrimmed, machine.fs)
        inspection.changes = find_changes(earlier, measurement, machine)
    return inspection
