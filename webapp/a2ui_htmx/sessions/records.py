"""The stored format of a session: a snapshot, and a journal of the changes since.

A field may be added here with a default. Any other change needs one of `stores/migrations`.
"""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct, field

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..conversation.events import User
from ..conversation.items import Item
from ..conversation.queue import DeliveryQueue
from ..conversation.timeline import TimelineChange
from ..protocol.messages import CreateSurface, Message, Together, UpdateComponents
from ..protocol.outgoing import ErrorMessage
from ..protocol.paths import Path
from ..protocol.values import Json
from ..stores.base import FORMAT_VERSION
from ..surface.drafts import Draft, Match
from ..surface.state import SurfaceRecord
from .compaction import JournalSize
from .config import SessionConfig

C = TypeVar("C")


class Edit(Struct, tag="edit"):
    """The viewer entered values."""

    surface_id: str
    drafts: list[tuple[Path, Draft]]


class Touch(Struct, tag="touch"):
    """The failing checks of these controls are to be shown, or no longer."""

    surface_id: str
    paths: list[Path]
    touched: bool = True


class SetState(Struct, tag="state"):
    """A component's own button changed its view state, such as a table's page."""

    surface_id: str
    path: Path
    value: str


class Matched(Struct, tag="matched"):
    """The results of patterns that a viewer's post ran on drafts."""

    surface_id: str
    matches: dict[str, Match]


class Sent(Struct, tag="sent"):
    """A press or a chat message carried these drafts to the agent."""

    surface_id: str
    paths: list[Path]


class Asked(Struct, tag="asked"):
    """A call to one of the agent's functions was decided on."""

    surface_id: str
    call_id: str
    forgotten: list[str] = []
    """Answers that nothing shows any more, which make room for it."""


class Remember(Struct, tag="remember"):
    """The connected agent's `turn.memory`, as JSON."""

    memory: bytes


class Counted(Struct, tag="counted"):
    """Bytes were added to the session's events or audit entries."""

    size: int


class Pressed(Struct, tag="pressed"):
    """A press was acted on. Remembering its token makes a retried post harmless."""

    token: str


class Traced(Struct, tag="traced"):
    entry: Json


class Receipt(Struct, tag="receipt"):
    """What became of the first `count` messages sent under an idempotency key."""

    key: str
    count: int = 0
    digest: bytes = b""
    accepted: int = 0
    errors: list[ErrorMessage] = []
    warnings: list[ErrorMessage] = []


class Localize(Struct, tag="localize"):
    language: str
    timezone: str


class GrantMedia(Struct, tag="media"):
    """The tenant's media hosts and agent, and which of the session's own hosts no longer count."""

    hosts: tuple[str, ...]
    agent_origins: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()


DraftChange: TypeAlias = Edit | Touch | Matched | Sent
SurfaceChange: TypeAlias = Message | DraftChange | SetState | Asked
ConversationChange: TypeAlias = TimelineChange | DeliveryQueue | Remember
Bookkeeping: TypeAlias = Counted | Pressed | Receipt | Traced
Change: TypeAlias = SurfaceChange | ConversationChange | Bookkeeping | Localize | GrantMedia


class JournalEntry(Struct, Generic[C], array_like=True):
    """The changes of one commit."""

    format: int
    changes: list[C]


class Snapshot(Struct, kw_only=True):
    format: int = FORMAT_VERSION
    config: SessionConfig = field(name="terms")
    salt: bytes
    locale: tuple[str, str] = (DEFAULT_LANGUAGE, DEFAULT_TIMEZONE)
    media: GrantMedia = field(default_factory=lambda: GrantMedia(()))
    surfaces: list[SurfaceRecord] = []
    items: list[Item] = []
    last_serial: int = 0
    deliveries: DeliveryQueue = field(default_factory=DeliveryQueue)
    memory: bytes = b"{}"
    presses: list[str] = []
    receipts: list[Receipt] = []
    trace: list[Json] = []
    events_bytes: int = 0
    journal: JournalSize = field(default_factory=JournalSize)


class AuditEntry(Struct, rename="camel"):
    """A decision on an action. It holds no context, so nothing that a viewer entered."""

    time: str
    session_id: str
    user: User | None
    surface_id: str
    component_id: str
    action: str
    allowed: bool
    rule: str


def catalog_versions_named(records: Iterable[Change | SurfaceRecord]) -> Iterator[str]:
    """The versions of the catalogs that it takes to draw these."""
    for record in records:
        if isinstance(record, Together):
            yield from catalog_versions_named(record.messages)
        elif isinstance(record, CreateSurface):
            yield record.catalog_version
        elif isinstance(record, UpdateComponents):
            yield from record.catalog_versions.values()
        elif isinstance(record, SurfaceRecord):
            yield from (record.creation.catalog_version, *record.catalog_versions.values())
