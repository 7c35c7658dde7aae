"""Shapes: the types of properties. Each compiles what an agent wrote, and repairs what it can.

Values are coerced to their shape here, so partials can trust their input.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jsonschema_rs import Draft202012Validator

from ..checkpoints import checkpoint
from ..protocol.diagnostics import Place, quote, suggest
from ..protocol.values import Json, is_truthy, kind_of, to_number, to_text
from ..protocol.weight import weight_of
from .compiler import Compiler, InvalidValue
from .expressions import Coerced, Constant, Expression, WithoutDrafts, dict_of, list_of
from .regex_matching import Matcher

LITERAL_EXPECTED = "The catalog expects a literal value here."

_CALL_KEYS = {"call", "args", "returnType", "catalogId"}
_DYNAMIC = {"path", *_CALL_KEYS}

# Finding a near miss is slow. Only 100 diagnostics are reported, and some may be duplicates.
_MOST_HINTS = 200

# What other toolkits call the same choices.
_SYNONYMS = {
    "start": ("flexstart", "leading", "left", "top"),
    "end": ("flexend", "trailing", "right", "bottom"),
    "center": ("middle",),
    "obscured": ("password",),
    "longtext": ("multiline",),
    "mutuallyexclusive": ("singleselection",),
    "multipleselection": ("multiple",),
}

# The validator holds the interpreter's lock, for a time of up to the two weights' product.
_LIGHT_RULES = 2_000
_LARGEST_PRODUCT = 10**10
_PATTERN_SYNTAX = Draft202012Validator({"format": "regex"}, validate_formats=True)


def is_dynamic(raw: Json) -> bool:
    return type(raw) is dict and (type(raw.get("path")) is str or type(raw.get("call")) is str)


def normalize_name(name: str) -> str:
    """Drop case and separators, so that `space-between` and `spaceBetween` are the same."""
    return re.sub(r"[-_\s]", "", name).lower()


class Constraints:
    """A schema's keywords that no shape stands for, such as `minimum` and `pattern`."""

    def __init__(self, keywords: dict[str, Json]) -> None:
        """Raises for a bad keyword. `Matcher` runs the pattern, as the validator has no timeout."""
        rest = {name: value for name, value in keywords.items() if name != "pattern"}
        self._pattern: str | None = keywords.get("pattern")
        _PATTERN_SYNTAX.validate(self._pattern)
        self._validator = Draft202012Validator(rest, validate_formats=True, offline=True)
        self._weight = weight_of(rest)

    def pattern_problem(self, value: Json, matcher: Matcher) -> str | None:
        """Why a value does not match the pattern, if there is time to find out."""
        if isinstance(value, str) and self._pattern:
            with suppress(TimeoutError, ValueError):
                if not matcher.matches(self._pattern, value):
                    return f"{quote(value)} does not match {quote(self._pattern)}."
        return None

    def problem_with(self, value: Json) -> str | None:
        """Why a value breaks the other rules, if it does. One too costly to validate passes."""
        if self._weight > _LIGHT_RULES and self._weight * weight_of(value) > _LARGEST_PRODUCT:
            return None
        if self._validator.is_valid(value):
            return None
        return f"{next(self._validator.iter_errors(value)).message[:300]}."


@dataclass(slots=True, kw_only=True)
class Shape:
    """A property's type. This base class takes any JSON, with bindings and calls at any depth."""

    kind: str | None = None
    bindable: bool = False
    default: Json = None
    description: str = ""
    examples: Sequence[Json] = ()
    since: str | None = None
    """The version that added this property to a catalog which every version shares."""
    rules: Constraints | None = None

    def compile(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        checkpoint()
        if not self.takes_as_dynamic(raw):
            return self.compile_written(raw, place, compiler)
        if not self.bindable:
            compiler.warn(place, LITERAL_EXPECTED)
        expression = compiler.dynamic(raw, place, self.kind)
        if compiler.depth:
            # Functions judge the data as it is: `length` counts an array's items.
            return expression
        coerced = Coerced(expression, self.coerce, self.count_fields())
        is_input_number = compiler.is_input and self.kind == "number"
        return coerced if self.bindable or is_input_number else WithoutDrafts(coerced)

    def compile_written(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        """Compile a value that is written out, though it may hold bindings."""
        compiled = self.literal(raw, place, compiler)
        self.enforce_rules(raw, place, compiler)
        return compiled

    def takes_as_dynamic(self, raw: Json) -> bool:
        # Where any value goes, {"path": "a.txt", "size": 3} is data.
        if not is_dynamic(raw):
            return False
        return self.kind is not None or len(raw) == 1 or raw.keys() <= _CALL_KEYS

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if isinstance(raw, list):
            items = enumerate(raw)
            return list_of([ANYTHING.compile(v, (*place, i), compiler) for i, v in items])
        if isinstance(raw, dict):
            return dict_of({k: ANYTHING.compile(v, (*place, k), compiler) for k, v in raw.items()})
        return Constant(raw)

    def enforce_rules(self, raw: Json, place: Place, compiler: Compiler) -> None:
        if self.rules is None or kind_of(raw) != self.kind:
            return
        # Only a warning: a result that depends on time must not decide what a replay builds.
        if problem := self.rules.pattern_problem(raw, compiler.matcher):
            compiler.warn(place, problem)
        if problem := self.rules.problem_with(raw):
            if not (self.works_despite_rules() or compiler.depth):
                raise InvalidValue(place, problem)
            compiler.warn(place, problem)

    def works_despite_rules(self) -> bool:
        return True

    def coerce(self, value: Json) -> Any:
        """Convert a value from the data model to the nearest value of this shape."""
        return value

    def count_fields(self) -> int:
        """How many properties `coerce` may fill in for one value."""
        return 0

    def _require(self, raw: Json, place: Place) -> None:
        if kind_of(raw) != self.kind:
            raise InvalidValue(place, f"Expected {self.kind}, not {kind_of(raw)}.")


ANYTHING = Shape(bindable=True)


class DynamicValue(Shape):
    """Any value, though the protocol has no literal null at the top, nor before v1.0 an object."""

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if raw is None or (isinstance(raw, dict) and not compiler.mix):
            compiler.warn(place, f"A literal {kind_of(raw)} is not allowed here; bind it instead.")
        return super().literal(raw, place, compiler)


@dataclass(slots=True, kw_only=True)
class Scalar(Shape):
    is_uri: bool = False

    def compile(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if self.is_uri and isinstance(raw, str) and "${" in raw:
            compiler.warn(place, "Only formatString fills in ${...}.")
            return compiler.template(raw, place)
        return Shape.compile(self, raw, place, compiler)

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if kind_of(raw) == self.kind:
            return Constant(raw)
        coerced = self.coerce(raw)
        problem = f"Expected {self.kind}, not {kind_of(raw)}."
        if raw is None or coerced is None or isinstance(raw, list | dict):
            raise InvalidValue(place, problem)
        compiler.warn(place, problem)
        return Constant(coerced)

    def works_despite_rules(self) -> bool:
        # A partial expects anything where data can be bound, and URLs meet the URL policy.
        return self.bindable or self.is_uri

    def coerce(self, value: Json) -> Any:
        if value is None:
            value = self.default
        if self.kind == "string":
            return to_text(value)
        if self.kind == "boolean":
            return value != "false" and is_truthy(value)
        number = to_number(value)
        return self.default if number is None else number


@dataclass(slots=True, kw_only=True)
class Choice(Shape):
    """A string from an enum."""

    options: list[str]
    _by_spelling: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self._by_spelling = {normalize_name(option): option for option in self.options}
        for meant in _SYNONYMS.keys() & self._by_spelling.keys():
            for synonym in _SYNONYMS[meant]:
                self._by_spelling.setdefault(synonym, self._by_spelling[meant])

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if raw not in self.options:
            listed = f" Use one of {', '.join(self.options)}." if len(self.options) < 12 else ""
            hint = listed or suggest(to_text(raw), self.options)
            compiler.warn(place, f"{quote(raw)} is not a known value.{hint}")
            raw = self.coerce(raw)
        return Constant(raw)

    def coerce(self, value: Json) -> str:
        text = to_text(value)
        # With no default to fall back on, the partial may still know the value: an icon's name.
        return self._by_spelling.get(normalize_name(text), self.default or text)


@dataclass(slots=True, kw_only=True)
class Items(Shape):
    item: Shape

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if kind_of(raw) == self.item.kind != "array":
            compiler.warn(place, f"Expected an array, not one {self.item.kind}.")
            return list_of([self.item.compile(raw, place, compiler)])
        self._require(raw, place)
        return list_of([self.item.compile(v, (*place, i), compiler) for i, v in enumerate(raw)])

    def coerce(self, value: Json) -> list[Any]:
        if value is None or value == "":
            return []
        return [self.item.coerce(item) for item in (value if isinstance(value, list) else [value])]

    def count_fields(self) -> int:
        return self.item.count_fields()


@dataclass(slots=True, kw_only=True)
class Record(Shape):
    title: str = "This object"
    fields: dict[str, Shape]
    required: frozenset[str] = frozenset()
    tolerated: frozenset[str] = frozenset()
    """Required properties whose absence is only a warning, as the component works without them."""
    others: Shape | None = None
    """The shape of any further property; None where there may be none."""

    def takes_as_dynamic(self, raw: Json) -> bool:
        return is_dynamic(raw) and raw.keys().isdisjoint(self.fields) and raw.keys() <= _DYNAMIC

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        return dict_of(self.compile_fields(raw, place, compiler))

    def compile_fields(self, raw: Json, place: Place, compiler: Compiler) -> dict[str, Expression]:
        self._require(raw, place)
        compiled = {}
        for name, value in raw.items():
            shape = self.fields.get(name, self.others)
            if shape is None:
                unused = (one for one in self.fields if one not in raw)
                hint = suggest(name, unused) if len(compiler.diagnostics) < _MOST_HINTS else ""
                compiler.warn((*place, name), f"{self.title} has no property {quote(name)}.{hint}")
                continue
            if shape.since and not compiler.mix:
                problem = f"{self.title} has {quote(name)} only in {shape.since}."
                compiler.warn((*place, name), problem)
            try:
                compiled[name] = shape.compile(value, (*place, name), compiler)
            except InvalidValue as error:
                if name in self.required and name not in self.tolerated:
                    raise
                compiler.warn(error.place, error.message)
        for name in sorted(self.required - raw.keys()):
            if name not in self.tolerated:
                raise InvalidValue((*place, name), f"{self.title} needs '{name}'.")
            compiler.warn((*place, name), f"{self.title} needs '{name}'.")
        for name, shape in self.fields.items():
            if name not in compiled and shape.default is not None:
                compiled[name] = Constant(shape.default)
                compiler.count_default()
        return compiled

    def coerce(self, value: Json) -> dict[str, Any]:
        if not isinstance(value, dict):
            # A list of plain strings serves as options: each is both label and value.
            value = dict.fromkeys(self.required, value)
        return {**value, **{name: one.coerce(value.get(name)) for name, one in self.fields.items()}}

    def count_fields(self) -> int:
        return len(self.fields) + sum(one.count_fields() for one in self.fields.values())


@dataclass(slots=True, kw_only=True)
class Either(Shape):
    """One of several shapes, details apart by the value's JSON type and required properties."""

    options: list[Shape]

    def literal(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        return self._option_for(raw).compile(raw, place, compiler)

    def coerce(self, value: Json) -> Any:
        return self._option_for(value).coerce(value)

    def count_fields(self) -> int:
        return max(option.count_fields() for option in self.options)

    def _option_for(self, value: Json) -> Shape:
        alike = [option for option in self.options if option.kind in (kind_of(value), None)]
        for option in alike:
            if isinstance(option, Record) and not option.required <= value.keys():
                continue
            if not isinstance(option, Choice) or value in option.options:
                return option
        return (alike or self.options)[0]
