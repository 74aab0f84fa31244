import numpy as np
import pytest
import pywt
from helpers import make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st

from vibrolab.signal import packet_bands, packet_energy


@given(
    n=st.integers(20, 300),
    level=st.integers(1, 4),
    wavelet=st.sampled_from(["haar", "db3", "sym5"]),
    order=st.sampled_from(["frequency", "natural"]),
)
def test_packet_energy_matches_pywavelets(n, level, wavelet, order):
    x = make_noise(2, 3, n)
    tree = pywt.WaveletPacket(x[1, 2], wavelet, maxlevel=level)
    nodes = tree.get_level(level, order.replace("frequency", "freq"))
    energy = np.array([np.sum(node.data**2) for node in nodes])
    actual = packet_energy(x, wavelet, level, order=order)[1, 2]
    np.testing.assert_allclose(actual, energy / energy.sum())


@pytest.mark.parametrize("order", ["frequency", "natural"])
def test_packet_energy_peaks_in_band_containing_tone(order):
    bands = packet_bands(4, 12000, order=order)
    tones = [make_tone(frequency, 12000, 4096) for frequency in bands.mean(axis=1)]
    assert packet_energy(tones, "db20", 4, order=order).argmax(axis=1).tolist() == list(range(16))


def test_packet_energy_handles_zero_signal_and_rejects_invalid_level():
    assert not packet_energy(np.zeros(64), "db3", 3).any()
    for level in 0, 40:
        with pytest.raises(ValueError, match="level"):
            packet_energy(make_noise(64), "db3", level)
