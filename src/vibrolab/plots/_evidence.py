"""Figures of the results of a diagnosis, a trend or a comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vibrolab import condition
from vibrolab.plots._figure import figure
from vibrolab.plots._panel import Panel
from vibrolab.plots._signals import lines, waveform
from vibrolab.plots._theme import GREEN, GREY, ORANGE, RED, get_class_color
from vibrolab.recordings import Recording
from vibrolab.signal import FAULT_ABBREVIATIONS, spectrum


def overview(recording: Recording) -> go.Figure:
    """The first channel of a recording, and its spectrum.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> len(overview(simulate_bearing()).data)
    2
    """
    x = recording.samples[0]
    amplitudes = lines(spectrum(x, recording.fs), label="Amplitude")
    return figure(waveform(x, recording.fs, label="Signal"), amplitudes)


def evidence(found: Sequence[condition.Evidence], title: str = "") -> go.Figure:
    """Plot the envelope spectrum of a diagnosis with its peaks marked, and each part's strength.

    Examples
    --------
    >>> from vibrolab import condition, datasets, signal
    >>> x = datasets.simulate_bearing().samples[0]
    >>> len(evidence(condition.diagnose(x, 12000, 1800, signal.BEARINGS["6205"]).evidence).data) > 4
    True
    """
    best = found[0]
    low_hz, high_hz = best.band
    band_name = "Pre-whitened band" if best.prewhitened else "Band"
    heading = f"{band_name} {low_hz:,.0f} to {high_hz:,.0f} Hz"
    marked_part = "cage" if best.sign == "swell" else best.part
    up_to = (9 if marked_part == "cage" else 4.3) * best.frequency
    marks = {f"{marked_part} ({FAULT_ABBREVIATIONS[marked_part]})": best.frequency}
    top = lines(
        best.spectrum, heading, up_to=up_to, marks=marks, harmonics=8, label="Depth", color=GREY
    )
    frequencies, depths = best.spectrum
    color = get_class_color(best.part)
    for name, symbol in ("harmonics", "circle"), ("sidebands", "diamond-open"):
        peaks_hz = getattr(best, name)
        windows = [abs(frequencies - f) <= max(0.005 * f, frequencies[1]) for f in peaks_hz]
        heights = [depths[window].max(initial=0) for window in windows]
        top.points(peaks_hz, heights, name, color=color, size=9, symbol=symbol)
    bottom = Panel("Strength of the evidence", "", height=110).vline(1, "damage")
    for item in found:
        bottom.bars([item.strength], [item.part], color=get_class_color(item.part))
    return figure(top, bottom, title=title).update_layout(barmode="overlay")


def course(history: condition.History, title: str = "") -> go.Figure:
    """Plot a machine's change index and its growth, snapshot by snapshot.

    Examples
    --------
    >>> from vibrolab import condition, datasets
    >>> levels = condition.levels(datasets.simulate_life(50).snapshots)
    >>> len(course(condition.track(levels, 10)).data)
    2
    """
    indices = np.arange(len(history.index))
    change = Panel("Snapshot", "Index", "Has it changed?", log_y=True, height=150)
    growth = Panel("Snapshot", "Growth", "Is it growing?", height=150)
    for panel, values in (change, history.index), (growth, history.growth):
        panel.line(indices, values, width=1)
        panel.span(0, history.n_healthy - 1, "healthy", color=GREEN).hline(1)
    change.vline(history.changed_at, "changed", color=ORANGE)
    growth.vline(history.alarm_at, "alarm", color=RED)
    return figure(change, growth, share_x=True, title=title)


def confusion(counts: pd.DataFrame, title: str = "") -> go.Figure:
    """Plot a confusion matrix: a row for each true label, and a column for each predicted one.

    Examples
    --------
    >>> confusion(pd.DataFrame([[9, 1], [0, 10]], ["a", "b"], ["a", "b"])).data[0].type
    'heatmap'
    """
    panel = Panel("Predicted label", "True label", height=60 + 28 * len(counts))
    panel.heatmap(counts.columns, counts.index, counts, "Segments", digits=0)
    return figure(panel, title=title)
