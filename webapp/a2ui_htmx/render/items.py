"""The parts of a page that are no surface: what was said, and what the agent is doing."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from ..protocol.limits import LimitPassed, Limits
from .markdown import render_blocks
from .partials import templates
from .urls import UnsafeUrl, check_link


class Remark(Struct):
    """Part of the stored format."""

    serial: int
    """Its place among the surfaces and the other remarks."""
    speaker: Literal["viewer", "agent", "note"]
    text: str
    """For a note, the key of one of the product's own strings."""


class Status(Struct, frozen=True):
    delivery: str = ""
    """What the agent is working on or failed at; empty while it is idle."""
    failure: str | None = None


def draw_remark(dom_id: str, remark: Remark, say: Callable[[str], str], limits: Limits) -> str:
    body = remark.text
    if remark.speaker == "agent":
        # Part of it has been shown already, so too much Markdown is shown as text, not refused.
        with suppress(LimitPassed):
            body = render_blocks(remark.text, _link, limits)
    return _draw("remark", dom_id, remark.speaker, body, say)


def draw_status(dom_id: str, status: Status, say: Callable[[str], str]) -> str:
    return _draw("status", dom_id, status, say)


def _draw(macro: str, *arguments: object) -> str:
    return str.strip(getattr(templates().get_template("chat.html").module, macro)(*arguments))


def _link(url: str) -> str | None:
    try:
        return check_link(url).href
    except UnsafeUrl:
        return None
