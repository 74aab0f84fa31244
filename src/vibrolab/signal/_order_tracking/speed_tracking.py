"""Estimation of the speed profile from the tones that are proportional to shaft speed.

On a logarithmic order axis, a speed change shifts all such tones equally. The initial estimate
aligns each short-time spectrum with a later one by cross-correlation. Its errors accumulate, and
are removed by angular resampling and aligning each spectrum with the mean of the others.

Throughout, ``rate`` is the speed at each sample, in revolutions per sample.
"""

from contextlib import suppress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from vibrolab._arrays import Floats, Ints, safe_divide
from vibrolab.signal._envelope import envelope, prewhiten
from vibrolab.signal._order_spectra import estimate_noise_floor
from vibrolab.signal._order_tracking.angular_resampling import order_spectrum, resample_by_angle
from vibrolab.signal._spectrum import get_window, spectrum

FRAME_REVOLUTIONS = 8  # resolves adjacent orders, yet keeps the speed nearly constant in a frame
# Fewer frames cannot separate drift from estimation error.
MIN_TRACKING_REVOLUTIONS = 5 * FRAME_REVOLUTIONS
_MIN_ORDER = 0.7  # lower orders are drift
_MAX_ORDER = 64  # higher orders are smeared by the speed change within a frame
SAMPLES_PER_REV = 160  # per revolution; enough for _MAX_ORDER
_FLOOR_WIDTH_ORDERS = 4  # over which the noise floor is assumed to be flat
_NOISE_THRESHOLD = 1.5  # times the median amplitude; most noise bins are below it
LOG_STEP = 0.002  # bin spacing of the log-order axis: half the width of a bearing's peak
_N_LOG_BINS = int(np.log(_MAX_ORDER / _MIN_ORDER) / LOG_STEP)
_PEAK_ERROR_ORDERS = 0.015  # location error, in one frame, of a peak just above the noise
_RADIUS_BINS = 16  # two standard deviations of the widest Gaussian, that of the 1x
_MAX_FRAME_SHIFT = 0.15  # relative speed change within a frame
_TYPICAL_SHIFT_CHANGE = 0.005  # between consecutive frames
REFINEMENT_SHIFTS = (0.08, 0.03, 0.01, 0.01)  # maximum relative speed correction of each pass
_EARLY_EXIT_FRACTION = 0.5  # of min_change; a larger drift can only be assessed by resampling
_FIXED_TONE_QUANTILE = 0.2  # a peak absent from a smaller fraction of frames has a fixed frequency
_MAX_SPEED_RATIO = 8  # to the initial speed, in either direction
MIN_PEAK_RATIO = 4  # times the median amplitude; noise exceeds it in 1 of 65,000 bins
_LONG_FRAME_REVOLUTIONS = 64  # over which any significant speed change smears a tone
_SHARPNESS_FLOOR_BINS = 12  # a tone exceeds the median of this many bins; a smeared one does not
# With sharpened peaks the tracker can jump from a fading tone to another, so its score is reduced.
_SCORE_WEIGHTS = {True: 1 / 1.3, False: 1}  # by the value of ``sharpen``
_INITIAL_SPEED_TOLERANCE = 0.12  # relative
_NO_ORDER_MESSAGE = "The speed cannot be tracked: no shaft order is above the noise floor."
_MIN_SHARPNESS_GAIN = 0.5  # the search can gain this much on pure noise


def _make_gaussians(orders: Floats) -> tuple[Ints, Floats]:
    """Return the log-order bins around each order, and Gaussian weights for them."""
    centres = np.log(orders / _MIN_ORDER)[:, None] / LOG_STEP
    widths = (_PEAK_ERROR_ORDERS / orders[:, None] / LOG_STEP).clip(1)
    bins = np.rint(centres).astype(int) + np.arange(-_RADIUS_BINS, _RADIUS_BINS + 1)
    return bins.clip(0, _N_LOG_BINS - 1), np.exp(-(((bins - centres) / widths) ** 2) / 2)


def _sharpen_peaks(spectra: Floats, heights: Floats, bins_per_order: float) -> Floats:
    """Replace each peak by a narrow Gaussian on the log-order axis. The result is flattened."""
    is_peak = (spectra > np.roll(spectra, 1, 1)) & (spectra > np.roll(spectra, -1, 1))
    is_peak[:, : int(_MIN_ORDER * bins_per_order)] = False
    is_peak[:, -1] = False
    frames, bins = np.nonzero(is_peak & (heights > 0))
    left, centre, right = (spectra[frames, bins + offset] for offset in (-1, 0, 1))
    # Locate each peak at the vertex of the parabola through its three bins.
    vertices = bins + safe_divide(right - left, 2 * (2 * centre - right - left))
    log_bins, gaussians = _make_gaussians(vertices / bins_per_order)
    indices = frames[:, None] * _N_LOG_BINS + log_bins
    weights = gaussians * heights[frames, bins, None]
    return np.bincount(indices.ravel(), weights.ravel(), len(spectra) * _N_LOG_BINS).astype(float)


def _compute_log_spectrogram(signals: Floats, samples_per_rev: float, sharpen: bool) -> Floats:
    """Return each frame's log amplitude above the noise floor. The frames overlap by 50%.

    The amplitudes have shape (n_signals, n_frames, n_log_bins), on the log-order axis. With
    ``sharpen``, each peak is narrowed to its vertex, which suits a few strong tones. Otherwise it
    keeps its width, which suits intermittent tones.
    """
    length = 2 * round(FRAME_REVOLUTIONS * samples_per_rev / 2)
    frames = sliding_window_view(signals, length, axis=-1)[:, :: length // 2]
    frames = (frames - frames.mean(axis=-1, keepdims=True)) * get_window("hann", length)
    n_fft = fft.next_fast_len(2 * length, real=True)
    bins_per_order = n_fft / samples_per_rev
    spectra = abs(fft.rfft(frames.reshape(-1, length).astype(np.float32), n_fft))
    spectra = spectra[:, : int(_MAX_ORDER * bins_per_order)]
    floor = estimate_noise_floor(spectra, int(_FLOOR_WIDTH_ORDERS * bins_per_order))
    heights = np.log(safe_divide(spectra, _NOISE_THRESHOLD * floor).clip(1))
    if sharpen:
        heights = _sharpen_peaks(spectra, heights, bins_per_order)
    else:
        axis = _MIN_ORDER * bins_per_order * np.exp(LOG_STEP * np.arange(_N_LOG_BINS))
        heights = np.array([np.interp(axis, np.arange(len(row)), row, right=0) for row in heights])
    return heights.astype(np.float32).reshape(len(signals), -1, _N_LOG_BINS)


def _find_viterbi_path(scores: Floats, transition_costs: Floats) -> Ints:
    """Select one column per row, maximising the total score minus the transition costs."""
    totals = scores[0]
    backpointers = []
    for row in scores[1:]:
        candidates = totals - transition_costs
        backpointers.append(candidates.argmax(axis=1))
        totals = row + candidates.max(axis=1)
    path = [totals.argmax()]
    for predecessors in reversed(backpointers):
        path.append(predecessors[path[-1]])
    return np.array(path[::-1])


def _estimate_shifts(spectra: Floats, reference: Floats | None, max_shift: float) -> Floats:
    """Return each frame's log speed ratio to ``reference``, or else to the other frames."""
    spectra = spectra - spectra.mean(axis=-1, keepdims=True)
    reference = spectra.sum(axis=1, keepdims=True) - spectra if reference is None else reference
    lags = np.arange(-round(max_shift / LOG_STEP), round(max_shift / LOG_STEP) + 1)
    shifts = lags * LOG_STEP
    n_fft = fft.next_fast_len(spectra.shape[-1] + len(lags), real=True)
    cross_spectra = fft.rfft(spectra, n_fft) * fft.rfft(reference, n_fft).conj()
    correlations = fft.irfft(cross_spectra.sum(axis=0), n_fft)[:, lags]
    centred = correlations - correlations.mean(axis=1, keepdims=True)
    # The second term breaks ties in favour of the smallest shift.
    scores = safe_divide(centred, centred.std()) - LOG_STEP * abs(shifts)
    costs = abs(shifts[:, None] - shifts) / _TYPICAL_SHIFT_CHANGE / 2
    return gaussian_filter1d(shifts[_find_viterbi_path(scores, costs)], 1, mode="nearest")


def stack_envelopes(x: Floats) -> Floats:
    """Stack the channels and their envelopes, in which shaft-locked impacts appear as tones."""
    channels = np.atleast_2d(x)
    return np.vstack([channels, envelope(prewhiten(channels))])


def _resample_by_rate(signals: Floats, rate: Floats) -> Floats:
    """Resample ``signals`` at ``SAMPLES_PER_REV`` uniform angles per revolution."""
    revolutions = resample_by_angle(signals, rate.cumsum() - rate[0], SAMPLES_PER_REV)
    return revolutions.reshape(len(signals), -1)


def refine_rate(
    signals: Floats, rate: Floats, max_shift: float, sharpen: bool, orders: Floats | None = None
) -> Floats:
    """Correct ``rate`` by aligning each frame with ``orders``, or else with the other frames."""
    padding = FRAME_REVOLUTIONS // 2 * SAMPLES_PER_REV  # centres a frame on each end
    padded = np.pad(_resample_by_rate(signals, rate), ((0, 0), (padding, padding)))
    spectra = _compute_log_spectrogram(padded, SAMPLES_PER_REV, sharpen)
    reference = None
    if orders is not None:
        log_bins, gaussians = _make_gaussians(orders[orders < _MAX_ORDER])
        reference = np.bincount(log_bins.ravel(), gaussians.ravel(), _N_LOG_BINS)
    shifts = _estimate_shifts(spectra, reference, max_shift)
    centre_angles = FRAME_REVOLUTIONS / 2 * np.arange(len(shifts))
    centres = np.interp(centre_angles, rate.cumsum(), np.arange(len(rate)))
    return rate * np.exp(np.interp(np.arange(len(rate)), centres, shifts))


def _estimate_initial_rate(spectra: Floats, samples_per_rev: float, n_samples: int) -> Floats:
    """Estimate the rate up to a constant factor, by aligning each frame with a later one."""
    varying = (spectra - np.quantile(spectra, _FIXED_TONE_QUANTILE, axis=1, keepdims=True)).clip(0)
    varying -= varying.mean(axis=-1, keepdims=True)
    # Frames overlap by 50%, so the noise in frames i and i + 2 is independent.
    shifts = _estimate_shifts(varying[:, 2:], varying[:, :-2], _MAX_FRAME_SHIFT)
    # The first and last slopes continue for two more frames, which reach the ends of the signal.
    slopes = np.pad(shifts, 3, mode="edge") / 2
    centres = round(FRAME_REVOLUTIONS * samples_per_rev / 2) * np.arange(-1, len(slopes) - 1)
    return np.exp(np.interp(np.arange(n_samples), centres, slopes.cumsum() - slopes / 2))


def estimate_relative_rate(
    signals: Floats, samples_per_rev: float, sharpen: bool, min_change: float = 0
) -> Floats:
    """Estimate the rate up to a constant factor. It starts at ``1 / samples_per_rev``.

    The search exits early if the rate's relative range is below ``min_change``.
    """
    spectra = _compute_log_spectrogram(signals, samples_per_rev, sharpen)
    rate = _estimate_initial_rate(spectra, samples_per_rev, signals.shape[-1])
    if np.ptp(rate) < min_change * rate.mean():
        # The speed may still change too slowly to be detected between adjacent frames.
        drift = np.ptp(_estimate_shifts(spectra, None, REFINEMENT_SHIFTS[0]))
        if drift < _EARLY_EXIT_FRACTION * min_change:
            return _normalize_rate(rate, samples_per_rev)
    for max_shift in REFINEMENT_SHIFTS:
        rate = refine_rate(signals, _normalize_rate(rate, samples_per_rev), max_shift, sharpen)
        if np.ptp(rate) < min_change * rate.mean():
            break
    return _normalize_rate(rate, samples_per_rev)


def _normalize_rate(rate: Floats, samples_per_rev: float) -> Floats:
    """Scale ``rate`` to start at ``1 / samples_per_rev``, and clip it: on noise it can diverge."""
    return (rate / rate[0]).clip(1 / _MAX_SPEED_RATIO, _MAX_SPEED_RATIO) / samples_per_rev


def _measure_sharpness(signals: Floats, samples_per_rev: float = SAMPLES_PER_REV) -> float:
    """Sum the log heights of the prominent peaks in a high-resolution spectrum."""
    resolution = max(1 / _LONG_FRAME_REVOLUTIONS, 1.5 * samples_per_rev / signals.shape[-1])
    orders, amplitudes = spectrum(signals, samples_per_rev, resolution=resolution)
    amplitudes = amplitudes[:, orders < _MAX_ORDER]
    heights = safe_divide(amplitudes, estimate_noise_floor(amplitudes, _SHARPNESS_FLOOR_BINS))
    is_peak = (heights[:, 1:-1] > heights[:, :-2]) & (heights[:, 1:-1] > heights[:, 2:])
    return float(np.log(heights[:, 1:-1][is_peak].clip(MIN_PEAK_RATIO) / MIN_PEAK_RATIO).sum())


def find_strongest_order(
    x: Floats, rate: Floats, orders: Floats, tolerance: float = _INITIAL_SPEED_TOLERANCE
) -> tuple[float, float]:
    """Return the most prominent of ``orders``, and the factor on ``rate`` that best fits them."""
    max_order = 2 * float(orders.max()) + 1
    spectrum = order_spectrum(x, rate.cumsum(), max_order=max_order, turns=4 * FRAME_REVOLUTIONS)
    (floor,) = estimate_noise_floor(spectrum.amplitudes[None], round(1 / spectrum.resolution))
    factors = np.exp(np.arange(-tolerance, tolerance, LOG_STEP / 8))
    candidates = factors[:, None] * orders
    heights = np.interp(candidates, spectrum.frequencies, safe_divide(spectrum.amplitudes, floor))
    best_index = np.log(heights.clip(1)).sum(axis=1).argmax()
    if heights[best_index].max() < MIN_PEAK_RATIO:
        raise ValueError(_NO_ORDER_MESSAGE)
    return orders[heights[best_index].argmax()], factors[best_index]


def estimate_rate_from_orders(x: Floats, samples_per_rev: float, orders: Floats) -> Floats:
    """Estimate the rate from all tones jointly, and scale it to fit ``orders``."""
    signals = stack_envelopes(x)
    rates_by_score = {}
    for sharpen, weight in _SCORE_WEIGHTS.items():
        with suppress(ValueError):  # the other setting of sharpen may still succeed
            rate = estimate_relative_rate(signals, samples_per_rev, sharpen)
            rate *= find_strongest_order(x, rate, orders)[1]
            rate = refine_rate(signals[:1], rate, REFINEMENT_SHIFTS[0], sharpen, orders)
            rate = refine_rate(signals, rate, REFINEMENT_SHIFTS[-1], sharpen)
            rates_by_score[weight * _measure_sharpness(_resample_by_rate(signals, rate))] = rate
    if not rates_by_score:
        raise ValueError(_NO_ORDER_MESSAGE)
    return rates_by_score[max(rates_by_score)]


def estimate_varying_rate(x: Floats, samples_per_rev: float, min_change: float) -> Floats | None:
    """Estimate the rate up to a constant factor, or return None if the speed is constant.

    The rate's relative range must be at least ``min_change``, and resampling by it must sharpen
    the spectrum.
    """
    signals = stack_envelopes(x)
    rates_by_score = {}
    for sharpen, weight in _SCORE_WEIGHTS.items():
        with suppress(ValueError):  # on pure noise, the estimate can drift to a standstill
            rate = estimate_relative_rate(signals, samples_per_rev, sharpen, min_change=min_change)
            if np.ptp(rate) < min_change * rate.mean():
                break
            sharpness = _measure_sharpness(_resample_by_rate(signals, rate))
            if sharpness - _measure_sharpness(signals, samples_per_rev) > _MIN_SHARPNESS_GAIN:
                rates_by_score[weight * sharpness] = rate
    return rates_by_score[max(rates_by_score)] if rates_by_score else None
