"""The embedded store. A commit takes microseconds, so it runs on the event loop."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .base import FORMAT_VERSION, Commit, Conflict, Moved, Page, Stored, StoreUnavailable

_POLL_SECONDS = 0.01
_DELETED_AT_ONCE = 2 * 1024 * 1024
_ENDINGS_KEPT_NS = 60 * 10**9

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, revision INTEGER NOT NULL, changed REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS sessions_by_tenant ON sessions (tenant);
CREATE TABLE IF NOT EXISTS snapshots (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    revision INTEGER NOT NULL, snapshot BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS journal (
    position INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    revision INTEGER NOT NULL, entry BLOB NOT NULL, UNIQUE (session, revision)
);
CREATE TABLE IF NOT EXISTS endings (position INTEGER PRIMARY KEY, session TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS events (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id INTEGER NOT NULL, event BLOB NOT NULL, PRIMARY KEY (session, id)
);
CREATE TABLE IF NOT EXISTS files (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (session, id)
);
CREATE TABLE IF NOT EXISTS waiting (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    holder TEXT NOT NULL DEFAULT '', held_until REAL NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS audit (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, session TEXT NOT NULL, entry BLOB NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX IF NOT EXISTS audit_by_session ON audit (session, id);
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value BLOB NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# Other workers follow the journal and the endings by a position that only ever grows.
_LAST_POSITION = """max(coalesce((SELECT max(position) FROM journal), 0),
                        coalesce((SELECT max(position) FROM endings), 0))"""
_NEXT_POSITION = f"max(?, {_LAST_POSITION} + 1)"


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def open(self) -> None:
        self._path.touch(mode=0o600)
        # Only one thread uses it at a time, though not always the one that opened it.
        self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        ((version,),) = self._rows("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise StoreUnavailable(f"{self._path} was written by a newer release of a2ui-htmx.")
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON;"
        )
        if version < FORMAT_VERSION:
            self._db.executescript(_SCHEMA)

    async def close(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int) -> bool:
        with self._transaction() as db:
            if self._rows("SELECT count(*) FROM sessions WHERE tenant = ?", tenant)[0][0] >= most:
                return False
            insert = "INSERT OR IGNORE INTO sessions VALUES (?, ?, 0, ?)"
            if not db.execute(insert, (session_id, tenant, time.time())).rowcount:
                return False
            db.execute("INSERT INTO snapshots VALUES (?, 0, ?)", (session_id, snapshot))
            return True

    async def owner(self, session_id: str) -> str | None:
        rows = self._rows("SELECT tenant FROM sessions WHERE id = ?", session_id)
        return rows[0][0] if rows else None

    async def load(self, session_id: str, have: int | None = None) -> Stored | None:
        head = "SELECT revision FROM sessions WHERE id = ?"
        if have is not None and self._rows(head, session_id) == [(have,)]:
            return Stored(have, None, [])
        with self._transaction("DEFERRED"):
            for (revision,) in self._rows(head, session_id):
                if (
                    have is not None
                    and len(newer := self._after(session_id, have)) == revision - have
                ):
                    return Stored(revision, None, newer)
                query = "SELECT revision, snapshot FROM snapshots WHERE session = ?"
                ((base, snapshot),) = self._rows(query, session_id)
                return Stored(revision, snapshot, self._after(session_id, base))
        return None

    async def commit(self, commit: Commit) -> None:
        session, revision = commit.session_id, commit.revision
        with self._transaction() as db:
            move = "UPDATE sessions SET revision = ?, changed = ? WHERE id = ? AND revision = ?"
            if not db.execute(move, (revision, time.time(), session, revision - 1)).rowcount:
                raise Conflict
            db.execute(
                f"INSERT INTO journal VALUES ({_NEXT_POSITION}, ?, ?, ?)",
                (time.time_ns(), session, revision, commit.entry),
            )
            if commit.snapshot is not None:
                db.execute(
                    "DELETE FROM journal WHERE session = :session AND revision <="
                    " (SELECT revision FROM snapshots WHERE session = :session)",
                    {"session": session},
                )
                db.execute(
                    "REPLACE INTO snapshots VALUES (?, ?, ?)", (session, revision, commit.snapshot)
                )
            if commit.is_waiting:
                db.execute("INSERT OR IGNORE INTO waiting (session) VALUES (?)", (session,))
            elif commit.is_waiting is not None:
                db.execute("DELETE FROM waiting WHERE session = ?", (session,))
            for event in commit.events:
                db.execute(
                    "INSERT INTO events SELECT :session, coalesce(max(id), 0) + 1, :event"
                    " FROM events WHERE session = :session",
                    {"session": session, "event": event},
                )
            for entry in commit.audit:
                db.execute(
                    "INSERT INTO audit SELECT :tenant, coalesce(max(id), 0) + 1, :session, :entry"
                    " FROM audit WHERE tenant = :tenant",
                    {"tenant": commit.tenant, "session": session, "entry": entry},
                )

    async def moves(self) -> AsyncIterator[Moved | None]:
        version, ((seen,),) = None, self._rows(f"SELECT {_LAST_POSITION}")
        yield None
        while True:
            # It changes only when another connection commits.
            if version != (version := self._rows("PRAGMA data_version")):
                for position, session_id, revision in self._rows(
                    "SELECT position, session, revision FROM journal WHERE position > ? UNION ALL"
                    " SELECT position, session, NULL FROM endings WHERE position > ?",
                    seen,
                    seen,
                ):
                    seen = max(seen, position)
                    yield Moved(session_id, revision)
            await asyncio.sleep(_POLL_SECONDS)

    async def delete(self, session_id: str) -> None:
        await self._delete_bulk(session_id)
        with self._transaction() as db:
            now = time.time_ns()
            db.execute(f"INSERT INTO endings VALUES ({_NEXT_POSITION}, ?)", (now, session_id))
            db.execute("DELETE FROM endings WHERE position < ?", (now - _ENDINGS_KEPT_NS,))
            db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))

    async def _delete_bulk(self, session_id: str) -> None:
        """Delete old events and files in steps, since overwriting them all would stop the loop."""
        for table, column in (("events", "event"), ("files", "content")):
            # The last event stays, since a new one takes its id from that.
            query = f"SELECT id, length({column}) FROM {table} WHERE session = ? ORDER BY id"
            size = 0
            for row_id, length in self._rows(query, session_id)[:-1]:
                if (size := size + length) > _DELETED_AT_ONCE:
                    self._rows(
                        f"DELETE FROM {table} WHERE session = ? AND id <= ?", session_id, row_id
                    )
                    size = 0
                    await asyncio.sleep(_POLL_SECONDS)

    async def sessions_of(self, tenant: str, idle_since: float | None = None) -> list[str]:
        query = (
            "SELECT id FROM sessions WHERE tenant = ? AND changed < coalesce(?, 1e999)"
            " ORDER BY changed"
        )
        return [session_id for (session_id,) in self._rows(query, tenant, idle_since)]

    async def delete_audit(self, tenant: str) -> None:
        self._rows("DELETE FROM audit WHERE tenant = ?", tenant)

    async def events(self, session_id: str, page: Page) -> list[tuple[int, bytes]]:
        query = "SELECT id, event FROM events WHERE session = ? AND id > ? ORDER BY id LIMIT ?"
        return self._page(page, query, session_id)

    async def audit(
        self, tenant: str, session_id: str | None, page: Page
    ) -> list[tuple[int, bytes]]:
        query = "SELECT id, entry FROM audit WHERE tenant = ? AND {} AND id > ? ORDER BY id LIMIT ?"
        narrowed = "? IS NULL" if session_id is None else "session = ?"
        return self._page(page, query.format(narrowed), tenant, session_id)

    async def put_file(self, session_id: str, file_id: str, content: bytes, most: int) -> bool:
        others = "SELECT total(length(content)) FROM files WHERE session = ? AND id != ?"
        with self._transaction() as db:
            if self._rows(others, session_id, file_id)[0][0] + len(content) > most:
                return False
            query = "REPLACE INTO files SELECT id, ?, ? FROM sessions WHERE id = ?"
            return bool(db.execute(query, (file_id, content, session_id)).rowcount)

    async def read_file(self, session_id: str, file_id: str) -> bytes | None:
        query = "SELECT content FROM files WHERE session = ? AND id = ?"
        return next((content for (content,) in self._rows(query, session_id, file_id)), None)

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        now = time.time()
        query = (
            "UPDATE waiting SET holder = ?, held_until = ?"
            " WHERE session = ? AND (holder = ? OR held_until <= ?) RETURNING 1"
        )
        return bool(self._rows(query, holder, now + seconds, session_id, holder, now))

    async def unclaimed(self) -> list[str]:
        rows = self._rows("SELECT session FROM waiting WHERE held_until <= ?", time.time())
        return [session_id for (session_id,) in rows]

    async def read_record(self, key: str) -> bytes | None:
        return self._record(key)

    async def record_keys(self, prefix: str) -> list[str]:
        query = "SELECT key FROM records WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self._rows(query, prefix, f"{prefix}\U0010ffff")]

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        with self._transaction() as db:
            if self._record(key) != old:
                return False
            if new is None:
                db.execute("DELETE FROM records WHERE key = ?", (key,))
            else:
                db.execute("REPLACE INTO records VALUES (?, ?)", (key, new))
            return True

    def _after(self, session_id: str, revision: int) -> list[bytes]:
        query = "SELECT entry FROM journal WHERE session = ? AND revision > ? ORDER BY revision"
        return [entry for (entry,) in self._rows(query, session_id, revision)]

    def _page(self, page: Page, query: str, *parameters: object) -> list[tuple[int, bytes]]:
        rows, size = [], 0
        with self._transaction("DEFERRED") as db:
            for row in db.execute(query, (*parameters, page.after, page.count)):
                rows.append(row)
                if (size := size + len(row[1])) >= page.size:
                    break
        return rows

    def _record(self, key: str) -> bytes | None:
        rows = self._rows("SELECT value FROM records WHERE key = ?", key)
        return rows[0][0] if rows else None

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(str(error)) from error

    @contextmanager
    def _transaction(self, mode: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                self._db.execute(f"BEGIN {mode}")
                yield self._db
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(str(error)) from error
