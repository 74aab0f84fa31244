"""The train/test split protocols that the studies share. All of them are deterministic."""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from vibrolab._arrays import Array
from vibrolab._splits import Split
from vibrolab.evaluation import GroupSplit, Level

# For each grouped protocol, the column of ``Task.origin`` that training and test must not share.
GROUP_COLUMNS: dict[str, Level] = {"unseen recording": "recording", "unseen bearing": "bearing"}


def split_randomly(y: Array, n_repeats: int, **sizes: float) -> list[Split]:
    """Stratified random holdouts. ``sizes`` is ``train_size`` or ``test_size``, as a fraction."""
    return list(StratifiedShuffleSplit(n_repeats, random_state=0, **sizes).split(y, y))


def split_shuffled_folds(y: Array, n_folds: int, seed: int = 0) -> list[Split]:
    """Stratified k-fold splits of the shuffled rows."""
    return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))


def split_contiguous_blocks(y: Array, n_repeats: int, train_size: float) -> list[Split]:
    """Train on a contiguous fraction ``train_size`` of each class, and test on the remainder.

    The block is shifted cyclically by ``1 / n_repeats`` of the class in each repeat.
    """
    by_class = pd.Series(y).groupby(y)
    positions = (by_class.cumcount() / by_class.transform("size")).to_numpy(float)
    test_masks = [(positions + i / n_repeats) % 1 >= train_size for i in range(n_repeats)]
    return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in test_masks]


def split_by_group(y: Array, groups: Array, n_folds: int, seed: int | None = None) -> list[Split]:
    """At most ``n_folds`` folds that keep each group whole. A ``seed`` shuffles the groups."""
    return list(GroupSplit(n_folds, random_state=seed).split(y, y, groups))


def select_labels_and_groups(
    protocol: str, parts: Array, bearings: Array, recordings: Array
) -> tuple[Array, Array]:
    """The class labels and the groups to hold out, for "unseen recording" or "unseen bearing".

    Each of the papers' fault classes is one bearing. So a protocol that holds out bearings must
    classify the damaged part instead.
    """
    return (parts, bearings) if protocol == "unseen bearing" else (bearings, recordings)
