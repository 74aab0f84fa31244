"""Printing and saving the commands' results, without overwriting a user's files."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from vibrolab._files import write_atomically
from vibrolab.cli._json import serialize

_N_SIGNATURE_COLUMNS = 3  # identify our CSV files; later versions may append columns

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")


def sanitize_text(text: object) -> str:
    """Replace the control characters in untrusted text, so that a terminal cannot act on them."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in str(text))


def print_lines(*lines: object, err: bool = False) -> None:
    """Print each argument as one sanitized line."""
    for line in lines:
        click.echo(sanitize_text(line), err=err)


def exit_on_errors(errors: Sequence[str]) -> None:
    """If there are errors, print them and exit with status 1."""
    print_lines(*(f"Error: {error}" for error in errors), err=True)
    if errors:
        raise SystemExit(1)


def print_json(value: object) -> None:
    """Print a result as strict JSON. A NaN is a bug, so it raises."""
    click.echo(json.dumps(serialize(value), indent=2, allow_nan=False))


def check_outputs(
    report: Path | None,
    table: Path | None,
    headers: Sequence[Sequence[str]],
    inputs: Iterable[Path],
) -> None:
    """Raise if an output would replace an input, or any file but an earlier output of its kind."""
    if report and table and report.resolve() == table.resolve():
        raise ValueError("--report and --csv name the same file.")
    signatures = {table: ["\ufeff" + ",".join(header[:_N_SIGNATURE_COLUMNS]) for header in headers]}
    if report:
        from vibrolab._reports.page import PAGE_PREFIX

        signatures[report] = [PAGE_PREFIX]
    sources = [path for path in inputs if path.exists()]
    for path, prefixes in signatures.items():
        if path and not path.parent.is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}.")
        if path and path.exists():
            with path.open("rb") as file:
                is_earlier_output = file.read(1000).startswith(tuple(map(str.encode, prefixes)))
            if any(map(path.samefile, sources)):
                raise ValueError(f"{path} is an input, and will not be overwritten.")
            if not is_earlier_output and path.stat().st_size:
                raise ValueError(
                    f"{path} exists and is not an earlier output of this command: choose another "
                    "name."
                )


def save_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file, escaping any text that a spreadsheet would evaluate as a formula."""

    def escape_formula(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text).writerows([escape_formula(cell) for cell in row] for row in rows)
    write_atomically(path, text.getvalue(), "utf-8-sig")
