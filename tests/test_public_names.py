import inspect
import re
from importlib import import_module

import pytest
from helpers import ROOT

# Each module's section of the API page, by module name.
API_SECTIONS = dict(
    re.findall(r"(?ms)^## (vibrolab\S+)(.*?)(?=^## |\Z)", (ROOT / "docs/api.md").read_text("utf-8"))
)


@pytest.mark.parametrize("module_name", API_SECTIONS)
def test_public_annotations_resolve(module_name):
    members = [
        member
        for name, member in inspect.getmembers(import_module(module_name), callable)
        if not name.startswith("_") and getattr(member, "__module__", "").startswith(module_name)
    ]
    assert members
    for member in members:
        inspect.get_annotations(member)  # as help() and explore() do


@pytest.mark.parametrize("module_name", API_SECTIONS)
def test_api_page_lists_public_constants(module_name):
    """Autodoc skips constants that are re-exported or have no docstring."""
    module = import_module(module_name)
    assigned = re.findall(r"(?m)^(\w+)(?:: .*)? =", inspect.getsource(module))
    names = filter(re.compile(r"[A-Z][A-Z_]+").fullmatch, assigned + getattr(module, "__all__", []))
    constants = {name for name in names if not callable(getattr(module, name))}
    assert constants <= set(re.findall(r"\w+", API_SECTIONS[module_name]))


@pytest.mark.parametrize("package", ["signal", "features", "embedding", "models", "selection"])
def test_algorithm_docstrings_have_returns_and_references(package):
    module = import_module(f"vibrolab.{package}")
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.isfunction(member):
            assert "Returns\n---" in inspect.getdoc(member), name
        if inspect.isfunction(member) or hasattr(member, "fit"):
            assert "References\n---" in inspect.getdoc(member), name
