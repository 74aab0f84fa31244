"""Checks every lab task against correct, blank, library-calling and wrong answers, with no kernel."""

import contextlib
import io
import re
import runpy
import subprocess
import sys
from functools import cache, partial

import nbformat
import numpy as np
import pytest
from helpers import ROOT

from vibrolab import labs, plots, signal
from vibrolab.grading._isolation import IsolatedTestRunner

pytestmark = pytest.mark.grading

MASTERS = {path.parent.name: path for path in sorted(ROOT.glob("course/source/*/*.ipynb"))}
# A lab's tests share a worker, and so its cached run of the master.
parametrize_by_lab = pytest.mark.parametrize(
    "lab", [pytest.param(lab, marks=pytest.mark.xdist_group(lab)) for lab in MASTERS]
)
MUTATIONS = runpy.run_path(ROOT / "tests/course/wrong_answers.py")["MUTATIONS"]
SOLUTION_PATTERN = re.compile(r"### BEGIN SOLUTION.*### END SOLUTION", re.S)
# By function: the first visible check's result as a constant, then a call to a library implementation.
SHORTCUTS = {
    "pass_frequencies": [
        "4, 6",
        "np.array(signal.fault_orders(n, d, D))[[1, 0]] * abs(inner_rpm - outer_rpm) / 60",
    ],
    "soft_envelope": ["np.ones(len(x))"],
    "spikiness": ["np.log(4)"],
    "uneven_vmd": ["tones", "signal.vmd(x, len(starts)).modes"],
    "select": [
        "[1, 3]",
        "(o := np.argsort(-trend(Z)))[: 2 + np.argmax(-np.diff(trend(Z)[o])[1:])]",
    ],
    "group_accuracy": [
        "0.5",
        "cross_val_score(KNeighborsClassifier(1), X, y, groups=groups, cv=LeaveOneGroupOut()).mean()",
    ],
    "backward": ["[1, 3]"],
    "uneven_emds": ["[[7, 0.5]]"],
    "absolute_impacts": ["[2, 0, 6]"],
    "my_npd": ["2 * 2**0.5 * (1 - np.eye(3))", "np.exp(embedding.log_npd(X, width=width))"],
    "lpp_eigenvalues": ["[0, 2]"],
    "cross_entropy": ["np.log(2)"],
    "unit_direction": ["[0, 0.5**0.5]"],
    "order_vector": ["3j if k == 1 else 2j"],
    "corrections": ["[6j] if len(trials) == 1 else [0, -4]"],
    "true_speed": ["1455"],
    "band_velocity": ["22.073 if high < 100 else 24.678"],
}


def grade_answer(runner, namespace, answer, test_source):
    """Return whether the answer passes the test cell, and the output that the student sees."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output):
        with contextlib.suppress(Exception):
            exec(answer, namespace)
        try:
            runner.run_test_cell(test_source, namespace)
        except Exception as error:  # noqa: BLE001
            return False, f"{output.getvalue()}{error}"
    return True, output.getvalue()


@cache
def solve_lab(lab, student_id="ada"):
    """Run the master. Return, by task, its answer and a function that grades another answer."""
    runner = IsolatedTestRunner()
    namespace = {"STUDENT_ID": student_id, "__name__": "__main__"}

    def grade_in_copy(answer, test_source):
        return grade_answer(runner, dict(namespace), answer, test_source)

    tasks = {}
    for cell in nbformat.read(MASTERS[lab], 4).cells[2:]:
        metadata = cell.metadata.get("nbgrader", {})
        if cell.cell_type != "code":
            continue
        if metadata["solution"]:
            answer = cell.source
        elif not metadata["grade"]:
            runner.run_setup_cell(cell.source, namespace)
        else:
            passed, output = grade_answer(runner, namespace, answer, cell.source)
            assert passed, output
            assert all(line.startswith(("Passed.", "Plausible")) for line in output.splitlines())
            tasks[metadata["grade_id"]] = answer, partial(grade_in_copy, test_source=cell.source)
    return tasks


@parametrize_by_lab
def test_blank_answer_prints_no_answer_message(lab):
    for answer, grade in solve_lab(lab).values():
        passed, output = grade(SOLUTION_PATTERN.sub("", answer))
        assert not passed
        assert output.startswith("Not yet: there is no answer yet.\n")
        assert "Error" not in output


@parametrize_by_lab
def test_wrong_answers_fail_with_hint(lab):
    assert MUTATIONS[lab].keys() == solve_lab(lab).keys()
    failures = []
    for task, (answer, grade) in solve_lab(lab).items():
        for original, mutation in MUTATIONS[lab][task]:
            assert original in answer
            passed, output = grade(answer.replace(original, mutation))
            has_hint = re.search(r"\. \w[^\n]{12,}[.?]$", output, re.M)
            is_reported = "Not yet" in output or not task.startswith("implement")
            is_misleading = set(output.splitlines()[:-1]) == {"Passed."}
            if passed or not has_hint or not is_reported or is_misleading:
                failures.append((task, mutation, passed, output))
    assert not failures


@parametrize_by_lab
def test_hardcoded_and_library_answers_fail(lab):
    for task, (answer, grade) in solve_lab(lab).items():
        bodies = SHORTCUTS[answer[4:].split("(")[0]] if "implement" in task else []
        for i, body in enumerate(bodies):
            passed, output = grade(SOLUTION_PATTERN.sub(f"return {body}", answer))
            assert not passed
            assert ["Passed.", "the task is to write it yourself"][i] in output


@pytest.mark.parametrize("lab", ["lab1", "lab3", "lab7", "lab8"])
def test_master_passes_for_other_student_ids(lab):
    for number in range(6):
        assert solve_lab.__wrapped__(lab, f"s{number}")


def test_lab7_bode_plot_has_at_least_two_phase_ticks():
    rotor = labs.unknown_rotor(labs.generator("ada", "lab7"))
    run = rotor.run((600, 3000), duration=8)
    figure = plots.bode(*signal.once_a_turn(run["x1"], run["tacho"], run.fs))
    step = figure.layout.yaxis2.dtick  # without one, plotly chooses several ticks
    assert step is None or np.ptp(figure.data[1].y) >= 2 * step


def test_lab8_reports_simulated_data(no_data, capsys):
    cells = nbformat.read(MASTERS["lab8"], 4).cells
    exec(cells[2].source, {"STUDENT_ID": "ada"})
    assert "Simulated data." in capsys.readouterr().out
    assert solve_lab.__wrapped__("lab8")


def test_student_notebooks_match_generated_output(tmp_path):
    subprocess.run([sys.executable, ROOT / "course/generate.py", tmp_path], check=True)
    generated, committed = (
        {p.name: p.read_text("utf-8") for p in directory.glob("*.ipynb")}
        for directory in (tmp_path, ROOT / "book/labs")
    )
    assert generated == committed, "run `make labs`"
    assert not any(
        re.search("HIDDEN TESTS|BEGIN SOLUTION|labs.require", text) for text in generated.values()
    )
