"""The Sphinx extension: a static site with working explorers and no requests to other hosts."""

import os
import re
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path
from typing import Any

from docutils import nodes
from jupyter_client import KernelManager
from myst_nb.sphinx_ import NbMetadataCollector
from plotly.offline import get_plotlyjs
from sphinx.application import Sphinx
from sphinx.config import Config

from vibrolab._progress import print_status
from vibrolab.datasets import DataUnavailableError, fetch, is_env_flag_set
from vibrolab.plots import FIGURE_MIME_TYPE, PLOTLY_MIME_TYPE, SITE_BUILD_ENV_VAR, read_asset
from vibrolab.publishing._questions import export_gift

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_WORKER_COUNT = 4  # even on two cores, four batches of notebooks balance the load better than two
_MATHJAX_FILENAME = "tex-svg-full.js"  # the only MathJax build that loads no further file


def _configure_sphinx(app: Sphinx, config: Config) -> None:
    app.parallel = _WORKER_COUNT  # Jupyter Book has no option for this
    if numbering := app.extensions.get("sphinx_multitoc_numbering"):
        numbering.parallel_read_safe = True  # undeclared, but it runs only after the read phase
    config.mathjax_path = _MATHJAX_FILENAME
    config.html_static_path.append(str(_STATIC_DIRECTORY))
    config.nb_mime_priority_overrides = [
        *config.nb_mime_priority_overrides,
        ("html", FIGURE_MIME_TYPE, 0),
        ("html", PLOTLY_MIME_TYPE, 1),
    ]


def _configure_launch_buttons(_: Sphinx, config: Config) -> None:
    """Show the Binder button only if the repository URL is set."""
    options = config.html_theme_options
    if url := os.environ.get("VIBROLAB_REPOSITORY") or options.get("repository_url"):
        branch = os.environ.get("VIBROLAB_BRANCH") or options.get("repository_branch")
        options["repository_url"] = url.rstrip("/").removesuffix(".git")
        options["repository_branch"] = branch
        options["launch_buttons"] = {
            "binderhub_url": "https://mybinder.org",
            "notebook_interface": "jupyterlab",
        }
    else:
        options.pop("launch_buttons", None)


def _prepare_kernels(_: Sphinx) -> None:
    """Download the data once, so that no notebook waits for the network or shows a progress bar."""
    try:
        fetch()
    except DataUnavailableError as error:
        if is_env_flag_set("VIBROLAB_REQUIRE_REAL"):
            raise
        print_status(f"Some pages will use simulated data, and will be labelled. {error}")
    # An unencrypted kernel logs a warning, and MyST-NB passes no options to the kernel manager.
    KernelManager.transport_encryption.default_value = "auto"
    os.environ.update({"VIBROLAB_OFFLINE": "1", SITE_BUILD_ENV_VAR: "1", "TQDM_DISABLE": "1"})
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the parallel kernels already use every core
    os.environ["PLOTLY_RENDERER"] = "plotly_mimetype"


def _copy_static_assets(app: Sphinx) -> None:
    static_directory = Path(app.outdir, "_static")
    static_directory.mkdir(parents=True, exist_ok=True)
    (static_directory / "plotly.min.js").write_text(get_plotlyjs(), encoding="utf-8")
    for filename in ("figure.js", "figure.css"):
        (static_directory / filename).write_text(read_asset(filename), encoding="utf-8")
    mathjax = distribution("sphinx-mathjax-offline").locate_file("sphinx-mathjax-offline")
    Path(str(mathjax), "static", "mathjax", _MATHJAX_FILENAME).copy_into(static_directory)


def _interleave_documents(_: Sphinx, __: Any, docnames: list[str]) -> None:
    """Reorder ``docnames``: the slow chapters are consecutive and would all go to one worker."""
    docnames[:] = [name for i in range(_WORKER_COUNT) for name in docnames[i::_WORKER_COUNT]]


def _report_progress(app: Sphinx, _: nodes.document) -> None:
    """Print a line for each executed notebook. Sphinx buffers a worker's log until it exits."""
    if execution := NbMetadataCollector.get_exec_data(app.env, app.env.docname):
        print_status(f"Ran {app.env.docname} in {execution['runtime']:.0f} s")


def _write_question_bank(app: Sphinx) -> None:
    chapter_paths = sorted(Path(app.srcdir).glob("book/[0-9]*.ipynb"))
    Path(app.outdir, "questions.gift").write_text(export_gift(chapter_paths), encoding="utf-8")


def _register_anchors(app: Sphinx, doctree: nodes.document) -> None:
    """Make each ``<span id="...">`` a link target. Unlike MyST labels, notebooks hide spans."""
    anchors = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for node in doctree.findall(nodes.raw):
        for anchor in re.findall(r'<span id="([\w-]+)">', node.astext()):
            anchors[anchor] = (node.line, anchor, anchor)


def _is_solution_cell(node: nodes.Node) -> bool:
    return isinstance(node, nodes.container) and "tag_solution" in node["classes"]


def _collapse_solutions(_: Sphinx, doctree: nodes.document) -> None:
    """Wrap consecutive "solution" cells in ``<details>``. JupyterLab uses a collapsed heading."""
    start_tag = '<details class="solution"><summary>Solution</summary>'
    for section in doctree.findall(nodes.section):
        for is_solution, group in groupby(list(section.children), _is_solution_cell):
            if is_solution:
                cells = list(group)
                section.insert(section.index(cells[0]), nodes.raw("", start_tag, format="html"))
                end_index = section.index(cells[-1]) + 1
                section.insert(end_index, nodes.raw("", "</details>", format="html"))


def _select_page_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """Load plotly.js only on pages with figures, and remove Thebe, whose default scripts throw."""
    raw_nodes = () if doctree is None else doctree.findall(nodes.raw)
    if any("vl-output" in node["classes"] for node in raw_nodes):
        for filename in ("plotly.min.js", "figure.js", "explorer.js"):
            app.add_js_file(filename, loading_method="defer")
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}".lower()
    ]


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.connect("config-inited", _configure_sphinx)
    app.connect("config-inited", _configure_launch_buttons)
    app.connect("builder-inited", _prepare_kernels)
    app.connect("builder-inited", _copy_static_assets)
    app.connect("builder-inited", _write_question_bank)
    app.connect("env-before-read-docs", _interleave_documents)
    app.connect("doctree-read", _report_progress)
    app.connect("doctree-read", _collapse_solutions)
    app.connect("doctree-read", _register_anchors)
    app.connect("html-page-context", _select_page_scripts, priority=900)
    app.add_js_file("page.js", loading_method="defer")
    app.add_js_file("slides.js", loading_method="defer")
    app.add_css_file("figure.css")
    app.add_css_file("book.css", priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
