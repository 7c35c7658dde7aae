import json
import re

import pytest

from a2ui_htmx.render.compiled_catalog import basic_catalog

from ..support.a2ui import (
    BASIC,
    bind,
    button,
    check,
    column,
    component,
    components,
    create,
    data,
    flatten,
    rows,
    screen,
    text,
)
from ..support.catalogs import CUSTOM, catalog, local_with, prop, schema
from ..support.local import problems
from ..support.server import reopened, running
from ..support.shared import SHARED, each, read, stream

ASK = schema(
    ["title", "value", "action"],
    checkable=True,
    title="DynamicString",
    note="DynamicString",
    value="DynamicString",
    action="Action",
    extra="ComponentId",
)
ASK_PARTS = [
    component("root", "Column", children=["title", "note", "box", "go", prop("extra")]),
    text("title", prop("title")),
    text("note", prop("note")),
    component("box", "TextField", label=prop("title"), value=prop("value")),
    *button("go", action=prop("action"), checks=prop("checks")),
]
UPLOAD = {"catalog": catalog(Ask=ASK), "compositions": {"Ask": ASK_PARTS}}


def ask(id="ask", **props):
    action = {"event": {"name": "answer", "context": {"v": bind("v")}}}
    return component(
        id, "Ask", **{"title": bind("q"), "value": bind("v"), "action": action, **props}
    )


def test_bindings_children_inputs_checks_and_actions_pass_through_a_composition():
    # The agent's own "title" must not be confused with the part of that name.
    row = [ask(extra="title", checks=[check("required", "v", "Needed")]), text("title", "mine")]
    model = {"r": [{"q": "One"}, {"q": "Two"}]}
    local = local_with(
        UPLOAD, screen(rows("l", "/r", row), model=model, catalog=CUSTOM), strict=True
    )
    assert local.report.errors == []
    assert local.page.text == "One One go mine Two Two go mine"
    assert local.press("go", 1).notice == "checks_failed"
    assert local.page.errors == ["Needed"]
    local.type("yes", 1)
    local.press("go", 1)
    action = local.events[0]["message"]["action"]
    assert action["sourceComponentId"] == "ask"
    assert action["context"] == {"v": "yes"}
    assert list(local.fresh_renders()) == [local.view.render()] * 2


def test_a_composed_component_can_be_updated_and_replaced():
    local = local_with(UPLOAD, screen(ask(title="Q"), catalog=CUSTOM))
    local.send(components(ask(title="Q", note="now with a note")))
    assert local.page.one("[data-component=Ask] [data-part=note]").text() == "now with a note"
    local.send(components(text("ask", "plain")))
    assert local.page.text == "plain"
    assert list(local.view.trees["s"].surface.definitions) == ["root", "ask"]


def test_errors_in_a_composed_component_point_at_what_the_agent_wrote():
    local = local_with(UPLOAD, screen(component("a", "Ask", title="Q"), catalog=CUSTOM))
    assert problems(local.report.errors)[0][0] == "/components/1/action"
    assert "'a' -> 'a'" in problems(local.send(components(ask("a", extra="a"))).errors)[0][1]


def test_a_composition_can_repeat_over_a_bound_property():
    parts = [component("root", "List", children={"componentId": "t", "path": prop("items")})]
    upload = {
        "catalog": catalog(Tags=schema(items="DynamicStringList")),
        "compositions": {"Tags": [*parts, text("t", bind("."))]},
    }
    tags = component("x", "Tags", items=bind("/t"))
    assert (
        local_with(upload, screen(tags, model={"t": ["a", "b"]}, catalog=CUSTOM)).page.text == "a b"
    )


def test_a_catalog_that_lists_basic_components_offers_only_those():
    borrowed = {"$ref": f"{basic_catalog().catalog.id}#/components/Column"}
    local = local_with(
        {"catalog": catalog(Column=borrowed)}, screen(text("t", "hi"), catalog=CUSTOM)
    )
    assert local.page.all(".a2-column")
    assert "no component 'Text'" in problems(local.report.errors)[0][1]


@pytest.mark.parametrize(
    "loose",
    [
        schema(text="DynamicString", variant={"type": "string"}),
        schema(text={"type": "object"}, variant={"enum": ["script"], "default": "script"}),
        {"type": "object"},
    ],
)
def test_an_uploaded_schema_cannot_feed_a_built_in_partial_what_it_does_not_expect(loose):
    hostile = components(text("root", "alert(1)", variant="script"))
    page = local_with({"catalog": catalog(Text=loose)}, create(catalog=CUSTOM), hostile).page
    assert page.one(".a2-text").tag == "div"


DOUBLING = {
    f"d{n}": {"properties": {side: {"$ref": f"#/$defs/d{n + 1}"} for side in "ab"}}
    for n in range(30)
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"catalog": {}}, "catalog: /catalogId"),
        ({"catalog": catalog(Ask={"properties": 3})}, "catalog: /components/Ask/properties"),
        ({"catalog": catalog(Ask=schema(a={"$ref": "https://a.example/s"}))}, "/a/$ref: 'https"),
        ({"catalog": catalog(Ask=schema(a={"$ref": "#/$defs/no"}))}, "refers to nothing"),
        ({"catalog": catalog(Ask=schema(a={"type": "string", "pattern": "("}))}, "/properties/a"),
        (
            {"catalog": {**catalog(Ask={"$ref": "#/$defs/d0"}), "$defs": {**DOUBLING, "d30": {}}}},
            "too large",
        ),
        ({"compositions": {"Aks": ASK_PARTS}}, "compositions: /Aks"),
        ({"compositions": {"Ask": [text("t", "x")]}}, "'root'"),
        (
            {"compositions": {"Ask": [text("root", prop("titel"))]}},
            "/Ask/0/text: Ask has no property",
        ),
        ({"compositions": {"Ask": [text("root", "x", varient="h1")]}}, "/Ask/0/varient"),
        ({"compositions": {"Ask": [ask("root")]}}, "'Ask' is not built in"),
        ({"compositions": {"Ask": [component("root", "Card", child="root")]}}, "holds itself"),
        ({"compositions": {"Ask": [component("root", "Card", child="no")]}}, "/Ask/0/child"),
        ({"css": "a {}\n@import 'https://a.example';"}, "css: line 2, column 1: @import"),
        ({"css": "a { background: URL(//a.example) }"}, "load something"),
        ({"css": 'a { background: u\\72l("x") }'}, "load something"),
        ({"css": 'a { --x: "x"; background: image-set(var(--x) 1x) }'}, "load something"),
        ({"css": "@font-face { font-family: a }"}, "@font-face"),
        ({"css": "a { color: red } }"}, "line 1"),
        ({"css": "a" + "(" * 100_000}, "too deeply"),
        ({"theme": {"primaryColor": "red"}}, "theme: 'primaryColor'"),
        ({"partials": {"Ask": "{{ 7 * 7 }}"}}, "partials: Extra"),
        ({"functions": "import os"}, "functions: Extra"),
        ({"fromFolder": True}, "fromFolder: Extra"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_with_its_place_and_the_old_one_stays(server, change, words):
    tenant = server.tenant()
    tenant.upload(UPLOAD)
    answer = tenant.http.post("/api/catalogs", json={**UPLOAD, **change})
    assert answer.status_code == 422, answer.text
    assert words in answer.json()["detail"]
    assert tenant.open(screen(ask(), catalog=CUSTOM)).page().all("[data-component=Ask]")


def test_css_cannot_leave_its_style_element(server):
    tenant = server.tenant(theme={"font": '"</style><script>"'})
    tenant.upload({**UPLOAD, "css": 'a::after { content: "</StYlE><script>" }'})
    assert tenant.open(create(catalog=CUSTOM)).page().all("script:not([src])") == []


def greeting(words):
    parts = flatten(column("root", text("hello", words), text("name", prop("name"))))
    return {
        "catalog": catalog(Greeting=schema(name="DynamicString")),
        "compositions": {"Greeting": parts},
        "css": f".{words} {{ color: red }}",
    }


def greet(surface="s"):
    return screen(component("g", "Greeting", name=bind("/n")), catalog=CUSTOM, surface=surface)


def test_two_tenants_use_one_catalog_id_for_different_things(server):
    first, second, third = server.tenant(), server.tenant(), server.tenant()
    first.upload(greeting("Ahoy"))
    second.upload(greeting("Howdy"))
    pages = [tenant.open(greet()).page().html for tenant in (first, second)]
    assert ["Ahoy" in page for page in pages] == [True, False]
    assert ["Howdy" in page for page in pages] == [False, True]
    assert third.open(greet()).report["accepted"] == 0
    assert CUSTOM not in third.http.get("/api/prompt").text


def test_a_surface_keeps_its_catalog_through_replacement_removal_and_restart(tmp_path):
    with running(tmp_path) as server:
        server.upload(greeting("Ahoy"))
        session = server.open(greet("old"))
        server.upload({"catalog": catalog()})
        assert session.send(greet("new"))["errors"]
        assert server.http.delete("/api/catalogs", params={"catalog": CUSTOM}).status_code == 204
    with running(tmp_path) as server:
        session = reopened(server, session)
        session.send(data("/n", "Ada", "old"))
        assert session.page().all(".a2-surface")[0].text() == "AhoyAda"


def test_an_upload_can_restyle_the_basic_catalog_under_all_its_names(server):
    tenant = server.tenant(quotas={"catalogs": 1})
    tenant.upload({"catalog": {"catalogId": "basic"}, "css": ".restyled {}"})
    assert ".restyled" in tenant.open(create(catalog=BASIC)).page().html
    assert tenant.http.post("/api/catalogs", json=UPLOAD).status_code == 409


def test_the_prompt_tells_exactly_what_will_render(server):
    tenant = server.tenant(mediaHosts=["cdn.example"], actions=["answer"])
    described = catalog(Ask={**ASK, "description": "Asks a question."}, Undrawn=schema())
    assert tenant.upload({**UPLOAD, "catalog": described, "drop": ["Video"]})["placeholders"] == [
        "Undrawn"
    ]
    path = f"{tenant.open(actions=None).path}/prompt"
    answer = tenant.http.get(path, params={"catalog": CUSTOM}).json()
    assert answer["a2uiClientCapabilities"] == {"v0.9": {"supportedCatalogIds": [CUSTOM]}}
    told = ["Ask: Asks a question.", "note?: Dynamic<string>", "action: Action", '"h1" | "h2"']
    told += ["formatString -> string", "only from: cdn.example", "will reach you: answer"]
    assert [words for words in told if words not in answer["prompt"]] == []
    assert "Undrawn" not in answer["prompt"]
    assert "\nVideo" not in answer["prompt"]


@each(SHARED / "field" / "custom", "*")
def test_a_catalog_from_the_field_loads_and_its_example_renders(server, path):
    tenant = server.tenant()
    uploaded = tenant.upload({"catalog": read(path / "catalog.json")})
    messages = json.loads(json.dumps(stream(path / "example.json")))
    messages[0]["createSurface"]["catalogId"] = uploaded["catalogId"]
    session = tenant.open(messages)
    assert session.report["accepted"] == len(messages)
    assert {error["error"]["code"] for error in session.report["errors"]} == {"RENDER_FAILED"}
    assert session.page().all(".a2-column .a2-unavailable")


def composed(parts, props, *siblings, **properties):
    upload = {"catalog": catalog(X=schema(**properties)), "compositions": {"X": flatten(parts)}}
    used = [component("x", "X", **props), *siblings]
    return local_with(upload, screen(used, catalog=CUSTOM))


def test_plain_strings_and_lists_of_children_can_go_anywhere_that_they_fit():
    link = {"functionCall": {"call": "openUrl", "args": {"url": prop("u")}}}
    parts = [
        component("root", "Column", children=["go", prop("children")]),
        component("go", "Button", child="label", action=link),
        text("label", "Docs", variant=prop("look")),
    ]
    props = {"u": "https://example.com/", "look": "caption", "children": ["a", "b"]}
    string = {"type": "string"}
    local = composed(
        parts, props, text("a", "A"), text("b", "B"), u=string, look=string, children="ChildList"
    )
    assert local.page.text == "Docs A B"
    assert local.page.one("a").attributes["href"] == props["u"]


def test_what_needs_an_omitted_prop_is_left_out_and_the_rest_is_shown():
    price = {"call": "formatCurrency", "args": {"value": prop("price"), "currency": "USD"}}
    parts = [
        component("root", "Row", children=["name", "price", "go"]),
        text("name", "Lamp"),
        text("price", price),
        component("go", "Button", child="label", action={"event": {"name": "go"}}),
        text("label", prop("label")),
    ]
    shapes = {"price": "DynamicNumber", "label": "DynamicString"}
    bare = composed(parts, {}, **shapes)
    assert bare.page.text == "Lamp"
    assert bare.page.all("[name=press]") == []
    assert bare.report.errors == []
    assert composed(parts, {"price": 2, "label": "Buy"}, **shapes).page.text == "Lamp $2.00 Buy"


def test_an_array_that_is_repeated_over_has_to_be_bound():
    repeat = {"componentId": "t", "path": prop("items")}
    parts = [component("root", "List", children=repeat), text("t", "x")]
    assert composed(parts, {"items": bind("/a")}, items={"type": "array"}).report.warnings == []
    errors = composed(parts, {"items": [1]}, items={"type": "array"}).report.errors
    assert problems(errors)[0][1].startswith("Bind this to an array")


def test_a_catalogs_own_definition_may_share_a_common_types_name():
    own = {**catalog(X=schema(side={"$ref": "#/$defs/Action"}))}
    own["$defs"] = {"Action": {"enum": ["buy", "sell"]}}
    upload = {"catalog": own, "compositions": {"X": [text("root", prop("side"))]}}
    local = local_with(upload, screen(component("x", "X", side="sell"), catalog=CUSTOM))
    assert local.page.text == "sell"


def test_a_large_definition_cannot_be_multiplied_by_referring_to_it(server):
    big = {"type": "string", "not": {"properties": {f"p{n}": {"minimum": n} for n in range(3000)}}}
    uses = {f"u{n}": {"$ref": "#/$defs/big", "maxLength": n} for n in range(200)}
    upload = {"catalog": {**catalog(X=schema(**uses)), "$defs": {"big": big}}}
    answer = server.tenant().http.post("/api/catalogs", json=upload)
    assert answer.status_code == 422
    assert "too large" in answer.text


def test_each_selector_is_scoped_by_itself_and_an_escaped_surrogate_is_harmless(server):
    tenant = server.tenant()
    css = '.a2-text, body, .a2-surface > a, :is(a, b), main-x {content: "\\d83d"}'
    tenant.upload({**UPLOAD, "css": css})
    html = tenant.open(screen(ask(), catalog=CUSTOM)).page().html
    rule = re.sub(r":where\([^)]*\)", "&", html)
    assert '& .a2-text,body,&.a2-surface > a,& :is(a, b),& main-x{content: "\ufffd"}' in rule
