"""Reads A2UI messages from a request's body, a model's answer or a file, by way of the framer."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .diagnostics import Diagnostic, invalid
from .framer import ANY_KIND, Frame, Framer, Prose, ProseFramer
from .limits import LimitPassed, Limits
from .values import Json

# Far more than are reported. A diagnostic takes a hundred times the memory of a short line.
_MOST_UNREADABLE = 1000
# The most prose that is searched with no pause.
_SLICE_CHARS = 8192
_JSON_START = re.compile(rb'\{|\[[ \t]*[\n\]{\[/"]|"\w+"\s*:')
# However broken a message is, it still has one of these.
_A2UI_KEY = re.compile(rb"""(?:%b|\{\s*version|(?:version|surfaceId)["'])["']?\s*:""" % ANY_KIND)
_PUNCTUATION = re.compile(r"[\s,:]*")
# Only to step over a value that has already been decoded.
_scan = json.JSONDecoder(parse_int=str).raw_decode


class MessageReader:
    """Reads an HTTP body or a WebSocket frame, and yields each envelope once its line ends.

    Text that is not JSON, or is past a limit, gives a `Diagnostic` instead.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._framer = Framer(limits)
        self._line = bytearray()
        self._unreadable = 0
        self._after_return = self.read_any = False
        self.overflowed = False
        """Whether a message went past the size limit, after which nothing more is read."""

    @property
    def unfinished_bytes(self) -> int:
        """The length of the message that has begun to arrive."""
        return len(self._line) + len(self._framer.buffer)

    def feed(self, chunk: bytes) -> Iterator[Json | Diagnostic]:
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines, newline, rest = chunk.rpartition(b"\n")
        if newline:
            self._line += lines + newline
            yield from self._read(last=False)
        self._line += rest
        if self.unfinished_bytes > self._limits.message_bytes and not self.overflowed:
            yield self._overflow()

    def close(self) -> Iterator[Json | Diagnostic]:
        yield from self._read(last=True)
        if not (self.read_any or self._unreadable or self.overflowed):
            yield invalid((), "The body is empty; send A2UI messages as JSON.")

    def _read(self, *, last: bool) -> Iterator[Json | Diagnostic]:
        self._framer.buffer += self._line
        self._line.clear()
        for frame in () if self.overflowed else self._framer.feed(b"", last=last):
            assert isinstance(frame, Frame)
            if len(frame.text) > self._limits.message_bytes:
                yield self._overflow()
                return
            if frame.is_json:
                self.read_any = True
                yield from _envelopes(frame.value)
            elif self._unreadable < _MOST_UNREADABLE:
                self._unreadable += 1
                yield frame.value

    def _overflow(self) -> Diagnostic:
        self.overflowed = True
        return LimitPassed(self._limits, "message_bytes", "The message is too large").diagnostic


class Splitter:
    """Splits a model's answer, as it streams, into `Prose`, envelopes and `Diagnostic`s."""

    def __init__(self) -> None:
        self._framer = ProseFramer()
        self._decoded_text, self._decoded_bytes = "", 0

    @property
    def unfinished(self) -> str:
        """The text so far of the message that is being read."""
        if self._framer.in_document:
            buffer = self._framer.buffer
            self._decoded_text += buffer[self._decoded_bytes :].decode(errors="surrogatepass")
            self._decoded_bytes = len(buffer)
        return self._decoded_text

    def feed(self, chunk: str, *, last: bool = False) -> Iterator[Prose | Json | Diagnostic]:
        for start in range(0, len(chunk) or 1, _SLICE_CHARS):
            end = start + _SLICE_CHARS
            encoded = chunk[start:end].encode(errors="surrogatepass")
            for piece in self._framer.feed(encoded, last=last and end >= len(chunk)):
                self._decoded_text, self._decoded_bytes = "", 0
                yield piece if isinstance(piece, Prose) else piece.value


@dataclass(frozen=True, slots=True)
class Entry:
    """A message of a file, and the JSON text that holds it: its first line, and where in it."""

    envelope: Json | Diagnostic
    line: int
    source: str = ""
    offset: int = 0


class Document:
    """A file of messages, bare or within a model's answer, which knows the line of each."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self.entries: list[Entry] = []
        encoded = self.text.encode(errors="surrogatepass")
        is_answer = not (
            _JSON_START.match(self.text.lstrip().encode(errors="replace"))
            or encoded.startswith(b"/")
        )
        unreadable = 0
        for frame in Framer().feed(encoded, last=True):
            assert isinstance(frame, Frame)
            if is_answer and not _A2UI_KEY.search(frame.text):
                continue  # Prose, or other JSON within it.
            self.entries += _entries(frame)
            if not frame.is_json and (unreadable := unreadable + 1) == _MOST_UNREADABLE:
                break
        if not self.entries:
            advice = "Give A2UI as JSON: bare, in a code fence or in <a2ui-json> tags."
            self.entries = [Entry(invalid((), f"There are no messages. {advice}"), 1)]

    @property
    def messages(self) -> list[Json]:
        return [one.envelope for one in self.entries if not isinstance(one.envelope, Diagnostic)]

    @property
    def is_readable(self) -> bool:
        return len(self.messages) == len(self.entries)

    def line_of(self, entry: Entry, path: Sequence[str] = ()) -> int:
        """The line of the value at a path in a message, or else of the nearest one around it."""
        offset = entry.offset
        for segment in path:
            found = (at for name, at in _members(entry.source, offset) if name == segment)
            if (inner := next(found, None)) is None:
                break
            offset = inner
        return entry.line + entry.source.count("\n", 0, offset)


def _envelopes(document: Json) -> list[Json]:
    """The messages of one document: an array, `{"messages": [...]}` or a single message."""
    batch = document.get("messages") if isinstance(document, dict) else document
    return batch if isinstance(batch, list) else [document]


def _entries(frame: Frame) -> list[Entry]:
    source, envelopes = frame.text.decode(errors="replace"), _envelopes(frame.value)
    if envelopes and envelopes[0] is frame.value:
        return [Entry(frame.value, frame.line, source)]
    start = 0 if envelopes is frame.value else dict(_members(source, 0))["messages"]
    members = zip(envelopes, _members(source, start), strict=True)
    return [Entry(envelope, frame.line, source, offset) for envelope, (_, offset) in members]


def _members(source: str, offset: int) -> Iterator[tuple[str, int]]:
    """The key or index, and the offset, of each value in the container that starts there."""

    def skip(at: int) -> int:
        return match.end() if (match := _PUNCTUATION.match(source, at)) else at

    opening, at, index = source[offset : offset + 1], offset + 1, 0
    while opening in ("{", "[") and source[at := skip(at)] not in "}]":
        name, at = _scan(source, at) if opening == "{" else (str(index), at)
        yield name, (at := skip(at))
        at, index = _scan(source, at)[1], index + 1
