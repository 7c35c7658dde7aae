"""What a long answer and a long conversation cost, with one page open.

The server and the page's reader run in this process, whose processor time is what is measured.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import contextmanager

from tests.support.a2ui import button, field, screen
from tests.support.markdown import SHAPES, long_answer
from tests.support.server import reopened, running

from .report import print_table

LENGTHS, TOKEN_CHARS, TOKENS_PER_SECOND = (4_000, 40_000), 10, 200
TURNS, SAMPLE = (10, 1000), 9
# A quotation is a block that cannot be cut, so it shows the cost of the slow way.
SHAPES["quotation"] = ("", "> Some **bold** words, and a few more that follow them.\n")


async def agent(turn):
    shape, _, length = turn.text.partition("/")
    if not length:
        await turn.say("Here is a *form*.")
        await turn.send(*screen(field("f", "/f"), button("go"), surface=turn.id))
        return
    text, started = long_answer(shape, int(length)), time.monotonic()
    for number, start in enumerate(range(0, len(text), TOKEN_CHARS)):
        await asyncio.sleep(started + number / TOKENS_PER_SECOND - time.monotonic())
        await turn.say(text[start : start + TOKEN_CHARS])


@contextmanager
def chat(session):
    """Gives a function that takes one turn, and returns its processor time and bytes."""
    page = session.page()
    viewer_pass = page.one("#pass").attributes["value"]
    url = f"/s/{session.id}/"
    with session.http.stream("GET", f"{url}stream", headers={"A2UI-Pass": viewer_pass}) as stream:
        lines = stream.iter_lines()

        def read_until_idle():
            size = 0
            for line in lines:
                size += len(line) + 1
                if 'class="a2-status"></div>' in line:
                    return size
            raise AssertionError("the stream ended")

        def turn(text):
            started = time.process_time()
            form = {"pass": viewer_pass, "once": time.time(), "chat": "say", "say": text}
            session.http.post(url, data=form, headers={"HX-Request": "true"}).raise_for_status()
            size = read_until_idle()
            return time.process_time() - started, size

        read_until_idle()
        yield turn


def pair(few, many, unit, scale):
    return f"{few * scale:,.0f}, {many * scale:,.0f} {unit} ({many / few:.1f}x)"


def answer_row(shape):
    costs = []
    for length in LENGTHS:
        with tempfile.TemporaryDirectory() as folder:
            with running(folder, agent=agent) as server:
                with chat(server.open()) as turn:
                    turn("warm up")
                with chat(session := server.open()) as turn:
                    seconds, size = turn(f"{shape}/{length}")
            with running(folder, agent=agent) as server:
                server.open().page()
                started = time.process_time()
                reopened(server, session).page()
                costs.append((seconds, size, time.process_time() - started))
    seconds, sizes, loads = zip(*costs, strict=True)
    return [shape, pair(*seconds, "ms", 1e3), pair(*sizes, "KB", 1e-3), pair(*loads, "ms", 1e3)]


def turn_row():
    with (
        tempfile.TemporaryDirectory() as folder,
        running(folder, agent=agent) as server,
        chat(server.open()) as turn,
    ):
        costs = [turn("Hello") for _ in range(TURNS[-1] + SAMPLE)]
    around = [costs[number - SAMPLE // 2 - 1 :][:SAMPLE] for number in TURNS]
    seconds, sizes = ([statistics.median(c[at] for c in some) for some in around] for at in (0, 1))
    return ["A text and a form", pair(*seconds, "ms", 1e3), pair(*sizes, "B", 1)]


if __name__ == "__main__":
    print_table(["Answer", "Processor", "Sent", "Loading it"], map(answer_row, SHAPES))
    print_table(["Turn", "Processor", "Sent"], [turn_row()])
