"""A surface expanded into instances, and kept up to date by redrawing only what a change hit."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from msgspec import Struct

from ..catalog.definition import owner_of
from ..catalog.expressions import Children, Rows
from ..protocol.faults import Fault, quote
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from .controls import Button, Field
from .reading import Reading
from .stage import UNDRAWN, Instance, RowIds, Shell, Slot, Stage, id_stem
from .state import Surface
from .wiring import Wiring


@dataclass(slots=True)
class Damage:
    """What a change may have put out of date."""

    paths: list[Path] = field(default_factory=list)
    components: list[str] = field(default_factory=list)


class Drawing(Struct):
    """What came of drawing one instance."""

    parts: tuple[str, ...]
    outlets: list[tuple[Children | Rows, str]]
    """The children that go after each part but the last, and what they are within."""
    styles: list[str]
    controls: list[Field | Button]
    sent: list[Path]
    inspects_children: bool


Draw = Callable[[Instance, Reading], Drawing]


class Tree:
    def __init__(self, surface: Surface, stage: Stage, draw: Draw, parent_id: str) -> None:
        self.surface = surface
        self.wiring = Wiring()
        self._stage = stage
        self._draw = draw
        self._by_component: defaultdict[str | None, set[Instance]] = defaultdict(set)
        # By depth, so that parents go first and nothing is drawn only to be removed.
        self._stale: defaultdict[int, dict[Instance, None]] = defaultdict(dict)
        stem = id_stem(surface.serial)
        self.frame = Instance(stem, stem, None, (), "", parent_id, 0)
        self._add(self.frame)

    def invalidate(self, damage: Damage) -> None:
        for path in damage.paths:
            self._mark(self.wiring.readers(path))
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
        drawing = self._draw(instance, reading)
        slots = self._place_children(instance, drawing.outlets) if drawing.outlets else ()
        if not slots and instance.shell.slots:
            self._remove_all(child for slot in instance.shell.slots for child in slot)
        shell = Shell(drawing.parts, slots, tuple(drawing.styles))
        if shell != instance.shell:
            stage.set_shell(instance, shell)
        instance.localized = reading.localized
        instance.inspects_children = drawing.inspects_children
        self.wiring.connect(
            instance, tuple(reading.paths), tuple(drawing.sent), tuple(drawing.controls)
        )
        # A fault may quote what it read, and the agent must not learn what is being typed.
        if reading.faults and not self._reads_typing(instance, reading):
            where = f"In {quote(owner_of(instance.component_id or 'theme'))}: "
            faults.extend(replace(f, message=where + f.message) for f in reading.faults)
        if stage.enforces_limits:
            self._allow_instances(len(stage.instances))
            if stage.html_chars > stage.limits.html_chars:
                raise LimitPassed(stage.limits, "html_chars", "The page would be too large")

    def _reads_typing(self, instance: Instance, reading: Reading) -> bool:
        bound = [control.path for control in instance.controls if type(control) is Field]
        return reading.is_typed([*instance.shown, *instance.sent, *bound])

    def _place_children(
        self, parent: Instance, outlets: list[tuple[Children | Rows, str]]
    ) -> tuple[Slot, ...]:
        stage = self._stage
        if stage.enforces_limits:
            self._allow_instances(sum(o.count for o, _ in outlets if type(o) is Rows))
            if parent.depth > stage.limits.graph_depth:
                raise LimitPassed(stage.limits, "graph_depth", "Components nest too deeply")
        old, slots = parent.shell.slots, []
        for position, (outlet, within) in enumerate(outlets):
            before = old[position] if position < len(old) else ()
            if isinstance(outlet, Rows):
                slots.append(self._place_rows(parent, position, outlet, within, before))
            else:
                slots.append(self._place_named(parent, position, outlet, within, before))
        self._remove_all(child for slot in old[len(outlets) :] for child in slot)
        return tuple(slots)

    def _place_named(
        self, parent: Instance, position: int, children: Children, within: str, before: Slot
    ) -> Slot:
        indexes = parent.id[len(parent.stem) :]
        seen: dict[str, int] = {}
        ids = []
        for child in children.ids:
            seen[child] = repeats = seen.get(child, 0) + 1
            stem = id_stem(parent.stem, position, within, child, repeats)
            ids.append(dom_id := stem + indexes)
            if dom_id not in self._stage.instances:
                depth = parent.depth + 1
                self._add(Instance(dom_id, stem, child, parent.scope, within, parent.id, depth))
        if before:
            self._remove_all(set(before).difference(ids))
        return tuple(ids)

    def _place_rows(
        self, parent: Instance, position: int, rows: Rows, within: str, before: Slot
    ) -> Slot:
        child, array = rows.repeat.component_id, rows.repeat.array
        stem = id_stem(parent.stem, position, within, child, "rows", array.absolute, *array.path)
        slot = RowIds(f"{stem}{parent.id[len(parent.stem) :]}-", rows.count)
        if isinstance(before, RowIds) and before.prefix == slot.prefix:
            kept = before.count
            self._remove_all(before.between(rows.count, kept))
        else:
            kept = 0
            self._remove_all(before)
        for index, dom_id in enumerate(slot.between(kept, rows.count), kept):
            scope = (*rows.path, str(index))
            self._add(Instance(dom_id, stem, child, scope, within, parent.id, parent.depth + 1))
        return slot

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
