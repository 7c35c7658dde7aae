"""A file of messages as people save one, with each message's place in the text.

It may be one message, an array, `{"messages": [...]}` or JSON Lines, bare or in a model's answer.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from .decoding import decode
from .diagnostics import Diagnostic, invalid
from .values import Json

_WRAPPED = re.compile(
    r'<a2ui-json>\s*(?:```\w*)?(?P<tagged>(?:"(?:[^"\\\n]|\\.)*+"|[^<`])*+)'
    r"|^[ \t]*(?P<fence>```|~~~)[^\n{\[]*(?P<fenced>.*?)(?:(?P=fence)[ \t]*$|\Z)",
    re.DOTALL | re.MULTILINE,
)
_JSON_START = re.compile(r"\s*(?:\{|\[\s*[\]{\[/])")
_BETWEEN = re.compile(r"[\s,\ufeff\x1a\x1e]*")
_AFTER_KEY = re.compile(r"\s*:\s*")
_NEXT_DOCUMENT = re.compile(r"^[{\[]", re.MULTILINE)
# Each costs a pass over the text before it, and so many mean that it is not A2UI at all.
_MOST_BROKEN = 500
_CAUSES = {
    r",\s*[}\]]|(?<=,)\s*[}\]]": "JSON allows no comma after the last item",
    r"/[/*]|#": "JSON has no comments",
    r"['‘’“”]": 'JSON needs plain double quotes, as in "text"',
    r"NaN|-?Infinity": "JSON has no NaN or Infinity",
    r"True|False|None": "JSON writes true, false and null in lower case",
    r"[\xa0\u200b]": "there is an invisible character here, which JSON does not take for a space",
    r"\s*\Z": "the text ends before the JSON does",
}

# Only to find where values end: the server's own decoder gives their meaning.
_scan = json.JSONDecoder(parse_int=str).raw_decode


@dataclass(frozen=True, slots=True)
class Entry:
    envelope: Json | Diagnostic
    offset: int


class Document:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self._line_starts = [0, *(end.end() for end in re.finditer("\n", self.text))]
        self._broken_count = 0
        self.entries = [entry for span in self._spans() for entry in self._read(*span)]
        if not self.entries:
            advice = "Give A2UI as JSON: bare, in a code fence or in <a2ui-json> tags."
            self.entries = [Entry(invalid((), f"There are no messages. {advice}"), 0)]

    @property
    def messages(self) -> list[Json]:
        return [one.envelope for one in self.entries if not isinstance(one.envelope, Diagnostic)]

    @property
    def is_readable(self) -> bool:
        return len(self.messages) == len(self.entries)

    def line_of(self, entry: Entry, path: Sequence[str] = ()) -> int:
        """Of the value at a path in a message, or else of the nearest one around it."""
        offset = entry.offset
        for segment in path:
            found = (at for name, at in self._members(offset) if name == segment)
            if (inner := next(found, None)) is None:
                break
            offset = inner
        return bisect_right(self._line_starts, offset)

    def _spans(self) -> list[tuple[int, int]]:
        if _JSON_START.match(self.text):
            return [(0, len(self.text))]
        blocks = _WRAPPED.finditer(self.text)
        spans = (one.span("fenced" if one["fence"] else "tagged") for one in blocks)
        found = [span for span in spans if _JSON_START.match(self.text, *span)]
        if not found and (first := _NEXT_DOCUMENT.search(self.text)):
            return [
                (0 if self.text.lstrip().startswith(("/", "#")) else first.start(), len(self.text))
            ]
        return found

    def _read(self, start: int, end: int) -> Iterator[Entry]:
        while (start := self._skip(_BETWEEN, start)) < end and self._broken_count < _MOST_BROKEN:
            try:
                stop = _scan(self.text, start)[1]
                whole = self._decode(start, stop)
            except (ValueError, RecursionError) as error:
                yield self._broken(start, end, error)
                self._broken_count += 1
                following = _NEXT_DOCUMENT.search(self.text, start + 1, end)
                start = following.start() if following else end
                continue
            if isinstance(whole, dict) and isinstance(whole.get("messages"), list):
                start, whole = dict(self._members(start))["messages"], whole["messages"]
            if isinstance(whole, list):
                yield from map(Entry, whole, (at for _, at in self._members(start)))
            else:
                yield Entry(whole, start)
            start = stop

    def _decode(self, start: int, stop: int) -> Json:
        encoded = self.text[start:stop].encode()
        try:
            return decode(encoded)
        except msgspec.DecodeError as error:
            problem, _, byte = str(error).removesuffix(")").partition(" (byte ")
            at = start + len(encoded[: int(byte or 0)].decode(errors="ignore"))
            raise json.JSONDecodeError(problem, self.text, at) from error

    def _broken(self, start: int, end: int, error: Exception) -> Entry:
        cause = "it nests too deeply" if isinstance(error, RecursionError) else str(error)
        if isinstance(error, json.JSONDecodeError):
            at = min(error.pos, end)
            before = max(len(self.text[start:at].rstrip()) + start - 1, start)
            known = (
                why
                for sign, why in _CAUSES.items()
                if any(re.compile(sign).match(self.text, one, end) for one in (at, before))
            )
            cause = next(known, error.msg.removesuffix(" at").removesuffix(" starting"))
            # What is missing belongs on the line where the last thing was said.
            start = before if at == end or _NEXT_DOCUMENT.match(self.text, at) else at
        return Entry(invalid((), f"This is not JSON: {cause}."), start)

    def _members(self, offset: int) -> Iterator[tuple[str, int]]:
        """The key or index, and the offset, of each value in the container that starts there."""
        opening, at, index = self.text[offset : offset + 1], offset + 1, 0
        while opening in ("{", "[") and self.text[at := self._skip(_BETWEEN, at)] not in "}]":
            name = str(index)
            if opening == "{":
                name, at = _scan(self.text, at)
                at = self._skip(_AFTER_KEY, at)
            yield name, at
            at, index = _scan(self.text, at)[1], index + 1

    def _skip(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.text, offset)
        return match.end() if match else offset
