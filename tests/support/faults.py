"""Kills two servers and their Redis at random, under agents, viewers and open pages."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx

from .a2ui import bind, button, data, field, rows, screen, text
from .follower import Follower
from .programs import Redis, renderer
from .server import bearer, connected, eventually

SESSIONS = 3
_RECENT = 7
_SURFACE = screen(
    field("note", "/note"),
    button("go", {"note": bind("/note")}),
    rows("list", "/recent", text("n", bind("n"))),
    model={"log": [], "recent": []},
)


class Traffic:
    """Each request goes to any server, again and again, until it is acknowledged."""

    def __init__(self, urls):
        self.urls, self.stop = urls, threading.Event()

    def agent(self, session):
        def request(n):
            recent = [{"n": n - age} for age in range(n % _RECENT)]
            headers = {**bearer(session.token), "Idempotency-Key": str(n)}
            return {"json": [data("/log/-", n), data("/recent", recent)], "headers": headers}

        return self._count_acknowledged(f"{session.path}/messages", request)

    def viewer(self, session, page):
        name, token = f"a:{page.field()}", page.one("#pass").attributes["value"]

        def request(n):
            form = {"pass": token, "once": n, "press": page.button("go")}
            return {"data": {**form, f"was:{name}": "", name: n}, "headers": {"HX-Request": "true"}}

        return self._count_acknowledged(f"/s/{session.id}/", request)

    def _count_acknowledged(self, path, request):
        count = 0
        with httpx.Client(timeout=10, trust_env=False) as http:
            while not self.stop.wait(0.01):
                while not self._is_acknowledged(http, path, request(count)):
                    time.sleep(0.02)
                count += 1
        return count

    def _is_acknowledged(self, http, path, request):
        with suppress(httpx.TransportError):
            answer = http.post(random.choice(self.urls) + path, **request)
            assert answer.status_code in (200, 204, 503), answer.text
            return answer.is_success


def run(folder, kills, seed):
    """Asserts that nothing was lost or doubled, and returns counts of what happened."""
    rng, counts = random.Random(seed), Counter()
    with ExitStack() as stack:
        enter = stack.enter_context
        store = enter(Redis(folder / "redis"))
        servers = [enter(renderer(folder / name, store=store.url)) for name in ("one", "two")]
        host, urls = enter(connected(servers[0].url)), [server.url for server in servers]
        sessions = [host.open(_SURFACE) for _ in range(SESSIONS)]
        pages = [enter(Follower(session, urls)) for session in sessions]
        traffic, pool = Traffic(urls), enter(ThreadPoolExecutor(2 * SESSIONS))
        stack.callback(traffic.stop.set)
        work = [
            (pool.submit(traffic.agent, one), pool.submit(traffic.viewer, one, one.page()))
            for one in sessions
        ]
        for _ in range(kills):
            time.sleep(rng.uniform(0.05, 0.5))
            (victim := rng.choice([store, *servers])).kill()
            counts["Redis kills" if victim is store else "server kills"] += 1
            victim.start()
        traffic.stop.set()
        for session, page, (agent, viewer) in zip(sessions, pages, work, strict=True):
            counts.update(messages=2 * agent.result(), actions=viewer.result())
            _check(session, page, agent.result(), viewer.result())
    for server in servers:
        assert "Traceback" not in (log := server.log.read_text()), log
        assert "exc_info" not in log, log
    return counts


def _check(session, page, posts, presses):
    eventually(lambda: session.http.get("/readyz").is_success)
    model = session.http.get(session.path).json()["surfaces"][0]["dataModel"]
    assert model["log"] == list(range(posts))
    events = _all(session, f"{session.path}/events", "events")
    notes = [event["message"]["action"]["context"]["note"] for event in events]
    assert notes == [str(n) for n in range(presses)]
    assert len(_all(session, "/api/audit", "entries", session=session.id)) == presses
    eventually(lambda: page.html == session.surfaces())


def _all(remote, path, key, **query):
    found = []
    while True:
        after = found[-1]["id"] if found else 0
        if not (more := remote.http.get(path, params={**query, "after": after}).json()[key]):
            return found
        found += more
