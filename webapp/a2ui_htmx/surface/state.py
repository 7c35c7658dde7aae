"""What a surface holds: the agent's components and data, and the viewer's drafts over them."""

from collections.abc import Callable

from msgspec import Struct

from ..catalog.catalog import Catalog, define_in_mix
from ..catalog.compiler import Compiler
from ..catalog.definition import PART_MARK, Definition
from ..protocol import v0_8, v1_0
from ..protocol.faults import Fault, Place, deviation, invalid, quote
from ..protocol.limits import LimitPassed, Limits
from ..protocol.messages import Answer, CreateSurface
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json, identical
from .data import keyed_write, lookup, overlay, write
from .difference import Difference
from .graph import check_graph
from .pathmap import PathMap
from .undo import Undo


def private_path(digest: str) -> Path:
    """A place outside the data model, for a control that has no binding."""
    return ("", digest)


def is_private(path: Path) -> bool:
    return path[:1] == ("",)


class Draft(Struct, frozen=True):
    """A value that the viewer entered."""

    value: Json
    secret: bool = False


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
    kits: dict[str, str] = {}
    answers: dict[str, Answer | None] = {}


class Surface:
    def __init__(
        self,
        creation: CreateSurface,
        serial: int,
        catalog: Catalog,
        limits: Limits,
        faults: list[Fault],
    ) -> None:
        self.creation = creation
        self.id = creation.surface_id
        self.serial = serial
        """Tells this surface from an earlier one with the same id."""
        self.catalog = catalog
        self.limits = limits
        self.theme = catalog.read_theme(creation.theme, limits, faults)
        self.definitions: dict[str, Definition] = {}
        self.data: Json = {}
        """The model as the agent wrote it. Drafts stay apart, so typing cannot leak back."""
        self.drafts: PathMap[Draft] = PathMap()
        self.touched: PathMap[bool] = PathMap()
        """The controls whose failing checks are shown."""
        self.generations: dict[Path, int] = {}
        """How often the row at a path gave way to another."""
        self.resets: dict[Path, int] = {}
        """How often the agent wrote to a path the value that it already had."""
        self.kits: dict[str, str] = {}
        """The versions of the other catalogs that its components name, by id."""
        self.catalogs = {creation.catalog_id: catalog} if creation.catalog_id else {}
        self.answers: dict[str, Answer | None] = {}
        """For each call to the agent, by id. None is one that has yet to be answered."""

    def value_at(self, path: Path) -> Json:
        """The value as the viewer has it: the agent's, with drafts laid over it."""
        value = lookup(self.data, path)
        if self.drafts.entries:
            copies: dict[int, Json] = {}
            for drafted in self.drafts_at(path):
                draft = self.drafts[drafted].value
                if len(drafted) <= len(path):
                    value = lookup(draft, path[len(drafted) :])
                else:
                    value = overlay(value, drafted[len(path) :], draft, self.limits, copies)
        return None if value is ABSENT else value

    def drafts_at(self, path: Path) -> list[Path]:
        """Sorted, so that drafts are laid over the data in the same order in every process."""
        return sorted(p for p in self.drafts.overlapping(path) if path or not is_private(p))

    def generation(self, path: Path) -> int:
        """A number that grows whenever a row on the way to `path` gives way to another."""
        counts = self.generations
        return sum([counts.get(path[:n], 0) for n in range(len(path) + 1)]) if counts else 0

    def resets_of(self, path: Path) -> int:
        """The resets of a field's value. An array that is sent again does not reset its rows."""
        total = self.resets.get(path, 0)
        while path and self.resets and not path[-1].isdigit():
            total += self.resets.get(path := path[:-1], 0)
        return total

    def mix_in(
        self, kits: dict[str, str], catalog_of: Callable[[str], Catalog], undo: Undo
    ) -> None:
        """A catalog stays at the version that it had when the surface first named it."""
        for catalog_id in sorted(kits.keys() - self.catalogs.keys()):
            undo.assign(self.kits, catalog_id, kits[catalog_id])
            undo.assign(self.catalogs, catalog_id, catalog_of(kits[catalog_id]))

    def update_components(self, raws: list[Json], undo: Undo, faults: list[Fault]) -> list[str]:
        """Returns the ids of the components that differ from before."""
        places: dict[str, Place] = {}
        changed = []
        for index, raw in enumerate(raws):
            place = ("components", index)
            if not isinstance(raw, dict) or not isinstance(component_id := raw.get("id"), str):
                faults.append(invalid((*place, "id"), "A component needs a string 'id'."))
                continue
            if PART_MARK in component_id:
                faults.append(invalid((*place, "id"), "An id may not hold a null character."))
                continue
            if component_id in places:
                problem = f"The id {quote(component_id)} is used twice; the later one stands."
                faults.append(deviation((*place, "id"), problem))
            places[component_id] = place
            old = self.definitions.get(component_id)
            if old is None or old.type is None or not identical(old.raw, raw):
                changed += self._define(raw, place, undo, faults)
            if len(self.definitions) > self.limits.components:
                raise LimitPassed(self.limits, "components", "The surface has too many components")
        check_graph(self.definitions, {c: places[c] for c in changed if c in places}, self.limits)
        return changed

    def check_whole_graph(self) -> None:
        check_graph(self.definitions, dict.fromkeys(self.definitions, ("root",)), self.limits)

    def update_data(self, path: Path, value: Json, undo: Undo) -> tuple[list[Path], bool]:
        """The agent's write replaces any draft in its way.

        Returns the paths that changed, and whether it was a reset.
        """
        difference = Difference()
        if self.creation.version == v0_8.VERSION and value is not ABSENT:
            path, value = keyed_write(self.data, path, value)
        if path:
            written, old = write(self.data, path, value, self.limits, undo)
            if old is not ABSENT or value is not ABSENT:
                parent = lookup(self.data, written[:-1])
                difference.of_write(parent, written, old, lookup(parent, written[-1:]))
        else:
            old, self.data = self.data, {} if value is ABSENT or value is None else value
            undo.later(setattr, self, "data", old)
            difference.of_write(None, (), old, self.data)
        for row in difference.replaced:
            undo.assign(self.generations, row, self.generations.get(row, 0) + 1)
        changed = difference.changed
        if is_reset := not changed:
            # A write that changes nothing here is aimed at text that only the browser has.
            undo.assign(self.resets, path, self.resets.get(path, 0) + 1)
        for drafted in self.drafts_at(path):
            undo.remove(self.drafts, drafted)
            changed.append(drafted)
        if self.touched.entries:
            # A form that the agent has filled or cleared starts afresh, with nothing in red.
            touched = [
                p
                for one in ([path] if is_reset else changed)
                for p in self.touched.overlapping(one)
            ]
            changed += self.touch(touched, False, undo)
        return changed, is_reset

    def edit(self, drafts: list[tuple[Path, Draft]], undo: Undo) -> list[Path]:
        for path, draft in drafts:
            for drafted in self.drafts_at(path):
                if len(drafted) > len(path):
                    undo.remove(self.drafts, drafted)
            undo.assign(self.drafts, path, draft)
        return [path for path, _ in drafts]

    def touch(self, paths: list[Path], touched: bool, undo: Undo) -> list[Path]:
        for path in paths:
            if touched:
                undo.assign(self.touched, path, True)
            elif path in self.touched:
                undo.remove(self.touched, path)
        return paths

    def components(self) -> list[Json]:
        """As the agent sent them."""
        return [one.raw for one in self.definitions.values() if one.raw is not None]

    def record(self) -> SurfaceRecord:
        return SurfaceRecord(
            self.creation,
            self.serial,
            self.components(),
            self.data,
            list(self.drafts.items()),
            list(self.touched),
            list(self.generations.items()),
            list(self.resets.items()),
            self.kits,
            self.answers,
        )

    @classmethod
    def restore(
        cls,
        record: SurfaceRecord,
        catalog_of: Callable[[str], Catalog],
        limits: Limits,
        faults: list[Fault],
    ) -> "Surface":
        """`catalog_of` takes a version."""
        surface = cls(
            record.creation, record.serial, catalog_of(record.creation.kit), limits, faults
        )
        surface.mix_in(record.kits, catalog_of, Undo())
        for index, raw in enumerate(record.components):
            surface._define(raw, ("components", index), Undo(), faults)
        surface.answers = record.answers
        surface.data = record.data
        surface.drafts = PathMap(record.drafts)
        surface.touched = PathMap((path, True) for path in record.touched)
        surface.generations = dict(record.generations)
        surface.resets = dict(record.resets)
        return surface

    def _define(self, raw: Json, place: Place, undo: Undo, faults: list[Fault]) -> list[str]:
        """Returns the ids that it gave a new meaning: its own, and its parts' if it is composed."""
        old, creation = self.definitions.get(raw["id"]), self.creation
        functions = self.catalog.functions if creation.catalog_id else {}
        # Until a v0.8 surface begins, its catalog is only a guess.
        compiler = Compiler(functions, self.limits, [] if creation.root is None else faults)
        if creation.version in v1_0.VERSIONS:
            new = define_in_mix(self.catalogs, creation.catalog_id, raw, place, compiler)
        else:
            new = self.catalog.define(raw, place, compiler)
        for part in old.parts if old else ():
            undo.remove(self.definitions, part.id)
        for definition in (new, *new.parts):
            undo.assign(self.definitions, definition.id, definition)
        return [definition.id for definition in (new, *new.parts)]
