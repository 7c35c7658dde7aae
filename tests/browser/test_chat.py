import asyncio

import pytest
from playwright.sync_api import expect

from ..support.a2ui import button, field, screen
from ..support.accessibility import violations
from ..support.server import running
from .helpers import until

cancelled = []


async def agent(turn):
    if turn.text == "slowly":
        try:
            await turn.say("Half of it")
            await asyncio.sleep(30)
        finally:
            cancelled.append(turn.session_id)
    elif turn.text == "fail once" and not turn.memory.get("failed"):
        turn.memory["failed"] = True
        raise RuntimeError
    elif turn.action:
        await turn.say("Pressed.")
    else:
        for piece in ("Before **the", " surface** <b>", " [link](javascript:x)"):
            await turn.say(piece)
        await turn.send(*screen(field("f", "/f"), button("go"), surface=turn.id))
        await turn.say(f"After {turn.text}")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("chat"), agent=agent) as server:
        yield server


def say(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    page.get_by_role("button", name="Send").click()


def transcript(page):
    return page.locator(".a2-remark > .a2-text, .a2-surface")


@pytest.mark.parametrize("script", [True, False])
def test_text_and_surfaces_interleave_and_survive_a_reload(server, visit, script):
    page = visit(server.open().url, java_script_enabled=script)
    page.wait_for_url("**/")
    expect(page.get_by_text("How can I help?")).to_be_visible()
    say(page, "<i>hi</i>")
    expected = ["<i>hi</i>", "Before the surface <b> link", "fgo", "After <i>hi</i>"]
    expect(transcript(page)).to_have_text(expected)
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")
    page.get_by_role("button", name="go").click()
    expect(page.get_by_text("Pressed.")).to_be_visible()
    page.reload()
    expect(transcript(page)).to_have_text([*expected, "Pressed."])
    assert page.locator("strong").count() == 1
    assert page.locator("#surfaces a").count() == 0


def test_a_working_agent_can_be_stopped(server, visit):
    session = server.open()
    page = visit(session.url)
    say(page, "slowly")
    expect(page.get_by_text("Half of it")).to_be_visible()
    assert violations(page) == []
    page.get_by_role("button", name="Stop").click()
    expect(transcript(page)).to_have_text(["slowly", "Half of it", "Stopped"])
    until(page, lambda: session.id in cancelled)
    say(page, "again")
    expect(page.get_by_text("After again")).to_be_visible()


def test_a_failure_shows_and_can_be_retried(server, visit):
    page = visit(server.open().url)
    say(page, "fail once")
    expect(page.get_by_text("It may already have acted")).to_be_visible()
    assert violations(page) == []
    page.reload()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("After fail once")).to_be_visible()


def test_the_box_takes_several_lines_and_keeps_what_was_refused(server, visit):
    page = visit(server.tenant(quotas={"limits": {"text_chars": 200}}).open().url)
    page.keyboard.type("one")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("two")
    page.keyboard.press("Enter")
    expect(page.locator(".viewer .a2-text")).to_have_js_property("textContent", "one\ntwo")
    say(page, "x" * 201)
    expect(page.get_by_role("alert")).to_contain_text("too long")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("x" * 201)


def test_a_message_that_must_wait_is_sent_once_and_not_put_back(server, visit):
    page = visit(server.open().url)
    page.route(page.url, lambda route: route.fulfill(status=429), times=1)
    say(page, "hello")
    expect(page.get_by_text("After hello")).to_be_visible()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")


def test_the_newest_stays_in_view(server, visit):
    page = visit(server.open(opening="first").url, viewport={"width": 375, "height": 500})
    for text in ("second", "third"):
        say(page, text)
        expect(page.get_by_text(f"After {text}")).to_be_in_viewport()
    expect(page.locator(".viewer .a2-text")).to_have_text(["second", "third"])


@pytest.mark.parametrize("floating", ["", "floating open"])
def test_the_chat_works_in_the_widget(server, site, visit, floating):
    session = server.tenant(embedOrigins=[site.origin]).open()
    site.html = f'<a2ui-frame src="{session.embed_url}" {floating}></a2ui-frame>'
    frame = visit(site.origin, live=False).frame_locator("iframe")
    say(frame, "framed")
    expect(frame.get_by_text("After framed")).to_be_in_viewport()
    expect(frame.get_by_role("textbox", name="Message")).to_be_in_viewport()


def test_with_no_script_a_message_leads_to_the_end_of_the_chat(server, visit):
    session = server.open()
    for number in range(5):
        session.say(str(number))
    page = visit(session.url, java_script_enabled=False)
    page.wait_for_url("**/")
    say(page, "last")
    expect(page.get_by_text("After last")).to_be_in_viewport()
