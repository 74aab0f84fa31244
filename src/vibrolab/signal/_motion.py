"""Conversion between acceleration, velocity and displacement."""

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import Floats, as_signal, check_positive
from vibrolab.signal._spectrum import density
from vibrolab.signal._units import UNITS, check_unit

_DERIVATIVES = {"displacement": 0, "velocity": 1, "acceleration": 2}
_DRIFT_DEGREE = 3  # a cubic fits a sensor's settling, but not four cycles of a sine
_DRIFT_BLOCKS = 2000  # the cubic is fitted to about this many block means, at any signal length
_MIN_CYCLES = 4  # of a band's lowest frequency; fewer are indistinguishable from drift
_FRAME_CYCLES = 40  # of that frequency, which makes the band edge accurate to a few percent


def _get_conversion(unit: str, to: str) -> tuple[int, float]:
    """Return the number of differentiations from ``unit`` to ``to``, and the scale factor."""
    names = [check_unit(unit), check_unit(to)]
    if not set(names) <= UNITS.keys():
        raise ValueError(f"Cannot convert {unit} to {to}: divide volts by the sensitivity first.")
    source, target = (UNITS[name] for name in names)
    return _DERIVATIVES[target.quantity] - _DERIVATIVES[source.quantity], source.size / target.size


def compute_conversion_gain(frequencies: Floats, unit: str, to: str) -> Floats:
    """Return the factor that converts a tone's amplitude from ``unit`` to ``to``; 0 at 0 Hz."""
    n_derivatives, scale = _get_conversion(unit, to)
    omega = 2 * np.pi * frequencies
    return scale * np.power(omega, n_derivatives, out=np.zeros(omega.shape), where=omega > 0)


def remove_drift(x: Floats) -> Floats:
    """Subtract a least-squares cubic. The ends are down-weighted, or tones would bias the fit."""
    n_samples = x.shape[-1]
    block_size = max(1, n_samples // _DRIFT_BLOCKS)
    n_blocks = n_samples // block_size
    means = x[..., : n_blocks * block_size].reshape(-1, n_blocks, block_size).mean(axis=-1)
    time = np.linspace(-1, 1, n_samples)
    centres = time[: n_blocks * block_size].reshape(n_blocks, block_size).mean(axis=-1)
    weights = np.sin(np.pi * (np.arange(n_blocks) + 0.5) / n_blocks)
    cubics = polynomial.polyfit(centres, means.T, min(_DRIFT_DEGREE, n_samples - 1), w=weights)
    drift = np.zeros((len(means), n_samples))
    for coefficients in cubics[::-1]:  # Horner's method
        drift *= time
        drift += coefficients[:, None]
    return x - drift.reshape(x.shape)


def _differentiate(x: Floats, fs: float) -> Floats:
    """Differentiate ``x`` as a ramp plus a sine series: each sin(w t) becomes w cos(w t)."""
    n_samples = x.shape[-1]
    ramp = np.linspace(x[..., 0], x[..., -1], n_samples, axis=-1)
    slope = fs * (ramp[..., 1:2] - ramp[..., :1])
    omega = np.pi * fs * np.arange(n_samples) / (n_samples - 1)
    sines = np.zeros(x.shape)
    sines[..., 1:-1] = fft.dst((x - ramp)[..., 1:-1], type=1)
    return slope + fft.idct(omega * sines, type=1)


def _integrate(x: Floats, fs: float, cutoff_hz: float) -> Floats:
    """Integrate ``x`` as a cosine series, cos(w t) to sin(w t) / w, then high-pass filter it."""
    n_samples = x.shape[-1]
    frequencies = np.arange(n_samples) * fs / (2 * n_samples)
    cosines = fft.dct(remove_drift(x))
    integral = fft.idst(cosines[..., 1:] / (2 * np.pi * frequencies[1:]), n=n_samples)
    transition = (2 * frequencies / cutoff_hz - 1).clip(0, 1)
    return fft.idct(fft.dct(remove_drift(integral)) * np.sin(np.pi / 2 * transition) ** 2)


def convert(x: ArrayLike, fs: float, unit: str, to: str, *, low: float = 2.0) -> Floats:
    """Convert a signal to another unit, integrating or differentiating if the quantity differs.

    Integration divides each component's amplitude by ``w = 2 pi f``, and differentiation multiplies
    it. Since 1 / w is unbounded, gravity and drift are removed before each integration, and
    frequencies below ``low`` after it.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        The signal.
    fs : float
        Sampling rate in Hz.
    unit : str
        The unit of ``x``, such as "g", "mg", "m/s2", "mm/s", "in/s", "um" or "mil".
    to : str
        The unit of the result.
    low : float
        The lowest frequency that integration leaves unattenuated, in Hz; frequencies below
        ``low / 2`` are removed. An integral is less accurate within about ``2 / low`` seconds of
        its ends.

    Returns
    -------
    ndarray, shaped like ``x``

    References
    ----------
    Chapter 13.

    Examples
    --------
    >>> x = 1 + 0.1 * np.sin(2 * np.pi * 50 * np.arange(4000) / 2000)  # with gravity
    >>> print(convert(x, 2000, "g", "mm/s")[1000:3000].max().round(2))
    3.12
    """
    signal = as_signal(x)
    n_derivatives, scale = _get_conversion(unit, to)
    fs = check_positive(fs, "fs")
    low = check_positive(low, "low")
    if n_derivatives and signal.shape[-1] <= _DRIFT_DEGREE:
        raise ValueError(f"x has {signal.shape[-1]} samples, too few to convert {unit} to {to}.")
    for _ in range(n_derivatives):
        signal = _differentiate(signal, fs)
    for _ in range(-n_derivatives):
        signal = _integrate(signal, fs, low)
    return scale * signal


def velocity_rms(
    x: ArrayLike, fs: float, unit: str, *, band: tuple[float, float] = (10, 1000)
) -> Floats:
    """Compute the RMS velocity within ``band``, in mm/s: the standard measure of severity.

    For an acceleration with the power spectral density P, it is
    ``sqrt(sum(P(f) / (2 pi f)**2 * df))`` over the band. Gravity and drift lie below the band, and
    so are excluded.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        An acceleration, velocity or displacement, of at least four cycles of the band's low edge.
    fs : float
        Sampling rate in Hz: at least twice the band's high edge.
    unit : str
        The unit of ``x``; see :func:`convert`.
    band : (float, float)
        The low and high edges, in Hz.

    Returns
    -------
    ndarray of shape ``x.shape[:-1]``

    References
    ----------
    The band is that of ISO 20816-3, as commonly quoted. Chapter 13.

    Examples
    --------
    >>> x = 0.1 * np.sin(2 * np.pi * 50 * np.arange(4000) / 2000)
    >>> print(velocity_rms(x, 2000, "g").round(2))
    2.21
    """
    signal = as_signal(x)
    duration_s = signal.shape[-1] / check_positive(fs, "fs")
    low, high = band
    if not 0 < low < high <= fs / 2:
        raise ValueError(f"The band {low:g}-{high:g} Hz needs 0 < low < high <= {fs / 2:g} Hz.")
    if duration_s * low < _MIN_CYCLES - 1e-6:
        raise ValueError(
            f"The signal lasts {duration_s:.3g} s, too short for a band from {low:g} Hz, which "
            f"needs {_MIN_CYCLES / low:.3g} s."
        )
    resolution = max(1 / duration_s, low / _FRAME_CYCLES)
    psd = density(remove_drift(signal), fs, resolution=resolution, overlap=0.75)
    gain = compute_conversion_gain(psd.frequencies, unit, "mm/s")
    velocity_psd = psd._replace(power=psd.power * gain**2)
    return velocity_psd.rms(low - resolution / 2, high)
