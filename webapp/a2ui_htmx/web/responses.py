"""JSON responses, and compression. Streams go uncompressed, to keep an open page cheap."""

import gzip
import re

import brotli
import msgspec
from fastapi.responses import JSONResponse
from starlette.requests import Request

from ..exceptions import TooMany

_ACCEPTED = re.compile(r"\b(br|gzip)\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))")


class JsonResponse(JSONResponse):
    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def too_many(refusal: TooMany) -> JsonResponse:
    return JsonResponse({"detail": str(refusal)}, 429, {"Retry-After": "1"})


def encoding_for(request: Request) -> str | None:
    return min(_ACCEPTED.findall(request.headers.get("accept-encoding", "")), default=None)


def compress(body: bytes, encoding: str | None, *, once: bool = False) -> bytes:
    """Compress a body. One that is compressed `once` and kept gets the slowest setting."""
    if encoding == "br":
        return bytes(brotli.compress(body, quality=11 if once else 4))
    return gzip.compress(body, 9 if once else 4) if encoding else body
