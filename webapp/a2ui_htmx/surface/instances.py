"""An instance is a component at one place in the page, with its DOM id and its HTML."""

from base64 import b32encode
from collections.abc import Iterator
from hashlib import blake2b
from itertools import chain
from typing import TypeAlias

from msgspec import Struct

from ..protocol.paths import Path
from .controls import Button, Field

INSTANCE_WEIGHT = 500
"""The memory that an instance takes apart from its HTML, controls and paths."""

_stems: dict[tuple[str | int, ...], str] = {}
_STEMS_KEPT = 8192
_LONGEST_KEPT_ROUTE = 500


def id_stem(*route: str | int) -> str:
    """Hash a route into the part of a DOM id that rows share. Row indexes are added after it."""
    if (stem := _stems.get(route)) is None:
        text = repr(route).encode()
        stem = "a" + b32encode(blake2b(text, digest_size=10).digest())[:12].decode()
        if len(_stems) >= _STEMS_KEPT:
            _stems.clear()
        # Unlike `lru_cache`, this keeps no huge id alive after its session.
        if len(text) <= _LONGEST_KEPT_ROUTE:
            _stems[route] = stem
    return stem


class RowIds(Struct, frozen=True, gc=False):
    """The DOM ids of a template's rows, which cost nothing to remember however many they are."""

    prefix: str
    count: int

    def __iter__(self) -> Iterator[str]:
        return iter(self.between(0, self.count))

    def between(self, start: int, stop: int) -> list[str]:
        return [f"{self.prefix}{index}" for index in range(start, stop)]


Slot: TypeAlias = tuple[str, ...] | RowIds


def named_children(slots: tuple[Slot, ...]) -> set[str]:
    return {dom_id for slot in slots if isinstance(slot, tuple) for dom_id in slot}


def html_weight(parts: tuple[str, ...]) -> int:
    """The memory of these pieces of HTML, and of the two copies that it takes to send them."""
    weight = 0
    for part in parts:
        # An event stream starts each line with "data: ".
        weight += part.__sizeof__() + 2 * (len(part.encode()) + 6 * part.count("\n"))
    return weight


class Fragment(Struct, frozen=True, gc=False):
    """An instance's own HTML, cut where its children go."""

    parts: tuple[str, ...]
    slots: tuple[Slot, ...] = ()
    """The DOM ids of the children between each part and the next."""
    styles: tuple[str, ...] = ()
    """CSS rules that the HTML needs, since the page's policy forbids style attributes."""
    shows_draft: bool = False
    """Whether a draft went into it, other than as the value of its own field."""

    def children(self) -> Iterator[str]:
        return chain.from_iterable(self.slots)


UNDRAWN = Fragment(())


class Instance(Struct, eq=False, gc=False):
    """A component at one place in the page."""

    id: str
    stem: str
    component_id: str | None
    """None for the frame around a surface."""
    scope: Path
    within: str
    """What an ancestor said its children are, such as "label"."""
    parent_id: str
    depth: int
    is_row: bool = False
    fragment: Fragment = UNDRAWN
    shown: tuple[Path, ...] = ()
    """The paths that decide how it looks."""
    sent: tuple[Path, ...] = ()
    """The paths that only decide what its controls stand for."""
    controls: tuple[Field | Button, ...] = ()
    loads: tuple[str, ...] = ()
    """For each of its media in order, the URL if its host is not listed by name, or else ""."""
    localized: bool = False
    inspects_children: bool = False
    weight: int = 0


class Shown(dict[str, Instance]):
    """The instances as the viewer sees them: the draft layer's, falling back to the tree's."""

    def __init__(self, base: dict[str, Instance]) -> None:
        self._base = base

    def __missing__(self, dom_id: str) -> Instance:
        return self._base[dom_id]

    def find(self, dom_id: str) -> Instance | None:
        return self.get(dom_id) or self._base.get(dom_id)
