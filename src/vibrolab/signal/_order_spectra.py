"""Squared-envelope spectra of a bank of bands, on an axis of shaft orders.

Bands and bins are defined in shaft orders and every spectrum is divided by its noise floor, so the
result does not depend on the signal's scale, its sampling rate or the machine's speed.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from vibrolab._arrays import Array, Floats, as_signal, check_positive, safe_divide
from vibrolab.signal._envelope import taper_ends, whiten_spectrum

_BANDWIDTHS_ORDERS = (50, 100, 200, 400)  # each spans several harmonics of the highest fault order
_MIN_POWER_FRACTION = 1e-7  # a band with less of the total power contains only rounding error
_FLOOR_WIDTH_ORDERS = 2  # over which the noise floor is assumed to be flat
# Of the signal at each end. Without a taper, whitening amplifies spectral leakage into impulses.
_TAPER_FRACTION = 0.03
_OVERSAMPLING = 2  # zero-padding factor, so that no peak is lost between two bins
RELATIVE_PEAK_HALF_WIDTH = 0.004  # of a peak broadened by random slip, relative to its frequency
_MIN_FLOOR_BINS = 8  # so that a single peak cannot set the median
_MIN_POWER = 1e-12  # a smaller squared depth is single-precision rounding error
_DUTY_CYCLE_BLOCKS = 32  # time blocks in which a band's power is measured
_NOISE_MEAN = 1 / np.log(2)  # the mean power of noise, in units of its median


@dataclass(frozen=True, eq=False)
class OrderSpectra:
    """The result of :func:`order_spectra`.

    Attributes
    ----------
    orders : ndarray of shape (n_bins,)
        Frequencies, as multiples of the shaft speed.
    bands : ndarray of shape (n_bands, 2)
        The edges of each band, in Hz.
    rms : ndarray of shape (n_bands,)
        The signal's RMS within each band, before any pre-whitening.
    prominence : ndarray of shape (n_bands, n_bins)
        Each bin's power divided by the local median power. Noise gives about 1.
    depth : ndarray of shape (n_bands, n_bins)
        Modulation depth: each bin's amplitude divided by the squared envelope's mean. It is 2 for
        isolated short impacts, and near 0 for stationary noise.

    Examples
    --------
    >>> spectra = order_spectra(np.random.default_rng(0).normal(size=12000), 12000, 1800)
    >>> spectra.bands[0].round(-1), spectra.at(spectra.depth, [3.58, 7.17]).shape
    (array([   0., 1500.]), (11, 2))
    """

    orders: Floats
    bands: Floats
    rms: Floats
    prominence: Floats
    depth: Floats

    def at(self, values: Floats, orders: ArrayLike) -> Floats:
        """Return ``values`` at the bins nearest to ``orders``, clipped to the last bin."""
        bins = np.rint(np.asarray(orders) / self.orders[1]).astype(np.intp)
        return values.take(bins, axis=-1, mode="clip")

    @property
    def resolution(self) -> float:
        """The minimum separation, in orders, at which two peaks are resolved."""
        return float(_OVERSAMPLING * self.orders[1])

    @cached_property
    def _cumulative_excess(self) -> Floats:
        """Cumulative sums of the power above the noise: relative to the noise, and absolute."""
        excess = self.prominence / _NOISE_MEAN - 1
        noise_power = _NOISE_MEAN * self.depth**2 / np.maximum(self.prominence, _MIN_POWER)
        sums = np.zeros((2, len(self.bands), len(self.orders) + 1))
        np.cumsum([excess, excess * noise_power], axis=-1, dtype=float, out=sums[..., 1:])
        return sums

    def truncate(self, max_order: float) -> OrderSpectra:
        """Return the spectra up to ``max_order``, on which :meth:`around` is faster."""
        bins = np.s_[..., : max(2, self.orders.searchsorted(max_order) + 1)]
        return replace(
            self, orders=self.orders[bins], prominence=self.prominence[bins], depth=self.depth[bins]
        )

    def around(self, orders: ArrayLike) -> tuple[Floats, Floats]:
        """Sum the power above the noise floor within the peak width of ``orders``, in every band.

        Returns its significance, in standard deviations of the noise, and its modulation depth.
        """
        centres = np.asarray(orders) / self.orders[1]
        half_width = np.maximum(1, RELATIVE_PEAK_HALF_WIDTH * centres).astype(int)
        start = (np.rint(centres).astype(int) - half_width).clip(0, len(self.orders))
        stop = (np.rint(centres).astype(int) + half_width + 1).clip(0, len(self.orders))
        excess, power = self._cumulative_excess[..., stop] - self._cumulative_excess[..., start]
        significance = excess / np.sqrt(_OVERSAMPLING * (2 * half_width + 1))
        return significance, np.sqrt(power.clip(0) / _OVERSAMPLING)


def _count_occupied_bins(spectrum: Array) -> int:
    """Count the bins up to the last with significant power; upsampling adds empty ones above."""
    # Second differences apply a Hann window, which suppresses leakage from the signal's ends.
    tail_power = (np.abs(np.diff(np.pad(spectrum, 1), 2)) ** 2)[::-1].cumsum()
    return len(spectrum) - int(np.searchsorted(tail_power, _MIN_POWER_FRACTION * tail_power[-1]))


def estimate_noise_floor(spectra: Floats, block_size: int) -> Floats:
    """Interpolate linearly between the medians of consecutive blocks of ``block_size`` bins."""
    n_blocks = max(1, spectra.shape[1] // block_size)
    blocks = spectra[:, : n_blocks * block_size].reshape(len(spectra), n_blocks, -1)
    medians = np.partition(blocks, blocks.shape[2] // 2)[..., blocks.shape[2] // 2]
    position = (np.arange(spectra.shape[1]) / block_size - 0.5).clip(0, n_blocks - 1)
    left = position.astype(int)
    right = np.minimum(left + 1, n_blocks - 1)
    return medians[:, left] + (position - left) * (medians[:, right] - medians[:, left])


def _estimate_duty_cycle(squared_envelopes: Floats) -> Floats:
    """Return the fraction of time that each band is active: 1 for constant power."""
    n_blocks = min(_DUTY_CYCLE_BLOCKS, squared_envelopes.shape[1])
    blocks = np.array_split(squared_envelopes, n_blocks, axis=1)
    power = np.array([block.mean(axis=1) for block in blocks])
    return safe_divide(power.mean(axis=0) ** 2, np.mean(power**2, axis=0))


def _compute_squared_envelopes(bands: Array, n_bins: int, *, trim: bool) -> tuple[Floats, int]:
    """Return each band's squared envelope and its full length. ``trim`` drops the tapered ends."""
    # Long enough that squaring aliases nothing into the n_bins output bins.
    length = fft.next_fast_len(bands.shape[1] + n_bins // _OVERSAMPLING + 1)
    analytic = fft.ifft(bands.astype(np.complex64), length, overwrite_x=True)
    squared = analytic.real**2 + analytic.imag**2
    n_trimmed = int(_TAPER_FRACTION * length) if trim else 0
    return squared[:, n_trimmed : length - n_trimmed], length


def _compute_modulation_depth(squared_envelopes: Floats, length: int, n_bins: int) -> Floats:
    """Return the amplitude spectrum of each squared envelope, divided by that envelope's mean."""
    mean = squared_envelopes.mean(axis=1, keepdims=True)
    relative = (squared_envelopes - mean) / np.where(mean > 0, mean, 1)
    return np.abs(fft.fft(relative, _OVERSAMPLING * length)[:, :n_bins]) * (2 / relative.shape[1])


def order_spectra(
    x: ArrayLike,
    fs: float,
    rpm: float,
    *,
    prewhiten: bool = False,
    max_order: float = 24,
    steady: bool = True,
) -> OrderSpectra:
    """Compute the squared-envelope spectrum of each band in a bank of overlapping bands.

    The bands are 50, 100, 200 and 400 shaft orders wide, overlap by 50%, and cover the signal's
    occupied bandwidth. One of them matches a bearing's resonance, whatever its frequency.

    Parameters
    ----------
    x : array_like of shape (n_samples,)
        One signal, at constant speed.
    fs : float
        Sampling rate in Hz.
    rpm : float
        Shaft speed.
    prewhiten : bool
        Apply :func:`prewhiten` first.
    max_order : float
        The highest order in the spectra.
    steady : bool
        False for a signal that was resampled by angle. Resonances then sweep through the bands, and
        noise that occupies a band only briefly causes spurious peaks. So each band's prominence
        above the noise is scaled by the square root of its duty cycle.

    Returns
    -------
    OrderSpectra
        With e the band's envelope, the depth at the order o is ``2 * abs(mean(e**2 * exp(-2j * pi
        * o * angle))) / mean(e**2)``, with the angle in revolutions.

    References
    ----------
    Chapter 11.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> spectra = order_spectra(simulate_bearing("outer").samples[0], 12000, 1800, max_order=5)
    >>> print(spectra.orders[spectra.prominence.mean(axis=0).argmax()].round(1))
    3.6
    """
    signal = as_signal(x)
    if signal.ndim != 1:
        raise ValueError(f"x must be one signal, not of shape {signal.shape}.")
    duration_s = signal.size / check_positive(fs, "fs")
    n_revolutions = check_positive(rpm, "rpm") / 60 * signal.size / fs  # also FFT bins per order
    n_bins = max(2, int(check_positive(max_order, "max_order") * n_revolutions * _OVERSAMPLING))
    scaled = safe_divide(signal - signal[0], np.ptp(signal))
    n_fft = max(2, signal.size)
    spectrum = fft.rfft(scaled, n_fft)[1:]
    power = spectrum.real**2 + spectrum.imag**2
    n_occupied = max(1, _count_occupied_bins(spectrum))
    if prewhiten:
        spectrum = whiten_spectrum(fft.rfft(taper_ends(scaled, _TAPER_FRACTION), n_fft)[1:])

    results = []
    for width_orders in _BANDWIDTHS_ORDERS:
        width = min(max(1, round(width_orders * n_revolutions)), n_occupied)
        n_bands = round(2 * (n_occupied - width) / width) + 1
        starts = np.linspace(0, n_occupied - width, n_bands).astype(int)
        indices = starts[:, None] + np.arange(width)
        bin_power = power[indices]
        squared, length = _compute_squared_envelopes(spectrum[indices], n_bins, trim=prewhiten)
        # Whitening equalises all bins, so the median bin then determines whether a band is empty.
        middle = width // 2
        level = np.partition(bin_power, middle)[:, middle] if prewhiten else bin_power.mean(axis=1)
        depth = _compute_modulation_depth(squared, length, n_bins)
        depth[width * level <= _MIN_POWER_FRACTION * power.sum()] = 0
        edges_hz = np.column_stack([starts + 1, starts + width]) / duration_s
        duty_cycle = np.ones(n_bands) if steady else _estimate_duty_cycle(squared)
        results.append((edges_hz, bin_power.sum(axis=1), depth, duty_cycle))
        if width == n_occupied:
            break
    bands, band_power, depth, duty_cycle = map(np.concatenate, zip(*results, strict=True))

    floor_bins = max(_MIN_FLOOR_BINS, round(_FLOOR_WIDTH_ORDERS * n_revolutions * _OVERSAMPLING))
    prominence = depth**2 / np.maximum(estimate_noise_floor(depth**2, floor_bins), _MIN_POWER)
    if not steady:
        prominence = _NOISE_MEAN + (prominence - _NOISE_MEAN) * np.sqrt(duty_cycle)[:, None]
    orders = np.arange(n_bins) / (n_revolutions * _OVERSAMPLING)
    rms = np.ptp(signal) * np.sqrt(2 * band_power) / signal.size
    return OrderSpectra(orders, bands, rms, prominence, depth)
