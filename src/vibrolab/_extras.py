"""Checks for optional dependencies."""

from importlib.util import find_spec


def require_extra(module: str, extra: str) -> None:
    """Raise OSError with installation instructions if ``module``, from ``extra``, is missing."""
    if find_spec(module) is None:
        raise OSError(
            f'Module {module!r} is missing: reinstall vibrolab with the "{extra}" extra. '
            f'In a checkout: pip install ".[{extra}]"'
        )
