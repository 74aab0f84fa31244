"""The three plots of a rotor: Bode, polar and orbit."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from vibrolab.plots._figure import figure
from vibrolab.plots._panel import Panel
from vibrolab.plots._theme import GREY, RED
from vibrolab.recordings import Recording
from vibrolab.signal import detect_pulses, find_level_changes


def bode(
    rpm: ArrayLike,
    vectors: ArrayLike,
    title: str = "",
    *,
    unit: str = "µm",
    mark: float | None = None,
) -> go.Figure:
    """The amplitude and the phase lag of the 1x vibration against speed, with one speed marked.

    Examples
    --------
    >>> from vibrolab import datasets, signal
    >>> run = datasets.Rotor().run((600, 3000), duration=8)
    >>> len(bode(*signal.once_a_turn(run["x1"], run["tacho"], run.fs)).data)
    2
    """
    lag = np.unwrap(np.angle(np.asarray(vectors), deg=True) % 360, period=360)
    amplitude = Panel("Speed (rpm)", f"1x ({unit})", height=140).line(rpm, np.abs(vectors))
    phase = Panel("Speed (rpm)", "Lag (°)", height=120).line(rpm, lag)
    phase.y_axis["dtick"] = 90 if np.ptp(lag) >= 2 * 90 else None  # at least two ticks
    return figure(amplitude.vline(mark), phase.vline(mark), share_x=True, title=title)


def polar(vectors: Mapping[str, ArrayLike], *, unit: str = "µm", height: int = 260) -> Panel:
    """Named vectors: one as a spoke from the centre, and several as a path. 0° is to the right.

    Examples
    --------
    >>> [trace["name"] for trace in polar({"initial": 3 + 4j, "run-up": [1, 2j, -1]}).traces[1:]]
    ['initial', 'run-up']
    """
    paths = {name: np.asarray(values, complex) for name, values in vectors.items()}
    radius = max(float(abs(values).max()) for values in paths.values())
    circle = radius * np.exp(2j * np.pi * np.linspace(0, 1, 73))
    panel = Panel(f"Towards 0° ({unit})", f"Towards 90° ({unit})", height=height, equal=True)
    panel.line(circle.real, circle.imag, color=GREY, dash="dot", width=1).hline(0).vline(0)
    for name, values in paths.items():
        path = np.append(0, values) if values.ndim == 0 else values
        panel.line(path.real, path.imag, name, width=2, markers=values.ndim == 0)
    return panel


def orbit(recording: Recording, x: str, y: str, title: str = "", *, turns: int = 4) -> Panel:
    """Plot a shaft's orbit from two proximity probes; with a tacho, for ``turns`` revolutions.

    Examples
    --------
    >>> from vibrolab.datasets import Rotor
    >>> len(orbit(Rotor().run(900), "x1", "y1").traces[1]["x"])
    5
    """
    pair = recording.select(x, y)
    path = pair.samples - pair.samples.mean(axis=1, keepdims=True)
    tacho = next(iter(recording.samples[np.array(recording.roles) == "tacho"]), np.zeros(1))
    edges = detect_pulses(tacho).edges
    starts = edges if edges.size else find_level_changes(tacho)  # too few pulses to be validated
    pulse_indices = np.ceil(starts[: turns + 1]).astype(int)
    span = slice(pulse_indices[0], pulse_indices[-1] + 1) if len(pulse_indices) > 1 else slice(None)
    unit = f" ({pair.units[0].replace('um', 'µm')})" if pair.units[0] else ""
    panel = Panel(x + unit, y + unit, title, height=220, equal=True)
    panel.line(path[0, span], path[1, span], width=1)
    if len(pulse_indices):
        pulse_x, pulse_y = path[:, pulse_indices]
        panel.points(pulse_x, pulse_y, "tacho pulse", color=RED, size=8)
    return panel
