"""Estimating a constant shaft speed from the spectrum, with the nominal speed as a prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.steady_state import MAX_FRAME_S
from vibrolab.signal import (
    Spectrum,
    compute_median_floor,
    envelope_spectrum,
    find_spectrum_peaks,
    prewhiten,
    spectrum,
)

type SpeedRange = tuple[float, float]  # the minimum and the maximum

NOMINAL_TOLERANCE = 0.12  # relative error of a stated speed: 10% of either value, plus a margin
ASSUMED_SPEED_ERROR = 0.01  # relative; with more, the parts' fault frequencies overlap
_SEARCH_HALF_WIDTH = 0.25  # relative; beyond it, 3/4 or 4/3 of the speed fits as many peaks
_N_HARMONICS = 8  # higher shaft harmonics are weak, and mix with bearing frequencies
_SPEED_JITTER = 0.001  # relative variation of a steady speed
_MAX_PEAK_SNR = 30  # a higher peak adds no further evidence of a harmonic
_HUM_SCORE_DIVISOR = 2  # for a speed at the mains frequency
_PRIOR_SCALE = 0.02  # relative; the usual error of a nameplate speed, which is a motor's slip
_PRIOR_WEIGHT = 3.5  # a speed 3% from the stated one needs a clear 1x, and one at 8% many harmonics
_POSSIBLE_MARGIN = 8  # of the posterior score: about that of a neighbour's few harmonics
_MIN_DISTINCT_SPEED = 0.01  # relative; the search over bearing slip covers a smaller difference
_MAX_POSSIBLE_SPEEDS = 3  # each further one is another chance of a false alarm
MULTI_HARMONIC_SCORE = 6  # a single tone far from the nominal speed may have any source
MAINS_HZ = (50, 60)
MAINS_TOLERANCE = 0.002  # relative; a grid stays within it, and a motor slips by more


class Speed(NamedTuple):
    """The shaft speed in rpm that an analysis uses, and its relative standard error."""

    rpm: float
    relative_error: float
    is_measured: bool
    is_in_range: bool = True
    is_steady: bool = True  # or else the signal was resampled to this speed
    other_shafts_hz: tuple[float, ...] = ()


class _Candidate(NamedTuple):
    speed: Speed | None  # None is the nominal speed, with no visible 1x
    score: float
    posterior: float


def frame_spectrum(x: Floats, fs: float) -> Spectrum:
    """Compute the Hann spectrum, at the finest resolution that speed drift allows."""
    return spectrum(x, fs, resolution=max(fs / len(x), 1 / MAX_FRAME_S))


def _find_tones(spectra: Sequence[Spectrum], max_hz: float) -> tuple[Floats, Floats, Floats]:
    """Return the frequency, signal-to-noise ratio and standard error of each spectral peak."""
    rows = []
    for full in spectra:
        cropped = Spectrum(*(values[: int(max_hz / full.resolution) + 2] for values in full))
        floor = compute_median_floor(cropped.amplitudes).clip(1e-9 * cropped.amplitudes.max())
        for frequency, amplitude, _ in find_spectrum_peaks(cropped):
            snr = amplitude / floor[round(frequency / cropped.resolution)]
            rows.append((frequency, snr, cropped.resolution / snr + _SPEED_JITTER * frequency))
    frequencies, snrs, errors = np.reshape(rows, (-1, 3)).T
    return frequencies, snrs, errors


def is_mains(frequency_hz: float, tolerance: float, mains: float | None, multiple: int = 1) -> bool:
    """Return whether a frequency is this multiple of ``mains``; of 50 or 60 Hz, if that is None."""
    candidates = multiple * np.array([mains] if mains else MAINS_HZ)
    return bool((abs(frequency_hz - candidates) <= tolerance + MAINS_TOLERANCE * candidates).any())


def is_near_range(speed: float, limits: SpeedRange, tolerance: float = NOMINAL_TOLERANCE) -> bool:
    """Return whether ``speed`` is within ``limits``, widened by the relative ``tolerance``."""
    return bool(limits[0] * (1 - tolerance) <= speed <= limits[1] * (1 + tolerance))


def _score_candidates(
    spectra: Sequence[Spectrum],
    nominal_rpm: SpeedRange,
    mains: float | None,
    tolerance: float | None,
) -> list[_Candidate]:
    """Score each peak near the nominal speed as the 1x, and return the most probable first.

    The score is the sum of ``log(snr) / sqrt(k)`` over the harmonics k that have a peak. The
    posterior subtracts ``3.5 log(1 + (offset / 2%)**2)``, the logarithm of a heavy-tailed prior.
    The speed is read from the 1x, as bearing peaks lie beside the other harmonics.
    """
    nominal_hz = nominal_rpm[0] / 60, nominal_rpm[1] / 60
    max_hz = (_N_HARMONICS + 1) * nominal_hz[1] * (1 + _SEARCH_HALF_WIDTH)
    frequencies, snrs, errors = _find_tones(spectra, max_hz)
    weights = np.log(snrs.clip(max=_MAX_PEAK_SNR))
    harmonics = np.arange(1, _N_HARMONICS + 1)[:, None]
    prior_scale = max(_PRIOR_SCALE, (tolerance or 0) / 2)
    candidates = []
    for frequency, snr, error in zip(frequencies, snrs, errors, strict=True):
        bound = _SEARCH_HALF_WIDTH if tolerance is None else tolerance + 2 * error / frequency
        if not is_near_range(frequency, nominal_hz, bound):
            continue
        matches = abs(frequencies - harmonics * frequency) <= 2 * (errors + harmonics * error)
        scores = (matches * weights / np.sqrt(harmonics)).max(axis=1)
        score = float(np.log(snr) + scores[1:].sum())
        # A sensor's cable hums at the supply's frequency, just above a two-pole motor's speed.
        divisor = _HUM_SCORE_DIVISOR if is_mains(frequency, 0, mains) else 1
        shaft_hz = float(np.average(frequencies[matches[0]], weights=errors[matches[0]] ** -2))
        is_in_range = tolerance is not None or is_near_range(shaft_hz, nominal_hz)
        speed = Speed(60 * shaft_hz, float(errors[matches[0]].min()) / shaft_hz, True, is_in_range)
        offset = shaft_hz / np.clip(shaft_hz, *nominal_hz) - 1
        penalty = _PRIOR_WEIGHT * np.log1p((offset / prior_scale) ** 2)
        candidates.append(_Candidate(speed, score / divisor, score / divisor - penalty))
    return sorted(candidates, key=lambda candidate: -candidate.posterior)


def _score_envelopes(
    signals: Sequence[tuple[Floats, float]],
    nominal_rpm: SpeedRange,
    mains: float | None,
    tolerance: float | None,
) -> list[_Candidate]:
    """Score the envelopes' peaks. The cage modulates too, so only a probable series is kept."""
    frames = [(x[: round(MAX_FRAME_S * fs)], fs) for x, fs in signals]
    spectra = [
        envelope_spectrum(version, fs, window="hann")
        for x, fs in frames
        for version in (x, prewhiten(x))
    ]
    candidates = _score_candidates(spectra, nominal_rpm, mains, tolerance)
    return [c for c in candidates[:1] if c.score >= MULTI_HARMONIC_SCORE and c.posterior >= 0]


def find_possible_speeds(
    signals: Sequence[tuple[Floats, float]],
    spectra: Sequence[Spectrum],
    nominal_rpm: SpeedRange,
    mains: float | None,
    min_score: float = 0,
    tolerance: float | None = None,
) -> list[Speed | None]:
    """Return the most probable speed, and then the others that the spectra cannot rule out.

    None stands for the nominal speed, if its 1x may be hidden. A peak displaces that only if its
    posterior is positive, or it has several harmonics. ``min_score`` applies to the Hann
    ``spectra``; ``tolerance``, relative to ``nominal_rpm``, is a bound if it is given.
    """
    peaks = _score_candidates(spectra, nominal_rpm, mains, tolerance)
    peaks = [candidate for candidate in peaks if candidate.score >= min_score]
    convincing = [c for c in peaks if c.posterior >= 0 or c.score >= MULTI_HARMONIC_SCORE]
    convincing = convincing or _score_envelopes(signals, nominal_rpm, mains, tolerance)
    nominal = _Candidate(None, 0, 0)
    best = convincing[0] if convincing else nominal
    # The nominal speed may be far out, so the strongest series is possible at any offset.
    in_range = [c for c in peaks if c.speed and c.speed.is_in_range]
    strongest = [max([best, *group], key=lambda c: c.score) for group in (in_range, peaks)]
    rivals = [c for c in [*convincing, nominal] if c.posterior > best.posterior - _POSSIBLE_MARGIN]
    speeds: dict[float, Speed | None] = {}
    for speed, score, _ in best, *strongest, *rivals:
        if speed and not speed.is_in_range and score < MULTI_HARMONIC_SCORE:
            continue
        rpm = speed.rpm if speed else float(np.mean(nominal_rpm))
        if all(abs(rpm / other - 1) > _MIN_DISTINCT_SPEED for other in speeds):
            speeds[rpm] = speed
    return list(speeds.values())[:_MAX_POSSIBLE_SPEEDS]


def find_speed(
    signals: Sequence[tuple[Floats, float]],
    spectra: Sequence[Spectrum],
    nominal_rpm: SpeedRange,
    mains: float | None,
    min_score: float = 0,
    tolerance: float | None = None,
) -> Speed | None:
    """Return the first of :func:`find_possible_speeds`."""
    return find_possible_speeds(signals, spectra, nominal_rpm, mains, min_score, tolerance)[0]
