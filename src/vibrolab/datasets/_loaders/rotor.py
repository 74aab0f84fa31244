"""The Wuhan University rotor rig (Liu et al., Measurement 135, 2019)."""

from functools import partial
from pathlib import Path

import numpy as np

from vibrolab.datasets._download.transfer import locate_file
from vibrolab.recordings import Recording

_MIRROR_URL = (
    "https://raw.githubusercontent.com/libenchao517/datas-v1.0/"
    "d01f3d10eec294e82fb48f03befb32f72018fffb/DATA/MFD/WuHan"
)
_SHA256_BY_FILE = {
    "WuHan_Data.csv": "f824f7107055011a135cc9bc63133ee6d329d9588bb43b26e88ca0774a162ede",
    "WuHan_Target.csv": "e0b9cd50959598f485e4822c49e774635d74cd650b2fbe96513ff69c7d2d4123",
}
FS = 2048.0
RPM = 1200.0
STATES = {1: "healthy", 2: "rub", 3: "unbalance", 4: "misalignment"}


def _locate_rotor_file(name: str, root: str | Path | None, verify: bool) -> Path:
    return locate_file("rotor", [f"{_MIRROR_URL}/{name}"], _SHA256_BY_FILE[name], root, verify)


def fetch_rotor() -> list[Path]:
    """Download and verify the rotor set's two files, and return their paths.

    Examples
    --------
    >>> [path.name for path in fetch_rotor()]
    ['WuHan_Data.csv', 'WuHan_Target.csv']
    """
    return [_locate_rotor_file(name, None, verify=True) for name in _SHA256_BY_FILE]


def load_rotor(*, root: str | Path | None = None, verify: bool = True) -> list[Recording]:
    """Load the 180 real half-second records: 45 each of healthy, rub, unbalance and misalignment.

    They are a third party's conversion of the published set: one channel, the first half of each
    record, already wavelet-denoised. Each recording's ``info["note"]`` says so.

    Parameters
    ----------
    root : path, optional
        A local copy: a directory that contains the two files, at any depth. Nothing is downloaded.
    verify : bool
        Whether to raise :class:`DamagedDataError` unless the checksum is the published one.

    Examples
    --------
    >>> recordings = load_rotor()
    >>> len(recordings), recordings[0].label, recordings[0].duration
    (180, 'healthy', 0.5)
    """
    paths = (_locate_rotor_file(name, root, verify) for name in _SHA256_BY_FILE)
    rows, targets = (np.loadtxt(path, delimiter=",") for path in paths)
    note = "A third party's conversion: one channel, half of each record, wavelet-denoised."
    make_recording = partial(Recording, fs=FS, channels=("probe",), rpm=RPM, bearing="Wuhan rig")
    return [
        make_recording(row, label=STATES[int(target)], name=f"rotor {number}", info={"note": note})
        for number, (row, target) in enumerate(zip(rows, targets, strict=True), 1)
    ]
