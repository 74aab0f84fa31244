import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from vibrolab.cli import main


@pytest.mark.study
def test_reproduce_marks_simulated_rows(no_data):
    rows = json.loads(CliRunner().invoke(main, ["reproduce", "esnpe", "--quick", "--json"]).stdout)
    assert {tuple(row) for row in rows} == {("quantity", "paper", "ours", "data")}
    assert {row["data"] for row in rows} == {"simulated"}


@pytest.mark.parametrize(
    "arguments", [["fetch"], ["reproduce", "esnpe", "--real"], ["book", "site", "--real"]]
)
def test_missing_data_error_is_one_line(no_data, arguments, tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "vibrolab", *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "VIBROLAB_OFFLINE" in result.stderr


def test_help_loads_no_numerical_library():
    code = "import sys, vibrolab.cli; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
