"""An explorer under a kernel: ipywidgets controls with the static site's rendering code."""

import html
from collections.abc import Callable, Iterable
from functools import cache

import anywidget
import ipywidgets
import traitlets
from plotly.offline import get_plotlyjs

from vibrolab.plots._control import Control
from vibrolab.plots._state import read_asset

_WIDGET_SCRIPT = """
// JupyterLab would otherwise intercept a drop-down's arrow keys to move between cells.
addEventListener("focusin", ({ target }) => {
  if (target.closest?.(".vl-live")) target.setAttribute("data-lm-suppress-shortcuts", "true");
});

export default {
  async render({ model, el }) {
    const plotlyModel = await model.widget_manager.get_model(model.get("plotly_model_id"));
    const createBlob = () => new Blob([plotlyModel.get("value")], { type: "text/javascript" });
    await (globalThis.vibrolabPlotly ??= import(URL.createObjectURL(createBlob())));
    const stateModel = await model.widget_manager.get_model(model.get("state_model_id"));
    const view = vibrolab.createView(el, model.get("caption"));
    const redraw = () => vibrolab.draw(view, JSON.parse(stateModel.get("value")));
    stateModel.on("change:value", redraw);
    redraw();
    return () => {
      stateModel.off("change:value", redraw);
      vibrolab.removeView(view);
    };
  },
};
"""


class FigureView(anywidget.AnyWidget):
    """Redraws the whole figure on each update; plotly's FigureWidget would keep stale parts.

    An anywidget that takes more than 2 s to load, as in a busy browser, ignores all later updates.
    Therefore plotly.js is loaded afterwards, and it and the figure state are sent through the
    standard widgets with the ids ``plotly_model_id`` and ``state_model_id``.
    """

    _esm = f"{read_asset('figure.js')}\n{_WIDGET_SCRIPT}"
    _css = read_asset("figure.css")
    plotly_model_id = traitlets.Unicode().tag(sync=True)
    state_model_id = traitlets.Unicode().tag(sync=True)
    caption = traitlets.Unicode().tag(sync=True)


@cache
def _get_plotlyjs_widget() -> ipywidgets.Label:
    """Return the widget that sends plotly.js (5 MB) to the browser once per kernel."""
    return ipywidgets.Label(get_plotlyjs())


def _create_input_widget(control: Control) -> ipywidgets.Widget:
    widget_class = ipywidgets.SelectionSlider if control.is_slider else ipywidgets.Dropdown
    return widget_class(
        options=[(label, index) for index, label in enumerate(control.labels)],
        value=control.default,
        description=control.title,
        style={"description_width": "initial"},
        layout={"width": "22em"},
    )


def create_explorer_widget(
    controls: list[Control], compute_state: Callable[[Iterable[int]], str], caption: str
) -> ipywidgets.VBox:
    """Create a row of input widgets above the figure that they update."""
    inputs = [_create_input_widget(control) for control in controls]

    def compute_current_state() -> str:
        return compute_state(widget.value for widget in inputs)

    state = ipywidgets.Label(compute_current_state())  # never displayed
    if _get_plotlyjs_widget().comm is None:  # the user has closed all widgets
        _get_plotlyjs_widget.cache_clear()
    plotly_id = _get_plotlyjs_widget().model_id
    view = FigureView(caption=caption, state_model_id=state.model_id, plotly_model_id=plotly_id)
    for widget in inputs:
        widget.observe(lambda _: state.set_trait("value", compute_current_state()), "value")
    input_row = ipywidgets.HBox(inputs, layout={"flex_flow": "wrap"}).add_class("vl-live")
    return ipywidgets.VBox([input_row, view, ipywidgets.HTML(html.escape(caption))])
