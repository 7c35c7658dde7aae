"""The widget on another site: the host is localhost, and the renderer 127.0.0.1."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..support.a2ui import (
    BASIC,
    bind,
    button,
    column,
    component,
    components,
    create,
    field,
    screen,
    text,
)
from ..support.catalogs import CUSTOM, catalog
from ..support.chromium import chromium
from ..support.server import command, free_port
from .helpers import contexts, until

ROOT = Path(__file__).parents[2]
FORM = screen(field("f", "/f"), button("go", {"f": bind("/f")}, variant="primary"), button("no"))


@pytest.fixture(scope="module")
def browser(playwright):
    with chromium(playwright, "--test-third-party-cookie-phaseout") as browser:
        yield browser


@pytest.fixture
def tenant(server, site):
    return server.tenant(embedOrigins=[site.origin])


@pytest.fixture
def embed(site, visit):
    def embed(session, attributes="", tag="a2ui-frame", **options):
        site.session, site.html = session, f'<{tag} src="{session.embed_url}" {attributes}></{tag}>'
        page = visit(site.origin, live=False, **options)
        return page, page.frame_locator("iframe")

    return embed


def logged(page, kind):
    return until(page, lambda: [detail for name, detail in page.evaluate("log") if name == kind])


@pytest.mark.parametrize("tag", ["a2ui-frame", "iframe"])
def test_a_form_works_with_third_party_cookies_blocked_reload_included(tenant, embed, tag):
    session = tenant.open(FORM)
    page, frame = embed(session, tag=tag)
    frame.get_by_role("textbox").fill("typed")
    assert (
        page.frames[1].evaluate("document.cookie = 'a=1; SameSite=None; Secure', document.cookie")
        == ""
    )
    frame.get_by_role("textbox").blur()
    until(page, lambda: "typed" in session.page().html)
    for reload in (page.reload, lambda: page.frames[1].goto(page.frames[1].url)):
        reload()
        expect(frame.get_by_role("textbox")).to_have_value("typed")
    frame.get_by_role("button", name="go").click()
    assert contexts(page.frames[1], session, 1) == [{"f": "typed"}]


def test_the_host_hears_events_but_no_form_values(tenant, embed):
    page, frame = embed(tenant.open(FORM, actions=["go"]))
    logged(page, "ready")
    frame.get_by_role("textbox").fill("private")
    frame.get_by_role("button", name="go").click()
    assert logged(page, "action") == [{"name": "go"}]
    frame.get_by_role("button", name="no").click()
    assert logged(page, "error") == [{"code": "not_granted", "name": "no"}]
    expect(frame.get_by_role("alert")).to_be_in_viewport()
    assert "private" not in str(page.evaluate("heard"))


def test_an_unlisted_origin_gets_no_frame(server, embed, visit):
    page, frame = embed(server.tenant(embedOrigins=["https://other.example"]).open(FORM))
    assert logged(page, "error") == [{"code": "unreachable"}]
    assert frame.get_by_role("textbox").count() == 0
    visit.errors.clear()  # The browser reports the framing that it blocked.


def test_messages_from_anywhere_else_are_ignored_both_ways(tenant, embed):
    page, frame = embed(tenant.open(FORM))
    logged(page, "ready")
    page.evaluate("postMessage({a2ui: 'action', detail: {name: 'forged'}}, '*')")
    page.frames[1].evaluate("postMessage({a2ui: 'host', scheme: 'dark'}, '*')")
    page.wait_for_timeout(200)
    assert [name for name, _ in page.evaluate("log")] == ["ready"]
    expect(frame.locator("html")).to_have_css("color-scheme", "light")


def height(page):
    return page.locator("iframe").bounding_box()["height"]


def test_the_frame_follows_its_content_and_makes_room_for_a_dialog(tenant, embed):
    tall = column("tall", *(field(f"f{n}", f"/f{n}") for n in range(5)), button("done"))
    modal = [component("m", "Modal", trigger="open", content="tall"), text("open", "Open"), tall]
    session = tenant.open(screen(modal))
    page, frame = embed(session)
    short = until(page, lambda: height(page))
    assert short < 60
    frame.get_by_role("button", name="Open").click()
    expect(frame.get_by_role("button", name="done")).to_be_in_viewport(ratio=1)
    expect(frame.get_by_label("f0")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    until(page, lambda: height(page) == short)
    session.send(components(column("root", tall)))
    until(page, lambda: height(page) > 400)
    assert page.frames[1].evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_launcher_opens_and_closes_the_frame(tenant, embed):
    page, frame = embed(tenant.open(FORM), 'floating label="Help"')
    expect(page.locator("iframe")).to_be_hidden()
    page.get_by_role("button", name="Help", expanded=False).click()
    expect(frame.get_by_role("textbox")).to_be_in_viewport()
    page.get_by_role("button", name="Help", expanded=True).click()
    expect(page.locator("iframe")).to_be_hidden()


def test_theme_and_scheme_come_from_the_host(tenant, embed):
    page, frame = embed(
        tenant.open(FORM), """theme='{"primaryColor": "#ffee00"}'""", color_scheme="dark"
    )
    go = frame.get_by_role("button", name="go")
    expect(go).to_have_css("background-color", "rgb(255, 238, 0)")
    expect(frame.get_by_role("textbox")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.locator("a2ui-frame").evaluate("(frame) => frame.setAttribute('scheme', 'dark')")
    expect(frame.get_by_role("textbox")).to_have_css("background-color", "rgb(24, 27, 33)")
    page.locator("a2ui-frame").evaluate("""(frame) => frame.setAttribute('theme', '{"x": 1}')""")
    assert logged(page, "error")[0]["code"] == "bad_theme"


def test_an_expired_link_is_renewed_by_the_host(tenant, embed):
    session = tenant.open(FORM)
    session.embed_url = session.embed_url.partition("?")[0]
    page, frame = embed(session, 'renew="/renew"')
    expect(frame.get_by_role("textbox")).to_be_visible()
    assert logged(page, "expired")


def test_a_catalog_uploaded_after_the_page_loaded_styles_only_its_own_surfaces(tenant, visit):
    session = tenant.open(screen(button("plain")))
    page = visit(session.url)
    tenant.upload({"catalog": catalog(), "css": "@media screen { button { color: rgb(1, 2, 3) } }"})
    session.send(create("new", CUSTOM), components(button("root"), surface="new"))
    for _ in ("patched", "reloaded"):
        expect(page.get_by_role("button", name="root")).to_have_css("color", "rgb(1, 2, 3)")
        expect(page.get_by_role("button", name="plain")).not_to_have_css("color", "rgb(1, 2, 3)")
        page.reload()


def test_the_widgets_script_fits_in_3_kb(server):
    assert len(server.http.get("/embed.js").content) <= 3000


def test_the_example_shop(visit):
    ports = {"RENDERER_PORT": str(free_port()), "SHOP_PORT": str(free_port())}
    fonts = set()
    with command(ROOT / "examples/shop/shop.py", program=sys.executable, env=ports) as shop:
        for tenant in ("bloom", "volt"):
            page = visit(f"{shop.url}/{tenant}", live=False)
            frame = page.frame_locator("iframe")
            frame.get_by_role("button", name="Buy").first.click()
            expect(frame.get_by_text("Reading lamp is in your basket.")).to_be_visible()
            expect(page.locator("output")).to_have_text("1")
            frame.locator("input:checked, [type=range]").press("ArrowRight")
            frame.get_by_role("button", name="Send rating").click()
            expect(frame.get_by_text("Thanks for the 4.")).to_be_visible()
            fonts.add(frame.locator("h2").evaluate("(h) => getComputedStyle(h).fontFamily"))
    assert len(fonts) == 2


@pytest.mark.parametrize("css", ["main{min-height:100vh} body{margin:24px}", "p{height:101vh}"])
def test_a_tenants_css_neither_clips_the_frame_nor_makes_it_grow_forever(tenant, embed, css):
    tenant.upload({"catalog": {"catalogId": BASIC, "components": {}}, "css": css})
    page, _ = embed(tenant.open(screen(text("t", "Hello"))))
    logged(page, "ready")
    page.wait_for_timeout(300)
    settled = height(page)
    page.wait_for_timeout(300)
    assert height(page) == settled
    assert "margin" not in css or settled > 48 + 20
