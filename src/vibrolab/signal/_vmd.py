"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014).

The published algorithm mirrors the signal and updates complex spectra. The spectrum of a mirrored
signal is its cosine transform (DCT-II) times a fixed phase, and each update multiplies it by a real
gain, so the same iteration runs here on the N real cosine coefficients.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import fft

from vibrolab._arrays import (
    Array,
    Floats,
    Ints,
    as_signal,
    check_choice,
    check_count,
    check_positive,
    map_blocks,
)
from vibrolab._kernel import kernel
from vibrolab.signal._moments import kurtosis

# At a mode's centre, each iteration scales lambda by 1 - tau / 2, which is -1 or less for tau >= 4.
_UNSTABLE_TAU = 4.0
# By precision: a mode with less than this fraction of the signal's power is rounding error.
_MIN_RELATIVE_POWER = {"float64": 1e-20, "float32": 1e-12}


@dataclass(frozen=True, eq=False)
class VMDResult:
    """The result of :func:`vmd`. Leading axes are those of the input.

    Attributes
    ----------
    modes : ndarray of shape (..., n_modes, n_samples)
        The modes, lowest centre frequency first.
    centers : ndarray of shape (..., n_modes)
        Centre frequencies, ascending: in Hz if ``fs`` was given, else in cycles per sample.
    n_iter : int, or ndarray of shape (...)
        The number of iterations. Each updates every mode once.
    converged : bool, or ndarray of shape (...)
        Whether ``tol`` was met within ``max_iter`` iterations.
    """

    modes: Floats
    centers: Floats
    n_iter: Array
    converged: Array


@kernel
def _update_mode(
    mode: Floats, residual: Floats, frequency: Floats, center: float, alpha: float
) -> tuple[float, float, float]:
    """Update one mode in place. Return the sums of u**2, f * u**2 and the squared change.

    It is compiled, which is why it is a plain loop over the coefficients. Its scalars take the
    mode's dtype, or numba would promote single precision to double.
    """
    real: Any = mode.dtype.type
    one = real(1)
    center = real(center)
    alpha = real(alpha)
    power = moment = change = real(0)
    for j in range(mode.size):
        r_k = residual[j] + mode[j]  # the residual with this mode added back
        u_k = r_k / (one + alpha * (frequency[j] - center) ** 2)  # chapter 4's (1)
        power += u_k * u_k
        moment += frequency[j] * u_k * u_k
        change += (u_k - mode[j]) ** 2
        residual[j] = r_k - u_k
        mode[j] = u_k
    return power, moment, change


@kernel
def _run_admm(
    residual: Floats,
    modes: Floats,
    centers: Floats,
    alpha: float,
    tau: float,
    dc: bool,
    tol: float,
    max_iter: int,
    min_relative_power: float,
) -> tuple[int, bool]:
    """Update ``modes`` and ``centers`` in place. The residual is x - sum(modes) + lambda / 2."""
    min_power = 0.0
    frequency = np.empty(residual.size, residual.dtype)
    for j in range(residual.size):
        min_power += min_relative_power * residual[j] ** 2
        frequency[j] = j / (2 * residual.size)
    half_lambda = np.zeros(residual.size if tau > 0 else 0)
    for iteration in range(1, max_iter + 1):
        relative_change = 0.0
        for k in range(len(modes)):
            power, moment, change = _update_mode(modes[k], residual, frequency, centers[k], alpha)
            if power > min_power:
                relative_change += change / power
                if k > 0 or not dc:
                    centers[k] = moment / power  # chapter 4's (2)
        # The multiplier's step, lambda += tau * (x - sum(modes)). With tau = 0 the loop is empty.
        for j in range(half_lambda.size):
            reconstruction_error = residual[j] - half_lambda[j]  # x - sum(modes)
            half_lambda[j] += tau / 2 * reconstruction_error
            residual[j] = reconstruction_error + half_lambda[j]
        if relative_change < tol:
            return iteration, True
    return max_iter, False


def _init_centers(
    init: str | ArrayLike, n_modes: int, n_samples: int, fs: float, seed: int | None
) -> Floats:
    """Return the initial centre frequencies, in cycles per sample."""
    if isinstance(init, str):
        check_choice(init, "init", ["uniform", "zero", "random"])
        if init == "random":
            exponents = np.random.default_rng(seed).random(n_modes)
            # Log-uniform, between one cycle per signal and the Nyquist frequency.
            return np.sort(0.5 * (2 / max(n_samples, 2)) ** exponents)
        return np.arange(n_modes) * (0.5 / n_modes if init == "uniform" else 0.0)
    centers = as_signal(init, "init") / fs
    if centers.shape != (n_modes,) or centers.min() < 0 or centers.max() > 0.5:
        raise ValueError(f"init must be {n_modes} frequencies from 0 to {fs / 2:g}, not {init}.")
    return np.sort(centers)


def vmd(
    x: ArrayLike,
    n_modes: int,
    *,
    alpha: float = 2000,
    tau: float = 0,
    tol: float = 1e-9,
    max_iter: int = 500,
    fs: float = 1.0,
    init: Literal["uniform", "zero", "random"] | ArrayLike = "uniform",
    dc: bool = False,
    random_state: int | None = 0,
    dtype: DTypeLike = np.float64,
    n_jobs: int | None = -1,
) -> VMDResult:
    """Decompose a signal into ``n_modes`` narrow-band intrinsic mode functions (modes).

    Each iteration updates every mode's spectrum ``u_k = r_k / (1 + alpha * (f - f_k)**2)``, where
    r_k is the signal minus the other modes. It then updates the centre frequency,
    ``f_k = sum(f * u_k**2) / sum(u_k**2)``.

    Parameters
    ----------
    x : array_like of shape (..., n_samples)
        One signal or a batch, of any length. Each is decomposed independently.
    n_modes : int
        The number of modes, K.
    alpha : float
        Bandwidth penalty, as in vmdpy: a mode's gain is ``1 / (1 + alpha * (f - center)**2)``
        with frequencies in cycles per sample. Larger values give narrower modes.
    tau : float
        Step size of the Lagrange multiplier, below 4. With 0 the modes may leave a noise residual;
        above 0 they are constrained to sum to ``x``.
    tol : float
        Stop once the modes' relative squared changes in one iteration sum to less than this.
        It does not depend on the scale of ``x``. With 0, all ``max_iter`` iterations run.
    max_iter : int
        The maximum number of iterations.
    fs : float
        Sampling rate in Hz. It only sets the unit of ``centers`` and ``init``.
    init : {"uniform", "zero", "random"} or array_like
        Initial centres: evenly spaced, all at 0, log-uniform, or these frequencies.
    dc : bool
        Fix the first mode at frequency 0, to capture offset and drift.
    random_state : int or None
        Seed for ``init="random"``.
    dtype : {numpy.float64, numpy.float32}
        Precision of the iteration. Single precision is about twice as fast, and changes the modes
        by about one part in 100,000. They are returned in double precision either way.
    n_jobs : int
        Number of threads for a batch; -1 uses every core.

    Returns
    -------
    VMDResult

    References
    ----------
    Dragomiretskiy and Zosso, "Variational mode decomposition", IEEE Transactions on Signal
    Processing 62(3), 2014.

    Examples
    --------
    >>> t = np.arange(1000) / 1000
    >>> x = np.cos(2 * np.pi * 50 * t) + 0.5 * np.cos(2 * np.pi * 210 * t)
    >>> vmd(x, 2, fs=1000).centers.round()
    array([ 50., 210.])
    """
    signal = as_signal(x)
    n_modes = check_count(n_modes, "n_modes")
    max_iter = check_count(max_iter, "max_iter")
    alpha = check_positive(alpha, "alpha")
    fs = check_positive(fs, "fs")
    tau = check_positive(tau, "tau", zero=True)
    tol = check_positive(tol, "tol", zero=True)
    precision = check_choice(np.dtype(dtype).name, "dtype", _MIN_RELATIVE_POWER)
    power_floor = _MIN_RELATIVE_POWER[precision]
    if tau >= _UNSTABLE_TAU:
        raise ValueError(f"tau must be below {_UNSTABLE_TAU:g}, or the modes diverge; not {tau:g}.")
    *batch, n_samples = signal.shape
    rows = signal.reshape(-1, n_samples)
    modes = np.empty((len(rows), n_modes, n_samples))
    centers = np.tile(_init_centers(init, n_modes, n_samples, fs, random_state), (len(rows), 1))
    if dc:
        centers[:, 0] = 0
    n_iter = np.zeros(len(rows), int)
    converged = np.zeros(len(rows), bool)

    def decompose_block(block: slice) -> None:
        scale = np.abs(rows[block]).max(axis=-1, keepdims=True)  # prevents overflow and underflow
        scaled = rows[block] / np.where(scale > 0, scale, 1)
        residuals = fft.dct(scaled, overwrite_x=True).astype(precision, copy=False)
        spectra = np.zeros(modes[block].shape, precision)  # of the modes
        for i, residual, spectrum in zip(count(block.start), residuals, spectra):
            n_iter[i], converged[i] = _run_admm(
                residual, spectrum, centers[i], alpha, tau, bool(dc), tol, max_iter, power_floor
            )
            ascending = np.argsort(centers[i], kind="stable")
            spectrum[:] = spectrum[ascending]
            centers[i] = centers[i, ascending]
        np.multiply(fft.idct(spectra, overwrite_x=True), scale[..., None], out=modes[block])

    map_blocks(decompose_block, len(rows), n_modes * n_samples, n_jobs)
    return VMDResult(
        modes.reshape(*batch, n_modes, n_samples),
        fs * centers.reshape(*batch, n_modes),
        n_iter.reshape(batch)[()],  # a scalar, for one signal
        converged.reshape(batch)[()],
    )


@dataclass(frozen=True, eq=False)
class ModeCount:
    """The result of :func:`choose_n_modes`.

    Attributes
    ----------
    n_modes : int
        The candidate whose most impulsive mode has the highest kurtosis.
    candidates : ndarray
        The values of K that were evaluated.
    kurtosis : ndarray
        The largest mode kurtosis for each candidate.
    """

    n_modes: int
    candidates: Ints
    kurtosis: Floats


def choose_n_modes(
    x: ArrayLike, candidates: Iterable[int] = range(2, 9), *, alpha: float = 2000, trim: int = 0
) -> ModeCount:
    """Choose the number of modes, K, that maximises the largest mode kurtosis of one signal.

    As published, it uses the whole of each mode. ``trim`` excludes that many samples at each
    end, where mirror extension can cause a spike.

    Returns
    -------
    ModeCount

    References
    ----------
    Tong, Hu, Jia and Xu (2019); chapter 4.

    Examples
    --------
    The first mode captures the tone, so a second mode is needed to isolate the impulses.

    >>> x = np.sin(0.2 * np.arange(2000))
    >>> x[100::400] += 5
    >>> choose_n_modes(x, [1, 2]).n_modes
    2
    """
    signal = as_signal(x)
    counts = np.array(list(candidates))
    if signal.ndim != 1 or not counts.size:
        raise ValueError(f"x must be 1-D and candidates non-empty: {signal.shape}, {counts}.")
    if 2 * check_count(trim, "trim", minimum=0) >= len(signal):
        raise ValueError(f"trim={trim} would leave none of the {len(signal)} samples.")
    interior = slice(trim, len(signal) - trim)
    scores = [kurtosis(vmd(signal, k, alpha=alpha).modes[:, interior]).max() for k in counts]
    return ModeCount(int(counts[np.argmax(scores)]), counts, np.array(scores))
