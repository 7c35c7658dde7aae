"""A tenant as it is stored, and as sessions use it."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from msgspec import Struct

from ..exceptions import NotFound
from ..protocol.diagnostics import quote
from ..protocol.values import Json
from ..render.compiled_catalog import CompiledCatalog
from .settings import TenantSettings

DEFAULT_TENANT = "default"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$"


class ApiKey(Struct):
    id: str
    hash: bytes
    created: str


class CatalogEntry(Struct):
    version: str
    from_folder: bool


class StoredVersion(Struct):
    """A version of a catalog that is in the store."""

    size: int
    check_at: float | None = None
    """Once it is retired, when to look for sessions that still use it."""


class TenantRecord(Struct):
    """A tenant's settings, keys and catalogs, as they are stored. Part of the stored format."""

    settings: dict[str, Json]
    keys: list[ApiKey] = []
    ever_had_key: bool = False
    catalogs: dict[str, CatalogEntry] = {}
    from_folder: bool = False
    ever_revoked_key: bool = False
    versions: dict[str, StoredVersion] = {}
    lists_all_versions: bool = False
    """False until those that format 1 stored have been added to `versions`."""
    is_being_deleted: bool = False
    """Its sessions count as ended, though removing them all may take minutes."""

    @property
    def retired_versions(self) -> set[str]:
        """The stored catalog versions that have been replaced or deleted."""
        return self.versions.keys() - {entry.version for entry in self.catalogs.values()}

    def keep_only(self, keys: list[ApiKey]) -> None:
        self.ever_revoked_key |= len(keys) < len(self.keys)
        self.keys = keys

    def issue_key(self, tenant: str) -> str:
        """Add an API key and return it. It names its tenant, so keys need no index."""
        key_id = secrets.token_hex(4)
        key = f"a2ui_{tenant}.{key_id}.{secrets.token_urlsafe(32)}"
        created = datetime.now(UTC).isoformat(timespec="seconds")
        self.keys.append(ApiKey(key_id, hash_key(key), created))
        self.ever_had_key = True
        return key

    def issue_first_key(self, tenant: str) -> str | None:
        return None if self.ever_had_key else self.issue_key(tenant)


@dataclass(frozen=True)
class Tenant:
    name: str
    record: TenantRecord
    settings: TenantSettings
    catalogs: Mapping[str, CompiledCatalog]
    """By every catalog id that an agent may name, the tenant's own first."""
    css: str

    @cached_property
    def agent_origins(self) -> tuple[str, ...]:
        """Its agent's own origin, from which media may load as if `*` covered it."""
        agent = self.settings.agent
        if agent is None or agent.url.host is None or agent.url.host.startswith("["):
            return ()
        return (f"{agent.url.scheme}://{agent.url.host}:{agent.url.port}",)

    @property
    def media_hosts(self) -> tuple[str, ...]:
        return self.settings.media_hosts + self.agent_origins

    def scrub(self, text: str) -> str:
        """Hide the agent's credentials in a text, since its errors may quote them."""
        for secret in self.settings.agent.secrets if self.settings.agent else ():
            text = text.replace(secret, "[hidden]")
        return text

    def accepts(self, key: str) -> bool:
        return any(hmac.compare_digest(known.hash, hash_key(key)) for known in self.record.keys)

    def offering(self, catalog_id: str | None) -> Mapping[str, CompiledCatalog]:
        """Return all its catalogs by id, or only the one that is named."""
        if catalog_id is None:
            return self.catalogs
        if catalog_id not in self.catalogs:
            raise NotFound(f"The tenant has no catalog {quote(catalog_id)}.")
        return {catalog_id: self.catalogs[catalog_id]}

    def summary(self) -> dict[str, Json]:
        """Describe the tenant for the API: its settings without secrets, keys and catalogs."""
        settings = self.settings.as_json()
        if settings["webhook"]:
            del settings["webhook"]["secret"]
        if agent := settings["agent"]:
            del agent["headers"], agent["apiKey"]
            agent["url"] = agent["url"].partition("?")[0]
        keys = [{"id": key.id, "created": key.created} for key in self.record.keys]
        return {"name": self.name, **settings, "keys": keys, "catalogs": list(self.record.catalogs)}


def hash_key(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def tenant_named_by(key: str) -> str:
    return key.removeprefix("a2ui_").partition(".")[0]
