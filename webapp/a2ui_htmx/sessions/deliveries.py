"""What a session owes its connected agent: a queue of deliveries, made one at a time, in order."""

import secrets

from msgspec.structs import replace

from ..protocol.limits import LimitPassed
from ..protocol.values import Json
from .outbox import add_event, add_to_trace
from .records import Deliveries, Delivery, OutboxEvent, Say
from .state import Session

_LONGEST_QUEUE = 20


def new_delivery(event: OutboxEvent, *, retries: int = 0) -> Delivery:
    return Delivery(secrets.token_hex(16), event, retries)


def is_backed_up(session: Session) -> bool:
    is_heavy = session.deliveries_weight > session.config.limits.state_bytes // 4
    return is_heavy or len(session.deliveries.queue) >= _LONGEST_QUEUE


def post_event(session: Session, event: OutboxEvent, traced: Json = None, **notes: Json) -> None:
    """Put an event in the outbox, and in the queue if it is for the connected agent.

    `traced` is its message with secrets masked, where that differs.
    """
    add_event(session, event)
    add_to_trace(session, "out", traced or event.message or {"text": event.text}, **notes)
    if not event.for_connected:
        return
    state = session.deliveries
    if state.failure and state.started:
        # The viewer has moved on from a failure that it would not be safe to repeat.
        note(session, "not_answered")
        state = Deliveries(state.queue[1:])
    session.apply(replace(state, queue=[*state.queue, new_delivery(event)], failure=None), [])


def is_current(session: Session, delivery_id: str) -> bool:
    return any(delivery.id == delivery_id for delivery in session.deliveries.queue[:1])


def retry(session: Session, delivery_id: str) -> None:
    if is_current(session, delivery_id) and session.deliveries.failure:
        session.apply(Deliveries(session.deliveries.queue), [])


def stop(session: Session, delivery_id: str) -> None:
    if is_current(session, delivery_id):
        note(session, "stopped")
        session.apply(Deliveries(session.deliveries.queue[1:]), [])


def note(session: Session, key: str) -> None:
    try:
        session.apply(Say("note", key), [])
    except LimitPassed:
        return  # The page is full, and a note is not worth a refusal.
