import numpy as np
import pytest
from helpers import load_other_rigs, make_noise, make_tone
from sklearn.metrics import roc_auc_score

from vibrolab import signal
from vibrolab.datasets import Resonance, simulate_bearing
from vibrolab.features import SignatureFeatures
from vibrolab.recordings import segment
from vibrolab.studies import unseen_bearing


def compute_signature(x, fs=12000, rpm=1800):
    return SignatureFeatures(fs, rpm).set_output(transform="pandas").fit_transform([x]).iloc[0]


@pytest.mark.parametrize("part", ["inner", "outer", "ball"])
@pytest.mark.parametrize("resonance_hz", [1200, 4500])
def test_faulty_part_scores_highest_for_any_resonance(part, resonance_hz):
    x = simulate_bearing(part, resonances=[Resonance(resonance_hz, 0.08)], duration=2).samples[0]
    scores = compute_signature(x)[[f"raw_{name}_best_band" for name in ("inner", "outer", "ball")]]
    assert scores.idxmax() == f"raw_{part}_best_band"


def test_signature_is_invariant_to_scale_fs_and_rpm():
    x = simulate_bearing("inner").samples[0]
    np.testing.assert_allclose(compute_signature(1e-8 * x + 1e-7), compute_signature(x), rtol=1e-4)
    np.testing.assert_allclose(
        compute_signature(x, fs=4000, rpm=600), compute_signature(x), rtol=1e-4
    )
    assert (
        np.mean(
            abs(
                compute_signature(signal.resample(x, 12000, 48000), fs=48000) / compute_signature(x)
                - 1
            )
        )
        < 0.06
    )


def test_order_spectra_measure_modulation_depth():
    x = (1 + make_tone(90, 12000, 12000, 0.2)) * make_tone(3000, 12000, 12000) + 1e-3 * make_noise(
        12000
    )
    spectra = signal.order_spectra(x, 12000, 1800)
    assert spectra.at(spectra.depth, 3)[spectra.rms.argmax()] == pytest.approx(0.4 / 1.02, rel=1e-2)
    assert spectra.rms.max() == pytest.approx(x.std(), rel=1e-2)


def test_kurtogram_matches_closed_forms_and_locates_resonance():
    for level in signal.kurtogram(make_noise(200_000), 1, depth=3).kurtosis:
        np.testing.assert_allclose(level, 0, atol=0.1)
    tone_kurtosis = signal.kurtogram(make_tone(1234.5, 12000, 9000), 12000).kurtosis[0][0]
    assert tone_kurtosis == pytest.approx(-1, abs=0.03)
    impacts = simulate_bearing("inner", resonances=[Resonance(4400)]).samples[0]
    x = impacts + make_tone(777.7, 12000, 12000, 3)
    low, high = signal.kurtogram(x, 12000).band
    assert 1000 < low < 4400 < high


def test_prewhiten_flattens_magnitude_and_preserves_phase():
    x = make_noise(501).cumsum()
    coefficients = np.fft.rfft(signal.prewhiten(x), norm="ortho")[1:]
    np.testing.assert_allclose(coefficients, np.exp(1j * np.angle(np.fft.rfft(x)[1:])), atol=1e-9)


@pytest.mark.study
def test_unseen_bearing_splits_separate_bearings_and_healthy_sensors():
    origin = unseen_bearing.load(1).origin
    assert origin["recording"].nunique() == 54
    for train, test in unseen_bearing.splits(origin, 10):
        partitions = origin.iloc[train], origin.iloc[test]
        assert not set(partitions[0]["bearing"]) & set(partitions[1]["bearing"])
        assert sorted(
            s.query("state == 'healthy'")["sensor"].drop_duplicates().item() for s in partitions
        ) == ["DE", "FE"]


@pytest.mark.real_data
def test_signature_auroc_exceeds_forest_baseline():
    results = unseen_bearing.reproduce(quick=True).set_index("quantity")["ours"]
    assert results["macro AUROC, signature"] >= 0.93
    assert 0.75 < results["macro AUROC, forest baseline"] < 0.9


@pytest.mark.real_data
def test_signature_model_generalises_from_cwru_to_other_rigs():
    """``pytest -s`` prints the figures in docs/results.md."""
    rigs, dataset, macro_auc = load_other_rigs(), unseen_bearing.load(), {}
    for method, features in unseen_bearing.FEATURES.items():
        model = unseen_bearing.PartDetectors(method).fit(dataset.describe(features), dataset.origin)
        y_true, scores = [], []
        for state, recording, rpm, orders in rigs:
            segments = segment([recording], int(recording.fs)).X[:, 0]
            scores += model.predict(features(segments, recording.fs, rpm, orders)).to_dict(
                "records"
            )
            y_true += [state] * len(segments)
        auc_by_part = {
            part: roc_auc_score(np.equal(y_true, part), [score[part] for score in scores])
            for part in ("inner", "outer")
        }
        print(method, len(y_true), auc_by_part)
        macro_auc[method] = np.mean(list(auc_by_part.values()))
    assert macro_auc["signature"] > max(0.95, macro_auc["forest baseline"])
