"""Sampling rate conversion without aliasing."""

from fractions import Fraction

from numpy.typing import ArrayLike

from vibrolab._arrays import Floats, as_signal, check_positive

_MAX_FACTOR = 20_000  # the filter has about 100 times as many taps
_RATE_TOLERANCE = 1e-6  # relative; below the clock error of any recorder
_STOPBAND_DB = 82  # the documented 80 dB, plus a margin because Kaiser's formula is approximate
_TRANSITION_FRACTION = 0.1  # of the bandwidth; a narrower transition needs a longer filter


def resample(x: ArrayLike, fs: float, new_fs: float) -> Floats:
    """Resample from ``fs`` to ``new_fs`` Hz through an anti-aliasing filter.

    The passband extends to 90% of the lower Nyquist frequency. From that Nyquist frequency upwards
    the attenuation is at least 80 dB, which prevents aliasing.

    Returns
    -------
    ndarray of shape (..., n_samples * new_fs / fs)

    References
    ----------
    ``scipy.signal.resample_poly``; chapter 2.

    Examples
    --------
    >>> import numpy as np
    >>> resample(np.ones(4800), 48000, 12000).shape
    (1200,)
    """
    from scipy.signal import firwin, kaiserord, resample_poly  # slow to import, seldom needed

    signal = as_signal(x)
    rate_ratio = check_positive(new_fs, "new_fs") / check_positive(fs, "fs")
    if rate_ratio == 1:
        return signal
    up, down = Fraction(rate_ratio).limit_denominator(_MAX_FACTOR).as_integer_ratio()
    if up > _MAX_FACTOR or abs(up / down / rate_ratio - 1) > _RATE_TOLERANCE:
        raise ValueError(f"{new_fs=:g} / {fs=:g} is not a ratio of integers up to {_MAX_FACTOR}.")
    nyquist = 1 / max(up, down)
    n_taps, beta = kaiserord(_STOPBAND_DB, _TRANSITION_FRACTION * nyquist)
    lowpass = firwin(n_taps | 1, (1 - _TRANSITION_FRACTION / 2) * nyquist, window=("kaiser", beta))
    return resample_poly(signal, up, down, axis=-1, window=lowpass, padtype="mean")
