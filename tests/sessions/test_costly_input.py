"""A small input costs little: it is refused by name before the memory or the disk is taken."""

import gzip
import json
import random
import sqlite3
import time
import tracemalloc
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import pytest
from starlette.responses import Response
from websockets.sync.client import connect

from a2ui_htmx.agents import worker
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.protocol.readers import MessageReader
from a2ui_htmx.sessions.streams import PAGE_BYTES
from a2ui_htmx.tenants import catalog_cleanup

from ..support import costly, random_sessions
from ..support.a2ui import (
    bind,
    button,
    call,
    check,
    component,
    components,
    create,
    data,
    delete,
    field,
    remove,
    rows,
    screen,
    text,
)
from ..support.catalogs import CUSTOM, catalog, local_with, prop, schema
from ..support.local import Local
from ..support.programs import renderer
from ..support.server import bearer, connected, eventually, reopened, running

MIB = 1024 * 1024


@contextmanager
def taking_at_most(most):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


def test_sparse_markdown_tables_are_refused_before_they_are_drawn():
    with taking_at_most(64 * MIB):
        local = Local(screen(text("t", costly.sparse_tables())))
    assert "'markdown_parts'" in local.report.errors[0]["error"]["message"]


def test_typed_markdown_past_the_limit_is_a_placeholder_and_the_draft_is_kept():
    local = Local(screen(field("f", "/v", variant="longText"), text("t", bind("/v"))))
    assert local.type(costly.sparse_tables()).notice is None
    assert local.page.all("td") == []
    assert local.page.one("textarea").text() == costly.sparse_tables()
    local.type("*short*")
    assert local.page.one("em").text() == "short"


def test_an_ordinary_large_table_is_drawn():
    table = "|a|b|c|\n|-|-|-|\n" + "|1|2|3|\n" * 2000
    assert len(Local(screen(text("t", table))).page.all("td")) == 6000


def test_padded_arrays_count_as_memory_and_a_full_session_can_be_emptied():
    local = Local(costly.padded_arrays(400), limits=Limits(state_bytes=16 * MIB))
    assert "'state_bytes'" in local.report.errors[0]["error"]["message"]
    assert local.report.accepted < 100
    assert local.send(remove("/a"), data("/a/0/9999", 1)).errors == []


def test_a_message_of_empty_objects_is_refused_before_it_is_decoded():
    body, reader = costly.empty_objects(), MessageReader(Limits())
    with taking_at_most(5 * len(body)):
        (diagnostic,) = [*reader.feed(body), *reader.close()]
    assert "'state_bytes'" in diagnostic.message


@pytest.mark.parametrize("seed", range(20))
def test_the_weight_that_is_kept_up_equals_the_weight_of_a_fresh_copy(seed):
    rng = random.Random(seed)
    local = Local(random_sessions.opening(rng), limits=Limits(instances=80))
    for _ in range(40):
        random_sessions.viewer_step(rng, local)
        local.send(random_sessions.message(rng))
        for fresh in local.fresh_copies():
            assert weights(fresh) == weights(local.session)


def weights(session):
    surfaces = [tree.surface for tree in session.view.trees.values()]
    return session.view.context.weight, [(one.weight, one.drafts.weight) for one in surfaces]


ROW = [text("name", bind("name")), field("note", "note"), button("go", {"id": bind("id")})]
SHAPES = {
    "rows": lambda: screen(
        rows("l", "/items", *ROW),
        model={"items": [{"id": n, "name": f"Item {n}"} for n in range(500)]},
    ),
    "components": lambda: screen(*(text(f"t{n}", bind(f"/v{n}")) for n in range(2000))),
    "empty objects": lambda: [create(), data("/v", [{} for _ in range(50_000)])],
    "short keys": lambda: [create(), data("/v", {f"{n:x}": n + 0.5 for n in range(50_000)})],
    "nested arrays": lambda: [create(), data("/v", [[[[]]] for _ in range(20_000)])],
    "one emoji": lambda: screen(text("t", "🙂" + "<" * 100_000)),
    "deep paths": lambda: screen(*(text(f"t{n}", bind(f"/{n}" + "/k" * 60)) for n in range(100))),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_sessions_weight_is_at_least_the_memory_that_it_takes(shape):
    Local(messages := SHAPES[shape]())  # What is cached for all sessions is not its own.
    tracemalloc.start()
    local = Local(messages)
    local.journal.clear()
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert local.report.errors == []
    assert taken < local.session.weight


def test_a_long_function_name_is_refused_and_one_that_is_not_granted_is_audited_once(server):
    tenant = server.tenant()
    refused = tenant.open(costly.call_in_rows("f" * 1_000_000), actions=[])
    assert "'name_chars'" in refused.report["errors"][0]["error"]["message"]
    tenant.open(costly.call_in_rows("f" * 1000), actions=[])
    eventually(lambda: tenant.http.get("/api/audit").json()["entries"])
    time.sleep(0.2)
    assert len(tenant.http.get("/api/audit").json()["entries"]) == 1


def test_events_are_bounded_by_the_page_and_in_all(server):
    tenant = server.tenant(quotas={"limits": {"events_bytes": 10 * MIB}})
    session = tenant.open(costly.large_data_model())
    press = {"press": session.page().button("go")}
    answers = [session.post(press) for _ in range(25)]
    sent = sum(answer.status_code == 204 for answer in answers)
    assert sent == 10 * MIB // 532_000
    assert "events_bytes" in answers[-1].text

    assert len(tenant.http.get(f"{session.path}/events").content) < PAGE_BYTES + 600_000
    ids = []
    while page := session.events(ids[-1] if ids else 0):
        ids += [event["id"] for event in page]
    assert ids == list(range(1, sent + 1))


def test_an_error_does_not_repeat_a_huge_id():
    local = Local(create(), components(component("x" * 100_000, "y" * 100_000)))
    local.send(data("/v", 1, surface="z" * 100_000))
    assert len(json.dumps(local.events)) < 5000


def stored_catalogs(folder):
    with closing(sqlite3.connect(folder / "a2ui.sqlite3")) as db:
        return db.execute("SELECT count(*) FROM records WHERE key LIKE 'catalog/%'").fetchone()[0]


def test_catalog_versions_count_against_a_quota_until_unused_ones_are_deleted(
    tmp_path, monkeypatch
):
    own = {"catalog": catalog(X=schema(name="DynamicString"))}
    own["compositions"] = {"X": [text("root", prop("name"))]}
    with running(tmp_path) as server:
        tenant = server.tenant("acme", quotas={"catalogBytes": 2_000_000})
        tenant.upload(own)
        session = tenant.open(screen(component("x", "X", name="still drawn"), catalog=CUSTOM))
        tenant.http.delete("/api/catalogs", params={"catalog": CUSTOM}).raise_for_status()
        for number in range(3):
            answer = tenant.http.post("/api/catalogs", json=costly.large_catalog(number))
            tenant.http.delete("/api/catalogs?catalog=large")
        assert "'catalogBytes'" in answer.text
        assert stored_catalogs(tmp_path) == 3

    monkeypatch.setattr(catalog_cleanup, "GRACE_SECONDS", 0)
    with running(tmp_path, idle_seconds=1) as server:
        eventually(lambda: stored_catalogs(tmp_path) == 1)
        tenant = server.as_tenant("acme", tenant.key)
        eventually(
            lambda: tenant.http.post("/api/catalogs", json=costly.large_catalog(3)).is_success
        )
        link = tenant.http.post(f"{session.path}/links").json()["url"]
        assert "still drawn" in tenant.http.get(link).text


def test_a_post_with_no_pass_is_answered_before_its_body_is_read(server):
    with costly.start_upload(server.url, "/s/nosuch/", b"x" * 20_000) as line:
        assert line.recv(12) == b"HTTP/1.1 401"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with running(tmp_path_factory.mktemp("data"), stall_seconds=1) as server:
        yield server


def read_until_closed(line):
    received = bytearray()
    with suppress(ConnectionResetError):
        while chunk := line.recv(1 << 20):
            received += chunk
    return received


def test_a_body_that_stalls_is_dropped(impatient):
    session = impatient.open()
    start = f'--b\r\nContent-Disposition: form-data; name="pass"\r\n\r\n{session.viewer_pass()}\r\n'
    sent = start.encode() + b"x" * 20_000
    with costly.start_upload(impatient.url, f"/s/{session.id}/", sent, 1_000_000) as line:
        assert read_until_closed(line).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(("piece", "status"), [(1, b"408"), (50_000, b"200")])
def test_a_large_body_must_keep_coming_at_a_rate_for_its_size(impatient, piece, status):
    session = impatient.open(create())
    body = json.dumps(data("/v", "x" * 1_000_000)).encode()
    headers = {**bearer(session.token), "Content-Length": len(body) + 10 * piece}
    with costly.start_request(
        impatient.url, "POST", f"{session.path}/messages", headers, body
    ) as line:
        for _ in range(10):
            time.sleep(0.2)
            line.sendall(b" " * piece)
        assert line.recv(12) == b"HTTP/1.1 " + status


def test_an_agents_long_pause_is_not_held_against_it_once_its_message_is_large(impatient):
    session = impatient.open(create())
    body, cut = json.dumps(data("/v", "x" * 300_000)).encode(), 256 * 1024 - 10
    headers = {**bearer(session.token), "Content-Length": len(body)}
    path = f"{session.path}/messages"
    with costly.start_request(impatient.url, "POST", path, headers, body[:cut]) as line:
        for pause, piece in ((1.5, body[cut : cut + 20]), (0.1, body[cut + 20 :])):
            time.sleep(pause)
            line.sendall(piece)
        assert line.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("what", ["stream", "page"])
def test_a_reader_that_stalls_is_dropped_and_its_memory_freed(impatient, what):
    texts = [text(f"t{n}", f"{n} " + "x" * 150_000) for n in range(100)]
    session, repository = impatient.open(screen(*texts)), impatient.services.sessions._repository
    headers = {"A2UI-Pass": session.viewer_pass()}
    path = f"/s/{session.id}/stream" if what == "stream" else session.url[len(impatient.url) :]
    with costly.start_request(impatient.url, "GET", path, headers) as line:
        eventually(lambda: repository.memory.reserved > 10_000_000)
        eventually(lambda: repository.memory.reserved == 0)
        assert len(read_until_closed(line)) < 15_000_000


def test_a_post_is_held_to_its_tenants_limits_and_not_the_servers(tmp_path):
    upload = component("file", "FileUpload", label="File", value=bind("/file"))
    form = screen(upload, field("f", "/f"), button("send", {"file": bind("/file")}), catalog="data")
    with running(tmp_path, limits=Limits(file_bytes=100_000, form_bytes=20_000)) as server:
        larger = {"file_bytes": 300_000, "form_bytes": 60_000}
        own, usual = server.tenant(quotas={"limits": larger}).open(form), server.open(form)
        assert own.upload("a.txt", b"x" * 200_000)
        assert "'file_bytes'" in usual.post_file("a.txt", b"x" * 200_000).text
        assert own.post({"padding": "x" * 40_000}).status_code == 204
        assert "'form_bytes'" in usual.post({"padding": "x" * 40_000}).text


def test_a_session_may_not_have_more_globs_than_can_be_tried_quickly(server):
    answer = server.http.post("/api/sessions", json={"actions": [f"a{n}*" for n in range(1001)]})
    assert answer.status_code == 422
    assert "at most 1000" in answer.text


def test_the_budget_for_patterns_is_for_the_whole_request():
    local = Local(costly.slow_checks(), limits=Limits(regex_ms=10, regex_total_ms=50))
    started = time.thread_time()
    report = local.send(costly.slow_updates())
    assert report.accepted == 200
    # With a budget for each message, this would be ten seconds of the processor's.
    assert time.thread_time() - started < 3


def test_a_deleted_surface_counts_until_the_page_has_let_go_of_it():
    local = Local(screen(field("f", "/v")))
    local.type("typed")
    local.is_watched = False
    local.send(data("/large", "x" * MIB), delete())
    assert local.session.weight > MIB
    local.view.settle()
    assert local.session.weight < MIB


def test_a_frame_too_heavy_to_decode_at_once_is_refused(server):
    session = server.tenant(quotas={"limits": {"state_bytes": MIB}}).open()
    address = f"ws{server.url[4:]}{session.path}/socket"
    with connect(address, additional_headers=bearer(session.token)) as socket:
        socket.recv(5)
        socket.send("{x\n" * 100_000)
        assert "'state_bytes'" in socket.recv(5)


def test_a_burst_of_streams_is_held_to_the_limit(server):
    session = server.tenant(quotas={"limits": {"streams": 3}}).open()
    headers, cache = (
        {"A2UI-Pass": session.viewer_pass()},
        server.services.sessions._repository.cache,
    )
    with ExitStack() as stack:
        start = partial(costly.start_request, server.url, "GET", f"/s/{session.id}/stream", headers)
        for line in [stack.enter_context(start()) for _ in range(50)]:
            line.recv(12)
        eventually(lambda: cache[session.id].streams == 3)


def test_many_unknown_properties_cost_no_more_than_their_number():
    started = time.thread_time()
    local = Local(costly.unknown_properties(50_000))
    assert local.page.text == "shown"
    # Were each compared with the others, this would be a minute of the processor's.
    assert time.thread_time() - started < 5


def test_a_table_with_too_many_cells_is_refused_before_any_is_drawn():
    with taking_at_most(16 * MIB):
        local = Local(costly.wide_table(10_000))
    assert "'state_bytes'" in local.report.errors[0]["error"]["message"]


def test_a_context_cannot_repeat_a_value_past_its_limit():
    context = {f"k{n}": bind("/v") for n in range(50)}
    local = Local(screen(button("go", context), model={"v": "x" * 100_000}))
    assert local.press("go").limit == "context_bytes"
    assert local.events == []


def test_a_composition_counts_a_prop_each_time_that_it_is_used():
    parts = [component("root", "Column", children=[prop("items")] * 20_000)]
    source = {"catalog": catalog(X=schema(items="ChildList")), "compositions": {"X": parts}}
    local = local_with(source, create(catalog=CUSTOM))
    with taking_at_most(16 * MIB):
        report = local.send(components(component("root", "X", items=["t"] * 20_000)))
    assert "'state_bytes'" in report.errors[0]["error"]["message"]


def test_few_large_patterns_are_kept():
    checks = [check("regex", "/v", "No", pattern=f"(a{{100}}){{190}}{n}") for n in range(30)]
    tracemalloc.start()
    Local(screen(button("go", checks=checks)), limits=Limits(regex_total_ms=10_000))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 40 * MIB


@pytest.mark.parametrize("pattern", [r"((\b){100}){60}", f"[{'a-b' * 300}]{{1000}}"])
def test_a_pattern_is_sized_by_what_its_parts_compile_to(pattern):
    local = Local(screen(button("go", checks=[check("regex", "/v", "No", pattern=pattern)])))
    assert "repeat counts are too large" in local.report.errors[0]["error"]["message"]


def test_a_huge_value_is_no_email_address_and_takes_no_memory_to_check():
    local = Local(screen(text("t", call("email", value=bind("/v")))))
    with taking_at_most(32 * MIB):
        local.send(data("/v", "a@" + "a." * 1_000_000 + "com"))
    assert local.page.text == "false"


def test_a_form_of_escapes_is_decoded_whole_in_little_memory(server):
    session = server.open(screen(field("f", "/v")))
    name, typed = f"a:{session.page().field()}", "é%+ " * 20_000
    with taking_at_most(40 * MIB):
        session.post({f"was:{name}": "", name: typed, "padding": "%" * 500_000}).raise_for_status()
    assert session.page().one("[type=text]").attributes["value"] == typed


def test_too_many_headers_and_too_much_css_are_refused(tmp_path):
    with renderer(tmp_path) as program, connected(program.url) as server:
        headers = {f"h{n}": "v" for n in range(100)}
        assert server.http.get("/healthz", headers=headers).status_code == 400
        answer = server.http.post("/api/catalogs", json={"catalog": {}, "css": "(" * 300_000})
        assert "at most 262144" in answer.text


def test_a_models_endless_event_ends_its_turn(server, agent, caplog):
    agent.answers = [Response(b"data: " + b"x" * MIB, media_type="text/event-stream")]
    settings = {"url": agent.url, "model": "m"}
    server.tenant(agent=settings, quotas={"limits": {"message_bytes": 10_000}}).open().say("Hi")
    assert "'message_bytes'" in caplog.text


def test_raising_a_limit_gives_a_stored_session_room(tmp_path):
    large = data("/v", "x" * 100_000)
    with running(tmp_path, limits=Limits(state_bytes=100_000)) as server:
        session = server.open(create())
        assert session.send(large)["accepted"] == 0
    with running(tmp_path) as server:
        assert reopened(server, session).send(large)["accepted"] == 1


def test_a_session_with_large_events_is_deleted_whole(server):
    session = server.open(costly.large_data_model())
    for _ in range(10):
        session.post({"press": session.page().button("go")}).raise_for_status()
    assert server.http.delete(session.path).status_code == 204
    with closing(sqlite3.connect(server.services.settings.data_dir / "a2ui.sqlite3")) as db:
        assert db.execute("SELECT * FROM events WHERE session = ?", [session.id]).fetchall() == []


def test_a_long_pattern_is_compiled_once_for_all_its_rows():
    codes = "|".join(f"{n:03}" for n in range(300))
    cell = field("code", "code", validationRegexp=f"^({codes})$")
    local = Local(screen(rows("l", "/rows", cell), model={"rows": [{"code": "299"}] * 200}))
    assert local.report.errors == []


def test_a_compressed_answer_from_an_mcp_server_is_not_unpacked(server, agent, monkeypatch):
    monkeypatch.setattr(worker, "BACKOFF_SECONDS", ())
    headers, body = {"Content-Encoding": "gzip"}, gzip.compress(b" " * 100 * MIB)
    agent.answers = [Response(body, headers=headers, media_type="application/json")]
    session = server.tenant(agent={"url": agent.url, "transport": "mcp"}).open()
    session.say("Hi")  # The first turn imports the SDK.
    with taking_at_most(32 * MIB):
        assert session.say("Hi").all(".a2-status.failed")
