"""Loaders that fall back to simulation when the real recordings are unavailable.

The book and ``vibrolab reproduce`` get their data here, and no other module has such a fallback.
Every result has a ``simulated`` flag, which the caller must display.
"""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from vibrolab.datasets._download.transfer import DataUnavailableError, is_env_flag_set
from vibrolab.datasets._loaders import adi, cwru, drives, pronostia, rotor
from vibrolab.datasets._simulators.bearing import (
    Resonance,
    simulate_impacts,
    simulate_life,
    simulate_sensor,
)
from vibrolab.datasets._simulators.gearbox import simulate_gearbox
from vibrolab.datasets._simulators.rotor import simulate_rotor
from vibrolab.recordings import Life, Recording
from vibrolab.signal import BEARINGS, angle_from_speed

_CWRU_DURATION_S = 10.1  # approximately that of the real records
_ADI_SEVERITY_LEVELS = {"very light": 1, "light": 2, "heavy": 3, "very heavy": 4}


def _load_or_simulate[T](load: Callable[[], T], simulate: Callable[[], T]) -> T:
    try:
        return load()
    except DataUnavailableError:
        if is_env_flag_set("VIBROLAB_REQUIRE_REAL"):
            raise
    return simulate()


def _load_or_simulate_all[K, T](
    load: Callable[[K], T], simulate: Callable[[K], T], keys: Iterable[K]
) -> list[T]:
    """Load every key or, if any is unavailable, simulate every key: the two are never mixed."""
    keys = list(keys)
    return _load_or_simulate(lambda: list(map(load, keys)), lambda: list(map(simulate, keys)))


def _derive_seed(name: str) -> int:
    return zlib.crc32(name.encode())


def _simulate_cwru(file_id: int) -> Recording:
    """Simulate a record's sampling rate, speed and fault. The resonances depend on the bearing."""
    metadata = cwru.get_metadata(file_id)
    fs, rpm, label, info = (metadata[key] for key in ("fs", "rpm", "label", "info"))
    n_samples = round(_CWRU_DURATION_S * fs)
    bearing_rng = np.random.default_rng(_derive_seed(metadata["bearing"]))
    rng = np.random.default_rng(file_id)
    orders = BEARINGS["6203" if info.get("end") == "FE" else "6205"]
    times, amplitudes = simulate_impacts(label, orders, rpm, _CWRU_DURATION_S, 0.01, rng)
    severity = 0.3 if label == "ball" else 0.9  # ball faults are weaker on the real rig too
    severity *= np.sqrt(info.get("diameter_in", 0) / 0.007) * bearing_rng.lognormal(0, 0.5)
    severity *= 1 + 0.05 * info["load_hp"]
    signals = []
    for channel in cwru.CHANNELS:
        frequencies = np.array([700, 1400, 2700, 3500]) * bearing_rng.uniform(0.93, 1.07, 4)
        modes = [Resonance(f, 0.04, bearing_rng.uniform(0.3, 1)) for f in frequencies]
        impacts = times, severity * amplitudes * (1 if channel == info.get("end") else 0.25)
        signals.append(simulate_sensor(impacts, modes, n_samples, fs, rpm, 0.06, 0.03, rng))
    return Recording(np.stack(signals), channels=cwru.CHANNELS, simulated=True, **metadata)


def cwru_or_simulated(file_ids: Iterable[int]) -> list[Recording]:
    """Load these CWRU records or, if any is unavailable, simulate all of them.

    With ``VIBROLAB_REQUIRE_REAL=1`` it raises :class:`DataUnavailableError` instead.

    Examples
    --------
    >>> [recording.label for recording in cwru_or_simulated([97, 105])]
    ['healthy', 'inner']
    """
    return _load_or_simulate_all(cwru.load_cwru, _simulate_cwru, file_ids)


def pronostia_or_simulated(bearing: str) -> Life:
    """Load this PRONOSTIA life or, if it is unavailable, simulate one of its length and speed.

    With ``VIBROLAB_REQUIRE_REAL=1`` it raises :class:`DataUnavailableError` instead.

    Examples
    --------
    >>> len(pronostia_or_simulated("Bearing3_1"))
    515
    """
    entry = pronostia.get_catalog_entry(bearing)
    seed = _derive_seed(bearing) % 1000
    return _load_or_simulate(
        lambda: pronostia.load_pronostia(bearing),
        lambda: simulate_life(entry["n_files"], onset=0.4, rpm=float(entry["rpm"]), seed=seed),
    )


def rotor_or_simulated() -> list[Recording]:
    """Load the Wuhan rotor's 180 records or, if they are unavailable, simulate one rotor probe.

    With ``VIBROLAB_REQUIRE_REAL=1`` it raises :class:`DataUnavailableError` instead.

    Examples
    --------
    >>> len(rotor_or_simulated())
    180
    """
    states = np.repeat(list(rotor.STATES.values()), 45).tolist()
    return _load_or_simulate(
        rotor.load_rotor,
        lambda: [
            simulate_rotor(state, rpm=rotor.RPM, fs=rotor.FS, seed=seed).select("x2")
            for seed, state in enumerate(states)
        ],
    )


def _simulate_adi(name: str) -> Recording:
    """Simulate three axes with a file's speed and fault.

    As on the real rig, a bent or misaligned shaft does not change the signal.
    """
    metadata = adi.get_metadata(name)
    fs, label = metadata["fs"], metadata["label"]
    rng = np.random.default_rng(_derive_seed(name))
    rpm = metadata["rpm"] * rng.uniform(0.985, 1)
    severity = _ADI_SEVERITY_LEVELS.get(metadata["info"].get("severity"), 0)
    fault = label if label in ("inner", "outer", "ball") else "healthy"
    orders = BEARINGS["spectraquest"]
    times, amplitudes = simulate_impacts(fault, orders, rpm, adi.DURATION_S, 0.01, rng)
    unbalance = (0.02 + 0.12 * severity if label == "unbalance" else 0.02) * (rpm / 1800) ** 2
    modes = [Resonance(2400), Resonance(5200, gain=0.6)]
    impacts = times, 0.4 * severity * amplitudes
    n_samples = round(adi.DURATION_S * fs)
    signals = [
        simulate_sensor(impacts, modes, n_samples, fs, rpm, 0.06, axis_gain * unbalance, rng)
        for axis_gain in (1, 0.2, 0.6)
    ]
    return Recording(np.stack(signals), simulated=True, **metadata)


def adi_or_simulated(names: Iterable[str]) -> list[Recording]:
    """Load these SpectraQuest files or, if any is unavailable, simulate all of them.

    With ``VIBROLAB_REQUIRE_REAL=1`` it raises :class:`DataUnavailableError` instead.

    Examples
    --------
    >>> adi_or_simulated(["1800_HOR_GS_BaLo_WA_00lb.Wfm.csv"])[0].label
    'outer'
    """
    return _load_or_simulate_all(adi.load_adi, _simulate_adi, names)


def _simulate_gear(name: str) -> Recording:
    file = drives.GEAR_FILES[name]
    speeds = file.rpm * np.array([1.01, 0.99])
    damage = 1.0 if name == "fault" else 0.0
    recording = simulate_gearbox(damage, rpm=speeds, fs=file.fs, seed=_derive_seed(name))
    return replace(recording.select("acceleration"), rpm=file.rpm, label=name, name=name)


def gear_or_simulated() -> list[Recording]:
    """Load the gearbox records "fault" and "health" or, if they are unavailable, simulate them.

    With ``VIBROLAB_REQUIRE_REAL=1`` it raises :class:`DataUnavailableError` instead.

    Examples
    --------
    >>> [recording.label for recording in gear_or_simulated()]
    ['fault', 'health']
    """
    return _load_or_simulate_all(drives.load_gear, _simulate_gear, drives.GEAR_FILES)


def _simulate_run_up() -> Recording:
    """Simulate a four-cylinder engine (firing order 2) heard through a 100 Hz cabin resonance."""
    fs = 11025
    speeds = np.linspace(1000, 4800, 20 * fs)
    revolutions = angle_from_speed(speeds, fs)
    sound = 0.05 * np.random.default_rng(0).standard_normal(len(speeds))
    for order in 2, 4, 6:
        frequency_ratio = order * speeds / 60 / 100
        cabin_gain = 1 + 0.4 / np.hypot(1 - frequency_ratio**2, 0.2 * frequency_ratio)
        sound += 0.06 / order * cabin_gain * np.cos(2 * np.pi * order * revolutions)
    x = np.vstack([sound, speeds])
    return Recording(x, fs, ("sound", "speed"), name="run-up", simulated=True, units=(None, "rpm"))


def run_up_or_simulated() -> Recording:
    """Load the car's run-up or, if it is unavailable, simulate one.

    With ``VIBROLAB_REQUIRE_REAL=1`` it raises :class:`DataUnavailableError` instead.

    Examples
    --------
    >>> run_up_or_simulated().channels
    ('sound', 'speed')
    """
    return _load_or_simulate(drives.load_run_up, _simulate_run_up)
