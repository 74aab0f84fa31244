"""Figure state: the JSON that the browser renders in the static site, widgets and reports."""

import html
import os
from functools import cache
from importlib.resources import files
from typing import Any

import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

from vibrolab.plots._theme import PLOTLY_CONFIG

FIGURE_MIME_TYPE = "application/vnd.vibrolab.figure+json"
PLOTLY_MIME_TYPE = "application/vnd.plotly.v1+json"
SITE_BUILD_ENV_VAR = "VIBROLAB_STATIC"  # set by the Sphinx extension for the kernels that it starts


def is_site_build() -> bool:
    """Return whether this kernel is executing a notebook for the static site."""
    return os.environ.get(SITE_BUILD_ENV_VAR) == "1"


def serialize_figure(figure: go.Figure | dict[str, Any]) -> str:
    """Serialise a figure for ``vibrolab.draw``. The title becomes ``headline``, which can wrap."""
    if not isinstance(figure, go.Figure | dict):
        raise TypeError(f"figure must be a plotly Figure or a dict, got {type(figure).__name__}.")
    spec = figure.to_dict() if isinstance(figure, go.Figure) else figure
    layout = dict(spec.get("layout", {}))
    headline = html.unescape(layout.pop("title", {}).get("text", ""))
    return to_json_plotly({**spec, "layout": layout, "headline": headline, "config": PLOTLY_CONFIG})


@cache
def read_asset(filename: str) -> str:
    """Read a script or a style sheet from the ``static`` directory."""
    return (files("vibrolab.plots") / "static" / filename).read_text(encoding="utf-8")
