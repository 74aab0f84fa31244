"""A button that uploads a file to the kernel.

Jupyter drops any message above 10 MB, and ``ipywidgets.FileUpload`` sends a file as one message.
This widget sends chunks, each after the kernel has acknowledged the previous one.
"""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget

from vibrolab.plots._state import read_asset
from vibrolab.recordings import MAX_BYTES

# A message names a command-line option, and sometimes its keyword. A notebook needs the keyword.
_OPTION_PATTERN = re.compile(r"(?<= )--([a-z][a-z-]*)(?: \(in Python, [a-z_= ]+\))?")


class UploadWidget(anywidget.AnyWidget):
    """Displays the file name, and below it the result of ``handler`` or the error it raised."""

    _esm = read_asset("upload.js")

    def __init__(self, handler: Callable[[Path], str]) -> None:
        super().__init__()
        self._handle_file = handler
        self._directory: tempfile.TemporaryDirectory[str] | None = None
        self.on_msg(self._receive_chunk)

    def _receive_chunk(self, _: object, header: dict[str, Any], buffers: list[memoryview]) -> None:
        try:
            reply = self._write_chunk(header, b"".join(buffers))
        except (ValueError, OSError) as error:
            reply = {"result": str(error)}
        except Exception as error:  # noqa: BLE001 - no cell would display a widget's exception
            reply = {"result": f"{type(error).__name__}: {error}"}
        if "result" in reply and self._directory:
            temporary_path = Path(self._directory.name, header["name"])
            text = reply["result"].replace(str(temporary_path), temporary_path.name)
            reply["result"] = _OPTION_PATTERN.sub(lambda m: f"{m[1].replace('-', '_')}=", text)
            self._directory.cleanup()
        self.send({"uploadId": header["uploadId"], **reply})

    def _write_chunk(self, header: dict[str, Any], chunk: bytes) -> dict[str, Any]:
        """Append ``chunk``. Return the next offset or, after the last, the handler's result."""
        size = header["size"]
        offset = header["offset"]
        if size > MAX_BYTES:
            raise ValueError(f"The file has {size:,} bytes; the limit is {MAX_BYTES / 1e9:g} GB.")
        if offset == 0 or self._directory is None:
            if self._directory:
                self._directory.cleanup()  # discard the superseded upload
            self._directory = tempfile.TemporaryDirectory(prefix="vibrolab-")
        path = Path(self._directory.name, Path(header["name"]).name)
        with path.open("ab") as file:
            file.write(chunk)
        next_offset = path.stat().st_size
        if next_offset != offset + len(chunk):
            raise ValueError(f"The upload was interrupted at {offset=}. Choose the file again.")
        if next_offset < size:
            return {"offset": next_offset}
        return {"result": self._handle_file(path)}
