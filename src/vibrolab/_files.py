"""Writing a file so that a failure leaves the earlier one whole."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory


def write_atomically(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Write ``text`` beside ``path``, and then rename it. A link to the file stays a link."""
    target = path.resolve()
    with TemporaryDirectory(dir=target.parent, prefix=".vibrolab-") as directory:
        draft = Path(directory, target.name)
        try:
            draft.write_text(text, encoding, errors="replace", newline="")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
