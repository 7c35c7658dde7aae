import json
import threading

import pytest

from ..support.a2ui import bind, button, component, components, create, data, field, screen, text
from ..support.local import Page
from ..support.server import bearer, eventually


def test_opening_a_session_needs_no_body(server):
    answer = server.http.post("/api/sessions")
    assert answer.status_code == 201
    assert list(answer.json()) == ["id", "url", "embedUrl", "agentToken"]
    assert answer.json()["url"].startswith(server.url)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"action": ["*"]}', "action: Extra"),
        ('{"actions": "*"}', "actions:"),
        ('{"mediaHosts": ["a b"]}', "not a media host"),
        ('{"locale": "xx"}', "language tag"),
        ('{"timezone": "../etc"}', "time zone"),
        ('{"strict": "no"}', "strict:"),
        ("{", "Invalid JSON"),
    ],
)
def test_bad_terms_are_named(server, body, words):
    answer = server.http.post("/api/sessions", content=body)
    assert answer.status_code == 422
    assert words in answer.json()["detail"]


def test_a_broken_line_is_reported_and_the_rest_applied(server):
    session = server.open()
    first, second = map(json.dumps, screen(text("t", "hi")))
    answer = server.http.post(
        f"{session.path}/messages", content=f"{first}\n{second[:50]}\n{second}"
    )
    assert answer.status_code == 200
    assert answer.json()["accepted"] == 2
    assert [event["message"] for event in session.events()] == answer.json()["errors"]
    assert session.page().one(".a2-text").text() == "hi"


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"", 400), (b'[{"version":', 400), (b"\xff", 400), (b" " * 17_000_000, 413)],
    ids=["empty", "truncated", "not text", "too large"],
)
def test_a_body_that_cannot_be_read_gets_an_a2ui_error(server, body, status):
    answer = server.http.post(f"{server.open().path}/messages", content=body)
    assert answer.status_code == status
    assert answer.json()["accepted"] == 0
    assert answer.json()["errors"][0]["error"]["message"]


def test_lines_are_applied_while_the_request_is_still_open(server):
    session = server.open()

    def lines():
        yield "".join(f"{json.dumps(m)}\n" for m in screen(text("t", "early"))).encode()
        eventually(lambda: "early" in session.page().text)
        yield json.dumps(data("/a", 1)).encode()

    assert server.http.post(f"{session.path}/messages", content=lines()).json()["accepted"] == 3


def test_events_resume_by_id_as_json_and_as_a_stream(server):
    session = server.open(screen(button("a"), button("b")), user={"id": "u", "roles": ["r"]})
    session.post({"press": session.page().button("a")})
    (first,) = session.events()
    assert first["id"] == 1
    assert first["metadata"] == {}
    assert first["user"] == {"id": "u", "roles": ["r"]}
    assert session.events(after=1) == []

    headers = {"Accept": "text/event-stream", "Last-Event-ID": "1", **bearer(session.token)}
    with server.http.stream("GET", f"{session.path}/events", headers=headers) as stream:
        session.post({"press": session.page().button("b")})
        lines = stream.iter_lines()
        assert next(line for line in lines if line.startswith("id:")) == "id: 2"
        assert json.loads(next(lines).removeprefix("data: ")) == session.events(after=1)[0]
        server.http.delete(session.path)
        assert not any(lines)


def test_reading_a_session_shows_nothing_that_was_typed(server):
    session = server.open(screen(field("f", "/v"), model={"v": "seed"}))
    name = f"f:{session.page().field()}"
    session.post({f"was:{name}": "", name: "typed"})
    assert session.page().one("[type=text]").attributes["value"] == "typed"
    (surface,) = server.http.get(session.path, headers=bearer(session.token)).json()["surfaces"]
    assert surface["surfaceId"] == "s"
    assert surface["dataModel"] == {"v": "seed"}


def test_a_deleted_session_is_gone_for_everyone(server):
    session = server.open(create())
    assert server.http.delete(session.path).status_code == 204
    assert server.http.get(f"{session.path}/events").status_code == 404
    page = server.http.get(session.url)
    assert page.status_code == 404
    assert "This session has ended" in page.text


def test_concurrent_writers_lose_nothing(server):
    session = server.open(create())
    writers = [
        threading.Thread(target=lambda n=n: [session.send(data(f"/w{n}/-", i)) for i in range(20)])
        for n in range(4)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    model = server.http.get(session.path).json()["surfaces"][0]["dataModel"]
    assert model == {f"w{n}": list(range(20)) for n in range(4)}


def test_the_stream_ends_its_lines_with_a_bare_newline(server):
    session = server.open(screen(text("t", bind("/v"))), data("/v", "a\r\nb\rc"))
    headers = {"A2UI-Pass": session.page().one("#pass").attributes["value"]}
    with server.http.stream("GET", f"/s/{session.id}/stream?since=0", headers=headers) as stream:
        chunk = next(chunk for chunk in stream.iter_raw() if b"data:" in chunk)
    assert b"\r" not in chunk


def test_a_page_has_a_strict_policy_that_mirrors_its_media_hosts(server):
    image = component("root", "Image", url="https://cdn.example/a", weight=2)
    session = server.open(create(), components(image), mediaHosts=["https://cdn.example"])
    headers = server.http.get(session.url).headers
    policy = dict(part.split(" ", 1) for part in headers["content-security-policy"].split("; "))
    assert "unsafe" not in str(policy)
    assert policy["default-src"] == "'none'"
    assert policy["frame-ancestors"] == "'none'"
    assert policy["script-src"] == "'self'"
    assert policy["img-src"] == "data: https://cdn.example:*"
    assert headers["referrer-policy"] == "no-referrer"
    assert headers["cache-control"] == "no-store"


def test_all_of_a_pages_scripts_fit_in_23_kb(server):
    session = server.tenant(agent="http://127.0.0.1:1").open()
    nodes = Page(server.http.get(session.embed_url).text).all("script, [rel=modulepreload]")
    urls = [node.attributes.get("src") or node.attributes["href"] for node in nodes]
    answers = [
        server.http.get(url.removeprefix("../.."), headers={"Accept-Encoding": "br"})
        for url in urls
    ]
    assert {answer.headers["content-encoding"] for answer in answers} == {"br"}
    assert sum(answer.num_bytes_downloaded for answer in answers) <= 23_000
