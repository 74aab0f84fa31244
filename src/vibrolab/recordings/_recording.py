"""The containers for one recording, and for a run-to-failure series of snapshots of one bearing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from vibrolab import signal
from vibrolab._arrays import Floats, as_signal, check_choice, check_positive
from vibrolab.recordings._inference import channel_roles
from vibrolab.signal import FaultOrders, check_unit

_MAX_UNNAMED_CHANNELS = 64  # more rows than this, and than columns, indicate a transposed array


def is_dataframe(data: object) -> bool:
    """Return whether ``data`` is a DataFrame, without the cost of importing pandas."""
    return hasattr(data, "columns") and hasattr(data, "iloc")


def _get_channel_index(channels: Sequence[str], name: str, source_name: str) -> int:
    """Return the index of ``name`` in ``channels``, or raise a KeyError that lists them."""
    if name not in channels:
        raise KeyError(f"{source_name} has no channel {name!r}; it has {', '.join(channels)}.")
    return list(channels).index(name)


@dataclass(frozen=True, eq=False)
class Recording:
    """Simultaneous samples from one or more sensors. ``recording["DE"]`` is one channel.

    Attributes
    ----------
    samples : ndarray of shape (n_channels, n_samples)
        The signals. A 1-D array is taken as one channel, and a DataFrame's columns as channels.
    fs : float
        Sampling rate in Hz.
    channels : tuple of str
        One name per channel; by default "ch1", "ch2" and so on.
    rpm : float or None
        Shaft speed in revolutions per minute.
    label : str or None
        The machine's state, such as "healthy" or "inner".
    bearing : str or None
        The physical bearing. Recordings that share it are not independent examples.
    name : str
        Identifies the recording.
    simulated : bool
        Whether the data is simulated.
    info : mapping
        Other metadata from the source, such as the load.
    roles : tuple of str
        The role of each channel: "vibration", "tacho", "speed" or "other". By default it is
        inferred from the name and unit, or else is "vibration". One string applies to all channels.
    units : tuple of str or None
        The unit of each channel, such as "g", or None if unknown. By default it is parsed from a
        name such as "Top [g]". One string applies to all channels.

    Examples
    --------
    >>> recording = Recording(np.zeros((2, 6000)), fs=12000, channels=("DE", "FE"))
    >>> recording.duration, recording["FE"].shape
    (0.5, (6000,))
    >>> logged = Recording(np.zeros((2, 10)), 1000, ("Top [mm/s]", "Speed [rpm]"))
    >>> logged.roles, logged.quantities
    (('vibration', 'speed'), ('velocity', 'speed'))
    """

    samples: Floats = field(repr=False)
    fs: float
    channels: tuple[str, ...] = ()
    rpm: float | None = None
    label: str | None = None
    bearing: str | None = None
    name: str = "recording"
    simulated: bool = False
    info: Mapping[str, Any] = field(default_factory=dict)
    roles: tuple[str, ...] = ()
    units: tuple[str | None, ...] = ()

    def __post_init__(self) -> None:
        data: Any = self.samples
        channels = tuple(self.channels)
        if is_dataframe(data):
            channels = channels or tuple(c for c in data.columns if isinstance(c, str))
            data = data.to_numpy().T
        samples = np.atleast_2d(as_signal(data, self.name))
        if not channels and len(samples) > max(_MAX_UNNAMED_CHANNELS, samples.shape[1]):
            raise ValueError(
                f"{self.name}: shape {samples.shape} would be {len(samples):,} channels. "
                "Transpose samples to (n_channels, n_samples)."
            )
        channels = channels or tuple(f"ch{i + 1}" for i in range(len(samples)))
        if samples.ndim != 2 or not len(samples) == len(channels) == len(set(channels)):
            raise ValueError(
                f"{self.name}: samples must be (n_channels, n_samples), with one unique name per "
                f"channel; got shape {samples.shape} and the names {channels}."
            )
        object.__setattr__(self, "samples", samples)
        object.__setattr__(self, "channels", channels)
        object.__setattr__(self, "fs", check_positive(self.fs, "fs"))

        headers = [str(channel) for channel in channels]
        units = self._broadcast("units")
        units = [u and (channel_roles.normalize_unit(u) or check_unit(u)) for u in units]
        header_units = (channel_roles.split_unit(header)[1] for header in headers)
        units = units or [channel_roles.normalize_unit(unit) for unit in header_units]
        roles = [check_choice(r, "roles", channel_roles.ROLES) for r in self._broadcast("roles")]
        inferred_roles = map(channel_roles.infer_role_from_header, headers, units, strict=True)
        roles = roles or [role or "vibration" for role in inferred_roles]
        object.__setattr__(self, "units", tuple(units))
        object.__setattr__(self, "roles", tuple(roles))

    def _broadcast(self, attribute: str) -> list[Any]:
        """Return ``attribute`` with one value per channel, or an empty list if it is unset."""
        value = getattr(self, attribute)
        values = [value] if isinstance(value, str) else list(value)
        if len(values) == len(self.channels):
            return values
        if len(set(values)) > 1:
            raise ValueError(f"{self.name}: {attribute}={values} needs 1 value, or 1 per channel.")
        return values[:1] * len(self.channels)

    def __getitem__(self, channel: str) -> Floats:
        return self.samples[_get_channel_index(self.channels, channel, self.name)]

    @property
    def n_samples(self) -> int:
        """Number of samples per channel."""
        return self.samples.shape[1]

    @property
    def duration(self) -> float:
        """Duration in seconds."""
        return self.n_samples / self.fs

    @property
    def quantities(self) -> tuple[str | None, ...]:
        """The physical quantity of each channel, such as "acceleration", or None if unknown."""
        return tuple(map(channel_roles.get_quantity, self.units))

    def select(self, *channels: str) -> Self:
        """Return a recording of only these channels, in this order."""
        if channels == self.channels:
            return self
        rows = [_get_channel_index(self.channels, name, self.name) for name in channels]
        return replace(
            self,
            samples=self.samples[rows],
            channels=channels,
            roles=tuple(self.roles[row] for row in rows),
            units=tuple(self.units[row] for row in rows),
        )

    def between(self, start: float | None = None, end: float | None = None) -> Self:
        """Return the interval from ``start`` to ``end``, in seconds of samples (gaps excluded)."""
        if start is None and end is None:
            return self
        start_index = round(check_positive(start or 0, "start", zero=True) * self.fs)
        stop_index = self.n_samples
        if end is not None:
            stop_index = min(stop_index, round(check_positive(end, "end") * self.fs))
        if start_index >= stop_index:
            raise ValueError(
                f"{self.name}: there are no samples between {start=!s} and {end=!s} seconds; "
                f"it lasts {self.duration:g} s."
            )
        gaps = [i - start_index for i in self.info.get("gaps", []) if start_index < i < stop_index]
        start = self.info.get("start", 0) + start_index / self.fs
        info = {**self.info, "gaps": gaps, "start": start}
        return replace(self, samples=self.samples[:, start_index:stop_index], info=info)

    def resample(self, fs: float) -> Self:
        """Return the recording resampled to ``fs`` Hz, with an anti-aliasing filter."""
        if fs == self.fs:
            return self
        info = dict(self.info)
        if "gaps" in info:
            info["gaps"] = [round(gap * fs / self.fs) for gap in info["gaps"]]
        return replace(self, samples=signal.resample(self.samples, self.fs, fs), fs=fs, info=info)


@dataclass(frozen=True, eq=False)
class Life:
    """Snapshots of one bearing, in time order. ``life["horizontal"]`` is one channel of each.

    Attributes
    ----------
    snapshots : ndarray of shape (n_snapshots, n_channels, n_samples)
        The signals.
    times : ndarray of shape (n_snapshots,)
        The time of each snapshot, in seconds since the start of the test.
    fs : float
        Sampling rate in Hz.
    channels : tuple of str
        One name per channel.
    rpm : float
        Shaft speed in revolutions per minute.
    bearing : str
        The physical bearing.
    orders : FaultOrders
        That bearing's fault orders.
    label : str or None
        The component that fails, if known.
    onset : float or None
        The time of damage onset in seconds. It is known only for simulated data.
    simulated : bool
        Whether the data is simulated.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_life
    >>> life = simulate_life(50).between(100, 200)
    >>> len(life), life["horizontal"].shape, life.at(150).duration
    (11, (11, 2560), 0.1)
    """

    snapshots: Floats = field(repr=False)
    times: Floats = field(repr=False)
    fs: float
    channels: tuple[str, ...]
    rpm: float
    bearing: str
    orders: FaultOrders
    label: str | None = None
    onset: float | None = None
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.snapshots)

    def __getitem__(self, channel: str) -> Floats:
        return self.snapshots[:, _get_channel_index(self.channels, channel, self.bearing)]

    def between(self, start: float, stop: float) -> Self:
        """Return the snapshots from ``start`` to ``stop`` seconds, inclusive."""
        rows = slice(np.searchsorted(self.times, start), np.searchsorted(self.times, stop, "right"))
        return replace(self, snapshots=self.snapshots[rows], times=self.times[rows])

    def at(self, time: float) -> Recording:
        """Return the snapshot nearest to ``time`` seconds."""
        if not self.times[0] <= time <= self.times[-1]:
            raise ValueError(
                f"{self.bearing} covers {self.times[0]:g}-{self.times[-1]:g} s; got {time=:g}."
            )
        i = int(np.abs(self.times - time).argmin())
        return Recording(
            self.snapshots[i],
            self.fs,
            self.channels,
            rpm=self.rpm,
            bearing=self.bearing,
            name=f"{self.bearing} at {self.times[i]:g} s",
            simulated=self.simulated,
        )
