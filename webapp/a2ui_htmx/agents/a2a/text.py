"""Shows the text of an A2A answer: one text item for each message, run of tokens or artifact.

A2A does not mark a status as a token, and agents repeat their words in a last status or an
artifact. docs/agents.md lists the rules by which these are told apart.
"""

import re
import unicodedata
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice

from ...protocol.framer import Prose
from ...protocol.readers import Splitter
from ...protocol.values import Json
from ..turn import Turn

_QUICK_CHARS = 4096


@dataclass(slots=True, eq=False)
class _Passage:
    """A whole message, a run of tokens, or an artifact."""

    source: object = None
    """ADK's id for the model's response, which all its tokens share."""
    pieces: list[str] = field(default_factory=list)
    splitter: Splitter = field(default_factory=Splitter)
    letters: bytearray = field(default_factory=bytearray)
    """What it has shown, less the whitespace, which a repeat does not keep exactly."""
    starts: set[int] = field(default_factory=set)
    """Where in `letters` each piece begins."""
    withheld: str = ""
    """Text that looks like a repeat, and is shown after all if more of the passage follows."""

    def pending_letters(self) -> bytes:
        """The letters that the splitter still holds back, such as a closing fence."""
        if self.splitter.unfinished:
            return b""
        return _letters(deepcopy(self.splitter).feed("", last=True))


class TextReader:
    """Call `begin_message` or `begin_artifact`, then `show` the text from the offset returned."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.leaked: list[Json] = []
        """A2UI messages found in the text, where token streaming puts them ahead of the data."""
        self._runs: list[_Passage] = []
        self._artifacts: dict[str | None, _Passage] = {}
        self._open_run: _Passage | None = None
        self._current = _Passage()
        self._speaking: _Passage | None = None
        self._repeated: set[bytes] = set()

    async def begin_message(self, text: str, source: object, *, is_whole: bool) -> int:
        """Start a message. It `is_whole`, and so no token, if it ends the task or has data."""
        letters = await self._letters_of(text)
        run = self._open_run
        if run and run.withheld:
            self._current = run
            token, run.withheld = run.withheld, ""
            if letters == run.letters * 2 or (not is_whole and _is_next_token(run, text, source)):
                await self.show(token)
            else:
                await self.end_run()
        run = self._open_run
        if run and not is_whole and run.pieces == [text] and len(text.split()) == 1:
            # Either a repeat of a one-token answer, or the same token twice, as in "11".
            run.withheld = text
            return len(text)
        if self._repeats_tokens(text, letters) or self._repeats_artifact(letters):
            await self.end_run()
            self._repeated.add(letters)
            return await self._skip(text)
        if run is None or not _is_next_token(run, text, source, is_whole=is_whole):
            await self.end_run()
            self._runs.append(run := _Passage(source))
        self._current = self._open_run = run
        return 0

    async def begin_artifact(self, artifact_id: str | None, text: str, *, append: bool) -> int:
        await self.end_run()
        old = self._artifacts.get(artifact_id)
        if old and append:
            self._current = old
            head, old.withheld = old.withheld, ""
            await self.show(head)
            return 0
        letters = await self._letters_of(text)
        if old and old.pieces:
            # What is shown cannot be taken back, so a new version adds only what it has more.
            if text.startswith(shown := "".join(old.pieces)):
                self._current = old
                return len(shown)
            await self._finish(old)
            if letters == old.letters:
                return await self._skip(text)
        self._current = self._artifacts[artifact_id] = _Passage()
        if not append and self._repeats_status(text, letters):
            self._current.withheld = text
            return await self._skip(text)
        return 0

    async def show(self, text: str) -> None:
        if text:
            passage = self._current
            passage.pieces.append(text)
            passage.starts.add(len(passage.letters))
            await self._say(passage, await self._split(passage.splitter, text, last=False))

    async def end_run(self) -> None:
        """End the run of tokens, so that the next status starts a text of its own."""
        run, self._open_run = self._open_run, None
        if run:
            await self._finish(run)

    async def end_artifact(self, artifact_id: str | None) -> None:
        if passage := self._artifacts.get(artifact_id):
            await self._finish(passage)

    async def end(self) -> None:
        await self.end_run()
        for passage in self._artifacts.values():
            await self._finish(passage)

    def _repeats_tokens(self, text: str, letters: bytes) -> bool:
        """Whether the text is the latest tokens joined, which ADK sends after them."""
        if not (letters and self._runs) or (self._open_run and text[0].isspace()):
            return False
        run = self._runs[-1]
        is_one_word = len(text.split()) == 1
        if is_one_word and len(run.letters) > len(letters):
            return False
        # Only the end is copied, so that a token costs no more as the answer grows.
        pending = run.pending_letters()
        latest = run.letters[-len(letters) - 1 :] + pending
        # A status that came just before the tokens may have been taken for the first of them.
        if not is_one_word and latest.endswith(letters):
            return len(run.letters) + len(pending) - len(letters) in run.starts
        for earlier in islice(reversed(self._runs), 1, None):
            if len(latest) >= len(letters):
                break
            latest = earlier.letters + latest
        return letters == latest

    def _repeats_artifact(self, letters: bytes) -> bool:
        return bool(letters) and any(
            letters.startswith(one.letters) and letters == one.letters + one.pending_letters()
            for one in self._artifacts.values()
        )

    def _repeats_status(self, text: str, letters: bytes) -> bool:
        return bool(letters) and (
            letters in self._repeated
            or any(letters == run.letters for run in self._runs)
            or self._repeats_tokens(text, letters)
        )

    async def _split(self, splitter: Splitter, text: str, *, last: bool) -> list[Json]:
        pieces = splitter.feed(text, last=last)
        return (
            list(pieces) if len(text) < _QUICK_CHARS else await self._turn.in_thread(list, pieces)
        )

    async def _letters_of(self, text: str) -> bytes:
        return _letters(await self._split(Splitter(), text, last=True))

    async def _skip(self, text: str) -> int:
        """Pass over repeated text, but keep its A2UI messages, which may have come only here."""
        pieces = await self._split(Splitter(), text, last=True)
        self.leaked = self.leaked or [one for one in pieces if not isinstance(one, Prose)]
        return len(text)

    async def _finish(self, passage: _Passage) -> None:
        await self._say(passage, passage.splitter.feed("", last=True))

    async def _say(self, passage: _Passage, pieces: Iterable[Json]) -> None:
        for piece in pieces:
            if not isinstance(piece, Prose):
                self.leaked.append(piece)
                continue
            if passage is not self._speaking:
                self._speaking = passage
                await self._turn.pause()
            passage.letters += _letters([piece])
            await self._turn.say(piece.text)


def _is_next_token(run: _Passage, text: str, source: object, *, is_whole: bool = False) -> bool:
    """Whether a status is the run's next token, or a message of its own."""
    if not run.pieces or text[0].isspace():
        return True
    if not is_whole:
        last = run.pieces[-1]
        # Once two pieces have joined these are tokens, and a token may begin with anything.
        if len(run.pieces) > 1 or (source and source == run.source) or last[-1].isspace():
            return True
        # A capital, an emoji or a heading begins a message, and an ellipsis ends one.
        begins = unicodedata.category(text[0]) in ("Lu", "So") or re.match("#+ ", text)
        if not (begins or last.endswith(("...", "…", "。"))):
            return True
    return bool(run.splitter.unfinished)


def _letters(pieces: Iterable[Json]) -> bytes:
    return "".join("".join(one.text for one in pieces if isinstance(one, Prose)).split()).encode()
