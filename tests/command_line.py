"""Running the ``vibrolab`` command in this process."""

import json

import pandas as pd
from click.testing import CliRunner

from vibrolab.cli import main


def run_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_cli_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def save_csv(name, fs=8000, **channels):
    frame = pd.DataFrame(channels)
    frame.assign(time=frame.index / fs).to_csv(name, index=False)
    return name
