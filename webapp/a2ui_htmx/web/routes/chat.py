"""The chat's `/`: it finds the visitor's session, or invites them to a new one.

An invitation stores nothing. The session is opened when its page's script or a post asks for it.
"""

import secrets

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse

from ...exceptions import NoSuchSession
from ...sessions.service import INVITED, SessionConfig
from ..auth.invitations import chat_config, invitation_for
from ..auth.login import Viewer
from ..documents import CHAT_COOKIE
from ..services import base_url, services_of
from .sessions import links

_OPENING_SECONDS = 0.2

router = APIRouter(include_in_schema=False)


@router.get("/")
async def enter(request: Request, user: Viewer, new: bool = False) -> RedirectResponse:
    services = services_of(request)
    chat = services.chat
    assert chat
    if chat.host_names and request.url.hostname not in chat.host_names:
        raise HTTPException(421, "Open this page as localhost, or set --public-url.")
    config = await chat_config(services, user)
    session_id = (
        None if new or not chat.has_message_box else await _earlier_session(request, config)
    )
    if session_id is None and chat.opens_on_visit:
        services.rate_limiter.admit("visitor", config.tenant)
        session_id = await services.sessions.open(config, chat.opening)
        # A quick agent's first answer is then part of the first paint.
        await services.sessions.await_reply(session_id, 0, _OPENING_SECONDS)
    invitation = "" if session_id else invitation_for(services, user)
    session_id = session_id or INVITED + secrets.token_hex(14)
    response = RedirectResponse(links(request, session_id, origin=invitation)["url"], 303)
    seconds = services.settings.viewer_seconds
    token = services.tokens.issue("pass", session_id, seconds)
    is_secure = base_url(request).startswith("https:")
    response.set_cookie(
        CHAT_COOKIE,
        f"{session_id}.{token}",
        seconds,
        path=None,
        secure=is_secure,
        httponly=True,
    )
    return response


async def _earlier_session(request: Request, config: SessionConfig) -> str | None:
    services = services_of(request)
    session_id, _, token = request.cookies.get(CHAT_COOKIE, "").partition(".")
    try:
        # Without one of today's grants, or for another user, it is no longer the same chat.
        if services.tokens.read(token, "pass", session_id):
            return session_id if await services.sessions.config(session_id) == config else None
    except NoSuchSession:
        return None
    return None
