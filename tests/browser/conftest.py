import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 60_000  # for a hang, not a measure of speed


# Not kept any longer: under its event loop, Django would refuse the queries of later tests.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium; it is not installed")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser of its own, with Playwright's options for a context."""
    contexts = []

    def open_page(**options):
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(PATIENCE_MILLISECONDS)
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def visit(new_page):
    """Opens a storefront path. The test fails if a script throws or the policy is broken."""
    faults = []

    def note_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_path(deployment, path, prepare=None, **options):
        page = new_page(base_url=deployment.url, reduced_motion="reduce", **options)
        page.context.on("weberror", lambda error: faults.append(error.error.stack))
        page.context.on("console", note_message)
        if prepare:
            prepare(page)
        page.goto(path)
        return page

    yield open_path
    assert not faults
