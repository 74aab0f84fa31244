"""Physics-based features: the prominence of each fault's harmonic series in the envelope."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from vibrolab._arrays import Floats, check_count, check_fraction
from vibrolab.features._operating_point import SpeedDependentTransformer
from vibrolab.signal import (
    BEARINGS,
    Family,
    FaultOrders,
    OrderSpectra,
    list_orders_by_slip,
    measure_haystack,
    order_spectra,
)

_PREWHITEN_BY_VARIANT = {"raw": False, "whitened": True}
_POOLINGS = ("best_band", "all_bands")
_SCORE_NAMES = (
    *("inner", "outer", "ball", "cage", "shaft", "inner_sidebands", "ball_sidebands"),
    *("race", "any", "ball_swell", "ball_hump"),
)
_MIN_ORDER = 0.9  # below the shaft order, the envelope is dominated by drift
_MAX_ORDER_FACTOR = 1.4  # times the highest order, so that its noise floor is known on both sides


@dataclass(eq=False, repr=False, kw_only=True)
class SignatureFeatures(SpeedDependentTransformer):
    """The prominence of each part's harmonic series in the envelope spectrum.

    A series' score is the mean of ``log(1 + prominence)`` over its spectral peaks, maximised over
    slip; see :func:`vibrolab.signal.score_family`. The series are the harmonics of ``inner``,
    ``outer``, ``ball``, ``cage`` and ``shaft``, and the sidebands of ``inner`` (spaced by the shaft
    order) and of ``ball`` (spaced by the cage order). ``race`` is the higher of inner and outer,
    and ``any`` is the most prominent peak. A ball defect has two more indicators: ``ball_swell``,
    the modulation depth at the cage frequency, and ``ball_hump``, the haystack (raised noise floor)
    around the ball frequency. Each is scored in its best band and averaged over all bands, with and
    without pre-whitening: 44 features per channel.

    They are invariant to the signal's scale, its sampling rate and the machine's speed. They grow
    with the number of shaft revolutions in a segment, so keep that similar; 30 is sufficient.

    Parameters
    ----------
    fs : float, optional
        Sampling rate in Hz; by default the CWRU rig's, with a warning.
    rpm : float, optional
        Shaft speed; by default the CWRU rig's at no load, with a warning. :func:`extract` sets
        ``fs`` and ``rpm`` for each recording.
    orders : FaultOrders, optional
        The bearing next to the sensor; by default a 6205.
    harmonics : int
        Multiples of each fault frequency in a harmonic series.
    slip : float
        Maximum relative deviation of the actual fault frequencies from the nominal ones.
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Chapter 11.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> X = simulate_bearing("outer", rpm=900, fs=20000, duration=2).samples
    >>> row = SignatureFeatures(20000, 900).set_output(transform="pandas").fit_transform(X).iloc[0]
    >>> print(row["raw_outer_best_band"] > 1.5 * row["raw_inner_best_band"])
    True
    """

    orders: FaultOrders | None = None
    harmonics: int = 3
    slip: float = 0.01

    def _build_families(self) -> list[Family]:
        inner, outer, ball, cage = BEARINGS["6205"] if self.orders is None else self.orders
        harmonics = check_count(self.harmonics, "harmonics")
        slip = check_fraction(self.slip, "slip")
        return [
            Family("inner", inner, harmonics, sidebands=1, slip=slip),
            Family("outer", outer, harmonics, slip=slip),
            Family("ball", ball, harmonics, sidebands=cage, slip=slip),
            Family("cage", cage, harmonics, slip=slip),
            Family("shaft", 1, harmonics, slip=slip),
        ]

    def _list_feature_names(self) -> list[str]:
        combinations = product(_PREWHITEN_BY_VARIANT, _SCORE_NAMES, _POOLINGS)
        return ["_".join(parts) for parts in combinations]

    def _compute_scores(
        self, spectra: OrderSpectra, orders_by_family: dict[Family, Floats]
    ) -> dict[str, Floats]:
        """Each score, with a row for each band and a column for each slip."""
        scores: dict[str, Floats] = {}
        for family, orders in orders_by_family.items():
            log_prominence = np.log1p(spectra.at(spectra.prominence, orders))
            scores[family.name] = log_prominence[:, :, 0].mean(axis=-1)
            if family.sidebands:
                scores[f"{family.name}_sidebands"] = log_prominence[:, :, 1:].mean(axis=(-1, -2))
            if family.name == "cage":
                cage_orders = orders[:, 0, :2]
                max_order = _MAX_ORDER_FACTOR * float(cage_orders.max()) + spectra.resolution
                _, depth = spectra.truncate(max_order).around(cage_orders)
                scores["ball_swell"] = depth.max(axis=-1)
            if family.name == "ball":
                scores["ball_hump"] = np.log1p(measure_haystack(spectra, family.order)[0])[:, None]
        scores["race"] = np.maximum(scores["inner"], scores["outer"])
        scores["any"] = np.where(spectra.orders > _MIN_ORDER, np.log1p(spectra.prominence), 0)
        return scores

    def _compute_features(self, signals: Floats) -> Floats:
        fs, rpm = self._resolve_fs_and_rpm()
        families = self._build_families()
        max_order = _MAX_ORDER_FACTOR * max(float(family.lines().max()) for family in families)
        orders_by_family = {family: list_orders_by_slip(family) for family in families}
        rows = []
        for x in signals:
            row = []
            for prewhiten in _PREWHITEN_BY_VARIANT.values():
                spectra = order_spectra(x, fs, rpm, prewhiten=prewhiten, max_order=max_order)
                scores = self._compute_scores(spectra, orders_by_family)
                for name in _SCORE_NAMES:
                    row += [scores[name].max(), scores[name].mean(axis=0).max()]
            rows.append(row)
        return np.array(rows, float)
