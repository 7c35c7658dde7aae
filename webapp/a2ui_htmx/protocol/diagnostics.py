"""What went wrong with an agent's message, in words that a model can act on."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from ..checkpoints import checkpoint
from .paths import to_pointer
from .values import Json, to_text

Place: TypeAlias = tuple[str | int, ...]
"""Where something stands in a message's body, such as `("components", 0, "text")`."""

VALIDATION_FAILED = "VALIDATION_FAILED"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error or, if `harmless`, a warning about something that is shown all the same."""

    code: str
    message: str
    pointer: str | None = None
    harmless: bool = False


def invalid(place: Place, message: str) -> Diagnostic:
    return Diagnostic(VALIDATION_FAILED, message, to_pointer(place))


def deviation(place: Place, message: str) -> Diagnostic:
    """A warning that a message strays from the protocol. A strict session rejects it."""
    return Diagnostic(VALIDATION_FAILED, message, to_pointer(place), harmless=True)


class MessageRejected(Exception):
    """A message cannot be applied, and has changed nothing."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = diagnostics


def reject(place: Place, message: str, *others: Diagnostic) -> MessageRejected:
    return MessageRejected(invalid(place, message), *others)


def quote(value: Json) -> str:
    """Quote an agent's value, cut to a length that suits an error message."""
    return f"'{shorten('null' if value is None else to_text(value), 120)}'"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def with_line(error: Exception, text: bytes) -> str:
    """A JSON decoder's complaint, with its byte offset turned into a line number."""
    return re.sub(
        r"\(byte (\d+)\)", lambda at: f"(line {text.count(10, 0, int(at[1])) + 1})", str(error)
    )


def suggest(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """Return " Did you mean …?" with the known name that is closest, or "" if none is close."""
    checkpoint()
    matches = difflib.get_close_matches(name[:64], list(known), 1, likeness)
    return f" Did you mean {quote(matches[0])}?" if matches else ""
