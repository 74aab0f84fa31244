"""The command that balances a rotor."""

import os
from typing import Any

import click

from vibrolab import condition
from vibrolab.cli import _options as options
from vibrolab.cli._json import serialize
from vibrolab.cli._output import json_option, print_json, print_lines


def _serialize_reading(vector: complex) -> dict[str, float]:
    return {"amplitude": abs(vector), "phase": condition.get_angle_degrees(vector)}


def _make_choice_option(name: str, choices: list[str], help_text: str) -> options.Decorator:
    """Return an option whose default is the first of ``choices``."""
    choice = click.Choice(choices, case_sensitive=False)
    return click.option(name, type=choice, default=choices[0], show_default=True, help=help_text)


@click.command()
@click.argument("runs", nargs=-1)
@click.option("--trial", multiple=True, metavar="MASS@DEGREES", help="A trial mass; one per plane.")
@click.option("--keep-trials", is_flag=True, help="Trial masses stay on, in later runs and after.")
@click.option("--holes", type=int, help="Split a correction between two of N evenly spaced holes.")
@_make_choice_option("--angles", ["against", "with"], "Masses' angles, relative to the rotation.")
@_make_choice_option("--phase", ["lag", "lead"], "Typed phases; a lag runs from pulse to crest.")
@click.option("--tacho", metavar="CHANNEL", help="The tacho channel, if it is not detected.")
@options.make_positive_option("--rpm", "Shaft speed, as a check on the tacho.")
@options.make_positive_option("--critical-rpm", "The nearest critical speed, if it is known.")
@options.make_positive_option("--damping", "The lowest damping ratio that a resonance may have.")
@options.make_positive_option("--rotor-mass", "In kg, for a trial mass and the balance grade.")
@options.make_positive_option("--radius", "Of the masses, in mm. They must then be in grams.")
@options.make_positive_option("--grade", "The balance grade G, in mm/s. Default: 6.3.")
@options.input_options
@json_option
def balance(runs: tuple[str, ...], trial: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Find the masses that balance a rotor, in one plane or two.

    RUNS are the run as found, and then one with each plane's trial mass, all at one speed. Each is
    a recording with a tacho, or its 1x reading as AMPLITUDE@PHASE, with / between the sensors.
    With no RUNS, it suggests a trial mass.

    \b
      vibrolab balance --rotor-mass 20 --radius 100 --rpm 1500
      vibrolab balance 3.4@116 1.8@42 --trial 2@0
      vibrolab balance found.csv trial.csv --trial 2@0 --holes 12
      vibrolab balance 7@238/13@296 5@114/9@347 4@79/12@292 --trial 2@0 --trial 2@0
    """
    settings = {key: value for key, value in settings.items() if value is not None}
    if runs:
        result = condition.balance(list(map(os.path.expanduser, runs)), trial, **settings)
    else:
        machine, _ = condition.resolve_settings(settings.get("machine"), rpm=settings.get("rpm"))
        rotor = {key: settings[key] for key in settings.keys() & {"rotor_mass", "radius", "grade"}}
        if not (machine.speed and rotor.keys() >= {"rotor_mass", "radius"}):
            raise click.UsageError("Give RUNS and --trial; or --rotor-mass, --radius and --rpm.")
        result = condition.BalanceGrade(rpm=machine.speed, **rotor)
    if as_json:
        readings = [list(map(_serialize_reading, run)) for run in (result.readings if runs else [])]
        print_json(serialize(result) | {"readings": readings})
    else:
        print_lines(*result.lines())
