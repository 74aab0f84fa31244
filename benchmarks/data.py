"""Reading, segmenting and simulating recordings."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat, wavfile

from benchmarks.harness import make_case, noise
from vibrolab import datasets, evaluation, labs, recordings


def generate_read_cases(directory, n_samples):
    x, size = noise(n_samples), f"{n_samples:,} samples"
    table = pd.DataFrame({"time": np.arange(n_samples) / 12000, "x": x})
    table.to_csv(path := directory / "x.csv", index=False, float_format="%.7f")
    peers = {"pandas, called": partial(pd.read_csv, path)}
    yield make_case(size, recordings.read, path, peers=peers, note=", CSV")
    wavfile.write(path := directory / "x.wav", 12000, (3000 * x).astype(np.int16))
    peers = {"SciPy, called": lambda: wavfile.read(directory / "x.wav")[1] / 2**15}
    yield make_case(size, recordings.read, path, peers=peers, note=", WAV")
    savemat(path := directory / "x.mat", {"x": x, "fs": 12000}, do_compression=True)
    peers = {"SciPy, called": partial(loadmat, path)}
    yield make_case(size, recordings.read, path, peers=peers, note=", MAT")


def generate_scaled_cases(scale):
    with tempfile.TemporaryDirectory() as directory:
        yield from generate_read_cases(Path(directory), 100_000 * scale)
    yield make_case("10 s", datasets.simulate_bearing, duration=10 * scale)
    yield make_case("200 snapshots", datasets.simulate_life, 200 * scale)
    yield make_case("1,024 samples", datasets.simulate_rotor, n_samples=1024 * scale)
    yield make_case("3 commands", datasets.simulate_shocks, commands=0.2 * np.arange(3 * scale))
    fleet = labs.fleet(np.random.default_rng(0), duration=2 * scale)
    yield make_case("12 recordings of 2 s", recordings.segment, fleet, 1024, step=512)
    segments = recordings.segment(fleet, 1024, step=512)
    yield make_case("540 segments", evaluation.split_segments, segments)
    train, test = evaluation.split_segments(segments)[0]
    yield make_case("540 segments", evaluation.shared_samples, segments, train, test)
