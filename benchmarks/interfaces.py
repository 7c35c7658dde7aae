"""Each way in, on small and large inputs: the cost should follow the job and no more.

`python -m benchmarks.interfaces [word]` runs only the cases whose name has that word.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from websockets.sync.client import connect

from a2ui_htmx import Client, to_html
from tests.support.a2ui import bind, component, components, field, screen, text
from tests.support.catalogs import CUSTOM, catalog, prop, schema
from tests.support.local import Local
from tests.support.programs import renderer
from tests.support.server import API_KEY, COMMAND, bearer, connected, reopened, serving
from tests.support.wire import wire

from .report import print_table
from .workloads import rename, table

SIZES, RUNS = (100, 1000, 10_000), 3
CASES = {}


def case(name):
    """A case is given a server and a size, and yields the function to time."""
    return lambda steps: CASES.setdefault(name, contextmanager(steps))


def updates(size):
    return [json.dumps(rename(n % 100, f"Step {n}")) for n in range(size)]


def page_and_stream(session, since=None):
    """A session's page, and a function that opens its stream."""
    page = session.page()
    since = since or page.one("#stream").attributes["data-revision"]
    headers = {"A2UI-Pass": page.one("#pass").attributes["value"]}

    def opened():
        return session.http.stream("GET", f"/s/{session.id}/stream?since={since}", headers=headers)

    return page, opened


def read_until(lines, wanted):
    deadline = time.monotonic() + 14
    for line in lines:
        if wanted in line:
            return
        assert "a2-status failed" not in line, line
        assert time.monotonic() < deadline, f"{wanted!r} never came"


@case("Rows by HTTP")
def _(server, size):
    yield partial(server.open().send, table(size))


@case("Rows by the Python client")
def _(server, size):
    async def send(session_id, messages):
        async with Client(server.url, API_KEY) as client:
            await client.send(session_id, *messages)

    arguments = server.open().id, table(size)
    yield lambda: asyncio.run(send(*arguments))


@case("Rows by `to_html`")
def _(server, size):
    yield partial(to_html, table(size))


@case("Rows of a composition")
def _(server, size):
    tenant, parts = server.tenant(), [component("root", "Card", child="t"), text("t", prop("name"))]
    tenant.upload(
        {"catalog": catalog(X=schema(name="DynamicString")), "compositions": {"X": parts}}
    )
    uses = [component(f"x{n}", "X", name=f"Item {n}") for n in range(size)]
    yield partial(tenant.open().send, screen(*uses, catalog=CUSTOM))


@case("The page")
def _(server, size):
    yield partial(server.http.get, server.open(table(size)).url)


@case("The page, from the store")
def _(server, size):
    yield partial(server.other.http.get, reopened(server.other, server.open(table(size))).url)


@case("Reconnecting for the whole state")
def _(server, size):
    _, opened = page_and_stream(server.open(table(size)), since=-1)

    def reconnect():
        with opened() as stream:
            read_until(stream.iter_lines(), "</hx-morph>")

    yield reconnect


@case("One cell to its patch")
def _(server, size):
    session = server.open(table(size))
    _, opened = page_and_stream(session)
    with opened() as stream:
        yield lambda: (
            session.send(rename(7, "Changed")),
            read_until(stream.iter_lines(), "Changed"),
        )


@case("A keystroke to its patch")
def _(server, size):
    echo = component("root", "Column", children=["f", "echo", "list"])
    repeated = component("list", "List", children={"path": "/items", "componentId": "card"})
    form = components(echo, repeated, field("f", "/typed"), text("echo", bind("/typed")))
    session = server.open(table(size), form)
    page, opened = page_and_stream(session)
    with opened() as stream:
        name = f"a:{page.field()}"
        post = partial(posting(session, page), {f"was:{name}": "", name: "Typed"})
        yield lambda: (post(), read_until(stream.iter_lines(), "Typed"))


@case("A click to the agent")
def _(server, size):
    session = server.open(table(size))
    page, headers = session.page(), {"Accept": "text/event-stream"}
    post = partial(
        posting(session, page), {"press": page.all("[name=press]")[7].attributes["value"]}
    )
    with session.http.stream("GET", f"{session.path}/events", headers=headers) as stream:
        yield lambda: (post(), read_until(stream.iter_lines(), "Buy"))


def posting(session, page):
    token, headers = page.one("#pass").attributes["value"], {"HX-Request": "true"}
    return lambda form: session.http.post(
        f"/s/{session.id}/", data={"pass": token, **form}, headers=headers
    ).raise_for_status()


@case("Updates as JSON Lines")
def _(server, size):
    session, lines = server.open(table(100)), [f"{one}\n".encode() for one in updates(size)]
    yield partial(session.http.post, f"{session.path}/messages", content=iter(lines))


@case("Updates by WebSocket")
def _(server, size):
    session, frames = server.open(table(100)), updates(size)
    url = f"ws{server.url[4:]}{session.path}/socket"
    with connect(url, additional_headers=bearer(API_KEY), proxy=None, max_queue=None) as line:
        line.recv()
        yield lambda: ([line.send(frame) for frame in frames], [line.recv() for _ in frames])


def texts(size):
    """Separate components, since those are what a model writes out a token at a time."""
    return screen(*(text(f"t{n}", f"Line {n}") for n in range(size)))


def pieces(whole, size=24):
    return [whole[at : at + size] for at in range(0, len(whole), size)]


def turn(server, answer, last, **settings):
    with wire() as agent:
        agent.answers = [answer]
        agent.card = {"url": f"{agent.url}/rpc", "capabilities": {"streaming": True}}
        session = server.tenant(agent={"url": agent.url, **settings}).open()
        page, opened = page_and_stream(session)
        with opened() as stream:
            say = partial(posting(session, page), {"chat": "say", "say": "Go"})
            yield lambda: (say(), read_until(stream.iter_lines(), last))


@case("Components from A2A")
def _(server, size):
    marked = {"mimeType": "application/a2ui+json"}
    parts = [{"kind": "data", "data": message, "metadata": marked} for message in texts(size)]
    answer = [{"result": {"kind": "message", "role": "agent", "parts": parts}}]
    yield from turn(server, answer, f"Line {size - 1}<", transport="a2a")


@case("Components from AG-UI, in pieces")
def _(server, size):
    whole, call = json.dumps(texts(size)[1]["updateComponents"]), {"toolCallId": "c"}
    answer = [
        {"type": "TOOL_CALL_START", "toolCallName": "render_a2ui", **call},
        *({"type": "TOOL_CALL_ARGS", "delta": piece, **call} for piece in pieces(whole)),
        {"type": "TOOL_CALL_END", **call},
        {"type": "RUN_FINISHED"},
    ]
    yield from turn(server, answer, f"Line {size - 1}<", transport="agui")


def completion(tokens):
    choices = [
        *({"delta": {"content": one}} for one in tokens),
        {"delta": {}, "finish_reason": "stop"},
    ]
    return [{"choices": [choice]} for choice in choices]


@case("Components from a model, in pieces")
def _(server, size):
    answer = completion(pieces(f"```json\n{json.dumps(texts(size))}\n```"))
    yield from turn(server, answer, f"Line {size - 1}<", model="m")


@case("Words from a model")
def _(server, size):
    words = [f"*word* {n}{' ' if n % 50 else chr(10) * 2}" for n in range(size)]
    yield from turn(server, completion([*words, "Done"]), "Done", model="m")


@case("Components from MCP")
def _(server, size):
    agent, body = MCPServer("bench", log_level="ERROR"), json.dumps(texts(size))
    agent.resource("a2ui://page", mime_type="application/a2ui+json", name="page")(lambda: body)
    with serving(agent.streamable_http_app()) as url:
        tenant = server.tenant(agent={"url": f"{url}/mcp", "start": "a2ui://page"})

        def start():
            _, opened = page_and_stream(tenant.open(), since=-1)
            with opened() as stream:
                read_until(stream.iter_lines(), f"Line {size - 1}<")

        yield start


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_of(steps, server, size):
    def once():
        with steps(server, size) as work:
            return seconds(work)

    ms = statistics.median(once() for _ in range(RUNS)) * 1000
    return f"{ms:,.{ms < 20:d}f} ms"


def memory(size):
    tracemalloc.start()
    session = Local(table(size))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert session.report.accepted == 3
    return f"{held / 2**20:.1f} MiB"


def main(word=""):
    with (
        tempfile.TemporaryDirectory() as folder,
        renderer(Path(folder)) as one,
        renderer(Path(folder)) as two,
        connected(one.url) as server,
        connected(two.url) as server.other,
    ):

        def rows():
            for name in (name for name in CASES if word in name):
                yield [name, *(median_of(CASES[name], server, size) for size in SIZES)]
            yield ["Memory for rows", *map(memory, SIZES)]

        print_table(["Work", *(f"{size:,}" for size in SIZES)], rows())
        helped = seconds(
            lambda: subprocess.run([COMMAND, "--help"], capture_output=True, check=True)
        )
        two.kill()
        print(
            f"`--help` takes {helped:.2f} s, and `serve` answers after {seconds(two.start):.2f} s."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
