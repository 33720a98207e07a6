import os

import pytest
from playwright.sync_api import expect, sync_playwright

from .harness import BROWSER_FLAGS, find_browser, serving, wait_until_drawn

expect.set_options(timeout=40_000)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    path, firefox = find_browser(), os.environ.get("PSDCORE_FIREFOX")
    if not (path or firefox):
        reason = "no Chromium or Chrome was found on PATH or in PSDCORE_CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        if firefox:
            folder = tmp_path_factory.mktemp("downloads")
            # Another page, or the list of downloads, would take the focus events.
            preferences = {"focusmanager.testmode": True, "browser.download.alwaysOpenPanel": False}
            launched = playwright.firefox.launch(
                executable_path=firefox, channel="moz-firefox", downloads_path=folder, firefox_user_prefs=preferences
            )
            launched.downloads = folder
            yield launched
        else:
            yield playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "uploads").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "uploads")}
    with (folder / "log").open("w") as log, serving(log=log, env=environment, cwd=folder) as process:
        process.folder = folder
        yield process
    assert "Traceback" not in (folder / "log").read_text()


@pytest.fixture
def visit(browser, server):
    """Opens the page as a new visitor. Any script error, dialog or request to another host fails the test."""
    contexts, faults = [], []

    def open_page(query="", *, url=None, width=1440, height=900, lossy=False, ready=True, **options):
        url = url or server.url
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(40_000)
        own = (url, "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "console",
            lambda line: (
                line.type in ("warning", "error") and "[bokeh" in line.text and not lossy and faults.append(line.text)
            ),
        )
        page.on("dialog", lambda dialog: (faults.append("a dialog opened"), dialog.dismiss()))
        page.goto(f"{url}?{query}")
        if ready:
            wait_until_drawn(page)
            # Bokeh can be idle before the components' modules have rendered.
            page.get_by_role("tablist", name="Views").wait_for()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
