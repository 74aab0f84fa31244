"""Condition monitoring of a user's machine: inspection, diagnosis, balancing and trending."""

import lazy_loader

_PUBLIC = {
    "_core.machine": ["Machine", "Point"],
    "_core.findings": ["Finding", "Status"],
    "_core.severity": ["Severity"],
    "_inspection.channel_statistics": ["Inspection", "Quality", "inspect"],
    "_inspection.changes": ["Change", "Changes"],
    "_inspection.survey": ["Survey", "survey"],
    "_balancing.vectors": ["vector"],
    "_balancing.influence_coefficients": ["Balance", "Correction", "Hole", "balance"],
    "_balancing.grade": ["BalanceGrade"],
    "_diagnosis.bearing.detectors": ["Evidence"],
    "_diagnosis.bearing.decision": ["Diagnosis"],
    "_diagnosis.verdict": ["Verdict"],
    "_diagnosis.pipeline": ["diagnose"],
    "_trending.visits": ["Route", "Visit"],
    "_trending.plant_route": ["route"],
    "_trending.indicators": ["levels"],
    "_trending.history": ["History"],
    "_trending.alarms": ["track"],
    "_trending.monitoring": ["Watch", "monitor"],
    "_comparison.cross_validation": ["Comparison", "compare"],
}
# For vibrolab's other packages only: undocumented, and not in __all__.
_INTERNAL = {
    "_core.batch": ["map_files"],
    "_core.measurement": ["Measurement"],
    "_core.settings": ["resolve_settings"],
    "_core.steady_state": ["MAX_FRAME_S"],
    "_core.text_result": ["Table", "format_columns"],
    "_speed.estimation": ["find_speed", "frame_spectrum"],
    "_inspection.channel_statistics": ["INSPECTION_COLUMNS"],
    "_balancing.influence_coefficients": ["get_angle_degrees"],
    "_trending.history": ["STAGES"],
    "_trending.alarms": ["VELOCITIES"],
    "_trending.visits": ["ROUTE_COLUMNS"],
    "_trending.snapshots": ["PLACEHOLDER_FS"],
    "_comparison.cross_validation": ["COMPARISON_COLUMNS"],
}

# Imports are lazy, so that a diagnosis does not wait for scikit-learn, which only compare needs.
__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        key: _PUBLIC.get(key, []) + _INTERNAL.get(key, []) for key in _PUBLIC | _INTERNAL
    },
)
_, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_PUBLIC)
