"""Notebook output: captioned figures and tables, computed Markdown and data provenance."""

import html
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from vibrolab._tables import render_table
from vibrolab.plots._state import (
    FIGURE_MIME_TYPE,
    PLOTLY_MIME_TYPE,
    is_site_build,
    serialize_figure,
)
from vibrolab.plots._theme import PLOTLY_CONFIG


def display_bundle(mime_bundle: dict[str, Any], fallback_text: str) -> None:
    """Display ``mime_bundle`` in the notebook; outside IPython, print ``fallback_text``."""
    from IPython import display, get_ipython

    if get_ipython() is None:
        print(fallback_text)
    else:
        display.display({**mime_bundle, "text/plain": fallback_text}, raw=True)


def say(text: str) -> None:
    """Display Markdown, so that a paragraph can contain computed numbers.

    Examples
    --------
    >>> say(f"The alarm comes at {8000:,} s.")
    The alarm comes at 8,000 s.
    """
    markdown = inspect.cleandoc(text)
    display_bundle({"text/markdown": markdown}, markdown)


def show(figure: go.Figure, caption: str) -> None:
    """Display a figure with a caption, which is also its text alternative.

    Examples
    --------
    >>> show(go.Figure(), "An empty figure.")
    <figure>
    An empty figure.
    """
    caption = " ".join(caption.split())
    if is_site_build():
        output = {"caption": caption, "controls": [], "states": [serialize_figure(figure)]}
        display_bundle({FIGURE_MIME_TYPE: output}, caption)
        return
    spec = figure.to_dict()
    if headline := spec["layout"].pop("title", {}).get("text"):
        display_bundle({"text/html": f"<p><b>{headline}</b></p>"}, headline)
    display_bundle({PLOTLY_MIME_TYPE: {**spec, "config": PLOTLY_CONFIG}}, "<figure>")
    display_bundle({"text/html": f"<p><i>{html.escape(caption)}</i></p>"}, caption)


def _format_cell(value: object) -> str:
    """Format a number with 4 significant digits or thousands separators; None or NaN is a dash."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float | int) and not isinstance(value, bool):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def render_table_html(frame: pd.DataFrame, caption: str) -> str:
    """Render ``frame`` as an HTML table. Its index is shown unless it is the default one."""
    cells = frame.astype(object).map(_format_cell)
    if not isinstance(frame.index, pd.RangeIndex):
        cells = cells.rename(index=lambda x: f"{x:g}" if isinstance(x, float) else x).reset_index()
    return render_table(map(str, cells.columns), cells.map(str).to_numpy(), caption)


def table(frame: pd.DataFrame, caption: str) -> None:
    """Display a table with a caption.

    Examples
    --------
    >>> table(pd.DataFrame({"onset (s)": [8200]}), "The paper's onset.")
       onset (s)
    0       8200
    """
    display_bundle({"text/html": render_table_html(frame, caption)}, frame.to_string())


def plus_minus(repeats: pd.DataFrame, by: str | list[str], digits: int = 1) -> pd.DataFrame:
    """Summarise repeated results as "mean ± standard deviation", one row for each value of ``by``.

    Examples
    --------
    >>> plus_minus(pd.DataFrame({"method": "PCA", "score": [90, 92, 94]}), "method").iloc[0, 0]
    '92.0 ± 2.0'
    """
    groups = repeats.groupby(by, sort=False)
    return groups.agg(lambda values: f"{values.mean():.{digits}f} ± {values.std():.{digits}f}")


def provenance(*data: Any, real: str) -> None:
    """Display whether a page ran on the recordings that ``real`` describes, or on simulated ones.

    Each of ``data`` has a ``simulated`` flag.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> provenance(simulate_bearing(), real="CWRU's record 105")  # doctest: +ELLIPSIS
    Simulated data. This page is meant to run on CWRU's record 105...
    """
    if any(dataset.simulated for dataset in data):
        kind, color, heading = "simulated", "#E69F00", "Simulated data."
        text = (
            f"This page is meant to run on {real}. The data are not available, so it uses "
            "simulated recordings: no figure or number here is evidence about a real machine or "
            "a paper. To use the real data, run “vibrolab fetch” and run the page again."
        )
    else:
        kind, color, heading = "real", "#009E73", "Real data."
        text = f"This page ran on {real}. Any simulated signal is labelled where it appears."
    style = f"border-left: 4px solid {color}; background: {color}22; padding: 0.5em 0.8em"
    markup = f'<p class="vl-data-{kind}" style="{style}"><b>{heading}</b> {html.escape(text)}</p>'
    display_bundle({"text/html": markup}, f"{heading} {text}")


def upload(handle: Callable[[Path], str], otherwise: str) -> None:
    """Under a kernel, display a file upload button and the text that ``handle(path)`` returns.

    The size limit is 1 GB. The file is stored in a temporary directory, and deleted when ``handle``
    returns. The static site cannot accept uploads, and displays ``otherwise``.

    Examples
    --------
    >>> upload(lambda path: path.name, "Uploading needs a kernel.")
    Uploading needs a kernel.
    """
    from IPython import display, get_ipython

    if is_site_build() or get_ipython() is None:
        say(otherwise)
    else:
        from vibrolab.plots._upload import UploadWidget

        display.display(UploadWidget(handle))
