"""Keeps track of stale instances, so that a change redraws only those that it affects."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Protocol, TypeAlias

from msgspec import Struct

from ..catalog.definition import owner_of
from ..catalog.expressions import Children, Rows
from ..checkpoints import checkpoint
from ..protocol.paths import Path, to_pointer
from ..protocol.weight import CHARACTER
from .context import RenderContext
from .controls import Button, Field, PendingCall
from .dependencies import DependencyIndex
from .evaluation import EvalContext
from .instances import INSTANCE_WEIGHT, Instance, RowIds, Slot, html_weight, id_stem
from .pathmap import path_weight
from .state import Invalidation, Surface

_CONTROL_WEIGHT = 600

Outlet: TypeAlias = tuple[Children | Rows, str]
"""Children, with the `within` that their parent gave them."""


class Drawing(Struct):
    """The result of drawing one instance."""

    parts: tuple[str, ...]
    """Its HTML, cut where children go."""
    outlets: list[Outlet]
    """The children that go after each part but the last."""
    styles: list[str]
    controls: list[Field | Button]
    sent: list[Path]
    inspects_children: bool


class ComponentRenderer(Protocol):
    def draw(self, instance: Instance, evaluation: EvalContext) -> Drawing: ...

    def draw_unavailable(self, instance: Instance, evaluation: EvalContext) -> Drawing: ...


def weight_of_instance(drawing: Drawing, evaluation: EvalContext) -> int:
    """The memory that an instance takes once it is drawn and indexed."""
    weight = INSTANCE_WEIGHT + html_weight(drawing.parts) + _CONTROL_WEIGHT * len(drawing.controls)
    for path in evaluation.paths + drawing.sent:
        weight += path_weight(path)
    for one in evaluation.pending:
        weight += _CONTROL_WEIGHT
        weight += len(one.call) if isinstance(one, PendingCall) else CHARACTER * len(one.text)
    return weight


@dataclass(eq=False, repr=False)
class Layer:
    """A set of instances, and which are stale. The base of `Tree` and `DraftLayer`."""

    surface: Surface
    _context: RenderContext
    _renderer: ComponentRenderer
    _instances: dict[str, Instance]
    dependencies: DependencyIndex

    def __post_init__(self) -> None:
        self._by_component: defaultdict[str | None, dict[Instance, None]] = defaultdict(dict)
        # By depth, so that parents go first and nothing is drawn only to be removed.
        self._stale: defaultdict[int, dict[Instance, None]] = defaultdict(dict)

    def __iter__(self) -> Iterator[Instance]:
        return chain.from_iterable(self._by_component.values())

    def _mark_invalidated(self, invalidation: Invalidation) -> None:
        for path in invalidation.paths:
            self._mark(self.dependencies.readers(path))
        for path in invalidation.resets:
            self._mark(self.dependencies.fields.members(path))
        for component_id in invalidation.components:
            instances = self._by_component.get(component_id, ())
            parents = (self._instances.get(instance.parent_id) for instance in instances)
            self._mark(instances)
            self._mark(parent for parent in parents if parent and parent.inspects_children)

    def _mark(self, instances: Iterable[Instance]) -> None:
        for instance in instances:
            self._stale[instance.depth][instance] = None

    def _stale_instances(self) -> Iterator[Instance]:
        """Yield stale instances, parents first. One stays stale if the caller raises on it."""
        while self._stale:
            depth = min(self._stale)
            level = self._stale[depth]
            for instance in list(level):
                checkpoint()
                yield instance
                level.pop(instance, None)
            del self._stale[depth]
            if not self._stale:
                self._mark_dependents(*self.dependencies.take_changes())

    def _mark_dependents(self, watched: set[Path], obscured: set[Path]) -> None:
        for path in watched:
            self._mark(self.dependencies.fields.members(path))
        for path in obscured:
            self._mark(self.dependencies.readers(path))

    def _connect(self, instance: Instance, drawing: Drawing, evaluation: EvalContext) -> int:
        """Record what an instance read and offers. Returns how much heavier it has become."""
        instance.localized, instance.loads = evaluation.localized, evaluation.loads
        instance.inspects_children = drawing.inspects_children
        self.dependencies.connect(instance, evaluation.paths, drawing.sent, drawing.controls)
        for one in evaluation.pending:
            if isinstance(one, PendingCall):
                one.component_id = owner_of(instance.component_id or "")
        weight = weight_of_instance(drawing, evaluation)
        gained, instance.weight = weight - instance.weight, weight
        return gained

    def _place(
        self, parent: Instance, outlets: list[Outlet], keep_rows: Callable[[RowIds, Rows], int]
    ) -> tuple[Slot, ...]:
        """Give children their DOM ids, and add those that are new.

        `keep_rows` returns how many of a template's first rows are in place already.
        """
        seen: dict[str, int] = {}
        slots: list[Slot] = []
        for children, within in outlets:
            if isinstance(children, Children):
                slots.append(self._place_named(parent, children, within, seen))
                continue
            child, array = children.repeat.component_id, children.repeat.array
            seen[child] = occurrence = seen.get(child, 0) + 1
            stem = id_stem(parent.stem, within, child, occurrence, array.absolute, *array.path)
            slots.append(ids := RowIds(f"{stem}{parent.id[len(parent.stem) :]}-", children.count))
            kept, depth = keep_rows(ids, children), parent.depth + 1
            for index, dom_id in enumerate(ids.between(kept, ids.count), kept):
                scope = children.scope_of(index)
                self._add(Instance(dom_id, stem, child, scope, within, parent.id, depth, True))
        return tuple(slots)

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
            if dom_id not in self._context.instances:
                scope = row or parent.scope
                self._add(Instance(dom_id, stem, child, scope, within, parent.id, depth, bool(row)))
        return tuple(ids)

    def _add(self, instance: Instance) -> None:
        self._instances[instance.id] = instance
        self._by_component[instance.component_id][instance] = None
        self._stale[instance.depth][instance] = None

    def _discard(self, instance: Instance) -> None:
        del self._instances[instance.id]
        self.dependencies.connect(instance, [], [], [])
        siblings = self._by_component[instance.component_id]
        del siblings[instance]
        if not siblings:
            del self._by_component[instance.component_id]
        if instance.depth in self._stale:
            self._stale[instance.depth].pop(instance, None)
