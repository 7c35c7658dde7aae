"""Adds to a session's events, audit trail and trace, each within its limit."""

from datetime import UTC, datetime

import msgspec

from ..conversation.events import OutboxEvent
from ..protocol.limits import LimitPassed
from ..protocol.outgoing import timestamp
from ..protocol.values import Json
from .records import AuditEntry, Counted, Traced
from .state import Session
from .trace import LARGEST_MESSAGE_BYTES

# More than an event's envelope and its audit entry take, apart from the user.
_ENVELOPE_BYTES = 4096


def require_room(session: Session, size: int = 0) -> None:
    """Raise `LimitPassed` unless an event with `size` bytes of content can be stored."""
    session.storage.require()
    limits = session.config.limits
    if session.events_bytes + size + _ENVELOPE_BYTES > limits.events_bytes:
        raise LimitPassed(limits, "events_bytes", "The session has stored too many events")


def add_event(session: Session, event: OutboxEvent) -> None:
    session.uncommitted.events.append(_counted(session, event))


def add_audit_entry(session: Session, entry: AuditEntry) -> None:
    session.uncommitted.audit.append(_counted(session, entry))


def add_to_trace(session: Session, direction: str, message: Json, **notes: Json) -> None:
    if session.config.traced and not session.storage.is_full:
        encoded = msgspec.json.encode(message)
        kept = msgspec.Raw(encoded) if len(encoded) <= LARGEST_MESSAGE_BYTES else None
        entry = {"time": timestamp(datetime.now(UTC)), "direction": direction, "message": kept}
        session.apply(Traced(entry | notes))


def _counted(session: Session, record: OutboxEvent | AuditEntry) -> bytes:
    encoded = msgspec.json.encode(record)
    session.uncommitted.outbox_bytes += len(encoded)
    session.apply(Counted(len(encoded)))
    return encoded
