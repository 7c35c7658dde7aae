"""Expressions: the compiled forms of property values, and how each is evaluated."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Literal, Protocol, TypeAlias

from msgspec import Struct

from ..protocol.diagnostics import Diagnostic, shorten
from ..protocol.paths import Path, array_index, parse_path
from ..protocol.values import Json, is_truthy, to_number, to_text
from .i18n.locales import Locale

FIELD_WEIGHT = 100

_FEW_FIELDS = 4
_LONGEST_MESSAGE = 1000

FunctionKind: TypeAlias = Literal["logic", "test", "formatter", "other"]

INDEX = "@index"


class Scope(Protocol):
    """What an expression is evaluated against. `surface.evaluation.EvalContext` implements it."""

    sees_drafts: bool
    selectable_chars: int
    selectable_texts: list[str]
    hides_secrets: bool
    is_checking: bool
    is_nested: bool
    """Within a check: inside the arguments of a function other than `and`, `or` and `not`."""

    @property
    def locale(self) -> Locale: ...

    def locate(self, binding: "Binding") -> Path: ...

    def read(self, binding: "Binding") -> Json: ...

    def rows(self, repeat: "Repeat") -> "Rows": ...

    def reads_typing(self, expression: "Expression") -> bool: ...

    def without_drafts(self, expression: "Expression") -> Any: ...

    def check(self, condition: "Expression") -> Json: ...

    def matches(self, pattern: str, text: str) -> bool: ...

    def spend(self, weight: int) -> None: ...

    def allow_text(self, length: int) -> None: ...

    def evaluate_and_discard(self, expression: "Expression") -> None: ...

    def call_agent(self, asked: "AgentCall") -> Json: ...

    def count_unanswered(self) -> int: ...

    def report(self, diagnostic: Diagnostic) -> None: ...


class Expression(Protocol):
    def evaluate(self, scope: Scope) -> Any: ...


class Constant(Struct):
    value: Any

    def evaluate(self, scope: Scope) -> Any:
        return self.value


class Binding(Struct, frozen=True):
    path: Path
    absolute: bool

    @classmethod
    def parse(cls, text: str) -> "Binding":
        return cls(parse_path(text), text.startswith("/"))

    def evaluate(self, scope: Scope) -> Json:
        return scope.read(self)


class Coerced(Struct):
    """Converts bound or computed data to the type in the property's schema."""

    source: Expression
    coerce: Callable[[Json], Any]
    fields: int = 0
    """How many properties `coerce` may fill in for each item of an array."""

    def evaluate(self, scope: Scope) -> Any:
        value = self.source.evaluate(scope)
        if self.fields > _FEW_FIELDS:
            scope.spend(FIELD_WEIGHT * self.fields * _count_items(value))
        return self.coerce(value)


class WithoutDrafts(Struct):
    """Evaluates on the agent's data alone, for a value that decides how much work is done.

    If it followed a draft, the agent could make a right guess costly, and time it.
    """

    source: Expression

    def evaluate(self, scope: Scope) -> Any:
        return scope.without_drafts(self.source)


def _count_items(value: Json) -> int:
    if isinstance(value, dict):
        return sum(map(_count_items, value.values()))
    return len(value) + sum(map(_count_items, value)) if isinstance(value, list) else 0


class ListOf(Struct):
    items: list[Expression]

    def evaluate(self, scope: Scope) -> list[Any]:
        return [item.evaluate(scope) for item in self.items]


class DictOf(Struct):
    fields: dict[str, Expression]

    def evaluate(self, scope: Scope) -> dict[str, Any]:
        return {name: field.evaluate(scope) for name, field in self.fields.items()}


def bindings_passed_whole(expression: Expression) -> Iterator[Binding]:
    """Find the bindings whose values reach the result unchanged, and not through a function."""
    match expression:
        case Binding():
            yield expression
        case Coerced(source):
            yield from bindings_passed_whole(source)
        case ListOf(parts) | Joined(parts):
            yield from chain.from_iterable(map(bindings_passed_whole, parts))
        case DictOf(fields):
            yield from chain.from_iterable(map(bindings_passed_whole, fields.values()))


def list_of(items: list[Expression]) -> Expression:
    values = [item.value for item in items if type(item) is Constant]
    return Constant(values) if len(values) == len(items) else ListOf(items)


def dict_of(fields: dict[str, Expression]) -> Expression:
    values = {name: field.value for name, field in fields.items() if type(field) is Constant}
    return Constant(values) if len(values) == len(fields) else DictOf(fields)


class Call(Struct):
    run: Callable[[Scope, dict[str, Json]], Any]
    arguments: Expression
    kind: FunctionKind

    def evaluate(self, scope: Scope) -> Any:
        if not scope.is_checking:
            return self.run(scope, self.arguments.evaluate(scope))
        hid, was_nested = scope.hides_secrets, scope.is_nested
        # A check's tests must see a password to judge it. If their results fed other functions, or
        # a formatter saw it, the password could decide how long the check takes.
        if self.kind != "other":
            scope.hides_secrets = was_nested or self.kind == "formatter"
        scope.is_nested |= self.kind != "logic"
        try:
            return self.run(scope, self.arguments.evaluate(scope))
        finally:
            scope.hides_secrets, scope.is_nested = hid, was_nested


class Joined(Struct):
    """The parts of a `formatString` template."""

    parts: list[Expression]

    def evaluate(self, scope: Scope) -> str:
        texts, length = [], 0
        for part in self.parts:
            texts.append(text := to_text(part.evaluate(scope)))
            scope.allow_text(length := length + len(text))
        return "".join(texts)


class BoundTemplate(Struct):
    """A `formatString` whose template is itself data."""

    source: Expression
    compile: Callable[[str, Scope], Expression]

    def evaluate(self, scope: Scope) -> Any:
        template = to_text(self.source.evaluate(scope))
        # What a viewer types stays text: it must not read other parts of the model.
        if "${" not in template or scope.reads_typing(self.source):
            return template
        return self.compile(template, scope).evaluate(scope)


class CheckResult(Struct):
    """The messages of the checks that do not pass."""

    failures: list[str]
    advice: list[str]
    """The messages of failed checks whose severity is only a warning or information."""
    is_pending: bool = False
    """Whether a check waits for the agent's answer, or for a pattern to be run."""


class Checks(Struct):
    rules: list[tuple[Expression, Expression]]

    def evaluate(self, scope: Scope) -> CheckResult:
        outcome = CheckResult([], [])
        for condition, message in self.rules:
            unanswered, result = scope.count_unanswered(), scope.check(condition)
            is_pending = scope.count_unanswered() > unanswered
            outcome.is_pending |= is_pending
            if is_pending or (result != "false" and is_truthy(result)):
                # Without this, the time taken would tell the agent that the check passed.
                scope.evaluate_and_discard(message)
                continue
            details = result if isinstance(result, dict) else {}
            is_advice = details.get("severity") in ("warning", "info")
            text = to_text(details.get("message") or message.evaluate(scope))
            messages = outcome.advice if is_advice else outcome.failures
            messages.append(shorten(text, _LONGEST_MESSAGE))
        return outcome


class Children(Struct, frozen=True):
    ids: tuple[str, ...]
    row: Path | None = None
    """The array item that their relative paths start at, if it is not their parent's."""

    @property
    def count(self) -> int:
        return len(self.ids)


class Repeat(Struct):
    """One component, shown once for each item of an array."""

    component_id: str
    array: Binding

    def evaluate(self, scope: Scope) -> "Rows":
        return scope.rows(self)


class Rows(Struct):
    repeat: Repeat
    path: Path
    count: int
    keys: list[str] | None
    """The keys, if it repeats over an object, as v0.8 does because it has no arrays."""

    def __len__(self) -> int:
        return self.count

    def scope_of(self, index: int) -> Path:
        return (*self.path, self.keys[index] if self.keys else str(index))


class EventAction(Struct):
    """An action for the agent. Its context is evaluated only when the control is pressed."""

    name: str
    context: Expression
    source: bytes
    user_message: Expression | None = None
    catalog_id: str | None = None
    """If set, this calls one of the agent's functions, and `context` holds the arguments."""


class Navigation(Struct):
    url: str


class AgentCall(Struct):
    """A call to a function that the agent runs, in v1.0. It is null until it is answered."""

    name: str
    catalog_id: str
    arguments: Expression
    source: bytes
    """The call as the agent wrote it, in JSON."""

    def evaluate(self, scope: Scope) -> Json:
        return scope.call_agent(self)

    def as_action(self) -> EventAction:
        return EventAction(self.name, self.arguments, self.source, catalog_id=self.catalog_id)


class Index(Struct):
    arguments: Expression

    def evaluate(self, scope: Scope) -> Json:
        item = scope.locate(Binding((), absolute=False))
        if (index := array_index(item[-1]) if item else None) is None:
            scope.report(Diagnostic("FUNCTION_FAILED", f"{INDEX} works only inside a template."))
            return None
        return index + (to_number(self.arguments.evaluate(scope).get("offset")) or 0)
