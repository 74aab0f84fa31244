"""WAV and FLAC files."""

import io
import re
from pathlib import Path

import numpy as np

from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, check_size

_PLACEHOLDER_SIZE_BYTES = 0x7FFF0000  # a recorder that cannot seek declares about this, or more
_MAX_MISSING_FRACTION = 0.01  # of a WAV's declared data size; some writers count the header in it


def _split_channels(data: np.ndarray, fs: float) -> list[Column]:
    channels = np.atleast_2d(data.T)
    return [Column.from_values(f"channel {i}", x, fs=fs) for i, x in enumerate(channels, 1)]


def read_audio(path: Path) -> list[Column]:
    """Read a WAV or FLAC file. Integer samples are scaled to the range -1 to 1."""
    import soundfile

    try:
        file = soundfile.SoundFile(path)
    except soundfile.LibsndfileError:  # libsndfile lacks only the 64-bit PCM that SciPy writes
        from scipy.io import wavfile

        fs, data = wavfile.read(path)
        if data.dtype != np.int64:
            raise
        return _split_channels(data / 2.0**63, fs)
    with file:
        log = file.extra_info  # libsndfile reports inconsistent chunk sizes only in this log
        is_rf64 = file.format == "RF64"  # its sizes have 64 bits, so a large one is no placeholder
        chunk = "Riff size" if is_rf64 else "^data"
        if sizes := re.search(rf"{chunk} : (\d+) \(should be (\d+)\)", log, re.M):
            expected, actual = map(int, sizes.groups())
            is_short = actual < (1 - _MAX_MISSING_FRACTION) * expected - 44
            if is_short and (is_rf64 or expected < _PLACEHOLDER_SIZE_BYTES):
                raise UnusableFileError(f"it is truncated: it has {actual:,} of {expected:,} bytes")
        if not re.search(r"^data : \d+\n\*\*\* Unknown chunk marker|^data : 0$", log, re.M):
            check_size(n_samples=file.frames * file.channels)
            return _split_channels(file.read(), file.samplerate)
    # The data size was not updated after the last samples were written: mark it as unknown.
    contents = bytearray(path.read_bytes())
    size_offset = contents.index(b"data", 12) + 4
    contents[size_offset : size_offset + 4] = b"\xff" * 4
    with soundfile.SoundFile(io.BytesIO(contents)) as file:
        check_size(n_samples=file.frames * file.channels)
        return _split_channels(file.read(), file.samplerate)
