"""`/` for an application that is one chat: it finds the visitor's session, or invites them to one.

An invitation stores nothing. The session is opened when its page's script or a post asks for it.
"""

import secrets

from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse

from ..sessions.keeper import NoSuchSession
from ..sessions.records import Terms
from ..sessions.service import INVITED
from .api import links
from .documents import FRONT_DOOR_COOKIE
from .invitations import chat_terms, invitation_for
from .login import Viewer
from .services import FrontDoor, Services, base_url, services_of

_OPENING_SECONDS = 0.2

router = APIRouter(include_in_schema=False)


def add_front_door(app: FastAPI, door: FrontDoor) -> None:
    services: Services = app.state.services
    services.door, services.sessions.keeper.chat_grants = door, door.grants
    app.include_router(router)


@router.get("/")
async def enter(request: Request, user: Viewer, new: bool = False) -> RedirectResponse:
    services = services_of(request)
    door = services.door
    assert door
    if door.host_names and request.url.hostname not in door.host_names:
        raise HTTPException(421, "Open this page as localhost, or set --public-url.")
    terms = await chat_terms(services, user)
    session_id = None if new or not door.chat else await _earlier_session(request, terms)
    if session_id is None and door.opens_on_visit:
        services.throttle.admit("visitor", terms.tenant)
        session_id = await services.sessions.open(terms, door.opening)
        # A quick agent's first answer is then part of the first paint.
        await services.sessions.await_reply(session_id, 0, _OPENING_SECONDS)
    invitation = "" if session_id else invitation_for(services, user)
    session_id = session_id or INVITED + secrets.token_hex(14)
    response = RedirectResponse(links(request, session_id, origin=invitation)["url"], 303)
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


async def _earlier_session(request: Request, terms: Terms) -> str | None:
    services = services_of(request)
    session_id, _, token = request.cookies.get(FRONT_DOOR_COOKIE, "").partition(".")
    try:
        # Without one of today's grants, or for another user, it is no longer the same chat.
        if services.tokens.read(token, "pass", session_id):
            return session_id if await services.sessions.terms(session_id) == terms else None
    except NoSuchSession:
        return None
    return None
