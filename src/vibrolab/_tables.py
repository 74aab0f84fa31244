"""The HTML table of notebooks, reports and results. It needs neither pandas nor plotly."""

from collections.abc import Iterable
from html import escape


def _render_row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(c) or '&nbsp;'}</{tag}>" for c in cells) + "</tr>"


def render_table(header: Iterable[str], rows: Iterable[Iterable[str]], caption: str = "") -> str:
    """Render a table with escaped cells, which scrolls horizontally on a narrow screen."""
    body = "".join(_render_row("td", row) for row in rows)
    label = escape(" ".join(caption.split()))
    return (
        f'<figure class="vl-table"><div role="group" tabindex="0" aria-label="{label or "Results"}"'
        f' style="overflow-x: auto"><table class="dataframe"><thead>{_render_row("th", header)}'
        f"</thead><tbody>{body}</tbody></table></div><figcaption>{label}</figcaption></figure>"
    )
