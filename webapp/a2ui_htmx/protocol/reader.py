"""Cuts a stream of bytes into envelopes: one message, an array, a wrapper or JSON Lines."""

import codecs
import re
from collections.abc import Iterator

import msgspec

from ..checkpoints import checkpoint
from .diagnostics import Diagnostic, invalid
from .limits import LimitPassed, Limits
from .values import Json
from .versions import KINDS
from .weight import decode_within

_MESSAGE_START = re.compile(
    rb'\s*\{\s*(?:"version"\s*:\s*"[^"]*"\s*,\s*)?"(?:%b)"' % "|".join(KINDS).encode()
)
_BATCH_START = re.compile(rb'\s*(?:\[|\{.*?"messages"\s*:)', re.DOTALL)
# With any blank lines after it.
_LINE_ENDS = re.compile(rb"\n(?:\s*\n)?")
# Far more than are reported. A fault takes a hundred times the memory of a short line.
_MOST_UNREADABLE = 1000


class MessageReader:
    """Yields each envelope once its line ends, and a `Diagnostic` for text that is not JSON.

    A line that is not JSON by itself opens a document, which runs until another evidently
    begins. That reads pretty-printed JSON, and a broken line costs only itself.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._line = bytearray()
        self._line_number = 0
        self._document = bytearray()
        self._document_line = 0
        self._awaits_value = False
        self._unreadable = 0
        self.read_any = False
        self.overflowed = False
        """Whether a message went past the size limit, after which nothing more is read."""

    @property
    def unfinished_bytes(self) -> int:
        """The length of the message that has begun to arrive."""
        return len(self._line) + len(self._document)

    def feed(self, chunk: bytes) -> Iterator[Json | Diagnostic]:
        start = 0
        for ending in _LINE_ENDS.finditer(chunk):
            checkpoint()
            if not self._extend(chunk[start : ending.start()]):
                break
            yield from self._end_line()
            self._line_number += ending[0].count(b"\n") - 1
            start = ending.end()
        if not self._extend(chunk[start:]):
            yield LimitPassed(self._limits, "message_bytes", "The message is too large").diagnostic

    def close(self) -> Iterator[Json | Diagnostic]:
        yield from self._end_line()
        yield from self._end_document()
        if not self._document_line:
            yield invalid((), "The body is empty; send A2UI messages as JSON.")

    def _extend(self, piece: bytes) -> bool:
        self._line += piece
        self.overflowed |= self.unfinished_bytes > self._limits.message_bytes
        return not self.overflowed

    def _end_line(self) -> Iterator[Json | Diagnostic]:
        line = bytes(self._line).removeprefix(codecs.BOM_UTF8).rstrip()
        self._line.clear()
        self._line_number += 1
        if self._document and self._begins_document(line):
            yield from self._end_document()
        if not self._document:
            if not line:
                return
            self._document_line = self._line_number
            try:
                yield from self._envelopes(line)
                return
            except (msgspec.DecodeError, RecursionError):
                pass
        self._document += line + b"\n"
        if line:
            self._awaits_value = line.endswith((b",", b":", b"[", b"{"))

    def _begins_document(self, line: bytes) -> bool:
        if not self._awaits_value and line.startswith((b"{", b"[")):
            return True
        return bool(_MESSAGE_START.match(line)) and not _BATCH_START.match(self._document, 0, 4096)

    def _end_document(self) -> Iterator[Json | Diagnostic]:
        document, self._document = self._document, bytearray()
        if not document:
            return
        where = f"The JSON that starts on line {self._document_line}"
        try:
            yield from self._envelopes(document.rstrip())
        except msgspec.DecodeError as error:
            self._unreadable += 1
            if self._unreadable > _MOST_UNREADABLE:
                return
            yield invalid((), f"{where} cannot be read ({error}). Send it again, whole.")
        except RecursionError:
            too_deep = LimitPassed(self._limits, "json_depth", f"{where} nests too deeply")
            yield too_deep.diagnostic

    def _envelopes(self, text: bytes | bytearray) -> list[Json]:
        try:
            document = decode_within(text, self._limits)
        except LimitPassed as too_heavy:
            document = too_heavy.diagnostic
        self.read_any = True
        if isinstance(document, dict) and isinstance(document.get("messages"), list):
            document = document["messages"]
        return document if isinstance(document, list) else [document]
