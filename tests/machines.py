"""Components of a simulated machine's acceleration, in g."""

from dataclasses import dataclass

import numpy as np

FS = 25600
GRAVITY_MM_S2 = 9806.65


@dataclass
class Simulator:
    seed: int = 0
    rpm: float = 1480
    seconds: float = 4

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.times = np.arange(round(self.seconds * FS)) / FS

    def make_noise(self):
        return self.rng.standard_normal(self.times.size)

    def make_tone(self, order, velocity_rms):
        omega = 2 * np.pi * order * self.rpm / 60
        amplitude = velocity_rms * np.sqrt(2) * omega / GRAVITY_MM_S2
        return amplitude * np.cos(omega * self.times + self.rng.uniform(0, 2 * np.pi))

    def make_healthy(self):
        """Noise, and three shaft harmonics that total 0.86 mm/s."""
        harmonics = sum(self.make_tone(k, v) for k, v in enumerate((0.8, 0.3, 0.12), 1))
        return harmonics + 0.03 * self.make_noise()

    def make_impacts(self, order, peak, jitter=0):
        """Impacts at ``order`` that excite one resonance, at a random frequency."""
        rate_hz = order * self.rpm / 60
        intervals = 1 + jitter * self.rng.standard_normal(int(rate_hz * self.seconds) + 1)
        indices = ((intervals.cumsum() - self.rng.random()) / rate_hz * FS).astype(int)
        impulses = np.zeros(self.times.size)
        impulses[indices[(indices >= 0) & (indices < impulses.size)]] = peak
        phase = 2 * np.pi * self.rng.uniform(2000, 5000) * self.times[:400]
        return np.convolve(impulses, np.exp(-0.05 * phase) * np.sin(phase))[: impulses.size]

    def make_inverter_tones(self, supply_order):
        """The odd sidebands of a 4 kHz switching frequency, and twice the supply frequency."""
        frequencies = 4000 + np.arange(-5, 6, 2) * supply_order * self.rpm / 60
        phases = frequencies[:, None] * self.times + self.rng.random((6, 1))
        return 0.12 * np.cos(2 * np.pi * phases).sum(axis=0) + self.make_tone(2 * supply_order, 0.4)
