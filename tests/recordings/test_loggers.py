"""Text files from data loggers. The test signal is sampled at 4,000 Hz."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import make_noise, make_tone, measure_peak_memory_mb
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from vibrolab.condition import inspect
from vibrolab.recordings import read
from vibrolab.recordings._formats import raw_columns

FS = 4000
T = np.arange(2 * FS) / FS
X = (make_tone(50, FS, len(T)) + 0.1 * make_noise(len(T))).round(5)


def format_table(header, *columns, sep=","):
    rows = (sep.join(map(str, cells)) for cells in zip(*columns, strict=True))
    return "\n".join([header, *rows, ""]).lstrip("\n")


@pytest.fixture
def write_csv(tmp_path):
    def write_table(*args, **options):
        (tmp_path / "run.csv").write_text(format_table(*args, **options), encoding="utf-8")
        return tmp_path / "run.csv"

    return write_table


def assert_reads_signal(path, **options):
    (recording,) = read(path, **options)
    assert recording.fs == FS
    np.testing.assert_allclose(recording.samples[0], X)
    return recording


TIME_COLUMNS = {
    "Time [min]": (T / 60).round(12),
    "Time (h)": (T / 3600).round(14),
    "t_us": (1e6 * T).round().astype(int),
    "timestamp": (1.8e9 + T).round(5),
    "Time": [f"10:00:{int(t):02d}:{round(t % 1 * 1e6):06d}" for t in T],
    "Uhrzeit": [f"12:59:{58 + t:09.6f}" for t in T],
}


@pytest.mark.parametrize("header", TIME_COLUMNS)
def test_time_column_gives_rate_in_any_unit(write_csv, header):
    assert assert_reads_signal(write_csv(f"{header},Acc [g]", TIME_COLUMNS[header], X)).units == (
        "g",
    )


def test_whole_second_timestamps_give_rate(write_csv):
    t = 0.9 + np.arange(round(8.2 * FS)) / FS
    timestamps = [f"2026-03-01 10:00:{int(seconds):02d}" for seconds in t]
    assert read(write_csv("Time,Acc [g]", timestamps, make_noise(len(t))))[0].fs == FS


@pytest.mark.parametrize(
    "lines",
    [
        "Sample rate: 4 kSPS",
        "Sample rate: 4 000 Hz",
        "Sample rate: 4,000 Hz",
        "Sample interval: 0.25 msec",
        "RPM: 1797\nSample rate: 4000",
        "Sampling frequency = +4.000E+03",
        "dt: .00025",
        "FS: 16 g\nODR [Hz]: 4000",
        "Max sample rate: 51200 Hz\nSample rate (kHz);4",
    ],
)
def test_preamble_gives_rate(write_csv, lines):
    assert_reads_signal(write_csv(f"{lines}\nAcc [g]", X))


@pytest.mark.parametrize(
    "table",
    [
        ("FS: 16 g\nAcc [g]", X),
        ("Sample rate: 4\nAcc [g]", X),
        ("Speed [rpm],Acc [g]", 1800 + T / 0.6, X),
        ("", 1800 + T / 0.6, X),
        ("Time,Acc [g]", (46000.5 + T / 86400).round(11), X),
        ("Time,Acc [g]", 1000 * T, X),
    ],
    ids=["full scale", "kHz", "speed", "unnamed speed", "days", "milliseconds"],
)
def test_ambiguous_rate_requires_fs(write_csv, table):
    with pytest.raises(ValueError, match="--fs"):
        read(write_csv(*table))
    np.testing.assert_allclose(read(write_csv(*table), fs=FS)[-1].samples[0], X)


def test_periodic_gaps_do_not_bias_rate(write_csv):
    path = write_csv("Time [s],Acc [g]", (T + 0.004 * (np.arange(len(T)) // 64)).round(6), X)
    assert assert_reads_signal(path).info["gaps"] == list(range(64, len(T), 64))
    assert "gap: time jumps in 124 place(s)" in inspect(path).warnings[0]


def test_read_parses_thousands_separators(write_csv):
    times = [f"{t:.5f}".replace(".", ",") for t in T]
    counts = (1500 * X).round()
    path = write_csv(
        "Zeit [s];Wert", times, [f"{n:,.0f}".replace(",", ".") for n in counts], sep=";"
    )
    np.testing.assert_array_equal(read(path)[0].samples[0], counts)


@pytest.mark.parametrize("order", ["time", "axis"])
def test_long_format_is_pivoted_to_channels(tmp_path, order):
    wide = pd.DataFrame({"time": T, "x": X, "y": 2 * X, "z": 3 * X})
    wide.melt("time", var_name="axis").sort_values(order, kind="stable").to_csv(
        tmp_path / "long.csv", index=False
    )
    recordings = read(tmp_path / "long.csv")
    assert [(r.channels[0], r.fs) for r in recordings] == [("x", FS), ("y", FS), ("z", FS)]
    np.testing.assert_allclose(recordings[2].samples[0], 3 * X)


def test_footer_is_skipped_with_warning(write_csv):
    path = write_csv("Time [s],Acc [g]", [*T, "Mean", "Max"], [*X, 0.01, 1.3])
    assert "'Mean,0.01'" in assert_reads_signal(path).info["warnings"][0]


def test_extra_cells_in_first_row_are_ignored(write_csv):
    path = write_csv("", T, [f"{X[0]};0.9;0.91;0.88", *X[1:]], sep=";")
    assert_reads_signal(path)


def test_invalid_channel_is_skipped_with_warning(write_csv):
    path = write_csv("t,Top,Side", T, X, np.where(T < 1, "0.5", "OVERLOAD"))
    with pytest.warns(UserWarning, match="left out Side: line 4002, column 3: 'OVERLOAD'"):
        assert_reads_signal(path)
    assert "Left out Side" in inspect(path).warnings[0]


def test_malformed_first_row_or_column_is_reported(write_csv):
    with pytest.raises(ValueError, match="line 2, column 1: 'n/a'"):
        read(write_csv("Time [s],Acc [g]", ["n/a", *T[1:]], X))
    with pytest.warns(UserWarning, match="left out Side: line 2, column 3"):
        assert_reads_signal(write_csv("t,Top,Side", T, X, [f"{x} g" for x in X]))


def test_compressed_files_are_read_within_size_limit(tmp_path, monkeypatch):
    table = format_table("t,x", T, X)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(table.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs/a.csv", table)
        archive.writestr("__MACOSX/logs/._a.csv", "")
    for path in tmp_path.iterdir():
        assert_reads_signal(path)
    monkeypatch.setattr(raw_columns, "MAX_BYTES", len(table) - 1)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="the limit is"):
            read(path)


@pytest.mark.memory
def test_timestamp_parsing_has_bounded_peak_memory(tmp_path):
    n = 560_000
    timestamps = np.datetime64("2027-01-02T10:00") + np.arange(n) * np.timedelta64(250, "us")
    (tmp_path / "large.csv").write_text(
        format_table("time,x", timestamps.astype(str), make_noise(n).round(5))
    )
    (tmp_path / "small.csv").write_text(format_table("time,x", timestamps[:99].astype(str), X[:99]))
    code = "from vibrolab.recordings import read; assert read({!r})[0].fs == 4000"
    large, small = (
        measure_peak_memory_mb(code.format(str(tmp_path / f"{n}.csv"))) for n in ("large", "small")
    )
    assert large - small < 5 * (tmp_path / "large.csv").stat().st_size / 1e6


AUX_COLUMNS = {
    "Speed [rpm]": ("speed", 1800 + T / 0.6),
    "RPM": ("speed", np.full(len(T), 1500)),
    "Drehzahl (1/min)": ("speed", 1480 + make_noise(len(T)).round()),
    "Tacho [V]": ("tacho", 5 * (25 * T % 1 < 0.1)),
    "Keyphasor": ("tacho", -8 * (25 * T % 1 < 0.1)),
    "Temp [°C]": ("other", (40 + T).round(4)),
    "motorTemperature": ("other", (40 + 0.1 * make_noise(len(T))).round(2)),
    "Current (A)": ("other", make_tone(50, FS, len(T)).round(4)),
}
SECONDS_PER_UNIT = {"s": 1, "sec": 1, "ms": 1e-3, "msec": 1e-3, "µs": 1e-6, "us": 1e-6, "min": 60}


def test_sparse_impacts_are_not_classified_as_tacho(write_csv):
    impacts = np.convolve(T % 0.25 == 0, np.exp(-np.arange(60) / 15))[: len(T)] * (1 + 0.4 * X)
    assert [r.roles for r in read(write_csv("", T, X, impacts + 0.02 * X))] == [("vibration",)] * 2


def test_headers_give_roles_and_units(write_csv):
    header = ",".join(["t", "Top [m/s²]", "vel_x_mm_s", "Side [banana]", *AUX_COLUMNS])
    recordings = read(
        write_csv(header, T, X, X, X, *(values for _, values in AUX_COLUMNS.values()))
    )
    assert [r.roles[0] for r in recordings[3:]] == [role for role, _ in AUX_COLUMNS.values()]
    assert [(r.roles[0], r.units[0], r.quantities[0]) for r in recordings[:3]] == [
        ("vibration", "m/s2", "acceleration"),
        ("vibration", "mm/s", "velocity"),
        ("other", None, None),
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    fs=st.sampled_from([500, 1000, 2560, 4000, 12800, 25600, 48000]),
    time_header=st.sampled_from(
        [None, "Time [{}]", "time_{}", "t ({})", "Zeit in {}", "Time", "Stamp"]
    ),
    time_unit=st.sampled_from(list(SECONDS_PER_UNIT)),
    origin=st.sampled_from([0, 7.5, 86000]),
    digits=st.sampled_from([6, 7, 10]),
    metadata=st.sampled_from(
        [
            *["", "Sample rate: {hz} Hz", "fs = {khz} kHz", "Scan rate {hz} S/s", "dt [ms]: {ms}"],
            *["Sample rate: {khz}", "Range: 16 g", "Line frequency: 50 Hz", "Rate: 25"],
        ]
    ),
    unit=st.sampled_from([("g", "g"), ("m/s^2", "m/s2"), ("µm", "um"), ("EU", None)]),
    aux_names=st.lists(st.sampled_from(list(AUX_COLUMNS)), unique=True, max_size=3),
    aux_first=st.booleans(),
    separators=st.sampled_from([",.", ";,", "\t."]),
)
def test_read_infers_correct_metadata_or_requires_fs(
    tmp_path,
    fs,
    time_header,
    time_unit,
    origin,
    digits,
    metadata,
    unit,
    aux_names,
    aux_first,
    separators,
):
    # Without a unit, minutes at 500 Hz have the same values as seconds at 30 kHz.
    is_ambiguous = 100 <= fs * SECONDS_PER_UNIT[time_unit] <= 204_800 and time_unit != "s"
    assume("{}" in (time_header or "{}") or not is_ambiguous)
    n, name = 1500, f"Top [{unit[0]}]"
    times = (origin + np.arange(n) / fs).round(digits) / SECONDS_PER_UNIT[time_unit]
    main_columns = ({time_header.format(time_unit): times} if time_header else {}) | {name: X[:n]}
    aux_columns = {aux: AUX_COLUMNS[aux][1][:n] for aux in aux_names}
    frame = pd.DataFrame(aux_columns | main_columns if aux_first else main_columns | aux_columns)
    preamble = metadata.format(hz=fs, khz=f"{fs / 1000:g}", ms=f"{1000 / fs:g}")
    table = frame.to_csv(sep=separators[0], decimal=separators[1], index=False)
    (tmp_path / "run.csv").write_text(f"{preamble}\n{table}", encoding="utf-8")
    has_rate = (
        "{}" in (time_header or "") or "Hz" in preamble.replace("50 Hz", "") or "ms" in preamble
    )
    try:
        recordings = read(tmp_path / "run.csv")
    except ValueError as error:
        assert "--fs" in str(error)  # noqa: PT017
        assert "\n" not in str(error)  # noqa: PT017
        assert not has_rate
        return
    roles = {name: "vibration"} | {aux: AUX_COLUMNS[aux][0] for aux in aux_names}
    assert {r.channels[0]: r.roles[0] for r in recordings} == roles
    (vibration,) = (r for r in recordings if r.roles == ("vibration",))
    assert (vibration.fs, vibration.units[0], vibration.info["gaps"]) == (
        pytest.approx(fs, rel=1e-4),
        unit[1],
        [],
    )
    np.testing.assert_allclose(vibration.samples[0], X[:n])


def test_missing_rate_error_includes_time_axis_error(write_csv):
    path = write_csv("Time [s],Acc [g]", T % 1, X)
    with pytest.raises(ValueError, match=r"run.csv: its time decreases at sample 4001\. .*--fs"):
        read(path)
    assert read(path, fs=FS)[0].info["warnings"] == ["time: its time decreases at sample 4001"]
