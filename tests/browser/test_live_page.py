"""The page, its stream and its connection."""

import difflib
import json
import random
import re

import pytest
from playwright.sync_api import expect

from a2ui_htmx.web import assets

from ..support import random_sessions
from ..support.a2ui import bind, button, call, column, component, create, data, field, screen, text
from ..support.relay import relay_to
from ..support.server import command, running
from .helpers import contexts, until

HTML = {"Content-Type": "text/html; charset=utf-8"}
# Attribute order, and the script's own bookkeeping, are no part of the comparison.
SHAPE = """(function shape(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    const attributes = [...node.attributes].map((a) => `${a.name}=${a.value}`)
        .filter((a) => !/^(aria-selected|tabindex|data-behind)/.test(a)).sort();
    return [node.tagName, attributes, node.value, node.checked, [...node.childNodes].map(shape)];
})"""
DIFFERENCE = f"""async () => {{
    const html = await (await fetch("./")).text();
    const body = html.slice(html.indexOf("<main>"));
    const fresh = new DOMParser().parseFromString(body, "text/html").getElementById("surfaces");
    const [ours, theirs] = [document.getElementById("surfaces"), fresh].map({SHAPE});
    return JSON.stringify(ours) === JSON.stringify(theirs) ? null : [ours, theirs];
}}"""
SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.mark.parametrize("seed", range(8))
def test_the_patched_dom_equals_a_fresh_render(server, visit, seed):
    rng = random.Random(seed)
    session = server.open(random_sessions.opening(rng))
    page = visit(session.url)
    for _ in range(40):
        session.send([random_sessions.message(rng) for _ in range(rng.randint(1, 3))])
        for _ in range(100):
            if (difference := page.evaluate(DIFFERENCE)) is None:
                break
            page.wait_for_timeout(10)
        else:
            ours, theirs = (json.dumps(side, indent=0).split("\n") for side in difference)
            pytest.fail("\n".join(difflib.unified_diff(ours, theirs)))
    assert server.services.sessions._repository.cache[session.id].pages == 1


def test_the_link_leaves_the_address_bar_and_a_reload_still_works(server, visit):
    session = server.open(screen(text("t", "Hello")))
    page = visit(session.url)
    assert page.url == f"{server.url}/s/{session.id}/"
    page.reload()
    expect(page.get_by_text("Hello")).to_be_visible()


def test_weight_and_colour_work_under_the_policy_on_load_and_in_patches(server, visit):
    row = column("r", text("a", "A", weight=1.5), text("b", "B", weight=3), type="Row")
    surface = screen(row, button("go", variant="primary"), theme={"primaryColor": "#FFEE00"})
    loaded, patched = server.open(surface), server.open()
    pages = [visit(loaded.url), visit(patched.url)]
    patched.send(surface)
    for page in pages:
        expect(page.get_by_role("button", name="go")).to_have_css(
            "background-color", "rgb(255, 238, 0)"
        )
        expect(page.get_by_role("button", name="go")).to_have_css("color", "rgb(0, 0, 0)")
        a, b = (page.get_by_text(name, exact=True).bounding_box()["width"] for name in "AB")
        assert b == pytest.approx(2 * a, abs=1)


def test_a_lost_connection_shows_recovers_and_sends_what_waited(server, visit):
    session = server.open(
        screen(text("t", bind("/t")), field("f", "/f"), button("go", {"f": bind("/f")}))
    )
    with relay_to(server) as relay:
        page = visit(relay.to(session.url))
        relay.cut()
        session.send(data("/t", "meanwhile"))
        page.get_by_label("f", exact=True).fill("offline")
        page.get_by_role("button", name="go").click()
        expect(page.get_by_role("status")).to_have_text("Reconnecting…")
        relay.is_down = False
        expect(page.get_by_text("meanwhile")).to_be_visible(timeout=10_000)
        assert contexts(page, session, 1) == [{"f": "offline"}]
        expect(page.get_by_role("status")).to_be_empty()


def test_a_stream_that_fails_at_first_is_tried_again(server, browser):
    session = server.open(screen(text("t", bind("/t"))))
    with browser.new_page() as page:
        page.route("**/stream?*", lambda route: route.abort(), times=1)
        page.goto(session.url)
        session.send(data("/t", "got there"))
        expect(page.get_by_text("got there")).to_be_visible()


def rewritten(browser, session, old, new):
    """The session's page, with `old` replaced in its HTML."""
    page = browser.new_page()
    html = session.http.get(session.url).text
    assert old in html
    page.route(session.url, lambda route: route.fulfill(body=html.replace(old, new), headers=HTML))
    return page


def test_the_form_posts_where_its_attribute_says(server, browser):
    session = server.open(screen(button("go")))
    with rewritten(browser, session, 'hx-post="./"', 'hx-post="./?changed"') as page:
        page.goto(session.url)
        with page.expect_request(lambda request: request.method == "POST") as posted:
            page.get_by_role("button").click()
        assert posted.value.url.endswith("/?changed")
        assert posted.value.headers["hx-source"] == "form#form"
        contexts(page, session, 1)


def test_the_form_posts_when_its_attribute_says(server, browser):
    session = server.open(screen(field("f", "/f")))
    with rewritten(browser, session, 'hx-trigger="submit,', 'hx-trigger="dblclick,') as page:
        page.goto(session.url)
        page.get_by_role("textbox").fill("typed")
        with page.expect_request(lambda request: request.method == "POST") as posted:
            page.get_by_role("textbox").dblclick()
        assert "typed" in posted.value.post_data


def test_the_stream_connects_where_its_attribute_says(server, browser):
    session = server.open(screen(text("t", bind("/t"))))
    with rewritten(browser, session, 'connect="stream?', 'connect="stream?changed=1&') as page:
        with page.expect_request("**/stream?changed=1&*"):
            page.goto(session.url)
        session.send(data("/t", "patched"))
        expect(page.get_by_text("patched")).to_be_visible()


def test_htmx_never_searches_the_surfaces_for_attributes(server, browser):
    session = server.open(screen(text("t", bind("/t"))))
    with browser.new_page() as page:
        page.add_init_script("""window.searched = [];
            addEventListener("htmx:after:process", ({ target }) => searched.push(target.id))""")
        page.goto(session.url)
        session.send(data("/t", "patched"))
        expect(page.get_by_text("patched")).to_be_visible()
        page.evaluate("htmx.initialize()")
        assert page.evaluate("searched") == ["stream"]


def test_an_open_page_carries_on_after_a_kill(tmp_path, visit):
    with command("serve", "--port", 0, "--data-dir", tmp_path) as first:
        session = first.open(screen(text("t", bind("/t")), field("f", "/f")))
        page = visit(session.url)
        first.process.kill()
        page.get_by_label("f", exact=True).fill("unsent")
    with command("serve", "--port", first.url.rpartition(":")[2], "--data-dir", tmp_path) as second:
        session.http = second.http
        session.send(data("/t", "back"))
        expect(page.get_by_text("back")).to_be_visible(timeout=10_000)
        expect(page.get_by_label("f", exact=True)).to_have_value("unsent")


def test_a_hidden_tab_closes_its_stream_and_catches_up(server, visit):
    session = server.open(screen(text("t", bind("/t"))))
    page = visit(session.url)
    cached = server.services.sessions._repository.cache[session.id]
    until(page, lambda: cached.pages == 1)
    page.evaluate(SET_HIDDEN, True)
    until(page, lambda: cached.pages == 0)
    session.send(data("/t", "while away"))
    page.evaluate(SET_HIDDEN, False)
    expect(page.get_by_text("while away")).to_be_visible()


def test_a_tab_that_opens_hidden_connects_once_it_is_shown(server, browser):
    session = server.open(screen(text("t", bind("/t"))))
    with browser.new_page() as page:
        page.add_init_script(f"""({SET_HIDDEN})(true); window.requests = 0;
            addEventListener("htmx:before:request", () => requests++)""")
        page.goto(session.url)
        assert page.evaluate("requests") == 0
        page.evaluate(f"[false, true, false].forEach({SET_HIDDEN})")
        session.send(data("/t", "shown"))
        expect(page.get_by_text("shown")).to_be_visible()
        assert page.evaluate("requests") == 1


def test_a_page_says_what_to_do_when_its_session_ends(server, visit):
    session = server.open(create())
    page = visit(session.url)
    server.http.delete(session.path)
    expect(page.get_by_role("heading")).to_have_text("This session has ended")


def test_a_page_says_what_to_do_when_its_pass_runs_out(tmp_path, visit):
    with running(tmp_path, viewer_seconds=1) as server:
        session = server.open(screen(text("t", bind("/t"))))
        page = visit(session.url)
        page.wait_for_timeout(1000)
        session.send(data("/t", "too late"))
        expect(page.get_by_role("status")).to_contain_text("ask for a new link")
        expect(page.get_by_text("too late")).to_have_count(0)


LOCALIZED = screen(
    text("money", call("formatCurrency", value=1234.5, currency="EUR")),
    text("time", call("formatDate", value="2026-01-16T12:00:00Z", format="EEEE HH:mm")),
)


@pytest.mark.parametrize(
    ("config", "shown"),
    [
        ({}, "1.234,50 €Freitag 21:00"),
        ({"locale": "en-GB", "timezone": "UTC"}, "€1,234.50Friday 12:00"),
    ],
)
def test_the_locale_is_the_sessions_or_else_the_browsers(server, visit, config, shown):
    page = visit(server.open(LOCALIZED, **config).url, locale="de-DE", timezone_id="Asia/Tokyo")
    expect(page.locator("#surfaces")).to_have_text(shown)


def test_right_to_left(server, visit):
    row = column("r", text("a", "first"), component("b", "Nonsense"), type="Row")
    page = visit(server.open(screen(row), locale="ar").url)
    first, second = page.get_by_text("first"), page.get_by_text(re.compile("يتعذّر"))
    assert first.bounding_box()["x"] > second.bounding_box()["x"]


def test_a_page_reloads_when_the_server_has_newer_scripts(server, visit, monkeypatch):
    session = server.open(screen(text("t", "shown")))
    page = visit(session.url)
    monkeypatch.setattr(assets, "version", lambda: "newer")
    with page.expect_response(lambda answer: "/stream?" in answer.url and answer.ok):
        page.evaluate("document.getElementById('stream')._htmx.sse.reader.cancel()")
    assert "newer" in page.locator("#stream").get_attribute("hx-headers")
