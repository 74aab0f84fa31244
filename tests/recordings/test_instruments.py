"""Binary and instrument-specific formats. The test signal is sampled at 4,000 Hz."""

import struct

import h5py
import hdf5storage
import numpy as np
import pytest
import pyuff
import soundfile
from helpers import make_noise
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from vibrolab.recordings import read

FS = 4000
X = (0.2 * make_noise(1000)).round(4)
BASE_TIME = np.datetime64("2027-01-02T12:00:00", "us")


def write_tdms(path, *segments):
    """Each segment is (channel name, x step, x unit, start time in seconds)."""
    with TdmsWriter(path) as writer:
        for name, step, unit, start in segments:
            start_time = BASE_TIME + np.timedelta64(round(1e6 * start), "us")
            props = {"wf_increment": step, "wf_xunit_string": unit, "wf_start_time": start_time}
            writer.write_segment([ChannelObject("run", name, X, props)])
    return path


def write_lvm(path, *segments, repeat_header=True):
    lines = ["LabVIEW Measurement\t", "Separator\tTab", "Decimal_Separator\t.", "X_Columns\tOne"]
    lines += ["***End_of_Header***\t", "\t"]
    for i, (name, step, unit, start) in enumerate(segments):
        if repeat_header or not i:
            lines += ["\t"] if i else []
            lines += ["Channels\t1\t", f"Samples\t{len(X)}\t", "Date\t2027/01/02\t"]
            lines += [f"Time\t12:{start // 60:02.0f}:{start % 60:09.6f}\t"]
            lines += [f"X_Unit_Label\t{unit}\t", f"Delta_X\t{step:f}\t", "***End_of_Header***\t\t"]
            lines += [f"X_Value\t{name}\tComment"]
        lines += [f"{k * step:f}\t{x}" for k, x in enumerate(X)]
    path.write_text("\n".join([*lines, ""]))
    return path


def write_uff(path, *segments, **header):
    record = {"type": 58, "func_type": 1, "data": X, "abscissa_spacing": 1, "binary": 0}
    record |= dict.fromkeys(["rsp_node", "rsp_dir", "ref_node", "ref_dir"], 1)
    record |= {"abscissa_spec_data_type": 0, "ordinate_spec_data_type": 12}
    record |= {"orddenom_spec_data_type": 0} | header
    for name, step, unit, _ in segments:
        fields = {"id1": name, "x": step * np.arange(len(X)), "abscissa_axis_units_lab": unit}
        pyuff.UFF(str(path)).write_datasets(record | fields)
    return path


WRITERS = {"tdms": write_tdms, "uff": write_uff, "lvm": write_lvm}


def assert_reads_signal(path, atol=1e-7):
    (recording,) = read(path)
    assert recording.fs == FS
    np.testing.assert_allclose(recording.samples[0], X, atol=atol)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(("step", "unit"), [(0.25, "ms"), (250.0, "us"), (0.00025, "s")])
def test_read_converts_x_axis_time_unit(tmp_path, suffix, step, unit):
    assert_reads_signal(WRITERS[suffix](tmp_path / f"a.{suffix}", ("acc", step, unit, 0)))


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("unit", ["Hz", "rpm", "orders"])
@pytest.mark.parametrize("fs", [None, FS])
def test_read_rejects_non_time_x_axis(tmp_path, suffix, unit, fs):
    with pytest.raises(ValueError, match=f"not a time record: its x axis is {unit}"):
        read(WRITERS[suffix](tmp_path / f"a.{suffix}", ("acc", 0.5, unit, 0)), fs=fs)


@pytest.mark.parametrize("suffix", ["tdms", "lvm"])
@pytest.mark.parametrize(
    ("starts", "gaps"), [((0, 60, 120), [1000, 2000]), ((0, 0.25, 0.5), []), ((0, 0.25, 9), [2000])]
)
def test_read_reports_gaps_between_segments(tmp_path, suffix, starts, gaps):
    segments = [("acc", 1 / FS, "s", start) for start in starts]
    path = WRITERS[suffix](tmp_path / f"a.{suffix}", *segments)
    (recording,) = read(path)
    assert (recording.fs, recording.n_samples, recording.info["gaps"]) == (FS, 3000, gaps)


@pytest.mark.parametrize("suffix", ["tdms", "lvm"])
@pytest.mark.parametrize(("name", "fs"), [("acc", 2000), ("other", FS)])
def test_read_splits_segments_by_name_and_rate(tmp_path, suffix, name, fs):
    segments = [("acc", 1 / FS, "s", 0), (name, 1 / fs, "s", 1)]
    path = WRITERS[suffix](tmp_path / f"a.{suffix}", *segments)
    assert [(r.fs, r.n_samples) for r in read(path)] == [(FS, 1000), (fs, 1000)]


def test_lvm_x_column_restart_is_gap(tmp_path):
    path = write_lvm(tmp_path / "a.lvm", *[("acc", 1 / FS, "s", 0)] * 2, repeat_header=False)
    (recording,) = read(path)
    assert (recording.fs, recording.n_samples, recording.info["gaps"]) == (FS, 2000, [1000])


def test_uff_ignores_padding_after_last_sample(tmp_path):
    path = write_uff(tmp_path / "a.uff", ("acc", 1 / FS, "s", 0))
    path.write_text(path.read_text().replace("      1000", "       998"))
    assert read(path)[0].n_samples == 998


def test_tdms_rejects_unsupported_scale(tmp_path):
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Custom", "wf_increment": 1 / FS}
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("run", "acc", (1e4 * X).astype(np.int16), scale)])
    with pytest.raises(ValueError, match=r"scale .*Custom"):
        read(tmp_path / "a.tdms")


def overwrite_bytes(path, offset, replacement):
    data = bytearray(path.read_bytes())
    data[offset : offset + len(replacement)] = replacement
    path.write_bytes(data)


def test_tdms_reads_unclosed_segment(tmp_path):
    path = write_tdms(tmp_path / "a.tdms", ("acc", 1 / FS, "s", 0))
    overwrite_bytes(path, 12, b"\xff" * 8)
    assert_reads_signal(path)


@pytest.mark.parametrize(
    "sizes", [{40: 0}, {4: 0, 40: 0}, {4: 36, 40: 0}, {40: 2**32 - 1}, {4: 9}, {40: 2044}]
)
def test_wav_tolerates_incorrect_header_sizes(tmp_path, sizes):
    wavfile.write(path := tmp_path / "a.wav", FS, (2**15 * X).astype(np.int16))
    for offset, size in sizes.items():
        overwrite_bytes(path, offset, struct.pack("<I", size))
    assert_reads_signal(path, atol=1e-4)


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "PCM_24", "PCM_U8"])
def test_wav_reads_each_subtype(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", X, FS, subtype)
    assert_reads_signal(tmp_path / "a.wav", atol=0.02)


def encode_mat5_object(name, class_name):
    """Encode the placeholder matrix of an object, whose contents MATLAB stores separately."""

    def encode_element(code, data):
        return struct.pack("<II", code, len(data)) + data + bytes(-len(data) % 8)

    def encode_flags(array_class):
        return encode_element(6, struct.pack("<II", array_class, 0))

    pointer = encode_flags(13) + encode_element(5, struct.pack("<ii", 6, 1))
    pointer += encode_element(1, b"")
    pointer += encode_element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    names = b"".join(encode_element(1, text.encode()) for text in (name, "MCOS", class_name))
    return encode_element(14, encode_flags(17) + names + encode_element(14, pointer))


@pytest.mark.parametrize("class_name", ["table", "timetable"])
def test_mat_table_error_names_variable(tmp_path, class_name):
    savemat(v5_path := tmp_path / "v5.mat", {"fs": FS})
    v5_path.write_bytes(v5_path.read_bytes() + encode_mat5_object("run", class_name))
    hdf5storage.savemat(str(v73_path := tmp_path / "v73.mat"), {"fs": float(FS)})
    with h5py.File(v73_path, "a") as file:
        file["#refs#/a"] = np.arange(500, dtype=np.uint8)
        file["run"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file["run"].attrs.update(MATLAB_class=np.bytes_(class_name), MATLAB_object_decode=3)
    for path in v5_path, v73_path:
        with pytest.raises(ValueError, match=f"run is a MATLAB {class_name}"):
            read(path)


def test_npy_samples_are_unchanged_by_file_overwrite(tmp_path):
    np.save(tmp_path / "a.npy", X)
    (recording,) = read(tmp_path / "a.npy", fs=FS)
    np.save(tmp_path / "a.npy", -X)
    np.testing.assert_array_equal(recording.samples[0], X)


def test_uff_decodes_latin_1_unit(tmp_path):
    path = write_uff(tmp_path / "a.uff", ("acc", 1 / FS, "s", 0), ordinate_axis_units_lab="m/s?")
    path.write_bytes(path.read_bytes().replace(b"?", "²".encode("latin-1")))
    assert read(path)[0].units == ("m/s2",)


@pytest.mark.parametrize(
    ("units_per_metre", "label", "unit", "scale"),
    [
        (1.0, "NONE", "m/s2", 1),
        (1000.0, "NONE", "mm/s2", 1),
        (1 / 0.0254, "", "in/s2", 1),
        (1 / 0.3048, "", "m/s2", 0.3048),
        (1000.0, "g", "g", 1),
    ],
)
def test_uff_unit_system_applies_to_unlabelled_record(
    tmp_path, units_per_metre, label, unit, scale
):
    system = {"type": 164, "units_code": 9, "length": units_per_metre, "force": 1.0, "temp": 1.0}
    pyuff.UFF(str(path := tmp_path / "a.uff")).write_datasets(system | {"temp_offset": 0.0})
    (recording,) = read(write_uff(path, ("acc", 1 / FS, "s", 0), ordinate_axis_units_lab=label))
    assert recording.units == (unit,)
    np.testing.assert_allclose(recording.samples[0], scale * X)


def test_tdms_reads_unit_description(tmp_path):
    properties = {"wf_increment": 1 / FS, "unit_string": "", "NI_UnitDescription": "g"}
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("run", "ai0", X, properties)])
    assert read(tmp_path / "a.tdms")[0].units == ("g",)


def test_truncated_rf64_is_rejected(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", X, FS, format="RF64")
    assert_reads_signal(path, atol=1e-4)
    path.write_bytes(path.read_bytes()[: len(X)])
    with pytest.raises(ValueError, match="it is truncated"):
        read(path)
