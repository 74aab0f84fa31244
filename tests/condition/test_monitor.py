import json
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import ROOT, make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from vibrolab import datasets, signal
from vibrolab.cli import main
from vibrolab.condition import Machine, Point, levels, monitor, track
from vibrolab.recordings import Recording
from vibrolab.studies import remaining_life

FAILING = levels(datasets.simulate_life(200, onset=0.5).snapshots)
DAYS = [datetime(2025, 11, 20, 9, 30) + timedelta(hours=17 * i) for i in range(80)]


def history(gains, n_healthy=40, **options):
    return track(levels(make_noise(len(gains), 4000) * np.c_[gains]), n_healthy, **options)


@given(n=st.integers(40, 200))
def test_track_is_causal(n):
    loads = np.where(np.arange(200) % 9 < 3, 6, np.where(np.arange(200) % 9 == 8, -40, 0))
    values = FAILING + loads[:, None, None] * (np.arange(10) != 1)
    whole, so_far = track(values, 40), track(values[:n], 40)
    np.testing.assert_array_equal(so_far.index, whole.index[:n])
    assert so_far.stage == whole.stage[:n]
    assert 100 < whole.alarm_at < whole.stop_at
    for name in "alarm_at", "changed_at", "stop_at":
        assert getattr(so_far, name) == (at if (at := getattr(whole, name)) < n else None)


@pytest.mark.sweep
def test_100_healthy_lives_with_run_in_loads_and_nights_off():
    alarms = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x = datasets.simulate_life(150, onset=None, run_in=0.5, seed=seed).snapshots
        hour = (np.arange(150) + rng.integers(12)) % 12
        x *= np.where(hour % 4 < 2, 1, rng.uniform(1, 3))[:, None, None]
        x[hour >= 9] = 0.005 * rng.standard_normal(x[hour >= 9].shape)
        trend = track(levels(x), 48)
        assert [is_held_out == "off" for is_held_out in trend.stage] == (hour >= 9).tolist()
        alarms += trend.alarm_at is not None
    assert alarms <= 2


@pytest.mark.parametrize(
    ("gain", "stage", "changed_at", "alarm_at"),
    [
        (0.01, "off", None, None),
        (0.6, "normal", 54, None),
        (1.3, "watch", 54, None),
        (1.7, "alarm", 52, 52),
        (4, "stop", 51, 51),
    ],
)
def test_stage_follows_gain(gain, stage, changed_at, alarm_at):
    trend = history([1] * 50 + [gain] * 30)
    assert (trend.stage[-1], trend.changed_at, trend.alarm_at) == (stage, changed_at, alarm_at)


def test_a_stage_clears_after_a_repair():
    trend = history([1] * 50 + [4] * 20 + [1] * 10)
    assert (trend.stage[69], trend.stage[73:], trend.stop_at) == ("stop", ["normal"] * 7, 51)
    assert "The alarm has cleared" in str(trend)


def test_single_outlier_is_unconfirmed_watch():
    newest = history([1] * 6 + [10], 6)
    assert (newest.stage[-1], newest.unconfirmed, newest.alarm_at) == ("watch", True, None)
    assert "is an outlier" in str(newest)
    passed = history([1] * 6 + [10] + [1] * 5, 6)
    assert (passed.stage[-1], passed.unconfirmed, passed.alarm_at) == ("normal", False, None)


def test_each_load_has_its_own_baseline():
    loads = np.where(np.arange(120) % 20 >= 14, 4.0, 1.0)
    assert set(history(loads).stage) == {"normal"}
    # The light load grows, but stays well below the heavy one.
    growing = history(np.where((np.arange(120) >= 60) & (loads == 1), 1.7, loads))
    assert growing.alarm_at == 62


def test_logged_speed_separates_fault_from_load():
    speeds = np.where(np.arange(80) % 4 < 2, 900, 1500)
    gains = np.where((speeds == 1500) | (np.arange(80) >= 60), 2, 1)
    frames = [
        pd.DataFrame({"acc": gain * make_noise(2000, seed=i), "rpm": speed})
        for i, (gain, speed) in enumerate(zip(gains, speeds, strict=True))
    ]
    assert 60 < monitor(frames, 40).history.alarm_at <= 64


def test_track_handles_mostly_off_machine():
    trend = history(np.where(np.arange(80) % 3, 0.01, np.where(np.arange(80) < 60, 1, 4)))
    assert (trend.alarm_at, trend.stage[-2:]) == (63, ["stop", "off"])
    assert "It is off now" in str(trend)


@pytest.mark.sweep
@pytest.mark.parametrize("part", ["inner", "outer", "ball"])
def test_part_is_named_within_ten_snapshots_of_10_db_rise(part):
    life = datasets.simulate_life(160, onset=0.4, fault=part, seed=11)
    frequencies, amplitudes = signal.envelope_spectrum(life.snapshots, life.fs)
    near = abs(frequencies - life.orders.frequencies(life.rpm)[part]) < 8
    line = pd.Series(amplitudes[..., near].max(axis=(1, 2))).rolling(5, center=True).median()
    risen = int((line > 10**0.5 * line[:50].median()).argmax())
    snapshots = [Recording(x, life.fs) for x in life.snapshots]
    assert monitor(snapshots[: risen + 11], 50, rpm=1800, orders="pronostia").history.part == part
    assert monitor(snapshots[:64], 50, rpm=1800, orders="pronostia").history.part is None


def test_fault_harmonics_raise_alarm_despite_gear_and_speed_error():
    def snapshot(i):
        x = datasets.simulate_bearing("inner", severity=0.6 * (i >= 20), seed=i).samples[0]
        return Recording(x + make_tone(690, 12000, len(x), 2), 12000)

    snapshots = list(map(snapshot, range(30)))
    assert monitor(snapshots, 12).history.alarm_at is None
    trend = monitor(snapshots, 12, rpm=1700, orders="6205").history
    assert (trend.alarm_at, trend.part) == (22, "inner")


@pytest.mark.parametrize("where", ["header", "column"])
def test_monitor_sorts_by_file_timestamps(tmp_path, where):
    for i, day in enumerate(DAYS[:30]):
        frame = pd.DataFrame({"acc": make_noise(200, seed=i)})
        title = f"Date: {day:%d/%m/%Y}\nTime: {day:%H:%M:%S}\n" * (where == "header")
        if where == "column":
            frame.insert(0, "time", pd.date_range(day, periods=200, freq="1ms"))
        (tmp_path / f"log{7 * i % 30}.csv").write_text(title + frame.to_csv(index=False))
    watch = monitor(tmp_path, 10)
    assert (watch.files, watch.times) == ([f"log{7 * i % 30}.csv" for i in range(30)], DAYS[:30])


def test_monitor_fails_if_newest_snapshot_is_skipped(tmp_path):
    for i, day in enumerate(DAYS[:20]):
        wavfile.write(
            tmp_path / f"{day:%m-%d-%Y_%H%M}.wav", 4000 + 4000 * (i >= 15), make_noise(999)
        )
    result = CliRunner().invoke(main, ["monitor", str(tmp_path), "--healthy=8"])
    assert result.exit_code == 1
    assert result.stdout.startswith("Not judged: the newest 5 snapshot(s)")
    assert "Stage:" not in result.stdout
    result = CliRunner().invoke(main, ["monitor", str(tmp_path), "--healthy=8", "--json"])
    trend = json.loads(result.stdout)
    assert (result.exit_code, len(trend["unjudged"]), trend["times"][0]) == (
        1,
        5,
        "2025-11-20T09:30:00",
    )


@pytest.mark.study
def test_held_out_limits_on_17_lives():
    lives = remaining_life.lives()
    trend = remaining_life.stages(lives)
    assert (len(trend), trend["stands"].sum()) == (17, 17)
    assert (trend["alarm"] < 0.5).sum() <= 4
    assert trend["stop"].count() >= 16
    assert trend["stop"].median() >= 0.95
    assert trend["stop"].min() >= 0.7
    defaults = remaining_life.outcomes(lives)
    assert (defaults["stands"].sum(), (defaults["alarm"] < 0.5).sum()) == (17, 4)
    assert track(lives["Bearing1_3"], 550).changed_at < 1000


def test_outcomes_do_not_depend_on_the_length_of_the_life():
    life = remaining_life.lives()["Bearing1_4"]
    outcome = remaining_life.outcomes({"whole": life, "cut": life[:1200]})
    alarm_indices = outcome["alarm"] * [len(life), 1200]
    assert alarm_indices["whole"] == pytest.approx(alarm_indices["cut"])
    assert outcome["notice"]["whole"] - outcome["notice"]["cut"] == 10 * (len(life) - 1200)


@pytest.mark.study
@pytest.mark.parametrize("method", remaining_life.METHODS)
def test_life_prediction_does_not_leak(method):
    table = remaining_life.moments(dict(list(remaining_life.lives().items())[-6:]))
    is_held_out = table["bearing"] == "Bearing3_3"
    first = remaining_life.predictions(table, method)
    second = remaining_life.predictions(
        table.assign(left=table["left"] * (1 + 9 * is_held_out)), method
    )
    columns = ["predicted", "low", "high"]
    pd.testing.assert_frame_equal(first.loc[is_held_out, columns], second.loc[is_held_out, columns])
    assert not first.loc[~is_held_out, columns].equals(second.loc[~is_held_out, columns])


@pytest.mark.real_data
def test_the_script_rebuilds_the_table_of_levels(tmp_path):
    names = ["Bearing1_3", "Bearing2_6", "Bearing3_1"]
    subprocess.run(
        [sys.executable, ROOT / "data/rebuild_levels.py", tmp_path / "x.csv.gz", *names], check=True
    )
    rebuilt = pd.read_csv(tmp_path / "x.csv.gz", index_col=[0, 1])
    pd.testing.assert_frame_equal(rebuilt, datasets.pronostia_levels().loc[names], atol=0.011)


def write_snapshots(directory, numbers):
    for number in numbers:
        np.savetxt(
            directory / f"acc_{number}.csv", make_noise(500, seed=number) * (1 + (number > 20))
        )


def test_monitor_skips_unrelated_and_corrupt_files(tmp_path):
    write_snapshots(tmp_path, range(1, 16))
    for number in range(40):
        (tmp_path / f"temp_{number}.csv").write_text("20.5\n")
    (tmp_path / "acc_7.csv").write_text("0.5\noops\n0.25\n" * 200)
    np.savetxt(tmp_path / "acc_12.csv", make_noise(200))
    before = sorted(tmp_path.iterdir())
    first = monitor(tmp_path, 8)
    assert sorted(tmp_path.iterdir()) == before
    assert first.files == [f"acc_{n}.csv" for n in range(1, 16) if n not in (7, 12)]
    assert (len(first.ignored), first.n_read) == (40, 15)
    assert "line 2" in first.skipped["acc_7.csv"]
    assert "truncated" in first.skipped["acc_12.csv"]

    write_snapshots(tmp_path, [12, *range(16, 31)])
    second = monitor(tmp_path, 8)
    assert second.n_read == 15 + 2  # the new files, the mended one and the broken one
    np.testing.assert_array_equal(second.history.index[:10], first.history.index[:10])
    assert second.files[second.history.alarm_at] in ("acc_22.csv", "acc_23.csv")


def test_monitor_with_a_warm_cache_does_not_import_scipy(tmp_path, monkeypatch):
    monkeypatch.setenv("VIBROLAB_CACHE", str(tmp_path / ".cache"))
    write_snapshots(tmp_path, range(6))
    monitor(tmp_path, 5)
    code = "import sys; from vibrolab.condition import monitor; monitor(sys.argv[1], 5); "
    code += "sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path], check=False).returncode == 0


def test_monitor_rejects_short_or_ambiguous_series(tmp_path):
    write_snapshots(tmp_path, range(6))
    with pytest.raises(ValueError, match="6 usable snapshots"):
        monitor(tmp_path, 10)
    for number in range(6):
        np.savetxt(tmp_path / f"fan_{number}.csv", make_noise(500))
    with pytest.raises(ValueError, match="--pattern"):
        monitor(tmp_path, 5)
    assert len(monitor(tmp_path, 5, pattern="fan*").files) == 6


def make_frames(gains, speeds=None, seed=0):
    """Return a snapshot of noise for each row of ``gains``, a mapping from channel to gains."""
    table = pd.DataFrame(gains)
    noise = make_noise(len(table), 1000, table.shape[1], seed=seed)
    frames = [
        pd.DataFrame(x * row, columns=table.columns)
        for x, row in zip(noise, table.to_numpy(), strict=False)
    ]
    return (
        frames
        if speeds is None
        else [f.assign(rpm=float(s)) for f, s in zip(frames, speeds, strict=False)]
    )


def get_stages(watch):
    return {name: point.stage[-1] for name, point in watch.points.items()}


def test_each_point_has_its_own_stage():
    rise = [1] * 25 + [5] * 5
    frames = make_frames({"NDE": 1, "DE": rise, "Fan H": rise, "Fan V": 1})
    watch = monitor(frames, 20)
    assert list(get_stages(watch).items()) == [
        ("DE", "stop"),
        ("Fan H, Fan V", "alarm"),
        ("NDE", "normal"),
    ]
    assert (watch.history.stop_at, watch.history.rms.shape) == (26, (30, 4))
    machine = Machine(points=[Point("Motor", ["DE", 1])])
    assert get_stages(monitor(frames, 20, machine=machine))["Motor"] == "alarm"
    with pytest.raises(ValueError, match="point Pump has no vibration channel"):
        monitor(frames, 20, machine=Machine(points=[Point("Pump")]))


@pytest.mark.parametrize("gain", [0, 0.01, np.nan])
@pytest.mark.parametrize("start", [0, 10, 25])
def test_dead_channel_is_not_judged_and_hides_no_other(gain, start):
    gains = {"DE": [1] * start + [gain] * (30 - start), "NDE": [1] * 25 + [5] * 5}
    watch = monitor(make_frames(gains), 20)
    assert watch.history.stage[-1] == "stop"
    if start or gain == 0:  # otherwise nothing shows that DE ever had a signal
        assert get_stages(watch) == {"NDE": "stop", "DE": "not_judged"}
        assert [failure.values["channel"] for failure in watch.failures] == ["DE"]


def test_detached_sensor_keeps_its_baseline():
    frames = make_frames({"acc": [1] * 25 + [0.01] * 30 + [1.7] * 5}, [1480] * 60)
    assert monitor(frames[:55], 20).history.stage[25:] == ["not_judged"] * 30
    watch = monitor(frames, 20)
    assert (watch.history.stage[-1], watch.failures) == ("alarm", [])


@pytest.mark.parametrize(
    ("gain", "speed", "stage", "n_failures"),
    [(1, 0, "not_judged", 1), (7, 0, "stop", 1), (0.01, 0, "off", 0), (0.1, 300, "normal", 0)],
)
def test_speed_is_checked_against_vibration(gain, speed, stage, n_failures):
    watch = monitor(make_frames({"acc": [1] * 25 + [gain] * 5}, [1480] * 25 + [speed] * 5), 20)
    assert (watch.history.stage[-1], len(watch.failures)) == (stage, n_failures)


@pytest.mark.parametrize("speeds", [[0] * 50, [-1480] * 50, [1480] * 49 + [-1]])
def test_track_rejects_invalid_speeds(speeds):
    with pytest.raises(ValueError, match="speeds must not be negative, nor 0"):
        history([1] * 50, speeds=speeds)


def test_baseline_outliers_are_not_a_load():
    trend = history([4 if i in (3, 9, 15) or i >= 30 else 1 for i in range(40)], 20)
    assert (trend.state.max(), trend.stage[29], trend.stage[-1]) == (0, "normal", "stop")


def test_one_snapshot_at_another_load_does_not_clear_an_alarm():
    trend = history([1, 2] * 10 + [10] * 10 + [1] * 3, 20)
    assert trend.stage[-4:] == ["stop", "stop", "stop", "normal"]


def test_intermittent_outliers_keep_up_watch():
    assert history([1] * 40 + [5, 1, 1] * 3).stage[-6:] == ["watch"] * 6


def test_high_frequencies_raise_an_alarm_below_a_strong_tone():
    x = make_noise(30, 4000) * np.c_[[1] * 25 + [4] * 5] + make_tone(25, 4000, 4000, 30)
    trend = track(levels(x), 20)
    assert (trend.alarm_at, trend.rms.max() < 1.05 * trend.rms.min()) == (27, True)


@pytest.mark.parametrize(
    ("settings", "velocity", "stage"),
    [
        ({}, 12, "alarm"),
        ({"power": 45, "support": "rigid"}, 12, "stop"),
        ({"limits": [0.5, 1.1, 2]}, 1.15, "alarm"),
        ({}, 1.15, "normal"),
    ],
)
def test_growing_unbalance_raises_the_stage(settings, velocity, stage):
    def make_snapshot(i):
        amplitude_g = (1 if i < 10 else velocity) * np.sqrt(2) * 2 * np.pi * 25 / 9806.65
        hiss = 0.3 * np.diff(make_noise(4002, seed=i), 2)
        return Recording(make_tone(25, 8000, 4000, amplitude_g) + hiss, 8000, units="g")

    trend = monitor(list(map(make_snapshot, range(15))), 10, rpm=1500, **settings).history
    assert trend.stage[-1] == stage
    for name in "velocity RMS", "1x":
        assert 10 ** (trend.trends[name].values[-1, 0] / 20) == pytest.approx(velocity, rel=0.05)


def test_open_cable_with_hum_is_not_judged():
    hum = make_tone(50, 8000, 4000, np.sqrt(2))
    snapshots = [x if i < 10 else hum + 0.01 * x for i, x in enumerate(make_noise(13, 4000))]
    assert monitor(snapshots, 8).history.stage[9:] == ["normal"] + ["not_judged"] * 3


def test_cage_harmonics_raise_an_alarm():
    ringing = np.exp(-np.arange(60) / 12) * np.sin(np.arange(60) * np.pi / 2)
    impulses = np.zeros(12000)
    impulses[np.arange(100, 12000, 12000 / (30 * 0.3983)).astype(int)] = 9
    impacts = np.convolve(impulses, ringing, "same")
    signals = make_noise(9, 12000) + make_tone(30, 12000, 12000, 4)
    snapshots = [Recording(x + impacts * (i >= 6), 12000) for i, x in enumerate(signals)]
    assert monitor(snapshots, 6).history.alarm_at is None
    trend = monitor(snapshots, 6, rpm=1800, orders="6205").history
    assert (trend.alarm_at, trend.part) == (8, "cage")


def test_unplaced_recording_with_more_high_frequencies_is_a_failure(tmp_path):
    tone = make_tone(25, 4000, 4000, 30)
    for i, x in enumerate(make_noise(6, 4000)):
        np.save(tmp_path / f"2026-03-0{i + 1}.npy", tone + x)
    np.save(tmp_path / "latest.npy", tone + 3 * x)
    assert [failure.values["file"] for failure in monitor(tmp_path, 5).failures] == ["latest.npy"]


def test_disconnected_sensor_is_not_a_baseline():
    snapshots = [Recording(2e-4 * x, 8000, units="g") for x in make_noise(8, 4000)]
    assert monitor(snapshots, 5).history.stage[-1] == "not_judged"


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda cache: [],
        lambda cache: None,
        lambda cache: cache["summaries"],
        lambda cache: cache | {"summaries": dict.fromkeys(cache["summaries"], 1)},
        lambda cache: json.loads(json.dumps(cache).replace('"levels"', '"other"')),
    ],
)
def test_cache_of_the_wrong_shape_is_discarded(tmp_path, monkeypatch, corrupt):
    monkeypatch.setenv("VIBROLAB_CACHE", str(tmp_path / "cache"))
    write_snapshots(tmp_path, range(6))
    assert [monitor(tmp_path, 5).n_read for _ in range(2)] == [6, 0]
    (path,) = tmp_path.glob("cache/*/*.json")
    path.write_text(json.dumps(corrupt(json.loads(path.read_text()))))
    assert monitor(tmp_path, 5).n_read == 6


@pytest.mark.real_data
def test_ims_alarm_names_the_bearing_and_its_outer_race():
    directory = datasets.data_home() / "ims"
    if not directory.is_dir():
        pytest.skip("no ims/ in the data directory; `vibrolab fetch` omits it")
    options = ["--healthy=75", "--fs=20480", "--rpm=2000", "--orders=8.908,7.092,8.395,0.4433"]
    result = CliRunner().invoke(main, ["monitor", str(directory), *options, "--json"])
    worst, *others = json.loads(result.stdout)["points"]
    assert (worst["name"], worst["part"]) == ("column 1", "outer")
    assert 130 <= worst["alarm_at"] <= 140 < min(point["alarm_at"] for point in others)
    assert worst["stop_at"] < len(worst["stage"]) - 1
