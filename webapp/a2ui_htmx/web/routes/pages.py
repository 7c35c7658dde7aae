"""What a viewer's browser calls: the page, its stream of patches, and its form posts."""

import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ...catalog.i18n.locales import known_timezone
from ...render.themes import declarations
from ...sessions.service import Outcome
from .. import assets
from ..auth.invitations import chat_config, is_unopened, open_if_invited
from ..auth.login import MAY_VIEW, RECHECK_SECONDS, Viewer
from ..auth.origins import is_cross_site
from ..bodies import Body
from ..documents import (
    browser_language,
    is_embedded,
    notice_html,
    problem_page,
    session_page,
    unopened_page,
)
from ..form_data import is_multipart, read_form, read_pass, to_post
from ..middleware import set_owner
from ..services import base_url, services_of
from ..sse import event, event_stream, reconnect_event

_COOKIE = "a2ui-pass"
_REPLY_SECONDS = 3
_STATUS_BY_NOTICE = {
    "stale": 409,
    "agent_busy": 409,
    "session_full": 409,
    "storage_full": 409,
    "too_large": 413,
    "not_accepted": 422,
    "checks_failed": 422,
    "file_of_wrong_type": 422,
    "file_too_large": 422,
    "files_full": 422,
    "not_answered_in_time": 409,
}

router = APIRouter(include_in_schema=False, dependencies=MAY_VIEW)


@router.get("/s/{session_id}/")
@router.get("/embed/{session_id}/")
async def show_page(request: Request, session_id: str, viewer: Viewer, t: str = "") -> Response:
    services, language = services_of(request), browser_language(request)
    read = partial(services.tokens.read, session_id=session_id)
    if not (claim := read(t, "link") or read(request.cookies.get(_COOKIE), "pass")):
        return await problem_page(request, "link_expired", 401)
    services.rate_limiter.admit("viewer", session_id)
    if await is_unopened(services, session_id, claim, viewer):
        page = await unopened_page(request, session_id, await chat_config(services, viewer), claim)
        return _with_cookie(request, page, session_id, claim.origin)
    # A mail scanner that opens the link must not change the language of a page being read.
    await services.sessions.adopt_locale(session_id, language, None, unwatched=True)
    return await _page(request, session_id)


@router.get("/s/{session_id}/stream")
@router.get("/embed/{session_id}/stream")
async def stream_patches(
    request: Request,
    session_id: str,
    viewer: Viewer,
    since: int = -1,
    last_event_id: Annotated[int | None, Header()] = None,
) -> Response:
    services, headers = services_of(request), request.headers
    sessions = services.sessions
    if not (claim := services.tokens.read(headers.get("a2ui-pass"), "pass", session_id)):
        return await problem_page(request, "link_expired", 401)
    services.rate_limiter.admit("viewer", session_id)
    if "hx-request" in headers and headers.get("a2ui-scripts") != assets.version():
        # This makes the page reload. Its scripts may not know today's patches.
        raise HTTPException(404, "The page's scripts are out of date.")
    if last_event_id is None:
        await open_if_invited(services, session_id, claim, viewer)
        zone = known_timezone(headers.get("a2ui-timezone", ""))
        await sessions.adopt_locale(session_id, browser_language(request), zone, unwatched=False)
    await sessions.streams.allow_stream(session_id)
    seconds = claim.expiry - time.time()
    if services.has_login:
        seconds = min(seconds, RECHECK_SECONDS)

    async def events() -> AsyncGenerator[bytes]:
        shown = since if last_event_id is None else last_event_id
        async with aclosing(sessions.streams.patches(session_id, shown, event, seconds)) as patches:
            async for revision, patch in patches:
                shown = revision
                yield patch
                del patch
        yield reconnect_event(shown)

    stream = event_stream(events(), visible_pings=True)
    # An ordinary pass takes the invitation's place, so that a reload cannot open it a second time.
    return _with_cookie(request, stream, session_id) if claim.origin else stream


@router.post("/s/{session_id}/")
@router.post("/embed/{session_id}/")
async def take_post(request: Request, session_id: str, viewer: Viewer) -> Response:
    services, body = services_of(request), Body(request)
    sessions = services.sessions
    if is_cross_site(request, base_url(request)):
        raise HTTPException(403, "Another site may not post to this page.")
    # The pass comes from the page and never from the cookie, which a forged post would carry.
    if not (claim := services.tokens.read(await read_pass(body), "pass", session_id)):
        return await problem_page(request, "link_expired", 401)
    services.rate_limiter.admit("viewer", session_id)
    await open_if_invited(services, session_id, claim, viewer)
    config = await sessions.config(session_id)
    set_owner(request, config.tenant, session_id)
    file_bytes = await sessions.largest_upload(session_id) if is_multipart(request) else 0
    async with read_form(request, body, config.limits, file_bytes) as (form, files):
        post = await to_post(request, form, viewer)
        outcome, revision = await sessions.post(session_id, post, files)
    status = _STATUS_BY_NOTICE.get(outcome.notice, 403) if outcome.notice else 200
    if "hx-request" in request.headers:
        headers = {"A2UI-Revision": str(revision), "A2UI-Outcome": _describe(outcome)}
        if outcome.notice is None:
            return Response(status_code=204, headers=headers)
        language = await sessions.language(session_id)
        return HTMLResponse(notice_html(request, language, outcome), status, headers)
    if (outcome.action or post.command or claim.origin) and not outcome.notice:
        # With no script there is no stream, so the answer to this post has to carry the reply.
        await sessions.await_reply(session_id, revision, _REPLY_SECONDS)
    if outcome.notice is None and _COOKIE in request.cookies:
        return RedirectResponse("./#end" if post.command else "./", 303)
    return await _page(request, session_id, outcome, status)


@router.get("/embed/{session_id}/theme")
async def host_theme(request: Request, session_id: str, tokens: str) -> Response:
    """CSS for the tokens that a host page hands its widget."""
    if not services_of(request).tokens.read(request.headers.get("a2ui-pass"), "pass", session_id):
        raise HTTPException(401)
    try:
        css = declarations(msgspec.json.decode(tokens, type=dict[str, object]))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise HTTPException(422, str(error)) from error
    # Doubled, so that the host's choice also wins over a catalog's and an agent's.
    return Response(f":root:root,:root [lang].a2-surface{{{css}}}", media_type="text/css")


def _describe(outcome: Outcome) -> str:
    """An outcome as JSON, for the widget's events. It holds no value that the viewer entered."""
    return json.dumps({"name": (outcome.action or "")[:200], "code": outcome.notice})


async def _page(
    request: Request, session_id: str, outcome: Outcome | None = None, status: int = 200
) -> Response:
    services = services_of(request)
    config, tenant = await services.sessions.config_and_tenant(session_id)
    set_owner(request, tenant.name, session_id)
    draw = partial(session_page, request, tenant=tenant, outcome=outcome, status=status)
    response = await services.sessions.page(session_id, draw)
    # A preview's cookie would outlast signing out of the studio.
    return response if config.is_preview else _with_cookie(request, response, session_id)


def _with_cookie(
    request: Request, response: Response, session_id: str, origin: str = ""
) -> Response:
    services = services_of(request)
    if not is_embedded(request):
        seconds = services.settings.viewer_seconds
        response.set_cookie(
            _COOKIE,
            services.tokens.issue("pass", session_id, seconds, origin),
            max_age=seconds,
            # With no path it belongs to this session's folder, under whatever prefix that is.
            path=None,
            secure=base_url(request).startswith("https:"),
            httponly=True,
        )
    return response
