"""A balancing rig: two discs on a flexible shaft, four proximity probes and a tachometer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from vibrolab._arrays import Array, check_positive
from vibrolab.datasets._simulators import speed_profiles
from vibrolab.datasets._simulators.speed_profiles import RpmProfile, interpolate_speeds
from vibrolab.recordings import Recording

# The discs move in phase in the first mode, and in antiphase in the second.
_MODE_SHAPES = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
_SECOND_CRITICAL_RATIO = 2.6  # second critical speed / first critical speed
_VERTICAL_CRITICAL_RATIO = 1.1  # critical speed in y / in x: the supports are stiffer in y
_ECCENTRICITY_UM_PER_GRAM = 5.0  # for a mass at a radius of 50 mm on a 10 kg disc
_LIFT_OFF_FRACTION = 0.5  # of the 1x amplitude; above it, a loose foot separates from its base


@dataclass(frozen=True)
class Rotor:
    """A simulated rotor with two discs, which are its two balancing planes.

    Each mode obeys ``q'' + 2 z w0 q' + w0**2 q = e w**2 cos(w t)``, so its steady-state response to
    the eccentricity e at the speed ratio ``r = w / w0`` is ``e r**2 / (1 - r**2 + 2j z r)``.
    Misalignment and looseness are modelled from their usual symptoms, so the simulation is no
    evidence for those symptoms.

    A mass or a vibration is one complex number. A mass's angle is measured from the tachometer mark
    against the rotation, and a vibration's is its phase lag; see :func:`vibrolab.condition.vector`.

    Attributes
    ----------
    critical_rpm : float
        The first critical speed in the x direction. In y it is 10% higher.
    damping : float
        The damping ratio z.
    unbalance : (complex, complex)
        The unbalance mass on each disc, in grams.
    misalignment : float
        The offset that the coupling imposes on disc 1 twice per revolution, in micrometres.
    looseness : float
        The relative extra displacement of disc 1 after its foot lifts off: 0 for none, 1 to double
        the displacement.

    Examples
    --------
    >>> rotor = Rotor(critical_rpm=1500, damping=0.05, unbalance=(2, 2))
    >>> at_critical = rotor.response(1500)[0]  # 10 um times 1 / (2 z), with a phase lag of 90°
    >>> print(abs(at_critical).round(), np.angle(at_critical, deg=True).round())
    100.0 90.0
    >>> rotor.run(900).channels
    ('x1', 'y1', 'x2', 'y2', 'tacho')
    """

    critical_rpm: float = 1800
    damping: float = 0.05
    unbalance: tuple[complex, complex] = (3 + 4j, 4 - 1j)
    misalignment: float = 0.0
    looseness: float = 0.0

    def __post_init__(self) -> None:
        check_positive(self.critical_rpm, "critical_rpm")
        check_positive(self.damping, "damping")
        check_positive(self.misalignment, "misalignment", zero=True)
        check_positive(self.looseness, "looseness", zero=True)

    def with_masses(self, first: complex = 0, second: complex = 0) -> Self:
        """Return a copy with the mass ``first`` added to disc 1, and ``second`` to disc 2."""
        return replace(self, unbalance=(self.unbalance[0] + first, self.unbalance[1] + second))

    def _superpose_modes(self, offsets: ArrayLike, rpm: Array, power: int) -> Array:
        """Return both discs' response to ``offsets``, at gain r**power / (1 - r**2 - 2j z r)."""
        r = rpm[..., None] / (self.critical_rpm * np.array([1, _SECOND_CRITICAL_RATIO]))
        magnification = r**power / (1 - r**2 - 2j * self.damping * r)  # a phase lag is positive
        return np.moveaxis(magnification * (_MODE_SHAPES @ offsets) @ _MODE_SHAPES, -1, 0)

    def response(self, rpm: ArrayLike) -> Array:
        """Return each disc's 1x vector in the x direction, in micrometres, at each ``rpm``."""
        eccentricities = _ECCENTRICITY_UM_PER_GRAM * np.array(self.unbalance)
        return self._superpose_modes(eccentricities, np.asarray(rpm, float), power=2)

    def run(
        self,
        rpm: RpmProfile,
        *,
        duration: float = 2.0,
        fs: float = 5120,
        noise: float = 1.0,
        seed: int | None = 0,
    ) -> Recording:
        """Simulate the probes, in micrometres with white noise of RMS ``noise``, and the tacho.

        The tacho is in volts. ``rpm`` is one speed, or a profile of speeds equally spaced in time;
        the response is quasi-steady. The shaft rotates from x towards y.
        """
        rng = np.random.default_rng(seed)
        n_samples = max(1, round(check_positive(duration, "duration") * check_positive(fs, "fs")))
        speeds = interpolate_speeds(rpm, n_samples)
        revolutions = np.cumsum(speeds) / 60 / fs + rng.random()
        phasor = np.exp(-2j * np.pi * revolutions)

        x = (self.response(speeds) * phasor).real
        y_response = 1j * self.response(speeds / _VERTICAL_CRITICAL_RATIO)  # y lags x by 90°
        y = (y_response * phasor).real
        y[0] += self.looseness * np.maximum(y[0] - _LIFT_OFF_FRACTION * abs(y_response[0]), 0)
        x += (self._superpose_modes([self.misalignment, 0], 2 * speeds, power=0) * phasor**2).real

        probes = np.array([x[0], y[0], x[1], y[1]])
        probes += check_positive(noise, "noise", zero=True) * rng.standard_normal(probes.shape)
        return Recording(
            np.vstack([probes, speed_profiles.simulate_tacho(revolutions)]),
            fs,
            ("x1", "y1", "x2", "y2", "tacho"),
            rpm=None if np.ptp(speeds) else float(speeds[0]),
            name="simulated rotor",
            simulated=True,
            units=("um", "um", "um", "um", "V"),
        )
