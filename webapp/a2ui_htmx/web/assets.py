"""The scripts that pages load: compressed once, and cached by browsers for good."""

import hashlib
import re
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response

from ..render.kit import basic_kit
from ..render.theme import base_css
from .compression import compress, encoding_for

_STATIC = files("a2ui_htmx.static")

router = APIRouter(include_in_schema=False)


@cache
def scripts() -> dict[str, bytes]:
    return {
        prefix + file.name: file.read_bytes()
        for prefix, folder in (("", _STATIC), ("vendor/", _STATIC / "vendor"))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".js")
    }


@cache
def version() -> str:
    return hashlib.sha256(b"".join(scripts().values())).hexdigest()[:10]


@cache
def built_in_css(*, with_components: bool) -> str:
    """Squeezed, since it travels in every page, and in a layer, so that any tenant's CSS wins."""
    css = base_css() + (basic_kit().css if with_components else "")
    css = re.sub(r"(?s)/\*.*?\*/", "", css).replace(",\n", ", \n")
    return "@layer a2ui{" + re.sub(r"\n\s*", "", css) + "}"


@cache
def _encoded(name: str, encoding: str | None) -> bytes:
    return compress(scripts()[name], encoding, once=True)


@router.get("/embed.js")
async def widget(request: Request) -> Response:
    """Host pages name it by this one address, so it is cached only briefly."""
    response = await script(request, "", "embed.js")
    response.headers["Cache-Control"] = "public, max-age=600"
    response.headers["Access-Control-Allow-Origin"] = "*"
    return response


@router.get("/static/{asked_version}/{name:path}")
async def script(request: Request, asked_version: str, name: str) -> Response:
    if name not in scripts():
        raise HTTPException(404)
    headers = {"Vary": "Accept-Encoding"}
    if encoding := encoding_for(request):
        headers["Content-Encoding"] = encoding
    if asked_version == version():
        headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return Response(_encoded(name, encoding), headers=headers, media_type="text/javascript")
