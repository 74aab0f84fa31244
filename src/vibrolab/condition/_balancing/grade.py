"""The trial mass and the permissible residual unbalance of a rigid rotor."""

from dataclasses import dataclass

import numpy as np

from vibrolab._arrays import Floats, check_positive
from vibrolab.condition._core.text_result import Part, TextResult

DEFAULT_GRADE = 6.3  # mm/s; that of fans, pumps and general machinery
_TRIAL_ACCELERATION = 981  # mm/s^2: the trial's force is a tenth of the rotor's weight


@dataclass(frozen=True)
class BalanceGrade(TextResult):
    """A rotor's suggested trial mass, and the unbalance that its balance grade permits.

    At the angular speed w, the grade G of ISO 21940-11 permits a rotor of mass M the unbalance
    ``M G / w``. By a rule of thumb, a trial mass m at the radius r exerts a tenth of the rotor's
    weight: ``m r w**2 = M g / 10``.

    Attributes
    ----------
    rotor_mass : float
        In kg.
    radius : float
        Of the trial and correction masses, in mm.
    rpm : float
        The speed.
    grade : float
        G, in mm/s.

    Examples
    --------
    >>> fan = BalanceGrade(rotor_mass=20, radius=100, rpm=1500)
    >>> round(fan.permissible_unbalance), round(fan.trial_mass, 1)
    (802, 8.0)
    """

    rotor_mass: float
    radius: float
    rpm: float
    grade: float = DEFAULT_GRADE

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_positive(value, f"For a trial mass and a balance grade, {name}")

    @property
    def permissible_unbalance(self) -> float:
        """In g·mm, for all planes together."""
        return 1000 * self.rotor_mass * self.grade / (self.rpm * np.pi / 30)

    @property
    def trial_mass(self) -> float:
        """In g."""
        unbalance = 1000 * self.rotor_mass * _TRIAL_ACCELERATION / (self.rpm * np.pi / 30) ** 2
        return unbalance / self.radius

    def parts(self) -> list[Part]:
        """The trial mass and the permissible unbalance."""
        return [
            f"Suggested trial mass: {self.trial_mass:.3g} g at a radius of {self.radius:g} mm.",
            f"Grade G{self.grade:g} permits {self.permissible_unbalance:.4g} g·mm at "
            f"{self.rpm:.0f} rpm, shared equally if there are two planes.",
        ]

    def permits_masses(self, masses: Floats) -> bool:
        """Return whether these unbalance masses in g, one for each plane, are within the grade."""
        return bool(max(masses) * self.radius <= self.permissible_unbalance / len(masses))

    def format_unbalance(self, masses: Floats) -> str:
        """Return the unbalance of these masses in g·mm, and how it compares with the grade."""
        listing = " and ".join(f"{mass * self.radius:.4g}" for mass in masses)
        return f"{listing} g·mm, {'within' if self.permits_masses(masses) else 'above'} the grade"
