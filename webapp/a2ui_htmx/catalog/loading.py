"""Builds a catalog from a catalog.json, alone or on top of another catalog."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache

import msgspec

from ..protocol.diagnostics import quote, suggest
from ..protocol.limits import Limits
from ..protocol.paths import to_pointer
from ..protocol.values import Json, kind_of, nests_deeper, to_text
from .catalog import BUILT_IN, Catalog
from .compiler import Compiler, Function
from .component_shapes import takes_checks
from .composition import Composition
from .definition import IDENTITY
from .functions import Implementation
from .matching import Matcher
from .schema import SchemaError, SchemaReader, check_schema
from .shapes import ANYTHING, Choice, Record, Shape

_LONGEST_ID = 500
_RESULTS = {"validationResult": "boolean"}


def read_catalog(
    schema: Json, implementations: Mapping[str, Implementation], known: Mapping[str, Json]
) -> Catalog:
    """The catalog as its schema alone has it. Raises `SchemaError`."""
    _check_outline(schema)
    try:
        reader = SchemaReader(schema, _common_types(), known)
        components = {n: _component(reader, n, s) for n, s in schema.get("components", {}).items()}
        functions = {
            name: _function(reader, name, function, implementations.get(name))
            for name, function in schema.get("functions", {}).items()
        }
        theme = _as_record(reader.shape(schema.get("$defs", {}).get("theme"), "/$defs/theme"))
    except RecursionError:
        raise SchemaError("", "The schema's references nest too deeply.") from None
    return Catalog(
        schema["catalogId"], schema, components, functions, replace(theme, title="Theme")
    )


def build_on(
    own: Catalog, base: Catalog, *, extends: bool, drop: Collection[str], redrawn: Collection[str]
) -> Catalog:
    """Join a catalog to the one whose partials and functions it borrows.

    `redrawn` names the components that it draws by itself.
    """
    components = dict(base.components) if extends else {}
    for name, shape in own.components.items():
        is_borrowed = name in base.components and name not in redrawn
        components[name] = _within(shape, base.components[name]) if is_borrowed else shape
    for name in drop:
        if components.pop(name, None) is None:
            raise SchemaError("/drop", f"There is no {quote(name)}.{suggest(name, components)}")
    functions = dict(base.functions) if extends or not own.functions else {}
    for name, function in own.functions.items():
        # A borrowed function keeps its own signature, which its code relies on.
        functions[name] = function if function.run else base.functions.get(name, function)
    theme = replace(own.theme, fields=own.theme.fields | base.theme.fields)
    return replace(own, components=components, functions=functions, theme=theme)


def compose(catalog: Catalog, base: Catalog, compositions: Mapping[str, Json]) -> Catalog:
    # The parts may call the base's functions even if the agent may not.
    functions = {**catalog.functions, **base.functions}
    built, limits = {}, Limits()
    matcher = Matcher(limits)
    for name, parts in compositions.items():
        if name not in catalog.components:
            hint = suggest(name, catalog.components)
            raise SchemaError(to_pointer([name]), f"The catalog has no such component.{hint}")
        compiler = Compiler(functions, limits, matcher, [])
        built[name] = Composition(name, catalog.components[name], parts, base.components, compiler)
    return replace(catalog, compositions=built)


@cache
def _common_types() -> Json:
    return msgspec.json.decode((BUILT_IN / "common_types.json").read_bytes())


def _check_outline(schema: Json) -> None:
    if not isinstance(schema, dict):
        raise SchemaError("", f"Expected an object, not {kind_of(schema)}.")
    if nests_deeper(schema, Limits().json_depth):
        raise SchemaError("", "The schema nests too deeply.")
    if not (isinstance(name := schema.get("catalogId"), str) and 0 < len(name) <= _LONGEST_ID):
        raise SchemaError("/catalogId", "A catalog needs the id that agents will name it by.")
    for section in ("components", "functions", "$defs"):
        if not isinstance(entries := schema.get(section, {}), dict):
            raise SchemaError(f"/{section}", "Expected an object that maps names to schemas.")
        for name, entry in entries.items():
            check_schema(entry, to_pointer([section, name]))


def _within(own: Record, drawn: Record) -> Record:
    """A borrowed partial trusts the types of its properties, so a schema may only narrow them."""
    fields = dict(own.fields)
    for name, shape in drawn.fields.items():
        narrowed = own.fields.get(name)
        if type(narrowed) is type(shape) is Choice and set(narrowed.options) <= set(shape.options):
            defaults = (narrowed.default, shape.default, narrowed.options[0])
            default = next(one for one in defaults if one in narrowed.options)
            fields[name] = replace(narrowed, default=default)
        elif narrowed is not None or name in drawn.required or shape.default is not None:
            fields[name] = shape
    if own.others is not None:
        # A schema open to any property would let an unchecked one through to the partial.
        fields = drawn.fields | fields
    return replace(
        own, fields=fields, required=own.required | drawn.required, excused=drawn.excused
    )


def _as_record(shape: Shape | None) -> Record:
    return shape if isinstance(shape, Record) else Record(kind="object", fields={}, others=ANYTHING)


def _component(reader: SchemaReader, name: str, schema: Json) -> Record:
    pointer = to_pointer(["components", name])
    shape = reader.shape(schema, pointer)
    if not isinstance(shape, Record):
        raise SchemaError(pointer, "A component's schema must describe an object.")
    is_input = takes_checks(shape)
    return replace(
        shape,
        title=name,
        fields={key: value for key, value in shape.fields.items() if key not in IDENTITY},
        required=shape.required - IDENTITY,
        # An input with no value works: it starts empty, and keeps what is entered to itself.
        excused=frozenset(["value"] if is_input else []),
    )


def _function(
    reader: SchemaReader, name: str, schema: Json, run: Implementation | None
) -> Function:
    call = _as_record(reader.shape(schema, to_pointer(["functions", name])))
    returns = call.fields.get("returnType")
    told = schema if isinstance(schema, dict) else {}
    declared = to_text(told.get("returnType", "any"))
    return Function(
        replace(_as_record(call.fields.get("args")), title=name),
        returns.options[0] if isinstance(returns, Choice) else _RESULTS.get(declared, declared),
        run,
        call.description,
        to_text(told.get("allowedCallers", "rendererOnly")),
    )
