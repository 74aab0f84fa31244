"""Every kind of source, and every way to describe a machine, gives the same result."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st

from vibrolab import datasets
from vibrolab.condition import Machine, compare, diagnose, inspect, levels, monitor
from vibrolab.evaluation import split_segments
from vibrolab.recordings import Recording, read, segment
from vibrolab.signal import BEARINGS

FS = 12000
OUTER = datasets.simulate_bearing("outer", duration=2).samples[0]
T = np.arange(len(OUTER)) / FS


def test_source_types_give_equal_results(tmp_path):
    frame = pd.DataFrame({"time": T, "acc": OUTER})
    frame.to_csv(path := tmp_path / "run.csv", index=False)
    sources = [path, str(path), frame, frame.set_index("time"), frame["acc"], read(path)]
    sources += [Recording(OUTER, FS), Recording(frame[["acc"]], FS), OUTER, OUTER[:, None]]
    for source in sources:
        assert diagnose(source, FS, 1800, "6205").fault == "outer"
        assert [quality.rms for quality in inspect(source, FS)] == [pytest.approx(OUTER.std())]
        np.testing.assert_allclose(segment([source], 1000, fs=FS).X.ravel(), OUTER)
    for source in sources[:-1]:
        np.testing.assert_allclose(levels(source).ravel(), levels(OUTER))


def test_recording_rejects_transposed_array():
    frame = pd.DataFrame(make_noise(12000, 3), columns=["x", "y", "z"])
    assert Recording(frame, FS).channels == ("x", "y", "z")
    with pytest.raises(ValueError, match="would be 12,000 channels"):
        Recording(frame.to_numpy(), FS)


def test_unnamed_recordings_are_distinct():
    six = [Recording(make_noise(1000, seed=i), FS, label="ab"[i % 2]) for i in range(6)]
    cut = segment(six, 100)
    assert len(set(cut.recordings)) == 6
    for train, test in split_segments(cut, "recording"):
        assert not set(cut.recordings[train]) & set(cut.recordings[test])


def test_inspect_removes_offset():
    (outcome,) = inspect(9.81 + make_tone(50, 1000, 1000), fs=1000)
    assert (outcome.rms, outcome.peak, outcome.crest_factor, outcome.offset) == pytest.approx(
        (0.5**0.5, 1, 2**0.5, 9.81)
    )


def test_read_applies_unit_or_sensitivity():
    volts = pd.DataFrame({"t": T, "Top [mV]": 100 * OUTER, "Temp [C]": 40 + T})
    top, temperature = read(volts, sensitivity=100)
    assert (top.units, temperature.units) == (("g",), ("C",))
    np.testing.assert_allclose(top.samples[0], OUTER)
    assert read(OUTER, fs=FS)[0].units == (None,)
    assert read(OUTER, fs=FS, unit="m/s²")[0].quantities == ("acceleration",)
    assert "the file says mV" in inspect(volts, unit="g").warnings[0]
    for bad in {"unit": "furlongs"}, {"sensitivity": -100}, {"unit": "mm/s", "sensitivity": 100}:
        with pytest.raises(ValueError, match=r"^[^\n]*(unit|sensitivity)[^\n]*$"):
            read(volts, **bad)


@pytest.mark.parametrize("name", ["Tacho [V]", "ch2"])
def test_diagnose_skips_unselected_tacho(name):
    pulses = 5.0 * (11 * 29.53 * T % 1 < 0.1) + 0.01 * make_noise(len(T))
    frame = pd.DataFrame({"t": T, "ch1": make_noise(len(T), seed=1), name: pulses})
    outcome = diagnose(frame, rpm=1772, orders="6205")
    assert (outcome.fault, list(outcome.channels)) == ("none", ["ch1"])
    assert outcome.notes == [f"Left out, as not vibration: {name} (tacho)."]
    assert list(diagnose(frame, rpm=1772, orders="6205", channel=3).channels) == [name]


def test_monitor_ignores_temperature_channel():
    snapshots = [
        pd.DataFrame(
            {
                "Acc [g]": make_noise(1024, seed=i),
                "Temp [C]": 40 + (1 + 4 * (i > 25)) * make_noise(1024),
            }
        )
        for i in range(40)
    ]
    watch = monitor(snapshots, 20)
    assert (watch.history.alarm_at, watch.channels) == (None, ["Acc [g]"])
    assert monitor(snapshots, 20, channel="Temp").history.alarm_at in (26, 27)


def test_manifest_fs_overrides_option_and_file(tmp_path):
    rows = ["file;label;Fs (Hz)"]
    for i, cell in enumerate(["4 kHz", "4000", "4.000", "4,000 Hz"]):
        header = "Sample rate: 8000 Hz" if i == 0 else ""
        np.savetxt(tmp_path / f"{i}.csv", make_noise(3000, seed=i), header=header)
        rows.append(f"{i}.csv;{'ab'[i % 2]};{cell}")
    (manifest := tmp_path / "manifest.csv").write_text("\n".join(rows))
    comparison = compare(manifest, fs=1000, length=256)
    assert comparison.fs == 4000
    assert "Files that state 8000 Hz were read at the specified 4000 Hz." in comparison.notes
    manifest.write_text("\n".join([*rows, "4.csv;a;fast"]))
    with pytest.raises(ValueError, match="line 6: fs must be over 50 Hz, not 'fast'"):
        compare(manifest)


@pytest.mark.parametrize(("period_s", "valid_s"), [(2, 0.25), (2, 0.9), (0.1, 0.06)])
def test_dropouts_give_no_zone(period_s, valid_s):
    x = (0.02 * make_tone(29.5, FS, len(T)) + 0.003 * make_noise(len(T))) * (T % period_s < valid_s)
    verdict = diagnose(x, FS, rpm=1770, unit="g", power=45, support="rigid")
    assert (verdict.severity.velocity_rms, verdict.severity.zone) == (None, None)
    assert "dropouts" in verdict.severity.reason
    assert verdict.status != "ok"


def test_short_dropout_keeps_zone():
    x = (0.1 * make_tone(29.5, FS, len(T)) + 0.003 * make_noise(len(T))) * (T < 1.7)
    severity = inspect(x, FS, unit="g", power=45, support="rigid").severity
    assert (severity.velocity_rms, severity.zone) == (pytest.approx(3.74, rel=0.03), "C")


def test_read_trims_to_start_and_end():
    np.testing.assert_array_equal(
        read(OUTER, fs=FS, start=0.5, end=1)[0].samples[0], OUTER[6000:12000]
    )
    with pytest.raises(ValueError, match="it lasts 2 s"):
        read(OUTER, fs=FS, start=3)


@given(rest=st.floats(0.3, 6), ramp=st.floats(0.2, 2), stops=st.booleans())
def test_inspect_uses_steady_segment(rest, ramp, stops):
    t = np.arange(round(1000 * (rest + ramp + 4))) / 1000
    x = np.interp(t, [rest, rest + ramp], [0.01, 1]) * (
        make_tone(30, 1000, len(t)) + 0.1 * make_noise(len(t))
    )
    (outcome,) = inspect(x[::-1] if stops else x, fs=1000)
    assert ("a stop" if stops else "a start-up") in outcome.warnings[0]
    assert outcome.rms == pytest.approx(0.51**0.5, rel=0.02)


def test_speed_channel_gives_segment_and_speed():
    rising = np.linspace(300, 1700, 2 * FS)
    frame = pd.DataFrame(
        {
            "acc": np.append(OUTER.std() * make_noise(2 * FS), OUTER),
            "Speed [rpm]": np.append(rising, np.full(2 * FS, 1800)),
        }
    )
    outcome = diagnose(frame, FS, orders="6205")
    assert (outcome.fault, outcome.rpm) == ("outer", pytest.approx(1800, abs=2))
    assert "from 2 to 4 s" in outcome.warnings[0]
    assert "850 to 1700 rpm" in diagnose(frame, FS, orders="6205", end=2).speed_reason


@pytest.mark.real_data
def test_steady_rigs_have_no_unsteady_warning():
    paths = [p for rig in ("cwru", "adi", "hit-sm") for p in datasets.data_home().glob(f"{rig}/*")]
    rates = {"cwru": 12000, "adi": 20000, "hit-sm": 51200}
    outcome = [quality for path in paths for quality in inspect(path, rates[path.parent.name])]
    assert {quality.name for quality in outcome if quality.role != "vibration"} == {
        "i"
    }  # a stray variable
    assert len(outcome) > 300
    assert sum("unsteady" in "".join(quality.warnings) for quality in outcome) == 0


def test_machine_loads_version_1_file():
    assert Machine.load(ROOT / "tests/condition/machine-1.toml") == Machine(
        name="Pump 7",
        rpm=(1470, 1490),
        bearing="6205",
        teeth=22,
        blades=5,
        mains=50,
        power=45,
        support="rigid",
        unit="V",
        sensitivity=100,
        channel="Top",
        fs=25600,
    )


def test_settings_override_the_file(tmp_path):
    (path := tmp_path / "pump.toml").write_bytes(
        "\ufeff# Förderpumpe\r\nRPM = 900\r\ngeometry = [9, 7.94, 39.04]\r\nfs = 12000\r\n".encode()
    )
    assert Machine.load(path).orders == pytest.approx(BEARINGS["6205"], rel=1e-3)
    assert diagnose(OUTER, machine=path).fault != "outer"
    assert diagnose(OUTER, rpm=1800, machine=path).fault == "outer"
    assert diagnose(OUTER, rpm=1800, orders="pronostia", machine=path).fault != "outer"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sensitivty = 100", "no key 'sensitivty'. Is it 'sensitivity'"),
        ("rpm = 'fast'", "rpm"),
        ('rpm = "1482"', 'rpm must be a number, but the quotes in "1482" make it text'),
        ('teeth = "22"', "teeth .* quotes"),
        ("rpm = [1500, 900]", "lowest, highest"),
        ("teeth = 2.5", "teeth"),
        ("support = 'soft'", "rigid"),
        ("bearing = 6205\norders = [5.4, 3.6, 4.7]", "only one"),
        ("mains 50", "not valid TOML"),
    ],
)
def test_machine_load_names_invalid_setting(tmp_path, line, message):
    (tmp_path / "pump.toml").write_text(line)
    with pytest.raises(ValueError, match=rf"pump.toml: .*{message}"):
        Machine.load(tmp_path / "pump.toml")


def test_result_html_escapes_names():
    recording = Recording(OUTER, FS, ("<b>Top</b>",))
    snapshots = [Recording(make_noise(500, seed=i), FS) for i in range(6)]
    results = [inspect(recording), diagnose(recording, rpm=1800, orders="6205")]
    for result in *results, Machine(name="<b>Top</b>"):
        assert "&lt;b&gt;Top" in result._repr_html_()
        assert "<b>Top</b>" in str(result)
    assert "Stage: normal" in monitor(snapshots, 5)._repr_html_()
