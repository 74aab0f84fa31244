"""Simulated exports of phones, IMUs, oscilloscopes, loggers and serial monitors.

The first accelerometer axis is a sine of 0.1 g at 29.5 Hz. The others are much smaller.
"""

import zipfile

import numpy as np
import pytest
from helpers import make_noise
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from vibrolab.condition import diagnose, inspect
from vibrolab.recordings import read

FS = 500
GRAVITY = 9.80665
VELOCITY_MM_S = 1000 * 0.1 * GRAVITY / (2 * np.pi * 29.5) / np.sqrt(2)
T = np.arange(2 * FS) / FS
SINE = np.sin(2 * np.pi * 29.5 * T)
NOISE = make_noise(12, len(T))
AXES = 0.003 * NOISE[:3] + [0.1 * SINE, 0.01 * SINE, 1 + 0 * T]
LINEAR_AXES = GRAVITY * (AXES - [[0], [0], [1]])


def format_cells(*columns, digits=4):
    return [",".join(f"{x:.{digits}f}" for x in row) for row in zip(*columns, strict=True)]


FIELDS = {
    "i": range(len(T)),
    "t": format_cells(T),
    "ms": format_cells(5321 + 1000 * T, digits=0),
    "epoch_ms": [1_719_817_809_956 + 2 * i for i in range(len(T))],
    "epoch_ns": [17 * 10**17 + 2_000_000 * i for i in range(len(T))],
    "clock": [f"14:03:{10 + t:06.3f}" for t in T],
    "host_clock": [f"14:03:{10 + t // 0.033 * 0.033:06.3f}" for t in T],
    **dict(zip("xyz", map(format_cells, AXES), strict=True)),
    "xyz": format_cells(*AXES),
    "xyz_mg": format_cells(*1000 * AXES, digits=0),
    "linear": format_cells(*LINEAR_AXES),
    "norm": format_cells(np.linalg.norm(AXES, axis=0)),
    "linear_norm": format_cells(np.linalg.norm(LINEAR_AXES, axis=0)),
    "roll_rate": format_cells(4 * SINE + 0.1 * NOISE[3]),
    "gyro": format_cells(4 * SINE + 0.1 * NOISE[3], *0.3 * NOISE[4:6]),
    "compass": format_cells(*0.4 * NOISE[6:9] + [[23], [-41], [15]]),
    "height": format_cells(52 + 0.1 * NOISE[9]),
    "ground_speed": format_cells(0.3 * abs(NOISE[10])),
    "gravity": format_cells(1 + 0.002 * NOISE[11]),
}


def format_export(header, row):
    rows = (row.format(**{k: v[i] for k, v in FIELDS.items()}) for i in range(len(T)))
    return "\n".join([header, *rows, ""]).lstrip("\n")


@pytest.fixture
def write_text(tmp_path):
    def write_file(text, encoding="utf-8"):
        (tmp_path / "export.txt").write_text(text, encoding)
        return tmp_path / "export.txt"

    return write_file


def assert_vibration(path, names, **options):
    """Assert the vibration channels' names, the rate, and the first channel's velocity."""
    inspection = inspect(path, **options)
    channels = [quality for quality in inspection if quality.role != "other"]
    assert [quality.name for quality in channels] == names.split(",")
    assert channels[0].fs == pytest.approx(FS, rel=1e-3)
    assert channels[0].velocity_rms == pytest.approx(VELOCITY_MM_S, rel=0.02)
    assert inspection.severity.velocity_rms == pytest.approx(VELOCITY_MM_S, rel=0.02)
    return inspection


IN_G = {"unit": "g"}
IN_SI = {"unit": "m/s2"}
IN_VOLTS = {"sensitivity": 1000}
NO_RATE = {"unit": "g", "fs": FS}
# Each value is a header, a row, the vibration channels' names, and the options.
TABLES = {
    "gyroscope, and the rate among other settings": (
        "# Config: data_rate = 500.0 Hz, filter = 488 Hz, acc_range = 4 g\n"
        "count,a_x,a_y,a_z,g_x,g_y,g_z",
        "{i},{xyz},{gyro}",
        "a_x,a_y,a_z",
        IN_G,
    ),
    **{
        f"{padding!r} before each timestamp": (
            "Time,Device,Chip Time(),Acceleration X(g),Angular velocity X(°/s),Height(m)",
            f"{padding}2024-01-01 {{clock}},COM3,{padding}2024-01-01 {{clock}},"
            "{x},{roll_rate},{height}",
            "Acceleration X(g)",
            {},
        )
        for padding in "\t "
    },
    "elapsed seconds": ("time,seconds_elapsed,z,y,x", "{epoch_ns},{t},{linear}", "z,y,x", IN_SI),
    "epoch in ms": ("timestamp,x,y,z,gx,gy,gz", "{epoch_ms},{linear},{gyro}", "x,y,z", IN_SI),
    "magnitude": ("t,H,V,A,Overall", "{t},{linear},{linear_norm}", "H,V,A", IN_SI),
    "magnitude with a unit": (
        "t,ax (g),ay (g),az (g),Absolute (g)",
        "{t},{xyz},{norm}",
        "ax (g),ay (g),az (g)",
        {},
    ),
    "two units": (
        "time,gFx,gFy,gFz,TgF,ax,ay,az,wx,wy,wz,speed",
        "{t},{xyz},{norm},{linear},{gyro},{ground_speed}",
        "gFx,gFy,gFz,ax,ay,az",
        IN_SI,
    ),
    "misleading units": (
        "t,Acc (g),Gravity Z (g),Mag X (G),w_x [rad s^-1],Vitesse x (rad/s),Velocity N (m/s)",
        "{t},{x},{gravity},{height},{gyro}",
        "Acc (g)",
        {},
    ),
    "no header": ("", "{t},{gyro},{xyz},{compass}", "column 5,column 6,column 7", IN_G),
    "label before the names": (
        ";Title, logger, ADXL345\n;SampleRate, 500,Hz\n;Headers, time,Ax,Ay,Az",
        "{t},{xyz_mg}",
        "Ax,Ay,Az",
        {"unit": "mg"},
    ),
    "name with no column": ("time,ax,ay,comment", "{t},{x},{y}", "ax,ay", IN_G),
    "column with no name": ("ax,ay,az", "$IMU,{xyz}", "ax,ay,az", NO_RATE),
    "ambiguous alignment": (
        "Legend,ax,ay,az,light",
        "{xyz},{height}",
        "column 1,column 2,column 3",
        NO_RATE,
    ),
    "title and no header": (
        "Accel test,on,pump,seven",
        "{xyz}",
        "column 1,column 2,column 3",
        NO_RATE,
    ),
    "settings as wide as the data": (
        "Model,MSO\nTime units,s\nX,Value [g]",
        "{t},{x}",
        "Value [g]",
        {},
    ),
    "interval below its name": (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-5.000000e-01,2.000000e-03,",
        "{i},{x},{y},",
        "CH1,CH2",
        IN_VOLTS,
    ),
    "numbered channels": ("x-axis,1,2\nsecond,Volt,Volt", "{t},{x},{y}", "1,2", IN_VOLTS),
    "rows below the units": (
        "TOA5,CR6,1234,Fast\nTIMESTAMP,RECORD,Left,Right\nTS,RN,g,g\n,,Smp,Smp",
        "2024-01-01 {clock},{i},{x},{y}",
        "Left,Right",
        {},
    ),
    "text rows below the names": (
        "Time;DE [g];NDE [g]\nSensor;352C33;353B",
        "{t};{x};{y}",
        "DE [g],NDE [g]",
        {},
    ),
    "interval": ("Device: 7, Interval: 2 ms, Range: 16 g\nX,Y,Z", "{xyz}", "X,Y,Z", IN_G),
    "settings with no separator": ("# range=4 fs=500 filter=2\nX,Y,Z", "{xyz}", "X,Y,Z", IN_G),
    "tab after each comma": ("ax,\tay", "{x},\t{y}", "ax,ay", NO_RATE),
}
SERIAL_LOGS = {
    "arrow": ("", "{host_clock} -> {xyz}", "column 2,column 3,column 4", IN_G),
    "arrow and header": (
        "14:03:09.900 -> Ready\n14:03:09.900 -> millis,ax,ay,az,gx",
        "{host_clock} -> {ms},{xyz},{roll_rate}",
        "ax,ay,az",
        IN_G,
    ),
    "brackets": ("[14:03:09.900] ax,ay,az", "[{clock}] {xyz}", "ax,ay,az", IN_G),
    "tab": ("", "2024-01-01 {clock}\t{xyz}", "column 2,column 3,column 4", IN_G),
    "word": ("", "DATA {xyz}", "column 1,column 2,column 3", NO_RATE),
    "tuple": ("", "({xyz})", "column 1,column 2,column 3", NO_RATE),
    "terminator": ("", "{xyz};", "column 1,column 2,column 3", NO_RATE),
    "labels and units": ("", "t={ms}ms x={x}g y={y}g h={height}m", "x,y", {}),
    "shared unit": ("Data Rate: 500 Hz", "X: {x}  Y: {y}  Z: {z}  g", "X,Y,Z", {}),
    "a line for each sensor": (
        "",
        "Accel X: {x}, Y: {y} g\nRotation X: {roll_rate} rad/s\n---",
        "Accel X,Accel Y",
        {"fs": FS},
    ),
    "JSON": (
        "",
        '{{"t_ms": {ms}, "acc": {{"x": {x}, "y": {y}}}, "gyro": {{"x": {roll_rate}}}}}',
        "acc x,acc y",
        IN_G,
    ),
}


@pytest.mark.parametrize("case", TABLES | SERIAL_LOGS)
def test_inspect_identifies_accelerometer_axes(write_text, case):
    header, row, names, options = (TABLES | SERIAL_LOGS)[case]
    inspection = assert_vibration(write_text(format_export(header, row)), names, **options)
    assert (inspection[0].n_samples, inspection.warnings) == (len(T), [])


def test_rate_below_100_hz_is_read_from_elapsed_seconds(write_text):
    rows = (
        f"{17 * 10**17 + round(1e9 * i / 99.91)},{i / 99.91:.9f},{x}" for i, x in enumerate(SINE)
    )
    (recording,) = read(write_text("\n".join(["time,seconds_elapsed,z", *rows])))
    assert recording.fs == pytest.approx(99.91)


def test_host_timestamps_in_irregular_bursts_give_rate(write_text):
    arrivals = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.05, 400))
    times = arrivals[np.searchsorted(arrivals, np.arange(10 * FS) / FS)]
    rows = (f"14:03:{t:06.3f} -> {x:.3f}" for t, x in zip(times, make_noise(10 * FS), strict=True))
    (recording,) = read(write_text("\n".join(rows)))
    assert (recording.fs, recording.info["gaps"]) == (pytest.approx(FS, rel=2e-3), [])


def test_metadata_rows_are_not_names(write_text):
    header = "CATMAN_DATAFILE\n\nCHANNELS: 3\n\nTime\tDE\tNDE\ns\tm/s²\tm/s²\n"
    header += "T0 =01.02.2024 09:00:00\t" * 3 + "\n" + "dt =2 ms\t" * 3 + "\n"
    header += "-\tfg = 1000 Hz\tfg = 1000 Hz\n\n"
    rows = (f"{row},".replace(",", "\t") for row in format_cells(T, *LINEAR_AXES[:2]))
    assert_vibration(write_text(header + "\n".join(rows).replace(".", ","), "cp1252"), "DE,NDE")


def test_serial_log_with_decimal_commas(write_text):
    text = format_export("", "X: {x} Y: {y}").replace(".", ",")
    assert_vibration(write_text(text), "X,Y", **NO_RATE)


def test_mat_interval_gives_rate(tmp_path):
    variables = {"A": AXES[0], "B": AXES[1], "Tstart": -0.5, "Tinterval": 1 / FS}
    savemat(tmp_path / "a.mat", variables, format="4")
    assert_vibration(tmp_path / "a.mat", "A,B", **IN_VOLTS)


@pytest.mark.parametrize("setting", ["Interval: 10 s", "Rate: 9600", "Baud rate: 9600 Hz"])
def test_other_intervals_and_rates_require_fs(write_text, setting):
    with pytest.raises(ValueError, match="--fs"):
        read(write_text(format_export(f"{setting}\nAcc [g]", "{x}")))


@pytest.mark.parametrize("names", ["alpha,beta,gamma,delta", "s1,s2,s3,s4", ""])
def test_unlike_unidentified_columns_require_channel(write_text, names):
    path = write_text(format_export(names, "{x},{y},{roll_rate},{height}"))
    inspection = inspect(path, **NO_RATE)
    assert inspection.severity.velocity_rms is None
    assert "--channel" in str(inspection)
    assert "No clipping" not in str(inspection)
    with pytest.raises(ValueError, match="--channel"):
        diagnose(path, rpm=1770, **NO_RATE)
    assert inspect(path, channel=1, **NO_RATE)[0].velocity_rms == pytest.approx(VELOCITY_MM_S, 0.02)


@pytest.mark.parametrize(
    ("names", "gain"), [("", 300), ("DE,NDE,Pump,Base", 300), ("a,bc,de,fg", 5)]
)
def test_like_unidentified_columns_are_vibration(write_text, names, gain):
    rows = format_cells(gain * NOISE[0], *NOISE[1:4])
    recordings = read(write_text("\n".join([names, *rows])), fs=FS)
    assert [recording.roles for recording in recordings] == [("vibration",)] * 4


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    axes=st.sampled_from(["ax,ay,az", "AccX,AccY,AccZ", "x,y,z", "u [g],v [g],w [g]"]),
    others=st.dictionaries(
        st.sampled_from(["lux", "Q0", "baro", "Höhe (m)", "A0 [V]", "gx", "TgF"]),
        st.sampled_from(["{roll_rate}", "{height}", "{norm}", "{ground_speed}"]),
        max_size=4,
    ),
    index=st.integers(0, 4),
    prefix=st.sampled_from(["", "{clock} -> ", "[{clock}] "]),
)
def test_unknown_columns_beside_axes_are_not_vibration(write_text, axes, others, index, prefix):
    columns = list(others.items())
    columns.insert(index, (axes, "{xyz}"))
    header, row = map(",".join, zip(*columns, strict=True))
    text = format_export(prefix.format(clock="14:03:09.000") + header, prefix + row)
    recordings = [r for r in read(write_text(text), fs=FS) if r.roles == ("vibration",)]
    assert [recording.channels[0] for recording in recordings] == axes.split(",")
    np.testing.assert_allclose([r.samples[0] for r in recordings], AXES, atol=1e-4)


@pytest.mark.parametrize("row", ["{xyz}", "ax:{x},ay:{y},az:{z}"])
@pytest.mark.parametrize(("start", "end"), [(4, 2), (5, 7), (9, 8), (6, 11)])
def test_partial_first_and_last_lines_are_omitted(write_text, row, start, end):
    (recording, *_) = read(write_text(format_export("", row)[start:-end]), fs=FS)
    np.testing.assert_allclose(recording.samples[0], AXES[0, 1:-1], atol=1e-4)
    first, last = recording.info["warnings"]
    assert "line 1 " in first
    assert f"line {len(T)} " in last


def test_short_numbers_are_kept_if_trailing_zeros_are_trimmed(write_text):
    values = [0.5, *AXES[0].round(4), 0.5]
    (recording,) = read(write_text("\n".join(map(str, values))), fs=FS)
    assert (recording.samples[0].tolist(), recording.info["warnings"]) == (values, [])


def test_garbled_serial_line_is_located(write_text):
    lines = format_export("", "ax:{x},ay:{y}").splitlines()
    lines[100] = "FIFO overflow!"
    with pytest.raises(ValueError, match="line 101"):
        read(write_text("\n".join(lines)), fs=FS)


@pytest.mark.parametrize(
    "members",
    [
        ["Raw Data.csv", "meta/device.csv", "meta/time.csv"],
        ["Accelerometer.csv", "Gyroscope.csv", "Metadata.csv"],
    ],
)
def test_zip_member_with_acceleration_is_read(tmp_path, members):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in members[1:]:
            archive.writestr(name, format_export("t,x", "{t},{roll_rate}"))
        archive.writestr(members[0], format_export("t,x", "{t},{x}"))
    assert_vibration(tmp_path / "a.zip", "x", **IN_G)


def test_zip_of_several_recordings_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "monday/acc.csv", "tuesday/acc.csv":
            archive.writestr(name, format_export("t,x", "{t},{x}"))
    with pytest.raises(ValueError, match="a zip of 2 files"):
        read(tmp_path / "a.zip")
