from ._alarms import first_alarm, three_sigma_break
from ._scatter import Scatter, scatter
from ._splitters import (
    GroupSplit,
    TimeBlockSplit,
    shared_samples,
    split_segments,
)

# isort: split
# For the other packages only: these are not in the manual, and may change.
from ._methods import BASELINES as BASELINES
from ._methods import CLASSIFIERS as CLASSIFIERS
from ._methods import METHODS as METHODS
from ._methods import make_feature_set as make_feature_set
from ._methods import many_small_fits as many_small_fits
from ._splitters import Level as Level

__all__ = [
    "GroupSplit",
    "Scatter",
    "TimeBlockSplit",
    "first_alarm",
    "scatter",
    "shared_samples",
    "split_segments",
    "three_sigma_break",
]
