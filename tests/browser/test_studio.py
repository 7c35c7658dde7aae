import json

import httpx
import pytest
from playwright.sync_api import expect

from a2ui_htmx.render.compiled_catalog import built_in_catalogs

from ..support.a2ui import bind, button, component, data, field, screen, text
from ..support.accessibility import violations
from ..support.catalogs import CUSTOM, catalog, schema, write_files
from ..support.server import command, running

PARTIAL = "acme/catalogs/own/components/Offer.html"
FOLDERS = {
    "acme/catalogs/own/catalog.json": catalog(Offer=schema(title="DynamicString")),
    PARTIAL: "<p {{ ui.root }}>Old {{ title }}</p>",
}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    write_files(folder / "tenants", FOLDERS)
    with command("studio", "--port", 0, "--tenants", "tenants", cwd=folder) as server:
        server.folder = folder
        yield server


@pytest.fixture
def view(studio, visit):
    def view(path):
        page = visit(f"{studio.url}/studio/{path}", live=False)
        return page, page.frame_locator("iframe")

    return view


def lines(*messages):
    return "\n".join(map(json.dumps, messages))


def test_compose_shows_the_surface_and_each_fault_at_its_line(view):
    page, frame = view("compose")
    expect(frame.get_by_role("heading")).to_have_text("Hello, Ada")
    frame.get_by_label("Your name").fill("Grace")
    expect(frame.get_by_role("heading")).to_have_text("Hello, Grace")
    editor = page.get_by_label("A2UI messages")
    editor.fill(lines(*screen(text("t", "Still here"), component("x", "Txet"))))
    page.get_by_role("button", name="Did you mean 'Text'").click()
    expect(frame.get_by_text("Still here")).to_be_visible()
    expect(page.locator("#lines > :nth-child(2)")).to_have_class("error")
    assert "Txet" in editor.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)")
    assert violations(page) == []


def test_compose_inserts_from_the_palette_switches_its_look_and_exports(view):
    page, frame = view("compose")
    page.get_by_role("button", name="Slider").click()
    expect(frame.get_by_role("slider")).to_be_visible()
    page.get_by_label("Catalog").select_option(label="data")
    page.get_by_role("button", name="Table").click()
    expect(frame.get_by_role("cell", name="$49.00")).to_be_visible()
    page.get_by_label("Locale").fill("de-DE")
    expect(frame.get_by_role("cell", name="49,00")).to_be_visible()
    page.get_by_label("Phone").check()
    assert page.locator("iframe").bounding_box()["width"] == 360
    page.get_by_label("Dark").check()
    expect(frame.locator("body")).to_have_css("background-color", "rgb(14, 16, 20)")
    with page.expect_download() as exported:
        page.get_by_role("button", name="Export").click()
    messages = list(map(json.loads, exported.value.path().read_text().splitlines()))
    assert messages[-1]["updateComponents"]["components"][1]["component"] == "Table"


def test_the_gallery_has_every_component_and_variant_with_no_fault(view):
    page, frame = view("gallery")
    page.get_by_label("Catalog").select_option(label="data")
    names = frame.locator(".a2-surface > * > .a2-card > * > h3:first-child")
    expect(names).to_have_count(len(built_in_catalogs()[1].catalog.components))
    expect(frame.locator(".a2-button.borderless, .a2-badge.danger, .a2-pie")).to_have_count(3)
    expect(page.locator("#diagnostics .error")).to_have_count(0)


def test_the_gallery_follows_a_tenants_folder_as_it_is_saved(studio, view):
    page, frame = view("gallery")
    page.get_by_label("Tenant").select_option("acme")
    expect(page.get_by_label("Catalog")).to_have_value(CUSTOM)
    expect(frame.get_by_text("Old Offer")).to_be_visible()
    write_files(studio.folder / "tenants", {PARTIAL: "<p {{ ui.root }}>New {{ title }}</p>"})
    expect(frame.get_by_text("New Offer")).to_be_visible(timeout=10_000)


def test_replay_steps_scrubs_plays_and_pauses(view):
    page, frame = view("replay")
    stream = lines(*screen(text("t", bind("/n"))), *(data("/n", n) for n in range(3, 21)))
    page.get_by_label("Open a file").set_input_files(
        {"name": "a.jsonl", "mimeType": "text/plain", "buffer": stream.encode()}
    )
    expect(page.locator("output")).to_have_text("0 of 20")
    page.get_by_label("Position").fill("5")
    shown = frame.locator(".a2-text")
    expect(shown).to_have_text("5")
    for name, number in (("Step forward", "6"), ("Step back", "5"), ("Play", "7")):
        page.get_by_role("button", name=name).click()
        expect(shown).to_have_text(number)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    paused = page.locator("output").text_content()
    page.wait_for_timeout(1000)
    expect(page.locator("output")).to_have_text(paused)


def test_inspect_needs_the_tenants_key_follows_the_session_and_masks_passwords(tmp_path, visit):
    with running(tmp_path, studio=True) as server:
        tenant = server.tenant()
        form = [
            field("pw", "/pw", variant="obscured"),
            button("go", {"pw": bind("/pw")}),
            button("no"),
        ]
        session = tenant.open(
            screen(*form, text("t", "x", extra=1), model={"pw": "preset1"}), actions=["go"]
        )
        page = visit(f"{server.url}/studio/inspect", live=False)
        for key in ("wrong", tenant.key):
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Inspect").first.click()
        page.get_by_role("link", name=session.id).click()
        page.get_by_text("updateDataModel", exact=True).click()
        name = f"a:{session.page().field()}"
        session.post({f"was:{name}": "", name: "hunter2", "press": session.page().button("go")})
        session.post({"press": session.page().button("no")})
        expect(page.locator("#actions .tag")).to_have_text(["allowed", "denied"])
        expect(page.locator("#messages .tag")).to_have_text(["in", "in", "in", "out"])
        expect(page.locator("#warnings")).to_contain_text("no property 'extra'")
        expect(page.locator(".tree")).to_contain_text("TextField pw")
        expect(page.locator("details[open]")).to_contain_text("••••")
        assert violations(page) == []
        shown = page.content()
        for what, count in (("stream", 3), ("log", 6)):
            with page.expect_download() as download:
                page.get_by_role("link", name=f"Download the {what}").click()
            shown += (saved := download.value.path().read_text())
            assert len(list(map(json.loads, saved.splitlines()))) == count
        assert [secret for secret in ("preset1", "hunter2") if secret in shown] == []

        others = server.open(screen(text("t", "theirs"))).id
        for path in ("inspect", "replay", "download/stream"):
            assert page.request.get(f"{server.url}/studio/{path}?session={others}").status == 404
        page.request.post(f"{server.url}/studio/compose", form={"session": session.id})
        assert "TextField" in server.as_tenant(tenant.name, tenant.key).http.get(session.path).text


def test_the_studio_is_off_unless_asked_for_and_keeps_other_sites_out(server, studio):
    url = f"{studio.url}/studio/compose"
    assert server.http.get("/studio/compose").status_code == 404
    assert httpx.get(url, headers={"Host": "rebound.example"}).status_code == 421
    assert httpx.post(url, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def sign_in(page, tenant):
    page.get_by_label("API key").fill(tenant.key)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".account")).to_contain_text(tenant.name)


def test_one_tenants_text_never_goes_to_another_from_any_tab(tmp_path, visit):
    with running(tmp_path, studio=True) as server:
        first, second = server.tenant(), server.tenant()
        page = visit(f"{server.url}/studio/compose", live=False)
        # Its poll would notice the other tab's sign-in, and leave the page before the edit.
        page.route("**/studio/catalogs?*", lambda route: route.fulfill(status=204))
        sign_in(page, first)
        page.get_by_label("A2UI messages").fill(lines(*screen(text("t", "Private draft"))))
        expect(page.frame_locator("iframe").get_by_text("Private draft")).to_be_visible()

        other_tab = page.context.new_page()
        other_tab.goto(f"{server.url}/studio/sign-in")
        sign_in(other_tab, second)
        page.get_by_label("A2UI messages").fill(lines(*screen(text("t", "Private edit"))))
        sign_in(page, second)
        expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Hello, Ada")
        sessions = server.services.sessions._repository.cache.values()
        theirs = [one.session for one in sessions if one.session.config.tenant == second.name]
        assert theirs
        assert not any("Private" in repr(one.snapshot()) for one in theirs)

        cookies = {one["name"]: one["value"] for one in page.context.cookies()}
        page.get_by_role("button", name="Sign out").click()
        for tab in (page, other_tab):
            expect(tab.get_by_label("API key")).to_be_visible()
            assert tab.evaluate("sessionStorage.length") == 0
        assert list(cookies) == ["a2ui-studio"]
        assert httpx.get(f"{server.url}/studio/inspect", cookies=cookies).status_code == 303
