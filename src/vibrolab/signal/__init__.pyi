from ._bearing import BEARINGS, FaultOrders, fault_orders
from ._cleaning import clean, denoise
from ._cyclic import Cepstrum, Coherence, cepstrum, spectral_coherence
from ._entropy import sample_entropy
from ._envelope import (
    bandpass,
    envelope,
    envelope_spectrum,
    prewhiten,
)
from ._gears import (
    GearIndicators,
    difference_signal,
    gear_indicators,
    residual_signal,
    synchronous_average,
)
from ._harmonic_series import Family, Scores, score_family
from ._kurtogram import Kurtogram, kurtogram
from ._moments import kurtosis, rms
from ._motion import convert, velocity_rms
from ._order_spectra import OrderSpectra, order_spectra
from ._order_tracking.angular_resampling import (
    OrderMap,
    envelope_order_spectrum,
    order_map,
    order_spectrum,
    resample_by_angle,
)
from ._order_tracking.phase_reference import Turns, once_a_turn
from ._order_tracking.shaft_angle import angle_from_speed, angle_from_tacho, speed_from_angle
from ._order_tracking.tacholess import angle_from_vibration
from ._packets import packet_bands, packet_energy, packet_signals
from ._peaks import Peak, peaks
from ._resample import resample
from ._responses import cut_responses
from ._spectrum import Density, Spectrum, density, spectrum
from ._statistics import indicators
from ._vmd import ModeCount, VMDResult, choose_n_modes, vmd

# isort: split
# For the other packages only: these are not in the manual, and may change.
from ._bearing import FAULT_ABBREVIATIONS as FAULT_ABBREVIATIONS
from ._envelope import Band as Band
from ._harmonic_series import BALL_SKID_RANGE as BALL_SKID_RANGE
from ._harmonic_series import list_orders_by_slip as list_orders_by_slip
from ._harmonic_series import measure_haystack as measure_haystack
from ._motion import compute_conversion_gain as compute_conversion_gain
from ._order_spectra import RELATIVE_PEAK_HALF_WIDTH as RELATIVE_PEAK_HALF_WIDTH
from ._order_tracking.sinc_interpolation import interpolate_sinc as interpolate_sinc
from ._order_tracking.speed_tracking import MIN_TRACKING_REVOLUTIONS as MIN_TRACKING_REVOLUTIONS
from ._order_tracking.speed_tracking import estimate_varying_rate as estimate_varying_rate
from ._order_tracking.tacholess import lock_angle_to_mesh as lock_angle_to_mesh
from ._order_tracking.tachometer import count_pulses as count_pulses
from ._order_tracking.tachometer import detect_pulses as detect_pulses
from ._order_tracking.tachometer import find_level_changes as find_level_changes
from ._order_tracking.tachometer import require_pulses as require_pulses
from ._packets import PacketOrder as PacketOrder
from ._peaks import compute_median_floor as compute_median_floor
from ._peaks import find_spectrum_peaks as find_spectrum_peaks
from ._units import UNITS as UNITS
from ._units import VOLTAGE_UNITS as VOLTAGE_UNITS
from ._units import check_unit as check_unit
from ._units import parse_unit as parse_unit

__all__ = [
    "BEARINGS",
    "Cepstrum",
    "Coherence",
    "Density",
    "Family",
    "FaultOrders",
    "GearIndicators",
    "Kurtogram",
    "ModeCount",
    "OrderMap",
    "OrderSpectra",
    "Peak",
    "Scores",
    "Spectrum",
    "Turns",
    "VMDResult",
    "angle_from_speed",
    "angle_from_tacho",
    "angle_from_vibration",
    "bandpass",
    "cepstrum",
    "choose_n_modes",
    "clean",
    "convert",
    "cut_responses",
    "denoise",
    "density",
    "difference_signal",
    "envelope",
    "envelope_order_spectrum",
    "envelope_spectrum",
    "fault_orders",
    "gear_indicators",
    "indicators",
    "kurtogram",
    "kurtosis",
    "once_a_turn",
    "order_map",
    "order_spectra",
    "order_spectrum",
    "packet_bands",
    "packet_energy",
    "packet_signals",
    "peaks",
    "prewhiten",
    "resample",
    "resample_by_angle",
    "residual_signal",
    "rms",
    "sample_entropy",
    "score_family",
    "spectral_coherence",
    "spectrum",
    "speed_from_angle",
    "synchronous_average",
    "velocity_rms",
    "vmd",
]
