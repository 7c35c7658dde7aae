"""Changes to a session's delivery queue: adding, stopping, retrying and delivering."""

from contextlib import suppress

from msgspec.structs import replace

from ..conversation.events import OutboxEvent
from ..conversation.items import NoticeItem
from ..conversation.queue import Delivery, DeliveryQueue
from ..conversation.timeline import PutItem
from ..protocol.limits import LimitPassed
from ..protocol.outgoing import ErrorMessage
from ..protocol.values import Json
from .outbox import add_event, add_to_trace
from .state import Session

_LONGEST_QUEUE = 20
# Errors go back this often for one thing that the viewer did, so two programs cannot loop.
_MOST_ERROR_TURNS = 2


def is_backed_up(session: Session) -> bool:
    """Whether so much waits for the connected agent that no more may be added."""
    is_heavy = session.deliveries_weight > session.config.limits.state_bytes // 4
    return is_heavy or len(session.deliveries.queue) >= _LONGEST_QUEUE


def post_event(
    session: Session, event: OutboxEvent, traced: Json = None, item_id: int = 0, **notes: Json
) -> None:
    """Put an event in the outbox, and in the queue if it is for the connected agent.

    `traced` is its message with secrets masked, where that differs.
    """
    add_event(session, event)
    add_to_trace(session, "out", traced or event.message or {"text": event.text}, **notes)
    if not event.for_connected:
        return
    drop_failed(session)
    state = session.deliveries
    queue = [*state.queue, Delivery(event=event, item_id=item_id)]
    session.apply(replace(state, queue=queue, failure=None))


def drop_failed(session: Session) -> None:
    """Move on from a failed delivery that it would not be safe to repeat, with a notice."""
    if session.deliveries.failure and session.deliveries.started:
        _add_notice(session, "not_answered")
        session.apply(session.deliveries.without_current())


def retry(session: Session, delivery_id: str) -> None:
    if session.deliveries.is_current(delivery_id) and session.deliveries.failure:
        session.apply(DeliveryQueue(session.deliveries.queue))


def stop(session: Session, delivery_id: str) -> None:
    if session.deliveries.is_current(delivery_id):
        _add_notice(session, "stopped")
        session.apply(session.deliveries.without_current())


def next_delivery(session: Session) -> Delivery | None:
    """The delivery that a worker is to make now, if any."""
    state = session.deliveries
    if state.is_waiting and state.started:
        # A worker died with this under way, and the agent may have acted on it.
        mark(session, state.queue[0], started=True, failure="agent_failed")
        return None
    return state.queue[0] if state.is_waiting else None


def mark(session: Session, delivery: Delivery, *, started: bool, failure: str | None) -> None:
    """Record how the current delivery stands."""
    state = session.deliveries
    if state.is_current(delivery.id):
        # The viewer did not ask for a turn of errors, so has nothing to retry.
        is_dropped = failure and delivery.event.errors
        marked = DeliveryQueue(state.queue, started, failure)
        session.apply(state.without_current() if is_dropped else marked)


def finish(session: Session, delivery: Delivery, errors: list[ErrorMessage]) -> None:
    """Take an answered delivery off the queue, and put the answer's errors in its place."""
    if not session.deliveries.is_current(delivery.id):
        return
    state = session.deliveries.without_current()
    if errors and delivery.retries < _MOST_ERROR_TURNS:
        event = OutboxEvent(None, user=delivery.event.user, for_connected=True, errors=errors)
        state.queue.insert(0, Delivery(event=event, retries=delivery.retries + 1))
    elif errors:
        _add_notice(session, "partly_shown")
    session.apply(state)


def _add_notice(session: Session, key: str) -> None:
    with suppress(LimitPassed):  # The page is full, and a notice is not worth a refusal.
        session.apply(PutItem(NoticeItem(key)))
