"""Standard panels for waveforms, spectra, health indices and kurtograms."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from vibrolab.plots._panel import Panel
from vibrolab.plots._theme import BLUE, GREEN, RED, get_class_color
from vibrolab.signal import Kurtogram, Spectrum


def waveform(
    x: ArrayLike,
    fs: float,
    title: str = "",
    *,
    label: str = "Acceleration (g)",
    color: str | None = None,
    height: int = 130,
) -> Panel:
    """Plot a signal against time. If ``title`` names a fault class, the line has its colour.

    Examples
    --------
    >>> waveform(np.zeros(100), fs=1000).x_axis["title"]["text"]
    'Time (ms)'
    """
    signal = np.asarray(x)
    unit, units_per_second = ("ms", 1000) if len(signal) < fs else ("s", 1)
    times = np.arange(len(signal)) * units_per_second / fs
    panel = Panel(f"Time ({unit})", label, title, height=height)
    return panel.line(times, signal, color=color or get_class_color(title), width=1)


def lines(
    spectrum: Spectrum,
    title: str = "",
    *,
    up_to: float = np.inf,
    marks: Mapping[str, float] | None = None,
    harmonics: int = 1,
    label: str = "Amplitude (g)",
    color: str | None = None,
    height: int = 160,
) -> Panel:
    """Plot a spectrum to ``up_to`` Hz, with ``harmonics`` multiples of each of ``marks`` (in Hz).

    Examples
    --------
    >>> spectrum = Spectrum(np.arange(500.0), np.ones(500))
    >>> len(lines(spectrum, marks={"outer": 107.4}, harmonics=3).shapes)
    3
    """
    in_range = spectrum.frequencies <= up_to
    frequencies_hz = spectrum.frequencies[in_range]
    amplitudes = spectrum.amplitudes[in_range]
    panel = Panel("Frequency (Hz)", label, title, height=height, x_range=(0, frequencies_hz[-1]))
    panel.line(frequencies_hz, amplitudes, color=color or get_class_color(title), width=1.2)
    for name, fundamental_hz in (marks or {}).items():
        for harmonic in range(1, min(harmonics, int(frequencies_hz[-1] / fundamental_hz)) + 1):
            mark_label = name if harmonic == 1 else ""
            panel.vline(harmonic * fundamental_hz, mark_label, color=get_class_color(name))
    return panel


def health(
    times: ArrayLike,
    index: ArrayLike,
    title: str = "",
    *,
    healthy_until: float,
    alarm: float | None,
    height: int = 170,
) -> Panel:
    """Plot a health index in units of its threshold, with the healthy span and the alarm time.

    Examples
    --------
    >>> panel = health([10, 20, 30], [0.5, 0.6, 4.0], healthy_until=20, alarm=30)
    >>> [note["text"] for note in panel.notes]
    ['healthy span', 'threshold', 'alarm']
    """
    times_s = np.asarray(times)
    panel = Panel("Time (s)", "Index / threshold", title, log_y=True, height=height)
    panel.line(times_s, index, color=BLUE, width=1)
    panel.span(times_s[0], healthy_until, "healthy span", color=GREEN).hline(1, "threshold")
    return panel.vline(alarm, "alarm", color=RED)


def kurtogram(found: Kurtogram, title: str = "") -> Panel:
    """Plot each band's kurtosis, widest bands on top, and mark the edges of the selected band.

    Examples
    --------
    >>> from vibrolab import signal
    >>> len(kurtogram(signal.kurtogram(np.sin(np.arange(4000) ** 2), 12000)).shapes)
    2
    """
    band_counts = [len(row) for row in found.kurtosis]
    column_count = np.lcm.reduce(band_counts)
    grid = [np.repeat(row, column_count // len(row)).clip(0) for row in found.kurtosis]
    centers_hz = (np.arange(column_count) + 0.5) * found.fs / 2 / column_count
    panel = Panel("Frequency (Hz)", "Number of bands", title, height=190)
    panel.heatmap(centers_hz, [str(count) for count in band_counts], grid, "Band kurtosis")
    return panel.vline(found.band[0], color=RED).vline(found.band[1], color=RED)
