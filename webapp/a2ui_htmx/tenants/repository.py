"""Reads and changes tenants. They live in the store, so that every process sees the same."""

import logging
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import msgspec

from ..exceptions import BadSettings, CatalogError, NotAllowed, NotFound
from ..protocol.diagnostics import quote
from ..render.catalog_source import CatalogSource
from ..render.compiled_catalog import CompiledCatalog, built_in_catalogs, by_catalog_id
from ..render.themes import declarations
from ..scheduler import QUICK_BYTES, Scheduler
from ..stores.base import Store
from ..stores.cipher import Cipher
from .catalog_versions import CatalogVersions
from .settings import TenantSettings
from .tenant import (
    DEFAULT_TENANT,
    NAME_PATTERN,
    CatalogEntry,
    StoredVersion,
    Tenant,
    TenantRecord,
    tenant_named_by,
)

T = TypeVar("T")

FRESH_SECONDS = 1
"""How long another process's change to a tenant can go unseen."""

logger = logging.getLogger(__name__)


class TenantRepository:
    def __init__(self, store: Store, cipher: Cipher, scheduler: Scheduler) -> None:
        self.versions = CatalogVersions(store, cipher, scheduler)
        self._store = store
        self._cipher = cipher
        self._scheduler = scheduler
        self._cache: dict[str, tuple[float, bytes, Tenant]] = {}
        """By name: when a tenant was read, its record as stored, and the tenant."""

    async def names(self) -> list[str]:
        return [key.removeprefix("tenant/") for key in await self._store.record_keys("tenant/")]

    async def get(self, name: str, *, fresh: bool = False) -> Tenant:
        read_at, cached, tenant = self._cache.get(name, (0, b"", None))
        if tenant and not fresh and time.monotonic() - read_at < FRESH_SECONDS:
            return tenant
        encrypted = await self._store.read_record(f"tenant/{name}")
        if encrypted is None:
            self._cache.pop(name, None)
            raise NotFound(f"There is no tenant {quote(name)}.")
        if tenant is None or encrypted != cached:
            tenant = await self._assemble(name, self._open_record(name, encrypted))
        self._cache[name] = (time.monotonic(), encrypted, tenant)
        return tenant

    async def authenticate(self, key: str) -> Tenant | None:
        try:
            tenant = await self.get(tenant_named_by(key), fresh=True)
        except NotFound:
            return None
        return tenant if tenant.accepts(key) else None

    async def change(
        self, name: str, edit: Callable[[TenantRecord], T], *, create: bool = False
    ) -> T:
        """Change a tenant's record in place with `edit`, again if another writer came first."""
        if create and not re.fullmatch(NAME_PATTERN, name):
            raise BadSettings(f"{quote(name)} cannot name a tenant; use letters, digits, - and _.")
        key = f"tenant/{name}"
        while True:
            old = await self._store.read_record(key)
            if old is None and not create:
                raise NotFound(f"There is no tenant {quote(name)}.")
            record = TenantRecord({}) if old is None else self._open_record(name, old)
            if record.is_being_deleted and edit is not _end_access:
                raise NotAllowed(f"{quote(name)} is being deleted; delete it again to finish.")
            result = edit(record)
            new = self._cipher.encrypt(msgspec.json.encode(record), key)
            if await self._store.swap_record(key, old, new):
                await self.get(name, fresh=True)
                return result

    async def put(self, name: str, settings: TenantSettings) -> str | None:
        """Replace a tenant's settings. Returns its first API key, if it has had none."""

        def replace(record: TenantRecord) -> str | None:
            if record.from_folder:
                raise NotAllowed(f"The settings of {quote(name)} come from its tenant.json.")
            record.settings = settings.as_json()
            return record.issue_first_key(name)

        return await self.change(name, replace, create=True)

    async def issue_key(self, name: str, *, revoke_others: bool) -> str:
        def issue(record: TenantRecord) -> str:
            if revoke_others:
                record.keep_only([])
            return record.issue_key(name)

        return await self.change(name, issue)

    async def revoke_key(self, name: str, key_id: str) -> None:
        def revoke(record: TenantRecord) -> None:
            if all(key.id != key_id for key in record.keys):
                raise NotFound(f"The tenant has no key {quote(key_id)}.")
            record.keep_only([key for key in record.keys if key.id != key_id])

        await self.change(name, revoke)

    async def add_catalog(self, name: str, source: CatalogSource) -> CompiledCatalog:
        """Add or replace a catalog. A bad one raises `CatalogError`, and the old one stays."""
        version = source.version
        compiled = await self.versions.build(name, source, version)
        tenant = await self.get(name, fresh=True)
        encrypted = self.versions.encrypt(name, version, source)

        def count(record: TenantRecord) -> None:
            record.versions[version] = StoredVersion(len(encrypted))
            if not source.from_folder:
                _check_upload(record, tenant, compiled)

        def register(record: TenantRecord) -> None:
            count(record)
            record.catalogs[compiled.catalog.id] = CatalogEntry(version, source.from_folder)

        # Counted before it is stored, so that no failure leaves a version that is never deleted.
        await self.change(name, count)
        await self.versions.write(name, version, encrypted)
        await self.change(name, register)
        return compiled

    async def remove_catalog(self, name: str, catalog_id: str) -> None:
        def remove(record: TenantRecord) -> None:
            if catalog_id not in record.catalogs:
                raise NotFound(f"The tenant has no catalog {quote(catalog_id)}.")
            if record.catalogs.pop(catalog_id).from_folder:
                raise NotAllowed("That catalog comes from the operator's folder.")

        await self.change(name, remove)

    async def delete(self, name: str) -> list[str]:
        """Remove a tenant and all that it has. Returns the ids of its sessions."""
        if name == DEFAULT_TENANT:
            raise NotAllowed("The default tenant cannot be deleted.")
        # Its keys go first and its record last, so that a crash leaves nothing to a namesake.
        await self.change(name, _end_access)
        sessions = await self._store.sessions_of(name)
        for session_id in sessions:
            await self._store.delete(session_id)
        await self._store.delete_audit(name)
        for version in await self.versions.stored(name):
            await self.versions.remove(name, version)
        key = f"tenant/{name}"
        await self._store.swap_record(key, await self._store.read_record(key), None)
        self._cache.pop(name, None)
        return sessions

    def _open_record(self, name: str, encrypted: bytes) -> TenantRecord:
        plain = self._cipher.decrypt(encrypted, f"tenant/{name}")
        return msgspec.json.decode(plain, type=TenantRecord)

    async def _assemble(self, name: str, record: TenantRecord) -> Tenant:
        text = msgspec.json.encode(record.settings)
        read = partial(TenantSettings.read, text)
        settings = await self._scheduler.run_if_large(name, read, len(text) > QUICK_BYTES)
        own = []
        for entry in record.catalogs.values():
            try:
                own.append(await self.versions.compiled(name, entry.version))
            except CatalogError as error:
                # Its functions.py may import what has since gone. It must stay replaceable.
                logger.error("A catalog of the tenant %r no longer loads: %s", name, error)
        css = f":root{{{declarations(settings.theme)}}}" if settings.theme else ""
        return Tenant(name, record, settings, by_catalog_id(*own), css)


def _end_access(record: TenantRecord) -> None:
    record.keep_only([])
    record.is_being_deleted = True


def _check_upload(record: TenantRecord, tenant: Tenant, compiled: CompiledCatalog) -> None:
    old, quotas = record.catalogs.get(compiled.catalog.id), tenant.settings.quotas
    if old and old.from_folder:
        raise NotAllowed("A catalog with that id comes from the operator's folder.")
    if old is None and len(record.catalogs) >= quotas.catalogs:
        raise NotAllowed(f"The tenant's quota 'catalogs' is {quotas.catalogs}.")
    if sum(one.size for one in record.versions.values()) > (most := quotas.catalog_bytes):
        raise NotAllowed(
            f"The tenant's quota 'catalogBytes' is {most:,}. It counts each replaced or deleted "
            "version for ten minutes, and for as long as a session uses it."
        )
    for catalog_id in compiled.ids:
        other = tenant.catalogs.get(catalog_id)
        is_built_in = any(other is one for one in built_in_catalogs())
        if other and not is_built_in and other.catalog.id != compiled.catalog.id:
            raise NotAllowed(f"{quote(catalog_id)} already names {quote(other.catalog.id)}.")
