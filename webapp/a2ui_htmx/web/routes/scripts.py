"""Serves the page's scripts, the widget's, and those of a catalog's components."""

from fastapi import APIRouter, HTTPException, Request, Response

from ..assets import encoded, scripts, version
from ..auth.login import MAY_VIEW
from ..responses import encoding_for
from ..services import services_of

router = APIRouter(include_in_schema=False)


@router.get("/embed.js")
async def widget(request: Request) -> Response:
    """The widget's script. Host pages name it by this one address, so it is cached only briefly."""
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
    return Response(encoded(name, encoding), headers=headers, media_type="text/javascript")


@router.get("/s/{session_id}/scripts/{version}/{name}.js", dependencies=MAY_VIEW)
@router.get("/embed/{session_id}/scripts/{version}/{name}.js", dependencies=MAY_VIEW)
async def component_script(request: Request, session_id: str, version: str, name: str) -> Response:
    script = await services_of(request).sessions.component_script(session_id, version, name)
    if script is None:
        raise HTTPException(404)
    return Response(script, media_type="text/javascript")
