"""The scripts that pages load: compressed once, and cached by browsers for good."""

import hashlib
import re
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response

from .compression import compress, encoding_for

_STATIC = files("a2ui_htmx.static")

# Comments and indentation are not served. Lines stay, so that line numbers still match the source.
_UNSERVED = re.compile(rb"(?m)^ *(?://.*)?")

router = APIRouter(include_in_schema=False)


@cache
def scripts() -> dict[str, bytes]:
    own = sorted(file.name for file in _STATIC.iterdir() if file.name.endswith(".js"))
    # htmx and its extension compress better, and load sooner, as one.
    vendored = [
        (_STATIC / "vendor" / name).read_bytes() for name in ("htmx.min.js", "hx-sse.min.js")
    ]
    sources = {name: _UNSERVED.sub(b"", (_STATIC / name).read_bytes()) for name in own}
    return {"htmx.js": b";\n".join(vendored), **sources}


@cache
def version() -> str:
    return hashlib.sha256(b"".join(scripts().values())).hexdigest()[:10]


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


@router.get("/static/{asked_version}/{name}")
async def script(request: Request, asked_version: str, name: str) -> Response:
    if name not in scripts():
        raise HTTPException(404)
    headers = {"Vary": "Accept-Encoding"}
    if encoding := encoding_for(request):
        headers["Content-Encoding"] = encoding
    if asked_version == version():
        headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return Response(_encoded(name, encoding), headers=headers, media_type="text/javascript")
