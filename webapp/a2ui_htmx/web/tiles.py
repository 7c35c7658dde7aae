"""Fetches map tiles from the operator's source, so that its key never leaves this server."""

import logging
from urllib.parse import quote

import httpx2
from fastapi import HTTPException

from ..sessions.webhooks import no_cookies

_RASTER = ("image/png", "image/jpeg", "image/webp", "image/avif")

logger = logging.getLogger(__name__)


class TileSource:
    def __init__(self, url: str, key: str) -> None:
        self._url = url.replace("{key}", quote(key, safe=""))
        headers = {"User-Agent": "a2ui-htmx"}
        self._http = httpx2.AsyncClient(timeout=10, cookies=no_cookies(), headers=headers)

    async def fetch(self, zoom: int, column: int, row: int) -> tuple[bytes, str]:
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
