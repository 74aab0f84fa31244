"""Windows behaviour, simulated on any platform."""

import os
import subprocess
import sys

import click.core
import pytest
from helpers import copy_environment_without, make_noise
from scipy.io import wavfile

from vibrolab.cli import main


def test_output_escapes_unencodable_characters(tmp_path):
    rows = "\n".join(map(str, make_noise(100)))
    (tmp_path / "a.csv").write_text(f"disp [μm]\n{rows}", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "vibrolab", "inspect", tmp_path / "a.csv", "--fs=4000"],
        env=copy_environment_without("PYTHONUTF8") | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert rb"disp [\u03bcm]" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["monitor", ".", "--healthy", "5", "--pattern", "acc_*.wav"], "8 snapshots"),
        (["diagnose", "~/acc_[67].wav", "--rpm=1800", "--bearing=6205"], "acc_7.wav, channel 1"),
    ],
)
def test_cli_expands_wildcards(tmp_path, monkeypatch, capsys, arguments, expected):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    for i in range(8):
        wavfile.write(tmp_path / f"acc_{i}.wav", 4000, make_noise(4000, seed=i))
    monkeypatch.chdir(tmp_path)
    for home in "HOME", "USERPROFILE":
        monkeypatch.setenv(home, str(tmp_path))
    monkeypatch.setattr(click.core, "os", Windows())
    monkeypatch.setattr(sys, "argv", ["vibrolab", *arguments])
    main(standalone_mode=False)
    assert expected in capsys.readouterr().out
