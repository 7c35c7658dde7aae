"""The scripts that pages load: compressed once, and cached by browsers for good."""

import hashlib
import re
from functools import cache
from importlib.resources import files

from .responses import compress

_STATIC = files("a2ui_htmx.static")
# Comments and indentation are not served. Lines stay, so that line numbers still match the source.
_UNSERVED = re.compile(rb"(?m)^ *(?://.*)?")


@cache
def scripts() -> dict[str, bytes]:
    own = sorted(file.name for file in _STATIC.iterdir() if file.name.endswith(".js"))
    # htmx and its extension compress better, and load sooner, as one.
    vendored = [
        (_STATIC / "vendor" / name).read_bytes() for name in ("htmx.min.js", "hx-sse.min.js")
    ]
    sources = {name: _UNSERVED.sub(b"", (_STATIC / name).read_bytes()) for name in own}
    # The page imports them as a module, where htmx's `var` makes no global.
    return {"htmx.js": b";\n".join([*vendored, b"globalThis.htmx = htmx"]), **sources}


@cache
def version() -> str:
    return hashlib.sha256(b"".join(scripts().values())).hexdigest()[:10]


@cache
def encoded(name: str, encoding: str | None) -> bytes:
    return compress(scripts()[name], encoding, once=True)
