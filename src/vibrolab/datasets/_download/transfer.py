"""The data directory, and resumable, validated downloads into it."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

import platformdirs
import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from vibrolab._progress import make_progress_bar, print_status
from vibrolab.datasets._download.checksums import has_checksum, make_checksum_error

_TIMEOUTS_S = (3.05, 30)  # connect, read
_MAX_ATTEMPTS = 5
_BACKOFF_FACTOR_S = 0.5  # the delay doubles after each server error with no Retry-After
# Delays after an HTTP 429 with no Retry-After. GitHub asks for at least a minute and then an
# exponential backoff. The sum, 63 minutes, outlasts an hourly quota.
_RATE_LIMIT_DELAYS_MIN = (1, 2, 4, 8, 16, 32)


class DataUnavailableError(OSError):
    """Real recordings are not on disk and could not be downloaded."""


def is_env_flag_set(variable: str) -> bool:
    """Return whether an environment variable is set to anything but "", 0, false or no."""
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no")


def data_home() -> Path:
    """Return the data directory: ``VIBROLAB_DATA``, or else ``vibrolab`` in the user's cache."""
    directory = os.environ.get("VIBROLAB_DATA") or platformdirs.user_cache_dir("vibrolab")
    return Path(directory).expanduser().resolve()


def get_staging_path(name: str) -> Path:
    """Return the path of an incomplete download, from which a later run resumes."""
    return data_home() / ".partial" / name


def create_lock(name: str) -> FileLock:
    """Return a file lock that serializes downloads of ``name`` across processes."""
    path = get_staging_path(f"{name}.lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)


def raise_if_offline(target: Path) -> None:
    """Raise :class:`DataUnavailableError` for ``target`` if ``VIBROLAB_OFFLINE`` is set."""
    if is_env_flag_set("VIBROLAB_OFFLINE"):
        raise DataUnavailableError(
            f"{target} is missing, and VIBROLAB_OFFLINE disables downloads. Unset it and run "
            "`vibrolab fetch`, or set VIBROLAB_DATA to a copy of the data."
        )


def resolve_urls(relative_path: str, *default_urls: str) -> Sequence[str]:
    """Return the file's URL under ``VIBROLAB_MIRROR`` if that is set, else ``default_urls``."""
    mirror = os.environ.get("VIBROLAB_MIRROR")
    return [f"{mirror.rstrip('/')}/{relative_path}"] if mirror else default_urls


def open_session() -> requests.Session:
    """Return a session that retries after a server error, or after the delay in Retry-After.

    It does not retry a failed connection, or an HTTP 429 with no Retry-After: see
    :func:`download_file`.
    """
    retry = Retry(
        total=_MAX_ATTEMPTS,
        connect=0,
        other=0,
        backoff_factor=_BACKOFF_FACTOR_S,
        status_forcelist=(500, 502, 503, 504),
    )
    session = requests.Session()
    session.headers["Accept-Encoding"] = "identity"  # byte ranges must index uncompressed bytes
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _resume_download(session: requests.Session, url: str, staging_path: Path) -> None:
    """Append the rest of ``url`` to ``staging_path``, and resume if the connection drops."""
    bar = make_progress_bar(desc=staging_path.name, unit="B", unit_scale=True)
    with staging_path.open("ab") as file, bar:
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            headers = {"Range": f"bytes={file.tell()}-"} if file.tell() else {}
            with session.get(url, headers=headers, stream=True, timeout=_TIMEOUTS_S) as response:
                if response.status_code == requests.codes.range_not_satisfiable:
                    return  # an earlier run received the last byte
                response.raise_for_status()
                if response.status_code != requests.codes.partial_content:
                    file.truncate(file.seek(0))
                bar.n = file.tell()
                bar.total = file.tell() + int(response.headers.get("Content-Length", 0))
                try:
                    for chunk in response.iter_content(2**14):
                        bar.update(file.write(chunk))
                    return
                except requests.RequestException as error:
                    if attempt == _MAX_ATTEMPTS:
                        raise requests.exceptions.ChunkedEncodingError(url) from error


def _describe_failure(error: requests.RequestException) -> str:
    match error:
        case requests.HTTPError(response=response) if response is not None:
            return f"returned HTTP {response.status_code} {response.reason}"
        case requests.exceptions.RetryError():
            return f"returned an HTTP error on all {_MAX_ATTEMPTS} retries"
        case requests.exceptions.ChunkedEncodingError():
            return f"truncated the response in all {_MAX_ATTEMPTS} attempts"
        case requests.ConnectionError() | requests.Timeout():
            return "did not respond"
    return str(error)


def download_file(
    urls: Sequence[str],
    target: Path,
    is_valid: Callable[[Path], bool],
    session: requests.Session,
    staging_path: Path,
) -> None:
    """Download to ``staging_path``, and move the file to ``target`` if it passes ``is_valid``.

    Every URL is tried before any delay. Only the rate-limited ones are then retried.
    """
    failures: dict[str, str] = {}
    for delay_min in (0, *_RATE_LIMIT_DELAYS_MIN):
        if delay_min:
            print_status(f"{urls[0]} is rate-limited; retrying in {delay_min} min.")
            time.sleep(60 * delay_min)
        rate_limited_urls = []
        for url in urls:
            try:
                _resume_download(session, url, staging_path)
            except requests.RequestException as error:
                failures[url] = _describe_failure(error)
                if getattr(error.response, "status_code", None) == requests.codes.too_many_requests:
                    rate_limited_urls.append(url)
                if not staging_path.stat().st_size:
                    staging_path.unlink()
                continue
            if is_valid(staging_path):
                target.parent.mkdir(parents=True, exist_ok=True)
                staging_path.move(target)
                return
            failures[url] = "sent a file with the wrong checksum (truncated or altered)"
            staging_path.unlink()
        if not (urls := rate_limited_urls):
            break
    reasons = "; ".join(f"{url} {reason}" for url, reason in failures.items())
    raise DataUnavailableError(
        f"Could not download {target.name}: {reasons}. Run `vibrolab fetch` again later to "
        "resume, or set VIBROLAB_DATA to a copy of the data."
    )


def fetch_validated_file(relative_path: str, is_valid: Callable[[Path], bool], *urls: str) -> Path:
    """Return a file's path in the data directory, after downloading it if it is missing."""
    target = data_home() / relative_path
    if target.exists():
        return target
    raise_if_offline(target)
    resolved_urls = resolve_urls(relative_path, *urls)
    with create_lock(target.name), open_session() as session:
        if not target.exists():  # another process may have downloaded it while holding the lock
            download_file(resolved_urls, target, is_valid, session, get_staging_path(target.name))
    return target


def fetch_file(relative_path: str, sha256: str, *urls: str) -> Path:
    """Call :func:`fetch_validated_file` with a SHA-256 check as the validator."""
    return fetch_validated_file(relative_path, lambda path: has_checksum([path], sha256), *urls)


def find_paths(root: str | Path, *names: str) -> list[Path]:
    """Return every path with one of ``names`` at or below ``root``, a local copy of a data set."""
    root = Path(root).expanduser()
    matches = [root] if root.name in names and root.exists() else []
    matches += sorted(path for name in names for path in root.rglob(name, case_sensitive=False))
    if not matches:
        raise DataUnavailableError(f"There is no {names[0]} in or below root={root}.")
    return matches


def locate_file(
    directory: str, urls: Sequence[str], sha256: str, root: str | Path | None, verify: bool
) -> Path:
    """Find a file below ``root`` or, if ``root`` is None, fetch it into the data directory.

    A download takes its file name from ``urls[0]``. A local copy may have that of any URL.
    """
    names = [Path(unquote(url)).name for url in urls]
    if root is None:
        path = fetch_file(f"{directory}/{names[0]}", sha256, *urls)
    else:
        path = find_paths(root, *names)[0]
    if verify and not has_checksum([path], sha256):
        raise make_checksum_error(path)
    return path
