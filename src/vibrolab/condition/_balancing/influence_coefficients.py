"""Balancing a rotor in one or two planes, by influence coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import sindg

from vibrolab._arrays import Array, Floats, check_choice, check_count
from vibrolab.condition._balancing.grade import DEFAULT_GRADE, BalanceGrade
from vibrolab.condition._balancing.uncertainty import REPEATABILITY, bound_error
from vibrolab.condition._balancing.vectors import MAX_SPEED_VARIATION, Run, load_run, parse_vectors
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._core.text_result import Part, TextResult

# A trial's effect is the difference of two runs. One of 20% is thus known to a third, and so is the
# correction.
_MIN_TRIAL_EFFECT = 0.2
_MIN_SIGNIFICANCE = 5  # standard errors of a recorded reading
_ERROR_FLOOR_FRACTION = 0.25  # of the largest reading; a smaller reading has no smaller error
_MAX_CONDITION_NUMBER = 15  # the factor by which two planes may amplify reading errors
_MIN_MASS_FRACTION = 1e-9  # less is rounding error
_TRIALS_KEPT = "Leave every trial mass on. Each is assumed to have stayed on for all later runs."
_TRIALS_REMOVED = "Take the trial mass off. Each is assumed to have been on for one run only."


class Hole(NamedTuple):
    """Part of a correction: the hole's ``number`` from 1, its ``angle``, and its ``mass``."""

    number: int
    angle: float
    mass: float


class Correction(NamedTuple):
    """The ``mass`` to add in one ``plane``, at an ``angle`` in degrees; or else in ``holes``."""

    plane: int
    mass: float
    angle: float
    holes: list[Hole]


@dataclass(frozen=True, eq=False)
class Balance(TextResult):
    """The result of :func:`balance`.

    Attributes
    ----------
    corrections : list of Correction
        One for each plane, in the trial masses' unit and at their radius.
    masses : complex ndarray of shape (n_planes,)
        The same, as vectors.
    readings : complex ndarray of shape (n_runs, n_sensors)
        The 1x vibration in each run.
    influence : complex ndarray of shape (n_sensors, n_planes)
        The phase lag and amplitude that a unit mass, at 0°, adds at each sensor.
    remaining : float
        The fraction of the first run's vibration that these planes cannot remove.
    keep_trials : bool
        Whether the trial masses stay on.
    convention : str
        How the angles are counted.
    rpm : float or None
        The tachometer's speed in the first run.
    speeds : list of float
        The same for each recorded run.
    uncertainty : float
        The further fraction of the first run's vibration that errors in the readings may leave.
    mass_uncertainties : ndarray of shape (n_planes,)
        How far each of ``masses`` may be from the ideal vector.
    grade : BalanceGrade or None
        The trial mass and the permissible unbalance, if the rotor's mass was given.

    Examples
    --------
    >>> print(balance(["4@0", "4@90"], "10@0", holes=4).lines()[1])
    Plane 1: add 7.07 at 45.0°; or 5 in hole 1 (0°) and 5 in hole 2 (90°).
    """

    corrections: list[Correction]
    masses: Array
    readings: Array
    influence: Array
    remaining: float
    keep_trials: bool
    convention: str
    rpm: float | None
    speeds: list[float]
    uncertainty: float
    mass_uncertainties: Floats
    grade: BalanceGrade | None

    @property
    def meets_grade(self) -> bool | None:
        """Whether the grade permits the largest expected residual; None without a rotor mass."""
        return self.grade.permits_masses(self.mass_uncertainties) if self.grade else None

    def parts(self) -> list[Part]:
        """What to do, the conventions, and any readings that were measured."""
        parts: list[Part] = [_TRIALS_KEPT if self.keep_trials else _TRIALS_REMOVED]
        for plane, mass, angle, holes in self.corrections:
            hole_masses = [f"{h.mass:.3g} in hole {h.number} ({h.angle:.4g}°)" for h in holes]
            split = f"; or {' and '.join(hole_masses)}" if holes else ""
            parts.append(f"Plane {plane}: add {mass:.3g} at {angle:.1f}°{split}.")
        errors = " and ".join(f"±{error:.2g}" for error in self.mass_uncertainties)
        parts += [
            f"Uncertainty: {errors} in mass, which may leave {self.uncertainty:.0%} of the 1x.",
            "Masses are in the trial mass's unit, at its radius. Or remove that mass 180° away.",
            self.convention,
        ]
        if self.remaining > REPEATABILITY:
            parts.append(f"At least {self.remaining:.0%} of the 1x will remain: try another plane.")
        if self.speeds:
            parts.append("The 1x readings, in the order of the sensors' names:")
            for i, (run, rpm) in enumerate(zip(self.readings, self.speeds, strict=True)):
                listing = " / ".join(f"{abs(v):.3g}@{get_angle_degrees(v):.0f}" for v in run)
                parts.append(f"  {f'trial {i}' if i else 'as found'}, {rpm:.0f} rpm: {listing}")
        if self.grade:
            parts += [
                *self.grade.parts(),
                f"Uncorrected unbalance: {self.grade.format_unbalance(abs(self.masses))}.",
                f"Expected residual: up to {self.grade.format_unbalance(self.mass_uncertainties)}.",
            ]
        return parts


def get_angle_degrees(value: complex) -> float:
    """Return a vector's angle in degrees, from 0 up to 360."""
    return float(np.angle(value, deg=True).round(9) % 360)


def _make_correction(plane: int, mass: complex, n_holes: int | None) -> Correction:
    """Return the correction, with ``mass`` split between adjacent holes by the law of sines."""
    size, angle = float(abs(mass)), get_angle_degrees(mass)
    holes = []
    if n_holes is not None:
        pitch = 360 / check_count(n_holes, "The number of holes", minimum=3)
        for index in int(angle // pitch), int(angle // pitch) + 1:
            fraction = sindg(pitch - abs(angle - index * pitch)) / sindg(pitch)
            if fraction > _MIN_MASS_FRACTION:
                holes.append(Hole(index % n_holes + 1, index % n_holes * pitch, size * fraction))
    return Correction(plane, size, angle, holes)


def _check_runs(runs: list[Run], n_planes: int) -> None:
    if len(runs) != n_planes + 1 or n_planes not in (1, 2):
        counts = f"{len(runs)} run(s) and {n_planes} trial mass(es)"
        raise ValueError(f"Give a first run, then one with each --trial (1 or 2); not {counts}.")
    if len({(len(run.vectors), run.sensors) for run in runs}) > 1:
        raise ValueError("Every run needs the same sensors in the same units, typed or recorded.")
    if len({unit for _, unit in runs[0].sensors}) > 1:
        raise ValueError("The sensors differ in their units. Choose one with --channel.")
    if len({run.polarity for run in runs}) > 1:
        raise ValueError("The tachometer's pulses differ in shape or polarity between the runs.")
    if len(runs[0].vectors) < n_planes:
        raise ValueError("Two planes need two sensors' readings in each run, such as 4@130/3@20.")
    if not (abs(runs[0].vectors) > _MIN_SIGNIFICANCE * runs[0].errors).any():
        raise ValueError("As found, no 1x vibration stands clear of the noise: nothing to balance.")


def _check_effects(effects: Array, references: Array) -> None:
    """Raise if the trials' effects, one per column, are too small or too much alike."""
    scales = np.maximum(abs(references), _ERROR_FLOOR_FRACTION * abs(references).max())
    for plane, effect in enumerate((abs(effects) / scales).max(axis=0), 1):
        if effect < _MIN_TRIAL_EFFECT:
            amount = f"by {effect:.0%}, where {_MIN_TRIAL_EFFECT:.0%} is needed. Use a heavier mass"
            raise ValueError(f"Trial {plane} moved the reading too little: {amount}.")
    weighted = effects / np.maximum(scales, abs(effects)).max(axis=1, keepdims=True)
    if np.linalg.cond(weighted / np.linalg.norm(weighted, axis=0)) > _MAX_CONDITION_NUMBER:
        raise ValueError(
            "The two planes cannot be told apart: both trials moved the sensors in nearly the same "
            "proportion. Balance in one plane, or choose planes or sensors further apart."
        )


def _check_improvement(max_remaining: float, speeds: list[float]) -> None:
    """Raise if the speeds differ too much, or the correction may leave all of the vibration."""
    listing = " and ".join(f"{rpm:.0f}" for rpm in speeds)
    if speeds and max(speeds) > (1 + MAX_SPEED_VARIATION) * min(speeds):
        raise ValueError(f"The runs were at {listing} rpm. Keep to one speed.")
    if max_remaining >= 1:
        advice = f" The runs were at {listing} rpm: match the speeds, or give --critical-rpm."
        raise ValueError(
            f"The correction may make the vibration worse: up to {max_remaining:.0%} of the 1x may "
            f"remain. Use a heavier trial mass, or less noisy readings.{advice if speeds else ''}"
        )


def balance(
    runs: Sequence[Any],
    trials: Any,
    *,
    keep_trials: bool = False,
    holes: int | None = None,
    angles: str = "against",
    phase: str = "lag",
    critical_rpm: float | None = None,
    damping: float | None = None,
    rotor_mass: float | None = None,
    radius: float | None = None,
    grade: float = DEFAULT_GRADE,
    machine: Machine | str | Path | None = None,
    **settings: Any,
) -> Balance:
    """The masses that cancel a rotor's 1x vibration.

    A trial mass T that moves the readings from V0 to V1 has the influence ``a = (V1 - V0) / T``.
    With one such column for each plane, the correction W solves ``V0 + A W = 0``; by least squares,
    if there are more sensors than planes. The readings' noise, the machine's repeatability and the
    runs' differences in speed give the uncertainty. If that allows the correction to raise the
    1x, ``ValueError`` is raised.

    Parameters
    ----------
    runs : sequence
        The run as found, and then one with each plane's trial mass, all at one speed. Each is a
        recording with a tacho, or its file; or its readings, as text such as ``4.2@130/3@20``
        (an amplitude and a phase for each sensor) or as complex numbers.
    trials : str, complex or sequence
        Each plane's trial mass and its angle, such as ``10@0``.
    keep_trials : bool
        Each trial mass stays on for the later runs, and for good. Otherwise it comes off at once.
    holes : int, optional
        Split each correction between two of this many evenly spaced holes. Hole 1 is at 0°.
    angles : {"against", "with"}
        Whether the masses' angles count against or with the rotation, from any fixed mark.
    phase : {"lag", "lead"}
        What typed phases are. A lag is the angle turned from the tacho's pulse to the next crest.
    critical_rpm : float, optional
        The nearest critical speed. By default the runs are assumed to be at one.
    damping : float, optional
        The lowest damping ratio that a resonance may have: 0.03, or 0.01 with ``critical_rpm``.
    rotor_mass, radius, grade : float, optional
        See :class:`BalanceGrade`. The trial masses must then be in grams.
    machine, **settings
        As for :func:`inspect`. ``tacho`` names the recordings' tachometer channel, if its name or
        its shape does not show it.

    Returns
    -------
    Balance

    References
    ----------
    Chapter 14 derives it. It is tested against pyPRB.

    Examples
    --------
    >>> (result,) = balance(["3.4@116", "1.8@42"], "2@0").corrections
    >>> round(result.mass, 2), round(result.angle, 1)
    (2.01, 329.2)
    """
    machine, options = resolve_settings(machine, **settings)
    is_lead = check_choice(phase, "phase", ["lag", "lead"]) == "lead"
    is_with = check_choice(angles, "angles", ["against", "with"]) == "with"
    masses = parse_vectors(trials)
    if not (np.isfinite(masses) & (masses != 0)).all():
        raise ValueError(f"A trial mass must be finite and above 0, not {trials!r}.")
    sources = [runs] if isinstance(runs, str) else list(runs)
    parsed_runs = [load_run(source, machine, options, is_lead) for source in sources]
    _check_runs(parsed_runs, len(masses))
    if all(isinstance(source, Real) for source in sources):
        raise ValueError(f"The readings {sources} have no phase angle. Give each as SIZE@DEGREES.")

    readings = np.array([run.vectors for run in parsed_runs])
    # A row of weights is a linear combination of the runs. Row i of the identity selects run i.
    identity = np.eye(len(readings))
    references = identity[:-1] if keep_trials else identity[[0] * len(masses)]
    present = identity[-1] if keep_trials else identity[0]
    differences = identity[1:] - references
    _check_effects((differences @ readings).T, (references @ readings).T)
    # A mass that is moved against the rotation adds as much to the lag.
    unit_effects = differences.T / (masses.conj() if is_with else masses)
    influence = readings.T @ unit_effects
    inverse = np.linalg.pinv(influence)
    solution = -inverse @ (present @ readings)
    corrected = present + unit_effects @ solution
    initial = float(np.linalg.norm(readings[0]))
    remaining = float(np.linalg.norm(corrected @ readings)) / initial
    uncertainty = bound_error(parsed_runs, corrected, critical_rpm, damping) / initial
    speeds = [run.rpm for run in parsed_runs if run.rpm]
    _check_improvement(remaining + uncertainty, speeds)

    has_rotor = (rotor_mass, radius, grade) != (None, None, DEFAULT_GRADE)
    rotor: tuple[Any, ...] = rotor_mass, radius, parsed_runs[0].rpm or machine.speed, grade
    added = solution.conj() if is_with else solution
    is_typed_lead = is_lead and not parsed_runs[0].rpm
    angle_convention = f"Angles count {angles} the rotation, from the same mark as the trial's."
    phase_convention = f"Phases are {'leads' if is_typed_lead else 'lags'}, from the tacho's pulse."
    return Balance(
        corrections=[_make_correction(plane, mass, holes) for plane, mass in enumerate(added, 1)],
        masses=added,
        readings=readings.conj() if is_typed_lead else readings,
        influence=influence,
        remaining=remaining,
        keep_trials=keep_trials,
        convention=f"{angle_convention} {phase_convention}",
        rpm=parsed_runs[0].rpm,
        speeds=speeds,
        uncertainty=uncertainty,
        mass_uncertainties=uncertainty * initial * np.linalg.norm(inverse, axis=1),
        grade=BalanceGrade(*rotor) if has_rotor else None,
    )
