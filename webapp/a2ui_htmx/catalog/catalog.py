"""A catalog's components and functions, built from its catalog.json and any catalog it extends."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

import msgspec

from ..protocol.diagnostics import Place, invalid, quote, suggest
from ..protocol.limits import Limits
from ..protocol.paths import to_pointer
from ..protocol.values import Json, kind_of, nests_deeper, to_text
from .compiler import CatalogMix, Compiler, Function, Unrenderable, unknown_catalog
from .component_shapes import takes_checks
from .composition import Composition
from .definition import IDENTITY, Definition, define
from .expressions import Constant
from .functions import Implementation
from .regex_matching import Matcher
from .schema import SchemaError, SchemaReader, check_schema
from .shapes import ANYTHING, Choice, Record, Shape

BUILT_IN = files("a2ui_htmx.catalogs")

_LONGEST_ID = 500
_RESULTS = {"validationResult": "boolean"}


@dataclass(frozen=True, slots=True)
class Catalog:
    id: str
    schema: dict[str, Json]
    components: Mapping[str, Record]
    functions: Mapping[str, Function]
    theme: Record
    compositions: Mapping[str, Composition] = field(default_factory=dict)

    def define(self, raw: dict[str, Json], place: Place, compiler: Compiler) -> Definition:
        """Compile one component. Problems go to `compiler.diagnostics`, and give a placeholder."""
        name = to_text(raw.get("component"))
        try:
            definition = define(self._shape_of(name, (*place, "component")), raw, place, compiler)
            if name in self.compositions:
                return self.compositions[name].expand(definition, place, compiler)
        except Unrenderable as error:
            return _placeholder(raw, error, compiler)
        return definition

    def read_theme(self, raw: Json, compiler: Compiler) -> dict[str, Json]:
        """Validate a surface's theme, and return the properties that are usable."""
        try:
            fields = self.theme.compile_fields(raw, ("theme",), compiler)
        except Unrenderable as error:
            compiler.diagnostics.append(invalid(error.place, error.message))
            return {}
        return {name: value.value for name, value in fields.items() if type(value) is Constant}

    def _shape_of(self, name: str, place: Place) -> Record:
        if not name:
            raise Unrenderable(place, "A component needs 'component', the name of its type.")
        if name not in self.components:
            hint = suggest(name, self.components)
            raise Unrenderable(place, f"The catalog has no component {quote(name)}.{hint}")
        return self.components[name]


def define_in_mix(
    catalogs: Mapping[str, Catalog], default_id: str, raw: Json, place: Place, compiler: Compiler
) -> Definition:
    """Compile a component of a v1.0 surface, where it or its calls may name other `catalogs`."""
    functions = {catalog_id: catalog.functions for catalog_id, catalog in catalogs.items()}
    compiler.mix = CatalogMix(default_id, functions, ANYTHING)
    catalog_id = to_text(raw.get("catalogId", default_id))
    if catalog_id not in catalogs:
        error = Unrenderable((*place, "catalogId"), unknown_catalog(catalog_id))
        return _placeholder(raw, error, compiler)
    definition = catalogs[catalog_id].define(raw, place, compiler)
    for one in (definition, *definition.parts):
        one.catalog_id = None if catalog_id == default_id else catalog_id
    return definition


def _placeholder(raw: dict[str, Json], error: Unrenderable, compiler: Compiler) -> Definition:
    problem = f"{error.message} {quote(raw['id'])} is not shown."
    compiler.diagnostics.append(invalid(error.place, problem))
    return Definition(raw["id"], raw)


def read_catalog(
    schema: Json, implementations: Mapping[str, Implementation], known: Mapping[str, Json]
) -> Catalog:
    """Build a catalog from its schema alone. Raises `SchemaError`."""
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
    theme = replace(theme, title="Theme")
    return Catalog(schema["catalogId"], schema, components, functions, theme)


def build_on(
    own: Catalog, base: Catalog, *, extends: bool, drop: Collection[str], redrawn: Collection[str]
) -> Catalog:
    """Combine a catalog with the base catalog whose partials and functions it borrows.

    `redrawn` names the components that it draws by itself.
    """
    components = dict(base.components) if extends else {}
    for name, shape in own.components.items():
        is_borrowed = name in base.components and name not in redrawn
        components[name] = _narrowed(shape, base.components[name]) if is_borrowed else shape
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
def _common_types() -> dict[str, Json]:
    return msgspec.json.decode((BUILT_IN / "common_types.json").read_bytes(), type=dict[str, Json])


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


def _narrowed(own: Record, drawn: Record) -> Record:
    """Check a schema against a borrowed partial's: it may narrow enums, but not change types."""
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
        own, fields=fields, required=own.required | drawn.required, tolerated=drawn.tolerated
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
        tolerated=frozenset(["value"] if is_input else []),
    )


def _function(
    reader: SchemaReader, name: str, schema: Json, run: Implementation | None
) -> Function:
    call = _as_record(reader.shape(schema, to_pointer(["functions", name])))
    returns = call.fields.get("returnType")
    details = schema if isinstance(schema, dict) else {}
    declared = to_text(details.get("returnType", "any"))
    return Function(
        replace(_as_record(call.fields.get("args")), title=name),
        returns.options[0] if isinstance(returns, Choice) else _RESULTS.get(declared, declared),
        run,
        call.description,
        to_text(details.get("allowedCallers", "rendererOnly")),
    )
