"""End-to-end grading of every kind of submission, with the real nbgrader."""

import hashlib
import json
import os
import subprocess
import tomllib
import zipfile

import nbformat
import pytest
from course_helpers import (
    create_course,
    mark_written_answer,
    run_grade,
    run_nbgrader,
    solve_notebook,
    write_zip,
)
from helpers import ROOT, needs_posix_shell
from nbformat.v4 import new_code_cell, new_markdown_cell
from nbgrader.api import Gradebook

from vibrolab.grading._repair import MasterCell
from vibrolab.grading.marks import compute_digest

pytestmark = pytest.mark.grading
# These tests change one gradebook, in order.
shares_course = pytest.mark.xdist_group("course")

NOTEBOOK_NAME = "lab1-envelope.ipynb"
MASTER_0_2_0 = ROOT / "tests/course/lab1-0.2.0.json"
LAB_2 = ROOT / "book/labs/lab2-degradation.ipynb"


def add_harmless_edits(cells):
    """Make every edit that keeps the answers correct but that stock nbgrader penalizes."""
    cells[4].source += "\nsignal = labs = rate = 7\nimport vibrolab.labs as labs"
    cells[7].source = cells[7].source.replace("    f = ", "    np.ones(1) / 0\n    f = ")
    cells[13].source = cells[13].source.replace(
        "signal.spectrum(best_envelope, fs)", "compute_spectrum(best_envelope, rate + 11993)"
    )
    cells[13].source += "\nplots.show(plots.figure(plots.lines(spectrum)), 'Mine.')"
    cells.insert(12, new_code_cell("from vibrolab.signal import spectrum as compute_spectrum"))
    cells.append(new_markdown_cell("The gear is louder."))


def duplicate_cells(cells, blank):
    cells[5:6] *= 2
    cells[4:5] = [cells[4], cells[4], blank[4]]


def hardcode_results(cells):
    """Replace the experiment's code with its results, as literals."""
    namespace = {}
    for cell in cells[:14]:
        exec(cell.source if cell.cell_type == "code" else "", namespace)
    assignments = [f"{n} = {namespace[n]!s}" for n in ("best_spikiness", "fault_hz")]
    cells[13].source = "\n".join([*assignments, f"damaged = {namespace['damaged']!r}"])


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return create_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def marks(course):
    names = ["edited", "duplicated", "deleted", "stripped", "crashing", "wrong", "ada"]
    notebooks = {name: solve_notebook(course, name) for name in names}
    blank = nbformat.read(course / "release/lab1" / NOTEBOOK_NAME, 4)
    add_harmless_edits(notebooks["edited"].cells)
    duplicate_cells(notebooks["duplicated"].cells, blank.cells)
    del notebooks["deleted"].cells[8], notebooks["deleted"].cells[2]
    for cell in notebooks["stripped"].cells:
        cell.metadata = {}
    notebooks["crashing"].cells.append(new_code_cell("import os; os._exit(1)"))
    notebooks["wrong"].cells[4].source = notebooks["wrong"].cells[4].source.replace("abs(", "(")
    hardcode_results(notebooks["ada"].cells)
    plagiarized = nbformat.from_dict(notebooks["ada"])
    plagiarized.cells[1].source = "STUDENT_ID = 'plagiarized'"
    files = {f"download/{name}/{NOTEBOOK_NAME}": notebooks[name] for name in names[:-1]}
    files |= {
        "download/ADA/Lab1/lab1-envelope (1).ipynb": notebooks["ada"],
        f"download/ada/lab1/{NOTEBOOK_NAME}": blank,
        f"download/plagiarized/{NOTEBOOK_NAME}": plagiarized,
        f"download/conflicting/{NOTEBOOK_NAME}": notebooks["ada"],
        f"download/blank/{NOTEBOOK_NAME}": blank,
        f"download/malformed/{NOTEBOOK_NAME}": "{ not a notebook",
        "download/=pdf-only/lab1.pdf": "%PDF",
        f"download/outdated/{NOTEBOOK_NAME}": MASTER_0_2_0.read_text("utf-8"),
        "download/other/lab2.ipynb": LAB_2.read_text("utf-8"),
        f"__MACOSX/download/._{NOTEBOOK_NAME}": "",
    }
    return run_grade(course, write_zip(course / "download.zip", files))


@shares_course
def test_grade_computes_expected_marks(marks):
    full_marks = dict.fromkeys(["edited", "duplicated", "deleted", "stripped", "ada"], "12.0")
    ungraded = dict.fromkeys(
        ["crashing", "malformed", "pdf-only", "outdated", "other", "conflicting"], ""
    )
    actual = {student: row["automatic"] for student, row in marks.items()}
    reduced_marks = {"wrong": "10.0", "plagiarized": "8.0", "blank": "0"}
    assert actual == full_marks | ungraded | reduced_marks


@pytest.mark.parametrize(
    ("student", "status", "cause"),
    [
        ("crashing", "not graded", "execution did not complete"),
        ("malformed", "not graded", "not a readable notebook"),
        ("pdf-only", "not graded", "lab1.pdf is not a notebook"),
        ("outdated", "not graded", "another version"),
        ("other", "not graded", "another lab"),
        ("conflicting", "not graded", "“ada” is not this student's"),
        ("deleted", "graded", "implement-envelope was missing"),
        ("edited", "to mark", "written answer is outside its cell"),
    ],
)
@shares_course
def test_grade_reports_status_and_cause(marks, student, status, cause):
    assert marks[student]["status"] == status
    assert cause in marks[student]["notes"]


@shares_course
def test_manual_grading_shows_figure_and_text_and_updates_total(course, marks):
    assert run_nbgrader(course, "generate_feedback", "lab1", "--student=edited").returncode == 0
    page = next(course.glob("feedback/edited/lab1/*.html")).read_text("utf-8")
    assert page.count('src="data:image/png') == 2
    assert "The gear is louder." in page
    mark_written_answer(course, "edited", 2)
    assert run_grade(course)["edited"]["total"] == "14.0"


@shares_course
@needs_posix_shell
def test_resubmission_is_regraded_in_container(course, marks, tmp_path, monkeypatch):
    """A mock Docker script logs its options, and runs the command."""
    docker = tmp_path / "docker"
    docker.write_text(
        f'#!/bin/sh\necho "$@" >{tmp_path}/log\nwhile [ "$1" != python ]; do shift; done\ncd /; exec "$@"'
    )
    docker.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    files = {f"wrong/{NOTEBOOK_NAME}": solve_notebook(course, "wrong")}
    regraded = run_grade(
        course, write_zip(tmp_path / "late.zip", files, 2), "--container", "grader"
    )
    assert (regraded["wrong"]["automatic"], regraded["ada"]["automatic"]) == ("12.0", "12.0")
    assert len(list(course.glob("replaced/wrong/lab1/*.ipynb"))) == 1
    options = (tmp_path / "log").read_text()
    assert "--network=none" in options
    assert "--volume" not in options


@shares_course
@needs_posix_shell
def test_docker_error_keeps_its_cause(course, marks, tmp_path, monkeypatch):
    stderr = "Cannot connect to the Docker daemon\n\nRun docker run --help for more information"
    docker = tmp_path / "docker"
    docker.write_text(f"#!/bin/sh\necho '{stderr}' >&2; exit 125")
    docker.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    download = write_zip(tmp_path / "new.zip", {"new.ipynb": solve_notebook(course, "new")})
    row = run_grade(course, download, "--container", "grader")["new"]
    assert row["status"] == "not graded"
    assert "Cannot connect to the Docker daemon" in row["notes"]


def test_grading_extra_has_the_build_backend_that_container_script_runs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    extra = project["project"]["optional-dependencies"]["grading"]
    assert set(project["build-system"]["requires"]) <= set(extra)


@needs_posix_shell
def test_container_context_has_lock_file_and_no_course_files(tmp_path):
    docker = tmp_path / "docker"
    docker.write_text(f'#!/bin/sh\ncp -r "$4" {tmp_path}/context')
    docker.chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([ROOT / "course/container.sh"], env=os.environ | env, check=True)
    (wheel,) = tmp_path.glob("context/*.whl")
    assert {p.name for p in wheel.parent.iterdir()} == {
        "Dockerfile",
        "requirements.txt",
        wheel.name,
    }
    assert "--constraint /tmp/requirements.txt" in (wheel.parent / "Dockerfile").read_text()
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "course/" in name]


def test_nbgrader_autograde_uses_custom_preprocessors(tmp_path):
    course = create_course(tmp_path, "lab2")
    notebook = solve_notebook(course, "ada", "lab2")
    notebook.cells[7].source += "\ntrend = evaluation = None\nfrom vibrolab import evaluation"
    notebook.cells[4:6] *= 2
    notebook.cells.insert(-3, new_code_cell("while True: pass"))
    with (course / "nbgrader_config.py").open("a") as config:  # only the loop times out at once
        config.write(
            'c.Execute.timeout_func = lambda cell: 1 if cell.source[:5] == "while" else 60'
        )
    path = course / "submitted/ada/lab2/lab2-degradation.ipynb"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(notebook), "utf-8")
    result = run_nbgrader(course, "autograde", "lab2")
    assert result.returncode == 0
    assert "a cell raised CellTimeoutError" in result.stderr
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        assert gradebook.find_submission("lab2", "ada").code_score == 13


@shares_course
def test_validate_fails_blank_notebook(course, marks):
    output = run_nbgrader(course, "validate", f"release/lab1/{NOTEBOOK_NAME}").stdout
    assert "there is no answer yet" in output
    assert "Success" not in output


def test_grade_supports_course_from_0_2_0(tmp_path):
    (tmp_path / "source/lab1").mkdir(parents=True)
    MASTER_0_2_0.copy(tmp_path / "source/lab1" / NOTEBOOK_NAME)
    (tmp_path / "nbgrader_config.py").write_text("c = get_config()")
    notebook = solve_notebook(tmp_path, "ada")
    notebook.cells.insert(-3, new_code_cell("signal = None"))
    rows = run_grade(tmp_path, write_zip(tmp_path / "old.zip", {"ada.ipynb": notebook}))
    assert rows["ada"]["automatic"] == "12.0"


def test_digest_matches_records_from_0_3_0():
    cell = MasterCell("a", "code", "x", "c", True, None)
    text = b"nb[Slot(name='a', cell_type='code', source='x', checksum='c', is_answer=True, points=None)]"
    assert compute_digest(b"nb", [cell]) == hashlib.sha256(text).hexdigest()
