import hashlib
import json
from pathlib import Path

import pytest

from vibrolab.publishing._delivery import list_files, sync_files


def write_files(directory, **contents):
    directory.mkdir()
    for name, text in contents.items():
        (directory / name).write_text(text)
    return list_files(directory)


def read_visible_files(directory):
    return {path.name: path.read_text() for path in directory.glob("[!.]*")}


def test_sync_replaces_or_removes_only_unmodified_files(tmp_path):
    target = tmp_path / "target"
    write_files(target, notes="user", conflict="user")
    files = write_files(tmp_path / "1", conflict="1", page="1", edited="1", old="1", old_edited="1")
    assert sync_files(files, target) == [target / "conflict"]
    for name in "edited", "old_edited":
        (target / name).write_text("user")
    for run in "23":
        sync_files(write_files(tmp_path / run, conflict=run, page=run, edited=run), target)
    user_files = dict.fromkeys(["notes", "conflict", "edited", "old_edited"], "user")
    assert read_visible_files(target) == user_files | {"page": "3"}


def test_sync_ignores_manifest_paths_outside_the_directory(tmp_path):
    sync_files(write_files(tmp_path / "1", page="1"), tmp_path / "target")
    manifest = tmp_path / "target" / ".vibrolab-files.json"
    checksum = json.loads(manifest.read_text())["page"]
    manifest.write_text(json.dumps({"../1/page": checksum, str(tmp_path / "1" / "page"): checksum}))
    sync_files({}, tmp_path / "target")
    assert (tmp_path / "1" / "page").exists()


def test_interrupted_sync_leaves_complete_files_and_recovers(tmp_path, monkeypatch):
    target = tmp_path / "target"
    write_bytes = Path.write_bytes
    sync_files(write_files(tmp_path / "1", a="1", b="1", c="1"), target)

    def interrupt_write_of_b(path, content):
        if path.name.startswith(".b"):
            write_bytes(path, b"")
            raise KeyboardInterrupt
        write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", interrupt_write_of_b)
        with pytest.raises(KeyboardInterrupt):
            sync_files(write_files(tmp_path / "2", a="2", b="2", c="2"), target)
    assert [path.read_text() for path in list_files(target).values()][1:] == ["2", "1", "1"]
    assert not sync_files(write_files(tmp_path / "3", a="3", b="3", c="3"), target)
    assert [path.read_text() for path in list_files(target).values()][1:] == ["3", "3", "3"]


def test_sync_repairs_files_truncated_by_version_0_2_0(tmp_path):
    """That version wrote each file in place, and the manifest last."""
    target = tmp_path / "target"
    write_files(target, old="1", truncated="", notes="")
    manifest = {name: hashlib.sha256(b"1").hexdigest() for name in ("old", "truncated")}
    (target / ".vibrolab-files.json").write_text(json.dumps(manifest, indent=0))
    assert not sync_files(write_files(tmp_path / "2", old="2", truncated="2"), target)
    assert read_visible_files(target) == {"old": "2", "truncated": "2", "notes": ""}
