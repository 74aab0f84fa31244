"""Figures, from the data to the JSON that a browser draws."""

from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from benchmarks.explorers import render_state
from benchmarks.harness import Case, noise
from vibrolab import condition, datasets, plots, signal


def make_plot_case(name, size, function, peers=None):
    return Case(name, size, partial(render_state, plots.explore(function), []), peers or {})


def generate_scaled_cases(scale):
    recording = datasets.simulate_bearing(duration=scale)
    x, size = recording.samples[0], "12,000 samples"
    peers = {"plotly, called": lambda: go.Figure(go.Scatter(x=np.arange(len(x)), y=x)).to_json()}
    name = "`explore`, `figure`, `Panel`, `waveform`"
    yield make_plot_case(name, size, lambda: plots.figure(plots.waveform(x, 12000)), peers)
    yield make_plot_case("`overview`, `lines`", size, partial(plots.overview, recording))
    kurtogram_panel = partial(plots.kurtogram, signal.kurtogram(x, 12000))
    yield make_plot_case("`plots.kurtogram`", size, lambda: plots.figure(kurtogram_panel()))
    diagnosis = condition.diagnose(x, 12000, 1800, signal.BEARINGS["6205"])
    yield make_plot_case("`evidence`", size, partial(plots.evidence, diagnosis.evidence))
    history = condition.track(condition.levels(noise(1000 * scale, 256)), 50)
    yield make_plot_case("`course`", "1,000 snapshots", partial(plots.course, history))
    times = np.arange(1000 * scale)
    health_panel = partial(plots.health, times, history.index, healthy_until=50, alarm=90)
    yield make_plot_case("`health`", "1,000 snapshots", lambda: plots.figure(health_panel()))
    points = noise(500 * scale, 3), np.arange(500 * scale) % 4
    yield make_plot_case("`cloud`", "500 points", partial(plots.cloud, *points))
    counts = pd.DataFrame(np.eye(4 * scale))
    yield make_plot_case("`confusion`", "4 classes", partial(plots.confusion, counts))
