import threading

from playwright.sync_api import expect

from ..support.a2ui import bind, button, check, component, data, field, screen, text
from ..support.server import eventually
from ..support.widgets import OPTIONS, TABS, modal


def test_every_input_can_be_filled_and_submitted_and_the_reply_read(server, visit):
    inputs = [
        field("name", "/f/name", checks=[check("required", "/f/name", "Needed")]),
        field("story", "/f/story", variant="longText"),
        field("secret", "/f/secret", variant="obscured"),
        component("c", "CheckBox", label="agree", value=bind("/f/agree")),
        component(
            "p", "ChoicePicker", options=OPTIONS, value=bind("/f/fruit"), displayStyle="chips"
        ),
        component("s", "Slider", label="level", max=9, value=bind("/f/level")),
        component("d", "DateTimeInput", label="day", enableDate=True, value=bind("/f/day")),
    ]
    go = button("go", {"f": bind("/f")}, variant="primary")
    session = server.open(
        screen(*inputs, go, text("r", bind("/reply")), model={"f": {"agree": True}})
    )
    page = visit(session.url, java_script_enabled=False)
    page.wait_for_url(f"**/{session.id}/")
    for label, value in {
        "story": "a\nb",
        "secret": "pw",
        "level": "4",
        "day": "2026-03-01",
    }.items():
        page.get_by_label(label).fill(value)
    page.get_by_label("agree").uncheck()
    page.get_by_label("Banana").check()
    page.get_by_role("button", name="go").click()
    expect(page.get_by_label("name")).to_have_accessible_description("Needed")

    agent = threading.Thread(
        target=lambda: eventually(session.actions) and session.send(data("/reply", "Thanks"))
    )
    agent.start()
    page.get_by_label("name").fill("Ada")
    page.get_by_role("button", name="go").click()
    agent.join()
    expect(page.get_by_text("Thanks")).to_be_visible()
    page.reload()
    entered = {"name": "Ada", "story": "a\nb", "secret": "pw", "agree": False, "fruit": ["Banana"]}
    assert [a["context"]["f"] for a in session.actions()] == [
        {**entered, "level": 4, "day": "2026-03-01"}
    ]


def test_tabs_and_dialogs_can_be_read_and_used(server, visit):
    session = server.open(screen(TABS, modal(text("open", "Open"))), actions=[])
    page = visit(session.url, java_script_enabled=False)
    page.wait_for_url(f"**/{session.id}/")
    expect(page.get_by_text("panel three")).to_be_visible()
    page.get_by_label("inside").fill("typed")
    page.get_by_role("button", name="save").click()
    expect(page.get_by_role("alert")).to_contain_text("not allowed")
    expect(page.get_by_label("inside")).to_have_value("typed")


def test_enter_presses_nothing_and_untouched_fields_keep_the_agents_newer_values(server, visit):
    session = server.open(screen(button("delete"), field("mine", "/a"), field("theirs", "/b")))
    page = visit(session.url, java_script_enabled=False)
    page.wait_for_url(f"**/{session.id}/")
    session.send(data("/b", "newer"))
    page.get_by_label("mine").fill("typed")
    page.keyboard.press("Enter")
    expect(page.get_by_label("theirs")).to_have_value("newer")
    session.send(data("/b", "newest"))
    page.get_by_role("button", name="refresh").click()
    expect(page.get_by_label("theirs")).to_have_value("newest")
    assert page.get_by_label("mine").input_value() == "typed"
    assert session.events() == []
