"""Windowed, averaged and scaled spectra, as a spectrum analyser computes them."""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import (
    Floats,
    as_signal,
    check_choice,
    check_count,
    check_positive,
    map_blocks,
)

# Each window is a sum of cosines, w(n) = a0 - a1 cos(2 pi n / N) + a2 cos(4 pi n / N) - ...
_WINDOWS = {
    "rectangular": (1.0,),
    "hann": (0.5, 0.5),
    "flattop": (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
}
_MAX_OVERLAP = 0.95  # more overlap costs time without reducing the variance
_DEFAULT_DENSITY_AVERAGES = 16  # gives each noise bin a relative standard error of 25%


class Spectrum(NamedTuple):
    """A one-sided amplitude spectrum: a sine of amplitude A centred on a bin has the value A.

    Attributes
    ----------
    frequencies : ndarray of shape (n_bins,)
        In Hz, from 0.
    amplitudes : ndarray of shape (..., n_bins)
        In the unit of the signal.

    Examples
    --------
    >>> frequencies, amplitudes = spectrum([1, 0, -1, 0], fs=4, window="rectangular")
    >>> amplitudes
    array([0., 1., 0.])
    """

    frequencies: Floats
    amplitudes: Floats

    @property
    def resolution(self) -> float:
        """The bin spacing, in Hz."""
        return float(self.frequencies[1])

    def peak(self, low: float = 0, high: float = np.inf) -> Floats:
        """Return the frequency of the largest amplitude between ``low`` and ``high`` Hz."""
        in_band = (low <= self.frequencies) & (self.frequencies <= high)
        if not in_band.any():
            raise ValueError(f"The spectrum has no bin between {low=:g} and {high=:g} Hz.")
        return self.frequencies[in_band][self.amplitudes[..., in_band].argmax(axis=-1)]


class Density(NamedTuple):
    """A one-sided power spectral density. Its integral is the signal's variance.

    Attributes
    ----------
    frequencies : ndarray of shape (n_bins,)
        In Hz, from 0.
    power : ndarray of shape (..., n_bins)
        In the signal's unit squared per Hz.

    Examples
    --------
    >>> psd = density(3 * np.sin(2 * np.pi * 50.3 * np.arange(8000) / 1000), 1000, resolution=2)
    >>> psd.resolution, float(psd.rms(40, 60).round(2))
    (2.0, 2.12)
    """

    frequencies: Floats
    power: Floats

    @property
    def resolution(self) -> float:
        """The bin spacing, in Hz."""
        return float(self.frequencies[1])

    def rms(self, low: float = 0, high: float = np.inf) -> Floats:
        """Return the RMS between ``low`` and ``high`` Hz: the square root of the integral."""
        in_band = (low <= self.frequencies) & (self.frequencies <= high)
        return np.sqrt(self.power[..., in_band].sum(axis=-1) * self.resolution)


@lru_cache(maxsize=4)
def get_window(name: str, length: int) -> Floats:
    """Return the weights of one of the ``_WINDOWS``. The array is cached, and so read-only."""
    phase = 2 * np.pi * np.arange(length) / length
    constant, *coefficients = _WINDOWS[name]
    weights = np.full(length, constant)
    for k, coefficient in enumerate(coefficients, 1):
        weights += (-1) ** k * coefficient * np.cos(k * phase)
    weights.flags.writeable = False
    return weights


def _choose_frame_length(
    n_samples: int, fs: float, resolution: float | None, averages: int | None, overlap: float
) -> int:
    if resolution is None:
        averages = check_count(averages or 1, "averages")
        return int(n_samples / (1 + (averages - 1) * (1 - overlap)))
    if averages is not None:
        raise ValueError(f"{resolution=:g} and {averages=} are mutually exclusive; pass only one.")
    frame_length = round(fs / check_positive(resolution, "resolution"))
    if frame_length > n_samples:
        raise ValueError(f"{resolution=:g} needs {frame_length} samples; x has {n_samples}.")
    return frame_length


def _average_frame_power(
    x: ArrayLike,
    fs: float,
    window: str,
    resolution: float | None,
    averages: int | None,
    overlap: float,
) -> tuple[Floats, Floats, Floats]:
    """Return the bin frequencies, the mean of 2 |X_k|^2 over the frames, and the window."""
    signal = as_signal(x)
    fs = check_positive(fs, "fs")
    if not 0 <= overlap <= _MAX_OVERLAP:
        raise ValueError(f"overlap must be a fraction from 0 to {_MAX_OVERLAP}, not {overlap!r}.")
    length = _choose_frame_length(signal.shape[-1], fs, resolution, averages, overlap)
    if length < min(2, signal.shape[-1]):
        raise ValueError(f"{resolution=}, {averages=}: frame {length=} is below the minimum of 2.")
    window_name = check_choice(str(window).lower().replace("-", ""), "window", _WINDOWS)
    weights = get_window(window_name, length)
    hop = max(1, int(length * (1 - overlap)))
    centred = signal - signal.mean(axis=-1, keepdims=True)
    frames = sliding_window_view(centred, length, axis=-1)[..., ::hop, :][..., :averages, :]

    def sum_power(block: slice) -> Floats:
        bins = fft.rfft(frames[..., block, :] * weights, overwrite_x=True)
        return (bins.real**2 + bins.imag**2).sum(axis=-2)

    n_frames = frames.shape[-2]
    power = 2 / n_frames * reduce(np.add, map_blocks(sum_power, n_frames, length, n_jobs=1))
    return np.arange(length // 2 + 1.0) * (fs / length), power, weights


def spectrum(
    x: ArrayLike,
    fs: float,
    *,
    window: str = "hann",
    resolution: float | None = None,
    averages: int | None = None,
    overlap: float = 0.5,
) -> Spectrum:
    """Compute the amplitude spectrum of ``x``, with its mean removed. Use it to measure tones.

    Each frame is multiplied by a window w and transformed to X. The value of bin k is
    ``2 * sqrt(mean(abs(X_k)**2)) / sum(w)``, with the mean taken over the frames.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        The signal.
    fs : float
        Sampling rate in Hz.
    window : {"hann", "flattop", "rectangular"}
        A tone halfway between two bins is measured at 0.85, 1.00 or 0.64 of its amplitude. The
        flat top's main lobe is 10 bins wide, against Hann's 4. The rectangular window leaks into
        every bin.
    resolution : float, optional
        The bin spacing, in Hz. A frame then lasts ``1 / resolution`` seconds.
    averages : int, optional
        The number of frames, as an alternative to ``resolution``. With neither, the whole signal
        is one frame.
    overlap : float
        The fraction by which consecutive frames overlap.

    Returns
    -------
    Spectrum

    References
    ----------
    The windows and the scaling are those of ``scipy.signal.welch``. Chapter 13 derives them.

    Examples
    --------
    >>> x = 3 * np.sin(2 * np.pi * 29.5 * np.arange(1000) / 1000)
    >>> print(spectrum(x, fs=1000, window="flattop").amplitudes.max().round(2))
    3.0
    """
    frequencies, power, weights = _average_frame_power(x, fs, window, resolution, averages, overlap)
    amplitudes = np.sqrt(2 * power) / (weights.sum() or 1)
    amplitudes[..., 0] = 0
    if len(weights) % 2 == 0:
        amplitudes[..., -1] /= 2  # the Nyquist bin has no negative-frequency counterpart
    return Spectrum(frequencies, amplitudes)


def density(
    x: ArrayLike,
    fs: float,
    *,
    window: str = "hann",
    resolution: float | None = None,
    averages: int | None = None,
    overlap: float = 0.5,
) -> Density:
    """Estimate the power spectral density of ``x``, with its mean removed. Use it to measure noise.

    The value of bin k is ``2 * mean(abs(X_k)**2) / (fs * sum(w**2))``. Unlike its amplitude
    spectrum, the density of noise does not depend on the resolution or the window. The parameters
    are those of :func:`spectrum`, but the default is 16 averages.

    Returns
    -------
    Density

    References
    ----------
    Welch's method, as in ``scipy.signal.welch``. Chapter 13 derives it.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(0, 2, 100_000)
    >>> print(density(x, fs=1000).power.mean().round(3))  # a variance of 4, over 500 Hz
    0.008
    """
    if resolution is None and averages is None:
        averages = _DEFAULT_DENSITY_AVERAGES
    frequencies, power, weights = _average_frame_power(x, fs, window, resolution, averages, overlap)
    power /= fs * np.vecdot(weights, weights)
    power[..., 0] /= 2  # the DC and Nyquist bins have no negative-frequency counterparts
    if len(weights) % 2 == 0:
        power[..., -1] /= 2
    return Density(frequencies, power)
