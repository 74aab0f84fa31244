import hashlib
import io
import shutil
import zipfile
import zlib

import pytest

from vibrolab import datasets
from vibrolab.datasets import DamagedDataError, DataUnavailableError
from vibrolab.datasets._download import pronostia_files
from vibrolab.datasets._loaders import pronostia

ARCHIVE_PATH = "/pronostia/FEMTO.zip"
SNAPSHOTS = {
    f"Full_Test_Set/Bearing1_3/acc_{i:05d}.csv": f"9,0,0,0,{i},-{i}\n".encode() * 2560
    for i in range(1, 41)
}
FIFTH_FILE = list(SNAPSHOTS)[4]


def make_zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_nasa_archive(files):
    """Three levels of nested zips, with a truncated life of the same name before the full one."""
    truncated = {"Test_set/Bearing1_3/acc_00001.csv": b"0;0;0;0;0;0\n" * 2560}
    subsets = {"Test_set.zip": make_zip(truncated), "Validation_Set.zip": make_zip(files)}
    return make_zip({"10. FEMTO Bearing/FEMTOBearingDataSet.zip": make_zip(subsets)})


@pytest.fixture
def life_server(server, monkeypatch):
    """Bearing1_3 as 40 synthetic snapshots, on the server and in the catalog."""
    server.files.update({f"/pronostia/{name}": content for name, content in SNAPSHOTS.items()})
    catalog = pronostia._read_catalog().copy()
    sha256 = hashlib.sha256(b"".join(SNAPSHOTS.values())).hexdigest()
    catalog.loc["Bearing1_3", ["n_files", "sha256"]] = len(SNAPSHOTS), sha256
    crcs = {"Bearing1_3": [f"{zlib.crc32(content):08x}" for content in SNAPSHOTS.values()]}
    monkeypatch.setattr(pronostia, "_read_catalog", lambda: catalog)
    monkeypatch.setattr(pronostia_files, "_read_crcs", lambda: crcs)
    return server


def fetch_and_list_requests(server):
    server.requests.clear()
    datasets.fetch(["bearing1_3"])
    assert datasets.load_pronostia("Bearing1_3")["horizontal"][:, 0].tolist() == [*range(1, 41)]
    return [path for path, _ in server.requests]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_fetch_life_makes_one_request(life_server, newline):
    files = {k: v.replace(b"\n", newline) for k, v in SNAPSHOTS.items()}
    life_server.files[ARCHIVE_PATH] = make_nasa_archive(files)
    assert fetch_and_list_requests(life_server) == [ARCHIVE_PATH]


def test_interrupted_archive_resumes_without_mirror(life_server):
    life_server.files[ARCHIVE_PATH] = make_nasa_archive(SNAPSHOTS)
    life_server.faults = ["truncate", 404]
    with pytest.raises(DataUnavailableError, match="resume"):
        datasets.fetch_pronostia("Bearing1_3")
    assert len(life_server.requests) == 2
    assert fetch_and_list_requests(life_server) == [ARCHIVE_PATH]
    assert life_server.requests[0][1].startswith("bytes=")


def test_invalid_archive_member_is_fetched_individually(life_server):
    files = SNAPSHOTS | {FIFTH_FILE: SNAPSHOTS[FIFTH_FILE].replace(b"5", b"6", 1)}
    life_server.files[ARCHIVE_PATH] = make_nasa_archive(files)
    assert fetch_and_list_requests(life_server) == [ARCHIVE_PATH, f"/pronostia/{FIFTH_FILE}"]


def test_damaged_archive_is_named_in_error(life_server):
    archive = make_nasa_archive(SNAPSHOTS)
    life_server.files[ARCHIVE_PATH] = archive.replace(b"9,0,0,0,5", b"8,0,0,0,5", 1)
    with pytest.raises(DataUnavailableError, match=r"FEMTO\.zip is damaged"):
        datasets.fetch_pronostia("Bearing1_3")


@pytest.mark.parametrize("has_crcs", [True, False])
def test_invalid_file_does_not_discard_valid_files(life_server, no_data, has_crcs):
    last_file = list(SNAPSHOTS)[-1]
    invalid_content = SNAPSHOTS[FIFTH_FILE] if has_crcs else SNAPSHOTS[last_file][:999]
    life_server.files[f"/pronostia/{last_file}"] = invalid_content
    if not has_crcs:
        pronostia_files._read_crcs().clear()
    with pytest.raises(DataUnavailableError, match=r"acc_00040\.csv.*wrong checksum"):
        datasets.fetch_pronostia("Bearing1_3")
    assert not (no_data / "pronostia").exists()
    life_server.files[f"/pronostia/{last_file}"] = SNAPSHOTS[last_file]
    assert fetch_and_list_requests(life_server) == [f"/pronostia/{last_file}"]


def test_altered_life_without_crcs_is_discarded(life_server, no_data):
    pronostia_files._read_crcs().clear()
    life_server.files[f"/pronostia/{FIFTH_FILE}"] = SNAPSHOTS[FIFTH_FILE].replace(b"5", b"6")
    with pytest.raises(DataUnavailableError, match="wrong checksum"):
        datasets.fetch_pronostia("Bearing1_3")
    assert not list(no_data.rglob("*.csv"))


def test_damaged_local_file_is_named_and_refetched(life_server, no_data):
    fetch_and_list_requests(life_server)
    (no_data / "pronostia" / FIFTH_FILE).write_bytes(b"local edit")
    with pytest.raises(DamagedDataError, match=r"acc_00005\.csv is not.*Move it away"):
        datasets.fetch_pronostia("Bearing1_3")
    (no_data / "pronostia" / FIFTH_FILE).unlink()
    assert fetch_and_list_requests(life_server) == [f"/pronostia/{FIFTH_FILE}"]


@pytest.fixture
def real_data_directory():
    return datasets.data_home()


@pytest.mark.real_data
def test_fetch_all_makes_190_requests(real_data_directory, server, no_data):
    paths = [*real_data_directory.glob("cwru/*.mat"), *real_data_directory.glob("rotor/*.csv")]
    for pattern in "adi/*.csv", "gear/*.csv", "run-up/*.wav":
        paths += real_data_directory.glob(pattern)
    server.files.update({f"/{p.parent.name}/{p.name}": p.read_bytes() for p in paths})
    snapshots = real_data_directory.glob("pronostia/*/*/acc_*.csv")
    members = {"/".join(path.parts[-3:]): path.read_bytes() for path in snapshots}
    server.files[ARCHIVE_PATH] = make_zip(members)
    datasets.fetch()
    assert len(server.requests) == 106 + 2 + 78 + 3 + 1
    shutil.rmtree(no_data)
