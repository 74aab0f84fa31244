"""Mean impact values: the sensitivity of a fitted model's output to each feature."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import check_X_y

from vibrolab._arrays import Floats, check_positive, map_blocks


def mean_impact_values(
    X: ArrayLike, y: ArrayLike, regressor: BaseEstimator | None = None, *, step: float = 0.1
) -> Floats:
    """Fit a regressor to the one-hot classes, and perturb each feature up and down.

    A feature's value is the mean change of each output, summed over the outputs by magnitude:
    what one class gains another loses, so the signed changes would cancel.

    ``MIV_f = sum over c of abs(mean(g_c(x + delta_f) - g_c(x - delta_f)))``, for the regressor g.

    Parameters
    ----------
    X : array_like of shape (n_samples, n_features)
        Features.
    y : array_like of shape (n_samples,)
        Classes.
    regressor : estimator, optional
        Any scikit-learn regressor. The default is ridge regression on standardised features;
        the paper's network is :class:`LevenbergMarquardtRegressor`.
    step : float
        The perturbation, as a fraction of the feature's mean.

    Returns
    -------
    ndarray of shape (n_features,)

    References
    ----------
    doi:10.3791/70568; chapter 7.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(size=(300, 3))
    >>> print(mean_impact_values(X, X[:, 2] > 0.5).argmax())
    2
    """
    data, labels = check_X_y(X, y, dtype=np.float64)
    model = make_pipeline(StandardScaler(), Ridge()) if regressor is None else clone(regressor)
    last_step = model[-1] if isinstance(model, Pipeline) else model
    if not get_tags(last_step).target_tags.multi_output:
        model = MultiOutputRegressor(model)  # single-output regressor: one clone per class
    model.fit(data, (labels[:, None] == np.unique(labels)).astype(float))
    deltas = np.diag(check_positive(step, "step") * data.mean(axis=0))

    def predict_mean(shifts: Floats) -> Floats:
        """The mean of each output, with each of ``shifts`` in turn added to every sample."""
        shifted = data + shifts[:, None]
        outputs = model.predict(shifted.reshape(-1, data.shape[1]))
        return np.reshape(outputs, (len(shifts), len(data), -1)).mean(axis=1)

    def compute_changes(block: slice) -> Floats:
        return predict_mean(deltas[block]) - predict_mean(-deltas[block])

    changes = map_blocks(compute_changes, len(deltas), data.size, n_jobs=1)
    return np.abs(np.concatenate(changes)).sum(axis=1)
