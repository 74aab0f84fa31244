"""Grading a class of 100 students, each of whom submits the master notebook's solutions."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.commands import run_python
from benchmarks.harness import SelfTimedCase

COURSE = Path(__file__).parents[1] / "course"


def measure_grading(master, n_students=100):
    with tempfile.TemporaryDirectory() as directory:
        course, lab = Path(directory), master.parent.name
        shutil.copytree(master.parent, course / "source" / lab)
        shutil.copy(COURSE / "nbgrader_config.py", course)
        submissions = course / "download"
        submissions.mkdir()
        for i in range(n_students):
            text = master.read_text("utf-8").replace("your id here", f"s{i}")
            (submissions / f"s{i}.ipynb").write_text(text, "utf-8")
        measurement = run_python(["-m", "vibrolab", "grade", lab, submissions, "--course", course])
        table = pd.read_csv(course / f"{lab}-marks.csv")
        assert table["automatic"].count() == len(table) == n_students
        assert table["automatic"].nunique() == 1, "marks differ between students"
        return measurement


def generate_fixed_cases():
    for master in sorted(COURSE.glob("source/*/*.ipynb")):
        name = f"`vibrolab grade {master.parent.name}`"
        yield SelfTimedCase(name, "100 students", partial(measure_grading, master))
