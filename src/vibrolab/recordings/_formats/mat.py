"""MATLAB's MAT files."""

import math
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from vibrolab.recordings._formats import raw_columns
from vibrolab.recordings._formats.arrays import read_variables, reject_matlab_object
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, import_optional

_MI_COMPRESSED = 15  # the data type of a zlib-compressed element


def _get_uncompressed_size(path: Path) -> int:
    """Return the total bytes of a version 5 file's variables, from the tag at the start of each."""
    n_bytes = 0
    with path.open("rb") as file:
        byte_order = {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])
        while byte_order and len(tag := file.read(8)) == 8:
            data_type, size = struct.unpack(f"{byte_order}II", tag)
            end = file.tell() + size
            if end > path.stat().st_size:
                raise UnusableFileError(f"it is truncated: its last variable ends at byte {end:,}")
            if data_type == _MI_COMPRESSED:
                tag = zlib.decompressobj().decompress(file.read(min(size, 1024)), 8)
            n_bytes += struct.unpack(f"{byte_order}II", tag)[1]
            file.seek(end)
    return n_bytes


def read_mat(path: Path) -> list[Column]:
    """Read a MAT file of any version. Version 7.3 is HDF5, and needs the "formats" extra."""
    from scipy.io.matlab import loadmat, matfile_version

    if matfile_version(str(path), appendmat=False)[0] < 2:
        raw_columns.check_size(_get_uncompressed_size(path))
        return read_variables(loadmat(str(path), appendmat=False, simplify_cells=True))
    sizes = list[int]()
    object_classes = dict[str, str]()

    def record_size_and_class(name: str, item: Any) -> None:
        sizes.append(math.prod(getattr(item, "shape", None) or [0]))
        class_name = np.asarray(item.attrs.get("MATLAB_class", ""), str).item()
        if "MATLAB_object_decode" in item.attrs or "table" in class_name:
            object_classes[name.replace("/", ".")] = class_name

    with import_optional("h5py").File(path, "r") as file:
        file.visititems(record_size_and_class)
    raw_columns.check_size(n_samples=sum(sizes))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about those objects
        contents = import_optional("pymatreader").read_mat(path, ignore_fields=["#subsystem#"])
    columns = [c for c in read_variables(contents) if c.name.split(":")[0] not in object_classes]
    for name, class_name in object_classes.items():
        columns += reject_matlab_object("a cell" if name.startswith("#") else name, class_name)
    return columns
