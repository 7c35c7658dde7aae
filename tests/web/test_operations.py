"""What a team on call relies on: workers, retries, outages, shutdown, limits, logs, metrics."""

import json
import socket
import time

import httpx
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from a2ui_htmx.protocol.limits import Limits

from ..support.a2ui import bind, button, call, create, data, field, screen, text
from ..support.follower import Follower
from ..support.local import Page
from ..support.programs import SECRET_KEY, Redis, renderer
from ..support.server import API_KEY, bearer, connected, eventually, reopened, running

SHOWN = screen(text("t", bind("/v")), button("go"), model={"v": "old"})


def model(session):
    return session.http.get(session.path).json()["surfaces"][0]["dataModel"]


def samples(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    found = [sample for family in families for sample in family.samples]
    return {(one.name, *one.labels.values()): one.value for one in found}


def test_workers_on_one_sqlite_file_serve_any_request(tmp_path):
    with renderer(tmp_path, "--workers", 2) as program, connected(program.url) as server:
        session = server.open(screen(text("t", bind("/log")), model={"log": []}))
        with Follower(session, [program.url]) as first, Follower(session, [program.url]) as second:
            for n in range(40):
                # A connection of its own, so that either worker may get it.
                httpx.post(
                    f"{program.url}{session.path}/messages",
                    json=data("/log/-", n),
                    headers=bearer(API_KEY),
                ).raise_for_status()
            eventually(lambda: first.html == second.html == session.surfaces())
        assert model(session) == {"log": list(range(40))}
        assert samples(server)["a2ui_messages_total", "accepted"] == 43


def test_servers_on_redis_share_sessions_and_ride_out_an_outage(tmp_path):
    with Redis(tmp_path / "redis") as store:
        settings = {"store": store.url, "secret_key": SECRET_KEY}
        with running(tmp_path, **settings) as one, running(tmp_path, **settings) as two:
            session = one.open(SHOWN)
            page = session.page()
            press = {"pass": page.one("#pass").attributes["value"], "press": page.button("go")}
            with Follower(session, [two.url]) as follower:
                store.kill()
                sent = one.http.post(f"{session.path}/messages", json=data("/v", "lost"))
                pressed = two.http.post(f"/s/{session.id}/", data=press)
                assert sent.status_code == 503
                assert pressed.status_code == 503
                assert two.http.get("/healthz").status_code == 200
                assert two.http.get("/readyz").status_code == 503
                assert "unavailable for a moment" in Page(pressed.text).text
                store.start()
                eventually(lambda: one.http.get("/readyz").is_success)
                session.send(data("/v", "new"))
                eventually(lambda: ">new<" in follower.html)
            assert reopened(two, session).actions() == []


def test_a_full_redis_acknowledges_nothing_and_still_lets_sessions_be_deleted(tmp_path):
    with (
        Redis(tmp_path / "redis") as store,
        redis.Redis.from_url(store.url) as plain,
        running(tmp_path, store=store.url, secret_key=SECRET_KEY) as server,
    ):
        session, other = server.open(SHOWN), server.open(SHOWN)
        plain.config_set("maxmemory", 1)
        sent = server.http.post(f"{session.path}/messages", json=data("/v", "lost"))
        assert sent.status_code == 503
        assert model(session) == {"v": "old"}
        assert server.http.delete(other.path).status_code == 204
        plain.config_set("maxmemory", 0)
        assert session.send(data("/v", "new"))["accepted"] == 1


def lines(*messages):
    return "".join(f"{json.dumps(message)}\n" for message in messages)


def test_a_post_with_an_idempotency_key_is_applied_once_even_if_it_was_cut_off(server):
    session = server.open(create(), data("/log", []))
    body = lines(data("/log/-", 1), data("/x", 1, "missing"), data("/log/-", 2))

    def post(content, key="k"):
        headers = {"Idempotency-Key": key}
        return server.http.post(f"{session.path}/messages", content=content, headers=headers)

    assert post(body[:-9]).json()["accepted"] == 1
    first, again = post(body).json(), post(body).json()
    assert first == again
    assert first["accepted"] == 2
    assert len(first["errors"]) == 1
    assert post(body.replace("2}", "3}")).status_code == 422
    assert model(session) == {"log": [1, 2]}
    assert post(body, "another").json()["accepted"] == 2


def test_a_session_that_does_not_change_leaves_memory_and_then_expires(tmp_path):
    with running(tmp_path, session_seconds=2, idle_seconds=1) as server:
        session, cache = server.open(SHOWN), server.services.sessions._repository.cache
        assert session.id in cache
        eventually(lambda: session.id not in cache)
        eventually(lambda: server.http.get(session.path).status_code == 404)


def test_sigterm_drains_with_streams_open(tmp_path):
    with renderer(tmp_path) as program, connected(program.url) as server:
        session = server.open(SHOWN)
        with Follower(session, [program.url]):
            eventually(lambda: samples(server)["a2ui_streams",] == 1)
            program.process.terminate()
            assert program.process.wait(5) == 0
    assert "Traceback" not in program.log.read_text()


def test_a_reader_that_stalls_is_sent_the_present_and_no_backlog(server):
    session = server.open(SHOWN)
    token, port = session.page().one("#pass").attributes["value"], httpx.URL(server.url).port
    with socket.socket() as line:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        line.connect(("127.0.0.1", port))
        line.sendall(f"GET /s/{session.id}/stream HTTP/1.0\r\nA2UI-Pass: {token}\r\n\r\n".encode())
        for n in range(200):
            session.send(data("/v", f"{n} " + "x" * 150_000))
        session.send(data("/v", "last"))
        received = bytearray()
        while b">last<" not in received[-100_000:]:
            received += line.recv(65_536)
    # What fits in the kernel's buffers was on its way already.
    assert received.count(b"<hx-morph>") < 100


def test_limits_on_requests_streams_state_and_arguments_name_themselves(tmp_path):
    limits = Limits(streams=1, state_bytes=20_000, arguments=10)
    with running(tmp_path, limits=limits, requests_per_second=20) as server:
        session = server.open(SHOWN)
        many = text("t", call("and", values=[bind("/v")] * 11))
        assert "'arguments'" in str(server.open(screen(many)).report["errors"])
        assert "'state_bytes'" in str(session.send(data("/a", "x" * 30_000), data("/b", 1)))
        with Follower(session, [server.url]):
            eventually(lambda: server.services.sessions._repository.cache[session.id].streams)
            second = server.http.get(
                f"{session.path}/events", headers={"Accept": "text/event-stream"}
            )
        assert second.status_code == 429
        assert "'streams'" in second.text
        answers = (server.http.get("/api/catalogs") for _ in range(2000))
        refused = next(answer for answer in answers if answer.status_code == 429)
        assert "'requests_per_second'" in refused.text
        time.sleep(int(refused.headers["retry-after"]))
        assert server.http.get("/api/catalogs").is_success


def test_logs_are_json_and_hold_no_token_or_form_value(tmp_path):
    with renderer(tmp_path) as program, connected(program.url) as server:
        form = screen(field("f", "/v"), button("go", {"v": bind("/v")}))
        session = server.open(form, actions=[])
        name = f"a:{session.page().field()}"
        session.post({f"was:{name}": "", name: "private", "press": session.page().button("go")})
        assert samples(server)["a2ui_actions_total", "denied"] == 1
    banner, *logged = program.log.read_text().splitlines()
    (entry,) = map(json.loads, logged)
    assert entry["level"] == "WARNING"
    assert entry["session"] == session.id
    assert "'go'" in entry["message"]
    for secret in ("private", API_KEY, session.token, session.url.partition("=")[2]):
        assert secret not in banner + logged[0]


@pytest.mark.parametrize("path", ["/api/sessions", "/api/sessions/{session_id}/messages"])
def test_the_api_reference_lists_the_routes_and_loads_nothing(server, path):
    page = Page(server.http.get("/docs").text)
    assert path in page.text
    assert page.all("script, link[rel=stylesheet], img") == []
