"""What only some pages load: a component's script, and map tiles."""

import hmac
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response

from ..sessions.session import Session
from .login import MAY_VIEW
from .services import services_of

router = APIRouter(include_in_schema=False, dependencies=MAY_VIEW)


@router.get("/s/{session_id}/scripts/{version}/{name}.js")
@router.get("/embed/{session_id}/scripts/{version}/{name}.js")
async def component_script(request: Request, session_id: str, version: str, name: str) -> Response:
    def find(session: Session) -> str | None:
        return session.kits[version].scripts.get(name) if version in session.kits else None

    script = await services_of(request).sessions.keeper.read(session_id, find, heard=True)
    if script is None:
        raise HTTPException(404)
    return Response(script, media_type="text/javascript")


@router.get("/s/{session_id}/tiles/{key}/{zoom}/{column}/{row}")
@router.get("/embed/{session_id}/tiles/{key}/{zoom}/{column}/{row}")
async def map_tile(
    request: Request,
    session_id: str,
    key: str,
    zoom: Annotated[int, Path(ge=0, le=22)],
    column: Annotated[int, Path(ge=0)],
    row: Annotated[int, Path(ge=0)],
) -> Response:
    """An image can send no pass, so its address holds a key that only the session's page has."""
    services = services_of(request)
    keeper = services.sessions.keeper
    own = await keeper.read(session_id, lambda session: session.view.stage.tile_key, heard=True)
    if not hmac.compare_digest(key.encode(), own.encode()):
        raise HTTPException(403)
    services.throttle.admit("viewer", session_id)
    if services.tiles is None or max(column, row) >= 2**zoom:
        raise HTTPException(404)
    image, media_type = await services.tiles.fetch(zoom, column, row)
    return Response(
        image, headers={"Cache-Control": "private, max-age=86400"}, media_type=media_type
    )
