"""The levels that rose or fell between two recordings of a machine, as after a repair."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.measurement import Measurement
from vibrolab.condition._core.severity import assess_severity
from vibrolab.condition._core.text_result import Part, TextResult
from vibrolab.recordings import Recording
from vibrolab.signal import UNITS, Spectrum, compute_conversion_gain, find_spectrum_peaks, spectrum

# A remounted sensor repeats an overall level to about 10%, and a spectral peak to about 25%.
_MIN_LEVEL_RATIO = 1.25
_MIN_PEAK_RATIO = 1.5
_SPEED_TOLERANCE = 0.03  # relative; an induction motor's speed varies this much with load
_MAX_FRAME_S = 2
_MIN_SPECTRUM_SAMPLES = 64
_MIN_BAND_BINS = 100  # estimates a band's median to 10%
_N_PEAKS = 10  # the highest; lower ones vary with the noise
_MIN_FLOOR_FRACTION = 1e-6  # of the highest peak; a lower noise floor is rounding error
_PASSBAND_FRACTION = 0.8  # of fs / 2; above it, anti-alias filters differ

type _LevelChange = tuple[str, float, float]  # a Change's what, before and now


class Change(NamedTuple):
    """One level that changed.

    Attributes
    ----------
    channel : str
        The channel's name.
    what : str
        The level, such as "the RMS" or "the line at 49.3 Hz".
    before : float
        Its earlier value.
    now : float
        Its present value.
    unit : str
        The unit of both; "" if unknown.

    Examples
    --------
    >>> print(Change("Top", "the RMS", 0.2, 0.5, "g"))
    Top: the RMS rose from 0.2 to 0.5 g.
    """

    channel: str
    what: str
    before: float
    now: float
    unit: str

    def __str__(self) -> str:
        verb = "rose" if self.now > self.before else "fell"
        values = f"from {self.before:.3g} to {self.now:.3g} {self.unit}".strip()
        return f"{self.channel}: {self.what} {verb} {values}."


@dataclass(frozen=True, eq=False)
class Changes(TextResult):
    """How a recording differs from an earlier one.

    Attributes
    ----------
    rose : list of Change
        Overall levels that rose by a factor of 1.25, and peaks and noise floors that rose by 1.5.
    fell : list of Change
        Those that fell by the same factors.
    notes : list of str
        What could not be compared.
    spectra : dict of str to (Spectrum, Spectrum)
        Each channel's, before and now, in its present unit and at one resolution.
    overall : list of Change
        Those of ``rose`` and ``fell`` that are overall levels.

    Examples
    --------
    >>> from vibrolab.condition import inspect
    >>> x = np.sin(np.arange(4000)) + np.random.default_rng(0).normal(0, 0.1, 4000)
    >>> [c.what for c in inspect(x + np.sin(np.arange(4000) / 2), 4000, before=x).changes.rose]
    ['the RMS', 'the line at 318.3 Hz']
    """

    rose: list[Change]
    fell: list[Change]
    notes: list[str]
    spectra: dict[str, tuple[Spectrum, Spectrum]] = field(repr=False)
    overall: list[Change] = field(default_factory=list, repr=False)

    def parts(self) -> list[Part]:
        """What rose, what fell, and the notes."""
        headline = "Since the earlier recording" + (":" if self.rose else ", nothing rose.")
        return [headline, *(f"  {line}" for line in [*self.rose, *self.fell, *self.notes])]


def _compute_comparable_spectra(
    before: Recording, now: Recording, signals: list[Floats]
) -> tuple[Spectrum, Spectrum]:
    """Return both spectra in the present unit, with one resolution and one frequency range."""
    durations = len(signals[0]) / before.fs, len(signals[1]) / now.fs
    resolution = 1 / min(*durations, _MAX_FRAME_S)
    old = spectrum(signals[0], before.fs, resolution=resolution)
    new = spectrum(signals[1], now.fs, resolution=resolution)
    if before.units != now.units:
        factors = compute_conversion_gain(old.frequencies, str(before.units[0]), str(now.units[0]))
        old = old._replace(amplitudes=old.amplitudes * factors)
    n_bins = min(len(old.frequencies), len(new.frequencies))
    bins = slice(n_bins if before.fs == now.fs else int(_PASSBAND_FRACTION * n_bins))
    return Spectrum(*(values[bins] for values in old)), Spectrum(*(values[bins] for values in new))


def _find_amplitude_near(spectrum: Spectrum, frequency: float) -> float:
    """Return the largest amplitude within the range over which load can shift ``frequency``."""
    half_width = _SPEED_TOLERANCE * frequency + 2 * spectrum.resolution
    peaks = find_spectrum_peaks(spectrum)
    tones = [peak.amplitude for peak in peaks if abs(peak.frequency - frequency) <= half_width]
    bins = spectrum.amplitudes[abs(spectrum.frequencies - frequency) <= half_width]
    return float(max([*tones, *bins]))


def _find_peak_changes(old: Spectrum, new: Spectrum, rpm: float | None) -> list[_LevelChange]:
    """Return the present peaks that rose, and the earlier ones that fell."""
    changes = []
    for current, other in (new, old), (old, new):
        for peak in find_spectrum_peaks(current, rpm, _N_PEAKS):
            counterpart = _find_amplitude_near(other, peak.frequency)
            what = f"the line at {peak.frequency:.1f} Hz" + (f" ({peak.order:.2f}x)" if rpm else "")
            if peak.amplitude > _MIN_PEAK_RATIO * counterpart:
                before = counterpart if current is new else peak.amplitude
                now = peak.amplitude if current is new else counterpart
                changes.append((what, before, now))
    return changes


def _find_floor_changes(old: Spectrum, new: Spectrum) -> list[_LevelChange]:
    """Return the octave whose median amplitude rose most, and the one where it fell most."""
    octaves = []
    end = len(new.frequencies) - 1
    while (start := end // 2) >= _MIN_BAND_BINS:
        what = f"the noise at {new.frequencies[start]:.0f}-{new.frequencies[end]:.0f} Hz"
        before, now = (float(np.median(item.amplitudes[start:end])) for item in (old, new))
        if max(before, now) > _MIN_FLOOR_FRACTION * new.amplitudes.max():
            octaves.append((what, before, now))
        end = start
    octaves.sort(key=lambda octave: np.arctan2(octave[2], octave[1]))  # by now / before
    risen = [item for item in octaves[-1:] if item[2] > _MIN_PEAK_RATIO * item[1]]
    return risen + [item for item in octaves[:1] if item[1] > _MIN_PEAK_RATIO * item[2]]


def _explain_incomparability(before: Recording, now: Recording, signals: list[Floats]) -> str:
    units = before.units[0], now.units[0]
    if units[0] != units[1] and not set(units) <= UNITS.keys():
        return f"its unit was {units[0] or 'unknown'}, and is {units[1] or 'unknown'}"
    duration = min(len(signals[0]) / before.fs, len(signals[1]) / now.fs)
    if duration * min(before.fs, now.fs) < _MIN_SPECTRUM_SAMPLES:
        return "it is too short"
    return "" if all(map(np.ptp, signals)) else "it is silent in one of them"


def find_changes(earlier: Measurement, later: Measurement, machine: Machine) -> Changes:
    """Compare the steady segments of the vibration channels that two measurements share."""
    earlier_channels = earlier.channels_by_key
    changes = list[Change]()
    overall = list[Change]()
    notes = list[str]()
    spectra = {}
    for key, now in later.channels_by_key.items():
        name = now.channels[0]
        if (before := earlier_channels.get(key)) is None:
            notes.append(f"{name} was not compared: the earlier recording has no such channel.")
            continue
        segments = earlier.find_segment(before), later.find_segment(now)
        signals = [segment.samples for segment in segments]
        if reason := _explain_incomparability(before, now, signals):
            notes.append(f"{name} was not compared: {reason}.")
            continue
        spectra[name] = old, new = _compute_comparable_spectra(before, now, signals)
        unit = now.units[0] or ""
        # With the Hann window, the squared amplitudes sum to three times the variance.
        old_rms, new_rms = (float(np.linalg.norm(s.amplitudes) / np.sqrt(3)) for s in (old, new))
        levels = [Change(name, "the RMS", old_rms, new_rms, unit)]
        old_velocity = assess_severity(before, segments[0], machine).velocity_rms
        new_velocity = assess_severity(now, segments[1], machine).velocity_rms
        if old_velocity and new_velocity:
            levels.append(Change(name, "the velocity RMS", old_velocity, new_velocity, "mm/s"))
        levels = [
            c for c in levels if max(c.now, c.before) > _MIN_LEVEL_RATIO * min(c.now, c.before)
        ]
        details = _find_peak_changes(old, new, machine.speed or now.rpm)
        details += _find_floor_changes(old, new)
        overall += levels
        changes += levels + [Change(name, *detail, unit) for detail in details]
    if not spectra:
        raise ValueError(f"{earlier.channels[0].name}: it cannot be compared. {notes[0]}")
    rose = [change for change in changes if change.now > change.before]
    fell = [change for change in changes if change.now < change.before]
    return Changes(rose, fell, notes, spectra, overall)
