"""Reading request bodies, within a limit, the memory budget, and a time for each piece."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial
from time import monotonic
from typing import Any, Self, TypeVar

from fastapi import HTTPException, Request
from starlette.requests import HTTPConnection

from ..protocol.diagnostics import Diagnostic
from ..protocol.limits import LimitPassed, Limits
from ..protocol.readers import MessageReader
from ..protocol.values import Json
from ..protocol.weight import HEAVIEST_BYTE, text_weight
from ..scheduler import QUICK_BYTES
from ..tenants.models import Model
from .middleware import owner_of
from .services import services_of

_MOST_SETTINGS_BYTES = 1024 * 1024
# The body, and the copies that parsing makes.
_COPIES = 3
_SLOWEST_GROWTH = 64

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class Body:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._chunks = request.stream()
        self._read = bytearray()
        self._stall_seconds = services_of(request).settings.stall_seconds
        self._waited, self._brought = 0.0, 0
        """Seconds and bytes, since it last counted as making progress."""

    async def next_chunk(self, held: int, seconds: float | None = None) -> bytes:
        """Read the next piece, which is empty at the end.

        Within each `stall_seconds` of waiting, it must bring a share of the `held` bytes that wait
        for it here; else a byte now and then would keep their memory for ever. `seconds` allows one
        longer pause instead.
        """
        if self._brought * _SLOWEST_GROWTH >= held:
            self._waited, self._brought = 0, 0
        started = monotonic()
        try:
            async with asyncio.timeout((seconds or self._stall_seconds) - self._waited):
                chunk = await anext(self._chunks, b"")
        except TimeoutError:
            raise HTTPException(408, "The rest of the body did not come in time.") from None
        if seconds is None:
            self._waited += monotonic() - started
        self._brought += len(chunk)
        return chunk

    async def head(self, length: int) -> bytes:
        """Read its first bytes, which stay a part of the `whole`."""
        while len(self._read) < length and (chunk := await self.next_chunk(len(self._read))):
            self._read += chunk
        return bytes(self._read[:length])

    @asynccontextmanager
    async def whole(self, limit: int, limit_name: str = "") -> AsyncIterator[bytearray]:
        """Read all of it, and keep its memory reserved meanwhile."""
        memory = services_of(self._request).sessions.memory
        declared = self._request.headers.get("content-length", "")
        with memory.for_transfer(*owner_of(self._request)) as reservation:
            length = int(declared) if declared.isdecimal() else len(self._read)
            while length <= limit and (chunk := await self.next_chunk(len(self._read))):
                self._read += chunk
                length = max(length, len(self._read))
                reservation.resize(_COPIES * len(self._read))
            if length > limit:
                reason = f", by the limit {limit_name}" if limit_name else ""
                raise HTTPException(413, f"The body is larger than {limit:,} bytes{reason}.")
            yield self._read


async def read_json(request: Request, model: type[M]) -> M:
    """Read a JSON body, whatever its content type, since `curl -d` sends the wrong one."""
    async with Body(request).whole(_MOST_SETTINGS_BYTES) as text:
        parse = partial(model.read, bytes(text))
        return await run_parser(request, parse, is_large=len(text) > QUICK_BYTES)


async def run_parser(request: Request, parse: Callable[[], T], *, is_large: bool) -> T:
    """Run `parse`: for a large body, off the event loop and in its tenant's turn."""
    scheduler = services_of(request).storage.scheduler
    return await scheduler.run_if_large(owner_of(request)[0], parse, is_large)


def documented(model: type[Model]) -> dict[str, Any]:
    """A body's schema for `openapi_extra`, since FastAPI does not see `read_json`."""
    schema = model.model_json_schema()
    return {"requestBody": {"content": {"application/json": {"schema": _inline(schema, schema)}}}}


def _inline(part: Any, schema: dict[str, Any]) -> Any:
    if isinstance(part, list):
        return [_inline(item, schema) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _inline(schema["$defs"][part["$ref"].rpartition("/")[2]], schema)
    return {key: _inline(value, schema) for key, value in part.items() if key != "$defs"}


class MessageBody:
    """Decodes a body of messages. Their memory stays reserved until the next call."""

    def __init__(self, connection: HTTPConnection, limits: Limits) -> None:
        services, owner = services_of(connection), owner_of(connection)
        self.reader = MessageReader(limits)
        self._scheduler, self._tenant = services.storage.scheduler, owner[0]
        self._reservation = services.sessions.memory.for_transfer(*owner)
        self._limits = limits
        self._weight = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reservation.resize(0)

    async def feed(self, chunk: bytes) -> list[Json | Diagnostic]:
        self._reserve(chunk)
        return await self._read(lambda: self.reader.feed(chunk), len(chunk))

    async def close(self, last_chunk: bytes = b"") -> list[Json | Diagnostic]:
        self._reserve(last_chunk)
        reader = self.reader
        if last_chunk and self._weight > self._limits.state_bytes:
            # Its lines would all be decoded at once, unlike those of a body that streams.
            return [LimitPassed(self._limits, "state_bytes", "The frame is too large").diagnostic]
        return await self._read(
            lambda: (*reader.feed(last_chunk), *reader.close()), len(last_chunk)
        )

    def release_applied(self) -> None:
        """Give back all but the share of the message that has only begun to arrive."""
        self._reserve(b"")

    def _reserve(self, chunk: bytes) -> None:
        unfinished = min(self._weight, HEAVIEST_BYTE * self.reader.unfinished_bytes)
        self._weight = unfinished + text_weight(chunk)
        # What is heavier than this is refused without being decoded.
        self._reservation.resize(min(self._weight, self._limits.state_bytes))

    async def _read(
        self, read: Callable[[], Iterable[Json | Diagnostic]], length: int
    ) -> list[Json | Diagnostic]:
        is_large = length + self.reader.unfinished_bytes > QUICK_BYTES
        return await self._scheduler.run_if_large(self._tenant, lambda: list(read()), is_large)
