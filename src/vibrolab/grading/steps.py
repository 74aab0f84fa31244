"""Preprocessors for nbgrader's commands. ``nbgrader_config.py`` calls :func:`configure`."""

import os
import re
import subprocess
import uuid
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateFeedback

from vibrolab.grading._feedback import PrepareFeedback, round_score
from vibrolab.grading._rasterize import render_png
from vibrolab.grading._repair import list_master_cells, repair_notebook

CONTAINER_VARIABLE = "VIBROLAB_CONTAINER"
NOTE_PREFIX = "Note on"  # marks a log line for the instructor
_PLOTLY_MIME_TYPE = "application/vnd.plotly.v1+json"
_RUNNER_EXPRESSION = "__import__('vibrolab.grading._isolation', fromlist=['RUNNER']).RUNNER"
# An image without execute_notebook exits with an error, so its notebooks are "not graded", not 0.
_CONTAINER_SCRIPT = "import sys, vibrolab.grading._kernel as k; k.execute_notebook(*sys.argv[1:])"
_DOCKER_OPTIONS = ["--rm", "--interactive", "--network=none", "--memory=2g", "--pids-limit=256"]
_DOCKER_OPTIONS += ["--cap-drop=ALL", "--security-opt=no-new-privileges"]
_CONTAINER_TIMEOUT_FACTOR = 10  # the container's timeout / the cell timeout

type Resources = dict[str, Any]


def _log_note(preprocessor: Any, resources: Resources, message: object) -> None:
    line = " ".join(str(message).split())
    preprocessor.log.warning("%s %s: %s", NOTE_PREFIX, resources["nbgrader"]["student"], line)


class RepairCells(preprocessors.NbGraderPreprocessor):
    """Repairs duplicated and deleted cells, and logs each repair."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        """Repair one submission."""
        context = resources["nbgrader"]
        with Gradebook(context["db_url"]) as gradebook:
            master = gradebook.find_notebook(context["notebook"], context["assignment"])
            master_cells = list_master_cells(master)
        try:
            for note in repair_notebook(nb, master_cells):
                _log_note(self, resources, note)
        except ValueError as error:
            _log_note(self, resources, error)
            raise
        return nb, resources


def _wrap_locked_source(cell: NotebookNode) -> str:
    """Return the cell's source; for a locked code cell, as a call to the isolated test runner."""
    metadata = cell.metadata.get("nbgrader", {})
    if cell.cell_type != "code" or not metadata.get("locked"):
        return cell.source
    method = "run_test_cell" if metadata["grade"] else "run_setup_cell"
    return f"{_RUNNER_EXPRESSION}.{method}({cell.source!r}, globals())"


def _execute_in_container(
    nb: NotebookNode, image: str, context: dict[str, str], cell_timeout_s: int
) -> NotebookNode:
    """Execute ``nb`` in a container with no access to masters, gradebook or other submissions."""
    name = f"vibrolab-{uuid.uuid4().hex}"
    command = ["docker", "run", *_DOCKER_OPTIONS, f"--name={name}", "--", image]
    command += ["python", "-c", _CONTAINER_SCRIPT]
    command += [context["student"], context["assignment"], str(cell_timeout_s)]
    stdin = nbformat.writes(nb).encode()
    timeout_s = _CONTAINER_TIMEOUT_FACTOR * cell_timeout_s
    try:
        process = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout_s)
    except subprocess.TimeoutExpired:
        subprocess.run(["docker", "kill", name], capture_output=True)
        raise TimeoutError(f"the container timed out after {timeout_s} s") from None
    if process.returncode:
        # Docker prints the cause first, and Python last. A traceback's frames are indented.
        cause = " ".join(re.findall(r"^\S.*", process.stderr.decode(errors="replace"), re.M))
        raise OSError(f"docker exited with status {process.returncode}: {cause}")
    return nbformat.reads(process.stdout.decode(), as_version=4)


class Execute(preprocessors.Execute):
    """Runs the tests in an isolated namespace, and renders plotly figures for manual grading."""

    def preprocess(
        self, nb: NotebookNode, resources: Resources, km: Any = None
    ) -> tuple[NotebookNode, Resources]:
        """Execute a copy of one submission, and copy only the outputs back to ``nb``."""
        executed = nbformat.from_dict(nb)
        for cell in executed.cells:
            cell.source = _wrap_locked_source(cell)
        try:
            if image := os.environ.get(CONTAINER_VARIABLE):
                context = resources["nbgrader"]
                executed = _execute_in_container(executed, image, context, self.timeout)
            else:
                super().preprocess(executed, resources, km)
        except Exception as error:
            _log_note(self, resources, f"execution did not complete ({error})")
            raise
        for cell, result in zip(nb.cells, executed.cells, strict=True):
            if cell.cell_type == "code":
                cell.update(outputs=result.outputs, execution_count=result.execution_count)
                for output in cell.outputs:
                    self._postprocess_output(output, resources)
        return nb, resources

    def _postprocess_output(self, output: NotebookNode, resources: Resources) -> None:
        """Log an error that the environment may have caused, and convert a figure to PNG."""
        if output.get("ename") in ("CellTimeoutError", "ModuleNotFoundError", "FileNotFoundError"):
            _log_note(self, resources, f"a cell raised {output.ename} {output.evalue}")
        if figure := output.get("data", {}).get(_PLOTLY_MIME_TYPE):
            try:
                output.data = {"image/png": render_png(figure), "text/plain": "<figure>"}
            except Exception:  # noqa: BLE001 - a student's figure may contain anything
                _log_note(self, resources, "a figure could not be rendered; see the notebook")


def configure(c: Any) -> None:
    """Add these preprocessors to the nbgrader config ``c``, and replace outdated results."""
    traits = Autograde.class_traits()
    c.Autograde.sanitize_preprocessors = [RepairCells, *traits["sanitize_preprocessors"].default()]
    c.Autograde.autograde_preprocessors = [
        Execute if preprocessor is preprocessors.Execute else preprocessor
        for preprocessor in traits["autograde_preprocessors"].default()
    ]
    feedback_preprocessors = GenerateFeedback.class_traits()["preprocessors"].default()
    c.GenerateFeedback.preprocessors = [*feedback_preprocessors, PrepareFeedback]
    c.GenerateFeedback.HTMLExporter.filters = {"round": round_score}
    c.Autograde.force = c.GenerateFeedback.force = True
