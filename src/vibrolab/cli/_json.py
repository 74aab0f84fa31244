"""The JSON form of the results. The keys are documented in ``docs/commands.md``."""

from datetime import datetime
from typing import Any

# The attributes that each result class exposes. A named tuple exposes all its fields.
_KEYS = {
    "Quality": "name column fs n_samples duration rms peak warnings crest_factor offset role "
    "quantity unit velocity_rms zone peaks",
    "Severity": "velocity_rms zone standard reason",
    "Changes": "rose fell notes",
    "Evidence": "part strength frequency band prewhitened harmonics sidebands depth sign rival "
    "bearing",
    "Diagnosis": "fault suspected reason evidence needed_seconds fs warnings",
    "History": "index growth n_healthy changed_at alarm_at stop_at stage part unconfirmed",
    "Watch": "files channels ignored skipped unjudged failures n_read notes times",
    "Visit": "name file previous finding change date is_stale notes",
    "Balance": "corrections remaining keep_trials convention rpm speeds uncertainty "
    "mass_uncertainties grade meets_grade",
    "BalanceGrade": "grade radius trial_mass permissible_unbalance",
    "Comparison": "split n_groups fs length notes",
}


def serialize(value: Any) -> Any:
    """Convert a result, recursively, to the types that :mod:`json` accepts."""
    if keys := _KEYS.get(type(value).__name__):
        return {key: serialize(getattr(value, key)) for key in keys.split()}
    if type(value).__name__ == "Finding":
        code = value.code.name.lower()
        return {"code": code, "level": value.level, "point": value.point, "message": str(value)}
    if hasattr(value, "_asdict"):
        return serialize(value._asdict())
    if isinstance(value, dict):
        return {key: serialize(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(serialize, value))
    if isinstance(value, datetime):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else value
