"""Public recordings, and simulators that return the same types.

A ``load_`` function returns real data or raises. Only the ``_or_simulated`` functions fall back to
simulation.
"""

from vibrolab._exports import attach_exports

# The names are listed in __init__.pyi, and imported on first use.
__getattr__, __dir__, __all__ = attach_exports(__name__, __file__)
