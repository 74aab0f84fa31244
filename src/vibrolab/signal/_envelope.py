"""Band-pass filtering, demodulation, pre-whitening and the envelope spectrum."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import Array, Floats, as_signal, check_positive
from vibrolab.signal._spectrum import Spectrum, spectrum

type Band = tuple[float, float]


def _find_band_bins(band: Band, n_samples: int, fs: float) -> slice:
    """Return the bins of an ``n_samples``-point FFT that lie inside ``band``."""
    low, high = band
    if not 0 <= low < high <= fs / 2:
        raise ValueError(f"The band {low:g}-{high:g} Hz needs 0 <= low < high <= {fs / 2:g} Hz.")
    bins = slice(max(1, int(np.ceil(low * n_samples / fs))), int(high * n_samples / fs) + 1)
    if bins.start >= bins.stop:
        raise ValueError(f"The band {low:g}-{high:g} Hz has no bin at {n_samples=}, {fs=:g}.")
    return bins


def bandpass(x: ArrayLike, fs: float, band: Band) -> Floats:
    """Apply an ideal band-pass filter. ``band`` gives its edges in Hz.

    Each FFT bin is multiplied by 1 inside the band, and by 0 outside it.

    Returns
    -------
    ndarray, shaped like ``x``

    References
    ----------
    Chapter 2.

    Examples
    --------
    >>> t = np.arange(1000) / 1000
    >>> low_tone, high_tone = np.sin(2 * np.pi * 5 * t), np.sin(2 * np.pi * 200 * t)
    >>> np.allclose(bandpass(low_tone + high_tone, 1000, (100, 300)), high_tone)
    True
    """
    signal = as_signal(x)
    bins = _find_band_bins(band, signal.shape[-1], check_positive(fs, "fs"))
    coefficients = fft.rfft(signal)
    coefficients[..., : bins.start] = coefficients[..., bins.stop :] = 0
    return fft.irfft(coefficients, signal.shape[-1], overwrite_x=True)


def taper_ends(x: Floats, fraction: float) -> Floats:
    """Remove the mean, and apply a raised-cosine taper to ``fraction`` of ``x`` at each end."""
    centred = x - x.mean()
    ramp = np.sin(np.linspace(0, np.pi / 2, int(fraction * len(x)) + 1)) ** 2
    centred[: len(ramp)] *= ramp
    centred[-len(ramp) :] *= ramp[::-1]
    return centred


def whiten_spectrum(coefficients: Array) -> Array:
    """Scale complex coefficients to a magnitude of 1. Zeros remain zero."""
    magnitudes = np.abs(coefficients)
    return coefficients / np.where(magnitudes > 0, magnitudes, 1)


def _compute_envelope(x: Floats) -> Floats:
    # The Hilbert transform delays each component by a quarter cycle: it multiplies its bin by -j.
    quadrature = fft.irfft(-1j * fft.rfft(x), x.shape[-1], overwrite_x=True)
    return np.sqrt(x**2 + quadrature**2)


def envelope(x: ArrayLike) -> Floats:
    """Compute the magnitude of the analytic signal, ``sqrt(x**2 + hilbert(x)**2)``.

    Returns
    -------
    ndarray, shaped like ``x``

    References
    ----------
    Chapter 2.

    Examples
    --------
    >>> t = np.arange(1000) / 1000
    >>> amplitude = 1 + 0.5 * np.cos(2 * np.pi * 5 * t)
    >>> np.allclose(envelope(amplitude * np.sin(2 * np.pi * 200 * t)), amplitude)
    True
    """
    return _compute_envelope(as_signal(x))


def prewhiten(x: ArrayLike) -> Floats:
    """Apply cepstral pre-whitening: give every frequency the same amplitude, and keep its phase.

    Stationary tones and resonances are suppressed. Impacts, which are encoded in the phases,
    remain. The result has an RMS of about 1. Exactly periodic impacts are suppressed too, but real
    bearings always have some slip.

    It is the inverse transform of ``X / abs(X)``, where X is the signal's spectrum.

    Returns
    -------
    ndarray, shaped like ``x``

    References
    ----------
    Chapter 2.

    Examples
    --------
    >>> from vibrolab.signal import kurtosis
    >>> x = 50 * np.sin(2 * np.pi * np.arange(4000) / 40)
    >>> x[[500, 1730, 3100]] += 1
    >>> kurtosis([x, prewhiten(x)]) > 100
    array([False,  True])
    """
    signal = as_signal(x)
    phasors = whiten_spectrum(fft.rfft(signal - signal[..., :1]))
    phasors[..., 0] = 0
    return fft.irfft(phasors, signal.shape[-1], norm="ortho")


def envelope_spectrum(
    x: ArrayLike, fs: float, *, band: Band | None = None, window: str = "rectangular"
) -> Spectrum:
    """Compute the envelope spectrum, which shows modulation frequencies regardless of the carrier.

    It is the :func:`spectrum` of ``abs(z)``, where z is the band's analytic signal.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        The signal. Its mean is removed.
    fs : float
        Sampling rate in Hz.
    band : (float, float), optional
        Demodulate only these frequencies, in Hz. The bandwidth limits the modulation frequency,
        so the spectrum then ends at about the bandwidth.
    window : str
        See :func:`spectrum`. The default is the papers', and gives the narrowest peaks; use "hann"
        or "flattop" to measure their amplitudes.

    Returns
    -------
    Spectrum

    References
    ----------
    Chapter 2.

    Examples
    --------
    >>> t = np.arange(8000) / 8000
    >>> x = (1 + 0.5 * np.cos(2 * np.pi * 107 * t)) * np.sin(2 * np.pi * 3000 * t)
    >>> print(envelope_spectrum(x, 8000, band=(2500, 3500)).peak())
    107.0
    """
    signal = as_signal(x)
    fs = check_positive(fs, "fs")
    if band is None:
        centred = signal - signal.mean(axis=-1, keepdims=True)
        return spectrum(_compute_envelope(centred), fs, window=window)
    n_samples = signal.shape[-1]
    # Shifting the band to baseband leaves its envelope unchanged, and requires fewer samples.
    coefficients = fft.rfft(signal)[..., _find_band_bins(band, n_samples, fs)]
    n_fft = fft.next_fast_len(2 * coefficients.shape[-1], real=True)
    analytic = fft.ifft(coefficients * (2 / n_samples), n_fft, norm="forward", overwrite_x=True)
    return spectrum(np.abs(analytic), fs * n_fft / n_samples, window=window)
