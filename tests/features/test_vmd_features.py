import numpy as np
import pytest
from helpers import make_noise
from scipy.signal import hilbert
from scipy.stats import kurtosis
from vmdpy import VMD

from vibrolab.features import VMDFeatures


def test_vmd_features_match_vmdpy_and_scipy():
    x = make_noise(1024) + np.sin(0.3 * np.arange(1024))
    modes, _, centers = VMD(x, 2000, 0, 3, False, 1, 1e-10)
    modes = modes[np.argsort(centers[-1])]
    row = VMDFeatures(3).set_output(transform="pandas").fit_transform([x]).iloc[0]
    assert len(row) == 2 * 3 + 8
    np.testing.assert_allclose(row[:3], (modes**2).sum(axis=1) / (modes**2).sum(), rtol=1e-3)
    np.testing.assert_allclose(row[3:6], np.linalg.svdvals(abs(hilbert(modes))), rtol=1e-3)
    assert row["kurtosis"] == pytest.approx(kurtosis(modes.sum(axis=0), fisher=False), rel=1e-3)


def test_feature_columns_are_grouped_by_channel():
    X = make_noise(70, 2, 600)
    transformer = VMDFeatures(2, channels=["DE", "FE"]).fit(X)
    np.testing.assert_allclose(transformer.transform(X)[:, 12:], VMDFeatures(2).transform(X[:, 1]))
    assert transformer.get_feature_names_out()[12] == "FE_energy_share_1"
    assert VMDFeatures(2).fit(X).get_feature_names_out()[12] == "ch2_energy_share_1"
    with pytest.raises(ValueError, match="names for 2 channels, but X has 1"):
        transformer.fit(X[:, 0])


def test_vmd_features_accept_zeros_and_reject_nan():
    assert not VMDFeatures().transform(np.zeros((2, 100))).any()
    X = make_noise(5, 2, 100)
    X[3, 1, 9] = np.nan
    with pytest.raises(ValueError, match=r"X\[3, 1, 9\] is NaN"):
        VMDFeatures().transform(X)
