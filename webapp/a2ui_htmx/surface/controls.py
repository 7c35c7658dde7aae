"""The things on a page that a viewer can work, as the server remembers them.

The browser names a control by its digest: a keyed hash of what it stood for when it was drawn.
Once that changes, the old digest names nothing, so a stale post cannot land on other data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..catalog.expressions import Event
from ..protocol.paths import Path
from ..protocol.values import Json
from .inputs import Input


@dataclass(slots=True)
class Question:
    """A call to one of the agent's functions, which some value on the page waits for."""

    id: str
    serial: int
    component_id: str
    call: Json
    holds_typing: bool


@dataclass(slots=True)
class Field:
    digest: str
    path: Path
    input: Input
    seed: Json
    obscured: bool
    failing: bool = False
    questions: Sequence[Question] = ()


@dataclass(slots=True)
class Button:
    digest: str
    component_id: str
    scope: Path
    event: Event | None
    """None for a link whose checks fail: pressing it only reveals them."""
    sends: list[Path]
    checks: list[Path] | None
    """The paths that its checks read; None if it has no checks."""
    failing: bool
    primary: bool
    opens_dialog: bool
    questions: Sequence[Question] = ()
    sets: tuple[Path, str] | None = None
    """For a button that only changes what its component shows: the place, and the new value."""
