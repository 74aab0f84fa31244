"""Default sampling rate and shaft speed for features at fault frequencies."""

import warnings
from dataclasses import dataclass

from vibrolab._arrays import check_positive
from vibrolab.features._base import SegmentTransformer

_CWRU_FS_HZ = 12000.0
_CWRU_RPM = 1797.0


@dataclass(eq=False, repr=False)
class SpeedDependentTransformer(SegmentTransformer):
    """A transformer whose features are evaluated at fault frequencies."""

    fs: float | None = None
    rpm: float | None = None

    def _resolve_fs_and_rpm(self) -> tuple[float, float]:
        """Return ``(fs, rpm)``. An estimator must run with its defaults, so None only warns."""
        fs = _CWRU_FS_HZ if self.fs is None else check_positive(self.fs, "fs")
        rpm = _CWRU_RPM if self.rpm is None else check_positive(self.rpm, "rpm")
        if self.fs is None or self.rpm is None:
            warnings.warn(
                f"{type(self).__name__} is assuming fs={fs:g} and rpm={rpm:g}. "
                "Pass both, or its features will be at the wrong frequencies.",
                stacklevel=1,
            )
        return fs, rpm
