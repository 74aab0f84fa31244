"""The status of simulated machines: nothing that was not checked, or is faulty, gets `ok`."""

import json

import numpy as np
import pandas as pd
import pytest
from command_line import run_cli, run_cli_json, save_csv
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import FS, Simulator
from rigs import IMS_ORDERS, RIGS, load_ims, load_rig

from vibrolab import datasets
from vibrolab.cli import _diagnose
from vibrolab.condition import Machine, Point, diagnose, inspect
from vibrolab.recordings import Recording
from vibrolab.signal import BEARINGS

MOTOR = {"bearing": "6205", "power": 45, "support": "rigid", "unit": "g"}
ABSTAIN = ("none", "inconclusive")
simulators = st.builds(Simulator, seed=st.integers(0, 9999), rpm=st.floats(900, 2900))
few_examples = settings(max_examples=6)


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def judge(simulator, x, **options):
    return diagnose(x, FS, **{"rpm": simulator.rpm} | MOTOR | options)


@few_examples
@given(simulator=simulators)
def test_healthy_machine_is_ok(simulator):
    verdict = judge(simulator, simulator.make_healthy())
    assert (verdict.status, verdict.not_checked) == ("ok", [])
    assert verdict.advice.startswith("Nothing to do")


@pytest.mark.parametrize(
    ("velocity", "options", "zone", "status"),
    [
        (25, {"power": 7.5}, "D", "stop"),
        (25, {"power": None}, None, "stop"),
        (9, {"power": None, "support": None}, None, "repair"),
        (2.2, {"power": None}, None, "watch"),
        (2.2, {}, "B", "ok"),
        (2.2, {"power": 7.5}, "C", "repair"),
        (4.6, {"pump": 1}, "C", "repair"),
        (4.6, {"pump": 2}, "B", "ok"),
        (4.6, {"pump": 2, "power": 400}, None, "ok"),
        (4.6, {"limits": "5,10,20"}, "A", "ok"),
        (0, {"unit": None}, None, "not_judged"),
    ],
)
def test_status_follows_the_limits_that_apply(velocity, options, zone, status):
    simulator = Simulator()
    x = simulator.make_tone(1, velocity) + 0.1 * simulator.make_healthy()
    verdict = judge(simulator, x, **options)
    assert (verdict.severity.zone, verdict.status) == (zone, status)
    assert ("Nothing to do" in verdict.advice) == (status == "ok")
    assert bool(verdict.not_checked) == (zone is None)


@pytest.mark.parametrize(("noise_g", "hum_mm_s"), [(0, 0), (2e-4, 0), (0.03, 0), (2e-4, 0.5)])
@pytest.mark.parametrize("bearing", ["6205", None])
def test_disconnected_sensor_is_not_judged(noise_g, hum_mm_s, bearing):
    simulator = Simulator(rpm=1480)
    x = noise_g * simulator.make_noise() + simulator.make_tone(50 * 60 / 1480, hum_mm_s)
    assert judge(simulator, x, bearing=bearing).status == "not_judged"


@pytest.mark.parametrize(("hum_hz", "hum_mm_s"), [(50, 0), (50, 0.5), (49.8, 0.5), (60.2, 0.5)])
def test_one_dead_channel_is_named(hum_hz, hum_mm_s):
    simulator = Simulator(rpm=1480)
    dead = 2e-4 * simulator.make_noise() + simulator.make_tone(hum_hz * 60 / 1480, hum_mm_s)
    verdict = judge(simulator, Recording([simulator.make_healthy(), dead], FS, ("DE", "NDE")))
    assert {flag.point for flag in verdict.flags if flag.level == "not_judged"} == {"NDE"}
    assert "Cause (NDE)" in str(verdict)
    assert ("zone (NDE)" in str(verdict)) == (not hum_mm_s)


def test_stopped_machine_beside_a_running_one_is_not_judged():
    neighbour = Simulator(rpm=985)
    verdict = judge(neighbour, 0.2 * neighbour.make_healthy(), rpm=1480)
    assert (verdict.status, verdict.not_checked) == ("not_judged", ["speed"])


def test_tone_below_the_velocity_band_is_watched():
    simulator = Simulator(rpm=1100)
    verdict = judge(simulator, simulator.make_healthy() + simulator.make_tone(0.45, 15))
    assert (verdict.status, "oil whirl" in verdict.advice) == ("watch", True)


def test_displacement_does_not_clear_a_bearing():
    simulator = Simulator()
    verdict = judge(simulator, 1000 * simulator.make_tone(1, 1) + simulator.make_noise(), unit="um")
    assert (verdict.status, "bearing" in verdict.not_checked) == ("not_judged", True)


def test_one_spike_is_not_blamed_on_the_bearing():
    simulator = Simulator()
    x = simulator.make_healthy()
    x[30000] = 5
    assert judge(simulator, x).status == "not_judged"


@pytest.mark.parametrize("rpm", [1273, 1330])
def test_mains_impacts_beside_the_ball_frequency_are_not_a_fault(rpm):
    simulator = Simulator(rpm=rpm)
    x = simulator.make_healthy() + simulator.make_impacts(100 * 60 / rpm, 0.4)
    assert judge(simulator, x, mains=50).fault in ABSTAIN


def test_high_frequency_noise_is_reported():
    simulator = Simulator()
    noise = 4 * simulator.make_noise()
    verdict = judge(simulator, simulator.make_healthy() + np.diff(noise, prepend=0) / 2**0.5)
    assert (verdict.status, verdict.acceleration) == ("watch", pytest.approx(4, rel=0.02))
    assert "lubrication" in verdict.advice


@pytest.mark.parametrize(("fault", "severity"), [("inner", 0.3), ("outer", 0.2)])
def test_shallow_peaks_are_watched(fault, severity):
    recording = datasets.simulate_bearing(fault, severity=severity, duration=10)
    verdict = diagnose(recording, **MOTOR)
    assert (verdict.fault, verdict.status) == ("inconclusive", "watch")
    assert fault in verdict.reason


@few_examples
@given(simulator=simulators, ratio=st.sampled_from([0.93, 0.97, 1.03, 1.05]))
def test_louder_neighbour_is_not_this_shaft(simulator, ratio):
    x = simulator.make_healthy() + simulator.make_impacts(BEARINGS["6205"].outer, 1.5, jitter=0.01)
    x += sum(simulator.make_tone(k * ratio, 2 / k) for k in (1, 2, 3))
    verdict = judge(simulator, x)
    assert verdict.fault == "outer"
    assert verdict.rpm in (None, pytest.approx(simulator.rpm, rel=0.002))  # None if they merge


def test_fault_at_the_less_probable_speed_is_found():
    simulator = Simulator(rpm=1400)
    x = simulator.make_healthy() + simulator.make_impacts(BEARINGS["6205"].outer, 1.5, jitter=0.01)
    x += sum(simulator.make_tone(k * 1480 / 1400, 0.1 / k) for k in (1, 2))
    assert judge(simulator, x, rpm=1480).fault == "outer"


@pytest.mark.parametrize(
    ("options", "expected_rpm"),
    [
        ({"rpm": 1500}, 1400),
        ({"rpm": 1500, "rpm_tolerance": 0}, 1500),
        ({"rpm": 1500, "rpm_tolerance": 3}, None),
        ({"rpm": (1450, 1500)}, None),
    ],
)
def test_tolerance_and_range_bound_the_speed(options, expected_rpm):
    simulator = Simulator(rpm=1400)
    verdict = judge(simulator, simulator.make_healthy(), **options)
    assert verdict.rpm == (expected_rpm and pytest.approx(expected_rpm, abs=1))


def test_long_steady_recording_has_one_speed():
    simulator = Simulator(seconds=60)
    verdict = judge(simulator, simulator.make_healthy())
    assert (verdict.status, verdict.rpm) == ("ok", pytest.approx(simulator.rpm, abs=1))


@few_examples
@given(simulator=simulators, slip=st.floats(0.005, 0.04), bearing=st.sampled_from(["6204", None]))
def test_inverter_is_not_a_bearing_fault(simulator, slip, bearing):
    x = simulator.make_healthy() + simulator.make_inverter_tones(2 / (1 - slip))
    verdict = judge(simulator, x, bearing=bearing)
    assert (verdict.is_named, verdict.suspected) == (False, None)


@few_examples
@given(simulator=simulators, ratio=st.just(0.4) | st.floats(0.25, 0.95))
def test_belt_driven_compressor_is_not_a_bearing_fault(simulator, ratio):
    x = simulator.make_healthy() + simulator.make_tone(ratio, 1) + simulator.make_tone(2 * ratio, 1)
    x += simulator.make_impacts(ratio, 0.4) + simulator.make_impacts(ratio, 0.4)
    assert judge(simulator, x).fault in ABSTAIN


@pytest.mark.parametrize("n_vanes", [3, 4, 5])
def test_vane_pass_is_not_looseness(n_vanes):
    simulator = Simulator()
    vanes = sum(simulator.make_tone(k * n_vanes, 4 / k) for k in (1, 2, 3))
    x = simulator.make_healthy() + vanes
    verdict = judge(simulator, x)
    assert (verdict.rotor, "--blades" in verdict.rotor_reason) == ("inconclusive", True)
    assert judge(simulator, x, blades=n_vanes).rotor == "none"


@few_examples
@given(simulator=simulators, onset_s=st.floats(0.2, 3.5), decay_s=st.floats(0.02, 0.3))
def test_transient_does_not_raise_the_zone(simulator, onset_s, decay_s):
    age_s = simulator.times - onset_s
    x = simulator.make_healthy() + np.where(age_s > 0, 2 * np.exp(-abs(age_s) / decay_s), 0)
    assert inspect(x, FS, **MOTOR).severity.zone in ("A", None)
    assert judge(simulator, x).status in ("ok", "not_judged", "watch")


@pytest.mark.parametrize("is_running", [lambda t: t > 10.2, lambda t: t % 3 < 1.5])
def test_standstill_does_not_lower_the_zone(is_running):
    simulator = Simulator(seconds=12)
    x = is_running(simulator.times) * simulator.make_tone(1, 5) + 1e-3 * simulator.make_noise()
    severity = inspect(x, FS, **MOTOR).severity
    assert (severity.zone, severity.velocity_rms) == ("D", pytest.approx(5, rel=0.05))


@pytest.mark.parametrize("fault", ["inner", "outer", "healthy"])
def test_race_defect_is_suspected_with_no_geometry(fault):
    verdict = diagnose(datasets.simulate_bearing(fault, duration=3), **MOTOR | {"bearing": None})
    expected = (None, "ok") if fault == "healthy" else (fault, "watch")
    assert (verdict.suspected, verdict.status, verdict.fault) == (*expected, None)


@pytest.mark.parametrize(("fault", "expected"), [("outer", "outer"), ("healthy", "inconclusive")])
def test_short_recording_names_a_plain_fault_and_clears_nothing(fault, expected):
    recording = datasets.simulate_bearing(fault, severity=3, duration=0.3)
    assert diagnose(recording, orders="6205").fault == expected


def save_two_shafts():
    """A healthy motor, and a fan at 0.62 times its speed with a damaged outer race."""
    motor, fan = Simulator(rpm=1480), Simulator(seed=1, rpm=0.62 * 1480)
    damaged = fan.make_healthy() + fan.make_impacts(5.5, 1.5, jitter=0.01)
    return save_csv(
        "a.csv", FS, motor=motor.make_healthy(), fan=damaged, axial=2 * motor.make_healthy()
    )


def test_machine_file_has_points_and_bearings(tmp_path):
    (tmp_path / "fan.toml").write_text(
        'rpm = 1480\nunit = "g"\nbearing = 6205\n[bearings.Big]\norders = [7.5, 5.5, 6.4]\n'
        '[[point]]\nname = "Motor"\nchannels = ["motor", "axial"]\n'
        '[[point]]\nname = "Pulley"\nchannels = [2]\nratio = 0.62\n'
        'bearing = [6205, "big"]\n[[point]]\nname = "Spare"\n'
    )
    document = run_cli_json("diagnose", save_two_shafts(), "--machine=fan.toml", "--csv=out.csv")
    rows = pd.read_csv("out.csv").set_index("channel")
    assert rows.loc["motor", ["point", "status", "bearing"]].tolist() == ["Motor", "ok", "none"]
    (machine,) = document["machines"]
    flagged = {f["point"]: f for f in machine["findings"] if f["level"] != "ok"}
    assert {point: f["level"] for point, f in flagged.items()} == {
        "Pulley": "repair",
        "Spare": "not_judged",
    }
    assert "at Pulley, replace the bearing" in machine["advice"]
    assert flagged["Pulley"]["message"].startswith("Bearing big has a fault: outer")
    assert (machine["status"], machine["rpm"]) == ("repair", pytest.approx(0.62 * 1480, abs=1))


def test_point_ratio_applies_to_the_tacho():
    fan = Simulator(rpm=900)
    x = fan.make_healthy() + fan.make_impacts(BEARINGS["6205"].outer, 1.5, jitter=0.01)
    tacho = 5.0 * (25 * fan.times % 1 < 0.1)
    machine = Machine(tacho="key", points=[Point("fan", ratio=0.6, bearing="6205")])
    verdict = diagnose(Recording([x, tacho], FS, ("fan", "key")), machine=machine)
    assert (verdict.fault, verdict.rpm) == ("outer", pytest.approx(900, abs=1))


@pytest.mark.parametrize("names", [("6205", "pronostia"), ("pronostia", "6205")])
def test_each_repeated_bearing_is_tested(names):
    path = save_csv("a.csv", 12000, acc=datasets.simulate_bearing("outer", duration=2).samples[0])
    options = [f"--bearing={name}" for name in names]
    (machine,) = run_cli_json("diagnose", path, "--rpm=1800", *options)["machines"]
    assert machine["bearing"] == "outer"
    assert "Bearing 6205 has a fault" in json.dumps(machine["findings"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limits = [3, 2, 1]", "must increase"),
        ("rpm_tolerance = 50", "at most 20 percent"),
        ("pump = 3", "pump"),
        ("point = 3", r"\[\[point\]\]"),
        ("[[point]]\nratio = 0", "ratio of point 1"),
        ('[[point]]\nname = "a"\n[[point]]\nname = "a"', "different name"),
        ("[bearings.x]\nballs = 9", "no key 'balls'"),
    ],
)
def test_invalid_machine_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        Machine.load(tmp_path / "bad.toml")


def test_out_of_memory_loses_one_file_only(monkeypatch):
    paths = [
        save_csv(name, FS, acc=Simulator(seconds=1).make_healthy()) for name in ("a.csv", "b.csv")
    ]
    original = _diagnose._diagnose_file

    def diagnose_file(path, **arguments):
        if path.name == "b.csv":
            raise MemoryError
        return original(path, **arguments)

    monkeypatch.setattr(_diagnose, "_diagnose_file", diagnose_file)
    result = run_cli("diagnose", *paths, "--rpm=1480")
    assert "a.csv, the machine" in result.stdout
    assert result.stderr.startswith("Error: b.csv: out of memory")


@pytest.mark.parametrize("option", ["--report", "--csv"])
def test_failed_write_keeps_the_earlier_output(tmp_path, option):
    resource = pytest.importorskip("resource")
    output_path = tmp_path / "output"
    path = save_csv("a.csv", FS, acc=Simulator(seconds=1).make_healthy())
    run_cli("diagnose", path, "--rpm=1480", option, output_path)
    earlier = output_path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = run_cli("diagnose", path, "--rpm=1480", option, output_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in result.stderr
    assert output_path.read_bytes() == earlier


@pytest.mark.real_data
def test_ims_outer_race_is_named_and_never_ok():
    for load_snapshot in load_ims, lambda index: load_ims(index).select("ch1"):
        verdicts = [diagnose(load_snapshot(i), orders=IMS_ORDERS) for i in range(140, 241)]
        print(sum(verdict.fault == "outer" for verdict in verdicts), "of", len(verdicts))
        assert sum(verdict.fault == "outer" for verdict in verdicts) >= 0.9 * len(verdicts)
        assert all(verdict.status != "ok" for verdict in verdicts)
    assert not any(diagnose(load_ims(index), orders=IMS_ORDERS).is_named for index in range(125))


@pytest.mark.real_data
def test_real_race_defects_are_suspected_with_no_geometry():
    outcomes = {"race": [], "healthy": []}
    for state, recording, _ in (case for rig in RIGS for case in load_rig(rig)):
        if state != "ball":
            kind = "race" if state in ("inner", "outer") else "healthy"
            outcomes[kind].append(bool(diagnose(recording).suspected))
    print({kind: (sum(flags), len(flags)) for kind, flags in outcomes.items()})
    assert np.mean(outcomes["race"]) >= 0.7
    assert np.mean(outcomes["healthy"]) <= 0.1
