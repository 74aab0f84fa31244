"""One control of an explorer: its values, their labels and the index of its default."""

from collections.abc import Iterable, Mapping
from inspect import Parameter
from math import isclose
from numbers import Real
from typing import Any


class Control:
    """A slider (for numbers) or a drop-down, for the function parameter ``name``.

    ``default`` is an index into ``values``: that of ``default_value``, or 0 if there is none.
    """

    def __init__(self, name: str, options: Iterable[Any], default_value: Any) -> None:
        if isinstance(options, str) or not isinstance(options, Iterable):
            raise TypeError(f"{name}={options!r} must be a list, as in {name}=[{options!r}].")
        keys = list(options)
        if not keys:
            raise ValueError(f"{name}={options!r} is empty; at least one value is required.")
        self.name = name
        self.title = name.replace("_", " ")
        self.values = list(options.values()) if isinstance(options, Mapping) else keys
        is_numeric = all(isinstance(key, Real) and not isinstance(key, bool) for key in keys)
        self.is_slider = is_numeric and not isinstance(options, Mapping)
        self.labels = [f"{key:.10g}" if self.is_slider else str(key) for key in keys]
        self.default = 0 if default_value is Parameter.empty else self._find_default(default_value)

    def _find_default(self, default: Any) -> int:
        for index, value in enumerate(self.values):
            if isclose(value, default) if self.is_slider else value is default or value == default:
                return index
        raise ValueError(f"The default {self.name}={default!r} is not among {self.labels}.")
