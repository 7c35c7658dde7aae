"""Serves map tiles from the operator's source, so that its key never leaves this server."""

import hmac
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, HTTPException, Path, Request, Response

from ...http_client import no_cookies
from ..auth.login import MAY_VIEW
from ..services import services_of

_RASTER = ("image/png", "image/jpeg", "image/webp", "image/avif")

logger = logging.getLogger(__name__)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    if not app.state.services.settings.tile_url:
        yield
        return
    import httpx2  # It takes long to import, and most servers fetch no tiles.

    headers = {"User-Agent": "a2ui-htmx"}
    async with httpx2.AsyncClient(timeout=10, cookies=no_cookies(), headers=headers) as http:
        app.state.tile_client = http
        yield


router = APIRouter(include_in_schema=False, dependencies=MAY_VIEW, lifespan=_lifespan)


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
    """Fetch a tile. An image can send no pass, so its address holds a key from the page."""
    services = services_of(request)
    own_key = await services.sessions.page_key(session_id, "tiles")
    if not hmac.compare_digest(key.encode(), own_key.encode()):
        raise HTTPException(403)
    services.rate_limiter.admit("viewer", session_id)
    if services.settings.tile_url is None or max(column, row) >= 2**zoom:
        raise HTTPException(404)
    url = services.settings.tile_url.get_secret_value()
    source_key = quote(services.settings.tile_key.get_secret_value(), safe="")
    for name, value in {"z": zoom, "x": column, "y": row, "key": source_key}.items():
        url = url.replace(f"{{{name}}}", str(value))
    import httpx2

    try:
        answer = await request.app.state.tile_client.get(url)
    except httpx2.HTTPError as error:
        raise _failure(type(error).__name__) from None
    media_type = answer.headers.get("content-type", "").partition(";")[0]
    if answer.status_code != 200 or media_type not in _RASTER:
        raise _failure(f"HTTP {answer.status_code}, {media_type[:50]!r}")
    return Response(answer.content, 200, {"Cache-Control": "private, max-age=86400"}, media_type)


def _failure(reason: str) -> HTTPException:
    # Neither the address nor the body, since either may hold the key.
    logger.warning("The tile source gave no image: %s", reason)
    return HTTPException(502, "The tile source gave no image.")
