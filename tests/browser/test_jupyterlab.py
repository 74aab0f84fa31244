"""Each kind of live control, in JupyterLab. nbval runs the chapters and all their explorers."""

import json
import os
import re
import subprocess
import sys
import time

import nbformat
import pytest
from driving import choose_arrow_key, press_and_detect_change
from helpers import ROOT
from playwright.sync_api import expect
from scipy.io import wavfile

from vibrolab.datasets import simulate_bearing

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("jupyterlab")]

BUSY_PATTERN = re.compile("Uploading|Working")
LAB_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
    "docmanager-extension/plugin": {"autosave": False},
}


FIGURE_KINDS_SOURCE = """
import numpy as np
from vibrolab import plots

def plot_points(kind="3-D", size=10):
    points = np.random.default_rng(0).normal(size=(size, 3))
    if kind == "3-D":
        return plots.cloud(points, np.arange(size) % 2)
    return plots.figure(plots.Panel("x", "y").heatmap(range(3), range(size), points, "z"))

plots.explore(plot_points, kind=["3-D", "heatmap"], size=[10, 20])
"""


def write_notebook(path, source):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    cells = [nbformat.v4.new_code_cell(source)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)


@pytest.fixture(scope="module")
def lab_server(tmp_path_factory):
    """A private JupyterLab with the test notebooks; yields its URL and token."""
    home = tmp_path_factory.mktemp("lab")
    (ROOT / "book/02-spectra.ipynb").copy_into(home)
    write_notebook(home / "figure-kinds.ipynb", FIGURE_KINDS_SOURCE)
    cells = nbformat.read(ROOT / "book/12-your-machine.ipynb", 4).cells
    (upload_cell,) = (cell.source for cell in cells if "plots.upload(" in cell.source)
    write_notebook(home / "upload.ipynb", f"from vibrolab import condition, plots\n{upload_cell}")
    for plugin, values in LAB_SETTINGS.items():
        path = home / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    paths = {"JUPYTER_CONFIG_DIR": str(home / "config"), "JUPYTER_RUNTIME_DIR": str(home / "run")}
    with subprocess.Popen(command, cwd=home, env=os.environ | paths) as process:
        try:
            for _ in range(600):
                if list(home.glob("run/jpserver-*-open.html")):
                    break
                time.sleep(0.1)
            yield json.loads(next(home.glob("run/jpserver-*.json")).read_text())
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def lab_window(open_page, lab_server):
    """One JupyterLab window shared by all the notebooks, as in normal use."""
    page = open_page()
    page.goto(f"{lab_server['url']}lab?token={lab_server['token']}")
    expect(page.locator(".jp-Launcher")).to_be_visible(timeout=120_000)
    yield page
    page.close()


@pytest.fixture
def page(lab_window, notebook):
    """The JupyterLab window, with the notebook open and all its cells run."""
    lab_window.evaluate(
        "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => {})",
        notebook,
    )
    session = "jupyterapp.shell.currentWidget.sessionContext"
    lab_window.wait_for_function(f"{session}?.session?.kernel?.status === 'idle'", timeout=120_000)
    assert lab_window.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    yield lab_window
    stderr_count = lab_window.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()
    # A busy browser may exceed the load timeout of anywidget. The controls must still work.
    errors = [text for text in lab_window.errors if "Failed to initialize model" not in text]
    lab_window.evaluate("""async () => {
        await jupyterapp.serviceManager.sessions.shutdownAll();
        for (const tab of [...jupyterapp.shell.widgets("main")]) if (tab.context) tab.dispose();
    }""")
    lab_window.errors.clear()
    assert not errors
    assert stderr_count == 0


def switch_tab_and_return(page):
    page.evaluate("jupyterapp.commands.execute('launcher:create').then(() => {})")
    expect(page.locator(".jp-Launcher").last).to_be_visible()
    page.set_viewport_size({"width": 1200, "height": 900})
    page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=".ipynb").click()
    page.wait_for_timeout(1000)  # plotly resizes a moment after a figure is shown


@pytest.mark.parametrize("notebook", ["upload.ipynb"])
def test_upload_diagnoses_a_file_and_rejects_bad_ones(page, tmp_path):
    def upload_and_read_result(path):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").click()
        chooser.value.set_files(path)
        expect(page.locator(".vl-verdict b")).to_have_text(path.name)
        expect(page.locator(".vl-verdict")).not_to_contain_text(BUSY_PATTERN, timeout=120_000)
        return page.locator(".vl-verdict").inner_text()

    healthy_samples = simulate_bearing("healthy", duration=120).samples[0]
    wavfile.write(tmp_path / "healthy.wav", 12000, healthy_samples)  # 11.5 MB
    (tmp_path / "<i>empty.csv").touch()
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate(1_000_000_001)
    faulty_path = ROOT / "data" / "simulated-outer.wav"
    assert "channel 1: outer" in upload_and_read_result(faulty_path)
    assert "channel 1: none" in upload_and_read_result(tmp_path / "healthy.wav")
    assert "the limit is 1 GB" in upload_and_read_result(tmp_path / "huge.wav")
    assert "<i>empty.csv: it is empty" in upload_and_read_result(tmp_path / "<i>empty.csv")
    verdict = upload_and_read_result(faulty_path)
    assert "channel 1: outer" in verdict
    assert "unit=" in verdict
    assert " --" not in verdict
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel().then(() => {})")
    assert "lost its kernel" in upload_and_read_result(tmp_path / "healthy.wav")


def assert_every_control_redraws(page, explorer_count):
    explorers = page.locator(".widget-vbox:has(.vl-plot)")
    expect(explorers).to_have_count(explorer_count)
    expect(explorers.locator("select")).not_to_have_count(0)
    expect(explorers.locator(".noUi-handle")).not_to_have_count(0)
    for explorer in explorers.all():
        explorer.scroll_into_view_if_needed()
        for control in explorer.locator(".noUi-handle, select").all():
            key = choose_arrow_key(control)
            assert press_and_detect_change(explorer, control, key), explorer.inner_text()


@pytest.mark.parametrize("notebook", ["02-spectra.ipynb"])
def test_chapter_has_live_controls_stable_figures_and_collapsed_solutions(page):
    figures = page.locator(".jp-RenderedPlotly:visible .svg-container")
    get_heights = "figures => figures.map(figure => figure.offsetHeight)"
    expect(figures).not_to_have_count(0)
    heights = figures.evaluate_all(get_heights)
    switch_tab_and_return(page)
    assert figures.evaluate_all(get_heights) == heights
    assert min(heights) > 100
    assert_every_control_redraws(page, explorer_count=2)
    headings = page.locator(".jp-MarkdownCell:has(h4:has-text('Solution'))").all()
    assert headings
    for heading in headings:
        expect(heading.locator("xpath=following-sibling::*[1]")).to_be_hidden()


@pytest.mark.parametrize("notebook", ["figure-kinds.ipynb"])
def test_live_explorer_switches_between_webgl_and_svg_figures(page):
    assert_every_control_redraws(page, explorer_count=1)
