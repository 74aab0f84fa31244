"""Support for the lab notebooks: per-student data, and answer checks that need no nbgrader."""

import dis
import hashlib
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from vibrolab.datasets import Resonance, Rotor, adi_catalog, adi_or_simulated, simulate_bearing
from vibrolab.recordings import Recording

__all__ = [
    "check",
    "fleet",
    "generator",
    "require",
    "site_visit",
    "unknown_recording",
    "unknown_rotor",
]

_NO_ANSWER_MESSAGE = "there is no answer yet"
_INCONCLUSIVE_MESSAGE = "Plausible, but this check cannot tell whether the answer is correct."
# The answer to an "implement it" task may not call these.
_FORBIDDEN_MODULES = (
    "vibrolab",
    "vmdpy",
    "ot",
    "antropy",
    "mlxtend",
    "sklearn",
    "scipy.signal",
    "scipy.stats",
)
# On this rig a loaded rotor resonates, and at low speed the vibration is too weak to judge by eye.
_UNAMBIGUOUS_FILES_QUERY = (
    "rpm in (1800, 3000) and (label == 'healthy' and load_lb == 0"
    " or label == 'unbalance' and severity in ('heavy', 'very heavy') and load_lb == 0"
    " or label in ('inner', 'outer') and severity == 'heavy')"
)


def generator(student_id: str, lab: str) -> np.random.Generator:
    """Return a random generator seeded by ``student_id`` (case-insensitive) and ``lab``.

    During autograding, the name of the submission's directory overrides ``student_id``. So numbers
    copied from a classmate fail, even if the id was copied with them.

    Examples
    --------
    >>> generator("ada", "lab1").random() == generator(" Ada", "lab1").random()
    True
    """
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        student_id = Path.cwd().parent.name
    digest = hashlib.sha256(f"{str(student_id).strip().casefold()}/{lab}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:8]))


def _simulate_random_bearing(fault: str, rng: np.random.Generator, **options: Any) -> Recording:
    resonances = [Resonance(rng.uniform(2200, 4800))]
    return simulate_bearing(fault, resonances=resonances, seed=int(rng.integers(2**31)), **options)


def unknown_recording(rng: np.random.Generator) -> Recording:
    """Simulate 4 s of a damaged 6205 bearing with strong gear-mesh interference, and no label.

    Examples
    --------
    >>> unknown_recording(generator("ada", "lab1")).duration
    4.0
    """
    rpm = round(rng.uniform(1000, 2400))
    fault = str(rng.choice(["inner", "outer"]))
    severity = rng.uniform(1, 1.6)
    recording = _simulate_random_bearing(fault, rng, rpm=rpm, duration=4, severity=severity)
    angle = 2 * np.pi * rpm / 60 * np.arange(recording.n_samples) / recording.fs
    gear_mesh = (1 + 0.5 * np.cos(angle)) * np.sin(23 * angle)
    samples = recording.samples + gear_mesh
    return replace(recording, samples=samples, label=None, bearing=None, name="unknown")


def fleet(rng: np.random.Generator, duration: float = 1.0) -> list[Recording]:
    """Simulate twelve bearings with different resonances: four each of healthy, inner and outer.

    Examples
    --------
    >>> [recording.label for recording in fleet(generator("ada", "lab3"))[:3]]
    ['healthy', 'inner', 'outer']
    """
    recordings = []
    for fault in ["healthy", "inner", "outer"] * 4:
        options = {"severity": rng.uniform(0.3, 0.9), "noise": rng.uniform(0.08, 0.16)}
        recordings.append(_simulate_random_bearing(fault, rng, duration=duration, **options))
    return recordings


def unknown_rotor(rng: np.random.Generator) -> Rotor:
    """Return a simulated rotor with a random critical speed, damping and unbalance on each disc.

    Examples
    --------
    >>> unknown_rotor(generator("ada", "lab7")).run(1200).channels[-1]
    'tacho'
    """
    masses = rng.uniform(3, 8, 2) * np.exp(2j * np.pi * rng.random(2))
    return Rotor(rng.uniform(1700, 2000), rng.uniform(0.04, 0.1), (masses[0], masses[1]))


def site_visit(rng: np.random.Generator) -> list[Recording]:
    """Load four random SpectraQuest recordings or, if they are unavailable, simulate them.

    Each is "healthy", or has an "unbalance" or a heavy "inner" or "outer" race fault. A state may
    occur more than once. The ``rpm`` is the nominal speed.

    Examples
    --------
    >>> [recording.name for recording in site_visit(generator("ada", "lab8"))]
    ['A', 'B', 'C', 'D']
    """
    file_names = adi_catalog().query(_UNAMBIGUOUS_FILES_QUERY).index.to_numpy(str)
    recordings = adi_or_simulated(rng.choice(file_names, 4, replace=False).tolist())
    return [
        replace(recording, name=name, bearing=None, info={})
        for name, recording in zip("ABCD", recordings, strict=True)
    ]


def _disassemble(function: Callable[..., Any]) -> list[tuple[str, Any]]:
    return [(op.opname, op.argval) for op in dis.get_instructions(function)]


def _is_stub(value: object) -> bool:
    """Return whether ``value`` is None, or a function with an empty body."""
    if isinstance(value, FunctionType):
        return _disassemble(value) == _disassemble(lambda: None)
    return value is None


def _list_global_names(code: CodeType) -> list[str]:
    """Return the global names that ``code``, or any code nested in it, loads."""
    names = [op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"]
    children = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return names + [name for child in children for name in _list_global_names(child)]


def _is_unanswered(compute: Callable[[], Any]) -> bool:
    """Return whether ``compute`` refers to a global that is still a stub."""
    if not isinstance(compute, FunctionType):
        return False
    names = compute.__globals__.keys() & _list_global_names(compute.__code__)
    return any(_is_stub(compute.__globals__[name]) for name in names)


def _call_without_forbidden_modules(compute: Callable[[], Any]) -> Any:
    """Return ``compute()``. Raise ``AssertionError`` if it calls into ``_FORBIDDEN_MODULES``."""
    violations: list[str] = []

    def record_violation(frame: FrameType, event: str, _: object) -> None:
        module = f"{frame.f_globals.get('__name__')}."
        if event == "call" and not violations:
            violations.extend(name for name in _FORBIDDEN_MODULES if module.startswith(f"{name}."))

    previous_profiler = sys.getprofile()
    sys.setprofile(record_violation)
    try:
        result = compute()
    finally:
        sys.setprofile(previous_profiler)
    if violations:
        raise AssertionError(f"this calls {violations[0]}, but the task is to write it yourself")
    return result


def _describe_mismatch(actual: Any, expected: Any, tolerance: float) -> str:
    """Return how ``actual`` differs from ``expected``, or "" if they match."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape:
        return f"the shape is {actual.shape}, and should be {expected.shape}"
    if expected.dtype.kind == "U":
        matches = np.strings.lower(np.strings.strip(actual.astype(str))) == expected
    else:
        errors = abs(actual.astype(complex) - expected.astype(complex))
        matches = errors <= tolerance * (abs(expected.astype(complex)).max() or 1)
    if np.all(matches):
        return ""
    return f"{np.array2string(actual, threshold=8, precision=4)} is not right"


def require(
    compute: Callable[[], Any],
    expected: Any,
    hint: str = "",
    *,
    tolerance: float = 1e-6,
    own: bool = True,
) -> None:
    """Raise an ``AssertionError`` unless ``compute()`` matches ``expected``.

    Parameters
    ----------
    compute : callable
        Takes no argument, and calls the student's code.
    expected : str, number or array_like
        The correct answer.
    hint : str
        Text to append to the error message.
    tolerance : float
        The maximum error of a number, relative to the largest magnitude in ``expected``.
    own : bool
        Whether the code must be the student's own implementation, which calls only NumPy and
        SciPy's basic modules.

    Examples
    --------
    >>> require(lambda: [1, 2.0000001], [1, 2], own=False)
    """
    if _is_unanswered(compute):
        raise AssertionError(_NO_ANSWER_MESSAGE)
    with warnings.catch_warnings(action="ignore"):  # only the result is graded
        actual = _call_without_forbidden_modules(compute) if own else compute()
    if actual is None:
        raise AssertionError(_NO_ANSWER_MESSAGE)
    if mismatch := _describe_mismatch(actual, expected, tolerance):
        raise AssertionError(f"{mismatch}. {hint}" if hint else mismatch)


def check(
    compute: Callable[[], Any], expected: Any, hint: str, *, conclusive: bool = True, **options: Any
) -> None:
    """Like :func:`require`, but print the outcome, with ``hint`` on failure.

    With ``conclusive=False``, for a check that a wrong answer can pass too, it says so on success.
    It raises only under nbgrader's Validate, which would otherwise report success.

    Examples
    --------
    >>> check(lambda: 3, 4, "Count again.", own=False)
    Not yet: 3 is not right. Count again.
    """
    try:
        require(compute, expected, **options)
    except AssertionError as error:
        message = f"Not yet: {error}." + ("" if str(error) == _NO_ANSWER_MESSAGE else f" {hint}")
    except Exception as error:  # noqa: BLE001 - a student's code may raise anything
        message = f"Not yet: {type(error).__name__}: {error}. {hint}"
    else:
        print("Passed." if conclusive else _INCONCLUSIVE_MESSAGE)
        return
    if os.environ.get("NBGRADER_EXECUTION") == "validate":
        raise AssertionError(message)
    print(message)
