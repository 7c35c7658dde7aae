"""The embedded store. A commit takes microseconds, so it runs on the event loop."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .base import Commit, Conflict, Stored, StoreUnavailable

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, revision INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS sessions_by_tenant ON sessions (tenant);
CREATE TABLE IF NOT EXISTS journal (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    revision INTEGER NOT NULL, entry BLOB NOT NULL, PRIMARY KEY (session, revision)
);
CREATE TABLE IF NOT EXISTS events (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id INTEGER NOT NULL, event BLOB NOT NULL, PRIMARY KEY (session, id)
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


class SqliteStore:
    """A session's first journal row is its snapshot."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        # The app may be built in one thread and served in another, but never in two at once.
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            self._db.close()
            raise StoreUnavailable(f"{path} was written by a newer release of a2ui-htmx.")
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
        )
        if version < FORMAT_VERSION:
            self._db.executescript(_SCHEMA)

    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int | None) -> bool:
        with self._transaction("IMMEDIATE") as db:
            count = "SELECT count(*) FROM sessions WHERE tenant = ?"
            if most is not None and db.execute(count, (tenant,)).fetchone()[0] >= most:
                return False
            db.execute("INSERT INTO sessions VALUES (?, ?, 0)", (session_id, tenant))
            db.execute("INSERT INTO journal VALUES (?, 0, ?)", (session_id, snapshot))
            return True

    async def owner(self, session_id: str) -> str | None:
        with self._transaction() as db:
            row = db.execute("SELECT tenant FROM sessions WHERE id = ?", (session_id,)).fetchone()
        return row[0] if row else None

    async def load(self, session_id: str) -> Stored | None:
        with self._transaction() as db:
            query = "SELECT revision, entry FROM journal WHERE session = ? ORDER BY revision"
            rows = db.execute(query, (session_id,)).fetchall()
        return Stored(rows[-1][0], rows[0][1], [entry for _, entry in rows[1:]]) if rows else None

    async def commit(self, commit: Commit) -> None:
        session, revision = commit.session_id, commit.revision
        with self._transaction("IMMEDIATE") as db:
            move = "UPDATE sessions SET revision = ? WHERE id = ? AND revision = ?"
            if not db.execute(move, (revision, session, revision - 1)).rowcount:
                raise Conflict
            if commit.is_snapshot:
                db.execute("DELETE FROM journal WHERE session = ?", (session,))
            db.execute("INSERT INTO journal VALUES (?, ?, ?)", (session, revision, commit.entry))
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

    async def delete(self, session_id: str) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))

    async def delete_tenant(self, tenant: str, record_keys: list[str]) -> list[str]:
        with self._transaction("IMMEDIATE") as db:
            db.executemany("DELETE FROM records WHERE key = ?", [(key,) for key in record_keys])
            db.execute("DELETE FROM audit WHERE tenant = ?", (tenant,))
            gone = db.execute("DELETE FROM sessions WHERE tenant = ? RETURNING id", (tenant,))
            return [session_id for (session_id,) in gone]

    async def events(self, session_id: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        with self._transaction() as db:
            query = "SELECT id, event FROM events WHERE session = ? AND id > ? ORDER BY id LIMIT ?"
            return db.execute(query, (session_id, after, limit)).fetchall()

    async def audit(
        self, tenant: str, session_id: str | None, after: int, limit: int
    ) -> list[tuple[int, bytes]]:
        narrowed = "" if session_id is None else "AND session = :session"
        with self._transaction() as db:
            return db.execute(
                f"SELECT id, entry FROM audit WHERE tenant = :tenant {narrowed} AND id > :after"
                " ORDER BY id LIMIT :limit",
                {"tenant": tenant, "session": session_id, "after": after, "limit": limit},
            ).fetchall()

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        with self._transaction("IMMEDIATE") as db:
            taken = db.execute(
                "UPDATE waiting SET holder = :holder, held_until = :now + :seconds"
                " WHERE session = :session AND (holder = :holder OR held_until <= :now)",
                {"holder": holder, "now": time.time(), "seconds": seconds, "session": session_id},
            )
            return bool(taken.rowcount)

    async def unclaimed(self) -> list[str]:
        with self._transaction() as db:
            rows = db.execute("SELECT session FROM waiting WHERE held_until <= ?", (time.time(),))
            return [session_id for (session_id,) in rows]

    async def read_record(self, key: str) -> bytes | None:
        with self._transaction():
            return self._record(key)

    async def record_keys(self, prefix: str) -> list[str]:
        with self._transaction() as db:
            query = "SELECT key FROM records WHERE key >= ? AND key < ? ORDER BY key"
            return [key for (key,) in db.execute(query, (prefix, f"{prefix}\U0010ffff"))]

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        with self._transaction("IMMEDIATE") as db:
            if self._record(key) != old:
                return False
            if new is None:
                db.execute("DELETE FROM records WHERE key = ?", (key,))
            else:
                db.execute("REPLACE INTO records VALUES (?, ?)", (key, new))
            return True

    async def close(self) -> None:
        self._db.close()

    def _record(self, key: str) -> bytes | None:
        row = self._db.execute("SELECT value FROM records WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                self._db.execute(f"BEGIN {mode}")
                yield self._db
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(str(error)) from error
