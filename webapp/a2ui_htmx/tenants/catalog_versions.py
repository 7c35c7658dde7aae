"""The stored versions of a tenant's catalogs. A surface keeps the one that it was created with."""

import asyncio
from collections import defaultdict
from functools import partial
from weakref import WeakValueDictionary

import msgspec

from ..protocol.faults import quote
from ..render.bundle import Bundle
from ..render.kit import Kit, build_kit, built_in_kits
from ..scheduler import Scheduler
from ..stores.base import Store
from ..stores.sealing import Sealer
from .models import NotFound


class CatalogVersions:
    def __init__(self, store: Store, sealer: Sealer, scheduler: Scheduler) -> None:
        self._store, self._sealer, self._scheduler = store, sealer, scheduler
        self._kits: WeakValueDictionary[tuple[str, str], Kit] = WeakValueDictionary()
        # Building takes much memory and has few checkpoints, so a tenant does one at a time.
        self._building: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def kit(self, tenant: str, version: str) -> Kit:
        for kit in (*built_in_kits(), self._kits.get((tenant, version))):
            if kit and kit.version == version:
                return kit
        if (sealed := await self.read(tenant, version)) is None:
            raise NotFound(f"There is no tenant {quote(tenant)}.")
        plain = self._sealer.open(sealed, _key(tenant, version))
        return await self.build(tenant, msgspec.json.decode(plain, type=Bundle), version)

    async def build(self, tenant: str, bundle: Bundle, version: str) -> Kit:
        """Raises `CatalogError`."""
        async with self._building[tenant]:
            if (kit := self._kits.get((tenant, version))) is None:
                kit = await self._scheduler.run(tenant, partial(build_kit, bundle, version))
                self._kits[tenant, version] = kit
            return kit

    def seal(self, tenant: str, version: str, bundle: Bundle) -> bytes:
        return self._sealer.seal(msgspec.json.encode(bundle), _key(tenant, version))

    async def stored(self, tenant: str) -> list[str]:
        keys = await self._store.record_keys(prefix := _key(tenant, ""))
        return [key.removeprefix(prefix) for key in keys]

    async def read(self, tenant: str, version: str) -> bytes | None:
        return await self._store.read_record(_key(tenant, version))

    async def write(self, tenant: str, version: str, sealed: bytes) -> None:
        await self._store.swap_record(_key(tenant, version), None, sealed)

    async def remove(self, tenant: str, version: str) -> bytes | None:
        """Returns what was stored."""
        sealed = await self.read(tenant, version)
        await self._store.swap_record(_key(tenant, version), sealed, None)
        return sealed

    async def unused(self, tenant: str, versions: set[str]) -> set[str]:
        """Those of these versions that no stored session names."""

        def named(session_id: str, records: list[bytes]) -> set[str]:
            texts = (self._sealer.open(record, session_id) for record in records)
            return {one for text in texts for one in versions if one.encode() in text}

        for session_id in await self._store.sessions_of(tenant):
            if versions and (stored := await self._store.load(session_id)):
                records = [*filter(None, [stored.snapshot]), *stored.journal]
                found = await self._scheduler.run(tenant, partial(named, session_id, records))
                versions = versions - found
        return versions


def _key(tenant: str, version: str) -> str:
    return f"catalog/{tenant}/{version}"
