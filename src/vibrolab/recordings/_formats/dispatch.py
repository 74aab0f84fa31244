"""Detection of a file's format, decompression, and dispatch to that format's reader."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from vibrolab.recordings._formats import audio, lvm, mat, npy, raw_columns, tdms, uff, xlsx
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError

_DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# A phone exports a zip with a file for each sensor, and others that describe the recording.
_METADATA_MEMBER = re.compile(r"\b(meta(data)?|readme|licen[cs]e|info|annotations?)[./]", re.I)
_ACCELEROMETER_MEMBER = re.compile(r"(^|/)acc(el(erometer|eration)?)?\.\w+$", re.I)


def _read_text(path: Path) -> list[Column]:
    from vibrolab.recordings._formats.serial_log import read_serial_log
    from vibrolab.recordings._formats.text import open_text, read_table

    with open_text(path) as stream:
        return read_serial_log(stream) or read_table(stream, path)


def _extract_and_read(stream: IO[bytes], name: str) -> list[Column]:
    """Copy a decompressing ``stream`` to a temporary file with ``name``'s suffix, and read it."""
    with stream, tempfile.TemporaryDirectory(prefix="vibrolab-") as directory:
        path = Path(directory, "inner" + re.sub(r"[^.\w]", "", Path(name).suffix))
        with path.open("wb") as output:
            while block := stream.read(2**22):
                output.write(block)
                raw_columns.check_size(output.tell())
        return read_columns(path, is_extracted=True)


def _dispatch_zip(path: Path) -> list[Column]:
    """Read a zip archive: an xlsx workbook, an NPZ file, or one recording and its metadata."""
    raw_columns.check_zip_size(path)
    with zipfile.ZipFile(path) as archive:
        # Skip directories, and the hidden files that macOS adds.
        names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX|$)", n)]
        if any(name.startswith("xl/") for name in names):
            return xlsx.read_xlsx(path)
        if names and all(name.endswith(".npy") for name in names):
            return npy.read_numpy(path)
        data_names = [name for name in names if not _METADATA_MEMBER.search(name)] or names
        matches = list(filter(_ACCELEROMETER_MEMBER.search, data_names)) or data_names
        if len(matches) != 1:
            raise UnusableFileError(f"it is a zip of {len(names)} files. Extract the one to read")
        if archive.getinfo(matches[0]).flag_bits & 1:
            raise UnusableFileError("it is password-protected")
        return _extract_and_read(archive.open(matches[0]), matches[0])


# Each format's file extensions, magic bytes and reader.
_FORMATS: list[tuple[tuple[str, ...], tuple[bytes, ...], Callable[[Path], list[Column]]]] = [
    ((".npy", ".npz"), (b"\x93NUMPY",), npy.read_numpy),
    ((".mat",), (b"MATLAB ",), mat.read_mat),
    ((".wav", ".flac"), (b"RIFF", b"RIFX", b"RF64", b"fLaC"), audio.read_audio),
    ((".tdms",), (b"TDSm",), tdms.read_tdms),
    ((".uff", ".unv", ".uff58"), (b"    -1\n    58", b"    -1\r\n    58"), uff.read_uff),
    ((".lvm",), (b"LabVIEW Measurement",), lvm.read_lvm),
    ((".xlsx", ".xlsm"), (), xlsx.read_xlsx),
    ((".zip",), (b"PK\x03\x04",), _dispatch_zip),
]


def read_columns(path: Path, *, is_extracted: bool = False) -> list[Column]:
    """Read all columns of a file. The format is detected by extension, or else by magic bytes.

    ``is_extracted`` means that the file came from an archive, so it must not be another archive.
    """
    if not path.is_file():
        raise UnusableFileError("it is a directory" if path.is_dir() else "there is no such file")
    raw_columns.check_size(path.stat().st_size)
    with path.open("rb") as file:
        header = file.read(32)
    if not header:
        raise UnusableFileError("it is empty")
    if header[:1] == b"\x80" or path.suffix.lower() in (".pkl", ".pickle"):
        raise UnusableFileError("it is a pickle, which could execute code and is never loaded")
    readers = [reader for suffixes, _, reader in _FORMATS if path.suffix.lower() in suffixes]
    readers += [reader for _, magic, reader in _FORMATS if header.startswith(magic)]
    reader = readers[0] if readers else _read_text
    decompress = next((f for magic, f in _DECOMPRESSORS.items() if header.startswith(magic)), None)
    if is_extracted and (decompress or reader is _dispatch_zip):
        raise UnusableFileError("it is a nested archive. Extract it first")
    try:
        return _extract_and_read(decompress(path), path.stem) if decompress else reader(path)
    except UnusableFileError, PermissionError:
        raise
    except Exception as error:  # each library raises different exception types for a corrupt file
        cause = " ".join(str(error).split()).rstrip(".")
        raise UnusableFileError(f"it is truncated or corrupt ({cause})") from error
