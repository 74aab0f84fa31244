import hashlib
import socket
import time

import numpy as np
import pytest

from vibrolab import datasets
from vibrolab.datasets import DataUnavailableError
from vibrolab.datasets._download import transfer
from vibrolab.datasets._fetch import BOOK_DATA_SETS

BODY = np.random.default_rng(0).bytes(2**18)
SHA256 = hashlib.sha256(BODY).hexdigest()


def fetch_test_file():
    return transfer.fetch_file("set/file.bin", SHA256)


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file() and path.suffix != ".lock"]


@pytest.fixture
def file_server(server):
    server.files["/set/file.bin"] = BODY
    return server


def test_fetch_file_downloads_only_once(file_server):
    assert fetch_test_file().read_bytes() == fetch_test_file().read_bytes() == BODY
    assert len(file_server.requests) == 1


def test_download_resumes_at_last_received_byte(file_server):
    file_server.faults = ["truncate", "truncate"]
    assert fetch_test_file().read_bytes() == BODY
    ranges = [byte_range for _, byte_range in file_server.requests]
    assert ranges == [None, "bytes=131072-", "bytes=196608-"]


def test_download_restarts_if_server_ignores_range(file_server):
    file_server.faults = ["truncate", "ignore range"]
    assert fetch_test_file().read_bytes() == BODY


def test_download_honours_retry_after(file_server, delays_s):
    file_server.faults = [503, 429]
    assert fetch_test_file().read_bytes() == BODY
    assert delays_s == [1]


@pytest.fixture
def delays_s(monkeypatch):
    """The durations passed to time.sleep, which returns at once."""
    durations = []
    monkeypatch.setattr(time, "sleep", durations.append)
    return durations


def test_rate_limit_without_retry_after_backs_off(file_server, delays_s, capsys):
    file_server.faults = ["bare 429"] * 3
    assert fetch_test_file().read_bytes() == BODY
    assert delays_s == [60, 120, 240]
    assert "rate-limited; retrying in 4 min" in capsys.readouterr().err


def test_persistent_rate_limit_fails_after_more_than_an_hour(file_server, delays_s):
    file_server.faults = ["bare 429"] * 99
    with pytest.raises(DataUnavailableError, match="429"):
        fetch_test_file()
    assert 3600 < sum(delays_s) < 7200


def test_other_urls_precede_rate_limit_delay(file_server, delays_s, monkeypatch):
    monkeypatch.delenv("VIBROLAB_MIRROR")
    file_server.files["/mirror"] = BODY
    file_server.faults = ["bare 429"]
    urls = f"{file_server.url}/set/file.bin", f"{file_server.url}/mirror"
    assert transfer.fetch_file("file.bin", SHA256, *urls).read_bytes() == BODY
    assert not delays_s


def test_fetch_tries_every_data_set_after_a_failure(server):
    with pytest.raises(DataUnavailableError, match=r"Could not fetch cwru, pronostia, .*run-up\."):
        datasets.fetch()
    paths = [path for path, _ in server.requests]
    for name in *BOOK_DATA_SETS, "Bearing1_3", "Bearing2_6", "Bearing3_1":
        assert any(f"/{name}/" in path for path in paths)


def test_fetch_reports_a_damaged_file_before_a_missing_one(server, no_data):
    (no_data / "cwru").mkdir(parents=True)
    (no_data / "cwru" / "106.mat").write_bytes(b"truncated")
    with pytest.raises(datasets.DamagedDataError, match=r"105, 106, 107\. .*106\.mat"):
        datasets.fetch(["105", "106", "107"])


def test_fetch_validates_all_names_before_any_request(server):
    with pytest.raises(ValueError, match="Cannot fetch 'crwu'"):
        datasets.fetch(["105", "crwu"])
    assert not server.requests


def test_download_falls_back_to_next_url(file_server, monkeypatch):
    file_server.files["/altered"] = BODY[::-1]
    urls = [f"{file_server.url}/{name}" for name in ("missing", "altered", "set/file.bin")]
    monkeypatch.delenv("VIBROLAB_MIRROR")
    assert transfer.fetch_file("file.bin", SHA256, *urls).read_bytes() == BODY


def test_download_resumes_across_runs(file_server, no_data):
    file_server.faults = ["truncate", 404]
    with pytest.raises(DataUnavailableError, match="resume"):
        fetch_test_file()
    assert not (no_data / "set").exists()
    assert fetch_test_file().read_bytes() == BODY
    assert file_server.requests[-1][1] == "bytes=131072-"


def test_download_accepts_complete_staged_file(file_server):
    transfer.get_staging_path("").mkdir(parents=True)
    transfer.get_staging_path("file.bin").write_bytes(BODY)
    assert fetch_test_file().read_bytes() == BODY


@pytest.mark.parametrize(
    ("body", "faults", "cause"),
    [
        (BODY[:-1], [], "wrong checksum"),
        (b"x" + BODY[1:], [], "wrong checksum"),
        (BODY, ["truncate"] * 9, "truncated the response"),
        (BODY, [503] * 9, "HTTP error on all 5 retries"),
        (None, [], "404"),
    ],
    ids=["truncated", "altered", "interrupted", "server-error", "missing"],
)
def test_failed_download_is_discarded_and_reported(file_server, no_data, body, faults, cause):
    file_server.files["/set/file.bin"], file_server.faults = body, faults
    with pytest.raises(DataUnavailableError, match=f"{cause}.*vibrolab fetch"):
        fetch_test_file()
    expected = [transfer.get_staging_path("file.bin")] if "truncate" in faults else []
    assert list_files(no_data) == expected


def test_refused_connection_is_reported(server, monkeypatch):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("VIBROLAB_MIRROR", f"http://127.0.0.1:{closed_socket.getsockname()[1]}")
        with pytest.raises(DataUnavailableError, match="did not respond"):
            datasets.load_cwru(105)
        assert datasets.cwru_or_simulated([105])[0].simulated


def test_offline_makes_no_request(file_server, monkeypatch):
    monkeypatch.setenv("VIBROLAB_OFFLINE", "1")
    for call in fetch_test_file, datasets.load_rotor, lambda: datasets.load_pronostia("Bearing1_3"):
        with pytest.raises(DataUnavailableError, match="VIBROLAB_OFFLINE"):
            call()
    assert not file_server.requests


def test_damaged_local_file_is_neither_loaded_nor_replaced(server, no_data):
    path = no_data / "cwru" / "105.mat"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"local edit")
    for call in datasets.load_cwru, lambda file_id: datasets.cwru_or_simulated([file_id]):
        with pytest.raises(datasets.DamagedDataError, match="Move it away"):
            call(105)
    assert path.read_bytes() == b"local edit"
    assert not server.requests
