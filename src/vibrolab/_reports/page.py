"""One self-contained HTML page."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from vibrolab._files import write_atomically
from vibrolab.plots import read_asset, render_table_html, serialize_figure

PAGE_PREFIX = (
    '<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="generator" '
    'content="vibrolab">'
)
_STYLE = """
:root { color-scheme: light dark; }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui, sans-serif; }
h1, h2, h3, p { overflow-wrap: anywhere; }
h2 { margin-top: 2.2rem; font-size: 1.2rem; }
h3 { font-size: 1rem; }
section { margin: 1.2rem 0; padding: 0 0 0 0.8rem; border-left: 6px solid; }
section :is(h2, p) { margin: 0.2rem 0; }
summary { cursor: pointer; padding: 0.3rem 0; }
"""


class Report:
    """Collects the parts of a page. All input is escaped, and never interpreted as HTML."""

    def __init__(self, title: str) -> None:
        self.title = html.escape(title)
        self.parts = list[str]()

    @property
    def size(self) -> int:
        """The number of characters so far."""
        return sum(map(len, self.parts))

    def add_heading(self, text: str, level: int = 2) -> None:
        """Start a section."""
        self.parts.append(f"<h{level}>{html.escape(text)}</h{level}>")

    @contextmanager
    def open_card(self, heading: str, color: str) -> Iterator[None]:
        """Put the parts that are added within this context in a box with a coloured border."""
        self.parts.append(f'<section style="border-color: {color}">')
        self.add_heading(heading)
        yield
        self.parts.append("</section>")

    @contextmanager
    def open_details(self, label: str) -> Iterator[None]:
        """Put the parts that are added within this context in a collapsed section."""
        self.parts.append(f"<details><summary>{html.escape(label)}</summary>")
        yield
        self.parts.append("</details>")

    def add_text(self, *paragraphs: str) -> None:
        """Add paragraphs."""
        self.parts += [f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs]

    def add_table(self, frame: pd.DataFrame, caption: str) -> None:
        """Add a table."""
        self.parts.append(render_table_html(frame, caption))

    def add_figure(self, figure: go.Figure, caption: str = "") -> None:
        """Add a figure."""
        state = serialize_figure(figure).replace("<", "\\u003c")
        self.parts.append(
            f'<figure class="vl-figure"><div></div><script type="application/json">{state}</script>'
            f"<figcaption>{html.escape(caption)}</figcaption></figure>"
        )

    def save(self, path: Path) -> None:
        """Write the page, with the plotting library inside it."""
        script = Path(__file__).with_name("report.js").read_text(encoding="utf-8")
        page = (
            f'{PAGE_PREFIX}<meta name="viewport" '
            f'content="width=device-width"><title>{self.title}</title>'
            f"<style>{_STYLE}{read_asset('figure.css')}</style></head><body><main><h1>{self.title}</h1>"
            f"{''.join(self.parts)}</main><script>{get_plotlyjs()}</script>"
            f"<script>{read_asset('figure.js')}{script}</script></body></html>"
        )
        write_atomically(path, page)
