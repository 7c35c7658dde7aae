import pytest
from playwright.sync_api import expect

from ..support.a2ui import bind, button, call, check, component, data, field, rows, screen, text
from ..support.relay import relay_to
from .helpers import contexts, hold_next_post, ticking, wait_for_answers

SENDS = {"v": bind("/v")}


def test_a_press_is_pending_a_double_click_acts_once_and_another_click_again(server, visit):
    session = server.open(screen(button("go"), text("t", bind("/tick"))))
    with ticking(session):
        go = visit(session.url).get_by_role("button")
        held_post = hold_next_post(go.page)
        go.dblclick()
        expect(go).to_have_attribute("aria-busy", "true")
        go.press("Enter")
        held_post().continue_()
        contexts(go.page, session, 1)
        go.click()
        contexts(go.page, session, 2)


def test_a_double_click_acts_once_when_the_server_is_faster_than_the_finger(server, visit):
    session = server.open(screen(button("go")))
    page = visit(session.url)
    page.get_by_role("button").dblclick(delay=120)
    contexts(page, session, 1)


def test_a_post_whose_answer_is_lost_acts_once(server, visit):
    session = server.open(screen(button("go")))
    with relay_to(server) as relay:
        page = visit(relay.to(session.url))
        relay.answers_to_lose = 3
        page.get_by_role("button").click()
        contexts(page, session, 1)
        assert relay.answers_to_lose == 0


def test_presses_keep_their_order_behind_one_that_is_retried(server, visit):
    session = server.open(screen(button("a"), button("b"), button("c")))
    page = visit(session.url)
    held_post = hold_next_post(page)
    for name in "abc":
        page.get_by_role("button", name=name).click()
    held_post().fulfill(status=502, body="A proxy's page")
    contexts(page, session, 3)
    assert [action["name"] for action in session.actions()] == ["a", "b", "c"]
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_click_straight_after_typing_uses_what_was_typed(server, visit):
    go = button("go", SENDS, checks=[check("required", "/v", "Needed")])
    session = server.open(screen(field("f", "/v"), go))
    with relay_to(server, latency=0.3) as relay:
        page = visit(relay.to(session.url))
        page.get_by_role("textbox").press_sequentially("now")
        page.get_by_role("button").click(force=True)
        assert contexts(page, session, 1) == [{"v": "now"}]


def test_a_message_that_appears_under_the_finger_does_not_steal_the_click(server, visit):
    checks = [check("required", "/v", f"Needed {n}") for n in range(4)]
    session = server.open(screen(field("f", "/v", checks=checks), button("cancel")))
    page = visit(session.url)
    page.get_by_role("textbox").focus()
    page.get_by_role("button").click(delay=250)
    contexts(page, session, 1)


def test_a_blocked_press_leads_to_the_first_invalid_field(server, visit):
    needed = [check("required", "/v", "Needed")]
    go = button("go", SENDS, checks=[check("required", "/v", "Fill in the form")])
    session = server.open(screen(field("ok", "/ok"), field("f", "/v", checks=needed), go))
    page = visit(session.url)
    page.get_by_role("button").click(force=True)
    expect(page.get_by_label("f", exact=True)).to_be_focused()
    expect(page.get_by_role("button")).to_have_accessible_description("Fill in the form")
    assert session.events() == []


def test_a_stale_click_is_refused_with_a_notice(server, visit):
    session = server.open(screen(button("buy", SENDS), model={"v": 10}))
    page = visit(session.url)
    held_post = hold_next_post(page)
    page.get_by_role("button", name="buy").click()
    session.send(data("/v", 1000))
    held_post().continue_()
    expect(page.get_by_role("alert")).to_contain_text("That changed")
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("alert")).to_be_empty()
    assert session.events() == []


@pytest.mark.parametrize(
    ("buttons", "pressed"),
    [
        ([button("delete", SENDS), button("save", SENDS, variant="primary")], "save"),
        ([button("delete"), button("save", checks=[check("required", "/v", "m")])], "save"),
        ([button("delete", SENDS)], None),
        ([button("a", SENDS, variant="primary"), button("b", SENDS, variant="primary")], None),
        ([rows("l", "/items", button("buy", {"id": bind("id")}, variant="primary"))], None),
    ],
)
def test_enter_presses_only_a_clear_primary_action(server, visit, buttons, pressed):
    session = server.open(screen(field("f", "/v"), *buttons, model={"items": [{"id": 1}]}))
    page = visit(session.url)
    page.get_by_role("textbox").fill("x")
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.keyboard.press("Enter")
    assert [action["name"] for action in session.actions()] == ([pressed] if pressed else [])


def test_open_url_opens_a_tab_with_no_referrer_and_tells_the_agent_nothing(server, visit):
    opens = {"functionCall": call("openUrl", url=f"{server.url}/healthz")}
    session = server.open(screen(button("open", action=opens)))
    page = visit(session.url)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="open").click()
    opened.value.wait_for_load_state()
    assert opened.value.evaluate("[document.referrer, opener]") == ["", None]
    assert session.events() == []


@pytest.mark.parametrize("still_down", [False, True])
def test_a_press_does_not_go_out_behind_an_edit_that_was_refused(server, visit, still_down):
    options = [{"label": hour, "value": hour} for hour in ("18:00", "19:00")]
    picker = component("p", "ChoicePicker", options=bind("/free"), value=bind("/v"))
    session = server.open(
        screen(button("book", SENDS), picker, model={"free": options, "v": ["18:00"]})
    )
    page = visit(session.url)
    held_edit = hold_next_post(page)
    page.get_by_label("19:00").click()
    session.send(data("/free", options[:1]))
    page.get_by_role("button", name="book").hover()
    page.mouse.down()
    if not still_down:
        page.mouse.up()
    held_edit().continue_()
    expect(page.get_by_role("alert")).to_contain_text("wasn’t saved")
    if still_down:
        page.mouse.up()
    wait_for_answers(page)
    page.wait_for_timeout(300)
    assert session.actions() == []


def test_steady_clicking_keeps_acting(server, visit):
    session = server.open(screen(button("more")))
    page = visit(session.url)
    page.get_by_role("button").hover()
    for count in range(1, 5):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(400)
        wait_for_answers(page)
    contexts(page, session, 3)
