import os
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import nbformat
import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe
from driving import SERIALIZE_PLOT_JS, choose_arrow_key, press_and_detect_change
from helpers import CHAPTERS, ROOT, copy_environment_without, needs_posix_shell
from playwright.sync_api import expect

from vibrolab.publishing.builder import build_site
from vibrolab.publishing.installer import WHEEL_NAME

VENV_BIN_DIRECTORY = Path(sys.executable).parent
pytestmark = pytest.mark.browser
parametrize_chapters = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)
SAMPLE_PAGES = ["book/index", "book/01-sounds", "book/labs/lab1-envelope", "docs/commands"]


def open_chapter(page, site_root, name):
    page.goto((site_root / "book" / f"{name}.html").as_uri())
    expect(page.locator(".vl-plot:not([data-draws]):not(details .vl-plot)")).to_have_count(0)


def find_serious_axe_violations(page):
    """Return the serious accessibility violations, with every ``<details>`` expanded."""
    page.add_style_tag(content="* { animation: none !important }")  # a fade-in would lower contrast
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    expect(page.locator(".vl-plot:not([data-draws])")).to_have_count(0)
    results = Axe().run(page, options={"preload": False, "resultTypes": ["violations"]})
    return [
        f"{page.url}: {violation['id']}: {node['html'][:120]} {node['failureSummary'][:220]}"
        for violation in results.response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]


@parametrize_chapters
def test_chapter_controls_redraw_and_page_is_accessible(page, site_root, chapter):
    open_chapter(page, site_root, chapter.stem)
    source = "\n" + "\n".join(cell.source for cell in nbformat.read(chapter, 4).cells)
    explorers = page.locator(".vl-explorer").all()
    assert len(explorers) == source.count("\nexplore(")
    for explorer in explorers:
        for control in explorer.locator(".vl-controls :is(input, select)").all():
            key = choose_arrow_key(control)
            assert press_and_detect_change(explorer, control, key), explorer.inner_text()
    assert f"{chapter.stem}.html?" in page.url  # the arrow keys did not navigate away
    assert not find_serious_axe_violations(page)


@parametrize_chapters
def test_chapter_fits_a_phone_in_dark_mode(page, site_root, chapter):
    page.set_viewport_size({"width": 375, "height": 800})
    page.emulate_media(color_scheme="dark")
    open_chapter(page, site_root, chapter.stem)
    assert not page.locator("details.solution[open]").count()
    page.evaluate("document.querySelectorAll('details.solution').forEach(d => d.open = true)")
    expect(page.locator(".vl-plot:not([data-draws])")).to_have_count(0)
    expect(page.locator(".math:not(:has(mjx-container)), [data-mjx-error]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator(".vl-data-real, .vl-data-simulated").count() == (chapter.stem != "index")
    assert all(page.locator("figure.vl-figure figcaption").all_text_contents())
    color = page.locator(".vl-plot").first.evaluate("plot => plot.layout.font.color")
    assert int(color[4:].split(",")[0]) > 180


def test_wide_equation_starts_scrolled_to_the_left(page, site_root):
    page.set_viewport_size({"width": 375, "height": 800})
    open_chapter(page, site_root, "09-crnpe")
    expect(page.locator(".math:not(:has(mjx-container))")).to_have_count(0)
    margins = page.locator("div.math").evaluate_all("""blocks => blocks.map(block =>
        block.querySelector("use").getBoundingClientRect().left - block.getBoundingClientRect().left
    )""")
    assert min(margins) >= 0


def test_api_page_fits_a_phone_and_has_no_mailto_link(page, site_root):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((site_root / "docs" / "api.html").as_uri())
    expect(page.locator("dt[id='vibrolab.signal.BEARINGS']")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("a[href^='mailto:']").all_inner_texts() == []


def test_figures_follow_the_theme_switch(page, site_root):
    open_chapter(page, site_root, "04-vmd")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    color = "document.querySelector('.vl-plot').layout.font.color"
    page.wait_for_function(f"parseInt({color}.slice(4)) > 180")


def test_explorer_reports_a_failed_state_load_and_recovers(page, site_root):
    open_chapter(page, site_root, "04-vmd")
    explorer = page.locator(".vl-explorer").first
    page.route("**/figures/*.js", lambda route: route.abort())
    explorer.locator("input").press("End")
    expect(explorer.locator(".vl-error")).to_contain_text("did not load")
    expect(explorer.locator(".vl-plot")).to_be_hidden()
    page.errors.clear()
    page.unroute("**/figures/*.js")
    explorer.locator("input").press("ArrowLeft")
    expect(explorer.locator(".vl-error")).to_be_empty()


def test_explorer_prefetches_adjacent_states(page, site_root):
    open_chapter(page, site_root, "index")
    explorer = page.locator(".vl-explorer")
    with page.expect_request_finished(lambda request: "/figures/" in request.url):
        explorer.locator("input").focus()
    page.wait_for_function("!document.querySelector('script[src*=figures]')")
    page.route("**/figures/*.js", lambda route: route.fulfill(body=""))
    assert press_and_detect_change(explorer, explorer.locator("input"), "ArrowRight")


def test_non_chapter_pages_load_and_are_accessible(page, site_root):
    notebooks = {f"{chapter.stem}.html" for chapter in CHAPTERS}
    pages = [p for p in site_root.glob("[!_]*/**/*.html") if p.name not in notebooks]
    assert pages
    for path in [site_root / "index.html", *pages]:
        page.goto(path.as_uri())
        expect(page.locator("article h1").first).to_be_visible()
        assert not find_serious_axe_violations(page)


@pytest.mark.real_data
def test_chapter_5_shows_the_real_onset(page, site_root):
    open_chapter(page, site_root, "05-degradation")
    expect(page.locator(".vl-data-real")).to_be_visible()
    sentence = page.locator("strong", has_text="ESNPE puts the onset at").inner_text()
    assert abs(int("".join(filter(str.isdigit, sentence))) - 8200) <= 600


def test_explorer_error_fails_the_build_and_is_displayed(page, no_data, tmp_path):
    code = "import plotly.graph_objects as go\nfrom vibrolab.plots import explore\n"
    code += "explore(lambda n: go.Figure(go.Bar(y=[1 / n])), n=[1, 0])"
    cells = [nbformat.v4.new_markdown_cell("# Page"), nbformat.v4.new_code_cell(code)]
    cells.append(nbformat.v4.new_code_cell("go.Figure(go.Bar(y=[1, 2]))"))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "index.ipynb")
    (tmp_path / "conf.py").write_text("extensions = ['myst_nb', 'vibrolab.publishing.extension']")
    command = [sys.executable, "-m", "sphinx", tmp_path, tmp_path / "_build"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode
    assert "An explorer failed: ZeroDivisionError" in result.stderr
    page.goto((tmp_path / "_build" / "index.html").as_uri())
    expect(page.locator(".vl-plot[data-draws]")).to_have_count(2)  # a bare plotly figure draws too
    page.locator(".vl-controls input").press("ArrowRight")
    expect(page.locator(".vl-error").first).to_contain_text("ZeroDivisionError")


def test_site_works_under_a_subpath(page, site_url):
    page.goto(site_url)
    explorer = page.locator(".vl-explorer")
    expect(explorer.locator("input")).to_be_in_viewport()
    assert press_and_detect_change(explorer, explorer.locator("input"), "ArrowRight")


def test_site_has_no_hidden_tests_or_placeholder_binder_url(site_root):
    for path in [*site_root.rglob("*.html"), *site_root.rglob("*.ipynb")]:
        text = path.read_text("utf-8")
        assert "HIDDEN TESTS" not in text
        assert os.environ.get("VIBROLAB_REPOSITORY") or "mybinder.org/v2" not in text


@pytest.mark.parametrize("name", SAMPLE_PAGES)
def test_dark_mode_is_accessible(page, site_root, name):
    """The theme changes only colours, which pages share."""
    page.emulate_media(color_scheme="dark")
    page.goto((site_root / f"{name}.html").as_uri())
    assert not find_serious_axe_violations(page)


@pytest.mark.parametrize(
    ("code", "strict", "succeeds"),
    [("warn()", False, True), ("warn()", True, False), ("1 / 0", False, False)],
)
def test_warning_fails_only_a_strict_build(no_data, tmp_path, code, strict, succeeds):
    source = tmp_path / "source"
    source.mkdir()
    (ROOT / "_toc.yml").copy_into(source).write_text("format: jb-book\nroot: index")
    config = (ROOT / "_config.yml").read_text("utf-8")
    (source / "_config.yml").write_text(config.replace(".installer", ".extension"), "utf-8")
    code = f"import warnings\ndef warn(): warnings.warn('O' + 'ld', UserWarning)\n{code}"
    cells = [nbformat.v4.new_markdown_cell("# Page"), nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), source / "index.ipynb")
    with nullcontext() if succeeds else pytest.raises(OSError, match="did not build"):
        build_site(tmp_path / "site", strict=strict, source=source)
        assert "Old" not in (tmp_path / "site" / "index.html").read_text("utf-8")
    assert (tmp_path / "site").exists() == succeeds


def test_slide_mode_has_working_explorers(page, site_root):
    open_chapter(page, site_root, "15-gears")
    page.get_by_role("link", name="Show as slides").click()
    expect(page.locator("article h1")).to_be_visible()
    expect(page.locator(".vl-plot:visible")).to_have_count(0)
    explorer = page.locator(".vl-explorer").first
    for _ in range(20):
        if not explorer.is_visible():
            page.keyboard.press("ArrowRight")
    assert press_and_detect_change(explorer, explorer.locator("input"), "ArrowRight")
    expect(page.locator("blockquote:visible")).to_contain_text("Try this")
    assert explorer.locator(".main-svg").first.bounding_box()["width"] > 700
    for _ in range(30):
        page.get_by_role("button", name="Next").click()
    expect(page.locator("article h2:visible")).to_contain_text("Takeaways")
    assert "::15-gears 1::" in (site_root / "questions.gift").read_text("utf-8")


@parametrize_chapters
def test_chapter_source_links_resolve(site_root, chapter):
    markup = (site_root / "book" / f"{chapter.stem}.html").read_text("utf-8")
    links = re.findall(r'href="\.\./(_modules/[^"]*)"', markup)
    assert links or chapter.stem == "index"
    assert all((site_root / link).exists() for link in links)


# Navigation


def read_explorer_state(explorer):
    """Return the control values, the slider labels and the serialised figure."""
    expect(explorer.locator(".vl-plot")).to_have_attribute("data-draws", re.compile(r"\d"))
    values = [control.input_value() for control in explorer.locator("input, select").all()]
    labels = explorer.locator(".vl-controls b").all_inner_texts()
    return values, labels, explorer.locator(".vl-plot").evaluate(SERIALIZE_PLOT_JS)


@pytest.mark.parametrize("from_disk", [True, False])
def test_explorer_state_is_restored_from_url(page, site_root, site_url, from_disk):
    page.goto(f"{site_root.as_uri() + '/' if from_disk else site_url}book/12-your-machine.html")
    explorers = page.locator(".vl-explorer").all()
    for explorer in explorers:
        for control in explorer.locator("input, select").all():
            press_and_detect_change(explorer, control, choose_arrow_key(control))
    expected = list(map(read_explorer_state, explorers))
    url = page.url
    page.locator("a.left-prev").click()
    page.wait_for_url("**/11-*")
    for revisit in page.go_back, page.reload, lambda: (page.goto("about:blank"), page.goto(url)):
        revisit()
        assert list(map(read_explorer_state, explorers)) == expected
    expect(explorers[-1]).to_be_in_viewport()


def test_unknown_url_value_falls_back_to_default(page, site_root):
    page.goto((site_root / "book" / "index.html").as_uri() + "?1.damage=77")
    expect(page.locator(".vl-controls b")).to_have_text("0.4")


def test_every_glossary_and_bibliography_link_has_its_anchor(page, site_root):
    open_chapter(page, site_root, "glossary")
    links = page.locator("article td a").evaluate_all("links => links.map(a => a.href)")
    assert len(links) >= 63
    for chapter in CHAPTERS:
        text = (site_root / "book" / f"{chapter.stem}.html").read_text("utf-8")
        links += re.findall(r'internal" href="(bibliography[^"]*)"><span', text)
    for link in links:
        name, anchor = link.rsplit("/", 1)[-1].split("#")
        assert f'id="{anchor}"' in (site_root / "book" / name).read_text("utf-8")
    page.get_by_role("link", name="Pre-whitening").click()
    expect(page.locator(".vl-plot:not([data-draws]):not(details .vl-plot)")).to_have_count(0)
    expect(page.locator(":target")).to_contain_text("pre-whitening")
    expect(page.locator(":target")).to_be_in_viewport()


@pytest.mark.parametrize(("query", "chapter"), [("perplexity", "08"), ("crest factor", "03")])
def test_search_result_scrolls_to_the_term(page, site_url, query, chapter):
    page.goto(f"{site_url}search.html?q={query}")
    page.locator(f"ul.search a[href^='book/{chapter}']:not([href*='#'])").first.click()
    page.wait_for_url(f"**/{chapter}-*")
    expect(page.locator(".vl-plot:not([data-draws]):not(details .vl-plot)")).to_have_count(0)
    expect(page.locator("[id^=term-] .highlighted").first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("chapter", "selector"), [("02-spectra", ".nsewdrag"), ("08-npd", ".gl-container canvas")]
)
def test_vertical_swipe_on_a_plot_scrolls_the_page(browser, site_root, chapter, selector):
    phone = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        page = context.new_page()
        open_chapter(page, site_root, chapter)
        plot = page.locator(f".vl-plot:has({selector})").first
        cdp_session = context.new_cdp_session(page)
        view_js = """p => JSON.stringify(
            p._fullLayout.scene?._scene.getCamera().eye ?? p._fullLayout.xaxis.range,
            (_, v) => v.toFixed?.(3) ?? v)"""

        def swipe(dx, dy):
            area = plot.locator(selector).first
            area.evaluate("e => e.scrollIntoView({block: 'center', behavior: 'instant'})")
            box = area.bounding_box()
            initial_scroll_y = page.evaluate("scrollY")
            x, y = box["x"] + box["width"] / 3, box["y"] + box["height"] / 2
            for i in range(11):
                points = [{"x": x + dx * i / 10, "y": y + dy * i / 10}]
                kind = "touchMove" if i else "touchStart"
                cdp_session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            return initial_scroll_y

        before = plot.evaluate(view_js)
        swipe(100, 0)
        page.wait_for_function(f"p => ({view_js})(p) !== '{before}'", arg=plot.element_handle())
        page.wait_for_timeout(500)  # wait for the camera inertia to end
        before = plot.evaluate(view_js)
        page.wait_for_function(f"scrollY > {swipe(5, -200) + 100}")
        assert plot.evaluate(view_js) == before


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_printed_chapter_has_unsplit_figures_and_dark_text(page, site_root, scheme):
    page.emulate_media(color_scheme=scheme)
    open_chapter(page, site_root, "02-spectra")
    with pypdfium2.PdfDocument(page.pdf(format="A4")) as pdf:
        texts = ["".join(pdf_page.get_textpage().get_text_range().split()) for pdf_page in pdf]
        first_index = next(i for i, text in enumerate(texts) if "Youwilllearn" in text)
        assert pdf[first_index].render().to_numpy().mean() > 200  # the background stays white
    for figure in page.locator("figure.vl-figure:not(details figure)").all():
        labels = figure.locator("figcaption, .g-ytitle, .g-xtitle").all_text_contents()
        assert any(all("".join(p.split())[:40] in text for p in labels) for text in texts), labels
    assert page.evaluate("document.documentElement.dataset.theme") == scheme
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    colors = page.locator("mjx-container, article p").evaluate_all(
        "elements => elements.map(element => getComputedStyle(element).color)"
    )
    colors.append(page.locator(".vl-plot").first.evaluate("plot => plot.layout.font.color"))
    assert max(int(color[4:].split(",")[0]) for color in colors) < 110


# Downloading and installing


def test_downloaded_notebook_has_run_instructions(page, site_url):
    page.goto(f"{site_url}book/02-spectra.html")
    url = page.locator("a.btn-download-source-button").evaluate("a => a.href")
    notebook = nbformat.reads(page.request.get(url).text(), 4)
    nbformat.validate(notebook)
    assert "To run this notebook" in notebook.cells[0].source
    assert notebook.cells[1:] == nbformat.read(ROOT / "book" / "02-spectra.ipynb", 4).cells


def test_lab_page_links_to_its_notebook_and_chapters(page, site_url):
    page.goto(f"{site_url}book/labs/lab7-balancing.html")
    article = page.locator("article")
    for name, text in [
        ("download the notebook", "STUDENT_ID"),
        ("install vibrolab", 'id="from-this-site"'),
        ("chapter 14", "<h1>14."),
    ]:
        url = article.get_by_role("link", name=name).evaluate("a => a.href")
        assert text in page.request.get(url).text()


@pytest.mark.installs
@needs_posix_shell
def test_install_command_installs_and_diagnoses(page, site_root, site_url, tmp_path):
    recording = (ROOT / "data" / "simulated-outer.wav").copy(tmp_path / "Jo's $pump; `1`.wav")
    for start in "index", "12-your-machine":
        page.goto(f"{site_url}book/{start}.html")
        page.locator("article a[href*='installing.html#from-this-site']").first.click()
    command = page.locator("pre[data-shell=posix]")
    expect(command).to_contain_text(site_url)
    default_command = command.inner_text()
    page.get_by_label("Your file's path").fill(str(recording))
    path = [p for p in os.environ["PATH"].split(os.pathsep) if Path(p) != VENV_BIN_DIRECTORY]
    result = subprocess.run(
        ["bash", "-c", f"{default_command} && {command.inner_text()}"],
        cwd=tmp_path,
        env=copy_environment_without("VIRTUAL_ENV", "PYENV_VERSION", "PYTHONPATH")
        | {"PATH": ":".join(path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "Usage: vibrolab diagnose" in result.stdout
    assert f"{recording}, channel 1: outer" in result.stdout
    # The installed copy contains every file needed to rebuild the same wheel.
    code = "from vibrolab.publishing import installer as i, builder as s, _delivery as f; "
    code += "root = s.find_book_source(); i.build_wheel(root, f.list_files(root), i.Path.cwd())"
    subprocess.run([tmp_path / "vibrolab-env/bin/python", "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / WHEEL_NAME).read_bytes() == (site_root / WHEEL_NAME).read_bytes()
    check_build_without_data(tmp_path / "vibrolab-env", tmp_path)


def check_build_without_data(environment, directory):
    """An installed copy builds one chapter of its bundled book from simulated recordings."""
    (source,) = environment.glob("lib/*/site-packages/vibrolab/_book")
    # uv hard-links installed files to its cache, so the file is replaced and not overwritten.
    (source / "_toc.yml").unlink()
    (source / "_toc.yml").write_text("format: jb-book\nroot: book/02-spectra")
    result = subprocess.run(
        [environment / "bin/vibrolab", "book", directory / "simulated"],
        env=copy_environment_without("PYTHONPATH", "VIBROLAB_REQUIRE_REAL")
        | {"VIBROLAB_DATA": str(directory)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout == f"Open {(directory / 'simulated/index.html').as_uri()}\n"
    assert "Ran book/02-spectra in" in result.stderr
    assert "without encryption" not in result.stderr
    assert "_build/html" not in result.stderr  # the temporary output directory
    assert "vl-data-simulated" in (directory / "simulated/book/02-spectra.html").read_text("utf-8")
