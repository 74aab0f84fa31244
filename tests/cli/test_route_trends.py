import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import make_noise, make_tone

from vibrolab.cli import main
from vibrolab.condition import route
from vibrolab.datasets import simulate_bearing
from vibrolab.signal import gear_indicators

FS = 12000
DEFAULTS = '[defaults]\nrpm = 1800\nunit = "g"\nfs = 12000\npower = 45\nsupport = "rigid"\n'


def make_healthy(seed):
    return 0.03 * make_noise(FS, seed=seed) + make_tone(30, FS, FS, 0.008)


def save_series(directory, signals, suffix="", days_ago=0):
    """Save daily recordings, and return the newest one's name."""
    for age, x in enumerate(reversed(signals), days_ago):
        np.save(directory / f"{date.today() - timedelta(age)}{suffix}.npy", x)
    return f"{date.today() - timedelta(days_ago)}{suffix}.npy"


def run_route(directory, tables='[[machine]]\nfiles = "*"', *options):
    (directory / "plant.toml").write_text(DEFAULTS + tables)
    result = CliRunner().invoke(main, ["route", str(directory / "plant.toml"), "--json", *options])
    return result.exit_code, json.loads(result.stdout)["machines"]


def list_flags(machine):
    return {(f["code"], f["point"]) for f in machine["findings"] if f["level"] != "ok"}


@pytest.mark.parametrize(
    ("gains", "status", "change"),
    [
        ([1], "ok", "first recording"),
        ([1, 1.05, 0.95, 1, 1.05, 1], "ok", "steady"),
        ([1, 2], "watch", "RMS x2"),
        (1.2 ** np.arange(7), "repair", "RMS x2.6 in 7 recordings"),
        (1.03 ** np.arange(12), "watch", "RMS x1.3 in 12 recordings"),
        ([1, 1, 1, 4, 4], "stop", "RMS x4 in 5 recordings"),
        ([1, 1, 1, 4, 4, 1], "watch", "RMS x1 in 6 recordings"),
        ([1, 1, 0.001, 1], "ok", "steady"),
        ([0.001, 1, 1], "ok", "steady"),
    ],
)
def test_route_uses_the_whole_history(tmp_path, gains, status, change):
    save_series(tmp_path, [gain * make_healthy(i) for i, gain in enumerate(gains)])
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, machine["status"]) == (0, status)
    assert machine["change"].removeprefix("velocity ") == change


@pytest.mark.parametrize("n_dead", [1, 2])
@pytest.mark.parametrize("gain", [0.001, 0.1])
def test_route_does_not_judge_a_detached_sensor(tmp_path, n_dead, gain):
    save_series(tmp_path, [make_healthy(i) * (gain if i else 1) for i in range(1 + n_dead)])
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, machine["status"], machine["finding"]) == (1, "not_judged", "not judged")


def save_channels(directory, gains):
    """Save daily CSV files, from a mapping of each channel's name to its gains."""
    for index, row in pd.DataFrame(gains).iterrows():
        frame = pd.DataFrame({name: gain * make_healthy(index) for name, gain in row.items()})
        frame.to_csv(directory / f"2026-03-0{index + 1}.csv", index=False, na_rep="nan")


@pytest.mark.parametrize("n_missing", [1, 2])
def test_route_does_not_judge_a_missing_channel(tmp_path, n_missing):
    save_channels(tmp_path, {"DE": 1, "NDE": [1] + [np.nan] * n_missing})
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, machine["status"]) == (1, "not_judged")
    assert list_flags(machine) == {("sensor_dead", "NDE")}


@pytest.mark.parametrize("gain", [0, 0.001, np.nan])
def test_route_keeps_the_baseline_when_another_sensor_is_replaced(tmp_path, gain):
    save_channels(tmp_path, {"DE": [1, 2, 2], "NDE": [gain, 1, 1]})
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, machine["status"], list_flags(machine)) == (0, "repair", {("rising", "DE")})


def test_route_reports_a_declared_point_without_files(tmp_path):
    for suffix in "_DE", "_NDE":
        save_series(tmp_path, [make_healthy(0)], suffix)
    tables = '[[machine]]\nfiles = "*"\npoint = [{name = "DE"}, {name = "NDE"}, {name = "Fan"}]'
    exit_code, (machine,) = run_route(tmp_path, tables)
    assert (exit_code, list_flags(machine)) == (1, {("recording_unusable", "Fan")})
    assert machine["points"][0]["finding"] == "no fault found (bearings not checked)"


def test_route_rejects_a_list_that_contradicts_its_dates(tmp_path):
    for suffix in "_DE", "_NDE":
        save_series(tmp_path, [make_healthy(0)] * 2, suffix)
    exit_code, (machine,) = run_route(tmp_path, '[[machine]]\nfiles = ["*_DE.npy", "*_NDE.npy"]')
    assert (exit_code, machine["status"]) == (1, "not_judged")
    assert "the oldest first" in machine["error"]


def test_route_reports_only_the_error_of_an_unusable_newest_file(tmp_path):
    (tmp_path / save_series(tmp_path, [make_healthy(0)] * 3)).write_bytes(b"")
    exit_code, (machine,) = run_route(tmp_path, '[[machine]]\nfiles = "*.npy"')
    assert (exit_code, machine["notes"], machine["error"][-12:]) == (1, [], "it is empty.")


def test_route_does_not_take_a_repair_for_a_dead_sensor(tmp_path):
    save_series(tmp_path, [make_healthy(0) + make_tone(30, FS, FS, 0.6), make_healthy(1)])
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, machine["status"]) == (0, "ok")


def test_route_judges_the_newest_dated_file(tmp_path):
    newest = save_series(tmp_path, [make_healthy(0), make_healthy(1)])
    np.save(tmp_path / "0-baseline.npy", 3 * make_healthy(2))
    np.save(tmp_path / "spare.npy", make_healthy(3))
    (tmp_path / "notes.txt").write_text("Greased.")
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, machine["status"], machine["file"]) == (0, "ok", str(tmp_path / newest))
    assert machine["notes"][0].endswith("0-baseline.npy, notes.txt, plant.toml, spare.npy")
    np.save(tmp_path / "spare.npy", 3 * make_healthy(3))
    exit_code, (machine,) = run_route(tmp_path)
    assert (exit_code, list_flags(machine)) == (1, {("unplaced", None)})


@pytest.mark.parametrize(
    "tables",
    [
        '[[machine]]\nbearing = 6205\nfiles = "*.npy"',
        "[bearings.mine]\norders = [5.415, 3.585, 4.713]\n[[machine]]\nbearing = 6203\n"
        'point = [{name = "DE", files = "*_DE.npy", bearing = "mine"}, '
        '{name = "NDE", files = "*_NDE.npy"}]',
    ],
)
def test_route_judges_each_point(tmp_path, tables):
    newest = save_series(tmp_path, [simulate_bearing("outer").samples[0]] * 2, "_DE")
    save_series(tmp_path, [make_healthy(0), make_healthy(1)], "_NDE")
    exit_code, (machine,) = run_route(tmp_path, tables)
    assert (exit_code, machine["finding"]) == (0, "bearing: outer (DE)")
    assert {p["name"]: p["status"] for p in machine["points"]} == {"DE": "repair", "NDE": "ok"}
    assert machine["file"].endswith(newest)

    (tmp_path / newest.replace("_DE", "_NDE")).write_bytes(b"")
    exit_code, (machine,) = run_route(tmp_path, tables)
    assert (exit_code, machine["status"]) == (1, "repair")
    assert ("recording_unusable", "NDE") in list_flags(machine)


def test_route_flags_a_stale_measurement(tmp_path):
    save_series(tmp_path, [make_healthy(0)], "_new")
    save_series(tmp_path, [make_healthy(1)], "_old", days_ago=100)
    tables = '[[machine]]\nfiles = "*_new.npy"\n[[machine]]\nfiles = "*_old.npy"'
    _, (old, new) = run_route(tmp_path, tables, f"--csv={tmp_path / 'out.csv'}")
    assert (old["status"], old["is_stale"], new["status"]) == ("not_judged", True, "ok")
    expected = [f"{date.today() - timedelta(100)} (stale)", str(date.today())]
    assert pd.read_csv(tmp_path / "out.csv")["date"].tolist() == expected
    (tmp_path / "plant.toml").write_text(DEFAULTS + '[[machine]]\nfiles = "*_old.npy"')
    assert "The route is stale" in route(tmp_path / "plant.toml").headline


def test_route_report_converts_units(tmp_path):
    save_series(tmp_path, [make_healthy(0), 2 * make_healthy(1)])
    options = f"--report={tmp_path / 'x.html'}", "--velocity-unit=in/s", "--frequency-unit=cpm"
    _, (machine,) = run_route(tmp_path, '[[machine]]\nfiles = "*.npy"', *options)
    page = (tmp_path / "x.html").read_text("utf-8")
    for text in f"{machine['velocity_rms'] / 25.4:.3g} in/s", "<td>in/s</td>", "Frequency (CPM)":
        assert text in page
    assert "zone A by ISO 20816-3" in page


def test_route_gives_na4_its_history(tmp_path):
    def make_gear(seed, noise):
        mesh = make_tone(23 * 30, FS, 2 * FS, 0.5) + make_tone(30, FS, 2 * FS, 0.01)
        return mesh + noise * make_noise(2 * FS, seed=seed)

    (tmp_path / "plant.toml").write_text(DEFAULTS + '[[machine]]\nteeth = 23\nfiles = "*.npy"')
    save_series(tmp_path, [make_gear(0, 0.05)], days_ago=1)
    earlier = route(tmp_path / "plant.toml").machines[0].verdict.gear_average
    save_series(tmp_path, [make_gear(1, 0.2)])
    verdict = route(tmp_path / "plant.toml").machines[0].verdict
    expected = gear_indicators(verdict.gear_average, 23, earlier=[earlier]).na4
    assert verdict.gear.na4 == pytest.approx(expected)
    assert expected > 2 * gear_indicators(verdict.gear_average, 23).na4
