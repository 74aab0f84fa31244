"""Balancing a single-mode rotor at unequal speeds, and with real tachometers' signals."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile
from scipy.signal import butter, lfilter
from tachometer_signals import make_bipolar_pulse

from vibrolab.condition import balance, vector
from vibrolab.recordings import Recording

CRITICAL_RPM = 1520
UNBALANCE, INFLUENCE = vector(5, 70), vector(0.02, 35)
TIME = np.arange(40_000) / 10_000


def make_vibration(mass, revolutions, rng):
    x = (INFLUENCE * mass * np.exp(-2j * np.pi * revolutions)).real
    return x + rng.normal(0, 0.003, len(x))


def test_balance_with_ac_coupled_tachometer(tmp_path):
    rng = np.random.default_rng(9)
    paths = [tmp_path / "initial.wav", tmp_path / "trial.wav"]
    for path, mass, frequency_hz in zip(
        paths, UNBALANCE + np.array([0, 3]), (24.7, 24.4), strict=True
    ):
        revolutions = frequency_hz * TIME + 0.3
        tacho = lfilter(*butter(1, 12, "high", fs=10_000), 0.4 * (revolutions % 1 < 0.3))
        tacho += rng.normal(0, 0.002, len(TIME))
        samples = np.c_[make_vibration(mass, revolutions, rng), tacho]
        wavfile.write(path, 10_000, (32767 * samples).astype(np.int16))
    result = balance(paths, "3@0", tacho=2)
    assert result.masses == pytest.approx([vector(5, 250)], abs=0.03)
    assert [line.split(":")[0] for line in result.lines()[-2:]] == [
        "  as found, 1482 rpm",
        "  trial 1, 1464 rpm",
    ]


def test_balance_with_bipolar_tachometer():
    rng = np.random.default_rng(9)
    runs = []
    for mass, frequency_hz in (UNBALANCE, 24.7), (UNBALANCE + 3, 24.72):
        revolutions = frequency_hz * TIME + 0.3
        tacho = make_bipolar_pulse((revolutions + 0.5) % 1 - 0.5, 0.1)
        tacho += rng.normal(0, 0.003, len(TIME))
        x = make_vibration(mass, revolutions, rng)
        runs.append(Recording([x, tacho], 10_000, ("acc", "tacho")))
    result = balance(runs, "3@0")
    assert result.masses == pytest.approx([vector(5, 250)], abs=0.03)
    assert result.rpm == pytest.approx(1482, abs=0.1)


def simulate_run(unbalance, rpm, damping, noise, rng):
    """Return 2 s of a single-mode rotor's velocity, with noise relative to its initial 1x."""
    ratio = rpm / CRITICAL_RPM
    response = ratio**3 / (1 - ratio**2 - 2j * damping * ratio)
    revolutions = rng.random() + rpm / 60 * np.arange(10_240) / 5120
    x = (response * unbalance * np.exp(-2j * np.pi * revolutions)).real
    x += noise * abs(response) * rng.standard_normal(len(x))
    return Recording([x, revolutions % 1 < 0.05], 5120, ("velocity", "tacho"))


def simulate_speed_mismatch(trial):
    rng = np.random.default_rng(0)
    return [simulate_run(1, 1500, 0.03, 0.02, rng), simulate_run(1 + trial, 1537, 0.03, 0.02, rng)]


@pytest.mark.parametrize("critical_rpm", [None, CRITICAL_RPM])
def test_balance_refuses_speed_mismatch_at_resonance(critical_rpm):
    with pytest.raises(ValueError, match=r"worse.*1500 and 1537 rpm"):
        balance(simulate_speed_mismatch(-0.4j), "0.4@270", critical_rpm=critical_rpm)


def test_speed_mismatch_is_refused_or_within_uncertainty():
    n_accepted = 0
    for trial in 0.4 * np.exp(2j * np.pi * np.arange(20) / 20):
        with suppress(ValueError):
            result = balance(simulate_speed_mismatch(trial), trial)
            assert abs(1 + result.masses[0]) < result.uncertainty < 1
            n_accepted += 1
    assert 0 < n_accepted < 20


def sweep_balance(seeds, dampings=(0.03, 0.2), max_noise=2, trial_masses=(0.3, 2)):
    """Return the 1x that each job leaves, or NaN if refused; without and with ``critical_rpm``."""
    rows = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        damping = np.exp(rng.uniform(*np.log(dampings)))
        ratio = rng.uniform(0.9, 1.1) if seed % 2 else rng.uniform(0.4, 2.5)
        speed_change = rng.choice([0.005, 0.03]) * rng.uniform(-1, 1)
        noise = rng.uniform(0, max_noise)
        trial = vector(rng.uniform(*trial_masses), rng.uniform(0, 360))
        runs = [
            simulate_run(1, CRITICAL_RPM * ratio, damping, noise, rng),
            simulate_run(1 + trial, CRITICAL_RPM * ratio * (1 + speed_change), damping, noise, rng),
        ]
        row = {"is_away": abs(ratio - 1) > 0.3, "speed_change": abs(speed_change)}
        for name, critical_rpm in ("unknown", None), ("known", CRITICAL_RPM):
            try:
                row[name] = abs(1 + balance(runs, trial, critical_rpm=critical_rpm).masses[0])
            except ValueError:
                row[name] = np.nan
        rows.append(row)
    return pd.DataFrame(rows)


@pytest.mark.sweep
def test_accepted_corrections_reduce_1x():
    jobs = sweep_balance(range(70_000, 71_500))
    away = jobs[jobs["is_away"]]
    matched = away[away["speed_change"] <= 0.005]
    print(jobs[["unknown", "known"]].agg(["count", "max"]))
    print(len(away), away.notna().mean(), len(matched), matched.notna().mean())
    assert jobs[["unknown", "known"]].max(axis=None) < 1
    assert away["known"].notna().mean() >= 0.95
    # An unknown resonance cannot be excluded, so the speeds must then be closer.
    assert matched["unknown"].notna().mean() >= 0.95


@pytest.mark.sweep
def test_lightly_damped_rotor_is_safe_with_critical_rpm():
    jobs = sweep_balance(range(80_000, 80_800), dampings=(0.01, 0.03))
    print(jobs[["unknown", "known"]].agg(["count", "max"]), (jobs["unknown"] >= 1).sum(), "worse")
    assert jobs["known"].max() < 1
    assert jobs.loc[jobs["is_away"], "known"].notna().mean() >= 0.95


def test_critical_rpm_allows_for_light_damping():
    rng = np.random.default_rng(0)
    runs = [simulate_run(1, 1520, 0.01, 0.02, rng), simulate_run(1.6j, 1545, 0.01, 0.02, rng)]
    result = balance(runs, 1.6j - 1, critical_rpm=CRITICAL_RPM)
    remaining = abs(1 + result.masses[0])
    assert remaining == pytest.approx(result.uncertainty, rel=0.1)
    assert remaining > 2 * balance(runs, 1.6j - 1, damping=0.03).uncertainty
