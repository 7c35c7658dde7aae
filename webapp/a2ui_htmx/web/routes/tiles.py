"""Fetches map tiles from the operator's source, so that its key never leaves this server."""

import hmac
import logging
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Path, Request, Response

from ...http_client import no_cookies
from ..auth.login import MAY_VIEW
from ..services import services_of

_RASTER = ("image/png", "image/jpeg", "image/webp", "image/avif")

router = APIRouter(include_in_schema=False, dependencies=MAY_VIEW)
logger = logging.getLogger(__name__)


class TileSource:
    def __init__(self, url: str, key: str) -> None:
        import httpx2  # It takes long to import, and most servers fetch no tiles.

        self._url = url.replace("{key}", quote(key, safe=""))
        headers = {"User-Agent": "a2ui-htmx"}
        self._http = httpx2.AsyncClient(timeout=10, cookies=no_cookies(), headers=headers)

    async def fetch(self, zoom: int, column: int, row: int) -> tuple[bytes, str]:
        import httpx2

        url = self._url.replace("{z}", str(zoom)).replace("{x}", str(column))
        try:
            answer = await self._http.get(url.replace("{y}", str(row)))
        except httpx2.HTTPError as error:
            raise _failure(type(error).__name__) from None
        media_type = answer.headers.get("content-type", "").partition(";")[0]
        if answer.status_code != 200 or media_type not in _RASTER:
            raise _failure(f"HTTP {answer.status_code}, {media_type[:50]!r}")
        return answer.content, media_type

    async def aclose(self) -> None:
        await self._http.aclose()


def _failure(reason: str) -> HTTPException:
    # Neither the address nor the body, since either may hold the key.
    logger.warning("The tile source gave no image: %s", reason)
    return HTTPException(502, "The tile source gave no image.")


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
    repository = services.sessions.repository
    own = await repository.read(
        session_id, lambda session: session.view.context.tile_key, heard=True
    )
    if not hmac.compare_digest(key.encode(), own.encode()):
        raise HTTPException(403)
    services.rate_limiter.admit("viewer", session_id)
    if services.tiles is None or max(column, row) >= 2**zoom:
        raise HTTPException(404)
    image, media_type = await services.tiles.fetch(zoom, column, row)
    return Response(
        image, headers={"Cache-Control": "private, max-age=86400"}, media_type=media_type
    )
