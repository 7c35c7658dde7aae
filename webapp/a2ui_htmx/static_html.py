"""From messages to HTML, with no server and no store."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial

from markupsafe import Markup

from .catalog.i18n.locales import DEFAULT_LANGUAGE, DEFAULT_TIMEZONE, known_language, known_timezone
from .protocol.outgoing import ErrorMessage
from .protocol.values import Json
from .render.compiled_catalog import CompiledCatalog, by_catalog_id
from .render.partial_context import RenderSettings
from .render.partials import templates
from .render.styles import built_in_css, page_policy
from .render.translations import Translations
from .sessions.config import SessionConfig
from .sessions.ingest import Report, end_turn, receive
from .sessions.records import Snapshot
from .sessions.state import Page, Session
from .surface.state import Surface

_strings = cache(Translations)


@dataclass(frozen=True, slots=True)
class Rendered:
    html: Markup
    """The surfaces, to put into a page beside `css`."""
    css: Markup
    errors: list[ErrorMessage]
    warnings: list[ErrorMessage]
    _page: Page

    @property
    def page(self) -> str:
        """A self-contained document with no script."""
        locale = self._page.locale
        return (
            templates()
            .get_template("static-page.html")
            .render(
                language=locale.language,
                direction=locale.cldr.text_direction,
                say=partial(_strings().say, locale.language),
                css=self.css,
                policy=page_policy(self.css, self._page.media_sources, framers=None),
                surfaces=self.html,
            )
        )


def to_html(
    messages: Iterable[Json],
    *,
    locale: str = DEFAULT_LANGUAGE,
    timezone: str = DEFAULT_TIMEZONE,
    media_hosts: Iterable[str] = (),
    strict: bool = False,
) -> Rendered:
    """Render messages to HTML, which is always the same for them. Its buttons do nothing."""
    session = lone_session(locale, timezone, media_hosts, strict)
    report = receive(session, messages)
    report.add(end_turn(session, report.rebuilt))
    return rendered(session, report)


def lone_session(
    locale: str = DEFAULT_LANGUAGE,
    timezone: str = DEFAULT_TIMEZONE,
    media_hosts: Iterable[str] = (),
    strict: bool = False,
) -> Session:
    """An empty session with the built-in catalogs and no store. Raises `ValueError`."""
    language, zone = known_language(locale), known_timezone(timezone)
    if language is None:
        raise ValueError(f"{locale!r} is not a known language tag, such as en-US.")
    if zone is None:
        raise ValueError(f"{timezone!r} is not a known time zone, such as Europe/Vienna.")
    config = SessionConfig(tenant="", media_hosts=tuple(media_hosts), strict=strict)
    snapshot = Snapshot(config=config, salt=b"", locale=(language, zone))
    session = Session("", snapshot, {}, RenderSettings(_strings()))
    session.surfaces.offered = by_catalog_id()
    return session


def surfaces_of(messages: list[Json], catalogs: Mapping[str, CompiledCatalog]) -> list[Surface]:
    """The surfaces that these messages leave."""
    session = lone_session()
    session.surfaces.offered = catalogs
    receive(session, messages, quiet=True)
    return list(session.surfaces.values())


def rendered(session: Session, report: Report | None = None, css: str = "") -> Rendered:
    page, report = session.page(), report or Report()
    whole_css = Markup(built_in_css(scripted=False) + css + page.rendering.css)
    return Rendered(page.rendering.html, whole_css, report.errors, report.warnings, page)
