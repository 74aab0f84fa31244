"""Each command's report."""

from typing import Any

import numpy as np
import pandas as pd

from vibrolab import condition, plots
from vibrolab._reports.page import Report
from vibrolab._reports.spectra import plot_channel
from vibrolab.condition import Inspection, Machine, Measurement, Quality, Survey, Table
from vibrolab.signal import UNITS, compute_conversion_gain

_MAX_FIGURES = 100  # more make a page too slow to open
_MAX_PAGE_CHARACTERS = 50e6
_MAX_PLOTTED_FILES = 6
_HEADINGS = {
    "file": "file",
    "name": "channel",
    "velocity_rms": "velocity (mm/s)",
    "zone": "zone",
    "rms": "RMS",
    "peak": "peak",
    "offset": "offset",
    "unit": "unit",
    "crest_factor": "crest factor",
    "fs": "rate (Hz)",
    "duration": "seconds",
}
_EVIDENCE_CAPTION = "The envelope spectrum of the likeliest part, and the evidence for each part."
_PLOT_INSTRUCTIONS = (
    "Drag across a plot to zoom, and double-click to go back. Click a name above it to hide that "
    "cursor and its harmonics. Amplitudes run from zero to the crest, through a Hann window."
)


def _convert_to_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame(table[1:], columns=table[0])


def _tabulate_peaks(quality: Quality) -> pd.DataFrame:
    frame = pd.DataFrame(quality.peaks, columns=["Hz", "amplitude", "order"])
    if quality.unit in UNITS and quality.unit != "mm/s":
        gains = compute_conversion_gain(frame["Hz"].to_numpy(), quality.unit, "mm/s")
        frame["mm/s"] = frame["amplitude"] * gains
    frame["Hz"] = frame["Hz"].map("{:,.2f}".format)
    frame = frame.rename(columns={"amplitude": quality.unit or "amplitude"})
    return frame.dropna(axis="columns")


def _add_channels(page: Report, inspection: Inspection, machine: Machine, prefix: str = "") -> None:
    """Add each channel's figures and peaks, until the page reaches its size limit."""
    measurement = Measurement(inspection.recordings, machine.channel is not None)
    for quality, channel in zip(inspection, inspection.recordings, strict=True):
        heading = prefix + quality.name
        if page.size > _MAX_PAGE_CHARACTERS:
            page.add_text(f"The figures stop before {heading}, or the page would not open.")
            return
        page.add_heading(heading)
        segment = measurement.find_segment(channel)
        rpm = machine.speed or segment.rpm
        compared = inspection.changes and inspection.changes.spectra.get(quality.name)
        samples = segment.samples if measurement.is_vibration(channel) else np.empty(0)
        for plot in plot_channel(channel, samples, machine, rpm, compared):
            page.add_figure(plot)
        if quality.peaks:
            caption = "The highest peaks, interpolated between the frequency bins."
            page.add_table(_tabulate_peaks(quality), caption)


def _add_frequencies(page: Report, subject: str, frequencies_hz: dict[str, float]) -> None:
    if listing := ", ".join(f"{name} {rate:.1f} Hz" for name, rate in frequencies_hz.items()):
        page.add_text(f"{subject} has these frequencies: {listing}.")


def _add_summary(page: Report, result: Inspection | Survey, machine: Machine, *notes: str) -> None:
    frame = _convert_to_frame(result.table()).filter(list(_HEADINGS)).rename(columns=_HEADINGS)
    page.add_table(frame, "Levels are taken about the mean, or offset.")
    page.add_text(*result.findings(), *notes)
    _add_frequencies(page, "The machine, at the speed as stated,", machine.frequencies())
    page.add_text(_PLOT_INSTRUCTIONS)


def build_inspection_report(name: str, inspection: Inspection, machine: Machine) -> Report:
    """The table and the findings; then each channel's waveform, spectra and peaks."""
    page = Report(f"Inspection of {name}")
    changes = inspection.changes.lines() if inspection.changes else []
    _add_summary(page, inspection, machine, *changes)
    _add_channels(page, inspection, machine)
    return page


def build_survey_report(survey: Survey, machine: Machine, **arguments: Any) -> Report:
    """One table; then the figures of the files with the most velocity, which are read again."""
    page = Report(f"Inspection of {len(survey.files):,} files")
    _add_summary(page, survey, machine, *survey.errors)
    names = sorted(survey.files, key=lambda name: -(survey.files[name].severity.velocity_rms or 0))
    if len(names) > _MAX_PLOTTED_FILES:
        page.add_text(
            f"{_MAX_PLOTTED_FILES} files are plotted: the highest in velocity, or else the first."
        )
    for name in names[:_MAX_PLOTTED_FILES]:
        inspection = condition.inspect(name, machine=machine, **arguments)
        _add_channels(page, inspection, machine, f"{name}, ")
    return page


def build_diagnosis_report(
    machine: Machine, verdicts: dict[str, condition.Verdict], errors: list[str]
) -> Report:
    """Each machine's findings, and each channel's verdict with its evidence."""
    page = Report("Diagnosis")
    n_figures = 0
    page.add_text(*errors)
    for file, verdict in verdicts.items():
        *checks, advice = verdict.findings()
        page.add_heading(f"{file}: {verdict.status.replace('_', ' ')}")
        page.add_text(advice, *checks, *verdict.notes)
        shafts = {point.name: machine.at_point(point) for point in machine.points}
        for name, result in (verdict.points or {"The machine": verdict}).items():
            _add_frequencies(page, name, shafts.get(name, machine).frequencies(result.rpm))
        for channel, diagnosis in verdict.channels.items():
            if diagnosis.fault or diagnosis.warnings:
                page.add_heading(f"{channel}: {diagnosis.fault or 'warnings'}", level=3)
                page.add_text(diagnosis.reason, *diagnosis.warnings)
            if diagnosis.evidence and (n_figures := n_figures + 1) <= _MAX_FIGURES:
                page.add_figure(plots.evidence(diagnosis.evidence), _EVIDENCE_CAPTION)
    return page


def build_comparison_report(name: str, comparison: condition.Comparison) -> Report:
    """The scores, the notes, and each method's confusion matrix."""
    page = Report(f"Comparison on {name}")
    page.add_table(_convert_to_frame(comparison.table()), comparison.protocol)
    page.add_text(*comparison.notes)
    for method, counts in comparison.confusion.items():
        page.add_heading(method)
        page.add_figure(plots.confusion(counts), "Held-out segments, over all folds.")
    return page
