"""What real payloads get wrong, kind by kind."""

import pytest

from ..support.a2ui import (
    bind,
    button,
    call,
    component,
    components,
    create,
    data,
    delete,
    screen,
    template,
    text,
)
from ..support.local import Local, problems

OPTIONS = [{"label": "A", "value": "a"}]
FLAT_CHECK = {**call("required", value=bind("/none")), "message": "Needed"}

HARMLESS = {
    "unknown property": (text("x", "hi", styles={}), "/styles", ".a2-text"),
    "dashed enum": (
        component("x", "Row", children=[], justify="space-between"),
        "/justify",
        ".justify-spaceBetween",
    ),
    "another toolkit's word": (
        component("x", "Row", children=[], align="trailing"),
        "/align",
        ".a2-row.align-end",
    ),
    "unknown enum": (text("x", "hi", variant="label"), "/variant", ".a2-text.body"),
    "unknown icon": (component("x", "Icon", name="map-pin"), "/name", "svg path"),
    "number as text": (text("x", 5), "/text", ".a2-text"),
    "text as number": (component("x", "Slider", value=1, max="7"), "/max", '[max="7"]'),
    "null for an optional": (text("x", "hi", weight=None), "/weight", ".a2-text"),
    "bound options": (
        component("x", "ChoicePicker", options=bind("/options"), value=[]),
        "/options",
        "[value=b]",
    ),
    "bound strings as options": (
        component("x", "ChoicePicker", options=bind("/names"), value=[]),
        "/options",
        "[value=n]",
    ),
    "one choice, not a list": (
        component("x", "ChoicePicker", options=OPTIONS, value="a"),
        "/value",
        "[checked]",
    ),
    "input with no value": (component("x", "CheckBox", label="c"), "/value", "[type=checkbox]"),
    "check with no condition": (button("x", checks=[FLAT_CHECK]), "/checks/0", "[aria-disabled]"),
    "action with no event": (button("x", action={"name": "go"}), "/action", "[name=press]"),
    "template in a URL": (
        button("x", action={"functionCall": call("openUrl", url="${/url}")}),
        "/action/functionCall/args/url",
        '[href="https://example.com/"]',
    ),
}
MODEL = {"options": [{"label": "B", "value": "b"}], "names": ["n"], "url": "https://example.com"}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_deviation_renders_with_a_warning_unless_the_session_is_strict(name):
    deviant, pointer, selector = HARMLESS[name]
    local = Local(screen(deviant, model=MODEL))
    assert local.report.errors == []
    assert [path for path, _ in problems(local.report.warnings)] == [f"/components/1{pointer}"]
    assert local.page.all(selector)

    strict = Local(screen(deviant, model=MODEL), strict=True)
    assert [path for path, _ in problems(strict.report.errors)] == [f"/components/1{pointer}"]
    assert strict.session.surfaces["s"].definitions == {}


UNRENDERABLE = {
    "unknown component": (component("x", "Txet"), "/component", "Did you mean 'Text'?"),
    "no type": ({"id": "x"}, "/component", "needs 'component'"),
    "missing property": (component("x", "Card"), "/child", "Card needs 'child'"),
    "inline child": (component("x", "Row", children=[{}]), "/children/0", "separately"),
    "unknown function": (text("x", call("shout")), "/text/call", "no function 'shout'"),
    "missing argument": (text("x", call("formatDate", value=1)), "/text/args/format", "needs"),
    "broken template": (text("x", template("${a")), "/text/args/value", "expected '}'"),
    "unknown in a template": (text("x", template("${f()}")), "/text/args/value", "'f'"),
    "unreadable check": (button("x", checks=[{"message": "m"}]), "/checks/0", "'condition'"),
}


@pytest.mark.parametrize("name", UNRENDERABLE)
def test_an_unrenderable_component_is_a_placeholder_among_its_siblings(name):
    broken, pointer, words = UNRENDERABLE[name]
    local = Local(screen(broken, text("sibling", "still here")))
    ((path, message),) = problems(local.report.errors)
    assert path == f"/components/1{pointer}"
    assert local.report.accepted == 2
    assert words in message
    assert local.page.text == "This part can’t be shown still here"


def test_a_component_with_no_id_is_skipped():
    local = Local(create(), components({"component": "Text"}, text("root", "hi")))
    assert problems(local.report.errors)[0][0] == "/components/0/id"
    assert local.page.text == "hi"


def test_unknown_envelope_keys_are_ignored_unless_strict():
    for strict, text_left in ((False, ""), (True, "hi")):
        local = Local(screen(text("t", "hi")), strict=strict)
        report = local.send({**delete(), "trace": 1})
        assert "'trace'" in problems(report.warnings + report.errors)[0][1]
        assert local.page.text == text_left


def test_a_bad_colour_is_dropped_and_the_rest_of_the_theme_stays():
    theme = {"primaryColor": "red;}body{", "agentDisplayName": "Bot"}
    local = Local(create(theme=theme))
    assert problems(local.report.warnings)[0][0] == "/theme/primaryColor"
    assert local.page.text == "Bot"
    assert local.view.render().css == ""
    assert Local(create(theme=theme), strict=True).view.trees == {}


def test_data_of_the_wrong_type_never_breaks_a_partial():
    everything = [
        component(name, name, **dict.fromkeys(props.split(), bind("/v")), **fixed)
        for name, props, fixed in [
            ("Text", "text variant weight accessibility", {}),
            ("Image", "url description fit variant", {}),
            ("Icon", "name", {}),
            ("Video", "url", {}),
            ("AudioPlayer", "url description", {}),
            ("Row", "justify align", {"children": []}),
            ("Tabs", "tabs", {}),
            ("TextField", "label value variant validationRegexp", {}),
            ("CheckBox", "label value", {}),
            ("ChoicePicker", "label options value filterable variant", {}),
            ("Slider", "label min max value", {}),
            ("DateTimeInput", "label value min max enableDate enableTime", {}),
        ]
    ]
    local = Local(screen(*everything))
    for value in (None, True, -1.5, 1e308, 10**400, "", "x", [], [[1], None], {}, {"label": [1]}):
        report = local.send(data("/v", value))
        assert report.accepted == 1
        assert "RENDER_FAILED" not in str(report.errors), value


def test_reports_are_capped():
    local = Local(screen(*(text(f"t{n}", "hi", extra=1) for n in range(300))))
    assert len(local.report.warnings) == 100
