"""What a store must do. It sees only sealed bytes."""

from dataclasses import dataclass
from typing import Protocol


class Conflict(Exception):
    """The session is no longer at the revision that a commit expected."""


class StoreUnavailable(Exception):
    """The store is down or full, and nothing was written."""


@dataclass(frozen=True, slots=True)
class Stored:
    revision: int
    snapshot: bytes
    journal: list[bytes]


@dataclass(frozen=True, slots=True)
class Commit:
    """Written whole or not at all."""

    session_id: str
    tenant: str
    revision: int
    """The revision that this commit makes."""
    entry: bytes
    is_snapshot: bool
    """Whether `entry` replaces the snapshot and the journal, instead of joining the journal."""
    events: list[bytes]
    audit: list[bytes]
    is_waiting: bool | None = None
    """Whether it has something to deliver; None for a session with no connected agent."""


class Store(Protocol):
    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int | None) -> bool:
        """Start a session at revision 0, unless the tenant already has `most`."""

    async def owner(self, session_id: str) -> str | None:
        """The tenant of a session."""

    async def load(self, session_id: str) -> Stored | None: ...

    async def commit(self, commit: Commit) -> None:
        """Raises `Conflict` unless the session is at the revision before."""

    async def delete(self, session_id: str) -> None:
        """Remove a session with its journal and events. Its audit entries stay."""

    async def delete_tenant(self, tenant: str, record_keys: list[str]) -> list[str]:
        """Remove its sessions, its audit trail and these records. Returns the sessions' ids."""

    async def events(self, session_id: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        """Ids count up from 1 in each session."""

    async def audit(
        self, tenant: str, session_id: str | None, after: int, limit: int
    ) -> list[tuple[int, bytes]]:
        """Ids count up from 1 in each tenant."""

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        """Take or renew the sole right to make a waiting session's deliveries."""

    async def unclaimed(self) -> list[str]:
        """The waiting sessions that no one holds."""

    async def read_record(self, key: str) -> bytes | None:
        """Records hold what belongs to no session."""

    async def record_keys(self, prefix: str) -> list[str]: ...

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        """Set or remove a record, if it still is `old`."""

    async def close(self) -> None: ...
