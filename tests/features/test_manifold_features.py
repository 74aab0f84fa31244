import antropy
import numpy as np
import pytest
from helpers import make_noise, make_tone

from vibrolab.features import MultiscaleFeatures, TimeFrequencyFeatures
from vibrolab.signal import packet_signals


def test_spectral_moments_of_two_tones():
    x = make_tone(100, 1000, 1000, 3) + make_tone(300, 1000, 1000, 1)
    row = TimeFrequencyFeatures(1000).set_output(transform="pandas").fit_transform([x]).iloc[0]
    expected = [150, np.sqrt(30_000), np.sqrt(7500)]
    np.testing.assert_allclose(row[["centroid", "rms_frequency", "frequency_spread"]], expected)
    assert TimeFrequencyFeatures().transform(make_noise(2, 12, 64)).shape == (2, 192)


def test_multiscale_values_match_column_names():
    x = make_noise(1200)
    row = MultiscaleFeatures(fs=8000).set_output(transform="pandas").fit_transform([x]).iloc[0]
    interval = packet_signals(x, "db4", 3)[5, 400:800].copy()
    assert row["entropy_2500-3000Hz_2"] == pytest.approx(antropy.sample_entropy(interval))
    assert row.filter(like="energy").sum() == pytest.approx(1)


@pytest.mark.parametrize("transformer", [MultiscaleFeatures(), TimeFrequencyFeatures()])
@pytest.mark.parametrize("n", [5, 30, 900])
def test_features_are_finite_for_degenerate_segments(transformer, n):
    X = [
        np.zeros(n),
        np.full(n, 0.1),
        np.sign(make_noise(n)),
        np.where(np.arange(n) > n / 2, make_noise(n), 0),
        make_noise(n),
    ]
    assert np.isfinite(transformer.transform(X)).all()
