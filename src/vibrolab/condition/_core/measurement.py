"""Loading a measurement: reading a source, choosing its channels, and finding steady segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.steady_state import SteadySegment, find_steady_segment
from vibrolab.recordings import (
    ReadOptions,
    Recording,
    Source,
    find_channel_number,
    make_channel_keys,
    read_channels,
    select_vibration_channels,
)


@dataclass(frozen=True, eq=False)
class Measurement:
    """The channels of one source at one time, and its tachometer if that was requested.

    If ``is_channel_selected``, the user chose the channel, so it is analysed whatever its role.
    """

    channels: list[Recording]
    is_channel_selected: bool
    tacho: Recording | None = None

    @property
    def vibration_channels(self) -> list[Recording]:
        """The channels to analyse. It raises ``ValueError`` if there are none."""
        return select_vibration_channels(self.channels, self.is_channel_selected)[0]

    @property
    def notes(self) -> list[str]:
        """A message for each channel that is not analysed."""
        return select_vibration_channels(self.channels, self.is_channel_selected)[1]

    @property
    def channels_by_key(self) -> dict[str, Recording]:
        """The vibration channels, by the names that match them between files."""
        channels = self.vibration_channels
        return dict(zip(make_channel_keys(channels), channels, strict=True))

    @cached_property
    def segments(self) -> list[SteadySegment]:
        """The steady segment of each vibration channel."""
        return [self.find_segment(channel) for channel in self.vibration_channels]

    @property
    def is_silent(self) -> bool:
        """Whether every vibration channel is constant."""
        return not any(np.ptp(channel.samples) for channel in self.vibration_channels)

    def is_vibration(self, channel: Recording) -> bool:
        """Return whether one of the channels is analysed as vibration."""
        return self.is_channel_selected or channel.roles == ("vibration",)

    def select_channels(self, queries: Sequence[str | int]) -> Measurement:
        """Return the measurement with only these as its vibration channels, by name or number."""
        by_number = {c.info.get("column") or n: c for n, c in enumerate(self.channels, 1)}
        names = [""] * max(by_number)
        for number, channel in by_number.items():
            names[number - 1] = channel.channels[0]
        numbers = dict.fromkeys(find_channel_number(q, list(by_number), names) for q in queries)
        selected = [replace(by_number[number], roles=("vibration",)) for number in numbers]
        speed_channels = [channel for channel in self.channels if channel.roles == ("speed",)]
        return Measurement([*selected, *speed_channels], False, self.tacho)

    def find_segment(self, channel: Recording) -> SteadySegment:
        """Return the steady segment of one of the channels."""
        return find_steady_segment(channel, self.channels)


def load_measurement(
    source: Source, options: ReadOptions, fs: float | None, *, assumed_fs: float | None = None
) -> Measurement:
    """Read a source. ``fs`` overrides its rate; ``assumed_fs`` applies only if it has none."""
    channels = read_channels(source, fs, assumed_fs=assumed_fs, **options)
    return Measurement(channels, options.get("channel") is not None)


def load_measurement_with_tacho(
    source: Source, options: ReadOptions, fs: float | None, tacho_name: str | int | None
) -> Measurement:
    """Read a source and its tachometer: the named channel, or the only one with that role."""
    measurement = load_measurement(source, options, fs)
    tacho_options = ReadOptions(channel=tacho_name, start=options["start"], end=options["end"])
    candidates = load_measurement(source, tacho_options, fs).channels
    tachos = [c for c in candidates if tacho_name is not None or c.roles == ("tacho",)]
    if len(tachos) != 1:
        raise ValueError(
            f"{candidates[0].name}: one tacho channel is required, and {len(tachos)} were found. "
            "Name it with --tacho (in Python, tacho=)."
        )
    others = [c for c in measurement.channels if c.channels != tachos[0].channels]
    return replace(measurement, channels=others or measurement.channels, tacho=tachos[0])


def load_for_diagnosis(source: Source, machine: Machine, options: ReadOptions) -> Measurement:
    """Load a measurement; with its tachometer, if the machine has ``tacho`` or ``pulses``."""
    if machine.tacho is None and machine.pulses is None:
        return load_measurement(source, options, machine.fs)
    return load_measurement_with_tacho(source, options, machine.fs, machine.tacho)
