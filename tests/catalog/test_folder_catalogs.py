import json
import re
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from a2ui_htmx.exceptions import CatalogError
from a2ui_htmx.render.catalog_source import read_folder
from a2ui_htmx.render.compiled_catalog import built_in_catalogs

from ..support.a2ui import bind, button, call, check, component, screen, text
from ..support.catalogs import CUSTOM, catalog, local_with, schema, write_files
from ..support.local import problems
from ..support.server import COMMAND, command, running

PANEL = schema(
    checkable=True,
    title="DynamicString",
    children="ChildList",
    count="DynamicNumber",
    on="DynamicBoolean",
    save="Action",
)
INITIALS = {"properties": {"args": {"properties": {"of": {}}}, "returnType": {"const": "string"}}}
FILES = {
    "catalog.json": {**catalog(Panel=PANEL), "functions": {"initials": INITIALS}},
    "folder.json": {"extends": "basic", "drop": ["Video"]},
    "components/Panel.html": """
        {% set number, flag = ui.form.field("count"), ui.form.field("on") %}
        <div {{ ui.root }}><h2>{{ title }}</h2>{{ ui.slot(children) }}
        {{ parts.field_end(number) }}{{ parts.field_end(flag) }}
        <button {{ parts.press(ui.form.action(save)) }}>save</button></div>""",
    "components/Button.html": """
        <p {{ ui.root }} class="mine">{{ ui.inherited(variant="primary") }}</p>""",
    "functions.py": "def initials(of, locale):\n    return of[0] + '/' + locale.language\n",
}


@pytest.fixture
def source(tmp_path):
    return read_folder(write_files(tmp_path, FILES))


def test_a_custom_component_is_wired_by_its_schema(source):
    save = {"event": {"name": "save", "context": {"all": bind("/")}}}
    props = {
        "count": bind("/n"),
        "on": bind("/on"),
        "checks": [check("numeric", "/n", "No", min=2)],
    }
    panel = component("p", "Panel", title="<b>", children=["t"], save=save, **props)
    local = local_with(source, screen([panel, text("t", bind("/n"))], catalog=CUSTOM))
    assert local.press("save").notice == "checks_failed"
    local.type("3", 0)
    local.type("on", 1)
    local.press("save")
    assert local.page.text == "<b> 3 save"
    assert local.context == {"all": {"n": 3, "on": True}}


def test_a_folder_overrides_drops_and_adds_functions(source):
    children = [button("b"), text("t", call("initials", of="Ada")), component("v", "Video", url="")]
    local = local_with(source, screen(*children, catalog=CUSTOM), language="de-DE")
    assert local.page.one(".mine > button.primary").text() == "b"
    assert "A/de" in local.page.text
    assert "no component 'Video'" in problems(local.report.errors)[0][1]


def test_a_function_that_raises_costs_only_its_component(source):
    local = local_with(
        source, screen(text("a", call("initials", of="")), text("b", "fine"), catalog=CUSTOM)
    )
    assert local.page.text == "This part can’t be shown fine"
    assert local.report.errors[0]["error"]["code"] == "RENDER_FAILED"


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("catalog.json", '{\n"catalogId": "a",\n}', "trailing comma in object (line 3)"),
        ("folder.json", {"extend": "basic"}, "unknown field `extend`"),
        ("folder.json", {"extends": "basic", "drop": ["Vidoe"]}, "Did you mean 'Video'"),
        ("components/Panel.html", "<p {{ ui.root }}>\n{% if %}", "line 2"),
        ("components/Panel.html", "<p {{ ui.root }}>{{ titel }}</p>", "Did you mean 'title'"),
        ("components/Panel.html", "<p></p>", "ui.root"),
        ("components/Pannel.html", "<p {{ ui.root }}></p>", "Did you mean 'Panel'"),
        ("functions.py", "\n1 / 0", "line 2: ZeroDivisionError"),
        ("style.css", "a { color: red }\n)", "line 2"),
    ],
)
def test_a_bad_folder_is_refused_with_its_file_and_place(tmp_path, file, content, words):
    with pytest.raises(CatalogError, match=f"^{file}: .*{re.escape(words)}"):
        local_with(read_folder(write_files(tmp_path, {**FILES, file: content})))


def test_files_saved_on_windows_load(tmp_path):
    write_files(tmp_path, FILES)
    for file in tmp_path.rglob("*.*"):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    local = local_with(
        read_folder(tmp_path), screen(text("t", call("initials", of="Z")), catalog=CUSTOM)
    )
    assert local.page.text == "Z/en"


def test_tenants_load_from_folders_and_a_bad_change_leaves_the_old_in_force(tmp_path):
    tenants, data_dir = tmp_path / "tenants", tmp_path / "data"
    write_files(tenants / "acme/catalogs/own", FILES)
    write_files(tenants / "acme", {"tenant.json": {"actions": ["*"]}})
    with command("serve", "--port", 0, "--data-dir", data_dir, "--tenants", tenants) as server:
        (key,) = re.findall(r"a2ui_acme\S+", server.banner)
    write_files(tenants / "acme", {"catalogs/own/components/Button.html": "{% if %}"})
    load = [COMMAND, "tenants", "load", tenants, "--data-dir", data_dir]
    assert (
        "own/components/Button.html: line 1"
        in subprocess.run(load, capture_output=True, text=True).stderr
    )
    with running(data_dir, tenants=tenants) as server:
        acme = server.as_tenant("acme", key)
        assert acme.open(screen(button("b"), catalog=CUSTOM)).page().all(".mine")
        assert server.admin.put("/api/tenants/acme", json={}).status_code == 409
        assert acme.http.post("/api/catalogs", json={"catalog": catalog()}).status_code == 409


def test_the_prompt_command_needs_no_server_and_leaves_no_files(tmp_path):
    def prompt(*arguments):
        line = [COMMAND, "prompt", *arguments]
        return subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, check=True).stdout

    tenants = write_files(tmp_path / "t/acme/catalogs/own", FILES).parents[2]
    assert "\nDateTimeInput: " in prompt()
    assert "\nPanel\n" in prompt("--tenants", tenants, "--tenant", "acme")
    offered = json.loads(prompt("--tenants", tenants, "--tenant", "acme", "--capabilities"))
    assert offered["v0.9"]["supportedCatalogIds"][0] == CUSTOM
    assert list(tmp_path.iterdir()) == [tenants]


def test_the_manuals_walk_through_works(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/catalogs.md").read_text("utf-8")
    files = dict(
        re.findall(r"`tenants/acme/catalogs/own/(\S+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL)
    )
    stream, upload = re.findall(r"-d '(.*?)'\n", manual, re.DOTALL)
    for source in (read_folder(write_files(tmp_path, files)), json.loads(upload)):
        local = local_with(source, json.loads(stream), strict=True)
        assert local.report.errors == []
        assert "Reading lamp" in local.page.text
        assert local.press("Buy").action == "buy"


def test_a_catalog_whose_stored_code_no_longer_loads_can_be_replaced(tmp_path):
    def load(module):
        code = f"import {module}\n{FILES['functions.py']}"
        write_files(tmp_path / "tenants/acme/catalogs/own", {**FILES, "functions.py": code})
        write_files(tmp_path / module, {f"{module}.py": ""})
        arguments = [COMMAND, "tenants", "load", "tenants"]
        return subprocess.run(arguments, cwd=tmp_path, env={"PYTHONPATH": module}).returncode

    assert load("helpers") == 0
    assert load("pricing") == 0


def test_the_built_in_helpers_are_imported_modules():
    _, data_catalog = built_in_catalogs()
    assert data_catalog.helpers.chart is import_module("a2ui_htmx.catalogs.data.helpers.chart")


def test_a_folders_helpers_run_from_the_stored_text(tmp_path):
    files = {
        "catalog.json": catalog(Answer=schema()),
        "components/Answer.html": "<p {{ ui.root }}>{{ ui.helpers.sums.double(21) }}</p>",
        "helpers/sums.py": "def double(number):\n    return 2 * number\n",
    }
    source = read_folder(write_files(tmp_path, files))
    (tmp_path / "helpers/sums.py").unlink()
    assert local_with(source, screen(component("a", "Answer"), catalog=CUSTOM)).page.text == "42"
