import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import make_noise
from ipywidgets import widget_serialization

from vibrolab import plots
from vibrolab.plots._live import create_explorer_widget
from vibrolab.plots._notebook import render_table_html


def plot_line(a, b="y", c=0.3):
    """A two-line
    caption."""
    if a == 3:
        raise ValueError("a=3 is out of range")
    return plots.figure(plots.Panel("x", "y").line([0, 1], [0, a]), title=f"{a} {b} <{c:.1f}>")


def test_precompute_returns_controls_defaults_and_ordered_states():
    values = {"a": range(1, 4), "b": ["x", "y"], "c": np.arange(0.1, 0.35, 0.1)}
    output = plots.explore(plot_line, **values).precompute()
    assert output["caption"] == "A two-line caption."
    assert [(c["slider"], c["default"]) for c in output["controls"]] == [
        (True, 0),
        (False, 1),
        (True, 2),
    ]
    assert output["controls"][2]["labels"] == ["0.1", "0.2", "0.3"]
    states = [json.loads(state) for state in output["states"]]
    assert states[6 + 3 + 1]["headline"] == "2 y <0.2>"
    assert states[-1] == {"error": "ValueError: a=3 is out of range"}


def test_live_controls_redraw_and_recover_from_an_error():
    explorer = plots.explore(plot_line, a={"one": 1, "two": 2, "three": 3})
    widget = create_explorer_widget(explorer.controls, explorer.state, explorer.caption)
    controls, view, _ = widget.children
    state = widget_serialization["from_json"](f"IPY_MODEL_{view.state_model_id}", None)
    controls.children[0].label = "three"
    assert "out of range" in json.loads(state.value)["error"]
    controls.children[0].label = "two"
    assert json.loads(state.value)["headline"] == "2 y <0.3>"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": [1], "d": [1]}, "unexpected keyword"),
        ({"b": ["y"]}, "missing a required argument"),
        ({"a": []}, r"a=\[\] is empty"),
        ({"a": 3}, "a=3 must be a list"),
        ({"a": [1], "b": ["x"]}, "default b='y' is not among"),
        ({"a": range(5000)}, "at most 2000"),
    ],
)
def test_explore_rejects_invalid_values(values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plots.explore(plot_line, **values).precompute()


def test_decimation_preserves_extrema():
    x = make_noise(100_001)
    x[[777, -1]] = 50, -60
    (trace,) = plots.figure(plots.waveform(x, 1000)).data
    assert len(trace.y) <= 3000
    assert (trace.y.max(), trace.y.min(), trace.x[trace.y.argmax()]) == (50, -60, np.float32(0.777))


def test_class_color_is_independent_of_other_classes():
    def get_colors(*names):
        panel = plots.Panel("x", "y").classes(make_noise(len(names), 2), names)
        return {trace.name: trace.marker.color for trace in plots.figure(panel).data}

    assert get_colors("other", "outer")["outer"] == get_colors("outer", "ball", "inner")["outer"]
    assert len(set(get_colors("other", "outer", "ball").values())) == 3


def test_table_has_formatted_cells_and_shows_a_labelled_index():
    index = pd.Index([0.1 + 0.2, 0.5], name="noise")
    frame = pd.DataFrame({"onset": [8200, None], 2: [1 / 3, "a & b"]}, index)
    table = ElementTree.fromstring(render_table_html(frame, "Onsets"))
    assert [[cell.text for cell in row] for row in table.iter("tr")] == [
        ["noise", "onset", "2"],
        ["0.3", "8,200", "0.3333"],
        ["0.5", "–", "a & b"],
    ]
    assert table.findtext("figcaption") == "Onsets"


def test_labels_are_html_escaped():
    assert "<script>" not in render_table_html(pd.DataFrame({"<script>": ["<script>"]}), "<script>")
    assert plots.figure(plots.Panel("x", "y").line([0], [0], "<b>")).data[0].name == "&lt;b&gt;"
