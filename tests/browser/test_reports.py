import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import make_noise, make_tone
from playwright.sync_api import expect

from vibrolab.cli import main
from vibrolab.datasets import simulate_bearing

pytestmark = pytest.mark.browser
HOSTILE = "</script><img src=x onerror=console.error(1)><a href=x>"


@pytest.mark.parametrize(
    "command",
    [
        ["inspect", "0.csv", "--before=1.csv"],
        ["inspect", "0.csv", "1.csv"],
        ["diagnose", "0.csv", "--rpm=1800", "--bearing=6205"],
        ["route", "plant.toml"],
        ["monitor", ".", "--healthy=5"],
        ["compare", "list.txt", "--length=1000"],
    ],
    ids=lambda command: command[0],
)
def test_report_is_self_contained_and_escapes_names(page, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for i in range(6):
        x = simulate_bearing(["inner", "outer"][i % 2], seed=i).samples[0]
        pd.DataFrame({"time": np.arange(x.size) / 12000, HOSTILE: x}).to_csv(
            f"{i}.csv", index=False
        )
    pd.DataFrame({"file": [f"{i}.csv" for i in range(6)], "label": [HOSTILE, "b"] * 3}).to_csv(
        "list.txt", index=False
    )
    plant = f"[[machine]]\nname = '{HOSTILE}'\nrpm = 1800\nbearing = 6205\nfiles = '?.csv'"
    (tmp_path / "plant.toml").write_text(plant)
    assert CliRunner().invoke(main, [*command, "--report=report.html"]).exit_code == 0
    page.goto((tmp_path / "report.html").as_uri())
    for fold in page.locator("summary").all():
        fold.click()
    expect(page.locator(".vl-plot").first).to_have_attribute("data-draws", "1")
    expect(page.locator("main")).to_contain_text(HOSTILE)
    assert not page.locator("main :is(img, a[href])").count()


def test_report_restores_detail_on_zoom(page, tmp_path):
    x = (
        make_tone(1000, 25600, 512_000)
        + make_tone(1001, 25600, 512_000, 0.5)
        + 0.01 * make_noise(512_000)
    )
    np.save(tmp_path / "x.npy", x)
    arguments = ["inspect", tmp_path / "x.npy", "--fs=25600", "--unit=g", "--rpm=1500"]
    run = CliRunner().invoke(main, [*map(str, arguments), f"--report={tmp_path / 'x.html'}"])
    assert run.exit_code == 0
    page.goto((tmp_path / "x.html").as_uri())

    def zoomed(number, start, end):
        plot = page.locator(".vl-plot").nth(number)
        expect(plot).to_have_attribute("data-draws", "1")
        return plot.evaluate(
            """async (plot, range) => {
              await Plotly.relayout(plot, {"xaxis.range": range});
              return [plot.data.at(-1).x, plot.data.at(-1).y];
            }""",
            [start, end],
        )

    times, samples = zoomed(0, 10, 10.01)
    assert len(times) >= 256
    np.testing.assert_allclose(samples, x[np.rint(25600 * np.array(times)).astype(int)], atol=1e-4)
    lines = dict(zip(*np.round(zoomed(1, 995, 1005), 2), strict=True))
    assert [lines[f] for f in (1000, 1000.5, 1001)] == [1, 0, 0.5]
    for text in "Acceleration (g)", "Amplitude (mm/s)", "Envelope spectrum", "1x":
        expect(page.locator("main")).to_contain_text(text)
