"""Sequential minimal optimisation (SMO): training SVMs on a precomputed kernel matrix.

With ``beta = y * alpha``, the dual is to maximise ``y' beta - beta' K beta / 2``, where the betas
sum to 0 and each lies between 0 and ``y * C``. Each iteration optimises a working set of two rows,
which is selected as in scikit-learn's solver, libsvm.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from vibrolab._arrays import Floats, Ints
from vibrolab._kernel import kernel
from vibrolab.selection._fast.sort_keys import INFINITY_KEY, make_row_mask, pack_key

_MIN_CURVATURE = 1e-12  # libsvm's tau; the curvature between two identical rows is 0
_MAX_ITERATIONS = 10_000_000  # libsvm's limit for up to 100,000 rows


@kernel
def _solve_dual(
    K: Floats, y: Floats, C: float, tol: float, max_iter: int
) -> tuple[Floats, float, bool]:
    """Return ``(beta, intercept, converged)``, for labels of +1 and -1 and a unit diagonal of K."""
    n = len(y)
    beta = np.zeros(n)
    gradient = np.empty(n)  # of the dual, along each beta: y - K beta
    lower = np.empty(n)
    upper = np.empty(n)
    for t in range(n):
        gradient[t] = y[t]
        lower[t] = min(C * y[t], 0.0)
        upper[t] = max(C * y[t], 0.0)
    mask = make_row_mask(n)
    key_shift = 1 + C * n  # makes every gradient positive, as a sort key requires
    g_max, g_min = 1.0, -1.0
    for _ in range(max_iter):
        # Row i has the largest gradient among the rows whose beta can increase.
        max_key = 0
        min_key = INFINITY_KEY
        for t in range(n):
            key = pack_key(gradient[t] + key_shift, t, mask)
            max_key = max(max_key, key if beta[t] < upper[t] else 0)
            min_key = min(min_key, key if beta[t] > lower[t] else INFINITY_KEY)
        i = max_key & mask
        g_max = gradient[i]
        g_min = gradient[min_key & mask]
        if g_max - g_min < tol:
            break
        # Among the rows whose beta can decrease, row j gives the largest second-order gain.
        best_key = 0
        for t in range(n):
            gain = max(g_max - gradient[t], 0.0) ** 2 / max(2.0 - 2.0 * K[i, t], _MIN_CURVATURE)
            key = pack_key(gain, t, mask)
            best_key = max(best_key, key if beta[t] > lower[t] else 0)
        j = best_key & mask
        # Take the Newton step, clipped to the bounds of both betas.
        max_step_i = upper[i] - beta[i]
        max_step_j = beta[j] - lower[j]
        step = (g_max - gradient[j]) / max(2.0 - 2.0 * K[i, j], _MIN_CURVATURE)
        step = min(step, min(max_step_i, max_step_j))
        beta[i] = upper[i] if step == max_step_i else beta[i] + step
        beta[j] = lower[j] if step == max_step_j else beta[j] - step
        for t in range(n):
            gradient[t] -= step * (np.float64(K[i, t]) - K[j, t])
    # A row whose beta is between its bounds lies on the margin, and its gradient is the intercept.
    total = 0.0
    n_on_margin = 0
    for t in range(n):
        if lower[t] < beta[t] < upper[t]:
            total += gradient[t]
            n_on_margin += 1
    intercept = total / n_on_margin if n_on_margin else (g_max + g_min) / 2
    return beta, intercept, g_max - g_min < tol


@kernel
def _solve_ovo(K: Floats, starts: Ints, C: float, tol: float, max_iter: int) -> tuple[Floats, bool]:
    """Return the one-vs-one decision values, and whether every pair's solver converged."""
    all_converged = True
    n_train = len(K)
    n_classes = len(starts) - 1
    values = np.zeros((n_classes * (n_classes - 1) // 2, K.shape[1] - n_train))
    pair = 0
    for a in range(n_classes):
        for b in range(a + 1, n_classes):
            n_a = starts[a + 1] - starts[a]
            n = n_a + starts[b + 1] - starts[b]
            rows = np.empty(n, np.uintp)
            y = np.empty(n)
            for t in range(n):
                rows[t] = starts[a] + t if t < n_a else starts[b] + t - n_a
                y[t] = 1 if t < n_a else -1
            K_pair = np.empty((n, n), np.float32)
            for s in range(n):
                for t in range(n):
                    K_pair[s, t] = K[rows[s], rows[t]]
            beta, intercept, converged = _solve_dual(K_pair, y, C, tol, max_iter)
            all_converged &= converged
            for s in range(n):
                K_test = K[rows[s], n_train:]
                for q in range(len(K_test)):
                    values[pair, q] += beta[s] * K_test[q]
            for q in range(values.shape[1]):
                values[pair, q] += intercept
            pair += 1
    return values, all_converged


def compute_decision_values(
    K: Floats, starts: Ints, C: float, tol: float, max_iter: int = _MAX_ITERATIONS
) -> Floats:
    """Each test row's ``sum(beta * K) + intercept``, for each pair of classes: (n_pairs, n_tests).

    ``K`` has one row per training row, sorted by class; ``starts`` holds each class's first index,
    followed by the number of rows. Its columns are the same rows, and then the test rows. A
    positive value predicts the pair's first class. As in libsvm, a solver that reaches ``max_iter``
    warns and uses its current solution.
    """
    values, converged = _solve_ovo(K, starts, C, tol, max_iter)
    if not converged:
        message = f"SMO did not converge to {tol=} in {max_iter=} iterations, with {C=}."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return values
