"""An open page without a browser: it applies its stream's patches, and reconnects."""

import random
import re
import threading
from contextlib import suppress

import httpx
from selectolax.lexbor import LexborHTMLParser

OPERATION = re.compile(r'<hx-(\w+)(?: (after|before|at)="(.*?)")?>(.*?)</hx-\1>', re.DOTALL)


def patched(html, patch):
    """Applies a patch by replacing elements; the browser tests do the same with real morphing."""
    dom = LexborHTMLParser(html)
    for verb, side, anchor, content in OPERATION.findall(patch):
        if verb == "remove":
            for dom_id in content.split():
                dom.css_first(f"#{dom_id}").decompose()
        elif verb == "tail":
            dom_id, trim, *drops = anchor.split()
            fresh = LexborHTMLParser(content).body.first_child
            _replace_tail(dom.css_first(f"#{dom_id}"), fresh, list(map(int, drops)), int(trim))
        elif verb in ("morph", "insert"):
            new = LexborHTMLParser(content)
            for stand_in in new.css("[data-kept]"):
                kept = dom.css_first(f"#{stand_in.id}")
                assert kept.tag == stand_in.tag
                stand_in.replace_with(kept)
            nodes = list(new.body.iter())
            if verb == "morph":
                dom.css_first(f"#{nodes[0].id}").replace_with(nodes[0])
            for node in nodes if side == "before" else reversed(nodes) if side else ():
                getattr(dom.css_first(f"#{anchor}"), f"insert_{side}")(node)
    return dom.body.html


def _replace_tail(element, fresh, drops, trim):
    assert element.tag == fresh.tag
    for _ in range(drops[0]):
        element.last_child.decompose()
    added = list(fresh.iter(include_text=True))
    if drops[1:]:
        _replace_tail(element.last_child, added.pop(0), drops[1:], trim)
    elif trim:
        units = element.last_child.text_content.encode("utf-16-le")
        element.last_child.decompose()
        element.insert_child(units[: -2 * trim].decode("utf-16-le"))
    for node in added:
        element.insert_child(node)


class Follower:
    def __init__(self, session, urls):
        page = session.page()
        self._body, self._urls, self._path = page.one("#surfaces").html, urls, f"/s/{session.id}/"
        self._pass = page.one("#pass").attributes["value"]
        self._revision = re.search(r'data-revision="(\d+)"', page.html)[1]
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._follow)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    @property
    def html(self):
        return LexborHTMLParser(self._body).css_first("#surfaces").html

    def _follow(self):
        with httpx.Client(timeout=1, trust_env=False, verify=False) as http:
            while not self._stop.wait(0.02):
                url = f"{random.choice(self._urls)}{self._path}stream?since={self._revision}"
                headers = {"A2UI-Pass": self._pass}
                with (
                    suppress(httpx.TransportError),
                    http.stream("GET", url, headers=headers) as got,
                ):
                    self._read(got.iter_lines() if got.is_success else ())

    def _read(self, lines):
        revision, patch = self._revision, []
        for line in lines:
            if line.startswith("id: "):
                revision = line[4:]
            elif line.startswith("data: "):
                patch.append(line[6:])
            elif not line:
                self._body = patched(self._body, "\n".join(patch))
                self._revision, patch = revision, []
