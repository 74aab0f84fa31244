"""One lab of a course directory: its master, its paths, and nbgrader's commands on it."""

import os
import sys
from pathlib import Path
from subprocess import CompletedProcess, run

from nbgrader.api import Gradebook

from vibrolab.grading._repair import MasterCell, list_master_cells
from vibrolab.grading.steps import CONTAINER_VARIABLE

_GRADEBOOK_TIMEOUT_S = 120  # for acquiring the database lock
# Calls configure() itself, since the nbgrader_config.py of an earlier release does not.
_NBGRADER_SCRIPT = """
import sys
from nbgrader.apps import AutogradeApp, GenerateAssignmentApp
from traitlets.config import Config
from vibrolab.grading.steps import configure
configure(config := Config())
app = AutogradeApp if sys.argv[1] == "autograde" else GenerateAssignmentApp
app.launch_instance(sys.argv[2:], config=config)
"""


class Lab:
    """One assignment of a course directory, which has ``source/`` and ``nbgrader_config.py``."""

    def __init__(self, course: Path, name: str) -> None:
        self.course = course.resolve()
        names = sorted(path.name for path in self.course.glob("source/*") if path.is_dir())
        if not names or not (self.course / "nbgrader_config.py").is_file():
            raise ValueError(f"--course={course} must contain source/ and nbgrader_config.py.")
        lab_names = [lab_name.casefold() for lab_name in names]
        if name.casefold() not in lab_names:
            raise ValueError(f"LAB must be one of {', '.join(names)}; not {name!r}.")
        self.name = names[lab_names.index(name.casefold())]
        self.other_labs = set(lab_names) - {name.casefold()}
        self.db_url = f"sqlite:///{self.course / 'gradebook.db'}?timeout={_GRADEBOOK_TIMEOUT_S}"
        self.records_path = self.course / "records" / f"{self.name}.json"
        self.history_path = self.course / "records" / f"{self.name}-history.json"
        self.history_directory = self.course / "history" / self.name
        self.notebook_name, self.cells = self._load_master()

    def get_path(self, stage: str, student_id: str) -> Path:
        """Return the path of a student's notebook in a directory such as ``submitted/``."""
        return self.course / stage / student_id / self.name / f"{self.notebook_name}.ipynb"

    def run_nbgrader(self, *args: str, image: str | None = None) -> CompletedProcess[str]:
        """Run an nbgrader command on this lab. With ``image``, notebooks execute in Docker."""
        # The default kernel starts the first "python" on PATH.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | {"PATH": path, "OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"}
        if image:
            env[CONTAINER_VARIABLE] = image
        argv = [sys.executable, "-c", _NBGRADER_SCRIPT, *args, self.name]
        argv.append(f"--CourseDirectory.db_url={self.db_url}")
        return run(
            argv, cwd=self.course, env=env, capture_output=True, encoding="utf-8", errors="replace"
        )

    def _load_master(self) -> tuple[str, list[MasterCell]]:
        """Return the master's name and cells. Generate the assignment first, if necessary."""
        with Gradebook(self.db_url) as gradebook:
            is_generated = any(a.name == self.name and a.notebooks for a in gradebook.assignments)
        if not is_generated:
            process = self.run_nbgrader("generate_assignment", "--force")
            if process.returncode:
                raise ValueError(f"Could not generate {self.name}: {process.stderr[-300:]}")
        with Gradebook(self.db_url) as gradebook:
            notebook, *other_notebooks = gradebook.find_assignment(self.name).notebooks
            if other_notebooks:
                raise ValueError(f"{self.name} has several notebooks; run nbgrader directly.")
            return notebook.name, list_master_cells(notebook)
