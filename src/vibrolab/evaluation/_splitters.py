"""Cross-validation splitters that keep related segments together, and a leakage measure."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, StratifiedKFold

from vibrolab._arrays import Array, Ints, check_choice, check_count
from vibrolab._splits import Split
from vibrolab.recordings import Segments

Level = Literal["random", "time", "recording", "bearing"]


class _GroupedSplitter(BaseCrossValidator):
    __metadata_request__split = {"groups": True}  # noqa: RUF012 - scikit-learn's convention

    def _validate_groups(self, groups: ArrayLike | None) -> Array:
        if groups is None:
            raise ValueError(f"{type(self).__name__} requires groups (recording or bearing IDs).")
        return np.asarray(groups)


class TimeBlockSplit(_GroupedSplitter):
    """Test on one time block of every recording, and train on the rest, excluding a gap.

    ``groups`` names each row's recording, and a recording's rows must be in time order. Training
    and test sets then share no samples, but they still share recordings.

    Parameters
    ----------
    n_splits : int
        Time blocks per recording.
    gap : int
        Rows excluded on either side of the test block. For overlapping windows it must be at
        least ``ceil(length / step) - 1``; :func:`split_segments` computes this.

    References
    ----------
    Chapter 10.

    Examples
    --------
    >>> list(TimeBlockSplit(3, gap=1).split(np.zeros(9), groups=["a"] * 9))[1]
    (array([0, 1, 7, 8]), array([3, 4, 5]))
    """

    def __init__(self, n_splits: int = 5, *, gap: int = 1) -> None:
        self.n_splits = check_count(n_splits, "n_splits", 2)
        self.gap = check_count(gap, "gap", 0)

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """The number of splits."""
        return self.n_splits

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Split]:
        """Yield the training and test row indices of each fold."""
        names, recording, sizes = np.unique(
            self._validate_groups(groups), return_inverse=True, return_counts=True
        )
        position = np.empty(len(recording), int)
        position[np.argsort(recording, kind="stable")] = np.concatenate(list(map(np.arange, sizes)))
        for fold in range(self.n_splits):
            first, stop = (sizes[recording] * edge // self.n_splits for edge in (fold, fold + 1))
            test = (first <= position) & (position < stop)
            train = (position < first - self.gap) | (stop + self.gap <= position)
            for mask in train, test:
                if (is_missing := np.bincount(recording[mask], minlength=len(names)) == 0).any():
                    raise ValueError(
                        f"{names[is_missing][0]} has only {sizes[is_missing][0]} rows: too few for "
                        f"n_splits={self.n_splits} with gap={self.gap}."
                    )
            yield np.flatnonzero(train), np.flatnonzero(test)


class GroupSplit(_GroupedSplitter):
    """Hold out whole recordings, or whole bearings, while every class stays in training.

    Each class's groups are assigned to the folds round-robin. A class with only one group cannot be
    tested without leakage, so it raises ValueError; scikit-learn's splitters accept it.

    Parameters
    ----------
    n_splits : int
        The number of folds; reduced if no class has that many groups.
    random_state : int, optional
        Seed for shuffling the groups before they are assigned.

    References
    ----------
    Chapter 10.

    Examples
    --------
    >>> splits = GroupSplit().split(np.zeros(5), y=[0, 0, 0, 1, 1], groups=[*"aabcd"])
    >>> [test.tolist() for _, test in splits]
    [[0, 1, 3], [2, 4]]
    """

    def __init__(self, n_splits: int = 5, *, random_state: int | None = None) -> None:
        self.n_splits = check_count(n_splits, "n_splits", 2)
        self.random_state = random_state

    def _assign_folds(self, y: ArrayLike | None, groups: ArrayLike | None) -> Ints:
        group = np.unique(self._validate_groups(groups), return_inverse=True)[1]
        labels = np.zeros(len(group)) if y is None else np.asarray(y)
        class_groups = {label: np.unique(group[labels == label]) for label in np.unique(labels)}
        if unsplittable := [str(label) for label, ids in class_groups.items() if len(ids) < 2]:
            raise ValueError(
                "groups must contain at least 2 groups per class, for training and for testing; "
                f"these classes have only one: {', '.join(unsplittable)}."
            )
        n_folds = min(self.n_splits, max(map(len, class_groups.values())))
        rng = np.random.default_rng(self.random_state)
        fold = np.full(group.max() + 1, -1)
        for group_ids in sorted(class_groups.values(), key=len):
            for index in group_ids if self.random_state is None else rng.permutation(group_ids):
                if fold[index] < 0:  # a group with several classes is assigned only once
                    class_counts = np.bincount(fold[group_ids] + 1, minlength=n_folds + 1)[1:]
                    total_counts = np.bincount(fold + 1, minlength=n_folds + 1)[1:]
                    fold[index] = np.lexsort([total_counts, class_counts])[0]
        return fold[group]

    def get_n_splits(
        self, X: object = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """The number of splits for these labels and groups."""
        return self.n_splits if groups is None else len(np.unique(self._assign_folds(y, groups)))

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Split]:
        """Yield the training and test row indices of each fold."""
        yield from PredefinedSplit(self._assign_folds(y, groups)).split()


def split_segments(
    segments: Segments, by: Level = "bearing", *, n_splits: int = 5, seed: int | None = None
) -> list[Split]:
    """Folds for ``segments``, to pass as ``cv`` to any scikit-learn function.

    Parameters
    ----------
    segments : Segments
        The segments to split.
    by : {"bearing", "recording", "time", "random"}
        The unit that is held out: the physical bearing (a recording without one counts as a
        separate bearing), the recording, or a time block with a gap of one segment length.
        "random" leaks all of these, and is provided for comparison.
    n_splits : int
        The maximum number of folds.
    seed : int, optional
        Seed for shuffling the groups, or the segments.

    Returns
    -------
    list of (ndarray, ndarray)
        The indices of the training segments, and of the test segments.

    References
    ----------
    Chapter 10.

    Examples
    --------
    >>> from vibrolab.datasets import simulate_bearing
    >>> from vibrolab.recordings import segment
    >>> segments = segment([simulate_bearing()], 400, step=100)
    >>> [shared_samples(segments, *split_segments(segments, by)[0]) for by in ("random", "time")]
    [1.0, 0.0]
    """
    check_choice(by, "by", ["bearing", "recording", "time", "random"])
    labels = segments.labels.astype(str)
    recordings = segments.recordings
    if by == "random":
        splitter = StratifiedKFold(n_splits, shuffle=True, random_state=seed or 0)
        return list(splitter.split(segments.X, labels))
    if by == "time":
        steps = np.diff(segments.starts)
        step = steps[steps > 0].min(initial=segments.X.shape[-1])
        gap = 2 * -(-segments.X.shape[-1] // int(step)) - 1
        return list(TimeBlockSplit(n_splits, gap=gap).split(segments.X, groups=recordings))
    has_bearing = segments.bearings.astype(bool) if by == "bearing" else False
    groups = np.where(has_bearing, segments.bearings, recordings).astype(str)
    return list(GroupSplit(n_splits, random_state=seed).split(segments.X, labels, groups))


def shared_samples(segments: Segments, train: ArrayLike, test: ArrayLike) -> float:
    """The fraction of test segments that have a sample in common with a training segment.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    Chapter 7.

    Examples
    --------
    >>> from vibrolab.recordings import Recording, segment
    >>> segments = segment([Recording(np.arange(10), fs=1)], 4, step=3)  # starts at 0, 3 and 6
    >>> shared_samples(segments, train=[0], test=[1, 2])
    0.5
    """
    length = segments.X.shape[-1]
    recording = np.unique(segments.recordings, return_inverse=True)[1]
    starts = segments.starts + recording * (segments.starts.max() + length)  # on one time axis
    train_starts = np.sort(starts[np.asarray(train)])
    test_starts = starts[np.asarray(test)]
    first = np.searchsorted(train_starts, test_starts - length, "right")
    return float(np.mean(np.searchsorted(train_starts, test_starts + length) > first))
