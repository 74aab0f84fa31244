import numpy as np
import pytest
from helpers import make_noise, make_tone
from hypothesis import given
from hypothesis import strategies as st

from vibrolab.recordings import Recording, segment


@given(length=st.integers(1, 50), step=st.integers(1, 60))
def test_segments_match_source_samples_at_starts(length, step):
    sources = {
        name: Recording(make_noise(2, n), 100, ("a", "b"), 60, name, "B" + name, name)
        for name, n in [("x", 120), ("y", 57)]
    }
    segments = segment(sources.values(), length, step=step, channels=["b"])
    assert len(segments) == (120 - length) // step + (57 - length) // step + 2
    for samples, name, start in zip(segments.X, segments.recordings, segments.starts, strict=True):
        np.testing.assert_array_equal(samples[0], sources[name]["b"][start : start + length])
    assert list(segments.bearings) == ["B" + label for label in segments.labels]


def test_segment_requires_fs_for_mixed_rates():
    high_rate = Recording(make_tone(1000, 48000, 48000) + make_tone(11000, 48000, 48000), 48000)
    low_rate = Recording(make_tone(1000, 12000, 12000), 12000)
    with pytest.raises(ValueError, match=r"mix sampling rates \(12000, 48000 Hz\)"):
        segment([high_rate, low_rate], 3000)
    X = segment([high_rate, low_rate], 3000, fs=12000).X
    np.testing.assert_allclose(X[1], X[5], atol=1e-3)  # 11 kHz would alias to 1 kHz


def test_errors_include_recording_name():
    recording = Recording(make_noise(2, 10), 100, ("DE", "FE"), name="97")
    with pytest.raises(KeyError, match="97 has no channel 'BA'; it has DE, FE"):
        recording["BA"]
    with pytest.raises(ValueError, match="97 has 10 samples"):
        segment([recording], 11)
    with pytest.raises(ValueError, match="one unique name per channel"):
        Recording(make_noise(10, 2), 100, ("DE", "FE"))
