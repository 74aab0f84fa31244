"""Keyboard control of explorers in browser tests."""

import re

from playwright.sync_api import expect

SERIALIZE_PLOT_JS = "p => JSON.stringify([p.data, p.layout.shapes, p.layout.annotations])"


def press_and_detect_change(explorer, control, key):
    """Press ``key`` on ``control``, wait for the redraw, and return whether the figure changed."""
    plot = explorer.locator(".vl-plot")
    expect(plot).to_have_attribute("data-draws", re.compile(r"\d"))
    draw_count = plot.get_attribute("data-draws")
    previous_figure = plot.evaluate(SERIALIZE_PLOT_JS)
    control.press(key)
    expect(plot).not_to_have_attribute("data-draws", draw_count)
    expect(explorer.locator(".vl-error")).to_be_empty()
    return plot.evaluate(SERIALIZE_PLOT_JS) != previous_figure


def choose_arrow_key(control):
    """Return an arrow key that changes a slider or a drop-down, even at either end of its range."""
    return control.evaluate("""c => {
        if (c.tagName === "SELECT") return c.selectedIndex ? "ArrowUp" : "ArrowDown";
        return Number(c.value ?? c.getAttribute("aria-valuenow")) ? "ArrowLeft" : "ArrowRight";
    }""")
