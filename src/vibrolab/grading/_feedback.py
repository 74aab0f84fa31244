"""Makes nbgrader's feedback pages agree with the table of marks, and hide the grader's details."""

import json
import math
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.api import Gradebook, MissingEntry
from nbgrader.preprocessors import NbGraderPreprocessor

from vibrolab.datasets import data_home


def read_marks(gradebook: Gradebook, lab_name: str, student_id: str) -> dict[str, float | None]:
    """Return the mark for each task, or None where manual grading is pending."""
    try:
        notebooks = gradebook.find_submission(lab_name, student_id).notebooks
    except MissingEntry:
        return {}
    return {g.name: None if g.needs_manual_grade else g.score for n in notebooks for g in n.grades}


def round_score(score: float, precision: int = 0) -> float | str:
    """Replace the template's ``round`` filter, so that an unknown score, NaN, is named."""
    return "not marked yet" if math.isnan(score) else round(score, precision)


def _redact_paths(value: Any, path_pattern: re.Pattern[str]) -> Any:
    """Return a cell's outputs with the paths replaced in all text. An image is unchanged."""
    if isinstance(value, dict):
        texts = {k: _redact_paths(v, path_pattern) for k, v in value.items() if "image" not in k}
        return NotebookNode({**value, **texts})
    if isinstance(value, list):
        return [_redact_paths(item, path_pattern) for item in value]
    return path_pattern.sub("[path]", value) if isinstance(value, str) else value


class PrepareFeedback(NbGraderPreprocessor):
    """Withholds the marks that the table leaves empty, and removes tracebacks and local paths."""

    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> tuple[NotebookNode, Any]:
        """Prepare one page. The working directory is the course's."""
        context = resources["nbgrader"]
        with Gradebook(context["db_url"]) as gradebook:
            marks = read_marks(gradebook, context["assignment"], context["student"])
        records_path = Path("records", f"{context['assignment']}.json")
        records = json.loads(records_path.read_bytes()) if records_path.exists() else {}
        record = records.get(context["student"])
        if record and (record.get("is_outdated") or not record["digest"]):
            marks = dict.fromkeys(marks)
        if None in marks.values():
            context["score"] = math.nan

        roots = [Path.cwd(), Path.home(), Path(__file__).parents[1], data_home()]
        roots += map(Path, [sys.prefix, sys.base_prefix, tempfile.gettempdir()])
        # The longest is first, since it may have spaces. IPython writes the home directory as "~".
        names = sorted((re.escape(str(root)) for root in roots if root.name), key=len, reverse=True)
        path_pattern = re.compile(rf"(?:{'|'.join(names)}|~(?=[/\\]))(?:[/\\]+[\w.-]+)*")
        for cell in nb.cells:
            metadata = cell.metadata.get("nbgrader", {})
            if marks.get(metadata.get("grade_id"), 0) is None:
                metadata["score"] = math.nan
            for output in cell.get("outputs", []):
                if output.output_type == "error" and metadata.get("locked"):
                    output.traceback = [f"{output.ename}: {output.evalue}"]
            if cell.cell_type == "code":
                cell.outputs = _redact_paths(cell.outputs, path_pattern)
        return nb, resources
