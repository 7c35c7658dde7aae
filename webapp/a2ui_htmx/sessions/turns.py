"""The part of the session service that a delivery worker and its agent use during a turn."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import msgspec

from ..conversation.history import History
from ..conversation.items import Item
from ..conversation.queue import Delivery
from ..conversation.timeline import AppendText, PutItem
from ..exceptions import TooMany
from ..protocol.diagnostics import Diagnostic
from ..protocol.values import Json
from ..protocol.weight import text_weight, weight_of
from ..tenants.tenant import Tenant
from . import delivery_queue
from .config import SessionConfig
from .ingest import Report, end_turn, receive
from .records import Remember
from .repository import SessionRepository
from .state import Session

T = TypeVar("T")

_MEMORY_WAIT_SECONDS = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TurnStart:
    """What a turn is given of its session."""

    session_id: str
    delivery: Delivery
    config: SessionConfig
    tenant: Tenant
    memory: dict[str, Json]


class Turns:
    def __init__(self, repository: SessionRepository) -> None:
        self._repository = repository
        self.claim = repository.store.claim
        self.unclaimed = repository.store.unclaimed

    def subscribe(self, wake: Callable[[str], None]) -> None:
        """Call `wake` with a session's id after each commit here that leaves a delivery to make."""

        def on_change(session: Session, is_own_commit: bool) -> None:
            if is_own_commit and session.deliveries.is_waiting:
                wake(session.id)

        self._repository.subscribe(on_change)

    async def next_delivery(self, session_id: str) -> Delivery | None:
        return await self._repository.transact(session_id, delivery_queue.next_delivery)

    async def until_stopped(self, session_id: str, delivery: Delivery) -> None:
        await self._repository.until(
            session_id, lambda session: not session.deliveries.is_current(delivery.id)
        )

    async def begin(self, session_id: str, delivery: Delivery) -> TurnStart:
        """Record that the agent is being called."""

        def start(session: Session) -> dict[str, Json]:
            delivery_queue.mark(session, delivery, started=True, failure=None)
            return msgspec.json.decode(session.memory, type=dict[str, Json])

        config, tenant = await self._repository.config_and_tenant(session_id)
        return TurnStart(
            session_id, delivery, config, tenant, await self._record(session_id, start)
        )

    async def mark(self, start: TurnStart, *, started: bool, failure: str | None = None) -> None:
        """Record whether the agent may have acted on a turn that failed, and what to show."""
        mark = partial(
            delivery_queue.mark, delivery=start.delivery, started=started, failure=failure
        )
        await self._record(start.session_id, mark)

    async def finish(self, start: TurnStart, report: Report) -> None:
        def finish(session: Session) -> None:
            errors = report.errors + end_turn(session, report.rebuilt).warnings
            delivery_queue.finish(session, start.delivery, errors)

        await self._record(start.session_id, finish)

    async def send(
        self, session_id: str, messages: Sequence[Json | Diagnostic], *, quiet: bool
    ) -> Report:
        apply = partial(receive, envelopes=messages, connected=True, quiet=quiet)
        return await self._repository.transact(session_id, apply)

    async def put_item(self, session_id: str, item: Item) -> int:
        """Add an item to the timeline, or update the one with its id. Returns that id."""

        def put(session: Session) -> int:
            session.apply(PutItem(item))
            return item.id or session.timeline.last_id

        return await self._repository.transact(session_id, put)

    async def append_text(self, session_id: str, item_id: int, text: str) -> int:
        """Add to a text item. Returns how many characters of Markdown that took parsing."""

        def append(session: Session) -> int:
            session.apply(AppendText(item_id, text))
            return session.view.items.markdown.parsed_chars

        return await self._repository.transact(session_id, append)

    async def load_history(self, session_id: str, history: History) -> list[Json]:
        return await self._repository.read(
            session_id, lambda session: history.messages(session.timeline), heard=True, slow=True
        )

    async def save_history(
        self, session_id: str, history: History, messages: list[Json], text_ids: list[int]
    ) -> None:
        def save(session: Session) -> None:
            if _fits(session, weight_of(messages)):
                for change in history.changes(session.timeline, messages, text_ids):
                    session.apply(change)

        await self._record(session_id, save)

    async def save_memory(self, session_id: str, memory: dict[str, Json]) -> None:
        def save(session: Session) -> None:
            encoded = msgspec.json.encode(memory)
            if encoded != session.memory and _fits(session, text_weight(encoded)):
                session.apply(Remember(encoded))

        await self._record(session_id, save)

    async def _record(self, session_id: str, work: Callable[[Session], T]) -> T:
        """Commit a turn's progress, waiting for memory: a finished turn must not look failed."""
        while True:
            try:
                return await self._repository.transact(session_id, work)
            except TooMany:
                await asyncio.sleep(_MEMORY_WAIT_SECONDS)


def _fits(session: Session, weight: int) -> bool:
    if weight > session.config.limits.state_bytes:
        logger.warning("In session %s, the agent's memory passed 'state_bytes'", session.id)
        return False
    return True
