"""Signal processing on arrays of shape ``(..., n_samples)``. Leading axes are a batch."""

import lazy_loader

# The exports are listed in __init__.pyi and imported lazily: importing numba alone takes 0.2 s.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
_UNDOCUMENTED = {
    "BALL_SKID_RANGE",
    "Band",
    "FAULT_ABBREVIATIONS",
    "MIN_TRACKING_REVOLUTIONS",
    "PacketOrder",
    "RELATIVE_PEAK_HALF_WIDTH",
    "UNITS",
    "VOLTAGE_UNITS",
    "check_unit",
    "compute_conversion_gain",
    "compute_median_floor",
    "estimate_varying_rate",
    "find_rising_edges",
    "find_spectrum_peaks",
    "interpolate_sinc",
    "list_orders_by_slip",
    "lock_angle_to_mesh",
    "measure_haystack",
    "parse_unit",
}
__all__ = [name for name in _names if name not in _UNDOCUMENTED]
