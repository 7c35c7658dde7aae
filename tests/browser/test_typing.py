"""Typing on a slow network, beside a busy agent."""

import pytest
from playwright.sync_api import expect

from ..support.a2ui import (
    bind,
    button,
    check,
    column,
    component,
    components,
    data,
    field,
    rows,
    screen,
    template,
    text,
)
from ..support.relay import relay_to
from .helpers import contexts, ticking, until

SELECTION = "(e) => [e.selectionStart, e.selectionEnd, e === document.activeElement]"


@pytest.fixture
def slow(server, visit):
    with relay_to(server, latency=0.3) as relay:
        yield lambda session: visit(relay.to(session.url))


def echoed(server, kind="TextField", seed="", **props):
    """The label ticks too, so every update morphs the input's own element."""
    control = component("f", kind, label=template("Field ${/tick}"), value=bind("/v"), **props)
    surface = screen(control, text("echo", template("[${/v}]")), button("go", {"v": bind("/v")}))
    return server.open(surface, data("/v", seed))


@pytest.mark.parametrize("variant", ["shortText", "longText"])
def test_no_character_caret_or_selection_is_lost(server, slow, variant):
    session = echoed(server, variant=variant)
    page = slow(session)
    box = page.get_by_role("textbox")
    with ticking(session):
        box.press_sequentially("the quick fox", delay=70)
        for _ in range(3):
            page.keyboard.press("ArrowLeft")
        page.keyboard.type("brown ", delay=130)
        page.keyboard.press("Shift+ArrowRight")
        expect(page.get_by_text("[the quick brown fox]")).to_be_visible()
        page.wait_for_timeout(400)
        assert box.input_value() == "the quick brown fox"
        assert box.evaluate(SELECTION) == [16, 17, True]


@pytest.mark.parametrize("variant", ["shortText", "longText"])
def test_a_composition_is_left_alone(server, slow, variant):
    session = echoed(server, variant=variant)
    page = slow(session)
    ime = page.context.new_cdp_session(page)
    with ticking(session):
        page.get_by_role("textbox").press_sequentially("a")
        for step in ("に", "にほ", "にほん"):
            ime.send(
                "Input.imeSetComposition",
                {"text": step, "selectionStart": len(step), "selectionEnd": len(step)},
            )
            page.wait_for_timeout(350)
        ime.send("Input.insertText", {"text": "日本"})
        expect(page.get_by_text("[a日本]")).to_be_visible()
        expect(page.get_by_role("textbox")).to_have_value("a日本")


def test_a_number_is_not_rewritten_under_the_caret(server, visit):
    session = echoed(server, seed=7, variant="number")
    page = visit(session.url)
    page.get_by_role("spinbutton").clear()
    page.keyboard.type("-1.05", delay=250)
    page.get_by_role("button").click()
    assert contexts(page, session, 1) == [{"v": -1.05}]


def test_a_slider_never_jumps_back_during_a_drag(server, slow):
    session = echoed(server, "Slider", seed=0, max=100)
    page = slow(session)
    slider = page.get_by_role("slider")
    box, values = slider.bounding_box(), []
    with ticking(session):
        page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
        page.mouse.down()
        for step in range(1, 31):
            page.mouse.move(box["x"] + box["width"] * step / 30, box["y"] + box["height"] / 2)
            page.wait_for_timeout(40)
            values.append(int(slider.input_value()))
        assert page.get_by_text("[0]").count() == 0
        page.mouse.up()
        expect(page.get_by_text("[100]")).to_be_visible()
    assert values == sorted(set(values))


def test_a_late_echo_does_not_undo_a_field_that_was_left(server, slow):
    page = slow(echoed(server))
    box = page.get_by_role("textbox")
    box.press_sequentially("hel")
    page.wait_for_timeout(150)
    box.press_sequentially("lo")
    box.blur()
    for _ in range(25):
        assert box.input_value() == "hello"
        page.wait_for_timeout(30)


def test_the_agents_reset_shows_in_focused_and_ticked_inputs(server, slow):
    tick = component("c", "CheckBox", label="c", value=bind("/c"))
    secret = field("p", "/p", variant="obscured")
    go = button("go", {"all": bind("/")}, variant="primary")
    session = server.open(screen(tick, secret, field("f", "/f"), go, model={}))
    page = slow(session)
    page.get_by_role("checkbox").check()
    page.get_by_label("p", exact=True).fill("hunter2")
    page.get_by_label("f", exact=True).fill("hello")
    page.keyboard.press("Enter")
    assert contexts(page, session, 1) == [{"all": {"c": True, "p": "hunter2", "f": "hello"}}]
    expect(page.get_by_label("p", exact=True)).to_have_value("hunter2")
    session.send(data("/", {}))
    expect(page.get_by_label("f", exact=True)).to_have_value("")
    expect(page.get_by_label("f", exact=True)).to_be_focused()
    expect(page.get_by_label("p", exact=True)).to_have_value("")
    expect(page.get_by_role("checkbox")).not_to_be_checked()


@pytest.mark.parametrize("written", ["", "the agent's"])
def test_a_field_that_nothing_reads_is_silent_and_still_takes_the_agents_write(
    server, visit, written
):
    session = server.open(
        screen(field("f", "/f"), button("go", {"f": bind("/f")}), model={"f": ""})
    )
    page, posts = visit(session.url), []
    page.on("request", lambda request: posts.append(request))
    page.get_by_role("textbox").press_sequentially("private")
    page.wait_for_timeout(1200)
    assert posts == []
    session.send(data("/f", written))
    expect(page.get_by_role("textbox")).to_have_value(written)


@pytest.mark.parametrize("leaves", [True, False])
def test_a_draft_survives_a_reload(server, visit, leaves):
    session = server.open(screen(field("f", "/f", variant="longText")))
    page = visit(session.url)
    page.get_by_role("textbox").fill("\ntwo\nlines")
    if leaves:
        page.get_by_role("textbox").blur()
        until(page, lambda: "lines" in session.page().html)
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value("\ntwo\nlines")


def test_what_is_typed_before_the_script_loads_counts(server, browser):
    session = server.open(screen(field("f", "/f"), button("go", {"f": bind("/f")})))
    with browser.new_page() as page:
        held = []
        page.route("**/page.js", lambda route: held.append(route))
        page.goto(session.url, wait_until="commit")
        page.get_by_role("textbox").fill("early")
        until(page, lambda: held)[0].continue_()
        page.wait_for_load_state()
        page.get_by_role("button").click()
        assert contexts(page, session, 1) == [{"f": "early"}]


def test_focus_and_unsent_text_follow_a_field_that_moves(server, visit):
    session = server.open(screen(field("f", "/f")))
    page = visit(session.url)
    page.get_by_role("textbox").press_sequentially("abc")
    page.keyboard.press("ArrowLeft")
    session.send(components(column("root", component("card", "Card", child="f"))))
    box = page.locator(".a2-card").get_by_role("textbox")
    expect(box).to_have_value("abc")
    assert box.evaluate(SELECTION) == [2, 2, True]


def test_typing_in_a_row_that_moved_is_refused_and_lands_nowhere(server, visit):
    items = [{"name": "Tea", "note": ""}, {"name": "Cake", "note": ""}]
    session = server.open(
        screen(rows("l", "/items", field("note", "note")), model={"items": items})
    )
    page = visit(session.url)
    page.get_by_role("textbox").first.fill("for the tea")
    session.send(data("/items", items[::-1]))
    expect(page.get_by_role("alert")).to_contain_text("That changed")
    expect(page.get_by_role("textbox").first).to_have_value("")
    assert "for the tea" not in session.page().html


def test_check_messages_wait_for_a_touch_and_belong_to_their_field(server, visit):
    checks = [check("required", "/e", "Needed."), check("email", "/e", "Not an email.")]
    page = visit(server.open(screen(field("email", "/e", checks=checks))).url)
    box = page.get_by_label("email")
    box.focus()
    expect(box).to_have_accessible_description("")
    box.blur()
    expect(box).to_have_accessible_description("Needed. Not an email.")
    expect(box).to_have_attribute("aria-invalid", "true")
    box.fill("a@b.co")
    expect(box).not_to_have_attribute("aria-invalid", "true")


def test_half_a_date_is_not_written(server, visit):
    session = echoed(server, "DateTimeInput", enableDate=True, enableTime=True)
    page = visit(session.url)
    page.locator("[type=datetime-local]").press_sequentially("0301")
    page.get_by_role("button", name="go").click()
    assert contexts(page, session, 1) == [{"v": ""}]


def test_typing_does_not_carry_on_into_the_row_that_takes_its_place(server, visit):
    people = [{"id": "bob", "note": ""}]
    session = server.open(screen(rows("l", "/rows", field("note", "note")), model={"rows": people}))
    page = visit(session.url)
    page.get_by_role("textbox").focus()
    session.send(data("/rows", [{"id": "zed", "note": ""}, *people]))
    expect(page.get_by_role("alert")).to_contain_text("That changed")
    page.keyboard.type("allergic")
    assert [box.input_value() for box in page.get_by_role("textbox").all()] == ["", ""]


@pytest.mark.parametrize("path", ["/form", "/"])
def test_a_reset_of_the_whole_form_reaches_text_that_was_never_sent(server, visit, path):
    model = {"form": {"a": "seed"}}
    session = server.open(screen(field("a", "/form/a"), model=model))
    page = visit(session.url)
    page.get_by_role("textbox").fill("mine")
    page.wait_for_timeout(500)
    session.send(data(path, model if path == "/" else model["form"]))
    expect(page.get_by_role("textbox")).to_have_value("seed")


def test_a_password_moves_with_its_field_and_can_be_cleared_after_a_reload(server, visit):
    go = button("go", {"p": bind("/p")})
    session = server.open(screen(field("p", "/p", variant="obscured"), go))
    page = visit(session.url)
    page.get_by_label("p", exact=True).press_sequentially("sec")
    page.keyboard.press("Enter")
    until(page, lambda: "data-draft" in session.page().html)
    session.send(components(column("root", component("card", "Card", child="p"), go)))
    expect(page.locator(".a2-card input").first).to_be_focused()
    page.keyboard.type("ret")
    page.get_by_role("button", name="go").click()
    contexts(page, session, 1)
    page.reload()
    page.get_by_label("p", exact=True).press("Backspace")
    page.get_by_role("button", name="go").click()
    assert contexts(page, session, 2) == [{"p": "secret"}, {"p": ""}]
