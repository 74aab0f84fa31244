"""Signals with strong spectral peaks, but no bearing fault."""

import numpy as np


def _simulate_ringing(times, n, fs, rng):
    train = np.zeros(n)
    train[(times[times < (n - 1) / fs] * fs).astype(int)] = 1
    age = np.arange(round(0.01 * fs)) / fs
    ring = np.exp(-age * rng.uniform(400, 2000)) * np.cos(
        2 * np.pi * rng.uniform(0.15, 0.35) * fs * age
    )
    return np.convolve(train, ring)[:n]


def simulate_interference(kind, rpm, fs, seconds, rng):
    t, shaft = np.arange(round(seconds * fs)) / fs, rpm / 60
    white_noise = rng.standard_normal(len(t))

    def sum_tones(frequencies, amplitudes):
        pairs = [(f, a) for f, a in zip(frequencies, amplitudes, strict=True) if f < 0.45 * fs]
        return sum(a * np.cos(2 * np.pi * (f * t + rng.random())) for f, a in pairs)

    k = np.arange(1, 30)
    mains = rng.choice([50, 60]) * (1 + 0.0005 * rng.standard_normal())
    match kind:
        case "noise":
            x = white_noise
        case "tones":
            x = sum_tones(rng.uniform(20, 0.45 * fs, 6), rng.uniform(0.2, 2, 6))
        case "hum":
            x = sum_tones(mains * k, k**-1.0)
        case "buzz":
            x = white_noise * (1 + 2 * np.sin(2 * np.pi * mains * t) ** rng.choice([2, 16]))
        case "tacho":
            x = 5.0 * (rng.choice([1, 1, 2, 8]) * shaft * t % 1 < rng.uniform(0.02, 0.5))
        case "mesh":
            mesh = rng.integers(15, 45) * shaft
            modulation = 1 + sum_tones(shaft * k[:3], 0.4 / k[:3])
            x = modulation * sum_tones(mesh * k[:3], 1 / k[:3])
        case "knock":
            x = 3 * _simulate_ringing(
                (np.arange(seconds * shaft) + rng.random()) / shaft, len(t), fs, rng
            )
        case "rub":
            x = white_noise * (1 + 3 * (shaft * t % 1 < rng.uniform(0.03, 0.2)))
    unbalance = rng.choice([0, 0.3]) * sum_tones(shaft * k[:3], 1 / k[:3])
    return x + unbalance + rng.choice([0.01, 0.1, 0.3]) * rng.standard_normal(len(t))


KINDS = ("noise", "tones", "hum", "buzz", "tacho", "mesh", "knock", "rub")
