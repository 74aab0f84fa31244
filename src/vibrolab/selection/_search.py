"""Search strategies over feature subsets: sequential, floating and ranked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vibrolab._arrays import Floats
from vibrolab.selection._criteria import Criterion, toggle_feature


class Step(NamedTuple):
    """One step of a search.

    Attributes
    ----------
    action : {"add", "remove", "start"}
        The operation; "start" is the full set with which a backward search begins.
    feature : int or None
        The index of the feature added or removed; None for "start".
    subset : tuple of int
        The feature indices after the step.
    score : float
        The criterion's value for ``subset``.
    """

    action: str
    feature: int | None
    subset: tuple[int, ...]
    score: float


def _round_scores(scores: Floats) -> Floats:
    """Round so that ties are broken by feature index and not by floating-point error."""
    if np.isnan(scores).any():
        raise ValueError('A score is NaN; scoring="roc_auc" needs both classes in each test fold.')
    return scores.round(12)


def _find_best_step(
    criterion: Criterion, subset: Sequence[int], candidates: Sequence[int], add: bool
) -> Step:
    scores = _round_scores(criterion(subset, candidates, add=add))
    feature = candidates[int(scores.argmax())]
    action = "add" if add else "remove"
    return Step(action, feature, toggle_feature(subset, feature), float(scores.max()))


def search_sequential(
    criterion: Criterion, n_total: int, n_features: int, forward: bool, floating: bool
) -> Iterator[Step]:
    """Add (or remove) the best feature until ``n_features`` are left.

    A floating search then backtracks for as long as that raises the score above both its current
    value and the best score so far at the resulting size.
    """

    def list_candidates(subset: Sequence[int], add: bool) -> list[int]:
        return sorted(set(range(n_total)) - set(subset) if add else subset)

    step = Step("start", None, (), -np.inf)
    if not forward:
        step = _find_best_step(criterion, range(1, n_total), [0], add=True)
        yield step._replace(action="start", feature=None)
    best_by_size: dict[int, float] = {}
    while len(step.subset) != n_features:
        candidates = list_candidates(step.subset, forward)
        step = _find_best_step(criterion, step.subset, candidates, forward)
        size = len(step.subset)
        best_by_size[size] = max(step.score, best_by_size.get(size, -np.inf))
        yield step
        last_feature = step.feature
        while floating and len(revertible := list_candidates(step.subset, not forward)) > 2:
            candidates = [feature for feature in revertible if feature != last_feature]
            backtrack = _find_best_step(criterion, step.subset, candidates, not forward)
            if backtrack.score <= max(step.score, best_by_size[len(backtrack.subset)]):
                break
            step = backtrack
            best_by_size[len(backtrack.subset)] = backtrack.score
            yield step


def search_ranked(criterion: Criterion, n_total: int, n_features: int) -> Iterator[Step]:
    """Add the features in descending order of their individual scores."""
    individual_scores = _round_scores(criterion((), range(n_total), add=True))
    subset: tuple[int, ...] = ()
    for feature in np.argsort(-individual_scores, kind="stable")[:n_features].tolist():
        step = _find_best_step(criterion, subset, [feature], add=True)
        subset = step.subset
        yield step
