"""Detectors of periodic spectral structure: the cepstrum and the cyclic spectral coherence."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import Floats, as_signal, check_count, check_positive, safe_divide
from vibrolab.signal._spectrum import get_window, spectrum

_MIN_RELATIVE_AMPLITUDE = 1e-9  # of the largest bin; keeps rounding error out of the logarithm
_MAX_STFT_SIZE = 2 * 10**8  # frames times bands: about 2 GB


class Cepstrum(NamedTuple):
    """A real cepstrum. Spectral peaks spaced f Hz apart give a peak at the quefrency 1 / f.

    Attributes
    ----------
    quefrencies : ndarray of shape (n_quefrencies,)
        In seconds.
    values : ndarray of shape (..., n_quefrencies)
        The Fourier coefficients of the spectrum's natural logarithm.
    """

    quefrencies: Floats
    values: Floats


def cepstrum(x: ArrayLike, fs: float, *, resolution: float | None = None) -> Cepstrum:
    """Compute the inverse FFT of ``log(abs(X))``, where X is the Hann-windowed :func:`spectrum`.

    A series of evenly spaced peaks, whether harmonics or sidebands, becomes one peak. With a
    ``resolution`` in Hz, the spectrum is averaged first.

    Returns
    -------
    Cepstrum

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=4000)
    >>> quefrencies, values = cepstrum(x + 0.8 * np.roll(x, 50), fs=1000)  # with an echo
    >>> print(quefrencies[1 + values[1:].argmax()])
    0.05
    """
    frequencies, amplitudes = spectrum(x, fs, resolution=resolution)
    amplitudes[..., 0] = amplitudes[..., 1]  # removing the mean left an artificial notch at 0 Hz
    normalized = safe_divide(amplitudes, amplitudes.max(axis=-1, keepdims=True))
    values = fft.irfft(np.log(normalized.clip(_MIN_RELATIVE_AMPLITUDE)))
    n_quefrencies = values.shape[-1] // 2
    return Cepstrum(np.arange(n_quefrencies) / (2 * frequencies[-1]), values[..., :n_quefrencies])


class Coherence(NamedTuple):
    """The strength of each band's amplitude modulation at each cyclic frequency.

    Attributes
    ----------
    rates : ndarray of shape (n_rates,)
        The cyclic frequencies, in Hz.
    frequencies : ndarray of shape (n_bands,)
        The bands' centre frequencies, in Hz.
    values : ndarray of shape (n_bands, n_rates)
        From 0, for stationary noise, to about 1.
    """

    rates: Floats
    frequencies: Floats
    values: Floats


def spectral_coherence(x: ArrayLike, fs: float, max_rate: float, *, n_bands: int = 64) -> Coherence:
    """Compute the coherence of the frequencies f and ``f - a``, for every cyclic frequency a.

    It is ``abs(mean(X(f) * conj(X(f - a)))) / sqrt(S(f) * S(f - a))``, where X is the spectrum of a
    short frame and S is its mean power. Noise that is amplitude-modulated at a Hz (cyclostationary
    noise) has this correlation, and stationary noise does not. The result is an envelope spectrum
    of every band, each normalised by its power.

    Parameters
    ----------
    x : array_like of shape (n_samples,)
        One signal, at constant speed.
    fs : float
        Sampling rate in Hz.
    max_rate : float
        The highest cyclic frequency, in Hz.
    n_bands : int
        The number of frequency bands.

    Returns
    -------
    Coherence

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> t = np.arange(40000) / 8000
    >>> x = (1 + np.cos(2 * np.pi * 107 * t)) * np.random.default_rng(0).normal(size=40000)
    >>> coherence = spectral_coherence(x, 8000, 300)
    >>> print(coherence.rates[coherence.values.mean(axis=0).argmax()].round())
    107.0
    """
    signal = as_signal(x)
    length = 2 * check_count(n_bands, "n_bands", 2)
    if signal.ndim != 1 or len(signal) < 4 * length:
        raise ValueError(f"{n_bands=} needs 1-D x of {4 * length}+ samples, not {signal.shape}.")
    if 4 * check_positive(max_rate, "max_rate") > check_positive(fs, "fs"):
        raise ValueError(f"max_rate must be at most fs / 4 = {fs / 4:g} Hz, not {max_rate:g}.")
    spacing_hz = fs / length
    # Bands that are p bins apart beat at p bin spacings, plus or minus 2 for the window's lobe.
    shifts = np.arange(min(int(max_rate / spacing_hz) + 3, n_bands))
    hop = max(1, int(fs / (2 * max_rate + 4 * spacing_hz)))
    if len(signal) / hop * n_bands > _MAX_STFT_SIZE:
        raise ValueError(f"x is too long ({len(signal)} samples) for {n_bands=} and {max_rate=:g}.")
    window = get_window("hann", length)
    frames = sliding_window_view(signal - signal.mean(), length)[::hop] * window
    stft = fft.rfft(fft.ifftshift(frames, axes=-1)).T  # phases refer to each frame's centre
    stft *= safe_divide(1, np.sqrt(np.mean(abs(stft) ** 2, axis=1, keepdims=True)))
    shifted = np.zeros_like(stft)
    for shift in shifts:
        shifted[shift:] += stft[: len(stft) - shift]
    correlation = fft.fft(stft * shifted.conj() - (stft * shifted.conj()).mean(1, keepdims=True))
    rates = np.arange(int(max_rate * hop / fs * len(frames)) + 1) * fs / hop / len(frames)
    # The window's gain at each cyclic frequency, summed over the shifts.
    offsets = np.arange(length) - length // 2
    comb = np.exp(2j * np.pi * np.outer(shifts, offsets) / length).sum(axis=0)
    window_gain = abs(fft.fft(window**2 * comb, max(length, hop * len(frames))))[: len(rates)]
    values = abs(correlation[:, : len(rates)]) / len(frames) * np.sum(window**2) / window_gain
    return Coherence(rates, spacing_hz * np.arange(len(stft)), values)
