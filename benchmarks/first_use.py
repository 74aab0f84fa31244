"""The JIT compilation time in the first run of a command, or in any one cell of a chapter."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from unittest.mock import patch

from benchmarks import chapters, commands
from benchmarks.harness import SelfTimedCase
from vibrolab.studies import STUDIES

# Prints the seconds that numba spent in compiling during each cell, or during one command.
TIMING_SCRIPT = """
import json, sys
from numba.core import event
def time_compilation(run):
    times = []
    with event.install_timer("numba:compiler_lock", times.append):
        run()
    return sum(times)
if sys.argv[1].endswith(".ipynb"):
    namespace = {"__name__": "__main__"}
    cells = [c for c in json.load(open(sys.argv[1], "rb"))["cells"] if c["cell_type"] == "code"]
    max_time_s = max(time_compilation(lambda: exec("".join(c["source"]), namespace)) for c in cells)
else:
    from vibrolab.cli import main
    max_time_s = time_compilation(lambda: main(sys.argv[1:], standalone_mode=False))
print(json.dumps(max_time_s))
"""


def measure_compilation(*arguments):
    command = [sys.executable, "-c", TIMING_SCRIPT, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        output = subprocess.check_output(command, env=environment, stderr=subprocess.PIPE)
    return json.loads(output.splitlines()[-1]), None


def measure_cold_start_overhead(arguments):
    """The first run's wall time minus the second's, since a command's workers compile too."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first, second = (commands.run_python(arguments)[0] for _ in range(2))
    return max(0, first - second), None


def generate_fixed_cases():
    for case in commands.generate_scaled_cases(1):
        if case.function.func is commands.measure_python:
            measure = partial(measure_cold_start_overhead, case.function.args)
            yield SelfTimedCase(f"Compiling, {case.name}", case.size, measure)
    for study in STUDIES:
        measure = partial(measure_compilation, "reproduce", study, "--quick")
        yield SelfTimedCase(f"Compiling, `vibrolab reproduce {study} --quick`", "", measure)
    for chapter in chapters.CHAPTERS:
        measure = partial(measure_compilation, chapter)
        yield SelfTimedCase(f"Compiling, {chapter.stem}", "The worst cell", measure)
