import numpy as np
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st

from vibrolab.evaluation import first_alarm, three_sigma_break


@given(seed=st.integers(0, 999), run=st.integers(1, 3), offset=st.sampled_from([0, 1e7]))
def test_three_sigma_break_matches_definition(seed, run, offset):
    x = offset + make_noise(120, seed=seed) + np.linspace(0, 1, 120) ** 8 * (seed % 10)
    breaks = [
        n
        for n in range(10, 121 - run)
        if (x[n : n + run] > x[:n].mean() + 3 * x[:n].std(ddof=1)).all()
    ]
    assert three_sigma_break(x, run=run, start=10) == (breaks[0] if breaks else None)


def test_alarm_rules_return_none_for_constant_or_short_series():
    assert three_sigma_break(np.full(100, 0.1)) is None
    assert three_sigma_break([1.0]) is None
    assert first_alarm([9, 9], 1) is None


def test_first_alarm_ignores_values_before_start():
    assert first_alarm([9, 9, 0, 9, 9], 1, run=2, start=1) == 3
