"""Downloading a PRONOSTIA life: from the full archive, then any missing files one at a time."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO

from vibrolab._progress import track_progress
from vibrolab.datasets._download import checksums, transfer
from vibrolab.datasets._download.transfer import DataUnavailableError, get_staging_path

_ARCHIVE_PATH = "pronostia/FEMTO.zip"
_ARCHIVE_URL = "https://phm-datasets.s3.amazonaws.com/NASA/10.+FEMTO+Bearing.zip"
_MIRROR_URL = (
    "https://raw.githubusercontent.com/Lucky-Loek/ieee-phm-2012-data-challenge-dataset/"
    "129d43e0aa71e1da992bb4c0f69d54fd990c58cf"
)
# Up to this many files, the mirror is faster than the 1.2 GB archive and within its rate limit.
_MAX_MIRROR_FILES = 25
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError)
N_SAMPLES = 2560  # per snapshot


@cache
def _read_crcs() -> dict[str, list[str]]:
    """Return each snapshot's CRC-32, by bearing, for the book's lives. It locates a bad file."""
    lines = Path(__file__).with_name("pronostia-crc32.txt").read_text("ascii").splitlines()
    return {bearing: crcs for bearing, *crcs in map(str.split, lines)}


def list_snapshots(directory: Path) -> list[Path]:
    """Return the snapshot files in order, without the temperature logs."""
    return sorted(directory.glob("acc_[0-9][0-9][0-9][0-9][0-9].csv"))


def parse_number(path: Path) -> int:
    """Return the 1-based index in a snapshot's file name."""
    return int(path.stem.removeprefix("acc_"))


def _read_members(file: IO[bytes], path_suffixes: set[str]) -> Iterator[tuple[str, bytes]]:
    """Yield (suffix, content) for each member with one of ``path_suffixes``, in nested zips too."""
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            suffix = "/".join(name.split("/")[-3:])
            if suffix in path_suffixes:
                with suppress(*_ZIP_ERRORS):  # a corrupt member does not affect the others
                    yield suffix, archive.read(name)
            elif name.lower().endswith(".zip"):
                # Reading a zip needs seeks, which are slow inside a compressed stream.
                with tempfile.TemporaryFile(dir=get_staging_path("")) as nested_zip:
                    shutil.copyfileobj(archive.open(name), nested_zip)
                    yield from _read_members(nested_zip, path_suffixes)


@dataclass(frozen=True)
class LifeFiles:
    """The files of one life. ``sha256`` is the published checksum of their concatenation."""

    bearing: str
    subset: str  # the parent directory, such as "Learning_set"
    n_files: int
    sha256: str

    @property
    def directory(self) -> Path:
        """The life's path in the data directory."""
        return transfer.data_home() / "pronostia" / self.subset / self.bearing

    def verify_checksum(self, directory: Path) -> None:
        """Raise unless ``directory`` holds the published life. Name the bad file, if possible."""
        paths = list_snapshots(directory)
        if not checksums.has_checksum(paths, self.sha256):
            invalid = (p for p in paths if not self._is_valid(parse_number(p), p))
            raise checksums.make_checksum_error(next(invalid, directory))

    def fetch_snapshots(self) -> Path:
        """Download the snapshots that are not on disk, and return the life's directory."""
        if missing_paths := self._list_missing(self.directory):
            missing_path = missing_paths[0] if self.directory.exists() else self.directory
            transfer.raise_if_offline(missing_path)
            with transfer.create_lock(self.bearing):
                if self.directory.exists():
                    self._download_missing(self.directory)
                else:
                    self._download_atomically()
        return self.directory

    def _download_atomically(self) -> None:
        """Download to a staging directory, so that an incomplete life is never loaded."""
        staging_directory = get_staging_path(self.bearing)
        for path in list_snapshots(staging_directory):
            if not self._is_valid(parse_number(path), path):
                path.unlink()
        self._download_missing(staging_directory)
        if not checksums.has_checksum(list_snapshots(staging_directory), self.sha256):
            shutil.rmtree(staging_directory)
            raise DataUnavailableError(
                f"The download of {self.bearing} has the wrong checksum, and the bad file cannot "
                "be identified. Run `vibrolab fetch` again, or set VIBROLAB_DATA to a copy."
            )
        self.directory.parent.mkdir(parents=True, exist_ok=True)
        staging_directory.move(self.directory)

    def _download_missing(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        if len(self._list_missing(directory)) > _MAX_MIRROR_FILES and (archive := _fetch_archive()):
            self._extract_missing(archive, directory)
        with transfer.open_session() as session:
            for path in track_progress(self._list_missing(directory), self.bearing):
                remote_path = self._get_remote_path(path)
                mirror_url = f"{_MIRROR_URL}/{remote_path}"
                urls = transfer.resolve_urls(f"pronostia/{remote_path}", mirror_url)
                is_valid = partial(self._is_valid, parse_number(path))
                staging_path = get_staging_path(f"{self.bearing}-{path.name}")
                transfer.download_file(urls, path, is_valid, session, staging_path)

    def _extract_missing(self, archive: Path, directory: Path) -> None:
        targets = {self._get_remote_path(path): path for path in self._list_missing(directory)}
        staging_path = get_staging_path(f"{self.bearing}.csv")
        try:
            with archive.open("rb") as file:
                members = _read_members(file, set(targets))
                for remote_path, content in track_progress(members, self.bearing, len(targets)):
                    staging_path.write_bytes(content)
                    if self._is_valid(parse_number(targets[remote_path]), staging_path):
                        staging_path.move(targets[remote_path])
        except _ZIP_ERRORS as error:
            raise DataUnavailableError(
                f"{archive} is damaged ({error}). Delete it, and run `vibrolab fetch` again."
            ) from error
        finally:
            staging_path.unlink(missing_ok=True)

    def _get_remote_path(self, path: Path) -> str:
        return f"{self.subset}/{self.bearing}/{path.name}"

    def _list_missing(self, directory: Path) -> list[Path]:
        present = set(map(parse_number, list_snapshots(directory)))
        numbers = range(1, self.n_files + 1)
        return [directory / f"acc_{number:05d}.csv" for number in numbers if number not in present]

    def _is_valid(self, snapshot_number: int, path: Path) -> bool:
        """Check the snapshot's CRC-32 if it is known, and otherwise its row count."""
        content = checksums.normalize_newlines(path.read_bytes())
        if (crcs := _read_crcs().get(self.bearing)) is None:
            return len(content.splitlines()) == N_SAMPLES
        return crcs[snapshot_number - 1 : snapshot_number] == [f"{zlib.crc32(content):08x}"]


def _fetch_archive() -> Path | None:
    """Fetch the archive of all 17 lives. On failure, return None unless a partial file exists."""
    try:
        return transfer.fetch_validated_file(_ARCHIVE_PATH, zipfile.is_zipfile, _ARCHIVE_URL)
    except DataUnavailableError:
        if get_staging_path(Path(_ARCHIVE_PATH).name).exists():
            raise
    return None
