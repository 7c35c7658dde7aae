"""ASGI middleware: backpressure on slow clients, default security headers, and request timing."""

import asyncio
import time
from contextlib import ExitStack, suppress

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import metrics
from ..exceptions import TooMany
from ..memory import MemoryBudget
from .responses import too_many

_CHUNK_BYTES = 64 * 1024
_LARGEST_REPORT_BYTES = 1024 * 1024
_OWNER = "a2ui.owner"

_DEFAULTS = {
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    # Looking up a link's host name would send out whatever was put into it.
    b"x-dns-prefetch-control": b"off",
}


def set_owner(connection: HTTPConnection, tenant: str, session_id: str = "") -> None:
    """Say whose share of the memory budget this request's bodies count against."""
    connection.scope[_OWNER] = (tenant, session_id)


def owner_of(connection: HTTPConnection) -> tuple[str, str]:
    return owner_in(connection.scope)


def owner_in(scope: Scope) -> tuple[str, str]:
    owner: tuple[str, str] = scope.get(_OWNER, ("", ""))
    return owner


class _Stalled(Exception):
    pass


class Backpressure:
    """Sends a large answer in chunks, within the memory budget, and drops a client that stalls."""

    def __init__(self, app: ASGIApp, memory: MemoryBudget, stall_seconds: float) -> None:
        self._app, self._memory, self._seconds = app, memory, stall_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        exchange = _Exchange(scope, receive, send, self._memory, self._seconds)
        try:
            with exchange.reservations:
                await self._app(scope, exchange.receive, exchange.send)
        except* _Stalled:
            await exchange.abort()


class _Exchange:
    def __init__(
        self, scope: Scope, receive: Receive, send: Send, memory: MemoryBudget, seconds: float
    ) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._memory, self._seconds = memory, seconds
        self.reservations = ExitStack()
        self._sending = asyncio.Lock()
        self._is_body_read = scope["method"] in ("GET", "HEAD")
        self._is_refused = False

    async def receive(self) -> Message:
        message = await self._receive()
        self._is_body_read |= not message.get("more_body")
        return message

    async def send(self, message: Message) -> None:
        if self._is_refused:
            return
        if message["type"] == "http.response.start":
            await self._start(message)
            return
        body, has_more = message.get("body", b""), message.get("more_body", False)
        if len(body) <= _CHUNK_BYTES and not has_more and self._is_body_read:
            await self._send(message)
            return
        # A stream's ping must not land inside an event.
        async with self._sending:
            for start in range(0, len(body), _CHUNK_BYTES):
                await self._send_body(body[start : start + _CHUNK_BYTES], has_more=True)
            if not has_more:
                await self._discard_body()
                await self._send_body(b"", has_more=False)

    async def abort(self) -> None:
        """Close the socket. Left to itself, uvicorn waits until its buffer has been read."""
        transport = getattr(getattr(self._receive, "__self__", None), "transport", None)
        if transport is not None:
            transport.abort()
            await asyncio.sleep(0)

    async def _start(self, message: Message) -> None:
        if not self._is_body_read:
            self._is_body_read = not _has_large_body(Headers(scope=self._scope))
        if not self._is_body_read:
            message["headers"] = [*message["headers"], (b"connection", b"close")]
        length = next((int(v) for name, v in message["headers"] if name == b"content-length"), 0)
        # A refusal must not take the place of the report on messages that were applied.
        if length > (_CHUNK_BYTES if self._scope["method"] == "GET" else _LARGEST_REPORT_BYTES):
            reservation = self._memory.for_transfer(*owner_in(self._scope))
            try:
                self.reservations.enter_context(reservation).resize(length)
            except TooMany as refusal:
                self._is_refused = True
                await too_many(refusal)(self._scope, self._receive, self._send)
                return
        await self._send(message)

    async def _send_body(self, body: bytes, *, has_more: bool) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                await self._send(
                    {"type": "http.response.body", "body": body, "more_body": has_more}
                )
        except TimeoutError:
            raise _Stalled from None

    async def _discard_body(self) -> None:
        """Read the body to its end. Closing on a client that still sends would reset it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._seconds):
                while not self._is_body_read:
                    await self.receive()


def _has_large_body(headers: Headers) -> bool:
    length = headers.get("content-length", "0")
    return "transfer-encoding" in headers or not length.isdecimal() or int(length) > _CHUNK_BYTES


class DefaultHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_defaults(message: Message) -> None:
            if message["type"] == "http.response.start":
                present = {name for name, _ in message["headers"]}
                missing = (header for header in _DEFAULTS.items() if header[0] not in present)
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        await self._app(scope, receive, send_with_defaults)


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                metrics.REQUESTS.labels(route, message["status"]).observe(
                    time.perf_counter() - started
                )
            await send(message)

        await self._app(scope, receive, send_timed)
