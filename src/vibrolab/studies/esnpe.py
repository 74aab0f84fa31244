"""Tong, Hu, Jia and Xu (2019): VMD, ESNPE and SVDD on PRONOSTIA's Bearing1_3.

Times use the paper's time axis as we reconstruct it: it skips the first 50 files, so its 10 s is
file 51. Add 500 s for the time since the test began.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vibrolab._arrays import Floats, check_choice, check_count, map_blocks
from vibrolab.datasets import BOOK_BEARINGS, pronostia_or_simulated, simulate_life
from vibrolab.embedding import ESNPE, NPE, trend
from vibrolab.evaluation import first_alarm, three_sigma_break
from vibrolab.features import VMDFeatures
from vibrolab.models import SVDD
from vibrolab.recordings import Life
from vibrolab.signal import Spectrum, choose_n_modes, envelope_spectrum, kurtosis, rms, vmd
from vibrolab.studies._table import Row, build_table

METHODS = ("ESNPE", "causal ESNPE", "PCA", "NPE", "all features", "RMS")
PAPER_ONSET = 8200
PAPER_PEAKS = {8200: 170, 14260: 215, 16770: None}  # envelope peak in Hz by time, where published
_START_TIME_S, _END_TIME_S = 500.0, 18020.0  # the paper's 1752 snapshots are files 51 to 1802
_REFIT_INTERVAL = 10  # snapshots between refits of "causal ESNPE"


def load() -> Life:
    """The 1752 snapshots that the paper analyses, on its time axis; simulated if absent.

    Examples
    --------
    >>> load().times[[0, -1]].tolist()
    [10.0, 17520.0]
    """
    life = pronostia_or_simulated("Bearing1_3").between(_START_TIME_S + 1, _END_TIME_S)
    onset = life.onset and life.onset - _START_TIME_S
    return replace(life, times=life.times - _START_TIME_S, onset=onset)


def toy_process(seed: int = 0) -> Floats:
    """The paper's simulated example: 300 points on a noisy curve; the third feature then drifts.

    Examples
    --------
    >>> toy_process().shape
    (300, 3)
    """
    rng = np.random.default_rng(seed)
    s = rng.uniform(0.01, 2, 300)
    X = np.column_stack([s, s**2 - 3 * s, -(s**3) + 3 * s**2]) + rng.normal(0, 0.1, (300, 3))
    X[150:, 2] += np.exp(0.01 * np.arange(1, 151))
    return X


@dataclass(frozen=True, eq=False)
class HealthIndex:
    """One method's health index over a bearing's life, and its alarm time.

    Attributes
    ----------
    values : ndarray
        The index of each snapshot, in units of its threshold: above 1 is abnormal.
    alarm : float or None
        The start time of the first five consecutive abnormal snapshots after the healthy span.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_life
    >>> Tracker(simulate_life(100), n_healthy=40).index("RMS").values.shape
    (100,)
    """

    values: Floats
    alarm: float | None


class Tracker:
    """The paper's pipeline and its baselines, on the horizontal channel of one life.

    Parameters
    ----------
    life : Life
        Snapshots in time order.
    n_healthy : int
        The number of initial snapshots that are known to be healthy.
    n_modes : int
        VMD's K.

    Attributes
    ----------
    features : ndarray of shape (n_snapshots, 2 * n_modes + 8)
        The VMD features.
    rms : ndarray of shape (n_snapshots,)
        The raw signal's RMS.
    n_selection : int
        Snapshots up to and including the two whose RMS violates the 3 sigma rule, or all
        of them if it never does.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_life
    >>> life = simulate_life(200, run_in=0)
    >>> Tracker(life, n_healthy=80).index("ESNPE").alarm < life.times[-1]
    np.True_
    """

    def __init__(self, life: Life, *, n_healthy: int = 500, n_modes: int = 5) -> None:
        if check_count(n_healthy, "n_healthy", minimum=2) >= len(life):
            raise ValueError(f"{n_healthy=} must be below the life's {len(life)} snapshots.")
        self.life = life
        self.n_healthy = n_healthy
        self.features = VMDFeatures(n_modes).transform(life["horizontal"])
        self.rms = rms(life["horizontal"])
        violation_index = three_sigma_break(self.rms, start=n_healthy)
        self.n_selection = len(life) if violation_index is None else violation_index + 2

    def esnpe(self, n_neighbors: int = 10, until: int | None = None) -> ESNPE:
        """ESNPE fitted on the selection span, or on its first ``until`` snapshots."""
        features = self.features[: self.n_selection][:until]
        return ESNPE(self.n_healthy, n_neighbors=n_neighbors).fit(features)

    def _embed(self, method: str, n_neighbors: int) -> Floats:
        """Every baseline is standardised on the healthy span before and after, as ESNPE is."""
        if method == "ESNPE":
            return self.esnpe(n_neighbors).transform(self.features)
        n_embeddings = min(15, self.features.shape[1] - 1)
        reducers = {"PCA": PCA(0.85), "NPE": NPE(n_embeddings, n_neighbors=n_neighbors)}
        steps = StandardScaler(), reducers.get(method, "passthrough"), StandardScaler()
        return make_pipeline(*steps).fit(self.features[: self.n_healthy]).transform(self.features)

    def _compute_distance(self, embedded: Floats, svdd_params: dict[str, Any]) -> Floats:
        """Distances from the centre of an SVDD of the healthy span, in units of its radius."""
        svdd = SVDD(**svdd_params).fit(embedded[: self.n_healthy])
        return svdd.distance(embedded) / svdd.radius_

    def _compute_causal_index(self, n_neighbors: int, svdd_params: dict[str, Any]) -> Floats:
        """Refit ESNPE at regular intervals, and score only the snapshots after each refit."""
        values = np.empty(len(self.features))
        for n_seen in range(self.n_healthy, self.n_selection + _REFIT_INTERVAL, _REFIT_INTERVAL):
            embedded = self.esnpe(n_neighbors, until=n_seen).transform(self.features)
            start = 0 if n_seen == self.n_healthy else n_seen
            values[start:] = self._compute_distance(embedded, svdd_params)[start:]
        return values

    def index(self, method: str = "ESNPE", *, n_neighbors: int = 10, **params: Any) -> HealthIndex:
        """The health index of one of ``METHODS``. Further keywords go to :class:`SVDD`.

        The threshold of "RMS" is its healthy mean plus three standard deviations.
        """
        if check_choice(method, "method", METHODS) == "RMS":
            healthy = self.rms[: self.n_healthy]
            values: Floats = self.rms / (healthy.mean() + 3 * healthy.std(ddof=1))
        elif method == "causal ESNPE":
            values = self._compute_causal_index(n_neighbors, params)
        else:
            values = self._compute_distance(self._embed(method, n_neighbors), params)
        alarm = first_alarm(values, 1, start=self.n_healthy)
        return HealthIndex(values, None if alarm is None else float(self.life.times[alarm]))


def confirm(life: Life, time: float, n_modes: int = 5) -> Spectrum:
    """The envelope spectrum of the IMF with the highest kurtosis, in the snapshot at ``time``.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_life
    >>> print(confirm(simulate_life(100), time=900).peak(100, 250))  # the outer race: 168.3 Hz
    170.0
    """
    return _demodulate_modes(life.at(time)["horizontal"], life.fs, n_modes)


def _demodulate_modes(x: Floats, fs: float, n_modes: int) -> Spectrum:
    """The envelope spectrum of the IMF with the highest kurtosis, for each signal."""
    modes = vmd(x, n_modes, dtype=np.float32).modes
    indices = kurtosis(modes).argmax(axis=-1)
    selected = np.take_along_axis(modes, indices[..., None, None], axis=-2)
    return envelope_spectrum(selected[..., 0, :], fs)


def find_envelope_peaks(life: Life, low_hz: float, high_hz: float, n_modes: int = 5) -> Floats:
    """For every snapshot, the peak of :func:`confirm`'s spectrum from ``low_hz`` to ``high_hz``.

    Examples
    --------
    >>> print(find_envelope_peaks(simulate_life(100), 100, 250)[89])  # the outer race: 168.3 Hz
    170.0
    """
    snapshots = life["horizontal"]

    def find_peaks(block: slice) -> Floats:
        return _demodulate_modes(snapshots[block], life.fs, n_modes).peak(low_hz, high_hz)

    return np.concatenate(map_blocks(find_peaks, *snapshots.shape))


def compare(tracker: Tracker) -> pd.DataFrame:
    """The published results beside those of ``tracker``, whose life must be :func:`load`'s.

    Examples
    --------
    >>> compare(Tracker(load())).columns.tolist()
    ['quantity', 'paper', 'ours', 'data']
    """
    life = tracker.life
    selected = np.sort(tracker.esnpe().selected_) + 1
    rows: list[Row] = [
        ("snapshots", 1752, len(life)),
        ("K by kurtosis at 15000 s", 5, choose_n_modes(life.at(15000)["horizontal"]).n_modes),
        ("features", 18, tracker.features.shape[1]),
        ("selection span, snapshots", 1220, tracker.n_selection),
        ("embeddings kept", "3, 4, 5", ", ".join(map(str, selected))),
    ]
    for method in METHODS:
        published = PAPER_ONSET if method == "ESNPE" else None
        rows.append((f"onset, {method} (s)", published, tracker.index(method).alarm))
    if life.onset is not None:
        rows.append(("true onset of the simulated life (s)", None, life.onset))
    for time, published in PAPER_PEAKS.items():
        quantity = f"envelope peak within 100-300 Hz at {time} s (Hz)"
        rows.append((quantity, published, confirm(life, time).peak(100, 300)))
    return build_table(rows, simulated=life.simulated)


def _tabulate_life(name: str) -> pd.DataFrame:
    """Each method's alarm on a whole life, with its first quarter as the healthy span."""
    life = pronostia_or_simulated(name)
    tracker = Tracker(life, n_healthy=len(life) // 4)
    rows: list[Row] = []
    for method in METHODS:
        alarm = tracker.index(method).alarm
        fraction = None if alarm is None else alarm / life.times[-1]
        rows.append((f"{name}, fraction of life at the alarm, {method}", None, fraction))
    return build_table(rows, simulated=life.simulated)


def measure_delays(n_lives: int = 12) -> pd.DataFrame:
    """Seconds from the true onset to each method's alarm, with a row for each simulated life.

    A negative delay is a false alarm, and an infinite one is a missed fault.

    Examples
    --------
    >>> measure_delays(1).shape
    (1, 6)
    """
    rows = []
    for seed in range(n_lives):
        life = simulate_life(400, onset=0.6, seed=seed)
        tracker = Tracker(life, n_healthy=120)
        alarms = np.array([tracker.index(method).alarm or np.inf for method in METHODS])
        rows.append(alarms - life.onset)
    return pd.DataFrame(rows, columns=METHODS)


def reproduce(*, quick: bool = False) -> pd.DataFrame:
    """Rerun the paper: the bearing's life, then the toy process.

    Unless ``quick``, it adds three whole lives, and twelve simulated ones with a known onset.

    Examples
    --------
    >>> reproduce(quick=True).set_index("quantity").loc["onset, ESNPE (s)", "paper"]
    8200
    """
    toy = toy_process()
    trends = trend(NPE(3).fit(toy[:150]).transform(toy))
    rows: list[Row] = []
    for number, value in enumerate(trends, 1):
        rows.append((f"toy process, trend of embedding {number}", None, value))
    tables = [compare(Tracker(load()))]
    if not quick:
        tables += map(_tabulate_life, BOOK_BEARINGS)
        for method, delays in measure_delays().items():
            prefix = f"twelve simulated lives, {method}"
            rows.append((f"{prefix}, false alarms", None, (delays < 0).sum()))
            rows.append((f"{prefix}, median delay (s)", None, delays[delays >= 0].median()))
    return pd.concat([*tables, build_table(rows, simulated=True)], ignore_index=True)
