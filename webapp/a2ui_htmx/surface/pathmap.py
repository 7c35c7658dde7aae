"""A mapping from paths that finds what lies above or below a path without a scan."""

from collections.abc import Iterable, Iterator, MutableMapping
from typing import Generic, TypeVar

from ..protocol.paths import Path

V = TypeVar("V")
M = TypeVar("M")


def path_weight(path: Path) -> int:
    """The memory that a key takes, with an entry for each of its ancestors."""
    return len(path) * (200 + 6 * len(path))


class PathMap(MutableMapping[Path, V]):
    def __init__(self, items: Iterable[tuple[Path, V]] = ()) -> None:
        self.entries: dict[Path, V] = {}
        self._branches: dict[Path, set[Path]] = {}
        self.update(items)

    def __getitem__(self, path: Path) -> V:
        return self.entries[path]

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[Path]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __setitem__(self, path: Path, value: V) -> None:
        self.entries[path] = value
        while path:
            parent = path[:-1]
            if parent in self._branches:
                self._branches[parent].add(path)
                return
            self._branches[parent] = {path}
            path = parent

    def __delitem__(self, path: Path) -> None:
        del self.entries[path]
        while path and path not in self.entries and path not in self._branches:
            parent = path[:-1]
            self._branches[parent].remove(path)
            if not self._branches[parent]:
                del self._branches[parent]
            path = parent

    def overlapping(self, path: Path) -> Iterator[Path]:
        """The keys at, above and below `path`, each before any that lies below it."""
        entries = self.entries
        if not entries:
            return
        for length in range(len(path)):
            if path[:length] in entries:
                yield path[:length]
        pending = [path]
        while pending:
            here = pending.pop()
            if here in entries:
                yield here
            pending += self._branches.get(here, ())

    def overlaps(self, path: Path) -> bool:
        return next(self.overlapping(path), None) is not None


class PathIndex(PathMap[dict[M, None]], Generic[M]):
    """Maps each path to an ordered set of members, so that no order depends on addresses."""

    def add(self, path: Path, member: M) -> None:
        if path in self.entries:
            self.entries[path][member] = None
        else:
            self[path] = {member: None}

    def discard(self, path: Path, member: M) -> None:
        members = self.entries.get(path)
        if members is not None:
            members.pop(member, None)
            if not members:
                del self[path]

    def members(self, path: Path) -> Iterator[M]:
        for key in self.overlapping(path):
            yield from self.entries[key]
