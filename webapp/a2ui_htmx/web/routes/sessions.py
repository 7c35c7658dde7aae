"""The API for host applications and agents."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field, create_model

from ...exceptions import BadSettings, NotFound
from ...sessions.service import SessionOptions
from ...tenants.models import Model
from ..auth.credentials import (
    AGENT_OF_SESSION,
    HOST_OF_SESSION,
    Caller,
    Host,
    SessionHost,
    agent_token,
)
from ..bodies import Body, MessageBody, documented, read_json
from ..responses import JsonResponse
from ..services import base_url, services_of
from ..sse import event, event_stream

_LONGEST_LINK_SECONDS = 30 * 24 * 3600
_LARGEST_ID = 2**63 - 1
_THINKING_SECONDS = 600
_LIGHT_BYTES = 256 * 1024

router = APIRouter(prefix="/api")

_ANY_MESSAGES = {
    "requestBody": {"content": {"application/json": {"schema": {"type": ["object", "array"]}}}}
}

After = Annotated[int, Query(ge=0, le=_LARGEST_ID)]


_OPTIONS: dict[str, Any] = {
    name: (kind, None) for name, kind in get_type_hints(SessionOptions, include_extras=True).items()
}
SessionBody = create_model("SessionBody", __base__=Model, **_OPTIONS)


class LinkBody(Model):
    expires_in: int | None = Field(None, gt=0, le=_LONGEST_LINK_SECONDS)


def links(
    request: Request, session_id: str, seconds: int | None = None, origin: str = ""
) -> dict[str, str]:
    services, base = services_of(request), base_url(request)
    seconds = seconds or services.settings.link_seconds
    token = services.tokens.issue("link", session_id, seconds, origin)
    return {
        "url": f"{base}/s/{session_id}/?t={token}",
        "embedUrl": f"{base}/embed/{session_id}/?t={token}",
    }


@router.post("/sessions", status_code=201, openapi_extra=documented(SessionBody))
async def open_session(request: Request, tenant: Host) -> JsonResponse:
    services, body = services_of(request), await read_json(request, SessionBody)
    options = {name: getattr(body, name) for name in body.model_fields_set}
    chat, opening = options.pop("chat", None), options.pop("opening", None)
    connected = services.agents.has_agent(tenant)
    if not connected and (chat or opening is not None):
        raise BadSettings("chat and opening need an agent, which the operator sets for the tenant")
    config = services.new_config(
        tenant, connected=connected, by_host=True, chat=connected and chat is not False, **options
    )
    session_id = await services.sessions.open(config, opening)
    token = agent_token(request, tenant, session_id)
    return JsonResponse({"id": session_id, **links(request, session_id), "agentToken": token}, 201)


@router.post("/sessions/{session_id}/messages", openapi_extra=_ANY_MESSAGES)
async def send_messages(
    request: Request,
    session_id: str,
    caller: Caller,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> JsonResponse:
    """Takes one message, an array, `{"messages": [...]}` or JSON Lines."""
    sessions, body = services_of(request).sessions, Body(request)

    async def batches(messages: MessageBody) -> AsyncGenerator[list[Any]]:
        while not messages.reader.overflowed:
            # An agent may think for minutes, but not while much of a message is waiting here.
            if (held := messages.reader.unfinished_bytes) < _LIGHT_BYTES:
                chunk = await body.next_chunk(0, _THINKING_SECONDS)
            else:
                chunk = await body.next_chunk(held)
            if batch := await (messages.feed(chunk) if chunk else messages.close()):
                await caller.require()
                yield batch
                del batch
                messages.release_applied()
            if not chunk:
                return

    with MessageBody(request, (await sessions.config(session_id)).limits) as messages:
        report = await sessions.send_batches(session_id, batches(messages), idempotency_key)
    reader = messages.reader
    return JsonResponse(
        report.as_json(), 413 if reader.overflowed else 200 if reader.read_any else 400
    )


@router.get("/sessions/{session_id}/events")
async def read_events(
    request: Request,
    session_id: str,
    caller: Caller,
    after: After = 0,
    last_event_id: Annotated[int, Header(ge=0, le=_LARGEST_ID)] = 0,
) -> Response:
    """Actions and errors, oldest first. With `Accept: text/event-stream`, they keep coming."""
    sessions, after = services_of(request).sessions, max(after, last_event_id)
    await sessions.revision(session_id)  # It raises if the session is gone.
    if "text/event-stream" not in request.headers.get("accept", ""):
        return JsonResponse(
            {"events": await sessions.streams.events(session_id, after, caller.is_host)}
        )

    async def events() -> AsyncGenerator[bytes]:
        followed = sessions.streams.follow_events(
            session_id, after, caller.is_host, caller.is_valid
        )
        async with aclosing(followed):
            async for one in followed:
                yield event(msgspec.json.encode(one), one["id"])
                del one

    await sessions.streams.allow_stream(session_id)
    return event_stream(events())


@router.post("/sessions/{session_id}/tokens")
async def make_agent_token(request: Request, session_id: str, tenant: SessionHost) -> JsonResponse:
    """A fresh token for the session's agent. It works for as long as the key that asks for it."""
    return JsonResponse({"agentToken": agent_token(request, tenant, session_id)})


@router.post(
    "/sessions/{session_id}/links", openapi_extra=documented(LinkBody), dependencies=HOST_OF_SESSION
)
async def make_links(request: Request, session_id: str) -> JsonResponse:
    return JsonResponse(links(request, session_id, (await read_json(request, LinkBody)).expires_in))


@router.get("/sessions/{session_id}")
async def read_session(request: Request, session_id: str, caller: Caller) -> JsonResponse:
    """The surfaces as the agent wrote them, without what the viewer has typed."""
    surfaces = await services_of(request).sessions.surfaces(session_id, of_connected=caller.is_host)
    return JsonResponse({"id": session_id, "surfaces": surfaces})


@router.get("/sessions/{session_id}/files/{file_id}", dependencies=AGENT_OF_SESSION)
async def download_file(request: Request, session_id: str, file_id: str) -> Response:
    """A file that the viewer uploaded, by the `fileId` in an action's context."""
    content = await services_of(request).sessions.read_file(session_id, file_id)
    if content is None:
        raise NotFound("The session has no such file.")
    headers = {"Content-Disposition": "attachment"}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.delete("/sessions/{session_id}", status_code=204, dependencies=HOST_OF_SESSION)
async def delete_session(request: Request, session_id: str) -> None:
    await services_of(request).sessions.delete(session_id)


@router.get("/audit")
async def read_audit(
    request: Request, tenant: Host, session: str | None = None, after: After = 0
) -> JsonResponse:
    """Each decision on an action, oldest first."""
    streams = services_of(request).sessions.streams
    return JsonResponse({"entries": await streams.audit(tenant.name, session, after)})
