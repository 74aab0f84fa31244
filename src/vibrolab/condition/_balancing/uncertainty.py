"""How much vibration the errors of a balancing job's readings may leave."""

import numpy as np

from vibrolab._arrays import Array, check_positive
from vibrolab.condition._balancing.vectors import Run

REPEATABILITY = 0.05  # the relative difference between two identical runs
_TYPICAL_DAMPING = 0.03  # ratio; low for a machine, with its bearings and bolted joints
_MIN_DAMPING = 0.01  # if the critical speed is known, this refuses only jobs that are near it
_N_STANDARD_ERRORS = 3  # a 1x vector's noise exceeds this once in 8,000 readings
_MAX_SPEED_EXPONENT = 4  # well below a resonance, acceleration grows as the speed's 4th power


def bound_error(
    runs: list[Run], weights: Array, critical_rpm: float | None, damping: float | None
) -> float:
    """Return a bound on the norm of the error in the runs' vectors, summed with ``weights``.

    Its independent parts are the readings' noise, the machine's repeatability, and each run's
    difference in speed from the first. At a resonance, a relative change d in the speed changes
    the 1x vector by ``d / damping``; the runs themselves cannot show how near a resonance is.
    """
    amplitudes = abs(weights) * np.linalg.norm([run.vectors for run in runs], axis=1)
    noise = _N_STANDARD_ERRORS * np.linalg.norm(weights[:, None] * [run.errors for run in runs])
    speeds = np.array([run.rpm or 1 for run in runs])
    critical = speeds if critical_rpm is None else check_positive(critical_rpm, "critical_rpm")
    default_damping = _MIN_DAMPING if critical_rpm else _TYPICAL_DAMPING
    damping = check_positive(default_damping if damping is None else damping, "damping")
    margin = max(abs(critical / speeds - 1).min(), damping)
    sensitivity = min(1 / damping, _MAX_SPEED_EXPONENT + 1 / margin)
    speed_error = sensitivity * amplitudes @ abs(speeds / speeds[0] - 1)
    return float(np.linalg.norm([noise, REPEATABILITY * np.linalg.norm(amplitudes), speed_error]))
