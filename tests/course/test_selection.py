"""Whose submission a file is, and which submission counts. No notebook is executed."""

import json
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from course_helpers import write_zip
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook

from vibrolab.grading._history import update_history
from vibrolab.grading._roster import Student, read_roster
from vibrolab.grading._selection import select_submissions
from vibrolab.grading._submissions import collect_submissions

CANVAS_ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,Lab 7 (55)
,,,,,Manual Posting
    Points Possible,,,,,16.00
"King, Ada",71,s100,ada,A,
"Li, Bo",72,s200,bob,A,
"""
MOODLE_ROSTER = """Identifier,"Full name","Email address",Status,Grade
"Participant 71","Ada King",a.king@example.edu,"Submitted for grading - 1 day late",
"Participant 72","Bo Li",b.li@example.edu,"Submitted for grading",
"""
ADA_MOODLE = "Ada King_71_assignsubmission_file/x.ipynb"
BO_MOODLE = "Bo Li_72_assignsubmission_file_x.ipynb"


def create_notebook(declared_id, label=""):
    cells = [new_code_cell(f"STUDENT_ID = {declared_id!r}  # {label}", id="id")]
    return json.dumps(new_notebook(cells=cells))


def create_attempt_name(username, day=5, title="Lab 7", word="attempt"):
    return f"{title}_{username}_{word}_2026-03-{day:02}-09-00-00_x.ipynb"


def import_downloads(directory, paths, roster=""):
    """Import each download through the stored history, and return the selections."""
    directory.mkdir(exist_ok=True)
    lab = SimpleNamespace(history_path=directory / "h.json", records_path=directory / "r.json")
    for path in paths:
        downloaded = collect_submissions(path, set(), [], directory / "history")
        history, _ = update_history(lab, {}, downloaded, None)
    (directory / "roster.csv").write_text(roster)
    return select_submissions(history, read_roster(directory / "roster.csv") if roster else [])


def select(directory, *downloads, roster=""):
    """Import one download a day. Each maps paths to declared ids."""
    paths = [
        write_zip(directory / f"{day}.zip", {k: create_notebook(v, k) for k, v in ids.items()}, day)
        for day, ids in enumerate(downloads, 1)
    ]
    return import_downloads(directory, paths, roster)


def get_selected_paths(selections):
    return {row.student_id: row.selected.path for row in selections if row.selected}


@pytest.mark.parametrize(
    "ids",
    [
        {"late/bob/My lab FINAL v2.ipynb": "bob"},
        {"bob_lab7_final.ipynb": "bob", "Lab 7 - carol.ipynb": "carol", "homework.ipynb": "eve"},
        {"all/lab7/Ada/x.ipynb": "ada", "all/lab7/bo/y/x.ipynb": "bo", "all/late/x.ipynb": "cy"},
        {"a/j_smith.ipynb": "j_smith", "b/smith.ipynb": "smith", "V00123456.ipynb": "v00123456"},
        {"7.ipynb": "7", "Lab 7 - 12.ipynb": "12", "bob_2026_03_05_final.ipynb": "bob"},
        {ADA_MOODLE: "s1", BO_MOODLE: "s2"},
        {"kingada_LATE_71_900_lab.ipynb": "s1", "libo_72_901_lab-1.ipynb": "s2"},
        {"LATE_anon_aB3x9_900_lab.ipynb": "s1", "anon_12345_901_lab.ipynb": "s2"},
        {create_attempt_name(name): name for name in ["j_smith", "a_smith"]},
        {create_attempt_name(name, title="ME_3_Lab"): name for name in ["j_smith", "j_jones"]},
        {create_attempt_name("jan", word="poging"): "jan"},
    ],
)
def test_each_file_belongs_to_the_declared_id(tmp_path, ids):
    selections = select(tmp_path, ids)
    assert get_selected_paths(selections) == {value: path for path, value in ids.items()}
    assert len(selections) == len(ids)


@pytest.mark.parametrize(
    ("ids", "roster", "expected"),
    [
        ({create_attempt_name("j_smith"): ""}, "", ["j_smith"]),
        ({"ada/x.ipynb": "ada", "bob/x.ipynb": "your id here"}, "", ["ada", "bob"]),
        ({"Bo Li - lab 7.ipynb": "", "x.ipynb": "s100"}, CANVAS_ROSTER, ["bob", "s100"]),
        ({"kingada_71_900_x.ipynb": "", BO_MOODLE: ""}, CANVAS_ROSTER, ["ada", "bob"]),
        ({ADA_MOODLE: "s1", "libo_5_900_x.ipynb": "s2"}, MOODLE_ROSTER, ["s1", "s2"]),
    ],
)
def test_path_identifies_student(tmp_path, ids, roster, expected):
    assert list(get_selected_paths(select(tmp_path, ids, roster=roster))) == expected


@pytest.mark.parametrize(
    ("downloads", "roster", "graded", "reason"),
    [
        ([{"homework.ipynb": ""}], "", [], "STUDENT_ID is not set"),
        ([{"x.ipynb": "zed"}], CANVAS_ROSTER, [], "“zed” is not on the roster"),
        ([{"bob.ipynb": "ada"}], CANVAS_ROSTER, [], "“ada” is not this student's"),
        ([{"x.ipynb": "ada", "y.ipynb": "ada"}], "", [], "may be another student's"),
        ([{"ada.ipynb": "ada", "bob.ipynb": "ada"}], "", ["ada.ipynb"], "may be another"),
        ([{"ada.ipynb": "ada"}, {"late/bob/x.ipynb": "ada"}], "", ["ada.ipynb"], "may be another"),
        ([{ADA_MOODLE: "s1"}, {BO_MOODLE: "s1"}], "", [], "may be another student's"),
        ([{ADA_MOODLE: "s1", BO_MOODLE: "s1"}], MOODLE_ROSTER, [], "is not this student's"),
        ([{ADA_MOODLE: "ada", BO_MOODLE: "ada"}], CANVAS_ROSTER, [ADA_MOODLE], "not this student"),
        ([{create_attempt_name(n): "smith" for n in ["j_smith", "a_smith"]}], "", [], "not this"),
    ],
)
def test_conflict_is_not_graded_and_has_a_reason(tmp_path, downloads, roster, graded, reason):
    selections = select(tmp_path, *downloads, roster=roster)
    assert list(get_selected_paths(selections).values()) == graded
    assert len(selections) == sum(map(len, downloads))
    assert all(reason in row.list_notes()[0] for row in selections if not row.selected)


@pytest.mark.parametrize("name", ["Ada_King_12345_2026_lab.ipynb", "ada_2026_03_05_lab.ipynb"])
def test_numbers_in_a_file_name_are_not_a_canvas_account(tmp_path, name):
    (row,) = select(tmp_path, {name: "ada"})
    assert (row.student_id, row.find_account("canvas")) == ("ada", "")


def test_corrected_id_resolves_conflict(tmp_path):
    selections = select(tmp_path, {ADA_MOODLE: "s1", BO_MOODLE: "s1"}, {BO_MOODLE: "s2"})
    assert get_selected_paths(selections) == {"s1": ADA_MOODLE, "s2": BO_MOODLE}


def test_renamed_file_leaves_no_unidentified_row(tmp_path):
    paths = [write_zip(tmp_path / n, {f"{n}.ipynb": create_notebook("")}) for n in ("x", "bob")]
    assert [row.student_id for row in import_downloads(tmp_path, paths, CANVAS_ROSTER)] == ["bob"]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("eve.ipynb", "eve_v2.ipynb"),
        ("report (9).ipynb", "report (10).ipynb"),
        ("eve_71_999_x.ipynb", "eve_71_1000_x.ipynb"),
        (create_attempt_name("eve", 5).replace("x.", "z."), create_attempt_name("eve", 6)),
    ],
)
def test_name_orders_files_with_equal_times(tmp_path, older, newer):
    assert get_selected_paths(select(tmp_path, {newer: "eve", older: "eve"})) == {"eve": newer}


def test_copy_of_old_directory_does_not_replace_newer_submission(tmp_path):
    for time, (name, label) in enumerate([("a", "old"), ("b", "new"), ("c", "old")], 1):
        path = tmp_path / name / "eve.ipynb"
        path.parent.mkdir()
        path.write_text(create_notebook("eve", label))
        os.utime(path, (time * 10**8, time * 10**8))
    (row,) = import_downloads(tmp_path, [tmp_path / name for name in "abc"])
    assert "new" in (tmp_path / "history" / f"{row.selected.sha256}.ipynb").read_text()


PATH_FORMATS = {
    "ada": ADA_MOODLE,
    "bob": "late/bob/My lab.ipynb",
    "cy": "LATE_anon_k3_90{day}_x.ipynb",
    "j_smith": "Lab 7_j_smith_poging_2026-03-0{day}-09-00-00_x.ipynb",
}
DOWNLOADS = st.dictionaries(
    st.sampled_from(list(PATH_FORMATS)), st.sampled_from(["a", "b", "c", "pdf"]), min_size=1
)


@given(st.lists(DOWNLOADS, min_size=1, max_size=5), st.data())
def test_import_order_does_not_matter_and_newest_valid_submission_counts(downloads, data):
    expected = {}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        paths = []
        for day, labels in enumerate(downloads, 1):
            notebooks = {k: create_notebook(k, v) for k, v in labels.items() if v != "pdf"}
            files = {
                PATH_FORMATS[k]
                .format(day=day)
                .replace("ipynb", "ipynb" if k in notebooks else "pdf"): notebooks.get(k, "%PDF")
                for k in labels
            }
            paths.append(write_zip(directory / f"{day}.zip", files, day))
            expected |= notebooks
        repeated = data.draw(st.lists(st.sampled_from(paths), max_size=2))
        shuffled = data.draw(st.permutations(paths + repeated))
        selections = import_downloads(directory / "shuffled", shuffled)
        assert selections == import_downloads(directory / "ordered", paths)
        stored = {path.stem: path.read_text() for path in directory.glob("shuffled/history/*")}
    assert {r.student_id: stored[r.selected.sha256] for r in selections if r.selected} == expected


@pytest.mark.parametrize(
    ("path", "roster", "due", "expected"),
    [
        ("kingada_LATE_71_900_x.ipynb", "", "", "yes"),
        ("kingada_71_900_x.ipynb", "", "2026-02-01", "no"),
        (ADA_MOODLE, MOODLE_ROSTER, "", "yes"),
        (ADA_MOODLE, "", "2026-02-01", ""),  # only the download is known to be after the deadline
        (ADA_MOODLE, "", "2026-03-02", "no"),
        (create_attempt_name("ada", 5), "", "2026-03-05 08:59:00", "yes"),
        (create_attempt_name("ada", 5), "", "2026-03-05 09:00:00", "no"),
        ("ada.ipynb", "", "", ""),
    ],
)
def test_lateness(tmp_path, path, roster, due, expected):
    (row,) = select(tmp_path, {path: "ada"}, roster=roster)
    assert row.format_lateness(due) == expected


@pytest.mark.parametrize(
    ("encoding", "separator", "title"),
    [("utf-8-sig", ",", ""), ("utf-16", "\t", ""), ("cp1252", ";", "Vibration, 2026\n\n")],
)
def test_read_roster_detects_layout(tmp_path, encoding, separator, title):
    text = '"Last Name","First Name",USERNAME,Student ID\n,,,\nMüller,Zoë,ZM_1,007\n'
    (tmp_path / "class.csv").write_text(title + text.replace(",", separator), encoding)
    assert read_roster(tmp_path / "class.csv") == [Student("Zoë Müller", ("zm_1", "007"))]


@pytest.mark.parametrize(
    ("text", "message"),
    [("ada\nbob\n", "needs a column"), ("id,name\n1,Ada\n1,Bo\n", r"duplicates=\['1'\]")],
)
def test_read_roster_rejects_unusable_file(tmp_path, text, message):
    (tmp_path / "class.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_roster(tmp_path / "class.csv")
