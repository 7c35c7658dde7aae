"""Runs SQLite transactions without holding up the event loop.

A small one takes microseconds, less than handing it to a thread would, so it runs on the loop. A
large one has a thread and a connection of its own. The loop never blocks on another writer.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

from ..exceptions import StoreUnavailable

T = TypeVar("T")

_BUSY_SECONDS = 5
_RETRY_SECONDS = 0.001
_PRAGMAS = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864;
"""


class Database:
    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        with _unavailable():
            self._on_loop, self._in_thread = _connect(path), _connect(path)
        self._thread = ThreadPoolExecutor(1, "a2ui-sqlite")
        self._next_writer = asyncio.Lock()

    def close(self) -> None:
        self._thread.shutdown()
        self._in_thread.close()
        self._on_loop.close()

    def run_script(self, script: str) -> None:
        """Run statements that bring their own transaction, before any other work starts."""
        with _unavailable():
            self._in_thread.executescript(script)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run one query that only reads."""
        with _unavailable():
            return self._on_loop.execute(query, parameters).fetchall()

    def value(self, query: str, *parameters: object) -> Any | None:
        """Run a query for one value. Returns None if it finds no row."""
        with _unavailable():
            rows = self._on_loop.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction whose queries all see the same state."""
        with _unavailable(), self._on_loop:
            self._on_loop.execute("BEGIN DEFERRED")
            yield self._on_loop

    async def write(self, work: Callable[[sqlite3.Connection], T], *, is_large: bool = False) -> T:
        """Run `work` in a transaction, which is rolled back if it raises."""
        with _unavailable():
            if is_large:
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._thread, self._write_in_thread, work)
            deadline = monotonic() + _BUSY_SECONDS
            async with self._next_writer:
                while not self._try_to_begin():
                    if monotonic() > deadline:
                        raise StoreUnavailable("The database is locked.")
                    await asyncio.sleep(_RETRY_SECONDS)
                with self._on_loop:
                    return work(self._on_loop)

    async def execute(self, *statements: str, is_large: bool = False, **values: object) -> int:
        """Run statements that share named values in one transaction. Returns the rows changed."""
        return await self.write(
            lambda db: sum(db.execute(one, values).rowcount for one in statements),
            is_large=is_large,
        )

    def _write_in_thread(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._in_thread:
            self._in_thread.execute("BEGIN IMMEDIATE")
            return work(self._in_thread)

    def _try_to_begin(self) -> bool:
        # Reads keep their timeout: they are busy only for a moment, as after a worker's crash.
        self._on_loop.execute("PRAGMA busy_timeout = 0")
        try:
            self._on_loop.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                return False
            raise
        finally:
            self._on_loop.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        return True


def _connect(path: Path) -> sqlite3.Connection:
    # Only one thread uses it at a time, though not always the one that opened it.
    connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.executescript(_PRAGMAS)
    return connection


@contextmanager
def _unavailable() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StoreUnavailable(str(error)) from error
