import numpy as np
import pytest

from vibrolab import signal
from vibrolab.datasets import simulate_rotor, simulate_shocks
from vibrolab.datasets._simulators import rotor as model


def test_healthy_orbit_matches_linear_steady_state():
    speed, eccentricity = 335.0, np.array([0, 10, 0, 0, 8j, 0])
    orbits = model._integrate_motion(np.full(2000, speed), eccentricity, 0j, 0.0, np.inf, 5000.0)
    links = np.array([[-0.5, 1, -0.5, 0, 0, 0], [0, 0, 0, -0.5, 1, -0.5], [0, 0, -1, 1, 0, 0]])
    springs = np.diag([model._SHAFT_STIFFNESS, model._SHAFT_STIFFNESS, model._COUPLING_STIFFNESS])
    for motion, bearing_factor in (orbits.real, 0.7), (orbits.imag, 1):
        stiffness = links.T @ springs @ links + np.diag(bearing_factor * model._BEARING_STIFFNESS)
        impedance = stiffness + np.diag(1j * speed * model._DAMPING - speed**2 * model._MASS_KG)
        expected = np.linalg.solve(impedance, model._MASS_KG * eccentricity * speed**2)
        np.testing.assert_allclose(motion.max(axis=1), abs(expected), rtol=0.02)


def measure_order(state, probe, order):
    recording = simulate_rotor(state, noise=0, n_samples=10_000)
    frequencies, amplitudes = signal.spectrum(recording[probe], recording.fs)
    return np.linalg.norm(amplitudes[abs(frequencies - order * recording.rpm / 60) < 3])


@pytest.mark.parametrize(
    ("state", "probe", "order", "factor"),
    [
        ("unbalance", "x2", 1, 1.5),
        ("misalignment", "x3", 2, 3),
        ("looseness", "y3", 3, 3),
        ("rub", "x2", 3, 3),
    ],
)
def test_fault_raises_characteristic_order(state, probe, order, factor):
    healthy_amplitude = measure_order("healthy", probe, order)
    assert measure_order(state, probe, order) > factor * healthy_amplitude


def test_shock_crack_lowers_resonance_and_dropout_is_flat():
    def measure_resonance_hz(state):
        flights = [
            signal.clean(simulate_shocks(state, seed=seed)["acceleration"]) for seed in range(8)
        ]
        return np.mean(signal.spectrum(flights, 20_000).peak(1600, 2600))

    assert 0.88 < measure_resonance_hz("cracked frame") / measure_resonance_hz("healthy") < 0.97
    corrupted = simulate_shocks("dropout or clipping")["acceleration"]
    assert np.sum(abs(np.diff(corrupted, 2)) < 1e-12) > 20
