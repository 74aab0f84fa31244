from dataclasses import replace

import numpy as np
import pytest

from vibrolab.datasets import simulate_life
from vibrolab.studies import esnpe


@pytest.mark.real_data
def test_esnpe_onset_is_near_published_onset():
    table = esnpe.reproduce().set_index("quantity")
    assert table.loc["onset, ESNPE (s)", "data"] == "real"
    assert abs(table.loc["onset, ESNPE (s)", "ours"] - 8200) <= 600
    assert table.loc["selection span, snapshots", "ours"] == 1220
    assert table.loc["onset, RMS (s)", "ours"] > 12000
    # Bearing1_3 is the same life, with 50 more snapshots before and 573 after.
    rms_alarm_s = 23750 * table.loc["Bearing1_3, fraction of life at the alarm, RMS", "ours"]
    assert rms_alarm_s == pytest.approx(table.loc["onset, RMS (s)", "ours"] + 500, rel=0.05)
    assert table.loc["twelve simulated lives, RMS, median delay (s)", "data"] == "simulated"


def test_only_causal_index_is_independent_of_later_snapshots():
    life = simulate_life(260, onset=0.7, seed=3)
    full = esnpe.Tracker(life, n_healthy=80)
    truncated = esnpe.Tracker(life.between(0, 1150), n_healthy=80)
    np.testing.assert_allclose(
        truncated.index("causal ESNPE").values, full.index("causal ESNPE").values[:115]
    )
    assert not np.allclose(truncated.index("ESNPE").values, full.index("ESNPE").values[:115])


@pytest.mark.study
@pytest.mark.parametrize("method", esnpe.METHODS)
def test_index_detects_severe_damage_at_any_scale(method):
    life = simulate_life(200, onset=0.6, seed=1)
    index = esnpe.Tracker(life, n_healthy=100).index(method)
    assert index.values[-20:].min() > 2
    scaled = esnpe.Tracker(replace(life, snapshots=1e3 * life.snapshots), n_healthy=100)
    assert scaled.index(method).alarm == index.alarm
