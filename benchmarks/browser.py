"""This renderer beside the official ones, interleaved in one Chromium.

`python -m benchmarks.browser [word]` runs only the cases whose name has that word.
"""

import json
import secrets
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.a2ui import data
from tests.support.chromium import chromium
from tests.support.programs import Program, renderer
from tests.support.server import API_KEY, bearer, connected, free_port

from .report import print_table
from .workloads import item, login, rename, table, v0_9

RUNS = 5
ROWS = 1000
PROBE = (Path(__file__).parent / "probe.js").read_text()
PHONE = {
    "offline": False,
    "latency": 150,
    "downloadThroughput": 200_000,
    "uploadThroughput": 93_750,
}


def lines(*documents):
    return [json.dumps(document).encode() + b"\n" for document in documents]


class Contender:
    """`open` makes a session of some messages, and gives its page's URL and the agent's path."""

    def __init__(self, browser, port, open):
        self._browser, self._port, self._open = browser, port, open

    @contextmanager
    def page(self, messages, last_text, *, phone=False):
        url, self._path = self._open(messages)
        with self._browser.new_context(locale="en-US", timezone_id="UTC") as context:
            page = context.new_page()
            page.add_init_script(f"{PROBE}; window.loaded = painted({json.dumps(last_text)})")
            if phone:
                tools = context.new_cdp_session(page)
                tools.send("Network.enable")
                tools.send("Network.emulateNetworkConditions", PHONE)
                tools.send("Emulation.setCPUThrottlingRate", {"rate": 4})
            page.wait_for_timeout(300)
            page.goto(url, wait_until="commit")
            yield page

    def time_posts(self, page, until, *bodies):
        """Milliseconds from the first post's start. A body that is a list goes in chunks."""
        page.wait_for_timeout(50)
        page.evaluate(f"void (window.done = {until})")
        with closing(HTTPConnection("127.0.0.1", self._port)) as agent:
            agent.connect()
            started = time.time()
            for body in bodies:
                agent.request("POST", self._path, body, bearer(API_KEY))
                answer = agent.getresponse()
                assert (answer.status, b'"error"' in answer.read()) == (200, False)
        return page.evaluate("done") - started * 1000


def cold(name, messages, last_text, phone, contender):
    with contender.page(messages, last_text, phone=phone) as page:
        yield name, page.evaluate("loaded.then((time) => time - performance.timeOrigin)")


def live(contender):
    *opening, rows = table(ROWS)
    items = rows["updateDataModel"]["value"]
    with contender.page([*opening, *v0_9(data("/items", []))], "") as page:
        page.wait_for_timeout(1000)
        last = items[-1]["name"]
        took = contender.time_posts(page, f"painted('{last}')", *lines(rows))
        yield "1,000 rows sent to an open page", took
        page.wait_for_timeout(1000)

        def change(make_bodies):
            nonlocal last
            near, last = last, secrets.token_hex(4)
            return contender.time_posts(page, f"changed('{last}', '{near}')", *make_bodies(last))

        def one_cell(name):
            items[-1]["name"] = name
            return lines(rename(len(items) - 1, name))

        def append(name):
            items.append({**item(len(items)), "name": name})
            return lines(v0_9(data(f"/items/{len(items) - 1}", items[-1])))

        def resend(name):
            items[-1]["name"] = name
            return lines(v0_9(data("/items", items)))

        def cells(name):
            first = len(items) - ROWS
            others = [rename(n, f"{name} {n}") for n in range(first, len(items) - 1)]
            return [*others, rename(len(items) - 1, name)]

        for name, make in (
            ("One cell of 1,000 rows", one_cell),
            ("Append a row", append),
            ("Resend the array with one row changed", resend),
        ):
            yield name, statistics.median(change(make) for _ in range(9))
        for name, make in (
            ("1,000 cell updates in one batch", lambda name: lines(cells(name))),
            ("1,000 cell updates, streamed one by one", lambda name: [lines(*cells(name))]),
            ("1,000 cell updates, each its own post", lambda name: lines(*cells(name))),
        ):
            yield name, change(make)
            page.wait_for_timeout(700)


CASES = {
    name: partial(cold, name, *how)
    for name, how in {
        "Login form, cold, phone": (login(), "Sign in", True),
        "1,000 rows, cold": (table(1000), "Item 999", False),
        "1,000 rows, cold, phone": (table(1000), "Item 999", True),
        "10,000 rows, cold": (table(10_000), "Item 9999", False),
    }.items()
} | {"live": live}


@contextmanager
def contenders(folder):
    port = free_port()
    uvicorn = [sys.executable, "-m", "uvicorn", "--port", port, "--no-access-log"]
    app = ["--app-dir", Path(__file__).parent, "--timeout-graceful-shutdown", 1, "peer_server:app"]
    with (
        renderer(folder / "ours") as ours,
        connected(ours.url) as server,
        Program(folder / "peers", port, [*uvicorn, *app]) as peers,
        sync_playwright() as playwright,
        chromium(playwright) as browser,
    ):

        def open_ours(messages):
            session = server.open(messages)
            return session.url, f"{session.path}/messages"

        def open_peer(peer, messages):
            path = f"/{peer}/{secrets.token_hex(4)}/"
            server.pool.put(peers.url + path, json=messages).raise_for_status()
            return peers.url + path, f"{path}messages"

        yield {
            "a2ui-htmx": Contender(browser, ours.port, open_ours),
            "Lit": Contender(browser, port, partial(open_peer, "lit")),
            "React": Contender(browser, port, partial(open_peer, "react")),
        }


def main(word=""):
    samples = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder, contenders(Path(folder)) as everyone:
        for case in (case for name, case in CASES.items() if word in name):
            for _ in range(RUNS):
                for who, contender in everyone.items():
                    for work, milliseconds in case(contender):
                        samples[work][who].append(milliseconds)
    rows = []
    for work, by_contender in samples.items():
        ours, *peers = medians = list(map(statistics.median, by_contender.values()))
        times = [f"{time:,.{time < 20:d}f} ms" for time in medians]
        rows.append([work, *times, f"{min(peers) / ours:.1f}x"])
    print_table(["Work", *everyone, "Ratio to the faster"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
