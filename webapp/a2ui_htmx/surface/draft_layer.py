"""The part of a page that drafts bear on, drawn a second time for the viewer alone.

An instance here stands in for the `Tree`'s instance of the same id, or exists only because of a
draft, as a row for a chosen option does. An agent's message only leaves a note of what it changed.
The drawing is done later, when a page asks for it.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from time import thread_time

import msgspec

from ..catalog.definition import owner_of
from ..catalog.expressions import Rows
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from .controls import Button, Field, Question, Unmatched
from .draft_reading import DraftReading, FieldOnlyReading
from .layer import INSTANCE_WEIGHT, Drawing, Layer, Outlet, Painter
from .padding import pad
from .reading import Reading
from .stage import UNDRAWN, Instance, Shell, Slot, Stage, html_weight
from .state import Damage, Surface
from .wiring import Wiring

# Past this many notes, everything here is drawn again instead.
_MOST_NOTES = 2000
# Of a component that a placeholder may stand in for.
_HEAVIEST_REPLACED = 16 * 1024


class DraftLayer(Layer):
    def __init__(self, surface: Surface, stage: Stage, painter: Painter, base: Wiring) -> None:
        super().__init__(surface, stage, painter, stage.shown, Wiring(base))
        self._base = base
        self._damage = Damage()
        self._changed_ids: list[str] = []
        self._notes = _MOST_NOTES
        self._hiding: dict[Instance, set[str]] = {}
        """The instances that have fewer children than the tree's, with the ids that they hide."""
        self._children: dict[str, set[str]] = {}
        self._shown_drafts: dict[str, list[Path]] = {}
        self._unmatched: dict[str, list[Unmatched]] = {}

    @property
    def is_stale(self) -> bool:
        return bool(self._notes and (self._by_component or self.surface.drafts))

    @property
    def shows_unsent(self) -> bool:
        """Whether a check or another component shows a draft that no press has sent."""
        sent = self.surface.drafts.sent
        return any(path not in sent for paths in self._shown_drafts.values() for path in paths)

    @property
    def unmatched(self) -> Iterator[Unmatched]:
        """The patterns that the page waits to have run on drafts."""
        return chain.from_iterable(self._unmatched.values())

    def note(self, damage: Damage) -> None:
        own = self._damage
        self._notes += len(damage.paths) + len(damage.components)
        self._notes += len(damage.resets) + len(damage.drafts)
        if self._notes < _MOST_NOTES:
            own.paths += damage.paths
            own.components += damage.components
            own.resets += damage.resets
            own.drafts += damage.drafts

    def note_instance(self, dom_id: str) -> None:
        """The tree has drawn or removed this instance."""
        self._notes += 1
        if self._notes < _MOST_NOTES:
            self._changed_ids.append(dom_id)

    def note_everything(self) -> None:
        self._notes = _MOST_NOTES

    def refresh(self) -> None:
        """Redraw what is stale. The agent can time this, so each instance's drawing is padded."""
        if self.is_stale:
            stage = self._stage
            stage.begin(enforce_limits=True)
            self._mark_noted()
            for instance in self._stale_instances():
                if not self._has_place(instance):
                    self._remove(instance)
                    continue
                base, started = stage.instances.get(instance.id), thread_time()
                reading = self._redraw(instance, base)
                if not stage.is_overdue:
                    draw_plain = partial(self._draw_without_drafts, base or instance)
                    pad(started, draw_plain, reading.option_chars)
        self._damage, self._changed_ids, self._notes = Damage(), [], 0

    def close(self) -> None:
        for instance in list(self):
            self._remove(instance)

    def reading(
        self, scope: Path, place: str = "", kind: type[DraftReading] = DraftReading
    ) -> DraftReading:
        return kind(self.surface, self._stage, (self._base, self.wiring), scope, place)

    def control(self, digest: str) -> Field | Button | None:
        """The control on the page that has this digest."""
        for wiring in (self.wiring, self._base):
            for dom_id, control in wiring.controls.get(digest, {}).items():
                if self._is_shown(dom_id, wiring):
                    return control
        return None

    def fields_at(self, paths: Iterable[Path]) -> list[Field]:
        """The fields on the page that are bound at, above or below these paths."""
        paths = list(paths)
        found = [
            control
            for wiring in (self.wiring, self._base)
            for bound in {one for path in paths for one in wiring.fields.overlapping(path)}
            for instance in wiring.fields[bound]
            if self._is_shown(instance.id, wiring)
            for control in instance.controls
            if isinstance(control, Field) and control.path == bound
        ]
        return sorted(found, key=lambda field: field.path)

    def _is_shown(self, dom_id: str, wiring: Wiring) -> bool:
        is_replaced = wiring is self._base and dom_id in self._instances
        return not is_replaced and self._stage.is_on_page(dom_id)

    def _mark_noted(self) -> None:
        drafts = self.surface.drafts
        if self._notes >= _MOST_NOTES:
            self._mark(list(self))
            for path in [*drafts.values, *drafts.touched, *self.wiring.obscured]:
                self._cover(self._base.readers(path))
            for path in list(self.wiring.shown) + list(self.wiring.fields):
                self._cover(self._base.fields.members(path))
            return
        self._mark_damage(self._damage)
        for path in self._damage.drafts:
            self._mark(self.wiring.readers(path))
            self._cover(self._base.readers(path))
        self._mark(self._hiding)
        for dom_id in self._changed_ids:
            if dom_id in self._instances:
                self._mark([self._instances[dom_id]])
            elif (base := self._stage.instances.get(dom_id)) and self._bears_on(base):
                self._cover([base])

    def _mark_rewired(self, watched: set[Path], obscured: set[Path]) -> None:
        super()._mark_rewired(watched, obscured)
        for path in watched:
            self._cover(self._base.fields.members(path))
        for path in obscured:
            self._cover(self._base.readers(path))

    def _bears_on(self, base: Instance) -> bool:
        """Whether anything here could make one of the tree's instances look different."""
        drafts, own = self.surface.drafts, self.wiring
        bound = [control.path for control in base.controls if isinstance(control, Field)]
        return any(own.is_watched(path, base.id) for path in bound) or any(
            index.overlaps(path)
            for path in (*base.shown, *base.sent, *bound)
            for index in (drafts.values, drafts.touched, own.obscured)
        )

    def _cover(self, instances: Iterable[Instance]) -> None:
        """Stand in for these instances of the tree's from now on."""
        for base in instances:
            if base.id not in self._instances:
                place = (base.scope, base.within, base.parent_id, base.depth, base.is_row)
                super()._add(Instance(base.id, base.stem, base.component_id, *place))

    def _add(self, instance: Instance) -> None:
        if self._stage.shown.find(instance.id) is None:
            super()._add(instance)

    def _has_place(self, instance: Instance) -> bool:
        is_in_tree = instance.id in self._stage.instances
        return is_in_tree or instance.id in self._children.get(instance.parent_id, ())

    def _draw_without_drafts(self, instance: Instance) -> Reading:
        reading = Reading(self.surface, self._stage, self._base, instance.scope)
        with suppress(LimitPassed):
            self._painter.draw(instance, reading)
        return reading

    def _redraw(self, instance: Instance, base: Instance | None) -> DraftReading:
        stage = self._stage
        if base:
            instance.scope = base.scope  # A v0.8 row keeps its id when its key changes.
        drawing, reading = self._draw_within_limits(instance, base)
        shell = Shell(drawing.parts, self._place(instance, drawing.outlets), tuple(drawing.styles))
        hidden = set(base.shell.children()).difference(shell.children()) if base else set()
        self._hide(instance, hidden)
        if base and self._would_tell(base, reading, hidden):
            shell, drawing.controls = base.shell, _controls_of(base, drawing)
            self._hide(instance, set(), watch=True)
        self._shown_drafts.pop(instance.id, None)
        if shown := reading.shown_drafts():
            self._shown_drafts[instance.id] = shown
        self._set_shell(instance, msgspec.structs.replace(shell, shows_draft=bool(shown)))
        stage.shown_weight += self._connect(instance, drawing, reading)
        self._unmatched.pop(instance.id, None)
        for one in reading.pending:
            if isinstance(one, Question):
                one.component_id = owner_of(instance.component_id or "")
            else:
                self._unmatched.setdefault(instance.id, []).append(one)
        return reading

    def _draw_within_limits(
        self, instance: Instance, base: Instance | None
    ) -> tuple[Drawing, DraftReading]:
        """What passes a limit is a placeholder, since a refusal would reach the agent."""
        stage, limits = self._stage, self._stage.limits
        # A field stays on the page if it can, so that the viewer can shorten what they entered.
        fields = [one for one in base.controls if isinstance(one, Field)] if base else []
        room = limits.draft_bytes * (2 if fields else 1) - stage.shown_weight + instance.weight
        is_late = stage.is_overdue and not fields
        if room > 0 and instance.depth <= limits.graph_depth + 1 and not is_late:
            for kind in (DraftReading, FieldOnlyReading) if fields else (DraftReading,):
                reading = self.reading(instance.scope, instance.id, kind)
                with suppress(LimitPassed):
                    drawing = self._painter.draw(instance, reading)
                    if _weight_of(drawing) <= room:
                        return drawing, reading
        reading = self.reading(instance.scope, instance.id)
        reading.is_past_limit = True
        drawing = self._painter.draw_unavailable(instance, reading)
        if base:
            # It is tried again when anything changes that the tree's instance read.
            reading.paths += base.shown
            drawing.controls = _controls_of(base, drawing)
        return drawing, reading

    def _place(self, parent: Instance, outlets: list[Outlet]) -> tuple[Slot, ...]:
        seen: dict[str, int] = {}
        slots: list[Slot] = []
        for outlet, within in outlets:
            if isinstance(outlet, Rows):
                slots.append(ids := self._row_ids(parent, outlet, within, seen))
                self._add_rows(parent, outlet, within, ids, 0)
            else:
                slots.append(self._place_named(parent, outlet, within, seen))
        return tuple(slots)

    def _would_tell(self, base: Instance, reading: DraftReading, hidden: set[str]) -> bool:
        """Whether showing this drawing in place of the tree's would tell the agent of a draft."""
        # A placeholder is far quicker to send than what a draft just within the limit gives.
        if reading.is_past_limit and (base.shell.slots or base.weight > _HEAVIEST_REPLACED):
            return True
        # A request that the page did not make would say something too.
        return _urls(reading.loads) != _urls(base.loads) or any(map(self._loads, hidden))

    def _loads(self, dom_id: str) -> bool:
        """Whether one of the tree's instances, or any inside it, loads from an unlisted host."""
        instance = self._stage.instances[dom_id]
        return any(instance.loads) or any(map(self._loads, instance.shell.children()))

    def _hide(self, instance: Instance, dom_ids: set[str], *, watch: bool = False) -> None:
        self._stage.hidden -= self._hiding.pop(instance, set())
        if dom_ids or watch:
            self._hiding[instance] = dom_ids
            self._stage.hidden |= dom_ids

    def _set_shell(self, instance: Instance, shell: Shell) -> None:
        stage = self._stage
        seen = stage.instances.get(instance.id, instance) if instance.shell is UNDRAWN else instance
        if seen.shell is not UNDRAWN and (seen.shell != shell or shell.shows_draft):
            stage.replaced.setdefault(instance.id, seen.shell)
        instance.shell = shell
        before = self._children.pop(instance.id, set())
        if children := set(shell.children()):
            self._children[instance.id] = children
        # They are removed when their turn comes, unless the tree has them.
        self._mark(self._instances[one] for one in before - children if one in self._instances)

    def _remove(self, instance: Instance) -> None:
        self._set_shell(instance, UNDRAWN)
        self._hide(instance, set())
        self._shown_drafts.pop(instance.id, None)
        self._unmatched.pop(instance.id, None)
        self._stage.shown_weight -= instance.weight
        self._discard(instance)


def _urls(loads: tuple[str, ...]) -> list[str]:
    return list(filter(None, loads))


def _weight_of(drawing: Drawing) -> int:
    rows = sum(len(outlet) for outlet, _ in drawing.outlets if isinstance(outlet, Rows))
    return html_weight(drawing.parts) + rows * INSTANCE_WEIGHT


def _controls_of(base: Instance, drawing: Drawing) -> list[Field | Button]:
    """The tree's controls, with their checks as drawn on drafts. One that was not drawn fails."""
    drawn = {control.digest: control for control in drawing.controls}
    return [drawn.get(one.digest) or replace(one, failing=True) for one in base.controls]
