"""Compiles bindings and function calls into expressions, and collects diagnostics."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import msgspec

from ..checkpoints import checkpoint
from ..protocol.diagnostics import Diagnostic, Place, deviation, quote, suggest
from ..protocol.limits import LimitPassed, Limits
from ..protocol.values import Json, to_text
from .expressions import (
    FIELD_WEIGHT,
    INDEX,
    AgentCall,
    Binding,
    BoundTemplate,
    Call,
    Coerced,
    Constant,
    DictOf,
    Expression,
    Index,
    Joined,
    Repeat,
    Scope,
    WithoutDrafts,
)
from .format_string import parse_template
from .functions import ARGUMENTS_WITHOUT_DRAFTS, Implementation, kind_of_function
from .regex_matching import Matcher

FORMAT_STRING = "formatString"


class Unrenderable(Exception):
    """A value is so wrong that its component is drawn as a placeholder."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place
        self.message = message


class InvalidValue(Unrenderable):
    """A value is unusable. It is dropped if optional; if required, its component is not drawn."""


class Signature(Protocol):
    def compile_written(self, raw: Json, place: Place, compiler: "Compiler") -> Expression: ...


@dataclass(frozen=True, slots=True)
class Function:
    arguments: Signature
    returns: str
    run: Implementation | None
    description: str = ""
    callers: str = "rendererOnly"


@dataclass(frozen=True, slots=True)
class CatalogMix:
    """The functions of all the catalogs that a v1.0 surface can name."""

    default_id: str
    functions: Mapping[str, Mapping[str, Function]]
    any_arguments: Signature


@dataclass(slots=True)
class Compiler:
    """The context for compiling one component."""

    functions: Mapping[str, Function]
    limits: Limits
    matcher: Matcher
    diagnostics: list[Diagnostic]
    references: list[str | Repeat] = field(default_factory=list)
    depth: int = 0
    within_data: bool = False
    is_input: bool = False
    """Whether the component takes checks. Its literal numbers, such as `max`, follow drafts."""
    defaults_weight: int = 0
    """The weight of the defaults that were filled in, which the agent's JSON does not show."""
    arguments: int = 0
    mix: CatalogMix | None = None

    def warn(self, place: Place, message: str) -> None:
        checkpoint()
        self.diagnostics.append(deviation(place, message))

    def warn_of_extras(self, raw: dict[str, Json], known: tuple[str, ...], place: Place) -> None:
        for name in raw:
            if name not in known:
                self.warn((*place, name), f"Only {', '.join(known)} may stand here.")

    def count_arguments(self, more: int) -> None:
        """Enforce the limit on a component's arguments, since each is evaluated in every row."""
        self.arguments += more
        if self.arguments > self.limits.arguments:
            problem = "A component's calls have too many arguments"
            raise LimitPassed(self.limits, "arguments", problem)

    def dynamic(self, raw: dict[str, Json], place: Place, expected: str | None) -> Expression:
        """Compile a binding or a call, for a property whose type is `expected`."""
        if self.depth:
            self.count_arguments(1)
        if "call" in raw:
            return self.call(raw, place, expected)
        if len(raw) > 1:
            self.warn_of_extras(raw, ("path",), place)
        return Binding.parse(raw["path"])

    def call(self, raw: dict[str, Json], place: Place, expected: str | None) -> Expression:
        name = to_text(raw.get("call"))
        catalog_id, function = self._find(name, raw, place)
        if self.mix and not (function and (function.run or name == FORMAT_STRING)):
            return self._agent_call_or_index(catalog_id, function, raw, place)
        if function is None:
            problem = f"The catalog has no function {quote(name)}.{suggest(name, self.functions)}"
            raise Unrenderable((*place, "call"), problem)
        if function.callers == "agentOnly":
            raise Unrenderable((*place, "call"), f"Only the agent may call {name}.")
        if function.returns == "void" and expected != "void":
            raise Unrenderable((*place, "call"), f"{name} can only be an action's functionCall.")
        if "returnType" in raw:
            self._check_return_type(raw, function, place, expected)
        self.warn_of_extras(raw, ("call", "args", "catalogId" if self.mix else "returnType"), place)
        arguments = self.arguments_of(function, raw.get("args", {}), place)
        if name == FORMAT_STRING:
            return self._format_string(arguments, (*place, "args", "value"))
        if function.run is None:
            raise Unrenderable((*place, "call"), f"This renderer cannot run {quote(name)}.")
        if isinstance(arguments, DictOf) and (key := ARGUMENTS_WITHOUT_DRAFTS.get(function.run)):
            arguments.fields[key] = WithoutDrafts(arguments.fields[key])
        return Call(function.run, arguments, kind_of_function(function.run, function.returns))

    def template(self, text: str, place: Place) -> Expression:
        if len(text) > self.limits.text_chars:
            raise LimitPassed(self.limits, "text_chars", "A formatString template is too long")
        try:
            parts = parse_template(text, 2 * self.limits.expression_depth)
        except ValueError as error:
            raise Unrenderable(place, f"The template cannot be read: {error}.") from error
        # The parts have no place of their own in the message, so diagnostics name the template.
        inner = replace(self, diagnostics=[], references=[], depth=self.depth + 1, arguments=0)
        try:
            compiled = [
                inner.dynamic(part, (), None) if isinstance(part, dict) else Constant(part)
                for part in parts
            ]
        except Unrenderable as error:
            raise Unrenderable(place, error.message) from error
        self.count_arguments(inner.arguments)
        self.diagnostics += (deviation(place, one.message) for one in inner.diagnostics)
        return Joined(compiled)

    def _check_return_type(
        self, raw: dict[str, Json], function: Function, place: Place, expected: str | None
    ) -> None:
        if (declared := raw["returnType"]) != function.returns:
            self.warn((*place, "returnType"), f"{raw['call']} returns {function.returns}.")
        elif expected not in (None, "void", declared):
            self.warn((*place, "returnType"), f"A {expected} is needed here, not a {declared}.")

    def _find(self, name: str, raw: dict[str, Json], place: Place) -> tuple[str, Function | None]:
        if self.mix is None or name == INDEX:
            return "", self.functions.get(name)
        catalog_id = to_text(raw.get("catalogId", self.mix.default_id))
        if "catalogId" not in raw and name in self.functions:
            return catalog_id, self.functions[name]
        if catalog_id not in self.mix.functions:
            raise Unrenderable((*place, "catalogId"), unknown_catalog(catalog_id))
        return catalog_id, self.mix.functions[catalog_id].get(name)

    def _agent_call_or_index(
        self, catalog_id: str, function: Function | None, raw: dict[str, Json], place: Place
    ) -> Expression:
        assert self.mix
        name = to_text(raw.get("call"))
        if name != INDEX and (not name or name.startswith("@") or self.within_data):
            raise Unrenderable((*place, "call"), f"There is no function {quote(name)}.")
        if function is None and name != INDEX and (hint := suggest(name, self.functions, 0.8)):
            self.warn((*place, "call"), f"{quote(name)} is taken for a function of yours.{hint}")
        if not isinstance(written := raw.get("args", {}), dict):
            raise Unrenderable((*place, "args"), "Expected an object of arguments.")
        function = function or Function(self.mix.any_arguments, "any", None)
        arguments = self.arguments_of(function, written, place)
        if name == INDEX:
            return Index(arguments)
        return AgentCall(name, catalog_id, arguments, msgspec.json.encode(raw, order="sorted"))

    def count_default(self) -> None:
        self.defaults_weight += FIELD_WEIGHT
        if self.defaults_weight > self.limits.state_bytes:
            raise LimitPassed(self.limits, "state_bytes", "The component's defaults take too much")

    def arguments_of(self, function: Function, raw: Json, place: Place) -> Expression:
        if self.depth >= self.limits.expression_depth:
            raise LimitPassed(self.limits, "expression_depth", "Function calls nest too deeply")
        self.depth += 1
        try:
            return function.arguments.compile_written(raw, (*place, "args"), self)
        except InvalidValue as error:
            raise Unrenderable(error.place, error.message) from error
        finally:
            self.depth -= 1

    def _format_string(self, arguments: Expression, place: Place) -> Expression:
        if isinstance(arguments, Constant):
            return self.template(arguments.value["value"], place)
        assert isinstance(arguments, DictOf)
        source = arguments.fields["value"]
        if self.within_data:
            # A template in the data that expanded templates in the data might never end.
            return Coerced(source, to_text)
        compile_data = partial(_compile_data, self.functions, self.limits, self.matcher)
        return BoundTemplate(source, compile_data)


def unknown_catalog(catalog_id: str) -> str:
    if catalog_id:
        return f"The catalog {quote(catalog_id)} is not supported."
    return "The surface has no default catalog, so this needs a catalogId."


def _compile_data(
    functions: Mapping[str, Function], limits: Limits, matcher: Matcher, template: str, scope: Scope
) -> Expression:
    try:
        return Compiler(functions, limits, matcher, [], within_data=True).template(template, ())
    except Unrenderable as error:
        scope.report(Diagnostic("FUNCTION_FAILED", error.message, harmless=True))
        return Constant(template)
