"""One channel's waveform and spectra, with cursors at the machine's frequencies."""

import numpy as np
import plotly.graph_objects as go

from vibrolab import plots, signal
from vibrolab._arrays import Floats
from vibrolab.condition import MAX_FRAME_S, Machine
from vibrolab.plots import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, Panel, figure
from vibrolab.recordings import Recording
from vibrolab.signal import UNITS, Spectrum, compute_conversion_gain

_VELOCITY_BAND_HZ = (2, 1000)  # below it, integration shows only drift
_MIN_BANDWIDTH_HZ = 1000  # includes a few harmonics of a bearing's frequencies
_MIN_ENVELOPE_SAMPLES = 256
_N_CURSOR_HARMONICS = 5
_ENVELOPE_ORDERS = 25  # shown at first: four harmonics of a usual inner race
_CURSOR_COLORS = {"1x": GREEN, "mesh": ORANGE, "blade pass": RED, "mains": SKY, "2x mains": PURPLE}
_TRACE_COLOR = "#6B7785"  # visible on white and on black


def _format_axis_label(quantity: str, unit: str | None) -> str:
    return f"{quantity} ({(unit or 'unit unknown').replace('um', 'µm').replace('s2', 's²')})"


def _plot_spectrum(
    title: str,
    label: str,
    spectra: tuple[Spectrum | None, Spectrum],
    cursors: dict[str, float],
    max_frequency_hz: float = np.inf,
) -> go.Figure:
    """Plot a spectrum over any earlier one. A cursor and its harmonics share a legend entry."""
    before, now = spectra
    end = now.frequencies[-1]
    panel = Panel("Frequency (Hz)", label, x_range=(0, min(max_frequency_hz, end)))
    max_amplitude = max(item.amplitudes.max() for item in spectra if item)
    for name, frequency in cursors.items():
        n_harmonics = 1 if name in ("mains", "2x mains") else _N_CURSOR_HARMONICS
        cursor_hz = frequency * np.arange(1, 1 + n_harmonics)
        cursor_hz = cursor_hz[cursor_hz <= end]
        heights = np.tile([0, 1.05 * max_amplitude, np.nan], len(cursor_hz))
        color = plots.get_class_color(name) or _CURSOR_COLORS[name]
        panel.line(cursor_hz.repeat(3), heights, name, color=color, dash="dot", width=1.2)
    if before is None:
        panel.line(*now, color=_TRACE_COLOR, width=1, zoomable=True)
    else:
        panel.line(*now, "now", color=BLUE, width=1, zoomable=True)
        panel.line(*before, "before", color=GREY, width=1, zoomable=True)
    return figure(panel, title=f"{title}, at a resolution of {now.resolution:.3g} Hz")


def convert_to_velocity(source: Spectrum, unit: str) -> Spectrum:
    """Convert a spectrum to mm/s, over the severity band."""
    in_band = source.frequencies <= _VELOCITY_BAND_HZ[1]
    frequencies = source.frequencies[in_band]
    gains = compute_conversion_gain(frequencies, unit, "mm/s")
    factors = gains * (frequencies >= _VELOCITY_BAND_HZ[0])
    return Spectrum(frequencies, source.amplitudes[in_band] * factors)


def _compute_envelope_spectrum(x: Floats, fs: float) -> tuple[tuple[float, float], Spectrum]:
    """Return the most impulsive band of the first frame, and its envelope spectrum."""
    frame = x[: round(MAX_FRAME_S * fs)]
    depth = max(0, int(np.log2(fs / 2 / _MIN_BANDWIDTH_HZ)))
    low, high = signal.kurtogram(frame, fs, depth=min(depth, 3)).band
    low = max(low, high / 8)  # the shaft harmonics would beat with each other
    result = signal.envelope_spectrum(frame, fs, band=(low, high), window="hann")
    in_band = result.frequencies <= high - low
    return (low, high), Spectrum(result.frequencies[in_band], result.amplitudes[in_band])


def plot_channel(
    channel: Recording,
    steady: Floats,
    machine: Machine,
    rpm: float | None,
    compared: tuple[Spectrum, Spectrum] | None = None,
) -> list[go.Figure]:
    """Plot a channel's waveform, and its ``steady`` spectra over any earlier ones."""
    x = channel.samples[0]
    fs = channel.fs
    unit = channel.units[0]
    label = _format_axis_label((channel.quantities[0] or "signal").capitalize(), unit)
    time = channel.info.get("start", 0) + np.arange(len(x)) / fs
    wave = Panel("Time (s)", label, height=150)
    wave.line(time, x, color=_TRACE_COLOR, width=1, zoomable=True)
    figures = [figure(wave, title="Waveform")]
    if len(steady) < _MIN_ENVELOPE_SAMPLES:
        return figures

    cursors = machine.frequencies(rpm)
    machine_cursors = {name: cursors[name] for name in cursors if name in _CURSOR_COLORS}
    bearing_names = [name for name in cursors if name == "1x" or name not in _CURSOR_COLORS]
    bearing_cursors = {name: cursors[name] for name in bearing_names}
    resolution = max(fs / len(steady), min(1 / MAX_FRAME_S, fs / _MIN_ENVELOPE_SAMPLES))
    before, now = compared or (None, signal.spectrum(steady, fs, resolution=resolution))
    label = _format_axis_label("Amplitude", unit)
    figures.append(_plot_spectrum("Spectrum", label, (before, now), machine_cursors))
    if unit and unit in UNITS and now.resolution < _VELOCITY_BAND_HZ[1]:
        pair = before and convert_to_velocity(before, unit), convert_to_velocity(now, unit)
        velocity_label = _format_axis_label("Amplitude", "mm/s")
        figures.append(_plot_spectrum("Velocity spectrum", velocity_label, pair, machine_cursors))

    (low, high), envelope = _compute_envelope_spectrum(steady, fs)
    limit_hz = _ENVELOPE_ORDERS * rpm / 60 if rpm else _MIN_BANDWIDTH_HZ
    title = f"Envelope spectrum of {low:,.0f} to {high:,.0f} Hz"
    figures.append(_plot_spectrum(title, label, (None, envelope), bearing_cursors, limit_hz))
    return figures
