"""The reports of ``monitor`` and ``route``."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vibrolab import plots
from vibrolab._reports.commands import _EVIDENCE_CAPTION
from vibrolab._reports.page import Report
from vibrolab._reports.spectra import convert_to_velocity
from vibrolab._reports.waterfall import plot_spectra_over_time
from vibrolab.condition import VELOCITIES, Change, History, Route, Status, Visit, Watch
from vibrolab.recordings import split_unit
from vibrolab.signal import UNITS, Spectrum

_CARD_STYLES = {
    Status.STOP: ("stop the machine", plots.RED),
    Status.REPAIR: ("plan a repair", plots.ORANGE),
    Status.WATCH: ("measure again", plots.YELLOW),
    Status.NOT_JUDGED: ("not judged", plots.GREY),
    Status.OK: ("no fault found", plots.GREEN),
}
_TREND_CAPTION = "Dashed lines are alarm limits. Any dotted ones are where zones C and D begin."
_MM_PER_INCH = 25.4
_MAX_MARKERS = 50  # per line


class Units(NamedTuple):
    """The units in which a report gives velocities and frequencies."""

    velocity: str
    frequency: str

    @property
    def velocity_scale(self) -> float:
        """The factor from mm/s."""
        return 1 / _MM_PER_INCH if self.velocity == "in/s" else 1

    def get_frequency_axis(self, rpm: float | None) -> tuple[float, str]:
        """Return the factor from Hz, and the axis label. Orders need a speed."""
        if self.frequency == "orders" and rpm:
            return 60 / rpm, "Order"
        return (60, "Frequency (CPM)") if self.frequency == "CPM" else (1, "Frequency (Hz)")


def _plot_trends(
    history: History, times: Sequence[datetime] | None, zones: Sequence[float] | None, units: Units
) -> go.Figure:
    """Plot each indicator of a point, with its alarm limit; and the zones, on the velocity."""
    axis, x = plots.make_time_axis(len(history.stage), times)
    recorded_unit = ", ".join({unit or "unit unknown": 0 for _, unit in history.channels})
    panels = []
    for name, trend in sorted(history.trends.items(), key=lambda item: item[0] not in VELOCITIES):
        unit = "over noise" if name in history.line_rise else recorded_unit
        scale, unit = (units.velocity_scale, units.velocity) if name in VELOCITIES else (1, unit)
        values, limits = scale * 10 ** (np.array([trend.values, trend.limit]) / 20)
        panel = plots.Panel(axis, unit, name, log_y=True, height=110)
        panel.y_axis["nticks"] = 3  # or a short logarithmic axis labels every digit
        for i, ((channel, _), color) in enumerate(zip(history.channels, cycle(plots.PALETTE))):
            panel.line(x, values[:, i], channel, color=color, markers=len(x) <= _MAX_MARKERS)
            panel.line(x, limits[:, i], color=color, dash="dash", width=1)
        if zones and name == VELOCITIES[0]:
            for limit, color in zip(zones[1:], (plots.ORANGE, plots.RED), strict=True):
                panel.line(x[[0, -1]], [scale * limit] * 2, color=color, dash="dot")
        panels.append(panel)
    return plots.figure(*panels, share_x=True)


def _tabulate_changes(changes: list[Change], units: Units) -> pd.DataFrame:
    frame = pd.DataFrame(changes, columns=Change._fields).rename(columns={"what": "level"})
    is_velocity = frame["unit"] == "mm/s"
    frame.loc[is_velocity, ["before", "now"]] *= units.velocity_scale
    frame.loc[is_velocity, "unit"] = units.velocity
    return frame.assign(ratio=frame["now"] / frame["before"])


def _describe_point(visit: Visit, units: Units) -> str:
    """Return the date, the velocity and the zone with its standard, and the change."""
    facts = [f"measured {visit.row()[-1] or 'on an unknown date'}", visit.finding]
    if visit.verdict:
        severity = visit.verdict.severity
        if severity.velocity_rms:
            facts.append(f"{severity.velocity_rms * units.velocity_scale:.3g} {units.velocity}")
        facts.append(f"zone {severity.zone} by {severity.standard}" if severity.zone else "no zone")
        facts.append(f"change: {visit.change}")
    return " · ".join(facts)


def _add_evidence(page: Report, visit: Visit, units: Units) -> None:
    page.add_text(*replace(visit, changes=None).lines())
    if visit.changes and (changes := visit.changes.rose + visit.changes.fell):
        page.add_table(_tabulate_changes(changes, units), "Changes since the previous recording.")
    page.add_text(*(visit.changes.notes if visit.changes else []))
    for name, history in visit.histories.items():
        # A point's history omits the recordings in which it had no signal.
        times = visit.times if len(visit.times or []) == len(history.stage) else None
        trends = _plot_trends(history, times, visit.zone_limits, units)
        page.add_figure(trends, f"{name}. {_TREND_CAPTION}")
    verdict = visit.verdict
    if verdict and verdict.evidence:
        page.add_figure(plots.evidence(verdict.evidence), _EVIDENCE_CAPTION)
    if verdict and visit.spectrum:
        frequencies, amplitudes = visit.spectrum
        unit = visit.unit or "unit unknown"
        if unit in UNITS:
            frequencies, amplitudes = convert_to_velocity(visit.spectrum, unit)
            amplitudes = amplitudes * units.velocity_scale
            unit = units.velocity
        scale, axis = units.get_frequency_axis(verdict.rpm)
        marks = {"1x": scale * verdict.rpm / 60} if verdict.rpm else {}
        spectrum = Spectrum(scale * frequencies, amplitudes)
        panel = plots.lines(spectrum, marks=marks, harmonics=10, label=f"Amplitude ({unit})")
        panel.x_axis["title"] = {"text": axis}
        page.add_figure(plots.figure(panel), "The spectrum of the channel that vibrates most.")
    page.add_text(*(f"File: {name}" for name in (visit.file, visit.previous) if name))


def build_route_report(route: Route, units: Units) -> Report:
    """A card for each machine, the worst first, with each point's evidence collapsed."""
    page = Report(f"Route: {route.name}")
    page.add_text(route.headline)
    for visit in route.machines:
        action, color = _CARD_STYLES[visit.status]
        with page.open_card(f"{visit.name}: {action}", color):
            page.add_text(visit.verdict.advice if visit.verdict else visit.error)
            for point in (visit.points or [visit]) if visit.verdict else []:
                with page.open_details(f"{point.name}: {_describe_point(point, units)}"):
                    _add_evidence(page, point, units)
    return page


def build_health_report(name: str, watch: Watch, rpm: float | None, units: Units) -> Report:
    """The findings, each point's trends, and the spectra over time."""
    page = Report(f"Health of {name}")
    page.add_text(*watch.findings())
    header, *rows = watch.table()
    page.add_table(pd.DataFrame(rows, columns=header, dtype=object), "Each point, the worst first.")
    worst = next(iter(watch.points.values()))
    labels = [
        f"{split_unit(name)[0]} RMS ({unit or 'unit unknown'})" for name, unit in worst.channels
    ]
    page.add_figure(
        plots.stages(worst, labels=labels, times=watch.times),
        "The worst point, with the limits for each load or speed. The stage uses the median of "
        "five snapshots; stop needs two channels, if the point has two.",
    )
    for point, history in watch.points.items():
        with page.open_details(f"{point}: {history.stage[-1].replace('_', ' ')}"):
            page.add_text(*history.findings(watch.files))
            page.add_figure(
                _plot_trends(history, watch.times, watch.zone_limits, units), _TREND_CAPTION
            )
    if watch.history.stage[watch.history.latest] != "not_judged":
        waterfall, overlay = plot_spectra_over_time(watch, *units.get_frequency_axis(rpm))
        page.add_figure(
            waterfall, "The rise of each frequency over the baseline, at the newest load."
        )
        page.add_figure(overlay, "The newest spectrum, over the baseline's at the same load.")
    page.add_text(*watch.omissions())
    return page
