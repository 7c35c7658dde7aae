import json
import random

import pytest

from a2ui_htmx.protocol.diagnostics import Diagnostic
from a2ui_htmx.protocol.framer import Prose
from a2ui_htmx.protocol.readers import Splitter

from ..support.a2ui import screen, text

MESSAGES = screen(text("t", 'a "quoted" } brace, a \\ and ``` </a2ui-json>\n'))
LINES = "\n".join(map(json.dumps, MESSAGES))
PRETTY = json.dumps(MESSAGES, indent=2)


def split(answer, size):
    splitter, pieces = Splitter(), []
    for start in range(0, len(answer), size):
        pieces += splitter.feed(answer[start : start + size])
    pieces += splitter.feed("", last=True)
    prose = "".join(piece.text for piece in pieces if isinstance(piece, Prose))
    return prose, [piece for piece in pieces if not isinstance(piece, Prose)]


@pytest.mark.parametrize("size", [1, 2, 7, 10_000])
@pytest.mark.parametrize(
    "wrapped",
    [
        LINES,
        PRETTY,
        json.dumps({"messages": MESSAGES}, indent=1),
        f"```json\n{PRETTY}\n```",
        f"```jsonl\r\n{LINES}\r\n```",
        f"<a2ui-json>{json.dumps(MESSAGES)}</a2ui-json>",
        f"<a2ui-json>\n```json\n{LINES}\n```\n</a2ui-json>",
        f"---a2ui_JSON---\n{PRETTY}",
    ],
    ids=lambda wrapped: repr(wrapped[:14]),
)
def test_messages_are_found_in_any_wrapping_however_it_is_cut(wrapped, size):
    assert split(f"Before.\n{wrapped}\nAfter.", size) == ("Before.\nAfter.", MESSAGES)


def test_other_text_is_left_whole():
    rng = random.Random(0)
    bits = ["a", " ", "\n", "{", "}", "[", '"', "```", "json", "<", "-", '"version"', ":", "\\"]
    answers = ["".join(rng.choices(bits, k=30)) for _ in range(300)]
    for answer in [*answers, '```json\n{"version": "1.2.3", "name": "mine"}\n```']:
        assert split(answer, rng.randint(1, 9)) == (answer, [])


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_message_cut_short_is_an_error_and_costs_only_itself(size):
    first, second = LINES.split("\n")
    prose, (diagnostic, message, last) = split(
        f"<a2ui-json>{first[:-5]}\n{second}\n{first[:-2]}</a2ui-json>Bye", size
    )
    assert prose == "Bye"
    assert isinstance(diagnostic, Diagnostic)
    assert message == MESSAGES[1]
    assert isinstance(last, Diagnostic)


@pytest.mark.parametrize("size", [1, 3, 10_000])
@pytest.mark.parametrize(
    "after", ["```python\nx = 1\n```", "```\nx\n```", "{name} is yours", '{"a": 1}', "], or so"]
)
@pytest.mark.parametrize(
    "wrapped",
    [LINES, PRETTY, f"<a2ui-json>{LINES}</a2ui-json>", f"```json\n{PRETTY}\n```"],
    ids=["bare", "array", "tags", "fence"],
)
def test_only_a_wrapper_that_was_opened_is_closed(wrapped, after, size):
    assert split(f"{wrapped}\n{after}", size) == (after, MESSAGES)


@pytest.mark.parametrize("size", [1, 3, 10_000])
def test_a_fence_that_the_prose_opened_is_told_from_one_that_it_closed(size):
    code = "```python\nx = 1\n```"
    assert split(f"{code}\n{LINES}\n{code}", size) == (f"{code}\n{code}", MESSAGES)
    commented = f"```json\n// form\n{LINES}\n```\nAfter."
    assert split(commented, size) == ("```json\n// form\nAfter.", MESSAGES)
