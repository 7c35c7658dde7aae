"""The interface of a store, which sees only encrypted bytes."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, get_args

FORMAT_VERSION = 4
"""The version of all that is stored: each store's layout, and the encrypted records in it."""

SessionPart: TypeAlias = Literal["sent", "drafts", "files"]
SESSION_PARTS: tuple[SessionPart, ...] = get_args(SessionPart)


class Conflict(Exception):
    """The session is no longer at the revision that a commit expected."""


@dataclass(frozen=True, slots=True)
class Stored:
    """A session as it is loaded: a snapshot, and the journal entries from there to `revision`."""

    revision: int
    snapshot: bytes | None
    """None when `journal` follows on from the revision that the caller has."""
    journal: list[bytes]


@dataclass(frozen=True, slots=True)
class Commit:
    """One change to a session. It is atomic, except that a failure may leave out the snapshot."""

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
    """A notice that a session has a new revision or, with None, was deleted."""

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
        """Connect and prepare the store. Raises `StoreUnavailable` for data of a newer format."""

    async def close(self) -> None: ...

    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int) -> bool:
        """Start a session at revision 0, unless it exists or the tenant already has `most`."""

    async def owner(self, session_id: str) -> str | None:
        """The tenant of a session."""

    async def load(self, session_id: str, have: int | None = None) -> Stored | None:
        """Load a session: only the entries after revision `have`, if the journal has them all."""

    async def commit(self, commit: Commit) -> None:
        """Write a commit. Raises `Conflict` unless the session is at the revision before."""

    def moves(self) -> AsyncIterator[Moved | None]:
        """Follow other workers' commits. Yields None first, once it can miss nothing more."""

    async def delete(self, session_id: str) -> None:
        """Remove a session with its journal, events and files. Its audit entries stay."""

    async def sessions_of(self, tenant: str, idle_since: float | None = None) -> list[str]:
        """List a tenant's sessions, stalest first: all, or those unchanged since `idle_since`."""

    async def delete_audit(self, tenant: str) -> None: ...

    async def events(self, session_id: str, page: Page) -> list[tuple[int, bytes]]:
        """Read a session's events with their ids, which count up from 1 in each session."""

    async def audit(
        self, tenant: str, session_id: str | None, page: Page
    ) -> list[tuple[int, bytes]]:
        """Read a tenant's audit entries, or one session's. Ids count up from 1 in each tenant."""

    async def usage(self, tenant: str) -> Usage: ...

    async def set_size(self, tenant: str, session_id: str, part: SessionPart, size: int) -> None:
        """Record what a part of a session adds to its tenant's usage, until it is deleted."""

    async def put_file(
        self, session_id: str, file_id: str, content: bytes, most: int
    ) -> int | None:
        """Store a file. Returns the session's total; None if that passes `most` or it is gone."""

    async def read_file(self, session_id: str, file_id: str) -> bytes | None: ...

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        """Take or renew the sole right to make a waiting session's deliveries."""

    async def unclaimed(self) -> list[str]:
        """List the sessions that have something to deliver, and that no worker has claimed."""

    async def read_record(self, key: str) -> bytes | None:
        """Read a record: a value that belongs to no session, such as a tenant or a catalog."""

    async def record_keys(self, prefix: str) -> list[str]: ...

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        """Set or remove a record, if it still is `old`."""
