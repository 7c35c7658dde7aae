"""A surface expanded into instances, from the agent's data alone.

Reports, limits and calls to the agent all come from here, so none of them can depend on a draft.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from time import monotonic

from ..catalog.definition import owner_of
from ..catalog.expressions import Children, Rows
from ..checkpoints import checkpoint
from ..protocol import v0_8
from ..protocol.faults import Fault, quote
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from .controls import Pending, Question
from .draft_layer import DraftLayer
from .forecast import FEWEST_INSTANCES, Sampler
from .graph import least_size
from .layer import Layer, Outlet, Painter
from .reading import Reading
from .stage import UNDRAWN, Instance, RowIds, Shell, Slot, Stage, id_stem, named_children
from .state import Damage, Surface
from .wiring import Wiring

# Far more than are reported. Each row of a long list may have the same one.
_MOST_FAULTS = 10_000
_FIRST_FORECAST_SECONDS = 0.05
_PAST_LIMIT = {
    "instances": "The page would have too many parts",
    "html_chars": "The page would be too large",
    "page_bytes": "The page would take too much memory",
    "draw_seconds": "The change takes too long to draw",
}


class Tree(Layer):
    def __init__(self, surface: Surface, stage: Stage, painter: Painter, parent_id: str) -> None:
        super().__init__(surface, stage, painter, stage.instances, Wiring())
        self.draft_layer = DraftLayer(surface, stage, painter, self.wiring)
        self.questions: dict[str, Question] = {}
        """The calls to the agent that have yet to be made."""
        self._sizes: dict[str, int] = {}
        stem = id_stem(surface.serial)
        self.frame = Instance(stem, stem, None, (), "", parent_id, 0)
        self._add(self.frame)

    def invalidate(self, damage: Damage) -> None:
        self._mark_damage(damage)
        self.draft_layer.note(damage)

    def invalidate_where(self, is_stale: Callable[[Instance], bool]) -> None:
        self._mark(filter(is_stale, self))
        self.draft_layer.note_everything()

    def refresh(self, faults: list[Fault]) -> None:
        """Redraw what is stale. After `LimitPassed` the rest stays stale, and the tree sound."""
        self._sizes.clear()
        stage, started, delay = self._stage, monotonic(), _FIRST_FORECAST_SECONDS
        try:
            for instance in self._stale_instances():
                if monotonic() - started > delay and self._forecast(instance.depth):
                    delay = 2 * (monotonic() - started)
                self._redraw(instance, faults)
        finally:
            stage.expected_weight = 0

    def missing_components(self) -> list[str]:
        """The ids that are waited for on the page."""
        return sorted(filter(None, self._by_component.keys() - self.surface.definitions.keys()))

    def close_question(self, call_id: str) -> None:
        if question := self.questions.pop(call_id, None):
            self._stage.weight -= len(question.call)

    def close_questions(self) -> None:
        for call_id in list(self.questions):
            self.close_question(call_id)

    def close(self) -> None:
        self.close_questions()
        self._remove(self.frame.id)

    def _mark_rewired(self, watched: set[Path], obscured: set[Path]) -> None:
        super()._mark_rewired(watched, obscured)
        if obscured:
            self.draft_layer.note(Damage(list(obscured)))

    def _redraw(self, instance: Instance, faults: list[Fault]) -> None:
        stage = self._stage
        reading = Reading(self.surface, stage, self.wiring, instance.scope)
        drawing = self._painter.draw(instance, reading)
        slots = self._place_children(instance, drawing.outlets) if drawing.outlets else ()
        if not slots and instance.shell.slots:
            self._remove_all(instance.shell.children())
        shell = Shell(drawing.parts, slots, tuple(drawing.styles))
        if shell != instance.shell:
            stage.set_shell(instance, shell)
        stage.weight += self._connect(instance, drawing, reading)
        self.draft_layer.note_instance(instance.id)
        if reading.pending:
            self._open_questions(instance, reading.pending)
        if reading.faults and len(faults) < _MOST_FAULTS:
            where = f"In {quote(owner_of(instance.component_id or 'theme'))}: "
            faults.extend(replace(f, message=where + f.message) for f in reading.faults)
        if stage.enforces_limits:
            self._enforce_limits()

    def _enforce_limits(self) -> None:
        stage, limits = self._stage, self._stage.limits
        self._allow_instances(len(stage.instances))
        if stage.html_chars > limits.html_chars:
            raise self._past("html_chars")
        if stage.weight > max(limits.page_bytes, stage.weight_before):
            raise self._past("page_bytes")
        if stage.is_overdue:
            raise self._past("draw_seconds")

    def _forecast(self, depth: int) -> bool:
        """Refuse early what is sure to pass a limit. Returns False if too little waits to tell."""
        stage, level, below = self._stage, self._stale[depth], self._stale.get(depth + 1, ())
        if len(level) < FEWEST_INSTANCES or not stage.enforces_limits:
            return False
        # Below, only those that this level has just added are sure to stay.
        waiting = [*level, *(one for one in below if one.shell is UNDRAWN)]
        forecast = Sampler(self.surface, stage, self.wiring, self._painter).forecast(waiting)
        # A page that was stored past its limit may be drawn again.
        if forecast.passed_limit and stage.weight_before <= stage.limits.page_bytes:
            raise self._past(forecast.passed_limit)
        stage.expected_weight = min(stage.weight + forecast.weight, stage.limits.page_bytes)
        return True

    def _past(self, limit: str) -> LimitPassed:
        return LimitPassed(self._stage.limits, limit, _PAST_LIMIT[limit])

    def _open_questions(self, instance: Instance, questions: list[Pending]) -> None:
        for question in questions:
            assert isinstance(question, Question)
            question.component_id = owner_of(instance.component_id or "")
            is_new = question.id not in self.questions and question.id not in self.surface.answers
            if is_new and len(self.questions) < self._stage.limits.agent_calls:
                self.questions[question.id] = question
                self._stage.weight += len(question.call)

    def _place_children(self, parent: Instance, outlets: list[Outlet]) -> tuple[Slot, ...]:
        stage = self._stage
        if stage.enforces_limits:
            self._allow_instances(sum(self._least_size(outlet) for outlet, _ in outlets))
            if parent.depth > stage.limits.graph_depth:
                raise LimitPassed(stage.limits, "graph_depth", "Components nest too deeply")
        old = parent.shell.slots
        seen: dict[str, int] = {}
        rows_before = {slot.prefix: slot.count for slot in old if isinstance(slot, RowIds)}
        slots = tuple(
            self._place_rows(parent, outlet, within, seen, rows_before)
            if isinstance(outlet, Rows)
            else self._place_named(parent, outlet, within, seen)
            for outlet, within in outlets
        )
        if old:
            for prefix, count in rows_before.items():
                self._remove_all(RowIds(prefix, count))
            self._remove_all(named_children(old) - named_children(slots))
        return slots

    def _place_rows(
        self,
        parent: Instance,
        rows: Rows,
        within: str,
        seen: dict[str, int],
        before: dict[str, int],
    ) -> Slot:
        """Takes its own entry out of `before`, the row counts by prefix, if it has one."""
        slot = self._row_ids(parent, rows, within, seen)
        kept = before.pop(slot.prefix, 0)
        self._remove_all(slot.between(rows.count, kept))
        if kept and self.surface.creation.version == v0_8.VERSION:
            kept = self._keep_rows_in_place(slot, min(kept, rows.count), rows)
        self._add_rows(parent, rows, within, slot, kept)
        return slot

    def _keep_rows_in_place(self, slot: RowIds, count: int, rows: Rows) -> int:
        """Remove the rows from the first that now stands for another key. Returns how many stay."""
        for index, dom_id in enumerate(slot.between(0, count)):
            if self._instances[dom_id].scope[-1] != rows.scope_of(index)[-1]:
                self._remove_all(slot.between(index, count))
                return index
        return count

    def _least_size(self, outlet: Children | Rows) -> int:
        if isinstance(outlet, Children):
            return len(outlet.ids)
        count_at = Reading(self.surface, self._stage, self.wiring, ()).count
        row = outlet.repeat.component_id
        return outlet.count * least_size(self.surface.definitions, row, count_at, self._sizes)

    def _allow_instances(self, count: int) -> None:
        if count > self._stage.limits.instances:
            raise self._past("instances")

    def _remove_all(self, dom_ids: Iterable[str]) -> None:
        for dom_id in dom_ids:
            self._remove(dom_id)

    def _remove(self, dom_id: str) -> None:
        checkpoint()
        instance = self._instances[dom_id]
        self._remove_all(instance.shell.children())
        self._stage.set_shell(instance, UNDRAWN)
        self._stage.weight -= instance.weight
        self._discard(instance)
        self.draft_layer.note_instance(dom_id)
