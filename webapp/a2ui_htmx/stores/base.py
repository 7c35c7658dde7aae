"""The interface of a store, which sees only encrypted bytes."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, get_args

FORMAT_VERSION = 4
"""Of all that is stored: the stores' own layouts, and the records that are sealed into them."""


SessionPart: TypeAlias = Literal["sent", "drafts", "files"]
SESSION_PARTS: tuple[SessionPart, ...] = get_args(SessionPart)


class Conflict(Exception):
    """The session is no longer at the revision that a commit expected."""


@dataclass(frozen=True, slots=True)
class Stored:
    revision: int
    snapshot: bytes | None
    """None when `journal` follows on from the revision that the caller has."""
    journal: list[bytes]


@dataclass(frozen=True, slots=True)
class Commit:
    """Written whole or not at all, apart from the snapshot, which a failure may leave out."""

    session_id: str
    tenant: str
    revision: int
    """The revision that this commit makes."""
    entry: bytes
    snapshot: bytes | None = None
    """The state at this revision. The journal before the previous snapshot can then go."""
    events: tuple[bytes, ...] = ()
    audit: tuple[bytes, ...] = ()
    is_waiting: bool | None = None
    """Whether it has something to deliver; None for a session with no connected agent."""


@dataclass(frozen=True, slots=True)
class Moved:
    """A session has moved to a revision, or with None is gone."""

    session_id: str
    revision: int | None


@dataclass(frozen=True, slots=True)
class Page:
    """The entries after an id: at most `count`, ending with the one that reaches `size` bytes."""

    after: int
    count: int
    size: int


@dataclass(frozen=True, slots=True)
class Usage:
    """A tenant's bytes in the store. The store counts `audit`, and is told the others."""

    sent: int = 0
    drafts: int = 0
    files: int = 0
    audit: int = 0


class Store(Protocol):
    async def open(self) -> None:
        """Raises `StoreUnavailable` for data of a newer format."""

    async def close(self) -> None: ...

    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int) -> bool:
        """Start a session at revision 0, unless it exists or the tenant already has `most`."""

    async def owner(self, session_id: str) -> str | None:
        """The tenant of a session."""

    async def load(self, session_id: str, have: int | None = None) -> Stored | None:
        """What follows the revision `have`, if the journal reaches back to it; else all."""

    async def commit(self, commit: Commit) -> None:
        """Raises `Conflict` unless the session is at the revision before."""

    def moves(self) -> AsyncIterator[Moved | None]:
        """What other workers commit. It yields None first, once it is sure to miss nothing more."""

    async def delete(self, session_id: str) -> None:
        """Remove a session with its journal, events and files. Its audit entries stay."""

    async def sessions_of(self, tenant: str, idle_since: float | None = None) -> list[str]:
        """All of them, or those that have not changed since that time. The stalest come first."""

    async def delete_audit(self, tenant: str) -> None: ...

    async def events(self, session_id: str, page: Page) -> list[tuple[int, bytes]]:
        """Ids count up from 1 in each session."""

    async def audit(
        self, tenant: str, session_id: str | None, page: Page
    ) -> list[tuple[int, bytes]]:
        """Ids count up from 1 in each tenant."""

    async def usage(self, tenant: str) -> Usage: ...

    async def set_size(self, tenant: str, session_id: str, part: SessionPart, size: int) -> None:
        """Record what a part of a session adds to its tenant's usage, until it is deleted."""

    async def put_file(
        self, session_id: str, file_id: str, content: bytes, most: int
    ) -> int | None:
        """Returns the size of all its files; None if that would pass `most`, or it is gone."""

    async def read_file(self, session_id: str, file_id: str) -> bytes | None: ...

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        """Take or renew the sole right to make a waiting session's deliveries."""

    async def unclaimed(self) -> list[str]:
        """The waiting sessions that no one holds."""

    async def read_record(self, key: str) -> bytes | None:
        """Records hold what belongs to no session."""

    async def record_keys(self, prefix: str) -> list[str]: ...

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        """Set or remove a record, if it still is `old`."""
