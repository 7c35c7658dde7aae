"""The stored format: a session is its terms, a snapshot, and a journal of changes since.

Whatever a release stored must open in every later one, so fields may be added here, with a
default, but not renamed or removed.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from msgspec import Struct, field

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE
from ..protocol.messages import CreateSurface, Message, Together, UpdateComponents
from ..protocol.outgoing import ErrorMessage
from ..protocol.paths import Path
from ..protocol.values import Json
from ..render.items import Remark
from ..surface.drafts import Draft, Match
from ..surface.state import SurfaceRecord
from .compaction import JournalSize
from .config import GrantMedia, SessionConfig, User


class OutboxEvent(Struct):
    """An entry of the outbox, less the id that the store gives it."""

    message: Json
    metadata: Json = {}
    user: User | None = None
    text: str | None = None
    """What the viewer typed into the chat."""
    for_connected: bool = False
    errors: list[ErrorMessage] = []


class Delivery(Struct):
    id: str
    event: OutboxEvent
    retries: int = 0
    """How many turns of errors have led to this one."""


class Deliveries(Struct, tag="deliveries"):
    """The queue for the connected agent, and how the first of it stands."""

    queue: list[Delivery] = []
    started: bool = False
    """Whether the agent may already have acted on it."""
    failure: str | None = None

    @property
    def is_waiting(self) -> bool:
        return bool(self.queue) and self.failure is None


class Say(Struct, tag="say"):
    speaker: Literal["viewer", "agent", "note"]
    text: str
    continues: bool = False


class Remember(Struct, tag="remember"):
    memory: bytes


class Edit(Struct, tag="edit"):
    surface_id: str
    drafts: list[tuple[Path, Draft]]


class Touch(Struct, tag="touch"):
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


class Counted(Struct, tag="counted"):
    """Bytes were added to the session's events or audit entries."""

    size: int


class Pressed(Struct, tag="pressed"):
    """A press was acted on. Remembering its token makes a retried post harmless."""

    token: str


class Asked(Struct, tag="asked"):
    """A call to one of the agent's functions was decided on."""

    surface_id: str
    call_id: str
    forgotten: list[str] = []
    """Answers that nothing shows any more, which make room for it."""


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


Change: TypeAlias = (
    Message
    | Edit
    | Touch
    | SetState
    | Matched
    | Sent
    | Counted
    | Pressed
    | Localize
    | GrantMedia
    | Deliveries
    | Say
    | Remember
    | Receipt
    | Asked
    | Traced
)


class Snapshot(Struct):
    config: SessionConfig = field(name="terms")
    salt: bytes
    locale: tuple[str, str] = (DEFAULT_LANGUAGE, DEFAULT_TIMEZONE)
    last_serial: int = 0
    surfaces: list[SurfaceRecord] = []
    presses: list[str] = []
    tenant_media_hosts: tuple[str, ...] = ()
    remarks: list[Remark] = []
    deliveries: Deliveries = field(default_factory=Deliveries)
    memory: bytes = b"{}"
    receipts: list[Receipt] = []
    trace: list[Json] = []
    agent_origins: tuple[str, ...] = ()
    withdrawn_media_hosts: tuple[str, ...] = ()
    events_bytes: int = 0
    journal: JournalSize = field(default_factory=JournalSize)


class AuditEntry(Struct, rename="camel"):
    """Holds no context, so nothing that a viewer entered."""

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
