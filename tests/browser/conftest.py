import re

import pytest
from playwright.sync_api import sync_playwright

from ..support.chromium import chromium


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def browser(playwright):
    with chromium(playwright) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a URL in a fresh profile. A script error or a policy violation fails the test."""
    contexts, faults = [], []

    def note(message):
        if re.search("Content Security Policy|TypeError: Cannot|Failed to execute", message.text):
            faults.append(message.text)

    def visit(url, live=True, **options):
        context = browser.new_context(**{"locale": "en-US", "timezone_id": "UTC", **options})
        context.set_default_timeout(5000)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", note)
        if live and options.get("java_script_enabled", True):
            with page.expect_response(lambda response: "/stream?" in response.url):
                page.goto(url)
        else:
            page.goto(url)
        return page

    visit.faults = faults
    yield visit
    for context in contexts:
        context.close()
    assert faults == []
