"""v1.0's `@index`: the position of the row that a template is drawn for."""

from dataclasses import dataclass

from ..protocol.faults import Fault
from ..protocol.paths import array_index
from ..protocol.values import Json, to_number
from .expressions import Binding, Expression, Scope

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
