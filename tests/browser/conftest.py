import os
import shutil
from unittest.mock import patch

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.stage import furnished_stage, stage  # noqa: F401
from tests.platform.conftest import _nothing_is_remembered  # noqa: F401
from tests.platform.world import world  # noqa: F401

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed.")
    # Playwright keeps an event loop on this thread, which Django would take for asynchronous code.
    with sync_playwright() as playwright, patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="true"):
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-quic", "--disable-gpu"]
        )


@pytest.fixture
def visit(chromium):
    """Opens a site in a browser of its own, logged in if a name is given. Any console error fails the test."""
    errors, contexts = [], []

    def opened(site, name=None, **options):
        contexts.append(chromium.new_context(base_url=site.url, **options))
        contexts[-1].set_default_timeout(120_000)
        page = contexts[-1].new_page()

        def note(text):
            if not site.closed:  # A page may still be loading pictures when its site is stopped.
                errors.append((page.url, text))

        page.on("console", lambda message: message.type == "error" and note(message.text))
        page.on("pageerror", lambda error: note(str(error)))
        page.errors = errors
        if name:
            page.goto("/accounts/login/")
            page.fill("[name=login]", name)
            page.fill("[name=password]", site.passwords[name])
            page.click("[type=submit]")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert errors == []
