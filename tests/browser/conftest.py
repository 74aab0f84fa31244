import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from vibrolab.publishing.builder import build_site

expect.set_options(timeout=15_000)


@pytest.fixture(scope="session")
def site_root(tmp_path_factory):
    """A clean build of the site, or the existing one in VIBROLAB_TEST_SITE."""
    if existing_build := os.environ.get("VIBROLAB_TEST_SITE"):
        return Path(existing_build).resolve()
    directory = tmp_path_factory.mktemp("site")
    build_site(directory, strict=True)
    return directory


@pytest.fixture
def site_url(site_root, page):
    """The URL of the site, served on the loopback interface under a subpath."""
    page.route("**/favicon.ico", lambda route: route.fulfill(body=""))
    handler = partial(SimpleHTTPRequestHandler, directory=site_root.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site_root.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(chromium_path):
    flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=flags)


@pytest.fixture(scope="module")
def open_page(browser):
    """A factory of pages that record console errors and external requests in ``errors``."""

    def create_page():
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.errors = []

        def block_request(route):
            page.errors.append(f"request to {route.request.url}")
            route.abort()

        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), block_request)
        page.on("console", lambda m: m.type == "error" and page.errors.append(m.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        return page

    return create_page


@pytest.fixture
def page(open_page):
    """A page that fails its test on any recorded error."""
    page = open_page()
    yield page
    errors = list(page.errors)
    page.close()
    assert not errors
