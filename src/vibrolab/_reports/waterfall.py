"""The spectra of a monitored machine over time."""

import numpy as np
import plotly.graph_objects as go

from vibrolab import condition
from vibrolab._arrays import Array
from vibrolab.condition import PLACEHOLDER_FS
from vibrolab.plots import BLUE, GREY, Panel, figure, make_time_axis
from vibrolab.signal import spectrum

_MAX_WATERFALL_SPECTRA = 60
_MAX_WATERFALL_BINS = 400
_N_BASELINE_SPECTRA = 8  # that are averaged


def plot_spectra_over_time(
    watch: condition.Watch, scale: float, label: str
) -> tuple[go.Figure, go.Figure]:
    """Plot the worst channel's waterfall, and its newest spectrum over the baseline's.

    ``scale`` converts from Hz to the unit that ``label`` names.
    """
    history = watch.history
    newest = history.latest
    channel = int(np.nan_to_num(history.rms / history.alarm_level)[newest].argmax())
    same_state = np.flatnonzero(history.state == history.state[newest])
    sample = watch.snapshot(newest)[channel]
    has_rate = sample.fs != PLACEHOLDER_FS or sample.info.get("file_fs")
    fs, axis = (scale * sample.fs, label) if has_rate else (1, "Frequency / sampling rate")
    resolution = fs / min(2 * _MAX_WATERFALL_BINS, sample.n_samples // 2)

    def compute_spectra(positions: Array, count: int) -> tuple[Array, Array]:
        selected = np.linspace(0, len(positions) - 1, count).round().astype(int)
        indices = np.unique(positions[selected])
        signals = (watch.snapshot(int(at))[channel].samples[0] for at in indices)
        spectra = [spectrum(x, fs, resolution=resolution).amplitudes[1:] for x in signals]
        return indices, np.array(spectra)

    frequencies = spectrum(sample.samples[0], fs, resolution=resolution).frequencies[1:]
    indices, amplitudes = compute_spectra(same_state, _MAX_WATERFALL_SPECTRA)
    _, healthy = compute_spectra(same_state[same_state < history.n_healthy], _N_BASELINE_SPECTRA)
    baseline = np.sqrt(np.mean(healthy**2, axis=0))
    name, at = make_time_axis(len(history.stage), watch.times)
    epsilon = 1e-6 * baseline.max()
    rise = 20 * np.log10((amplitudes + epsilon) / (baseline + epsilon))
    waterfall = Panel(name, axis, height=260).heatmap(at[indices], frequencies, rise.T, "Rise (dB)")
    overlay = Panel(axis, f"Amplitude ({watch.units[channel] or 'unit unknown'})", log_y=True)
    overlay.line(frequencies, amplitudes[-1], "newest", color=BLUE, width=1)
    overlay.line(frequencies, baseline, "baseline", color=GREY, width=1)
    heading = watch.channels[channel]
    waterfall_figure = figure(waterfall, title=f"Waterfall of {heading}")
    return waterfall_figure, figure(overlay, title=f"Spectrum of {heading}")
