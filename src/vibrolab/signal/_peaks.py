"""Spectral peak detection, with frequency and amplitude interpolated between bins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d, median_filter

from vibrolab._arrays import Floats, Ints, check_count, check_positive
from vibrolab.signal._spectrum import Spectrum, spectrum

_MIN_PEAK_RATIO = 5  # times the local median amplitude; noise exceeds it in 1 of 2**25 bins
_MAIN_LOBE_BINS = 4  # of the Hann window
_FLOOR_WIDTH_BINS = 101
_MAX_LEAKAGE_SOURCES = 20  # the leakage of this many of the largest peaks is modelled
_DYNAMIC_RANGE = 1e-4  # relative to the largest peak; below it, most instruments have artefacts


class Peak(NamedTuple):
    """One spectral peak.

    Attributes
    ----------
    frequency : float
        In Hz.
    amplitude : float
        Zero to peak, in the signal's unit.
    order : float or None
        The frequency divided by the shaft frequency, if that is known.
    """

    frequency: float
    amplitude: float
    order: float | None = None


def compute_median_floor(amplitudes: Floats) -> Floats:
    """Return the median amplitude around each bin."""
    return median_filter(amplitudes, min(_FLOOR_WIDTH_BINS, len(amplitudes)), mode="mirror")


def _find_peak_bins(amplitudes: Floats) -> Ints:
    """Return the indices of the local maxima that exceed both the noise floor and leakage."""
    floor = np.maximum(
        _MIN_PEAK_RATIO * compute_median_floor(amplitudes), _DYNAMIC_RANGE * amplitudes.max()
    )
    is_maximum = amplitudes == maximum_filter1d(amplitudes, _MAIN_LOBE_BINS + 1)
    bins = np.flatnonzero(is_maximum & (amplitudes > np.roll(amplitudes, 1)) & (amplitudes > floor))
    bins = bins[(bins > 1) & (bins < len(amplitudes) - 1)]  # a slope from 0 Hz would peak at bin 1
    largest = bins[np.argsort(-amplitudes[bins])[:_MAX_LEAKAGE_SOURCES]]
    distances = abs(bins[:, None] - largest).astype(float)
    distances[distances == 0] = np.inf
    leakage = (amplitudes[largest] / distances**3).sum(axis=1)  # the decay of Hann's side lobes
    return bins[amplitudes[bins] > floor[bins] + leakage]


def find_spectrum_peaks(
    hann: Spectrum, rpm: float | None = None, count: int | None = None
) -> list[Peak]:
    """Find the peaks of a spectrum that was computed with the Hann window; see :func:`peaks`."""
    bins = _find_peak_bins(hann.amplitudes)
    direction = np.where(hann.amplitudes[bins + 1] > hann.amplitudes[bins - 1], 1, -1)
    neighbour_ratio = hann.amplitudes[bins + direction] / hann.amplitudes[bins]
    offset = ((2 * neighbour_ratio - 1) / (neighbour_ratio + 1)).clip(0)
    amplitudes = hann.amplitudes[bins] * (1 - offset**2) / np.sinc(offset)
    frequencies = hann.frequencies[bins] + direction * offset * hann.frequencies[1:2]
    ranked = np.column_stack([frequencies, amplitudes])[np.argsort(-amplitudes)[:count]]
    return [Peak(f, amplitude, 60 * f / rpm if rpm else None) for f, amplitude in ranked.tolist()]


def peaks(
    x: ArrayLike,
    fs: float,
    *,
    rpm: float | None = None,
    count: int = 10,
    resolution: float | None = None,
) -> list[Peak]:
    """Find the largest spectral peaks above the noise floor.

    With the Hann window, a tone that is d bins from a bin contributes ``sinc(d) / (1 - d**2)`` of
    its amplitude to it. So if the peak bin's larger neighbour has r times its amplitude, then
    ``d = (2 r - 1) / (r + 1)``, which gives the true frequency and amplitude.

    Parameters
    ----------
    x : array_like of shape (n_samples,)
        One signal. Its tones should be at least four bins apart.
    fs : float
        Sampling rate in Hz.
    rpm : float, optional
        Shaft speed, from which the orders are computed.
    count : int
        The maximum number of peaks.
    resolution : float, optional
        As for :func:`spectrum`.

    Returns
    -------
    list of Peak
        By descending amplitude. For noise it is empty.

    References
    ----------
    Chapter 13.

    Examples
    --------
    >>> x = 3 * np.sin(2 * np.pi * 29.37 * np.arange(1000) / 1000)
    >>> [round(value, 2) for value in peaks(x, 1000, rpm=881)[0]]
    [29.37, 3.0, 2.0]
    """
    hann_spectrum = spectrum(x, fs, resolution=resolution)
    if hann_spectrum.amplitudes.ndim != 1:
        raise ValueError(f"x must be one signal, not of shape {np.shape(x)}.")
    rpm = None if rpm is None else check_positive(rpm, "rpm")
    return find_spectrum_peaks(hann_spectrum, rpm, check_count(count, "count"))
