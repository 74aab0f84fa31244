"""The level of each bearing part's fault harmonics in one snapshot, for trending."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.steady_state import MAX_FRAME_S
from vibrolab.condition._diagnosis.bearing.decision import MIN_REVOLUTIONS
from vibrolab.condition._diagnosis.bearing.detectors import N_CAGE_HARMONICS
from vibrolab.condition._diagnosis.bearing.envelope import (
    MAX_SLIP,
    N_SCORED_HARMONICS,
    EnvelopeAnalysis,
    Fit,
    analyse_envelopes,
)
from vibrolab.condition._diagnosis.bearing.interference import find_slower_series, identify_source
from vibrolab.condition._diagnosis.bearing.thresholds import DEFAULT_THRESHOLDS
from vibrolab.condition._speed.estimation import (
    ASSUMED_SPEED_ERROR,
    Speed,
    SpeedRange,
    find_possible_speeds,
    frame_spectrum,
)
from vibrolab.condition._trending.alarms import PARTS
from vibrolab.signal import Family, list_orders_by_slip

_CHANCE_LEVEL_DB = 6.0  # the best of all bands and slips reaches it in noise
_QUARTILE = 0.25


def _estimate_noise_floor(analysis: EnvelopeAnalysis) -> Floats:
    """Return each band's mean squared depth in noise: 4 / n for Gaussian noise in n bins.

    Random impacts raise it, which the lower quartile shows; a fault's many sidebands hardly do.
    """
    spectra = analysis.spectra
    n_bins = np.ptp(spectra.bands, axis=1) / analysis.shaft_frequency_hz / spectra.resolution
    # Noise's squared depths are exponential: the quantile q is -log(1 - q) times their mean.
    measured = np.quantile(spectra.depth**2, _QUARTILE, axis=1) / -np.log(1 - _QUARTILE)
    return np.maximum(4 / n_bins.clip(1), measured)


def _fit_series(analysis: EnvelopeAnalysis, floor: Floats, family: Family) -> Fit:
    """Return the best band and slip. The strength is the harmonics' mean dB over the floor."""
    spectra = analysis.spectra
    # The highest harmonic moves by half a bin from one slip to the next.
    n_steps = 4 * family.slip * family.harmonics * family.order / spectra.resolution
    orders = list_orders_by_slip(family, 2 * int(n_steps / 2) + 3)[:, 0]
    power = spectra.at(spectra.depth, orders) ** 2
    levels_db = 10 * np.log10(1 + power / floor[:, None, None]).mean(axis=-1)
    levels_db *= analysis.is_usable[:, None]
    band, slip = np.unravel_index(levels_db.argmax(), levels_db.shape)
    return Fit(int(band), float(orders[slip, 0]), float(levels_db.max()), 0)


def _select_level(fits: list[tuple[EnvelopeAnalysis, Fit]]) -> float:
    """Return the highest level that no other source explains, and at least that of chance."""
    for analysis, fit in sorted(fits, key=lambda pair: -pair[1].strength):
        if fit.strength <= _CHANCE_LEVEL_DB:
            break
        if not (identify_source(analysis, fit.order) or find_slower_series(analysis, fit)):
            return fit.strength
    return _CHANCE_LEVEL_DB


def estimate_snapshot_speeds(
    signals: Sequence[tuple[Floats, float]], machine: Machine, nominal_rpm: SpeedRange
) -> list[Speed]:
    """Return the possible speeds, the likeliest first; in a short snapshot, the nominal one."""
    mean_rpm = float(np.mean(nominal_rpm))
    if min((len(x) / fs for x, fs in signals), default=0) * mean_rpm / 60 < MIN_REVOLUTIONS:
        return [Speed(mean_rpm, 0, False)]
    spectra = [frame_spectrum(x, fs) for x, fs in signals]
    tolerance = machine.rpm_tolerance and machine.rpm_tolerance / 100
    speeds = find_possible_speeds(signals, spectra, nominal_rpm, machine.mains, 0, tolerance)
    nominal = Speed(mean_rpm, ASSUMED_SPEED_ERROR, False)
    # A speed that was measured, and is likelier than the nominal one, has no rival.
    return [s if s and s.is_in_range else nominal for s in speeds[: 1 if speeds[0] else None]]


def measure_fault_harmonics(
    x: Floats, fs: float, speeds: list[Speed], machine: Machine
) -> dict[str, float]:
    """Return the level in dB of each bearing part's harmonics, at the speed that suits it best."""
    frame = x[: round(MAX_FRAME_S * fs)]
    analyses = analyse_envelopes(frame, fs, speeds[0], machine, DEFAULT_THRESHOLDS)
    floors = list(map(_estimate_noise_floor, analyses))
    fits = defaultdict[str, list[tuple[EnvelopeAnalysis, Fit]]](list)
    resolves_cage = len(frame) / fs * speeds[0].rpm / 60 >= MIN_REVOLUTIONS
    parts = [part for part in PARTS if part != "cage" or resolves_cage]
    for (name, orders), part, speed in product(machine.bearing_orders.items(), parts, speeds):
        order = getattr(orders, part) * speed.rpm / speeds[0].rpm
        slip = MAX_SLIP["outer"] + 2 * speed.relative_error
        n_harmonics = N_CAGE_HARMONICS if part == "cage" else N_SCORED_HARMONICS
        family = Family(part, order, n_harmonics, slip=slip)
        key = f"{name} {part}" if len(machine.bearing_orders) > 1 else part
        fits[key] += [
            (a, _fit_series(a, floor, family)) for a, floor in zip(analyses, floors, strict=True)
        ]
    return {key: _select_level(pairs) for key, pairs in fits.items()}
