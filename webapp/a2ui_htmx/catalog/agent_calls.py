"""What only v1.0 can call: `@index`, and the functions that the agent itself runs."""

from dataclasses import dataclass

import msgspec

from ..protocol.faults import Fault
from ..protocol.paths import array_index
from ..protocol.values import Json, to_number
from .expressions import Binding, Event, Expression, Scope

INDEX = "@index"

_ITEM = Binding((), absolute=False)


@dataclass(slots=True)
class Index:
    arguments: Expression

    def evaluate(self, scope: Scope) -> Json:
        item = scope.locate(_ITEM)
        if (index := array_index(item[-1]) if item else None) is None:
            scope.report(Fault("FUNCTION_FAILED", f"{INDEX} works only inside a template."))
            return None
        return index + (to_number(self.arguments.evaluate(scope).get("offset")) or 0)


@dataclass(slots=True)
class AgentCall:
    """Its value is null until the agent has answered."""

    name: str
    catalog_id: str
    arguments: Expression

    def evaluate(self, scope: Scope) -> Json:
        return scope.ask(self.name, self.catalog_id, self.arguments)

    def as_action(self, raw: Json) -> Event:
        source = msgspec.json.encode(raw, order="sorted")
        return Event(self.name, self.arguments, source, catalog_id=self.catalog_id)
