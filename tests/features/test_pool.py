import numpy as np
import pytest
from helpers import make_noise, make_tone

from vibrolab.datasets import load_cwru, simulate_bearing
from vibrolab.features import EnvelopeFeatures, PacketFeatures, StatisticalFeatures, extract
from vibrolab.recordings import Recording, segment

PUBLISHED_ENERGY_PERCENT = {
    97: "24.89 7.24 11.38 45.39 0.10 1.03 1.63 7.62 0.01 0.01 0.04 0.08 0.04 0.10 0.02 0.35",
    105: "0.73 3.67 7.93 2.73 16.45 11.77 4.82 4.06 0.01 0.14 0.49 0.26 16.37 23.29 0.72 6.49",
}


def load_first_segment(file_id):
    x = load_cwru(file_id)["DE"]
    return [x[: len(x) // 15]]


@pytest.mark.real_data
def test_statistical_features_match_published_values():
    actual = StatisticalFeatures().transform(load_first_segment(97))[
        0, [0, 1, 2, 3, 4, 5, 8, 10, 11, 12]
    ]
    published = [0.073, 0.05, 2.846, -0.085, 0.52, 3.702, 1.246, 2.446, 9.399, 9.074]
    assert abs(np.trunc(1000 * actual) - np.round(1000 * np.array(published))).max() <= 1


@pytest.mark.real_data
@pytest.mark.parametrize("file_id", PUBLISHED_ENERGY_PERCENT)
def test_packet_features_match_published_values(file_id):
    actual = 100 * PacketFeatures(order="natural").transform(load_first_segment(file_id))[0]
    np.testing.assert_allclose(
        actual, np.array(PUBLISHED_ENERGY_PERCENT[file_id].split(), float), atol=0.0101
    )


@pytest.mark.parametrize("n", [100, 101])
def test_spectral_statistics_are_two_sided(n):
    x = make_noise(3, n) + 1
    amplitudes = abs(np.fft.fft(x))
    expected = (
        amplitudes.mean(axis=1),
        np.sqrt(np.mean(amplitudes**2, axis=1)),
        amplitudes.std(axis=1),
    )
    np.testing.assert_allclose(StatisticalFeatures().transform(x)[:, 10:].T, expected)


def test_envelope_feature_equals_window_rms():
    x = (1 + make_tone(215, 12000, 12000, 0.4)) * make_tone(4000, 12000, 12000)
    row = EnvelopeFeatures(12000, 1800).set_output(transform="pandas").fit_transform([x]).iloc[0]
    assert row["6205_outer_x2"] == pytest.approx(0.4 / np.sqrt(7))  # bins 212 to 218
    assert row.drop("6205_outer_x2").max() < 1e-9


def test_envelope_windows_are_nonempty_for_short_segments():
    assert EnvelopeFeatures(12000, 1730).transform(make_noise(2, 480)).all()


def test_envelope_features_warn_on_default_fs_and_rpm():
    with pytest.warns(UserWarning, match="assuming fs=12000 and rpm=1797"):
        EnvelopeFeatures().transform(make_noise(2, 480))


def test_extract_uses_rpm_of_each_recording():
    segments = segment(
        [simulate_bearing("outer", rpm=rpm, duration=2) for rpm in (1800, 1200, 1500)], 12000
    )
    table = extract(EnvelopeFeatures(), segments)
    assert set(table.idxmax(axis=1)) == {"acceleration_6205_outer_x1"}
    np.testing.assert_allclose(
        table.iloc[2:4], EnvelopeFeatures(12000, 1200).transform(segments.X[2:4])
    )
    with pytest.raises(ValueError, match="untagged has no rpm"):
        extract(EnvelopeFeatures(), segment([Recording(make_noise(99), 100, name="untagged")], 50))
