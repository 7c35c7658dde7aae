"""Reads a page's form post.

Each field comes as `<id>:<digest>`, with `was:<id>:<digest>` holding what was drawn. Without
JavaScript every field is posted, and the edits are those that differ; the page's script sends
only edits, with `was:` left empty.
"""

import math
import sys
from functools import partial
from urllib.parse import parse_qs

import msgspec
from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from starlette.formparsers import MultiPartException, MultiPartParser

from ..protocol.limits import Limits
from ..sessions.files import File
from ..sessions.keeper import off_loop
from ..sessions.posts import Post
from ..sessions.records import User
from ..surface.inputs import normalize_lines
from .bodies import read_bytes, read_within

_LONGEST_TOKEN = 100
_QUICK_BYTES = 20_000

Form = dict[str, list[str]]


class _InMemory(MultiPartParser):
    # A file that was spooled to disk would lie there unencrypted.
    spool_max_size = sys.maxsize


async def read_form(request: Request, limits: Limits) -> tuple[Form, dict[str, File]]:
    """The texts by name, and the files by their field's digest."""
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await _read_multipart(request, limits)
    body = await read_bytes(request, limits.form_bytes)
    parse = partial(parse_qs, body.decode(errors="replace"), keep_blank_values=True)
    return await off_loop(parse) if len(body) > _QUICK_BYTES else parse(), {}


async def _read_multipart(request: Request, limits: Limits) -> tuple[Form, dict[str, File]]:
    body = read_within(request, limits.form_bytes + limits.file_bytes)
    parser = _InMemory(request.headers, body, max_fields=math.inf, max_part_size=limits.form_bytes)
    form: Form = {}
    files = {}
    try:
        parts = await parser.parse()
    except (MultiPartException, FormParserError) as error:
        raise HTTPException(400, "The form cannot be read.") from error
    for name, value in parts.multi_items():
        if isinstance(value, str):
            form.setdefault(name, []).append(value)
        elif value.filename:
            files[name.rpartition(":")[2]] = File(value.filename, await value.read())
    await parts.close()
    return form, files


def first(form: Form, name: str) -> str:
    return form.get(name, [""])[0]


def to_post(form: Form, user: User | None) -> Post:
    press, command = first(form, "press"), first(form, "chat")
    token = f"{first(form, 'once')}:{press or command}"[:_LONGEST_TOKEN]
    text = normalize_lines(first(form, "say"))
    post = Post({}, {}, form.get("touch", []), press or None, token, command, text, user)
    for key, (drawn, *_) in form.items():
        if key.startswith("was:"):
            texts = [normalize_lines(text) for text in form.get(key.removeprefix("was:"), ())]
            if msgspec.json.encode(texts).decode() != drawn:
                digest = key.rpartition(":")[2]
                post.edits[digest] = texts
                if drawn:
                    post.touches.append(digest)
    return post
