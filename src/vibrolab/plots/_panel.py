"""A panel: one pair of axes with its traces, shapes and annotations."""

import base64
import html
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Array
from vibrolab.plots._theme import BLUE, GREY, RED, SYMBOLS, get_class_color

_MAX_DRAWN_POINTS = 3000  # a few for each pixel of a wide screen
_MAX_ZOOM_POINTS = 4_000_000  # stored for a zoomable line; they add 11 MB to a page
_MAX_FLOAT32_POINTS = 300_000  # a longer zoomable line is quantised to 16 bits
_NUMERIC_KINDS = "fiub"  # values of numpy.dtype.kind
type Spec = dict[str, Any]  # a plotly trace, shape, annotation, axis or layout


def escape_label(text: object) -> str:
    """Escape ``text``, because plotly interprets some HTML tags in labels."""
    return html.escape(str(text), quote=False)


def _encode_values(values: ArrayLike) -> Array | list[str]:
    """Convert to dates, escaped labels or float32, which halves the page size."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return array.astype("M8[s]")
    if array.dtype.kind in _NUMERIC_KINDS:
        return array.astype(np.float32)
    return [escape_label(value) for value in array]


def _decimate_min_max(x: Array, y: Array) -> tuple[Array, Array]:
    """Keep the minimum and maximum of each short segment, so that no peak is lost."""
    segment_length = math.ceil(2 * len(y) / _MAX_DRAWN_POINTS)
    segments = np.pad(y, (0, -len(y) % segment_length), mode="edge").reshape(-1, segment_length)
    extremum_offsets = np.stack([segments.argmin(axis=1), segments.argmax(axis=1)])
    indices = np.unique(extremum_offsets + segment_length * np.arange(len(segments)))
    return x[indices], y[indices]


def _encode_zoom_data(x: Array, y: Array) -> Spec:
    """Encode a uniformly sampled series, from which a report redraws the line after each zoom."""
    if len(y) > _MAX_ZOOM_POINTS:
        segment_length = math.ceil(2 * len(y) / _MAX_ZOOM_POINTS)
        segments = y[: len(y) // segment_length * segment_length].reshape(-1, segment_length)
        x = x[: segments.size]
        y = np.column_stack([segments.min(axis=1), segments.max(axis=1)]).ravel()
    use_float32 = len(y) <= _MAX_FLOAT32_POINTS
    scale = 1 if use_float32 else float(np.ptp(y)) / (2**16 - 1) or 1
    scaled = (y - y.min()) / scale
    encoded = scaled.astype("<f4") if use_float32 else np.rint(scaled).astype("<u2")
    return {
        "x0": float(x[0]),
        "dx": float(x[-1] - x[0]) / (len(y) - 1),
        "y0": float(y.min()),
        "dy": scale,
        "type": "Float32Array" if use_float32 else "Uint16Array",
        "values": base64.b64encode(encoded.tobytes()).decode(),
    }


class Panel:
    """One pair of axes. Each method draws on the panel and returns it, so calls can be chained.

    A series with a ``name`` gets a legend entry, and the same colour in every panel of a figure.

    Parameters
    ----------
    x_label : str
        The quantity on the x axis, with its unit.
    y_label : str
        The quantity on the y axis, with its unit.
    title : str
        A short heading above the panel.
    log_x : bool
        Use a logarithmic x axis.
    log_y : bool
        Use a logarithmic y axis.
    x_range : (float, float), optional
        Fixed limits of the x axis, in data units.
    y_range : (float, float), optional
        Fixed limits of the y axis, in data units.
    height : int
        In pixels.
    equal : bool
        Give both axes the same scale, so that circles are round.

    Examples
    --------
    >>> from vibrolab.plots import figure
    >>> panel = Panel("Time (s)", "RMS (g)").line([0, 1, 2], [1, 1, 3]).hline(2, "limit")
    >>> len(figure(panel).data)
    1
    """

    def __init__(
        self,
        x_label: str,
        y_label: str,
        title: str = "",
        *,
        log_x: bool = False,
        log_y: bool = False,
        x_range: tuple[float, float] | None = None,
        y_range: tuple[float, float] | None = None,
        height: int = 200,
        equal: bool = False,
    ) -> None:
        self.title = title
        self.height = height
        self.equal = equal
        self.x_axis = _create_axis(x_label, log_x, x_range)
        self.y_axis = _create_axis(y_label, log_y, y_range)
        self.traces: list[Spec] = []
        self.shapes: list[Spec] = []
        self.notes: list[Spec] = []

    def _add_trace(self, kind: str, x: ArrayLike, y: ArrayLike, name: str, **style: Any) -> Self:
        trace: Spec = {"type": kind, "x": _encode_values(x), "y": _encode_values(y)}
        for axis, values in (self.x_axis, trace["x"]), (self.y_axis, trace["y"]):
            if isinstance(values, list):
                # automargin costs the browser a second layout pass, so only categories use it.
                axis.update(type="category", automargin=True)
            elif values.dtype.kind == "M":
                axis.update(type="date", tickformat="")
        self.traces.append({**trace, "name": escape_label(name), **style})
        return self

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        name: str = "",
        *,
        color: str | None = None,
        dash: str = "solid",
        width: float = 1.5,
        markers: bool = False,
        zoomable: bool = False,
    ) -> Self:
        """Draw a line. A long series is decimated to its local minima and maxima.

        If it is uniformly sampled and ``zoomable``, a report restores its resolution on zooming.
        """
        x = np.asarray(x)
        y = np.asarray(y)
        style: Spec = {"line": {"color": color, "dash": dash, "width": width}}
        if len(y) > _MAX_DRAWN_POINTS and (x[1:] > x[:-1]).all():
            if zoomable:
                style["meta"] = _encode_zoom_data(x, y)
            x, y = _decimate_min_max(x, y)
        mode = "lines+markers" if markers else "lines"
        return self._add_trace("scatter", x, y, name, mode=mode, **style)

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        name: str = "",
        *,
        color: str | None = None,
        size: float = 6,
        symbol: str = "circle",
    ) -> Self:
        """Draw a scatter plot."""
        marker = {"color": color, "size": size, "symbol": symbol, "opacity": 0.85}
        return self._add_trace("scatter", x, y, name, mode="markers", marker=marker)

    def classes(self, points: ArrayLike, labels: ArrayLike, *, size: float = 6) -> Self:
        """Plot the first two columns of ``points``, with a colour and a symbol for each label."""
        xy = np.asarray(points)
        labels = np.asarray(labels)
        for index, label in enumerate(dict.fromkeys(labels.tolist())):
            x, y = xy[labels == label, :2].T
            self.points(x, y, str(label), size=size, symbol=SYMBOLS[index % len(SYMBOLS)])
        return self

    def bars(
        self,
        x: ArrayLike,
        y: ArrayLike,
        name: str = "",
        *,
        color: str | None = None,
        spread: ArrayLike | None = None,
    ) -> Self:
        """Draw bars with error bars of ± ``spread``. They are horizontal if ``y`` holds strings."""
        is_horizontal = np.asarray(y).dtype.kind not in _NUMERIC_KINDS
        marker = {"color": color, "opacity": 0.5 if color == GREY else 1}
        style: Spec = {"marker": marker, "orientation": "h" if is_horizontal else "v"}
        if is_horizontal:
            self.y_axis["autorange"] = "reversed"
        if spread is not None:
            error_key = "error_x" if is_horizontal else "error_y"
            style[error_key] = {"array": _encode_values(spread), "thickness": 1.2}
        return self._add_trace("bar", x, y, name, **style)

    def heatmap(
        self, x: ArrayLike, y: ArrayLike, z: ArrayLike, label: str, *, digits: int | None = None
    ) -> Self:
        """Draw a heat map of ``z``, with a row for each ``y``; ``digits`` also prints values."""
        colorbar = {"title": {"text": escape_label(label), "side": "right"}, "thickness": 12}
        style: Spec = {"z": _encode_values(z), "colorscale": "Cividis", "colorbar": colorbar}
        if np.nanmin(style["z"]) < 0:  # signed values use a diverging scale centred on zero
            style |= {"colorscale": [[0, BLUE], [0.5, "#F4F4F4"], [1, RED]], "zmid": 0}
        if digits is not None:
            style["texttemplate"] = f"%{{z:.{digits}f}}"
        if np.asarray(y).dtype.kind not in _NUMERIC_KINDS:  # categories run top-down, as in a table
            self.y_axis["autorange"] = "reversed"
        self.x_axis["showgrid"] = self.y_axis["showgrid"] = False
        return self._add_trace("heatmap", x, y, "", **style)

    def contour(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, level: float) -> Self:
        """Draw the contour at ``level`` of the grid ``z``, which has a row for each ``y``."""
        contours = {"start": level, "end": level, "size": 1, "coloring": "none"}
        style = {"contours": contours, "line": {"color": GREY, "width": 2}, "hoverinfo": "skip"}
        return self._add_trace("contour", x, y, "", z=_encode_values(z), **style)

    def _add_mark(self, label: str, color: str | None, shape: Spec, annotation: Spec) -> Self:
        """Add a reference line or a shaded band, and its label unless that is already present."""
        color = color or get_class_color(label) or GREY
        if shape["type"] == "line":
            self.shapes.append({**shape, "line": {"color": color, "dash": "dot", "width": 1.5}})
        else:
            fill = {"fillcolor": color, "opacity": 0.16, "line": {"width": 0}, "layer": "below"}
            self.shapes.append({**shape, **fill})
        if label and all(note["text"] != escape_label(label) for note in self.notes):
            self.notes.append({**annotation, "text": escape_label(label), "font": {"size": 11}})
        return self

    def _add_x_mark(self, kind: str, x0: float, x1: float, label: str, color: str | None) -> Self:
        shape = {"type": kind, "x0": x0, "x1": x1, "y0": 0, "y1": 1, "yref": "domain"}
        position = {"x": _to_axis_coordinate(self.x_axis, x0), "y": 1, "yref": "domain"}
        # Labels cycle through three rows, so that those of adjacent marks do not overlap.
        row = sum("yshift" in note for note in self.notes) % 3
        anchor = {"xanchor": "left", "yanchor": "top", "yshift": -14 * row}
        return self._add_mark(label, color, shape, position | anchor)

    def vline(self, x: float | None, label: str = "", *, color: str | None = None) -> Self:
        """Draw a vertical line at ``x``, or nothing if ``x`` is None."""
        return self if x is None else self._add_x_mark("line", x, x, label, color)

    def span(self, start: float, stop: float, label: str = "", *, color: str | None = None) -> Self:
        """Shade an interval of the x axis."""
        return self._add_x_mark("rect", start, stop, label, color)

    def hline(self, y: float, label: str = "", *, color: str | None = None) -> Self:
        """Draw a horizontal line at ``y``."""
        shape = {"type": "line", "y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "domain"}
        position = {"y": _to_axis_coordinate(self.y_axis, y), "x": 1, "xref": "domain"}
        anchor = {"xanchor": "right", "yanchor": "bottom"}
        return self._add_mark(label, color, shape, position | anchor)


def _to_axis_coordinate(axis: Spec, value: float) -> float:
    """Convert a range limit or an annotation position; plotly takes exponents on a log axis."""
    return float(np.log10(value) if axis.get("type") == "log" else value)


def _create_axis(label: str, is_log: bool, limits: tuple[float, float] | None) -> Spec:
    axis: Spec = {"title": {"text": escape_label(label)}}
    if is_log:
        axis |= {"type": "log", "minorloglabels": "complete"}
    if limits is not None:
        axis["range"] = [_to_axis_coordinate(axis, limit) for limit in limits]
        if is_log and axis["range"][1] - axis["range"][0] > 2:
            axis["dtick"] = 1  # one tick per decade
    return axis
