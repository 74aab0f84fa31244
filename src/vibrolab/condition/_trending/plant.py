"""Reading a plant file, and finding each measuring point's recordings."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from vibrolab.condition._core.file_series import group_files, list_files
from vibrolab.condition._core.machine import Machine, check_keys, parse_settings, read_toml

_ROUTE_KEYS = ("files", "dates", "start", "end")
_MAX_MACHINES = 2000  # a report on more would not open


class MachineEntry(NamedTuple):
    """One ``[[machine]]`` table of a plant file, not yet validated."""

    name: str
    table: Any
    defaults: dict[str, Any]
    directory: Path


class PointFiles(NamedTuple):
    """One series of recordings, and the machine as it is seen from them."""

    name: str
    machine: Machine
    batches: list[list[str]]  # one for each pattern, the oldest first
    unplaced: list[str]
    ignored: list[str]


def _find_series(
    value: Any, name: str, machine: Machine, directory: Path, dates: str | None
) -> Iterator[PointFiles]:
    patterns = [value] if isinstance(value, str) else value
    if not (isinstance(patterns, list) and patterns and all(isinstance(p, str) for p in patterns)):
        raise ValueError('It needs files, such as files = "pump7/*.csv".')
    batches = defaultdict(list)
    unplaced = []
    ignored = []
    for text in patterns:
        pattern = os.path.expanduser(text.replace("\\", "/"))
        sizes = {} if (directory / pattern).is_file() else list_files(directory, pattern)
        series, others = group_files(sizes, 1, dates, is_one_machine=True)
        unplaced += others
        ignored += sorted(sizes.keys() - set(chain(*series.values())))
        for label, names in series.items():
            batches[label if len(series) > 1 else ""].append(names or [pattern])
    declared = {point.name.casefold(): point for point in machine.points if not point.channels}
    labels = set(map(str.casefold, batches))
    if labels & declared.keys():  # the other points' files are missing, which the reader reports
        batches.update({p.name: [[f"*{p.name}*"]] for k, p in declared.items() if k not in labels})
    for label in batches:
        point = declared.get(label.casefold())
        shaft = machine.at_point(point) if point else machine
        yield PointFiles(f"{name} {label}".strip(), shaft, batches[label], unplaced, ignored)


def find_point_files(
    machine: Machine, files: Any, directory: Path, dates: str | None
) -> list[PointFiles]:
    """Return the series of each point that has its own files, and those among the machine's."""
    series = list[PointFiles]()
    shared = tuple(point for point in machine.points if not point.files)
    for point in machine.points:
        if point.files:
            shaft = replace(machine, points=(point,)) if point.channels else machine.at_point(point)
            series += _find_series(point.files, point.name, shaft, directory, dates)
    if files or shared or not series:
        series += _find_series(files, "", replace(machine, points=shared), directory, dates)
    return series


def parse_entry(entry: MachineEntry) -> dict[str, Any]:
    """Return a machine's settings, with the plant's defaults."""
    if not isinstance(entry.table, dict):
        raise ValueError("It must be a table, below [[machine]].")
    overrides = parse_settings(entry.table, _ROUTE_KEYS)
    # A machine's own unit or sensitivity replaces both of the plant's.
    replaced = ("unit", "sensitivity") if overrides.keys() & {"unit", "sensitivity"} else ()
    settings = {key: value for key, value in entry.defaults.items() if key not in replaced}
    if bearings := settings.get("bearings", {}) | overrides.get("bearings", {}):
        overrides["bearings"] = bearings
    return settings | overrides


def read_plant(path: str | Path) -> tuple[str, list[MachineEntry]]:
    """Return a plant's name and its entries. An error in one entry does not affect the others."""
    try:
        plant = check_keys(read_toml(path), ["name", "defaults", "bearings", "machine"])
        tables = plant.get("machine")
        defaults = plant.get("defaults", {})
        if not (tables and isinstance(tables, list) and isinstance(defaults, dict)):
            raise ValueError("It needs a [[machine]] table for each machine.")
        if len(tables) > _MAX_MACHINES:
            raise ValueError(f"It has {len(tables):,} machines; the limit is {_MAX_MACHINES:,}.")
        bearings = {key: plant[key] for key in plant.keys() & {"bearings"}}
        default_settings = parse_settings(bearings | defaults, _ROUTE_KEYS[1:])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    directory = Path(path).resolve().parent
    entries = []
    for number, table in enumerate(tables, 1):
        keys = {key.lower(): table[key] for key in table} if isinstance(table, dict) else {}
        name = str(keys.get("name", f"machine {number}"))
        entries.append(MachineEntry(name, table, default_settings, directory))
    return str(plant.get("name", Path(path).stem)), entries
