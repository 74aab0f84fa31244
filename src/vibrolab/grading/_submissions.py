"""Reads the files of a learning platform's download, a directory or a zip, as submissions."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import nbformat

from vibrolab.grading._repair import MasterCell, matches_master

VERSION_PATTERN = re.compile(r"[ _-]*(?:\((\d+)\)|-copy(\d+)|(?<=[ _-])v(\d\d?)(?!\d))", re.I)
_MAX_NOTEBOOK_BYTES = 50_000_000  # a lab with all of its figures takes a few MB
# Blackboard's name is TITLE_USERNAME. Its word "attempt" depends on the language.
# Canvas's name is one lower-case word. Its file id increases with time, and needs 3 digits here,
# so that the month or the day of a date does not match.
_PLATFORM_PATTERNS = {
    "moodle": r"(?P<name>.+)_(?P<account>\d+)_assignsubmission_.*",
    "blackboard": r"(?P<name>.+?_.+?)_[^\d_]+_(?P<time>\d{4}(-\d\d){5}).*",
    "anonymous": r"(?P<late>LATE_)?(?P<name>anon)_(?P<account>[^\W_]+)_(?P<file_id>\d+)_.+",
    "canvas": r"(?P<name>[^\W_A-Z]+)(?P<late>_LATE)?_(?P<account>\d+)_(?P<file_id>[1-9]\d\d+)_.+",
}
_DECLARED_ID_PATTERN = re.compile(r"""^STUDENT_ID\s*=\s*["']?([^"'#\n]*)""", re.M)
_PLACEHOLDER_ID = "your id here"


class Submission(NamedTuple):
    """One submitted file. Instances sort oldest first, and are stored by field name."""

    time: str = ""  # ISO 8601; empty for a submission that release 0.3.0 graded
    version: int = 0  # Canvas's file id, or the 2 of "(2)" or "v2"
    path: str = ""  # within the download
    sha256: str = ""  # empty if the file is unusable
    error: str = ""  # why it is unusable
    declared_id: str = ""  # the notebook's STUDENT_ID
    platform: str = ""  # a key of _PLATFORM_PATTERNS, if the path matches one
    name: str = ""  # the sender's name in such a path
    account: str = ""  # the platform's id of the sender
    is_late: bool = False  # according to the platform
    is_archived: bool = False  # a zip keeps a file's time, whereas a copy may reset it
    download_id: str = ""  # the same for all files of one download
    replaces: str = ""  # the SHA-256 of each earlier submission, if release 0.3.0 graded this one

    @property
    def sender_name(self) -> str:
        """The name and account in the path, if it has a platform's pattern."""
        return f"{self.name}_{self.account}" if self.account else self.name


def normalize_id(text: str) -> str:
    """Return a case-folded id that is safe as a directory name."""
    return re.sub(r"[^\w .@'-]", "-", text.casefold()).strip(" .-")[:100]


def store_notebook(content: bytes, directory: Path) -> str:
    """Write ``content`` to ``directory/SHA256.ipynb``, and return that SHA-256."""
    sha256 = hashlib.sha256(content).hexdigest()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{sha256}.ipynb").write_bytes(content)
    return sha256


def _iter_files(download: Path) -> Iterator[tuple[str, datetime, int, Callable[[], bytes]]]:
    """Yield each file's relative path, modification time, size, and a function that reads it."""
    if download.is_dir():
        for path in download.rglob("*"):
            if path.is_file() and not path.is_symlink():
                stat = path.stat()
                # Round down to 2 s, so that files that were extracted together compare equal.
                time = datetime.fromtimestamp(stat.st_mtime // 2 * 2)
                yield path.relative_to(download).as_posix(), time, stat.st_size, path.read_bytes
    elif zipfile.is_zipfile(download):
        with zipfile.ZipFile(download) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    name = entry.filename.replace("\\", "/").lstrip("/")
                    read_bytes = zipfile.Path(archive, entry.filename).read_bytes
                    yield name, datetime(*entry.date_time), entry.file_size, read_bytes
    else:
        raise ValueError(f"DOWNLOAD must be a directory or a zip file; {download} is neither.")


def parse_path(path: PurePosixPath, modified_at: datetime) -> Submission:
    """Return a submission with the fields that its path and modification time determine."""
    version = max((int("".join(match)) for match in VERSION_PATTERN.findall(path.stem)), default=0)
    submission = Submission(modified_at.isoformat(" "), version, str(path))
    for part in path.parts:
        for platform, pattern in _PLATFORM_PATTERNS.items():
            if match := re.fullmatch(pattern, part):
                groups: dict[str, Any] = match.groupdict()
                if "time" in groups:
                    modified_at = datetime.strptime(groups["time"], "%Y-%m-%d-%H-%M-%S")
                return submission._replace(
                    time=modified_at.isoformat(" "),
                    version=int(groups.get("file_id", version)),
                    platform=platform,
                    name=groups["name"],
                    account=groups.get("account", ""),
                    is_late=bool(groups.get("late")),
                )
    return submission


def _read_notebook(
    name: str, size: int, read_bytes: Callable[[], bytes], master_cells: list[MasterCell]
) -> tuple[bytes, str]:
    """Return the notebook's bytes and its ``STUDENT_ID``. Raise ValueError if it is unusable."""
    if ".ipynb" not in name.casefold():
        raise ValueError(f"{name} is not a notebook")
    if size > _MAX_NOTEBOOK_BYTES:
        raise ValueError(f"{name} exceeds the limit of {_MAX_NOTEBOOK_BYTES // 10**6} MB")
    try:
        content = read_bytes().removeprefix("\ufeff".encode())
        notebook = nbformat.convert(nbformat.reader.reads(content.decode()), 4)
        code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
        is_this_lab = matches_master(notebook, master_cells)
    except Exception as error:
        raise ValueError(f"{name} is not a readable notebook") from error
    if not is_this_lab:
        raise ValueError(f"{name} is another lab, or another version of this one")
    ids = [normalize_id(text) for text in _DECLARED_ID_PATTERN.findall(code)] or [""]
    return content, "" if ids[-1] == _PLACEHOLDER_ID else ids[-1]


def collect_submissions(
    download: Path, other_labs: set[str], master_cells: list[MasterCell], output_directory: Path
) -> set[Submission]:
    """Return a submission for each file, and store the usable ones in ``output_directory``.

    Hidden files, and directories with a case-folded name in ``other_labs``, are skipped.
    """
    submissions = []
    for name, modified_at, size, read_bytes in _iter_files(download):
        path = PurePosixPath(name)
        is_hidden = any(part.startswith((".", "__MACOSX")) and part != ".." for part in path.parts)
        if is_hidden or other_labs & {part.casefold() for part in path.parts[:-1]}:
            continue
        submission = parse_path(path, modified_at)
        try:
            content, declared_id = _read_notebook(path.name, size, read_bytes, master_cells)
        except ValueError as error:
            submissions.append(submission._replace(error=str(error)))
        else:
            sha256 = store_notebook(content, output_directory)
            submissions.append(submission._replace(sha256=sha256, declared_id=declared_id))
    if not submissions:
        raise ValueError(f"{download} contains no file for this lab.")
    listing = sorted((submission.path, submission.sha256) for submission in submissions)
    download_id = hashlib.sha256(ascii(listing).encode()).hexdigest()
    is_archived = download.is_file()
    return {s._replace(download_id=download_id, is_archived=is_archived) for s in submissions}
