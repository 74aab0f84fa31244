"""The cross-validated score of a Gaussian SVM, for many nearly equal subsets at once."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC

from vibrolab._arrays import Floats, Ints, map_blocks
from vibrolab._kernel import kernel
from vibrolab._nearest import compute_squared_distances, compute_vote_fractions
from vibrolab.selection._criteria import (
    CrossValidation,
    get_pipeline_steps,
    supports_fast_path,
    toggle_feature,
)
from vibrolab.selection._fast.smo import compute_decision_values

_MAX_ROWS = 1500  # above this, libsvm can be faster: it computes only the rows of K that it needs
_KEY_PRECISION = 1e-10  # times C * n_rows: the smallest tolerance that the sort keys resolve
_MIN_EXPONENT = -80.0  # below this, float32 results become subnormal and arithmetic is slow
# All other SVC parameters must have their default values.
_SUPPORTED_PARAMS = {"C", "gamma", "tol", "cache_size", "shrinking", "random_state"}


def is_supported(validation: CrossValidation) -> bool:
    """Whether :func:`score_candidates` gives the same scores as scikit-learn."""
    estimator, X, y, splits, _ = validation
    model = get_pipeline_steps(estimator)[-1]
    if type(model) is not SVC or not supports_fast_path(validation):
        return False
    defaults = SVC().get_params()
    if any(getattr(model, name) != defaults[name] for name in defaults.keys() - _SUPPORTED_PARAMS):
        return False
    clone(model).fit([[0], [1]], [0, 1])  # raises scikit-learn's error for an invalid parameter
    n_classes = len(np.unique(y))
    if n_classes < 2 or any(len(np.unique(y[train])) < n_classes for train, _ in splits):
        return False
    return len(X) <= _MAX_ROWS and _KEY_PRECISION * model.C * len(X) < model.tol


@kernel
def _compute_exponents(shared: Floats, x: Floats, gamma: float) -> Floats:
    """``-gamma * |a - b|**2``, from the ``shared`` squared distances and one more feature."""
    exponents = np.empty(shared.shape, np.float32)  # libsvm also stores its kernel as float32
    for i in range(shared.shape[0]):
        x_i = x[i]
        for j in range(shared.shape[1]):
            exponents[i, j] = max(-gamma * (shared[i, j] + (x_i - x[j]) ** 2), _MIN_EXPONENT)
    return exponents


def _compute_distances(columns: Floats, n_train: int) -> Floats:
    """Squared distances from each of the first ``n_train`` samples to every sample."""
    return compute_squared_distances(columns[:, :n_train].T.copy(), columns, np.ones(len(columns)))


def _resolve_gamma(gamma: float | str, training_columns: Floats) -> float:
    if gamma == "scale":
        return 1 / (len(training_columns) * float(training_columns.var()) or 1.0)
    return 1 / len(training_columns) if gamma == "auto" else float(gamma)


def _compute_auc(margins: Floats, y_true: Ints) -> float:
    """The probability that class 0's margin is above class 1's; a tie counts half."""
    differences = np.subtract.outer(margins[y_true == 0], margins[y_true == 1])
    return float(np.sign(differences).mean() + 1) / 2


def score_candidates(
    validation: CrossValidation,
    n_jobs: int,
    subset: Sequence[int],
    candidates: Sequence[int],
    add: bool,
) -> Floats:
    """An SVC's mean accuracy or AUC over the splits, with any scaler fitted per split.

    A step's subsets share all but one term of their squared distances, whose sum is computed once.
    """
    *scalers, model = get_pipeline_steps(validation.estimator)
    labels, classes = np.unique(validation.y, return_inverse=True)
    first_class, second_class = np.triu_indices(len(labels), 1)

    def score_fold(train: Ints, test: Ints) -> Floats:
        train = train[classes[train].argsort(kind="stable")]
        starts = np.append(0, np.bincount(classes[train]).cumsum())
        rows = validation.X[np.append(train, test)].astype(float)
        for scaler in scalers:
            rows = clone(scaler).fit(rows[: len(train)]).transform(rows)
        columns = np.array(np.transpose(rows), order="C")
        shared = _compute_distances(columns[list(subset) if add else []], len(train))

        def score_candidate(feature: int) -> float:
            features = list(toggle_feature(subset, feature))
            gamma = _resolve_gamma(model.gamma, columns[features, : len(train)])
            if add:
                K = _compute_exponents(shared, columns[feature], gamma)
            else:  # recomputed, since subtracting a large term causes catastrophic cancellation
                partial_sums = _compute_distances(columns[features[1:]], len(train))
                K = _compute_exponents(partial_sums, columns[features[0]], gamma)
            np.exp(K, out=K)
            margins = compute_decision_values(K, starts, float(model.C), float(model.tol))
            if validation.scoring == "roc_auc":
                return _compute_auc(margins[0], classes[test])
            votes = np.where(margins.T > 0, first_class, second_class)
            y_pred = compute_vote_fractions(votes, len(labels)).argmax(axis=1)
            return float(np.mean(y_pred == classes[test]))

        def score_block(block: slice) -> list[float]:
            return [score_candidate(feature) for feature in candidates[block]]

        return np.concatenate(map_blocks(score_block, len(candidates), shared.size, n_jobs))

    return np.mean([score_fold(train, test) for train, test in validation.splits], axis=0)
