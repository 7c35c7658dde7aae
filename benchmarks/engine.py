"""In process: our validating, applying and rendering, against a2ui-core's validating and applying.

It needs the official examples in ../shared for its first row.
"""

import json
import statistics
import time

from a2ui.core.basic_catalog import BasicCatalog
from a2ui.core.processing.message_processor import MessageProcessor, MessageProcessorOptions
from a2ui.core.resolution import ComponentContext, GenericBinder
from a2ui.core.validation.payload_validator import RELAXED_VALIDATION

from tests.support.a2ui import data
from tests.support.local import Local
from tests.support.shared import OFFICIAL, stream

from .report import print_table
from .workloads import CATALOG, bound, v0_9

RUNS = 7
BASIC = BasicCatalog("v0.9")


def ours(opening):
    local = Local(opening, media_hosts=("*",))

    def take(message):
        assert local.send(message).accepted == 1
        return local.patch

    return take


def core(opening):
    # The examples send parents before their children, which the strict setting refuses.
    options = MessageProcessorOptions(validation_config=RELAXED_VALIDATION)
    processor = MessageProcessor([BASIC], options=options)
    if opening:
        processor.process_messages(opening)
        surface = processor.model.get_surface("s")
        for component in opening[1]["updateComponents"]["components"]:
            GenericBinder(ComponentContext.from_surface(surface, component["id"]))
    return lambda message: processor.process_messages([message])


def rate(start, streams, opening=()):
    """Messages a second. Each stream goes to a new session, one message at a time."""
    seconds = 0
    for messages in json.loads(json.dumps(streams)):
        take = start(json.loads(json.dumps(opening)))
        started = time.perf_counter()
        for message in messages:
            take(message)
        seconds += time.perf_counter() - started
    return sum(map(len, streams)) / seconds


def example(path):
    messages = v0_9(*stream(path))
    messages[0]["createSurface"]["catalogId"] = CATALOG
    return messages


def main():
    examples = list(map(example, sorted((OFFICIAL / "examples").glob("*.json"))))
    updates = v0_9(*(data(f"/v{n * 37 % 1000}", f"Step {n}") for n in range(500)))
    cases = {
        "Official examples": (examples,),
        "One value among 1,000 bound components": ([updates], bound(1000)),
    }
    rows = []
    for name, case in cases.items():
        if case[0]:
            runs = [(rate(ours, *case), rate(core, *case)) for _ in range(RUNS)]
            mine, theirs = map(statistics.median, zip(*runs, strict=True))
            rows.append([name, f"{mine:,.0f}", f"{theirs:,.0f}", f"{mine / theirs:.1f}x"])
    print_table(["Messages a second", "a2ui-htmx", "a2ui-core", "Ratio"], rows)


if __name__ == "__main__":
    main()
