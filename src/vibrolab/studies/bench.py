"""The evaluation harness of every study: one task class, and one loop that fits and scores.

A round is a pair of training and test sets. Every method is evaluated on the same rounds.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed

from vibrolab._arrays import Array, Floats
from vibrolab._splits import Split
from vibrolab.evaluation import many_small_fits

_MAX_WORKERS = 8  # each imports the libraries, about 250 MB
_N_WORKERS = ContextVar("workers", default=1)


class Task:
    """A labeled data set, with each sample's metadata.

    Attributes
    ----------
    X : ndarray
        A row for each sample: its features, or its signal.
    y : ndarray
        Each sample's class.
    origin : DataFrame
        A row for each sample, with its groups, such as ``recording`` and ``bearing``.
    simulated : bool
        Whether the recordings were simulated.

    Examples
    --------
    >>> Task(np.eye(3), ["a", "b", "b"]).where([0, 2]).y.tolist()
    ['a', 'b']
    """

    def __init__(
        self, X: Array, y: Any, origin: pd.DataFrame | None = None, simulated: bool = False
    ) -> None:
        self.X = X
        self.y = np.array(list(y))
        self.origin = pd.DataFrame(index=range(len(X))) if origin is None else origin
        self.simulated = simulated

    def where(self, rows: Any) -> Self:
        """The subset that ``rows`` selects, as indices or as a boolean mask."""
        rows = np.asarray(rows)
        subset = copy(self)
        subset.X = self.X[rows]
        subset.y = self.y[rows]
        subset.origin = self.origin.iloc[rows].reset_index(drop=True)
        return subset

    def balanced(self, seed: int = 0) -> Self:
        """Undersample each class to the size of the smallest, so that no method needs weights."""
        classes = pd.Series(self.y).groupby(self.y)
        sampled = classes.sample(classes.size().min(), random_state=seed)
        return self.where(np.sort(sampled.index))

    def noisy(self, level: float, seed: int = 0) -> Floats:
        """``X`` plus Gaussian noise of ``level`` times each feature's standard deviation."""
        noise = np.random.default_rng(seed).standard_normal(self.X.shape)
        return self.X + level * self.X.std(axis=0) * noise

    def rounds(self, splits: Iterable[Split], unseen: str | None = None) -> list[tuple[Self, Self]]:
        """The training set and the test set of each split.

        If ``unseen`` names a column of ``origin``, a group that is in both sets is an error.
        """
        rounds = [(self.where(train), self.where(test)) for train, test in splits]
        for train, test in rounds:
            if unseen and (leaked := set(train.origin[unseen]) & set(test.origin[unseen])):
                raise ValueError(f"The {unseen} {min(leaked)!r} is in both training and test.")
        return rounds


type Method = BaseEstimator | Callable[[Any], Any]
type Measure = Callable[[Any, Any, Any], Mapping[str, Any]]


def accuracy(model: BaseEstimator, train: Task, test: Task) -> dict[str, float]:
    """A measure for :func:`run`: the percentage of test samples that are classified correctly.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> task = Task(np.eye(4), ["a", "a", "a", "b"])
    >>> accuracy(DummyClassifier().fit(task.X, task.y), task, task)
    {'accuracy': 75.0}
    """
    return {"accuracy": 100 * float(np.mean(model.predict(test.X) == test.y))}


def balanced_accuracy(truth: Array, given: Array) -> float:
    """The mean recall of the predictions ``given``, over the classes in ``truth``, in percent.

    Examples
    --------
    >>> balanced_accuracy(["a", "a", "a", "b"], ["a", "a", "a", "c"])
    50.0
    """
    _, class_indices, class_sizes = np.unique(truth, return_inverse=True, return_counts=True)
    recalls = np.bincount(class_indices, np.equal(truth, given)) / class_sizes
    return 100 * float(recalls.mean())


def _run_trial(method: Method, train: Task, test: Task, measure: Measure) -> Mapping[str, Any]:
    is_estimator = isinstance(method, BaseEstimator)
    model = clone(method).fit(train.X, train.y) if is_estimator else method(train)
    return measure(model, train, test)


@contextmanager
def on_every_core() -> Iterator[None]:
    """Within this context, :func:`run` distributes its fits over worker processes.

    The workers take a few seconds to start, and are sent each round's samples. So it suits a study
    with minutes of small fits, and not a chapter's cell. ``LOKY_MAX_CPU_COUNT`` limits them.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> rounds = Task(np.eye(4), ["a", "a", "a", "b"]).rounds([([0, 1], [2, 3])])
    >>> with on_every_core():
    ...     run({"majority": DummyClassifier()}, rounds)["accuracy"].tolist()
    [50.0]
    """
    with _N_WORKERS.set(min(cpu_count(), _MAX_WORKERS)):
        yield


def run(
    methods: Mapping[str, Method], rounds: Iterable[tuple[Task, Task]], measure: Measure = accuracy
) -> pd.DataFrame:
    """Fit each method on each round's training set, and evaluate it with ``measure``.

    Parameters
    ----------
    methods : mapping
        By name, an estimator; or a function that takes the training set and returns a model.
    rounds : iterable of (Task, Task)
        From :meth:`Task.rounds`.
    measure : callable
        Takes the model, the training set and the test set, and returns metrics by name.

    Returns
    -------
    DataFrame
        The metrics, indexed by ``method`` and ``repeat``.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> rounds = Task(np.eye(4), ["a", "a", "a", "b"]).rounds([([0, 1], [2, 3])])
    >>> run({"majority": DummyClassifier()}, rounds)["accuracy"].tolist()
    [50.0]
    """
    rounds = list(rounds)
    trials = {
        (name, repeat): (method, train, test, measure)
        for name, method in methods.items()
        for repeat, (train, test) in enumerate(rounds)
    }
    with many_small_fits():
        # scikit-learn's Parallel propagates its config; joblib gives each worker one thread.
        rows = Parallel(_N_WORKERS.get())(delayed(_run_trial)(*args) for args in trials.values())
    return pd.DataFrame(rows, pd.MultiIndex.from_tuples(trials, names=["method", "repeat"]))
