"""Holds each tenant to its quota `storageBytes`.

Drafts and files each have a quota of that size to themselves. If they shared one with what an
agent sends, it could tell from its refusals how much has been typed.
"""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field

from ..exceptions import StoreUnavailable
from ..protocol.limits import QuotaReached
from ..stores.base import SessionPart, Store, Usage
from ..tenants.tenant import Tenant

_FRESH_SECONDS = 1
# Sizes are rounded down to this, so that few commits have to record one.
_STEP_BYTES = 16 * 1024


@dataclass(frozen=True, slots=True)
class StorageRoom:
    """How a tenant stands with its quota. The default has room for anything."""

    quota: int = sys.maxsize
    usage: Usage = field(default_factory=Usage)

    @property
    def is_full(self) -> bool:
        return self.usage.sent + self.usage.audit >= self.quota

    @property
    def is_full_of_drafts(self) -> bool:
        return self.usage.drafts >= self.quota

    def require(self) -> None:
        """Raise `QuotaReached` unless more may be sent, by an agent or to one."""
        if self.is_full:
            raise self._reached()

    def require_small(self, size: int) -> None:
        """Raise `QuotaReached` unless a session's drafts are too small to count."""
        if size >= _STEP_BYTES:
            raise self._reached()

    def require_for_files(self) -> None:
        if self.usage.files >= self.quota:
            raise self._reached()

    def _reached(self) -> QuotaReached:
        return QuotaReached("storageBytes", self.quota, "The tenant has stored too much")


class StorageQuota:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._usage: dict[str, tuple[float, Usage]] = {}

    async def room_of(self, tenant: Tenant) -> StorageRoom:
        """How a tenant stands with its quota. What other workers store shows within a second."""
        read_at, usage = self._usage.get(tenant.name, (0, None))
        if usage is None or time.monotonic() - read_at > _FRESH_SECONDS:
            usage = await self._store.usage(tenant.name)
            self._usage[tenant.name] = (time.monotonic(), usage)
        return StorageRoom(tenant.settings.quotas.storage_bytes, usage)

    async def record(
        self, tenant: str, session_id: str, part: SessionPart, before: int, after: int
    ) -> None:
        """Record that a part of a session has changed its size."""
        if before // _STEP_BYTES != after // _STEP_BYTES:
            # The change itself is stored, so this must not fail it. A later step makes up for it.
            with suppress(StoreUnavailable):
                await self._store.set_size(tenant, session_id, part, after - after % _STEP_BYTES)
            self._usage.pop(tenant, None)

    def forget_all(self) -> None:
        """Read each tenant's usage again when it is next needed."""
        self._usage.clear()
