"""What must hold for any bytes. `make fuzz` searches with these; test_fuzzed.py samples them."""

import json
from contextlib import suppress
from urllib.parse import urlsplit

from a2ui_htmx.protocol.diagnostics import Diagnostic
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.protocol.readers import MessageReader
from a2ui_htmx.render.urls import MediaHosts, UnsafeUrl, check_link, check_media

from ..support.a2ui import (
    bind,
    button,
    check,
    components,
    data,
    field,
    rows,
    screen,
    template,
    text,
)
from ..support.local import Local

_MODEL = {"n": 1.5, "s": "<x-mark>", "d": "2027-01-02T03:04:05Z", "a": [{"s": None}, [], 1e308]}
_FORM = screen(
    field("f", "/s", checks=[check("regex", "/s", "No", pattern="^a+$")]),
    rows("l", "/a", text("t", bind("s")), button("go", {"n": bind("/n")})),
    model=_MODEL,
)


def _draws_soundly(local, *messages):
    assert "RENDER_FAILED" not in str(local.send(*messages).errors)
    assert "<x-mark" not in (now := local.view.render()).html
    assert list(local.fresh_renders()) == [now, now]


def expression(raw):
    shown = text("t", template(raw.decode(errors="replace")))
    _draws_soundly(Local(screen(text("t", ""), model=_MODEL)), components(shown))


def messages(raw):
    def read(*chunks):
        reader = MessageReader(Limits())
        return [*(one for chunk in chunks for one in reader.feed(chunk)), *reader.close()]

    whole, cut = read(raw), len(raw) // 3
    assert read(raw[:cut], raw[cut:]) == whole
    assert all(one.message.isprintable() for one in whole if isinstance(one, Diagnostic))
    _draws_soundly(Local(_FORM, limits=Limits(instances=300)), whole)


def url(raw):
    with suppress(UnsafeUrl):
        link = check_link(raw.decode(errors="replace"))
        assert link.href.startswith(("https://", "http://", "mailto:", "tel:"))
        assert check_link(link.href) == link
        if MediaHosts(["cdn.example.com"]).names(check_media(link.href)):
            # A second parser must see the same host.
            assert urlsplit(link.href).hostname == "cdn.example.com"


SEEDS = {
    expression: [
        b"a ${/s} \\${ ${formatNumber(value: ${/n}, decimals: 2, grouping: true)}",
        b"${formatDate(value: ${/d}, format: 'EEEE, d MMM y h:mm a zzz')}",
        b"${formatCurrency(value: ${/a/2}, currency: 'EUR')}",
        b"${not(value: ${length(value: /s, min: 1)})}",
        b"${pluralize(value: -1e3, one: 'a', other: ${formatString(value: ${/s})})}",
    ],
    messages: [
        json.dumps(_FORM[1:]).encode(),
        json.dumps({"messages": [data("/a/5/s", "x")]}, indent=1).encode(),
        "\r\n".join(map(json.dumps, [data("/a/-", 1), *_FORM])).encode(),
    ],
    url: [
        b"https://cdn.example.com:443/a?b#c",
        b"http://user:pw@[::1]\\@cdn.example.com",
        b"\tjavascript:alert(1)",
        b"mailto:a@example.com?subject=%0a",
    ],
}
