"""What the surfaces of one session share: instances by DOM id, the locale and the budgets."""

import time
from base64 import b32encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import TypeAlias

import msgspec
from msgspec import Struct

from ..catalog.locales import Locale
from ..catalog.patterns import compile_pattern
from ..protocol.limits import Limits
from ..protocol.paths import Path
from .controls import Button, Field

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


@lru_cache(maxsize=8192)
def id_stem(*route: str | int) -> str:
    """The part of a DOM id that rows share. Their indexes follow it, which compresses well."""
    return "a" + b32encode(blake2b(repr(route).encode(), digest_size=10).digest())[:12].decode()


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


class Shell(Struct, frozen=True, gc=False):
    """An instance's own HTML, cut where its children go."""

    parts: tuple[str, ...]
    slots: tuple[Slot, ...] = ()
    """The DOM ids of the children between each part and the next."""
    styles: tuple[str, ...] = ()
    """CSS rules that the HTML needs, since the page's policy forbids style attributes."""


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
    shows_typing: bool = False
    localized: bool = False
    inspects_children: bool = False


@dataclass(slots=True)
class Stage:
    limits: Limits
    salt: bytes
    locale: Locale
    instances: dict[str, Instance] = field(default_factory=dict)
    replaced: dict[str, Shell] = field(default_factory=dict)
    """The shells that pages last saw, for the instances changed or removed since."""
    html_chars: list[int] = field(default_factory=lambda: [0, 0])
    """Without typing in it, and with: a refusal that hung on a draft would give it away."""
    tile_credit: str | None = None
    enforces_limits: bool = True
    deadline: float = 0
    _regex_seconds: float = 0
    _digests: dict[int, str] = field(default_factory=dict)

    @property
    def tile_key(self) -> str:
        return self.digest("tiles")

    def begin(self, *, enforce_limits: bool) -> None:
        """Start on one change. State that was accepted once is redrawn without limits."""
        self.enforces_limits = enforce_limits
        self._regex_seconds = self.limits.regex_total_ms / 1000
        self.deadline = time.monotonic() + self.limits.draw_seconds
        self._digests.clear()

    def set_shell(self, instance: Instance, shell: Shell, shows_typing: bool = False) -> None:
        if instance.shell is not UNDRAWN:
            self.replaced.setdefault(instance.id, instance.shell)
            self.html_chars[instance.shows_typing] -= sum(map(len, instance.shell.parts))
        self.html_chars[shows_typing] += sum(map(len, shell.parts))
        instance.shell, instance.shows_typing = shell, shows_typing

    def digest(self, *facts: object) -> str:
        # Keyed, or a page would let its viewer guess the hidden values in a context.
        return blake2b(_encode_sorted(facts), digest_size=6, key=self.salt).hexdigest()

    def digest_once(self, container: object) -> str:
        """For part of a data model, which holds still during a redraw: many rows may send it."""
        if id(container) not in self._digests:
            self._digests[id(container)] = self.digest(container)
        return self._digests[id(container)]

    def matches(self, pattern: str, text: str) -> bool:
        """Raises `ValueError` for a bad pattern, and `TimeoutError`."""
        timeout = min(self._regex_seconds, self.limits.regex_ms / 1000)
        if timeout <= 0:
            raise TimeoutError
        started = time.thread_time()
        try:
            return (
                compile_pattern(pattern).search(text, timeout=timeout, concurrent=len(text) > 24)
                is not None
            )
        finally:
            self._regex_seconds -= time.thread_time() - started
