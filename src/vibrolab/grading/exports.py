"""Converts the table of marks to the files that Moodle and Canvas import.

References
----------
Moodle, ``mod/assign/feedback/offline/importgradeslib.php`` and ``locallib.php``.
Canvas, ``lib/gradebook_importer.rb``.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

type Row = dict[str, Any]  # of the table of marks, by heading


def _export_moodle(rows: list[Row], _lab_name: str, max_total: float) -> Iterator[list[Any]]:
    """Yield a grading worksheet. It has no feedback column, which would erase Moodle's comments."""
    # Moodle skips a row that is older than the grade that it already has.
    now = datetime.now(UTC).isoformat(timespec="seconds")
    yield ["Identifier", "Student", "Late", "Grade", "Maximum Grade", "Last modified (grade)"]
    for row in rows:
        identifier = f"Participant {row['moodle id']}"
        yield [identifier, row["student"], row["late"], row["total"], max_total, now]


def _export_canvas(rows: list[Row], lab_name: str, max_total: float) -> Iterator[list[Any]]:
    """Yield a gradebook. Canvas takes any further column for an assignment, unless read-only."""
    yield ["Student", "ID", "Section", lab_name, "Late"]
    yield ["Points Possible", "", "", max_total, "(read only)"]
    for row in rows:
        yield [row["student"], row["canvas id"], "", row["total"], row["late"]]


EXPORTERS = {"moodle": _export_moodle, "canvas": _export_canvas}
