"""Writes instances out as HTML: whole, or as the least that brings an older page up to date.

static/patches.js applies the five kinds of patch: morph, insert, remove, tail and style. A sixth,
unsent, only tells static/media.js that the page shows a draft that the viewer has yet to send.
"""

import re
from collections.abc import Container, Iterable, Mapping
from itertools import groupby

from markupsafe import escape

from ..checkpoints import checkpoint
from ..surface.context import RenderContext
from ..surface.instances import Fragment, Instance, RowIds, Slot
from .tail_patch import tail_patch

_LINE_LENGTH = 8_000
_COMPARED_CHILDREN = 32
_START_TAG = re.compile(r"<([a-zA-Z][^\s/>]*)")


class Writer:
    def __init__(self, context: RenderContext) -> None:
        self._instances = context.shown or context.instances
        self.pieces: list[str] = []
        self.styles: set[str] = set()

    def write(self, dom_id: str) -> None:
        fragment, pieces = self._instances[dom_id].fragment, self.pieces
        if fragment.styles:
            self.styles.update(fragment.styles)
        pieces.append(fragment.parts[0])
        position = 0
        for slot in fragment.slots:
            checkpoint()
            for child in slot:
                self.write(child)
            pieces.append(fragment.parts[position := position + 1])

    def encoded(self) -> bytes:
        # Joined as text, one emoji would make every character of a page take four bytes.
        return b"".join(map(str.encode, self.pieces))


class Patch(Writer):
    def __init__(self, context: RenderContext) -> None:
        super().__init__(context)
        self._find = context.shown.find
        self._sent = set(context.hidden)
        """The instances that need no patch of their own, nor any for those inside them."""

    def catch_up(self, seen: Mapping[str, Fragment], growing: Container[str]) -> None:
        """Write what a page lacks.

        `seen` holds the fragment that it has, for each instance that may differ. `growing` are the
        ids of those that change at their end.
        """
        changed = filter(None, map(self._find, seen))
        for instance in sorted(changed, key=lambda instance: instance.depth):
            old, new = seen[instance.id], instance.fragment
            # Whether it is sent must not depend on a draft, since the agent can time that.
            shows_draft = old.shows_draft or new.shows_draft
            if (old == new and not shows_draft) or self._is_sent(instance):
                continue
            if instance.id in growing and (tail := tail_patch(instance.id, *old.parts, *new.parts)):
                self.pieces.append(tail)
            elif shows_draft and old.slots == new.slots:
                self._morph_around_children(new, seen)
            elif not shows_draft and (splices := _splices(old, new)) is not None:
                for before, after in splices:
                    self._splice(before, after)
            else:
                self.morph(instance.id)

    def morph(self, dom_id: str) -> None:
        self._send("morph", "", [dom_id])

    def finish(self, *, shows_unsent: bool) -> bytes:
        if shows_unsent:
            self.pieces.insert(0, "<hx-unsent></hx-unsent>")
        self.pieces[:0] = [f"<hx-style>{escape(css)}</hx-style>" for css in sorted(self.styles)]
        return _break_lines(self.encoded())

    def _is_sent(self, instance: Instance | None) -> bool:
        while instance is not None and instance.id not in self._sent:
            instance = self._find(instance.parent_id)
        return instance is not None

    def _morph_around_children(self, fragment: Fragment, seen: Mapping[str, Fragment]) -> None:
        """Send an instance's own HTML, with an empty element for each child that the page keeps."""
        self.styles.update(fragment.styles)
        self.pieces += ("<hx-morph>", fragment.parts[0])
        for slot, part in zip(fragment.slots, fragment.parts[1:], strict=True):
            checkpoint()
            for child in slot:
                on_page = seen.get(child) or self._instances[child].fragment
                tag = _tag_of(on_page.parts[0])
                self.pieces.append(f'<{tag} id="{child}" data-kept></{tag}>')
            self.pieces.append(part)
        self.pieces.append("</hx-morph>")

    def _splice(self, before: Slot, after: Slot) -> None:
        if isinstance(before, RowIds) and isinstance(after, RowIds):
            self._remove(before.between(after.count, before.count))
            if after.count > before.count:
                last, *added = after.between(before.count - 1, after.count)
                self._send("insert", f' after="{last}"', added)
            return
        present, wanted = set(before), set(after)
        self._remove([dom_id for dom_id in before if dom_id not in wanted])
        anchor = f' before="{next(dom_id for dom_id in after if dom_id in present)}"'
        for is_present, run in groupby(after, key=present.__contains__):
            if is_present:
                anchor = f' after="{list(run)[-1]}"'
            else:
                self._send("insert", anchor, run)

    def _remove(self, dom_ids: list[str]) -> None:
        if dom_ids:
            self.pieces += ("<hx-remove>", " ".join(dom_ids), "</hx-remove>")

    def _send(self, verb: str, attributes: str, dom_ids: Iterable[str]) -> None:
        self.pieces.append(f"<hx-{verb}{attributes}>")
        for dom_id in dom_ids:
            self._sent.add(dom_id)
            self.write(dom_id)
        self.pieces.append(f"</hx-{verb}>")


def _tag_of(html: str) -> str:
    found = _START_TAG.search(html)
    return found[1] if found else "div"


def _splices(old: Fragment, new: Fragment) -> list[tuple[Slot, Slot]] | None:
    """The children before and after, where they differ. None if the instance must be morphed."""
    if old.parts != new.parts:
        return None
    pairs = zip(old.slots, new.slots, strict=True)
    changed = [_without_same_start(before, after) for before, after in pairs if before != after]
    # A child that moves from one slot to another would be on the page twice for a moment.
    return changed if len(changed) <= 1 and all(_can_splice(*pair) for pair in changed) else None


def _can_splice(before: Slot, after: Slot) -> bool:
    """Whether it is enough to add and remove children around some that keep their order."""
    if isinstance(before, RowIds) and isinstance(after, RowIds):
        return before.prefix == after.prefix and min(before.count, after.count) > 0
    kept = set(before).intersection(after)
    return bool(kept) and [c for c in before if c in kept] == [c for c in after if c in kept]


def _without_same_start(before: Slot, after: Slot) -> tuple[Slot, Slot]:
    """Only the ends of two long lists, if they begin alike, as a conversation's items do."""
    if isinstance(before, tuple) and isinstance(after, tuple):
        same = min(len(before), len(after)) - _COMPARED_CHILDREN
        if same > 0 and before[: same + 1] == after[: same + 1]:
            return before[same:], after[same:]
    return before, after


def _break_lines(html: bytes) -> bytes:
    """Break long lines, since the browser's SSE reader rescans an unfinished one for each chunk."""
    lines, start, view = [], 0, memoryview(html)
    # Quotes in text are escaped, so ` id="` is always inside a tag, where a break is harmless.
    while (end := html.find(b' id="', start + _LINE_LENGTH)) != -1:
        lines.append(view[start:end])
        start = end + 1
    return b"\n".join([*lines, view[start:]])
