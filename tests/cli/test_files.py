import json

import pytest
from click.testing import CliRunner

from a2ui_htmx.cli import main

from ..support.a2ui import bind, component, components, create, screen, text
from ..support.catalogs import CUSTOM, catalog, prop, schema, write_files
from ..support.local import Page

MESSAGES = screen(text("t", bind("/v")), model={"v": "Grüße ``` </a2ui-json>"})
PLAIN = screen(text("t", "Grüße"))
LINES = "\n".join(map(json.dumps, PLAIN))


def run(*arguments, given=""):
    result = CliRunner().invoke(main, list(map(str, arguments)), given)
    assert isinstance(result.exception, SystemExit | None)
    return result


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(PLAIN, indent=2, ensure_ascii=False),
        json.dumps({"name": "x", "messages": PLAIN}),
        "\ufeff" + LINES.replace("\n", "\r\n\r\n") + "\r\n",
        LINES.replace("\n", "\r"),
        "\n".join(json.dumps(one, indent=1) for one in PLAIN),
        f"Sure [1]:\n```python\nx = {{}}\n```\n```json\n{LINES}\n```\nAnything else?",
        "".join(f"Next: <a2ui-json>\n{json.dumps([one])}\n</a2ui-json>" for one in PLAIN),
        f"<a2ui-json>\n```json\n{LINES}\n```\n</a2ui-json>",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_page(saved):
    assert run("render", given=saved).stdout == run("render", given=LINES).stdout
    assert run("validate", given=saved).stdout == "No faults.\n"


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "<a2ui-json>{}</a2ui-json>"])
def test_the_page_is_self_contained_and_text_may_look_like_wrapping(tmp_path, wrapping):
    (tmp_path / "in").write_text(wrapping.format(json.dumps(MESSAGES)))
    assert run("render", tmp_path / "in", "-o", tmp_path / "out.html").exit_code == 0
    page = Page((tmp_path / "out.html").read_text("utf-8"))
    assert page.text == "Grüße ``` </a2ui-json>"
    assert page.all("script, [src], link[href^=http]") == []


def test_a_fault_has_its_file_line_pointer_and_near_miss(tmp_path):
    source = json.dumps([create(), components(component("root", "Txet"))], indent=2)
    line = source[: source.index("Txet")].count("\n") + 1
    (file := tmp_path / "a.json").write_text(source)
    result = run("validate", file)
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        f"{file}:{line}: error: /updateComponents/components/0/component: The catalog has no "
        "component 'Txet'. Did you mean 'Text'? 'root' is not shown.",
        "1 error",
    ]
    (found,) = json.loads(run("validate", "--json", file).stdout)
    assert found["file"] == str(file)
    assert found["line"] == line
    assert found["severity"] == "error"


def test_a_warning_fails_only_when_strict_and_cannot_work_the_terminal():
    given = json.dumps(screen(text("t", "x", **{"\x1b[2J": 1})))
    lenient, strict = run("validate", given=given), run("validate", "--strict", given=given)
    assert lenient.exit_code == 0
    assert strict.exit_code == 1
    assert "\\x1b[2J" in lenient.stdout


@pytest.mark.parametrize(
    ("given", "told"),
    [
        (b"", ":1: error: There are no messages"),
        (b"I cannot help with that.", "There are no messages"),
        (b'{\n"a": 1,\n}', ":3: error: This is not JSON: JSON allows no comma"),
        (b"[\n// note\n{}]", ":2: error: This is not JSON: JSON has no comments"),
        ("{“a”: 1}".encode(), "plain double quotes"),
        (b'{"a": True}', "lower case"),
        (b'{"a": [1\n\n', ":1: error: This is not JSON: the text ends"),
        (b'{\n"a": NaN}', ":2: error: This is not JSON: JSON has no NaN"),
        (b"[" * 100_000, "nests too deeply"),
        (LINES.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_gets_its_cause_and_overwrites_nothing(tmp_path, given, told):
    (kept := tmp_path / "kept.html").write_text("kept")
    result = run("render", "-o", kept, given=given)
    assert result.exit_code == 1
    assert told in result.stderr
    assert kept.read_text() == "kept"


def test_a_broken_line_costs_only_itself():
    first, second = LINES.split("\n")
    result = run("render", given=f'{first}\n{{"version": "v0.9", \n{second}')
    assert result.exit_code == 1
    assert Page(result.stdout).text == "Grüße"
    assert ":2: error:" in result.stderr


def test_a_tenants_catalog_is_used(tmp_path):
    files = {
        "acme/catalogs/own/catalog.json": catalog(X=schema(name="DynamicString")),
        "acme/catalogs/own/compositions.json": {"X": [text("root", prop("name"))]},
    }
    given = json.dumps(screen(component("x", "X", name="Own"), catalog=CUSTOM))
    result = run(
        "render", "--tenants", write_files(tmp_path, files), "--tenant", "acme", given=given
    )
    assert result.exit_code == 0
    assert Page(result.stdout).text == "Own"
