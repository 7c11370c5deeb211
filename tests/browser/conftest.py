import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-quic"]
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
