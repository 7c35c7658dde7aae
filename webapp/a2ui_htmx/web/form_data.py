"""Reads a page's form post.

Each field comes as `<id>:<digest>`, with `was:<id>:<digest>` holding what was drawn. Without
JavaScript every field is posted, and the edits are those that differ; the page's script sends
only edits, with `was:` left empty.
"""

import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from io import BytesIO
from urllib.parse import unquote_to_bytes

import msgspec
import python_multipart.multipart as multipart
from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError

from ..checkpoints import checkpoint
from ..conversation.events import User
from ..protocol.limits import Limits
from ..scheduler import QUICK_BYTES
from ..sessions.service import File, Post
from ..surface.inputs import normalize_lines
from .bodies import Body, run_parser

_LONGEST_TOKEN = 100
_QUICK_FIELDS = 500
_PASS = re.compile(rb'(?:(?:^|&)pass=|name="pass"\r\n(?:.{1,200}\r\n){0,3}\r\n)([\w.-]+)')
_QUOTED_PIECE = re.compile(rb"(?s).{1,4096}[^%]*")

Form = dict[str, list[str]]


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith("multipart/form-data")


async def read_pass(body: Body) -> str:
    """Read only the form's first field, the page's pass, so that it is checked before the rest."""
    found = _PASS.search(await body.head(QUICK_BYTES))
    return found[1].decode() if found else ""


@asynccontextmanager
async def read_form(
    request: Request, body: Body, limits: Limits, file_bytes: int = 0
) -> AsyncIterator[tuple[Form, dict[str, File]]]:
    """Read the texts by name, and the files by digest. `file_bytes` is for all files together."""
    names = "'form_bytes' and 'file_bytes'" if file_bytes else "'form_bytes'"
    async with body.whole(limits.form_bytes + file_bytes, names) as text:
        fields = _Fields(limits)
        if is_multipart(request):
            parse = partial(_parse_multipart, text, request.headers["content-type"], fields)
        else:
            parse = partial(_parse_urlencoded, text, fields)
        await run_parser(request, parse, is_large=len(text) > QUICK_BYTES)
        text.clear()
        yield fields.form, fields.files


class _Fields:
    def __init__(self, limits: Limits) -> None:
        self.form: Form = {}
        self.files: dict[str, File] = {}
        self._limits = limits
        self._count = self._length = 0

    def add_text(self, name: str, text: str) -> None:
        self._admit(len(name) + len(text))
        self.form.setdefault(name, []).append(text)

    def add_file(self, name: str, file: File) -> None:
        self._admit(len(name))
        if file.name:
            self.files[name.rpartition(":")[2]] = file

    def _admit(self, length: int) -> None:
        checkpoint()
        self._count, self._length = self._count + 1, self._length + length
        for name, used in (("form_fields", self._count), ("form_bytes", self._length)):
            if used > (most := getattr(self._limits, name)):
                raise HTTPException(413, f"The form is too large: the limit '{name}' is {most:,}.")


def _parse_urlencoded(body: bytearray, fields: _Fields) -> None:
    for pair in re.finditer(b"([^&=]*)=?([^&]*)", body):
        if pair[0]:
            fields.add_text(_unquote(pair[1]), _unquote(pair[2]))


def _unquote(quoted: bytes) -> str:
    """Undo percent-encoding, in pieces, since `urllib` makes an object of each escape."""
    pieces = []
    for piece in _QUOTED_PIECE.finditer(quoted.replace(b"+", b" ")):
        checkpoint()
        pieces.append(unquote_to_bytes(piece[0]))
    return _text(b"".join(pieces))


def _parse_multipart(body: bytearray, content_type: str, fields: _Fields) -> None:
    def on_field(field: multipart.Field) -> None:
        fields.add_text(_text(field.field_name), _text(field.value))

    def on_file(file: multipart.File) -> None:
        assert isinstance(file.file_object, BytesIO)
        content = file.file_object.getvalue()
        fields.add_file(_text(file.field_name), File(_text(file.file_name), content))

    boundary = multipart.parse_options_header(content_type)[1].get(b"boundary")
    # A file that was spooled to disk would lie there unencrypted. `_Fields` has the other limits.
    config = dict.fromkeys(("MAX_MEMORY_FILE_SIZE", "MAX_FIELDS", "MAX_FIELD_SIZE"), sys.maxsize)
    ended: list[bool] = []
    try:
        parser = multipart.FormParser(
            "multipart/form-data",
            on_field,
            on_file,
            lambda: ended.append(True),
            boundary,
            None,
            config,
        )
        for start in range(0, len(body), QUICK_BYTES):
            checkpoint()
            parser.write(bytes(body[start : start + QUICK_BYTES]))
    except FormParserError as error:
        raise HTTPException(400, "The form cannot be read.") from error
    if not ended:
        raise HTTPException(400, "The form was cut off.")


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


def first(form: Form, name: str) -> str:
    return form.get(name, [""])[0]


async def to_post(request: Request, form: Form, user: User | None) -> Post:
    parse = partial(_to_post, form, user)
    return await run_parser(request, parse, is_large=len(form) > _QUICK_FIELDS)


def _to_post(form: Form, user: User | None) -> Post:
    press, command = first(form, "press"), first(form, "chat")
    token = f"{first(form, 'once')}:{press or command}"[:_LONGEST_TOKEN]
    text = normalize_lines(first(form, "say"))
    post = Post({}, {}, form.get("touch", []), press or None, token, command, text, user)
    for key, (drawn, *_) in form.items():
        checkpoint()
        if key.startswith("was:"):
            texts = [normalize_lines(text) for text in form.get(key.removeprefix("was:"), ())]
            if msgspec.json.encode(texts).decode() != drawn:
                digest = key.rpartition(":")[2]
                post.edits[digest] = texts
                if drawn:
                    post.touches.append(digest)
    return post
