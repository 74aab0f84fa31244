"""Results that render as lines in a terminal, and as HTML in a notebook."""

from collections.abc import Sequence
from html import escape

from vibrolab._tables import render_table

type Table = Sequence[Sequence[object]]  # its first row is the header
type Part = str | Table


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def format_columns(table: Table) -> list[str]:
    """Format a table as left-aligned columns, with six significant digits and "-" for None."""
    cells = [list(map(_format_cell, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]


def _render_html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>" if part else ""
    header, *rows = (map(_format_cell, row) for row in part)
    return render_table(header, rows)


class TextResult:
    """A result that renders itself from the sentences and tables that ``parts`` returns."""

    def parts(self) -> list[Part]:
        """The result in sentences and tables."""
        raise NotImplementedError

    def lines(self) -> list[str]:
        """The result as a command prints it."""
        blocks = [[p] if isinstance(p, str) else format_columns(p) for p in self.parts()]
        return [line for block in blocks for line in block]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        # Without these classes, MathJax would take a "$" in a file's name for a formula.
        body = "".join(map(_render_html, self.parts()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
