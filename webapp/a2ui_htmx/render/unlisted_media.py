"""Marks media on hosts that are not listed by name, so that static/media.js can hold it back.

An agent's text can look like an attribute, but its quotes and angle brackets are escaped. So each
tag's attributes are read in turn from its start, and nothing is searched for inside one.
"""

import re

from markupsafe import escape

_TAG = re.compile(r"<[a-zA-Z][^<>]*>")
_TAG_WITH_MARK = re.compile(rb"<[a-zA-Z][^<>]*?data-unlisted-[^<>]*+>")
_ATTRIBUTE = re.compile(r'(?<=[\s"])([^\s="]+)="([^"]*)"')


def mark_unlisted(html: str, urls: tuple[str, ...]) -> str:
    """Mark the attributes that load these URLs."""
    escaped = set(map(escape, filter(None, urls)))

    def mark(attribute: re.Match[str]) -> str:
        name, value = attribute.groups()
        is_unlisted = name in ("src", "poster") and value in escaped
        return f'{attribute[0]} data-unlisted-{name}=""' if is_unlisted else attribute[0]

    return _TAG.sub(lambda tag: _ATTRIBUTE.sub(mark, tag[0]), html)


def defer_unlisted(html: bytes) -> bytes:
    """Keep a page's marked media from loading before its script takes over."""
    return _TAG_WITH_MARK.sub(lambda tag: _deferred(tag[0].decode()).encode(), html)


def _deferred(tag: str) -> str:
    """Make a tag's media lazy. Its `src` stays, so that it still shows with JavaScript off."""
    values = dict(_ATTRIBUTE.findall(tag))
    replacements = {}
    if "data-unlisted-poster" in values:
        replacements["poster"] = ""
        replacements["data-unlisted-poster"] = f'data-unlisted-poster="{values["poster"]}"'
    if "data-unlisted-src" in values:
        deferred = f'data-deferred="{values.get("preload", "")}" loading="lazy" preload="none"'
        replacements["preload"] = ""
        replacements["data-unlisted-src"] = f'data-unlisted-src="" {deferred}'
    return _ATTRIBUTE.sub(lambda attribute: replacements.get(attribute[1], attribute[0]), tag)
