"""The colour-blind-safe palette of Okabe and Ito, and the plotly template of all figures."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, YELLOW = "#CC79A7", "#56B4E9", "#8A8A8A", "#C9B800"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY)
SYMBOLS = ("circle", "diamond", "square", "cross", "x", "circle-open", "square-open")

CLASS_COLORS = {
    "healthy": GREEN,
    "inner": RED,
    "outer": BLUE,
    "ball": ORANGE,
    "cage": PURPLE,
    "unbalance": BLUE,
    "misalignment": ORANGE,
    "rub": RED,
    "looseness": PURPLE,
    "inner 0.014": "#F4A582",
    "inner 0.021": "#A63603",
    "outer 0.014": SKY,
    "outer 0.021": "#5E56C7",
    "ball 0.014": PURPLE,
    "ball 0.021": "#96690F",
}


def get_class_color(name: str) -> str | None:
    """Return the fixed colour of the fault class ``name`` or of its first word, if any."""
    return CLASS_COLORS.get(name) or CLASS_COLORS.get(name.split(" ", maxsplit=1)[0])


def assign_colors(names: Iterable[str]) -> dict[str, str]:
    """Map fault classes to their fixed colours, and cycle the unused colours over other names."""
    fixed = {name: get_class_color(name) for name in names}
    unused = [color for color in PALETTE if color not in fixed.values()] or PALETTE
    remaining_names = [name for name, color in fixed.items() if color is None]
    assigned = dict(zip(remaining_names, cycle(unused), strict=False))
    return {name: color or assigned[name] for name, color in fixed.items()}


_AXIS_TITLE = {"standoff": 6, "font": {"size": 13}}
_GRID_COLOR = "rgba(138, 138, 138, 0.22)"
_AXIS = {"gridcolor": _GRID_COLOR, "linecolor": GREY, "zeroline": False, "tickformat": ",~g"}
_CARTESIAN_AXIS = {**_AXIS, "showline": True, "title": _AXIS_TITLE}
_SCENE_AXIS = {**_AXIS, "gridcolor": GREY, "showbackground": False, "nticks": 5}

TEMPLATE: dict[str, Any] = {
    "layout": {
        "colorway": PALETTE,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#222832"},
        "xaxis": _CARTESIAN_AXIS,
        "yaxis": _CARTESIAN_AXIS,
        "scene": {"xaxis": _SCENE_AXIS, "yaxis": _SCENE_AXIS, "zaxis": _SCENE_AXIS},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yref": "container",
            "yanchor": "top",
            "itemsizing": "constant",
        },
        "hovermode": "closest",
    }
}

PLOTLY_CONFIG = {
    "responsive": False,  # if True, a figure in a hidden JupyterLab tab loses its height
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d"],
}
