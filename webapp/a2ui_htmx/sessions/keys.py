"""The host application's API key. Only its hash is stored."""

import hashlib
import hmac
import secrets

from .store import Store

DEFAULT_TENANT = "default"

_RECORD = "first-api-key"


class ApiKeys:
    def __init__(self, store: Store, configured: str | None) -> None:
        self._store = store
        self._configured = configured

    async def make_first_key(self) -> str | None:
        """A new key, unless one is configured or was made before."""
        key = f"a2ui_{secrets.token_urlsafe(32)}"
        if self._configured or not await self._store.swap_record(_RECORD, None, _hash(key)):
            return None
        return key

    async def tenant_of(self, key: str) -> str | None:
        known = (
            _hash(self._configured) if self._configured else await self._store.read_record(_RECORD)
        )
        return DEFAULT_TENANT if known and hmac.compare_digest(known, _hash(key)) else None


def _hash(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
