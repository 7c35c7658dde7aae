"""A session's surfaces as HTML, with enough history to bring an open page up to date."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from ..catalog.locales import Locale
from ..protocol.limits import Limits
from ..surface.stage import Instance, Shell, Stage
from ..surface.state import Surface
from ..surface.tree import Tree
from .kit import Kit
from .painter import Painter
from .patches import Patch, Writer
from .strings import Strings
from .transcript import Remark, Status, draw_remark, draw_status
from .urls import MediaHosts

CONTAINER = "surfaces"
_STATUS = "status"
_CONTAINER_PARTS = (f'<div id="{CONTAINER}" class="a2-surfaces" aria-live="polite">', "</div>")

# A page further behind than this is sent the whole current state.
_REVISIONS_KEPT = 128
_SHELLS_KEPT = 20_000
_SMALL_PAGE = 10_000


@dataclass(frozen=True, slots=True)
class Rendering:
    html: Markup
    css: str
    """The rules that this HTML needs beside its catalogs' own."""


class View:
    def __init__(
        self, limits: Limits, salt: bytes, locale: Locale, media_hosts: MediaHosts, strings: Strings
    ) -> None:
        self.stage = Stage(limits, salt, locale)
        self.trees: dict[str, Tree] = {}
        self.revision = 0
        self.media_hosts = media_hosts
        self._strings = strings
        self._history: deque[dict[str, Shell]] = deque()
        self._shells_kept = 0
        self.remarks: list[Remark] = []
        self._status: Status | None = None
        self._order: dict[str, int] = {}
        """The place of each surface and remark, by DOM id."""
        self._container = Instance(CONTAINER, CONTAINER, None, (), "", "", -1)
        self.stage.instances[CONTAINER] = self._container
        self._arrange()

    def add(self, surface: Surface, kits: Mapping[str, Kit]) -> Tree:
        painter = Painter(kits, self.media_hosts, self._strings)
        self.trees[surface.id] = tree = Tree(surface, self.stage, painter, CONTAINER)
        self._order[tree.frame.id] = surface.serial
        self._arrange()
        return tree

    def remove(self, surface_id: str) -> None:
        tree = self.trees.pop(surface_id)
        tree.close()
        del self._order[tree.frame.id]
        self._arrange()

    def show_remark(self, remark: Remark) -> None:
        """A remark with the serial of the last one takes its place."""
        dom_id = f"remark-{remark.serial}"
        self._show(dom_id, draw_remark(dom_id, remark, self._say))
        if dom_id in self._order:
            self.remarks[-1] = remark
        else:
            self.remarks.append(remark)
            self._order[dom_id] = remark.serial
            self._arrange()

    def show_status(self, status: Status) -> None:
        self._status = status
        self._show(_STATUS, draw_status(_STATUS, status, self._say))
        self._arrange()

    def set_locale(self, locale: Locale) -> None:
        self.stage.locale = locale
        for tree in self.trees.values():
            tree.invalidate_where(lambda instance: instance.localized)
        for remark in self.remarks:
            dom_id = f"remark-{remark.serial}"
            self._show(dom_id, draw_remark(dom_id, remark, self._say))
        if self._status:
            self.show_status(self._status)

    def set_media_hosts(self, entries: Iterable[str]) -> None:
        self.media_hosts.replace(entries)
        for tree in self.trees.values():
            tree.invalidate_where(lambda instance: True)

    def start_at(self, revision: int) -> None:
        """Take the present state as that revision, with no history before it."""
        self.revision = revision
        self.stage.replaced = {}

    def advance(self) -> None:
        """Close a revision: what was redrawn since the last one becomes its history."""
        self.revision += 1
        self._history.append(self.stage.replaced)
        self._shells_kept += len(self.stage.replaced)
        self.stage.replaced = {}
        while len(self._history) > 1 and (
            len(self._history) > _REVISIONS_KEPT or self._shells_kept > _SHELLS_KEPT
        ):
            self._shells_kept -= len(self._history.popleft())

    def render(self) -> Rendering:
        writer = Writer(self.stage.instances)
        writer.write(CONTAINER)
        return Rendering(Markup("".join(writer.pieces)), "".join(sorted(writer.styles)))

    def is_near(self, revision: int) -> bool:
        """Whether the patch from that revision is sure to be quick to make."""
        return len(self.stage.instances) < _SMALL_PAGE or revision == self.revision

    def patch_since(self, revision: int) -> str:
        """One patch from that revision to the present: the current state, never a backlog."""
        patch = Patch(self.stage.instances)
        behind = self.revision - revision
        if 0 <= behind <= len(self._history):
            seen: dict[str, Shell] = {}
            for age in range(1, behind + 1):
                seen.update(self._history[-age])
            patch.catch_up(seen)
        else:
            patch.morph(CONTAINER)
        return patch.text()

    def _say(self, key: str) -> str:
        return self._strings.say(self.stage.locale.language, key)

    def _show(self, dom_id: str, html: str) -> None:
        blank = Instance(dom_id, dom_id, None, (), "", CONTAINER, 0)
        self.stage.set_shell(self.stage.instances.setdefault(dom_id, blank), Shell((html,)))

    def _arrange(self) -> None:
        children = sorted(self._order, key=self._order.__getitem__) + [_STATUS] * bool(self._status)
        self.stage.set_shell(self._container, Shell(_CONTAINER_PARTS, (tuple(children),)))
