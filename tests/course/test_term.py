"""A class's whole term, and a course that release 0.3.0 graded, with the real nbgrader."""

import html
import json
import re
import shutil
import sys
from datetime import UTC, datetime

import nbformat
import pytest
from course_helpers import (
    create_course,
    mark_written_answer,
    read_rows,
    run_grade,
    run_nbgrader,
    solve_notebook,
    write_zip,
)
from helpers import ROOT

pytestmark = pytest.mark.grading

STUDENT_IDS = ["bob", "carol", "eve", "j_smith", "a_smith", "jan", "anon1", "anon2", "mo", "mal"]
CANVAS_IDS = {student: str(500 + i) for i, student in enumerate(STUDENT_IDS)}
CORRECTIONS, EXPERIMENT, REPAIR = 7, 10, 14  # lab 7's answer cells that are worth 3 points each


def read_feedback(course, lab):
    """Generate the pages as the manual says. Return each student's visible text."""
    result = run_nbgrader(course, "generate_feedback", lab)
    assert result.returncode == 0, result.stderr
    pages = {path.parts[-3]: path.read_text("utf-8") for path in course.glob(f"feedback/*/{lab}/*")}
    bodies = {student: page.partition("<body>")[2] for student, page in pages.items()}
    return {student: html.unescape(re.sub("<[^>]*>", "", body)) for student, body in bodies.items()}


def assert_outputs_agree(course, rows):
    """Compare both exports and every feedback page with the table."""
    graded = {student: row for student, row in rows.items() if row["status"] == "graded"}
    points_row, *canvas_rows = read_rows(course / "lab7-marks-canvas.csv")
    assert list(points_row) == ["Student", "ID", "Section", "lab7", "Late"]
    assert list(points_row.values()) == ["Points Possible", "", "", "16.0", "(read only)"]
    expected = {CANVAS_IDS[student]: (row["total"], row["late"]) for student, row in graded.items()}
    assert {row["ID"]: (row["lab7"], row["Late"]) for row in canvas_rows} == expected

    (moodle_row,) = read_rows(course / "lab7-marks-moodle.csv")
    assert (moodle_row["Identifier"], moodle_row["Grade"]) == ("Participant 9", rows["mo"]["total"])
    assert datetime.fromisoformat(moodle_row["Last modified (grade)"]) <= datetime.now(UTC)

    pages = read_feedback(course, "lab7")
    assert pages.keys() == {student for student, row in rows.items() if row["automatic"]}
    for student, text in pages.items():
        row = rows[student]
        tasks = list(row)[3:8]
        scores = re.findall(r"\(Score: ([^/]*) /", text)
        expected = [row[heading] and float(row[heading]) for heading in ["total", *tasks]]
        assert ["" if s == "not marked yet" else float(s) for s in scores] == expected
        for private_text in str(course), str(ROOT), sys.prefix, "_isolation", "RUNNER":
            assert private_text not in text
    return pages


def test_term_ends_with_consistent_table_exports_and_feedback(tmp_path):
    course = create_course(tmp_path / "my course", "lab7")
    roster = tmp_path / "gradebook.csv"
    lines = [f"Student {key},{key},{student},A" for student, key in CANVAS_IDS.items()]
    roster.write_text("\n".join(["Student,ID,SIS Login ID,Section", *lines]))

    def answer(student, *, without=(), has_text=False):
        notebook = solve_notebook(course, student, "lab7")
        for index in without:
            notebook.cells[index].source = "import os; print(os.getcwd()); np.load('absent.npy')"
        if has_text:
            notebook.cells[-1].source = "The critical speed is near 1,800 rpm."
        return notebook

    def grade(*arguments):
        return run_grade(course, *arguments, lab="lab7")

    carol = answer("carol", without=[REPAIR])
    work_in_check = nbformat.from_dict(carol.cells[REPAIR + 1])
    work_in_check.source = answer("carol").cells[REPAIR].source
    carol.cells.insert(REPAIR + 2, work_in_check)
    first_download = write_zip(
        tmp_path / "first.zip",
        {
            "bob_lab7_final.ipynb": answer("bob", without=[CORRECTIONS, EXPERIMENT, REPAIR]),
            "Lab 7 - carol.ipynb": carol,
            "eve.ipynb": answer("eve", without=[REPAIR]),
            "eve_v2.ipynb": answer("eve", has_text=True),
            "Lab 7_j_smith_attempt_2026-03-01-09-00-00_z.ipynb": answer(
                "j_smith", without=[REPAIR]
            ),
            "Lab 7_j_smith_attempt_2026-03-03-09-00-00_a.ipynb": answer("j_smith"),
            "Lab 7_a_smith_attempt_2026-03-01-09-00-00_a.ipynb": answer(
                "a_smith", without=[EXPERIMENT]
            ),
            "Lab 7_jan_poging_2026-03-01-09-00-00_a.ipynb": answer("jan"),
            "anon_aB3x9_900_lab7.ipynb": answer("anon1"),
            "LATE_anon_Zk81q_901_lab7.ipynb": answer("anon2", without=[REPAIR]),
            "Mo Ali_9_assignsubmission_file/lab7.ipynb": answer("mo"),
            "mal.ipynb": answer("eve"),
        },
    )
    rows = grade(first_download, "--roster", roster, "--due", "2026-03-02 17:00")
    expected = dict.fromkeys(STUDENT_IDS, "13.0")
    expected |= {"bob": "4.0", "a_smith": "10.0", "anon2": "10.0", "eve": "", "mal": ""}
    assert {student: row["total"] for student, row in rows.items()} == expected
    assert (rows["eve"]["status"], rows["mal"]["status"]) == ("to mark", "not graded")
    assert "“eve” is not this student's" in rows["mal"]["notes"]
    assert "an edited copy of the cell repair was kept" in rows["carol"]["notes"]
    pages = assert_outputs_agree(course, rows)
    assert "Score: not marked yet / 3.0" in pages["eve"]
    assert "FileNotFoundError" in pages["bob"]

    mark_written_answer(course, "eve", 2.5, "lab7")
    resubmission = {"late/bob/My lab FINAL v2.ipynb": answer("bob")}
    assert grade(write_zip(tmp_path / "late.zip", resubmission, day=4))["bob"]["total"] == "13.0"
    assert not (course / "feedback/bob/lab7").exists()
    grade(write_zip(tmp_path / "pdf.zip", {"eve/lab7.pdf": "%PDF"}, day=5))
    rows = grade(first_download)

    expected |= {"bob": "13.0", "eve": "15.5"}
    assert {student: row["total"] for student, row in rows.items()} == expected
    assert "lab7.pdf is not a notebook" in rows["eve"]["notes"]
    assert "the newest valid submission is late/bob/My lab FINAL v2.ipynb" in rows["bob"]["notes"]
    assert {s for s, row in rows.items() if row["late"] == "yes"} == {"bob", "j_smith", "anon2"}
    assert_outputs_agree(course, rows)
    assert grade() == rows


def test_contested_mark_is_withheld_until_a_roster_resolves_it(tmp_path):
    course = create_course(tmp_path)
    notebook = solve_notebook(course, "ada")
    notebook.cells[-1].source = "The gear is louder."
    run_grade(course, write_zip(tmp_path / "1.zip", {"kingada_71_900_x.ipynb": notebook}))
    mark_written_answer(course, "ada", 3)
    rows = run_grade(course, write_zip(tmp_path / "2.zip", {"libo_72_901_x.ipynb": notebook}, 2))
    assert [row["status"] for row in rows.values()] == ["not graded"] * 2
    assert "(Score: not marked yet / 15.0)" in read_feedback(course, "lab1")["ada"]
    (tmp_path / "class.csv").write_text("Username,Name\nada,Ada King\nbo,Bo Li\n")
    rows = run_grade(course, "--roster", tmp_path / "class.csv")
    assert {student: row["total"] for student, row in rows.items()} == {"ada": "15.0", "bo": ""}


@pytest.fixture
def old_course(tmp_path):
    """What release 0.3.0 left after ``first.zip``, ``second.zip`` and marking the written answers.

    The archive has those downloads and 0.3.0's table, and omits ``autograded/`` and the log.
    """
    shutil.unpack_archive(ROOT / "tests/course/course-0.3.0.zip", tmp_path)
    return tmp_path


def get_marks(rows):
    return {row["student"]: list(row.values())[2:11] for row in rows}


def test_course_from_0_3_0_keeps_its_marks(old_course):
    expected = get_marks(read_rows(old_course / "lab1-marks.csv"))
    assert [expected[student][-2] for student in ("ada", "s1", "pdf")] == ["14.0", "15.0", ""]
    assert get_marks(run_grade(old_course).values()) == expected
    assert get_marks(run_grade(old_course, old_course / "first.zip").values()) == expected
    assert not (old_course / "autograded").exists()  # nothing was graded again

    # 0.3.0 took the name of Bob's resubmission for a student.
    expected["bob"] = expected.pop("my lab final v2")
    rows = run_grade(old_course, old_course / "second.zip")
    assert get_marks(rows.values()).keys() == expected.keys()
    assert [rows[student]["total"] for student in ("ada", "s1", "bob")] == ["14.0", "15.0", "12.0"]
    assert read_rows(old_course / "lab1-marks-moodle.csv")[0]["Identifier"] == "Participant 71"


def test_mark_from_0_3_0_survives_another_student_declaring_its_id(old_course):
    roster = old_course / "worksheet.csv"
    roster.write_text("Identifier,Full name\nParticipant 71,Cy Ng\nParticipant 72,Bo Li\n")
    files = {"Bo Li_72_assignsubmission_file/x.ipynb": solve_notebook(old_course, "s1")}
    rows = run_grade(old_course, write_zip(old_course / "third.zip", files, 3), "--roster", roster)
    marks = {row["moodle id"]: row["total"] for row in rows.values() if row["moodle id"]}
    assert marks == {"71": "15.0", "72": ""}


def test_lab_released_by_0_3_0_is_graded_by_the_present_master(old_course):
    course = create_course(old_course / "new")
    notebook = json.dumps(solve_notebook(old_course, "ada"))
    row = run_grade(course, write_zip(course / "old.zip", {"ada.ipynb": notebook}))["ada"]
    assert (row["total"], row["notes"]) == ("12.0", "")
