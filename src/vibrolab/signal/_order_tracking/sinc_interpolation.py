"""Interpolation and decimation with Kaiser-windowed sinc filters."""

import numpy as np
from scipy.special import i0

from vibrolab._arrays import Floats
from vibrolab._kernel import kernel

_KAISER_BETA = 8.0  # gives 80 dB of stopband attenuation
_INTERPOLATION_RADIUS = 16  # input samples on each side; accurate up to 0.42 of the sampling rate
_N_PHASES = 2048  # fractional delays for which the weights are precomputed
_DECIMATION_RADIUS = 26  # output samples on each side; the stopband starts just below Nyquist


def _compute_sinc_weights(offsets: Floats, cutoff: float, radius: float) -> Floats:
    """Return a low-pass filter's weights at ``offsets``. ``cutoff`` is a fraction of Nyquist."""
    window = i0(_KAISER_BETA * np.sqrt(1 - (offsets / radius) ** 2))
    weights = np.sinc(cutoff * offsets) * window
    return weights / weights.sum(axis=-1, keepdims=True)


_DELAYS = np.arange(_N_PHASES)[:, None] / _N_PHASES
_TAPS = np.arange(1 - _INTERPOLATION_RADIUS, _INTERPOLATION_RADIUS + 1)
_PHASE_WEIGHTS = _compute_sinc_weights(_TAPS - _DELAYS, 1, _INTERPOLATION_RADIUS)  # a row per delay


@kernel
def _apply_polyphase_filter(x: Floats, starts: Floats, weights: Floats) -> Floats:
    """Weight the samples from each start by the row of ``weights`` for its fractional part."""
    n_phases, n_taps = weights.shape
    filtered = np.empty(len(starts))
    for i in range(len(starts)):
        start, phase = divmod(int(starts[i] * n_phases + 0.5), n_phases)
        segment = x[start : start + n_taps]
        row = weights[phase]
        total = 0.0
        for j in range(n_taps):
            total += segment[j] * row[j]
        filtered[i] = total
    return filtered


def interpolate_sinc(x: Floats, positions: Floats) -> Floats:
    """Interpolate 1-D ``x`` at fractional indices: ``sum(x[n] * sinc(position - n))`` over n."""
    padded = np.pad(x, (_INTERPOLATION_RADIUS - 1, _INTERPOLATION_RADIUS + 1), mode="reflect")
    return _apply_polyphase_filter(padded, positions.clip(0, len(x) - 1), _PHASE_WEIGHTS)


def decimate(x: Floats, factor: int, passband_fraction: float) -> Floats:
    """Apply an anti-aliasing filter and keep one sample in ``factor``.

    The passband extends to ``passband_fraction`` of the new Nyquist frequency.
    """
    if factor == 1:
        return x
    radius = _DECIMATION_RADIUS * factor
    cutoff = (1 + passband_fraction) / 2 / factor
    weights = _compute_sinc_weights(np.arange(-radius, radius + 1.0), cutoff, radius)
    padded = np.pad(x, radius, mode="reflect")
    return _apply_polyphase_filter(padded, np.arange(0.0, len(x), factor), weights[None])
