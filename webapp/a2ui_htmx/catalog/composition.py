"""Compositions: custom components made of built-in ones. They are only data, so can be uploaded.

It is expanded where an agent uses it: each `{"prop": name}` gives way to what the agent wrote,
so bindings, children, checks and actions pass through unchanged.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from msgspec import Struct

from ..protocol.diagnostics import Place, quote, suggest
from ..protocol.paths import to_pointer
from ..protocol.values import ABSENT, Json, to_text
from ..protocol.weight import weight_of
from .compiler import Compiler, Function, Unrenderable
from .component_shapes import Action, CheckList, ChildId
from .definition import PART_MARK, ROOT, Definition, define
from .schema import SchemaError
from .shapes import LITERAL_EXPECTED, Items, Record, Shape

_MOST_PARTS = 200
# Without one of these, the check, action, tab or template that held it means nothing.
_ESSENTIAL = {"condition", "functionCall", "child", "componentId"}
_PASSED_TO_ROOT = ("weight", "accessibility")


class _Prop(Struct, frozen=True):
    name: str
    is_name: bool
    """Whether it stands for a path or an event's name, where no binding can go."""


class _PartId(Struct, frozen=True):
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
        """Raises `SchemaError`. `checker` compiles the parts once, to find their errors."""
        self._name, self._shape, self._built_in = name, shape, built_in
        self._functions = checker.functions
        if not (isinstance(parts, list) and 0 < len(parts) <= _MOST_PARTS):
            raise _error((name,), f"Expected a list of 1 to {_MOST_PARTS} components.")
        self._places: dict[str, Place] = {}
        for index, part in enumerate(parts):
            self._register(part, (name, index))
        if ROOT not in self._places:
            raise _error((name,), "One component needs the id 'root'.")
        self._children: dict[str, list[str]] = {}
        self._repeated: set[str] = set()
        self._uses: Counter[str] = Counter()
        self._weight = weight_of(parts)
        marked = {part["id"]: self._mark_part(part) for part in parts}
        self._parts: dict[str, dict[str, Json]] = {}
        """By id, children before their parents."""
        for part_id in marked:
            self._order(part_id, [], marked)
        self._test_compile(checker)

    def __len__(self) -> int:
        return len(self._parts)

    def expanded_weight(self, raw: dict[str, Json]) -> int:
        """The weight of the parts that one use expands into, counting each prop where it occurs."""
        fields, uses = self._shape.fields, self._uses.items()
        return self._weight + sum(
            count * weight_of(raw.get(name, fields[name].default)) for name, count in uses
        )

    def expand(self, whole: Definition, place: Place, compiler: Compiler) -> Definition:
        """Expand one use into its parts. `whole` is that use, as compiled by the custom schema."""
        fields = self._shape.fields
        values = {name: whole.raw.get(name, one.default) for name, one in fields.items()}
        for name in self._repeated:
            if isinstance(values[name], list):
                raise Unrenderable((*place, name), 'Bind this to an array, as {"path": ...}.')
        substitution = _Substitution(lambda prop: values[prop.name], whole.id, self._functions)
        defined = {}
        for name, part in self._parts.items():
            raw, shape = substitution.fill_fields(part), self._built_in[part["component"]]
            if name == ROOT:
                raw = {key: values[key] for key in _PASSED_TO_ROOT if values.get(key)} | raw
            if raw.keys() >= shape.required - shape.tolerated:
                defined[name] = self._define_part(raw, place, compiler)
            else:
                substitution.left_out.add(name)
        empty = {"id": whole.id, "component": "Column", "children": []}
        root = defined.pop(ROOT, None) or self._define_part(empty, place, compiler)
        for name, definition in defined.items():
            definition.css_hook = ("data-part", name)
        hook = ("data-component", self._name)
        return replace(root, raw=whole.raw, parts=list(defined.values()), css_hook=hook)

    def _define_part(self, raw: dict[str, Json], place: Place, compiler: Compiler) -> Definition:
        try:
            functions = {**compiler.functions, **self._functions}
            inner = Compiler(functions, compiler.limits, compiler.matcher, [], mix=compiler.mix)
            return replace(define(self._built_in[raw["component"]], raw, (), inner), raw=None)
        except Unrenderable as error:
            raise Unrenderable(place, error.message) from error

    def _register(self, part: Json, place: Place) -> None:
        match part:
            case {"id": str(part_id), "component": str(kind)} if part_id not in self._places:
                if kind not in self._built_in:
                    problem = f"{quote(kind)} is not built in.{suggest(kind, self._built_in)}"
                    raise _error((*place, "component"), problem)
                self._places[part_id] = place
            case _:
                raise _error(place, "Each component needs an 'id' of its own, and 'component'.")

    def _mark_part(self, part: dict[str, Json]) -> dict[str, Json]:
        children = self._children[part["id"]] = []
        shape, place = self._built_in[part["component"]], self._places[part["id"]]
        marked = self._mark(part, shape, place, children)
        return {**marked, "id": _PartId(part["id"])}

    def _mark(self, raw: Json, shape: Shape | None, place: Place, children: list[str]) -> Json:
        """Replace props with `_Prop`, and parts' ids with `_PartId`, as an agent's may be equal."""
        if isinstance(raw, dict) and raw.keys() == {"prop"}:
            return self._mark_prop(raw["prop"], place)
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

    def _mark_prop(self, name: Json, place: Place) -> _Prop:
        fields = self._shape.fields
        if not isinstance(name, str) or name not in fields:
            hint = suggest(str(name), fields)
            raise _error(place, f"{self._name} has no property {quote(name)}.{hint}")
        if place[-1] == "path" and fields[name].kind == "array":
            self._repeated.add(name)
            description = f"{fields[name].description} Always a binding.".strip()
            fields[name] = replace(fields[name], bindable=True, description=description)
        self._uses[name] += 1
        return _Prop(name, place[-1] == "path" or place[-2:] == ("event", "name"))

    def _order(self, part_id: str, trail: list[str], marked: dict[str, Json]) -> None:
        if part_id in trail:
            raise _error(self._places[part_id], f"{quote(part_id)} holds itself.")
        if part_id not in self._parts:
            for child in self._children[part_id]:
                self._order(child, [*trail, part_id], marked)
            self._parts[part_id] = marked[part_id]

    def _test_compile(self, checker: Compiler) -> None:
        """Compile each part with sample props, so that its errors are reported at upload."""
        fields = self._shape.fields
        substitution = _Substitution(
            lambda prop: _sample(prop, fields[prop.name]), "sample", self._functions
        )
        for name, part in self._parts.items():
            shape = self._built_in[part["component"]]
            try:
                define(shape, substitution.fill_fields(part), self._places[name], checker)
            except Unrenderable as error:
                raise _error(error.place, error.message) from error
        for diagnostic in checker.diagnostics:
            # Any property can be bound, whatever the schema expects.
            if diagnostic.message != LITERAL_EXPECTED:
                raise SchemaError(diagnostic.pointer or "", diagnostic.message)


class _Substitution(Struct):
    """Fills in the props for one use of a composition, dropping what needs an omitted prop."""

    value_of: Callable[[_Prop], Json]
    owner: str
    functions: Mapping[str, Function]
    left_out: set[str] = set()

    def fill_fields(self, marked: dict[str, Json]) -> dict[str, Json]:
        return {key: value for key in marked if (value := self._fill(marked[key])) is not ABSENT}

    def _fill(self, marked: Json) -> Json:
        if type(marked) is _Prop:
            return ABSENT if (value := self.value_of(marked)) is None else value
        if type(marked) is _PartId:
            if marked.name in self.left_out:
                return ABSENT
            return self.owner if marked.name == ROOT else f"{self.owner}{PART_MARK}{marked.name}"
        if type(marked) is list:
            return self._fill_list(marked)
        return self._fill_object(marked) if type(marked) is dict else marked

    def _fill_list(self, marked: list[Json]) -> list[Json]:
        filled = []
        for item in marked:
            if type(value := self._fill(item)) is list and type(item) is _Prop:
                filled += value
            elif value is not ABSENT:
                filled.append(value)
        return filled

    def _fill_object(self, marked: dict[str, Json]) -> Json:
        filled = self.fill_fields(marked)
        lost = marked.keys() - filled.keys()
        if "componentId" in marked and (lost or type(marked.get("path")) is _Prop):
            # A template repeats over the array that the agent bound to the property.
            path = filled.get("path")
            return [] if lost else {**filled, **(path if isinstance(path, dict) else {})}
        function = self.functions.get(to_text(filled.get("call")))
        if function and isinstance(function.arguments, Record) and type(marked.get("args")) is dict:
            lost_arguments = set(marked["args"]) - set(filled.get("args", ()))
            if lost_arguments & function.arguments.required:
                return ABSENT
        return ABSENT if lost & _ESSENTIAL else filled


def _sample(prop: _Prop, shape: Shape) -> Json:
    if isinstance(shape, ChildId):
        return "child" if shape.kind else ["child"]
    if isinstance(shape, Action):
        return {"event": {"name": "sample"}}
    if isinstance(shape, CheckList):
        return []
    return "sample" if prop.is_name else {"path": "/sample"}


def _error(place: Place, message: str) -> SchemaError:
    return SchemaError(to_pointer(place), message)
