import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import ROOT, make_tone
from scipy.io import wavfile

from vibrolab.cli import main
from vibrolab.condition import diagnose, route
from vibrolab.datasets import simulate_bearing


@pytest.fixture
def plant(tmp_path):
    def save(name, fault, seed, shaking=0):
        x = simulate_bearing(fault, duration=2, seed=seed).samples[0]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        wavfile.write(tmp_path / name, 12000, x + make_tone(30, 12000, len(x), shaking))

    save("sound/1.wav", "healthy", 1)
    save("sound/2.wav", "healthy", 2)
    save("worn/run9.wav", "healthy", 3)
    save("worn/run10.wav", "outer", 4)
    save("shaking.wav", "healthy", 5, shaking=0.4)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    (tmp_path / "plant.toml").write_bytes((ROOT / "tests/cli/plant-1.toml").read_bytes())
    return tmp_path / "plant.toml"


def test_route_sorts_by_urgency_and_isolates_errors(plant):
    table = plant.with_name("out.csv")
    result = CliRunner().invoke(main, ["route", str(plant), "--json", f"--csv={table}"])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 2)
    machines = json.loads(result.stdout)["machines"]
    assert [(item["name"], item["zone"], item["finding"]) for item in machines] == [
        ("Shaking", "D", "rotor: unbalance"),
        ("=Worn", "B", "bearing: outer"),
        ("Misspelt", None, "not judged"),
        ("Broken", None, "not judged"),
        ("Sound", "B", "no fault found"),
    ]
    shaking, worn, misspelt, broken, sound = machines
    assert "lost.wav: there is no such file" in shaking["change"]
    assert worn["file"].endswith("run10.wav")
    assert (worn["change"][:5], sound["change"]) == ("RMS x", "steady")
    assert "Is it 'bearing'?" in misspelt["error"]
    assert "broken.wav" in broken["error"]
    assert pd.read_csv(table)["machine"].tolist()[:2] == ["Shaking", "'=Worn"]


def test_route_matches_diagnose_with_small_results(plant):
    visit = route(plant).machines[1]
    alone = diagnose(visit.file, rpm=1750, orders="6205", unit="g", power=45, support="rigid")
    assert visit.verdict.flags[: len(alone.flags)] == alone.flags
    spectra = [visit.spectrum, *(item.spectrum for item in visit.verdict.evidence)]
    assert sum(np.asarray(item).nbytes for item in spectra) < 20_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a [[machine]]"),
        ("[[machines]]", "Is it 'machine'?"),
        ("[defaults]\nrmp = 1\n[[machine]]", "'rmp'"),
    ],
)
def test_route_rejects_invalid_plant_file(tmp_path, text, message):
    (tmp_path / "plant.toml").write_text(text)
    result = CliRunner().invoke(main, ["route", str(tmp_path / "plant.toml")])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
