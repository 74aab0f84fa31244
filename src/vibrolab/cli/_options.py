"""Options that several commands share."""

import glob
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from vibrolab import condition
from vibrolab.cli._output import json_option

type Decorator = Callable[[Any], Any]


def _combine_options(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _check_positive(_: click.Context, parameter: click.Parameter, value: Any) -> Any:
    if value is not None and not 0 < value < math.inf:
        raise click.ClickException(f"{parameter.opts[0]} must be above 0, not {value:g}.")
    return value


def make_positive_option(name: str, help_text: str) -> Decorator:
    """Return an option for a number that must be finite and above 0."""
    return click.option(name, type=float, callback=_check_positive, help=help_text)


def _make_bearing_option(name: str, metavar: str, help_text: str) -> Decorator:
    """Return an option that may repeat. Its value is a tuple, or None if it was not given."""
    return click.option(
        name,
        metavar=metavar,
        multiple=True,
        callback=lambda _, __, values: values or None,
        help=f"{help_text} Repeat it for each bearing.",
    )


class UserPath(click.Path):
    """A path in which ``~`` is expanded, even if the shell has not done so."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """The path, checked as ``click.Path`` checks it."""
        return Path(os.fsdecode(super().convert(os.path.expanduser(value), param, ctx)))


def _expand_wildcards(_: click.Context, __: click.Parameter, paths: Iterable[Path]) -> list[Path]:
    """A callback that fills in wildcards, which Windows' shells leave to the program."""
    expanded: list[Path] = []
    for path in paths:
        matches = [] if path.exists() else sorted(glob.glob(str(path), recursive=True))
        expanded += map(Path, matches or [str(path)])
    return expanded


_file_path = UserPath(dir_okay=False)
files_argument = click.argument(
    "files", nargs=-1, required=True, type=UserPath(), callback=_expand_wildcards
)
input_options = _combine_options(
    click.option(
        "--machine",
        type=_file_path,
        metavar="FILE.toml",
        help="The machine's settings, under the names of these options, which override them.",
    ),
    make_positive_option("--fs", "Sampling rate in Hz. Except in monitor, it overrides a file's."),
    click.option(
        "--channel",
        help="A channel's name, or its column's number from 1. Default: each vibration channel.",
    ),
    click.option("--unit", help="Of the vibration: g, mg, m/s2, mm/s, in/s, um or mil."),
    make_positive_option("--sensitivity", "In mV/g, for samples in volts."),
    click.option("--start", type=float, help="Skip this many seconds of samples."),
    make_positive_option("--end", "Stop after this many seconds."),
)
output_options = _combine_options(
    json_option,
    click.option("--report", type=_file_path, help="Write a self-contained HTML page with plots."),
    click.option("--csv", "table", type=_file_path, help="Write the results as a table."),
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Read the files on this Dask cluster."
)
bearing_options = _combine_options(
    _make_bearing_option("--bearing", "NAME", "A known bearing, such as 6205 or 'SKF 6206-2RS'."),
    _make_bearing_option(
        "--geometry",
        "N,BALL,PITCH[,ANGLE]",
        "Number of balls, ball and pitch diameters in one unit, and contact angle in degrees.",
    ),
    _make_bearing_option(
        "--orders",
        "INNER,OUTER,BALL[,CAGE]",
        "Fault frequencies over the shaft's. BALL is twice the ball spin frequency.",
    ),
)
machine_options = _combine_options(
    click.option("--teeth", type=int, help="The tooth count of a gear on that shaft."),
    click.option(
        "--blades", type=int, help="The blade count of a fan or an impeller on that shaft."
    ),
    make_positive_option("--mains", "The mains frequency, in Hz."),
    make_positive_option("--power", "The rating in kW, for the zone."),
    click.option(
        "--support",
        type=click.Choice(["rigid", "flexible"], case_sensitive=False),
        help="For the zone. Flexible if the machine resonates on its base near or below its speed.",
    ),
    click.option("--pump", type=int, metavar="1|2", help="A pump's category: 1 if it is critical."),
    click.option("--limits", metavar="AB,BC,CD", help="Your own zone limits, in mm/s."),
)


def resolve_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    """Validate the settings before any file is read, and return them as keyword arguments."""
    machine, options = condition.resolve_settings(**settings)
    return {"machine": machine, "start": options["start"], "end": options["end"]}
