"""What a partial is told about a field or an action that it has declared."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from ..protocol.paths import Path, to_pointer
from ..protocol.values import Json, to_text
from ..surface.inputs import (
    Input,
)


@dataclass
class DrawnField:
    id: str
    name: str
    texts: list[str]
    input: Input
    path: Path
    secret: bool
    held: bool
    """Whether the server has a value, which a secret field does not show."""
    drafted: bool
    live: bool
    """Whether something on the page follows the typing."""
    checked: bool
    resets: int
    touched: bool
    failures: list[str]
    advice: list[str]
    low: str = ""
    high: str = ""
    is_state: bool = False

    @property
    def pointer(self) -> str:
        return to_pointer(self.path)

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else ""

    @cached_property
    def has(self) -> Callable[[Json], bool]:
        """Whether an option is chosen."""
        chosen = frozenset(self.texts)
        return lambda option: to_text(option) in chosen

    @property
    def drawn(self) -> str:
        return msgspec.json.encode(self.texts).decode()

    @property
    def errors(self) -> list[str]:
        return self.failures if self.touched else []


@dataclass(slots=True)
class DrawnAction:
    """With an `href` it is a link; with a `digest`, a button; with neither, it does nothing."""

    id: str
    digest: str = ""
    href: str = ""
    blocked: bool = False
    errors: list[str] = field(default_factory=list)
    submits: str = ""
    """The pointers, as JSON, of the fields in which Enter may press it."""
    advice: list[str] = field(default_factory=list)
