import pytest
from msgspec.structs import replace

from a2ui_htmx.protocol.limits import Limits

from ..support.a2ui import (
    bind,
    call,
    column,
    component,
    components,
    create,
    data,
    delete,
    message,
    remove,
    rows,
    screen,
    template,
    text,
)
from ..support.local import Local, problems


def model_after(start, *updates):
    local = Local(create(), data("/", start))
    assert local.send(*updates).errors == []
    return local.session.surfaces["s"].data


def test_components_may_come_in_any_order_with_placeholders_meanwhile():
    local = Local(create(), components(text("b", "second")))
    assert local.page.text == ""
    assert "'root'" in problems(local.report.warnings)[0][1]
    report = local.send(components(component("root", "Column", children=["a", "b"])))
    assert local.page.text == "second"
    assert len(local.page.all(".a2-awaited")) == 1
    assert "'a'" in problems(report.warnings)[0][1]
    assert local.send(components(text("a", "first"))).warnings == []
    assert local.page.text == "first second"
    assert local.page.all(".a2-awaited") == []


def test_surfaces_keep_their_order_and_their_own_data():
    local = Local(*(screen(text("t", bind("/v")), model={"v": s}, surface=s) for s in "abc"))
    local.send(data("/v", "older", "a"), delete("b"))
    assert local.page.text == "older c"


def test_nested_templates_resolve_relative_and_absolute_paths():
    inner = rows("tags", "tags", text("tag", template("${.}@${/site}")))
    model = {"site": "x", "people": [{"name": "A", "tags": [1, 2]}, {"name": "B", "tags": [3]}]}
    local = Local(screen(rows("people", "/people", text("n", bind("name")), inner), model=model))
    assert local.page.text == "A 1@x 2@x B 3@x"


def test_a_template_may_repeat_itself_over_a_tree():
    kids = component("kids", "Column", children={"path": "kids", "componentId": "root"})
    model = {"n": 1, "kids": [{"n": 2, "kids": [{"n": 3}]}, {"n": 4}]}
    assert Local(screen(text("n", bind("n")), kids, model=model)).page.text == "1 2 3 4"


def test_one_child_under_several_parents_has_its_own_id_in_each_place():
    shared = text("t", "hi")
    page = Local(screen(column("a", shared), component("b", "Row", children=["t", "t"]))).page
    assert len({node.id for node in page.all(".a2-text")}) == 3


@pytest.mark.parametrize(
    ("start", "update", "expected"),
    [
        ({"a": 1}, data("/b/c", 2), {"a": 1, "b": {"c": 2}}),
        ({}, data("/a/1/b", 2), {"a": [None, {"b": 2}]}),
        ({"a": [1]}, data("/a/1", 2), {"a": [1, 2]}),
        ({"a": [1]}, data("/a/-", 2), {"a": [1, 2]}),
        ({"a": None}, data("/a/b", 2), {"a": {"b": 2}}),
        ({"a": {}}, data("/a/0", 2), {"a": {"0": 2}}),
        ({"a": 1}, data("/a", None), {"a": None}),
        ({}, data("/a~1b/c~0d/~01", 1), {"a/b": {"c~d": {"~1": 1}}}),
        ({"a": 1}, data("/", {"b": 2}), {"b": 2}),
        ({"a": 1}, message("updateDataModel", value={"b": 2}), {"b": 2}),
        ({"a": 1, "b": 2}, remove("/a"), {"b": 2}),
        ({"a": [1, 2]}, remove("/a/0"), {"a": [None, 2]}),
        ({"a": 1}, remove("/b/c"), {"a": 1}),
        ({"a": 1}, remove("/a/c"), {"a": 1}),
        ({"a": 1}, message("updateDataModel"), {}),
    ],
)
def test_upsert_and_removal(start, update, expected):
    assert model_after(start, update) == expected


def test_true_is_not_mistaken_for_one():
    local = Local(screen(text("t", bind("/o/v")), model={"o": {"v": 1}}))
    local.send(data("/", {"o": {"v": True}}))
    assert local.page.text == "true"


def card(id, child):
    return component(id, "Card", child=child)


DOUBLING = [component(f"d{n}", "Row", children=[f"d{n + 1}"] * 2) for n in range(30)]
NESTED_CALLS = True
for _ in range(20):
    NESTED_CALLS = call("not", value=NESTED_CALLS)
LOOPING_LIST = component("l", "List", children={"path": "/items", "componentId": "l"})

REFUSALS = {
    "unknown surface": (data("/a", 1, "other"), "/surfaceId", "createSurface first"),
    "deleting an unknown surface": (delete("other"), "/surfaceId", "no surface"),
    "duplicate surface": (create(), "/surfaceId", "already exists"),
    "unsupported catalog": (create("x", "mine"), "/catalogId", "basic/catalog.json"),
    "cycle": (components(text("t", "no"), card("a", "b"), card("b", "a")), "/components/2", "->"),
    "cycle through the old": (components(card("t", "root")), "/components/0", "'root'"),
    "cycle through a template": (components(LOOPING_LIST), "/components/0", "cycle"),
    "not an object": (3, "", "must be an object"),
    "two kinds": ({**delete(), **create("x")}, "", "exactly one"),
    "misspelt kind": ({"updateComponent": {}}, "", "Did you mean 'updateComponents'"),
    "other version": ({**delete(), "version": "v7"}, "", "not supported"),
    "no surface id": ({"deleteSurface": {}}, "/surfaceId", "needs"),
    "components not a list": (message("updateComponents", components={}), "/components", "array"),
    "misspelt value": (message("updateDataModel", contents=[1]), "/value", "'value'"),
    "write through a string": (data("/v/x", 1), "/path", "holds a string"),
    "name in an array": (data("/items/x", 1), "/path", "must be an index"),
    "far index": (data("/items/999999999", 1), None, "array_gap"),
    "deep path": (data("/a" * 70, 1), None, "json_depth"),
    "doubling graph": (components(DOUBLING), None, "instances"),
    "nested calls": (components(text("t", NESTED_CALLS)), None, "expression_depth"),
    "long text": (data("/v", "x" * 300_000), None, "text_chars"),
    "too many rows": (data("/items", list(range(600))), None, "instances"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_says_why_changes_nothing_and_lets_the_batch_go_on(name):
    refused, pointer, words = REFUSALS[name]
    surface = screen(text("t", bind("/v")), rows("l", "/items", text("i", bind("."))))
    local = Local(surface, data("/", {"v": "old", "items": [1]}), limits=Limits(instances=1000))

    def state():
        # The error is an event, and counts as one.
        snapshot = replace(local.session.snapshot(), events_bytes=0, journal=None)
        return repr(snapshot), local.page.html

    before = state()

    report = local.send(refused)
    assert report.accepted == 0
    assert report.errors[0]["error"].get("path") == pointer
    assert words in report.errors[0]["error"]["message"]
    assert [event["message"] for event in local.events] == report.errors
    assert state() == before
    assert local.patch == ""

    assert local.send(refused, data("/v", "new")).accepted == 1
    assert local.page.text == "new 1"


@pytest.mark.parametrize(
    ("version", "answer"), [("v0.9", "v0.9"), ("v0.9.1", "v0.9.1"), (None, "v0.9")]
)
def test_a_surface_is_answered_in_its_own_version(version, answer):
    creation = {
        "createSurface": create()["createSurface"],
        **({"version": version} if version else {}),
    }
    local = Local(creation)
    assert local.report.accepted == 1
    assert local.send(data("/a" * 70, 1)).errors[0]["version"] == answer


@pytest.mark.parametrize(
    "catalog",
    [
        "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json",
        "https://a2ui.org/specification/v0_9_1/catalogs/basic/catalog.json",
        "https://a2ui.org/specification/v0_9/basic_catalog.json",
        "https://a2ui.org/specification/v0_9/standard_catalog.json",
        "basic",
    ],
)
def test_every_name_of_the_basic_catalog_is_accepted(catalog):
    assert Local(screen(text("t", "hi"), catalog=catalog), strict=True).page.text == "hi"
