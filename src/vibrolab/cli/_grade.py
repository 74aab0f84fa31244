"""The ``grade`` command, for instructors."""

from pathlib import Path
from typing import Any

import click

from vibrolab._extras import require_extra
from vibrolab.cli._options import UserPath
from vibrolab.cli._output import check_outputs, print_lines, save_table

_DUE_FORMATS = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"]
_SUMMARY_COLUMNS = ["student", "status", "automatic", "total"]


@click.command()
@click.argument("name", metavar="LAB")
@click.argument("download", required=False, type=UserPath(exists=True))
@click.option(
    "--course", type=UserPath(file_okay=False), default=".", help="The directory that has source/."
)
@click.option("--csv", "output", type=UserPath(dir_okay=False), help="Default: LAB-marks.csv.")
@click.option("--container", "image", metavar="IMAGE", help="Run notebooks in this Docker image.")
@click.option("--roster", type=UserPath(exists=True, dir_okay=False), help="The class, as CSV.")
@click.option("--due", type=click.DateTime(_DUE_FORMATS), help="The deadline, for the late column.")
def grade(
    name: str, download: Path | None, course: Path, output: Path | None, **options: Any
) -> None:
    """Grade LAB from a learning platform's DOWNLOAD, a directory or a zip, into a table of marks.

    This executes the students' code: use --container, or a disposable machine. With no DOWNLOAD it
    only rewrites the tables, for example after you have marked the written answers. Each lab
    remembers its submissions, --roster and --due.
    """
    require_extra("nbgrader", "grading")
    from vibrolab.condition import format_columns
    from vibrolab.grading.exports import EXPORTERS
    from vibrolab.grading.marks import LEADING_COLUMNS, Lab, update_marks

    lab = Lab(course, name)
    output = output or course / f"{lab.name}-marks.csv"
    inputs = [path for path in (download, options["roster"]) if path]
    check_outputs(None, output, [LEADING_COLUMNS], inputs)
    rows = update_marks(lab, download, **options)
    header = list(rows[0]) if rows else LEADING_COLUMNS
    save_table(output, [header, *(list(row.values()) for row in rows)])
    summary = [[row[heading] for heading in _SUMMARY_COLUMNS] for row in rows]
    print_lines(*format_columns([_SUMMARY_COLUMNS, *summary]))
    for row in filter(lambda row: row["notes"], rows):
        print_lines(f"{row['student'] or row['handed in as']} ({row['status']}): {row['notes']}")
    print_lines(f"The marks are in {output}.")
    graded = [row for row in rows if row["status"] == "graded"]  # an empty mark erases Canvas's
    for platform, export in EXPORTERS.items():
        if any(row[f"{platform} id"] for row in rows):
            exported = [row for row in graded if row[f"{platform} id"]]
            table = list(export(exported, lab.name, rows[0]["out of"]))
            path = output.with_stem(f"{output.stem}-{platform}")
            check_outputs(None, path, table[:1], inputs)
            save_table(path, table)
            print_lines(f"{path} has {len(exported)} of the {len(graded)} finished marks.")
