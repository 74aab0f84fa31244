"""Building the site. Every build starts clean, because a cached page would keep stale figures."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from vibrolab._extras import require_extra
from vibrolab.datasets import fetch
from vibrolab.publishing._delivery import list_files, sync_files

# Source code pages exist only on the site. A copied notebook gets the file name instead of a link.
_SOURCE_LINK_PATTERN = re.compile(rb'<a href=\\"\.\./_modules/[^>]*>(.*?)</a>')
SLIDER_NOTE = (
    "> Choose *Run > Run All Cells* to see the figures. Sliders need that in every session."
)


def prepend_note(path: Path, markdown: str = SLIDER_NOTE) -> None:
    """Insert a first cell in the notebook at ``path``, or replace the one inserted earlier."""
    notebook = json.loads(path.read_bytes())
    note = {"cell_type": "markdown", "id": "how-to-run", "metadata": {}, "source": markdown}
    notebook["cells"] = [note, *(c for c in notebook["cells"] if c.get("id") != note["id"])]
    path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False), "utf-8")


def find_book_source() -> Path:
    """Return the directory with ``_config.yml``, in the installed wheel or else in the checkout."""
    package = Path(__file__).parents[1]
    return package / "_book" if (package / "_book").is_dir() else package.parents[1]


def build_site(
    output_directory: Path, *, real: bool = False, strict: bool = False, source: Path | None = None
) -> list[Path]:
    """Execute every notebook and write the site. Return the user's files that were skipped.

    With ``real``, a missing recording is an error and is not simulated. With ``strict``, a warning
    is an error. A failed build leaves ``output_directory`` unchanged.
    """
    require_extra("jupyter_book", "book")
    environment = dict(os.environ)
    if real:
        fetch()
        environment["VIBROLAB_REQUIRE_REAL"] = "1"
    # The default kernel spec starts the first "python" on PATH.
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory(prefix="vibrolab-") as build_directory:
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
        command += [str(source or find_book_source()), "--path-output", build_directory]
        command += ["--warningiserror", "--keep-going"] if strict else []
        # Jupyter Book's standard output points the reader to the temporary directory.
        # Progress, warnings and errors go to standard error.
        result = subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=False)
        if result.returncode:
            raise OSError(f"The book did not build (exit code {result.returncode}); see above.")
        return sync_files(list_files(Path(build_directory, "_build", "html")), output_directory)


def copy_notebooks(output_directory: Path) -> list[Path]:
    """Copy the chapters, labs and manual. Return the user's files that were skipped."""
    source = find_book_source()
    manual_files = {
        f"{subdirectory}/{name}": path
        for subdirectory in ("docs", "data")
        for name, path in list_files(source / subdirectory).items()
    }
    with tempfile.TemporaryDirectory(prefix="vibrolab-") as staging_directory:
        for name, path in list_files(source / "book").items():
            if path.suffix in (".ipynb", ".md") and ".ipynb_checkpoints" not in name:
                staged_path = Path(staging_directory, name)
                staged_path.parent.mkdir(exist_ok=True)
                # In the copy, docs/ is inside the chapters' directory and not next to it.
                content = path.read_bytes().replace(b"](../docs/", b"](docs/")
                staged_path.write_bytes(_SOURCE_LINK_PATTERN.sub(rb"vibrolab/\1", content))
                if path.suffix == ".ipynb" and path.parent.name != "labs":
                    prepend_note(staged_path)
        return sync_files(list_files(Path(staging_directory)) | manual_files, output_directory)
