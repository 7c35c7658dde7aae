"""What the surfaces of one session share: instances by DOM id, the locale and the budgets."""

from base64 import b32encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import chain
from time import monotonic, thread_time
from typing import TypeAlias

import msgspec
from msgspec import Struct

from ..catalog.locales import Locale
from ..catalog.matching import Matcher
from ..protocol.limits import Limits
from ..protocol.paths import Path
from ..protocol.weight import weight_of
from .controls import Button, Field

_encode_sorted = msgspec.json.Encoder(order="sorted").encode

_stems: dict[tuple[str | int, ...], str] = {}
_STEMS_KEPT = 8192
_LONGEST_KEPT_ROUTE = 500


def id_stem(*route: str | int) -> str:
    """The part of a DOM id that rows share. Their indexes follow it, which compresses well."""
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


class Shell(Struct, frozen=True, gc=False):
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


UNDRAWN = Shell(())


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
    shell: Shell = UNDRAWN
    shown: tuple[Path, ...] = ()
    """The paths that decide how it looks."""
    sent: tuple[Path, ...] = ()
    """The paths that only decide what its controls stand for."""
    controls: tuple[Field | Button, ...] = ()
    loads: tuple[str, ...] = ()
    """For each of its media in turn, the URL if its host is not listed by name, or else empty."""
    localized: bool = False
    inspects_children: bool = False
    weight: int = 0


class Shown(dict[str, Instance]):
    """The instances as the viewer sees them. Its own entries are those that drafts bear on."""

    def __init__(self, base: dict[str, Instance]) -> None:
        self._base = base

    def __missing__(self, dom_id: str) -> Instance:
        return self._base[dom_id]

    def find(self, dom_id: str) -> Instance | None:
        return self.get(dom_id) or self._base.get(dom_id)


@dataclass(slots=True)
class Stage:
    limits: Limits
    salt: bytes
    locale: Locale
    instances: dict[str, Instance] = field(default_factory=dict)
    """Drawn from the agent's data alone. All that the agent is told comes from these."""
    shown: Shown = field(init=False)
    hidden: set[str] = field(default_factory=set)
    """The ids of `instances` that a draft has taken off the page, with all inside them."""
    replaced: dict[str, Shell] = field(default_factory=dict)
    """The shells that pages last saw, for the instances changed or removed since."""
    html_chars: int = 0
    weight: int = 0
    weight_before: int = 0
    """Before this change. A page that is past its limit may change if it does not grow."""
    expected_weight: int = 0
    """While a large change is drawn, about what the page will weigh after it."""
    shown_weight: int = 0
    """Of the instances that drafts bear on."""
    tile_credit: str | None = None
    enforces_limits: bool = True
    matcher: Matcher = field(init=False)
    _started: tuple[float, float] = (0, 0)
    _digests: dict[int, str] = field(default_factory=dict)
    _weights: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shown = Shown(self.instances)
        self.matcher = Matcher(self.limits)

    @property
    def tile_key(self) -> str:
        return self.digest("tiles")

    @property
    def is_overdue(self) -> bool:
        """Whether this change has used up `draw_seconds`. Time spent paused does not count."""
        (wall, processor), most = self._started, self.limits.draw_seconds
        return monotonic() - wall > most and thread_time() - processor > most

    def begin(self, *, enforce_limits: bool) -> None:
        """Start on one change. State that was accepted once is redrawn without limits."""
        self.enforces_limits, self.weight_before = enforce_limits, self.weight
        self._started = (monotonic(), thread_time())
        self._digests.clear()
        self._weights.clear()

    def set_shell(self, instance: Instance, shell: Shell) -> None:
        """Give one of `instances` its new HTML, and note what open pages have in its place."""
        if instance.shell is not UNDRAWN:
            self.replaced.setdefault(instance.id, self.shown.get(instance.id, instance).shell)
            self.html_chars -= sum(map(len, instance.shell.parts))
        self.html_chars += sum(map(len, shell.parts))
        instance.shell = shell

    def is_on_page(self, dom_id: str) -> bool:
        while self.hidden and dom_id:
            if dom_id in self.hidden:
                return False
            dom_id = self.shown[dom_id].parent_id
        return True

    def digest(self, *facts: object) -> str:
        # Keyed, or a page would let its viewer guess the hidden values in a context.
        return blake2b(_encode_sorted(facts), digest_size=6, key=self.salt).hexdigest()

    def digest_once(self, value: object) -> str:
        """The digest of part of a data model, kept for this redraw, as many rows may send it."""
        if id(value) not in self._digests:
            self._digests[id(value)] = self.digest(value)
        return self._digests[id(value)]

    def weigh_once(self, value: object) -> int:
        """The weight of part of a data model, kept for this redraw."""
        if id(value) not in self._weights:
            self._weights[id(value)] = weight_of(value)
        return self._weights[id(value)]
