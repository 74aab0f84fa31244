import json

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import make_noise
from interference_signals import simulate_interference
from scipy.interpolate import CubicSpline
from scipy.signal import resample_poly

from vibrolab import datasets
from vibrolab.cli import main
from vibrolab.condition import diagnose
from vibrolab.recordings import Recording


@pytest.mark.parametrize("fault", ["healthy", "inner", "outer"])
@pytest.mark.parametrize("source", ["tacho", "pulses", "speed", "mean", "start"])
def test_diagnose_names_fault_at_varying_speed(fault, source):
    # A line that is far from the stated speed is trusted only if its harmonics show too.
    unbalance = 0.15 if source == "start" else 0.05
    run = datasets.simulate_bearing(fault, rpm=[1350, 2250], duration=5, unbalance=unbalance)
    x, speeds = run["acceleration"], np.linspace(1350, 2250, run.n_samples)
    data, settings = {
        "tacho": (run, {"tacho": "tacho", "channel": "acceleration"}),
        "pulses": (run, {"pulses": 1}),
        "speed": (Recording([x, speeds], run.fs, ("acc", "rpm")), {}),
        "mean": (x, {"fs": run.fs, "rpm": 1800}),
        "start": (x, {"fs": run.fs, "rpm": 1350}),
    }[source]
    verdict = diagnose(data, orders="6205", **settings)
    assert verdict.fault == fault.replace("healthy", "none")
    assert verdict.rpm == pytest.approx(1800, rel=0.005)
    assert "resampled by angle" in verdict.speed_reason


def test_diagnose_reports_unscaled_speed_profile():
    revolutions = np.cumsum(np.linspace(22.5, 37.5, 60000)) / 12000
    x = (
        np.cos(2 * np.pi * 17.3 * revolutions)
        + np.cos(2 * np.pi * 28.1 * revolutions)
        + make_noise(60000)
    )
    verdict = diagnose(x, 12000, 1800, "6205")
    assert (verdict.fault, verdict.rpm) == ("inconclusive", None)
    assert "it changes by 5" in verdict.speed_reason or "it changes by 4" in verdict.speed_reason


def _warp_time(x, ratios):
    """Not the package's own resampler, so that its errors cannot cancel."""
    fine = CubicSpline(np.arange(4 * len(x)) / 4, resample_poly(x, 4, 1))
    steps = np.interp(np.linspace(0, 1, 2 * len(x)), np.linspace(0, 1, len(ratios)), ratios) / 2
    positions = steps.cumsum()
    positions = positions[positions < len(x) - 1]
    return fine(positions), positions


@pytest.mark.real_data
def test_real_verdicts_are_robust_to_speed_variation():
    """``pytest -s`` prints the figures in docs/results.md."""
    profiles = [0.75, 1.25], 1 + 0.25 * np.sin(np.linspace(0, 2 * np.pi, 99)), [1.25, 0.75]
    right = survived = followed = 0
    for i, (number, row) in enumerate(datasets.cwru_catalog().query("in_book").iterrows()):
        end, bearing = ("FE", "6203") if row["end"] == "FE" else ("DE", "6205")
        record = datasets.load_cwru(number).select(end)
        x, positions = _warp_time(record[end], profiles[i % 3])
        tacho = positions / record.fs * record.rpm / 60 % 1 < 0.1
        run = Recording([x, tacho], 2 * record.fs, ("acc", "tacho"))
        steady = diagnose(record, orders=bearing).fault
        with_tacho = diagnose(run, orders=bearing, tacho="tacho")
        without = diagnose(x, run.fs, record.rpm, bearing)
        for verdict in with_tacho, without:
            assert not verdict.is_named or verdict.fault in (row["label"], steady), number
        right += steady == row["label"]
        survived += steady == row["label"] == with_tacho.fault
        followed += steady == row["label"] == without.fault
    print(right, survived, followed)
    assert survived >= 0.95 * right
    assert followed >= 0.8 * right


@pytest.mark.parametrize("wheel_teeth", [28, 37, 55])
def test_diagnose_ignores_mating_gear_sidebands(wheel_teeth):
    """With 55 teeth it turns 0.4 times a turn, as a 6205's cage does; with 28, twice that."""
    revolutions = np.arange(60000) / 12000 * 25
    wheel = revolutions * 22 / wheel_teeth
    modulation = (
        1
        + 3 * np.exp(-(((wheel % 1 - 0.5) * wheel_teeth / 2) ** 2))
        + np.cos(2 * np.pi * wheel) / 2
    )
    mesh = sum(np.cos(2 * np.pi * 22 * k * revolutions) / k for k in range(1, 6))
    x = modulation * mesh + 0.3 * np.cos(2 * np.pi * revolutions) + 0.5 * make_noise(60000)
    verdict = diagnose(x, 12000, 1500, "6205", teeth=22)
    assert not verdict.is_named
    assert not verdict.unexplained


def test_gear_indicators_raise_watch():
    healthy, damaged = (datasets.simulate_gearbox(damage) for damage in (0, 1))
    assert diagnose(healthy, teeth=22).gear.fm4 < 4 < diagnose(damaged, teeth=22).gear.fm4
    verdict = diagnose(damaged, teeth=22, tacho="tacho", orders="6205")
    assert verdict.gear.fm4 > 4
    assert not verdict.is_named
    assert "inspect the gear" in verdict.advice
    assert "NA4" not in str(verdict)
    assert "gear" not in diagnose(healthy, teeth=22).advice


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["fault", "health"])
def test_diagnose_names_no_bearing_on_real_gear(name):
    verdict = diagnose(datasets.load_gear(name), teeth=22, orders="6205")
    print(verdict)
    assert not verdict.is_named


@pytest.mark.parametrize(
    ("change", "options", "line"),
    [
        (lambda tacho: tacho, [], None),
        (lambda tacho: 0 * tacho, [], "is flat"),
        (lambda tacho: tacho * (np.arange(len(tacho)) < 30000), [], "stands still"),
        (lambda tacho: tacho, ["--rpm", "6000"], "Check --pulses and --rpm"),
    ],
)
def test_diagnose_cli_validates_tacho(tmp_path, change, options, line):
    box = datasets.simulate_gearbox(1, rpm=[1200, 1800], pulses=4)
    path = tmp_path / "run.npz"
    np.savez(path, a=box["acceleration"], b=change(box["tacho"]), fs=box.fs)
    options = ["--tacho", "b", "--pulses", "4", "--teeth", "22", *options]
    result = CliRunner().invoke(main, ["diagnose", str(path), "--json", *options])
    if line:
        assert result.exit_code == 1
        assert line in result.stderr
        assert len(result.stderr.splitlines()) == 1
    else:
        (machine,) = json.loads(result.stdout)["machines"]
        assert machine["rpm"] == pytest.approx(1500, abs=1)
        assert machine["gear"]["fm4"] > 4


@pytest.mark.sweep
@pytest.mark.parametrize("speeds", [[1350, 2250], [600, 2400], [2400, 500, 1500]])
def test_diagnose_ignores_swept_resonances(speeds):
    for seed in range(10):
        run = datasets.simulate_bearing("healthy", rpm=speeds, duration=5, seed=seed)
        assert not diagnose(run, orders="6205", tacho="tacho").is_named


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["buzz", "hum", "tones"])
def test_diagnose_ignores_smeared_tones(kind):
    rng = np.random.default_rng(0)
    for seed in range(30):
        rpm, change = rng.uniform(900, 3000), rng.choice([0.03, 0.1, 0.25])
        speeds = [rpm * (1 - change), rpm * (1 + change)]
        run = datasets.simulate_bearing("healthy", rpm=speeds, duration=4, seed=seed)
        run.samples[0] += 0.15 * simulate_interference(kind, rpm, run.fs, 4, rng)
        assert not diagnose(run, orders="6205", tacho="tacho").is_named, seed


def test_diagnose_reads_encoder_with_six_samples_per_pulse():
    revolutions = 0.2 + 24.7 * np.arange(40_000) / 10_000
    run = Recording([np.cos(2 * np.pi * revolutions), 72 * revolutions % 1 < 0.5], 10_000)
    assert diagnose(run, tacho=2, pulses=72).rpm == pytest.approx(1482, abs=0.1)
