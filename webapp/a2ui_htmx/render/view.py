"""A session's surfaces as HTML, with enough history to bring an open page up to date."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from ..catalog.i18n.locales import Locale
from ..checkpoints import checkpoint
from ..protocol.limits import Limits
from ..protocol.weight import CHARACTER
from ..surface.context import RenderContext
from ..surface.draft_layer import DraftLayer
from ..surface.instances import Fragment, Instance, html_weight
from ..surface.layer import INSTANCE_WEIGHT
from ..surface.state import Surface
from ..surface.tree import Tree
from .compiled_catalog import CompiledCatalog
from .components import ComponentRenderer
from .items import Remark, Status, draw_remark, draw_status
from .patches import Patch, Writer
from .revisions import RevisionHistory
from .translations import Translations
from .urls import MediaHosts

CONTAINER = "surfaces"
_STATUS = "status"
_CONTAINER_PARTS = (f'<div id="{CONTAINER}" class="a2-surfaces" aria-live="polite">', "</div>")

_SMALL_PAGE_WEIGHT = 12 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Rendering:
    encoded: bytes
    css: str
    """The rules that this HTML needs beside its catalogs' own."""

    @property
    def html(self) -> Markup:
        return Markup(self.encoded.decode())


class View:
    def __init__(
        self,
        limits: Limits,
        salt: bytes,
        locale: Locale,
        media_hosts: MediaHosts,
        strings: Translations,
    ) -> None:
        self.context = RenderContext(limits, salt, locale)
        self.trees: dict[str, Tree] = {}
        self.revision = 0
        self.media_hosts = media_hosts
        self._strings = strings
        self._history = RevisionHistory()
        self._is_exact = True
        """Whether the drafts have been drawn at the present revision."""
        self._closed_layers: list[DraftLayer] = []
        self.remarks: list[Remark] = []
        self.remarks_weight = 0
        self._status: Status | None = None
        self._order: dict[str, int] = {}
        """The place of each surface and remark, by DOM id."""
        self._container = Instance(CONTAINER, CONTAINER, None, (), "", "", -1)
        self.context.instances[CONTAINER] = self._container
        self._arrange()

    @property
    def weight(self) -> int:
        context = self.context
        drawn = (
            max(context.weight, context.expected_weight)
            + context.shown_weight
            + self._history.weight
        )
        closed = (layer.surface for layer in self._closed_layers)
        return drawn + self.remarks_weight + sum(one.weight + one.drafts.weight for one in closed)

    @property
    def has_undrawn_drafts(self) -> bool:
        trees = self.trees.values()
        return bool(self._closed_layers) or any(tree.draft_layer.is_stale for tree in trees)

    @property
    def shows_unsent(self) -> bool:
        """Whether the page must hold back media, since it shows a draft that is not yet sent."""
        layers = (tree.draft_layer for tree in self.trees.values())
        return self.media_hosts.has_unnamed and any(layer.shows_unsent for layer in layers)

    def add(self, surface: Surface, catalogs: Mapping[str, CompiledCatalog]) -> Tree:
        renderer = ComponentRenderer(catalogs, self.media_hosts, self._strings)
        self.trees[surface.id] = tree = Tree(surface, self.context, renderer, CONTAINER)
        self._order[tree.frame.id] = surface.serial
        self._arrange()
        return tree

    def remove(self, surface_id: str) -> None:
        tree = self.trees.pop(surface_id)
        tree.close()
        if any(tree.draft_layer):
            self._closed_layers.append(tree.draft_layer)
        del self._order[tree.frame.id]
        self._arrange()

    def show_remark(self, remark: Remark) -> None:
        """A remark with the serial of the last one takes its place."""
        dom_id = f"remark-{remark.serial}"
        self._draw_remark(dom_id, remark)
        self.remarks_weight += CHARACTER * len(remark.text)
        if dom_id in self._order:
            self.remarks_weight -= CHARACTER * len(self.remarks[-1].text)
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
        self.context.locale = locale
        for tree in self.trees.values():
            tree.invalidate_where(lambda instance: instance.localized)
        for remark in self.remarks:
            self._draw_remark(f"remark-{remark.serial}", remark)
        if self._status:
            self.show_status(self._status)

    def set_media_hosts(self, entries: Iterable[str], agent_origins: Iterable[str]) -> None:
        self.media_hosts.replace(entries, agent_origins)
        for tree in self.trees.values():
            tree.invalidate_where(lambda instance: True)

    def start_at(self, revision: int) -> None:
        """Take the present state as that revision, with no history before it."""
        self.revision = revision
        self.context.replaced = {}
        self._is_exact = not self.has_undrawn_drafts

    def advance(self) -> None:
        """Close a revision: what was redrawn since the last one becomes its history."""
        self.revision += 1
        self._history.add(self.context.replaced, is_exact=self._is_exact)
        self.context.replaced = {}
        self._is_exact = not self.has_undrawn_drafts

    def draw_drafts(self) -> None:
        """Bring up to date what drafts bear on. Never do this in an agent's request."""
        self.context.matcher.renew()
        while self._closed_layers:
            self._closed_layers.pop().close()
        for tree in self.trees.values():
            tree.draft_layer.refresh()

    def settle(self) -> None:
        """Draw the drafts as a part of the present revision. Nothing may be uncommitted."""
        self.draw_drafts()
        if self.context.replaced:
            self._history.amend(self.context.replaced)
            self.context.replaced = {}
        self._is_exact = True

    def render(self) -> Rendering:
        writer = Writer(self.context)
        writer.write(CONTAINER)
        return Rendering(writer.encoded(), "".join(sorted(writer.styles)))

    def knows(self, revision: int) -> bool:
        """Whether a page at that revision can be sent less than the whole state."""
        return self._history.reaches(self.revision - revision)

    def is_near(self, revision: int) -> bool:
        """Whether the patch from that revision is sure to be quick to make."""
        return self.weight < _SMALL_PAGE_WEIGHT or revision == self.revision

    def patch_since(self, revision: int) -> bytes:
        """One patch from that revision to the present: the current state, never a backlog."""
        patch = Patch(self.context)
        if self.knows(revision):
            patch.catch_up(self._history.seen(self.revision - revision))
        else:
            patch.morph(CONTAINER)
        return patch.finish(shows_unsent=self.shows_unsent)

    def _say(self, key: str) -> str:
        return self._strings.say(self.context.locale.language, key)

    def _draw_remark(self, dom_id: str, remark: Remark) -> None:
        checkpoint()
        self._show(dom_id, draw_remark(dom_id, remark, self._say, self.context.limits))

    def _show(self, dom_id: str, html: str) -> None:
        context, fragment = self.context, Fragment((html,))
        blank = Instance(dom_id, dom_id, None, (), "", CONTAINER, 0)
        instance = context.instances.setdefault(dom_id, blank)
        context.set_fragment(instance, fragment)
        weight = INSTANCE_WEIGHT + html_weight(fragment.parts)
        context.weight += weight - instance.weight
        instance.weight = weight

    def _arrange(self) -> None:
        children = sorted(self._order, key=self._order.__getitem__) + [_STATUS] * bool(self._status)
        self.context.set_fragment(self._container, Fragment(_CONTAINER_PARTS, (tuple(children),)))
