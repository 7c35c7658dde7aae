"""The scripts that pages load: compressed once, and cached by browsers for good."""

import hashlib
from functools import cache
from importlib.resources import files

import rjsmin

from .responses import compress

_STATIC = files("a2ui_htmx.static")


@cache
def scripts() -> dict[str, bytes]:
    """Each script by name, without its comments and spacing."""
    own = sorted(file.name for file in _STATIC.iterdir() if file.name.endswith(".js"))
    # htmx and its extension compress better, and load sooner, as one.
    vendored = [
        (_STATIC / "vendor" / name).read_bytes() for name in ("htmx.min.js", "hx-sse.min.js")
    ]
    sources = {name: rjsmin.jsmin((_STATIC / name).read_bytes()) for name in own}
    # The page imports them as a module, where htmx's `var` makes no global.
    return {"htmx.js": b";\n".join([*vendored, b"globalThis.htmx = htmx"]), **sources}


@cache
def version() -> str:
    """A hash of all scripts, for their URLs."""
    return hashlib.sha256(b"".join(scripts().values())).hexdigest()[:10]


@cache
def encoded(name: str, encoding: str | None) -> bytes:
    """A script, compressed for a `Content-Encoding`."""
    return compress(scripts()[name], encoding, once=True)
