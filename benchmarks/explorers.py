"""The book: its build, each chapter's first load, and every explorer, live and static."""

import gzip
import os
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import nbformat
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from playwright.sync_api import sync_playwright

from benchmarks.commands import measure_python
from benchmarks.harness import SelfTimedCase, time_call
from vibrolab.plots import Explorer

CHAPTERS = sorted(Path(__file__).parents[1].glob("book/*.ipynb"))
N_STATES, N_MOVES = 20, 5  # per live explorer, and per static control

# Returns the time in s from each input event to the end of its redraw.
TIME_MOVES_JS = """async moveCount => {
  const times = [], sleep = ms => new Promise(resolve => setTimeout(resolve, ms));
  for (const explorer of document.querySelectorAll(".vl-explorer")) {
    const plot = explorer.querySelector(".vl-plot");
    explorer.scrollIntoView({ behavior: "instant" });
    for (const control of explorer.querySelectorAll(".vl-controls :is(input, select)")) {
      for (let move = 0; move < moveCount; move++) {
        await sleep(100);
        control.value = (Number(control.value) + 1) % (control.length ?? Number(control.max) + 1);
        const drawCount = plot.dataset.draws, start = performance.now();
        control.dispatchEvent(new Event("input"));
        while (plot.dataset.draws === drawCount) await sleep(1);
        times.push((performance.now() - start) / 1000);
      }
    }
  }
  return times;
}"""


def render_state(explorer, positions):
    state = explorer.state(positions)
    assert not state.startswith('{"error"'), state


def time_live_explorers(chapter):
    """Run a chapter, and time random states of each explorer as its cell is reached."""
    rng = np.random.default_rng(0)
    shell = InteractiveShell.instance()
    times = []

    def time_states(explorer):
        explorer.state(control.default for control in explorer.controls)  # as when the cell is run
        value_counts = [len(control.values) for control in explorer.controls]
        for positions in rng.integers(value_counts, size=(N_STATES, len(value_counts))):
            times.append(time_call(partial(render_state, explorer, positions)))

    Explorer._ipython_display_ = time_states
    shell.reset()
    with capture_output():
        for cell in nbformat.read(chapter, 4).cells:
            if cell.cell_type == "code":
                shell.run_cell(cell.source).raise_error()
    return max(times), None


@cache
def time_static_explorers(page_path):
    """The slowest redraw, and the gzipped megabytes that the page loads before any move.

    Each move's time is its minimum over three page loads, so the first move's overhead is included.
    """
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
        executable = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=executable, args=flags)
        times_by_load = []
        for _ in range(3):
            page = browser.new_page()
            page.goto(page_path.as_uri())
            page.wait_for_timeout(3000)
            urls = [urlparse(request.url) for request in page.requests()]
            times_by_load.append(page.evaluate(TIME_MOVES_JS, N_MOVES))
            page.close()
    files = {Path(url2pathname(url.path)) for url in urls if url.scheme == "file"}
    gzipped_bytes = sum(len(gzip.compress(file.read_bytes(), 6)) for file in files)
    return np.min(times_by_load, axis=0).max(), gzipped_bytes / 1e6


def generate_fixed_cases():
    """``VIBROLAB_TEST_SITE`` names a site to use instead of building one."""
    for chapter in CHAPTERS:
        measure = partial(time_live_explorers, chapter)
        yield SelfTimedCase(f"Live sliders, {chapter.stem}", "The slowest state", measure)
    with tempfile.TemporaryDirectory() as directory:
        site = Path(os.environ.get("VIBROLAB_TEST_SITE", directory)).resolve()
        build = cache(partial(measure_python, "-m", "vibrolab", "book", site))
        if "VIBROLAB_TEST_SITE" not in os.environ:
            yield SelfTimedCase("`vibrolab book`", "A clean build", build)

        def build_and_time(page):
            if not page.exists():
                build()
            return time_static_explorers(page)

        for chapter in CHAPTERS:
            page = site / "book" / f"{chapter.stem}.html"
            size = "The slowest move; MB is the first load"
            measure = partial(build_and_time, page)
            yield SelfTimedCase(f"Static sliders, {chapter.stem}", size, measure)
