"""Many open pages, with updates spread over them. Linux only, since it reads /proc.

Latency runs from when an update was due, not from when it could be sent, to its patch's arrival.
"""

import asyncio
import json
import re
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from tests.support.a2ui import data
from tests.support.programs import Redis, renderer
from tests.support.server import API_KEY

from .report import print_table
from .workloads import bound, v0_9

RATE, SECONDS, AGENTS = 1000, 10, 32


class Line:
    """As little of an HTTP client as will do, so that the server has the machine."""

    async def open(self, port):
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def call(self, method, path, token, body=b""):
        head = f"{method} {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n"
        self._writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        answer = await self._reader.readuntil(b"\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 2"), answer
        return await self._reader.readexactly(int(re.search(rb"length: (\d+)", answer)[1]))

    def close(self):
        self._writer.close()


class Page(asyncio.Protocol):
    def __init__(self, session, latencies):
        self.path, self.token = f"/api/sessions/{session['id']}/messages", session["agentToken"]
        self.is_open, self._latencies = asyncio.Event(), latencies

    def data_received(self, received):
        self.is_open.set()
        self._latencies += [
            time.time() - float(due) for due in re.findall(rb"@([\d.]+)<", received)
        ]

    async def update(self, line, value):
        await line.call(
            "POST", self.path, self.token, json.dumps(v0_9(data("/v0", value))).encode()
        )


async def open_page(line, port, latencies):
    session = json.loads(await line.call("POST", "/api/sessions", API_KEY))
    page = Page(session, latencies)
    await line.call("POST", page.path, page.token, json.dumps(bound(5)).encode())
    html = await line.call("GET", session["url"].removeprefix("http://a"), "")
    token, since = re.search(
        r'(?s)"pass" value="(.*?)".*data-revision="(\d+)', html.decode()
    ).groups()
    connecting = asyncio.get_running_loop().create_connection(lambda: page, "127.0.0.1", port)
    page.transport, _ = await connecting
    request = f"GET /s/{session['id']}/stream?since={since} HTTP/1.1\r\nA2UI-Pass: {token}\r\n\r\n"
    page.transport.write(request.encode())
    await page.is_open.wait()
    return page


def resident_kib(pid):
    own = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return own + sum(map(resident_kib, children))


async def on_lines(port, count, jobs, work):
    """Share out the jobs among connections."""

    async def take_jobs():
        line = await Line().open(port)
        results = [await work(line, job) for job in jobs]
        line.close()
        return results

    jobs = iter(jobs)
    return [
        one for some in await asyncio.gather(*(take_jobs() for _ in range(count))) for one in some
    ]


async def measure(program, count):
    latencies, port = [], program.port

    async def opening(line, _):
        return await open_page(line, port, latencies)

    async def paced(line, n):
        due = started + n / RATE
        await asyncio.sleep(due - time.time())
        await pages[n * 7919 % len(pages)].update(line, f"@{due}")

    async def flat_out(line, n):
        await pages[n * 7919 % len(pages)].update(line, str(n))

    pages = await on_lines(port, 8, range(50), opening)
    before = resident_kib(program.process.pid)
    pages += await on_lines(port, 8, range(count), opening)
    started = time.time() + 0.5
    await on_lines(port, AGENTS, range(RATE * SECONDS), paced)
    await asyncio.sleep(1)
    each = (resident_kib(program.process.pid) - before) / count
    started = time.time()
    await on_lines(port, AGENTS, range(5000), flat_out)
    most = 5000 / (time.time() - started)
    for page in pages:
        page.transport.close()
    # Where pages are few, two updates may arrive as one patch.
    assert len(latencies) > 0.9 * RATE * SECONDS
    cuts = statistics.quantiles(latencies, n=100)
    return [f"{each:.0f} KiB", *(f"{cuts[n] * 1e3:,.0f} ms" for n in (49, 98)), f"{most:,.0f}"]


def rows(pages, only):
    for store, workers in (("SQLite", 1), ("SQLite", 2), ("Redis", 1), ("Redis", 2)):
        if only not in f"{store}{workers}":
            continue
        with tempfile.TemporaryDirectory() as folder, Redis(Path(folder, "redis")) as redis:
            options = ["--workers", workers, *["--store", redis.url] * (store == "Redis")]
            with renderer(Path(folder), *options) as program:
                time.sleep(2 * (workers - 1))
                yield [store, str(workers), *uvloop.run(measure(program, pages))]


def main(pages="10000", only=""):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print_table(
        ["Store", "Workers", "For each page", "Median", "p99", "Most updates a second"],
        rows(int(pages), only),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
