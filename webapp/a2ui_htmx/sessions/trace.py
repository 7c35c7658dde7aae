"""A record of what went in and out of a session, for the studio.

Each entry notes where its surface had obscured fields, so that the studio can mask those places in
earlier messages too, and after the surface is gone.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

from ..catalog.definition import owner_of
from ..protocol.paths import Path, array_index
from ..protocol.values import Json
from ..protocol.weight import weight_of
from ..surface.controls import Field
from ..surface.state import Surface
from ..surface.tree import Tree

ANY_INDEX = "-"
LARGEST_MESSAGE_BYTES = 100_000

_ENTRIES_KEPT = 300
_WEIGHT_KEPT = 32 * 1024 * 1024
_SECRETS_KEPT = 20


class Obscured(TypedDict):
    """Where one surface has obscured values."""

    surface: str
    paths: list[Path]
    properties: list[tuple[str, str]]
    """Each a component's id and a property's name."""


class Trace:
    def __init__(self, entries: Iterable[Json] = ()) -> None:
        self.entries = deque(entries)
        self.weight = sum(map(weight_of, self.entries))

    @property
    def is_whole(self) -> bool:
        return not self.entries or self.entries[0]["number"] == 1

    def add(self, entry: Json) -> None:
        entries = self.entries
        entries.append({"number": entries[-1]["number"] + 1 if entries else 1, **entry})
        self.weight += weight_of(entries[-1])
        while len(entries) > 1 and (len(entries) > _ENTRIES_KEPT or self.weight > _WEIGHT_KEPT):
            self.weight -= weight_of(oldest := entries.popleft())
            if sent := oldest.get("sent"):
                # The agent may still repeat a secret that a press sent it.
                self.weight -= weight_of(entries[0])
                entries[0]["sent"] = [*sent, *entries[0].get("sent", ())][-_SECRETS_KEPT:]
                self.weight += weight_of(entries[0])


@dataclass(frozen=True, slots=True)
class Inspected:
    """What the studio is given of a session, still unmasked."""

    is_traced: bool
    trace: Trace
    surfaces: list[Surface]
    obscured: list[Obscured]


def obscured_in(tree: Tree) -> Obscured:
    paths = {any_row(path) for path in tree.dependencies.obscured}
    return {
        "surface": tree.surface.id,
        "paths": sorted(paths),
        "properties": sorted(set(_obscured_properties(tree))),
    }


def any_row(path: Path) -> Path:
    """The path with each index as a wildcard. Rows move, so what one hides is masked in all."""
    return tuple(key if array_index(key) is None else ANY_INDEX for key in path)


def _obscured_properties(tree: Tree) -> Iterator[tuple[str, str]]:
    for instance in tree.dependencies.obscured.members(()):
        owner = tree.surface.definitions[owner_of(instance.component_id or "")]
        for field in instance.controls:
            if not (isinstance(field, Field) and field.obscured):
                continue
            if owner.css_hook is None:
                yield owner.id, field.prop
            elif field.seed:
                # A composition passes the value on from a property of any name.
                yield from ((owner.id, k) for k, v in owner.raw.items() if v == field.seed)
