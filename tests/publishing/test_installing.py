import subprocess
import sys
import zipfile
from types import SimpleNamespace

import nbformat
import pytest
from click.testing import CliRunner
from helpers import CHAPTERS, ROOT

from vibrolab.cli import main
from vibrolab.publishing.extension import _configure_launch_buttons
from vibrolab.publishing.installer import WHEEL_NAME, build_wheel


def test_wheel_contains_the_book_but_no_hidden_tests(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        assert {f"vibrolab/_book/book/{chapter.name}" for chapter in CHAPTERS} <= set(names)
        assert {"vibrolab/_book/_toc.yml", "vibrolab/plots/static/figure.js"} <= set(names)
        assert not [
            name
            for name in names
            if name.endswith(".ipynb") and b"HIDDEN TESTS" in wheel.read(name)
        ]
        assert all(name.startswith("vibrolab") for name in names)


@pytest.mark.installs
def test_wheel_from_git_url_contains_every_source_file(tmp_path):
    """An ignored or untracked file would be missing after ``pip install git+...``."""
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*command, f"git+{ROOT.as_uri()}"], check=True)
    with zipfile.ZipFile(tmp_path / WHEEL_NAME) as wheel:
        names = set(wheel.namelist())
    sources = [path for path in (ROOT / "src").rglob("*.*") if path.parent.name != "__pycache__"]
    assert {path.relative_to(ROOT / "src").as_posix() for path in sources} <= names
    assert {f"vibrolab/_book/book/{chapter.name}" for chapter in CHAPTERS} <= names


def test_lab_command_copies_notebooks_and_preserves_edits(tmp_path):
    for _ in range(2):
        result = CliRunner().invoke(main, ["lab", str(tmp_path), "--no-open"])
        assert result.exit_code == 0
        assert len(list(tmp_path.glob("labs/*.ipynb"))) == 8
        content = (tmp_path / "04-vmd.ipynb").read_text("utf-8")
        (tmp_path / "04-vmd.ipynb").write_text("my notes")
    assert content == "my notes"
    assert "Run All Cells" in nbformat.read(tmp_path / "02-spectra.ipynb", 4).cells[0].source
    assert "04-vmd.ipynb" in result.stderr


@pytest.mark.parametrize(
    ("config_url", "environment_url", "expected"),
    [
        ("", "", None),
        ("https://github.com/a/b.git", "", "https://github.com/a/b"),
        ("", "https://github.com/c/d", "https://github.com/c/d"),
    ],
)
def test_launch_buttons_require_repository_url(monkeypatch, config_url, environment_url, expected):
    monkeypatch.setenv("VIBROLAB_REPOSITORY", environment_url)
    options = {"repository_url": config_url, "launch_buttons": {"binderhub_url": "default"}}
    _configure_launch_buttons(None, SimpleNamespace(html_theme_options=options))
    assert (options["repository_url"] if "launch_buttons" in options else None) == expected


def test_build_wheel_excludes_unlisted_files(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for name in "pyproject.toml", "README.md", "LICENSE", "_config.yml", "_toc.yml", "book", "data":
        (ROOT / name).copy_into(source)
    for name in "book/secret.ipynb", "data/secret.csv":
        (source / name).write_text("{}")
    build_wheel(source, ["book/index.ipynb"], tmp_path)
    with zipfile.ZipFile(tmp_path / WHEEL_NAME) as wheel:
        assert "vibrolab/_book/book/index.ipynb" in wheel.namelist()
        assert not [name for name in wheel.namelist() if "secret" in name or "pycache" in name]
