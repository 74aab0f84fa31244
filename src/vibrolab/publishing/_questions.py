"""Export of the chapters' quizzes in the GIFT format, which Moodle and other platforms import."""

import html
import re
from collections.abc import Iterable
from pathlib import Path

import nbformat
from markdown_it import MarkdownIt

_QUESTION_PATTERN = re.compile(r"\*\*Question (\d+)\.\*\* (.*?)\n\n<div[^>]*>(.*?)</div>", re.S)
_OPTION_PATTERN = re.compile(r"<summary>(.*?)</summary><p><b>(Right|No)\.</b> (.*?)</p>", re.S)


def _escape_gift(text: str) -> str:
    """Collapse whitespace, and escape the control characters of GIFT with a backslash."""
    return re.sub(r"([~=#{}:\\])", r"\\\1", " ".join(text.split()))


def _render_html(markdown: str) -> str:
    parts = markdown.split("$")  # odd indices hold inline math
    parts[::2] = [MarkdownIt().renderInline(f".{part}.")[1:-1] for part in parts[::2]]
    parts[1::2] = [rf"\({html.escape(part)}\)" for part in parts[1::2]]
    return "".join(parts)


def export_gift(chapter_paths: Iterable[Path]) -> str:
    """Return a question bank with one category per chapter and feedback for every option."""
    blocks = []
    for path in chapter_paths:
        cells = nbformat.read(path, as_version=4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        blocks.append(f"$CATEGORY: vibrolab/{path.stem}")
        for number, question, options in _QUESTION_PATTERN.findall(text):
            lines = [f"::{path.stem} {number}::[html]{_escape_gift(_render_html(question))} {{"]
            for option, verdict, feedback in _OPTION_PATTERN.findall(options):
                prefix = "=" if verdict == "Right" else "~"
                lines.append(f"{prefix}{_escape_gift(option)} #{_escape_gift(feedback)}")
            blocks.append("\n".join([*lines, "}"]))
    return "\n\n".join(blocks) + "\n"
