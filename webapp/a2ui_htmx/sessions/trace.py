"""A record of what went in and out, for the studio. Passwords are masked before it is stored."""

from datetime import UTC, datetime

import msgspec

from ..protocol.values import ABSENT, Json, to_text
from ..protocol.versions import timestamp
from ..surface.data import lookup
from ..surface.reading import MASK
from .records import Traced
from .session import Session

_LARGEST_MESSAGE_BYTES = 100_000


def trace(session: Session, direction: str, message: Json, **answers: list[Json]) -> None:
    if not session.terms.traced:
        return
    encoded = msgspec.json.encode(message)
    kept = msgspec.json.decode(encoded) if len(encoded) <= _LARGEST_MESSAGE_BYTES else None
    told = masked(session, {"message": kept, **answers})
    session.apply(
        Traced({"time": timestamp(datetime.now(UTC)), "direction": direction, **told}), []
    )


def masked(session: Session, value: Json) -> Json:
    """With every password that the session now holds hidden, wherever it stands in the value."""
    secrets = set()
    for tree in session.view.trees.values():
        surface = tree.surface
        for path in tree.wiring.obscured:
            held = (lookup(surface.data, path), surface.value_at(path))
            secrets |= {to_text(one) for one in held if one is not ABSENT}
        secrets |= {to_text(draft.value) for draft in surface.drafts.values() if draft.secret}
    return _hidden(value, sorted(secrets - {""}, key=len, reverse=True)) if secrets else value


def _hidden(value: Json, secrets: list[str]) -> Json:
    if isinstance(value, dict):
        return {key: _hidden(one, secrets) for key, one in value.items()}
    if isinstance(value, list):
        return [_hidden(one, secrets) for one in value]
    if not isinstance(value, str):
        return MASK if to_text(value) in secrets else value
    for secret in secrets:
        value = value.replace(secret, MASK)
    return value
