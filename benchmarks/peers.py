"""Reference implementations with other libraries, written as their documentation recommends."""

import antropy
import numpy as np
import pywt
import scipy.fft
import scipy.stats


def packet_energy(x, wavelet, level):
    nodes = pywt.WaveletPacket(x, wavelet, maxlevel=level).get_level(level, "freq")
    energy = np.array([np.vecdot(node.data, node.data) for node in nodes])
    return (energy / energy.sum(axis=0)).T


def packet_signals(x, wavelet, level):
    bands = []
    for node in pywt.WaveletPacket(x, wavelet, maxlevel=level).get_level(level, "freq"):
        single_band = pywt.WaveletPacket(None, wavelet, maxlevel=level)
        single_band[node.path] = node.data
        bands.append(single_band.reconstruct()[..., : x.shape[-1]])
    return np.stack(bands, axis=-2)


def compute_multiscale_features(X):
    segments = np.array_split(packet_signals(X, "db4", 3).reshape(-1, X.shape[-1]), 3, axis=1)
    entropies = [antropy.sample_entropy(x.copy()) for rows in segments for x in rows]
    return entropies, packet_energy(X, "db4", 3)


def compute_moments(x):
    """Six of the twelve indicators."""
    return scipy.stats.describe(x, axis=-1)


def compute_moments_and_spectrum(X):
    return compute_moments(X), abs(scipy.fft.rfft(X))


def bandpass(x, fs, band):
    frequencies = scipy.fft.rfftfreq(len(x), 1 / fs)
    in_band = (band[0] <= frequencies) & (frequencies <= band[1])
    return scipy.fft.irfft(scipy.fft.rfft(x) * in_band)


def prewhiten(x):
    spectrum = scipy.fft.rfft(x)
    return scipy.fft.irfft(spectrum / abs(spectrum))
