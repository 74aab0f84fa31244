import numpy as np
import pytest
import pywt
from helpers import make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import detrend

from vibrolab.signal import clean, cut_responses, denoise, packet_signals


@given(n=st.integers(16, 200), level=st.integers(1, 3), band=st.integers(0, 7))
def test_packet_signals_match_pywavelets_reconstruction(n, level, band):
    x, band = make_noise(n), band % 2**level
    tree = pywt.WaveletPacket(x, "db2", maxlevel=level)
    for i, node in enumerate(tree.get_level(level, "freq")):
        node.data = node.data * (i == band)
    actual = packet_signals(x, "db2", level)[band]
    np.testing.assert_allclose(actual, tree.reconstruct(), atol=1e-12)


def test_denoise_removes_spikes_and_noise_and_preserves_sine():
    sine = make_tone(53, 5000, 1001)
    x = sine + 0.2 * make_noise(1001)
    x[[100, 700]] += 30
    assert np.std(denoise(x) - sine) < 0.1
    np.testing.assert_allclose(denoise([x, 1e-6 * x])[1], 1e-6 * denoise(x))
    assert not denoise(np.zeros(5)).any()


def test_clean_preserves_shock_and_removes_later_outlier():
    t = np.arange(4000)
    shock = np.exp(-t / 500) * make_noise(4000)
    np.testing.assert_allclose(clean(shock + 3 + 1e-4 * t), detrend(shock), atol=1e-9)
    shock[3000] = 1  # smaller than the shock's peaks
    assert abs(clean(shock)[3000]) < 0.02


def make_shocks(*start_times):
    t = np.arange(20_000) / 10_000
    envelope = sum((t >= start) * np.exp(-abs(t - start) / 0.1) for start in start_times)
    return envelope * np.sin(2 * np.pi * 1000 * t)


def test_cut_responses_ends_segment_at_10_percent_of_peak_energy():
    (segment,) = cut_responses(make_shocks(0.5), 10_000, [0.5], smoothing=0.002)
    assert segment.start == 5000
    assert segment.stop == pytest.approx(5000 + 1000 * np.log(10) / 2, abs=20)


@pytest.mark.parametrize(
    ("second_time_s", "expected_starts"),
    [(0.54, [5000]), (0.58, [5000, 5800]), (1.2, [5000, 12000])],
)
def test_cut_responses_merges_only_above_50_percent_overlap(second_time_s, expected_starts):
    x = make_shocks(0.5, second_time_s)
    segments = cut_responses(x, 10_000, [second_time_s, 0.5], smoothing=0.002)
    assert [segment.start for segment in segments] == expected_starts
    assert segments[-1].stop > 10_000 * second_time_s


def test_cut_responses_rejects_out_of_range_command():
    with pytest.raises(ValueError, match="commands must lie within x"):
        cut_responses(make_shocks(0.5), 10_000, [2.5])
