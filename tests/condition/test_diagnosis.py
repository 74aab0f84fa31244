import numpy as np
import pytest
from helpers import make_noise, make_tone
from hypothesis import given, settings
from hypothesis import strategies as st
from interference_signals import KINDS, simulate_interference
from rigs import diagnose_with_each, load_rig, score_rig

from vibrolab import datasets
from vibrolab.condition import Machine, diagnose, inspect
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._diagnosis.bearing.thresholds import DEFAULT_THRESHOLDS, BearingThresholds
from vibrolab.recordings import Recording
from vibrolab.signal import BEARINGS

BEARING = BEARINGS["6205"]
ABSTAIN = ("none", "inconclusive")


@given(
    fault=st.sampled_from(["inner", "outer", "ball", "cage"]),
    error=st.floats(-0.1, 0.1),
    rpm=st.sampled_from([900, 3000]),
    scale=st.sampled_from([1e-9, 1, 1e9]),
)
def test_diagnose_names_fault_despite_scale_and_speed_error(fault, error, rpm, scale):
    x = datasets.simulate_bearing(fault, rpm=rpm, fs=20000, duration=9000 / rpm, severity=2)[
        "acceleration"
    ]
    result = diagnose(scale * x, 20000, rpm * (1 + error), BEARING)
    assert (result.fault, result.rpm) == (fault, pytest.approx(rpm, rel=0.002))
    assert result.evidence[0].frequency == pytest.approx(BEARING.frequencies(rpm)[fault], rel=0.005)
    assert bool(result.evidence[0].sidebands) == (fault in ("inner", "ball"))


def simulate_impacts(rate, seconds):
    train = np.zeros(12000 * seconds)
    train[(np.arange(0, seconds - 0.01, 1 / rate) * 12000).astype(int)] = 1
    return np.convolve(train, np.exp(-np.arange(99) / 15) * make_tone(3000, 12000, 99))[
        : train.size
    ]


@pytest.mark.parametrize("part", ["inner", "outer", "ball"])
def test_diagnose_names_fault_without_slip(part):
    assert (
        diagnose(
            simulate_impacts(BEARING.frequencies(1797)[part], 3) + 0.1 * make_noise(36000),
            12000,
            1797,
            BEARING,
        ).fault
        == part
    )


@pytest.mark.sweep
@pytest.mark.parametrize("bearing", ["6203", "6204", "6205", "pronostia", "spectraquest"])
@pytest.mark.parametrize("seconds", [1, 2, 5])
def test_diagnose_ignores_once_per_revolution_impacts(bearing, seconds):
    for level in 0, 0.1, 0.3:
        for rate in 29.5, 29.95, 30.4:
            x = simulate_impacts(rate, seconds) + level * make_noise(12000 * seconds)
            assert diagnose(x, 12000, 1797, BEARINGS[bearing]).fault in ABSTAIN


@given(seed=st.integers(0, 9999), n=st.integers(5000, 40000))
def test_diagnose_ignores_noise(seed, n):
    assert diagnose(make_noise(n, seed=seed), 12000, 1797, BEARING).fault == "none"


@pytest.mark.parametrize("frequency", [*BEARING.frequencies(1797).values(), 50, 162, 1000, 3333.3])
def test_diagnose_ignores_quantized_tone(frequency):
    x = make_tone(frequency, 12000, 24000)
    for version in (
        x,
        x.round(2),
        (32767 * x).round(),
        x.astype(np.float32),
        x + 0.01 * make_noise(24000),
    ):
        assert diagnose(version, 12000, 1797, BEARING).fault in ABSTAIN


def test_diagnose_reports_minimum_duration():
    x = datasets.simulate_bearing("outer", severity=3)["acceleration"]
    short = diagnose(x[:1200], 12000, 1800, BEARING)
    assert short.fault == "inconclusive"
    assert diagnose(x[: round(12000 * short.needed_seconds)], 12000, 1800, BEARING).fault == "outer"
    assert diagnose(np.zeros(12000), 12000, 1800, BEARING).fault == "inconclusive"
    assert "sampling rate" in diagnose(x, 500, 1800, BEARING).reason


def test_diagnose_finds_fault_in_last_segment():
    late = datasets.simulate_bearing("inner", duration=20)["acceleration"]
    assert (
        diagnose(np.append(0.1 * make_noise(480_000), late), 12000, 1800, BEARING).fault == "inner"
    )


@pytest.mark.sweep
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(seed=st.integers(0, 9999), bearing=st.sampled_from(sorted(BEARINGS)))
def test_diagnose_ignores_interference(kind, seed, bearing):
    rng = np.random.default_rng(seed)
    rpm, fs = rng.uniform(600, 3600), rng.choice([12000, 25600])
    x = simulate_interference(kind, rpm, fs, 2, rng)
    assert diagnose(x, fs, rpm * rng.uniform(0.92, 1.08), bearing).fault in ABSTAIN


def test_diagnose_reports_masking_by_mains():
    x = make_noise(60000) * (1 + 2 * make_tone(50, 12000, 60000) ** 16)
    result = diagnose(x, 12000, 1674, BEARING)
    assert (result.fault, "2x mains" in result.reason) == ("inconclusive", True)
    assert diagnose(x, 12000, 1674, BEARING, mains=60).fault == "outer"


def test_diagnose_questions_speed_on_unexplained_impacts():
    x = make_noise(60000) * (1 + 3 * (32.5 * np.arange(60000) / 12000 % 1 < 0.05))
    result = diagnose(x, 12000, 1650, BEARING)
    assert (result.fault, result.rpm) == ("inconclusive", None)
    assert [verdict.frequency for verdict in result.unexplained] == [pytest.approx(32.5, abs=0.1)]
    assert "may turn at 19" in result.speed_reason
    assert diagnose(x, 12000, 1850, BEARING).rpm == pytest.approx(1950, abs=1)


def test_diagnose_abstains_outside_speed_tolerance():
    x = datasets.simulate_bearing("inner", duration=2).samples[0]
    assert diagnose(x, 12000, 2200, BEARING).fault == "inconclusive"
    result = diagnose(
        x + sum(make_tone(30 * k, 12000, len(x), 0.1) for k in (1, 2, 3)), 12000, 2200, BEARING
    )
    assert (result.fault, result.rpm) == ("inconclusive", pytest.approx(1800, abs=2))
    assert "beyond the tolerance" in result.speed_reason


def test_thresholds_are_passed_through_the_pipeline():
    recording = datasets.simulate_bearing("outer", duration=2)
    strict = BearingThresholds(raw_depth=100, prewhitened_depth=100)
    default, strict_fault = diagnose_with_each([DEFAULT_THRESHOLDS, strict], recording, BEARING)
    assert default == "outer"
    assert strict_fault in ABSTAIN


def test_verdicts_do_not_depend_on_message_text(monkeypatch):
    monkeypatch.setattr(Finding, "__str__", lambda _: "reworded")
    hum = make_noise(60000) * (1 + 2 * make_tone(50, 12000, 60000) ** 16)
    assert [f.code for f in diagnose(hum, 12000, 1674, BEARING).bearing_findings] == [
        Code.MASKED_BY_MAINS
    ]
    clipped = diagnose(
        make_noise(24000).clip(-1, 1), 12000, 1797, BEARING, unit="g", power=45, support="rigid"
    )
    assert (clipped.fault, clipped.severity.zone) == ("inconclusive", None)


def test_diagnose_finds_speed_in_range_beside_hum():
    x = datasets.simulate_bearing("outer", rpm=2940, duration=4).samples[0]
    hum = sum(make_tone(50 * k, 12000, len(x), 0.2 / k) for k in (1, 2, 3))
    result = diagnose(x + hum, 12000, orders=BEARING, machine=Machine(rpm=(2000, 3000)))
    assert (result.fault, result.rpm) == ("outer", pytest.approx(2940, abs=2))


def test_diagnose_lists_unexplained_series_without_bearing():
    result = diagnose(datasets.simulate_bearing("outer", duration=2), unit="g")
    assert (result.fault, result.rotor) == (None, "none")
    assert [verdict.frequency for verdict in result.unexplained] == [
        pytest.approx(107.5, rel=0.005)
    ]
    assert "bearing's number" in result.advice


@pytest.mark.parametrize(
    ("harmonics", "options", "rotor"),
    [
        ([8, 1], {}, "unbalance"),
        ([1], {}, "none"),
        ([8, 1], {"unit": None}, "inconclusive"),
        ([5, 0.5], {"power": 500, "support": "flexible"}, "none"),
        ([3, 6, 1], {}, "misalignment"),
        ([3, 6, 1], {"blades": 2}, "inconclusive"),
        ([4, 3, 3, 2, 2, 1], {}, "looseness"),
        ([4, 3.5], {}, "inconclusive"),
        ([1.5, 2, 1, 1.5, 1], {}, "inconclusive"),
        ([4, 2, 0, 3, 0, 2, 0, 2], {}, "inconclusive"),
    ],
)
def test_rotor_verdict_follows_harmonics(harmonics, options, rotor):
    x = sum(make_tone(24.3 * k, 5000, 20000, 2**0.5 * rms) for k, rms in enumerate(harmonics, 1))
    settings = {"unit": "mm/s"} | options
    assert diagnose(x + 0.1 * make_noise(20000), 5000, 1500, **settings).rotor == rotor


def test_advice_urgency_follows_zone():
    x = datasets.simulate_bearing("outer", duration=2).samples[0]
    pump = Machine(rpm=1800, bearing="6205", unit="g", power=45, support="rigid", fs=12000)
    mild, severe = (diagnose(x + make_tone(30, 12000, len(x), a), machine=pump) for a in (0, 0.5))
    assert (mild.severity.zone, severe.severity.zone) == ("B", "D")
    assert mild.advice.startswith("At the next planned stop")
    assert severe.advice.startswith("Stop it")
    assert "outer race" in severe.advice
    assert "balance" in severe.advice


@pytest.mark.parametrize("name", ["6205-2RS", "SKF 6205 ZZ", "6205zz", "62052RS1/C3", 6205])
def test_machine_parses_bearing_designation(name):
    assert Machine(bearing=name).orders == BEARING


@pytest.mark.parametrize("name", ["62205", "16205", "NU205", "6309", "W"])
def test_machine_rejects_unknown_bearing(name):
    with pytest.raises(ValueError, match="maker's data"):
        Machine(bearing=name)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("rig", "min_correct", "max_wrong", "max_false_alarms"),
    [
        ("CWRU", 80, 2, 0),
        ("SpectraQuest", 29, 1, 0),
        ("HIT-SM", 4, 0, 0),
        ("MFPT", 2, 0, 0),
        ("Dalian", 5, 0, 1),
        ("IMS", 9, 0, 0),
    ],
)
def test_diagnose_accuracy_on_real_rigs(rig, min_correct, max_wrong, max_false_alarms):
    """``pytest -s`` prints the figures in docs/results.md."""
    result, counts = score_rig(rig)
    print(rig, sorted(counts.items()))
    assert counts["race", "right"] + counts["ball", "right"] >= min_correct
    assert counts["race", "wrong"] + counts["ball", "wrong"] <= max_wrong
    assert counts["good", "wrong"] <= max_false_alarms
    if rig == "SpectraQuest":
        assert counts["race", "right"] >= 22
        named = [state == "unbalance" for state, verdict in result if verdict.rotor == "unbalance"]
        print("unbalance:", named.count(True), "falsely:", named.count(False))
        assert named.count(True) >= 20
        assert named.count(False) <= 2
        assert all(
            verdict.rotor in (state, "unbalance", "none", "inconclusive")
            for state, verdict in result
        )
    for i, (_, recording, orders) in enumerate(load_rig(rig)):
        misstated = diagnose(recording, rpm=recording.rpm * (0.92, 1.08)[i % 2], orders=orders)
        # Shallow peaks are missed if the speed is, but the machine is then not `ok`.
        is_missed = not result[i][1].is_named and misstated.fault == "none" and not misstated.rpm
        assert misstated.fault in (result[i][1].fault, "inconclusive") or is_missed
        assert misstated.rpm or misstated.status != "ok"


def test_inspect_finds_each_defect_and_no_other():
    x, lost = make_noise(5000), make_noise(5000, seed=1)
    lost[1000:1100] = 0
    channels = [x, 3 - 2 * x, make_noise(5000, seed=2).clip(-2, 2), lost, np.full(5000, 0.1)]
    channels += [
        make_tone(1000, 12000, 5000),
        (3 * make_noise(5000, seed=3)).round(),
        (100 * make_tone(37, 12000, 5000)).round(),
        make_tone(25, 1000, 5000)
        + np.roll(make_tone(175, 1000, 5000), 1)
        + 1e-9 * make_noise(5000).clip(-1, 0),
    ]
    result = [
        [w.split(":")[0] for w in quality.warnings]
        for quality in inspect([Recording(channels, 12000)])
    ]
    assert result == [[], ["duplicate"], ["clipping"], ["dropout"], ["silence"], [], [], [], []]


@pytest.mark.parametrize("fault", ["healthy", "inner", "outer", "ball"])
@pytest.mark.parametrize("fraction", [0.03, 0.3, 0.6])
def test_diagnose_never_clears_clipped_fault(fault, fraction):
    x = datasets.simulate_bearing(fault, duration=2).samples[0]
    clipped = x.clip(*np.quantile(x, [fraction / 2, 1 - fraction / 2]))
    assert diagnose(clipped, 12000, 1797, "6205").fault in (fault, "inconclusive")
