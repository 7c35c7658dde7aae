"""What `benchmarks.hostile` sends. Each takes a tenant, a scale, and the `Answers` to fill."""

import asyncio
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from starlette.responses import JSONResponse

from tests.support import costly
from tests.support.a2ui import bind, button, create, data, field, screen, text
from tests.support.server import bearer, serving
from tests.support.wire import wire

from .workloads import table

# As the API names a limit, or a viewer's notice does.
_LIMIT = re.compile(r"(?:limit '|quota '|full \(|saved \()(\w+)")
_MOST_AT_ONCE = 90
_WEBHOOK_SECONDS = 3


class Answers:
    def __init__(self):
        self.refusals, self.services = [], []
        """Each a number of seconds; for a refusal, also what it names."""

    def time(self, request, *arguments, **options):
        started = time.perf_counter()
        answer = request(*arguments, **options)
        seconds = time.perf_counter() - started
        said = answer.content[:5000].decode(errors="replace")
        if named := _LIMIT.search(said):
            self.refusals.append((seconds, f"`{named[1]}`"))
        elif stated := re.search(r"(?:at most|larger than) ([\d,]+ \w+)", said):
            self.refusals.append((seconds, stated[1]))
        else:
            assert answer.is_success, (answer.status_code, said)
            self.services.append(seconds)
        return answer

    def send(self, session, body):
        content = body if isinstance(body, bytes) else json.dumps(body)
        return self.time(session.http.post, f"{session.path}/messages", content=content)


def at_once(work, items):
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        return list(pool.map(work, items))


def poster(session):
    """Posts as the page's script does, without loading the page each time."""
    viewer_pass = session.viewer_pass()

    def post(form):
        form = {"pass": viewer_pass, "once": time.time_ns(), **form}
        return session.http.post(f"/s/{session.id}/", data=form, headers={"HX-Request": "true"})

    return post


def repeated(body):
    def send(tenant, scale, answers):
        at_once(lambda session: answers.send(session, body), [tenant.open() for _ in range(scale)])

    return send


def markdown_from_the_agent(tenant, scale, answers):
    texts = [text(f"t{n}", costly.sparse_tables()) for n in range(scale)]
    answers.send(tenant.open(), screen(*texts))


def markdown_from_the_viewer(tenant, scale, answers):
    texts = [text(f"t{n}", bind("/v")) for n in range(scale)]
    session = tenant.open(screen(field("f", "/v", variant="longText"), *texts))
    name = f"a:{session.page().field()}"
    answers.time(poster(session), {f"was:{name}": "", name: costly.sparse_tables()})


def unfinished_uploads(tenant, scale, answers):
    body = b"x" * 14_000_000
    with ExitStack() as lines:
        for _ in range(146 * scale):
            started = time.perf_counter()
            line = lines.enter_context(costly.start_upload(tenant.url, "/s/nosuch/", body))
            assert line.recv(12) == b"HTTP/1.1 401"
            answers.refusals.append((time.perf_counter() - started, "401"))


def padded_arrays(tenant, scale, answers):
    body = json.dumps(costly.padded_arrays()).encode()
    for _ in range(8 * scale):
        answers.send(tenant.open(), body)


def empty_objects(tenant, scale, answers):
    body = costly.empty_objects()
    for _ in range(scale):
        at_once(lambda one: answers.send(one, body), [tenant.open(create()) for _ in range(5)])


def large_events(tenant, scale, answers):
    session = tenant.open(costly.large_data_model())
    post, press = poster(session), {"press": session.page().button("go")}
    for _ in range(1000 * scale):
        answers.time(post, press)
    at_once(lambda _: answers.time(tenant.http.get, f"{session.path}/events"), range(scale))


def long_function_name(tenant, scale, answers):
    answers.send(tenant.open(actions=[]), costly.call_in_rows("f" * 1_000_000 * scale))


def catalog_versions(tenant, scale, answers):
    for number in range(100 * scale):
        answers.time(tenant.http.post, "/api/catalogs", json=costly.large_catalog(number))
        tenant.http.delete("/api/catalogs?catalog=large")


def stalled_readers(tenant, scale, answers):
    session = tenant.open(table(10_000))
    headers = {"A2UI-Pass": session.viewer_pass()}
    paths = [f"/s/{session.id}/stream?since=-1", session.url.removeprefix(tenant.url)]
    with ExitStack() as lines:
        for number in range(100 * scale):
            started, path = time.perf_counter(), paths[number % 2]
            line = lines.enter_context(costly.start_request(tenant.url, "GET", path, headers))
            said = line.recv(2000).decode(errors="replace")
            if said.startswith("HTTP/1.1 200"):
                answers.services.append(time.perf_counter() - started)
            else:
                named = _LIMIT.search(said) or _LIMIT.search(line.recv(2000).decode())
                answers.refusals.append((time.perf_counter() - started, f"`{named[1]}`"))


def slow_patterns_then_silence(tenant, scale, answers):
    body = json.dumps(costly.slow_updates()).encode()
    sessions = [tenant.open(costly.slow_checks()) for _ in range(32 * scale)]
    for session in sessions:
        headers = {**bearer(session.token), "Content-Length": len(body)}
        path = f"{session.path}/messages"
        with costly.start_request(tenant.url, "POST", path, headers, body):
            time.sleep(0.005)
    answers.time(tenant.http.get, sessions[-1].path, timeout=600)


def slow_webhook(tenant, scale, answers):
    async def allow_late(scope, receive, send):
        if scope["type"] == "http":
            await asyncio.sleep(_WEBHOOK_SECONDS)
            await JSONResponse({"allow": True})(scope, receive, send)

    with serving(allow_late) as url, ExitStack() as lines:
        tenant.admin.put(f"/api/tenants/{tenant.name}", json={"webhook": url}).raise_for_status()
        session = tenant.open(screen(button("go")))
        presses = costly.start_presses(tenant.url, session, "go", 150 * scale)
        waiting = [(time.perf_counter(), lines.enter_context(line)) for line in presses]
        for started, line in waiting:
            # A press that the webhook has not allowed within five seconds is denied.
            assert line.recv(12) in (b"HTTP/1.1 204", b"HTTP/1.1 403")
            answers.services.append(time.perf_counter() - started)
        time.sleep(_WEBHOOK_SECONDS)  # For the calls that the server gave up on.


def many_globs(tenant, scale, answers):
    body = json.dumps({"actions": [f"*a{number}*" for number in range(60_000 * scale)]})
    answers.time(tenant.http.post, "/api/sessions", content=body)
    answers.time(tenant.admin.put, f"/api/tenants/{tenant.name}", content=body)
    session = tenant.open(screen(button("go")), actions=[f"*g{n}*" for n in range(999)] + ["go"])
    post, press = poster(session), {"press": session.page().button("go")}
    for _ in range(10 * scale):
        answers.time(post, press)


def state_deltas(tenant, scale, answers):
    snapshot = {"type": "STATE_SNAPSHOT", "snapshot": [{}] * 50_000}
    activity = {"type": "ACTIVITY_SNAPSHOT", "activityType": "a2ui-surface", "messageId": "m"}
    deltas = [
        {"type": "STATE_DELTA", "delta": []},
        {"type": "ACTIVITY_DELTA", "messageId": "m", "patch": []},
    ]
    with wire() as agent:
        start = [snapshot, {**activity, "content": [{}] * 50_000}]
        agent.answers = [[*start, *deltas * 50 * scale, {"type": "RUN_FINISHED"}]]
        settings = {"agent": {"url": agent.url, "transport": "agui"}}
        tenant.admin.put(f"/api/tenants/{tenant.name}", json=settings).raise_for_status()
        assert tenant.open().say("Go").transcript == ["Go"]


def ten_thousand_rows(tenant, scale, answers):
    body = json.dumps(table(10_000)).encode()
    for _ in range(scale):
        answers.send(tenant.open(), body)


def large_pages_at_once(tenant, scale, answers):
    row = [text("name", bind("name")), field("note", "note"), button("go", {"id": bind("id")})]
    body = json.dumps(costly.repeated_in_rows(row, 30_000 * scale)).encode()
    at_once(lambda one: answers.send(one, body), [tenant.open() for _ in range(5)])


def largest_messages(tenant, scale, answers):
    records = [{"id": n, "name": f"Item {n}", "price": n * 1.5} for n in range(190_000)]
    bodies = [json.dumps(data("/v", one)).encode() for one in (records, "x" * 15_000_000)]
    session = tenant.open(create())
    for body in bodies * scale:
        answers.send(session, body)


def largest_events(tenant, scale, answers):
    session = tenant.open(costly.large_data_model(15_000_000))
    post, press = poster(session), {"press": session.page().button("go")}
    for number in range(2 * scale):
        answers.time(post, press)
        answers.time(tenant.http.get, f"{session.path}/events?after={number}")
    tenant.http.delete(session.path).raise_for_status()


def scaled(make, count):
    return lambda tenant, scale, answers: answers.send(tenant.open(), make(count * scale))


def blank_lines(tenant, scale, answers):
    answers.send(tenant.open(), b"\n" * 15_000_000 * scale + json.dumps(create()).encode())


INPUTS = {
    "A graph that doubles 30 times": repeated(costly.doubling_graph()),
    "Five nested lists of 100": repeated(costly.nested_lists()),
    "`/items/999999999`": repeated([create(), data("/items", []), data("/items/999999999", 1)]),
    "200,000 opening brackets": repeated(b"[" * 200_000),
    "62 KB of sparse Markdown tables": markdown_from_the_agent,
    "The same, typed by a viewer": markdown_from_the_viewer,
    "146 unfinished 14 MB posts with no pass": unfinished_uploads,
    "8 sessions that pad 2,600 arrays": padded_arrays,
    "Five 15 MB messages of `[{},…]`": empty_objects,
    "1,000 presses of 532 KB, then `/events`": large_events,
    "A 1 MB function name in 500 rows": long_function_name,
    "100 catalogs of 900 KB, each deleted": catalog_versions,
    "100 stalled readers of 10,000 rows": stalled_readers,
    "32 sessions with 200 slow updates": slow_patterns_then_silence,
    "150 presses for a slow webhook": slow_webhook,
    "60,000 action globs": many_globs,
    "100 AG-UI deltas to 50,000 objects": state_deltas,
    "2,000 charts of 30,000 points": scaled(costly.charts_in_rows, 2000),
    "2,000 rows of 2,000 options": scaled(costly.options_in_rows, 2000),
    "5,000 rows of 1,900 bindings": scaled(costly.bindings_in_rows, 5000),
    "A Table of 10,000 columns": scaled(costly.wide_table, 10_000),
    "20,000 unknown properties": scaled(costly.unknown_properties, 20_000),
    "15 MB of blank lines": blank_lines,
    "Two messages of 10 and 15 MB": largest_messages,
    "Two events of 15 MB": largest_events,
    "10,000 ordinary rows": ten_thousand_rows,
    "Five pages of 30,000 rows at once": large_pages_at_once,
}
