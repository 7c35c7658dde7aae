"""Inputs made to exhaust a renderer, each timed beside another session's ordinary updates."""

import json
import resource
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import a2ui
from tests.support.a2ui import bind, component, components, create, data, screen, text
from tests.support.programs import renderer
from tests.support.server import connected

from .workloads import table

MEMORY_CAP = 1024**3
RUNS = 5


def doubling(levels=30):
    graph = [component(f"n{n}", "Row", children=[f"n{n + 1}"] * 2) for n in range(levels)]
    return [
        create(),
        components(component("root", "Card", child="n0"), graph, text(f"n{levels}", "x")),
    ]


def nested_lists(levels=5):
    names = ["root", *(f"n{n}" for n in range(levels))]
    lists = [
        component(name, "List", children={"path": "/items", "componentId": names[n + 1]})
        for n, name in enumerate(names[:-1])
    ]
    return [create(), data("/items", [0] * 100), components(lists, text(names[-1], "x"))]


SLOW = a2ui.check("regex", "/v", "No", pattern=r"^(a|aa|a?)+\1$")
HOSTILE = {
    "A graph that doubles 30 times": json.dumps(doubling()),
    "Five nested lists of 100": json.dumps(nested_lists()),
    "A catastrophic regex": json.dumps(
        screen(a2ui.button("b", checks=[SLOW]), model={"v": "a" * 5000 + "!"})
    ),
    "`/items/999999999`": json.dumps([create(), data("/items", []), data("/items/999999999", 1)]),
    "200,000 opening brackets": "[" * 200_000,
}
HEAVY = {"10,000 rows, which are accepted": json.dumps(table(10_000))}


def updates(session, stop):
    seconds = []
    while not stop.wait(0.002) or len(seconds) < 100:
        started = time.perf_counter()
        session.send(data("/v", len(seconds)))
        seconds.append(time.perf_counter() - started)
    return statistics.quantiles(seconds, n=100, method="inclusive")[-1]


def measure(server, body):
    """The slowest answer, what it said, and the other session's p99."""
    stop, seconds = threading.Event(), []
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(updates, server.open(screen(text("t", bind("/v")))), stop)
        for _ in range(RUNS):
            session, started = server.open(), time.perf_counter()
            answer = server.http.post(f"{session.path}/messages", content=body).json()
            seconds.append(time.perf_counter() - started)
            server.http.delete(session.path)
        stop.set()
    named = [error["error"]["message"].split("'")[-2] for error in answer["errors"]]
    return max(seconds), f"`{named[0]}`" if named else "", other.result()


def main():
    is_met = True
    with (
        tempfile.TemporaryDirectory() as folder,
        renderer(Path(folder)) as program,
        connected(program.url) as server,
    ):
        resource.prlimit(program.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        print("| Input | Limit named | Slowest answer | Another session's p99 |\n|---|---|---|---|")
        for name, body in (HOSTILE | HEAVY).items():
            slowest, limit, p99 = measure(server, body)
            print(f"| {name} | {limit} | {slowest * 1e3:.0f} ms | {p99 * 1e3:.0f} ms |")
            is_met &= p99 < 0.1 and (name in HEAVY or (slowest < 1 and bool(limit)))
    return not is_met


if __name__ == "__main__":
    sys.exit(main())
