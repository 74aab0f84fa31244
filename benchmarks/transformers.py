"""Feature extraction from segments."""

from functools import partial

from sklearn.pipeline import make_union

from benchmarks import peers as references
from benchmarks.harness import Case, make_case, noise
from vibrolab import datasets, features, recordings


def make_transformer_case(transformer, X, peers=None):
    size, run = "{:,} × {:,}".format(*X.shape), partial(transformer.fit_transform, X)
    return Case(f"`{type(transformer).__name__}`", size, run, peers or {})


def generate_scaled_cases(scale):
    X = noise(50 * scale, 4096)
    peers = {"SciPy's `describe` and FFT": partial(references.compute_moments_and_spectrum, X)}
    yield make_transformer_case(features.StatisticalFeatures(), X, peers)
    yield make_transformer_case(features.TimeFrequencyFeatures(12000), X, peers)
    peers = {"PyWavelets, called": partial(references.packet_energy, X, "db4", 4)}
    yield make_transformer_case(features.PacketFeatures(), X, peers)
    peers = {"PyWavelets and antropy": partial(references.compute_multiscale_features, X)}
    yield make_transformer_case(features.MultiscaleFeatures(), X, peers)
    yield make_transformer_case(features.EnvelopeFeatures(12000, 1800), X)
    yield make_transformer_case(features.SignatureFeatures(12000, 1800), noise(20 * scale, 12000))
    life = datasets.pronostia_or_simulated("Bearing1_3")
    yield make_transformer_case(features.VMDFeatures(), life["horizontal"][50:1800][:: 10 // scale])
    runs = [datasets.simulate_bearing(rpm=rpm, duration=4 * scale) for rpm in (900, 1200, 1800)]
    union = make_union(features.StatisticalFeatures(), features.EnvelopeFeatures())
    segments = recordings.segment(runs, 4096)
    yield make_case("33 × 4,096, three speeds", features.extract, union, segments)
