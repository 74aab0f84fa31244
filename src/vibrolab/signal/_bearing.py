"""Bearing kinematics: the characteristic fault frequency of each part."""

import math
from typing import NamedTuple

from vibrolab._arrays import check_count, check_positive

FAULT_ABBREVIATIONS = {"inner": "BPFI", "outer": "BPFO", "ball": "2x BSF", "cage": "FTF"}


class FaultOrders(NamedTuple):
    """Impacts per shaft revolution for a defect on each part, with a stationary outer ring.

    Attributes
    ----------
    inner : float
        Ball-pass order of the inner race (BPFI).
    outer : float
        Ball-pass order of the outer race (BPFO).
    ball : float
        Twice the ball spin order (BSF), since a ball defect strikes both races in each spin.
    cage : float
        Fundamental train order (FTF): cage revolutions per shaft revolution.

    Examples
    --------
    >>> round(BEARINGS["6205"].frequencies(rpm=1797)["outer"], 1)
    107.4
    """

    inner: float
    outer: float
    ball: float
    cage: float

    def frequencies(self, rpm: float) -> dict[str, float]:
        """Return the fault frequency of each part, in Hz, at the shaft speed ``rpm``."""
        shaft_frequency_hz = check_positive(rpm, "rpm") / 60
        return {part: order * shaft_frequency_hz for part, order in self._asdict().items()}


def fault_orders(
    n_balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
) -> FaultOrders:
    """Compute fault orders from a bearing's geometry: diameters in one unit, the angle in degrees.

    With n balls and ``r = d / D * cos(angle)``: inner is ``n / 2 * (1 + r)``, outer is
    ``n / 2 * (1 - r)``, ball is ``D / d * (1 - r**2)``, and cage is ``(1 - r) / 2``.

    Returns
    -------
    FaultOrders

    References
    ----------
    Chapter 1.

    Examples
    --------
    >>> {part: round(f, 1) for part, f in fault_orders(13, 3.5, 25.6).frequencies(1800).items()}
    {'inner': 221.7, 'outer': 168.3, 'ball': 215.3, 'cage': 12.9}
    """
    check_count(n_balls, "n_balls", minimum=2)
    ball_diameter = check_positive(ball_diameter, "ball_diameter")
    diameter_ratio = ball_diameter / check_positive(pitch_diameter, "pitch_diameter")
    if diameter_ratio >= 1:
        raise ValueError(f"{ball_diameter=:g} must be smaller than {pitch_diameter=}.")
    if not 0 <= contact_angle <= 90:
        raise ValueError(f"contact_angle must be between 0 and 90 degrees, not {contact_angle!r}.")
    r = diameter_ratio * math.cos(math.radians(contact_angle))
    cage = (1 - r) / 2
    ball = (1 - r**2) / diameter_ratio
    return FaultOrders(inner=n_balls * (1 - cage), outer=n_balls * cage, ball=ball, cage=cage)


BEARINGS: dict[str, FaultOrders] = {
    "6205": FaultOrders(5.4152, 3.5848, 4.7135, 0.39828),
    "6203": FaultOrders(4.9469, 3.0530, 3.9874, 0.3817),
    "6201": FaultOrders(4.38, 2.62, 3.7258, 0.37429),
    "6204": fault_orders(8, 7.94, 34.57),
    "6206": fault_orders(9, 9.525, 46),
    "6207": fault_orders(9, 11, 53.5),
    "6208": fault_orders(9, 12, 60),
    "er-16k": fault_orders(9, 7.9375, 38.50),
    "pronostia": fault_orders(13, 3.5, 25.6),
    "spectraquest": FaultOrders(4.95, 3.048, 3.984, 0.381),
}
"""Fault orders by bearing name. They vary by manufacturer; ``docs/commands.md`` gives sources."""
