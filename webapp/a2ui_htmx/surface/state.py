"""What a surface holds: the agent's components and data, and the viewer's drafts over them."""

from collections.abc import Callable
from operator import itemgetter
from typing import TypeVar

import msgspec
from msgspec import Struct

from ..catalog.catalog import Catalog, define_in_mix
from ..catalog.compiler import Compiler
from ..catalog.definition import PART_MARK, Definition
from ..checkpoints import checkpoint
from ..protocol import versions
from ..protocol.diagnostics import Diagnostic, Place, deviation, invalid, quote
from ..protocol.limits import LimitPassed
from ..protocol.messages import Answer, CreateSurface
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json, identical
from ..protocol.weight import weight_of
from .context import RenderContext
from .cycle_check import check_graph
from .data import keyed_write, lookup, weight_gained, write
from .data_diff import Difference
from .drafts import Draft, Drafts, Match
from .undo import Undo

K = TypeVar("K")
V = TypeVar("V")

_DEFINITION_WEIGHT = 600
_COUNTER_WEIGHT = 300


class Invalidation(Struct):
    """What a change may have put out of date."""

    paths: list[Path] = []
    components: list[str | None] = []
    """None stands for the surface's frame."""
    resets: list[Path] = []
    """Paths where the agent wrote the value that was there already, which resets a field."""
    drafts: list[Path] = []
    """Paths where a draft changed. Only the viewer may see these changes."""


class SurfaceRecord(Struct):
    """A surface as a snapshot stores it."""

    creation: CreateSurface
    serial: int
    components: list[Json]
    data: Json
    drafts: list[tuple[Path, Draft]]
    touched: list[Path]
    generations: list[tuple[Path, int]]
    resets: list[tuple[Path, int]]
    catalog_versions: dict[str, str] = msgspec.field(default_factory=dict, name="kits")
    answers: dict[str, Answer | None] = {}
    states: list[tuple[Path, str]] = []
    matches: dict[str, Match] = {}
    sent: list[Path] = []


class Surface:
    def __init__(
        self,
        creation: CreateSurface,
        serial: int,
        catalog: Catalog,
        context: RenderContext,
        diagnostics: list[Diagnostic],
    ) -> None:
        self.creation = creation
        self.id = creation.surface_id
        self.dialect = versions.DIALECTS[creation.version]
        self.serial = serial
        """Tells this surface from an earlier one with the same id."""
        self.catalog = catalog
        self.limits, self._matcher = context.limits, context.matcher
        compiler = Compiler({}, self.limits, self._matcher, diagnostics)
        self.theme = catalog.read_theme(creation.theme, compiler)
        self.definitions: dict[str, Definition] = {}
        self.data: Json = {}
        """The model as the agent wrote it."""
        self.drafts = Drafts(self.limits)
        self.states: dict[Path, str] = {}
        """What components' own buttons have set, such as a table's page."""
        self.generations: dict[Path, int] = {}
        """How often the row at a path was replaced by a different item."""
        self.resets: dict[Path, int] = {}
        """How often the agent wrote to a path the value that it already had."""
        self.catalog_versions: dict[str, str] = {}
        """The versions of the other catalogs that its components name, by id."""
        self.catalogs = {creation.catalog_id: catalog} if creation.catalog_id else {}
        self.answers: dict[str, Answer | None] = {}
        """The agent's answers by call id. None is for a call that has yet to be answered."""
        self.weight = weight_of(creation) + weight_of(self.data)
        """The weight of all but the drafts, since the agent is told when it passes a limit."""

    def generation(self, path: Path) -> int:
        """A number that grows whenever a row at or above `path` is replaced."""
        counts = self.generations
        return sum([counts.get(path[:n], 0) for n in range(len(path) + 1)]) if counts else 0

    def resets_of(self, path: Path) -> int:
        """Count the resets of a field's value. Sending an array again does not reset its rows."""
        total = self.resets.get(path, 0)
        while path and self.resets and not path[-1].isdigit():
            total += self.resets.get(path := path[:-1], 0)
        return total

    def mix_in(
        self, catalog_versions: dict[str, str], catalog_of: Callable[[str], Catalog], undo: Undo
    ) -> None:
        """Add the catalogs that components name. Each stays at the version first named."""
        for catalog_id in sorted(catalog_versions.keys() - self.catalogs.keys()):
            undo.assign(self.catalog_versions, catalog_id, catalog_versions[catalog_id])
            undo.assign(self.catalogs, catalog_id, catalog_of(catalog_versions[catalog_id]))

    def update_components(
        self, raws: list[Json], undo: Undo, diagnostics: list[Diagnostic]
    ) -> list[str]:
        """Compile and store components. Returns the ids of those that changed."""
        places: dict[str, Place] = {}
        changed = []
        for index, raw in enumerate(raws):
            checkpoint()
            place = ("components", index)
            if not isinstance(raw, dict) or not isinstance(component_id := raw.get("id"), str):
                diagnostics.append(invalid((*place, "id"), "A component needs a string 'id'."))
                continue
            if PART_MARK in component_id:
                diagnostics.append(invalid((*place, "id"), "An id may not hold a null character."))
                continue
            if component_id in places:
                problem = f"The id {quote(component_id)} is used twice; the later one stands."
                diagnostics.append(deviation((*place, "id"), problem))
            places[component_id] = place
            old = self.definitions.get(component_id)
            if old is None or old.type is None or not identical(old.raw, raw):
                changed += self._define(raw, place, undo, diagnostics)
            if len(self.definitions) > self.limits.components:
                raise LimitPassed(self.limits, "components", "The surface has too many components")
        check_graph(self.definitions, {c: places[c] for c in changed if c in places}, self.limits)
        return changed

    def check_whole_graph(self) -> None:
        check_graph(self.definitions, dict.fromkeys(self.definitions, ("root",)), self.limits)

    def update_data(self, path: Path, value: Json, undo: Undo, invalidation: Invalidation) -> None:
        """Apply the agent's write, and discard any draft at, above or below its path."""
        is_removal = value is ABSENT
        if self.dialect.iterates_maps and not is_removal:
            path, value = keyed_write(self.data, path, value)
        difference, gained = self._write(path, value, undo)
        gained += _count_up(self.generations, difference.replaced, undo)
        if changed := difference.changed:
            invalidation.paths += changed
        else:
            # A write that changes nothing here is aimed at text that only the browser has.
            gained += _count_up(self.resets, [path], undo)
            invalidation.resets.append(path)
        # A session that is full can always be emptied.
        self._grow(gained, undo, refusable=not (is_removal and changed))
        if drafts := self.drafts:
            drafted = drafts.at(path)
            drafts.discard(drafted, undo)
            # A form that the agent has filled or cleared starts afresh, with nothing in red.
            written = [*(changed or [path]), *drafted]
            touched = [place for one in written for place in drafts.touched.overlapping(one)]
            drafts.touch(touched, False, undo)
            invalidation.drafts += drafted + touched

    def set_state(self, path: Path, value: str, undo: Undo) -> None:
        """Change a component's view state, such as a table's page."""
        self._assign(self.states, path, value, undo, refusable=True)
        self.drafts.discard(self.drafts.at(path), undo)

    def require_room(self, undo: Undo) -> None:
        """For a new surface, count all that it holds against the session's limit."""
        weight, self.weight = self.weight, 0
        self._grow(weight, undo)

    def await_answer(self, call_id: str, undo: Undo) -> None:
        self._assign(self.answers, call_id, None, undo, refusable=False)

    def set_answer(self, answer: Answer, undo: Undo) -> None:
        self._assign(self.answers, answer.call_id, answer, undo, refusable=answer.value is not None)

    def forget_answer(self, call_id: str, undo: Undo) -> None:
        self._grow(-_COUNTER_WEIGHT - weight_of(self.answers[call_id]), undo)
        undo.remove(self.answers, call_id)

    def components(self) -> list[dict[str, Json]]:
        """The components as the agent sent them."""
        return [one.raw for one in self.definitions.values() if one.raw is not None]

    def record(self) -> SurfaceRecord:
        return SurfaceRecord(
            self.creation,
            self.serial,
            self.components(),
            self.data,
            list(self.drafts.values.items()),
            list(self.drafts.touched),
            list(self.generations.items()),
            list(self.resets.items()),
            self.catalog_versions,
            self.answers,
            list(self.states.items()),
            self.drafts.matches,
            list(self.drafts.sent),
        )

    @classmethod
    def restore(
        cls,
        record: SurfaceRecord,
        catalog_of: Callable[[str], Catalog],
        context: RenderContext,
        diagnostics: list[Diagnostic],
    ) -> "Surface":
        """Rebuild a surface from a snapshot. `catalog_of` finds a catalog by its version."""
        catalog = catalog_of(record.creation.catalog_version)
        surface = cls(record.creation, record.serial, catalog, context, diagnostics)
        surface.mix_in(record.catalog_versions, catalog_of, Undo())
        for index, raw in enumerate(record.components):
            surface._define(raw, ("components", index), Undo(), diagnostics)
        surface.data, surface.answers = record.data, record.answers
        surface.generations, surface.resets = dict(record.generations), dict(record.resets)
        surface.states = dict(record.states)
        counted = [*surface.generations, *surface.resets]
        held = [*surface.answers.values(), *surface.states.values()]
        surface.weight += weight_of(record.data) - weight_of({})
        surface.weight += sum(map(_counter_weight, counted))
        surface.weight += sum(_COUNTER_WEIGHT + weight_of(one) for one in held)
        surface.drafts.enter(sorted(record.drafts, key=itemgetter(0)), Undo())
        surface.drafts.touch(record.touched, True, Undo())
        surface.drafts.matches = record.matches
        surface.drafts.mark_sent(record.sent)
        return surface

    def _write(self, path: Path, value: Json, undo: Undo) -> tuple[Difference, int]:
        """Write to the data model. Returns what changed, and the weight gained."""
        difference = Difference()
        if not path:
            old, self.data = self.data, {} if value is ABSENT or value is None else value
            undo.later(setattr, self, "data", old)
            difference.of_write(None, (), old, self.data)
            return difference, weight_of(self.data) - weight_of(old)
        written, old, entries = write(self.data, path, value, self.limits, undo)
        if old is ABSENT and value is ABSENT:
            return difference, 0
        parent = lookup(self.data, written[:-1])
        difference.of_write(parent, written, old, lookup(parent, written[-1:]))
        return difference, weight_gained(parent, written[-1], old, entries)

    def _assign(self, mapping: dict[K, V], key: K, value: V, undo: Undo, refusable: bool) -> None:
        old = weight_of(mapping[key]) if key in mapping else -_COUNTER_WEIGHT
        self._grow(weight_of(value) - old, undo, refusable=refusable)
        undo.assign(mapping, key, value)

    def _grow(self, weight: int, undo: Undo, *, refusable: bool = True) -> None:
        if not weight:
            return
        undo.later(setattr, self, "weight", self.weight)
        self.weight += weight
        undo.room -= weight
        if refusable and weight > 0 > undo.room:
            raise LimitPassed(self.limits, "state_bytes", "The session would hold too much")

    def _definition_weight(self, raw: dict[str, Json]) -> int:
        """The weight of a component's JSON plus its compiled form, which may have many parts."""
        name: Json = raw.get("component")
        catalogs = (self.catalog, *self.catalogs.values()) if isinstance(name, str) else ()
        uses = (one.compositions[name] for one in catalogs if name in one.compositions)
        expanded = (one.expanded_weight(raw) + len(one) * _DEFINITION_WEIGHT for one in uses)
        own = weight_of(raw)
        return own + max(expanded, default=own + _DEFINITION_WEIGHT)

    def _define(
        self, raw: dict[str, Json], place: Place, undo: Undo, diagnostics: list[Diagnostic]
    ) -> list[str]:
        """Compile and store a component. Returns its id, and those of any parts."""
        old, creation = self.definitions.get(raw["id"]), self.creation
        weight = self._definition_weight(raw)
        self._grow(weight - (old.weight if old else 0), undo)
        functions = self.catalog.functions if creation.catalog_id else {}
        # Until a v0.8 surface begins, its catalog is only a guess.
        found = [] if creation.root is None else diagnostics
        compiler = Compiler(functions, self.limits, self._matcher, found)
        if self.dialect.mixes_catalogs:
            new = define_in_mix(self.catalogs, creation.catalog_id, raw, place, compiler)
        else:
            new = self.catalog.define(raw, place, compiler)
        self._grow(compiler.defaults_weight, undo)
        new.weight = weight + compiler.defaults_weight
        for part in old.parts if old else ():
            undo.remove(self.definitions, part.id)
        for definition in (new, *new.parts):
            undo.assign(self.definitions, definition.id, definition)
        return [definition.id for definition in (new, *new.parts)]


def _count_up(counters: dict[Path, int], paths: list[Path], undo: Undo) -> int:
    """Add one to each path's counter. Returns the weight of the new counters."""
    weight = 0
    for path in paths:
        if path not in counters:
            weight += _counter_weight(path)
        undo.assign(counters, path, counters.get(path, 0) + 1)
    return weight


def _counter_weight(path: Path) -> int:
    # A snapshot spells each counter's path out, however many share a long key.
    return _COUNTER_WEIGHT + weight_of(path)
