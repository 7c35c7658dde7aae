"""What a real page sends out, and stops receiving."""

import asyncio
from typing import Annotated

import pytest
from fastapi import Cookie, FastAPI, HTTPException
from playwright.sync_api import expect

from a2ui_htmx import Settings, mount

from ..support.a2ui import bind, component, components, field, screen, template, text
from ..support.server import serving
from .helpers import until


def test_typing_makes_no_request_to_the_agents_origin(server, agent, visit):
    tenant = server.tenant(agent={"url": agent.url, "transport": "agui"})
    pixel = component("pixel", "Image", url=template(f"{agent.url}/px?v=${{/card}}"))
    session = tenant.open()
    page, requested = visit(session.url), []
    page.on("request", lambda request: requested.append(request.url))
    session.send(screen(field("card", "/card"), text("echo", bind("/card")), pixel))
    until(page, lambda: f"{agent.url}/px?v=" in requested)
    for typed in ("41", "4111", ""):
        page.get_by_label("card").fill(typed)
        expect(page.locator(".a2-surface .a2-text")).to_have_text(typed)
    assert [url for url in requested if url.startswith(agent.url)] == [f"{agent.url}/px?v="]


async def counting(turn):
    for number in range(300):
        await turn.say(f"{number} ")
        await asyncio.sleep(0.1)


@pytest.mark.parametrize("refusal", [401, 303])
def test_a_page_goes_on_while_its_user_is_signed_in_and_stops_after(tmp_path, browser, refusal):
    def login(who: Annotated[str, Cookie()] = ""):
        if not who:
            raise HTTPException(refusal, headers={"Location": "/docs"})
        return who

    app = FastAPI()
    mount(app, "/c", agent=counting, login=login, opening="", settings=Settings(data_dir=tmp_path))
    with serving(app) as url, browser.new_context() as context:
        context.add_cookies([{"name": "who", "value": "ada", "url": url}])
        page = context.new_page()
        page.goto(f"{url}/c/")
        answer, banner = page.locator(".a2-remark .a2-text"), page.locator("#connection")
        expect(answer).to_contain_text(" 45 ", timeout=15_000)
        expect(banner).to_be_empty()
        context.clear_cookies(name="who")
        expect(banner).to_contain_text("You are signed out", timeout=10_000)
        last = answer.text_content()
        page.wait_for_timeout(1500)
        assert answer.text_content() == last


def test_an_unposted_password_is_cleared_when_its_field_becomes_plain(server, visit):
    session = server.open(screen(field("pw", "/pw", variant="obscured")))
    box = visit(session.url).get_by_label("pw")
    box.press_sequentially("hunter2")
    session.send(components(field("pw", "/pw")))
    expect(box).to_have_attribute("type", "text")
    expect(box).to_have_value("")
