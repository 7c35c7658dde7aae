"""Derives legible colours from an agent's `primaryColor`."""

import re
from functools import lru_cache

Rgb = tuple[int, ...]

HEX_COLOR = re.compile("#[0-9a-fA-F]{6}")

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
# The least favourable backgrounds that the default theme puts accent text on.
_LIGHT_GROUND, _DARK_GROUND = (232, 232, 236), (48, 50, 58)
_WCAG_AA = 4.5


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
