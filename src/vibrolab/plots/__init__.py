"""Figures, interactive explorers, tables and other output for notebooks."""

from vibrolab._exports import attach_exports

# The names are listed in __init__.pyi, and imported on first use.
__getattr__, __dir__, __all__ = attach_exports(__name__, __file__)
