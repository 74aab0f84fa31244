"""Model evaluation: leakage-free splits, class-separability scores and alarm rules."""

import lazy_loader

# The names are listed in __init__.pyi. Lazy loading keeps scikit-learn out of the alarm rules.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
_UNDOCUMENTED = {
    "BASELINES",
    "CLASSIFIERS",
    "Level",
    "METHODS",
    "limit_fit_overhead",
    "make_feature_set",
}
__all__ = [name for name in _names if name not in _UNDOCUMENTED]
