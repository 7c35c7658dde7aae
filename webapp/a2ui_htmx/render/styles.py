"""A page's one style element, and the content security policy that allows it."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import tinycss2

from .catalog_css import Node
from .compiled_catalog import basic_catalog
from .themes import base_css


@cache
def built_in_css(*, components: bool = True, chat: bool = False, scripted: bool = True) -> str:
    """The CSS that every page carries, minified. It is in a layer, so that a tenant's CSS wins."""
    css = base_css() + (basic_catalog().css if components else "")
    if chat:
        css += (files("a2ui_htmx.static") / "chat.css").read_text("utf-8")
    if not scripted:
        css = css.replace("(scripting: none)", "all")
    tokens = tinycss2.parse_component_value_list(css, skip_comments=True)
    _collapse_whitespace(tokens)
    return f"@layer a2ui{{{tinycss2.serialize(tokens)}}}"


def _collapse_whitespace(tokens: list[Node]) -> None:
    for token in tokens:
        if token.type == "whitespace":
            token.value = " "
        elif token.type == "{} block":
            _collapse_whitespace(token.content)


def page_policy(
    css: str, media: Sequence[str] = (), framers: Sequence[str] | None = (), *, tiles: bool = False
) -> str:
    """The content security policy of a page whose style element holds `css`.

    `framers` may embed the page. It is None for a policy in a meta element, which cannot name any.
    """
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    directives = {
        "default-src": [],
        "script-src": ["'self'"],
        "style-src": [f"'sha256-{digest}'"],
        "img-src": ["data:", *media, "'self'"] if tiles else ["data:", *media],
        "font-src": ["data:"],
        "media-src": ["data:", *media],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": [],
    }
    if framers is not None:
        directives["frame-ancestors"] = list(framers)
    none = "'none'"
    return "; ".join(f"{name} {' '.join(sources) or none}" for name, sources in directives.items())
