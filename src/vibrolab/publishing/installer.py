"""The Sphinx extension that makes the package installable from the site.

It adds the wheel to the site, displays the command that installs it, and adds instructions to each
downloadable notebook.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.parsers.rst import Directive
from sphinx.application import Sphinx

import vibrolab
from vibrolab.publishing.builder import SLIDER_NOTE, prepend_note

WHEEL_NAME = f"vibrolab-{vibrolab.__version__}-py3-none-any.whl"
_PROJECT_FILES = ("pyproject.toml", "README.md", "LICENSE", "_config.yml", "_toc.yml")
_PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"  # the only supported one
_RUN_INSTRUCTIONS = (
    "> **To run this notebook,** open the page *Installing* of the site that it came from, and "
    "paste its install command into a terminal. It installs vibrolab and JupyterLab. Then, in that "
    "terminal, type `jupyter lab` and this file's path."
)
_LAB_INSTRUCTIONS_HTML = """<p class="vl-lab-instructions"><b>To do this lab,</b>
<a href="../../docs/installing.html#from-this-site">install vibrolab</a> and
<a href="../../_sources/{docname}.ipynb" download>download the notebook</a>, unless your instructor
has given you one. Then type <code>jupyter lab</code> and the file's path in that terminal.</p>"""


def _list_install_steps(python: str, bin_directory: str, activate_command: str) -> list[str]:
    """Use the reader's ``python`` only to install uv, which provides the required version."""
    uv = f"./vibrolab-uv/{bin_directory}/uv"
    return [
        f"{python} -m venv --clear vibrolab-uv",
        f"./vibrolab-uv/{bin_directory}/pip install -q uv",
        f"{uv} venv -q --allow-existing --python {_PYTHON_VERSION} vibrolab-env",
        f"{uv} pip install --python vibrolab-env --no-build 'vibrolab[book,lab] @ ./{WHEEL_NAME}'",
        activate_command,
        "vibrolab diagnose --help",
    ]


_POSIX_STEPS = _list_install_steps("python3", "bin", ". vibrolab-env/bin/activate")
# Windows blocks Activate.ps1 by default, and Windows PowerShell has no "&&" operator.
_WINDOWS_ACTIVATE = '$env:Path = "$PWD\\vibrolab-env\\Scripts;$env:Path"'
_WINDOWS_STEPS = _list_install_steps("py", "Scripts", _WINDOWS_ACTIVATE)
_INSTALL_COMMANDS = {
    "posix": ("Linux and macOS", " && ".join(_POSIX_STEPS)),
    "windows": ("Windows (PowerShell)", "; ".join(_WINDOWS_STEPS)),
}
_FORM_HTML = """
<div class="vl-fields" hidden>
<label>Your file's path <input name="file" placeholder="~/Downloads/pump.csv"></label>
<label>Shaft speed (rpm) <input name="rpm" type="number" min="1" step="any" value="1800"></label>
<label>Bearing <input name="bearing" value="6205"></label>
<label>Sampling rate (Hz), if the file has none <input name="fs" type="number" step="any"></label>
</div>
"""


class InstallCommandDirective(Directive):
    """The install command for each shell. ``install.js`` inserts the URL and the form's values."""

    has_content = True  # the fallback text for plain Markdown viewers

    def run(self) -> list[nodes.Node]:
        """Return the form and the commands as raw HTML."""
        site_root = "../" * self.state.document.settings.env.docname.count("/")
        commands_html = "".join(
            f'<p><b>{title}</b></p><div class="highlight">'
            f'<pre data-shell="{shell}">{escape(command)}</pre></div>'
            for shell, (title, command) in _INSTALL_COMMANDS.items()
        )
        markup = (
            f'<div class="vl-install">{_FORM_HTML}{commands_html}<p>The package is '
            f'<a href="{site_root}{WHEEL_NAME}" download>{WHEEL_NAME}</a>.<noscript> Without '
            "JavaScript, download it and run the command in the same directory.</noscript></p>"
            f'</div><script defer src="{site_root}_static/install.js"></script>'
        )
        return [nodes.raw("", markup, format="html")]


def build_wheel(source: Path, page_paths: Iterable[str], output_directory: Path) -> None:
    """Build a wheel from the running package and ``page_paths``, which are relative to ``source``.

    Only the listed pages are included, so other files in the author's directories stay private.
    """
    example_paths = [f"data/{path.name}" for path in source.glob("data/simulated-*")]
    with tempfile.TemporaryDirectory(prefix="vibrolab-") as build_root:
        package = Path(vibrolab.__file__).parent
        ignore = shutil.ignore_patterns("_book", "__pycache__")
        shutil.copytree(package, Path(build_root, "src", "vibrolab"), ignore=ignore)
        for name in (*_PROJECT_FILES, *example_paths, *page_paths):
            Path(build_root, name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).copy(Path(build_root, name))
        command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
        command += ["-d", str(output_directory)]
        # Hatchling prints the wheel's path, which is temporary, to standard error.
        build = subprocess.run(command, cwd=build_root, capture_output=True, text=True, check=False)
        if build.returncode:
            raise OSError(f"Could not build {WHEEL_NAME}: {build.stderr}")


def _prepare_downloads(app: Sphinx, build_error: Exception | None) -> None:
    """Add the wheel to the site, and prepend run instructions to each downloadable notebook."""
    if build_error:
        return
    pages = [str(app.env.doc2path(docname, base=False)) for docname in app.env.found_docs]
    build_wheel(Path(app.srcdir), [*pages, *app.env.images, *app.env.dlfiles], Path(app.outdir))
    for path in Path(app.outdir, "_sources").rglob("*.ipynb"):
        prepend_note(path, f"{_RUN_INSTRUCTIONS}\n>\n{SLIDER_NOTE}")


def _add_lab_instructions(app: Sphinx, doctree: nodes.document) -> None:
    """Below a lab's title, say how to get and run its notebook."""
    if app.env.docname.startswith("book/labs/"):
        markup = _LAB_INSTRUCTIONS_HTML.format(docname=escape(app.env.docname))
        next(doctree.findall(nodes.section)).insert(1, nodes.raw("", markup, format="html"))


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.setup_extension("vibrolab.publishing.extension")
    app.add_directive("install-line", InstallCommandDirective)
    app.connect("doctree-read", _add_lab_instructions)
    app.connect("build-finished", _prepare_downloads)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
