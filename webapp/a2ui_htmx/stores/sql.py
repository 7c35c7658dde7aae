"""The SQLite store, which the workers of one machine can share."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from ..exceptions import StoreUnavailable
from .base import FORMAT_VERSION, Commit, Conflict, Moved, Page, SessionPart, Stored, Usage
from .migrations import sql_since
from .sqlite import Database

_POLL_SECONDS = 0.01
_LARGE_BYTES = 256 * 1024
_DELETED_ROWS, _DELETED_BYTES = 1000, 2 * 1024 * 1024
_ENDINGS_KEPT_NS = 60 * 10**9

_ENDED = -1
"""The revision of a session that has been deleted, while its rows are being removed."""
_SESSION = f"sessions WHERE id = ? AND revision != {_ENDED}"

# Other workers follow the journal and the endings by a position that only ever grows.
_LAST_POSITION = """max(coalesce((SELECT max(position) FROM journal), 0),
                        coalesce((SELECT max(position) FROM endings), 0))"""
_NEXT_POSITION = f"max(?, {_LAST_POSITION} + 1)"

_ADD_EVENT = """INSERT INTO events SELECT :session, coalesce(max(id), 0) + 1, :event
                FROM events WHERE session = :session"""
_ADD_AUDIT = """INSERT INTO audit SELECT :tenant, coalesce(max(id), 0) + 1, :session, :entry
                FROM audit WHERE tenant = :tenant"""
_TRIM_JOURNAL = """DELETE FROM journal WHERE session = :id
                   AND revision <= (SELECT revision FROM snapshots WHERE session = :id)"""
_WRITE_SNAPSHOT = """UPDATE snapshots SET revision = :revision, snapshot = :snapshot
                     WHERE session = :id AND revision < :revision"""


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def open(self) -> None:
        self._db = Database(self._path)
        ((version,),) = self._db.rows("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise StoreUnavailable(f"{self._path} was written by a newer release of a2ui-htmx.")
        if version < FORMAT_VERSION:
            self._db.run_script(sql_since(version))

    async def close(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int) -> bool:
        def insert(db: Connection) -> bool:
            count = "SELECT count(*) FROM sessions WHERE tenant = ?"
            if db.execute(count, (tenant,)).fetchone()[0] >= most:
                return False
            query = "INSERT OR IGNORE INTO sessions VALUES (?, ?, 0, ?)"
            if not db.execute(query, (session_id, tenant, time.time())).rowcount:
                return False
            db.execute("INSERT INTO snapshots VALUES (?, 0, ?)", (session_id, snapshot))
            return True

        return await self._db.write(insert)

    async def owner(self, session_id: str) -> str | None:
        return self._db.value(f"SELECT tenant FROM {_SESSION}", session_id)

    async def load(self, session_id: str, have: int | None = None) -> Stored | None:
        head = f"SELECT revision FROM {_SESSION}"
        if have is not None and self._db.value(head, session_id) == have:
            return Stored(have, None, [])
        with self._db.reading():
            if (revision := self._db.value(head, session_id)) is None:
                return None
            if have is not None and len(newer := self._after(session_id, have)) == revision - have:
                return Stored(revision, None, newer)
            query = "SELECT revision, snapshot FROM snapshots WHERE session = ?"
            ((base, snapshot),) = self._db.rows(query, session_id)
            return Stored(revision, snapshot, self._after(session_id, base))

    async def commit(self, commit: Commit) -> None:
        size = len(commit.entry) + sum(map(len, commit.events + commit.audit))
        await self._db.write(partial(_write_commit, commit), is_large=size > _LARGE_BYTES)
        if commit.snapshot is not None:
            # Two more transactions, so that other writers can go between. If they fail, the
            # journal still has every change.
            execute = partial(self._db.execute, id=commit.session_id, is_large=True)
            with suppress(StoreUnavailable):
                await execute(_TRIM_JOURNAL)
                await execute(_WRITE_SNAPSHOT, revision=commit.revision, snapshot=commit.snapshot)

    async def moves(self) -> AsyncIterator[Moved | None]:
        newer = """SELECT position, session, revision FROM journal WHERE position > ?
                   UNION ALL SELECT position, session, NULL FROM endings WHERE position > ?"""
        last_position = f"SELECT {_LAST_POSITION}"
        ((seen,),) = self._db.rows(last_position)
        version = None
        yield None
        while True:
            ((last,),) = self._db.rows(last_position)
            # The data version changes only when another connection commits.
            if version != (version := self._db.value("PRAGMA data_version")):
                for position, session_id, revision in self._db.rows(newer, seen, seen):
                    seen = max(seen, position)
                    yield Moved(session_id, revision)
            seen = max(seen, last)
            await asyncio.sleep(_POLL_SECONDS)

    async def delete(self, session_id: str) -> None:
        def end(db: Connection) -> None:
            now = time.time_ns()
            db.execute(f"INSERT INTO endings VALUES ({_NEXT_POSITION}, ?)", (now, session_id))
            db.execute("DELETE FROM endings WHERE position < ?", (now - _ENDINGS_KEPT_NS,))
            # If this worker dies now, the session is the first that `sessions_of` lists as idle.
            mark = f"UPDATE sessions SET revision = {_ENDED}, changed = 0 WHERE id = ?"
            db.execute(mark, (session_id,))
            db.execute("DELETE FROM waiting WHERE session = ?", (session_id,))

        # On the other connection, so that this worker's `moves` tells of it too.
        await self._db.write(end, is_large=True)
        await self._delete_most("events", "event", "session", session_id)
        await self._delete_most("files", "content", "session", session_id)
        await self._db.execute("DELETE FROM sessions WHERE id = :id", id=session_id, is_large=True)

    async def sessions_of(self, tenant: str, idle_since: float | None = None) -> list[str]:
        query = """SELECT id FROM sessions WHERE tenant = ? AND changed < coalesce(?, 1e999)
                   ORDER BY changed"""
        return [session_id for (session_id,) in self._db.rows(query, tenant, idle_since)]

    async def delete_audit(self, tenant: str) -> None:
        await self._delete_most("audit", "entry", "tenant", tenant)
        await self._db.execute(
            "DELETE FROM audit WHERE tenant = :tenant",
            "DELETE FROM usage WHERE tenant = :tenant AND part = 'audit'",
            tenant=tenant,
            is_large=True,
        )

    async def events(self, session_id: str, page: Page) -> list[tuple[int, bytes]]:
        query = "SELECT id, event FROM events WHERE session = ? AND id > ? ORDER BY id LIMIT ?"
        return self._page(page, query, session_id)

    async def audit(
        self, tenant: str, session_id: str | None, page: Page
    ) -> list[tuple[int, bytes]]:
        query = "SELECT id, entry FROM audit WHERE tenant = ? AND {} AND id > ? ORDER BY id LIMIT ?"
        narrowed = "? IS NULL" if session_id is None else "session = ?"
        return self._page(page, query.format(narrowed), tenant, session_id)

    async def usage(self, tenant: str) -> Usage:
        return Usage(**dict(self._db.rows("SELECT part, size FROM usage WHERE tenant = ?", tenant)))

    async def set_size(self, tenant: str, session_id: str, part: SessionPart, size: int) -> None:
        def replace(db: Connection) -> None:
            # REPLACE would not fire the trigger that takes the old size off the total.
            db.execute("DELETE FROM sizes WHERE session = ? AND part = ?", (session_id, part))
            query = "INSERT INTO sizes SELECT id, ?, ?, ? FROM sessions WHERE id = ?"
            db.execute(query, (part, tenant, size, session_id))

        await self._db.write(replace)

    async def put_file(
        self, session_id: str, file_id: str, content: bytes, most: int
    ) -> int | None:
        def put(db: Connection) -> int | None:
            others = "SELECT total(length(content)) FROM files WHERE session = ? AND id != ?"
            total = int(db.execute(others, (session_id, file_id)).fetchone()[0]) + len(content)
            if total > most:
                return None
            query = f"REPLACE INTO files SELECT id, ?, ? FROM {_SESSION}"
            return total if db.execute(query, (file_id, content, session_id)).rowcount else None

        return await self._db.write(put, is_large=len(content) > _LARGE_BYTES)

    async def read_file(self, session_id: str, file_id: str) -> bytes | None:
        query = "SELECT content FROM files WHERE session = ? AND id = ?"
        return self._db.value(query, session_id, file_id)

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        def take(db: Connection) -> bool:
            query = """UPDATE waiting SET holder = :holder, held_until = :now + :seconds
                       WHERE session = :id AND (holder = :holder OR held_until <= :now)"""
            values = {"id": session_id, "holder": holder, "now": time.time(), "seconds": seconds}
            return bool(db.execute(query, values).rowcount)

        return await self._db.write(take)

    async def unclaimed(self) -> list[str]:
        rows = self._db.rows("SELECT session FROM waiting WHERE held_until <= ?", time.time())
        return [session_id for (session_id,) in rows]

    async def read_record(self, key: str) -> bytes | None:
        return self._db.value("SELECT value FROM records WHERE key = ?", key)

    async def record_keys(self, prefix: str) -> list[str]:
        query = "SELECT key FROM records WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self._db.rows(query, prefix, f"{prefix}\U0010ffff")]

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        if old is None and new is None:
            return await self.read_record(key) is None
        if old is None:
            query = "INSERT OR IGNORE INTO records VALUES (:key, :new)"
        elif new is None:
            query = "DELETE FROM records WHERE key = :key AND value = :old"
        else:
            query = "UPDATE records SET value = :new WHERE key = :key AND value = :old"
        is_large = len(old or b"") + len(new or b"") > _LARGE_BYTES
        return bool(await self._db.execute(query, key=key, old=old, new=new, is_large=is_large))

    async def _delete_most(self, table: str, content: str, owner: str, name: str) -> None:
        """Delete all but the last few of an owner's rows, in steps that let others write between.

        At least one stays, since a new row takes its id from the last.
        """
        lengths = f"SELECT id, length({content}) FROM {table} WHERE {owner} = ? ORDER BY id LIMIT ?"
        step = f"DELETE FROM {table} WHERE {owner} = :name AND id < :first_kept"
        while first_kept := _first_beyond(self._db.rows(lengths, name, _DELETED_ROWS + 1)):
            await self._db.execute(step, name=name, first_kept=first_kept, is_large=True)
            await asyncio.sleep(_POLL_SECONDS)

    def _after(self, session_id: str, revision: int) -> list[bytes]:
        query = "SELECT entry FROM journal WHERE session = ? AND revision > ? ORDER BY revision"
        return [entry for (entry,) in self._db.rows(query, session_id, revision)]

    def _page(self, page: Page, query: str, *parameters: object) -> list[tuple[int, bytes]]:
        rows, size = [], 0
        with self._db.reading() as db:
            for row in db.execute(query, (*parameters, page.after, page.count)):
                rows.append(row)
                if (size := size + len(row[1])) >= page.size:
                    break
        return rows


def _first_beyond(lengths: list[tuple[int | str, int]]) -> int | str | None:
    """Given ids and lengths, find the first row that is too far for one step of deleting."""
    size = 0
    for count, (row_id, length) in enumerate(lengths):
        if size >= _DELETED_BYTES or count == _DELETED_ROWS:
            return row_id
        size += length
    return None


def _write_commit(commit: Commit, db: Connection) -> None:
    session, revision = commit.session_id, commit.revision
    move = "UPDATE sessions SET revision = ?, changed = ? WHERE id = ? AND revision = ?"
    if not db.execute(move, (revision, time.time(), session, revision - 1)).rowcount:
        raise Conflict
    db.execute(
        f"INSERT INTO journal VALUES ({_NEXT_POSITION}, ?, ?, ?)",
        (time.time_ns(), session, revision, commit.entry),
    )
    if commit.is_waiting:
        db.execute("INSERT OR IGNORE INTO waiting (session) VALUES (?)", (session,))
    elif commit.is_waiting is not None:
        db.execute("DELETE FROM waiting WHERE session = ?", (session,))
    for event in commit.events:
        db.execute(_ADD_EVENT, {"session": session, "event": event})
    for entry in commit.audit:
        db.execute(_ADD_AUDIT, {"tenant": commit.tenant, "session": session, "entry": entry})
