"""The base class of the feature transformers: input shapes, feature names and batching."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from vibrolab._arrays import Array, Floats, as_signal, map_blocks


@dataclass(eq=False, repr=False, kw_only=True)
class SegmentTransformer(TransformerMixin, BaseEstimator):
    """A stateless transformer that computes the same features for each channel of each segment.

    A subclass declares its parameters as dataclass fields, and implements ``_list_feature_names``
    and ``_compute_features``. Columns are grouped by channel.
    """

    channels: Sequence[str] | None = None
    n_jobs: int | None = -1

    def _list_feature_names(self) -> list[str]:
        """The feature names of one channel. Raises ValueError if a parameter is out of range."""
        raise NotImplementedError

    def _compute_features(self, signals: Floats) -> Floats:
        """Map ``(n_signals, n_samples)`` to ``(n_signals, n_features)``."""
        raise NotImplementedError

    def _validate_segments(self, X: ArrayLike, reset: bool) -> Floats:
        """``X`` as ``(n_segments, n_channels, n_samples)``."""
        validated = validate_data(self, X, reset=reset, allow_nd=True, ensure_all_finite=False)
        segments = as_signal(validated, "X")
        if segments.ndim > 3:
            raise ValueError(
                "X must have shape (n_segments, n_samples) or "
                f"(n_segments, n_channels, n_samples), not {segments.shape}."
            )
        segments = segments[:, None] if segments.ndim == 2 else segments
        if self.channels is not None and len(self.channels) != segments.shape[1]:
            raise ValueError(
                f"channels has names for {len(self.channels)} channels, "
                f"but X has {segments.shape[1]}."
            )
        return segments

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Validate the parameters, and store the number of channels."""
        self._list_feature_names()
        self.n_channels_ = self._validate_segments(X, reset=True).shape[1]
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """One row of features for each segment."""
        self._list_feature_names()
        segments = self._validate_segments(X, reset=False)
        signals = segments.reshape(-1, segments.shape[-1])
        n_jobs = self.n_jobs
        blocks = map_blocks(lambda s: self._compute_features(signals[s]), *signals.shape, n_jobs)
        return np.concatenate(blocks).reshape(len(segments), -1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The feature names, prefixed by the channel if there are several or they are named."""
        count = getattr(self, "n_channels_", 1)
        names = self._list_feature_names()
        if self.channels is None and count == 1:
            return np.array(names, dtype=object)
        channels = [f"ch{i + 1}" for i in range(count)] if self.channels is None else self.channels
        return np.array([f"{channel}_{name}" for channel in channels for name in names], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        return tags
