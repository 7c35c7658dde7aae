"""Reads a page's form post.

Each field comes as `<id>:<digest>`, with `was:<id>:<digest>` holding what was drawn. Without
JavaScript every field is posted, and the edits are those that differ; the page's script sends
only edits, with `was:` left empty.
"""

from functools import partial
from urllib.parse import parse_qs

import msgspec

from ..sessions.keeper import off_loop
from ..sessions.posts import Post
from ..sessions.records import User
from ..surface.inputs import normalize_lines

_LONGEST_TOKEN = 100
_QUICK_BYTES = 20_000

Form = dict[str, list[str]]


async def parse_form(body: bytes) -> Form:
    parse = partial(parse_qs, body.decode(errors="replace"), keep_blank_values=True)
    return await off_loop(parse) if len(body) > _QUICK_BYTES else parse()


def first(form: Form, name: str) -> str:
    return form.get(name, [""])[0]


def to_post(form: Form, user: User | None) -> Post:
    press, command = first(form, "press"), first(form, "chat")
    token = f"{first(form, 'once')}:{press or command}"[:_LONGEST_TOKEN]
    text = normalize_lines(first(form, "say"))
    post = Post({}, form.get("touch", []), press or None, token, command, text, user)
    for key, (drawn, *_) in form.items():
        if key.startswith("was:"):
            texts = [normalize_lines(text) for text in form.get(key.removeprefix("was:"), ())]
            if msgspec.json.encode(texts).decode() != drawn:
                digest = key.rpartition(":")[2]
                post.edits[digest] = texts
                if drawn:
                    post.touches.append(digest)
    return post
