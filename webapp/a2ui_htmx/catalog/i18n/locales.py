"""The language and time zone that a session is shown in."""

import re
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

import babel
from msgspec import Struct

DEFAULT_LANGUAGE = "en-US"
DEFAULT_TIMEZONE = "UTC"

_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{1,8}){0,6}")
_timezones = lru_cache(maxsize=1)(available_timezones)


class Locale(Struct, frozen=True, eq=False):
    language: str
    cldr: babel.Locale
    zone: ZoneInfo


@lru_cache(maxsize=512)
def locale_for(language: str = DEFAULT_LANGUAGE, timezone: str = DEFAULT_TIMEZONE) -> Locale:
    """Load a locale by names that `known_language` and `known_timezone` returned."""
    return Locale(language, babel.Locale.parse(language, sep="-"), ZoneInfo(timezone))


@lru_cache(maxsize=512)
def known_language(tag: str) -> str | None:
    """The nearest BCP 47 tag that there is locale data for: `de-XX` gives `de`."""
    if not _LANGUAGE_TAG.fullmatch(tag):
        return None
    subtags = re.split("[-_]", tag)
    while subtags:
        try:
            return str(babel.Locale.parse("_".join(subtags))).replace("_", "-")
        except (ValueError, babel.UnknownLocaleError):
            subtags.pop()
    return None


def known_timezone(name: str) -> str | None:
    return name if name in _timezones() else None
