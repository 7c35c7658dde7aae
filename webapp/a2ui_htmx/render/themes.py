"""Theme tokens, from a tenant, a catalog or a host page, as CSS declarations."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files

import tinycss2

from ..catalog.shapes import normalize_name
from ..protocol.diagnostics import quote, suggest
from .catalog_css import check_tokens, style_text

_CUSTOM_PROPERTY = re.compile(r"--[A-Za-z0-9_-]{1,64}")
_SCHEMES = ("light", "dark", "light dark")
_LONGEST_VALUE = 500

Rgb = tuple[int, ...]

HEX_COLOR = re.compile("#[0-9a-fA-F]{6}")

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
# The least favourable backgrounds that the default theme puts accent text on.
_LIGHT_GROUND, _DARK_GROUND = (232, 232, 236), (48, 50, 58)
_WCAG_AA = 4.5


@cache
def base_css() -> str:
    return (files("a2ui_htmx.static") / "base.css").read_text("utf-8")


def declarations(theme: Mapping[str, object]) -> str:
    """Convert a theme to CSS declarations. Raises `ValueError`, which names the token."""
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
    token = name if _CUSTOM_PROPERTY.fullmatch(name) else _tokens().get(normalize_name(name))
    if token is None:
        raise ValueError(f"There is no such token.{suggest(name, ['primaryColor', *_tokens()])}")
    if len(text) > _LONGEST_VALUE or re.search(r"[;{}!\\]", text):
        raise ValueError("Expected one short CSS value.")
    parsed = tinycss2.parse_component_value_list(text, skip_comments=True)
    check_tokens(parsed)
    return style_text(f"{token}:{tinycss2.serialize(parsed)}")


@cache
def _tokens() -> dict[str, str]:
    return {
        normalize_name(name): f"--a2-{name}" for name in re.findall(r"--a2-([a-z-]+):", base_css())
    }


@lru_cache(maxsize=256)
def accent_properties(color: str) -> str:
    """CSS declarations for a colour that `HEX_COLOR` matches."""
    rgb = tuple(bytes.fromhex(color[1:]))
    on_primary = _WHITE if contrast(rgb, _WHITE) >= _WCAG_AA else _BLACK
    on_light, on_dark = _legible(rgb, _LIGHT_GROUND, _BLACK), _legible(rgb, _DARK_GROUND, _WHITE)
    return (
        f"--a2-primary:{_hex(rgb)};--a2-on-primary:{_hex(on_primary)};"
        f"--a2-primary-shade:{_hex(_BLACK if on_primary == _WHITE else _WHITE)};"
        f"--a2-accent:light-dark({_hex(on_light)},{_hex(on_dark)})"
    )


def contrast(first: Rgb, second: Rgb) -> float:
    darker, lighter = sorted((_luminance(first), _luminance(second)))
    return (lighter + 0.05) / (darker + 0.05)


def _legible(rgb: Rgb, ground: Rgb, towards: Rgb) -> Rgb:
    blends = (
        tuple(round(a + (b - a) * step / 50) for a, b in zip(rgb, towards, strict=True))
        for step in range(51)
    )
    return next(blend for blend in blends if contrast(blend, ground) >= _WCAG_AA)


def _luminance(rgb: Rgb) -> float:
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (v / 255 for v in rgb)
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _hex(rgb: Rgb) -> str:
    return f"#{bytes(rgb).hex()}"
