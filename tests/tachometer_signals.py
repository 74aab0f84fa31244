"""Seeded tachometer signals with a known shaft angle."""

from typing import NamedTuple

import numpy as np
from scipy.signal import butter, lfilter

FS = 10_000


def make_rectangular_pulse(offset, width):
    return 1.0 * ((offset >= 0) & (offset < width))


def make_trapezoidal_pulse(offset, width):
    return np.clip(0.5 + 4 * np.minimum(offset, width - offset) / width, 0, 1)


def make_decaying_pulse(offset, width):
    return (offset >= 0) * np.exp(-8 * abs(offset) / width)


def make_bipolar_pulse(offset, width):
    distance = 5 * offset / width
    return -0.82 * distance * np.exp(-(distance**2) / 2)


def make_sine(offset, width):
    return np.sin(2 * np.pi * offset) / 2


# Each takes the offset in pulse intervals from its reference edge, and has a range of 1.
SHAPES = {
    "rectangular": make_rectangular_pulse,
    "trapezoidal": make_trapezoidal_pulse,
    "decaying": make_decaying_pulse,
    "bipolar": make_bipolar_pulse,
    "sine": make_sine,
}


class TachometerCase(NamedTuple):
    signal: np.ndarray
    angle: np.ndarray  # in revolutions
    pulses: int
    shape: str


def simulate_tachometer(
    seed,
    shapes=(*SHAPES, "encoder"),
    max_noise=0.1,
    max_drift=1,
    max_ramp=1.5,
    frequencies_hz=(10, 40),
):
    """Return a random signal. Noise and drift are relative to the pulse's height."""
    rng = np.random.default_rng(seed)
    time = np.arange(int(rng.uniform(2, 4) * FS)) / FS
    speed = rng.uniform(*frequencies_hz) * np.ones_like(time)
    speed *= 1 + rng.integers(2) * (max_ramp ** rng.uniform(-1, 1) - 1) * time / time[-1]
    speed *= 1 + rng.integers(2) * rng.uniform(0, 0.01) * np.sin(rng.uniform(1, 5) * time)
    angle = rng.random() + speed.cumsum() / FS
    shape = rng.choice(shapes)
    pulses = int(FS / speed.max() / rng.uniform(4, 12)) if shape == "encoder" else 1
    width = 0.5 if shape == "encoder" else rng.uniform(0.03, 0.3)
    offset = (pulses * angle + 0.5) % 1 - 0.5
    x = SHAPES.get(shape, make_rectangular_pulse)(offset, width)
    if shape in ("bipolar", "sine"):  # a magnetic pickup: either polarity, in proportion to speed
        x *= rng.choice([-1, 1] if shape == "bipolar" else [1]) * speed / speed.mean()
    x *= 1 + rng.integers(2) * rng.uniform(0, 0.4) * np.sin(rng.uniform(1, 8) * time)
    if shape != "sine" and rng.integers(2):  # a sine's phase would shift
        x = lfilter(*butter(1, rng.uniform(1, 20), "high", fs=FS), x)
    x += rng.integers(2) * rng.uniform(0, max_drift) * np.sin(rng.uniform(0.5, 3) * time + seed)
    x += rng.uniform(0, max_noise) * rng.standard_normal(len(x))
    return TachometerCase(x, angle, pulses, shape)
