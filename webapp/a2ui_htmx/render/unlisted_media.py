"""Marks media on hosts that are not listed by name, so that static/media.js can hold it back.

Quotes in an agent's text are escaped, so the patterns here match only real attributes.
"""

import re

from markupsafe import escape

_ATTRIBUTE = re.compile(r'(?<=\s)(src|poster)="([^"]+)"')
_MARKED_POSTER = re.compile(rb'poster=("[^"]+") data-unlisted-poster')
_MARKED_SOURCE = b'" data-unlisted-src'


def mark_unlisted(html: str, urls: tuple[str, ...]) -> str:
    """Mark the attributes that load these URLs."""
    escaped = set(map(escape, urls))
    return _ATTRIBUTE.sub(
        lambda found: f"{found[0]} data-unlisted-{found[1]}" if found[2] in escaped else found[0],
        html,
    )


def defer_unlisted(html: bytes) -> bytes:
    """Keep a page's marked media from loading before its script takes over.

    A source stays in place, so that it still shows with JavaScript off.
    """
    deferred = _MARKED_SOURCE + b' data-deferred loading="lazy" preload="none"'
    return _MARKED_POSTER.sub(rb"data-unlisted-poster=\1", html.replace(_MARKED_SOURCE, deferred))
