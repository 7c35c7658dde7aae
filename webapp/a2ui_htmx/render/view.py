"""A session as HTML: it draws surfaces and timeline items, and makes the patches for open pages.

It holds nothing that could not be drawn again from the session. Each step visits only the surfaces
that have changed, so a long conversation costs no more than a short one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from ..catalog.i18n.locales import Locale
from ..conversation.items import SurfaceItem
from ..conversation.queue import DeliveryQueue
from ..conversation.timeline import Timeline
from ..protocol.diagnostics import Diagnostic
from ..protocol.limits import Limits
from ..surface.context import RenderContext
from ..surface.controls import PendingMatch
from ..surface.draft_layer import DraftLayer
from ..surface.instances import INSTANCE_WEIGHT, UNDRAWN, Fragment, Instance, html_weight
from ..surface.state import Invalidation, Surface
from ..surface.tree import Tree
from .compiled_catalog import CompiledCatalog
from .components import ComponentRenderer
from .items import STATUS, ItemRenderer
from .partial_context import RenderSettings
from .patches import Patch, Writer
from .revisions import RevisionHistory
from .urls import MediaHosts

CONTAINER = "surfaces"
_CONTAINER_PARTS = (f'<div id="{CONTAINER}" class="a2-surfaces" aria-live="polite">', "</div>")
_SMALL_PAGE_WEIGHT = 12 * 1024 * 1024
# Of a surface's indexes while they are empty.
_TREE_WEIGHT = 8 * 1024


@dataclass(frozen=True, slots=True)
class Rendering:
    encoded: bytes
    css: str
    """The rules that this HTML needs beside its catalogs' own."""

    @property
    def html(self) -> Markup:
        return Markup(self.encoded.decode())


class View:
    def __init__(self, limits: Limits, salt: bytes, locale: Locale, settings: RenderSettings):
        self.context = RenderContext(limits, salt, locale)
        self.media_hosts = MediaHosts()
        self.items = ItemRenderer(self.context, settings.strings)
        self.trees: dict[str, Tree] = {}
        """By surface id."""
        self.pending_matches: dict[str, list[PendingMatch]] = {}
        """By surface id, the patterns that the page waits to have run on drafts."""
        self._settings = settings
        self._history = RevisionHistory()
        self._is_exact = True
        """Whether the drafts have been drawn at the present revision."""
        # The trees that need each kind of attention. Dicts keep them in order.
        self._stale: dict[Tree, None] = {}
        self._stale_drafts: dict[Tree, None] = {}
        self._calling: dict[Tree, None] = {}
        self._showing_unsent: dict[Tree, None] = {}
        self._closed_layers: list[DraftLayer] = []
        self._children: dict[int, str] = {}
        """The DOM id of each item that is shown, in order."""
        self._container = Instance(CONTAINER, CONTAINER, None, (), "", "", -1)
        self.context.instances[CONTAINER] = self._container
        self._arrange()

    @property
    def weight(self) -> int:
        context = self.context
        drawn = max(context.weight, context.expected_weight) + context.shown_weight
        closed = (layer.surface for layer in self._closed_layers)
        return drawn + self._history.weight + sum(one.weight + one.drafts.weight for one in closed)

    @property
    def is_small(self) -> bool:
        """Whether any patch is sure to be quick to make."""
        return self.weight < _SMALL_PAGE_WEIGHT

    @property
    def has_undrawn_drafts(self) -> bool:
        return bool(self._closed_layers or self._stale_drafts)

    @property
    def shows_unsent(self) -> bool:
        """Whether the page must hold back media, since it shows a draft that is not yet sent."""
        layers = (tree.draft_layer for tree in self._showing_unsent)
        return self.media_hosts.has_unnamed and any(layer.shows_unsent for layer in layers)

    def trees_with_calls(self) -> list[Tree]:
        """The trees that have calls to make to the agent's functions."""
        self._calling = {tree: None for tree in self._calling if tree.pending_calls}
        return list(self._calling)

    def add(self, surface: Surface, catalogs: Mapping[str, CompiledCatalog]) -> None:
        renderer = ComponentRenderer(catalogs, self.media_hosts, self._settings)
        self.trees[surface.id] = tree = Tree(surface, self.context, renderer, CONTAINER)
        self.context.weight += _TREE_WEIGHT
        self._stale[tree] = None

    def remove(self, surface_id: str) -> None:
        tree = self.trees.pop(surface_id)
        tree.close()
        self.context.weight -= _TREE_WEIGHT
        if any(tree.draft_layer):
            self._closed_layers.append(tree.draft_layer)
        for trees in (self._stale, self._stale_drafts, self._showing_unsent):
            trees.pop(tree, None)
        self.pending_matches.pop(surface_id, None)

    def invalidate(self, surface_id: str, invalidation: Invalidation) -> None:
        if tree := self.trees.get(surface_id):
            tree.invalidate(invalidation)
            self._stale[tree] = None

    def set_locale(self, locale: Locale) -> None:
        self.context.locale = locale
        for tree in self.trees.values():
            tree.invalidate_where(lambda instance: instance.localized)
            self._stale[tree] = None

    def set_media_hosts(self, entries: Iterable[str], agent_origins: Iterable[str]) -> None:
        self.media_hosts.replace(entries, agent_origins)
        for tree in self.trees.values():
            tree.invalidate_where(lambda instance: True)
            self._stale[tree] = None

    def draw_surfaces(self, diagnostics: list[Diagnostic], *, enforce_limits: bool) -> None:
        """Draw what has been invalidated. After `LimitPassed`, the rest stays to be drawn."""
        for tree in list(self._stale):
            self.context.begin(enforce_limits=enforce_limits)
            tree.refresh(diagnostics)
            del self._stale[tree]
            if tree.draft_layer.is_stale:
                self._stale_drafts[tree] = None
            if tree.pending_calls:
                self._calling[tree] = None

    def draw_timeline(self, timeline: Timeline) -> None:
        """Draw the items that have changed, and put them in order."""
        changed, timeline.changed = timeline.changed, {}
        has_new_order = False
        for item_id, has_moved in changed.items():
            item, dom_id = timeline.get(item_id), f"item-{item_id}"
            if item is None or has_moved:
                has_new_order |= self._children.pop(item_id, None) is not None
            if item is None or not item.is_shown:
                self._erase(dom_id)
                continue
            has_new_order |= has_moved
            if isinstance(item, SurfaceItem):
                dom_id = self.trees[item.surface_id].frame.id
            else:
                self._set_html(dom_id, self.items.draw(item, dom_id))
            self._children[item_id] = dom_id
        if has_new_order:
            self._arrange()

    def draw_status(self, deliveries: DeliveryQueue) -> None:
        is_new = STATUS not in self.context.instances
        self._set_html(STATUS, self.items.draw_status(deliveries))
        if is_new:
            self._arrange()

    def draw_drafts(self) -> None:
        """Draw what drafts bear on. Never do this in an agent's request, which could time it."""
        self.context.matcher.renew()
        while self._closed_layers:
            self._closed_layers.pop().close()
        for tree in list(self._stale_drafts):
            layer, surface_id = tree.draft_layer, tree.surface.id
            layer.refresh()
            del self._stale_drafts[tree]
            self._showing_unsent[tree] = None
            if pending := list(layer.unmatched):
                self.pending_matches[surface_id] = pending
            else:
                self.pending_matches.pop(surface_id, None)
        showing = (tree for tree in self._showing_unsent if tree.draft_layer.shows_unsent)
        self._showing_unsent = dict.fromkeys(showing)

    def settle(self) -> None:
        """Draw the drafts as a part of the present revision. Nothing may be uncommitted."""
        self.draw_drafts()
        if self.context.replaced:
            self._history.amend(self.context.replaced)
            self.context.replaced = {}
        self._is_exact = True

    def close_revision(self, *, keep_history: bool = True) -> None:
        """End a revision, and remember what pages at the one before have."""
        if keep_history:
            self._history.add(self.context.replaced, is_exact=self._is_exact)
        self.context.replaced = {}
        self._is_exact = not self.has_undrawn_drafts

    def render(self) -> Rendering:
        writer = Writer(self.context)
        writer.write(CONTAINER)
        return Rendering(writer.encoded(), "".join(sorted(writer.styles)))

    def can_patch(self, behind: int) -> bool:
        """Whether a page that is so many revisions behind can be sent less than the whole state."""
        return self._history.reaches(behind)

    def patch(self, behind: int) -> bytes:
        """One patch that brings such a page to the present: never a backlog."""
        patch = Patch(self.context)
        if self.can_patch(behind):
            patch.catch_up(self._history.seen(behind), self.items.has_markdown)
        else:
            patch.morph(CONTAINER)
        return patch.finish(shows_unsent=self.shows_unsent)

    def _set_html(self, dom_id: str, html: str) -> None:
        context, fragment = self.context, Fragment((html,))
        blank = Instance(dom_id, dom_id, None, (), "", CONTAINER, 0)
        instance = context.instances.setdefault(dom_id, blank)
        context.set_fragment(instance, fragment)
        weight = INSTANCE_WEIGHT + html_weight(fragment.parts)
        context.weight += weight - instance.weight
        instance.weight = weight

    def _erase(self, dom_id: str) -> None:
        if instance := self.context.instances.pop(dom_id, None):
            self.context.set_fragment(instance, UNDRAWN)
            self.context.weight -= instance.weight

    def _arrange(self) -> None:
        status = (STATUS,) if STATUS in self.context.instances else ()
        children = (*self._children.values(), *status)
        self.context.set_fragment(self._container, Fragment(_CONTAINER_PARTS, (children,)))
