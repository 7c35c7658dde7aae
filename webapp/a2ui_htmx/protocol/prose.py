"""Parts a model's answer, as it streams, into prose and the A2UI messages within it.

The messages may be bare, in an array, in a code fence or in `<a2ui-json>` tags.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import regex

from .faults import Fault, invalid
from .v0_9 import KINDS
from .values import Json

_MESSAGE = rf'\{{\s*"(?:version"\s*:\s*"v?[0-9]\.[0-9.]+"\s*,\s*")?(?:{"|".join(KINDS)})"'
_WRAPPING = r'(?:```\w{0,12}\s{0,9})?(?:\{\s{0,40}"messages"\s*:\s*)?(?:\[\s{0,40})?'
_OPENING = regex.compile(
    rf"(?:<a2ui-json>|---a2ui_JSON---)\s*{_WRAPPING}(\{{)|{_WRAPPING}({_MESSAGE})"
)
_FILLER = re.compile(r"[\s,\]}]*")
_CLOSINGS = ("```", "</a2ui-json>")
_IN_JSON = re.compile(r'[{}"\\\n<`]')
_LONGEST_OPENING = 400


@dataclass(frozen=True, slots=True)
class Prose:
    text: str


class Splitter:
    """Yields `Prose`, envelopes, and a `Fault` for a message that is not JSON."""

    def __init__(self) -> None:
        self._rest = ""
        self._pieces: list[str] = []
        self._depth = 0
        self._in_string = False
        self._after_message = False

    @property
    def unfinished(self) -> str:
        """The text so far of the message that is being read."""
        self._pieces = ["".join(self._pieces)] if self._pieces else []
        return "".join(self._pieces)

    def feed(self, chunk: str, *, last: bool = False) -> Iterator[Prose | Json | Fault]:
        self._rest += chunk
        while self._rest:
            before = (len(self._rest), self._depth, self._after_message)
            if self._depth:
                yield from self._read_message(last)
            elif self._after_message:
                self._skip_wrapping(last)
            else:
                yield from self._read_prose(last)
            if before == (len(self._rest), self._depth, self._after_message):
                break
        if last and self._depth:
            yield self._end_message()

    def _read_prose(self, last: bool) -> Iterator[Prose]:
        # What may yet turn out to open a message is held back.
        match = _OPENING.search(self._rest) or (not last and self._possible_opening())
        if end := (match.start() if match else len(self._rest)):
            yield Prose(self._rest[:end])
        if match and not match.partial:
            self._begin_message(match.start(1 if match[1] else 2))
        else:
            self._rest = self._rest[end:]

    def _possible_opening(self) -> regex.Match[str] | None:
        start = max(len(self._rest) - _LONGEST_OPENING, 0)
        return _OPENING.search(self._rest, pos=start, partial=True)

    def _skip_wrapping(self, last: bool) -> None:
        filler = _FILLER.match(self._rest)
        rest = self._rest = self._rest[filler.end() if filler else 0 :]
        if rest.startswith("{"):
            self._begin_message(0)
        elif closing := next((one for one in _CLOSINGS if rest.startswith(one)), None):
            self._rest = rest[len(closing) :]
        elif rest and (last or not any(one.startswith(rest) for one in _CLOSINGS)):
            self._after_message = False

    def _begin_message(self, at: int) -> None:
        self._pieces, self._rest = ["{"], self._rest[at + 1 :]
        self._depth, self._in_string = 1, False

    def _read_message(self, last: bool) -> Iterator[Json | Fault]:
        text, at, is_over = self._rest, 0, False
        while not is_over and (mark := _IN_JSON.search(text, at)):
            sign, at = mark[0], mark.end()
            if sign == "\\":
                if at == len(text) and not last:
                    at -= 1
                    break
                at += 1
            elif sign == '"':
                self._in_string = not self._in_string
            elif sign in "{}" and not self._in_string:
                self._depth += 1 if sign == "{" else -1
                is_over = not self._depth
            elif sign in "<`" and not self._in_string:
                # The wrapping closes, so the message was cut short.
                at, is_over = at - 1, True
            elif sign == "\n":
                following = _OPENING.match(text, pos=at, partial=not last)
                if following and following.partial:
                    at -= 1
                    break
                is_over = bool(following)
        else:
            at = at if is_over else len(text)
        self._pieces.append(text[:at])
        self._rest = text[at:]
        if is_over:
            yield self._end_message()

    def _end_message(self) -> Json | Fault:
        text, self._pieces, self._depth, self._after_message = self.unfinished, [], 0, True
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError, UnicodeEncodeError) as error:
            start = " ".join(text[:80].split())
            return invalid((), f"The message that starts {start} cannot be read ({error}).")
