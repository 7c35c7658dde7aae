"""Whole HTML documents: a session's page, and the page that says why there is none."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from fastapi import Request, Response
from markupsafe import Markup
from msgspec.structs import replace

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, known_language, locale_for
from ..exceptions import NotFound, StoreUnavailable
from ..render.partials import templates
from ..render.styles import built_in_css, page_policy
from ..render.unlisted_media import defer_unlisted
from ..sessions.service import Outcome, Page, SessionConfig
from ..tenants.tenant import Tenant
from . import assets
from .responses import compress, encoding_for
from .services import services_of
from .tokens import Claim

CHAT_COOKIE = "a2ui-chat"

_SURFACES = "<!--surfaces-->"


def is_embedded(request: Request) -> bool:
    return bool(request.scope["route"].path.startswith("/embed/"))


def browser_language(request: Request) -> str | None:
    """The first known language of `Accept-Language`, which browsers list best first."""
    entries = request.headers.get("accept-language", "").split(",")[:10]
    known = (known_language(entry.partition(";")[0].strip()[:35]) for entry in entries)
    return next(filter(None, known), None)


def notice_html(request: Request, language: str, outcome: Outcome) -> Markup:
    say = partial(services_of(request).strings.say, language)
    text = say(outcome.notice or "", action=(outcome.action or "")[:80], limit=outcome.limit or "")
    return Markup(templates().get_template("notice.html").render(text=text, say=say))


def session_page(
    request: Request,
    page: Page,
    *,
    tenant: Tenant,
    outcome: Outcome | None = None,
    status: int = 200,
    invitation: str = "",
) -> Response:
    services, language = services_of(request), page.locale.language
    surfaces = page.rendering.encoded
    css = built_in_css(chat=page.config.connected) + tenant.css + page.rendering.css
    embedded = is_embedded(request)
    framers = tenant.settings.embed_origins if embedded else ()
    if page.config.is_preview:
        framers = ("'self'",)
    seconds = services.settings.viewer_seconds
    html = _render(
        request,
        "page.html",
        language=language,
        css=Markup(css),
        framers=framers,
        surfaces=Markup(_SURFACES),
        has_files=b'type="file"' in surfaces,
        has_unlisted_media=page.has_unlisted_media,
        shows_unsent=page.shows_unsent,
        has_login=services.has_login,
        is_unopened=bool(invitation),
        revision=page.revision,
        scripts_version=assets.version(),
        viewer_pass=services.tokens.issue("pass", page.session_id, seconds, invitation),
        once=secrets.token_urlsafe(12),
        config=page.config,
        has_chat_route=not embedded and CHAT_COOKIE in request.cookies,
        opened_by_link="t" in request.query_params and not embedded,
        stale_notice=notice_html(request, language, Outcome("stale")),
        notice=outcome and outcome.notice and notice_html(request, language, outcome),
    )
    policy = page_policy(css, page.media_sources, framers, tiles=bool(services.settings.tile_url))
    # The surfaces stay bytes: as text, one emoji would make a large page four times its size.
    before, _, after = html.rpartition(_SURFACES.encode())
    surfaces = defer_unlisted(surfaces) if page.shows_unsent else surfaces
    return _html(request, b"".join((before, surfaces, after)), status, policy)


async def unopened_page(
    request: Request, session_id: str, config: SessionConfig, claim: Claim
) -> Response:
    """The empty page of a session that its script, or a post, will open."""
    services = services_of(request)
    tenant = await services.tenants.get(config.tenant)
    config = replace(config, locale=browser_language(request))
    page = services.sessions.empty_page(session_id, config, tenant)
    return session_page(request, page, tenant=tenant, invitation=claim.origin)


async def problem_page(request: Request, problem: str, status: int) -> Response:
    """A page that says what went wrong. `problem` is a string's key; with `_advice`, another's."""
    language = browser_language(request) or DEFAULT_LANGUAGE
    css, framers = Markup(built_in_css(components=False)), await _framers_of_problem(request)
    html = _render(request, "problem.html", language, css=css, framers=framers, problem=problem)
    return _html(request, html, status, page_policy(css, framers=framers))


async def _framers_of_problem(request: Request) -> Sequence[str]:
    if not is_embedded(request):
        return ()
    services = services_of(request)
    with suppress(NotFound, StoreUnavailable):
        if tenant := await services.sessions.owner(request.path_params["session_id"]):
            return (await services.tenants.get(tenant)).settings.embed_origins
    # With the session gone there is no tenant to ask, and the page holds nothing to steal or press.
    return ("*",)


def _render(request: Request, name: str, language: str, **values: object) -> bytes:
    html = (
        templates()
        .get_template(name)
        .render(
            language=language,
            direction=locale_for(language).cldr.text_direction,
            say=partial(services_of(request).strings.say, language),
            scripts=f"../../static/{assets.version()}",
            embedded=is_embedded(request),
            **values,
        )
    )
    return html.encode()


def _html(request: Request, html: bytes, status: int, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy, "Vary": "Accept-Encoding"}
    if encoding := encoding_for(request):
        headers["Content-Encoding"] = encoding
    return Response(compress(html, encoding), status, headers, "text/html")
