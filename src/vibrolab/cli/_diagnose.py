"""The commands that diagnose machines."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vibrolab import condition
from vibrolab.cli import _options as options
from vibrolab.cli._json import serialize
from vibrolab.cli._output import check_outputs, exit_on_errors, print_json, print_lines, save_table

if TYPE_CHECKING:
    from vibrolab.condition import Verdict

_MACHINE_KEYS = ("rpm", "velocity_rms", "zone", "bearing", "rotor", "advice", "status")


def _diagnose_file(path: Path, n_spectra: int, **arguments: Any) -> Verdict:
    """Diagnose a file, keeping ``n_spectra`` spectra per channel, as they are large."""
    verdict = condition.diagnose(path, **arguments)
    for diagnosis in verdict.channels.values():
        evidence = diagnosis.evidence
        evidence[n_spectra:] = [replace(item, spectrum=None) for item in evidence[n_spectra:]]
        diagnosis.families.clear()
    return verdict


def _summarise_verdict(verdict: Verdict | None) -> dict[str, Any]:
    if verdict is None:
        return dict.fromkeys(_MACHINE_KEYS) | {"status": "not_judged", "findings": []}
    levels = verdict.rpm, verdict.severity.velocity_rms, verdict.severity.zone
    values = *levels, verdict.fault, verdict.rotor, verdict.advice, verdict.status
    return dict(zip(_MACHINE_KEYS, values, strict=True)) | {
        "findings": verdict.flags,
        "not_checked": verdict.not_checked,
        "suspected": verdict.suspected,
        "acceleration": verdict.acceleration,
        "standard": verdict.severity.standard,
        "unexplained": [series.frequency for series in verdict.unexplained],
        "gear": verdict.gear,
        "reasons": {
            "speed": verdict.speed_reason,
            "severity": verdict.severity.reason,
            "bearing": verdict.reason,
            "rotor": verdict.rotor_reason,
            "gear": verdict.gear_reason,
        },
    }


def _list_rows(file: str, verdict: Verdict) -> Iterator[dict[str, Any]]:
    """Yield each channel's row of the table, with the results of that channel's point."""
    for point, result in (verdict.points or {"": verdict}).items():
        for channel, diagnosis in result.channels.items():
            names = {"file": file, "point": point, "channel": channel}
            yield names | _summarise_verdict(result) | serialize(diagnosis)


@click.command()
@options.files_argument
@options.make_positive_option(
    "--rpm", "The speed on the nameplate, to within a tenth. Default: that of a speed channel."
)
@click.option(
    "--rpm-tolerance", type=float, metavar="PERCENT", help="The largest error of --rpm; 0 is exact."
)
@click.option("--tacho", metavar="CHANNEL", help="A tacho's channel, in place of --rpm.")
@click.option("--pulses", type=int, metavar="N", help="Tacho pulses per revolution. Default: 1.")
@options.bearing_options
@options.machine_options
@options.input_options
@options.output_options
@options.scheduler_option
def diagnose(
    files: list[Path],
    as_json: bool,
    report: Path | None,
    table: Path | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Judge the machine in each of FILES: its speed, severity, bearing and rotor.

    It needs no training. A bearing's part is named if you give --bearing, --geometry or --orders.
    The severity and the rotor need the unit. The status is ok, watch, repair, stop or not_judged.
    """
    arguments = options.resolve_arguments(settings)
    machine = arguments["machine"]
    header = ["file", "channel", "fault", "reason", *_MACHINE_KEYS, "point"]
    check_outputs(report, table, [header], files)
    diagnose_file = partial(_diagnose_file, n_spectra=1 if report else 0, **arguments)
    verdicts, errors = condition.map_files(diagnose_file, files, scheduler)
    machines = {file: {"file": file} | _summarise_verdict(verdicts[file]) for file in verdicts}
    results = [
        {"file": file, "channel": name} | serialize(diagnosis)
        for file, verdict in verdicts.items()
        for name, diagnosis in verdict.channels.items()
    ]
    if results and table:
        rows = (row for file in verdicts for row in _list_rows(file, verdicts[file]))
        save_table(table, [header, *([row[name] for name in header] for row in rows)])
    if results and report:
        from vibrolab._reports.commands import build_diagnosis_report

        build_diagnosis_report(machine, verdicts, errors).save(report)
    if results and as_json:
        notes = [f"{file}: {note}" for file, verdict in verdicts.items() for note in verdict.notes]
        document = {"rpm": machine.speed, "orders": machine.orders}
        document |= {"machines": list(machines.values()), "results": results}
        print_json(document | {"errors": errors, "notes": notes})
    for file, verdict in [] if as_json else verdicts.items():
        print_lines(*verdict.parts(prefix=f"{file}, "))
    exit_on_errors(errors)
