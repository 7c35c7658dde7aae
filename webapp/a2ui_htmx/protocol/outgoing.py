"""The errors, actions and calls that this server sends to an agent, as they are on the wire."""

from datetime import UTC, datetime
from typing import NotRequired, TypedDict

from msgspec import Raw


class ErrorBody(TypedDict):
    code: str
    surfaceId: str
    message: str
    path: NotRequired[str]


class ErrorMessage(TypedDict):
    version: NotRequired[str]
    error: ErrorBody


class ActionBody(TypedDict):
    name: str
    surfaceId: str
    sourceComponentId: str
    timestamp: str
    context: Raw
    userMessage: NotRequired[str]


def function_call(name: str, args: object, catalog_id: str | None = None) -> dict[str, object]:
    """A call to one of the agent's functions."""
    catalog = {} if catalog_id is None else {"catalogId": catalog_id}
    return {"@call": name, **catalog, "args": args}


def timestamp(now: datetime) -> str:
    return now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
