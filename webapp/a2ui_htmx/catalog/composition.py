"""A custom component made of built-in ones, which a tenant can upload because it is only data.

It is expanded where an agent uses it: each `{"prop": name}` gives way to what the agent wrote,
so bindings, children, checks and actions pass through unchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..protocol.faults import Place, quote, suggest
from ..protocol.paths import to_pointer
from ..protocol.values import ABSENT, Json
from .compiler import Compiler, Unrenderable
from .definition import PART_MARK, ROOT, Definition, define
from .links import Action, CheckList, ChildId
from .schema import SchemaError
from .shapes import LITERAL_EXPECTED, Items, Record, Shape

_MOST_PARTS = 200
_PASSED_TO_ROOT = ("weight", "accessibility")


@dataclass(frozen=True, slots=True)
class _Prop:
    name: str


@dataclass(frozen=True, slots=True)
class _PartId:
    name: str


class Composition:
    def __init__(
        self,
        name: str,
        shape: Record,
        parts: Json,
        built_in: Mapping[str, Record],
        checker: Compiler,
    ) -> None:
        """Raises `SchemaError`. `checker` is for trying the parts out."""
        self._name, self._shape, self._built_in = name, shape, built_in
        self._functions = checker.functions
        if not (isinstance(parts, list) and 0 < len(parts) <= _MOST_PARTS):
            raise _error((name,), f"Expected a list of 1 to {_MOST_PARTS} components.")
        self._places: dict[str, Place] = {}
        for index, part in enumerate(parts):
            self._admit(part, (name, index))
        if ROOT not in self._places:
            raise _error((name,), "One component needs the id 'root'.")
        self._children: dict[str, list[str]] = {}
        self._parts = [self._mark_part(part) for part in parts]
        self._check_tree(ROOT, [], set())
        self._try_out(checker)

    def expand(self, whole: Definition, place: Place, compiler: Compiler) -> Definition:
        """`whole` has been compiled by the custom schema, so its faults are already reported."""
        values = {
            name: whole.raw.get(name, one.default) for name, one in self._shape.fields.items()
        }
        defined = {}
        for part in self._parts:
            raw = _fill(part, values, whole.id)
            if part["id"].name == ROOT:
                raw = {key: values[key] for key in _PASSED_TO_ROOT if values.get(key)} | raw
            defined[part["id"].name] = self._define_part(raw, place, compiler)
        root = defined.pop(ROOT)
        for name, part in defined.items():
            part.css_hook = ("data-part", name)
        hook = ("data-component", self._name)
        return replace(root, raw=whole.raw, parts=list(defined.values()), css_hook=hook)

    def _define_part(self, raw: Json, place: Place, compiler: Compiler) -> Definition:
        shape = self._built_in[raw["component"]]
        if any(key not in raw for key in shape.required - shape.excused):
            # It has nothing to show: it stands for an optional property that was left out.
            raw, shape = {**raw, "component": "Column", "children": []}, self._built_in["Column"]
        try:
            inner = Compiler(self._functions, compiler.limits, [])
            return replace(define(shape, raw, (), inner), raw=None)
        except Unrenderable as error:
            raise Unrenderable(place, error.message) from error

    def _admit(self, part: Json, place: Place) -> None:
        match part:
            case {"id": str(part_id), "component": str(kind)} if part_id not in self._places:
                if kind not in self._built_in:
                    problem = f"{quote(kind)} is not built in.{suggest(kind, self._built_in)}"
                    raise _error((*place, "component"), problem)
                self._places[part_id] = place
            case _:
                raise _error(place, "Each component needs an 'id' of its own, and 'component'.")

    def _mark_part(self, part: Json) -> Json:
        children = self._children[part["id"]] = []
        marked = self._mark(
            part, self._built_in[part["component"]], self._places[part["id"]], children
        )
        return {**marked, "id": _PartId(part["id"])}

    def _mark(self, raw: Json, shape: Shape | None, place: Place, children: list[str]) -> Json:
        """Find the props, and the ids of parts, which must not be mistaken for an agent's ids."""
        if isinstance(raw, dict) and raw.keys() == {"prop"}:
            if not isinstance(raw["prop"], str) or raw["prop"] not in self._shape.fields:
                hint = suggest(str(raw["prop"]), self._shape.fields)
                raise _error(place, f"{self._name} has no property {quote(raw['prop'])}.{hint}")
            return _Prop(raw["prop"])
        if isinstance(raw, str) and isinstance(shape, ChildId):
            if raw not in self._places:
                raise _error(place, f"No component here has the id {quote(raw)}.")
            children.append(raw)
            return _PartId(raw)
        if isinstance(raw, list):
            item = shape.item if isinstance(shape, Items) else shape
            return [self._mark(one, item, (*place, i), children) for i, one in enumerate(raw)]
        if isinstance(raw, dict):
            fields = shape.fields if isinstance(shape, Record) else {"componentId": shape}
            return {k: self._mark(v, fields.get(k), (*place, k), children) for k, v in raw.items()}
        return raw

    def _check_tree(self, part_id: str, trail: list[str], done: set[str]) -> None:
        if part_id in trail:
            raise _error(self._places[part_id], f"{quote(part_id)} holds itself.")
        if part_id not in done:
            for child in self._children[part_id]:
                self._check_tree(child, [*trail, part_id], done)
            done.add(part_id)

    def _try_out(self, checker: Compiler) -> None:
        """Compile each part with samples for the props, so that its faults show at upload."""
        samples = {name: _sample(shape) for name, shape in self._shape.fields.items()}
        for part in self._parts:
            place, shape = self._places[part["id"].name], self._built_in[part["component"]]
            try:
                define(shape, _fill(part, samples, "sample"), place, checker)
            except Unrenderable as error:
                raise _error(error.place, error.message) from error
        for fault in checker.faults:
            # Any property can be bound, whatever the schema expects.
            if fault.message != LITERAL_EXPECTED:
                raise SchemaError(fault.pointer or "", fault.message)


def _fill(marked: Json, values: Json, owner: str) -> Json:
    if type(marked) is _Prop:
        return ABSENT if values[marked.name] is None else values[marked.name]
    if type(marked) is _PartId:
        return owner if marked.name == ROOT else f"{owner}{PART_MARK}{marked.name}"
    if type(marked) is list:
        return [one for one in (_fill(item, values, owner) for item in marked) if one is not ABSENT]
    if type(marked) is not dict:
        return marked
    filled = {k: v for k in marked if (v := _fill(marked[k], values, owner)) is not ABSENT}
    if "componentId" in marked and type(marked.get("path")) is _Prop:
        # A template repeats over the array that the agent bound to the property.
        path = filled.get("path")
        return [] if path is None else {**filled, **(path if isinstance(path, dict) else {})}
    return filled


def _sample(shape: Shape) -> Json:
    if isinstance(shape, ChildId):
        return "child" if shape.kind else ["child"]
    if isinstance(shape, Action):
        return {"event": {"name": "sample"}}
    if isinstance(shape, CheckList):
        return []
    if shape.kind == "string" and not shape.bindable:
        return getattr(shape, "options", ["sample"])[0]
    return {"path": "/sample"}


def _error(place: Place, message: str) -> SchemaError:
    return SchemaError(to_pointer(place), message)
