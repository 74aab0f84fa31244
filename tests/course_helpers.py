"""Builds courses, solved notebooks and downloads for the tests in ``course/``."""

import csv
import json
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
from click.testing import CliRunner
from helpers import ROOT
from nbgrader.api import Gradebook

from vibrolab.cli import main
from vibrolab.grading._lab import Lab

SOLUTION_PATTERN = re.compile(r"### BEGIN SOLUTION\n(.*)### END SOLUTION", re.S)


def run_nbgrader(course, *arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    return subprocess.run(command, cwd=course, capture_output=True, text=True)


def create_course(directory, lab="lab1"):
    shutil.copytree(ROOT / "course/source" / lab, directory / "source" / lab)
    shutil.copy(ROOT / "course/nbgrader_config.py", directory)
    return directory


def solve_notebook(course, student, lab="lab1"):
    """Return the released notebook, with the master's code in its answer cells."""
    Lab(course, lab)
    notebook = nbformat.read(next(course.glob(f"release/{lab}/*.ipynb")), 4)
    master = nbformat.read(next(course.glob(f"source/{lab}/*.ipynb")), 4)
    for cell, master_cell in zip(notebook.cells, master.cells, strict=True):
        if cell.source.startswith("STUDENT_ID"):
            cell.source = f"STUDENT_ID = {student!r}"
        if SOLUTION_PATTERN.search(master_cell.source):
            cell.source = re.sub(r" *### \w+ SOLUTION\n?", "", master_cell.source)
    return notebook


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def run_grade(course, *arguments, lab="lab1"):
    """Return the table's rows by student id or, for an unidentified sender, by name."""
    result = CliRunner().invoke(main, ["grade", lab, *map(str, arguments), "--course", str(course)])
    assert result.exit_code == 0, (result.output, result.exception)
    rows = read_rows(course / f"{lab}-marks.csv")
    return {row["student"] or row["handed in as"]: row for row in rows}


def write_zip(path, files, day=1):
    """Write texts or notebooks, all dated noon on this ``day`` of March 2026."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            archive.writestr(zipfile.ZipInfo(name, (2026, 3, day, 12, 0, 0)), text)
    return path


def mark_written_answer(course, student, score, lab="lab1"):
    """Enter a mark, as Formgrader does."""
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        (notebook,) = gradebook.find_submission(lab, student).notebooks
        (grade,) = (grade for grade in notebook.grades if grade.name == "explanation")
        grade.manual_score, grade.needs_manual_grade = score, False
        gradebook.db.commit()
