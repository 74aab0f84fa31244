from ._download.checksums import DamagedDataError
from ._download.transfer import DataUnavailableError, data_home
from ._fallbacks import (
    adi_or_simulated,
    cwru_or_simulated,
    gear_or_simulated,
    pronostia_or_simulated,
    rotor_or_simulated,
    run_up_or_simulated,
)
from ._fetch import fetch
from ._loaders.adi import adi_catalog, fetch_adi, load_adi
from ._loaders.cwru import cwru_catalog, fetch_cwru, load_cwru
from ._loaders.drives import load_gear, load_run_up
from ._loaders.pronostia import (
    fetch_pronostia,
    load_pronostia,
    pronostia_catalog,
    pronostia_levels,
)
from ._loaders.rotor import fetch_rotor, load_rotor
from ._simulators.balancing_rig import Rotor
from ._simulators.bearing import Resonance, simulate_bearing, simulate_life
from ._simulators.gearbox import simulate_gearbox
from ._simulators.rotor import ROTOR_STATES, simulate_rotor
from ._simulators.shock import SHOCK_STATES, simulate_shocks
from ._simulators.speed_profiles import replay

# isort: split
# For the other packages only: these are not in the manual, and may change.
from ._download.transfer import is_env_flag_set as is_env_flag_set
from ._loaders.pronostia import BOOK_BEARINGS as BOOK_BEARINGS
from ._loaders.pronostia import SNAPSHOT_INTERVAL_S as SNAPSHOT_INTERVAL_S

__all__ = [
    "ROTOR_STATES",
    "SHOCK_STATES",
    "DamagedDataError",
    "DataUnavailableError",
    "Resonance",
    "Rotor",
    "adi_catalog",
    "adi_or_simulated",
    "cwru_catalog",
    "cwru_or_simulated",
    "data_home",
    "fetch",
    "fetch_adi",
    "fetch_cwru",
    "fetch_pronostia",
    "fetch_rotor",
    "gear_or_simulated",
    "load_adi",
    "load_cwru",
    "load_gear",
    "load_pronostia",
    "load_rotor",
    "load_run_up",
    "pronostia_catalog",
    "pronostia_levels",
    "pronostia_or_simulated",
    "replay",
    "rotor_or_simulated",
    "run_up_or_simulated",
    "simulate_bearing",
    "simulate_gearbox",
    "simulate_life",
    "simulate_rotor",
    "simulate_shocks",
]
