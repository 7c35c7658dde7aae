"""Turns the text of an A2A answer into remarks: one to a message, token run or artifact."""

import re
import unicodedata
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field

from ...protocol.prose import Prose, Splitter
from ...protocol.values import Json
from ..turn import Turn

_QUICK_CHARS = 4096


@dataclass(slots=True, eq=False)
class _Passage:
    """A whole message, a run of tokens, or an artifact."""

    source: str | None = None
    """ADK's id for the model's response, which all its tokens share."""
    pieces: list[str] = field(default_factory=list)
    splitter: Splitter = field(default_factory=Splitter)
    letters: str = ""
    """What it has shown, less the whitespace, which a sum does not keep exactly."""
    starts: set[int] = field(default_factory=set)
    """Where in `letters` each piece begins."""
    withheld: str = ""
    """Text that looks like a repeat, and is shown after all if more of the passage follows."""

    def all_letters(self) -> str:
        """With the end that the splitter still holds back, such as a closing fence."""
        if self.splitter.unfinished:
            return self.letters
        return self.letters + _letters(deepcopy(self.splitter).feed("", last=True))


class Narration:
    """Announce each message or artifact, and then `show` its text from the offset returned."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.leaked: list[Json] = []
        """Token streaming leaks the JSON as text before it comes as data."""
        self._runs: list[_Passage] = []
        self._artifacts: dict[str | None, _Passage] = {}
        self._open_run: _Passage | None = None
        self._current = _Passage()
        self._speaking: _Passage | None = None
        self._sums: set[str] = set()

    async def begin_message(self, text: str, source: str | None, *, is_whole: bool) -> int:
        """`is_whole` says that it ends the task or comes with data, so is hardly a token."""
        run, letters = self._open_run, await self._letters_of(text)
        if run and run.withheld:
            self._current, token, run.withheld = run, run.withheld, ""
            if letters == run.letters * 2 or (not is_whole and _goes_on(run, text, source)):
                await self.show(token)
            else:
                await self.end_run()
        run = self._open_run
        if run and not is_whole and run.pieces == [text] and len(text.split()) == 1:
            # Either the sum of a lone token, or the same token again, as in "11".
            run.withheld = text
            return len(text)
        if self._sums_up_statuses(text, letters) or self._repeats_artifact(letters):
            await self.end_run()
            self._sums.add(letters)
            return await self._skip(text)
        if run is None or not _goes_on(run, text, source, is_whole=is_whole):
            await self.end_run()
            self._runs.append(run := _Passage(source))
        self._current = self._open_run = run
        return 0

    async def begin_artifact(self, artifact_id: str | None, text: str, *, append: bool) -> int:
        await self.end_run()
        old = self._artifacts.get(artifact_id)
        if old and append:
            self._current, head, old.withheld = old, old.withheld, ""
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
        if not append and self._was_a_status(text, letters):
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
        """The next status is not one more token of the last."""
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

    def _sums_up_statuses(self, text: str, letters: str) -> bool:
        """ADK follows its tokens with their sum."""
        if not (letters and self._runs) or (self._open_run and text[0].isspace()):
            return False
        run = self._runs[-1]
        latest = run.all_letters()
        # A status that came just before the tokens may have been taken for the first of them.
        if len(text.split()) > 1 and latest.endswith(letters):
            return len(latest) - len(letters) in run.starts
        for earlier in reversed(self._runs[:-1]):
            if len(latest) >= len(letters):
                break
            latest = earlier.letters + latest
        return letters == latest

    def _repeats_artifact(self, letters: str) -> bool:
        return bool(letters) and any(
            letters == one.all_letters() for one in self._artifacts.values()
        )

    def _was_a_status(self, text: str, letters: str) -> bool:
        return bool(letters) and (
            letters in self._sums
            or any(letters == run.letters for run in self._runs)
            or self._sums_up_statuses(text, letters)
        )

    async def _split(self, splitter: Splitter, text: str, *, last: bool) -> list[Json]:
        pieces = splitter.feed(text, last=last)
        return (
            list(pieces) if len(text) < _QUICK_CHARS else await self._turn.in_thread(list, pieces)
        )

    async def _letters_of(self, text: str) -> str:
        return _letters(await self._split(Splitter(), text, last=True))

    async def _skip(self, text: str) -> int:
        """A repeat of the words may still be the only one to hold the JSON."""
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


def _goes_on(run: _Passage, text: str, source: str | None, *, is_whole: bool = False) -> bool:
    """Whether a status is the run's next token, or a message of its own."""
    if not run.pieces or run.splitter.unfinished or text[0].isspace():
        return True
    if is_whole:
        return False
    last = run.pieces[-1]
    if (source and source == run.source) or last[-1].isspace():
        return True
    # Once two pieces have joined these are tokens, and a token may begin with anything.
    if len(run.pieces) > 1:
        return True
    # A capital, an emoji or a heading begins a message, and an ellipsis ends one.
    begins = unicodedata.category(text[0]) in ("Lu", "So") or re.match("#+ ", text)
    return not (begins or last.endswith(("...", "…", "。")))


def _letters(pieces: Iterable[Json]) -> str:
    return "".join("".join(one.text for one in pieces if isinstance(one, Prose)).split())
