from contextlib import ExitStack

import pytest
from browsing import CHROMIUM, chromium, served
from playwright.sync_api import expect

PATIENCE = 120_000  # Milliseconds, which must allow for compiling.


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("No Chromium was found. Install it, or name it in CHROMIUM.")
    expect.set_options(timeout=PATIENCE)
    with chromium() as one:
        yield one


@pytest.fixture
def playground(browser, tmp_path):
    """Start one in the test's folder, and return its page. No script in it may fail."""
    with ExitStack() as stack:
        context, errors = stack.enter_context(browser.new_context()), []
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: errors.append(error.error))

        def start(*words):
            page = context.new_page()
            page.server = stack.enter_context(served(tmp_path, *words))
            page.goto(page.server.address)
            return page

        yield start
        assert not errors
