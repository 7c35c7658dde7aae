"""Whole HTML documents: a session's page, and the page that says why there is none."""

import secrets
from functools import partial

from babel import Locale
from fastapi import Request, Response
from markupsafe import Markup

from ..catalog.locales import DEFAULT_LANGUAGE, known_language
from ..render.kit import templates
from ..sessions.posts import Outcome
from ..sessions.session import Session
from . import assets
from .compression import compress, encoding_for
from .headers import page_policy
from .services import services_of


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
    request: Request, session: Session, *, embedded: bool, outcome: Outcome | None, status: int
) -> Response:
    services, view = services_of(request), session.view
    rendering, locale = view.render(), view.stage.locale
    kit_css = "".join(dict.fromkeys(kit.css for kit in session.kits.values()))
    css = assets.squeeze(assets.base_css() + kit_css) + rendering.css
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
            opened_by_link="t" in request.query_params and not embedded,
            notice=outcome and outcome.notice and notice_html(request, locale.language, outcome),
        )
    )
    return _html(request, html, status, page_policy(css, session.media_hosts.csp_sources()))


def problem_page(request: Request, problem: str, status: int) -> Response:
    """`problem` is the key of two strings: what happened, and with `_advice`, what to do."""
    language = browser_language(request) or DEFAULT_LANGUAGE
    css = assets.squeeze(assets.base_css())
    html = (
        templates()
        .get_template("problem.html")
        .render(
            language=language,
            direction=Locale.parse(language, sep="-").text_direction,
            say=partial(services_of(request).strings.say, language),
            css=Markup(css),
            problem=problem,
        )
    )
    # It holds nothing to steal or press, so it may show in any frame.
    return _html(request, html, status, page_policy(css, framers=["*"]))


def _html(request: Request, html: str, status: int, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy, "Vary": "Accept-Encoding"}
    if encoding := encoding_for(request):
        headers["Content-Encoding"] = encoding
    return Response(compress(html.encode(), encoding), status, headers, "text/html")
