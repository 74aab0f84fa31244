"""The kurtogram (Antoni, 2007), which locates the most impulsive frequency band."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import Array, Floats, as_signal, check_count, check_positive, safe_divide
from vibrolab.signal._envelope import Band, taper_ends

_MIN_BAND_BINS = 32  # for a meaningful kurtosis estimate
_TAPER_FRACTION = 0.02  # of the signal at each end, which is tapered and then excluded
_MIN_POWER_RATIO = 1e-10  # a band with less of the total power contains only rounding error


@dataclass(frozen=True, eq=False)
class Kurtogram:
    """The result of :func:`kurtogram`.

    Attributes
    ----------
    kurtosis : list of ndarray
        One row for each division of the spectrum into 1, 2, 3, 4, 6, 8, 12, ... equal bands.
        A band's value is -1 for a stationary tone, 0 for Gaussian noise, and higher for impacts.
    band : (float, float)
        The edges, in Hz, of the band with the highest value.
    fs : float
        Sampling rate in Hz.

    Examples
    --------
    >>> [len(row) for row in kurtogram(np.sin(np.arange(4000) ** 2), 1000, depth=3).kurtosis]
    [1, 2, 3, 4, 6, 8]
    """

    kurtosis: list[Floats]
    band: Band
    fs: float


def _list_band_counts(depth: int, n_bins: int) -> list[int]:
    """Return 1, 2, 3, 4, 6, 8, 12, ..., limited by ``2**depth`` and by ``_MIN_BAND_BINS``."""
    max_count = min(2 ** min(depth, n_bins.bit_length()), n_bins // _MIN_BAND_BINS)
    binary_counts = [2**k for k in range(max_count.bit_length())]
    ternary_counts = [3 * count for count in binary_counts]
    return sorted(count for count in binary_counts + ternary_counts if count <= max_count)


def _compute_band_kurtosis(bins: Array, n_bands: int, unpadded_fraction: float) -> Floats:
    """Compute the envelope kurtosis of ``n_bands`` equal bands, excluding tapers and padding."""
    bins_per_band = len(bins) // n_bands
    bands = bins[: n_bands * bins_per_band].reshape(n_bands, bins_per_band)
    # The inverse FFT of a band's bins is its analytic signal, shifted to baseband.
    n_fft = fft.next_fast_len(bins_per_band)
    start = round(_TAPER_FRACTION * n_fft * unpadded_fraction)
    stop = round((1 - _TAPER_FRACTION) * n_fft * unpadded_fraction)
    analytic = fft.ifft(bands, n_fft, norm="ortho")[:, start:stop]
    power = analytic.real**2 + analytic.imag**2  # e**2
    energy = power.sum(axis=1, dtype=float)
    kurtosis = safe_divide((stop - start) * np.vecdot(power, power), energy**2) - 2
    return np.where(energy > _MIN_POWER_RATIO * float(np.vdot(bins, bins).real), kurtosis, 0)


def kurtogram(x: ArrayLike, fs: float, *, depth: int = 5) -> Kurtogram:
    """Compute the envelope kurtosis, ``mean(e**4) / mean(e**2)**2 - 2``, in bands of many widths.

    It uses the published tiling of the spectrum, but extracts the bands from one FFT instead of a
    filter bank, so its values differ slightly from the reference implementation's.

    Parameters
    ----------
    x : array_like of shape (n_samples,)
        One signal, of at least 64 samples.
    fs : float
        Sampling rate in Hz.
    depth : int
        The finest division has ``2**depth`` bands, or fewer if the signal is too short for that.

    Returns
    -------
    Kurtogram

    References
    ----------
    Antoni (2007); chapter 2.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> low, high = kurtogram(simulate_bearing("inner").samples[0], 12000).band
    >>> low < 3300 < high  # the simulated resonance
    True
    """
    signal = as_signal(x)
    fs = check_positive(fs, "fs")
    if signal.ndim != 1 or signal.size < 2 * _MIN_BAND_BINS:
        raise ValueError(f"x must be 1-D with {2 * _MIN_BAND_BINS}+ samples, not {signal.shape}.")
    n_fft = fft.next_fast_len(signal.size, real=True)
    # Without a taper, the discontinuity between the last and first samples acts as an impact.
    scaled = safe_divide(taper_ends(signal, _TAPER_FRACTION), np.ptp(signal)).astype(np.float32)
    spectrum = fft.rfft(scaled, n_fft, norm="ortho")[1:]
    band_counts = _list_band_counts(check_count(depth, "depth", minimum=0), len(spectrum))
    rows = [_compute_band_kurtosis(spectrum, count, signal.size / n_fft) for count in band_counts]

    best_row = max(rows, key=np.max)
    best_index = int(best_row.argmax())
    width_hz = fs / 2 / len(best_row)
    return Kurtogram(rows, (best_index * width_hz, min(fs / 2, (best_index + 1) * width_hz)), fs)
