"""Theme tokens, from a tenant, a catalog or a host page, as CSS declarations."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import tinycss2

from ..catalog.shapes import loosely
from ..protocol.faults import quote, suggest
from .colors import HEX_COLOR, accent_properties
from .stylesheet import check_tokens, style_text

_CUSTOM_PROPERTY = re.compile(r"--[A-Za-z0-9_-]{1,64}")
_SCHEMES = ("light", "dark", "light dark")
_LONGEST_VALUE = 500


@cache
def base_css() -> str:
    return (files("a2ui_htmx.static") / "base.css").read_text("utf-8")


def declarations(theme: Mapping[str, object]) -> str:
    """Raises `ValueError`, which names the token."""
    # The primary colour goes first, so that a token which it sets can be overridden.
    names = sorted(theme, key=lambda name: name != "primaryColor")
    try:
        return ";".join(_declaration(current := name, theme[name]) for name in names)
    except ValueError as error:
        raise ValueError(f"{quote(current)}: {error}") from error


def _declaration(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("Expected a CSS value, as a string.")
    text = str(value)
    if name == "primaryColor":
        if not HEX_COLOR.fullmatch(text):
            raise ValueError("Expected a colour as #RRGGBB.")
        return accent_properties(text)
    if name == "colorScheme":
        if text not in _SCHEMES:
            raise ValueError(f"Expected one of: {', '.join(_SCHEMES)}.")
        return f"color-scheme:{text}"
    token = name if _CUSTOM_PROPERTY.fullmatch(name) else _tokens().get(loosely(name))
    if token is None:
        raise ValueError(f"There is no such token.{suggest(name, ['primaryColor', *_tokens()])}")
    if len(text) > _LONGEST_VALUE or re.search(r"[;{}!\\]", text):
        raise ValueError("Expected one short CSS value.")
    parsed = tinycss2.parse_component_value_list(text, skip_comments=True)
    check_tokens(parsed)
    return style_text(f"{token}:{tinycss2.serialize(parsed)}")


@cache
def _tokens() -> dict[str, str]:
    return {loosely(name): f"--a2-{name}" for name in re.findall(r"--a2-([a-z-]+):", base_css())}
