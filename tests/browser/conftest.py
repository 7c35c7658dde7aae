import re

import pytest
from playwright.sync_api import sync_playwright
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from ..support.chromium import chromium
from ..support.server import serving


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
    contexts, errors = [], []

    def note(message):
        if re.search("Content Security Policy|TypeError: Cannot|Failed to execute", message.text):
            errors.append(message.text)

    def visit(url, live=True, **options):
        context = browser.new_context(**{"locale": "en-US", "timezone_id": "UTC", **options})
        context.set_default_timeout(5000)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", note)
        if live and options.get("java_script_enabled", True):
            with page.expect_response(lambda response: "/stream?" in response.url):
                page.goto(url)
        else:
            page.goto(url)
        return page

    visit.errors = errors
    yield visit
    for context in contexts:
        context.close()
    assert errors == []


LOG_EVENTS = """<script>
  window.log = []; window.heard = [];
  addEventListener("message", (event) => heard.push(event.data));
  for (const type of ["ready", "action", "error", "expired"])
    document.querySelector("a2ui-frame")?.addEventListener(type, (e) => log.push([type, e.detail]));
</script>"""


@pytest.fixture(scope="module")
def site(server):
    """Another site, on localhost. It serves whatever HTML it is given, and renews links."""

    async def page(request):
        script = f'<script src="{server.url}/embed.js"></script>'
        return HTMLResponse(f"<!doctype html>{script}{app.state.html}{LOG_EVENTS}")

    def renew(request):
        session = app.state.session
        return HTMLResponse(session.http.post(f"{session.path}/links").text)

    app = Starlette(routes=[Route("/", page), Route("/renew", renew, methods=["POST"])])
    with serving(app) as url:
        app.state.origin = url.replace("127.0.0.1", "localhost")
        yield app.state
