"""Streams from a session: patches for pages, and events for agents."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec import Raw, Struct

from .. import metrics
from ..exceptions import TooMany
from ..memory import Reservation
from ..protocol.limits import Limits
from ..protocol.values import Json
from ..stores.base import Page
from .cache import CacheEntry
from .repository import SessionRepository
from .state import Session

T = TypeVar("T")

PAGE_ENTRIES = 1000
PAGE_BYTES = 4 * 1024 * 1024
"""An answer ends with the event or audit entry that reaches either of these."""

_RECHECK_SECONDS = 3
_STREAMED_PAGE_BYTES = 32 * 1024
_QUICK_BYTES = 256 * 1024


class _StoredEvent(Struct):
    """An event whose large parts stay JSON, which takes far less memory."""

    message: Raw
    metadata: Raw
    user: Raw
    text: str | None
    for_connected: bool


@dataclass(slots=True, weakref_slot=True)
class _Update:
    """A patch as it is sent. Pages that need the same one share it."""

    key: tuple[str, int, int]
    revision: int
    encoded: bytes
    reservation: Reservation
    readers: int = 0


class Streams:
    def __init__(self, repository: SessionRepository) -> None:
        self._repository = repository
        self._updates: WeakValueDictionary[tuple[str, int, int], _Update] = WeakValueDictionary()

    async def allow_stream(self, session_id: str) -> None:
        """Raise `TooMany` if the session has no room for a stream. Call it before answering."""
        with self._repository.cache.hold(session_id) as cached:
            config = await self._repository.config(session_id)
            _allow_one_more(cached, config.limits)

    async def patches(
        self, session_id: str, shown: int, encode: Callable[[bytes, int], bytes], seconds: float
    ) -> AsyncGenerator[tuple[int, bytes]]:
        """Yield revisions and their patches for `seconds`. Each is made when the page is ready."""
        deadline = time.monotonic() + seconds
        limits = (await self._repository.config(session_id)).limits
        with self._streaming(session_id, limits, pages=1) as cached:
            while (left := deadline - time.monotonic()) > 0:
                moved = cached.moved
                if update := await self._update_since(session_id, shown, encode):
                    shown = update.revision
                    with _being_sent(update):
                        yield shown, update.encoded
                    del update
                else:
                    await _until(moved, left)

    async def events(self, session_id: str, after: int, as_host: bool) -> list[dict[str, Json]]:
        """A page of events. Only the host sees those that are for the connected agent."""
        events, _ = await self._page(session_id, after, as_host, PAGE_BYTES)
        return events

    async def follow_events(
        self, session_id: str, after: int, as_host: bool, is_allowed: Callable[[], Awaitable[bool]]
    ) -> AsyncGenerator[dict[str, Json]]:
        """Events as they happen, for as long as the reader `is_allowed` them."""
        config = await self._repository.config(session_id)
        with (
            self._streaming(session_id, config.limits, pages=0) as cached,
            self._repository.memory.for_transfer(config.tenant, session_id) as reservation,
        ):
            while await is_allowed():
                moved = cached.moved
                events, after = await self._page(session_id, after, as_host, _STREAMED_PAGE_BYTES)
                # Each is here as it was stored, as it is sent, and in the socket's buffer.
                reservation.resize(3 * sum(len(e["message"]) + len(e["metadata"]) for e in events))
                for event in events:
                    yield event
                    del event
                while not (events or moved.is_set()) and await is_allowed():
                    await _until(moved, _RECHECK_SECONDS)

    async def audit(self, tenant: str, session_id: str | None, after: int) -> list[dict[str, Json]]:
        page = Page(after, PAGE_ENTRIES, PAGE_BYTES)
        rows = await self._repository.store.audit(tenant, session_id, page)
        opened = await self._open(rows, tenant, tenant, dict[str, Json])
        return [{"id": number, **entry} for number, entry in opened]

    async def _page(
        self, session_id: str, after: int, as_host: bool, size: int
    ) -> tuple[list[dict[str, Json]], int]:
        """The next events that the reader may see, and the id to go on after."""
        store, tenant = self._repository.store, (await self._repository.config(session_id)).tenant
        while rows := await store.events(session_id, Page(after, PAGE_ENTRIES, size)):
            after, opened = rows[-1][0], await self._open(rows, tenant, session_id, _StoredEvent)
            if events := [_public(*one) for one in opened if as_host or not one[1].for_connected]:
                return events, after
            await asyncio.sleep(0)
        return [], after

    async def _update_since(
        self, session_id: str, shown: int, encode: Callable[[bytes, int], bytes]
    ) -> _Update | None:
        def key(session: Session) -> tuple[str, int, int]:
            return (
                session_id,
                shown if session.view.can_patch(session.revision - shown) else -1,
                session.revision,
            )

        def is_quick(session: Session) -> bool:
            return (
                session.view.is_small or session.revision == shown or key(session) in self._updates
            )

        def catch_up(session: Session) -> _Update | None:
            if session.revision == shown:
                return None
            if (update := self._updates.get(wanted := key(session))) is None:
                encoded = encode(session.view.patch(session.revision - shown), session.revision)
                reservation = self._repository.memory.for_transfer(
                    session.config.tenant, session_id
                )
                update = _Update(wanted, session.revision, encoded, reservation)
            return update

        # Not stored from the thread, which runs on for a moment if its page has gone.
        if update := await self._repository.show(session_id, catch_up, is_quick):
            self._updates[update.key] = update
        return update

    async def _open(
        self, rows: list[tuple[int, bytes]], tenant: str, owner: str, kind: type[T]
    ) -> list[tuple[int, T]]:
        def decrypt() -> list[tuple[int, T]]:
            decode = partial(msgspec.json.decode, type=kind)
            return [
                (number, decode(self._repository.cipher.decrypt(one, owner)))
                for number, one in rows
            ]

        if (size := sum(len(encrypted) for _, encrypted in rows)) <= _QUICK_BYTES:
            return decrypt()
        with self._repository.memory.for_transfer(tenant, owner) as reservation:
            reservation.resize(2 * size)
            return await self._repository.scheduler.run(tenant, decrypt)

    @contextmanager
    def _streaming(self, session_id: str, limits: Limits, pages: int) -> Iterator[CacheEntry]:
        with self._repository.cache.hold(session_id) as cached, metrics.STREAMS.track_inprogress():
            _allow_one_more(cached, limits)  # Again, since requests may have come together.
            cached.streams += 1
            cached.pages += pages
            try:
                yield cached
            finally:
                cached.streams -= 1
                cached.pages -= pages


def _allow_one_more(cached: CacheEntry, limits: Limits) -> None:
    if cached.streams >= (most := limits.streams):
        raise TooMany(f"The session has too many streams: the limit 'streams' is {most:,}.")


@contextmanager
def _being_sent(update: _Update) -> Iterator[None]:
    update.reservation.resize(len(update.encoded))
    update.readers += 1
    try:
        yield
    finally:
        update.readers -= 1
        if not update.readers:
            update.reservation.resize(0)


async def _until(moved: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await moved.wait()


def _public(number: int, event: _StoredEvent) -> dict[str, Json]:
    public = {
        "id": number,
        "message": event.message,
        "metadata": event.metadata,
        "user": event.user,
    }
    return public if event.text is None else {**public, "text": event.text}
