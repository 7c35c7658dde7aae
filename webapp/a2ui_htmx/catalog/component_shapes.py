"""The shapes that tie a component to others and to the agent: children, actions and checks."""

import msgspec

from ..protocol.diagnostics import Place
from ..protocol.values import Json, kind_of
from .compiler import Compiler, InvalidValue, Unrenderable
from .expressions import (
    AgentCall,
    Binding,
    Checks,
    Children,
    Coerced,
    Constant,
    EventAction,
    Expression,
    Repeat,
    dict_of,
)
from .shapes import DynamicValue, Record, Scalar, Shape

_CONDITION = Scalar(kind="boolean", bindable=True)
_MESSAGE = Scalar(kind="string")
_USER_MESSAGE = Scalar(kind="string", bindable=True)
_CONTEXT_VALUE = DynamicValue(bindable=True)


class ChildId(Shape):
    def compile(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        return Constant(Children((_reference(raw, place, compiler),)))

    def coerce(self, value: Json) -> Children:
        # Data cannot name components: that would get around the check for cycles.
        return Children(())


class ChildList(ChildId):
    def compile(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if isinstance(raw, str):
            compiler.warn(place, "Expected an array of ids, not one id.")
            raw = [raw]
        if isinstance(raw, list):
            ids = [_reference(child, (*place, i), compiler) for i, child in enumerate(raw)]
            return Constant(Children(tuple(ids)))
        match raw:
            case {"componentId": str(component_id), "path": str(path)}:
                compiler.warn_of_extras(raw, ("componentId", "path"), place)
                compiler.references.append(repeat := Repeat(component_id, Binding.parse(path)))
                return repeat
        raise InvalidValue(
            place, "Expected an array of ids, or an object with componentId and path."
        )


class Action(Shape):
    def compile(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        match raw:
            case {"event": {"name": str()} as event}:
                compiler.warn_of_extras(raw, ("event",), place)
                return _event(event, (*place, "event"), compiler)
            case {"functionCall": dict(call)}:
                compiler.warn_of_extras(raw, ("functionCall",), place)
                called = compiler.call(call, (*place, "functionCall"), "void")
                return Constant(called.as_action()) if type(called) is AgentCall else called
            case {"name": str()}:
                compiler.warn(place, "Put 'name' and 'context' inside 'event'.")
                return _event(raw, place, compiler)
        raise InvalidValue(place, 'Expected {"event": {"name": ...}} or {"functionCall": {...}}.')

    def coerce(self, value: Json) -> None:
        return None


class CheckList(Shape):
    """A component's `checks`. An invalid one is never dropped, or the control would pass."""

    def compile(self, raw: Json, place: Place, compiler: Compiler) -> Expression:
        if raw is None:
            raise InvalidValue(place, "Leave 'checks' out instead of sending null.")
        if not isinstance(raw, list):
            raise Unrenderable(place, f"Expected an array of checks, not {kind_of(raw)}.")
        try:
            return Checks([_check(rule, (*place, i), compiler) for i, rule in enumerate(raw)])
        except InvalidValue as error:
            raise Unrenderable(error.place, error.message) from error


def takes_checks(component: Record) -> bool:
    return isinstance(component.fields.get("checks"), CheckList)


def _reference(raw: Json, place: Place, compiler: Compiler) -> str:
    if not isinstance(raw, str):
        problem = f"Expected a component's id, not {kind_of(raw)}; define children separately."
        raise InvalidValue(place, problem)
    compiler.references.append(raw)
    return raw


def _event(raw: dict[str, Json], place: Place, compiler: Compiler) -> Expression:
    known = ("name", "context", "userMessage") if compiler.mix else ("name", "context")
    compiler.warn_of_extras(raw, known, place)
    context = raw.get("context", {})
    if context is None:
        compiler.warn((*place, "context"), "Leave 'context' out instead of sending null.")
        context = {}
    if not isinstance(context, dict):
        raise InvalidValue((*place, "context"), f"Expected object, not {kind_of(context)}.")
    values = {
        name: _CONTEXT_VALUE.compile(value, (*place, "context", name), compiler)
        for name, value in context.items()
    }
    event = EventAction(raw["name"], dict_of(values), msgspec.json.encode(raw, order="sorted"))
    if compiler.mix and "userMessage" in raw:
        event.user_message = _USER_MESSAGE.compile(
            raw["userMessage"], (*place, "userMessage"), compiler
        )
    return Constant(event)


def _check(raw: Json, place: Place, compiler: Compiler) -> tuple[Expression, Expression]:
    match raw:
        case {"condition": condition}:
            compiler.warn_of_extras(raw, ("condition", "message"), place)
            test = _CONDITION.compile(condition, (*place, "condition"), compiler)
            # A validation result has more to say than true or false.
            test = test.source if type(test) is Coerced else test
        case {"call": _}:
            # The specification's own prose writes checks this way; its schema does not.
            compiler.warn(place, "Put 'call' and 'args' inside 'condition'.")
            call = {name: value for name, value in raw.items() if name != "message"}
            test = compiler.call(call, place, "boolean")
        case _:
            raise InvalidValue(place, "A check needs 'condition' and 'message'.")
    if raw.get("message") is None:
        if not compiler.mix:
            compiler.warn((*place, "message"), "A check needs 'message'.")
        return test, Constant("")
    return test, _MESSAGE.compile(raw["message"], (*place, "message"), compiler)
