"""A typed client for the HTTP API."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

import httpx2
import msgspec
from msgspec import Struct
from pydantic.alias_generators import to_camel

from .conversation.events import User
from .protocol.values import Json

if TYPE_CHECKING:
    from .sessions.config import SessionOptions

T = TypeVar("T")


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status = status


class Links(Struct, rename="camel"):
    url: str
    embed_url: str


class OpenedSession(Links, rename="camel"):
    id: str
    agent_token: str


class Report(Struct):
    accepted: int
    errors: list[Json]
    warnings: list[Json]


class Event(Struct):
    id: int
    message: Json
    """An A2UI `action` or `error` message; None for what a viewer typed into a chat."""
    metadata: dict[str, Json]
    user: User | None
    text: str | None = None


class Client:
    """A client for one server. `key` is an API key or, for one session, its agent token."""

    def __init__(self, url: str, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self._http = httpx2.AsyncClient(
            base_url=f"{url.rstrip('/')}/api", headers=headers, timeout=60
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def open_session(self, **options: "Unpack[SessionOptions]") -> OpenedSession:
        body = {to_camel(name): value for name, value in options.items()}
        return await self._call("POST", "/sessions", OpenedSession, body)

    async def send(self, session_id: str, *messages: Json) -> Report:
        return await self._call("POST", f"/sessions/{session_id}/messages", Report, messages)

    async def events(self, session_id: str, after: int = 0) -> list[Event]:
        path = f"/sessions/{session_id}/events?after={after}"
        return (await self._call("GET", path, dict[str, list[Event]]))["events"]

    async def follow(self, session_id: str, after: int = 0) -> AsyncIterator[Event]:
        """Yield events as they happen. If it ends, call it again with the last id to miss none."""
        path, headers = (
            f"/sessions/{session_id}/events?after={after}",
            {"Accept": "text/event-stream"},
        )
        async with self._http.stream("GET", path, headers=headers) as response:
            await _raise_for(response)
            async for event in httpx2.EventSource(response, None):
                if event.data:
                    yield msgspec.json.decode(event.data, type=Event)

    async def surfaces(self, session_id: str) -> list[Json]:
        return list(
            (await self._call("GET", f"/sessions/{session_id}", dict[str, Any]))["surfaces"]
        )

    async def prompt(self, session_id: str) -> str:
        return str(
            (await self._call("GET", f"/sessions/{session_id}/prompt", dict[str, Any]))["prompt"]
        )

    async def links(self, session_id: str, expires_in: int | None = None) -> Links:
        return await self._call(
            "POST", f"/sessions/{session_id}/links", Links, {"expiresIn": expires_in}
        )

    async def agent_token(self, session_id: str) -> str:
        """A fresh token for the session's agent, which works for as long as this client's key."""
        answer = await self._call("POST", f"/sessions/{session_id}/tokens", dict[str, str])
        return answer["agentToken"]

    async def delete_session(self, session_id: str) -> None:
        await _raise_for(await self._http.delete(f"/sessions/{session_id}"))

    async def upload_catalog(self, upload: Json) -> str:
        """Add or replace a catalog, and return its id."""
        return str((await self._call("POST", "/catalogs", dict[str, Any], upload))["catalogId"])

    async def audit(self, after: int = 0) -> list[Json]:
        return (await self._call("GET", f"/audit?after={after}", dict[str, list[Any]]))["entries"]

    async def _call(self, method: str, path: str, kind: type[T], body: object = None) -> T:
        content = None if body is None else msgspec.json.encode(body)
        response = await self._http.request(method, path, content=content)
        await _raise_for(response)
        return msgspec.json.decode(response.content, type=kind)


async def _raise_for(response: httpx2.Response) -> None:
    if not response.is_success:
        raise ApiError(response.status_code, (await response.aread()).decode(errors="replace"))
