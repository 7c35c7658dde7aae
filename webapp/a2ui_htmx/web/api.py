"""The API for host applications and agents."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import AfterValidator, Field
from sse_starlette import ServerSentEvent

from ..catalog.locales import known_language, known_timezone
from ..protocol.reader import MessageReader
from ..sessions.files import read_file
from ..sessions.records import User
from ..sessions.session import Session
from ..tenants.models import BadSettings, Model, NotFound
from ..tenants.settings import MediaHostList
from .bodies import Json, documented, read_json
from .credentials import AGENT_OF_SESSION, HOST_OF_SESSION, Caller, Host
from .services import base_url, services_of
from .streams import event, event_stream

_LONGEST_LINK_SECONDS = 30 * 24 * 3600
_LARGEST_ID = 2**63 - 1

router = APIRouter(prefix="/api")

_ANY_MESSAGES = {
    "requestBody": {"content": {"application/json": {"schema": {"type": ["object", "array"]}}}}
}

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
    actions: tuple[str, ...] | None = None
    media_hosts: MediaHostList = ()
    user: UserBody | None = None
    locale: Annotated[str, AfterValidator(_language)] | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None
    strict: bool = False
    chat: bool | None = None
    opening: str | None = None


class LinkBody(Model):
    expires_in: int | None = Field(None, gt=0, le=_LONGEST_LINK_SECONDS)


def links(request: Request, session_id: str, seconds: int | None = None) -> dict[str, str]:
    services, base = services_of(request), base_url(request)
    token = services.tokens.issue("link", session_id, seconds or services.settings.link_seconds)
    return {
        "url": f"{base}/s/{session_id}/?t={token}",
        "embedUrl": f"{base}/embed/{session_id}/?t={token}",
    }


@router.post("/sessions", status_code=201, openapi_extra=documented(SessionBody))
async def open_session(request: Request, tenant: Host) -> Json:
    services, body = services_of(request), await read_json(request, SessionBody)
    connected = services.roster.has_agent(tenant)
    if not connected and (body.chat or body.opening is not None):
        raise BadSettings("chat and opening need an agent, which the operator sets for the tenant")
    terms = services.terms(
        tenant,
        actions=body.actions,
        media_hosts=body.media_hosts,
        user=User(body.user.id, body.user.roles) if body.user else None,
        language=body.locale,
        timezone=body.timezone,
        strict=body.strict,
        connected=connected,
        chat=connected and body.chat is not False,
    )
    session_id = await services.sessions.open(terms, body.opening)
    token = services.tokens.issue("agent", session_id)
    return Json({"id": session_id, **links(request, session_id), "agentToken": token}, 201)


@router.post(
    "/sessions/{session_id}/messages", dependencies=AGENT_OF_SESSION, openapi_extra=_ANY_MESSAGES
)
async def send_messages(
    request: Request,
    session_id: str,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Json:
    """Takes one message, an array, `{"messages": [...]}` or JSON Lines."""
    sessions = services_of(request).sessions
    reader = MessageReader((await sessions.terms(session_id)).limits)

    async def batches() -> AsyncGenerator[list[Any]]:
        async for chunk in request.stream():
            if batch := list(reader.feed(chunk)):
                yield batch
            if reader.overflowed:
                return
        if batch := list(reader.close()):
            yield batch

    report = await sessions.send_batches(session_id, batches(), idempotency_key)
    return Json(report.as_json(), 413 if reader.overflowed else 200 if reader.read_any else 400)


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
    await sessions.keeper.read(session_id, lambda session: None)
    if "text/event-stream" not in request.headers.get("accept", ""):
        return Json({"events": await sessions.events(session_id, after, caller == "host")})

    async def events() -> AsyncGenerator[ServerSentEvent]:
        async with aclosing(
            sessions.follow_events(session_id, after, caller == "host")
        ) as followed:
            async for one in followed:
                yield event(msgspec.json.encode(one).decode(), one["id"])

    await sessions.allow_stream(session_id)
    return event_stream(events())


@router.post(
    "/sessions/{session_id}/links", openapi_extra=documented(LinkBody), dependencies=HOST_OF_SESSION
)
async def make_links(request: Request, session_id: str) -> Json:
    return Json(links(request, session_id, (await read_json(request, LinkBody)).expires_in))


@router.get("/sessions/{session_id}")
async def read_session(request: Request, session_id: str, caller: Caller) -> Json:
    """The surfaces as the agent wrote them, without what the viewer has typed."""

    def describe(session: Session) -> Json:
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
            if caller == "host" or not surface.creation.by_connected
        ]
        return Json({"id": session_id, "surfaces": surfaces})

    return await services_of(request).sessions.keeper.read(session_id, describe, slow=True)


@router.get("/sessions/{session_id}/files/{file_id}", dependencies=AGENT_OF_SESSION)
async def download_file(request: Request, session_id: str, file_id: str) -> Response:
    """A file that the viewer uploaded, by the `fileId` in an action's context."""
    content = await read_file(services_of(request).sessions.keeper, session_id, file_id)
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
) -> Json:
    """Each decision on an action, oldest first."""
    return Json({"entries": await services_of(request).sessions.audit(tenant.name, session, after)})
