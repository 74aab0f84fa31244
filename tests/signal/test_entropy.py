import antropy
import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st

from vibrolab.signal import sample_entropy


def compute_reference_entropy(x, m, r):
    templates = np.lib.stride_tricks.sliding_window_view(x, m + 1)
    distances = abs(templates[:, None] - templates)[np.triu_indices(len(templates), 1)]
    n_longer_matches = (distances.max(axis=1) < r * x.std()).sum()
    n_matches = (distances[:, :m].max(axis=1) < r * x.std()).sum()
    return np.log(n_matches / n_longer_matches if n_longer_matches else len(distances))


@pytest.mark.parametrize(("n", "m"), [(512, 2), (2048, 2), (2048, 3), (20_000, 2)])
def test_sample_entropy_matches_antropy(n, m):
    x = make_noise(n) + np.sin(np.arange(n) / 7)
    assert sample_entropy(x, m) == pytest.approx(antropy.sample_entropy(x, m), rel=1e-12)


@given(
    n=st.integers(8, 150),
    m=st.integers(1, 5),
    r=st.sampled_from([0.05, 0.2, 1.1, 9]),
    distort=st.sampled_from([np.asarray, np.round, lambda x: x.clip(-0.3, 0.3)]),
)
def test_sample_entropy_matches_definition_on_raw_rounded_and_clipped_input(n, m, r, distort):
    x = distort(make_noise(n, seed=n))
    assert sample_entropy(x, m, r) == pytest.approx(compute_reference_entropy(x, m, r), abs=1e-12)


@pytest.mark.parametrize("n_samples", [2**16 - 1, 2**16])
def test_match_counts_do_not_overflow_at_the_16_bit_rank_limit(n_samples):
    """Every pair of templates matches, and only those that end on the outlier then differ."""
    x = np.zeros(n_samples)
    x[-1] = 1
    n_templates = n_samples - 2
    assert sample_entropy(x) == pytest.approx(np.log(n_templates / (n_templates - 2)), rel=1e-9)


def test_sample_entropy_of_gaussian_noise_matches_closed_form():
    from scipy.special import erf

    assert sample_entropy(make_noise(20_000)) == pytest.approx(-np.log(erf(0.2 / 2)), abs=0.01)


def test_sample_entropy_handles_constant_unmatched_and_short_input():
    assert sample_entropy(np.full(50, 0.1)) == 0
    assert sample_entropy(2.0 ** np.arange(8), r=1e-3) == pytest.approx(np.log(6 * 5 / 2))
    with pytest.raises(ValueError, match="needs 4 samples"):
        sample_entropy([1, 2, 3])


def test_sample_entropy_accepts_batched_scaled_and_read_only_input():
    x = make_noise(3, 50, 300)
    x.flags.writeable = False
    assert sample_entropy(x)[2, 41] == sample_entropy(x[2, 41]) == sample_entropy(1e-200 * x[2, 41])
