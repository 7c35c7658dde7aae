"""`/` for an application that is one chat: it finds the visitor's session, or opens one."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse

from ..sessions.keeper import NoSuchSession
from ..sessions.records import Terms
from ..tenants.tenant import DEFAULT_TENANT
from .api import links
from .documents import FRONT_DOOR_COOKIE
from .login import Viewer
from .services import base_url, services_of

_OPENING_SECONDS = 0.2


@dataclass(frozen=True, slots=True, kw_only=True)
class FrontDoor:
    tenant: str = DEFAULT_TENANT
    actions: tuple[str, ...] | None = None
    media_hosts: tuple[str, ...] = ()
    opening: str | None = None
    chat: bool = True
    host_names: tuple[str, ...] = ()
    """If any, the only names that it answers to. With no login, another site could otherwise
    point a name of its own at this machine and walk in."""


def front_door(door: FrontDoor) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def enter(request: Request, user: Viewer, new: bool = False) -> RedirectResponse:
        services = services_of(request)
        if door.host_names and request.url.hostname not in door.host_names:
            raise HTTPException(421, "Open this page as localhost, or set --public-url.")
        services.throttle.admit("visitor", door.tenant)
        tenant = await services.tenants.get(door.tenant)
        terms = services.terms(
            tenant,
            actions=door.actions,
            media_hosts=door.media_hosts,
            user=user,
            connected=True,
            chat=door.chat,
        )
        session_id = None if new or not door.chat else await _earlier_session(request, terms)
        if session_id is None:
            session_id = await services.sessions.open(terms, door.opening)
            # A quick agent's first answer is then part of the first paint.
            await services.sessions.await_reply(session_id, 0, _OPENING_SECONDS)
        response = RedirectResponse(links(request, session_id)["url"], 303)
        seconds = services.settings.viewer_seconds
        token = services.tokens.issue("pass", session_id, seconds)
        is_secure = base_url(request).startswith("https:")
        response.set_cookie(
            FRONT_DOOR_COOKIE,
            f"{session_id}.{token}",
            seconds,
            path=None,
            secure=is_secure,
            httponly=True,
        )
        return response

    return router


async def _earlier_session(request: Request, terms: Terms) -> str | None:
    services = services_of(request)
    session_id, _, token = request.cookies.get(FRONT_DOOR_COOKIE, "").partition(".")
    try:
        # Under other grants, or for another user, it is no longer the same chat.
        if services.tokens.is_valid(token, "pass", session_id):
            return session_id if await services.sessions.terms(session_id) == terms else None
    except NoSuchSession:
        return None
    return None
