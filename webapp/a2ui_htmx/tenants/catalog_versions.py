"""The stored versions of a tenant's catalogs. A surface keeps the one that it was created with."""

import asyncio
from collections import defaultdict
from functools import partial
from weakref import WeakValueDictionary

import msgspec

from ..exceptions import NotFound
from ..protocol.diagnostics import quote
from ..render.catalog_source import CatalogSource
from ..render.compiled_catalog import CompiledCatalog, built_in_catalogs, compile_catalog
from ..scheduler import Scheduler
from ..stores.base import Store
from ..stores.cipher import Cipher


class CatalogVersions:
    def __init__(self, store: Store, cipher: Cipher, scheduler: Scheduler) -> None:
        self._store, self._cipher, self._scheduler = store, cipher, scheduler
        self._catalogs = WeakValueDictionary[tuple[str, str], CompiledCatalog]()
        # Building takes much memory and has few checkpoints, so a tenant does one at a time.
        self._building: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def compiled(self, tenant: str, version: str) -> CompiledCatalog:
        for compiled in (*built_in_catalogs(), self._catalogs.get((tenant, version))):
            if compiled and compiled.version == version:
                return compiled
        if (encrypted := await self.read(tenant, version)) is None:
            raise NotFound(f"There is no tenant {quote(tenant)}.")
        plain = self._cipher.decrypt(encrypted, _key(tenant, version))
        return await self.build(tenant, msgspec.json.decode(plain, type=CatalogSource), version)

    async def build(self, tenant: str, source: CatalogSource, version: str) -> CompiledCatalog:
        """Compile a catalog, unless this version is in memory. Raises `CatalogError`."""
        async with self._building[tenant]:
            if (compiled := self._catalogs.get((tenant, version))) is None:
                work = partial(compile_catalog, source, version)
                compiled = self._catalogs[tenant, version] = await self._scheduler.run(tenant, work)
            return compiled

    def encrypt(self, tenant: str, version: str, source: CatalogSource) -> bytes:
        return self._cipher.encrypt(msgspec.json.encode(source), _key(tenant, version))

    async def stored(self, tenant: str) -> list[str]:
        keys = await self._store.record_keys(prefix := _key(tenant, ""))
        return [key.removeprefix(prefix) for key in keys]

    async def read(self, tenant: str, version: str) -> bytes | None:
        return await self._store.read_record(_key(tenant, version))

    async def write(self, tenant: str, version: str, encrypted: bytes) -> None:
        await self._store.swap_record(_key(tenant, version), None, encrypted)

    async def remove(self, tenant: str, version: str) -> bytes | None:
        """Delete a version, and return what was stored."""
        encrypted = await self.read(tenant, version)
        await self._store.swap_record(_key(tenant, version), encrypted, None)
        return encrypted

    async def unused(self, tenant: str, versions: set[str]) -> set[str]:
        """Find which of these versions no stored session names. This reads every session."""

        def named(session_id: str, records: list[bytes]) -> set[str]:
            texts = (self._cipher.decrypt(record, session_id) for record in records)
            return {one for text in texts for one in versions if one.encode() in text}

        for session_id in await self._store.sessions_of(tenant):
            if versions and (stored := await self._store.load(session_id)):
                records = [*filter(None, [stored.snapshot]), *stored.journal]
                found = await self._scheduler.run(tenant, partial(named, session_id, records))
                versions = versions - found
        return versions


def _key(tenant: str, version: str) -> str:
    return f"catalog/{tenant}/{version}"
