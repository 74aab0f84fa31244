"""The commands that trend a series of recordings."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vibrolab import condition
from vibrolab.cli import _options as options
from vibrolab.cli._diagnose import _summarise_verdict
from vibrolab.cli._json import serialize
from vibrolab.cli._output import check_outputs, exit_on_errors, print_json, print_lines, save_table

if TYPE_CHECKING:
    from vibrolab.condition import Visit

_POINT_KEYS = ("stage", "part", "alarm_at", "stop_at")
_velocity_unit_option = click.option(
    "--velocity-unit",
    type=click.Choice(["mm/s", "in/s"], case_sensitive=False),
    default="mm/s",
    help="For the report.",
)
_frequency_unit_option = click.option(
    "--frequency-unit",
    type=click.Choice(["Hz", "CPM", "orders"], case_sensitive=False),
    default="Hz",
    help="For the report's spectra.",
)


@click.command()
@click.argument("folder", type=options.UserPath())
@click.option(
    "--healthy", type=int, required=True, help="How many of the first snapshots are healthy."
)
@click.option("--pattern", help="Which files are snapshots, such as 'acc_*.csv'.")
@click.option(
    "--dates",
    type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
    help="The order of day, month and year, if the file names are ambiguous.",
)
@options.make_positive_option("--rpm", "Shaft speed. With a bearing, fault harmonics are trended.")
@options.bearing_options
@options.machine_options
@options.input_options
@options.output_options
@_velocity_unit_option
@_frequency_unit_option
@options.scheduler_option
def monitor(
    folder: Path,
    healthy: int,
    pattern: str | None,
    dates: str | None,
    as_json: bool,
    report: Path | None,
    table: Path | None,
    velocity_unit: str,
    frequency_unit: str,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Give each point's stage from the snapshots in FOLDER: off, normal, watch, alarm or stop.

    They are ordered by the time in their names or contents, or else by their names. If the newest
    cannot be judged, as when a sensor has failed, the exit status is 1.
    """
    header = ["position", "file", "index", "growth", "stage", "time"]
    check_outputs(report, table, [header], [])
    arguments = options.resolve_arguments(settings)
    watch = condition.monitor(
        folder, healthy, pattern=pattern, dates=dates, scheduler=scheduler, **arguments
    )
    document = serialize(watch.history) | serialize(watch)
    document["points"] = [
        {"name": name} | {key: getattr(history, key) for key in _POINT_KEYS}
        for name, history in watch.points.items()
    ]
    if table:
        columns = [document[key] for key in ("files", "index", "growth", "stage")]
        times = document["times"] or [None] * len(watch.files)
        save_table(table, [header, *zip(range(len(times)), *columns, times, strict=True)])
    if report:
        from vibrolab._reports.trends import Units, build_health_report

        units = Units(velocity_unit, frequency_unit)
        page = build_health_report(folder.resolve().name, watch, arguments["machine"].speed, units)
        page.save(report)
    print_lines(*watch.omissions(), err=True)
    if as_json:
        print_json(document | {"findings": watch.findings()})
    else:
        print_lines(*replace(watch, skipped={}, ignored=[]).lines())
    exit_on_errors(list(map(str, watch.failures)))


def _summarise_visit(visit: Visit) -> dict[str, Any]:
    extra = {"rose": visit.changes.rose if visit.changes else [], "error": visit.error or None}
    points = {"points": list(map(_summarise_visit, visit.points))}
    return serialize(visit) | _summarise_verdict(visit.verdict) | extra | points


@click.command()
@click.argument("plant", type=options.UserPath())
@options.output_options
@_velocity_unit_option
@_frequency_unit_option
@options.scheduler_option
def route(
    plant: Path,
    as_json: bool,
    report: Path | None,
    table: Path | None,
    velocity_unit: str,
    frequency_unit: str,
    scheduler: str | None,
) -> None:
    """Judge every machine of PLANT, and list the worst first.

    PLANT is a TOML file. Each machine's newest file is judged, and all its files are trended.

    \b
      [defaults]
      unit = "g"
      support = "rigid"

    \b
      [[machine]]
      name = "Pump 7"
      rpm = 1480
      bearing = "6205"
      power = 45
      files = "pump7/*.csv"
    """
    check_outputs(report, table, [condition.ROUTE_COLUMNS], [plant])
    result = condition.route(plant, scheduler=scheduler)
    if table:
        save_table(table, result.table())
    if report:
        from vibrolab._reports.trends import Units, build_route_report

        build_route_report(result, Units(velocity_unit, frequency_unit)).save(report)
    if as_json:
        machines = list(map(_summarise_visit, result.machines))
        print_json({"name": result.name, "machines": machines, "errors": result.errors})
    else:
        print_lines(*result.lines())
    exit_on_errors(result.errors)
