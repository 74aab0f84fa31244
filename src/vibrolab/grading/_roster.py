"""Reads a class roster, as Moodle, Canvas or Blackboard exports it."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from vibrolab.grading._submissions import normalize_id
from vibrolab.recordings import open_text

# Headings are compared in lower case, without spaces or punctuation. The first id is the default.
_ID_HEADINGS = ["sisloginid", "username", "login", "studentid", "idnumber", "sisuserid", "id"]
_NAME_HEADINGS = ["firstname", "lastname", "surname", "fullname", "name", "student"]
_KEY_HEADINGS = {*_ID_HEADINGS, "identifier", "email", "emailaddress"}


class Student(NamedTuple):
    """One row of a roster, or a sender who is on none."""

    name: str
    ids: tuple[str, ...] = ()  # the values that STUDENT_ID may have; if none, any unique value
    email: str = ""
    platform: str = ""
    account: str = ""  # the platform's id: Canvas's user id, or Moodle's participant number
    is_late: bool = False  # according to Moodle's grading worksheet


def _parse_student(row: dict[str, str]) -> Student:
    platform = account = ""
    if "identifier" in row:
        platform, account = "moodle", re.sub(r"\D", "", row["identifier"])
    elif {"id", "section"} <= row.keys() and next(iter(row)) in ("student", "lastname"):
        platform, account = "canvas", row.pop("id")
    ids = tuple(filter(None, (normalize_id(row.get(heading, "")) for heading in _ID_HEADINGS)))
    name = " ".join(row[heading] for heading in _NAME_HEADINGS if heading in row)
    email = row.get("emailaddress", row.get("email", ""))
    is_late = bool(re.search(r"\blate\b", row.get("status", "")))
    return Student(name, ids, email, platform, account, is_late)


def read_roster(path: Path) -> list[Student]:
    """Return the students of a CSV file, detecting its encoding, separator and header row."""
    with open_text(path) as file:
        lines = file.readlines()
    for separator in ",;\t":
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for row in rows:
            headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in row]
            if _KEY_HEADINGS.intersection(headings):
                records = (dict(zip(headings, map(str.strip, r), strict=False)) for r in rows)
                # Canvas's rows "Points Possible" and "Manual Posting" have no id.
                students = {
                    s for s in map(_parse_student, records) if s.ids or s.email or s.account
                }
                ids = Counter(student_id for s in students for student_id in set(s.ids))
                if duplicates := sorted(key for key, count in ids.items() if count > 1):
                    raise ValueError(f"--roster={path} has several students with {duplicates=}.")
                if students:
                    return sorted(students)
    raise ValueError(f"--roster={path} needs a column Username, ID, Identifier or Email, and rows.")
