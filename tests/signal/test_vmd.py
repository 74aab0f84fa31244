import numpy as np
import pytest
from helpers import compute_relative_error, make_noise, make_tone, measure_peak_memory_mb
from hypothesis import given
from hypothesis import strategies as st
from vmdpy import VMD

from vibrolab.datasets import load_pronostia
from vibrolab.signal import choose_n_modes, kurtosis, vmd


def make_mixture(n, seed=0):
    tones = make_tone(30, 1000, n) + make_tone(170, 1000, n, 0.5) + make_tone(390, 1000, n, 0.3)
    return tones + 0.05 * make_noise(n, seed=seed)


def run_vmdpy(x, n_modes, tau=0, dc=False, init=1):
    modes, _, centers = VMD(x, 2000, tau, n_modes, dc, init, 1e-9)
    ascending = np.argsort(centers[-1])
    return modes[ascending], centers[-1, ascending], len(centers) - 1


@pytest.mark.parametrize(
    ("options", "vmdpy_options"),
    [
        ({}, {}),
        ({"tau": 0.1}, {"tau": 0.1}),
        ({"dc": True}, {"dc": True}),
        ({"init": "zero"}, {"init": 0}),
    ],
)
def test_vmd_matches_vmdpy_at_equal_iteration_count(options, vmdpy_options):
    x = make_mixture(2560)
    modes, centers, n_iter = run_vmdpy(x, 3, **vmdpy_options)
    result = vmd(x, 3, tol=0, max_iter=n_iter, **options)
    assert compute_relative_error(result.modes, modes) < 1e-3
    np.testing.assert_allclose(result.centers, centers, atol=1e-9)


@pytest.mark.real_data
def test_vmd_defaults_match_vmdpy_on_real_snapshots():
    for x in load_pronostia("Bearing3_1")["horizontal"][::128]:
        expected, alternating = run_vmdpy(x, 5)[0], (-1.0) ** np.arange(x.size)
        # A mirrored signal has nothing at fs / 2, but vmdpy copies the adjacent bin there.
        difference = vmd(x, 5).modes - expected
        difference -= np.outer(difference @ alternating / x.size, alternating)
        assert np.linalg.norm(difference) < 1e-3 * np.linalg.norm(expected)


@given(n=st.integers(1, 400), n_modes=st.integers(1, 6), seed=st.integers(0, 99))
def test_vmd_preserves_length_and_sorts_centers(n, n_modes, seed):
    result = vmd(make_noise(n, seed=seed), n_modes, init="random", random_state=seed)
    assert result.modes.shape == (n_modes, n)
    assert np.isfinite(result.modes).all()
    assert (np.diff(result.centers) >= 0).all()


def test_vmd_recovers_tones_and_centers_in_hz_at_odd_length():
    result = vmd(make_mixture(2001), 3, fs=1000, init=[400, 20, 200])
    np.testing.assert_allclose(result.centers, [30, 170, 390], atol=0.5)
    assert compute_relative_error(result.modes[1], make_tone(170, 1000, 2001, 0.5)) < 0.1
    assert result.converged


def test_vmd_sorts_modes_with_centers():
    x = (
        make_tone(400, 1000, 1000)
        + make_tone(50, 1000, 1000, 0.5)
        + make_tone(200, 1000, 1000, 0.5)
    )
    modes, _, centers = VMD(x, 20, 0, 3, False, 0, 1e-9)
    assert (np.diff(centers[-1]) < 0).any()  # vmdpy's centres are unsorted
    result = vmd(x, 3, alpha=20, init="zero", tol=0, max_iter=len(centers) - 1)
    assert compute_relative_error(result.modes, modes[np.argsort(centers[-1])]) < 1e-3


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e6, 1e200])
def test_vmd_is_scale_equivariant(scale):
    unscaled, scaled = vmd(make_mixture(999), 4), vmd(scale * make_mixture(999), 4)
    np.testing.assert_allclose(scaled.modes / scale, unscaled.modes, atol=1e-10)
    np.testing.assert_allclose(scaled.centers, unscaled.centers, atol=1e-12)
    assert scaled.n_iter == unscaled.n_iter


def test_vmd_batch_matches_single_signal():
    batch = make_noise(3, 11, 1500)
    batched, single = vmd(batch, 3), vmd(batch[2, 7], 3)
    assert batched.modes.shape == (3, 11, 3, 1500)
    np.testing.assert_allclose(batched.modes[2, 7], single.modes, atol=1e-12)
    assert batched.n_iter[2, 7] == single.n_iter


def test_vmd_accepts_integer_and_read_only_input():
    counts = (1000 * make_mixture(500)).astype(np.int16)
    counts[7] = -32768
    read_only = counts.astype(float)
    read_only.flags.writeable = False
    np.testing.assert_array_equal(vmd(counts, 3).modes, vmd(read_only, 3).modes)


def test_vmd_returns_zero_modes_for_zero_signal():
    result = vmd(np.zeros(64), 3)
    assert not result.modes.any()
    assert result.converged
    assert np.isfinite(result.centers).all()


def test_vmd_positive_tau_enforces_reconstruction():
    x = make_mixture(800)
    assert (
        compute_relative_error(vmd(x, 3, tau=1, max_iter=5000, tol=1e-14).modes.sum(axis=0), x)
        < 1e-4
    )
    assert compute_relative_error(vmd(x, 3).modes.sum(axis=0), x) > 1e-2


def test_vmd_dc_mode_captures_offset():
    result = vmd(5 + make_tone(100, 1000, 1000), 2, dc=True)
    assert result.centers[0] == 0
    np.testing.assert_allclose(result.modes[0].mean(), 5, rtol=1e-3)


def test_vmd_reports_non_convergence_at_max_iter():
    result = vmd(make_noise(500), 4, max_iter=3)
    assert (result.n_iter, result.converged) == (3, False)


@pytest.mark.parametrize(("value", "description"), [(np.nan, "NaN"), (np.inf, "infinite")])
def test_vmd_error_gives_index_of_non_finite_sample(value, description):
    x = make_noise(3, 100)
    x[1, 42] = value
    with pytest.raises(ValueError, match=rf"x\[1, 42\] is {description}"):
        vmd(x, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"n_modes": 0},
        {"n_modes": 2.5},
        {"alpha": -1},
        {"tau": 4},
        {"tol": np.nan},
        {"fs": 0},
        {"max_iter": 0},
        {"init": "best"},
        {"init": [0.1]},
        {"init": [0.1, 0.7]},
    ],
)
def test_vmd_error_names_invalid_option(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        vmd(make_noise(50), **{"n_modes": 2} | options)


@pytest.mark.parametrize("x", [[], 3.0, [1j, 2], np.ma.masked_equal([1, 2, 3], 2)])
def test_vmd_rejects_empty_scalar_complex_and_masked_input(x):
    with pytest.raises(ValueError, match=r"^x"):
        vmd(x, 2)


def test_choose_n_modes_maximizes_mode_kurtosis():
    x = make_mixture(2000)
    x[::250] += 4
    choice = choose_n_modes(x, [2, 4, 6])
    trimmed = choose_n_modes(x, [4], trim=50).kurtosis
    assert trimmed == pytest.approx(kurtosis(vmd(x, 4).modes[:, 50:-50]).max())
    expected = [kurtosis(run_vmdpy(x, k)[0]).max() for k in (2, 4, 6)]
    np.testing.assert_allclose(choice.kurtosis, expected, rtol=0.02)
    assert choice.n_modes == [2, 4, 6][np.argmax(choice.kurtosis)]


@pytest.mark.memory
def test_vmd_uses_under_1_gb_for_5_million_samples():
    code = "import numpy as np; from vibrolab.signal import vmd;"
    code += "vmd(np.random.default_rng(0).normal(size=5_000_000), 3, max_iter=20)"
    assert 150 < measure_peak_memory_mb(code) < 1000


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_vmd_float32_matches_float64_at_any_scale(scale):
    x = make_noise(3, 2000) + np.sin(0.3 * np.arange(2000))
    expected = vmd(x, 4).modes
    actual = vmd(scale * x, 4, dtype=np.float32).modes / scale
    assert 0 < compute_relative_error(actual, expected) < 1e-3


def test_vmd_rejects_unsupported_dtype():
    with pytest.raises(ValueError, match=r"dtype must be one of .*'float16'"):
        vmd(make_noise(100), 2, dtype=np.float16)
