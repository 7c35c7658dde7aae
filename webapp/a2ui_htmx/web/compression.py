"""Compression for pages and scripts. Streams go uncompressed, to keep an open page cheap."""

import gzip
import re

import brotli
from starlette.requests import Request

_ACCEPTED = re.compile(r"\b(br|gzip)\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))")


def encoding_for(request: Request) -> str | None:
    return min(_ACCEPTED.findall(request.headers.get("accept-encoding", "")), default=None)


def compress(body: bytes, encoding: str | None, *, once: bool = False) -> bytes:
    """What is compressed `once` and kept is worth the slowest setting."""
    if encoding == "br":
        return bytes(brotli.compress(body, quality=11 if once else 4))
    return gzip.compress(body, 9 if once else 4) if encoding else body
