"""Uvicorn's protocols, with limits on unfinished requests, which no route would see."""

import asyncio
from collections import defaultdict
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from ..web.middleware import owner_in

_LARGEST_HEAD_BYTES = 64 * 1024
_MOST_HEADERS = 100


class HttpProtocol(HttpToolsProtocol):
    """Drops a connection whose request line and headers are too large, or never end."""

    def __init__(self, *arguments: Any, stall_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_seconds = stall_seconds
        self._head_timer: asyncio.TimerHandle | None = None
        self._head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_head()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        is_within_head = self._head_timer is not None
        super().data_received(data)
        if is_within_head and self._head_timer:
            self._head_bytes += len(data)
            if self._head_bytes > _LARGEST_HEAD_BYTES:
                self.transport.abort()
        elif not self._head_timer and self.cycle and self.cycle.response_complete:
            self._await_head()  # These bytes have just stopped the keep-alive timer.

    def on_message_begin(self) -> None:
        self._await_head()
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        # Each takes thirty times the memory of its text. Uvicorn answers this error with 400.
        if len(self.headers) >= _MOST_HEADERS:
            raise ValueError("too many headers")
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._end_head()
        super().on_headers_complete()

    def handle_websocket_upgrade(self) -> None:
        self.cycle = None  # type: ignore[assignment]
        super().handle_websocket_upgrade()

    def _await_head(self) -> None:
        if self._head_timer is None:
            self._head_timer = self.loop.call_later(self._stall_seconds, self.transport.abort)

    def _end_head(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
        self._head_timer, self._head_bytes = None, 0


class WebSocketProtocol(WebSocketsSansIOProtocol):
    """Drops the fullest connection when all connections together hold too many unread bytes."""

    _unread: ClassVar[dict["WebSocketProtocol", int]] = {}
    _total: ClassVar[int] = 0

    def __init__(self, *arguments: Any, most_unread: int, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._most_unread = most_unread

    def data_received(self, data: bytes) -> None:
        self._unread[self] = self._unread.get(self, 0) + len(data)
        WebSocketProtocol._total += len(data)
        super().data_received(data)
        if self._total > self._most_unread:
            fullest = self._fullest_of_fullest_tenant()
            fullest._forget()
            fullest.transport.abort()

    async def receive(self) -> Any:
        message = await super().receive()
        self._forget()
        return message

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        # The parser is part of a cycle, so its buffers would wait for the garbage collector.
        self.conn.reader.discard()
        self.frames = []
        super().connection_lost(exc)

    def _fullest_of_fullest_tenant(self) -> "WebSocketProtocol":
        by_tenant: defaultdict[str, dict[WebSocketProtocol, int]] = defaultdict(dict)
        for connection, size in self._unread.items():
            by_tenant[owner_in(getattr(connection, "scope", {}))[0]][connection] = size
        sizes = max(by_tenant.values(), key=lambda sizes: sum(sizes.values()))
        return max(sizes, key=sizes.__getitem__)

    def _forget(self) -> None:
        WebSocketProtocol._total -= self._unread.pop(self, 0)
