"""Synchronising generated files into a directory without overwriting the user's files."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

# The manifest holds the checksum of each file written, so that a later run can detect user edits.
_MANIFEST_NAME = ".vibrolab-files.json"
_EMPTY_FILE_CHECKSUM = hashlib.sha256().hexdigest()


def _compute_checksum(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _read_manifest(directory: Path) -> dict[str, str]:
    """Return checksums by relative path. Without a valid manifest, all files are the user's."""
    try:
        return dict(json.loads((directory / _MANIFEST_NAME).read_text(encoding="utf-8")))
    except FileNotFoundError, ValueError, TypeError:
        return {}


def list_files(root: Path) -> dict[str, Path]:
    """List the files under ``root`` recursively, keyed by relative POSIX path."""
    return {p.relative_to(root).as_posix(): p for p in sorted(root.rglob("*")) if p.is_file()}


def _write_atomically(path: Path, content: bytes) -> None:
    """Write ``content`` so that an interruption leaves either the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.vibrolab-part")
    temporary_path.unlink(missing_ok=True)
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def sync_files(files: Mapping[str, Path], directory: Path) -> list[Path]:
    """Copy ``files`` into ``directory``, and return the user's files that were skipped.

    A file is replaced or removed only if an earlier call wrote it and it is unmodified, or if it is
    empty. An empty file holds no work, and a full disk or a crash can leave one.
    """
    directory = directory.resolve()
    manifest = _read_manifest(directory)
    skipped_paths = []
    try:
        for name in sorted({*files, *manifest}):
            target = directory / name
            new_checksum = _compute_checksum(files[name]) if name in files else None
            safe_checksums = {manifest.get(name), new_checksum, _EMPTY_FILE_CHECKSUM} - {None}
            # Never write through a symbolic link or outside the directory.
            is_external = target.resolve() != target or not target.is_relative_to(directory)
            if is_external or (target.exists() and _compute_checksum(target) not in safe_checksums):
                skipped_paths.append(target)
                manifest.pop(name, None)
            elif new_checksum is None:
                target.unlink(missing_ok=True)
                del manifest[name]
            else:
                _write_atomically(target, files[name].read_bytes())
                manifest[name] = new_checksum
    finally:
        _write_atomically(directory / _MANIFEST_NAME, json.dumps(manifest, indent=0).encode())
    return skipped_paths
