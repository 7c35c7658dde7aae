"""Reads shapes out of a catalog's JSON Schema. No reference is ever fetched."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

import jsonpointer
import jsonschema_rs
import msgspec

from ..checkpoints import checkpoint
from ..protocol.diagnostics import quote
from ..protocol.paths import to_pointer
from ..protocol.values import Json
from ..protocol.versions import required_by
from .component_shapes import Action, CheckList, ChildId, ChildList
from .shapes import (
    ANYTHING,
    Choice,
    Constraints,
    DynamicValue,
    Either,
    Items,
    Record,
    Scalar,
    Shape,
)

_Schema = dict[str, Json]

_COMMON_SHAPES: dict[str, Shape] = {
    "DynamicString": Scalar(kind="string", bindable=True),
    "DynamicNumber": Scalar(kind="number", bindable=True),
    "DynamicBoolean": Scalar(kind="boolean", bindable=True),
    "DynamicStringList": Items(kind="array", item=Scalar(kind="string"), bindable=True),
    "DynamicValue": DynamicValue(bindable=True),
    "DataBinding": ANYTHING,
    "FunctionCall": ANYTHING,
    "ComponentId": ChildId(kind="string"),
    "Child": ChildId(kind="string"),
    "ChildList": ChildList(),
    "Action": Action(kind="object"),
    "CheckRule": CheckList(),
}

# Keywords that a shape stands for itself, or that say nothing about validity.
_STRUCTURAL = {
    *("$ref", "$id", "$schema", "$defs", "$comment", "allOf", "properties", "required", "items"),
    *("additionalProperties", "unevaluatedProperties", "discriminator"),
    *("title", "description", "default", "examples", "since"),
    *("allowedParents", "allowedChildren", "allowedCallers", "returnType"),
}


# A local definition with one of these names is the common type only if it has its keyword.
_IDENTIFYING_KEYWORDS = {
    "Child": "$ref",
    "Action": "event",
    "ChildList": "componentId",
    "CheckRule": "condition",
}

# Following a reference is a step. Reading its target, or compiling rules, costs by the byte.
_MOST_STEPS = 60_000
_READ_BYTES_PER_STEP = 200
_COMPILED_BYTES_PER_STEP = 5
_META = jsonschema_rs.Draft202012Validator(
    {"$ref": "https://json-schema.org/draft/2020-12/schema"}, offline=True
)


class SchemaError(Exception):
    """A catalog's schema cannot be used. `pointer` says where."""

    def __init__(self, pointer: str, message: str) -> None:
        super().__init__(f"{pointer or '/'}: {message}")


def check_schema(schema: Json, pointer: str) -> None:
    for error in _META.iter_errors(schema):
        raise SchemaError(pointer + to_pointer(error.instance_path), error.message[:300])


class SchemaReader:
    def __init__(
        self, catalog: _Schema, common_types: _Schema, known: Mapping[str, _Schema]
    ) -> None:
        """`known` holds the other catalogs that a reference may lead into, by id."""
        self._catalog = catalog
        self._common_types = common_types
        self._known = known
        self._open_refs: list[str] = []
        self._steps_left = _MOST_STEPS
        self._validators: dict[bytes, Constraints] = {}
        self._check_references(catalog, "")

    def shape(self, schema: Json, pointer: str) -> Shape:
        if not isinstance(schema, dict):
            return ANYTHING
        opened = len(self._open_refs)
        try:
            common, merged = self._flatten(schema, pointer)
            shape = self._shape(common, merged, pointer)
            return replace(
                shape,
                description=merged.get("description", ""),
                examples=merged.get("examples", ()),
                since=required_by(merged.get("since")),
            )
        finally:
            del self._open_refs[opened:]

    def _flatten(self, schema: Json, pointer: str) -> tuple[Shape | None, _Schema]:
        """Merge `$ref` and `allOf` into one schema, noting the common type that it builds on."""
        if not isinstance(schema, dict):
            return None, {}
        self._spend(1, pointer)
        common, parts = None, list(schema.get("allOf", []))
        if ref := schema.get("$ref"):
            document, _, fragment = ref.partition("#")
            common = self._common_type(document, fragment)
            # Where a schema contains itself, it takes any value.
            if common is None and ref not in self._open_refs:
                self._open_refs.append(ref)
                parts.insert(0, self._resolve(document, fragment, pointer))
        merged: _Schema = {}
        for part in parts:
            inherited, keywords = self._flatten(part, pointer)
            common = inherited or common
            merged = _merge(merged, keywords)
        return common, _merge(merged, schema)

    def _spend(self, steps: int, pointer: str) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise SchemaError(pointer, "The schema is too large once its references are followed.")

    def _common_type(self, document: str, fragment: str) -> Shape | None:
        # Bundlers inline the common types under names such as common_types_DynamicString.
        name = fragment.rpartition("/")[2].removeprefix("common_types_")
        if document:
            return _COMMON_SHAPES.get(name) if document.endswith("common_types.json") else None
        if name in _IDENTIFYING_KEYWORDS and (own := self._catalog.get("$defs", {}).get(name)):
            self._spend(len(msgspec.json.encode(own)) // _READ_BYTES_PER_STEP, fragment)
            if not (_mentions(own, _IDENTIFYING_KEYWORDS[name]) or _mentions(own, "$ref")):
                return None
        return _COMMON_SHAPES.get(name)

    def _check_references(self, part: Json, pointer: str) -> None:
        if isinstance(part, dict) and isinstance(part.get("$ref"), str):
            self._documents(part["$ref"].partition("#")[0], f"{pointer}/$ref")
        if isinstance(part, dict | list):
            for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
                self._check_references(inner, pointer + to_pointer([key]))

    def _documents(self, name: str, pointer: str) -> list[_Schema]:
        if name.endswith("common_types.json"):
            return [self._common_types]
        if name in self._known:
            return [self._known[name]]
        if name in ("", "catalog.json", self._catalog.get("$id")):
            # Once followed, the local references of those documents look like this one's.
            return [self._catalog, self._common_types, *self._known.values()]
        raise SchemaError(pointer, f"{quote(name)} is outside the catalog, and is not fetched.")

    def _resolve(self, document: str, fragment: str, pointer: str) -> Json:
        for candidate in self._documents(document, pointer):
            with suppress(jsonpointer.JsonPointerException):
                target = jsonpointer.resolve_pointer(candidate, unquote(fragment))
                self._spend(len(msgspec.json.encode(target)) // _READ_BYTES_PER_STEP, pointer)
                check_schema(target, pointer)
                return target
        raise SchemaError(pointer, f"{quote(f'{document}#{fragment}')} refers to nothing.")

    def _shape(self, common: Shape | None, schema: _Schema, pointer: str) -> Shape:
        if isinstance(schema.get("const"), str):
            return Choice(kind="string", options=[schema["const"]])
        default, kind = schema.get("default"), _kind(schema)
        if common is not None:
            rules = self._rules(schema, pointer) if common.kind else None
            return replace(common, default=default, rules=rules)
        alternatives = schema.get("oneOf") or schema.get("anyOf")
        if alternatives and kind is None:
            return self._either(alternatives, default, pointer)
        if kind == "string" and {type(option) for option in schema.get("enum", ())} == {str}:
            return Choice(kind=kind, options=schema["enum"], default=default)
        rules = self._rules(schema, pointer)
        if kind == "object":
            return self._record(schema, rules, pointer)
        if kind == "array":
            item = self.shape(schema.get("items"), f"{pointer}/items")
            if isinstance(item, CheckList):
                return item
            if type(item) is ChildId:
                return ChildList()
            return Items(kind=kind, item=item, default=default, rules=rules)
        if kind is None:
            return Shape(bindable=True, default=default)
        return Scalar(kind=kind, default=default, rules=rules, is_uri=schema.get("format") == "uri")

    def _either(self, alternatives: list[Json], default: Json, pointer: str) -> Shape:
        shapes = [self.shape(one, f"{pointer}/oneOf/{i}") for i, one in enumerate(alternatives)]
        literals = [shape for shape in shapes if type(shape) is not Shape]
        if not literals:
            return ANYTHING
        shape = literals[0] if len(literals) == 1 else Either(options=literals)
        return replace(shape, bindable=any(one.bindable for one in shapes), default=default)

    def _record(self, schema: _Schema, rules: Constraints | None, pointer: str) -> Record:
        others = schema.get("additionalProperties", schema.get("unevaluatedProperties", True))
        return Record(
            kind="object",
            fields={
                name: self.shape(field, f"{pointer}/properties/{jsonpointer.escape(name)}")
                for name, field in schema.get("properties", {}).items()
            },
            required=frozenset(schema.get("required", ())),
            others=None if others is False else self.shape(others, pointer),
            rules=rules,
        )

    def _rules(self, schema: _Schema, pointer: str) -> Constraints | None:
        """Compile the keywords that no shape covers, except any with a nested `$ref` or pattern."""
        rules = {
            keyword: value
            for keyword, value in schema.items()
            if keyword not in (*_STRUCTURAL, "patternProperties")
            and not any(_mentions(value, one) for one in ("$ref", "pattern", "patternProperties"))
        }
        if rules.get("type") != "integer":
            rules.pop("type", None)
        if not rules:
            return None
        if (source := msgspec.json.encode(rules)) not in self._validators:
            self._spend(len(source) // _COMPILED_BYTES_PER_STEP, pointer)
            checkpoint()
            try:
                self._validators[source] = Constraints(rules)
            except (jsonschema_rs.ValidationError, ValueError) as error:
                raise SchemaError(pointer, str(error).partition("\n")[0]) from error
        return self._validators[source]


def _merge(first: _Schema, second: _Schema) -> _Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        merged["required"] = [*first["required"], *second["required"]]
    return merged


def _kind(schema: _Schema) -> str | None:
    declared = schema.get("type")
    if declared is None and "properties" in schema:
        return "object"
    if declared is None and "enum" in schema:
        return "string" if all(isinstance(value, str) for value in schema["enum"]) else None
    if not isinstance(declared, str) or declared == "null":
        return None
    return "number" if declared == "integer" else declared


def _mentions(schema: Json, key: str) -> bool:
    if isinstance(schema, dict):
        return key in schema or _mentions(list(schema.values()), key)
    return isinstance(schema, list) and any(_mentions(one, key) for one in schema)
