"""Layout of panels in a plotly figure. Panels are stacked vertically so that they fit a phone."""

from copy import deepcopy

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from vibrolab.plots._panel import Panel, Spec, escape_label
from vibrolab.plots._theme import BLUE, TEMPLATE, assign_colors

_TITLE_HEIGHT_PX = 24
_X_AXIS_HEIGHT_PX = 56  # including its label
_SHARED_AXIS_GAP_PX = 12
_LEGEND_HEIGHT_PX = 30
_SYMBOLS_3D = ("circle", "diamond", "square")  # open symbols are too faint in 3-D


def _bind_to_axes(spec: Spec, suffix: str) -> Spec:
    """Return a shape or an annotation that refers to the axes with this ``suffix``."""
    return spec | {f"{a}ref": f"{a}{suffix} {spec.get(f'{a}ref', '')}".strip() for a in "xy"}


def _move_marks_off_data(panel: Panel) -> bool:
    """Move marks so that they do not cover data. Return whether labels moved above the panel."""
    if all(trace["type"] == "scatter" for trace in panel.traces):
        for shape in panel.shapes:
            shape["layer"] = "below"
    has_horizontal_bars = any(trace.get("orientation") == "h" for trace in panel.traces)
    labels = [note for note in panel.notes if has_horizontal_bars and "yshift" in note]
    for label in labels:
        label.update(xanchor="center", yanchor="bottom", yshift=0)
    return bool(labels)


def _set_colors_and_legend(traces: list[Spec]) -> None:
    """Colour every trace by its name, and give each name one legend entry."""
    styles = [trace.get("line") or trace.get("marker") or {} for trace in traces]
    uncolored_names = [t["name"] for t, s in zip(traces, styles, strict=True) if not s.get("color")]
    colors = assign_colors(filter(None, uncolored_names))
    seen_names = {""}
    for trace, style in zip(traces, styles, strict=True):
        name = trace["name"]
        style["color"] = style.get("color") or colors.get(name, BLUE)
        trace |= {"showlegend": name not in seen_names, "legendgroup": name}
        seen_names.add(name)


def _create_themed_figure(traces: list[Spec], layout: Spec, title: str) -> go.Figure:
    """Create a figure with the book's colours and template."""
    _set_colors_and_legend(traces)
    layout = layout | {"template": TEMPLATE, "title": {"text": escape_label(title)}}
    layout["showlegend"] = any(trace["showlegend"] for trace in traces)
    if layout["showlegend"]:
        layout["height"] += _LEGEND_HEIGHT_PX
        layout["margin"]["t"] += _LEGEND_HEIGHT_PX
    return go.Figure(traces, layout)


def figure(*panels: Panel, title: str = "", share_x: bool = False) -> go.Figure:
    """Stack panels into one plotly figure.

    Parameters
    ----------
    *panels : Panel
        From top to bottom.
    title : str
        One sentence on what the figure shows. The book displays it above the figure as text.
    share_x : bool
        Give all panels the x axis of the last one.

    Examples
    --------
    >>> panels = [Panel("Time (s)", name).line([0, 1], [0, 1]) for name in ("x (g)", "y (g)")]
    >>> figure(*panels, share_x=True).layout.xaxis.matches
    'x2'
    """
    if not panels:
        raise ValueError(f"{panels=} is empty; a figure requires at least one Panel.")
    gap_px = _SHARED_AXIS_GAP_PX if share_x else _X_AXIS_HEIGHT_PX
    panels = deepcopy(panels)
    has_labels_above = [_move_marks_off_data(panel) for panel in panels]
    header_heights_px = [
        _TITLE_HEIGHT_PX if has_labels or panel.title else 0
        for panel, has_labels in zip(panels, has_labels_above, strict=True)
    ]
    margin = {"l": 68, "r": 20, "t": 8 + header_heights_px[0], "b": _X_AXIS_HEIGHT_PX}
    paddings_px = [0] + [gap_px + height for height in header_heights_px[1:]]
    plot_height_px = sum(paddings_px) + sum(panel.height for panel in panels)
    layout: Spec = {"margin": margin, "shapes": [], "annotations": []}
    layout["height"] = margin["t"] + plot_height_px + margin["b"]
    traces = []
    offset_px = 0
    for number, (panel, padding_px) in enumerate(zip(panels, paddings_px, strict=True), 1):
        suffix = str(number) if number > 1 else ""
        offset_px += padding_px + panel.height
        bottom = 1 - offset_px / plot_height_px
        top = 1 - (offset_px - panel.height) / plot_height_px
        panel.x_axis |= {"anchor": f"y{suffix}"}
        panel.y_axis |= {"anchor": f"x{suffix}", "domain": [bottom, top]}
        if panel.traces:  # without an explicit type, plotly.js tests the numbers for dates
            panel.x_axis.setdefault("type", "linear")
            panel.y_axis.setdefault("type", "linear")
        if panel.equal:
            panel.y_axis |= {"scaleanchor": f"x{suffix}"}
        if share_x and number < len(panels):
            panel.x_axis |= {"matches": f"x{len(panels)}", "showticklabels": False, "title": None}
        if panel.title:
            top_left = {"x": 0, "y": 1, "xref": "domain", "yref": "domain", "xanchor": "left"}
            text = f"<b>{escape_label(panel.title)}</b>"
            panel.notes.append(top_left | {"yanchor": "bottom", "text": text})
        layout |= {f"xaxis{suffix}": panel.x_axis, f"yaxis{suffix}": panel.y_axis}
        layout["shapes"] += [_bind_to_axes(shape, suffix) for shape in panel.shapes]
        for note in panel.notes:
            layout["annotations"].append(_bind_to_axes(note, suffix) | {"showarrow": False})
        for trace in panel.traces:
            trace.get("colorbar", {}).update(y=(bottom + top) / 2, len=top - bottom)
            traces.append(trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"})
    return _create_themed_figure(traces, layout, title)


def cloud(points: ArrayLike, labels: ArrayLike, title: str = "") -> go.Figure:
    """Create a rotatable 3-D scatter plot of the first three columns of ``points``, by label.

    Examples
    --------
    >>> [trace.name for trace in cloud(np.eye(3), ["inner", "outer", "inner"]).data]
    ['inner', 'outer']
    """
    xyz = np.asarray(points, np.float32)
    labels = np.asarray(labels)
    traces = []
    for index, label in enumerate(dict.fromkeys(labels.tolist())):
        x, y, z = xyz[labels == label, :3].T
        marker = {"size": 3.5, "symbol": _SYMBOLS_3D[index % len(_SYMBOLS_3D)], "opacity": 0.85}
        style = {"type": "scatter3d", "mode": "markers", "marker": marker}
        traces.append({**style, "name": escape_label(label), "x": x, "y": y, "z": z})
    axes = {f"{a}axis": {"title": {"text": f"Embedding {i}"}} for i, a in enumerate("xyz", 1)}
    camera = {"eye": {"x": 1.5, "y": 1.5, "z": 0.8}, "center": {"z": -0.2}}
    scene = {**axes, "aspectmode": "cube", "camera": camera}
    layout = {"height": 420, "scene": scene, "margin": dict.fromkeys("lrtb", 0)}
    return _create_themed_figure(traces, layout, title)
