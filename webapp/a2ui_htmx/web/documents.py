"""Whole HTML documents: a session's page, and the page that says why there is none."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from babel import Locale
from fastapi import Request, Response
from markupsafe import Markup

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE, known_language
from ..exceptions import NotFound, StoreUnavailable
from ..render.partials import templates
from ..render.styles import built_in_css, page_policy
from ..render.unlisted_media import defer_unlisted
from ..sessions.config import SessionConfig
from ..sessions.outcomes import Outcome
from ..sessions.state import Session
from ..tenants.tenant import Tenant
from . import assets
from .auth.tokens import Claim
from .responses import compress, encoding_for
from .services import services_of

CHAT_COOKIE = "a2ui-chat"

_SURFACES = "<!--surfaces-->"


def is_embedded(request: Request) -> bool:
    return bool(request.scope["route"].path.startswith("/embed/"))


def browser_language(request: Request) -> str | None:
    """Browsers list languages in order of preference, so the weights add nothing."""
    entries = request.headers.get("accept-language", "").split(",")[:10]
    known = (known_language(entry.partition(";")[0].strip()[:35]) for entry in entries)
    return next(filter(None, known), None)


def notice_html(request: Request, language: str, outcome: Outcome) -> Markup:
    say = partial(services_of(request).strings.say, language)
    text = say(outcome.notice or "", action=(outcome.action or "")[:80], limit=outcome.limit or "")
    return Markup(templates().get_template("notice.html").render(text=text, say=say))


def session_page(
    request: Request,
    session: Session,
    *,
    tenant: Tenant,
    outcome: Outcome | None = None,
    status: int = 200,
    invitation: str = "",
) -> Response:
    services, view = services_of(request), session.view
    rendering, locale = view.render(), view.context.locale
    css = built_in_css(chat=session.config.connected) + tenant.css + rendering.css
    embedded = is_embedded(request)
    framers = tenant.settings.embed_origins if embedded else ()
    if session.config.is_preview:
        framers = ("'self'",)
    seconds = services.settings.viewer_seconds
    viewer_pass = services.tokens.issue("pass", session.id, seconds, invitation)
    html = (
        templates()
        .get_template("page.html")
        .render(
            language=locale.language,
            direction=locale.cldr.text_direction,
            say=partial(services.strings.say, locale.language),
            css=Markup(css),
            scripts=f"../../static/{assets.version()}",
            surfaces=Markup(_SURFACES),
            has_files=b'type="file"' in rendering.encoded,
            has_unlisted_media=view.media_hosts.has_unnamed,
            shows_unsent=view.shows_unsent,
            has_login=services.has_login,
            is_unopened=bool(invitation),
            revision=view.revision,
            viewer_pass=viewer_pass,
            once=secrets.token_urlsafe(12),
            embedded=embedded,
            framers=framers,
            config=session.config,
            has_chat_route=not embedded and CHAT_COOKIE in request.cookies,
            opened_by_link="t" in request.query_params and not embedded,
            stale_notice=notice_html(request, locale.language, Outcome("stale")),
            notice=outcome and outcome.notice and notice_html(request, locale.language, outcome),
        )
    )
    has_tiles = session.config.tile_credit is not None
    policy = page_policy(css, view.media_hosts.csp_sources(), framers, tiles=has_tiles)
    # The surfaces stay bytes: as text, one emoji would make a large page four times its size.
    before, _, after = html.encode().rpartition(_SURFACES.encode())
    surfaces = defer_unlisted(rendering.encoded) if view.shows_unsent else rendering.encoded
    return _html(request, b"".join((before, surfaces, after)), status, policy)


async def unopened_page(
    request: Request, session_id: str, config: SessionConfig, claim: Claim
) -> Response:
    """The empty page of a session that its script, or a post, will open."""
    services = services_of(request)
    tenant = await services.tenants.get(config.tenant)
    snapshot = services.sessions.repository.first_snapshot(config, tenant)
    snapshot.locale = (browser_language(request) or DEFAULT_LANGUAGE, DEFAULT_TIMEZONE)
    session = Session(session_id, snapshot, {}, services.strings)
    session.view.start_at(-1)
    return session_page(request, session, tenant=tenant, invitation=claim.origin)


async def problem_page(request: Request, problem: str, status: int) -> Response:
    """`problem` is the key of two strings: what happened, and with `_advice`, what to do."""
    language = browser_language(request) or DEFAULT_LANGUAGE
    css, framers = built_in_css(components=False), await _framers_of_problem(request)
    html = (
        templates()
        .get_template("problem.html")
        .render(
            language=language,
            direction=Locale.parse(language, sep="-").text_direction,
            say=partial(services_of(request).strings.say, language),
            css=Markup(css),
            problem=problem,
            scripts=f"../../static/{assets.version()}",
            framers=framers,
            embedded=is_embedded(request),
        )
    )
    return _html(request, html.encode(), status, page_policy(css, framers=framers))


async def _framers_of_problem(request: Request) -> Sequence[str]:
    if not is_embedded(request):
        return ()
    services = services_of(request)
    with suppress(NotFound, StoreUnavailable):
        if tenant := await services.sessions.repository.store.owner(
            request.path_params["session_id"]
        ):
            return (await services.tenants.get(tenant)).settings.embed_origins
    # With the session gone there is no tenant to ask, and the page holds nothing to steal or press.
    return ("*",)


def _html(request: Request, html: bytes, status: int, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy, "Vary": "Accept-Encoding"}
    if encoding := encoding_for(request):
        headers["Content-Encoding"] = encoding
    return Response(compress(html, encoding), status, headers, "text/html")
