import shutil

import numpy as np
import pytest
from helpers import make_noise
from scipy.io import savemat

from vibrolab import datasets, signal
from vibrolab.datasets import DamagedDataError, DataUnavailableError, load_cwru, load_pronostia


def test_catalogs_have_expected_entries():
    cwru = datasets.cwru_catalog()
    assert (len(cwru), cwru["in_book"].sum(), len(datasets.pronostia_catalog())) == (161, 106, 17)
    assert set(cwru.loc[97:100, "fs"]) == {48000}
    assert cwru.loc[[130, 133, 144, 156], "bearing"].nunique() == 1  # loads and positions
    assert cwru["bearing"].nunique() == 1 + 11 + 9
    assert cwru.loc[[279, 107, 3001], "rpm"].tolist() == [1769, 1748, 1797]


@pytest.mark.parametrize(
    ("file_id", "record_number", "other_number"),
    [(99, "099", "098"), (217, "217", "215"), (175, "175", "217"), (174, "173", None)],
)
def test_load_cwru_handles_misnumbered_variables(tmp_path, file_id, record_number, other_number):
    variables = {f"X{other_number}_DE_time": make_noise(30, 1), "i": 3} if other_number else {}
    variables[f"X{record_number}_FE_time"] = np.full((20, 1), 2.0)
    variables[f"X{record_number}_DE_time"] = np.ones((20, 1))
    (tmp_path / "nested").mkdir()
    savemat(tmp_path / "nested" / f"{file_id}.mat", variables)
    recording = load_cwru(file_id, root=tmp_path, verify=False)
    assert recording.channels == ("DE", "FE")
    assert recording.samples.mean(axis=1).tolist() == [1, 2]


def test_load_cwru_rejects_ambiguous_records(tmp_path):
    savemat(
        tmp_path / "105.mat", {"X001_DE_time": make_noise(9, 1), "X002_DE_time": make_noise(9, 1)}
    )
    with pytest.raises(ValueError, match="must contain one record"):
        load_cwru(105, root=tmp_path, verify=False)


def test_loaders_reject_unknown_names_and_missing_files(tmp_path):
    for call in lambda: load_cwru(1), lambda: load_pronostia("B"), lambda: datasets.fetch(["x"]):
        with pytest.raises(ValueError, match=r"has no|Cannot fetch"):
            call()
    with pytest.raises(DataUnavailableError, match=r"no 105\.mat"):
        load_cwru(105, root=tmp_path)


def write_life(directory, numbers, separator=","):
    directory.mkdir(parents=True)
    for number in numbers:
        row = separator.join(["23", "59", "0", "1e+05", str(number), "48.148"])
        (directory / f"acc_{number:05d}.csv").write_text(f"{row}\n" * 2560)
    (directory / "temp_00001.csv").write_text("9;0;0;0;70.1\n")


def test_load_pronostia_prefers_full_life_in_local_copy(tmp_path):
    write_life(tmp_path / "Test_set" / "Bearing1_4", [1], ";")
    write_life(tmp_path / "Validation_Set" / "Full_Test_Set" / "Bearing1_4", [1, 2, 10], ";")
    with pytest.raises(DamagedDataError, match="verify=False"):
        load_pronostia("Bearing1_4", root=tmp_path)
    life = load_pronostia("Bearing1_4", root=tmp_path, verify=False)
    assert life.times.tolist() == [10, 20, 100]  # from the file names; the timestamps are constant
    assert life.snapshots[:, :, 0].tolist() == [[1, 48.148], [2, 48.148], [10, 48.148]]


def test_load_pronostia_names_truncated_snapshot(tmp_path):
    write_life(tmp_path / "Bearing1_1", [1, 2])
    (tmp_path / "Bearing1_1" / "acc_00002.csv").write_text("1,2,3,4,5,6\n")
    with pytest.raises(DamagedDataError, match=r"acc_00002\.csv.*1 rows"):
        load_pronostia("Bearing1_1", root=tmp_path / "Bearing1_1", verify=False)


def test_only_or_simulated_loaders_fall_back(no_data, monkeypatch):
    with pytest.raises(DataUnavailableError):
        load_cwru(97)
    healthy, faulty = datasets.cwru_or_simulated([97, 105])
    assert (healthy.simulated, healthy.fs, faulty.fs, faulty.label) == (True, 48000, 12000, "inner")
    monkeypatch.setenv("VIBROLAB_REQUIRE_REAL", "1")
    with pytest.raises(DataUnavailableError):
        datasets.pronostia_or_simulated("Bearing1_3")


@pytest.mark.real_data
def test_load_cwru_reads_all_book_records():
    for file_id in datasets.cwru_catalog().query("in_book").index:
        recording = load_cwru(file_id)
        n_channels = 1 if file_id > 3000 else 2 if file_id == 97 else 3
        assert recording.channels == ("DE", "FE", "BA")[:n_channels]
        assert 5 < recording.duration < 10.3
        assert not recording.simulated


@pytest.mark.real_data
def test_cwru_record_279_matches_corrected_rpm():
    recording = load_cwru(279)
    bpfi = signal.envelope_spectrum(recording["FE"], recording.fs).peak(135, 155)
    assert 60 * bpfi / signal.BEARINGS["6203"].inner == pytest.approx(recording.rpm, rel=0.005)


@pytest.mark.real_data
def test_load_pronostia_reads_real_life():
    life = load_pronostia("Bearing1_3")
    assert (life.snapshots.shape, life.times[-1], life.onset) == ((2375, 2, 2560), 23750, None)
    assert life.at(10)["vertical"][:3].tolist() == [0.044, 0.432, 0.008]
    assert abs(life.snapshots).max() == 48.148


@pytest.mark.real_data
def test_load_rotor_reads_real_records(tmp_path):
    shutil.copytree(datasets.data_home() / "rotor", tmp_path / "copy")
    recordings = datasets.load_rotor(root=tmp_path)
    assert [r.label for r in recordings[::45]] == ["healthy", "rub", "unbalance", "misalignment"]
    assert signal.spectrum(recordings[100]["probe"], recordings[100].fs).peak() == 1200 / 60


@pytest.mark.parametrize("name", ["130@6_0.mat", "130.MAT"])
def test_load_cwru_accepts_alternative_file_names(tmp_path, name):
    savemat(tmp_path / name, {"X130_DE_time": make_noise(9, 1)}, appendmat=False)
    assert load_cwru(130, root=tmp_path, verify=False).label == "outer"


@pytest.mark.real_data
def test_checksums_accept_crlf_newlines(tmp_path):
    for path in [*datasets.data_home().glob("rotor/*"), *datasets.data_home().glob("*/*/*3_1/*")]:
        copy = tmp_path / path.parent.name / path.name
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    np.testing.assert_array_equal(
        load_pronostia("Bearing3_1", root=tmp_path).snapshots,
        load_pronostia("Bearing3_1").snapshots,
    )
    assert len(datasets.load_rotor(root=tmp_path)) == 180


@pytest.mark.real_data
def test_load_adi_matches_reference_velocities():
    """The reference is the 1x velocity at each unbalance severity, in mm/s."""
    files = datasets.adi_catalog().query("rpm == 1800 and load_lb == 0")
    velocities = {}
    for name, row in files.query("label in ('healthy', 'unbalance')").iterrows():
        recording = datasets.load_adi(name)
        assert recording.samples.shape == (3, 40_000)
        max_rms = signal.velocity_rms(recording.samples, recording.fs, "g", band=(27, 33)).max()
        velocities[recording.info.get("severity", row["label"])] = max_rms
    expected = {"healthy": 1.5, "very light": 11, "light": 13, "heavy": 18, "very heavy": 25}
    assert velocities == pytest.approx(expected, rel=0.1)
