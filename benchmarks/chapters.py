"""Each chapter from start to end on one core, as on Binder. Linux only."""

import os
from functools import partial
from pathlib import Path

from benchmarks.commands import run_python
from benchmarks.harness import SelfTimedCase

CHAPTERS = sorted(Path(__file__).parents[1].glob("book/[0-9]*.ipynb"))


def execute_on_one_core(chapter):
    """Time in s and memory in MB of the faster of two runs; the first may fill numba's cache."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # child processes inherit it
    try:
        return min(run_python(["-m", "jupyter", "execute", chapter]) for _ in range(2))
    finally:
        os.sched_setaffinity(0, cores)


def generate_fixed_cases():
    for chapter in CHAPTERS:
        measure = partial(execute_on_one_core, chapter)
        yield SelfTimedCase(f"`jupyter execute`, {chapter.stem}", "One core", measure)
