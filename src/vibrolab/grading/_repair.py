"""Restores the cell structure that nbgrader expects, without losing any of the student's work."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from nbformat import NotebookNode, v4
from nbgrader.api import Notebook
from nbgrader.utils import compute_checksum


@dataclass(frozen=True)
class MasterCell:
    """The gradebook's record of one nbgrader cell of the master notebook.

    The fields' names and order are part of the stored digests: see ``compute_digest``.
    """

    name: str
    cell_type: str
    source: str
    checksum: str
    is_answer: bool
    points: float | None

    @property
    def first_line(self) -> str:
        """The line that identifies the cell when its metadata are lost."""
        return self.source.strip().partition("\n")[0]

    @property
    def is_manually_graded(self) -> bool:
        """Whether this is a written answer, which a person grades."""
        return self.is_answer and self.points is not None

    def create_cell(self, source: str) -> NotebookNode:
        """Return a notebook cell with ``source`` and this cell's nbgrader metadata."""
        metadata: dict[str, Any] = {"grade_id": self.name, "schema_version": 3, "task": False}
        metadata |= {"cell_type": self.cell_type, "checksum": self.checksum}
        metadata |= {"solution": self.is_answer, "locked": not self.is_answer, "grade": False}
        if self.points is not None:
            metadata |= {"grade": True, "points": self.points}
        cell = _create_plain_cell(self.cell_type, source)
        cell.metadata.update(nbgrader=metadata)
        return cell


def list_master_cells(notebook: Notebook) -> list[MasterCell]:
    """Return the nbgrader cells of a gradebook notebook, in order."""
    answers = {cell.name for cell in notebook.solution_cells}
    points = {cell.name: cell.max_score for cell in notebook.grade_cells}
    return [
        MasterCell(c.name, c.cell_type, c.source, c.checksum, c.name in answers, points.get(c.name))
        for c in notebook.source_cells
    ]


def _create_plain_cell(cell_type: str, source: str) -> NotebookNode:
    return v4.new_code_cell(source) if cell_type == "code" else v4.new_markdown_cell(source)


def _get_grade_id(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def _find_function_names(code: str) -> set[str]:
    return set(re.findall(r"^def (\w+)", code, re.M))


def _identify_cell(cell: NotebookNode, master_cells: list[MasterCell]) -> MasterCell | None:
    """Return the master cell with the same ``grade_id`` or, failing that, the same first line."""
    source = cell.source.strip()
    signature = cell.cell_type, source.partition("\n")[0]
    by_id = [master for master in master_cells if master.name == _get_grade_id(cell)]
    if by_id and not by_id[0].is_answer and by_id[0].cell_type != cell.cell_type:
        return None  # such as a written answer in a copy of a check
    by_text = [m for m in master_cells if (m.cell_type, m.first_line) == signature]
    if by_text and not by_text[0].is_answer:
        # A cell that the student added may begin with the same import as a locked cell.
        by_text = [master for master in by_text if source in master.source and "\n" in source]
    return next(iter(by_id + by_text), None)


def matches_master(notebook: NotebookNode, master_cells: list[MasterCell]) -> bool:
    """Return whether ``notebook`` has all of the master's tasks, or some and no foreign ones."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    defined = _find_function_names(code)
    required = _find_function_names("\n".join(m.source for m in master_cells if m.is_answer))
    if required <= defined:
        return True
    master_checksums = {master.checksum for master in master_cells}
    cell_metadata = [cell.metadata.get("nbgrader", {}) for cell in notebook.cells]
    checksums = {metadata.get("checksum") for metadata in cell_metadata if metadata.get("solution")}
    return checksums <= master_checksums and bool(checksums or required & defined)


def _is_edited(cell: NotebookNode, master: MasterCell) -> bool:
    """Return whether the student has typed in ``cell``, which is a copy of ``master``."""
    if master.is_answer:
        return cell.source.strip() != master.source.strip()
    # The master has the hidden tests too, and may have changed since it was released.
    released_checksum = cell.metadata.get("nbgrader", {}).get("checksum")
    has_new_lines = not set(cell.source.splitlines()) <= {"", *master.source.splitlines()}
    return has_new_lines and compute_checksum(master.create_cell(cell.source)) != released_checksum


def _deduplicate_cells(
    cells: list[NotebookNode], master_cells: list[MasterCell], notes: list[str]
) -> list[NotebookNode]:
    """Give one copy of each cell its metadata. Any other edited copy becomes a plain cell."""
    matches = [_identify_cell(cell, master_cells) for cell in cells]
    kept_cells = []
    for i, (cell, master) in enumerate(zip(cells, matches, strict=True)):
        if master is None:
            kept_cells.append(_create_plain_cell(cell.cell_type, cell.source))
            continue
        copies = [j for j, match in enumerate(matches) if match is master]
        edited = [j for j in copies if _is_edited(cells[j], master)]
        # Prefer the last edited answer; else the last graded cell, or the first ungraded one.
        default_index = copies[0] if master.points is None else copies[-1]
        is_selected = i == (edited[-1] if master.is_answer and edited else default_index)
        if i in edited and not (is_selected and master.is_answer):
            kept_cells.append(_create_plain_cell(master.cell_type, cell.source))
            notes.append(f"an edited copy of the cell {master.name} was kept as an added cell")
        if is_selected:
            kept_cells.append(master.create_cell(cell.source))
            if len(copies) > 1:
                notes.append(f"the cell {master.name} occurred {len(copies)} times")
    return kept_cells


def _find_cell_index(cells: list[NotebookNode], master: MasterCell) -> int | None:
    return next((i for i, cell in enumerate(cells) if _get_grade_id(cell) == master.name), None)


def _restore_missing_cells(
    cells: list[NotebookNode], master_cells: list[MasterCell], notes: list[str]
) -> None:
    """Insert each missing cell as late as possible, so that it follows the student's cells."""
    next_index = len(cells)
    for master in reversed(master_cells):
        index = _find_cell_index(cells, master)
        if index is None:
            is_code_answer = master.is_answer and not master.is_manually_graded
            source = "# This answer cell was deleted." if is_code_answer else master.source
            index = next_index
            if master is master_cells[0]:  # the setup cell: before all code, but after STUDENT_ID
                id_indices = [i for i, c in enumerate(cells) if c.source.startswith("STUDENT_ID")]
                index = min(id_indices[0] + 1 if id_indices else 0, next_index)
            cells.insert(index, master.create_cell(source))
            notes.append(f"the cell {master.name} was missing, and was restored")
        next_index = index


def _merge_written_answers(
    cells: list[NotebookNode], master_cells: list[MasterCell], notes: list[str]
) -> None:
    """Fill an unedited written-answer cell with the text that the student added around it."""
    for previous, master in pairwise(master_cells):
        if not master.is_manually_graded:
            continue
        added_cells = []
        for cell in cells[(_find_cell_index(cells, previous) or 0) + 1 :]:
            if _get_grade_id(cell) not in (None, master.name):
                break
            if _get_grade_id(cell) is None and cell.source.strip() and not _is_prompt(cell.source):
                added_cells.append(cell)
        answer = cells[_find_cell_index(cells, master) or 0]
        if added_cells and answer.source.strip() in ("", master.source.strip()):
            texts = [cell.source for cell in added_cells if cell.cell_type == "markdown"]
            answer.source = "\n\n".join(["*Answered in other cells of this task.*", *texts])
            notes.append("the written answer is outside its cell")


def _is_prompt(text: str) -> bool:
    """Return whether ``text`` is a task statement with nothing added after its rubric."""
    return text.startswith("## Task") and text.strip().rpartition("\n\n")[2].startswith("**Rubric")


def repair_notebook(notebook: NotebookNode, master_cells: list[MasterCell]) -> list[str]:
    """Repair duplicated cells, deleted cells and lost metadata in place; return a note on each."""
    if not matches_master(notebook, master_cells):
        raise ValueError("the notebook is another lab, or another version of this one")
    notes: list[str] = []
    cells = _deduplicate_cells(notebook.cells, master_cells, notes)
    _restore_missing_cells(cells, master_cells, notes)
    _merge_written_answers(cells, master_cells, notes)
    notebook.cells = cells
    notebook.nbformat_minor = v4.nbformat_minor  # every cell now has an id
    return notes
