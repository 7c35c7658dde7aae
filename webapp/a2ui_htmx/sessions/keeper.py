"""Keeps live sessions in memory, in step with the store: nothing is seen until it is committed."""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from ..catalog.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..protocol.messages import CreateSurface
from ..render.strings import Strings
from ..stores.base import Commit, Conflict, Store
from ..stores.sealing import Sealer
from ..tenants.directory import Directory
from ..tenants.models import NotFound
from .records import Snapshot, Terms
from .session import Session, Uncommitted, read_journal

T = TypeVar("T")

_IDLE_SESSIONS_KEPT = 500
# Compacting only once the journal outweighs the snapshot keeps the cost per change constant.
_SMALLEST_COMPACTED_JOURNAL = 64 * 1024


class NoSuchSession(Exception):
    pass


class QuotaReached(Exception):
    pass


@dataclass(slots=True)
class Seat:
    """A session's place in this worker. It outlives a copy of the session that had to go."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    """Set, and replaced, when the revision moves."""
    session: Session | None = None
    users: int = 0
    pages: int = 0
    snapshot_bytes: int = 0
    journal_bytes: int = 0

    def announce(self) -> None:
        self.moved.set()
        self.moved = asyncio.Event()


class Keeper:
    def __init__(self, store: Store, sealer: Sealer, tenants: Directory, strings: Strings) -> None:
        self.store = store
        self.sealer = sealer
        self.tenants = tenants
        self.strings = strings
        self.on_waiting: Callable[[str], None] = lambda session_id: None
        """Told of each commit that leaves something to deliver to a connected agent."""
        self._seats: dict[str, Seat] = {}
        self._idle: OrderedDict[str, None] = OrderedDict()

    async def create(self, terms: Terms) -> str:
        session_id = secrets.token_hex(16)
        locale = (terms.language or DEFAULT_LANGUAGE, terms.timezone or DEFAULT_TIMEZONE)
        snapshot = msgspec.json.encode(Snapshot(terms, secrets.token_bytes(16), locale))
        sealed = self.sealer.seal(snapshot, session_id)
        most = (await self.tenants.get(terms.tenant)).settings.quotas.sessions
        if not await self.store.create(session_id, terms.tenant, sealed, most):
            raise QuotaReached(f"The tenant's quota 'sessions' is {most}; delete one first.")
        return session_id

    async def delete(self, session_id: str) -> None:
        await self.store.delete(session_id)
        await self._forget(session_id)

    async def delete_tenant(self, name: str) -> None:
        for session_id in await self.tenants.delete(name):
            await self._forget(session_id)

    async def use(self, session_id: str, work: Callable[[Session], T]) -> T:
        """Run `work` alone on a session, and commit what it changed. It may be run again."""
        with self.seat(session_id) as seat:
            async with seat.lock:
                while True:
                    try:
                        session = seat.session or await self._load(session_id, seat)
                        tenant = await self.tenants.get(session.terms.tenant)
                    except NotFound:
                        raise NoSuchSession from None
                    # Until the commit is through, this copy may be ahead of the store.
                    seat.session = None
                    session.follow(tenant.kits, tenant.media_hosts)
                    try:
                        # Apart, so that work which only reads sees a committed revision.
                        await self._commit(session, seat)
                        result = work(session)
                        await self._commit(session, seat)
                    except Conflict:
                        continue
                    seat.session = session
                    return result

    @contextmanager
    def seat(self, session_id: str) -> Iterator[Seat]:
        """While it is held, the session stays in memory."""
        seat = self._seats.get(session_id) or self._seats.setdefault(session_id, Seat())
        self._idle.pop(session_id, None)
        seat.users += 1
        try:
            yield seat
        finally:
            seat.users -= 1
            if not seat.users and seat.session is None:
                del self._seats[session_id]
            elif not seat.users:
                self._idle[session_id] = None
                if len(self._idle) > _IDLE_SESSIONS_KEPT:
                    del self._seats[self._idle.popitem(last=False)[0]]

    async def _forget(self, session_id: str) -> None:
        with self.seat(session_id) as seat:
            async with seat.lock:
                seat.session = None
                seat.announce()

    async def _load(self, session_id: str, seat: Seat) -> Session:
        stored = await self.store.load(session_id)
        if stored is None:
            raise NoSuchSession
        snapshot = msgspec.json.decode(self.sealer.open(stored.snapshot, session_id), type=Snapshot)
        journal = read_journal(self.sealer.open(entry, session_id) for entry in stored.journal)
        creations = (*(surface.creation for surface in snapshot.surfaces), *journal)
        versions = {one.kit for one in creations if isinstance(one, CreateSurface)}
        await self.tenants.get(snapshot.terms.tenant)
        kits = {one: await self.tenants.kit(snapshot.terms.tenant, one) for one in versions}
        session = Session(session_id, snapshot, kits, self.strings)
        session.resume(journal, stored.revision)
        seat.snapshot_bytes, seat.journal_bytes = (
            len(stored.snapshot),
            sum(map(len, stored.journal)),
        )
        return session

    async def _commit(self, session: Session, seat: Seat) -> None:
        if not session.uncommitted:
            return
        done, session.uncommitted = session.uncommitted, Uncommitted([], [], [])
        entry = done.journal_entry()
        seat.journal_bytes += len(entry)
        compacts = seat.journal_bytes > max(seat.snapshot_bytes, _SMALLEST_COMPACTED_JOURNAL)
        if compacts:
            entry = msgspec.json.encode(session.snapshot())
            seat.snapshot_bytes, seat.journal_bytes = len(entry), 0
        seal, encode, tenant = self.sealer.seal, msgspec.json.encode, session.terms.tenant
        await self.store.commit(
            Commit(
                session.id,
                tenant,
                session.view.revision + 1,
                seal(entry, session.id),
                compacts,
                [seal(encode(event), session.id) for event in done.events],
                [seal(encode(audited), tenant) for audited in done.audit],
                session.deliveries.is_waiting if session.terms.connected else None,
            )
        )
        session.view.advance()
        seat.announce()
        if session.deliveries.is_waiting:
            self.on_waiting(session.id)
