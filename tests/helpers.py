"""Paths, synthetic signals and measurements shared by several test modules."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
CHAPTERS = sorted((ROOT / "book").glob("*.ipynb"))
needs_posix_shell = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


def copy_environment_without(*variables):
    """Return a copy of ``os.environ`` without these variables."""
    return {name: value for name, value in os.environ.items() if name not in variables}


def make_noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def make_tone(frequency, fs, n, amplitude=1.0):
    return amplitude * np.cos(2 * np.pi * frequency * np.arange(n) / fs)


# For each unit: the derivative order of displacement, and the factor that converts from SI units.
MOTION_UNITS = {"g": (2, 1 / 9.80665), "mg": (2, 1000 / 9.80665), "m/s2": (2, 1), "mm/s": (1, 1000)}
MOTION_UNITS |= {"in/s": (1, 1 / 0.0254), "um": (0, 1e6), "mil": (0, 1000 / 0.0254)}


def make_motion_signal(unit, seconds, fs=8000, with_offset=True):
    """Return tones of 4, 2 and 1 mm/s; ``with_offset`` adds gravity or a probe gap, and drift."""
    t = np.arange(round(seconds * fs)) / fs
    order, scale = MOTION_UNITS[unit]
    x = np.zeros(len(t))
    for frequency_hz, velocity, phase in (24.63, 4e-3, 1), (49.87, 2e-3, 2), (311.3, 1e-3, 4):
        omega = 2 * np.pi * frequency_hz
        x += (velocity / omega * (1j * omega) ** order * np.exp(1j * (omega * t + phase))).real
    offset = [1e-3, 1e-3, 9.81][order] if with_offset else 0
    return scale * (x + offset * (1 + 0.01 * t + 0.05 * np.exp(-t / 4)))


def compute_relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def measure_peak_memory_mb(code):
    """Return the peak resident memory, in MB, of a new Python process that runs ``code``."""
    import psutil

    process = subprocess.Popen([sys.executable, "-c", code])
    monitor = psutil.Process(process.pid)
    peak_bytes = 0
    while True:
        try:
            assert process.wait(timeout=0.002) == 0
            return peak_bytes / 1e6
        except subprocess.TimeoutExpired:
            try:
                peak_bytes = max(peak_bytes, monitor.memory_info().rss)
            except psutil.Error:  # the process has just exited
                continue


def load_other_rigs():
    """Load the HIT-SM and MFPT files as (label, recording, rpm, fault orders) tuples."""
    from vibrolab.studies.other_rig import placed_by_hand

    cases = [case for rig in placed_by_hand().values() for case in rig]
    rigs = [(recording.label, recording, recording.rpm, orders) for recording, orders in cases]
    if not rigs:
        pytest.skip("no hit-sm/ or mfpt/ in the data directory; `vibrolab fetch` omits them")
    assert len(rigs) == 9
    return rigs
