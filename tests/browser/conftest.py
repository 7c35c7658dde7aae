import pytest

from ..support.chromium import chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a URL in a fresh profile. A script error or a policy violation fails the test."""
    contexts, faults = [], []

    def note(message):
        if "Content Security Policy" in message.text or "TypeError: Cannot" in message.text:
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
