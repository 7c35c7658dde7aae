"""Whole HTML documents: a session's page, and the page that says why there is none."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from babel import Locale
from fastapi import Request, Response
from markupsafe import Markup

from ..catalog.locales import DEFAULT_LANGUAGE, known_language
from ..render.partials import templates
from ..render.styles import built_in_css, page_policy
from ..sessions.posts import Outcome
from ..sessions.session import Session
from ..stores.base import StoreUnavailable
from ..tenants.models import NotFound
from ..tenants.tenant import Tenant
from . import assets
from .compression import compress, encoding_for
from .services import services_of

FRONT_DOOR_COOKIE = "a2ui-chat"


def is_embedded(request: Request) -> bool:
    return bool(request.scope["route"].path.startswith("/embed/"))


def browser_language(request: Request) -> str | None:
    """Browsers list languages in order of preference, so the weights add nothing."""
    entries = request.headers.get("accept-language", "").split(",")[:10]
    known = (known_language(entry.partition(";")[0].strip()[:35]) for entry in entries)
    return next(filter(None, known), None)


def notice_html(request: Request, language: str, outcome: Outcome) -> Markup:
    say = partial(services_of(request).strings.say, language)
    text = say(outcome.notice or "", action=(outcome.action or "")[:80])
    return Markup(templates().get_template("notice.html").render(text=text, say=say))


def session_page(
    request: Request, session: Session, *, tenant: Tenant, outcome: Outcome | None, status: int
) -> Response:
    services, view = services_of(request), session.view
    rendering, locale = view.render(), view.stage.locale
    css = built_in_css(chat=session.terms.connected) + tenant.css + rendering.css
    embedded = is_embedded(request)
    framers = tenant.settings.embed_origins if embedded else ()
    if session.terms.is_preview:
        framers = ("'self'",)
    viewer_pass = services.tokens.issue("pass", session.id, services.settings.viewer_seconds)
    html = (
        templates()
        .get_template("page.html")
        .render(
            language=locale.language,
            direction=locale.cldr.text_direction,
            say=partial(services.strings.say, locale.language),
            css=Markup(css),
            scripts=f"../../static/{assets.version()}",
            surfaces=rendering.html,
            revision=view.revision,
            viewer_pass=viewer_pass,
            once=secrets.token_urlsafe(12),
            embedded=embedded,
            framers=framers,
            terms=session.terms,
            has_front_door=not embedded and FRONT_DOOR_COOKIE in request.cookies,
            opened_by_link="t" in request.query_params and not embedded,
            stale_notice=notice_html(request, locale.language, Outcome("stale")),
            notice=outcome and outcome.notice and notice_html(request, locale.language, outcome),
        )
    )
    has_tiles = session.terms.tile_credit is not None
    policy = page_policy(css, view.media_hosts.csp_sources(), framers, tiles=has_tiles)
    return _html(request, html, status, policy)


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
    return _html(request, html, status, page_policy(css, framers=framers))


async def _framers_of_problem(request: Request) -> Sequence[str]:
    if not is_embedded(request):
        return ()
    services = services_of(request)
    with suppress(NotFound, StoreUnavailable):
        if tenant := await services.sessions.keeper.store.owner(request.path_params["session_id"]):
            return (await services.tenants.get(tenant)).settings.embed_origins
    # With the session gone there is no tenant to ask, and the page holds nothing to steal or press.
    return ("*",)


def _html(request: Request, html: str, status: int, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy, "Vary": "Accept-Encoding"}
    if encoding := encoding_for(request):
        headers["Content-Encoding"] = encoding
    return Response(compress(html.encode(), encoding), status, headers, "text/html")
