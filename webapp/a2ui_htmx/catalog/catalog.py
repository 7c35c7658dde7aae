"""A catalog: the components and functions that a surface may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

import jsonpointer
import msgspec

from ..protocol.faults import Fault, Place, invalid, quote, suggest
from ..protocol.limits import Limits
from ..protocol.values import Json, to_text
from .compiler import Compiler, Function, Unrenderable
from .expressions import Constant, Expression, Repeat
from .functions import Implementation
from .links import Action, CheckList
from .schema import SchemaError, SchemaReader
from .shapes import ANYTHING, Record, Shape

BUILT_IN = files("a2ui_htmx.catalogs")

_IDENTITY = frozenset(("id", "component"))


@dataclass(slots=True)
class Definition:
    """One component as an agent defined it, ready to be evaluated in any scope."""

    id: str
    raw: Json
    type: str | None = None
    """None for a component that cannot be rendered."""
    constants: dict[str, Any] = field(default_factory=dict)
    expressions: dict[str, Expression] = field(default_factory=dict)
    references: list[str | Repeat] = field(default_factory=list)
    is_control: bool = False


class Catalog:
    def __init__(self, schema: Json, implementations: Mapping[str, Implementation]) -> None:
        """Raises `SchemaError` for a schema that cannot be used."""
        reader = SchemaReader(schema, _common_types())
        self.id: str = schema["catalogId"]
        self.components = {
            name: _component(reader, name, component)
            for name, component in schema.get("components", {}).items()
        }
        self.functions = {
            name: _function(reader, name, function, implementations.get(name))
            for name, function in schema.get("functions", {}).items()
        }
        theme = reader.shape(schema.get("$defs", {}).get("theme"), "/$defs/theme")
        self._theme = replace(_as_record(theme), title="The theme")

    def define(self, raw: Json, place: Place, limits: Limits, faults: list[Fault]) -> Definition:
        """Compile a component that has an id. What is wrong with it goes to `faults`."""
        compiler = Compiler(self.functions, limits, faults)
        name = to_text(raw.get("component"))
        try:
            shape = self._shape_of(name, (*place, "component"))
            written = {key: value for key, value in raw.items() if key not in _IDENTITY}
            fields = shape.compile_fields(written, place, compiler)
        except Unrenderable as error:
            faults.append(invalid(error.place, f"{error.message} {quote(raw['id'])} is not shown."))
            return Definition(raw["id"], raw)
        shape.enforce_rules(raw, place, compiler)
        definition = Definition(raw["id"], raw, name, references=compiler.references)
        for key, expression in fields.items():
            if type(expression) is Constant:
                definition.constants[key] = expression.value
            else:
                definition.expressions[key] = expression
            definition.is_control |= type(shape.fields.get(key)) is Action
        return definition

    def read_theme(self, raw: Json, limits: Limits, faults: list[Fault]) -> dict[str, Json]:
        """The usable part of a theme."""
        try:
            fields = self._theme.compile_fields(raw, ("theme",), Compiler({}, limits, faults))
        except Unrenderable as error:
            faults.append(invalid(error.place, error.message))
            return {}
        return {name: value.value for name, value in fields.items() if type(value) is Constant}

    def _shape_of(self, name: str, place: Place) -> Record:
        if not name:
            raise Unrenderable(place, "A component needs 'component', the name of its type.")
        if name not in self.components:
            hint = suggest(name, self.components)
            raise Unrenderable(place, f"The catalog has no component {quote(name)}.{hint}")
        return self.components[name]


@cache
def _common_types() -> Json:
    return msgspec.json.decode((BUILT_IN / "common_types.json").read_bytes())


def _as_record(shape: Shape) -> Record:
    return shape if isinstance(shape, Record) else Record(kind="object", fields={}, others=ANYTHING)


def _component(reader: SchemaReader, name: str, schema: Json) -> Record:
    pointer = f"/components/{jsonpointer.escape(name)}"
    shape = reader.shape(schema, pointer)
    if not isinstance(shape, Record):
        raise SchemaError(pointer, "A component's schema must describe an object.")
    is_input = isinstance(shape.fields.get("checks"), CheckList)
    return replace(
        shape,
        title=name,
        fields={key: value for key, value in shape.fields.items() if key not in _IDENTITY},
        required=shape.required - _IDENTITY,
        # An input with no value works: it starts empty, and keeps what is entered to itself.
        excused=frozenset(["value"] if is_input else []),
    )


def _function(
    reader: SchemaReader, name: str, schema: Json, run: Implementation | None
) -> Function:
    properties = schema.get("properties", {})
    pointer = f"/functions/{jsonpointer.escape(name)}/properties/args"
    arguments = _as_record(reader.shape(properties.get("args"), pointer))
    returns = properties.get("returnType", {}).get("const", "any")
    return Function(replace(arguments, title=name), returns, run)
