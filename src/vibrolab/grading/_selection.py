"""Selects, from every submission of a lab, the one that counts for each student."""

from pathlib import PurePosixPath
from typing import NamedTuple

from vibrolab.grading._identity import attribute_submissions, group_by
from vibrolab.grading._roster import Student
from vibrolab.grading._submissions import Submission, normalize_id


class Selection(NamedTuple):
    """One row of the table: a student, or an unidentified sender, and their submissions."""

    student_id: str  # seeds the lab's data; empty for an unidentified sender
    student: Student
    submissions: list[Submission]  # oldest first
    selected: Submission | None  # the newest valid one

    def find_account(self, platform: str) -> str:
        """Return the student's id on ``platform``, from a download or else from the roster."""
        sources: list[Submission | Student] = [*reversed(self.submissions), self.student]
        return next((source.account for source in sources if source.platform == platform), "")

    @property
    def submitted_at(self) -> str:
        """The earliest time of the selected notebook: every later download may repeat it."""
        sha256 = self.selected and self.selected.sha256
        return next((s.time for s in self.submissions if s.sha256 == sha256 and s.time), "")

    def format_lateness(self, due: str) -> str:
        """Return whether the selected submission is late: "yes", "no", or "" if that is unknown."""
        if not self.selected:
            return ""
        if self.selected.is_late or self.student.is_late:
            return "yes"
        if self.selected.platform in ("canvas", "anonymous") or "" < self.submitted_at <= due:
            return "no"
        # Moodle's files have the time of the download, which is only an upper bound.
        return "yes" if "" < due < self.submitted_at and self.selected.platform != "moodle" else ""

    def list_notes(self) -> list[str]:
        """Return why no newer file counts, which notebook does, and whether its id is missing."""
        selected = self.selected or Submission()
        # A file such as a PDF matters only if it did not accompany the selected notebook.
        later = [s for s in self.submissions if s.time >= selected.time]
        notes = [s.error for s in later if s.time > selected.time or ".ipynb" in s.path.lower()]
        notebook_count = len({s.sha256 for s in self.submissions if not s.error})
        if notebook_count > 1 or (self.selected and any(notes)):
            notes.append(f"the newest valid submission is {selected.path}")
        if self.selected and not selected.declared_id:
            notes.append(f"STUDENT_ID is not set, so the data of “{self.student_id}” were used")
        return list(dict.fromkeys(filter(None, notes)))


def _select_newest(student: Student, submissions: list[Submission]) -> Selection:
    """Select the newest valid submission. Copying an old file does not make it newer."""
    valid = [submission for submission in submissions if not submission.error]
    undated = [submission for submission in valid if not submission.time]
    dated = [submission for submission in valid if submission.time]
    if undated and undated[0].sha256 not in {submission.sha256 for submission in dated}:
        dated = [s for s in dated if s.sha256 not in undated[0].replaces]
    copies = group_by(dated, lambda s: (s.sha256, PurePosixPath(s.path).name)).values()
    originals = [s for group in copies for s in group if s.is_archived or s is group[0]]
    selected = max(undated + originals, default=None)
    default_id = student.ids[0] if student.ids else student.email or student.name + student.account
    student_id = (selected and selected.declared_id) or normalize_id(default_id)
    return Selection(student_id, student, submissions, selected)


def _is_superseded(old: Submission, valid: list[Submission]) -> bool:
    """Return whether ``old``, which is undated or unidentified, is among other students' ``valid``.

    That is so after a file has been renamed, or if 0.3.0 took a file's name for a student's id.
    """
    copies = [s for s in valid if s.sha256 == old.sha256]
    if old.time:
        return bool(copies) and old.download_id not in {s.download_id for s in copies}
    if old.account:
        return any((s.platform, s.account) == (old.platform, old.account) for s in valid)
    words = old.path.replace("_", " ").split()
    return any(all(word in s.path.casefold() for word in words) for s in copies)


def select_submissions(history: set[Submission], roster: list[Student]) -> list[Selection]:
    """Return the table's rows: the students by id, and then the unidentified senders."""
    by_student = attribute_submissions(history, roster)
    valid = [(key, s) for key, group in by_student.items() for s in group if not s.error]
    selections = []
    for student, submissions in by_student.items():
        others = [s for key, s in valid if key != student and (s.time or not student)]
        kept = [s for s in submissions if (student and s.time) or not _is_superseded(s, others)]
        if student and kept:
            selections.append(_select_newest(student, sorted(kept)))
        elif not student:
            for name, group in group_by(sorted(kept), lambda s: s.sender_name or s.path).items():
                selections.append(Selection("", Student(name), group, None))
    return sorted(selections, key=lambda row: (not row.student_id, row.student_id, row.student))
