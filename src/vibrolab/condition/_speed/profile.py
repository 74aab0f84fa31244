"""The speed profile of a recording: from a tachometer, a speed channel, or the vibration."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._core.steady_state import find_gapless_span, find_running_span, find_runs
from vibrolab.condition._speed.estimation import (
    MULTI_HARMONIC_SCORE,
    NOMINAL_TOLERANCE,
    SpeedRange,
    find_speed,
    frame_spectrum,
    is_mains,
    is_near_range,
)
from vibrolab.recordings import Recording
from vibrolab.signal import (
    MIN_TRACKING_REVOLUTIONS,
    angle_from_speed,
    angle_from_tacho,
    estimate_varying_rate,
    resample_by_angle,
    speed_from_angle,
)

_MAX_STEADY_VARIATION = 0.01  # relative; bearing slip broadens the peaks as much
_MIN_TACHOLESS_VARIATION = 0.02  # the smallest that tracking the vibration detects reliably
_MAX_SPEED_RATIO = 2  # over more, a resonance sweeps through the bands too quickly
_N_SPEED_RANGES = 8  # candidates, from the fastest to the slowest
_MIN_STEADY_FRACTION = 0.4  # of the running time, for the steady segment to be preferred
_BLOCK_REVOLUTIONS = 24  # locates a clear 1x to a fraction of a percent
_MAX_BLOCKS = 40  # among more, one would fail by chance; so a long recording has longer blocks
_MIN_BLOCK_SCORE = 3  # of find_speed: a 1x at 20 times the floor, or weaker with a harmonic
_MAX_TRACKED_CHANNELS = 3  # more add time, but little accuracy
_MIN_SAMPLES_PER_REVOLUTION = 16  # with fewer, there are too few orders to track
_TACHO_TOLERANCE_DEG = 20  # at worst; 1% of bearing slip does as much in six revolutions


@dataclass(frozen=True, eq=False)
class SpeedProfile:
    """The shaft angle in revolutions, sampled at ``fs`` from ``start`` seconds, and its source.

    If it is not ``is_scaled``, only the ratios of its speeds are known.
    """

    angle: Floats
    fs: float
    start: float
    source: Finding
    is_scaled: bool = True

    @property
    def rpm(self) -> float:
        """The mean speed."""
        return float(60 * self.fs * np.ptp(self.angle) / (len(self.angle) - 1))

    @property
    def rpm_range(self) -> SpeedRange:
        """The lowest speed and the highest."""
        speeds = speed_from_angle(self.angle, self.fs)
        return float(speeds.min()), float(speeds.max())

    @property
    def variation(self) -> float:
        """The range of the speed, over its mean."""
        return float(np.ptp(self.rpm_range)) / self.rpm

    @property
    def is_steady(self) -> bool:
        """Whether resampling would change nothing."""
        return self.variation < _MAX_STEADY_VARIATION

    def is_near(self, nominal_rpm: SpeedRange) -> bool:
        """Return whether the speed is within tolerance of ``nominal_rpm`` at some time."""
        return is_near_range(np.clip(nominal_rpm[0], *self.rpm_range), nominal_rpm)

    def limit_speed_range(self) -> Self:
        """Return the segment with the most revolutions in which the speed at most doubles."""
        speeds = speed_from_angle(self.angle, self.fs)
        lowest_limit = min(speeds.max(), _MAX_SPEED_RATIO * speeds.min())
        max_speeds = np.geomspace(speeds.max(), lowest_limit, _N_SPEED_RANGES)
        masks = ((high / _MAX_SPEED_RATIO <= speeds) & (speeds <= high) for high in max_speeds)
        runs = [run for mask in masks for run in find_runs(mask)]
        first, end = max(runs, key=lambda run: self.angle[run[1] - 1] - self.angle[run[0]])
        if end - first == len(speeds):
            return self
        start = self.start + first / self.fs
        source = Finding(Code.FROM_SEGMENT, source=self.source, duration_s=(end - first) / self.fs)
        return replace(self, angle=self.angle[first:end], start=start, source=source)

    def align_channel(self, channel: Recording) -> tuple[Floats, Floats]:
        """Return a channel's samples during this profile, and the shaft angle at each."""
        first = round(self.start * channel.fs)
        x = channel.samples[0, first : first + int(len(self.angle) * channel.fs / self.fs)]
        indices = np.arange(len(x)) * self.fs / channel.fs
        is_within = indices <= len(self.angle) - 1
        return x[is_within], np.interp(indices[is_within], np.arange(len(self.angle)), self.angle)

    def resample_channel(self, channel: Recording) -> tuple[Floats, float]:
        """Resample a channel by angle, as if at the mean speed; return it and its new rate."""
        x, angle = self.align_channel(channel)
        if self.is_steady:
            return x, channel.fs
        revolutions = resample_by_angle(x, angle - angle[0])
        return revolutions.ravel(), revolutions.shape[-1] * self.rpm / 60


def estimate_tacho_profile(
    tacho: Recording, pulses: int, nominal_rpm: SpeedRange | None
) -> SpeedProfile:
    """Return the profile from a tachometer; raise if it contradicts ``nominal_rpm``."""
    span = find_gapless_span(tacho)
    try:
        angle = angle_from_tacho(tacho.samples[0, span], pulses, tolerance=_TACHO_TOLERANCE_DEG)
    except ValueError as error:
        raise ValueError(f"{tacho.name}, {tacho.channels[0]}: {error}") from error
    source = Finding(Code.FROM_TACHO, pulses=pulses)
    profile = SpeedProfile(angle, tacho.fs, span.start / tacho.fs, source)
    if nominal_rpm and not profile.is_near(nominal_rpm):
        raise ValueError(
            f"{tacho.name}: the speed is {profile.rpm:.0f} rpm {source}, and not "
            f"{np.mean(nominal_rpm):g}. Check --pulses and --rpm."
        )
    return profile


def estimate_channel_profile(
    channel: Recording, n_steady_samples: int, nominal_rpm: SpeedRange | None
) -> SpeedProfile | None:
    """Return the profile from a speed channel; None if it is steady enough, or another shaft's."""
    span = find_running_span(channel)
    if n_steady_samples and n_steady_samples >= _MIN_STEADY_FRACTION * (span.stop - span.start):
        return None
    angle = angle_from_speed(channel.samples[0, span], channel.fs)
    if angle[-1] < MIN_TRACKING_REVOLUTIONS / 2:
        return None
    source = Finding(Code.FROM_SPEED_CHANNEL)
    profile = SpeedProfile(angle, channel.fs, span.start / channel.fs, source)
    return profile if not nominal_rpm or profile.is_near(nominal_rpm) else None


def _estimate_mean_rpm(
    resampled: list[tuple[Floats, float]], rate: Floats, nominal: SpeedRange, mains: float | None
) -> float | None:
    """Find the 1x in angle-resampled signals. ``nominal`` may be the mean or the initial rpm."""
    spectra = [frame_spectrum(*signal) for signal in resampled]
    mean_to_initial = rate.mean() / rate[0]
    widened = nominal[0] * min(1, mean_to_initial), nominal[1] * max(1, mean_to_initial)
    best = find_speed(resampled, spectra, widened, mains, MULTI_HARMONIC_SCORE)
    if not best or not best.is_in_range:
        # The mean of a changing speed is only roughly known, so it gets the widest prior.
        fallback = find_speed(resampled, spectra, nominal, mains, tolerance=NOMINAL_TOLERANCE)
        return fallback.rpm if fallback else None
    other = find_speed([], spectra, nominal, mains, MULTI_HARMONIC_SCORE)
    if other and other.is_in_range and abs(other.rpm / best.rpm - 1) > _MAX_STEADY_VARIATION:
        return None  # the speed is ambiguous
    return best.rpm


def _has_constant_harmonics(
    signals: list[Floats], fs: float, nominal_rpm: SpeedRange, mains: float | None
) -> bool:
    """Return whether every short block shows the shaft's harmonics, all at one speed.

    That is far quicker than tracking, whose small errors add up over a long recording.
    """
    n_revolutions = len(signals[0]) / fs * nominal_rpm[0] / 60
    n_blocks = int(np.clip(n_revolutions / _BLOCK_REVOLUTIONS, 1, _MAX_BLOCKS))
    rpms = []
    for blocks in zip(*(np.array_split(x, n_blocks) for x in signals), strict=True):
        spectra = [frame_spectrum(block, fs) for block in blocks]
        speed = find_speed([], spectra, nominal_rpm, mains, _MIN_BLOCK_SCORE, NOMINAL_TOLERANCE)
        if not speed or is_mains(speed.rpm / 60, speed.relative_error * speed.rpm / 60, mains):
            return False
        rpms.append(speed.rpm)
    return len(rpms) > 1 and max(rpms) < (1 + _MAX_STEADY_VARIATION) * min(rpms)


def estimate_tacholess_profile(
    channels: list[Recording], span: slice, nominal_rpm: SpeedRange, mains: float | None
) -> SpeedProfile | None:
    """Return the profile from the first channels' tones, if their frequencies vary together."""
    fs = channels[0].fs
    synchronous = [c for c in channels if c.fs == fs and c.n_samples == channels[0].n_samples]
    tracked = synchronous[:_MAX_TRACKED_CHANNELS]
    signals = [channel.samples[0, span] for channel in tracked]
    period = 60 * fs / float(np.mean(nominal_rpm))  # samples per revolution
    if period < _MIN_SAMPLES_PER_REVOLUTION or len(signals[0]) < MIN_TRACKING_REVOLUTIONS * period:
        return None
    if _has_constant_harmonics(signals, fs, nominal_rpm, mains):
        return None
    rate = estimate_varying_rate(np.array(signals), period, min_change=_MIN_TACHOLESS_VARIATION)
    if rate is None:
        return None
    angle = rate.cumsum() / rate.mean() / period
    profile = SpeedProfile(angle, fs, span.start / fs, Finding(Code.FROM_VIBRATION))
    resampled = [profile.resample_channel(channel) for channel in tracked]
    mean_rpm = _estimate_mean_rpm(resampled, rate, nominal_rpm, mains)
    if mean_rpm is None:
        return replace(profile, is_scaled=False)
    return replace(profile, angle=angle * mean_rpm / profile.rpm)
