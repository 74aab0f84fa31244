import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import MOTION_UNITS, make_motion_signal, make_noise, make_tone

from vibrolab.cli import main
from vibrolab.condition import inspect
from vibrolab.datasets import Rotor

FS, TRUE = 8000, np.sqrt((4**2 + 2**2 + 1**2) / 2)
PUMP = ["--power", 45, "--support", "rigid"]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_cli_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def save_csv(name, fs=FS, **channels):
    frame = pd.DataFrame(channels)
    frame.assign(time=frame.index / fs).to_csv(name, index=False)
    return name


@pytest.mark.parametrize("unit", MOTION_UNITS)
def test_velocity_is_independent_of_unit(unit):
    from_option = run_cli_json(
        "inspect", save_csv("a.csv", x=make_motion_signal(unit, 2)), "--unit", unit, *PUMP
    )
    from_header = run_cli_json(
        "inspect", save_csv("b.csv", **{f"Top [{unit}]": make_motion_signal(unit, 2)}), *PUMP
    )
    for document in from_option, from_header:
        assert document["channels"][0]["velocity_rms"] == pytest.approx(TRUE, rel=0.02)
        assert document["severity"]["zone"] == "C"


def test_sensitivity_converts_volts():
    document = run_cli_json(
        "inspect", save_csv("a.csv", x=11 + 0.1 * make_motion_signal("g", 2)), "--sensitivity", 100
    )
    assert document["channels"][0]["velocity_rms"] == pytest.approx(TRUE, rel=0.02)


@pytest.mark.parametrize(
    ("power", "support", "zones"),
    [
        (15, "rigid", "ABBCCDDD"),
        (300, "flexible", "AABBBCDD"),
        (301, "rigid", "AABBBCDD"),
        (900, "flexible", "AAAABBCD"),
    ],
)
def test_zone_limits_follow_power_and_support(power, support, zones):
    levels = [1.3, 1.5, 2.7, 2.9, 4.4, 4.6, 7.2, 11.1]
    x = np.sqrt(2) * make_tone(24.6, FS, FS)
    document = [inspect(v * x, FS, unit="mm/s", power=power, support=support) for v in levels]
    assert "".join(item.severity.zone for item in document) == zones


@pytest.mark.parametrize(
    ("x", "fs", "options", "has_figure", "cause"),
    [
        (make_motion_signal("g", 2), FS, PUMP, False, "unit is not known"),
        (make_motion_signal("g", 2), FS, ["--unit=V", *PUMP], False, "--sensitivity"),
        (
            make_motion_signal("g", 0.2),
            FS,
            ["--unit=g", *PUMP],
            False,
            "too short for a band from 10 Hz",
        ),
        (make_motion_signal("g", 1), FS, ["--unit=g", "--rpm=300", *PUMP], False, "needs 2 s"),
        (np.ones(FS), FS, ["--unit=g", *PUMP], False, "silent"),
        (make_motion_signal("g", 2, 1000), 1000, ["--unit=g", *PUMP], True, "rate is too low"),
        (
            make_motion_signal("g", 2),
            FS,
            ["--unit=g", "--rpm=100", *PUMP],
            True,
            "scope",
        ),
        (make_motion_signal("g", 2), FS, ["--unit=g", "--power=45"], True, "--support"),
        (make_noise(FS).clip(-1, 1), FS, ["--unit=g", *PUMP], True, "clipped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_missing_zone_reports_cause(x, fs, options, has_figure, cause):
    severity = run_cli_json("inspect", save_csv("a.csv", fs, acc=x), *options)["severity"]
    assert (severity["velocity_rms"] is not None, severity["zone"]) == (has_figure, None)
    assert cause in severity["reason"]
    assert severity["reason"] in run_cli("inspect", "a.csv", *options).stdout.splitlines()


@pytest.mark.parametrize("rpm", [290, 595])
def test_velocity_band_includes_slow_1x(rpm):
    document = inspect(make_tone(rpm / 60, FS, 4 * FS), FS, unit="mm/s", rpm=round(rpm, -2))
    assert document.severity.velocity_rms == pytest.approx(0.5**0.5, rel=0.02)


@pytest.mark.parametrize("option", ["--unit=furlong", "--sensitivity=-100", "--power=0"])
def test_invalid_option_prints_one_line(option):
    result = run_cli("inspect", save_csv("a.csv", x=make_noise(100)), option)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_inspect_tabulates_files_despite_missing_one():
    files = [save_csv(f"{i}.csv", x=i * make_motion_signal("mm/s", 1)) for i in (1, 2)]
    run_cli("inspect", files[0], "--csv=out.txt")
    result = run_cli("inspect", *files, "lost.csv", "--unit=mm/s", "--csv=out.txt")
    assert (result.exit_code, result.stderr) == (1, "Error: lost.csv: there is no such file.\n")
    assert [line.split()[0] for line in result.stdout.splitlines()[:3]] == ["file", *files]
    assert pd.read_csv("out.txt")["velocity_rms"].tolist() == pytest.approx([TRUE, 2 * TRUE], 0.02)
    assert run_cli_json("inspect", *files)["files"] == [
        run_cli_json("inspect", file) for file in files
    ]


def test_inspect_before_lists_changes():
    def machine(shaft, first, second, fs, seed):
        hiss = 0.1 * np.sqrt(fs / FS) * make_noise(4 * fs, seed=seed)
        return make_tone(shaft, fs, 4 * fs, first) + make_tone(2 * shaft, fs, 4 * fs, second) + hiss

    save_csv("old.csv", 2 * FS, **{"Top [in/s]": machine(24.9, 6, 1, 2 * FS, 0) / 25.4})
    save_csv("same.csv", **{"top [mm/s]": machine(24.5, 6.3, 1, FS, 1)})
    save_csv("new.csv", **{"Top [mm/s]": machine(24.6, 1, 3, FS, 2)})
    nothing = {"rose": [], "fell": [], "notes": []}
    assert run_cli_json("inspect", "same.csv", "--before=old.csv")["changes"] == nothing
    changes = run_cli_json("inspect", "new.csv", "--before=old.csv", "--rpm=1476")["changes"]
    (rose,) = changes["rose"]
    assert rose["what"] == "the line at 49.2 Hz (2.00x)"
    assert (rose["before"], rose["now"]) == pytest.approx((1, 3), rel=0.02)
    assert [item["what"][:16] for item in changes["fell"]] == [
        "the RMS",
        "the velocity RMS",
        "the line at 24.9",
    ]
    refused = run_cli("inspect", "new.csv", "--before", save_csv("bare.csv", x=make_noise(FS)))
    assert "its unit was unknown, and is mm/s" in refused.stderr
    assert (
        "is an input" in run_cli("inspect", "new.csv", "--before=old.csv", "--csv=old.csv").stderr
    )


def test_balance_files_and_readings_agree():
    rotor = Rotor(unbalance=(3 + 4j, 0))
    for name, state in {"found.csv": rotor, "trial.csv": rotor.with_masses(4)}.items():
        recording = state.run(1200)
        save_csv(name, recording.fs, a=recording["x1"], b=-recording["tacho"])
    recorded = run_cli_json("balance", "found.csv", "trial.csv", "--trial=4@0", "--holes=8")
    (correction,) = recorded["corrections"]
    assert (correction["mass"], correction["angle"]) == pytest.approx((5, 233.1), rel=0.02)
    assert [hole["number"] for hole in correction["holes"]] == [6, 7]
    typed = ["{amplitude}@{phase}".format(**item) for (item,) in recorded["readings"]]
    text = run_cli("balance", *typed, "--trial=4@0").stdout
    assert f"at {correction['angle']:.1f}°" in text
    assert "against the rotation" in text
    assert "Take the trial mass off" in text


def test_balance_suggests_trial_mass_and_reports_grade():
    rotor = ["--rotor-mass=20", "--radius=100", "--rpm=1500"]
    assert "trial mass: 7.95 g" in run_cli("balance", *rotor).stdout
    result = run_cli_json("balance", "6@40", "6@100", "--trial=10@0", "--grade=2.5", *rotor)
    assert result["grade"]["permissible_unbalance"] == pytest.approx(9549 * 2.5 * 20 / 1500, 1e-4)
    assert result["meets_grade"] is True
    assert "Give RUNS and --trial; or" in run_cli("balance", "--radius=100").stderr
