"""Keeps live sessions in step with the store: nothing is seen until it is committed."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import msgspec

from ..catalog.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..render.strings import Strings
from ..stores.base import Commit, Conflict, Store, Stored
from ..stores.sealing import Sealer
from ..tenants.directory import Directory
from ..tenants.models import NotFound
from .records import Change, GrantMedia, Snapshot, Terms, kits_named
from .seats import Seat, Seats
from .session import Session, Uncommitted, read_entry

T = TypeVar("T")

# Compacting only once the journal outweighs the snapshot keeps the cost per change constant.
_SMALLEST_COMPACTED_JOURNAL = 64 * 1024

# A short message can make a lot of work, so none is done on the event loop, where it would
# hold up every other session.
_threads = ThreadPoolExecutor(32, "a2ui-session")


class NoSuchSession(Exception):
    pass


class TooMany(Exception):
    """A quota or a limit on sessions, streams or requests is reached. The text names it."""


async def off_loop(work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


class Keeper:
    def __init__(self, store: Store, sealer: Sealer, tenants: Directory, strings: Strings) -> None:
        self.store = store
        self.sealer = sealer
        self.tenants = tenants
        self.strings = strings
        self.seats = Seats()
        self.on_waiting: Callable[[str], None] = lambda session_id: None
        """Told of each commit that leaves something to deliver to a connected agent."""
        self.on_questions: Callable[[str], None] = lambda session_id: None
        """Told whenever a session has calls to make to its agent's functions."""

    async def create(self, terms: Terms) -> str:
        session_id = secrets.token_hex(16)
        tenant = await self.tenants.get(terms.tenant)
        locale = (terms.language or DEFAULT_LANGUAGE, terms.timezone or DEFAULT_TIMEZONE)
        snapshot = Snapshot(
            terms, secrets.token_bytes(16), locale, tenant_media_hosts=tenant.media_hosts
        )
        sealed = self.sealer.seal(msgspec.json.encode(snapshot), session_id)
        most = tenant.settings.quotas.sessions
        if not await self.store.create(session_id, terms.tenant, sealed, most):
            raise TooMany(f"The tenant's quota 'sessions' is {most:,}; delete one first.")
        return session_id

    async def delete(self, session_id: str) -> None:
        with self.seats.hold(session_id) as seat:
            async with seat.lock:
                await self.store.delete(session_id)
                seat.session = None
                seat.announce()

    async def delete_tenant(self, name: str) -> None:
        for session_id in set(await self.tenants.delete(name)) & self.seats.keys():
            await self.delete(session_id)

    async def read(
        self,
        session_id: str,
        look: Callable[[Session], T],
        *,
        heard: bool = False,
        slow: bool = False,
    ) -> T:
        """Look at a session's committed state.

        With `heard`, the latest that this worker has heard of is recent enough, which saves
        asking the store. A `slow` look runs off the event loop.
        """
        with self.seats.hold(session_id) as seat:
            async with seat.lock:
                session = await self._current(session_id, seat, ask=not heard)
                return await off_loop(look, session) if slow else look(session)

    async def use(self, session_id: str, work: Callable[[Session], T]) -> T:
        """Run `work` alone on a session, and commit what it changed. It may be run again."""
        with self.seats.hold(session_id) as seat:
            async with seat.lock:
                while True:
                    session = await self._current(session_id, seat, ask=True)
                    try:
                        return await self._change(session, seat, work)
                    except Conflict:
                        continue

    async def _current(self, session_id: str, seat: Seat, *, ask: bool) -> Session:
        while True:
            session = None if seat.is_suspect else seat.session
            try:
                if session is None or ask or seat.heard > session.view.revision:
                    session = await self._refresh(session_id, seat, session)
                tenant = await self.tenants.get(session.terms.tenant)
            except NotFound:
                seat.session = None
                raise NoSuchSession from None
            session.offered = tenant.kits
            if tenant.media_hosts == session.tenant_media_hosts:
                return session
            try:
                await self._change(
                    session,
                    seat,
                    partial(Session.apply, change=GrantMedia(tenant.media_hosts), faults=[]),
                )
            except Conflict:
                continue

    async def _refresh(self, session_id: str, seat: Seat, session: Session | None) -> Session:
        if session is None:
            seat.session, seat.is_suspect, seat.heard = None, False, 0
        stored = await self.store.load(session_id, session.view.revision if session else None)
        if stored is None:
            raise NotFound
        if session and stored.snapshot is None and not stored.journal:
            return session
        seat.session = None
        seat.session = await self._replay(session_id, stored, session)
        self._report_questions(seat.session)
        if session:
            seat.announce()
        return seat.session

    async def _replay(self, session_id: str, stored: Stored, session: Session | None) -> Session:
        def unseal() -> tuple[Snapshot | None, list[list[Change]]]:
            entries = [read_entry(self.sealer.open(one, session_id)) for one in stored.journal]
            if stored.snapshot is None:
                return None, entries
            return msgspec.json.decode(
                self.sealer.open(stored.snapshot, session_id), type=Snapshot
            ), entries

        snapshot, entries = await off_loop(unseal)
        changes = [change for entry in entries for change in entry]
        source = snapshot or session
        assert source
        await self.tenants.get(source.terms.tenant)
        versions = set(kits_named([*(snapshot.surfaces if snapshot else ()), *changes]))
        kits = {one: await self.tenants.kit(source.terms.tenant, one) for one in versions}

        def replay() -> Session:
            if isinstance(source, Session):
                source.kits |= kits
                for entry in entries:
                    source.replay(entry)
                    source.view.advance()
                return source
            fresh = Session(session_id, source, kits, self.strings)
            fresh.replay(changes)
            fresh.view.start_at(stored.revision)
            fresh.snapshot_bytes = len(stored.snapshot or b"")
            return fresh

        caught_up = await off_loop(replay)
        caught_up.journal_bytes += sum(map(len, stored.journal))
        return caught_up

    async def _change(self, session: Session, seat: Seat, work: Callable[[Session], T]) -> T:
        # Until the commit is through, this copy may be ahead of the store.
        seat.session = None
        result, commit = await off_loop(lambda: (work(session), self._to_commit(session)))
        if commit:
            await self.store.commit(commit)
            session.view.advance()
            seat.announce()
            if session.deliveries.is_waiting:
                self.on_waiting(session.id)
        seat.session = session
        self._report_questions(session)
        return result

    def _report_questions(self, session: Session) -> None:
        if any(tree.questions for tree in session.view.trees.values()):
            self.on_questions(session.id)

    def _to_commit(self, session: Session) -> Commit | None:
        if not session.uncommitted:
            return None
        done, session.uncommitted = session.uncommitted, Uncommitted([], [], [])
        seal, encode, tenant = self.sealer.seal, msgspec.json.encode, session.terms.tenant
        snapshot = None
        outweighs = session.journal_bytes > max(session.snapshot_bytes, _SMALLEST_COMPACTED_JOURNAL)
        if outweighs or (done.changes and session.is_full):
            snapshot = seal(encode(session.snapshot()), session.id)
            session.snapshot_bytes, session.journal_bytes = len(snapshot), 0
        return Commit(
            session.id,
            tenant,
            session.view.revision + 1,
            seal(done.journal_entry(), session.id),
            snapshot,
            tuple(seal(encode(event), session.id) for event in done.events),
            tuple(seal(encode(audited), tenant) for audited in done.audit),
            session.deliveries.is_waiting if session.terms.connected else None,
        )
