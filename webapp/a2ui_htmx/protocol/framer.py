"""Finds where each JSON document begins and ends, in UTF-8 text that arrives in pieces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import regex

from ..checkpoints import checkpoint
from .decoding import decode, explain
from .diagnostics import invalid
from .limits import LimitPassed, Limits
from .values import Json
from .versions import KINDS
from .weight import decode_within


def _spaced(pattern: bytes, space: bytes = rb"\s") -> regex.Pattern[bytes]:
    """Compile a pattern in which a space stands for any white space, bounded to stay linear."""
    return regex.compile(pattern.replace(b" ", space + b"{0,99}+"))


ANY_KIND = "|".join(KINDS).encode()
_MESSAGE = rb'\{ "(?:version" : "v?[0-9][0-9.]{2,9}" , ")?(?:%b)"' % ANY_KIND
_WRAPPING = rb'(?:```\w{0,12} )?(?:\{ "messages" : )?(?:\[ )?'
# What opens A2UI in a model's answer, where other JSON is prose.
_OPENING = _spaced(
    rb"(?:<a2ui-json>|---a2ui_JSON---) %b(\{)|%b(%b)" % (_WRAPPING, _WRAPPING, _MESSAGE)
)
_ONE_LINE_MESSAGE = _spaced(b" " + _MESSAGE, rb"[ \t]")
# Between bare messages, one of a kind that is not known is still a message.
_NEXT_BARE = _spaced(rb',? (\{) "version" : "v[0-9]|, (\{) "')
# After a closing bracket, this shows that the bracket was one too many.
_CONTINUATION = regex.compile(rb'[ \t,]*+[^\s{\[`<~;/\x1a\x1e\xc2\xe2\xe3]|,\s{0,99}"')
_BATCH = re.compile(rb'\[|\{.*?"messages"\s*:', re.DOTALL)
_MARKUP = re.compile(rb"(?:```|~~~)[`~]*\w*|</?a2ui-json>|---a2ui_JSON---")
# A byte order mark, and the spaces beyond ASCII that come with text pasted from a page.
_OTHER_SPACES = rb"\xef\xbb\xbf|\xc2\xa0|\xe2\x80[\x80-\x8a\xaf]|\xe3\x80\x80"
_SEPARATORS = re.compile(rb"(?:\n+|[\s,\x1a\x1e]+|%b|%b){1,999}" % (_OTHER_SPACES, _MARKUP.pattern))

# Each skips what cannot end a document, such as escapes, whole strings and blank lines, and
# captures the next character that might. Only brackets of the document's own kind are counted.
_SKIP_TO = rb"(?:%b|\\.|\\(?=\n))*(?:\n\s*(?=\n))?([%b\n]?)"
_PLAIN = rb'"[^"\\\n]*+"|\n\s*+(?=[^{\[<`-])'
_IN_STRING = re.compile(_SKIP_TO % (rb'[^"\\\n]++', b'"'))
_IN_OTHER_TEXT = re.compile(_SKIP_TO % (rb"[^<`\n]++|\n\s*+(?=[^{\[<`])", b"<`"))
_INSIDE = {
    ord("{"): re.compile(_SKIP_TO % (rb'[^{}<`"\\\n]++|' + _PLAIN, b'{}<`"')),
    ord("["): re.compile(_SKIP_TO % (rb'[^][<`"\\\n]++|(?<=,)\n|' + _PLAIN, rb'\[\]<`"')),
}

_FENCE, _TAG_END = b"```", b"</a2ui-json>"
_CLOSING_OF = {b"<a2ui-json>": _TAG_END, _FENCE: _FENCE, b"{": b"}", b"[": b"]"}
_WRAPPER = re.compile(b"|".join(map(re.escape, _CLOSING_OF)))
_LONGEST_OPENING = 400


@dataclass(frozen=True, slots=True)
class Prose:
    text: str


@dataclass(slots=True)
class Frame:
    """One document, and the line where it starts or, if it is not JSON, where it breaks."""

    text: bytearray
    line: int
    value: Json
    """A `Diagnostic` if the text is not JSON, or is past a limit."""
    is_json: bool = True


class Framer:
    """Frames text that should be all JSON, and is fed in whole lines.

    Commas, code fences and tags may stand between documents. A broken document, or any other text,
    runs until the next one evidently begins, so a broken line costs only itself.
    """

    def __init__(self, limits: Limits | None = None) -> None:
        self.buffer = bytearray()
        """What is not yet framed. An unfinished document is at its start."""
        self.in_document = self._in_string = False
        self._limits = limits
        self._line = 1
        self._last_line_tried = self._scanned = self._depth = 0

    def feed(self, chunk: bytes | bytearray, *, last: bool = False) -> Iterator[Frame | Prose]:
        self.buffer += chunk
        while unread := len(self.buffer):
            checkpoint()
            piece = None if self.in_document else self._between_documents(last)
            if not piece and self.in_document and (end := self._find_end(last)):
                piece = self._frame(self.buffer[:end])
            if piece:
                yield piece
            elif len(self.buffer) == unread:
                return

    def _between_documents(self, last: bool) -> Frame | Prose | None:
        buffer = self.buffer
        if buffer[0] not in _INSIDE and (separators := _SEPARATORS.match(buffer)):
            self._discard(separators.end())
            return None
        if self._last_line_tried < self._line:
            # The fast path: guess that the document is one line, or ends at the first closing
            # bracket with no indent. If that decodes, there is no need to scan it.
            end = buffer.find(b"\n") + 1
            if end == 2 and buffer[0] in _INSIDE:
                closing = buffer.find(b"\n}" if buffer.startswith(b"{") else b"\n]")
                end = 0 if closing < 0 else buffer.find(b"\n", closing + 1) + 1
            if frame := self._frame(guess := buffer[: end or None], is_guess=True):
                return frame
            self._last_line_tried = self._line + guess.count(b"\n", 0, -1)
        self.in_document = True
        return None

    def _find_end(self, last: bool) -> int | None:
        """Follow the open document's strings and brackets. Returns its length once it has ended."""
        buffer, at = self.buffer, self._scanned
        outside = _INSIDE.get(buffer[0], _IN_OTHER_TEXT)
        while at < len(buffer):
            # A window at a time, since nothing can pause a pattern.
            found = (_IN_STRING if self._in_string else outside).match(buffer, at, at + 65_536)
            if not found or found.end() == at:
                break  # At a backslash, whose other half is yet to come.
            checkpoint()
            mark, at = found[1], found.end()
            if mark == b'"':
                self._in_string = not self._in_string
            elif mark in (b"{", b"["):
                self._depth += 1
            elif mark in (b"}", b"]") and self._depth > 1:
                self._depth -= 1
            elif mark and (is_end := self._ends_at(mark, at, last)) is not False:
                if is_end:
                    return at if mark in b"}]" else at - 1
                at -= 1
                break
        self._scanned = at
        return len(buffer) if last else None

    def _ends_at(self, mark: bytes, after: int, last: bool) -> bool | None:
        """Whether a closing bracket, a line end or markup ends the document. None: wait and see."""
        buffer = self.buffer
        if mark in b"}]":
            more = _CONTINUATION.match(buffer, after, partial=not last)
            return None if more and more.partial else not more
        if mark != b"\n":
            # Backticks within a line of broken JSON are more likely a string's than a fence.
            is_within = self._depth and mark == b"`" and not buffer.endswith(b"\n`", 0, after)
            return not is_within and bool(_MARKUP.match(buffer, after - 1))
        self._in_string = False  # No string spans lines, so a lost quote spoils only its own.
        if after == len(buffer) and not last:
            return None
        # The next document evidently begins with a bracket where no value is due, or with a
        # message outside a batch.
        if buffer.startswith((b"{", b"["), after):
            before = buffer[max(after - 99, 0) : after].rstrip()
            if not (self._depth and before.endswith((b",", b":", b"[", b"{"))):
                return True
        is_message = _ONE_LINE_MESSAGE.match(buffer, after)
        return bool(is_message and not _BATCH.match(buffer, 0, min(after, 4096)))

    def _frame(self, text: bytearray, *, is_guess: bool = False) -> Frame | None:
        """Decode the start of the buffer, and move past it unless it was a wrong guess."""
        frame = Frame(text, self._line, None)
        try:
            frame.value = decode_within(text, self._limits) if self._limits else decode(text)
        except LimitPassed as too_heavy:
            frame.value = too_heavy.diagnostic
        except RecursionError:
            problem = f"{self._describe(text)} nests too deeply"
            too_deep = LimitPassed(self._limits or Limits(), "json_depth", problem)
            frame.value, frame.is_json = too_deep.diagnostic, False
        except msgspec.DecodeError as error:
            if is_guess:
                return None
            cause, lines_before = explain(error, text)
            problem = f"This is not JSON: {cause}. {self._describe(text)} cannot be read."
            frame = Frame(text, self._line + lines_before, invalid((), problem), is_json=False)
        self._discard(len(text))
        self.in_document = self._in_string = False
        self._scanned = self._depth = 0
        return frame

    def _describe(self, text: bytearray) -> str:
        return f"The text that starts on line {self._line}"

    def _discard(self, length: int) -> None:
        self._line += self.buffer.count(b"\n", 0, length)
        del self.buffer[:length]


class ProseFramer(Framer):
    """Frames the messages within prose, which may be cut anywhere between characters.

    Each message of an array is a document of its own, so that it can be shown before the rest.
    """

    def __init__(self) -> None:
        super().__init__()
        self._after_message = self._is_bare = self._in_fence = False
        self._closings: list[bytes] = []
        """What ends each of the innermost wrappers that are open, outermost first."""
        self._prose_line = b""

    def _between_documents(self, last: bool) -> Prose | None:
        if self._after_message and self._skip_wrapping(last):
            return None
        buffer = self.buffer
        match = held = _OPENING.search(buffer)
        if not (match or last):
            # Hold back what may yet turn out to open a message.
            start = max(len(buffer) - _LONGEST_OPENING, 0)
            held = _OPENING.search(buffer, start, partial=True)
        end = held.start() if held else len(buffer)
        in_fence = self._follow_fences(buffer[:end])
        if match and in_fence and re.match(rb"```(?!\w)", match[0]):
            # This fence closes the prose's own code block, and opens nothing.
            end, match = end + len(_FENCE), None
            self._in_fence, self._prose_line = False, b""
        text = buffer[:end].decode(errors="surrogatepass")
        if match:
            self._closings = [_FENCE] if in_fence and _FENCE not in match[0] else []
            self._open(match)
        else:
            self._discard(end)
        return Prose(text) if text else None

    def _follow_fences(self, prose: bytearray) -> bool:
        """Whether the prose so far, whose last line may go on, has left a code fence open."""
        is_open = self._in_fence
        for line in (self._prose_line + prose).split(b"\n"):
            self._in_fence, self._prose_line = is_open, line[:_LONGEST_OPENING]
            language = (start := self._prose_line.strip()).lstrip(b"`")
            if start.startswith(_FENCE) and _FENCE not in language:
                is_open = bool(language) or not is_open
        return is_open

    def _open(self, opening: regex.Match[bytes]) -> None:
        start = opening.start(opening.lastindex or 0)
        wrappers = _WRAPPER.findall(self.buffer, opening.start(), start)
        self._closings = self._closings[-8:] + [_CLOSING_OF[wrapper] for wrapper in wrappers]
        self._is_bare = not self._closings
        self._discard(start)
        self.in_document = self._after_message = True

    def _skip_wrapping(self, last: bool) -> bool:
        """Skip a part of what follows a message, or return False where the prose resumes.

        Only what was opened is closed: any other fence or brace belongs to the prose.
        """
        head = bytes(self.buffer[:_LONGEST_OPENING])
        # The end tag is never prose, even if words stood between its start and the message.
        closings = [*self._closings, _TAG_END]
        next_opening = _OPENING if self._closings else _NEXT_BARE if self._is_bare else None
        if closing := next(filter(head.startswith, closings), None):
            while self._closings and self._closings.pop() != closing:
                pass
            self._discard(len(closing))
            self._is_bare = False
        elif spaces := len(head) - len(head.lstrip()):
            self._discard(spaces)
        elif self._closings and head[0] in b",]}":
            self._discard(1)
        elif not last and any(closing.startswith(head) for closing in closings):
            pass
        elif self._closings and head.startswith(b"{"):
            self.in_document = True
        elif next_opening and (opening := next_opening.match(self.buffer, partial=not last)):
            if not opening.partial:
                self._open(opening)
        else:
            self._in_fence, self._prose_line = _FENCE in self._closings, b""
            self._closings, self._after_message = [], False
        return self._after_message

    def _ends_at(self, mark: bytes, after: int, last: bool) -> bool | None:
        if mark != b"\n":
            return True  # At markup, the wrapping closes and the message was cut short.
        following = _OPENING.match(self.buffer, after, partial=not last)
        return None if following and following.partial else bool(following)

    def _describe(self, text: bytearray) -> str:
        return f"The message that starts {' '.join(text[:80].decode(errors='ignore').split())}"
