"""Lazy exports, listed once in a package's ``__init__.pyi``."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lazy_loader


def attach_exports(package: str, init_file: str) -> tuple[Callable[[str], Any], Any, list[str]]:
    """Return a package's ``__getattr__``, ``__dir__`` and ``__all__``.

    Every name that the stub imports is loaded on first use. The stub ends with ``__all__``, the
    documented names; lazy_loader would also list those that only other packages use.
    """
    get_attribute, _, _ = lazy_loader.attach_stub(package, init_file)
    stub = Path(init_file).with_suffix(".pyi").read_text(encoding="utf-8")
    documented_names = ast.literal_eval(stub.rpartition("__all__ = ")[2])
    return get_attribute, documented_names.copy, documented_names
