"""Linear embeddings: each minimises one quadratic form against another, and maps new samples."""

from vibrolab.embedding._crnpe import CRNPE
from vibrolab.embedding._dimension import intrinsic_dimension
from vibrolab.embedding._esnpe import ESNPE, trend
from vibrolab.embedding._fusion import ReferenceFusion
from vibrolab.embedding._lpp import LPP, NPDLPP
from vibrolab.embedding._npd import log_npd
from vibrolab.embedding._npe import NPE

# isort: split
# For the other packages only: these are not in the manual, and may change.
from vibrolab.embedding._npd import NearbyProbability as NearbyProbability

__all__ = [
    "CRNPE",
    "ESNPE",
    "LPP",
    "NPDLPP",
    "NPE",
    "ReferenceFusion",
    "intrinsic_dimension",
    "log_npd",
    "trend",
]
