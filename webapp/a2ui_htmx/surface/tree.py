"""A surface expanded into instances, from the agent's data alone.

Reports, limits and calls to the agent all come from here, so none of them can depend on a draft.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from time import monotonic

from ..catalog.definition import owner_of
from ..catalog.expressions import Children, Rows
from ..checkpoints import checkpoint
from ..protocol.diagnostics import Diagnostic, quote
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from .context import RenderContext
from .controls import PendingCall
from .dependencies import DependencyIndex
from .draft_layer import DraftLayer
from .evaluation import EvalContext
from .incremental_redraw import ComponentRenderer, Drawing, Layer, Outlet
from .instances import UNDRAWN, Fragment, Instance, RowIds, Slot, id_stem, named_children
from .limit_forecast import FEWEST_INSTANCES, forecast, least_size
from .state import Invalidation, Surface

# Far more than are reported. Each row of a long list may have the same one.
_MOST_DIAGNOSTICS = 10_000
_FIRST_FORECAST_SECONDS = 0.05
_PAST_LIMIT = {
    "instances": "The page would have too many parts",
    "html_chars": "The page would be too large",
    "page_bytes": "The page would take too much memory",
    "draw_seconds": "The change takes too long to draw",
}


class Tree(Layer):
    def __init__(
        self, surface: Surface, context: RenderContext, renderer: ComponentRenderer, parent_id: str
    ) -> None:
        super().__init__(surface, context, renderer, context.instances, DependencyIndex())
        self.draft_layer = DraftLayer(surface, context, renderer, self.dependencies)
        self.pending_calls: dict[str, PendingCall] = {}
        """The calls to the agent that have yet to be made."""
        self._sizes: dict[str, int] = {}
        stem = id_stem(surface.serial)
        self.frame = Instance(stem, stem, None, (), "", parent_id, 0)
        self._add(self.frame)

    def invalidate(self, invalidation: Invalidation) -> None:
        self._mark_invalidated(invalidation)
        self.draft_layer.note(invalidation)

    def invalidate_where(self, is_stale: Callable[[Instance], bool]) -> None:
        self._mark(filter(is_stale, self))
        self.draft_layer.note_everything()

    def refresh(self, diagnostics: list[Diagnostic]) -> None:
        """Redraw what is stale. After `LimitPassed` the rest stays stale, and the tree sound."""
        self._sizes.clear()
        context, started, delay = self._context, monotonic(), _FIRST_FORECAST_SECONDS
        try:
            for instance in self._stale_instances():
                if monotonic() - started > delay and self._forecast(instance.depth):
                    delay = 2 * (monotonic() - started)
                self._redraw(instance, diagnostics)
        finally:
            context.expected_weight = 0

    def missing_components(self) -> list[str]:
        """The ids that the page refers to, but that the agent has not defined yet."""
        return sorted(filter(None, self._by_component.keys() - self.surface.definitions.keys()))

    def close_call(self, call_id: str) -> None:
        if pending_call := self.pending_calls.pop(call_id, None):
            self._context.weight -= len(pending_call.call)

    def close_calls(self) -> None:
        for call_id in list(self.pending_calls):
            self.close_call(call_id)

    def close(self) -> None:
        self.close_calls()
        self._remove([self.frame.id])

    def _mark_dependents(self, watched: set[Path], obscured: set[Path]) -> None:
        super()._mark_dependents(watched, obscured)
        if obscured:
            self.draft_layer.note(Invalidation(list(obscured)))

    def _draw(self, instance: Instance) -> tuple[Drawing, EvalContext]:
        evaluation = EvalContext(self.surface, self._context, self.dependencies, instance.scope)
        return self._renderer.draw(instance, evaluation), evaluation

    def _redraw(self, instance: Instance, diagnostics: list[Diagnostic]) -> None:
        context = self._context
        drawing, evaluation = self._draw(instance)
        slots = self._place_children(instance, drawing.outlets) if drawing.outlets else ()
        if not slots and instance.fragment.slots:
            self._remove(instance.fragment.children())
        fragment = Fragment(drawing.parts, slots, tuple(drawing.styles))
        if fragment != instance.fragment:
            context.set_fragment(instance, fragment)
        context.weight += self._connect(instance, drawing, evaluation)
        self.draft_layer.note_instance(instance.id)
        for call in evaluation.pending:
            assert isinstance(call, PendingCall)  # Only a draft leaves a pattern to be run.
            self._open_call(call)
        if evaluation.diagnostics and len(diagnostics) < _MOST_DIAGNOSTICS:
            where = f"In {quote(owner_of(instance.component_id or 'theme'))}: "
            diagnostics += (replace(d, message=where + d.message) for d in evaluation.diagnostics)
        if context.enforces_limits:
            self._enforce_limits()

    def _enforce_limits(self) -> None:
        context, limits = self._context, self._context.limits
        if len(context.instances) > limits.instances:
            raise self._past("instances")
        if context.html_chars > limits.html_chars:
            raise self._past("html_chars")
        if context.weight > limits.page_bytes and context.weight > context.weight_before:
            raise self._past("page_bytes")
        if context.is_overdue:
            raise self._past("draw_seconds")

    def _forecast(self, depth: int) -> bool:
        """Raise early if a limit is sure to be passed. Returns False if too few instances wait."""
        context, level, below = self._context, self._stale[depth], self._stale.get(depth + 1, ())
        if len(level) < FEWEST_INSTANCES or not context.enforces_limits:
            return False
        # Below, only those that this level has just added are sure to stay.
        waiting = [*level, *(one for one in below if one.fragment is UNDRAWN)]
        # Patterns have a budget for the whole request, which trials must neither use nor multiply.
        with context.matcher.suspended():
            weight, passed_limit = forecast(waiting, self._draw, context.limits)
        # A page that was stored past its limit may be drawn again.
        if passed_limit and context.weight_before <= context.limits.page_bytes:
            raise self._past(passed_limit)
        context.expected_weight = min(context.weight + weight, context.limits.page_bytes)
        return True

    def _past(self, limit: str) -> LimitPassed:
        return LimitPassed(self._context.limits, limit, _PAST_LIMIT[limit])

    def _open_call(self, call: PendingCall) -> None:
        is_new = call.id not in self.pending_calls and call.id not in self.surface.answers
        if is_new and len(self.pending_calls) < self._context.limits.agent_calls:
            self.pending_calls[call.id] = call
            self._context.weight += len(call.call)

    def _place_children(self, parent: Instance, outlets: list[Outlet]) -> tuple[Slot, ...]:
        context = self._context
        if context.enforces_limits:
            self._allow_instances(sum(self._least_size(outlet) for outlet, _ in outlets))
            if parent.depth > context.limits.graph_depth:
                raise LimitPassed(context.limits, "graph_depth", "Components nest too deeply")
        old = parent.fragment.slots
        rows_before = {slot.prefix: slot.count for slot in old if isinstance(slot, RowIds)}
        slots = self._place(parent, outlets, partial(self._keep_rows, rows_before))
        if old:
            for prefix, count in rows_before.items():
                self._remove(RowIds(prefix, count))
            self._remove(named_children(old) - named_children(slots))
        return slots

    def _keep_rows(self, rows_before: dict[str, int], ids: RowIds, rows: Rows) -> int:
        """Remove a template's surplus rows, and its entry in `rows_before`. Count what stays."""
        had = rows_before.pop(ids.prefix, 0)
        kept = min(had, rows.count)
        if self.surface.dialect.iterates_maps:
            # Rows stay only up to the first that now stands for another key.
            keys = enumerate(self._instances[dom_id].scope[-1] for dom_id in ids.between(0, kept))
            kept = next((index for index, key in keys if key != rows.scope_of(index)[-1]), kept)
        self._remove(ids.between(kept, had))
        return kept

    def _least_size(self, outlet: Children | Rows) -> int:
        if isinstance(outlet, Children):
            return outlet.count
        evaluation = EvalContext(self.surface, self._context, self.dependencies, ())
        return outlet.count * least_size(outlet.repeat.component_id, evaluation, self._sizes)

    def _allow_instances(self, count: int) -> None:
        if count > self._context.limits.instances:
            raise self._past("instances")

    def _remove(self, dom_ids: Iterable[str]) -> None:
        """Remove these instances and their descendants."""
        for dom_id in dom_ids:
            checkpoint()
            instance = self._instances[dom_id]
            self._remove(instance.fragment.children())
            self._context.set_fragment(instance, UNDRAWN)
            self._context.weight -= instance.weight
            self._discard(instance)
            self.draft_layer.note_instance(dom_id)
