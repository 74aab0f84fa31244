"""Grades a download with nbgrader's commands, and builds a table of marks from its gradebook."""

import hashlib
import json
import re
import shutil
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from joblib import cpu_count
from nbgrader.api import Gradebook

from vibrolab.grading._feedback import read_marks
from vibrolab.grading._history import StudentRecord, save_json, update_history
from vibrolab.grading._lab import Lab
from vibrolab.grading._repair import MasterCell
from vibrolab.grading._roster import read_roster
from vibrolab.grading._selection import Selection, select_submissions
from vibrolab.grading._submissions import Submission, collect_submissions, store_notebook
from vibrolab.grading.exports import EXPORTERS, Row
from vibrolab.grading.steps import NOTE_PREFIX

LEADING_COLUMNS = ["student", "handed in as", "status"]
_MAX_WORKERS = 8  # each runs a kernel of up to 2 GB


def compute_digest(content: bytes, master_cells: list[MasterCell]) -> str:
    """Return the SHA-256 of a submission and its master.

    Digests are stored in ``records/``, so this serialization, including the tag "Slot", must not
    change: a new digest regrades the submission and resets its manual marks.
    """
    entries = (repr(cell).replace(MasterCell.__name__, "Slot", 1) for cell in master_cells)
    return hashlib.sha256(content + f"[{', '.join(entries)}]".encode()).hexdigest()


def _stage_submission(lab: Lab, student_id: str, content: bytes) -> None:
    """Write a submission to ``submitted/``, and back up a different one to ``replaced/``."""
    path = lab.get_path("submitted", student_id)
    if path.exists() and (old_content := path.read_bytes()) != content:
        store_notebook(old_content, lab.get_path("replaced", student_id).parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _autograde_batch(lab: Lab, student_ids: list[str], image: str | None) -> str:
    """Autograde these students in one nbgrader process, and return its log."""
    with tempfile.TemporaryDirectory(prefix="grading-", dir=lab.course) as batch_directory:
        for student_id in student_ids:
            subpath = Path(student_id, lab.name)
            shutil.copytree(lab.course / "submitted" / subpath, batch_directory / subpath)
            shutil.rmtree(lab.course / "autograded" / subpath, ignore_errors=True)
            shutil.rmtree(lab.course / "feedback" / subpath, ignore_errors=True)
        option = f"--CourseDirectory.submitted_directory={Path(batch_directory).name}"
        return lab.run_nbgrader("autograde", option, image=image).stderr


def _autograde(lab: Lab, student_ids: list[str], image: str | None) -> dict[str, list[str]]:
    """Autograde these students in parallel, and return the notes on each."""
    n_workers = min(cpu_count(), _MAX_WORKERS, len(student_ids))
    batches = [student_ids[i::n_workers] for i in range(n_workers)]
    with ThreadPoolExecutor(max(1, n_workers)) as pool:
        log = "".join(pool.map(lambda batch: _autograde_batch(lab, batch, image), batches))
    lab.records_path.with_suffix(".log").write_text(log, "utf-8")
    notes = defaultdict(list)
    for student_id, note in re.findall(rf"^\[[^]]*\] {NOTE_PREFIX} ([^:]+): (.*)", log, re.M):
        notes[student_id].append(note)
    return notes


def _grade_changed_submissions(
    lab: Lab,
    selected: dict[str, Submission],
    downloaded: set[Submission],
    records: dict[str, StudentRecord],
    image: str | None,
) -> None:
    """Grade each newly ``selected`` submission, and add the results to ``records``.

    One that failed, or whose master has changed, is graded again only if it is in ``downloaded``.
    """
    downloaded_hashes = {submission.sha256 for submission in downloaded}
    pending = {}
    for student_id, submission in selected.items():
        content = (lab.history_directory / f"{submission.sha256}.ipynb").read_bytes()
        record = {"sha256": submission.sha256, "digest": compute_digest(content, lab.cells)}
        key = "digest" if submission.sha256 in downloaded_hashes else "sha256"
        if records.get(student_id, {}).get(key) != record[key]:
            _stage_submission(lab, student_id, content)
            pending[student_id] = record
    notes = _autograde(lab, list(pending), image)
    for student_id, record in pending.items():
        records[student_id] = {**record, "notes": list(dict.fromkeys(notes[student_id]))}
        # nbgrader deletes its output for a notebook that it fails to grade.
        if not lab.get_path("autograded", student_id).exists():
            default_notes = [f"nbgrader failed; see {lab.name}.log"]
            records[student_id] |= {"digest": None, "notes": notes[student_id] or default_notes}


def _build_row(lab: Lab, gradebook: Gradebook, selection: Selection, record: StudentRecord) -> Row:
    """Return a student's marks and notes. An unknown mark is None, never 0."""
    tasks = [cell for cell in lab.cells if cell.points is not None]
    marks = read_marks(gradebook, lab.name, selection.student_id) if record.get("digest") else {}
    status = "not graded" if not marks else "to mark" if None in marks.values() else "graded"
    latest = selection.selected or selection.submissions[-1]
    name = selection.student.name or latest.sender_name or latest.path
    automatic = sum(marks.get(task.name) or 0 for task in tasks if not task.is_manually_graded)
    return {
        **dict(zip(LEADING_COLUMNS, [selection.student_id, name, status], strict=True)),
        **{task.name: marks.get(task.name) for task in tasks},
        "automatic": automatic if marks else None,
        "total": sum(filter(None, marks.values())) if status == "graded" else None,
        "out of": sum(task.points or 0 for task in tasks),
        "notes": "; ".join([*selection.list_notes(), *record.get("notes", [])]),
        "time": selection.submitted_at,
    }


def update_marks(
    lab: Lab, download: Path | None, roster: Path | None, due: datetime | None, image: str | None
) -> list[Row]:
    """Add the arguments to the lab's history, and return a row of marks for each sender.

    Students' code runs only if there is a ``download``; with ``image``, it runs in Docker.
    """
    downloaded = set()
    if download:
        downloaded = collect_submissions(download, lab.other_labs, lab.cells, lab.history_directory)
    roster_path = lab.records_path.with_name(f"{lab.name}-roster.csv")
    students = read_roster(roster or roster_path) if roster or roster_path.exists() else []
    roster_path.parent.mkdir(exist_ok=True)
    if roster:
        roster_path.write_bytes(roster.read_bytes())
    records = json.loads(lab.records_path.read_bytes()) if lab.records_path.exists() else {}
    history, deadline = update_history(lab, records, downloaded, due)

    selections = select_submissions(history, students)
    selected = {row.student_id: row.selected for row in selections if row.selected}
    if download:
        _grade_changed_submissions(lab, selected, downloaded, records, image)
    for student_id, record in records.items():
        record["is_outdated"] = record["sha256"] != selected.get(student_id, Submission()).sha256
        if record["is_outdated"]:
            shutil.rmtree(lab.get_path("feedback", student_id).parent, ignore_errors=True)
    save_json(lab.records_path, records)

    rows = []
    with Gradebook(lab.db_url) as gradebook:
        for selection in selections:
            record = records.get(selection.student_id) if selection.selected else {}
            if record is None or record.get("is_outdated"):
                record = {"notes": ["run the command with a DOWNLOAD to grade this submission"]}
            row = _build_row(lab, gradebook, selection, record)
            row["late"] = selection.format_lateness(deadline)
            rows.append(row | {f"{key} id": selection.find_account(key) for key in EXPORTERS})
    return rows
