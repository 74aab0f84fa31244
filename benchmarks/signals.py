"""Signal processing functions."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import antropy
import numpy as np
import scipy.fft
import scipy.signal
import scipy.stats
from pysdkit.utils._kurtogram import fast_kurtogram
from pysdkit.utils.deconvolution._common import envelope_spectrum
from rota.angle import angular_resample

from benchmarks import peers as references
from benchmarks.harness import Case, make_case, noise
from vibrolab import condition, datasets, evaluation, signal

FS, BAND = 12000, (2000, 4000)


def make_vmd_case(x):
    """A tolerance of 0 makes every implementation run to its limit: 499 iterations in the peers."""

    def run_peer(peer):
        assert len(peer.VMD(x, 2000, 0, 5, 0, 1, 0.0)[2]) == 499

    names = filter(find_spec, ["vmdpy", "fast_vmdpy"])
    peers = {name: partial(run_peer, import_module(name)) for name in names}
    run = partial(signal.vmd, x, 5, tol=0, max_iter=499)
    return Case("`vmd`, K = 5, 499 sweeps", f"{len(x):,} samples", run, peers, max_threads=1)


def generate_envelope_cases(x):
    size = f"{len(x):,} samples"
    yield make_case(size, signal.envelope, x, peers={"SciPy": lambda: abs(scipy.signal.hilbert(x))})
    peers = {"PySDKit": partial(envelope_spectrum, x, FS)}
    yield make_case(size, signal.envelope_spectrum, x, FS, peers=peers)


def generate_order_tracking_cases(duration_s):
    fs = 25600
    x, rpm = noise(duration_s * fs), np.linspace(1200, 2400, duration_s * fs)

    def resample():
        return signal.resample_by_angle(x, signal.angle_from_speed(rpm, fs))

    peers = {"rota-order": partial(angular_resample, x, fs, rpm, samples_per_rev=1280)}
    yield Case("`resample_by_angle`", "10 s at 25.6 kHz", resample, peers)
    gearbox = datasets.simulate_gearbox(rpm=[1200, 1800], duration=duration_s)
    x, tacho = gearbox.samples
    yield make_case("10 s at 12.8 kHz", signal.angle_from_tacho, tacho)
    encoder = 24.7 * 100 * np.arange(len(tacho)) / gearbox.fs % 1 < 0.5
    yield make_case("10 s at 12.8 kHz, 100 per revolution", signal.angle_from_tacho, encoder, 100)
    yield make_case("10 s at 12.8 kHz", signal.angle_from_vibration, x, gearbox.fs, 1200, order=22)
    yield make_case("10 s at 12.8 kHz", signal.spectral_coherence, x, gearbox.fs, 200)


def generate_fixed_cases():
    fs = 25600
    x, angle = noise(600 * fs), signal.angle_from_speed(np.linspace(1200, 2400, 600 * fs), fs)
    yield make_case("Ten minutes at 25.6 kHz: 123 MB", signal.resample_by_angle, x, angle)


def generate_scaled_cases(scale):
    yield from generate_order_tracking_cases(10 * scale)
    yield make_vmd_case(noise(2560 * scale))
    yield make_case("500,000 samples", signal.vmd, noise(500_000 * scale), 3, note=", K = 3")
    yield make_case("2,560 samples", signal.choose_n_modes, noise(2560 * scale))

    x, size = noise(FS * scale), "12,000 samples"
    peers = {"SciPy's `welch`": partial(scipy.signal.welch, x, FS, nperseg=len(x))}
    yield make_case(size, signal.spectrum, x, FS, peers=peers)
    peers = {"SciPy's `welch`": partial(scipy.signal.welch, x, FS, nperseg=1200)}
    yield make_case(size, signal.density, x, FS, resolution=10, peers=peers)
    yield make_case(size, signal.peaks, x, FS)
    yield make_case(size, signal.convert, x, FS, "g", "mm/s")
    yield make_case(size, signal.velocity_rms, x, FS, "g")
    run = datasets.Rotor().run(1200, duration=scale, fs=FS)
    yield make_case(size, signal.once_a_turn, run["x1"], run["tacho"], FS)
    peers = {"SciPy, called": partial(references.bandpass, x, FS, BAND)}
    yield make_case(size, signal.bandpass, x, FS, BAND, peers=peers)
    peers = {"SciPy, called": partial(references.prewhiten, x)}
    yield make_case(size, signal.prewhiten, x, peers=peers)
    yield from generate_envelope_cases(x)
    yield from generate_envelope_cases(noise(12_347 if scale == 1 else 121_265))  # slow FFT lengths
    peers = {"PySDKit": lambda: envelope_spectrum(references.bandpass(x, FS, BAND), FS)}
    note = " of a band"
    yield make_case(size, signal.envelope_spectrum, x, FS, band=BAND, peers=peers, note=note)
    peers = {"PySDKit": partial(fast_kurtogram, x, 5, FS)}
    yield make_case(size, signal.kurtogram, x, FS, peers=peers)
    yield make_case(size, signal.order_spectra, x, FS, 1800)
    spectra = signal.order_spectra(x, FS, 1800)
    yield make_case(size, signal.score_family, spectra, signal.Family("inner", 5.4, sidebands=1))
    yield make_case(size, signal.rms, x, peers={"NumPy": lambda: np.sqrt(np.mean(x**2))})
    yield make_case(size, signal.kurtosis, x, peers={"SciPy": partial(scipy.stats.kurtosis, x)})
    peers = {"SciPy's `describe`": partial(references.compute_moments, x)}
    yield make_case(size, signal.indicators, x, peers=peers)
    for name in "packet_energy", "packet_signals":
        peers = {"PyWavelets, called": partial(getattr(references, name), x, "db4", 4)}
        yield make_case(size, getattr(signal, name), x, "db4", 4, peers=peers)
    lowpass = scipy.signal.firwin(415, 0.95 / 4, window=("kaiser", 8.08))  # the same filter
    peers = {"SciPy, called": partial(scipy.signal.resample_poly, x, 1, 4, window=lowpass)}
    yield make_case(size, signal.resample, x, 48000, FS, peers=peers)
    yield make_case(size, signal.denoise, x)
    yield make_case(size, signal.clean, x)
    yield make_case(size, signal.cut_responses, x, FS, np.arange(0, scale, 0.25))
    for n in 512, 2048:
        segment = noise(n * scale)
        peers = {"antropy": partial(antropy.sample_entropy, segment)}
        yield make_case(f"{n:,} samples", signal.sample_entropy, segment, peers=peers)

    recording = datasets.simulate_bearing(duration=scale)
    yield make_case(size, condition.inspect, [recording])
    orders = signal.BEARINGS["6205"]
    yield make_case(size, condition.diagnose, recording.samples[0], FS, 1800, orders)
    snapshots = noise(200 * scale, 2, 2560)
    yield make_case("200 × 2 × 2,560", condition.levels, snapshots)
    yield make_case("200 snapshots", condition.track, condition.levels(snapshots), 50)
    yield make_case("2,000 values", evaluation.first_alarm, noise(2000 * scale), 3)
    yield make_case("2,000 values", evaluation.three_sigma_break, noise(2000 * scale))
