"""Static checks of the notebook files. nbval executes them."""

import subprocess
import sys

import nbformat
import pytest
from helpers import CHAPTERS, ROOT


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_notebook_stores_no_outputs(path):
    """Outputs would contain excerpts of third-party recordings."""
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata


@pytest.mark.parametrize("path", [p for p in CHAPTERS if p.stem[0].isdigit()], ids=lambda p: p.stem)
def test_chapter_has_required_sections(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    for marker in ["You will learn", "Before you start", "Time:", "What goes wrong", "## Quiz"]:
        assert marker in text
    assert "## Takeaways" in text
    assert "provenance(" in text
    assert text.count("**Try this.**") >= text.count("\nexplore(") >= 2
    assert text.count("<summary>Answer</summary>") >= text.count("**Try this.**")
    assert text.count("#### Solution") >= text.count("### Exercise") >= 4


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_solution_headings_are_collapsed_in_jupyterlab(path):
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.source.startswith("#### Solution"):
            assert cell.metadata.get("jp-MarkdownHeadingCollapsed")


def test_nbval_fails_on_a_warning_or_an_explorer_error(tmp_path):
    """Covers kernel_startup.py. The explorer raises only for a non-default value."""
    sources = [
        "import warnings\nfrom vibrolab import plots",
        "warnings.warn('visible')",
        "plots.explore(lambda n: {'data': [], 'n': 1 / n}, n=[1, 0])",
    ]
    cells = list(map(nbformat.v4.new_code_cell, sources))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "faulty.ipynb")
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "conftest"]
    command += ["-p", "no:cacheprovider", tmp_path / "faulty.ipynb"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "2 failed, 1 passed" in result.stdout
    assert "n=0: ZeroDivisionError" in result.stdout
