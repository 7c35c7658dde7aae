"""A page's one style element, and the content security policy that allows it."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from .compiled_catalog import basic_catalog
from .themes import base_css


@cache
def built_in_css(*, components: bool = True, chat: bool = False, scripted: bool = True) -> str:
    """Squeezed, since it travels in every page, and in a layer, so that any tenant's CSS wins."""
    css = base_css() + (basic_catalog().css if components else "")
    if chat:
        css += (files("a2ui_htmx.static") / "chat.css").read_text("utf-8")
    if not scripted:
        css = css.replace("(scripting: none)", "all")
    css = re.sub(r"(?s)/\*.*?\*/", "", css).replace(",\n", ", \n")
    return "@layer a2ui{" + re.sub(r"\n\s*", "", css) + "}"


def page_policy(
    css: str, media: Sequence[str] = (), framers: Sequence[str] | None = (), *, tiles: bool = False
) -> str:
    """`framers` is None for a policy in a meta element, which cannot name any."""
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    directives = {
        "default-src": [],
        "script-src": ["'self'"],
        "style-src": [f"'sha256-{digest}'"],
        "img-src": ["data:", *media, *["'self'"] * tiles],
        "font-src": ["data:"],
        "media-src": ["data:", *media],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": [],
        **({} if framers is None else {"frame-ancestors": framers}),
    }
    none = "'none'"
    return "; ".join(f"{name} {' '.join(sources) or none}" for name, sources in directives.items())
