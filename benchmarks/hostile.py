"""Inputs made to exhaust a renderer, each timed beside another tenant's ordinary work.

`python -m benchmarks.hostile [WORD...]` runs those whose names hold one of the words.
"""

import multiprocessing
import re
import resource
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from starlette.responses import JSONResponse

from tests.support.a2ui import bind, button, data, screen, text
from tests.support.programs import renderer
from tests.support.server import connected, serving

from .hostile_inputs import INPUTS, Answers, poster
from .report import print_table

MEMORY_CAP = 1024**3
SCALES = (1, 10)
SLOWEST_REFUSAL = 1
SLOWEST_P99 = 0.1
# These come to megabytes, which take about as long to read as the goals allow. They get twice that.
LARGE = ("A Table of 10,000 columns", "Two messages of", "Two events of", "Five pages of")


def work_as_another_tenant(url, line):
    """Updates, presses that a webhook allows, and page loads, until it is told to stop."""
    with serving(JSONResponse({"allow": True})) as webhook, connected(url) as server:
        session = server.tenant(webhook=webhook).open(screen(text("t", bind("/v")), button("go")))
        post, press = poster(session), {"press": session.page().button("go")}
        steps = [
            lambda: session.send(data("/v", time.time())),
            lambda: post(press).raise_for_status(),
            session.page,
        ]
        for step in steps:
            step()
        line.send("ready")
        seconds = []
        while not line.poll(0.005) or len(seconds) < 100:
            started = time.perf_counter()
            steps[len(seconds) % len(steps)]()
            seconds.append(time.perf_counter() - started)
        line.send(statistics.quantiles(seconds, n=100, method="inclusive")[-1])


@contextmanager
def another_tenant(url):
    """In a process of its own, so that it does not wait for the sender of the input."""
    context, p99 = multiprocessing.get_context("spawn"), []
    here, there = context.Pipe()
    process = context.Process(target=work_as_another_tenant, args=(url, there), daemon=True)
    process.start()
    there.close()
    here.recv()
    yield p99
    here.send("stop")
    p99.append(here.recv())
    process.join()


def measure(send, scale):
    """The answers, the other tenant's p99, and the server's peak memory in MiB."""
    with (
        tempfile.TemporaryDirectory() as folder,
        renderer(Path(folder)) as program,
        connected(program.url) as server,
    ):
        pid, answers = program.process.pid, Answers()
        resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        with another_tenant(program.url) as p99:
            send(server.tenant(), scale, answers)
        assert "exc_info" not in (log := program.log.read_text()), log[-3000:]
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        return answers, p99[0], int(peak[1]) / 1024


def main(*words):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    missed = []

    def row(name, scale):
        answers, p99, peak = measure(INPUTS[name], scale)
        slowest = max((seconds for seconds, _ in answers.refusals), default=0)
        allowance = 2 if name.startswith(LARGE) else 1
        if slowest > allowance * SLOWEST_REFUSAL or p99 > allowance * SLOWEST_P99:
            missed.append(f"{name}, {scale}x")
        return [
            name if scale == 1 else f"{scale} times that",
            ", ".join(sorted({named for _, named in answers.refusals})) or "served",
            f"{slowest * 1e3:,.0f} ms" if slowest else "",
            f"{p99 * 1e3:,.0f} ms",
            f"{peak:,.0f} MiB",
        ]

    names = [name for name in INPUTS if not words or any(word in name for word in words)]
    print_table(
        ["Input", "Refused by", "Slowest refusal", "Another tenant's p99", "Peak memory"],
        (row(name, scale) for name in names for scale in SCALES),
    )
    return f"Too slow: {'; '.join(missed)}" if missed else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
