"""The manual describes every setting, route and command, and its samples run."""

import json
import re
from dataclasses import fields
from pathlib import Path

import click
import pytest
from fastapi.routing import iter_route_contexts

from a2ui_htmx import Settings, to_html
from a2ui_htmx.app import create_app
from a2ui_htmx.cli import main
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.tenants.settings import TenantSettings

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def missing(names, text=MANUAL):
    return [name for name in names if not re.search(re.escape(name) + r"(?![\w-])", text)]


def blocks(language):
    found = [
        pytest.param(code, id=f"{path.stem}-{number}")
        for path, text in sorted(PAGES.items())
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    ]
    return pytest.mark.parametrize("code", found)


def test_every_setting_and_limit_is_described():
    assert (
        missing(f"A2UI_{name.upper()}" for name in Settings.model_fields if name != "limits") == []
    )
    assert missing(f"`{one.alias}`" for one in TenantSettings.model_fields.values()) == []
    rows = (f"| `{one.name}` | {one.default:,} |" for one in fields(Limits))
    assert missing(rows, PAGES[ROOT / "docs/limits.md"]) == []


def test_every_route_is_described(tmp_path):
    def plain(text):
        return re.sub(r"\{\w+\}", "{}", text).replace("/embed/{}/", "/s/{}/")

    routes = iter_route_contexts(create_app(Settings(data_dir=tmp_path, studio=True)).routes)
    paths = {re.sub("^/studio/.*", "/studio/", plain(route.path)) for route in routes}
    assert [path for path in paths if not re.search(re.escape(path) + "[`?]", plain(MANUAL))] == []


def test_every_command_and_option_is_described():
    def names(group, prefix):
        for name, command in group.commands.items():
            yield f"`{prefix}{name}"
            yield from (one.opts[0] for one in command.params if isinstance(one, click.Option))
            if isinstance(command, click.Group):
                yield from names(command, "")

    assert missing(names(main, "a2ui-htmx ")) == []


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), (path.name, file)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = [re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in headings]
            assert anchor in ("", *anchors), (path.name, file, anchor)


@blocks("python")
def test_a_python_sample_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, namespace := {})
    assert len(namespace) > 1


@blocks("json")
def test_a_json_sample_is_json_and_its_messages_are_valid(code):
    sample = json.loads(code)
    assert not isinstance(sample, list) or to_html(sample, strict=True).errors == []


def test_the_architecture_names_files_that_exist_and_what_they_hold():
    def source(name):
        (path,) = (p for p in (ROOT / name, ROOT / "webapp/a2ui_htmx" / name) if p.exists())
        return path.read_text("utf-8")

    text = PAGES[ROOT / "docs/architecture.md"]
    assert all(map(source, re.findall(r"`((?:\w+/)*\w+\.(?:py|js)|\w+/\w+\.html)`", text)))
    steps = re.findall(r"(?m)^\| \d \| `(.+?\.py)` \| .*?`(\w+)`", text)
    assert len(steps) == 13
    assert [step for step in steps if f"def {step[1]}(" not in source(step[0])] == []
