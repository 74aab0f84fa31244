"""Gear condition indicators. They raise at most `watch`: two real recordings validate little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._core.measurement import Measurement
from vibrolab.condition._diagnosis.levels import report_not_run
from vibrolab.condition._speed.estimation import Speed
from vibrolab.condition._speed.profile import SpeedProfile
from vibrolab.signal import (
    MIN_TRACKING_REVOLUTIONS,
    GearIndicators,
    gear_indicators,
    lock_angle_to_mesh,
    synchronous_average,
)

_N_MESH_HARMONICS = 4  # kept in the synchronous average; above them is mostly noise
_SAMPLES_PER_CYCLE = 2.56  # for an order to pass the anti-alias filter
_MAX_FM4 = 6  # twice that of a Gaussian signal, which a sound gear leaves


class GearCheck(NamedTuple):
    """The findings on a gear; and its indicators and synchronous average, if there are any."""

    findings: list[Finding]
    indicators: GearIndicators | None = None
    average: Floats | None = None


def _skip(code: Code, **values: object) -> GearCheck:
    return GearCheck([report_not_run("gear", Finding(code, **values))])


def measure_gear(
    measurement: Measurement,
    profile: SpeedProfile | None,
    speed: Speed,
    teeth: int | None,
    history: Sequence[Floats] = (),
) -> GearCheck:
    """Check the highest-RMS channel. NA4 needs a ``history`` of earlier synchronous averages."""
    if not teeth:
        return GearCheck([])
    pairs = zip(measurement.vibration_channels, measurement.segments, strict=True)
    channel, segment = max(pairs, key=lambda pair: pair[0].samples.std())
    if not speed.is_in_range or not (profile or segment.is_steady):
        return _skip(Code.GEAR_SPEED_UNCERTAIN)
    if profile:
        x, angle = profile.align_channel(channel)
    else:
        x = segment.samples
        angle = np.arange(len(x)) * speed.rpm / 60 / channel.fs
    n_revolutions = int(np.ptp(angle))
    if n_revolutions < MIN_TRACKING_REVOLUTIONS:
        counts = {"minimum": MIN_TRACKING_REVOLUTIONS, "n_revolutions": n_revolutions}
        return _skip(Code.GEAR_TOO_SHORT, **counts)
    if len(x) / n_revolutions < 2 * _SAMPLES_PER_CYCLE * teeth:
        return _skip(Code.GEAR_RATE_TOO_LOW)
    try:
        angle = angle if measurement.tacho else lock_angle_to_mesh(x, angle, teeth)
    except ValueError:
        return _skip(Code.GEAR_NO_MESH_TONE)
    samples_per_revolution = int(_SAMPLES_PER_CYCLE * (_N_MESH_HARMONICS + 1) * teeth)
    average = synchronous_average(x, angle, samples_per_revolution)
    indicators = gear_indicators(average, teeth, earlier=history)
    values = {"na4_name": "NA4" if history else "residual kurtosis", **indicators._asdict()}
    findings = [Finding(Code.GEAR_INDICATORS, n_revolutions=n_revolutions, **values)]
    if indicators.fm4 > _MAX_FM4:
        impacts = Finding(Code.GEAR_IMPACTS, fm4=indicators.fm4, limit=_MAX_FM4)
        findings.append(impacts.rate(Status.WATCH))
    return GearCheck(findings, indicators, average)
