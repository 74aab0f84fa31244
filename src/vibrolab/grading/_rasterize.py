"""Renders a plotly figure as a PNG, since nbgrader's grading pages do not run plotly."""

import base64
import io
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vibrolab._arrays import Array

_PANEL_WIDTH_IN, _PANEL_HEIGHT_IN = 8, 2.6


def _decode_array(value: Any) -> Array:
    """Convert a list, or plotly's Base64 encoding of a typed array, to a NumPy array."""
    if not isinstance(value, dict):
        return np.asarray(value)
    flat = np.frombuffer(base64.b64decode(value["bdata"]), value["dtype"])
    return flat.reshape([int(n) for n in str(value.get("shape", -1)).split(",")])


def _draw_trace(axes: Axes, trace: dict[str, Any]) -> None:
    if "z" in trace and trace.get("type") != "scatter3d":
        coordinates = [_decode_array(trace[name]) for name in "xy" if name in trace]
        axes.pcolormesh(*coordinates, _decode_array(trace["z"]))
        return
    y = _decode_array(trace.get("y", []))
    x = _decode_array(trace.get("x", range(len(y))))
    if trace.get("type") == "bar" and trace.get("orientation") == "h":
        axes.barh(y, x)
    elif trace.get("type") == "bar":
        axes.bar(x, y)
    else:
        style = "." if trace.get("mode") == "markers" else "-"
        axes.plot(x, y, style, linewidth=0.8, label=trace.get("name"))


def render_png(figure: dict[str, Any]) -> str:
    """Return a Base64 PNG of the lines, markers, bars, heat maps, axes and vertical rules."""
    layout = figure.get("layout", {})
    panels = defaultdict(list)
    for trace in figure["data"]:
        panels[trace.get("yaxis", "y")[1:]].append(trace)
    canvas = Figure((_PANEL_WIDTH_IN, _PANEL_HEIGHT_IN * len(panels)), dpi=90, layout="constrained")
    for i, (suffix, traces) in enumerate(panels.items(), 1):
        axes = canvas.add_subplot(len(panels), 1, i)
        for trace in traces:
            _draw_trace(axes, trace)
        for name in "xy":
            axis = layout.get(f"{name}axis{suffix}", {})
            axes.set(**{f"{name}label": axis.get("title", {}).get("text", "")})
            if axis.get("type") == "log":
                axes.set(**{f"{name}scale": "log"})
            elif "range" in axis:
                axes.set(**{f"{name}lim": axis["range"]})
        for shape in layout.get("shapes", []):
            if shape.get("xref") == f"x{suffix}" and shape["x0"] == shape["x1"]:
                axes.axvline(shape["x0"], color="grey", linestyle=":")
        if axes.get_legend_handles_labels()[1]:
            axes.legend()
    buffer = io.BytesIO()
    canvas.savefig(buffer, format="png")
    return base64.b64encode(buffer.getvalue()).decode()
