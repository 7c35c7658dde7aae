"""A surface expanded into instances, and kept up to date by redrawing only what a change hit."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from msgspec import Struct

from ..catalog.definition import owner_of
from ..catalog.expressions import Children, Rows
from ..protocol import v0_8
from ..protocol.faults import Fault, quote
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path, to_pointer
from .controls import Button, Field, Question
from .graph import least_size
from .reading import Reading
from .stage import UNDRAWN, Instance, RowIds, Shell, Slot, Stage, id_stem, named_children
from .state import Surface
from .wiring import Wiring


@dataclass(slots=True)
class Damage:
    """What a change may have put out of date."""

    paths: list[Path] = field(default_factory=list)
    components: list[str | None] = field(default_factory=list)
    """None stands for the surface's frame."""
    resets: list[Path] = field(default_factory=list)


class Drawing(Struct):
    """What came of drawing one instance."""

    parts: tuple[str, ...]
    outlets: list[tuple[Children | Rows, str]]
    """The children that go after each part but the last, and what they are within."""
    styles: list[str]
    controls: list[Field | Button]
    sent: list[Path]
    inspects_children: bool


class Painter(Protocol):
    def draw(self, instance: Instance, reading: Reading) -> Drawing: ...

    def draw_unavailable(self, instance: Instance, reading: Reading) -> Drawing: ...


class Tree:
    def __init__(self, surface: Surface, stage: Stage, painter: Painter, parent_id: str) -> None:
        self.surface = surface
        self.wiring = Wiring()
        self.questions: dict[str, Question] = {}
        """The calls to the agent that have yet to be made."""
        self._stage = stage
        self._painter = painter
        self._by_component: defaultdict[str | None, set[Instance]] = defaultdict(set)
        # By depth, so that parents go first and nothing is drawn only to be removed.
        self._stale: defaultdict[int, dict[Instance, None]] = defaultdict(dict)
        self._sizes: dict[str, int] = {}
        stem = id_stem(surface.serial)
        self.frame = Instance(stem, stem, None, (), "", parent_id, 0)
        self._add(self.frame)

    def invalidate(self, damage: Damage) -> None:
        for path in damage.paths:
            self._mark(self.wiring.readers(path))
        for path in damage.resets:
            self._mark(self.wiring.fields.members(path))
        for component_id in damage.components:
            instances = self._by_component.get(component_id, ())
            parents = (self._stage.instances[instance.parent_id] for instance in instances)
            self._mark(instances)
            self._mark(parent for parent in parents if parent.inspects_children)

    def invalidate_where(self, is_stale: Callable[[Instance], bool]) -> None:
        for instances in self._by_component.values():
            self._mark(filter(is_stale, instances))

    def refresh(self, faults: list[Fault]) -> None:
        """Redraw what is stale. After `LimitPassed` the rest stays stale, and the tree sound."""
        self._sizes.clear()
        while self._stale:
            depth = min(self._stale)
            level = self._stale[depth]
            for instance in list(level):
                self._redraw(instance, faults)
                del level[instance]
            del self._stale[depth]
            if not self._stale:
                self._mark(self.wiring.unsettled())

    def missing_components(self) -> list[str]:
        """The ids that are waited for on the page."""
        return sorted(filter(None, self._by_component.keys() - self.surface.definitions.keys()))

    def reading(self, scope: Path) -> Reading:
        return Reading(self.surface, self._stage, self.wiring, scope)

    def close(self) -> None:
        self._remove(self.frame.id)

    def _mark(self, instances: Iterable[Instance]) -> None:
        for instance in instances:
            self._stale[instance.depth][instance] = None

    def _redraw(self, instance: Instance, faults: list[Fault]) -> None:
        stage = self._stage
        reading = Reading(self.surface, stage, self.wiring, instance.scope)
        drawing, shows_typing = self._draw_within_limits(instance, reading)
        slots = self._place_children(instance, drawing.outlets) if drawing.outlets else ()
        if not slots and instance.shell.slots:
            self._remove_all(child for slot in instance.shell.slots for child in slot)
        shell = Shell(drawing.parts, slots, tuple(drawing.styles))
        if shell != instance.shell or shows_typing != instance.shows_typing:
            stage.set_shell(instance, shell, shows_typing)
        instance.localized = reading.localized
        instance.inspects_children = drawing.inspects_children
        self.wiring.connect(
            instance, tuple(reading.paths), tuple(drawing.sent), tuple(drawing.controls)
        )
        if reading.questions:
            self._note_questions(instance, reading.questions)
        # A fault may quote what it read, and the agent must not learn what is being typed.
        if reading.faults and not shows_typing:
            where = f"In {quote(owner_of(instance.component_id or 'theme'))}: "
            faults.extend(replace(f, message=where + f.message) for f in reading.faults)
        if stage.enforces_limits:
            self._allow_instances(len(stage.instances))
            if time.monotonic() > stage.deadline:
                raise LimitPassed(stage.limits, "draw_seconds", "The change takes too long to draw")
            if stage.html_chars[False] > stage.limits.html_chars:
                raise LimitPassed(stage.limits, "html_chars", "The page would be too large")

    def _note_questions(self, instance: Instance, questions: list[Question]) -> None:
        """One that holds typing waits for a press, like all else that the viewer has entered."""
        is_in_typed_row = self._is_in_typed_row(instance)
        for question in questions:
            question.component_id = owner_of(instance.component_id or "")
            is_withheld = question.holds_typing or is_in_typed_row
            has_room = len(self.questions) < self._stage.limits.agent_calls
            if has_room and not is_withheld and question.id not in self.surface.answers:
                self.questions[question.id] = question

    def _is_in_typed_row(self, instance: Instance) -> bool:
        """Such a row gives away what was entered just by being there."""
        drafts, scope = self.surface.drafts, instance.scope
        if not drafts.entries or instance is self.frame:
            return False
        is_typed = any(scope[:length] in drafts for length in range(len(scope) + 1))
        return is_typed or self._is_in_typed_row(self._stage.instances[instance.parent_id])

    def _draw_within_limits(self, instance: Instance, reading: Reading) -> tuple[Drawing, bool]:
        """Also says whether it read a draft. If so, a limit gives a placeholder and no refusal."""
        if not self.surface.drafts.entries:
            return self._painter.draw(instance, reading), False
        try:
            drawing = self._painter.draw(instance, reading)
        except LimitPassed:
            if not reading.is_typed(reading.paths):
                raise
            return self._painter.draw_unavailable(instance, reading), True
        bound = [control.path for control in drawing.controls if type(control) is Field]
        if not reading.is_typed([*reading.paths, *drawing.sent, *bound]):
            return drawing, False
        if self._stage.html_chars[True] > self._stage.limits.html_chars and not bound:
            return self._painter.draw_unavailable(instance, reading), True
        return drawing, True

    def _place_children(
        self, parent: Instance, outlets: list[tuple[Children | Rows, str]]
    ) -> tuple[Slot, ...]:
        stage = self._stage
        if stage.enforces_limits:
            for outlet, _ in outlets:
                if type(outlet) is Rows:
                    self._allow_instances(outlet.count * self._row_size(outlet))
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

    def _place_named(
        self, parent: Instance, children: Children, within: str, seen: dict[str, int]
    ) -> Slot:
        indexes = parent.id[len(parent.stem) :]
        ids = []
        row, depth = children.row or (), parent.depth + 1
        for child in children.ids:
            counted = to_pointer((*row, child)) if row else child
            seen[counted] = occurrence = seen.get(counted, 0) + 1
            stem = id_stem(parent.stem, within, child, occurrence, *row)
            ids.append(dom_id := stem + indexes)
            if dom_id not in self._stage.instances:
                scope = row or parent.scope
                self._add(Instance(dom_id, stem, child, scope, within, parent.id, depth, bool(row)))
        return tuple(ids)

    def _place_rows(
        self,
        parent: Instance,
        rows: Rows,
        within: str,
        seen: dict[str, int],
        before: dict[str, int],
    ) -> Slot:
        """Takes its own entry out of `before`, the row counts by prefix, if it has one."""
        child, array = rows.repeat.component_id, rows.repeat.array
        seen[child] = occurrence = seen.get(child, 0) + 1
        stem = id_stem(parent.stem, within, child, occurrence, array.absolute, *array.path)
        slot = RowIds(f"{stem}{parent.id[len(parent.stem) :]}-", rows.count)
        kept = before.pop(slot.prefix, 0)
        self._remove_all(slot.between(rows.count, kept))
        keys = rows.keys
        if kept and self.surface.creation.version == v0_8.VERSION:
            kept = self._keep_rows_in_place(slot, min(kept, rows.count), keys)
        for index, dom_id in enumerate(slot.between(kept, rows.count), kept):
            scope = (*rows.path, keys[index] if keys else str(index))
            depth = parent.depth + 1
            self._add(Instance(dom_id, stem, child, scope, within, parent.id, depth, is_row=True))
        return slot

    def _keep_rows_in_place(self, slot: RowIds, count: int, keys: list[str] | None) -> int:
        """Remove the rows from the first that now stands for another key. Returns how many stay."""
        for index, dom_id in enumerate(slot.between(0, count)):
            if self._stage.instances[dom_id].scope[-1] != (keys[index] if keys else str(index)):
                self._remove_all(slot.between(index, count))
                return index
        return count

    def _row_size(self, rows: Rows) -> int:
        count_at = self.reading(()).count
        return least_size(self.surface.definitions, rows.repeat.component_id, count_at, self._sizes)

    def _allow_instances(self, count: int) -> None:
        if count > self._stage.limits.instances:
            raise LimitPassed(self._stage.limits, "instances", "The page would have too many parts")

    def _add(self, instance: Instance) -> None:
        self._stage.instances[instance.id] = instance
        self._by_component[instance.component_id].add(instance)
        self._stale[instance.depth][instance] = None

    def _remove_all(self, dom_ids: Iterable[str]) -> None:
        for dom_id in dom_ids:
            self._remove(dom_id)

    def _remove(self, dom_id: str) -> None:
        instance = self._stage.instances.pop(dom_id)
        for slot in instance.shell.slots:
            self._remove_all(slot)
        self._stage.set_shell(instance, UNDRAWN)
        self.wiring.connect(instance, (), (), ())
        siblings = self._by_component[instance.component_id]
        siblings.remove(instance)
        if not siblings:
            del self._by_component[instance.component_id]
        if instance.depth in self._stale:
            self._stale[instance.depth].pop(instance, None)
