"""Units of motion, and the parsing of their common spellings."""

import re
import unicodedata
from typing import NamedTuple

_GRAVITY_M_S2 = 9.80665  # standard gravity
_INCH_M = 0.0254


class Unit(NamedTuple):
    """The physical quantity of a unit, and its size in SI units."""

    quantity: str
    size: float


UNITS = {
    "g": Unit("acceleration", _GRAVITY_M_S2),
    "mg": Unit("acceleration", _GRAVITY_M_S2 / 1000),
    "m/s2": Unit("acceleration", 1.0),
    "mm/s2": Unit("acceleration", 1e-3),
    "in/s2": Unit("acceleration", _INCH_M),
    "mm/s": Unit("velocity", 1e-3),
    "um/s": Unit("velocity", 1e-6),
    "in/s": Unit("velocity", _INCH_M),
    "m/s": Unit("velocity", 1.0),
    "um": Unit("displacement", 1e-6),
    "mil": Unit("displacement", _INCH_M / 1000),
    "mm": Unit("displacement", 1e-3),
    "in": Unit("displacement", _INCH_M),
    "m": Unit("displacement", 1.0),
}
VOLTAGE_UNITS = {"V": 1.0, "mV": 1e-3}

# Applied in order, to a spelling in lower case with no spaces.
_SPELLING_SUBSTITUTIONS = {
    r"^(microns?|micromet(er|re)s?)": "um",
    r"^milli-?": "m",
    r"met(er|re)s?": "m",
    r"inch(es)?": "in",
    r"sec(ond)?s?": "s",
    r"(_?per_?|_)s": "/s",
    r"/s/s$|/?s-2$|(?<=m)p?s2$": "/s2",
    r"s-1$|(?<=m)ps$": "/s",
    r"^ips$": "in/s",
    r"^(m?g)('?s|n)$": r"\1",
    r"^(mils|thou)$": "mil",
    r"^(m?)v(olts?)?$": r"\1V",
}


def parse_unit(text: str) -> str | None:
    """Return the canonical name of a motion or voltage unit ("m/s2" for "m/s²"), or None."""
    name = unicodedata.normalize("NFKC", text).casefold()
    name = re.sub(r"[\s^*·.()\[\]]", "", name).replace("μ", "u").replace("−", "-")
    for pattern, replacement in _SPELLING_SUBSTITUTIONS.items():
        name = re.sub(pattern, replacement, name)
    return name if name in UNITS or name in VOLTAGE_UNITS else None


def check_unit(text: str) -> str:
    """Return the canonical name of a unit, or raise a ValueError that lists the known units."""
    if name := parse_unit(str(text)):
        return name
    raise ValueError(f"Unknown unit {text!r}. Use one of {', '.join([*UNITS, *VOLTAGE_UNITS])}.")
