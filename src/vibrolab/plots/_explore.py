"""Explorers: figures with controls, live under a kernel and precomputed for the static site."""

import inspect
import itertools
import json
import math
from annotationlib import Format
from collections.abc import Callable, Iterable
from typing import Any

import plotly.graph_objects as go

from vibrolab.plots._control import Control
from vibrolab.plots._state import FIGURE_MIME_TYPE, is_site_build, serialize_figure

MAX_STATES = 2000


class Explorer:
    """A figure with controls. Create one with :func:`explore`, as the last line of a cell.

    Examples
    --------
    >>> explorer = explore(lambda n=2: go.Figure(layout={"title": f"n is {n}"}), n=[1, 2, 3])
    >>> json.loads(explorer.state([2]))["headline"]
    'n is 3'
    """

    def __init__(self, function: Callable[..., go.Figure], controls: list[Control]) -> None:
        self.function = function
        self.controls = controls
        self.caption = " ".join((inspect.getdoc(function) or "").split())

    def state(self, positions: Iterable[int]) -> str:
        """Return, as JSON, the figure for one value index per control, or the error it raised."""
        selections = zip(self.controls, positions, strict=True)
        try:
            arguments = {control.name: control.values[index] for control, index in selections}
            return serialize_figure(self.function(**arguments))
        except Exception as error:  # noqa: BLE001 - displayed on the page, and fails a site build
            return json.dumps({"error": f"{type(error).__name__}: {error}"})

    def precompute(self) -> dict[str, Any]:
        """Compute every state for a static page. The last control varies fastest."""
        value_counts = [len(control.values) for control in self.controls]
        if (state_count := math.prod(value_counts)) > MAX_STATES:
            raise ValueError(
                f"The controls have {value_counts} values, which gives {state_count} combinations; "
                f"a static page supports at most {MAX_STATES}. Use fewer values."
            )
        controls = [
            {"title": c.title, "labels": c.labels, "slider": c.is_slider, "default": c.default}
            for c in self.controls
        ]
        states = [self.state(indices) for indices in itertools.product(*map(range, value_counts))]
        return {"caption": self.caption, "controls": controls, "states": states}

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if is_site_build():
            display({FIGURE_MIME_TYPE: self.precompute(), "text/plain": self.caption}, raw=True)
        else:
            from vibrolab.plots._live import create_explorer_widget

            display(create_explorer_widget(self.controls, self.state, self.caption))


def explore(function: Callable[..., go.Figure], /, **values: Iterable[Any]) -> Explorer:
    """Create an interactive figure with one control for each keyword argument.

    Under a kernel the controls are ipywidgets, and each change calls ``function``. A site build
    calls it for every combination of values (at most 2000), so the page needs no kernel.

    Parameters
    ----------
    function : callable
        Returns a plotly figure. Its default arguments are the controls' initial values, its
        docstring is the caption, and the figure's title is displayed above it as text.
    **values : iterable or mapping
        The allowed values of each argument. Numbers give a slider, and anything else a drop-down.
        For a mapping, the drop-down displays the keys and passes the values.

    Examples
    --------
    >>> import numpy as np
    >>> from vibrolab.plots import figure, waveform
    >>> def plot_tone(frequency=20, shape="sine"):
    ...     "A tone, as a sine or a square wave."
    ...     x = np.sin(2 * np.pi * frequency * np.arange(500) / 1000)
    ...     return figure(waveform(x if shape == "sine" else np.sign(x), fs=1000))
    >>> explorer = explore(plot_tone, frequency=[10, 20, 40], shape=["sine", "square"])
    >>> len(explorer.precompute()["states"])
    6
    """
    signature = inspect.signature(function, annotation_format=Format.STRING)
    signature.bind(**values)
    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    no_default = inspect.Parameter.empty  # of a keyword that ``function`` takes through **kwargs
    controls = [Control(name, values[name], defaults.get(name, no_default)) for name in values]
    return Explorer(function, controls)
