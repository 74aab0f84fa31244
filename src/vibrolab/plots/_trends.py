"""A machine's trends in physical units, with their alarm limits."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import plotly.graph_objects as go

from vibrolab import condition
from vibrolab._arrays import Array
from vibrolab.condition import STAGES
from vibrolab.plots._figure import figure
from vibrolab.plots._panel import Panel
from vibrolab.plots._theme import GREEN, GREY, ORANGE, RED, YELLOW

_STAGE_COLORS = dict(zip(STAGES, (GREEN, GREY, YELLOW, ORANGE, RED), strict=True))
_MAX_CHANNELS = 4
_MAX_MARKERS = 250  # a browser takes 0.3 ms to draw each, and almost no time for a line


def make_time_axis(n: int, times: Sequence[datetime] | None) -> tuple[str, Array]:
    """Return the label and the values of the time axis: dates if known, or else indices."""
    return ("Date", np.array(times, "M8[s]")) if times else ("Snapshot", np.arange(n))


def _add_stage(panel: Panel, x_values: Array, rms: Array, in_stage: Array, stage: str) -> None:
    """A dot for each of a stage's snapshots; in a long history, a line for each run of them."""
    if len(x_values) <= _MAX_MARKERS:
        panel.points(x_values[in_stage], rms[in_stage], stage, color=_STAGE_COLORS[stage], size=4)
        return
    # Each run extends to the next snapshot's time, so that a run of one snapshot is visible.
    ends = np.append(x_values[1:], x_values[-1] + (x_values[-1] - x_values[-2]))
    is_last = ~np.append(in_stage[1:], False)
    x = np.column_stack([x_values, ends, ends])
    y = np.column_stack([rms, rms, np.full(len(rms), np.nan)])
    is_drawn = np.column_stack([in_stage, in_stage & is_last, in_stage & is_last])
    panel.line(x[is_drawn], y[is_drawn], stage, color=_STAGE_COLORS[stage], width=2)


def stages(
    history: condition.History,
    title: str = "",
    *,
    labels: Sequence[str] = (),
    times: Sequence[datetime] | None = None,
) -> go.Figure:
    """Plot each channel's RMS and limits, coloured by stage; and the fault harmonics, if trended.

    Examples
    --------
    >>> from vibrolab import condition, datasets
    >>> history = condition.track(condition.levels(datasets.simulate_life(50).snapshots), 10)
    >>> stages(history, labels=["Top (g)", "Side (g)"]).layout.yaxis2.title.text
    'Side (g)'
    """
    x_label, x_values = make_time_axis(len(history.stage), times)
    stage = np.array(history.stage)
    is_running = stage != "off"
    panels = []
    for i, rms in enumerate(history.rms.T[:_MAX_CHANNELS]):
        panel = Panel(x_label, labels[i] if labels else "RMS", log_y=True, height=150)
        panel.y_axis["nticks"] = 3  # otherwise a short logarithmic axis labels every digit
        for stage_name in sorted(set(history.stage) - {"off"}, key=STAGES.index):
            _add_stage(panel, x_values, rms, stage == stage_name, stage_name)
        for state in range(history.state.max() + 1):
            in_state = history.state == state
            for limit, levels in ("alarm", history.alarm_level), ("stop", history.stop_level):
                x, y = x_values[in_state], levels[in_state, i]
                panel.line(x, y, f"{limit} limit", color=_STAGE_COLORS[limit], dash="dash", width=1)
        panels.append(panel)
    if history.line_rise:
        panel = Panel(x_label, "Over limit (dB)", "Fault harmonics", height=130).hline(0, "alarm")
        for part in history.line_rise:
            excess = np.fmax.reduce(history.trends[part].median - history.trends[part].limit, 1)
            panel.line(x_values[is_running], excess[is_running], part, width=1)
        panels.append(panel)
    return figure(*panels, share_x=True, title=title)
