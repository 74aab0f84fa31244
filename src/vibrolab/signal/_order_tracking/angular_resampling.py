"""Angular resampling, and the order spectra computed from it."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, as_signal, check_count, check_positive
from vibrolab.signal._envelope import Band, bandpass, envelope
from vibrolab.signal._spectrum import Spectrum, spectrum

_PASSBAND_FRACTION = 0.8  # of the new Nyquist frequency, as in a spectrum analyser
_MIN_RELATIVE_SPEED = 1 / 20  # of the mean; the grid must resolve the slowest revolution
_HANN_BANDWIDTH_BINS = 1.5  # the summed power of a tone's three bins over its squared amplitude


def resample_by_angle(x: ArrayLike, angle: ArrayLike, per_turn: int | None = None) -> Floats:
    """Resample a signal at uniform increments of shaft angle instead of time.

    Sample j of revolution i is x(t) at the time when ``angle(t) = i + j / per_turn``. Orders up to
    ``0.4 * per_turn`` keep their amplitude. Those above ``per_turn / 2`` are removed.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        The signal.
    angle : array_like of shape (n_samples,)
        In revolutions; see :func:`angle_from_tacho`.
    per_turn : int, optional
        Samples per revolution. The default is that of the slowest revolution, which is lossless.

    Returns
    -------
    ndarray of shape (..., n_revolutions, per_turn)
        One row per complete revolution. Each starts at an integer angle.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> angle = np.linspace(1, 2, 1000) ** 2
    >>> resample_by_angle(np.cos(2 * np.pi * angle), angle, per_turn=64)[1, ::16].round(2) + 0
    array([ 1.,  0., -1.,  0.])
    """
    # Deferred, so that constant-speed analysis does not import numba.
    from vibrolab.signal._order_tracking.sinc_interpolation import decimate, interpolate_sinc

    signal = as_signal(x)
    angles = as_signal(angle, "angle")
    if angles.shape != signal.shape[-1:]:
        raise ValueError(f"angle has shape {angles.shape}, but x has shape {signal.shape}.")
    start_angle = int(np.ceil(angles[0]))
    n_revolutions = int(angles[-1]) - start_angle
    steps = np.diff(angles)
    if len(steps) and steps.min() <= _MIN_RELATIVE_SPEED * abs(steps.mean()):
        raise ValueError(f"The shaft stops near sample {steps.argmin()}; angle must keep rising.")
    if n_revolutions < 1:
        raise ValueError(f"angle spans {angles[0]:g} to {angles[-1]:g}: no complete revolution.")
    if steps.max() > 1:
        raise ValueError(f"angle rises by {steps.max():.3g} per sample; it must be in revolutions.")
    lossless_per_turn = int(np.ceil(1 / steps.min()))
    per_turn = lossless_per_turn if per_turn is None else check_count(per_turn, "per_turn")
    # Interpolate on a grid that is fine enough to prevent aliasing, then decimate to per_turn.
    factor = int(np.ceil(lossless_per_turn / per_turn))
    grid = start_angle + np.arange(n_revolutions * per_turn * factor) / (per_turn * factor)
    positions = np.interp(grid, angles, np.arange(len(angles), dtype=float))
    rows = [
        decimate(interpolate_sinc(row, positions), factor, _PASSBAND_FRACTION)
        for row in signal.reshape(-1, len(angles))
    ]
    return np.reshape(rows, (*signal.shape[:-1], n_revolutions, per_turn))


def _resample_to_max_order(
    x: ArrayLike, angle: ArrayLike, max_order: float | None, turns: int | None, min_turns: int = 1
) -> tuple[Floats, int]:
    """Return the angle-resampled revolutions, concatenated, and the samples per revolution."""
    per_turn = None
    if max_order is not None:
        per_turn = int(np.ceil(2 * check_positive(max_order, "max_order") / _PASSBAND_FRACTION))
    revolutions = resample_by_angle(x, angle, per_turn)
    if turns is not None and check_count(turns, "turns", min_turns) > revolutions.shape[-2]:
        raise ValueError(f"{turns=}, but x has only {revolutions.shape[-2]} revolutions.")
    return revolutions.reshape(*revolutions.shape[:-2], -1), revolutions.shape[-1]


def _truncate_spectrum(full_spectrum: Spectrum, max_order: float | None) -> Spectrum:
    in_range = full_spectrum.frequencies <= (max_order or np.inf)
    return Spectrum(full_spectrum.frequencies[in_range], full_spectrum.amplitudes[..., in_range])


def order_spectrum(
    x: ArrayLike, angle: ArrayLike, *, max_order: float | None = None, turns: int | None = None
) -> Spectrum:
    """Resample a signal by angle and compute its Hann-windowed :func:`spectrum`.

    ``A * cos(2 * pi * k * angle)`` gives a peak of amplitude A at order k, at any speed.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        The signal.
    angle : array_like of shape (n_samples,)
        In revolutions; see :func:`angle_from_tacho`.
    max_order : float, optional
        The highest order in the spectrum.
    turns : int, optional
        Revolutions per averaged frame; the bin spacing is then ``1 / turns``. By default, the
        whole signal is one frame.

    Returns
    -------
    Spectrum
        Its ``frequencies`` are orders: cycles per revolution.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> angle = 10 * np.linspace(1, 2, 4000) ** 2
    >>> print(order_spectrum(np.cos(2 * np.pi * 3 * angle), angle).peak().round(2))
    3.0
    """
    resampled, per_turn = _resample_to_max_order(x, angle, max_order, turns)
    resolution = None if turns is None else 1 / turns
    return _truncate_spectrum(spectrum(resampled, per_turn, resolution=resolution), max_order)


def envelope_order_spectrum(
    x: ArrayLike, fs: float, angle: ArrayLike, *, band: Band, max_order: float = 24
) -> Spectrum:
    """Compute the :func:`order_spectrum` of the :func:`envelope` of ``band``, which is in Hz.

    A housing resonates at a fixed frequency, so the band is filtered in the time domain. The
    impacts are locked to the shaft, so their repetition rate is measured in the angle domain.

    Returns
    -------
    Spectrum
        Its ``frequencies`` are orders, up to ``max_order``.

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> angle = 10 * np.linspace(1, 2, 8000) ** 2
    >>> x = (2 + np.cos(2 * np.pi * 3.5 * angle)) * np.sin(2.0 * np.arange(8000))
    >>> print(envelope_order_spectrum(x, 8000, angle, band=(2000, 3000)).peak().round(1))
    3.5
    """
    return order_spectrum(envelope(bandpass(x, fs, band)), angle, max_order=max_order)


class OrderMap(NamedTuple):
    """An order spectrum for each short frame of a run.

    Attributes
    ----------
    rpm : ndarray of shape (n_frames,)
        Each frame's mean speed.
    orders : ndarray of shape (n_bins,)
        Cycles per revolution.
    amplitudes : ndarray of shape (..., n_frames, n_bins)
        In the unit of the signal.

    Examples
    --------
    >>> angle = 30 * np.linspace(1, 2, 8000) ** 2
    >>> result = order_map(3 * np.cos(2 * np.pi * 2.3 * angle), 4000, angle)
    >>> result.track(2.3)[:3].round(1)
    array([3., 3., 3.])
    """

    rpm: Floats
    orders: Floats
    amplitudes: Floats

    def track(self, order: float) -> Floats:
        """Return the amplitude of ``order`` in each frame, from the power of its 3 nearest bins."""
        if not self.orders[1] <= order <= self.orders[-2]:
            raise ValueError(f"{order=:g} is outside {self.orders[1]:g} to {self.orders[-2]:g}.")
        nearest_bin = round(order / self.orders[1])
        power = self.amplitudes[..., nearest_bin - 1 : nearest_bin + 2] ** 2
        return np.sqrt(power.sum(axis=-1) / _HANN_BANDWIDTH_BINS)


def order_map(
    x: ArrayLike, fs: float, angle: ArrayLike, *, max_order: float = 20, turns: int = 8
) -> OrderMap:
    """Compute the :func:`order_spectrum` of frames of ``turns`` revolutions, with 50% overlap.

    Returns
    -------
    OrderMap

    References
    ----------
    Chapter 15.

    Examples
    --------
    >>> angle = np.arange(4001) / 200
    >>> order_map(np.sin(np.arange(4001)), 4000, angle).rpm.round()
    array([1200., 1200., 1200., 1200.])
    """
    resampled, per_turn = _resample_to_max_order(x, angle, max_order, turns, min_turns=2)
    hop = turns // 2
    frames = sliding_window_view(resampled, turns * per_turn, axis=-1)[..., :: hop * per_turn, :]
    angles = np.asarray(angle, float)
    start_angles = np.ceil(angles[0]) + hop * np.arange(frames.shape[-2])
    starts, stops = np.interp([start_angles, start_angles + turns], angles, np.arange(len(angles)))
    rpm = 60 * turns * check_positive(fs, "fs") / (stops - starts)
    return OrderMap(rpm, *_truncate_spectrum(spectrum(frames, per_turn), max_order))
