"""This renderer beside the official ones, interleaved in one Chromium.

`python -m benchmarks.browser [word]` runs only the cases whose name has that word.
"""

import json
import math
import secrets
import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from playwright.sync_api import TimeoutError, sync_playwright

from tests.support.a2ui import data
from tests.support.chromium import chromium
from tests.support.programs import Program, renderer
from tests.support.server import API_KEY, bearer, connected, free_port

from .report import print_table
from .workloads import item, login, rename, table, v0_9

RUNS = 5
ROWS = 1000
SETTLE_MS, PATIENCE_MS = 500, 4000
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
        try:
            done = page.wait_for_function("done", timeout=PATIENCE_MS)
        except TimeoutError:
            return math.inf
        return done.json_value() - started * 1000


def cold(messages, last_text, phone, contender):
    with contender.page(messages, last_text, phone=phone) as page:
        return page.evaluate("loaded.then((time) => time - performance.timeOrigin)")


def sent_to_an_open_page(contender):
    *opening, rows = table(ROWS)
    with contender.page([*opening, *v0_9(data("/items", []))], "") as page:
        page.wait_for_timeout(SETTLE_MS)
        return contender.time_posts(page, f"painted('Item {ROWS - 1}')", *lines(rows))


def changing(make_bodies, repeats, contender):
    """`make_bodies` takes the rows, and gives the posts that make the last one's name a new one."""
    items = [item(n) for n in range(ROWS)]
    with contender.page(table(ROWS), items[-1]["name"]) as page:
        page.evaluate("loaded")
        page.wait_for_timeout(SETTLE_MS)

        def change():
            near, name = items[-1]["name"], secrets.token_hex(4)
            bodies = make_bodies(items, name)
            return contender.time_posts(page, f"changed('{name}', '{near}')", *bodies)

        return statistics.median(change() for _ in range(repeats))


def one_cell(items, name):
    items[-1]["name"] = name
    return lines(rename(len(items) - 1, name))


def append(items, name):
    items.append({**item(len(items)), "name": name})
    return lines(v0_9(data(f"/items/{len(items) - 1}", items[-1])))


def resend(items, name):
    items[-1]["name"] = name
    return lines(v0_9(data("/items", items)))


def cells(name):
    return [*(rename(n, f"{name} {n}") for n in range(ROWS - 1)), rename(ROWS - 1, name)]


CASES = {
    "Login form, cold, phone": partial(cold, login(), "Sign in", True),
    "1,000 rows, cold": partial(cold, table(1000), "Item 999", False),
    "1,000 rows, cold, phone": partial(cold, table(1000), "Item 999", True),
    "10,000 rows, cold": partial(cold, table(10_000), "Item 9999", False),
    "1,000 rows sent to an open page": sent_to_an_open_page,
    "One cell of 1,000 rows": partial(changing, one_cell, 11),
    "Append a row": partial(changing, append, 11),
    "Resend the array with one row changed": partial(changing, resend, 11),
    "1,000 cell updates in one batch": partial(changing, lambda _, name: lines(cells(name)), 1),
    "1,000 cell updates, streamed": partial(changing, lambda _, name: [lines(*cells(name))], 1),
    "1,000 cell updates, a post each": partial(changing, lambda _, name: lines(*cells(name)), 1),
}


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


def as_text(ms):
    return f"over {PATIENCE_MS:,} ms" if ms == math.inf else f"{ms:,.{ms < 20:d}f} ms"


def compare(case, everyone):
    runs = [list(map(case, everyone)) for _ in range(RUNS)]
    ours, *peers = medians = list(map(statistics.median, zip(*runs, strict=True)))
    return [*map(as_text, medians), f"{min(peers) / ours:.1f}x"]


def main(word=""):
    with tempfile.TemporaryDirectory() as folder, contenders(Path(folder)) as everyone:
        chosen = {name: case for name, case in CASES.items() if word in name}
        rows = ([name, *compare(case, everyone.values())] for name, case in chosen.items())
        print_table(["Work", *everyone, "Ratio to the faster"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
