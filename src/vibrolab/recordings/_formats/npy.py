"""NumPy's NPY and NPZ files. Pickled arrays are never loaded."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from vibrolab.recordings._formats import raw_columns
from vibrolab.recordings._formats.arrays import read_variables
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError


def _check_not_pickled(stream: IO[bytes]) -> None:
    """Raise if the header of an NPY ``stream`` declares an object dtype, and close the stream."""
    with stream:
        read_header = read_array_header_1_0 if read_magic(stream)[0] == 1 else read_array_header_2_0
        if read_header(stream)[2].hasobject:
            raise UnusableFileError("it contains pickled Python objects, which are never loaded")


def read_numpy(path: Path) -> list[Column]:
    """Read an NPY or NPZ file."""
    with path.open("rb") as file:
        is_npz = file.read(2) == b"PK"
    if is_npz:
        raw_columns.check_zip_size(path)
        with zipfile.ZipFile(path) as archive:
            for name in (name for name in archive.namelist() if name.endswith(".npy")):
                _check_not_pickled(archive.open(name))
    else:
        _check_not_pickled(path.open("rb"))
    contents = np.load(path, mmap_mode="r", allow_pickle=False)
    arrays = dict(contents) if is_npz else {"": contents}
    raw_columns.check_size(n_samples=sum(array.size for array in arrays.values()))
    # Copy a memory-mapped array, which would change if the file were overwritten.
    return read_variables(arrays if is_npz else np.array(contents))
