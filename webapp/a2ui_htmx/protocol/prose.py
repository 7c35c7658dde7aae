"""Parts a model's answer, as it streams, into prose and the A2UI messages within it.

The messages may be bare, in an array, in a code fence or in `<a2ui-json>` tags.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import regex

from ..checkpoints import checkpoint
from .decoding import decode
from .diagnostics import Diagnostic, invalid
from .values import Json
from .versions import KINDS

_MESSAGE = rf'\{{\s*"(?:version"\s*:\s*"v?[0-9]\.[0-9.]+"\s*,\s*")?(?:{"|".join(KINDS)})"'
_WRAPPING = r'(?:```\w{0,12}\s{0,9})?(?:\{\s{0,40}"messages"\s*:\s*)?(?:\[\s{0,40})?'
_OPENING = regex.compile(
    rf"(?:<a2ui-json>|---a2ui_JSON---)\s*{_WRAPPING}(\{{)|{_WRAPPING}({_MESSAGE})"
)
_TAG_END, _FENCE = "</a2ui-json>", "```"
_CLOSING_OF = {"<a2ui-json>": _TAG_END, _FENCE: _FENCE, "{": "}", "[": "]"}
_WRAPPER = re.compile("|".join(map(re.escape, _CLOSING_OF)))
_BARE_FENCE = re.compile(r"```(?!\w)")
# Between bare messages, one of a kind that is not known is still a message.
_NEXT_BARE = regex.compile(
    r',?\s{0,40}\{\s{0,40}"version"\s{0,9}:\s{0,9}"v[0-9]|,\s{0,40}\{\s{0,40}"'
)
_IN_JSON = re.compile(r'[{}"\\\n<`]')
_LONGEST_OPENING = 400
_SLICE_CHARS = 8192


@dataclass(frozen=True, slots=True)
class Prose:
    text: str


class _Fences:
    """Follows prose, to know whether it has left a code fence open."""

    def __init__(self, *, is_open: bool = False) -> None:
        self._was_open, self._line = is_open, ""

    @property
    def is_open(self) -> bool:
        line = self._line.strip()
        if not line.startswith(_FENCE) or _FENCE in line.lstrip("`"):
            return self._was_open
        return bool(line.lstrip("`")) or not self._was_open

    def follow(self, text: str) -> None:
        *ended, rest = (self._line + text).split("\n")
        for line in ended:
            self._line = line[:_LONGEST_OPENING]
            self._was_open = self.is_open
        self._line = rest[:_LONGEST_OPENING]


class Splitter:
    """Yields `Prose`, envelopes, and a `Diagnostic` for a message that is not JSON."""

    def __init__(self) -> None:
        self._rest = ""
        self._pieces: list[str] = []
        self._depth = 0
        self._in_string = False
        self._after_message = False
        self._closings: list[str] = []
        """What ends each wrapper that is open, outermost first."""
        self._is_bare = False
        self._fences = _Fences()

    @property
    def unfinished(self) -> str:
        """The text so far of the message that is being read."""
        self._pieces = ["".join(self._pieces)] if self._pieces else []
        return "".join(self._pieces)

    def feed(self, chunk: str, *, last: bool = False) -> Iterator[Prose | Json | Diagnostic]:
        # In slices, since each message that is cut off copies the rest of the text.
        for start in range(0, len(chunk) or 1, _SLICE_CHARS):
            end = start + _SLICE_CHARS
            yield from self._feed(chunk[start:end], last=last and end >= len(chunk))

    def _feed(self, chunk: str, *, last: bool) -> Iterator[Prose | Json | Diagnostic]:
        checkpoint()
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
        end = match.start() if match else len(self._rest)
        self._fences.follow(self._rest[:end])
        if match and not match.partial and self._fences.is_open and _BARE_FENCE.match(match[0]):
            # This fence closes the prose's own code block, and opens nothing.
            end, match, self._fences = end + len(_FENCE), None, _Fences()
        if end:
            yield Prose(self._rest[:end])
        if match and not match.partial:
            is_fenced = self._fences.is_open and _FENCE not in match[0]
            self._closings = [_FENCE] if is_fenced else []
            self._open(match)
        else:
            self._rest = self._rest[end:]

    def _open(self, opening: regex.Match[str]) -> None:
        at = opening.start(1 if opening[1] else 2)
        wrappers = _WRAPPER.findall(self._rest, opening.start(), at)
        self._closings += [_CLOSING_OF[wrapper] for wrapper in wrappers]
        self._is_bare = not self._closings
        self._begin_message(at)

    def _possible_opening(self) -> regex.Match[str] | None:
        start = max(len(self._rest) - _LONGEST_OPENING, 0)
        return _OPENING.search(self._rest, pos=start, partial=True)

    def _skip_wrapping(self, last: bool) -> None:
        """Only what was opened is closed: any other fence or brace belongs to the prose."""
        rest = self._rest = self._rest.lstrip()
        # The end tag is never prose, even if words stood between its start and the message.
        closings = [*self._closings, _TAG_END]
        if not rest or (not last and any(c != rest and c.startswith(rest) for c in closings)):
            return
        if closing := next((one for one in closings if rest.startswith(one)), None):
            while self._closings and self._closings.pop() != closing:
                pass
            self._rest, self._is_bare = rest[len(closing) :], False
        elif self._closings and rest[0] in ",]}":
            self._rest = rest[1:]
        elif self._closings and rest[0] == "{":
            self._begin_message(0)
        elif self._closings and (opening := _OPENING.match(rest, partial=not last)):
            if not opening.partial:
                self._open(opening)
        elif self._is_bare and (following := _NEXT_BARE.match(rest, partial=not last)):
            if not following.partial:
                self._begin_message(rest.index("{"))
        else:
            self._fences = _Fences(is_open=_FENCE in self._closings)
            self._closings, self._after_message = [], False

    def _begin_message(self, at: int) -> None:
        self._pieces, self._rest = ["{"], self._rest[at + 1 :]
        self._depth, self._in_string = 1, False

    def _read_message(self, last: bool) -> Iterator[Json | Diagnostic]:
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

    def _end_message(self) -> Json | Diagnostic:
        text, self._pieces, self._depth, self._after_message = self.unfinished, [], 0, True
        try:
            return decode(text.encode())
        except (msgspec.DecodeError, RecursionError, UnicodeEncodeError) as error:
            start = " ".join(text[:80].split())
            return invalid((), f"The message that starts {start} cannot be read ({error}).")
