"""Commands for readers of the book."""

import os
from importlib import import_module
from pathlib import Path

import click

from vibrolab._extras import require_extra
from vibrolab.cli._options import UserPath
from vibrolab.cli._output import json_option, print_json, print_lines
from vibrolab.studies import STUDIES

_output_argument = click.argument("directory", metavar="FOLDER", type=UserPath(file_okay=False))
_real_option = click.option(
    "--real", is_flag=True, help="Fail if real data are unavailable, instead of simulating them."
)


def _report_skipped_files(paths: list[Path]) -> None:
    for path in paths:
        click.echo(f"Kept your version of {path}; delete it and rerun to replace it.", err=True)


@click.command()
@_output_argument
@_real_option
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
def book(directory: Path, real: bool, strict: bool) -> None:
    """Build the book as a static site in FOLDER.

    Files that you have created or edited in FOLDER are not overwritten.
    """
    from vibrolab.publishing.builder import build_site

    _report_skipped_files(build_site(directory, real=real, strict=strict))
    click.echo(f"Open {(directory / 'index.html').resolve().as_uri()}")


@click.command()
@_output_argument
@click.option("--no-open", is_flag=True, help="Only copy the notebooks.")
def lab(directory: Path, no_open: bool) -> None:
    """Copy the chapters and labs into FOLDER, and open them in JupyterLab.

    Files that you have created or edited in FOLDER are not overwritten.
    """
    from vibrolab.publishing.builder import copy_notebooks

    if not no_open:
        require_extra("jupyterlab", "lab")
    _report_skipped_files(copy_notebooks(directory))
    click.echo(f"The notebooks are in {directory}.")
    if not no_open:
        from jupyterlab.labapp import main

        os.chdir(directory)
        main(["index.ipynb"])


@click.command()
@click.argument("names", nargs=-1)
def fetch(names: tuple[str, ...]) -> None:
    """Download real recordings and verify their checksums.

    With no NAMES, download all that the book uses (about 1.6 GB). A name is a dataset (cwru,
    pronostia, rotor, adi, gear, run-up), a CWRU record (105) or a PRONOSTIA life (Bearing1_1). Run
    the command again to resume. Files go to VIBROLAB_DATA, or else to your cache directory.
    """
    from vibrolab import datasets

    if names:
        datasets.fetch(names)
    else:
        datasets.fetch()
    click.echo(f"The recordings are in {datasets.data_home()}, and their checksums match.")


@click.command()
@click.argument("study", type=click.Choice(STUDIES, case_sensitive=False))
@json_option
@_real_option
@click.option("--quick", is_flag=True, help="Run slow experiments at the book's smaller size.")
def reproduce(study: str, as_json: bool, real: bool, quick: bool) -> None:
    """Rerun a paper's experiments, and print its results next to ours."""
    from vibrolab.condition import format_columns

    if real:
        os.environ["VIBROLAB_REQUIRE_REAL"] = "1"
    table = import_module(f"vibrolab.studies.{study.replace('-', '_')}").reproduce(quick=quick)
    if as_json:
        print_json(table.to_dict("records"))
        return
    print_lines(*format_columns([list(table.columns), *table.to_numpy().tolist()]))
    if "real" not in set(table["data"]):
        click.echo("\nThese simulated results do not test the paper: run `vibrolab fetch`.")
