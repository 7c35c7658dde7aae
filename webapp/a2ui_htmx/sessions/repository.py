"""Loads, caches and commits sessions. No change is seen until the store has it."""

import asyncio
import math
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..exceptions import NoSuchSession, NotFound, TooMany
from ..memory import MemoryBudget, Reservation
from ..protocol.limits import QuotaReached
from ..protocol.weight import text_weight, weight_of
from ..render.partial_context import RenderSettings
from ..settings import Settings
from ..storage import Storage
from ..stores.base import Commit, Conflict, Stored
from ..stores.migrations import upgrade_session
from ..tenants.tenant import Tenant
from .cache import CacheEntry, SessionCache
from .compaction import JournalSize, Tally
from .config import SessionConfig
from .grants import ChatGrants, config_in_force, media_grant
from .journal import Uncommitted, read_entry
from .records import Change, Snapshot, catalog_versions_named
from .state import Session
from .storage_quota import StorageQuota

T = TypeVar("T")

Listener = Callable[[Session, bool], None]
"""Takes a session that has changed or been loaded, and whether by a commit of this worker's."""


class SessionRepository:
    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        render_settings: RenderSettings,
        chat_grants: ChatGrants | None,
    ) -> None:
        self.store = storage.store
        self.cipher = storage.cipher
        self.tenants = storage.tenants
        self.scheduler = storage.scheduler
        self.cache = SessionCache()
        self.memory = MemoryBudget(settings.memory_bytes, self.cache.evict_down_to)
        self.quota = StorageQuota(self.store)
        self.render_settings = render_settings
        self._limits = settings.limits
        self._chat_grants = chat_grants
        self._listeners: list[Listener] = []

    def subscribe(self, listener: Listener) -> None:
        self._listeners.append(listener)

    async def create(self, session_id: str, config: SessionConfig) -> bool:
        """Store a new session. Returns False if there is one with that id already."""
        tenant = await self.tenants.get(config.tenant)
        try:
            (await self.quota.room_of(tenant)).require()
        except QuotaReached as reached:
            raise TooMany(f"{reached} Delete sessions, or have it raised.") from None
        snapshot, most = first_snapshot(config, tenant), tenant.settings.quotas.sessions
        encrypted = self.cipher.encrypt(msgspec.json.encode(snapshot), session_id)
        if await self.store.create(session_id, config.tenant, encrypted, most):
            await self.quota.record(tenant.name, session_id, "sent", 0, snapshot.journal.sent.size)
            await self._require_tenant(session_id, tenant.name)
            return True
        if await self.store.owner(session_id):
            return False
        raise TooMany(f"The tenant's quota 'sessions' is {most:,}; delete one first.")

    async def delete(self, session_id: str) -> None:
        await self.store.delete(session_id)
        self.quota.forget_all()
        with self.cache.hold(session_id) as cached:
            cached.heard = math.inf  # Work that is under way may put its copy back.
            if not cached.lock.locked():
                self.cache.take(cached)
            cached.announce()

    async def config(self, session_id: str) -> SessionConfig:
        """The session's configuration, less the grants that have since been withdrawn."""
        config = await self.read(session_id, lambda session: session.config, heard=True)
        return config_in_force(config, self._chat_grants)

    async def config_and_tenant(self, session_id: str) -> tuple[SessionConfig, Tenant]:
        config = await self.config(session_id)
        return config, await self.tenants.get(config.tenant)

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
        with self.cache.hold(session_id) as cached:
            async with cached.lock:
                session = await self._current(session_id, cached, ask=not heard)
                return await self._look(session, cached, look) if slow else look(session)

    async def show(
        self,
        session_id: str,
        look: Callable[[Session], T],
        is_quick: Callable[[Session], bool] = lambda session: False,
    ) -> T:
        """Look at a session with its drafts drawn. Unless `is_quick`, that is done in a thread."""
        with self.cache.hold(session_id) as cached:
            async with cached.lock:
                session = await self._current(session_id, cached, ask=False)
                if session.view.has_undrawn_drafts:
                    self.cache.take(cached)
                    await self._work(session, session.view.settle)
                    self._keep(cached, session)
                if is_quick(session):
                    return look(session)
                return await self._look(session, cached, look)

    async def transact(self, session_id: str, work: Callable[[Session], T]) -> T:
        """Run `work` alone on a session, and commit what it changed. It may be run again."""
        with self.cache.hold(session_id) as cached:
            async with cached.lock:
                while True:
                    session = await self._current(session_id, cached, ask=True)
                    tenant = await self.tenants.get(session.config.tenant)
                    session.storage = await self.quota.room_of(tenant)
                    with suppress(Conflict):
                        return await self._change(session, cached, work)

    async def until(self, session_id: str, is_done: Callable[[Session], bool]) -> None:
        """Wait for a revision at which `is_done` holds."""
        with self.cache.hold(session_id) as cached:
            while True:
                moved = cached.moved
                if await self.read(session_id, is_done, heard=True):
                    return
                await moved.wait()

    async def until_quiet(self, session_id: str, seconds: float) -> None:
        """Wait until the session has not changed for that long."""
        with self.cache.hold(session_id) as cached, suppress(TimeoutError):
            while True:
                await asyncio.wait_for(cached.moved.wait(), seconds)

    async def _require_tenant(self, session_id: str, name: str) -> None:
        """Take a new session back if its tenant's deletion may have passed it by."""
        with suppress(NotFound):
            if not (await self.tenants.get(name, fresh=True)).record.is_being_deleted:
                return
        await self.store.delete(session_id)
        raise NotFound(f"There is no tenant {name!r}.")

    async def _current(self, session_id: str, cached: CacheEntry, *, ask: bool) -> Session:
        """The session as the store has it, with its tenant's catalogs and media hosts of today."""
        while True:
            session = None if cached.is_suspect else cached.session
            try:
                if session is None or ask or cached.heard > session.revision:
                    session = await self._refresh(session_id, cached, session)
                tenant = await self.tenants.get(session.config.tenant)
                if tenant.record.is_being_deleted:
                    raise NotFound
            except NotFound:
                self.cache.take(cached)
                raise NoSuchSession from None
            session.surfaces.offered = tenant.catalogs
            in_force = config_in_force(session.config, self._chat_grants)
            if (grant := media_grant(session.config, in_force, tenant)) == session.media_grant:
                return session
            with suppress(Conflict):
                await self._change(session, cached, partial(Session.apply, change=grant))

    async def _refresh(
        self, session_id: str, cached: CacheEntry, session: Session | None
    ) -> Session:
        if session is None:
            self.cache.take(cached)
            cached.is_suspect, cached.heard = False, 0
        stored = await self.store.load(session_id, session.revision if session else None)
        if stored is None:
            raise NotFound
        if session and stored.snapshot is None and not stored.journal:
            return session
        self.cache.take(cached)
        caught_up = await self._replay(session_id, stored, session)
        self._keep(cached, caught_up)
        if session:
            cached.announce()
        return caught_up

    async def _replay(self, session_id: str, stored: Stored, session: Session | None) -> Session:
        """Build a session from a stored snapshot and journal, or bring one up to date."""
        name = session.config.tenant if session else await self.store.owner(session_id)
        if name is None:
            raise NotFound
        tenant, run = await self.tenants.get(name), partial(self.scheduler.run, name)
        encrypted = [stored.snapshot or b"", *stored.journal]

        def decrypt() -> tuple[list[bytes], int]:
            texts = [one and self.cipher.decrypt(one, session_id) for one in encrypted]
            return texts, sum(map(text_weight, texts))

        def decode() -> tuple[Snapshot | None, list[list[tuple[Change, int]]]]:
            head, *journal = texts
            if head:
                head, journal = upgrade_session(head, journal, tenant.settings.agent is not None)
            snapshot = msgspec.json.decode(head, type=Snapshot) if head else None
            return snapshot, list(map(read_entry, journal))

        with self.memory.for_work(name, session_id) as reservation:
            reservation.resize(2 * sum(map(len, encrypted)))
            texts, weight = await run(decrypt)
            reservation.resize(weight)
            snapshot, entries = await run(decode)
            changes = [change for entry in entries for change, _ in entry]
            named = set(
                catalog_versions_named([*(snapshot.surfaces if snapshot else ()), *changes])
            )
            catalogs = {one: await self.tenants.versions.compiled(name, one) for one in named}
            if snapshot:
                limits = snapshot.config.limits.with_room_of(tenant.settings.limits(self._limits))
                snapshot.config = replace(snapshot.config, limits=limits)
                session = await run(
                    partial(Session, session_id, snapshot, catalogs, self.render_settings)
                )
            assert session
            session.surfaces.catalogs |= catalogs
            catch_up = partial(session.catch_up, entries, stored.revision if snapshot else None)
            await run(catch_up, partial(_reserve, reservation, session))
        return session

    async def _change(
        self, session: Session, cached: CacheEntry, work: Callable[[Session], T]
    ) -> T:
        # Until the commit is through, this copy may be ahead of the store.
        self.cache.take(cached)
        before = session.stored_bytes
        result, commit = await self._work(
            session, lambda: (work(session), self._to_commit(session))
        )
        if commit:
            await self.store.commit(commit)
            session.advance()
            cached.announce()
        self._keep(cached, session, is_own_commit=commit is not None)
        for part, size in session.stored_bytes.items():
            await self.quota.record(session.config.tenant, session.id, part, before[part], size)
        return result

    async def _work(self, session: Session, work: Callable[[], T]) -> T:
        """Run work in a thread, on a session that is out of the cache and may grow."""
        with self.memory.for_work(session.config.tenant, session.id) as reservation:
            on_pause = partial(_reserve, reservation, session)
            return await self.scheduler.run(session.config.tenant, work, on_pause)

    async def _look(self, session: Session, cached: CacheEntry, look: Callable[[Session], T]) -> T:
        # Out of the cache, so that it counts against its tenant's share while it cannot be evicted.
        self.cache.take(cached)
        try:
            return await self._work(session, partial(look, session))
        finally:
            self.cache.put(cached, session)

    def _keep(self, cached: CacheEntry, session: Session, *, is_own_commit: bool = False) -> None:
        self.cache.put(cached, session)
        self.memory.trim()
        for listener in self._listeners:
            listener(session, is_own_commit)

    def _to_commit(self, session: Session) -> Commit | None:
        if not session.uncommitted.changes:
            return None
        done, session.uncommitted = session.uncommitted, Uncommitted()
        encrypt, tenant = self.cipher.encrypt, session.config.tenant
        snapshot = session.compact()
        return Commit(
            session.id,
            tenant,
            session.revision + 1,
            encrypt(done.journal_entry(), session.id),
            encrypt(msgspec.json.encode(snapshot), session.id) if snapshot else None,
            tuple(encrypt(event, session.id) for event in done.events),
            tuple(encrypt(audited, tenant) for audited in done.audit),
            session.deliveries.is_waiting if session.config.connected else None,
        )


def first_snapshot(config: SessionConfig, tenant: Tenant) -> Snapshot:
    return Snapshot(
        config=config,
        salt=secrets.token_bytes(16),
        locale=(config.locale or DEFAULT_LANGUAGE, config.timezone or DEFAULT_TIMEZONE),
        media=media_grant(config, config, tenant),
        journal=JournalSize(sent=Tally(weight_of(config))),
    )


def _reserve(reservation: Reservation, session: Session, holding: int) -> None:
    reservation.resize(session.weight + holding)
