"""Stores every submission of a lab in ``records/``, including those that release 0.3.0 graded."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from vibrolab.grading._lab import Lab
from vibrolab.grading._submissions import Submission, store_notebook

# The last autograding of a student. Keys: "sha256" (of the notebook), "digest" (None if it failed),
# "notes", and "is_outdated" (whether another submission, or none, counts now).
type StudentRecord = dict[str, Any]


def save_json(path: Path, value: object) -> None:
    """Replace a JSON file atomically."""
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_text(json.dumps(value, indent=1), "utf-8")
    temporary_path.replace(path)


def _convert_record(lab: Lab, student_id: str, record: StudentRecord) -> Submission:
    """Return the submission that release 0.3.0 graded, and add its SHA-256 to ``record``."""
    path = lab.get_path("submitted", student_id)
    sha256 = store_notebook(path.read_bytes(), lab.history_directory) if path.exists() else ""
    record["sha256"] = sha256
    backups = lab.get_path("replaced", student_id).parent.glob("*.ipynb")
    replaces = " ".join(store_notebook(p.read_bytes(), lab.history_directory) for p in backups)
    error = "" if sha256 else "; ".join(record["notes"]) or f"submitted/ has no {path.name}"
    fields: dict[str, Any] = {"sha256": sha256, "error": error, "replaces": replaces}
    # A platform's name is NAME_ACCOUNT. Only Moodle's has spaces.
    name, _, account = record["name"].rpartition("_")
    if account.isdigit() and (" " in name or record["name"] != student_id):
        platform = "moodle" if " " in name else "canvas"
        fields |= {"platform": platform, "name": name, "account": account}
    return Submission(path=record["name"], declared_id=student_id, **fields)


def update_history(
    lab: Lab, records: dict[str, StudentRecord], downloaded: set[Submission], due: datetime | None
) -> tuple[set[Submission], str]:
    """Add to the lab's stored history. Return all submissions, and the deadline or ""."""
    if lab.history_path.exists():
        state = json.loads(lab.history_path.read_bytes())
        history = {Submission(**fields) for fields in state["submissions"]} | downloaded
    else:
        state = {"due": ""}
        history = {_convert_record(lab, *item) for item in records.items()} | downloaded
        save_json(lab.records_path, records)
    state["due"] = due.isoformat(" ") if due else state["due"]
    save_json(lab.history_path, state | {"submissions": [s._asdict() for s in sorted(history)]})
    return history, state["due"]
