"""Rules for the source that import-linter cannot express."""

import ast

from helpers import ROOT

SOURCE_DIRECTORY = ROOT / "src" / "vibrolab"


def list_private_imports(source, package):
    """The private modules of other packages that ``source``, a module of ``package``, imports."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    prefixes = [name.split(".")[:3] for name in names if name.count(".") >= 2]
    return [
        f"{other}.{module}"
        for top, other, module in prefixes
        if top == "vibrolab" and other != package and module.startswith("_")
    ]


def test_private_import_detector_finds_each_form():
    source = "import vibrolab.a._x\nfrom vibrolab.a._y import z\nfrom vibrolab.a import _w, v"
    assert list_private_imports(source, "b") == ["a._x", "a._y", "a._w"]
    assert not list_private_imports(source, "a")


def test_no_package_imports_a_private_module_of_another():
    for path in SOURCE_DIRECTORY.rglob("*.py"):
        package = path.relative_to(SOURCE_DIRECTORY).parts[0]
        assert not list_private_imports(path.read_text("utf-8"), package), path
