"""Checks on a channel's spectrum as a whole: its high-frequency level, and the tones of shafts."""

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.findings import Code, Finding, Status
from vibrolab.condition._diagnosis.levels import report_not_run
from vibrolab.condition._speed.estimation import MAINS_HZ, Speed
from vibrolab.recordings import Recording
from vibrolab.signal import UNITS, Spectrum, compute_conversion_gain, density, find_spectrum_peaks

_LOW_EDGE_HZ = 1000  # where the velocity's band ends
_MIN_FS_HZ = 5000  # so that the band is more than an octave wide
_MAX_ACCELERATION_G = 1.5  # a rule of thumb, and no standard: sound machines are mostly below 1
_RESOLUTION_HZ = 100
_MAX_MAINS_DEVIATION = 0.005  # relative; a grid under strain reaches it, and few motors slip less
_MIN_WHIRL_ORDER = 0.3  # oil whirl, a rub and rotating stall lie above it, and drift below
_OTHER_SHAFT_ORDERS = (0.1, 2.5)  # below, tones are drift; above, they may be a race's
_MIN_OTHER_SHAFT_FRACTION = 0.25  # of the velocity of all the tones
_MAX_IMPACT_SERIES_RATIO = 2  # between the largest and the smallest of four harmonics


def check_acceleration(channel: Recording, span: slice) -> Finding:
    """Return the RMS acceleration above the velocity's band. Poor lubrication raises it."""
    unit = UNITS.get(channel.units[0] or "")
    x = channel.samples[0, span]
    is_acceleration = unit and unit.quantity == "acceleration"
    if not unit or not is_acceleration or not _MIN_FS_HZ <= channel.fs <= len(x) * _RESOLUTION_HZ:
        reason = Finding(Code.NO_ACCELERATION, min_fs=_MIN_FS_HZ)
        return report_not_run("high-frequency acceleration", reason, Status.OK)
    rms = density(x, channel.fs, resolution=_RESOLUTION_HZ).rms(_LOW_EDGE_HZ)
    rms_g = float(rms * unit.size / UNITS["g"].size)
    values = {"acceleration": rms_g, "low_hz": _LOW_EDGE_HZ, "limit": _MAX_ACCELERATION_G}
    if rms_g > _MAX_ACCELERATION_G:
        return Finding(Code.HIGH_ACCELERATION, **values).rate(Status.WATCH)
    return Finding(Code.ACCELERATION, **values)


def has_rotation(hann: Spectrum) -> bool:
    """Return whether a spectrum has a tone that is not hum, as every running machine's has."""
    ratios = np.array([peak.frequency for peak in find_spectrum_peaks(hann)])[:, None] / MAINS_HZ
    is_hum = abs(ratios / np.maximum(1, np.rint(ratios)) - 1) < _MAX_MAINS_DEVIATION
    return not is_hum.any(axis=1).all()


def check_bandwidth(channel: Recording) -> list[Finding]:
    """Return a finding if the channel cannot show a bearing's impacts, which ring at some kHz."""
    unit = UNITS.get(channel.units[0] or "")
    if channel.fs < _MIN_FS_HZ or (unit and unit.quantity == "displacement"):
        return [report_not_run("bearing", Finding(Code.NARROW_BAND, min_fs=_MIN_FS_HZ))]
    return []


def _measure_tones(hann: Spectrum, channel: Recording, min_hz: float) -> tuple[Floats, Floats]:
    """Return each tone's frequency and RMS velocity. An unknown unit is taken as g."""
    peaks = np.reshape([peak[:2] for peak in find_spectrum_peaks(hann)], (-1, 2))
    frequencies, amplitudes = peaks[peaks[:, 0] > min_hz].T
    unit = channel.units[0] if channel.units[0] in UNITS else "g"
    return frequencies, amplitudes * compute_conversion_gain(
        frequencies, str(unit), "mm/s"
    ) / 2**0.5


def check_low_tones(
    hann: Spectrum, channel: Recording, speed: Speed, low_hz: float, limit: float
) -> list[Finding]:
    """Return the tones, such as oil whirl, that exceed ``limit`` below the band from ``low_hz``."""
    tones = zip(*_measure_tones(hann, channel, _MIN_WHIRL_ORDER * speed.rpm / 60), strict=True)
    return [
        Finding(Code.LOW_TONE, frequency_hz=frequency, velocity=velocity).rate(Status.WATCH)
        for frequency, velocity in tones
        if frequency < low_hz and velocity > limit
    ]


def _is_impact_series(hann: Spectrum, frequency: float) -> bool:
    """Return whether a tone's first harmonics are equal, as when only impacts make them."""
    bins = np.rint(frequency * np.arange(1, 5) / hann.resolution).astype(int)
    lobes = hann.amplitudes.take(bins[:, None] + [-1, 0, 1], mode="clip")
    amplitudes = np.linalg.norm(lobes, axis=1)
    return bool(amplitudes.max() < _MAX_IMPACT_SERIES_RATIO * amplitudes.min())


def find_other_shafts(hann: Spectrum, channel: Recording, speed: Speed) -> list[float]:
    """Return the tones that may be the 1x of another shaft or of a belt, in Hz.

    Such a tone is no harmonic of this shaft, and makes much of the velocity. A bearing's cage is
    too light for that. A spectrum with no unit is taken as acceleration.
    """
    shaft_hz = speed.rpm / 60
    frequencies, velocities = _measure_tones(hann, channel, _OTHER_SHAFT_ORDERS[0] * shaft_hz)
    is_large = velocities >= _MIN_OTHER_SHAFT_FRACTION * np.linalg.norm(velocities)
    distances = abs(frequencies - np.rint(frequencies / shaft_hz) * shaft_hz)
    is_harmonic = distances <= hann.resolution / 2 + 2 * speed.relative_error * frequencies
    is_low = frequencies < _OTHER_SHAFT_ORDERS[1] * shaft_hz
    tones = frequencies[is_large & is_low & ~is_harmonic].tolist()
    return [tone for tone in tones if not _is_impact_series(hann, tone)]
