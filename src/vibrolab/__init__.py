"""Diagnose rotating machines from vibration.

Subpackages load on first use, so ``import vibrolab`` costs almost nothing.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=[
        "signal",
        "recordings",
        "datasets",
        "features",
        "embedding",
        "models",
        "selection",
        "evaluation",
        "studies",
        "condition",
        "plots",
        "labs",
    ],
)
