"""What a real page sends out, and stops receiving."""

import asyncio
from typing import Annotated

import pytest
from fastapi import Cookie, FastAPI, HTTPException
from playwright.sync_api import expect
from starlette.responses import Response

from a2ui_htmx import Settings, mount

from ..support.a2ui import (
    bind,
    button,
    check,
    component,
    components,
    data,
    field,
    screen,
    template,
    text,
)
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


@pytest.fixture
def pictures():
    """A host of pictures. It never answers /slow, and lists those requests while they are open."""
    asked, unanswered = [], []
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'

    async def host(scope, receive, send):
        if scope["type"] != "http":
            return
        asked.append(scope["path"])
        if scope["path"] == "/slow":
            unanswered.append(scope)
            while (await receive())["type"] != "http.disconnect":
                pass
            unanswered.remove(scope)
        answer = Response(svg, 200, {"Cache-Control": "no-store"}, "image/svg+xml")
        await answer(scope, receive, send)

    with serving(host) as url:
        yield url, asked, unanswered


def pin_form(url):
    checks = [check("numeric", "/pin", "Too high", max=bind("/guess"))]
    pin = field("pin", "/pin", variant="obscured", checks=checks)
    logo = component("logo", "Image", url=f"{url}/logo", description=bind("/n"))
    clock = component("clock", "Image", url=template(f"{url}/${{/n}}"))
    return screen(logo, clock, pin, button("go", {"pin": bind("/pin")}), model={"n": 0, "guess": 0})


def test_the_agents_media_waits_while_a_check_shows_unsent_typing(server, visit, pictures):
    url, asked, _ = pictures
    session = server.tenant(agent={"url": url, "transport": "agui"}).open(pin_form(url), chat=False)
    page = visit(session.url)
    until(page, lambda: sorted(asked) == ["/0", "/logo"])
    page.get_by_label("pin").fill("1234")
    expect(page.get_by_text("Too high")).to_be_visible()
    expect(page.locator("#held-media")).to_be_hidden()

    session.send(data("/n", 1), data("/guess", 5000))
    expect(page.locator("#held-media")).to_be_visible()
    # Taking the check away does not end it, and what had loaded stays.
    session.send(components(field("pin", "/pin", variant="obscured")), data("/n", 2))
    expect(page.get_by_alt_text("2")).to_have_attribute("src", f"{url}/logo")
    assert len(asked) == 2

    page.get_by_role("button", name="Load now").click()
    until(page, lambda: asked[2:] == ["/2"])
    session.send(data("/n", 3))
    expect(page.locator("#held-media")).to_be_visible()
    page.get_by_role("button", name="go").click()
    until(page, lambda: asked[2:] == ["/2", "/3"])
    session.send(data("/n", 4))
    until(page, lambda: asked[2:] == ["/2", "/3", "/4"])
    expect(page.locator("#held-media")).to_be_hidden()


@pytest.mark.parametrize("kind", ["Image", "Video"])
@pytest.mark.parametrize("way", ["kept", "removed", "loaded on request"])
def test_an_open_request_is_closed_so_that_it_cannot_be_redirected(
    server, visit, pictures, kind, way
):
    url, asked, unanswered = pictures
    session = server.tenant(agent={"url": url, "transport": "agui"}).open(pin_form(url), chat=False)
    page = visit(session.url)
    session.send(components(component("clock", kind, url=f"{url}/slow")))
    until(page, lambda: unanswered)
    if way == "removed":
        session.send(components(text("clock", "gone")))
    page.get_by_label("pin").fill("1234")
    expect(page.get_by_text("Too high")).to_be_visible()
    until(page, lambda: not unanswered)
    if way == "loaded on request":
        page.get_by_role("button", name="Load now").click()
        until(page, lambda: unanswered)
        session.send(data("/guess", 5000))
        expect(page.get_by_text("Too high")).to_be_hidden()
        until(page, lambda: not unanswered)
    assert asked.count("/slow") == (2 if way == "loaded on request" else 1)


def test_media_waits_on_a_page_that_is_opened_again(server, visit, pictures):
    url, asked, _ = pictures
    session = server.tenant(agent={"url": url, "transport": "agui"}).open(pin_form(url), chat=False)
    session.send(components(component("clock", "Video", url=f"{url}/v", posterUrl=f"{url}/p")))
    name = f"a:{session.page().field()}"
    session.post({f"was:{name}": "", name: "1234"})
    page = visit(session.url)
    expect(page.locator("#held-media")).to_be_visible()
    page.wait_for_timeout(300)
    assert asked == []
    page.get_by_role("button", name="go").click()
    until(page, lambda: set(asked) == {"/logo", "/v", "/p"})
    expect(page.locator("img")).to_be_visible()
    expect(page.locator("video")).to_have_attribute("preload", "metadata")
    page.get_by_label("pin").fill("9")
    expect(page.get_by_text("Too high")).to_be_visible()
    page.wait_for_timeout(500)
    expect(page.locator("video")).to_have_attribute("poster", f"{url}/p")

    session.post({f"was:{name}": "", name: "5678"})
    asked.clear()
    until(visit(session.url, java_script_enabled=False), lambda: "/logo" in asked)


def test_media_on_a_host_that_is_listed_by_name_never_waits(server, visit, pictures):
    url, asked, _ = pictures
    session = server.open(pin_form(url), mediaHosts=["127.0.0.1", "*"])
    page = visit(session.url)
    page.get_by_label("pin").fill("1234")
    expect(page.get_by_text("Too high")).to_be_visible()
    session.send(data("/n", 1))
    until(page, lambda: "/1" in asked)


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
