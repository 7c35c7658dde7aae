"""Tabs, dialogs, filters and media: the viewer's state, which patches leave alone."""

import io
import wave

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from ..support.a2ui import (
    bind,
    button,
    column,
    component,
    components,
    data,
    field,
    rows,
    screen,
    text,
)
from ..support.accessibility import violations
from ..support.server import serving
from ..support.widgets import OPTIONS, TABS, TICKING, modal
from .helpers import contexts


def tick(page, session):
    """Makes the server morph each element that carries `TICKING`."""
    session.send(data("/tick", 1))
    expect(page.locator('[aria-label="Tick 1"]').first).to_be_attached()


def test_tabs_follow_the_aria_pattern_with_no_round_trip(server, visit):
    session = server.open(screen(TABS))
    page, requests = visit(session.url), []
    page.on("request", lambda request: requests.append(request))
    page.keyboard.press("Tab")
    for key, name in [("ArrowLeft", "three"), ("Home", "one"), ("ArrowRight", "two")]:
        page.keyboard.press(key)
        expect(page.get_by_role("tab", name=name, selected=True)).to_be_focused()
    tick(page, session)
    expect(page.get_by_role("tabpanel")).to_have_text("panel two")
    page.keyboard.press("Tab")
    expect(page.get_by_role("tabpanel")).to_be_focused()
    assert requests == []
    session.send(components(component("tabs", "Tabs", tabs=[{"title": "one", "child": "one"}])))
    expect(page.get_by_role("tabpanel")).to_have_text("panel one")


@pytest.mark.parametrize(
    "trigger",
    [
        button("open"),
        text("open", "Open"),
        component("open", "Icon", name="menu"),
        [component("open", "Card", child="words"), text("words", "Open")],
    ],
    ids=["button", "text", "icon", "card"],
)
def test_any_trigger_opens_a_dialog_that_stays_open_and_gives_focus_back(server, visit, trigger):
    session = server.open(screen(modal(trigger)), actions=["save"])
    page = visit(session.url)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_label("inside").fill("typed")
    tick(page, session)
    page.get_by_role("dialog").get_by_role("button", name="save").click()
    assert contexts(page, session, 1) == [{"v": "typed"}]
    expect(page.locator("#notice")).to_be_empty()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("button")).to_be_focused()


def test_a_denial_shows_above_an_open_dialog(server, visit):
    page = visit(server.open(screen(modal(text("open", "Open"))), actions=[]).url)
    page.get_by_role("button", name="Open").click()
    page.get_by_role("button", name="save").click()
    notice = page.get_by_role("dialog").get_by_role("alert")
    expect(notice).to_contain_text("not allowed")
    notice.get_by_role("button").click()
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_filter_and_its_text_survive_a_patch(server, visit):
    picker = component(
        "p", "ChoicePicker", options=OPTIONS, value=bind("/p"), filterable=True, **TICKING
    )
    session = server.open(screen(picker))
    page = visit(session.url)
    page.get_by_role("searchbox").fill("AP")
    tick(page, session)
    expect(page.get_by_role("searchbox")).to_have_value("AP")
    expect(page.get_by_role("radio")).to_have_count(2)


def test_radio_groups_stay_apart_across_rows_and_surfaces(server, visit):
    picker = component("p", "ChoicePicker", label="Fruit", options=OPTIONS, value=bind("p"))
    lists = [screen(rows("l", "/r", picker), model={"r": [{}, {}]}, surface=s) for s in "ab"]
    page = visit(server.open(lists).url)
    for group in page.get_by_role("radiogroup", name="Fruit").all():
        group.get_by_label("Banana").check()
    page.wait_for_timeout(200)
    expect(page.get_by_role("radio", checked=True)).to_have_count(4)


def test_scrolling_and_playing_go_on_through_a_patch(server, visit):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(b"\x80" * 240_000)
    media = Starlette(routes=[Route("/a.wav", Response(sound.getvalue(), media_type="audio/wav"))])
    wide = column(
        "l",
        *(text(f"t{n}", "wide " * 9) for n in range(20)),
        type="List",
        direction="horizontal",
        **TICKING,
    )
    with serving(media) as url:
        player = component("a", "AudioPlayer", url=f"{url}/a.wav", description=bind("/tick"))
        session = server.open(screen(wide, player), mediaHosts=[url])
        page = visit(session.url)
        page.locator(".a2-list").click()
        page.locator(".a2-list").evaluate("(list) => list.scrollTo(300, 0)")
        page.locator("audio").evaluate("(audio) => audio.play()")
        tick(page, session)
        assert page.locator(".a2-list").evaluate("(list) => list.scrollLeft") == 300
        assert page.locator("audio").evaluate("(audio) => audio.paused") is False


def test_focus_stays_in_the_surface_when_its_element_goes(server, visit):
    session = server.open(screen(button("go")))
    page = visit(session.url)
    page.get_by_role("button").focus()
    session.send(components(column("root", text("done", "Done"))))
    expect(page.locator(".a2-column")).to_be_focused()


def test_errors_dialogs_and_a_pale_accent_are_accessible(server, visit):
    failing = [{"condition": False, "message": "No"}]
    chips = component(
        "c", "ChoicePicker", options=OPTIONS, value=["Apple"], displayStyle="chips", checks=failing
    )
    children = [TABS, chips, field("f", "/f", checks=failing), modal(text("open", "Open"))]
    children += [
        button("go", {"f": bind("/f")}, variant="primary"),
        button("b", variant="borderless"),
    ]
    page = visit(server.open(screen(*children, theme={"primaryColor": "#88ffcc"})).url)
    page.get_by_label("Apricot").check()
    page.get_by_role("button", name="go").click()
    expect(page.locator(".a2-errors p")).to_have_count(2)
    assert violations(page) == []
    page.get_by_role("button", name="Open").click()
    assert violations(page) == []


def test_a_dialog_closes_when_another_row_takes_its_place(server, visit):
    surface = screen(rows("l", "/rows", modal(button("open"))), model={"rows": [{"id": "bob"}]})
    session = server.open(surface)
    page = visit(session.url)
    page.get_by_role("button", name="open").click()
    session.send(data("/rows", [{"id": "zed"}, {"id": "bob"}]))
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("alert")).to_contain_text("That changed")
    assert page.locator("button:focus").count() == 0


def test_the_chosen_tab_and_its_typing_stay_when_a_tab_is_put_in_front(server, visit):
    def tabs(*names):
        return component("tabs", "Tabs", tabs=[{"title": n.upper(), "child": n} for n in names])

    session = server.open(
        screen([tabs("a", "b"), text("a", "a"), field("b", "/b"), text("z", "z")])
    )
    page = visit(session.url)
    page.get_by_role("tab", name="B").click()
    page.get_by_role("textbox").press_sequentially("be")
    session.send(components(tabs("z", "a", "b")))
    expect(page.get_by_role("tab")).to_have_count(3)
    page.keyboard.type("fore")
    expect(page.get_by_role("textbox")).to_have_value("before")


def test_a_field_inside_tabs_whose_title_shows_it_keeps_its_place(server, visit):
    titles = [{"title": "One", "child": "one"}, {"title": bind("/name"), "child": "name"}]
    tabs = component("tabs", "Tabs", tabs=titles)
    session = server.open(screen(tabs, model={"name": "Two"}))
    session.send(components(text("one", "First"), field("name", "/name")))
    page = visit(session.url)
    page.get_by_role("tab", name="Two").click()
    box = page.get_by_role("textbox")
    box.press("End")
    box.press_sequentially(" more", delay=150)
    expect(page.get_by_role("tab", name="Two more")).to_have_attribute("aria-selected", "true")
    expect(box).to_be_focused()
    expect(page.locator("[data-kept]")).to_have_count(0)
