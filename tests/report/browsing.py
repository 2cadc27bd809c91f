import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

WIDTH = 360


@contextmanager
def narrow_browser():
    """Playwright runs an event loop, so it must not outlive its tests: Dask needs its own."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as it,
    ):
        yield it


@contextmanager
def opened(browser, path):
    """A report that must fit a phone, show its pictures, ask for nothing and raise no complaint."""
    with browser.new_page(viewport={"width": WIDTH, "height": 700}, offline=True) as page:
        complaints, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: complaints.append(found))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert not complaints
        assert requests == [path.as_uri()]
