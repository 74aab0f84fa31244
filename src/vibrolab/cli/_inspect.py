"""The command that measures recordings."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vibrolab import condition
from vibrolab.cli import _options as options
from vibrolab.cli._output import check_outputs, exit_on_errors, print_json, print_lines, save_table

if TYPE_CHECKING:
    from vibrolab.condition import Inspection


def _summarise_inspection(file: object, inspection: Inspection) -> dict[str, Any]:
    fs = inspection[0].fs if len({quality.fs for quality in inspection}) == 1 else None
    summary = {"file": str(file), "fs": fs, "channels": inspection, "warnings": inspection.warnings}
    summary["severity"] = inspection.severity
    if inspection.changes:
        summary["changes"] = inspection.changes
    return summary


@click.command()
@options.files_argument
@click.option(
    "--before", type=options.UserPath(), help="An earlier recording: say what rose since then."
)
@options.make_positive_option("--rpm", "Shaft speed, for orders and cursors.")
@options.bearing_options
@options.machine_options
@options.input_options
@options.output_options
@options.scheduler_option
def inspect(
    files: list[Path],
    before: Path | None,
    as_json: bool,
    report: Path | None,
    table: Path | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Measure the channels of FILES: their levels, velocity, zone and peaks.

    It also checks them for clipping, dropouts, gaps, silence and duplicates.
    """
    header = condition.INSPECTION_COLUMNS
    check_outputs(report, table, [header, ("file", *header)], [*files, *filter(None, [before])])
    arguments: dict[str, Any] = {**options.resolve_arguments(settings), "before": before}
    if len(files) == 1:
        inspection = condition.inspect(files[0], **arguments)
        if table:
            save_table(table, inspection.table())
        if report:
            from vibrolab._reports.commands import build_inspection_report

            build_inspection_report(files[0].name, inspection, arguments["machine"]).save(report)
        if as_json:
            print_json(_summarise_inspection(files[0], inspection))
        else:
            print_lines(*inspection.lines())
        return
    survey = condition.survey(files, scheduler=scheduler, **arguments)
    if survey.files and table:
        save_table(table, survey.table())
    if survey.files and report:
        from vibrolab._reports.commands import build_survey_report

        build_survey_report(survey, **arguments).save(report)
    if survey.files and as_json:
        summaries = [_summarise_inspection(name, result) for name, result in survey.files.items()]
        print_json({"files": summaries, "errors": survey.errors})
    elif survey.files:
        print_lines(*replace(survey, errors=[]).lines())
    exit_on_errors(survey.errors)
