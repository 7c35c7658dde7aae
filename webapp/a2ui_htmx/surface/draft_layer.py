"""Draws the instances that drafts affect a second time, for the viewer alone.

An instance here overrides the `Tree`'s instance of the same id, or exists only because of a
draft, as a row for a chosen option does. An agent's message only leaves a note of what it changed.
The drawing is done later, when a page asks for it.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from time import thread_time

from msgspec.structs import replace

from ..catalog.expressions import Rows
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from .context import RenderContext
from .controls import Button, Field, PendingMatch
from .dependencies import DependencyIndex
from .draft_evaluation import DraftEvalContext, FieldOnlyEvalContext
from .evaluation import EvalContext
from .incremental_redraw import ComponentRenderer, Drawing, Layer
from .instances import INSTANCE_WEIGHT, UNDRAWN, Fragment, Instance, html_weight
from .state import Invalidation, Surface
from .timing_padding import pad

# Past this many notes, everything here is drawn again instead.
_MOST_NOTES = 2000
# The greatest weight of a component that a placeholder may replace.
_HEAVIEST_REPLACED = 16 * 1024


class DraftLayer(Layer):
    def __init__(
        self,
        surface: Surface,
        context: RenderContext,
        renderer: ComponentRenderer,
        base: DependencyIndex,
    ) -> None:
        super().__init__(surface, context, renderer, context.shown, DependencyIndex(base))
        self._base = base
        self._invalidation = Invalidation()
        self._changed_ids: list[str] = []
        self._notes = _MOST_NOTES
        self._hiding: dict[Instance, set[str]] = {}
        """The instances that have fewer children than the tree's, with the ids that they hide."""
        self._children: dict[str, set[str]] = {}
        self._shown_drafts: dict[str, list[Path]] = {}
        self._unmatched: dict[str, list[PendingMatch]] = {}

    @property
    def is_stale(self) -> bool:
        return bool(self._notes and (self._by_component or self.surface.drafts))

    @property
    def shows_unsent(self) -> bool:
        """Whether a check or another component shows a draft that no press has sent."""
        sent = self.surface.drafts.sent
        return any(path not in sent for paths in self._shown_drafts.values() for path in paths)

    @property
    def unmatched(self) -> Iterator[PendingMatch]:
        """The patterns that the page waits to have run on drafts."""
        return chain.from_iterable(self._unmatched.values())

    def note(self, invalidation: Invalidation) -> None:
        own = self._invalidation
        self._notes += len(invalidation.paths) + len(invalidation.components)
        self._notes += len(invalidation.resets) + len(invalidation.drafts)
        if self._notes < _MOST_NOTES:
            own.paths += invalidation.paths
            own.components += invalidation.components
            own.resets += invalidation.resets
            own.drafts += invalidation.drafts

    def note_instance(self, dom_id: str) -> None:
        """Note that the tree has drawn or removed this instance."""
        self._notes += 1
        if self._notes < _MOST_NOTES:
            self._changed_ids.append(dom_id)

    def note_everything(self) -> None:
        self._notes = _MOST_NOTES

    def refresh(self) -> None:
        """Redraw what is stale. The agent can time this, so each instance's drawing is padded."""
        if self.is_stale:
            context = self._context
            context.begin(enforce_limits=True)
            self._mark_noted()
            for instance in self._stale_instances():
                if not self._has_place(instance):
                    self._remove(instance)
                    continue
                base, started = context.instances.get(instance.id), thread_time()
                evaluation = self._redraw(instance, base)
                if not context.is_overdue:
                    draw_plain = partial(self._draw_without_drafts, base or instance)
                    pad(started, draw_plain, evaluation.option_chars)
        self._invalidation, self._changed_ids, self._notes = Invalidation(), [], 0

    def close(self) -> None:
        for instance in list(self):
            self._remove(instance)

    def evaluation(
        self, scope: Path, place: str = "", kind: type[DraftEvalContext] = DraftEvalContext
    ) -> DraftEvalContext:
        layer = self.dependencies
        return kind(self.surface, self._context, self._base, scope, layer=layer, place=place)

    def control(self, digest: str) -> Field | Button | None:
        """The control on the page that has this digest."""
        for dependencies in (self.dependencies, self._base):
            for dom_id, control in dependencies.controls.get(digest, {}).items():
                if self._is_shown(dom_id, dependencies):
                    return control
        return None

    def fields_at(self, paths: Iterable[Path]) -> list[Field]:
        """The fields on the page that are bound at, above or below these paths."""
        paths = list(paths)
        found = [
            control
            for dependencies in (self.dependencies, self._base)
            for bound in {one for path in paths for one in dependencies.fields.overlapping(path)}
            for instance in dependencies.fields[bound]
            if self._is_shown(instance.id, dependencies)
            for control in instance.controls
            if isinstance(control, Field) and control.path == bound
        ]
        return sorted(found, key=lambda field: field.path)

    def _is_shown(self, dom_id: str, dependencies: DependencyIndex) -> bool:
        is_replaced = dependencies is self._base and dom_id in self._instances
        return not is_replaced and self._context.is_on_page(dom_id)

    def _mark_noted(self) -> None:
        drafts = self.surface.drafts
        if self._notes >= _MOST_NOTES:
            self._mark(list(self))
            for path in [*drafts.values, *drafts.touched, *self.dependencies.obscured]:
                self._override(self._base.readers(path))
            for path in list(self.dependencies.shown) + list(self.dependencies.fields):
                self._override(self._base.fields.members(path))
            return
        self._mark_invalidated(self._invalidation)
        for path in self._invalidation.drafts:
            self._mark(self.dependencies.readers(path))
            self._override(self._base.readers(path))
        self._mark(self._hiding)
        for dom_id in self._changed_ids:
            if dom_id in self._instances:
                self._mark([self._instances[dom_id]])
            elif (base := self._context.instances.get(dom_id)) and self._may_affect(base):
                self._override([base])

    def _mark_dependents(self, watched: set[Path], obscured: set[Path]) -> None:
        super()._mark_dependents(watched, obscured)
        for path in watched:
            self._override(self._base.fields.members(path))
        for path in obscured:
            self._override(self._base.readers(path))

    def _may_affect(self, base: Instance) -> bool:
        """Whether a draft could make one of the tree's instances look different."""
        drafts, own = self.surface.drafts, self.dependencies
        bound = [control.path for control in base.controls if isinstance(control, Field)]
        return any(own.is_watched(path, base.id) for path in bound) or any(
            index.overlaps(path)
            for path in (*base.shown, *base.sent, *bound)
            for index in (drafts.values, drafts.touched, own.obscured)
        )

    def _override(self, instances: Iterable[Instance]) -> None:
        """Draw these instances of the tree's in this layer from now on."""
        for base in instances:
            if base.id not in self._instances:
                place = (base.scope, base.within, base.parent_id, base.depth, base.is_row)
                super()._add(Instance(base.id, base.stem, base.component_id, *place))

    def _add(self, instance: Instance) -> None:
        if self._context.shown.find(instance.id) is None:
            super()._add(instance)

    def _has_place(self, instance: Instance) -> bool:
        is_in_tree = instance.id in self._context.instances
        return is_in_tree or instance.id in self._children.get(instance.parent_id, ())

    def _draw_without_drafts(self, instance: Instance) -> EvalContext:
        evaluation = EvalContext(self.surface, self._context, self._base, instance.scope)
        with suppress(LimitPassed):
            self._renderer.draw(instance, evaluation)
        return evaluation

    def _redraw(self, instance: Instance, base: Instance | None) -> DraftEvalContext:
        context = self._context
        if base:
            instance.scope = base.scope  # A v0.8 row keeps its id when its key changes.
        drawing, evaluation = self._draw_within_limits(instance, base)
        # No rows are skipped here, as `_add` passes over those that exist.
        slots = self._place(instance, drawing.outlets, keep_rows=lambda *_: 0)
        fragment = Fragment(drawing.parts, slots, tuple(drawing.styles))
        hidden = set(base.fragment.children()).difference(fragment.children()) if base else set()
        self._hide(instance, hidden)
        if base and self._would_leak(base, evaluation, hidden):
            fragment, drawing.controls = base.fragment, _controls_of(base, drawing)
            self._hide(instance, set(), watch=True)
        self._shown_drafts.pop(instance.id, None)
        if shown := evaluation.shown_drafts():
            self._shown_drafts[instance.id] = shown
        self._set_fragment(instance, replace(fragment, shows_draft=bool(shown)))
        context.shown_weight += self._connect(instance, drawing, evaluation)
        self._unmatched.pop(instance.id, None)
        if unmatched := [one for one in evaluation.pending if isinstance(one, PendingMatch)]:
            self._unmatched[instance.id] = unmatched
        return evaluation

    def _draw_within_limits(
        self, instance: Instance, base: Instance | None
    ) -> tuple[Drawing, DraftEvalContext]:
        """Draw an instance. Past a limit, draw a placeholder, as an error would reach the agent."""
        context, limits = self._context, self._context.limits
        # A field stays on the page if it can, so that the viewer can shorten what they entered.
        fields = [one for one in base.controls if isinstance(one, Field)] if base else []
        room = limits.draft_bytes * (2 if fields else 1) - context.shown_weight + instance.weight
        is_late = context.is_overdue and not fields
        if room > 0 and instance.depth <= limits.graph_depth + 1 and not is_late:
            for kind in (DraftEvalContext, FieldOnlyEvalContext) if fields else (DraftEvalContext,):
                evaluation = self.evaluation(instance.scope, instance.id, kind)
                with suppress(LimitPassed):
                    drawing = self._renderer.draw(instance, evaluation)
                    if _weight_of(drawing) <= room:
                        return drawing, evaluation
        evaluation = self.evaluation(instance.scope, instance.id)
        evaluation.is_past_limit = True
        drawing = self._renderer.draw_unavailable(instance, evaluation)
        if base:
            # It is tried again when anything changes that the tree's instance read.
            evaluation.paths += base.shown
            drawing.controls = _controls_of(base, drawing)
        return drawing, evaluation

    def _would_leak(self, base: Instance, evaluation: DraftEvalContext, hidden: set[str]) -> bool:
        """Whether showing this drawing in place of the tree's would tell the agent of a draft."""
        # A placeholder is far quicker to send than what a draft just within the limit gives.
        if evaluation.is_past_limit and (base.fragment.slots or base.weight > _HEAVIEST_REPLACED):
            return True
        # So would a request for media that the page made, or did not make, because of a draft.
        drawn, expected = (list(filter(None, one.loads)) for one in (evaluation, base))
        return drawn != expected or any(map(self._loads, hidden))

    def _loads(self, dom_id: str) -> bool:
        """Whether one of the tree's instances, or any inside it, loads from an unlisted host."""
        instance = self._context.instances[dom_id]
        return any(instance.loads) or any(map(self._loads, instance.fragment.children()))

    def _hide(self, instance: Instance, dom_ids: set[str], *, watch: bool = False) -> None:
        self._context.hidden -= self._hiding.pop(instance, set())
        if dom_ids or watch:
            self._hiding[instance] = dom_ids
            self._context.hidden |= dom_ids

    def _set_fragment(self, instance: Instance, fragment: Fragment) -> None:
        context = self._context
        seen = instance
        if instance.fragment is UNDRAWN:
            seen = context.instances.get(instance.id, instance)
        if seen.fragment is not UNDRAWN and (seen.fragment != fragment or fragment.shows_draft):
            context.replaced.setdefault(instance.id, seen.fragment)
        instance.fragment = fragment
        before = self._children.pop(instance.id, set())
        if children := set(fragment.children()):
            self._children[instance.id] = children
        # They are removed when their turn comes, unless the tree has them.
        self._mark(self._instances[one] for one in before - children if one in self._instances)

    def _remove(self, instance: Instance) -> None:
        self._set_fragment(instance, UNDRAWN)
        self._hide(instance, set())
        self._shown_drafts.pop(instance.id, None)
        self._unmatched.pop(instance.id, None)
        self._context.shown_weight -= instance.weight
        self._discard(instance)


def _weight_of(drawing: Drawing) -> int:
    rows = sum(len(outlet) for outlet, _ in drawing.outlets if isinstance(outlet, Rows))
    return html_weight(drawing.parts) + rows * INSTANCE_WEIGHT


def _controls_of(base: Instance, drawing: Drawing) -> list[Field | Button]:
    """The tree's controls, with their checks run on drafts. One that was not drawn fails."""
    drawn = {control.digest: control for control in drawing.controls}
    return [drawn.get(one.digest) or replace(one, failing=True) for one in base.controls]
