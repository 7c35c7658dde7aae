"""Rejects components that form a cycle, nest too deeply or expand too far, before any is drawn."""

from collections.abc import Mapping

from ..catalog.definition import Definition, owner_of
from ..protocol.diagnostics import MessageRejected, Place, invalid, quote
from ..protocol.limits import LimitPassed, Limits


def check_graph(
    definitions: Mapping[str, Definition], changed: Mapping[str, Place], limits: Limits
) -> None:
    """Search from the changed components, since any new cycle runs through one of them."""
    sizes: dict[str, int] = {}
    trail: list[str] = []

    def size_of(component_id: str) -> int:
        definition = definitions.get(component_id)
        if definition is None or not definition.references:
            return 1
        if component_id in sizes:
            return sizes[component_id]
        if component_id in trail:
            raise _cycle(trail[trail.index(component_id) :], changed)
        if len(trail) >= limits.graph_depth:
            raise LimitPassed(limits, "graph_depth", "Components nest too deeply")
        trail.append(component_id)
        size = 1
        for child in definition.references:
            if isinstance(child, str):
                size += size_of(child)
            elif child.array.absolute or not child.array.path:
                size += size_of(child.component_id)
            # Any other template steps into the data, which ends it: a tree may repeat itself.
        trail.pop()
        if size > limits.instances:
            raise LimitPassed(limits, "instances", f"{quote(component_id)} expands too far")
        sizes[component_id] = size
        return size

    for component_id in changed:
        size_of(component_id)


def _cycle(members: list[str], changed: Mapping[str, Place]) -> MessageRejected:
    place = next((changed[one] for one in reversed(members) if one in changed), ("components",))
    route = " -> ".join(quote(owner_of(one)) for one in [*members, members[0]])
    return MessageRejected(
        invalid(place, f"The components form a cycle: {route}. None may hold itself.")
    )
