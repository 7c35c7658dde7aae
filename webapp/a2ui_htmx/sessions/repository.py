"""Keeps live sessions in step with the store: nothing is seen until it is committed."""

import math
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..exceptions import NoSuchSession, NotFound, TooMany
from ..memory import MemoryBudget, Reservation
from ..protocol.limits import Limits, QuotaReached
from ..protocol.weight import text_weight, weight_of
from ..render.translations import Translations
from ..scheduler import Scheduler
from ..stores.base import Commit, Conflict, Store, Stored
from ..stores.cipher import Cipher
from ..tenants.repository import TenantRepository
from ..tenants.tenant import Tenant
from .cache import CacheEntry, SessionCache
from .compaction import JournalSize, Tally
from .config import ChatGrants, SessionConfig, config_in_force, media_grant
from .records import Change, Snapshot, catalog_versions_named
from .state import Session, Uncommitted, read_entry
from .storage_quota import StorageQuota

T = TypeVar("T")


class SessionRepository:
    def __init__(
        self,
        store: Store,
        cipher: Cipher,
        tenants: TenantRepository,
        strings: Translations,
        scheduler: Scheduler,
        memory_bytes: int,
        limits: Limits,
    ) -> None:
        self.store = store
        self.cipher = cipher
        self.tenants = tenants
        self.strings = strings
        self.scheduler = scheduler
        self.cache = SessionCache()
        self.memory = MemoryBudget(memory_bytes, self.cache)
        self.storage = StorageQuota(store)
        self._limits = limits
        self.chat_grants: ChatGrants | None = None
        self.on_waiting: Callable[[str], None] = lambda session_id: None
        """Told of each commit that leaves something to deliver to a connected agent."""
        self.on_questions: Callable[[str], None] = lambda session_id: None
        """Told whenever a session has calls to make to its agent's functions."""

    def first_snapshot(self, config: SessionConfig, tenant: Tenant) -> Snapshot:
        locale = (config.language or DEFAULT_LANGUAGE, config.timezone or DEFAULT_TIMEZONE)
        return Snapshot(
            config,
            secrets.token_bytes(16),
            locale,
            tenant_media_hosts=tenant.settings.media_hosts,
            agent_origins=tenant.agent_origins,
            journal=JournalSize(sent=Tally(weight_of(config))),
        )

    async def create(self, session_id: str, config: SessionConfig) -> bool:
        """Returns False if there is a session with that id already."""
        tenant = await self.tenants.get(config.tenant)
        try:
            (await self.storage.room_of(tenant)).require()
        except QuotaReached as reached:
            raise TooMany(f"{reached} Delete sessions, or have it raised.") from None
        snapshot, most = self.first_snapshot(config, tenant), tenant.settings.quotas.sessions
        encrypted = self.cipher.encrypt(msgspec.json.encode(snapshot), session_id)
        if await self.store.create(session_id, config.tenant, encrypted, most):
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
        with self.cache.hold(session_id) as cached:
            cached.heard = math.inf  # Work that is under way may put its copy back.
            if not cached.lock.locked():
                self.cache.take(cached)
            cached.announce()

    async def delete_tenant(self, name: str) -> None:
        for session_id in set(await self.tenants.delete(name)) & self.cache.keys():
            await self.delete(session_id)

    async def config(self, session_id: str) -> SessionConfig:
        """The session's terms as they are in force today."""
        config = await self.read(session_id, lambda session: session.config, heard=True)
        return config_in_force(config, self.chat_grants)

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
                return (
                    look(session) if is_quick(session) else await self._look(session, cached, look)
                )

    async def transact(self, session_id: str, work: Callable[[Session], T]) -> T:
        """Run `work` alone on a session, and commit what it changed. It may be run again."""
        with self.cache.hold(session_id) as cached:
            async with cached.lock:
                while True:
                    session = await self._current(session_id, cached, ask=True)
                    tenant = await self.tenants.get(session.config.tenant)
                    session.storage = await self.storage.room_of(tenant)
                    try:
                        return await self._change(session, cached, work)
                    except Conflict:
                        continue

    async def _require_tenant(self, session_id: str, name: str) -> None:
        """Take a new session back if its tenant's deletion may have passed it by."""
        with suppress(NotFound):
            if not (await self.tenants.get(name, fresh=True)).record.is_being_deleted:
                return
        await self.store.delete(session_id)
        raise NotFound(f"There is no tenant {name!r}.")

    async def _current(self, session_id: str, cached: CacheEntry, *, ask: bool) -> Session:
        while True:
            session = None if cached.is_suspect else cached.session
            try:
                if session is None or ask or cached.heard > session.view.revision:
                    session = await self._refresh(session_id, cached, session)
                tenant = await self.tenants.get(session.config.tenant)
                if tenant.record.is_being_deleted:
                    raise NotFound
            except NotFound:
                self.cache.take(cached)
                raise NoSuchSession from None
            session.offered = tenant.catalogs
            in_force = config_in_force(session.config, self.chat_grants)
            grant = media_grant(session.config, in_force, tenant)
            if grant == session.media_grant:
                return session
            try:
                await self._change(
                    session, cached, partial(Session.apply, change=grant, diagnostics=[])
                )
            except Conflict:
                continue

    async def _refresh(
        self, session_id: str, cached: CacheEntry, session: Session | None
    ) -> Session:
        if session is None:
            self.cache.take(cached)
            cached.is_suspect, cached.heard = False, 0
        stored = await self.store.load(session_id, session.view.revision if session else None)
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
        tenant = session.config.tenant if session else await self.store.owner(session_id)
        if tenant is None:
            raise NotFound
        run, encrypted = partial(self.scheduler.run, tenant), [stored.snapshot, *stored.journal]

        def decrypt() -> list[tuple[bytes, int]]:
            texts = (self.cipher.open(one, session_id) if one else b"" for one in encrypted)
            return [(text, text_weight(text)) for text in texts]

        def decode() -> tuple[Snapshot | None, list[list[Change]]]:
            snapshot = msgspec.json.decode(head, type=Snapshot) if head else None
            return snapshot, [read_entry(text) for text, _ in journal]

        with self.memory.for_work(tenant, session_id) as reservation:
            reservation.resize(2 * sum(len(one or b"") for one in encrypted))
            (head, weight), *journal = await run(decrypt)
            reservation.resize(weight + sum(weight for _, weight in journal))
            snapshot, entries = await run(decode)
            today = (await self.tenants.get(tenant)).settings.limits(self._limits)
            records = [*(snapshot.surfaces if snapshot else ()), *(c for e in entries for c in e)]
            versions = set(catalog_versions_named(records))
            catalogs = {one: await self.tenants.versions.compiled(tenant, one) for one in versions}
            if snapshot:
                # Formats before 3 did not count it.
                snapshot.journal.sent.earlier = snapshot.journal.sent.earlier or weight
                limits = snapshot.config.limits.with_room_of(today)
                snapshot.config = msgspec.structs.replace(snapshot.config, limits=limits)
                session = await run(partial(Session, session_id, snapshot, catalogs, self.strings))
            assert session
            session.catalogs |= catalogs
            catch_up = partial(session.catch_up, entries, stored.revision if snapshot else None)
            await run(catch_up, partial(_reserve, reservation, session))
            await run(partial(session.count_entries, entries, [text for text, _ in journal]))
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
            session.view.advance()
            cached.announce()
            if session.deliveries.is_waiting:
                self.on_waiting(session.id)
        self._keep(cached, session)
        for part, size in session.stored_bytes.items():
            await self.storage.record(session.config.tenant, session.id, part, before[part], size)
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

    def _keep(self, cached: CacheEntry, session: Session) -> None:
        self.cache.put(cached, session)
        self.memory.trim()
        if any(tree.pending_calls for tree in session.view.trees.values()):
            self.on_questions(session.id)

    def _to_commit(self, session: Session) -> Commit | None:
        if not session.uncommitted:
            return None
        done, session.uncommitted = session.uncommitted, Uncommitted()
        encrypt, encode, tenant = self.cipher.encrypt, msgspec.json.encode, session.config.tenant
        snapshot = session.compact()
        return Commit(
            session.id,
            tenant,
            session.view.revision + 1,
            encrypt(done.journal_entry(), session.id),
            encrypt(encode(snapshot), session.id) if snapshot else None,
            tuple(encrypt(event, session.id) for event in done.events),
            tuple(encrypt(audited, tenant) for audited in done.audit),
            session.deliveries.is_waiting if session.config.connected else None,
        )


def _reserve(reservation: Reservation, session: Session, holding: int) -> None:
    reservation.resize(session.weight + holding)
