"""Two-layer fusion of reference units (Liu, Sun and Li)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vibrolab._arrays import Array, Floats, check_count
from vibrolab._validation import validate_labelled_table, validate_table
from vibrolab.embedding._crnpe import CRNPE, resolve_reference_class


def _fit_layer(layer: BaseEstimator, X: Floats, y: Array, **params: Any) -> BaseEstimator:
    """Fit a clone of ``layer``, after setting those of ``params`` that it supports."""
    supported = {name: params[name] for name in layer.get_params() if name in params}
    return clone(layer).set_params(**supported).fit(X, y)


class ReferenceFusion(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """One embedding for each fault against the reference class, then one more over them all.

    Parameters
    ----------
    n_components : int
        Dimensions of the result.
    first : transformer, optional
        The estimator for each unit of layer 1; by default supervised :class:`CRNPE` with shrinkage,
        since the units have the fewest samples. Its ``n_components`` is overridden.
    second : transformer, optional
        The estimator for layer 2; by default supervised :class:`CRNPE` without shrinkage. Its
        ``n_components`` is overridden. Pass :class:`NPE` for the paper's baselines.
    unit_components : int
        Directions that each unit keeps, or all if there are fewer features. It is increased if the
        units together would have fewer than ``n_components``.
    reference : label, optional
        By default "healthy" or "normal" if there is such a class, and otherwise the largest.

    Attributes
    ----------
    reference_ : label
        The reference class.
    units_ : dict of label to transformer
        Layer 1, by fault.
    second_ : transformer
        Layer 2.

    References
    ----------
    Liu, Sun and Li, as chapter 9 reconstructs it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(90, 32))
    >>> fusion = ReferenceFusion(3).fit(X, ["healthy", "inner", "outer"] * 30)
    >>> list(fusion.units_), fusion.stack(X).shape, fusion.transform(X).shape
    (['inner', 'outer'], (90, 22), (90, 3))
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        first: BaseEstimator | None = None,
        second: BaseEstimator | None = None,
        unit_components: int = 11,
        reference: Any = None,
    ) -> None:
        self.n_components = n_components
        self.first = first
        self.second = second
        self.unit_components = unit_components
        self.reference = reference

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit each unit on its two classes, and layer 2 on all samples' stacked projections."""
        data, labels = validate_labelled_table(self, X, y, ensure_min_samples=2)
        self.reference_ = reference = resolve_reference_class(labels, self.reference)
        faults = [label for label in np.unique(labels).tolist() if label != reference]
        if not faults:
            raise ValueError(f"y has only 1 class, {reference}; a fault class is also required.")
        min_unit_size = -(-check_count(self.n_components, "n_components") // len(faults))
        unit_size = max(check_count(self.unit_components, "unit_components"), min_unit_size)
        first = CRNPE() if self.first is None else self.first
        second = CRNPE(shrinkage=0.0) if self.second is None else self.second
        self.units_ = {}
        for fault in faults:
            in_unit = (labels == reference) | (labels == fault)
            params = {"n_components": min(unit_size, data.shape[1]), "reference": reference}
            self.units_[fault] = _fit_layer(first, data[in_unit], labels[in_unit], **params)
        params = {"n_components": self.n_components, "reference": reference}
        self.second_ = _fit_layer(second, self._stack_projections(data), labels, **params)
        self._n_features_out = self.n_components
        return self

    def _stack_projections(self, X: Floats) -> Floats:
        return np.hstack([unit.transform(X) for unit in self.units_.values()])

    def stack(self, X: ArrayLike) -> Floats:
        """Layer 1's output: every unit's projection of ``X``, concatenated column-wise."""
        check_is_fitted(self)
        return self._stack_projections(validate_table(self, X, reset=False))

    def transform(self, X: ArrayLike) -> Floats:
        """Pass the rows of ``X`` through both layers."""
        stacked = self.stack(X)
        return np.asarray(self.second_.transform(stacked))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
