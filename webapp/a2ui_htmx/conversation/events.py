"""What a session tells its agent: a press, a typed message, a call or an error. It is stored."""

from dataclasses import dataclass

from msgspec import Struct

from ..protocol.outgoing import ErrorMessage
from ..protocol.values import Json


@dataclass(frozen=True, slots=True)
class User:
    id: str
    roles: tuple[str, ...] = ()


class OutboxEvent(Struct):
    """An event before the store has given it an id."""

    message: Json
    """An A2UI message, or None for `text` or `errors`."""
    metadata: Json = {}
    user: User | None = None
    text: str | None = None
    """What the viewer typed into the chat."""
    for_connected: bool = False
    """Whether it is for the agent that this server calls, and not one that calls the API."""
    errors: list[ErrorMessage] = []
