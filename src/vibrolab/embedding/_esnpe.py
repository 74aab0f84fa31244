"""Embedding-selection NPE (Tong, Hu, Jia and Xu, 2019)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.preprocessing import StandardScaler

from vibrolab._arrays import Floats, as_signal, check_count, safe_divide
from vibrolab.embedding._npe import NPE
from vibrolab.embedding._projection import LinearEmbedding

_DEFAULT_HEALTHY_FRACTION = 0.4  # of the training rows; used if n_healthy is None


def trend(series: ArrayLike) -> Floats:
    """The absolute Spearman correlation with time of each column: 1 if monotonic, 0 if constant.

    Returns
    -------
    ndarray of shape (n_columns,)

    References
    ----------
    Tong, Hu, Jia and Xu (2019); chapter 5.

    Examples
    --------
    >>> trend([[1, 5], [4, 5], [9, 5], [16, 5]])
    array([1., 0.])
    """
    ranks = rankdata(as_signal(series, "series"), axis=0)
    mean_rank = (len(ranks) + 1) / 2
    time = np.arange(1, len(ranks) + 1) - mean_rank
    ranks = ranks - mean_rank
    correlations = safe_divide(
        np.abs(time @ ranks), np.sqrt((time @ time) * (ranks**2).sum(axis=0))
    )
    return correlations[()]  # a scalar for a 1-D series


def _count_before_largest_drop(sorted_trends: Floats) -> int:
    """The paper keeps at least two embeddings and drops at least one, so it needs three or more."""
    if len(sorted_trends) < 3:
        return len(sorted_trends)
    drops = sorted_trends[:-1] - sorted_trends[1:]
    return 2 + int(drops[1:].argmax())


class ESNPE(LinearEmbedding):
    """Learn NPE on a machine's initial healthy data, and select the embeddings with a trend.

    Fit it on rows in time order. All of them are the *selection span*, over which each embedding's
    trend is measured; the first ``n_healthy`` are the *healthy span*, on which the features are
    standardised and NPE is learned. The output has mean 0 and variance 1 on the healthy span.

    Selection uses every row passed to ``fit``, so an alarm inside that span has look-ahead bias.

    Parameters
    ----------
    n_healthy : int or None
        Rows known to be healthy; None takes the first 40%, about the paper's fraction.
    n_neighbors : int
        Neighbours for NPE.
    n_components : int or None
        Keep this many embeddings, strongest trend first. None keeps those before the largest drop
        in trend, as the paper does: at least two, and not all.

    Attributes
    ----------
    trends_ : ndarray
        The trend of every NPE embedding, in NPE's order.
    selected_ : ndarray
        Indices of the selected embeddings, strongest trend first.
    components_ : ndarray of shape (n_selected, n_features)
        Their directions, for unscaled features.
    mean_ : ndarray of shape (n_features,)
        The healthy mean.

    References
    ----------
    Tong, Hu, Jia and Xu (2019); chapter 5.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> X[150:, 0] += np.linspace(0, 20, 150)
    >>> embedded = ESNPE(n_healthy=150).fit_transform(X)
    >>> print(np.linalg.norm(embedded[-1]) > 10)
    True
    """

    def __init__(
        self,
        n_healthy: int | None = None,
        *,
        n_neighbors: int = 10,
        n_components: int | None = None,
    ) -> None:
        self.n_healthy = n_healthy
        self.n_neighbors = n_neighbors
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the embeddings and select those with the strongest trend."""
        data, _ = self._validate_fit_input(X)
        default_n_healthy = max(2, round(_DEFAULT_HEALTHY_FRACTION * len(data)))
        n_healthy = default_n_healthy if self.n_healthy is None else self.n_healthy
        if check_count(n_healthy, "n_healthy", minimum=2) > len(data):
            raise ValueError(f"{n_healthy=} exceeds n_samples={len(data)}.")

        scaler = StandardScaler().set_output(transform="default").fit(data[:n_healthy])
        scaled = scaler.transform(data)
        npe = NPE(n_components=None, n_neighbors=self.n_neighbors).fit(scaled[:n_healthy])
        self.trends_ = trend(npe.transform(scaled))
        ranking = np.argsort(-self.trends_, kind="stable")
        n_selected = self.n_components or _count_before_largest_drop(self.trends_[ranking])
        self.selected_ = ranking[:n_selected]
        self.mean_ = scaler.mean_
        # Dividing by the scale folds the standardisation in, so transform takes raw features.
        self.components_ = npe.components_[self.selected_] / scaler.scale_
        return self
