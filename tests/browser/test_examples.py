"""The official examples, and streams from other projects, in a real browser."""

import json
import re

import pytest

from ..support.accessibility import SCROLLS_SIDEWAYS, violations
from ..support.shared import OFFICIAL, SHARED, each, read, stream


def squashed(text):
    return "".join(text.split())


@each(OFFICIAL / "examples")
def test_an_example_shows_its_text_is_accessible_and_fits_a_small_phone(server, visit, path):
    session = server.open(mediaHosts=["*"])
    page = visit(session.url)
    session.send(stream(path))
    expected = [squashed(text) for text in read(OFFICIAL / "expected-text.json")[path.stem]]
    page.get_by_text("Waiting for the assistant").wait_for(state="hidden")
    for _ in ("patched", "reloaded"):
        shown = squashed(page.inner_text("#surfaces"))
        assert [text for text in expected if text not in shown] == []
        page.reload()
    assert violations(page) == []
    page.set_viewport_size({"width": 320, "height": 600})
    assert not page.evaluate(SCROLLS_SIDEWAYS)


@pytest.fixture(scope="module")
def phone(browser):
    with browser.new_context(viewport={"width": 320, "height": 600}) as context:
        yield context.new_page()


@each(SHARED / "field" / "v0.9")
def test_a_stream_from_the_field_renders_what_it_can(server, phone, path):
    session = server.open(stream(path), mediaHosts=["*"])
    phone.goto(session.url)
    drawn = phone.locator(".a2-surface > *").count()
    refusals = [error["error"].get("path") for error in session.report["errors"]]
    assert drawn or "/catalogId" in refusals
    assert not phone.evaluate(SCROLLS_SIDEWAYS)


def renders_with_no_error(server, visit, messages):
    session = server.open(mediaHosts=["*", "localhost"])
    page = visit(session.url)
    assert session.send(messages)["errors"] == []
    page.locator(".a2-surface > *").first.wait_for(state="attached")
    assert page.locator(".a2-unavailable, .a2-awaited").count() == 0
    page.set_viewport_size({"width": 320, "height": 600})
    assert not page.evaluate(SCROLLS_SIDEWAYS)
    return page


@each(SHARED / "a2ui/v1_0/catalogs/basic/examples")
def test_an_example_of_v1_0_renders_and_is_valid_in_every_detail(server, visit, path):
    renders_with_no_error(server, visit, read(path)["messages"])
    assert server.open(read(path)["messages"], strict=True).report["errors"] == []


@each(SHARED / "field" / "v0.8")
def test_a_stream_of_v0_8_renders(server, visit, path):
    # Some are recordings that also hold what the client sent.
    from_agent = [one for one in read(path) if not one.keys() & {"clientEvent", "action"}]
    page = renders_with_no_error(server, visit, from_agent)
    last = [one for one in from_agent if "surfaceUpdate" in one][-1]
    literals = re.findall(r'"text": \{"literalString": "([\w ]+)"', json.dumps(last))
    assert [one for one in literals if one not in page.text_content("#surfaces")] == []
