"""Inference of a channel's role: from its unit, else from its name, else from its samples."""

import re
from functools import lru_cache

import numpy as np

from vibrolab import signal
from vibrolab._arrays import Floats
from vibrolab.signal import UNITS, parse_unit

ROLES = ("vibration", "tacho", "speed", "other")

_BRACKETED_UNIT = re.compile(r".*?[\[(]([^\[\]]*)[\])]\s*")
_VIBRATION_UNITS = UNITS.keys() - {"m/s", "mm", "in", "m"}  # those may be a speed or a position
# Unit patterns of the quantities other than vibration.
_OTHER_UNITS = {
    "speed": r"rpm|(r|rev|u|tr|1)/min|min\^?-1|rev/s|rps",
    "temperature": r"[°º]? ?[cf]|℃|k|deg(rees?)?[ _]?[cf]|celsius|fahrenheit|kelvin",
    "pressure": r"[hkm]?pa|m?bar|psig?",
    "current": r"[mk]?a|amps?|amperes?",
    "force": r"k?n|newtons?|lbf|kgf?",
    "torque": r"k?n[ .·*]?m",
    "power": r"[km]?w|hp",
    "angle": r"°|deg(rees?)?|rad",
    "turning rate": r"(°|deg(rees?)?|rad) ?(/s(ec)?|s\^?-1)|m?dps",
    "magnetic field": r"[uµμmn]t|gauss",
    "travel speed": r"km/?h|[km]ph|knots",
    "frequency": r"k?hz|cpm|orders?",
    "flow": r"l/(s|min|h)|m[3³]/[sh]|gpm",
    "share": r"%\s?(rh)?",
}
_ADC_COUNT_UNIT = re.compile(r"counts?|lsb|raw|adc|digits?", re.I)


def _compile_keywords(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(patterns)})\b")


_ACCELERATION = r"[xyz]?acce?[xyz]?|\w*ac?c[eé]l\w*|ac? ?[xyz]|beschleunigung\w*"
_G_FORCE = r"g ?(force ?|f)[xyz]?"
_VIBRATION_WORDS = _compile_keywords(_ACCELERATION, _G_FORCE, r"vib\w*|schwing\w*")
# A phone or a navigation unit also has a velocity, a proximity and a sound level.
_MOTION_WORDS = _compile_keywords(
    _VIBRATION_WORDS.pattern, r"vel(ocity)?|disp(lacement)?|prox\w*|probe|mic(rophone)?|sound"
)
# These outweigh a unit: a magnetometer's "G" is gauss, and a gravity estimate is in m/s2.
_OTHER_SENSOR_WORDS = _compile_keywords(
    r"gy(r\w*)?|angular|rotation (rate|[xyz])|mag[xyz]?|magn\w*|^(?!.*acc).*gravity",
    r"resultant|gps|gnss|accuracy|covariance",
)
_TACHO_WORDS = _compile_keywords(
    r"tach\w*|key ?phas[eo]r|kph|pulses?|encoder|trig(ger)?|ttl|sync|once per rev\w*|[o1]ppr",
    r"phase ref\w*",
)
# "High speed shaft" and "run 1800 rpm" name a sensor location or a test condition.
_SPEED_WORDS = _compile_keywords(r"(?<!high )(?<!low )speed|(?<!\d\d )rpm|drehzahl|vitesse|omega")
_OTHER_WORDS = _compile_keywords(
    r"te?mp(erat\w*|érat\w*)?|therm\w*|humid\w*|rh|press(ure)?|druck|flow|curr(ent)?|strom|power",
    r"torque|drehmoment|(?<!\bg )force|strain|batt\w*|vbat\w*|supply|angle|position|freq\w*",
    r"alt(itude)?|height|lat(itude)?|lon(gitude)?|roll|pitch|yaw|heading|quat\w*|orientation",
    r"status|state|flags?|label|class|target|marker|^load|^time( ?stamp)?$|^t$",
)
_AXIS_NAME = re.compile(r"[xyzhva]|horiz\w*|vert\w*|axial|radial")

_CACHE_SIZE = 1024  # headers; the files of one directory repeat theirs
_MAX_TRANSITION_FRACTION = 0.1  # of a pulse train's samples, in the middle half of its range
_MAX_TRANSITION_RATIO = 2  # samples in that middle half, per sample at the less frequent level
_MAX_TREND_CROSSINGS = 2  # mean crossings of a slow trend; a vibration signal has far more
_MIN_INFERENCE_SAMPLES = 256
_MIN_RPM = 10  # a unitless speed that stays below it is a ground speed, as a phone logs


def _normalize_name(name: str) -> str:
    """Split ``name`` into lower-case words: "MotorTemp_2" becomes "motor temp 2"."""
    separated = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", name)
    return " ".join(re.split(r"[\W_]+", separated.casefold())).strip()


@lru_cache(_CACHE_SIZE)
def split_unit(name: str) -> tuple[str, str]:
    """Split a header such as "Top [g]" or "acc_x_mg" into its name and its unit (or "")."""
    if match := _BRACKETED_UNIT.fullmatch(name):
        return name[: match.start(1) - 1].strip(), match[1].strip()
    for separator in re.finditer(r"\s+in\s+|[\s_/,:]+", name):
        stem = name[: separator.start()]
        suffix = name[separator.end() :]
        # Without brackets, require a vibration name: "sensor_g" may be the seventh sensor.
        words = _normalize_name(stem)
        is_vibration = _MOTION_WORDS.search(words) or _AXIS_NAME.fullmatch(words)
        if is_vibration and parse_unit(suffix) and suffix not in ("in", "m", "v", "V"):
            return stem, suffix  # "V" is excluded because it may mean "vertical"
    return name, "g" if re.search(rf"\b{_G_FORCE}\b", _normalize_name(name)) else ""


@lru_cache(_CACHE_SIZE)
def get_name_words(header: str) -> str:
    """Return the lower-case words of ``header``, without its unit or its struct prefix."""
    return _normalize_name(split_unit(re.sub(r"^[^\[(]*[./](?=[^\W\d]\w)", "", header))[0])


@lru_cache(_CACHE_SIZE)
def get_quantity(unit: str | None) -> str | None:
    """Return the physical quantity that ``unit`` measures, or None if it is unknown."""
    if name := parse_unit(unit or ""):
        return UNITS[name].quantity if name in UNITS else "voltage"
    matches = (q for q, pattern in _OTHER_UNITS.items() if re.fullmatch(pattern, unit or "", re.I))
    return next(matches, None)


@lru_cache(_CACHE_SIZE)
def normalize_unit(text: str) -> str | None:
    """Return the canonical name of the unit ``text``, or None if it is not recognized."""
    if _ADC_COUNT_UNIT.fullmatch(text):
        return "counts"
    return parse_unit(text) or (text if get_quantity(text) else None)


def names_vibration(name: str, unit: str | None) -> bool:
    """Return whether a channel's ``name`` or ``unit`` identifies it as vibration."""
    pattern = _MOTION_WORDS if unit in ("mm", "in") else _VIBRATION_WORDS
    return unit in _VIBRATION_UNITS or bool(pattern.search(get_name_words(name)))


@lru_cache(_CACHE_SIZE)
def infer_role_from_header(name: str, unit: str | None) -> str | None:
    """Return the role that a channel's ``name`` and ``unit`` imply, or None if they imply none."""
    words = get_name_words(name)
    quantity = get_quantity(unit)
    has_motion_word = _MOTION_WORDS.search(words)
    if _OTHER_SENSOR_WORDS.search(words):
        return "other"
    if quantity == "speed":
        return "speed"
    if unit in _VIBRATION_UNITS:
        return "vibration"
    if _TACHO_WORDS.search(words) and not has_motion_word:
        return "tacho"
    if _SPEED_WORDS.search(words) and not has_motion_word:
        is_other = unit in UNITS or quantity == "travel speed" or re.search(r"\b[xyz]\b", words)
        return "other" if is_other else "speed"
    if _OTHER_WORDS.search(words) or quantity == "turning rate":
        return "other"
    if has_motion_word or unit in UNITS:
        return "vibration"
    return "other" if quantity in _OTHER_UNITS else None


def classify_speed_signal(x: Floats, unit: str) -> str:
    """Return the role of a signal that is named as a speed: it may be pulses, or a ground speed."""
    if get_quantity(unit) != "speed" and is_pulse_train(x):
        return "tacho"
    return "speed" if unit or not 0 < x.max() < _MIN_RPM else "other"


def is_pulse_train(x: Floats) -> bool:
    """Return whether ``x`` switches regularly between two levels, unlike decaying impacts."""
    low, high = np.linspace(x.min(), x.max(), 5)[[1, 3]]
    counts = int(np.count_nonzero(x < low)), int(np.count_nonzero(x > high))
    max_transition = min(_MAX_TRANSITION_FRACTION * len(x), _MAX_TRANSITION_RATIO * min(counts))
    has_two_levels = len(x) - sum(counts) <= max_transition
    # Looked up only here, because these functions import SciPy, which takes 0.2 s.
    return bool(has_two_levels and signal.count_pulses(signal.find_level_changes(x)).edges.size)


def infer_role_from_samples(x: Floats) -> str:
    """Return "other" for a slow trend, "tacho" for a pulse train, and otherwise "vibration"."""
    if len(x) < _MIN_INFERENCE_SAMPLES:
        return "vibration"
    above_mean = x > x.mean()
    if 0 < np.count_nonzero(above_mean[1:] != above_mean[:-1]) <= _MAX_TREND_CROSSINGS:
        return "other"
    return "tacho" if is_pulse_train(x) else "vibration"
