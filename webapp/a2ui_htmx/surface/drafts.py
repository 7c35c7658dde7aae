"""Drafts: the values that the viewer has entered, kept apart from the agent's data model."""

from typing import Any

from msgspec import Struct

from ..protocol.limits import LimitPassed, Limits
from ..protocol.paths import Path
from ..protocol.values import Json
from ..protocol.weight import weight_of
from .data import lookup, overlay
from .pathmap import PathMap, path_weight
from .undo import Undo

_MATCHES_KEPT = 20_000
_MATCH_WEIGHT = 300


def private_path(digest: str) -> Path:
    """A path outside the data model: for an unbound control, a pattern's result or an answer."""
    return ("", digest)


def is_private(path: Path) -> bool:
    return path[:1] == ("",)


def overlapping_data(paths: PathMap[Any], path: Path) -> list[Path]:
    """The keys at, above and below a path. Private paths are not below the data model's root."""
    return [one for one in paths.overlapping(path) if path or not is_private(one)]


class Draft(Struct, frozen=True):
    """A value that the viewer entered."""

    value: Json
    secret: bool = False
    option_chars: int = 0
    """For a choice, its length if the longest options had been chosen."""

    @property
    def is_file(self) -> bool:
        return isinstance(self.value, dict) and "fileId" in self.value


class Match(Struct, frozen=True, array_like=True):
    """The result of a pattern on a text, with a digest in place of the text."""

    digest: str
    result: bool


class Drafts:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.values: PathMap[Draft] = PathMap()
        self.touched: PathMap[bool] = PathMap()
        """The controls whose failing checks are shown."""
        self.matches: dict[str, Match] = {}
        """The latest result of each pattern that reads a draft, by `PendingMatch.key`."""
        self.sent: dict[Path, None] = {}
        """The drafts that a press has sent to the agent, and that have not changed since."""
        self._values_weight = 0

    def __bool__(self) -> bool:
        return bool(self.values.entries or self.touched.entries)

    @property
    def weight(self) -> int:
        return self._values_weight + _MATCH_WEIGHT * (len(self.touched) + len(self.matches))

    def at(self, path: Path) -> list[Path]:
        """The drafts at, above and below a path, in the order in which they lie over the data."""
        return sorted(overlapping_data(self.values, path))

    def lay_over(self, value: Json, path: Path, drafted: list[Path]) -> Json:
        """The agent's `value` at `path`, with these drafts laid over a copy of it."""
        copies: dict[int, Json] = {}
        for place in drafted:
            draft = self.values[place].value
            if len(place) <= len(path):
                value = lookup(draft, path[len(place) :])
            else:
                value = overlay(value, place[len(path) :], draft, self._limits, copies)
        return value

    def enter(self, drafts: list[tuple[Path, Draft]], undo: Undo) -> None:
        before = self._values_weight
        for path, draft in drafts:
            self.discard([one for one in self.at(path) if len(one) >= len(path)], undo)
            undo.assign(self.values, path, draft)
            self._count(path, draft, 1, undo)
        if self._values_weight - before > max(undo.room, 0):
            raise LimitPassed(self._limits, "draft_bytes", "Too much has been entered")

    def growth_by(self, drafts: list[tuple[Path, Draft]]) -> int:
        """The weight that entering these drafts would add."""
        old = (self.values[path].value for path, _ in drafts if path in self.values)
        return sum(weight_of(draft.value) for _, draft in drafts) - sum(map(weight_of, old))

    def discard(self, paths: list[Path], undo: Undo) -> None:
        for path in paths:
            self._count(path, self.values[path], -1, undo)
            undo.remove(self.values, path)
            if path in self.sent:
                undo.remove(self.sent, path)

    def mark_sent(self, paths: list[Path]) -> None:
        self.sent |= dict.fromkeys(path for path in paths if path in self.values)

    def touch(self, paths: list[Path], touched: bool, undo: Undo) -> None:
        for path in paths:
            if touched:
                undo.assign(self.touched, path, True)
            elif path in self.touched:
                undo.remove(self.touched, path)

    def remember(self, matches: dict[str, Match]) -> list[str]:
        """Store match results. Returns the keys that changed, and any dropped to make room."""
        changed = list(matches)
        if len(self.matches) > _MATCHES_KEPT and not matches.keys() <= self.matches.keys():
            changed += self.matches
            self.matches = {}
        self.matches |= matches
        return changed

    def _count(self, path: Path, draft: Draft, sign: int, undo: Undo) -> None:
        undo.later(setattr, self, "_values_weight", self._values_weight)
        self._values_weight += sign * (weight_of(draft.value) + path_weight(path))
