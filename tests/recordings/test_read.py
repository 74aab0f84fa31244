import pickle
import zipfile

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import pyuff
from helpers import make_noise
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from vibrolab.datasets import data_home
from vibrolab.recordings import read
from vibrolab.recordings._formats import raw_columns

X, FS = (0.2 * make_noise(600)).round(4), 12000
T = np.arange(600) / FS


def format_table(sep=",", decimal=".", header=("time", "acc"), time=T):
    frame = pd.DataFrame({"t": time, "x": X})
    return frame.to_csv(
        sep=sep, decimal=decimal, header=list(header) or False, index=False, lineterminator="\n"
    )


def write_tdms(path):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("run", "acc", X, {"wf_increment": 1 / FS})])


def write_uff(path):
    record = {"type": 58, "func_type": 1, "data": X, "x": T, "id1": "acc", "binary": 0}
    record |= dict.fromkeys(["rsp_node", "rsp_dir", "ref_node", "ref_dir", "abscissa_spacing"], 1)
    record |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
    pyuff.UFF(str(path)).write_datasets(record | {"orddenom_spec_data_type": 0})


def write_lvm(path):
    header = (
        "LabVIEW "
        "Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n"
        "***End_of_Header***\t\n\t\n"
    )
    header += f"Channels\t1\t\nSamples\t600\t\nDelta_X\t{1 / FS:.6f}\t\n***End_of_Header***\t\t\n"
    path.write_text(
        header + format_table("\t", header=("X_Value", "acc")).replace("acc", "acc\tComment")
    )


def write_xlsx(path):
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"Notes": ["Taken on Tuesday"]}).to_excel(workbook, sheet_name="About")
        pd.DataFrame({"Time (s)": T, "acc": X}).to_excel(
            workbook, sheet_name="Data", startrow=2, index=False
        )


WRITERS = {
    "a.csv": lambda path: path.write_text(format_table()),
    "a.WAV": lambda path: wavfile.write(path, FS, X.astype(np.float32)),
    "int.wav": lambda path: wavfile.write(path, FS, (X * 2**31).astype(np.int32)),
    "a.mat": lambda path: savemat(
        path, {"run": {"acc": X, "Fs": FS, "rate": 25}}, do_compression=True
    ),
    "time.mat": lambda path: savemat(path, {"data": np.column_stack([T, X])}),
    "v73.mat": lambda path: hdf5storage.savemat(
        str(path), {"run": {"acc": X, "sample_rate": float(FS)}}
    ),
    "a.npy": lambda path: np.save(path, [T, X]),
    "a.npz": lambda path: np.savez_compressed(path, acc=X, fs=FS),
    "a.tdms": write_tdms,
    "a.uff": write_uff,
    "a.lvm": write_lvm,
    "a.xlsx": write_xlsx,
}


def assert_reads_signal(path, **options):
    (recording,) = read(path, **options)
    assert recording.fs == FS
    np.testing.assert_allclose(recording.samples[0], X, atol=1e-7)


@pytest.mark.parametrize("name", WRITERS)
def test_read_loads_each_format_without_modifying_file(tmp_path, name):
    WRITERS[name](tmp_path / name)
    before = (tmp_path / name).read_bytes()
    assert_reads_signal(tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"a.csv"}))
@pytest.mark.parametrize("fraction", [0, 0.05, 0.6])
def test_truncated_file_raises_one_line_error(tmp_path, name, fraction):
    WRITERS[name](tmp_path / name)
    data = (tmp_path / name).read_bytes()
    end = int(fraction * len(data))
    (tmp_path / name).write_bytes(data[:end])
    with pytest.raises(ValueError, match=rf"{name}: .*(empty|truncated)") as exc_info:
        read(tmp_path / name, fs=FS)
    assert "\n" not in str(exc_info.value)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    separators=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    preamble=st.sampled_from(
        ["", "Pump 7, 3.5 kW; run 2\n\n", "# Prüfstand µ²\n# 2027-01-02 10:15:00\n", "Note\n" * 70]
    ),
    header=st.sampled_from([(), ("time", "acc"), ("TIME", "Acc"), ("Zeit[s]", "a[m/s²]")]),
    has_unit_row=st.booleans(),
    has_blank_rows=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_read_is_invariant_to_text_dialect(
    tmp_path, separators, preamble, header, has_unit_row, has_blank_rows, newline, encoding
):
    lines = format_table(*separators, header).splitlines()
    if has_unit_row and header:
        lines.insert(1, f"s{separators[0]}g")
    if has_blank_rows:
        lines[300:300] = ["", separators[0]]
    (tmp_path / "run").write_bytes(
        (preamble + "\n".join(lines) + "\n\n").replace("\n", newline).encode(encoding)
    )
    assert_reads_signal(tmp_path / "run")


TIMESTAMPS = pd.Timestamp("2027-01-02 23:59:59.98") + pd.to_timedelta(T, "s")
LAYOUTS = {
    "milliseconds": format_table(header=("Time (ms)", "acc"), time=1000 * T),
    "milliseconds in the name": format_table(header=("time_ms", "acc"), time=1000 * T),
    "ISO timestamps over midnight": format_table(time=TIMESTAMPS),
    "day-first timestamps": format_table(
        ";", ",", time=TIMESTAMPS.strftime("%d.%m.%Y %H:%M:%S,%f")
    ),
    "pandas index": pd.DataFrame({"t": T, "acc": X}).to_csv(),
    "pandas' numbered header": pd.DataFrame(np.column_stack([T, X])).to_csv(index=False),
    "categorical column": pd.DataFrame({"t": T, "state": "running", "acc": X}).to_csv(index=False),
    "quoted decimal commas": format_table(",", ","),
    "rate in the preamble": "Sampling rate: 12 kHz\nacc\n" + "\n".join(map(str, X)),
    "a rate in a cell": "fs;12000\nnr;acc\n" + format_table(";", header=(), time=np.arange(600)),
    "trailing delimiters": format_table().replace("\n", ",\n"),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_read_detects_table_layout(tmp_path, case):
    (tmp_path / "run.csv").write_text(LAYOUTS[case])
    assert_reads_signal(tmp_path / "run.csv")


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, X)),
        "\n".join(map(str, X)).replace(".", ","),
        ",".join(map(str, X)),
        format_table(header=("sample", "acc"), time=np.arange(600)),
        format_table(header=(), time=1000 * T),
    ],
    ids=["one column", "one column with commas", "one row", "index", "unknown unit"],
)
def test_missing_rate_requires_fs(tmp_path, text):
    (tmp_path / "run.txt").write_text(text)
    with pytest.raises(ValueError, match="--fs"):
        read(tmp_path / "run.txt")
    assert_reads_signal(tmp_path / "run.txt", fs=FS)


@pytest.mark.parametrize("digits", [4, 5, 9])
def test_gap_is_detected_and_does_not_bias_rate(tmp_path, digits):
    time = (np.arange(30000) + 40 * (np.arange(30000) >= 9000)) / FS
    np.savetxt(
        tmp_path / "run.csv",
        np.column_stack([time, make_noise(30000)]),
        fmt=f"%.{digits}f",
        delimiter=",",
    )
    (recording,) = read(tmp_path / "run.csv")
    assert (recording.fs, recording.info["gaps"]) == (FS, [9000])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("NaN", "line 102, column 2: 'NaN'"),
        ("oops", "line 102, column 2: 'oops'"),
        ("", "line 102, column 2: the value is missing"),
        ("1,2,3", "line 102 has too many"),
    ],
)
def test_invalid_cell_error_gives_location(tmp_path, cell, message):
    lines = format_table().splitlines()
    lines[101] = f"{T[100]},{cell}"
    (tmp_path / "run.csv").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "run.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Dear diary,\nnothing.\n", "no rows of numbers"),
        ("3,25\n7,5\n1,75\n" * 9, "decimal comma, or two columns"),
        ("\n".join(map(str, T)), "only times"),
    ],
)
def test_read_rejects_ambiguous_or_signal_free_text(tmp_path, text, message):
    (tmp_path / "run.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "run.csv", fs=FS)


def test_read_selects_channel_by_name_or_number(tmp_path):
    frame = pd.DataFrame(
        {"t": T, "Top [g]": X, "Side": -X, "Broken": np.where(T > 0.01, np.nan, 1)}
    )
    frame.to_csv(path := tmp_path / "run.csv", index=False, na_rep="NaN")
    for channel in 2, "2", "top", "Top [g]":
        assert_reads_signal(path, channel=channel)
    for channel, message in (1, "is a time"), (9, r"does not exist.*3 \(Side\)"), (4, "column 4"):
        with pytest.raises(ValueError, match=message):
            read(path, channel=channel)


class FailOnUnpickle:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_read_never_loads_pickle(tmp_path):
    np.save(tmp_path / "a.npy", np.array([FailOnUnpickle()]), allow_pickle=True)
    np.savez(tmp_path / "a.npz", x=np.array([FailOnUnpickle()]))
    (tmp_path / "a.dat").write_bytes(pickle.dumps(FailOnUnpickle()))
    for name in "a.npy", "a.npz", "a.dat":
        with pytest.raises(ValueError, match="pickle"):
            read(tmp_path / name, fs=FS)
    write_lvm(tmp_path / "b.lvm")
    (tmp_path / "b.lvm.pkl").write_bytes(pickle.dumps(FailOnUnpickle()))
    assert_reads_signal(tmp_path / "b.lvm")


def test_size_limit_applies_to_uncompressed_size(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(100_000))
    savemat(tmp_path / "a.mat", {"run": {"x": np.zeros(100_000)}}, do_compression=True)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(800_000))
    monkeypatch.setattr(raw_columns, "MAX_BYTES", 100_000)
    for path in tmp_path.iterdir():
        assert path.stat().st_size < 100_000
        with pytest.raises(ValueError, match="the limit is"):
            read(path, fs=FS)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "fs", "shape"),
    [
        ("formats/Sample_UFF58b_bin.uff", 65536, (1, 79292)),
        ("formats/time-history-not-all-columns-filled.uff", 20000, (1, 13)),
        ("formats/short.lvm", 25600, (2, 10)),
        ("formats/long_single_header_multi_ch.lvm", 1 / 0.000977, (3, 16384)),
        ("formats/raw1.tdms", 50000, (7, 2000)),
        ("mfpt/InnerRaceFault_vload_1.mat", 48828, (1, 146484)),
    ],
)
def test_real_instrument_files_give_rate_and_shape(name, fs, shape):
    recordings = read(data_home() / name)
    assert (recordings[0].fs, len(recordings), recordings[0].n_samples) == (
        pytest.approx(fs),
        *shape,
    )


@pytest.mark.real_data
def test_real_files_skip_time_fields_and_reject_frequency_response():
    recordings = read(data_home() / "formats/pronostia_semicolons_1.csv", fs=25600)
    assert [(r.info["column"], r.samples[0, 0]) for r in recordings] == [(5, 0.065), (6, -0.058)]
    with pytest.raises(ValueError, match="not a time record"):
        read(data_home() / "formats/non_ascii_header.uff")


@pytest.mark.parametrize(
    "footer", ["", "Mean;0,1\n", "9;\n", "9;1;2\n", "9;oops\n", "9,00;0,9", "\n\n"]
)
@pytest.mark.parametrize("preamble", ["", "Run 7\n", 'A 6" pump\n', '"Run\n'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_large_file_parser_matches_block_parser(tmp_path, monkeypatch, encoding, preamble, footer):
    rows = "".join(f"{i / 100:.2f};{np.sin(i):.4f}\n" for i in range(900)).replace(".", ",")
    (tmp_path / "x.csv").write_text(f"{preamble}time;Höhe\n{rows}{footer}", encoding)

    def read_result_or_error():
        try:
            (recording,) = read(tmp_path / "x.csv")
        except ValueError as error:
            return str(error)
        return (
            recording.fs,
            recording.channels,
            recording.samples.round(9).tolist(),
            recording.info["warnings"],
        )

    expected = read_result_or_error()
    monkeypatch.setattr("vibrolab.recordings._formats.text._MIN_LARGE_FILE_BYTES", 0)
    assert read_result_or_error() == expected


def test_sample_limit_is_checked_before_parsing(tmp_path, monkeypatch):
    (tmp_path / "x.csv").write_text("a,b\n" + "0.5,1.5\n" * 600)
    monkeypatch.setattr("vibrolab.recordings._formats.text._MIN_LARGE_FILE_BYTES", 0)
    monkeypatch.setattr("vibrolab.recordings._formats.raw_columns.MAX_SAMPLES", 1000)
    monkeypatch.delattr("pandas.read_csv")
    with pytest.raises(ValueError, match="at least 1,200 samples"):
        read(tmp_path / "x.csv", fs=100)


def test_large_file_has_writeable_samples_and_detected_gap(tmp_path):
    times = np.delete(np.arange(700_000) / 25600, 2**16)  # at a block boundary in _is_uniform
    pd.DataFrame({"time": times, "x": np.sin(times * 900).round(4)}).to_csv(
        tmp_path / "x.csv", index=False, float_format="%.7f"
    )
    (recording,) = read(tmp_path / "x.csv")
    assert (recording.fs, recording.info["gaps"]) == (25600, [2**16])
    assert recording.samples.flags.writeable
