"""The server's records of a page's fields and buttons.

The browser names a control by its digest: a keyed hash of what it stood for when it was drawn.
Once that changes, the old digest names nothing, so a stale post cannot land on other data.
"""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct

from ..catalog.expressions import EventAction
from ..protocol.paths import Path
from ..protocol.values import Json
from .inputs import Input


class PendingCall(Struct):
    """A call to one of the agent's functions, which some value on the page waits for."""

    id: str
    serial: int
    component_id: str
    name: str
    call: bytes
    """The name, catalog and arguments, as JSON."""


class PendingMatch(Struct):
    """A pattern that has yet to be run on a draft."""

    key: str
    digest: str
    pattern: str
    text: str
    source: int
    """Equal for rows that match the same data. Unlike the text, it reveals nothing of a draft."""


Pending: TypeAlias = PendingCall | PendingMatch


class Field(Struct):
    digest: str
    prop: str
    """The name of the property that it edits."""
    path: Path
    input: Input
    seed: Json
    """The value that the agent gave it."""
    obscured: bool
    failing: bool = False
    pending: Sequence[Pending] = ()


class Button(Struct):
    digest: str
    component_id: str = ""
    scope: Path = ()
    event: EventAction | None = None
    """None for a link whose checks fail: pressing it only reveals them."""
    sends: Sequence[Path] = ()
    checks: list[Path] | None = None
    """The paths that its checks read; None if it has no checks."""
    failing: bool = False
    primary: bool = False
    opens_dialog: bool = False
    pending: Sequence[Pending] = ()
    sets: tuple[Path, str] | None = None
    """For a button that only sets a value in its own component: the path, and the value."""
    sets_state: bool = False
    """Whether that path holds the component's view state, rather than an input's value."""
