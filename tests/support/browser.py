"""Real Chromium against a live server in this process."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.conf import settings as django_settings
from playwright.sync_api import sync_playwright

from tests.support.installation import need

# The first is the same engine without the browser's own windows, which cost more than our pages do.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def chromium():
    program = need(next(filter(None, map(shutil.which, PROGRAMS)), None), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium, live_server, cast, settings):
    """`browse("alice", "/approvals/", viewport=PHONE)` is a page, signed in unless the name is None."""
    settings.COUNTERSIGN_URL = live_server.url
    contexts, violations = [], []

    def open_page(name, path, *, viewport=DESKTOP, **options):
        context = chromium.new_context(base_url=live_server.url, viewport=viewport, **options)
        contexts.append(context)
        if name:
            session = cast.signed_in(name).cookies[django_settings.SESSION_COOKIE_NAME]
            context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        page = context.new_page()
        page.on("console", lambda line: "Content Security Policy" in line.text and violations.append(line.text))
        page.on("pageerror", lambda error: violations.append(str(error)))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not violations


def serious_faults(page):
    # To preload the stock admin's `@import`, axe would add an inline style, which the CSP refuses.
    found = Axe().run(page, options={"preload": False}).response["violations"]
    return [
        (fault["id"], [node["html"] for node in fault["nodes"]])
        for fault in found
        if fault["impact"] in ("serious", "critical")
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
