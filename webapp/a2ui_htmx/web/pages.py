"""What a viewer's browser calls: the page, its stream of patches, and its form posts."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from sse_starlette import ServerSentEvent

from ..catalog.locales import known_timezone
from ..render.theme import declarations
from ..sessions.posts import Outcome
from .documents import browser_language, is_embedded, notice_html, problem_page, session_page
from .form_data import first, read_form, to_post
from .headers import is_cross_site
from .login import ITS_OWN_USER, Viewer
from .services import base_url, services_of
from .streams import event, event_stream

_COOKIE = "a2ui-pass"
_REPLY_SECONDS = 3
_STATUS_BY_NOTICE = {
    "stale": 409,
    "agent_busy": 409,
    "too_large": 413,
    "not_accepted": 422,
    "checks_failed": 422,
    "file_of_wrong_type": 422,
    "file_too_large": 422,
    "files_full": 422,
    "not_answered_in_time": 409,
}

router = APIRouter(include_in_schema=False, dependencies=ITS_OWN_USER)


@router.get("/s/{session_id}/")
@router.get("/embed/{session_id}/")
async def show_page(request: Request, session_id: str, t: str = "") -> Response:
    services = services_of(request)
    if not (
        services.tokens.is_valid(t, "link", session_id)
        or services.tokens.is_valid(request.cookies.get(_COOKIE), "pass", session_id)
    ):
        return await problem_page(request, "link_expired", 401)
    services.throttle.admit("viewer", session_id)
    # A mail scanner that opens the link must not change the language of a page being read.
    language = browser_language(request)
    await services.sessions.adopt_locale(session_id, language, None, unwatched=True)
    return await _page(request, session_id)


@router.get("/s/{session_id}/stream")
@router.get("/embed/{session_id}/stream")
async def stream_patches(
    request: Request,
    session_id: str,
    since: int = -1,
    last_event_id: Annotated[int | None, Header()] = None,
) -> Response:
    services, headers = services_of(request), request.headers
    if not services.tokens.is_valid(headers.get("a2ui-pass"), "pass", session_id):
        return await problem_page(request, "link_expired", 401)
    services.throttle.admit("viewer", session_id)
    await services.sessions.allow_stream(session_id)
    language, zone = browser_language(request), known_timezone(headers.get("a2ui-timezone", ""))
    await services.sessions.adopt_locale(session_id, language, zone, unwatched=False)

    async def events() -> AsyncGenerator[ServerSentEvent]:
        shown = since if last_event_id is None else last_event_id
        async with aclosing(services.sessions.patches(session_id, shown)) as patches:
            async for revision, patch in patches:
                if not services.tokens.is_valid(headers["a2ui-pass"], "pass", session_id):
                    return
                yield event(patch, revision)

    return event_stream(events(), visible_pings=True)


@router.post("/s/{session_id}/")
@router.post("/embed/{session_id}/")
async def take_post(request: Request, session_id: str, viewer: Viewer) -> Response:
    services = services_of(request)
    if is_cross_site(request, base_url(request)):
        raise HTTPException(403, "Another site may not post to this page.")
    form, files = await read_form(request, services.settings.limits)
    # The pass comes from the page and never from the cookie, which a forged post would carry.
    if not services.tokens.is_valid(first(form, "pass"), "pass", session_id):
        return await problem_page(request, "link_expired", 401)
    services.throttle.admit("viewer", session_id)
    post = to_post(form, viewer)
    outcome, revision = await services.sessions.post(session_id, post, files)
    status = _STATUS_BY_NOTICE.get(outcome.notice, 403) if outcome.notice else 200
    if "hx-request" in request.headers:
        headers = {"A2UI-Revision": str(revision), "A2UI-Outcome": _describe(outcome)}
        if outcome.notice is None:
            return Response(status_code=204, headers=headers)
        keeper = services.sessions.keeper
        language = await keeper.read(session_id, lambda session: session.view.stage.locale.language)
        return HTMLResponse(notice_html(request, language, outcome), status, headers)
    if (outcome.action or post.command) and not outcome.notice:
        # With no script there is no stream, so the answer to this post has to carry the reply.
        await services.sessions.await_reply(session_id, revision, _REPLY_SECONDS)
    if outcome.notice is None and _COOKIE in request.cookies:
        return RedirectResponse("./", 303)
    return await _page(request, session_id, outcome, status)


@router.get("/embed/{session_id}/theme")
async def host_theme(request: Request, session_id: str, tokens: str) -> Response:
    """CSS for the tokens that a host page hands its widget."""
    if not services_of(request).tokens.is_valid(
        request.headers.get("a2ui-pass"), "pass", session_id
    ):
        raise HTTPException(401)
    try:
        css = declarations(msgspec.json.decode(tokens, type=dict[str, object]))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise HTTPException(422, str(error)) from error
    # Doubled, so that the host's choice also wins over a catalog's and an agent's.
    return Response(f":root:root,:root [lang].a2-surface{{{css}}}", media_type="text/css")


def _describe(outcome: Outcome) -> str:
    """For the widget's events. It holds no value that the viewer entered."""
    return json.dumps({"name": (outcome.action or "")[:200], "code": outcome.notice})


async def _page(
    request: Request, session_id: str, outcome: Outcome | None = None, status: int = 200
) -> Response:
    services = services_of(request)
    _, tenant = await services.sessions.standing(session_id)
    draw = partial(session_page, request, tenant=tenant, outcome=outcome, status=status)
    response = await services.sessions.keeper.read(session_id, draw, heard=True, slow=True)
    if not is_embedded(request):
        seconds = services.settings.viewer_seconds
        response.set_cookie(
            _COOKIE,
            services.tokens.issue("pass", session_id, seconds),
            max_age=seconds,
            # With no path it belongs to this session's folder, under whatever prefix that is.
            path=None,
            secure=base_url(request).startswith("https:"),
            httponly=True,
        )
    return response
