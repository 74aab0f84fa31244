import re

import numpy as np
import pandas as pd
import pytest
from helpers import make_noise
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from pyPRB import DynamicBalancing, MassVector, StaticBalancing, VibrationVector

from vibrolab import signal
from vibrolab.condition import BalanceGrade, Machine, balance, vector
from vibrolab.datasets import Rotor
from vibrolab.recordings import Recording

pairs = st.tuples(st.floats(1, 10), st.floats(0, 359))


def format_reading(*readings):
    return "/".join(f"{size}@{angle}" for size, angle in readings)


def compute_masses(*arguments, **options):
    try:
        return balance(*arguments, **options).masses
    except ValueError as error:
        assume(not re.search("too little|told apart|worse", str(error)))
        raise


@given(before=pairs, after=pairs, trial=pairs)
def test_one_plane_agrees_with_pyprb(before, after, trial):
    original = compute_masses(
        [format_reading(before), format_reading(after)], format_reading(trial)
    )
    peer = StaticBalancing(VibrationVector(*before), VibrationVector(*after), MassVector(*trial))
    mass = peer.compute_compensation(repr=False)
    assert original == pytest.approx([vector(mass.amplitude, mass.phase)])


@given(readings=st.lists(pairs, min_size=6, max_size=6, unique=True), first=pairs, second=pairs)
def test_two_planes_agree_with_pyprb(readings, first, second):
    original = compute_masses(
        [format_reading(*readings[i : i + 2]) for i in (0, 2, 4)],
        [format_reading(first), format_reading(second)],
    )
    vectors = [VibrationVector(*reading) for reading in readings]
    peer = DynamicBalancing(*vectors, MassVector(*first), MassVector(*second))
    masses = peer.compute_compensation(repr=False)
    assert original == pytest.approx([vector(state.amplitude, state.phase) for state in masses])


def compute_1x(rotor, rpm):
    """Return the noise-free 1x vectors of the four probes."""
    run = rotor.run(rpm, noise=0)
    return signal.once_a_turn(run.samples[:4], run["tacho"], run.fs).mean


def correct_rotor(rpm, keep, seed, angle):
    """Return a two-plane job's result, the fraction of the 1x left, and the residual masses."""
    rotor, trial = Rotor(critical_rpm=1800, misalignment=5), vector(4, angle)
    states = [rotor, rotor.with_masses(trial), rotor.with_masses(trial * keep, trial)]
    runs = [
        state.run(rpm, noise=3, duration=4, seed=4 * seed + i) for i, state in enumerate(states)
    ]
    result = balance(runs, [trial, trial], keep_trials=keep)
    corrected = (states[2] if keep else rotor).with_masses(*result.masses)
    fraction = np.linalg.norm(compute_1x(corrected, rpm)) / np.linalg.norm(compute_1x(rotor, rpm))
    return result, fraction, abs(np.array(corrected.unbalance))


@given(
    rpm=st.sampled_from([1000, 1400, 2400, 3000]),
    keep=st.booleans(),
    seed=st.integers(0, 999),
    angle=st.floats(0, 360),
)
@settings(max_examples=20)
@example(rpm=1000, keep=False, seed=874, angle=0)
def test_correction_is_within_stated_uncertainty(rpm, keep, seed, angle):
    """No fixed bound holds for every noise draw; this one grows with the errors of each job."""
    result, fraction, residual_masses = correct_rotor(rpm, keep, seed, angle)
    assert fraction < result.remaining + result.uncertainty
    assert (residual_masses < result.mass_uncertainties).all()


def test_correction_removes_90_percent_of_1x_on_average():
    fractions = [correct_rotor(1000, seed % 2 == 1, seed, 60 * seed)[1] for seed in range(6)]
    assert np.sqrt(np.mean(np.square(fractions))) < 0.1


@pytest.mark.parametrize("angles", ["against", "with"])
@pytest.mark.parametrize("phase", ["lag", "lead"])
def test_angle_conventions_agree(angles, phase):
    rotor = Rotor(unbalance=(vector(5, 70), 0))
    readings = np.array(
        [state.response(1200)[0] for state in (rotor, rotor.with_masses(vector(3, 20)))]
    )
    sense = 1 if angles == "against" else -1
    runs = list(readings if phase == "lag" else readings.conj())
    (original,) = balance(runs, vector(3, 20 * sense), angles=angles, phase=phase).corrections
    assert (original.mass, original.angle) == pytest.approx((5, 250 * sense % 360))


def test_simulated_mass_angle_matches_phase():
    """Well below the critical speed, the shaft bends towards the heavy spot, as it passes."""
    run = Rotor(unbalance=(vector(5, 90),) * 2, damping=0.001).run(600, noise=0, fs=36000)
    pulse = np.flatnonzero(np.diff(run["tacho"]) > 0)[0]
    crests = [run[probe][pulse:][:3600].argmax() / 10 for probe in ("x1", "y1")]
    assert crests == pytest.approx([90, 180], abs=0.5)


@given(angle=st.floats(0, 360), holes=st.integers(3, 36))
def test_hole_masses_sum_to_correction(angle, holes):
    (original,) = balance([vector(4, angle), vector(4, angle) - 2], 1, holes=holes).corrections
    total = sum(vector(hole.mass, hole.angle) for hole in original.holes)
    assert total == pytest.approx(vector(2, angle))
    assert all(
        hole.angle == pytest.approx((hole.number - 1) * 360 / holes) for hole in original.holes
    )
    assert all(hole.mass > 0 for hole in original.holes)


@pytest.mark.parametrize("text", ["4.5@30/3@200", "4,5@30; 3 @ 200°", "4.5@30,3@-160"])
def test_balance_parses_reading_formats(text):
    assert balance([text, "1@0/1@0"], "1@0").readings[0] == pytest.approx(
        [vector(4.5, 30), vector(3, 200)]
    )


@pytest.mark.parametrize(
    ("runs", "trials", "message"),
    [
        (["4@30", "4.1@33"], "1@0", "moved the reading too little: by 6%"),
        (["4@0/4@0", "6@0/6@0", "8@0/8.1@0"], "1@0/1@0", "cannot be told apart"),
        (["4@0", "6@0", "8@90"], "1@0/1@0", "need two sensors"),
        (["4@0/4@0", "6@0"], "1@0", "same sensors"),
        (["4@0"], "1@0", "1 run"),
        (["4@0", "6@0"], "0@0", "above 0"),
        (["4@0", "6@0"], "10", "SIZE@DEGREES"),
        (["4.2", "6.1"], "1@0", "'4.2' has no phase"),
        (["4,2/3", "6,1/2"], "1@0", "has no phase"),
        ([4.2, 6.1], "1@0", "have no phase"),
        (["4@x", "6@0"], "1@0", "is malformed"),
        (["0@0", "6@0"], "1@0", "nothing to balance"),
    ],
)
def test_balance_rejects_invalid_readings(runs, trials, message):
    with pytest.raises(ValueError, match=message):
        balance(runs, trials)


def test_balance_rejects_unusable_recordings():
    original, trial = Rotor().run(1200), Rotor().with_masses(4)
    frame = pd.DataFrame(dict(zip(original.channels, original.samples, strict=True)))
    for run, options, message in [
        (trial.run(1300), {}, "1200 and 1300 rpm"),
        (trial.run((1100, 1300)), {}, "speed moves|unsteady"),
        (trial.run(1200).select("x1", "y1", "x2", "y2"), {}, "--tacho"),
        (trial.run(1200), {"rpm": 600}, "one pulse per revolution"),
        (trial.run(1200, noise=300), {}, "may make the vibration worse"),
        (trial.run(1200), {"pulses": 4}, "one pulse per revolution: machine.pulses=4"),
        (frame.clip(-9, 9), {"fs": original.fs}, "clipping"),
    ]:
        with pytest.raises(ValueError, match=message):
            balance([original, run], "4@0", **options)


def test_balance_uses_machine_tacho():
    """The channel's name and its sinusoidal shape do not show that it is a tachometer."""
    time = np.arange(8000) / 4000
    angle = 2 * np.pi * 24.7 * time
    runs = [
        Recording([(mass * np.exp(-1j * angle)).real, np.sin(angle)], 4000, ("a", "b"))
        for mass in (3 + 4j, 7 + 4j)
    ]
    assert balance(runs, 4, machine=Machine(tacho="b")).masses == pytest.approx([-3 - 4j], abs=0.01)


@pytest.mark.parametrize("pulses", [2, 3, 4, 12])
@pytest.mark.parametrize("rpm", [None, 1482, (1400, 1500)])
def test_balance_names_several_pulses_per_revolution(pulses, rpm):
    revolutions = 24.7 * np.arange(20_000) / 10_000
    runs = []
    for mass in 1, 2:
        x = mass * np.cos(2 * np.pi * revolutions) + 0.4 * np.cos(4 * np.pi * revolutions)
        x += 0.1 * make_noise(len(x))
        runs.append(Recording([x, pulses * revolutions % 1 < 0.3], 10_000, ("acc", "tacho")))
    with pytest.raises(ValueError, match=r"tachometer.*one pulse per revolution"):
        balance(runs, "1@0", rpm=rpm)


def test_balance_rejects_changed_tachometer_edge():
    revolutions = 24.7 * np.arange(20_000) / 10_000
    x = np.cos(2 * np.pi * revolutions) + 0.1 * make_noise(len(revolutions))
    tacho = np.exp(-30 * (revolutions % 1))
    runs = [Recording([x, tacho], 10_000), Recording([2 * x, -tacho], 10_000)]
    with pytest.raises(ValueError, match="polarity"):
        balance(runs, "1@0", tacho=2)


def test_balance_grade_matches_closed_form():
    """A tooling catalogue's example: 2 kg at 10,000 rpm and G6.3 may have 12 g·mm."""
    grade = BalanceGrade(rotor_mass=2, radius=40, rpm=10_000)
    assert grade.permissible_unbalance == pytest.approx(12, abs=0.05)
    force_n = grade.trial_mass / 1000 * 0.04 * (2 * np.pi * 10_000 / 60) ** 2
    assert force_n == pytest.approx(0.1 * 2 * 9.81)


@pytest.mark.parametrize(("grade", "expected"), [(6.3, True), (0.4, False)])
def test_balance_compares_residual_with_grade(grade, expected):
    rotor = {"rotor_mass": 20, "radius": 100, "rpm": 1500, "grade": grade}
    result = balance(["6@40", "6@100"], "10@0", **rotor)
    # Both runs have the weight 1, and a repeatability of 5%.
    assert result.mass_uncertainties == pytest.approx([10 * 0.05 * np.sqrt(2)])
    assert result.meets_grade is expected
    assert "Uncorrected unbalance: 1000 g·mm, above the grade." in result.lines()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rotor_mass": 20}, "radius must be"),
        ({"grade": 2.5}, "rotor_mass must be"),
        ({"rotor_mass": 20, "radius": 100}, "rpm must be"),
        ({"damping": 0}, "damping must be"),
        ({"critical_rpm": -1}, "critical_rpm must be"),
    ],
)
def test_balance_rejects_invalid_options(options, message):
    with pytest.raises(ValueError, match=message):
        balance(["6@40", "6@100"], "10@0", **options)
