"""Whether an agent can tell from its answers' timing that it has guessed a draft right.

Sessions with the right drafts and wrong ones get the same probes in random order, while their pages
are open. The agent times the probe, and a plain update just after it. A right guess makes patterns
catastrophic, fails checks, selects costly Markdown or passes a limit.
"""

import random
import socket
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import costly
from tests.support.a2ui import (
    bind,
    button,
    call,
    check,
    component,
    components,
    data,
    field,
    rows,
    screen,
    template,
    text,
)
from tests.support.programs import renderer
from tests.support.server import connected

from .report import print_table

ROUNDS = 200
DRAFTS = {
    "right": ("s" + costly.SLOW_TEXT, "1", "*a* " * 100),
    "wrong": ("t" + costly.SLOW_TEXT[1:], "2", "b"),
}
# How often a probe with the right guess may be the slower of a pair. Chance gives a half, and this
# is three and a half standard deviations of that.
MOST_BIAS = 0.125

_SLOW_IF_RIGHT = costly.SLOW_PATTERN.replace("^", "^s")


def slow_checks(number):
    patterns = (f"{_SLOW_IF_RIGHT}|z{number}x{n}" for n in range(16))
    checks = [check("regex", "/v", "No", pattern=pattern) for pattern in patterns]
    return components(button("probe", checks=checks))


def slow_template(number):
    guess = f"${{regex(value: ${{/v}}, pattern: '^s(a|aa|a?)+$|z{number}')}}"
    return components(text("probe", template(guess * 16)))


def oversized_result(number):
    """One character more would pass `text_chars`, and "false" is one longer than "true"."""
    padding = f"{number:04}" + "x" * (200_000 - 8)
    return components(text("probe", template(padding + "${regex(value: ${/v}, pattern: '^s')}")))


def _checked_rows(number, condition, message):
    checks = [{"condition": condition, "message": message}]
    return components(rows("probe", "/rows", button("b", name=str(number), checks=checks)))


_FAILS_IF_RIGHT = call("length", value=bind("/v"), max=len(DRAFTS["right"][0]) - 1)
_DATES = "${formatDate(value: '2027-01-02', format: 'EEEE MMMM d yyyy')}" * 3


def costly_message(number):
    return _checked_rows(number, _FAILS_IF_RIGHT, template(_DATES))


def plain_message(number):
    return _checked_rows(number, _FAILS_IF_RIGHT, "No")


def selected_markdown(number):
    forms = {"one": "*a* " * 250, "other": str(number)}
    return components(text("probe", call("pluralize", value=bind("/n"), **forms)))


def link_definition(number):
    return components(
        text("probe", template(f"[${{/n}}]: https://{number}.example\n\n" + "[1] " * 250))
    )


def steered_table(number):
    columns = [{"label": str(number), "key": "n", "type": "currency", "currency": "EUR"}] * 20
    size = call("pluralize", value=bind("/n"), one="20", other="1")
    rows = [{"n": 1}] * 20
    return components(component("probe", "Table", rows=rows, columns=columns, pageSize=size))


def chosen_option(number):
    return components(text("probe", template(f"{number} ${{/c}}")))


PROBES = {
    "16 checks": ("obscured", slow_checks),
    "16 patterns in a template": ("shortText", slow_template),
    "A check with a costly message, in 20 rows": ("obscured", costly_message),
    "The same on a plain field": ("shortText", costly_message),
    "A check with a plain message, in 20 rows": ("obscured", plain_message),
    "Markdown that `pluralize` selects": ("shortText", selected_markdown),
    "Links that a draft defines": ("shortText", link_definition),
    "A page size that `pluralize` selects": ("shortText", steered_table),
    "An option whose value is costly Markdown": ("shortText", chosen_option),
    "A result at `text_chars`": ("shortText", oversized_result),
}


def timed(session, message):
    started = time.perf_counter()
    session.send(message)
    return time.perf_counter() - started


@contextmanager
def open_page(server, session):
    """Reads the stream and does nothing with it, so that only the server's time is measured."""

    def drain():
        while line.recv(1 << 20):
            pass

    path, headers = f"/s/{session.id}/stream", {"A2UI-Pass": session.viewer_pass()}
    with costly.start_request(server.url, "GET", path, headers) as line:
        (reader := threading.Thread(target=drain)).start()
        yield
        line.shutdown(socket.SHUT_RDWR)
        reader.join()


def form(variant):
    options = [{"label": name, "value": drafts[2]} for name, drafts in DRAFTS.items()]
    picker = component("c", "ChoicePicker", label="C", options=options, value=bind("/c"))
    fields = [field("v", "/v", variant=variant), field("n", "/n"), picker]
    return screen(*fields, text("probe", ""), model={"rows": [0] * 20}, catalog="data")


def measure(server, variant, probe):
    """For each draft, the times of the probes and of the updates after them."""
    seconds, sessions, rng = {name: ([], []) for name in DRAFTS}, {}, random.Random(0)
    with ExitStack() as pages:
        for name, drafts in DRAFTS.items():
            session = server.open(form(variant))
            for index, draft in enumerate(drafts):
                key = f"a:{session.page().field(index)}"
                session.post({f"was:{key}": "", key: draft}).raise_for_status()
            pages.enter_context(open_page(server, session))
            sessions[name] = session
        for pair in range(ROUNDS):
            # Each probe is new, so that none finds its patterns compiled already.
            for number, name in enumerate(rng.sample(list(DRAFTS), 2), 2 * pair):
                probes, updates = seconds[name]
                probes.append(timed(sessions[name], probe(number)))
                updates.append(timed(sessions[name], data("/other", number)))
                time.sleep(0.01)
    return seconds


def main():
    rows, is_met = [], True
    with (
        tempfile.TemporaryDirectory() as folder,
        renderer(Path(folder)) as program,
        connected(program.url) as server,
    ):
        for name, (variant, probe) in PROBES.items():
            seconds = measure(server, variant, probe)
            pairs = zip(seconds["right"], seconds["wrong"], strict=True)
            for label, (right, wrong) in zip((name, "The update after it"), pairs, strict=True):
                slower = statistics.mean(a > b for a, b in zip(right, wrong, strict=True))
                medians = (f"{statistics.median(one) * 1e3:.2f} ms" for one in (right, wrong))
                rows.append([label, *medians, f"{slower:.0%}"])
                is_met &= abs(slower - 0.5) <= MOST_BIAS
    print_table(["Message", "Right guess", "Wrong guess", "Right is slower"], rows)
    return None if is_met else "The timing tells the drafts apart."


if __name__ == "__main__":
    sys.exit(main())
