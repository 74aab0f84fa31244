"""Renders figures and explorers for the static site. MyST-NB loads it through an entry point."""

import hashlib
import json
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from myst_nb.core.render import MimeData, MimeRenderPlugin, NbElementRenderer

_EXTENSION_NAME = "vibrolab.publishing.extension"


def _write_state_script(directory: Path, state: str) -> str:
    """Write ``state`` as a script, since a file:// page cannot fetch JSON, and return its key."""
    key = hashlib.sha256(state.encode()).hexdigest()[:16]
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{key}.js").write_text(f'vibrolab.addState("{key}",{state});', encoding="utf-8")
    return key


def _render_figure_html(output: dict[str, Any], state_keys: list[str]) -> str:
    spec = escape(json.dumps({"controls": output["controls"], "keys": state_keys}))
    css_classes = "vl-figure vl-explorer" if output["controls"] else "vl-figure"
    height_px = json.loads(output["states"][0]).get("layout", {}).get("height", 450)
    return (
        f'<figure class="{css_classes}" data-figure="{spec}">'
        f'<div class="vl-view" style="min-height: {height_px}px">'
        "<noscript>This figure needs JavaScript.</noscript></div>"
        f"<figcaption>{escape(output['caption'])}</figcaption></figure>"
    )


class FigureRenderer(MimeRenderPlugin):
    """Active only where the extension is enabled; the entry point loads it in every project."""

    mime_priority_overrides: ClassVar[Sequence[tuple[str, str, int | None]]] = ()

    @staticmethod
    def handle_mime(
        renderer: NbElementRenderer, data: MimeData, inline: bool
    ) -> list[nodes.Element] | None:
        """Write a figure's states to ``_static/figures``; return the element that loads them."""
        env = renderer.renderer.sphinx_env
        if env is None or _EXTENSION_NAME not in env.app.extensions:
            return None
        from vibrolab.plots import FIGURE_MIME_TYPE, PLOTLY_MIME_TYPE, serialize_figure

        output: Any = data.content
        if data.mime_type == PLOTLY_MIME_TYPE:
            output = {"caption": "", "controls": [], "states": [serialize_figure(output)]}
        elif data.mime_type != FIGURE_MIME_TYPE:
            return None
        for state in output["states"]:
            if state.startswith('{"error"'):
                message = f"An explorer failed: {json.loads(state)['error']}"
                renderer.logger.warning(message, subtype="explorer", line=data.line)
                env.app.statuscode = 1  # a warning alone does not fail the build
        directory = Path(env.app.outdir, "_static", "figures")
        state_keys = [_write_state_script(directory, state) for state in output["states"]]
        markup = _render_figure_html(output, state_keys)
        return [nodes.raw("", markup, format="html", classes=["vl-output"])]
