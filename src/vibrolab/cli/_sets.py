"""The commands that analyse sets of recordings."""

from pathlib import Path
from typing import Any

import click

from vibrolab import condition
from vibrolab.cli import _options as options
from vibrolab.cli._json import serialize
from vibrolab.cli._output import check_outputs, print_json, print_lines, save_table


@click.command()
@click.argument("manifest", type=options.UserPath())
@click.option(
    "--length",
    type=int,
    help="Samples in a segment. Default: up to 4096, or 30 revolutions with a bearing.",
)
@options.make_positive_option("--rpm", "Shaft speed, where the manifest gives none.")
@options.bearing_options
@options.input_options
@options.output_options
@options.scheduler_option
def compare(
    manifest: Path,
    length: int | None,
    as_json: bool,
    report: Path | None,
    table: Path | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Try the book's classifiers on your labelled recordings.

    MANIFEST is a table with the columns file and label, and optionally group and rpm. Whole groups
    are held out for testing, or else whole files. Describe the bearing to include the methods that
    use fault frequencies.
    """
    check_outputs(report, table, [condition.COMPARISON_COLUMNS], [manifest])
    arguments = options.resolve_arguments(settings)
    comparison = condition.compare(manifest, length=length, scheduler=scheduler, **arguments)
    if table:
        save_table(table, comparison.table())
    if report:
        from vibrolab._reports.commands import build_comparison_report

        build_comparison_report(manifest.name, comparison).save(report)
    if not as_json:
        print_lines(*comparison.lines())
        return
    results = [
        {
            "method": name,
            "accuracy": accuracy,
            "sd": sd,
            "interval": [low, high],
            "folds": comparison.accuracy[name].tolist(),
            "confusion": comparison.confusion[str(name)].to_numpy().tolist(),
        }
        for name, accuracy, sd, low, high in comparison.table()[1:]
    ]
    labels = next(iter(comparison.confusion.values())).index.tolist()
    print_json(serialize(comparison) | {"labels": labels, "results": results})
