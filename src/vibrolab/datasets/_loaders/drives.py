"""Two gearbox records (Hou-Ye), and the sound of a car as it accelerates (Ansys)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from vibrolab._arrays import check_choice
from vibrolab.datasets._download.transfer import locate_file
from vibrolab.recordings import Recording

_GEAR_URL = (
    "https://raw.githubusercontent.com/Hou-Ye/Autocorrelation-based-Time-Synchronous-Averaging/"
    "27771d33a7402a614193e41299c619b08810b10a"
)
_RUN_UP_URL = (
    "https://raw.githubusercontent.com/ansys/pyansys-sound/"
    "f06f0628098275b8bc9cd4b7eeec53981ea5d226/tests/data/accel_with_rpm.wav"
)
_RUN_UP_SHA256 = "b4ff12af5a25a22bebf00999355c54a1e3332b880e8b8174f3db8e57391ae4c3"
_RPM_PER_COUNT = 4821.43 / 32767
_PINION_TEETH = 22  # from the source's code


class GearFile(NamedTuple):
    """One record's metadata. ``rpm`` is not published; it comes from the gear-mesh frequency."""

    name: str
    sha256: str
    fs: float
    rpm: float


GEAR_FILES = {
    "fault": GearFile(
        "fault_20170926180904_51200.csv",
        "bbf935f5d5afb68f8ca600c53f59eb02748b4e662df97ea8952a9c356c616dcc",
        fs=51200,
        rpm=1700,
    ),
    "health": GearFile(
        "health_20160306171241_25600.csv",
        "09d4b7e59e6ebb06890d5b7986a388515e6a2fc6ab9f1c1c035196de47c98539",
        fs=25600,
        rpm=1200,
    ),
}


def locate_gear(name: str, root: str | Path | None = None, verify: bool = True) -> Path:
    """Return the path of a gear record, after any download and verification."""
    file = GEAR_FILES[check_choice(name, "name", GEAR_FILES)]
    return locate_file("gear", [f"{_GEAR_URL}/{file.name}"], file.sha256, root, verify)


def locate_run_up(root: str | Path | None = None, verify: bool = True) -> Path:
    """Return the path of the run-up file, after any download and verification."""
    return locate_file("run-up", [_RUN_UP_URL], _RUN_UP_SHA256, root, verify)


def load_gear(name: str, *, root: str | Path | None = None, verify: bool = True) -> Recording:
    """Load one of two real gearbox records, which have a pinion of 22 teeth and no tachometer.

    The source states no machine, unit or kind of fault. The ``rpm`` is approximate.

    Parameters
    ----------
    name : {"fault", "health"}
        The record's name in the source.
    root : path, optional
        A local copy: a directory that contains the file, at any depth. Nothing is downloaded.
    verify : bool
        Whether to raise :class:`DamagedDataError` unless the checksum is the published one.

    Examples
    --------
    >>> recording = load_gear("health")
    >>> recording.duration, recording.info["teeth"]
    (4.0, 22)
    """
    samples = np.loadtxt(locate_gear(name, root, verify))
    file = GEAR_FILES[name]
    info = {"teeth": _PINION_TEETH}
    return Recording(samples, file.fs, ("acceleration",), file.rpm, name, name=name, info=info)


def load_run_up(*, root: str | Path | None = None, verify: bool = True) -> Recording:
    """Load the real sound in a car's cabin as it accelerates, with its engine's speed in rpm.

    The sound is a fraction of full scale. The parameters are those of :func:`load_gear`.

    Examples
    --------
    >>> recording = load_run_up()
    >>> recording.roles, round(recording["speed"].max())
    (('vibration', 'speed'), 4821)
    """
    counts, fs = soundfile.read(locate_run_up(root, verify), dtype="int16")
    samples = counts.T * np.array([[2.0**-15], [_RPM_PER_COUNT]])
    return Recording(samples, fs, ("sound", "speed"), name="run-up", units=(None, "rpm"))
