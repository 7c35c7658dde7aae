"""The Redis store, which many workers and machines can share.

A session's keys share one cluster slot, so a commit is one script. What spans sessions, such as
a tenant's audit trail, is an index that is marked before the commit and settled after it; a mark
that a dead worker left is settled by whoever next reads the index.
"""

import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from ..exceptions import StoreUnavailable
from . import redis_scripts as lua
from .base import (
    FORMAT_VERSION,
    SESSION_PARTS,
    Commit,
    Conflict,
    Moved,
    Page,
    SessionPart,
    Stored,
    Usage,
)

_RECORDS = "a2ui:records"
_WAITING = "a2ui:waiting"
_TIMEOUT_SECONDS = 5
# A mark this old belongs to no commit that is still on its way.
_SETTLED_SECONDS = 60


def _of_session(session_id: str, *parts: str) -> list[str]:
    return [f"a2ui:session:{{{session_id}}}:{part}" for part in parts]


def _of_tenant(tenant: str, *parts: str) -> list[str]:
    return [f"a2ui:tenant:{{{tenant}}}:{part}" for part in parts]


class RedisStore:
    def __init__(self, url: str) -> None:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=64,
            timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=1,
            # A commit that was repeated after a lost answer would look like another's.
            retry=Retry(NoBackoff(), 0),
        )
        self._redis: Any = Redis.from_pool(pool)
        # Channels are shared by a server's databases.
        self._channel = f"a2ui:moved:{pool.connection_kwargs.get('db', 0)}"
        self._script: Callable[[str], Any] = cache(self._redis.register_script)

    async def open(self) -> None:
        if await self._run(lua.RAISE, ["a2ui:format"], FORMAT_VERSION) > FORMAT_VERSION:
            raise StoreUnavailable("Redis holds data from a newer release of a2ui-htmx.")

    async def close(self) -> None:
        await self._redis.aclose()

    async def create(self, session_id: str, tenant: str, snapshot: bytes, most: int) -> bool:
        now = time.time()
        if not await self._run(lua.ADMIT, _of_tenant(tenant, "sessions"), most, now, session_id):
            return False
        fields = ("tenant", tenant, "revision", 0, "base", 0, "snapshot", snapshot, "changed", now)
        return bool(await self._run(lua.CREATE, _of_session(session_id, "head"), *fields))

    async def owner(self, session_id: str) -> str | None:
        tenant = await self._call("HGET", *_of_session(session_id, "head"), "tenant")
        return tenant.decode() if tenant else None

    async def load(self, session_id: str, have: int | None = None) -> Stored | None:
        keys = _of_session(session_id, "head", "journal")
        found = await self._run(lua.LOAD, keys, -1 if have is None else have)
        return Stored(found[0], found[1] or None, found[2]) if found else None

    async def commit(self, commit: Commit) -> None:
        session_id, now = commit.session_id, time.time()
        mark = f"{session_id}:{secrets.token_hex(4)}"
        (unsettled,) = _of_tenant(commit.tenant, "unsettled")
        if commit.audit:
            await self._call("ZADD", unsettled, now, mark)
        if commit.is_waiting:
            await self._call("ZADD", _WAITING, now, session_id)
        is_done = await self._run(
            lua.COMMIT,
            _of_session(session_id, "head", "journal", "events", "audit"),
            *(commit.revision, commit.entry, commit.snapshot or b""),
            {True: "yes", False: "no", None: ""}[commit.is_waiting],
            *(now, self._channel, f"{session_id} {commit.revision}"),
            *(len(commit.events), *commit.events, *commit.audit),
        )
        if commit.audit:
            with suppress(StoreUnavailable):
                await self._relay_audit(commit.tenant, session_id)
                await self._call("ZREM", unsettled, mark)
        if not is_done:
            raise Conflict

    async def moves(self) -> AsyncIterator[Moved | None]:
        with _unavailable():
            async with self._redis.pubsub() as channel:
                await channel.subscribe(self._channel)
                while True:
                    match await channel.get_message(timeout=_TIMEOUT_SECONDS):
                        case None:
                            await channel.ping()
                        case {"type": "subscribe"}:
                            yield None
                        case {"type": "message", "data": bytes(notice)}:
                            session_id, _, revision = notice.decode().partition(" ")
                            yield Moved(session_id, int(revision) if revision else None)

    async def delete(self, session_id: str) -> None:
        if (tenant := await self.owner(session_id)) is None:
            return
        # With its head gone nothing more can be committed, so the audit entries are all there.
        await self._call("UNLINK", *_of_session(session_id, "head", "journal", "events", "files"))
        await self._call("PUBLISH", self._channel, session_id)
        await self._finish_deleting(tenant, session_id)

    async def sessions_of(self, tenant: str, idle_since: float | None = None) -> list[str]:
        (index,) = _of_tenant(tenant, "sessions")
        until = "+inf" if idle_since is None else idle_since
        # A score is a time at which the session had changed; its head has the latest.
        members = await self._call("ZRANGEBYSCORE", index, "-inf", until)
        found = []
        for session_id in map(bytes.decode, members):
            changed = await self._call("HGET", *_of_session(session_id, "head"), "changed")
            if changed is None:
                await self._finish_deleting(tenant, session_id)
            elif idle_since is None or float(changed) < idle_since:
                found.append((float(changed), session_id))
            else:
                await self._call("ZADD", index, "XX", changed, session_id)
        return [session_id for _, session_id in sorted(found)]

    async def delete_audit(self, tenant: str) -> None:
        await self._call("UNLINK", *_of_tenant(tenant, "audit", "audited", "unsettled"))
        await self._call("HDEL", *_of_tenant(tenant, "usage"), "audit")

    async def events(self, session_id: str, page: Page) -> list[tuple[int, bytes]]:
        return await self._page(_of_session(session_id, "events"), page)

    async def audit(
        self, tenant: str, session_id: str | None, page: Page
    ) -> list[tuple[int, bytes]]:
        trail, index, unsettled = _of_tenant(tenant, "audit", "audited", "unsettled")
        for mark in await self._call("ZRANGE", unsettled, 0, -1):
            await self._relay_audit(tenant, mark.decode().partition(":")[0])
        await self._call("ZREMRANGEBYSCORE", unsettled, "-inf", time.time() - _SETTLED_SECONDS)
        if session_id is None:
            return await self._page([trail], page)
        span = (f"({session_id}:{min(page.after, 10**15 - 1):015d}", f"({session_id};")
        rows, size = [], 0
        for member in await self._call("ZRANGEBYLEX", index, *span, "LIMIT", 0, page.count):
            number = int(member.rpartition(b":")[2])
            rows.append((number, entry := await self._call("LINDEX", trail, number - 1)))
            if (size := size + len(entry)) >= page.size:
                break
        return rows

    async def usage(self, tenant: str) -> Usage:
        totals = await self._call("HGETALL", *_of_tenant(tenant, "usage"))
        return Usage(**{part.decode(): int(size) for part, size in totals.items()})

    async def set_size(self, tenant: str, session_id: str, part: SessionPart, size: int) -> None:
        keys = _of_tenant(tenant, "sessions", "sizes", "usage")
        await self._run(lua.SET_SIZE, keys, session_id, part, size)

    async def put_file(
        self, session_id: str, file_id: str, content: bytes, most: int
    ) -> int | None:
        keys = _of_session(session_id, "head", "files")
        total: int | None = await self._run(lua.PUT_FILE, keys, file_id, content, most)
        return total

    async def read_file(self, session_id: str, file_id: str) -> bytes | None:
        return await self._call("HGET", *_of_session(session_id, "files"), file_id) or None

    async def claim(self, session_id: str, holder: str, seconds: float) -> bool:
        return bool(await self._run(lua.CLAIM, _of_session(session_id, "head"), holder, seconds))

    async def unclaimed(self) -> list[str]:
        with _unavailable():
            marks = await self._redis.zrange(_WAITING, 0, -1, withscores=True)
            seconds, micros = await self._redis.time()
        found = []
        for member, marked in marks:
            held = await self._call("HGET", *_of_session(member.decode(), "head"), "held_until")
            if held is not None and float(held) <= seconds + micros / 1e6:
                found.append(member.decode())
            elif held is None and marked < time.time() - _SETTLED_SECONDS:
                await self._run(lua.FORGET, [_WAITING], member, marked)
        return found

    async def read_record(self, key: str) -> bytes | None:
        return await self._call("HGET", _RECORDS, key) or None

    async def record_keys(self, prefix: str) -> list[str]:
        keys = map(bytes.decode, await self._call("HKEYS", _RECORDS))
        return sorted(key for key in keys if key.startswith(prefix))

    async def swap_record(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        return bool(await self._run(lua.SWAP, [_RECORDS], key, old or b"", new or b""))

    async def _finish_deleting(self, tenant: str, session_id: str) -> None:
        await self._relay_audit(tenant, session_id)
        await self._call("UNLINK", *_of_session(session_id, "audit"))
        keys = _of_tenant(tenant, "sessions", "sizes", "usage")
        await self._run(lua.RELEASE, keys, session_id, *SESSION_PARTS)

    async def _relay_audit(self, tenant: str, session_id: str) -> None:
        """Copy to the tenant's trail the session's entries that are not there yet."""
        keys = _of_tenant(tenant, "audit", "audited", "usage")
        relayed = await self._call("ZLEXCOUNT", keys[1], f"[{session_id}:", f"({session_id};")
        if entries := await self._call("LRANGE", *_of_session(session_id, "audit"), relayed, -1):
            await self._run(lua.RELAY, keys, session_id, relayed, *entries)

    async def _page(self, keys: list[str], page: Page) -> list[tuple[int, bytes]]:
        entries = await self._run(lua.PAGE, keys, min(page.after, 2**40), page.count, page.size)
        return list(enumerate(entries, page.after + 1))

    async def _call(self, *command: object) -> Any:
        with _unavailable():
            return await self._redis.execute_command(*command)

    async def _run(self, source: str, keys: list[str], *arguments: object) -> Any:
        with _unavailable():
            return await self._script(source)(keys, arguments)


@contextmanager
def _unavailable() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        raise StoreUnavailable(f"Redis: {str(error)[:200]}") from error
