"""Edits, checks and presses, below HTTP."""

import pytest

from a2ui_htmx.sessions.records import Localize

from ..support.a2ui import (
    bind,
    button,
    call,
    check,
    component,
    components,
    create,
    data,
    delete,
    field,
    rows,
    screen,
    text,
)
from ..support.local import Local

OPTIONS = [{"label": name.upper(), "value": name} for name in "abc"]


def form(kind, seed, session=None, **props):
    control = component("f", kind, label="l", value=bind("/v"), **props)
    surface = screen(control, button("go", {"v": bind("/v")}), model={"v": seed})
    return Local(surface, **(session or {}))


@pytest.mark.parametrize(
    ("kind", "props", "seed", "entered", "sent"),
    [
        ("TextField", {}, "old", ["42"], "42"),
        ("TextField", {"variant": "number"}, 1, ["42"], 42),
        ("TextField", {"variant": "number"}, "1", ["042"], "042"),
        ("TextField", {"variant": "number"}, 1, [""], None),
        ("CheckBox", {}, False, ["on"], True),
        ("CheckBox", {}, True, [], False),
        ("Slider", {"max": 10}, 1, ["7"], 7),
        ("Slider", {"max": 1}, 0, ["0.25"], 0.25),
        ("ChoicePicker", {"options": OPTIONS}, [], ["b"], ["b"]),
        (
            "ChoicePicker",
            {"options": OPTIONS, "variant": "multipleSelection"},
            [],
            ["a", "c"],
            ["a", "c"],
        ),
        ("DateTimeInput", {"enableDate": True}, "", ["2026-03-01"], "2026-03-01"),
        ("DateTimeInput", {"enableTime": True}, "", ["09:30"], "09:30:00"),
        ("DateTimeInput", {}, "", ["2026-03-01T09:30"], "2026-03-01T09:30:00"),
        (
            "DateTimeInput",
            {},
            "2026-01-01T00:00:00Z",
            ["2026-03-01T09:30"],
            "2026-03-01T09:30:00+09:00",
        ),
    ],
)
def test_each_input_writes_its_own_json_type(kind, props, seed, entered, sent):
    local = form(kind, seed, {"timezone": "Asia/Tokyo"}, **props)
    assert local.type(entered).notice is None
    assert local.events == []
    local.press("go")
    assert local.context["v"] == sent
    assert type(local.context["v"]) is type(sent)


@pytest.mark.parametrize(
    ("kind", "props", "entered"),
    [
        ("Slider", {"max": 10}, ["11"]),
        ("Slider", {"max": 10}, ["nan"]),
        ("ChoicePicker", {"options": OPTIONS}, ["admin"]),
        ("ChoicePicker", {"options": OPTIONS}, ["a", "b"]),
        ("DateTimeInput", {}, ["2026-03-01"]),
        ("TextField", {}, []),
    ],
)
def test_a_value_that_the_input_could_not_give_is_refused_with_its_press(kind, props, entered):
    local = form(kind, None, **props)
    outcome = local.post({local.page.field(): entered}, press=local.page.button("go"))
    assert outcome.notice == "not_accepted"
    assert local.events == []


def test_only_a_drawn_field_takes_an_edit():
    local = form("TextField", "")
    assert local.post({local.page.button("go"): ["x"]}).notice == "stale"
    assert local.post(press=local.page.field()).notice == "stale"


def test_an_input_with_a_literal_value_keeps_what_is_entered_out_of_the_model():
    control = component("f", "TextField", label="l", value="start")
    local = Local(screen(control, button("go", {"all": bind("/")}), model={"a": 1}))
    local.type("mine")
    local.press("go")
    assert local.page.one("[type=text]").attributes["value"] == "mine"
    assert local.context == {"all": {"a": 1}}


def test_the_context_keeps_its_types_and_resolves_in_the_row():
    context = {"row": bind("."), "n": 1.5, "none": bind("/none"), "list": [1, bind("id")]}
    context["text"] = call("formatNumber", value=bind("id"))
    local = Local(
        screen(rows("l", "/r", button("go", context)), model={"r": [{"id": 1}, {"id": 2000}]})
    )
    local.press("go", 1)
    expected = {"row": {"id": 2000}, "n": 1.5, "none": None, "list": [1, 2000], "text": "2,000"}
    assert local.context == expected
    assert local.events[0]["message"]["action"]["sourceComponentId"] == "go"


def test_the_data_model_goes_along_only_for_surfaces_that_ask():
    asking = screen(field("f", "/a/b"), button("go"), model={"x": 1}, sendDataModel=True)
    local = Local(asking, screen(model={"y": 2}, surface="quiet"))
    local.type("typed")
    local.press("go")
    model = {"version": "v0.9.1", "surfaces": {"s": {"x": 1, "a": {"b": "typed"}}}}
    assert local.events[0]["metadata"] == {"a2uiClientDataModel": model}


def test_a_retried_press_acts_once_and_a_new_one_again():
    local = form("TextField", "")
    post = {"edits": {local.page.field(): ["hi"]}, "press": local.page.button("go")}
    local.post(**post, token="a")
    local.send(data("/v", ""))
    local.post(**post, token="a")
    assert len(local.events) == 1
    assert local.page.one("[type=text]").attributes["value"] == ""
    local.post(**post, token="b")
    assert len(local.events) == 2


CHECKS = [check("required", "/v", "Needed"), check("email", "/v", "Not an email")]


def checked(**button_props):
    go = button("go", {"v": bind("/v")}, **button_props)
    return Local(screen(field("f", "/v", checks=CHECKS), go, model={"v": ""}))


def test_all_failing_checks_show_but_only_after_a_touch():
    local = checked()
    assert local.page.errors == []
    local.post(touches=[local.page.field()])
    assert local.page.errors == ["Needed", "Not an email"]
    local.type("a@b.co")
    assert local.page.errors == []
    local.send(data("/", {"v": ""}))
    assert local.page.errors == []


def test_a_buttons_checks_are_enforced_and_then_shown():
    local = checked(checks=[check("required", "/v", "Fill it in")])
    assert local.page.one("button").attributes["aria-disabled"] == "true"
    assert local.press("go").notice == "checks_failed"
    assert local.events == []
    assert local.page.errors == ["Needed", "Not an email", "Fill it in"]
    local.type("no email, but the button asks no more")
    assert local.press("go").action == "go"
    local.send(data("/v", ""))
    assert local.page.errors == []


@pytest.mark.parametrize(("variant", "sent"), [("primary", 0), ("default", 1)])
def test_a_primary_button_without_checks_needs_the_fields_it_sends_to_pass(variant, sent):
    local = checked(variant=variant)
    local.press("go")
    assert len(local.events) == sent
    assert local.page.errors == ["Needed", "Not an email"]


@pytest.mark.parametrize(
    ("kind", "props", "entered", "message"),
    [
        ("TextField", {"validationRegexp": "^a+$"}, "b", "This isn’t in the expected format."),
        (
            "DateTimeInput",
            {"enableDate": True, "min": "2026-02-01"},
            "2026-01-31",
            "Choose 2026-02-01 or later.",
        ),
        (
            "DateTimeInput",
            {"max": "2026-02-01"},
            "2026-02-02T00:00",
            "Choose 2026-02-01 23:59 or earlier.",
        ),
    ],
)
def test_an_inputs_own_bounds_are_checks(kind, props, entered, message):
    local = form(kind, "", **props)
    local.post({local.page.field(): [entered]}, touches=[local.page.field()])
    assert local.page.errors == [message]


def test_a_field_is_live_only_while_something_follows_it():
    local = form("TextField", "")
    assert local.page.all("[data-live]") == []
    local.send(components(text("go-label", bind("/v"))))
    assert local.page.all("[data-live]")
    local.send(components(text("go-label", "go")))
    assert local.page.all("[data-live]") == []


def shop(items):
    buy = button("buy", {"item": bind("name"), "price": bind("price"), "note": bind("note")})
    surface = screen(rows("l", "/items", field("note", "note"), buy), text("clock", bind("/clock")))
    return Local(surface, data("/items", items))


TEA, CAKE = (
    {"name": "Tea", "price": 3, "stock": "few"},
    {"name": "Cake", "price": 4, "stock": "few"},
)


@pytest.mark.parametrize(
    "updates",
    [
        [data("/items", [CAKE, TEA])],
        [data("/items", [CAKE])],
        [data("/items/0", CAKE)],
        [data("/items", []), data("/items", [CAKE])],
        [data("/", {}), data("/items", [CAKE])],
        [delete(), *screen(rows("l", "/items", field("note", "note"))), data("/items", [TEA])],
    ],
)
def test_a_click_or_edit_never_lands_on_another_row(updates):
    local = shop([TEA, CAKE])
    old = local.page
    local.send(updates)
    assert local.post({old.field(): ["for tea"]}).notice == "stale"
    assert local.post(press=old.button("buy")).notice == "stale"
    assert "for tea" not in local.page.html
    assert local.events == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([{"id": 1, "name": "x"}], [{"id": 2, "name": "x"}]),
        ([{"name": "x", "size": 1}, {"name": "x", "size": 2}], [{"name": "x", "size": 2}]),
        ([{"kind": "x", "what": "a"}], [{"kind": "x", "what": "b"}]),
    ],
)
def test_rows_that_look_alike_are_told_apart(before, after):
    local = shop(before)
    old = local.page
    local.send(data("/items", after))
    assert local.post({old.field(): ["x"]}).notice == "stale"


def test_a_click_on_a_changed_price_is_refused_but_the_edit_is_kept():
    local = shop([TEA])
    old = local.page
    local.send(data("/items/0/price", 30))
    assert local.post({old.field(): ["hot"]}, press=old.button("buy")).notice == "stale"
    local.press("buy")
    assert local.context == {"item": "Tea", "price": 30, "note": "hot"}


@pytest.mark.parametrize(
    "update",
    [
        data("/clock", 1),
        data("/items/0/stock", "none"),
        data("/items/1/price", 9),
        data("/items/2", TEA),
        data("/items", [{**TEA, "stock": "none"}, CAKE]),
        data("/", {"items": [TEA], "clock": 2}),
        components(text("clock", "other")),
        components(component("root", "Card", child="l")),
        create("other"),
    ],
)
def test_unrelated_updates_and_the_viewers_own_edits_never_cause_a_refusal(update):
    local = shop([TEA, CAKE])
    old = local.page
    local.post({old.field(): ["h"]})
    local.send(update)
    assert local.post({old.field(): ["hot"]}, press=old.button("buy")).notice is None
    assert local.context == {"item": "Tea", "price": 3, "note": "hot"}


def test_rows_that_share_a_sku_are_told_apart():
    local = shop([{"sku": "T", "size": "S"}, {"sku": "T", "size": "M"}])
    old = local.page
    local.send(data("/items", [{"sku": "T", "size": "M"}]))
    assert local.post({old.field(): ["x"]}).notice == "stale"


@pytest.mark.parametrize("name", ["key", "id"])
def test_a_write_to_a_sibling_called_id_is_no_change_of_record(name):
    local = Local(screen(field("f", "/note"), model={name: "old"}))
    old = local.page
    local.send(data(f"/{name}", "new"))
    assert local.post({old.field(): ["x"]}).notice is None


def test_an_edit_never_lands_on_another_record():
    local = Local(screen(field("f", "/customer/note"), model={"customer": {"id": 1}}))
    old = local.page
    local.send(data("/customer", {"id": 2}))
    assert local.post({old.field(): ["x"]}).notice == "stale"


@pytest.mark.parametrize("seed", ["2027-03-04T19:00:00", ""])
def test_a_date_and_a_time_input_share_one_value(seed):
    day = component("d", "DateTimeInput", value=bind("/v"), enableDate=True)
    hour = component("h", "DateTimeInput", value=bind("/v"), enableTime=True)
    local = Local(screen(day, hour, button("go", {"v": bind("/v")}), model={"v": seed}))
    local.type("20:30", 1)
    assert local.page.one("[type=date]").attributes["value"] == seed[:10]
    local.type("2027-03-05", 0)
    local.press("go")
    assert local.context == {"v": "2027-03-05T20:30:00"}


@pytest.mark.parametrize(("seed", "notice"), [("", None), ("2027-01-01T00:00:00Z", "stale")])
def test_a_change_of_zone_matters_only_to_an_instant(seed, notice):
    local = form("DateTimeInput", seed)
    old = local.page
    local.session.apply(Localize("en-US", "Asia/Tokyo"), [])
    assert local.post({old.field(): ["2027-01-01T10:00"]}).notice == notice
