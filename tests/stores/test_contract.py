"""The contract of `stores/base.py`, for both stores. `two` is another worker's connection."""

import asyncio
import sqlite3
import time
from contextlib import aclosing, closing

import pytest
import redis
from redis.crc import key_slot

from a2ui_htmx.exceptions import StoreUnavailable
from a2ui_htmx.stores.base import Commit, Conflict, Moved, Page, Stored, Usage
from a2ui_htmx.stores.redis import RedisStore
from a2ui_htmx.stores.sql import SqliteStore

from ..support.programs import Redis

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def plain(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
        yield client


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path, redis_server, plain):
    if request.param == "sqlite":
        return lambda: SqliteStore(tmp_path / "db")
    return lambda: RedisStore(redis_server.url)


@pytest.fixture
async def one(connect):
    await (store := connect()).open()
    await store.create("s", "t", b"origin", 9)
    yield store
    await store.close()


@pytest.fixture
async def two(connect, one):
    await (store := connect()).open()
    yield store
    await store.close()


def commit(revision, session="s", **more):
    return Commit(session, "t", revision, b"%d" % revision, **more)


async def test_a_session_is_its_snapshot_and_journal(one, two):
    assert await two.load("s") == Stored(0, b"origin", [])
    assert await two.load("x") is None
    assert await two.owner("s") == "t"
    assert await two.owner("x") is None
    await one.commit(commit(1))
    await one.commit(commit(2))
    assert [await two.load("s", have) for have in (None, 1, 2, 3)] == [
        Stored(2, b"origin", [b"1", b"2"]),
        Stored(2, None, [b"2"]),
        Stored(2, None, []),
        Stored(2, b"origin", [b"1", b"2"]),
    ]


async def test_a_snapshot_drops_the_journal_before_the_previous_one(one):
    for revision in range(1, 6):
        await one.commit(commit(revision, snapshot=None if revision % 2 else b"at%d" % revision))
    assert await one.load("s") == await one.load("s", 1) == Stored(5, b"at4", [b"5"])
    assert await one.load("s", 2) == Stored(5, None, [b"3", b"4", b"5"])


async def test_of_commits_at_one_revision_exactly_one_is_written(one, two):
    racing = [store.commit(commit(1, events=(b"e",), audit=(b"a",))) for store in [one, two] * 5]
    results = await asyncio.gather(*racing, return_exceptions=True)
    assert sum(type(result) is Conflict for result in results) == len(results) - 1
    assert await one.events("s", Page(0, 9, 99)) == [(1, b"e")]
    assert await one.audit("t", None, Page(0, 9, 99)) == [(1, b"a")]
    with pytest.raises(Conflict):
        await one.commit(commit(1, "unknown"))


async def test_events_count_by_session_and_audit_entries_by_tenant(one, two):
    await one.create("r", "t", b"origin", 9)
    await one.commit(commit(1, events=(b"a", b"b"), audit=(b"A",)))
    await two.commit(commit(1, "r", events=(b"c",), audit=(b"B",)))
    await one.commit(commit(2, events=(b"d",), audit=(b"C", b"D")))
    assert await two.events("s", Page(1, 9, 99)) == [(2, b"b"), (3, b"d")]
    assert await two.events("r", Page(0, 9, 99)) == [(1, b"c")]
    assert await two.audit("t", None, Page(1, 2, 99)) == [(2, b"B"), (3, b"C")]
    assert await two.audit("t", "s", Page(1, 9, 99)) == [(3, b"C"), (4, b"D")]
    assert (
        await two.audit("other", "s", Page(0, 9, 99))
        == await two.events("s", Page(2**63 - 1, 9, 99))
        == []
    )


async def test_deleting_leaves_only_the_audit_entries(one, plain):
    await one.commit(commit(1, events=(b"e",), audit=(b"a",), is_waiting=True))
    await one.delete("s")
    await one.delete("s")
    assert await one.load("s") is None
    assert (
        await one.events("s", Page(0, 9, 99))
        == await one.sessions_of("t")
        == await one.unclaimed()
        == []
    )
    assert await one.audit("t", "s", Page(0, 9, 99)) == [(1, b"a")]
    assert plain.keys("a2ui:session:*") == []
    await one.delete_audit("t")
    assert await one.audit("t", None, Page(0, 9, 99)) == []


async def test_files_have_a_quota_and_go_with_their_session(one, two):
    puts = [("a", b"123"), ("a", b"123"), ("b", b"456"), ("c", b"78")]
    assert [await one.put_file("s", *put, 5) for put in puts] == [3, 3, None, 5]
    assert await two.read_file("s", "a") == b"123"
    assert await two.read_file("s", "b") is None
    await one.delete("s")
    assert await one.put_file("s", "d", b"9", 5) is None
    assert await two.read_file("s", "a") is None


async def test_a_tenants_usage_is_its_sessions_sizes_and_its_audit_trail(one, two):
    await one.create("r", "t", b"origin", 9)
    for session, part, size in [("s", "sent", 5), ("s", "sent", 3 * 10**9), ("s", "files", 7)]:
        await one.set_size("t", session, part, size)
    await two.set_size("t", "r", "sent", 10)
    await two.set_size("t", "r", "drafts", 2)
    await one.commit(commit(1, audit=(b"abc", b"d")))
    assert await two.usage("t") == Usage(sent=3 * 10**9 + 10, drafts=2, files=7, audit=4)
    assert await two.usage("other") == Usage()

    await one.delete("s")
    await two.set_size("t", "s", "sent", 99)
    assert await two.usage("t") == Usage(sent=10, drafts=2, audit=4)
    await one.delete_audit("t")
    assert await two.usage("t") == Usage(sent=10, drafts=2)


@pytest.mark.parametrize("connect", ["sqlite"], indirect=True)
async def test_a_large_session_ends_at_once_and_is_removed_in_steps_that_can_be_resumed(one, two):
    for revision in range(1, 9):
        await one.commit(commit(revision, events=(b"e" * 1_500_000,) * 2, audit=(b"a",) * 900))
    deleting = asyncio.create_task(one.delete("s"))
    while await two.load("s", 8):  # noqa: ASYNC110
        await asyncio.sleep(0)
    deleting.cancel()
    assert await two.events("s", Page(0, 9, 99)) != []
    assert await two.owner("s") is None
    with pytest.raises(Conflict):
        await two.commit(commit(9))
    assert await two.sessions_of("t", idle_since=1) == ["s"]

    await two.delete("s")
    await two.delete_audit("t")
    assert await one.sessions_of("t") == []
    assert await one.events("s", Page(0, 9, 99)) == []
    assert await one.audit("t", None, Page(0, 9, 99)) == []


async def test_waiting_for_another_writer_does_not_stop_the_event_loop(tmp_path):
    await (store := SqliteStore(tmp_path / "db")).open()
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(0.05, other.rollback)
        assert await store.create("s", "t", b"origin", 9)
    await store.close()


async def test_a_tenant_has_a_quota_and_its_idle_sessions_can_be_found(one):
    assert await one.create("a", "t", b"o", 2)
    assert not await one.create("b", "t", b"o", 2)
    since = time.time()
    await one.commit(commit(1))
    assert await one.sessions_of("t", since) == ["a"]
    assert await one.sessions_of("t") == ["a", "s"]


async def test_a_worker_hears_of_anothers_commits_and_deletions(one, two):
    async with asyncio.timeout(5), aclosing(two.moves()) as moves:
        assert await anext(moves) is None
        await one.commit(commit(1))
        assert await anext(moves) == Moved("s", 1)
        await one.delete("s")
        assert await anext(moves) == Moved("s", None)


async def test_one_worker_at_a_time_holds_a_waiting_session(one, two):
    assert not await one.claim("s", "one", 9)
    await one.commit(commit(1, is_waiting=True))
    assert await two.unclaimed() == ["s"]
    assert await one.claim("s", "one", 9)
    assert not await two.claim("s", "two", 9)
    await one.commit(commit(2, is_waiting=True))
    assert await two.unclaimed() == []
    assert await one.claim("s", "one", 0)
    assert await two.claim("s", "two", 0)
    await two.commit(commit(3, is_waiting=False))
    assert await one.unclaimed() == []


async def test_a_record_changes_only_from_the_value_that_was_read(one, two):
    assert await one.swap_record("k/1", None, b"a")
    assert not await two.swap_record("k/1", None, b"a")
    assert await two.swap_record("k/1", b"a", b"b")
    await one.swap_record("l", None, b"c")
    assert await one.read_record("k/1") == b"b"
    assert await one.record_keys("k/") == ["k/1"]
    assert await one.swap_record("k/1", b"b", None)
    assert await two.read_record("k/1") is None


@pytest.mark.parametrize("connect", ["redis"], indirect=True)
class TestRedis:
    async def test_a_sessions_keys_share_one_cluster_slot(self, one, plain):
        await one.commit(commit(1, events=(b"e",), audit=(b"a",)))
        slots = [key_slot(key) for key in plain.keys("a2ui:session:*")]
        assert slots == [key_slot(b"s")] * 4

    async def test_an_audit_entry_survives_a_death_right_after_its_commit(
        self, one, two, monkeypatch
    ):
        async def die(*_):
            raise StoreUnavailable

        monkeypatch.setattr(one, "_relay_audit", die)
        await one.commit(commit(1, audit=(b"a",)))
        assert (
            await two.audit("t", None, Page(0, 9, 99))
            == await two.audit("t", "s", Page(0, 9, 99))
            == [(1, b"a")]
        )

    async def test_a_newer_format_is_refused(self, one, plain):
        plain.set("a2ui:format", 99)
        with pytest.raises(StoreUnavailable, match="newer release"):
            await one.open()
