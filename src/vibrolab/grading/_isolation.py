"""Runs a lab's tests in a namespace that the student cannot shadow. The grading kernel calls it."""

import ast
import builtins
import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from IPython.utils.capture import capture_output

type Namespace = dict[str, Any]

_HIDDEN_TESTS_MARKER = re.compile(r"^#+ BEGIN HIDDEN TESTS", re.M)


@contextlib.contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Discard warnings and stderr: nbgrader scores 0 for a cell that writes to stderr."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        yield


class IsolatedTestRunner:
    """Keeps a private copy of the setup cells' definitions, which the student cannot rebind."""

    def __init__(self) -> None:
        self.namespace: Namespace = {"__name__": "__main__"}

    def run_setup_cell(self, source: str, student_namespace: Namespace) -> None:
        """Execute a locked, ungraded cell in the private namespace, and then in the student's."""
        self.namespace["STUDENT_ID"] = student_namespace.setdefault("STUDENT_ID", "")
        with _suppress_stderr(), capture_output():
            exec(source, self.namespace)
        exec(source, student_namespace)

    def run_test_cell(self, source: str, student_namespace: Namespace) -> None:
        """Execute a test cell in a temporary namespace that includes the student's answers."""
        # The student's later cells may use the example data that the visible tests assign.
        statements = ast.parse(_HIDDEN_TESTS_MARKER.split(source)[0]).body
        assignments: list[ast.stmt] = [node for node in statements if isinstance(node, ast.Assign)]
        with _suppress_stderr():
            test_namespace = student_namespace | vars(builtins) | self.namespace
            with contextlib.suppress(Exception):
                exec(compile(ast.Module(assignments, []), "<examples>", "exec"), student_namespace)
            exec(source, test_namespace)


RUNNER = IsolatedTestRunner()
