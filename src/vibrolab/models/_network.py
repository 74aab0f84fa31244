"""A small neural network trained by Levenberg-Marquardt, as MATLAB users know it."""

from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import least_squares
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from vibrolab._arrays import Floats, check_count, check_positive

_MAX_WEIGHTS = 3000  # each step factorises a square matrix of this size
_RIDGE = 1e-12  # of that matrix's trace, so that it can be factorised when two units coincide
_MAX_INITIAL_WEIGHT = 0.5  # with inputs in [-1, 1], tanh is then far from saturation


def _append_bias(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


def _build_normal_equations(
    X: Floats, Y: Floats, W: Floats, V: Floats
) -> tuple[Floats, Floats, float]:
    """J'J, J'e and e'e, for the errors e = tanh(X W) V - Y and their Jacobian J in (W, V)."""
    hidden = np.tanh(X @ W)
    H = _append_bias(hidden)
    errors = H @ V - Y

    # Chain rule: d(output)/dW = d(hidden)/dW * d(output)/d(hidden), and d(output)/dV = H.
    tanh_derivative = 1 - hidden**2
    dhidden_dW = (X[:, :, None] * tanh_derivative[:, None]).reshape(len(X), -1)
    doutput_dhidden = np.tile(V[:-1], (len(W), 1))

    block_ww = (dhidden_dW.T @ dhidden_dW) * (doutput_dhidden @ doutput_dhidden.T)
    block_wv = ((dhidden_dW.T @ H)[:, :, None] * doutput_dhidden[:, None]).reshape(W.size, V.size)
    block_vv = np.kron(H.T @ H, np.eye(Y.shape[1]))
    curvature = np.block([[block_ww, block_wv], [block_wv.T, block_vv]])
    gradient = np.append(X.T @ (errors @ V[:-1].T * tanh_derivative), H.T @ errors)
    return curvature, gradient, float(np.sum(errors**2))


def _compress_problem(curvature: Floats, gradient: Floats, sse: float) -> tuple[Floats, Floats]:
    """Errors and a Jacobian with this J'J, J'e and e'e, but only one more row than weights.

    A step depends on nothing else, so they replace the full problem's row per sample and output.
    """
    factor = cholesky(curvature + _RIDGE * curvature.trace() * np.eye(len(gradient)))
    projected = solve_triangular(factor, gradient, trans="T")
    remainder = np.sqrt(max(0, sse - projected @ projected))
    return np.append(projected, remainder), np.pad(factor, [(0, 1), (0, 0)])


class LevenbergMarquardtRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """One layer of tanh units and a linear output. Inputs are scaled to [-1, 1].

    It predicts ``tanh(X W) V``, each layer with a bias. With the errors e and their Jacobian J, a
    step solves ``(J'J + damping) step = -J'e``.

    Parameters
    ----------
    n_hidden : int
        Hidden units.
    max_iter : int
        The maximum number of iterations.
    goal : float
        Stop once the mean squared error is below this.
    tol : float
        Stop once a step lowers the error by less than this fraction.
    random_state : int or None
        Seed for the initial weights.

    Attributes
    ----------
    n_iter_ : int
        The number of iterations run.

    References
    ----------
    doi:10.3791/70568; chapter 7.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 50)[:, None]
    >>> LevenbergMarquardtRegressor().fit(x, np.sin(x[:, 0])).predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        n_hidden: int = 10,
        *,
        max_iter: int = 2000,
        goal: float = 1e-5,
        tol: float = 1e-3,
        random_state: int | None = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.max_iter = max_iter
        self.goal = goal
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Minimise the squared error with SciPy's ``least_squares``."""
        data, targets = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        self.scaler_ = MinMaxScaler((-1, 1)).set_output(transform="default").fit(data)
        inputs = _append_bias(self.scaler_.transform(data))
        Y = targets.reshape(len(data), -1)
        n_hidden = check_count(self.n_hidden, "n_hidden")
        n_inner = inputs.shape[1] * n_hidden
        n_weights = n_inner + (n_hidden + 1) * Y.shape[1]
        if n_weights > _MAX_WEIGHTS:
            raise ValueError(f"{n_hidden=} gives {n_weights} weights; the limit is {_MAX_WEIGHTS}.")
        target_sse = check_positive(self.goal, "goal", zero=True) * Y.size

        def unpack_weights(weights: Floats) -> tuple[Floats, Floats]:
            W, V = np.split(weights, [n_inner])
            return W.reshape(-1, n_hidden), V.reshape(n_hidden + 1, -1)

        @lru_cache(maxsize=1)  # SciPy requests the residuals, and then their Jacobian
        def linearize(weight_bytes: bytes) -> tuple[Floats, Floats]:
            W, V = unpack_weights(np.frombuffer(weight_bytes))
            curvature, gradient, sse = _build_normal_equations(inputs, Y, W, V)
            errors, jacobian = _compress_problem(curvature, gradient, sse)
            # Zero residuals terminate the optimisation.
            return (errors if sse > target_sse else np.zeros_like(errors)), jacobian

        rng = check_random_state(self.random_state)
        with threadpool_limits(1):  # the matrices are too small to gain from threads
            result = least_squares(
                lambda weights: linearize(weights.tobytes())[0],
                rng.uniform(-_MAX_INITIAL_WEIGHT, _MAX_INITIAL_WEIGHT, n_weights),
                jac=lambda weights: linearize(weights.tobytes())[1],
                method="lm",
                x_scale=1.0,
                ftol=self.tol,
                max_nfev=check_count(self.max_iter, "max_iter"),
            )
        W, V = unpack_weights(result.x)
        self.coefs_ = [W, V.reshape(-1, *targets.shape[1:])]
        self.n_iter_ = result.nfev
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The network's outputs."""
        check_is_fitted(self)
        scaled = self.scaler_.transform(validate_data(self, X, dtype=float, reset=False))
        return _append_bias(np.tanh(_append_bias(scaled) @ self.coefs_[0])) @ self.coefs_[1]
