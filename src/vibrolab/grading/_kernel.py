"""The grading container's entry point."""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbgrader.preprocessors import Execute
from nbgrader.utils import setenv


def execute_notebook(student_id: str, lab_name: str, timeout_s: str) -> None:
    """Read a notebook from stdin, execute it, and write it to stdout.

    It runs in ``student_id/lab_name/``, since ``labs.generator`` takes its seed from that path.
    """
    notebook = nbformat.reads(sys.stdin.buffer.read().decode(), as_version=4)
    with tempfile.TemporaryDirectory() as temp_directory, setenv(NBGRADER_EXECUTION="autograde"):
        directory = Path(temp_directory, student_id, lab_name)
        directory.mkdir(parents=True)
        Execute(timeout=int(timeout_s)).preprocess(notebook, {"metadata": {"path": str(directory)}})
    sys.stdout.buffer.write(nbformat.writes(notebook).encode())
