"""A worker shares its processor and its memory budget among tenants."""

import asyncio
import gc
import json
import threading
import weakref
from contextlib import ExitStack, suppress

import pytest
from starlette.responses import JSONResponse
from websockets.sync.client import connect

from a2ui_htmx.checkpoints import checkpoint
from a2ui_htmx.conversation.items import TextItem
from a2ui_htmx.conversation.timeline import PutItem
from a2ui_htmx.exceptions import TooMany
from a2ui_htmx.memory import MemoryBudget
from a2ui_htmx.scheduler import Scheduler
from a2ui_htmx.sessions.cache import SessionCache

from ..support import costly
from ..support.a2ui import bind, button, data, field, screen, text
from ..support.follower import Follower
from ..support.local import Local
from ..support.programs import renderer
from ..support.server import bearer, connected, eventually, running, serving

MIB = 1024 * 1024


def work_until(stop):
    while not stop.is_set():
        checkpoint()


@pytest.mark.anyio
async def test_a_tenants_endless_jobs_do_not_keep_anothers_from_finishing():
    scheduler, stop = Scheduler(), threading.Event()
    endless = [scheduler.run("busy", lambda: work_until(stop)) for _ in range(100)]
    busy = asyncio.gather(*endless)

    def long_job():
        for _ in range(200_000):
            checkpoint()
        return "done"

    try:
        assert await asyncio.wait_for(scheduler.run("other", long_job), 30) == "done"
    finally:
        stop.set()
        await busy


@pytest.mark.anyio
async def test_a_job_that_no_one_waits_for_ends_at_a_checkpoint():
    ended = threading.Event()

    def work():
        try:
            work_until(threading.Event())
        finally:
            ended.set()

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(Scheduler().run("t", work), 0.1)
    assert await asyncio.to_thread(ended.wait, 5)


def test_a_tenant_is_refused_before_it_takes_the_memory_that_another_needs():
    budget, held = MemoryBudget(100 * MIB, SessionCache().evict_down_to), []
    with pytest.raises(TooMany, match="'memory_bytes'"):  # noqa: PT012
        for number in range(100):
            held.append(budget.for_work("greedy", str(number)))
            held[-1].resize(MIB)
    assert budget.reserved == 75 * MIB
    budget.for_work("other", "s").resize(10 * MIB)


def test_sessions_are_evicted_to_keep_the_budget_and_come_back_whole(tmp_path):
    with running(tmp_path, memory_bytes=8 * MIB) as server:
        cache, light = server.services.sessions._repository.cache, server.tenant().open(screen())
        surface = screen(field("f", "/f"), text("t", bind("/v")), model={"pad": "x" * 400_000})
        watched = server.open(surface)
        name = f"a:{watched.page().field()}"
        watched.post({f"was:{name}": "", name: "a draft"})
        with Follower(watched, [server.url]) as page:
            copy = weakref.ref(cache[watched.id].session)
            gc.disable()  # Memory must come back at once, and not with the next collection.
            try:
                for _ in range(10):
                    server.open(surface)
                    assert cache.weight <= 8 * MIB
                eventually(lambda: copy() is None)
            finally:
                gc.enable()
            assert cache[light.id].session is not None
            watched.send(data("/v", "after eviction"))
            eventually(lambda: "after eviction" in page.html)
            assert "a draft" in page.html


def test_a_request_past_the_budget_is_refused_by_name_and_changes_nothing(tmp_path):
    with running(tmp_path, memory_bytes=8 * MIB) as server:
        session, budget = server.open(screen()), server.services.sessions._repository.memory
        large = data("/v", "x" * 1_000_000)
        with budget.for_work("default", "another session") as other:
            other.resize(5 * MIB)
            answer = server.http.post(f"{session.path}/messages", json=large)
        assert answer.status_code == 429
        assert "'memory_bytes'" in answer.text
        assert server.http.get(session.path).json()["surfaces"][0]["dataModel"] == {}
        assert session.send(large)["accepted"] == 1


def test_a_page_that_there_is_no_room_to_send_is_refused_with_the_usual_headers(tmp_path):
    with running(tmp_path, memory_bytes=8 * MIB) as server:
        session = server.open(screen(text("t", "x" * 150_000)))
        with server.services.sessions._repository.memory.for_transfer(
            "default", session.id
        ) as other:
            other.resize(2 * MIB)
            answer = server.http.get(session.url, headers={"Accept-Encoding": "identity"})
    assert answer.status_code == 429
    assert answer.headers["cache-control"] == "no-store"


def test_a_webhook_that_hangs_does_not_hold_up_another_tenants_press(tmp_path):
    waiting, released = [], threading.Event()

    async def webhook(scope, receive, send):
        if scope["type"] != "http":
            return
        if scope["path"] == "/hangs":
            waiting.append(scope)
            while not released.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        await JSONResponse({"allow": True})(scope, receive, send)

    with running(tmp_path) as server, serving(webhook) as url, ExitStack() as lines:
        slow = server.tenant(webhook=f"{url}/hangs").open(screen(button("go")))
        other = server.tenant(webhook=f"{url}/answers").open(screen(button("go")))
        for line in costly.start_presses(server.url, slow, "go", 150):
            lines.enter_context(line)
        eventually(lambda: len(waiting) >= 50)
        assert other.post({"press": other.page().button("go")}).status_code == 204
        assert slow.actions() == []
        released.set()


def test_unfinished_frames_get_their_own_tenants_socket_dropped(tmp_path):
    with (
        renderer(tmp_path, limits__message_bytes=1_000_000) as program,
        connected(program.url) as server,
        ExitStack() as stack,
    ):

        def socket_of(session):
            address = f"ws{server.url[4:]}{session.path}/socket"
            socket = connect(address, additional_headers=bearer(session.token), close_timeout=0)
            stack.enter_context(socket).recv(5)
            return socket

        greedy, other = server.tenant().open(), server.tenant().open(screen())
        header = b"\x81\xff" + (900_000).to_bytes(8) + bytes(4)
        for _ in range(79):
            socket_of(greedy).socket.sendall(header + b" " * 100_000)
        (socket := socket_of(other)).send(json.dumps(data("/v", "x" * 900_000)))
        assert json.loads(socket.recv(5))["accepted"] == 1


@pytest.mark.anyio
async def test_a_job_that_fails_frees_its_memory_without_a_collection():
    held = []

    def work():
        large = threading.Event()
        held.append(weakref.ref(large))
        raise ValueError

    gc.disable()
    try:
        with suppress(ValueError):
            await Scheduler().run("t", work)
        await asyncio.sleep(0.1)
        assert held[0]() is None
    finally:
        gc.enable()


def test_a_dropped_session_frees_its_memory_without_the_garbage_collector():
    gc.disable()
    try:
        local = Local(screen(text("t", "shown")), connected=True)
        local.apply(PutItem(TextItem("agent", "Some *text*")))
        session = local.session
        parts = (session, session.view, session.view.items, session.surfaces["s"])
        held = list(map(weakref.ref, parts))
        del local, session, parts
        assert [one() for one in held] == [None] * 4
    finally:
        gc.enable()
