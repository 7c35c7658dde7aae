"""JSON as a person would lay it out, and the studio's pages and downloads as responses."""

import json
from functools import cache, partial
from importlib.resources import files
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from ..checkpoints import checkpoint
from ..protocol.values import Json
from ..render.partials import templates
from ..render.styles import built_in_css, page_policy
from ..web import assets
from ..web.middleware import owner_of
from ..web.services import base_url, services_of

_WIDTH = 68
# Past these, the layout would far outgrow the text.
_DEEPEST_INDENT = 20
_MOST_LINES = 10_000


def pretty(value: Json, indent: str = "") -> str:
    """Indent JSON, but leave on one line whatever fits on one."""
    checkpoint()
    flat, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if len(indent) + len(flat) <= _WIDTH or not isinstance(value, list | dict):
        return flat
    if len(indent) >= _DEEPEST_INDENT or len(value) > _MOST_LINES:
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + pretty(one, inner) for one in value) + f"\n{indent}]"
    members = (f"{inner}{pretty(key)}: {pretty(one, inner)}" for key, one in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def as_source(messages: list[Json]) -> str:
    return "".join(f"{pretty(message)}\n" for message in messages)


def download(name: str, lines: list[Json]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.jsonl"'}
    return Response(msgspec.json.Encoder().encode_lines(lines), 200, headers, "application/jsonl")


async def page(request: Request, name: str, status: int = 200, **values: Any) -> Response:
    base = base_url(request)
    render = partial(
        templates().get_template(f"studio/{name}.html").render,
        css=Markup(_css()),
        studio=f"{base}/studio",
        scripts=f"{base}/static/{assets.version()}",
        pretty=pretty,
        **values,
    )
    html = await services_of(request).storage.scheduler.run(owner_of(request)[0], render)
    policy = f"{page_policy(_css())}; frame-src 'self'"
    return HTMLResponse(html, status, {"Content-Security-Policy": policy})


@cache
def _css() -> str:
    return built_in_css() + (files("a2ui_htmx.static") / "studio.css").read_text("utf-8")
