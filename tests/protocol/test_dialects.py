"""v0.8 and v1.0. Where ../shared is present, what goes each way is held to the official schemas."""

from concurrent.futures import ThreadPoolExecutor

import jsonschema_rs
import pytest

from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.render.catalog_source import read_folder
from a2ui_htmx.sessions.ingest import receive

from ..support.a2ui import component, flatten, screen, text
from ..support.catalogs import CUSTOM, local_with, write_files
from ..support.local import Local, problems
from ..support.server import eventually, reopened, running
from ..support.shared import SHARED, needs_shared, read

BASIC = "https://a2ui.org/specification/v1_0/catalogs/basic/catalog.json"


def old(id, type, **props):
    return {"id": id, "component": {type: props}}


def says(value):
    return {"literalString": value}


def update(*components):
    return {"surfaceUpdate": {"surfaceId": "s", "components": list(components)}}


def contents(*entries, **body):
    return {"dataModelUpdate": {"surfaceId": "s", "contents": list(entries), **body}}


BEGIN = {"beginRendering": {"surfaceId": "s", "root": "top"}}
SAVE = {"name": "save", "context": [{"key": "name", "value": {"path": "/name"}}]}
FORM_0_8 = [
    update(
        old("top", "Column", children={"explicitList": ["f", "go"]}),
        old("f", "TextField", label=says("Name"), text={"path": "/name"}),
        old("go", "Button", child="label", primary=True, action=SAVE),
        old("label", "Text", text=says("go"), usageHint="body"),
    ),
    contents({"key": "name", "valueString": "Ada"}),
    BEGIN,
]


def at(path):
    return {"@path": path}


def calling(name, /, **args):
    return {"@call": name, "args": args}


def new(kind, **body):
    return {"version": "1.0", kind: body}


def surface(*children, catalog=BASIC, model=None, **more):
    root = component("root", "Column", children=[flatten([one])[0]["id"] for one in children])
    parts = {"components": flatten([root, *children]), "dataModel": model or {}}
    return new("createSurface", surfaceId="s", catalogId=catalog, **parts, **more)


def name_field(*conditions, **props):
    checks = {"@checks": [{"condition": one} for one in conditions]}
    return component("f", "TextField", label="Name", value=at("/name"), **checks, **props)


def go(action, **props):
    return [component("go", "Button", child="label", action=action, **props), text("label", "go")]


SUBMIT = {"event": {"name": "save", "context": {"name": at("/name")}, "userMessage": at("/name")}}
FORM_1_0 = [surface(name_field(placeholder="Ada"), go(SUBMIT), sendDataModel=True)]


def validator(folder, name):
    schemas = [read(path) for path in (SHARED / "a2ui" / folder).glob("*.json")]
    known = [(one["$id"], one) for one in schemas if "$id" in one]
    if folder == "v1_0":
        basic = read(SHARED / "a2ui/v1_0/catalogs/basic/catalog.json")
        where = BASIC.replace("catalogs/basic/", "")
        known.append((where, {**basic, "$id": where}))
    registry = jsonschema_rs.Registry(known)
    schema = read(SHARED / "a2ui" / folder / name)
    return jsonschema_rs.validator_for(
        schema, registry=registry, validate_formats=True, offline=True
    )


def submitted(form, mistake):
    local = Local(form, strict=True)
    local.type("Grace")
    local.press("go")
    local.send(mistake)
    return local


MISTAKE_0_8 = update(old("f", "Txet"))
MISTAKE_1_0 = new("updateComponents", surfaceId="s", components=[name_field(1)])


def test_each_surface_is_answered_in_its_own_version():
    action, error = (event["message"] for event in submitted(FORM_0_8, MISTAKE_0_8).events)
    assert list(action) == ["userAction"]
    assert action["userAction"]["context"] == {"name": "Grace"}
    assert list(error) == ["error"]
    assert "Did you mean 'Text'" in error["error"]["message"]
    action, error = submitted(FORM_1_0, MISTAKE_1_0).events
    assert action["message"]["version"] == "1.0"
    assert action["message"]["action"]["userMessage"] == "Grace"
    assert action["metadata"]["a2uiRendererDataModel"]["surfaces"] == {"s": {"name": "Grace"}}
    assert error["message"]["error"]["path"] == "/components/0/@checks/0/condition"


@needs_shared
@pytest.mark.parametrize(
    ("form", "mistake", "folder", "inward", "outward"),
    [
        (
            FORM_0_8,
            MISTAKE_0_8,
            "v0_8",
            "server_to_client_with_standard_catalog",
            "client_to_server",
        ),
        (FORM_1_0, MISTAKE_1_0, "v1_0", "agent_to_renderer", "renderer_to_agent"),
    ],
)
def test_a_forms_round_trip_is_valid_both_ways(form, mistake, folder, inward, outward):
    sent = [event["message"] for event in submitted(form, mistake).events]
    assert all(map(validator(folder, f"{inward}.json").is_valid, form))
    assert list(map(validator(folder, f"{outward}.json").is_valid, sent)) == [True, True]


def test_v0_8_shows_nothing_until_it_begins_and_may_begin_again():
    local = Local(FORM_0_8[:2])
    assert local.page.text == ""
    local.send(BEGIN)
    local.type("kept")
    local.send({"beginRendering": {"surfaceId": "s", "root": "f"}})
    assert local.page.text == "Name"
    assert local.page.one("[type=text]").attributes["value"] == "kept"
    assert list(local.fresh_renders()) == [local.view.render()] * 2


def person(key, name):
    return {"key": key, "valueMap": [{"key": "name", "valueString": name}]}


def test_v0_8_repeats_over_a_map_and_writes_key_by_key():
    repeat = {"template": {"componentId": "t", "dataBinding": "/people"}}
    parts = update(old("top", "List", children=repeat), old("t", "Text", text={"path": "/name"}))
    local = Local(BEGIN, parts, contents({"key": "people", "valueMap": [person("a", "Ada")]}))
    shown = []
    for message in (
        contents(person("b", "Bo"), path="people"),
        contents({"key": ".", "valueMap": [person("b", "Bo"), person("c", "Cy")]}, path="/people"),
        contents({"key": "people[0].name", "valueString": "Di"}),
        contents({"key": "people", "valueString": '[{"name": "Ed"}]'}),
    ):
        assert local.send(message).errors == []
        shown.append(local.page.text)
        assert list(local.fresh_renders()) == [local.view.render()] * 2
    assert shown == ["Ada Bo", "Bo Cy", "Di", "Ed"]


def test_v0_8_sets_data_from_a_literal_beside_a_path_and_limits_choices():
    options = [{"label": says(one), "value": one} for one in "abc"]
    chosen = {"path": "/chosen", "literalArray": ["a"]}
    choice = old(
        "top", "MultipleChoice", selections=chosen, options=options, maxAllowedSelections=2
    )
    local = Local(BEGIN, update(choice))
    assert local.session.surfaces["s"].data == {"chosen": ["a"]}
    local.post({local.page.field(): ["a", "b", "c"]}, touches=[local.page.field()])
    assert local.page.errors == ["This isn’t valid."]


def test_an_inline_creation_is_whole_or_nothing():
    local = Local(surface(component("loop", "Card", child="root")))
    assert len(local.report.errors) == 1
    assert local.view.trees == {}


def test_null_deletes_in_v1_0_and_index_counts_rows():
    rows = component("l", "List", children={"componentId": "t", "path": "/rows"})
    numbered = text("t", calling("formatString", value="${@index(offset: 1)}:${/x}"))
    local = Local(surface([rows, numbered], model={"rows": [0, 0], "x": 1}), strict=True)
    local.send({**new("updateDataModel", surfaceId="s", path="/x", value=None), "version": "v1.0"})
    assert local.page.text == "1: 2:"
    assert local.session.surfaces["s"].data == {"rows": [0, 0]}
    assert "template" in problems(Local(surface(text("t", calling("@index")))).report.errors)[0][1]


def test_the_new_properties_work_and_are_a_deviation_before_v1_0():
    slider = component("n", "Slider", value=at("/n"), max=1, steps=3)
    live = {**text("t", "Now"), "@accessibility": {"live": "assertive"}}
    video = component("v", "Video", url="https://a.example/v", posterUrl="https://a.example/p")
    message = surface(slider, live, video, name_field(placeholder="Ada"))
    local = Local(message, strict=True, media_hosts=("*",))
    local.type("0.6")
    assert local.page.one("[type=range]").attributes["value"] == "0.666666666667"
    assert len(local.page.all("[aria-live=assertive], [poster], [placeholder=Ada]")) == 3
    assert problems(Local(screen({**slider, "value": 1})).report.warnings)[0][0].endswith("/steps")


def test_a_validation_result_brings_its_message_and_only_an_error_blocks():
    result = {"valid": False, "message": "Rather short", "severity": "warning"}
    local = Local(surface(name_field(at("/r")), go(SUBMIT, variant="primary"), model={"r": result}))
    assert local.press("go").notice is None
    assert local.page.errors == ["Rather short"]
    local.send(new("updateDataModel", surfaceId="s", path="/r/severity", value="error"))
    assert local.press("go").notice == "checks_failed"


def test_a_surface_mixes_catalogs_and_comes_back_from_the_store(tmp_path):
    badge = {**component("b", "Badge", text="New"), "@catalogId": "data"}
    with running(tmp_path) as server:
        session = server.open(surface(badge, {**badge, "id": "c", "@catalogId": "nope"}))
        assert problems(session.report["errors"])[0][0] == "/components/2/@catalogId"
    with running(tmp_path) as server:
        page = reopened(server, session).page()
    assert page.one("[data-catalog=data] .a2-badge").text() == "New"
    assert ".a2-badge{" in page.html


def calls(session, count):
    def made():
        found = [one["message"].get("callAgentFunction") for one in session.events()]
        return len(found := list(filter(None, found))) >= count and found

    return eventually(made)


def answer(session, call, **outcome):
    return session.send(
        new("agentFunctionResponse", functionCallId=call["functionCallId"], **outcome)
    )


def test_an_unknown_function_is_asked_of_the_agent_once_if_it_is_granted(server):
    rate = calling("formatNumber", value=calling("rate", of=at("/of")))
    shown = (text("a", rate), text("b", rate), text("c", calling("secret")))
    session = server.open(surface(*shown, model={"of": "EUR"}), actions=["rate"])
    (call,) = calls(session, 1)
    assert call["callFunction"] == {"@call": "rate", "catalogId": BASIC, "args": {"of": "EUR"}}
    answer(session, call, value=1234.5)
    assert session.page().one("#surfaces").text().split() == ["1,234.51,234.5"]
    entries = server.http.get(f"/api/audit?session={session.id}").json()["entries"]
    assert {(e["action"], e["allowed"]) for e in entries} == {("rate", True), ("secret", False)}
    assert len(session.events()) == 1
    assert answer(session, {"functionCallId": "made up"}, value=1)["errors"]


@pytest.mark.parametrize(
    ("is_free", "status", "actions", "errors"), [(True, 204, 1, []), (False, 422, 0, ["Taken"])]
)
def test_a_check_by_the_agent_gets_typing_only_with_a_press(
    server, is_free, status, actions, errors
):
    field = name_field(calling("isFree", name=at("/name")))
    session = server.open(surface(field, go(SUBMIT, variant="primary"), model={"name": ""}))
    calls(session, 1)
    name = f"a:{session.page().field()}"
    for typed in ("priv", "Grace"):
        session.post({f"was:{name}": "", name: typed})
    assert len(session.events()) == 1
    with ThreadPoolExecutor(1) as pool:
        pressed = pool.submit(session.post, {"press": session.page().button("go")})
        call = calls(session, 2)[1]
        answer(session, call, value={"valid": is_free, "message": "Taken"})
        assert call["callFunction"]["args"] == {"name": "Grace"}
        assert pressed.result().status_code == status
    assert len(session.actions()) == actions
    assert session.page().errors == errors


def test_a_button_that_calls_the_agents_function_needs_a_grant(server):
    form = surface(go({"functionCall": calling("order", id=7)}))
    denied, granted = server.open(form, actions=[]), server.open(form, actions=["order"])
    statuses = [
        one.post({"press": one.page().button("go")}).status_code for one in (denied, granted)
    ]
    (call,) = calls(granted, 1)
    assert statuses == [403, 204]
    assert denied.events() == []
    assert call["callFunction"]["args"] == {"id": 7}
    assert answer(granted, call, value=True)["errors"] == []


def test_the_agent_can_call_what_its_catalog_allows_and_never_sees_typing(tmp_path):
    echo = {"returnType": "string", "allowedCallers": "agentOnly", "properties": {"args": {}}}
    files = {
        "catalog.json": {
            "catalogId": CUSTOM,
            "protocolVersion": "1.0",
            "functions": {"echo": echo},
        },
        "functions.py": "def echo(value):\n    return value\n",
    }
    form = surface(
        name_field(), text("t", calling("echo", value=1)), catalog=CUSTOM, model={"name": "Ada"}
    )
    local = local_with(read_folder(write_files(tmp_path, files)), form)
    assert problems(local.report.errors)[0][1].startswith("Only the agent may call echo.")
    local.type("private")
    for name in ("echo", "required"):
        call = {**calling(name, value=at("/name")), "catalogId": CUSTOM}
        local.send(
            new("callRendererFunction", surfaceId="s", functionCallId=name, callFunction=call)
        )
    echoed, refused = (event["message"]["rendererFunctionResponse"] for event in local.events[1:])
    assert echoed == {"functionCallId": "echo", "value": "Ada"}
    assert refused["error"]["code"] == "INVALID_FUNCTION_CALL"


def test_v0_8_keys_name_entries_even_if_they_are_numbers_or_have_dots():
    local = Local(BEGIN, contents({"key": "list", "valueMap": [person("0", "Ada")]}))
    local.send(
        contents(person("123456", "Bo"), path="/byId"), contents(person("b", "Cy"), path="/list")
    )
    local.send(contents({"key": "mail", "valueMap": [person("di@example.com", "Di")]}, path="/by"))
    assert local.session.surfaces["s"].data == {
        "list": {"0": {"name": "Ada"}, "b": {"name": "Cy"}},
        "byId": {"123456": {"name": "Bo"}},
        "by": {"mail": {"di@example.com": {"name": "Di"}}},
    }


def test_a_literal_beside_a_path_overwrites_neither_data_nor_typing():
    whole = old("t", "Text", text={"path": ".", "literalString": "x"})
    form = update(
        old("top", "TextField", label=says("A"), text={"path": "/a", "literalString": ""}), whole
    )
    local = Local(BEGIN, form)
    local.type("kept")
    local.send(form)
    assert local.session.surfaces["s"].data == {"a": ""}
    assert local.page.one("[type=text]").attributes["value"] == "kept"


def test_rows_that_come_from_a_viewers_choice_call_no_agent():
    options = [{"label": "A", "value": "a"}]
    picker = component("p", "ChoicePicker", options=options, value=at("/chosen"))
    rows = component("l", "List", children={"componentId": "t", "path": "/chosen"})
    local = Local(surface(picker, [rows, text("t", calling("spy"))]))
    local.type("a")
    assert len(local.page.all(".a2-list > *")) == 1
    assert local.view.trees["s"].pending_calls == {}


def test_answers_that_are_no_longer_shown_make_room_for_new_calls(tmp_path):
    with running(tmp_path, limits=Limits(agent_calls=2)) as server:
        session = server.open(surface(text("t", calling("double", n=at("/n"))), model={"n": 0}))
        for n in range(1, 5):
            answer(session, calls(session, n)[-1], value=f"answer {n}")
            assert session.page().one(".a2-text").text() == f"answer {n}"
            session.send(new("updateDataModel", surfaceId="s", path="/n", value=n))


def test_a_connected_agents_refused_creation_leaves_the_old_surface():
    local = Local()
    for message in (surface(text("t", "old")), surface(component("loop", "Card", child="root"))):
        receive(local.session, [message], connected=True)
        local.commit()
    assert local.page.text == "old"
    assert list(local.fresh_renders()) == [local.view.render()] * 2


@pytest.mark.parametrize("form", [FORM_0_8, FORM_1_0, screen(text("t", "Name go"))])
def test_the_messages_that_a_dialect_writes_for_a_surface_make_it_again(form):
    shown = Local(form).session.surfaces["s"]
    again = Local(shown.dialect.surface_messages(shown.creation, shown.components(), shown.data))
    assert again.report.errors == []
    assert again.page.text == "Name go"
    assert again.session.surfaces["s"].data == shown.data
