import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from helpers import ROOT
from scipy.io import wavfile

from vibrolab.cli import main
from vibrolab.datasets import Resonance, simulate_bearing

RIG = ["--rpm", "1800", "--bearing", "6205"]


def run_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_cli_json(*arguments):
    result = run_cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Twelve recordings of six bearings, and their manifest."""
    monkeypatch.chdir(tmp_path)
    rows = ["My bearings", "", "File;Label;Group"]
    for i in range(12):
        fault, fs = ["inner", "outer"][i % 2], 24000 if i == 0 else 12000
        housing = [Resonance(2000 + 400 * (i % 6))]
        x = simulate_bearing(fault, fs=fs, duration=3, seed=i, resonances=housing).samples[0]
        wavfile.write(f"{i}.wav", fs, x.astype(np.float32))
        rows.append(f"{i}.wav;{fault.upper() if i > 9 else fault};B{i % 6}")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    return tmp_path


def test_commands_read_example_files():
    document = run_cli_json("inspect", ROOT / "data/simulated-inner.csv")
    assert (
        document["fs"],
        document["channels"][0]["name"],
        document["channels"][0]["n_samples"],
    ) == (
        12000,
        "Acceleration [g]",
        6000,
    )
    results = run_cli_json("diagnose", *sorted(ROOT.glob("data/simulated-*")), *RIG)["results"]
    assert [result["fault"] for result in results] == ["inner", "outer"]


@pytest.mark.parametrize(
    "bearing", [["--geometry", "9,7.94,39.04"], ["--orders", "5.415,3.585,4.713"]]
)
def test_diagnose_accepts_geometry_or_orders(files, bearing):
    assert (
        run_cli_json("diagnose", "1.wav", "--rpm", 1800, *bearing)["results"][0]["fault"] == "outer"
    )


def test_diagnose_continues_after_corrupt_file(files):
    (files / "bad.wav").write_bytes(b"RIFF")
    result = run_cli("diagnose", "bad.wav", "1.wav", *RIG, "--json")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "bad.wav" in result.stderr
    assert [r["file"] for r in json.loads(result.stdout)["results"]] == ["1.wav"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["inspect", "missing.csv"],
        ["inspect", "1.wav", "--fs", "nan"],
        ["diagnose", "1.wav", "--bearing", "6205"],
        ["route", "1.wav"],
        ["diagnose", "1.wav", "--rpm", "1800", "--orders", "3.5,5.4,4.7"],
        ["diagnose", "1.wav", *RIG, "--report", "1.wav"],
        ["diagnose", "1.wav", *RIG, "--report", "2.wav"],
        ["monitor", ".", "--healthy", "99"],
        ["monitor", ".", "--healthy", "5", "--csv", "3.wav"],
        ["compare", "list.csv", "--csv", "list.csv"],
        ["compare", "1.wav"],
    ],
    ids=" ".join,
)
def test_input_error_prints_one_line_and_writes_nothing(files, arguments):
    before = {path: path.read_bytes() for path in files.iterdir()}
    result = run_cli(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_outputs_escape_formulas_and_can_be_overwritten(files):
    (files / "1.wav").rename("=1+1.wav")
    for _ in range(2):
        assert (
            run_cli(
                "diagnose", "=1+1.wav", *RIG, "--csv", "out.csv", "--report", "out.html"
            ).exit_code
            == 0
        )
    assert (
        list(csv.reader((files / "out.csv").read_text("utf-8-sig").splitlines()))[1][0]
        == "'=1+1.wav"
    )


def test_compare_splits_by_group_and_resamples(files):
    document = run_cli_json("compare", "list.csv", *RIG)
    assert (document["split"], document["fs"], document["labels"]) == (
        "group",
        12000,
        ["inner", "outer"],
    )
    signature = document["results"][-1]
    assert (signature["accuracy"], len(signature["folds"]), signature["confusion"]) == (
        100,
        3,
        [[18, 0], [0, 18]],
    )
    assert "signature" not in run_cli("compare", "list.csv").stdout


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.wav,a\n1.wav,b\n2.wav,a", "leakage-free split: b has only one file"),
        ("0.wav,a\n1.wav,b\n2.wav,a\n./1.wav,b", "would leak"),
        ("0.wav,a\n1.wav,", "line 3 has no label"),
    ],
)
def test_compare_rejects_leaking_split(files, rows, message):
    (files / "list.csv").write_text(f"file,label\n{rows}")
    assert message in run_cli("compare", "list.csv").stderr


def test_a_cluster_gives_equal_results(files, monkeypatch, tmp_path_factory):
    (files / "0.wav").rename("fast.wav")
    (files / "list.csv").write_text(
        (files / "list.csv").read_text().replace("\n0.wav", "\nfast.wav")
    )
    (files / "plant.toml").write_text('[[machine]]\nrpm = 1800\nfiles = ["1.wav", "2.wav"]')
    commands = [
        ["diagnose", "1.wav", "2.wav", *RIG],
        ["route", "plant.toml"],
        ["monitor", ".", "--healthy", 6, "--pattern", "[0-9]*.wav"],
        ["compare", "list.csv"],
    ]
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for command in commands:
            monkeypatch.setenv("VIBROLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
            seen = len(cluster.scheduler.transition_log)
            there = run_cli_json(*command, "--scheduler", cluster.scheduler_address)
            assert len(cluster.scheduler.transition_log) > seen
            monkeypatch.setenv("VIBROLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
            # A long sum's last digit depends on how many threads share it.
            nearly = json.loads(json.dumps(there), parse_float=lambda s: pytest.approx(float(s)))
            assert run_cli_json(*command) == nearly
