"""Checksum verification of the published files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path


class DamagedDataError(ValueError):
    """Files on disk differ from the published ones. They are never replaced or deleted for you."""


def normalize_newlines(content: bytes) -> bytes:
    """Convert CRLF, which git or an editor may write on Windows, to LF."""
    return content.replace(b"\r\n", b"\n")


def has_checksum(paths: Sequence[Path], sha256: str) -> bool:
    """Return whether the concatenated files have this SHA-256, unmodified or with LF newlines."""
    for convert in (bytes, normalize_newlines):
        digest = hashlib.sha256()
        for path in paths:
            digest.update(convert(path.read_bytes()))
        if digest.hexdigest() == sha256:
            return True
    return False


def make_checksum_error(path: Path) -> DamagedDataError:
    """Return the exception for a file or directory with the wrong checksum."""
    return DamagedDataError(
        f"{path} is not the published data: its checksum differs, so it is truncated or altered. "
        "Move it away and run `vibrolab fetch`, or pass verify=False to skip the check."
    )
