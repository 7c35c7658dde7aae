"""A catalog: the components and functions that a surface may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files

from ..protocol.diagnostics import Place, invalid, quote, suggest
from ..protocol.values import Json, to_text
from .compiler import Compiler, Function, Mix, Unrenderable, unknown_catalog
from .composition import Composition
from .definition import Definition, define
from .expressions import Constant
from .shapes import ANYTHING, Record

BUILT_IN = files("a2ui_htmx.catalogs")


@dataclass(frozen=True, slots=True)
class Catalog:
    id: str
    schema: Json
    components: Mapping[str, Record]
    functions: Mapping[str, Function]
    theme: Record
    compositions: Mapping[str, Composition] = field(default_factory=dict)

    def define(self, raw: Json, place: Place, compiler: Compiler) -> Definition:
        """Compile a component that has an id. What is wrong with it goes to the compiler."""
        name = to_text(raw.get("component"))
        try:
            definition = define(self._shape_of(name, (*place, "component")), raw, place, compiler)
            if name in self.compositions:
                return self.compositions[name].expand(definition, place, compiler)
        except Unrenderable as error:
            return _placeholder(raw, error, compiler)
        return definition

    def read_theme(self, raw: Json, compiler: Compiler) -> dict[str, Json]:
        """The usable part of a theme."""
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
    """For v1.0, where a component or a call may name any of `catalogs`."""
    functions = {catalog_id: catalog.functions for catalog_id, catalog in catalogs.items()}
    compiler.mix = Mix(default_id, functions, ANYTHING)
    catalog_id = to_text(raw.get("catalogId", default_id))
    if catalog_id not in catalogs:
        error = Unrenderable((*place, "catalogId"), unknown_catalog(catalog_id))
        return _placeholder(raw, error, compiler)
    definition = catalogs[catalog_id].define(raw, place, compiler)
    for one in (definition, *definition.parts):
        one.catalog_id = None if catalog_id == default_id else catalog_id
    return definition


def _placeholder(raw: Json, error: Unrenderable, compiler: Compiler) -> Definition:
    problem = f"{error.message} {quote(raw['id'])} is not shown."
    compiler.diagnostics.append(invalid(error.place, problem))
    return Definition(raw["id"], raw)
