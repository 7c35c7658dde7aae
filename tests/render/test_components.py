import pytest

from a2ui_htmx.render.compiled_catalog import basic_catalog
from a2ui_htmx.render.themes import accent_properties, contrast
from a2ui_htmx.render.translations import Translations

from ..support.a2ui import bind, button, column, component, components, create, screen, text
from ..support.local import SETTINGS, Local

CATALOG = basic_catalog().catalog


def drawn(*children, **session):
    return Local(screen(*children), **session).page


def test_every_icon_is_inline_svg():
    names = CATALOG.components["Icon"].fields["name"].options[0].options
    local = Local(screen(*(component(name, "Icon", name=name) for name in names)))
    shapes = {node.inner_html for node in local.page.all("svg")}
    assert len(shapes) == 59
    assert local.page.text == ""
    assert local.report.warnings == []


def test_an_icon_may_be_a_path_and_an_unknown_one_is_reported():
    assert (
        drawn(component("i", "Icon", name={"svgPath": "M0 0"})).one("path").attributes["d"]
        == "M0 0"
    )
    local = Local(screen(component("i", "Icon", name=bind("/i")), model={"i": "../../nope"}))
    assert local.page.all("svg path")
    assert local.report.warnings[0]["error"]["code"] == "UNKNOWN_ICON"


def test_every_variant_has_a_look_of_its_own():
    needed = {"text": "t", "url": "https://x.example/a", "children": [], "label": "l", "child": "c"}
    needed |= {"action": {"event": {"name": "n"}}, "options": [{"label": "a", "value": "a"}]}
    for name, shape in CATALOG.components.items():
        for prop, kind in shape.fields.items():
            if hasattr(kind, "default") and kind.default and hasattr(kind, "options"):
                base = {key: needed[key] for key in shape.required if key in needed}
                pages = [drawn(component("x", name, **base, **{prop: v})) for v in kind.options]
                assert len({page.html for page in pages}) == len(kind.options), (name, prop)


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("plain 5 > 4", "plain 5 &gt; 4"),
        ("**b** *i* `c` ~~s~~", "<p><strong>b</strong> <em>i</em> <code>c</code> <s>s</s></p>"),
        ("# Title", "<h1>Title</h1>"),
        ("- a\n- b", "<ul>\n<li>a</li>\n<li>b</li>\n</ul>"),
        ("a\nb", "<p>a<br>\nb</p>"),
        ("<b>raw</b>", "<p>&lt;b&gt;raw&lt;/b&gt;</p>"),
        ("![alt <x>](https://x.example/a.png)", "<p>alt &lt;x&gt;</p>"),
        ("[go](javascript:alert(1))", "<p>go</p>"),
        *((bare, bare) for bare in ("+", "-", "*", "1.", "#", "#23")),
    ],
)
def test_markdown(source, html):
    assert drawn(text("t", source)).one(".a2-text").inner_html == html


def test_a_table_is_aligned_without_style_attributes():
    page = drawn(text("t", "|a|\n|-:|\n|1|"))
    assert page.one("td").attributes == {"class": "right"}


def test_a_heading_does_not_show_its_marks():
    assert drawn(text("t", "## Hi *you*", variant="h3")).one("h3").inner_html == "Hi <em>you</em>"


@pytest.mark.parametrize("label", ["+", "-", "1.", "1. First", "- less"])
def test_a_button_label_is_never_a_list(label):
    pressable, _ = button("b")
    assert drawn([pressable, text("b-label", label)]).one("button").text() == label


def test_controls_and_links_inside_a_button_do_not_nest():
    outer, _ = button("outer")
    inside = column("outer-label", button("inner"), text("t", "[a](https://x.example)"))
    assert len(drawn([outer, inside]).all("button, a")) == 1


def test_accessibility_reaches_the_element_that_has_the_role():
    described = {"accessibility": {"label": "Name", "description": "More"}}
    page = drawn(
        button("b", **described),
        component("f", "TextField", label="l", **described),
        component("c", "Card", child="b-label", **described),
        component("i", "Icon", name="add", **described),
    )
    named = page.all('[aria-label="Name"][aria-description="More"]')
    assert [n.attributes.get("role", n.tag) for n in named] == ["button", "input", "group", "img"]


def test_an_icon_names_the_button_that_shows_nothing_else():
    pressable, _ = button("b")
    page = drawn([pressable, component("b-label", "Icon", name="skipNext")])
    assert page.one("button [role=img]").attributes["aria-label"] == "skip next"


def test_a_modal_redraws_its_trigger_when_that_turns_out_to_be_a_button():
    modal = component("root", "Modal", trigger="b", content="t")
    local = Local(create(), components(modal, text("t", "inside")))
    assert local.page.one("[data-opens]").tag == "button"
    local.send(components(button("b")))
    assert local.page.one("[data-opens] > button").text() == "b"


def test_text_on_any_primary_colour_is_legible():
    shades = ["00", "55", "77", "aa", "ff"]
    for color in (f"#{r}{g}{b}" for r in shades for g in shades for b in shades):
        found = [tuple(bytes.fromhex(part[:6])) for part in accent_properties(color).split("#")[1:]]
        primary, on_primary, _, on_light, on_dark = found
        assert contrast(primary, on_primary) >= 4.5
        assert contrast(on_light, (255, 255, 255)) >= 4.5 <= contrast(on_dark, (24, 27, 33))


def test_every_language_has_every_string():
    english = SETTINGS.strings._tables["en"]
    assert all(table.keys() == english.keys() for table in SETTINGS.strings._tables.values())


def test_an_operator_can_add_and_override_strings(tmp_path):
    (tmp_path / "nl.json").write_text('\ufeff{"close": "Sluiten"}')
    (tmp_path / "de_CH.json").write_text('{"close": "Schliessen"}')
    strings = Translations([tmp_path])
    said = [strings.say(tag, "close") for tag in ("nl-BE", "de-CH", "de-AT", "fi")]
    assert said == ["Sluiten", "Schliessen", "Schließen", "Close"]
    assert strings.say("nl", "filter") == "Filter"
