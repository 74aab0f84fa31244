"""Consistency of the Python version, and how the Makefile obtains that interpreter."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT, needs_posix_shell

PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def test_python_version_is_consistent_across_files():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert project["project"]["requires-python"].startswith(f">={PYTHON_VERSION},")
    assert project["tool"]["mypy"]["python_version"] == PYTHON_VERSION
    assert project["tool"]["ruff"]["target-version"] == f"py{PYTHON_VERSION.replace('.', '')}"
    assert (ROOT / "runtime.txt").read_text().strip() == f"python-{PYTHON_VERSION}"
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        versions = re.findall(r"(?i)python[ :](3\.\d+)", path.read_text("utf-8"))
        assert set(versions) <= {PYTHON_VERSION}


def read_pins(name):
    pins = re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / name).read_text())
    assert len(pins) == len(dict(pins))
    return dict(pins)


def test_reader_requirements_are_a_subset_of_the_developer_pins():
    reader_pins = read_pins("requirements.txt")
    assert reader_pins.items() <= read_pins("requirements-dev.txt").items()
    assert {"jupyter-book", "jupyterlab", "jax"} <= reader_pins.keys()
    assert not {"playwright", "mypy", "ruff", "dask", "pytest", "nbgrader"} & reader_pins.keys()


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def run_make(tmp_path):
    """Run make in a project copy, offline, where the only Python on PATH is too new."""
    for name in "Makefile", "find-python", ".python-version", "requirements.txt", "pyproject.toml":
        (ROOT / name).copy_into(tmp_path)
    write_script(tmp_path / "bin" / "python3", '[ "$1" = -c ] && echo 3.99')
    for tool in "make", "sh", "cat", "dirname", "mktemp", "rm":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    environment = {"PATH": str(tmp_path / "bin")}
    return lambda *arguments: subprocess.run(
        ["make", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )


@needs_posix_shell
def test_make_reports_missing_python_in_one_line(run_make, tmp_path):
    result = run_make("book")
    assert result.returncode
    assert (result.stdout + result.stderr).count("\n") == 1
    assert f"needs Python {PYTHON_VERSION}" in result.stderr
    assert not (tmp_path / ".venv").exists()


@needs_posix_shell
def test_make_installs_python_with_uv_and_recreates_outdated_venv(run_make, tmp_path):
    flag = tmp_path / "installed"
    uv = f'[ "$2" = install ] && echo > {flag} || {{ [ -e {flag} ] && echo {sys.executable}; }}'
    write_script(tmp_path / "bin" / "uv", uv)
    write_script(tmp_path / ".venv" / "bin" / "python", "echo Python 3.11.7")
    (tmp_path / ".venv" / ".ready").touch()
    assert "-m venv --clear" in run_make("--dry-run", "book").stdout
    assert run_make("new-venv").returncode == 0
    (tmp_path / ".venv" / ".ready").touch()
    assert run_make("--dry-run", "book").stdout.split()[:2] == [".venv/bin/vibrolab", "book"]
