"""Cross-validating the book's classifiers on a user's labelled recordings, without leakage."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline

from vibrolab._arrays import Array, Floats, check_count
from vibrolab._progress import track_progress
from vibrolab._splits import Split
from vibrolab.condition._comparison.leakage import compute_confidence_interval
from vibrolab.condition._comparison.manifest import Entry, read_manifest
from vibrolab.condition._comparison.preparation import (
    CommonFormat,
    check_split,
    choose_common_format,
    find_confounders,
    load_comparable_signals,
    map_entries,
    summarise_entries,
)
from vibrolab.condition._core.bearings import Bearing
from vibrolab.condition._core.machine import Machine
from vibrolab.condition._core.settings import resolve_settings
from vibrolab.condition._core.text_result import Part, Table, TextResult
from vibrolab.evaluation import (
    CLASSIFIERS,
    METHODS,
    GroupSplit,
    make_feature_set,
    many_small_fits,
)
from vibrolab.recordings import Source
from vibrolab.signal import FaultOrders

_MAX_SEGMENTS = 3000  # in all; CRNPE compares every pair
_MAX_SEGMENTS_PER_FILE = 10  # they are correlated, so more add little
_MIN_SEGMENTS_PER_FILE = 4  # to show the variance within a file
_DEFAULT_SEGMENT_SAMPLES = 4096  # ten revolutions at 1,800 rpm and 12 kHz
_MIN_DEFAULT_SEGMENT_SAMPLES = 1024  # shorter segments give noisy features
_MIN_SEGMENT_SAMPLES = 128  # so that each of eight wavelet packets has sixteen
_SEGMENT_REVOLUTIONS = 30  # to resolve fault frequencies from shaft harmonics
_MIN_TRAINING_SEGMENTS = 10  # the embeddings need that many neighbours
_MAX_FOLDS = 5  # more would cost time, and add no independent groups
COMPARISON_COLUMNS = ("method", "balanced accuracy (%)", "sd", "95% from", "to")


@dataclass(frozen=True, eq=False)
class Comparison(TextResult):
    """The result of :func:`compare`.

    Attributes
    ----------
    accuracy : DataFrame
        Balanced accuracy in percent: a column for each method, and a row for each fold.
    confusion : dict of str to DataFrame
        For each method, the segments of each true label (row) given each label (column).
    split : str
        "group" or "file".
    fs : float
        The common sampling rate.
    length : int
        Samples in a segment.
    notes : list of str
        What limits the result's meaning.
    scores : DataFrame
        A row for each method: the balanced ``accuracy`` of all its held-out predictions together,
        and the ``low`` and ``high`` ends of a 95% interval over groups, in percent.
    n_groups : int
        Independent groups, or files.
    """

    accuracy: pd.DataFrame
    confusion: dict[str, pd.DataFrame]
    split: str
    fs: float
    length: int
    notes: list[str]
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    n_groups: int = 0

    @property
    def protocol(self) -> str:
        """How it was tested, in a sentence."""
        return (
            f"{len(self.accuracy)} folds of {self.n_groups} independent {self.split}s; segments of "
            f"{self.length:,} samples at {self.fs:g} Hz."
        )

    def table(self) -> Table:
        """A header, and each method's score, its spread over the folds, and its interval."""
        scores = self.scores.assign(sd=self.accuracy.std())[["accuracy", "sd", "low", "high"]]
        return [COMPARISON_COLUMNS, *scores.round(1).itertuples(name=None)]

    def parts(self) -> list[Part]:
        """The scores, the best method's mistakes, and the notes."""
        best = self.scores["accuracy"].idxmax()
        counts = self.confusion[best]
        return [
            self.protocol,
            self.table(),
            "",
            f"Confusion matrix of {best}, in segments (row: true label; column: predicted):",
            [["true label", *counts.columns], *counts.itertuples()],
            "",
            *self.notes,
        ]


def _extract_features(
    entry: Entry,
    load: Callable[[Entry], list[Floats]],
    orders: FaultOrders | None,
    fs: float,
    length: int,
    count: int,
) -> dict[str, Floats]:
    """Compute every feature set of up to ``count`` segments, spread evenly over the file."""
    signals = load(entry)
    n_available = min(map(len, signals)) // length
    starts = length * np.unique(np.linspace(0, n_available - 1, count).astype(int))
    X = np.array([[x[start : start + length] for x in signals] for start in starts])
    names = [name for name, _ in METHODS.values() if orders or name != "signature"]
    return {name: make_feature_set(name, orders, fs, entry.rpm).fit_transform(X) for name in names}


def _cross_validate(
    name: str, X: Floats, y: Array, groups: Array, splits: list[Split]
) -> list[Array]:
    """Return a confusion matrix for each split.

    A search inside the training rows keeps groups whole too.
    """
    matrices = []
    for train, test in splits:
        model = clone(CLASSIFIERS[name])
        has_selector = isinstance(model, Pipeline) and "sequentialselector" in model.named_steps
        fit_params = {"sequentialselector__groups": groups[train]} if has_selector else {}
        if has_selector and pd.Series(groups[train]).groupby(y[train]).nunique().min() < 2:
            fit_params = {}  # too few groups for that; the outer test still does not leak
        predicted = model.fit(X[train], y[train], **fit_params).predict(X[test])
        matrices.append(confusion_matrix(y[test], predicted, labels=np.unique(y)))
    return matrices


def _compute_balanced_accuracy(counts: Array) -> float:
    """Return the mean recall of the labels that occur in a confusion matrix."""
    present = counts.any(axis=1)
    return float(np.mean(counts.diagonal()[present] / counts.sum(axis=1)[present]))


def _choose_segment_length(
    requested: int | None, entries: list[Entry], durations: list[float], fs: float, has_orders: bool
) -> int:
    shortest = int(np.argmin(durations))
    n_available = int(fs * durations[shortest] + 1e-6)
    if requested is not None:
        length = check_count(requested, "length", minimum=_MIN_SEGMENT_SAMPLES)
    elif has_orders:
        slowest = min(entry.rpm for entry in entries if entry.rpm)
        length = min(n_available, round(_SEGMENT_REVOLUTIONS * 60 / slowest * fs))
    else:
        length = max(n_available // _MIN_SEGMENTS_PER_FILE, _MIN_DEFAULT_SEGMENT_SAMPLES)
        length = min(length, n_available, _DEFAULT_SEGMENT_SAMPLES)
    if n_available < max(length, _MIN_SEGMENT_SAMPLES):
        raise ValueError(
            f"{entries[shortest].name}: it has {n_available} steady samples in a row, "
            f"and a segment needs {max(length, _MIN_SEGMENT_SAMPLES)}."
        )
    return length


def _compose_notes(
    chance: float, grouped: bool, common: CommonFormat, confounders: tuple[list[str], list[str]]
) -> list[str]:
    signal_confounders, other_confounders = confounders
    notes = [
        f"Guessing scores {chance:.0%}, and a method has learnt something only if its interval "
        "lies above that. The best of several methods is a slightly optimistic figure."
    ]
    if not grouped:
        notes.append(
            "There is no group column, so whole files were held out. If files share a bearing, "
            "name it as their group: otherwise this measures recognising known bearings."
        )
    if common.is_mixed:
        notes.append(f"The sampling rates differ, so all files were resampled to {common.fs:g} Hz.")
    for name in signal_confounders:
        notes.append(
            f"{name[0].upper()}{name[1:]} predicts the label, and affects the vibration. A "
            "method may have learnt only that, so each interval is extended down to chance."
        )
    for name in other_confounders:
        notes.append(
            f"{name[0].upper()}{name[1:]} predicts the label. No method saw it, but the labels "
            "were recorded under different conditions."
        )
    return notes


def compare(
    manifest: str | Path | pd.DataFrame | Iterable[Source],
    *,
    labels: Sequence[Any] | None = None,
    groups: Sequence[Any] | None = None,
    orders: Bearing | None = None,
    length: int | None = None,
    scheduler: str | None = None,
    machine: Machine | str | Path | None = None,
    **settings: Any,
) -> Comparison:
    """Cross-validate chapter 11's methods, holding out whole groups, or else whole files.

    Only vibration channels are used, side by side and matched by name. Files at different rates are
    resampled to the lowest.

    Parameters
    ----------
    manifest : path or DataFrame; or list of recordings, paths or arrays
        A table with the columns ``file`` and ``label``, and optionally ``group`` (such as the
        physical bearing), ``rpm`` and ``fs``; or up to 3,000 recordings themselves.
    labels : sequence, optional
        For a list. By default, each ``Recording``'s ``label``.
    groups : sequence, optional
        For a list. By default, each ``Recording``'s ``bearing``.
    orders : str or FaultOrders, optional
        The bearing. With it and the speeds, the envelope and signature features take part.
    length : int, optional
        Samples in a segment. By default 30 revolutions if there are ``orders``, else 4,096; less
        if a file is shorter. Up to ten segments are taken from each file.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the files at the same paths.
    machine, **settings
        As for :func:`inspect`, such as ``fs`` and ``channel``. ``rpm`` is the speed of the files
        that have none of their own.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> signals = [np.random.default_rng(i).normal(0, 1 + i % 2, 3000) for i in range(6)]
    >>> result = compare(signals, labels=["quiet", "loud"] * 3, fs=1000, length=500)
    >>> result.scores.loc["pool + SFS"].round().tolist()
    [100.0, 54.0, 100.0]
    """
    if orders is not None:
        settings["bearing"] = orders
    machine, options = resolve_settings(machine, **settings)
    entries = read_manifest(manifest, labels, groups)
    if len(entries) > _MAX_SEGMENTS:
        raise ValueError(f"The set has {len(entries):,} files; the limit is {_MAX_SEGMENTS:,}.")
    summaries = summarise_entries(entries, machine.fs, options, scheduler)
    speeds = [summary.rpm or machine.speed for summary in summaries]
    if len(machine.bearing_orders) > 1:
        raise ValueError(f"compare takes one bearing, not {', '.join(machine.bearing_orders)}.")
    if machine.orders and not all(speeds):
        raise ValueError(
            "A bearing needs every file's speed: give --rpm, or an rpm column in the manifest."
        )
    entries = [entry._replace(rpm=rpm) for entry, rpm in zip(entries, speeds, strict=True)]
    file_labels = np.array([entry.label for entry in entries])
    file_groups = np.array([entry.group or entry.name for entry in entries])
    common = choose_common_format(entries, summaries)
    check_split(entries, summaries, file_groups)
    confounders = find_confounders(summaries, file_labels, file_groups)

    durations = [summary.duration for summary in summaries]
    length = _choose_segment_length(length, entries, durations, common.fs, bool(machine.orders))
    extract = partial(
        _extract_features,
        load=partial(load_comparable_signals, fs=machine.fs, options=options, common=common),
        orders=machine.orders,
        fs=common.fs,
        length=length,
        count=min(_MAX_SEGMENTS_PER_FILE, _MAX_SEGMENTS // len(entries)),
    )
    tables = map_entries(extract, entries, scheduler)
    sizes = [len(table["pool"]) for table in tables]
    y = np.repeat(file_labels, sizes)
    group = np.repeat(file_groups, sizes)
    # A fold that lacked a label would be scored on the others alone.
    n_folds = min(_MAX_FOLDS, pd.Series(group).groupby(y).nunique().min())
    splits = list(GroupSplit(n_folds, random_state=0).split(y, y, group))
    if min(len(train) for train, _ in splits) < _MIN_TRAINING_SEGMENTS:
        raise ValueError(
            f"There are only {len(y)} segments of {length} samples: add files, or lower --length."
        )

    signal_confounders, _ = confounders
    names = np.unique(y).tolist()
    chance = 1 / len(names)
    folds = {}
    confusion = {}
    scores = {}
    with many_small_fits():
        for method, (features, classifier) in track_progress(METHODS.items(), "Methods"):
            if features in tables[0]:
                X = np.vstack([table[features] for table in tables])
                matrices = _cross_validate(classifier, X, y, group, splits)
                folds[method] = [100 * _compute_balanced_accuracy(counts) for counts in matrices]
                confusion[method] = pd.DataFrame(np.sum(matrices, axis=0), names, names)
                pooled = _compute_balanced_accuracy(np.sum(matrices, axis=0))
                low, high = compute_confidence_interval(pooled, y, group)
                low = min(low, chance) if signal_confounders else low
                scores[method] = {"accuracy": pooled, "low": low, "high": high}
    notes = _compose_notes(chance, bool(entries[0].group), common, confounders)
    return Comparison(
        accuracy=pd.DataFrame(folds),
        confusion=confusion,
        split="group" if entries[0].group else "file",
        fs=common.fs,
        length=length,
        notes=notes + list(dict.fromkeys(note for summary in summaries for note in summary.notes)),
        scores=100 * pd.DataFrame(scores).T,
        n_groups=len(set(file_groups)),
    )
