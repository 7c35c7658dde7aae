"""The errors and actions that this server sends to an agent, as they are on the wire."""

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


def timestamp(now: datetime) -> str:
    return now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
