"""Keeps live sessions in step with the store: nothing is seen until it is committed."""

import math
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec

from ..catalog.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..protocol.limits import Limits, QuotaReached
from ..protocol.weight import text_weight, weight_of
from ..render.strings import Strings
from ..scheduler import Scheduler
from ..stores.base import Commit, Conflict, Store, Stored
from ..stores.sealing import Sealer
from ..tenants.directory import Directory
from ..tenants.models import NotFound
from ..tenants.tenant import Tenant
from .grants import ChatGrants, media_grant, terms_in_force
from .journal import JournalSize, Tally
from .memory import MemoryBudget, Reservation, TooMany
from .records import Change, Snapshot, Terms, kits_named
from .seats import Seat, Seats
from .session import Session, Uncommitted, read_entry
from .storage_quota import StorageQuota

T = TypeVar("T")


class NoSuchSession(Exception):
    pass


class Keeper:
    def __init__(
        self,
        store: Store,
        sealer: Sealer,
        tenants: Directory,
        strings: Strings,
        scheduler: Scheduler,
        memory_bytes: int,
        limits: Limits,
    ) -> None:
        self.store = store
        self.sealer = sealer
        self.tenants = tenants
        self.strings = strings
        self.scheduler = scheduler
        self.seats = Seats()
        self.memory = MemoryBudget(memory_bytes, self.seats)
        self.storage = StorageQuota(store)
        self._limits = limits
        self.chat_grants: ChatGrants | None = None
        self.on_waiting: Callable[[str], None] = lambda session_id: None
        """Told of each commit that leaves something to deliver to a connected agent."""
        self.on_questions: Callable[[str], None] = lambda session_id: None
        """Told whenever a session has calls to make to its agent's functions."""

    def first_snapshot(self, terms: Terms, tenant: Tenant) -> Snapshot:
        locale = (terms.language or DEFAULT_LANGUAGE, terms.timezone or DEFAULT_TIMEZONE)
        return Snapshot(
            terms,
            secrets.token_bytes(16),
            locale,
            tenant_media_hosts=tenant.settings.media_hosts,
            agent_origins=tenant.agent_origins,
            journal=JournalSize(sent=Tally(weight_of(terms))),
        )

    async def create(self, session_id: str, terms: Terms) -> bool:
        """Returns False if there is a session with that id already."""
        tenant = await self.tenants.get(terms.tenant)
        try:
            (await self.storage.room_of(tenant)).require()
        except QuotaReached as reached:
            raise TooMany(f"{reached} Delete sessions, or have it raised.") from None
        snapshot, most = self.first_snapshot(terms, tenant), tenant.settings.quotas.sessions
        sealed = self.sealer.seal(msgspec.json.encode(snapshot), session_id)
        if await self.store.create(session_id, terms.tenant, sealed, most):
            await self.storage.record(
                tenant.name, session_id, "sent", 0, snapshot.journal.sent.size
            )
            await self._require_tenant(session_id, tenant.name)
            return True
        if await self.store.owner(session_id):
            return False
        raise TooMany(f"The tenant's quota 'sessions' is {most:,}; delete one first.")

    async def delete(self, session_id: str) -> None:
        await self.store.delete(session_id)
        self.storage.forget_all()
        with self.seats.hold(session_id) as seat:
            seat.heard = math.inf  # Work that is under way may put its copy back.
            if not seat.lock.locked():
                self.seats.take(seat)
            seat.announce()

    async def delete_tenant(self, name: str) -> None:
        for session_id in set(await self.tenants.delete(name)) & self.seats.keys():
            await self.delete(session_id)

    async def terms(self, session_id: str) -> Terms:
        """The session's terms as they are in force today."""
        terms = await self.read(session_id, lambda session: session.terms, heard=True)
        return terms_in_force(terms, self.chat_grants)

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
                return await self._look(session, seat, look) if slow else look(session)

    async def show(
        self,
        session_id: str,
        look: Callable[[Session], T],
        is_quick: Callable[[Session], bool] = lambda session: False,
    ) -> T:
        """Look at a session with its drafts drawn. Unless `is_quick`, that is done in a thread."""
        with self.seats.hold(session_id) as seat:
            async with seat.lock:
                session = await self._current(session_id, seat, ask=False)
                if session.view.has_undrawn_drafts:
                    self.seats.take(seat)
                    await self._work(session, session.view.settle)
                    self._keep(seat, session)
                return look(session) if is_quick(session) else await self._look(session, seat, look)

    async def use(self, session_id: str, work: Callable[[Session], T]) -> T:
        """Run `work` alone on a session, and commit what it changed. It may be run again."""
        with self.seats.hold(session_id) as seat:
            async with seat.lock:
                while True:
                    session = await self._current(session_id, seat, ask=True)
                    tenant = await self.tenants.get(session.terms.tenant)
                    session.storage = await self.storage.room_of(tenant)
                    try:
                        return await self._change(session, seat, work)
                    except Conflict:
                        continue

    async def _require_tenant(self, session_id: str, name: str) -> None:
        """Take a new session back if its tenant's deletion may have passed it by."""
        with suppress(NotFound):
            if not (await self.tenants.get(name, fresh=True)).record.is_being_deleted:
                return
        await self.store.delete(session_id)
        raise NotFound(f"There is no tenant {name!r}.")

    async def _current(self, session_id: str, seat: Seat, *, ask: bool) -> Session:
        while True:
            session = None if seat.is_suspect else seat.session
            try:
                if session is None or ask or seat.heard > session.view.revision:
                    session = await self._refresh(session_id, seat, session)
                tenant = await self.tenants.get(session.terms.tenant)
                if tenant.record.is_being_deleted:
                    raise NotFound
            except NotFound:
                self.seats.take(seat)
                raise NoSuchSession from None
            session.offered = tenant.kits
            in_force = terms_in_force(session.terms, self.chat_grants)
            grant = media_grant(session.terms, in_force, tenant)
            if grant == session.media_grant:
                return session
            try:
                await self._change(session, seat, partial(Session.apply, change=grant, faults=[]))
            except Conflict:
                continue

    async def _refresh(self, session_id: str, seat: Seat, session: Session | None) -> Session:
        if session is None:
            self.seats.take(seat)
            seat.is_suspect, seat.heard = False, 0
        stored = await self.store.load(session_id, session.view.revision if session else None)
        if stored is None:
            raise NotFound
        if session and stored.snapshot is None and not stored.journal:
            return session
        self.seats.take(seat)
        caught_up = await self._replay(session_id, stored, session)
        self._keep(seat, caught_up)
        if session:
            seat.announce()
        return caught_up

    async def _replay(self, session_id: str, stored: Stored, session: Session | None) -> Session:
        tenant = session.terms.tenant if session else await self.store.owner(session_id)
        if tenant is None:
            raise NotFound
        run, sealed = partial(self.scheduler.run, tenant), [stored.snapshot, *stored.journal]

        def unseal() -> list[tuple[bytes, int]]:
            texts = (self.sealer.open(one, session_id) if one else b"" for one in sealed)
            return [(text, text_weight(text)) for text in texts]

        def decode() -> tuple[Snapshot | None, list[list[Change]]]:
            snapshot = msgspec.json.decode(head, type=Snapshot) if head else None
            return snapshot, [read_entry(text) for text, _ in journal]

        with self.memory.for_work(tenant, session_id) as reservation:
            reservation.resize(2 * sum(len(one or b"") for one in sealed))
            (head, weight), *journal = await run(unseal)
            reservation.resize(weight + sum(weight for _, weight in journal))
            snapshot, entries = await run(decode)
            today = (await self.tenants.get(tenant)).settings.limits(self._limits)
            records = [*(snapshot.surfaces if snapshot else ()), *(c for e in entries for c in e)]
            versions = set(kits_named(records))
            kits = {one: await self.tenants.versions.kit(tenant, one) for one in versions}
            if snapshot:
                # Formats before 3 did not count it.
                snapshot.journal.sent.earlier = snapshot.journal.sent.earlier or weight
                limits = snapshot.terms.limits.with_room_of(today)
                snapshot.terms = msgspec.structs.replace(snapshot.terms, limits=limits)
                session = await run(partial(Session, session_id, snapshot, kits, self.strings))
            assert session
            session.kits |= kits
            catch_up = partial(session.catch_up, entries, stored.revision if snapshot else None)
            await run(catch_up, partial(_reserve, reservation, session))
            await run(partial(session.count_entries, entries, [text for text, _ in journal]))
        return session

    async def _change(self, session: Session, seat: Seat, work: Callable[[Session], T]) -> T:
        # Until the commit is through, this copy may be ahead of the store.
        self.seats.take(seat)
        before = session.stored_bytes
        result, commit = await self._work(
            session, lambda: (work(session), self._to_commit(session))
        )
        if commit:
            await self.store.commit(commit)
            session.view.advance()
            seat.announce()
            if session.deliveries.is_waiting:
                self.on_waiting(session.id)
        self._keep(seat, session)
        for part, size in session.stored_bytes.items():
            await self.storage.record(session.terms.tenant, session.id, part, before[part], size)
        return result

    async def _work(self, session: Session, work: Callable[[], T]) -> T:
        """Run work in a thread, on a session that is out of the cache and may grow."""
        with self.memory.for_work(session.terms.tenant, session.id) as reservation:
            on_pause = partial(_reserve, reservation, session)
            return await self.scheduler.run(session.terms.tenant, work, on_pause)

    async def _look(self, session: Session, seat: Seat, look: Callable[[Session], T]) -> T:
        # Out of the cache, so that it counts against its tenant's share while it cannot be evicted.
        self.seats.take(seat)
        try:
            return await self._work(session, partial(look, session))
        finally:
            self.seats.put(seat, session)

    def _keep(self, seat: Seat, session: Session) -> None:
        self.seats.put(seat, session)
        self.memory.trim()
        if any(tree.questions for tree in session.view.trees.values()):
            self.on_questions(session.id)

    def _to_commit(self, session: Session) -> Commit | None:
        if not session.uncommitted:
            return None
        done, session.uncommitted = session.uncommitted, Uncommitted()
        seal, encode, tenant = self.sealer.seal, msgspec.json.encode, session.terms.tenant
        snapshot = session.compact()
        return Commit(
            session.id,
            tenant,
            session.view.revision + 1,
            seal(done.journal_entry(), session.id),
            seal(encode(snapshot), session.id) if snapshot else None,
            tuple(seal(event, session.id) for event in done.events),
            tuple(seal(audited, tenant) for audited in done.audit),
            session.deliveries.is_waiting if session.terms.connected else None,
        )


def _reserve(reservation: Reservation, session: Session, holding: int) -> None:
    reservation.resize(session.weight + holding)
