"""Turns bindings and calls into expressions, and gathers what is found along the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from ..protocol.faults import Fault, Place, deviation, quote, suggest
from ..protocol.limits import LimitPassed, Limits
from ..protocol.values import Json, to_text
from .expressions import (
    Binding,
    BoundTemplate,
    Call,
    Constant,
    DictOf,
    Expression,
    Fitted,
    Joined,
    Repeat,
    Scope,
)
from .functions import Implementation
from .interpolation import parse_template

FORMAT_STRING = "formatString"


class Unrenderable(Exception):
    """The component that holds this value must become a placeholder."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place
        self.message = message


class Unfit(Unrenderable):
    """A value is of no use. If it is optional, the component can do without it."""


class Signature(Protocol):
    def compile_written(self, raw: Json, place: Place, compiler: "Compiler") -> Expression: ...


@dataclass(frozen=True, slots=True)
class Function:
    arguments: Signature
    returns: str
    run: Implementation | None
    description: str = ""


@dataclass(slots=True)
class Compiler:
    """The context for compiling one component."""

    functions: Mapping[str, Function]
    limits: Limits
    faults: list[Fault]
    references: list[str | Repeat] = field(default_factory=list)
    depth: int = 0
    within_data: bool = False
    arguments: int = 0

    def warn(self, place: Place, message: str) -> None:
        self.faults.append(deviation(place, message))

    def warn_of_extras(self, raw: dict[str, Json], known: tuple[str, ...], place: Place) -> None:
        for name in raw:
            if name not in known:
                self.warn((*place, name), f"Only {', '.join(known)} may stand here.")

    def count_arguments(self, more: int) -> None:
        """Each is evaluated again in every row, so one component may have only so many."""
        self.arguments += more
        if self.arguments > self.limits.arguments:
            raise LimitPassed(
                self.limits, "arguments", "A component's calls have too many arguments"
            )

    def dynamic(self, raw: dict[str, Json], place: Place, expected: str | None) -> Expression:
        """A binding or a call, in a place that takes values of the type `expected`."""
        if self.depth:
            self.count_arguments(1)
        if "call" in raw:
            return self.call(raw, place, expected)
        if len(raw) > 1:
            self.warn_of_extras(raw, ("path",), place)
        return Binding.parse(raw["path"])

    def call(self, raw: dict[str, Json], place: Place, expected: str | None) -> Expression:
        name = to_text(raw.get("call"))
        function = self.functions.get(name)
        if function is None:
            problem = f"The catalog has no function {quote(name)}.{suggest(name, self.functions)}"
            raise Unrenderable((*place, "call"), problem)
        if function.returns == "void" and expected != "void":
            raise Unrenderable((*place, "call"), f"{name} can only be an action's functionCall.")
        self._check_return_type(raw, function, place, expected)
        self.warn_of_extras(raw, ("call", "args", "returnType"), place)
        arguments = self._arguments(function, raw.get("args", {}), (*place, "args"))
        if name == FORMAT_STRING:
            return self._format_string(arguments, (*place, "args", "value"))
        if function.run is None:
            raise Unrenderable((*place, "call"), f"This renderer cannot run {quote(name)}.")
        return Call(function.run, arguments, is_test=function.returns == "boolean")

    def template(self, text: str, place: Place) -> Expression:
        if len(text) > self.limits.text_chars:
            raise LimitPassed(self.limits, "text_chars", "A formatString template is too long")
        try:
            parts = parse_template(text, 2 * self.limits.expression_depth)
        except ValueError as error:
            raise Unrenderable(place, f"The template cannot be read: {error}.") from error
        # The parts have no place of their own in the message, so faults point at the template.
        inner = Compiler(self.functions, self.limits, [], [], self.depth + 1, self.within_data)
        try:
            compiled = [
                inner.dynamic(part, (), None) if isinstance(part, dict) else Constant(part)
                for part in parts
            ]
        except Unrenderable as error:
            raise Unrenderable(place, error.message) from error
        self.count_arguments(inner.arguments)
        self.faults.extend(deviation(place, fault.message) for fault in inner.faults)
        return Joined(compiled)

    def _check_return_type(
        self, raw: dict[str, Json], function: Function, place: Place, expected: str | None
    ) -> None:
        declared = raw.get("returnType", ...)
        if declared is ...:
            return
        if declared != function.returns:
            self.warn((*place, "returnType"), f"{raw['call']} returns {function.returns}.")
        elif expected not in (None, "void", declared):
            self.warn((*place, "returnType"), f"A {expected} is needed here, not a {declared}.")

    def _arguments(self, function: Function, raw: Json, place: Place) -> Expression:
        if self.depth >= self.limits.expression_depth:
            raise LimitPassed(self.limits, "expression_depth", "Function calls nest too deeply")
        self.depth += 1
        try:
            return function.arguments.compile_written(raw, place, self)
        except Unfit as error:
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
            return Fitted(source, to_text)
        return BoundTemplate(source, partial(_compile_data, self.functions, self.limits))


def _compile_data(
    functions: Mapping[str, Function], limits: Limits, template: str, scope: Scope
) -> Expression:
    try:
        return Compiler(functions, limits, [], within_data=True).template(template, ())
    except Unrenderable as error:
        scope.report(Fault("FUNCTION_FAILED", error.message, harmless=True))
        return Constant(template)
