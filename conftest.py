"""Test tiers and isolation. Tests never download, and skip without real data or Chromium."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from vibrolab.datasets import data_home

os.environ["VIBROLAB_OFFLINE"] = "1"
# The xdist workers already fill the cores. They inherit this, as do kernels and subprocesses.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# nbgrader looks for its helper programs on the path.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A test with any of these gets the marker "extended", and runs only in `make test-all`.
EXTENDED_MARKERS = {"real_data", "browser", "installs", "study", "sweep", "grading", "memory"}
REAL_DATA_DOCTEST = re.compile(r"vibrolab\.datasets\.[\w.]+\.(load_\w+|fetch\w*)$")
STUDY_DOCTEST = re.compile(r"vibrolab\.studies\.")
# tests/studies runs these, and checks far more than their examples do.
REDUNDANT_DOCTEST = re.compile(
    r"vibrolab\.studies\.(\w+\.reproduce|other_rig\.(load|compare)|hard_task\.compare)$"
)
LAST_FETCHED = ["cwru/3008.mat", "pronostia/Learning_set/Bearing3_1", "rotor/WuHan_Target.csv"]
LAST_FETCHED += ["adi/3000_LOR_GS_BaLo_WA_11lb.Wfm.csv", "run-up/accel_with_rpm.wav"]
KERNEL_STARTUP_SCRIPT = Path(__file__).parent / "tests" / "kernel_startup.py"


def find_chromium():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def is_notebook_cell(item):
    return item.path.suffix == ".ipynb"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def pytest_configure(config):
    """Give every kernel a private IPython profile that runs KERNEL_STARTUP_SCRIPT."""
    ipython_directory = tempfile.TemporaryDirectory(prefix="vibrolab-", ignore_cleanup_errors=True)
    config.add_cleanup(ipython_directory.cleanup)
    startup_directory = Path(ipython_directory.name, "profile_default", "startup")
    startup_directory.mkdir(parents=True)
    KERNEL_STARTUP_SCRIPT.copy_into(startup_directory)
    os.environ["IPYTHONDIR"] = ipython_directory.name


@pytest.hookimpl(tryfirst=True)  # before -m and xdist read the markers
def pytest_collection_modifyitems(items):
    has_data = all((data_home() / name).exists() for name in LAST_FETCHED)
    items[:] = [item for item in items if not REDUNDANT_DOCTEST.match(item.name)]
    for item in items:
        if REAL_DATA_DOCTEST.match(item.name):
            item.add_marker("real_data")
        if STUDY_DOCTEST.match(item.name):
            item.add_marker("study")
        if is_notebook_cell(item):  # a notebook's cells share one kernel
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
        markers = {marker.name for marker in item.iter_markers()}
        if markers & EXTENDED_MARKERS:
            item.add_marker("extended")
        if "real_data" in markers and not has_data:
            item.add_marker(pytest.mark.skip(reason="no real data: run `vibrolab fetch`"))
        if "browser" in markers and not find_chromium():
            item.add_marker(pytest.mark.skip(reason="no Chromium on the path or in CHROMIUM"))


@pytest.hookimpl(tryfirst=True)  # before nbval starts the kernel
def pytest_runtest_setup(item):
    os.environ["VIBROLAB_TEST_NBVAL"] = str(int(is_notebook_cell(item)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["VIBROLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def chromium_path():
    return find_chromium()


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    """An empty data directory."""
    monkeypatch.setenv("VIBROLAB_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("VIBROLAB_REQUIRE_REAL", raising=False)
    return tmp_path / "data"
