"""Merging a machine's description with a call's keyword settings."""

from pathlib import Path
from typing import Any

from vibrolab.condition._core.bearings import BEARING_KEYS
from vibrolab.condition._core.machine import Machine
from vibrolab.recordings import ReadOptions


def resolve_settings(
    machine: Machine | str | Path | None, **settings: Any
) -> tuple[Machine, ReadOptions]:
    """Return the machine (or its file) overridden by ``settings``, and its read options."""
    if unknown := settings.keys() - {*vars(Machine()), *BEARING_KEYS, "start", "end"}:
        raise TypeError(f"There is no option {unknown.pop()!r}.")
    options = ReadOptions(start=settings.pop("start", None), end=settings.pop("end", None))
    if not isinstance(machine, Machine):
        machine = Machine() if machine is None else Machine.load(machine)
    machine = machine.updated(**settings)
    options |= ReadOptions(unit=machine.unit, sensitivity=machine.sensitivity)
    options["channel"] = machine.channel
    return machine, options
