"""CLI commands, from start to exit, with numba's cache warm and the monitor's cache cold."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from subprocess import DEVNULL
from threading import Thread

import numpy as np
import psutil
from scipy.io import wavfile

from benchmarks.harness import SLOW_CALL_S, SelfTimedCase
from vibrolab import datasets
from vibrolab.studies import STUDIES

BEARING_ARGS = "--rpm=1800", "--bearing=6205"
ROUTE_DEFAULTS = '[defaults]\nrpm = 1750\nbearing = 6205\nunit = "g"'


def get_rss_bytes(process):
    """The current resident memory of ``process`` and all its descendants."""
    with suppress(psutil.Error):
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
    return 0


def run_python(arguments, persistent_cache=None):
    """Run Python once with ``arguments``. Return the time in s and the peak memory in MB."""
    peak_bytes = 0

    def poll_memory():
        nonlocal peak_bytes
        while process.returncode is None:
            peak_bytes = max(peak_bytes, get_rss_bytes(process))
            time.sleep(min(0.2, (time.perf_counter() - start) / 10))

    with tempfile.TemporaryDirectory() as empty_cache:
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"VIBROLAB_CACHE": persistent_cache or empty_cache}
        start = time.perf_counter()
        process = psutil.Popen(command, env=environment, stdout=DEVNULL, stderr=DEVNULL)
        Thread(target=poll_memory).start()
        process.communicate()
        assert process.returncode == 0, command
        return time.perf_counter() - start, peak_bytes / 1e6


def measure_python(*arguments):
    """The minimum time of three runs, or of one if it is slow; and the peak resident memory."""
    runs = [run_python(arguments)]
    if runs[0][0] < 5 * SLOW_CALL_S:
        runs += [run_python(arguments) for _ in range(2)]
    return min(time_s for time_s, _ in runs), max(peak_mb for _, peak_mb in runs)


def make_cli_case(name, size, *arguments):
    measure = partial(measure_python, "-m", "vibrolab", *arguments)
    return SelfTimedCase(f"`vibrolab {name}`", size, measure)


def generate_file_cases(directory, scale):
    x = datasets.simulate_bearing(duration=10 * scale).samples[0]
    wav, csv, html = (directory / f"x.{suffix}" for suffix in ("wav", "csv", "html"))
    wavfile.write(wav, 12000, x)
    np.savetxt(csv, np.column_stack([np.arange(len(x)) / 12000, x]), "%.7f", ",", header="time,x")
    yield make_cli_case("inspect", "10 s, WAV", "inspect", wav)
    yield make_cli_case("diagnose", "10 s, WAV", "diagnose", wav, *BEARING_ARGS)
    yield make_cli_case("diagnose", "10 s, CSV", "diagnose", csv, *BEARING_ARGS)
    options = *BEARING_ARGS, "--report", html
    yield make_cli_case("diagnose --report", "10 s, WAV", "diagnose", wav, *options)


def generate_triaxial_cases(directory):
    x = [datasets.simulate_bearing(fs=25600, duration=60, seed=i).samples[0] for i in range(3)]
    wavfile.write(wav := directory / "x.wav", 25600, np.transpose(x).astype(np.float32))
    options = "--unit=g", *BEARING_ARGS, "--report", directory / "x.html"
    yield make_cli_case("inspect --report", "3 × 60 s at 25.6 kHz, WAV", "inspect", wav, *options)
    table = np.column_stack([np.arange(len(x[0])) / 25600, *x])
    np.savetxt(csv := directory / "x.csv", table, "%.7f", ",", header="time,x,y,z")
    yield make_cli_case("inspect --report", "3 × 60 s at 25.6 kHz, CSV", "inspect", csv, *options)
    files = [directory / f"{i}.csv" for i in range(100)]
    for file, rows in zip(files, np.split(table, 100), strict=True):
        np.savetxt(file, rows, "%.7f", ",", header="time,x,y,z")
    yield make_cli_case("inspect", "100 CSV files of 3 × 0.6 s", "inspect", *files, "--unit=g")
    yield make_cli_case("balance", "Typed readings", "balance", "3.4@116", "1.8@42", "--trial=2@0")


def measure_monitor_rerun(directory):
    """The fastest of three reruns with a warm cache, each after one file was modified."""
    arguments = ["-m", "vibrolab", "monitor", directory, "--healthy=50"]
    runs = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(4):
            (directory / "acc_0.csv").touch()
            runs.append(run_python(arguments, cache))
    return min(runs[1:])


def generate_route_cases(directory, scale):
    for fault in "healthy", "inner", "outer", "ball":
        runs = [datasets.simulate_bearing(fault, fs=25600, duration=10, seed=i) for i in range(3)]
        x = np.transpose([run.samples[0] for run in runs])
        wavfile.write(directory / f"{fault}.wav", 25600, x.astype(np.float32))
    entries = [f'[[machine]]\nfiles = "{path.name}"' for path in directory.glob("*.wav")]
    plant = directory / "plant.toml"
    plant.write_text("\n".join([ROUTE_DEFAULTS, *entries * 5 * scale]))
    size = "20 machines, 3 × 10 s at 25.6 kHz"
    yield make_cli_case("route --report", size, "route", plant, "--report", directory / "x.html")
    rerun = partial(measure_route_rerun, directory / "plant", 20 * scale)
    yield SelfTimedCase("`vibrolab route`, one date new", "20 machines, ten dates of 4 s", rerun)


def measure_route_rerun(directory, n_machines):
    """A rerun with a warm cache, after a tenth date was added for each machine."""
    directory.mkdir()
    for i in range(10):
        x = datasets.simulate_bearing("healthy", fs=25600, duration=4, seed=i).samples[0]
        wavfile.write(directory / f"{i}.wav", 25600, x.astype(np.float32))
    tables = [f'[[machine]]\nfiles = "{machine}_*.wav"' for machine in range(n_machines)]
    plant = directory / "plant.toml"
    plant.write_text("\n".join([ROUTE_DEFAULTS, *tables]))
    with tempfile.TemporaryDirectory() as cache:
        for days in range(9), [9]:
            for machine, day in product(range(n_machines), days):
                os.link(directory / f"{day}.wav", directory / f"{machine}_2026-03-{day + 1:02}.wav")
            result = run_python(["-m", "vibrolab", "route", plant], cache)
    return result


def generate_series_cases(directory, scale):
    for i, snapshot in enumerate(datasets.simulate_life(238 * scale).snapshots):
        np.savetxt(directory / f"acc_{i}.csv", snapshot.T, "%.3f", ",")
    yield make_cli_case("monitor", "238 CSV files", "monitor", directory, "--healthy=50")
    rerun = partial(measure_monitor_rerun, directory)
    yield SelfTimedCase("`vibrolab monitor`, one file new", "238 CSV files", rerun)
    rows = ["file,label"]
    for i, fault in enumerate(["healthy", "inner", "outer"] * 4 * scale):
        x = datasets.simulate_bearing(fault, duration=5, seed=i).samples[0]
        wavfile.write(directory / f"{i}.wav", 12000, x)
        rows.append(f"{i}.wav,{fault}")
    manifest = directory / "list.csv"
    manifest.write_text("\n".join(rows))
    yield make_cli_case("compare", "12 files of 5 s", "compare", manifest, *BEARING_ARGS)


def generate_scaled_cases(scale):
    for generate_cases in generate_file_cases, generate_route_cases, generate_series_cases:
        with tempfile.TemporaryDirectory() as directory:
            yield from generate_cases(Path(directory), scale)


def generate_fixed_cases():
    yield SelfTimedCase("`import vibrolab`", "", partial(measure_python, "-c", "import vibrolab"))
    yield make_cli_case("--help", "", "--help")
    yield make_cli_case("fetch", "Checking the book's data", "fetch")
    with tempfile.TemporaryDirectory() as directory:
        yield make_cli_case("lab --no-open", "", "lab", directory, "--no-open")
        yield from generate_triaxial_cases(Path(directory))
    for study in STUDIES:
        yield make_cli_case(f"reproduce {study} --quick", "", "reproduce", study, "--quick")
