"""Choosing the source of the speed that a diagnosis uses."""

from dataclasses import replace

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import Measurement
from vibrolab.condition._core.steady_state import find_speed_channel, is_in_rpm
from vibrolab.condition._speed.estimation import (
    ASSUMED_SPEED_ERROR,
    Speed,
    SpeedRange,
    find_possible_speeds,
    is_mains,
    is_near_range,
)
from vibrolab.condition._speed.profile import (
    SpeedProfile,
    estimate_channel_profile,
    estimate_tacho_profile,
    estimate_tacholess_profile,
)
from vibrolab.recordings import Recording
from vibrolab.signal import Spectrum

_SPEED_CHANNEL_ERROR = 0.003  # relative; the channel may be a drive's estimate
_TACHO_ERROR = 0.0005  # relative; the pulses are counted, so only their timing is uncertain
_MAX_LOGGED_DEVIATION = 3 * ASSUMED_SPEED_ERROR  # a peak that deviates more is another shaft's


def _get_nominal_rpm(channel: Recording, machine: Machine) -> SpeedRange | None:
    """Return the speed range from the machine, or else from the recording's metadata."""
    rpm = (channel.rpm or 0) * (machine.ratio or 1)
    return machine.speeds or ((rpm, rpm) if rpm else None)


def _get_tolerance(machine: Machine) -> float | None:
    """Return the relative bound on the speed's error. A range is itself a bound."""
    if machine.rpm_tolerance is not None:
        return machine.rpm_tolerance / 100
    return 0 if machine.speeds and machine.speeds[0] < machine.speeds[1] else None


def _require_speed(channel: Recording, machine: Machine, logged_rpm: float | None) -> SpeedRange:
    """Return the logged speed, unless that is another shaft's; or else the nominal range."""
    nominal = _get_nominal_rpm(channel, machine)
    if logged_rpm and (not nominal or is_near_range(logged_rpm, nominal)):
        return logged_rpm, logged_rpm
    if not nominal:
        raise ValueError(f"{channel.name}: give its --rpm or --tacho (in Python, rpm= or tacho=).")
    return nominal


def estimate_speed_profile(measurement: Measurement, machine: Machine) -> SpeedProfile | None:
    """Return the profile from the best source; None for a constant speed with no tachometer."""
    channels = measurement.vibration_channels
    segment = measurement.segments[0]
    nominal_rpm = _get_nominal_rpm(channels[0], machine)
    ratio = machine.ratio or 1
    sensor_rpm = nominal_rpm and (nominal_rpm[0] / ratio, nominal_rpm[1] / ratio)
    speed_channel = find_speed_channel(channels[0], measurement.channels)
    profile: SpeedProfile | None
    if measurement.tacho:
        profile = estimate_tacho_profile(measurement.tacho, machine.pulses or 1, sensor_rpm)
    elif speed_channel and is_in_rpm(speed_channel):
        n_steady_samples = len(segment.samples) if segment.is_steady else 0
        profile = estimate_channel_profile(speed_channel, n_steady_samples, sensor_rpm)
    elif machine.speed and machine.rpm_tolerance == 0:
        return None
    else:
        rpm_range = _require_speed(channels[0], machine, None)
        profile = estimate_tacholess_profile(channels, segment.span, rpm_range, machine.mains)
        return profile and profile.limit_speed_range()
    return profile and replace(profile, angle=ratio * profile.angle).limit_speed_range()


def _summarise_profile(profile: SpeedProfile, has_tacho: bool) -> tuple[Speed, list[Finding]]:
    """Return the mean speed of a profile, and the findings that describe it."""
    if not profile.is_scaled:
        speed = Speed(profile.rpm, ASSUMED_SPEED_ERROR, is_measured=False, is_in_range=False)
        return speed, [Finding(Code.SPEED_UNSCALED, variation=profile.variation)]
    error = _TACHO_ERROR if has_tacho else _SPEED_CHANNEL_ERROR
    speed = Speed(profile.rpm, error, is_measured=True, is_steady=profile.is_steady)
    code = Code.SPEED_STEADY if speed.is_steady else Code.SPEED_VARYING
    low, high = profile.rpm_range
    return speed, [Finding(code, rpm=speed.rpm, low=low, high=high, source=profile.source)]


def _describe_speed(
    speed: Speed | None, nominal_rpm: SpeedRange, machine: Machine
) -> tuple[Speed, list[Finding]]:
    """Return a measured speed, or else the nominal one, with the findings that describe it."""
    low, high = nominal_rpm
    nominal = f"{low:g}" if low == high else f"{low:g}-{high:g}"
    if speed is None:
        tolerance = _get_tolerance(machine)
        default_error = ASSUMED_SPEED_ERROR if tolerance is None else tolerance / 2
        error = max(min(ASSUMED_SPEED_ERROR, default_error), (high - low) / (high + low) / 2)
        speed = Speed((low + high) / 2, error, False, error <= 2 * ASSUMED_SPEED_ERROR)
        return speed, [Finding(Code.SPEED_ASSUMED, nominal=nominal)]
    code = Code.SPEED_MEASURED if speed.is_in_range else Code.SPEED_OUT_OF_RANGE
    findings = [Finding(code, rpm=speed.rpm, nominal=nominal)]
    if speed.is_in_range and is_mains(speed.rpm / 60, 0, machine.mains):
        findings.append(Finding(Code.SPEED_AT_MAINS))
    return speed, findings


def estimate_speeds(
    measurement: Measurement,
    machine: Machine,
    profile: SpeedProfile | None,
    signals: list[tuple[Floats, float]],
    spectra: list[Spectrum],
) -> list[tuple[Speed, list[Finding]]]:
    """Return each possible speed, the most probable first, with findings on its source."""
    if profile:
        return [_summarise_profile(profile, measurement.tacho is not None)]
    if machine.speed and machine.rpm_tolerance == 0:
        exact = Speed(machine.speed, _TACHO_ERROR, is_measured=True)
        return [(exact, [Finding(Code.SPEED_EXACT, rpm=exact.rpm)])]
    logged_rpm = (measurement.segments[0].rpm or 0) * (machine.ratio or 1)
    nominal = _require_speed(measurement.vibration_channels[0], machine, logged_rpm)
    is_logged = nominal == (logged_rpm, logged_rpm)
    tolerance = _MAX_LOGGED_DEVIATION if is_logged else _get_tolerance(machine)
    speeds = find_possible_speeds(signals, spectra, nominal, machine.mains, 0, tolerance)
    if is_logged and not speeds[0]:
        finding = Finding(
            Code.SPEED_STEADY, rpm=logged_rpm, source=Finding(Code.FROM_SPEED_CHANNEL)
        )
        return [(Speed(logged_rpm, _SPEED_CHANNEL_ERROR, is_measured=True), [finding])]
    return [_describe_speed(speed, nominal, machine) for speed in speeds]
