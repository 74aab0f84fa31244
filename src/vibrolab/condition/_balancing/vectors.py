"""The 1x vectors of a balancing run: typed, or measured in a recording with a tachometer."""

import cmath
import os
import re
from numbers import Number
from typing import Any, NamedTuple, cast

import numpy as np

from vibrolab._arrays import Array, Floats
from vibrolab.condition._core.findings import Code
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import Measurement, load_measurement_with_tacho
from vibrolab.condition._core.signal_quality import check_signal_quality
from vibrolab.recordings import ReadOptions, Recording
from vibrolab.signal import once_a_turn, require_pulses, spectrum

MAX_SPEED_VARIATION = 0.03  # near a critical speed, even this shifts the phase by tens of degrees
_NOMINAL_TOLERANCE = 0.15  # relative; a second pulse per revolution would double the speed
_DISQUALIFYING_CODES = (Code.CLIPPING, Code.SILENCE, Code.NEVER_STEADY, Code.PARTLY_STEADY)
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_VECTOR = re.compile(rf"({_NUMBER})@({_NUMBER})(?:°|deg)?")
_AMPLITUDES = re.compile(r"[\d.,;/ ]+")  # readings with no phase
_OUTLIER_FRACTION = 0.1  # of the revolutions at each extreme, for timing jitter
_MIN_CYCLES = 8  # in the recording; a slower component may be drift


class Run(NamedTuple):
    """The 1x vector of each sensor in one run. Typed readings have no ``sensors`` or ``rpm``."""

    vectors: Array
    errors: Floats
    sensors: tuple[tuple[str, str | None], ...] = ()  # their matching names, and units
    rpm: float | None = None
    polarity: int = 1  # of the tachometer edge from which the phases count


def vector(size: float, angle: float) -> complex:
    """A mass or a vibration as one complex number, from its size and its angle in degrees.

    Examples
    --------
    >>> np.round(vector(2, 90), 9)
    np.complex128(2j)
    """
    return cmath.rect(size, np.radians(angle))


def parse_vectors(value: Any) -> Array:
    """Parse complex numbers, or text such as ``4.2@130`` or ``4.2@130, 3@20``."""
    if isinstance(value, Number):
        return np.array([value], complex)
    if not isinstance(value, str):
        return np.concatenate([parse_vectors(item) for item in value] or [np.empty(0, complex)])
    vectors = []
    for word in re.split(r",?[\s;/]+", re.sub(r"\s*@\s*", "@", value.strip())):
        # With one "@" in a word, a comma can only be a decimal one.
        for token in word.split(",") if word.count("@") > 1 else [word]:
            if not (match := _VECTOR.fullmatch(token)) or token.startswith("-"):
                problem = "is malformed" if "@" in token else "has no phase angle"
                raise ValueError(f"{value!r} {problem}. Give SIZE@DEGREES, as in 4.2@130/3@20.")
            vectors.append(vector(*(float(number.replace(",", ".")) for number in match.groups())))
    return np.array(vectors)


def _is_typed(run: Any) -> bool:
    """Return whether a run is given as readings, and not as a recording."""
    if isinstance(run, str):
        return bool("@" in run or _AMPLITUDES.fullmatch(run)) and not os.path.exists(run)
    if isinstance(run, list | tuple):
        return all(map(_is_typed, run))
    return isinstance(run, Number) or (isinstance(run, np.ndarray) and np.iscomplexobj(run))


def _find_shaft_rpm(signals: Floats, fs: float, pulse_rpm: float) -> float:
    """Return ``pulse_rpm / n`` if the largest peak up to it is there, as with n marks."""
    frequencies, amplitudes = spectrum(signals, fs)
    bin_rpm = 60 * frequencies[1]
    in_range = slice(_MIN_CYCLES, max(_MIN_CYCLES, round(pulse_rpm / bin_rpm)) + 1)
    peak_rpm = 60 * frequencies[in_range][amplitudes[:, in_range].sum(axis=0).argmax()]
    shaft_rpm = pulse_rpm / max(1, round(pulse_rpm / peak_rpm))
    return shaft_rpm if abs(shaft_rpm - peak_rpm) <= bin_rpm / 2 else pulse_rpm


def _measure_run(measurement: Measurement, tacho: Recording, machine: Machine) -> Run:
    """Return the mean 1x vector of each vibration channel, in the order of their names."""
    by_key = dict(sorted(measurement.channels_by_key.items()))
    for channel in measurement.vibration_channels:
        if (channel.fs, channel.n_samples) != (tacho.fs, tacho.n_samples):
            raise ValueError(f"{channel.channels[0]} was not sampled together with the tachometer.")
        for finding in check_signal_quality(channel) + measurement.find_segment(channel).findings:
            if finding.code in _DISQUALIFYING_CODES:
                raise ValueError(f"{channel.channels[0]} cannot be used ({finding}).")
    signals = np.array([channel.samples[0] for channel in by_key.values()])
    pulses = require_pulses(tacho.samples[0], tacho.n_samples, tacho.fs)
    revolutions = once_a_turn(signals, pulses.edges / tacho.fs, tacho.fs)
    slowest, fastest = np.quantile(revolutions.rpm, [_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION])
    rpm = float(1 / np.mean(1 / revolutions.rpm))
    low, high = machine.speeds or [_find_shaft_rpm(signals, tacho.fs, rpm)] * 2
    if abs(rpm / np.clip(rpm, low, high) - 1) > _NOMINAL_TOLERANCE:
        raise ValueError(
            f"the tachometer gives {rpm:.0f} pulses per minute, but the shaft seems to turn at "
            f"{low:.0f} rpm. It must give one pulse per revolution; if it does, check --rpm."
        )
    timing_error = 2 * rpm / 60 / tacho.fs  # a pulse is timed to a sample
    if fastest / slowest - 1 > MAX_SPEED_VARIATION + timing_error:
        change = f"the tachometer's speed moves from {slowest:.0f} to {fastest:.0f} rpm"
        raise ValueError(f"{change}. Choose a steady segment with --start and --end.")
    sensors = tuple((key, channel.units[0]) for key, channel in by_key.items())
    return Run(revolutions.mean, revolutions.error, sensors, rpm, pulses.polarity)


def load_run(source: Any, machine: Machine, options: ReadOptions, is_lead: bool) -> Run:
    """Return a run's 1x vectors as phase lags, from typed readings or from a recording."""
    if _is_typed(source):
        if not np.isfinite(typed := parse_vectors(source)).all():
            raise ValueError(f"{source!r} is not a finite reading.")
        return Run(typed.conj() if is_lead else typed, np.zeros(len(typed)))
    if (machine.pulses or 1) > 1:
        raise ValueError(f"The tachometer must give one pulse per revolution: {machine.pulses=}.")
    measurement = load_measurement_with_tacho(source, options, machine.fs, machine.tacho)
    tacho = cast("Recording", measurement.tacho)
    try:
        return _measure_run(measurement, tacho, machine)
    except ValueError as error:
        raise ValueError(f"{tacho.name}: {error}") from error
