"""The API for host applications and agents."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import AfterValidator, Field

from ...catalog.i18n.locales import known_language, known_timezone
from ...exceptions import BadSettings, NotFound
from ...sessions.config import User
from ...sessions.state import Session
from ...sessions.uploads import read_file
from ...tenants.models import Model
from ...tenants.settings import MediaHostList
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
_MOST_GLOBS = 1000

router = APIRouter(prefix="/api")

_ANY_MESSAGES = {
    "requestBody": {"content": {"application/json": {"schema": {"type": ["object", "array"]}}}}
}

Glob = Annotated[str, Field(max_length=200)]
After = Annotated[int, Query(ge=0, le=_LARGEST_ID)]


def _language(tag: str) -> str:
    if known := known_language(tag):
        return known
    raise ValueError("not a known language tag, such as en-US")


def _timezone(name: str) -> str:
    if known := known_timezone(name):
        return known
    raise ValueError("not a known IANA time zone, such as Europe/Vienna")


class UserBody(Model):
    id: str
    roles: tuple[str, ...] = ()


class SessionBody(Model):
    actions: Annotated[tuple[Glob, ...], Field(max_length=_MOST_GLOBS)] | None = None
    media_hosts: MediaHostList = ()
    user: UserBody | None = None
    locale: Annotated[str, AfterValidator(_language)] | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None
    strict: bool = False
    chat: bool | None = None
    opening: str | None = None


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
    connected = services.agents.has_agent(tenant)
    if not connected and (body.chat or body.opening is not None):
        raise BadSettings("chat and opening need an agent, which the operator sets for the tenant")
    config = services.config(
        tenant,
        actions=body.actions,
        media_hosts=body.media_hosts,
        user=User(body.user.id, body.user.roles) if body.user else None,
        language=body.locale,
        timezone=body.timezone,
        strict=body.strict,
        connected=connected,
        by_host=True,
        chat=connected and body.chat is not False,
    )
    session_id = await services.sessions.open(config, body.opening)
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

    async def batches(intake: MessageBody) -> AsyncGenerator[list[Any]]:
        while not intake.reader.overflowed:
            # An agent may think for minutes, but not while much of a message is waiting here.
            if (held := intake.reader.unfinished_bytes) < _LIGHT_BYTES:
                chunk = await body.next_chunk(0, _THINKING_SECONDS)
            else:
                chunk = await body.next_chunk(held)
            if batch := await (intake.feed(chunk) if chunk else intake.close()):
                await caller.require()
                yield batch
                del batch
                intake.release_applied()
            if not chunk:
                return

    with MessageBody(request, (await sessions.config(session_id)).limits) as intake:
        report = await sessions.send_batches(session_id, batches(intake), idempotency_key)
    reader = intake.reader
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
    await sessions.repository.read(session_id, lambda session: None)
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

    def describe(session: Session) -> JsonResponse:
        surfaces = [
            {
                "surfaceId": surface.id,
                "catalogId": surface.creation.catalog_id,
                "theme": surface.creation.theme,
                "sendDataModel": surface.creation.send_data_model,
                "components": surface.components(),
                "dataModel": surface.data,
            }
            for surface in (tree.surface for tree in session.view.trees.values())
            if caller.is_host or not surface.creation.by_connected
        ]
        return JsonResponse({"id": session_id, "surfaces": surfaces})

    return await services_of(request).sessions.repository.read(session_id, describe, slow=True)


@router.get("/sessions/{session_id}/files/{file_id}", dependencies=AGENT_OF_SESSION)
async def download_file(request: Request, session_id: str, file_id: str) -> Response:
    """A file that the viewer uploaded, by the `fileId` in an action's context."""
    content = await read_file(services_of(request).sessions.repository, session_id, file_id)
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
