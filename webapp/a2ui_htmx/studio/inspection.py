"""A session as the inspector shows it: with passwords masked, and without the viewer's typing."""

from dataclasses import dataclass
from typing import Any

from ..catalog.definition import owner_of
from ..protocol.values import Json
from ..sessions.service import Inspected
from ..surface.state import Surface
from .masking import Masker

_MOST_NODES = 1000


@dataclass(frozen=True, slots=True)
class Inspection:
    is_traced: bool
    trace: list[Json]
    surfaces: list[dict[str, Any]]
    stream: list[Json]
    """Messages that lead to the present state: those that came, if all were kept."""


def inspect(session: Inspected) -> Inspection:
    surfaces, entries = session.surfaces, session.trace.entries
    noted = [entry["obscured"] for entry in entries if "obscured" in entry]
    masker = Masker([*noted, *session.obscured])
    trace = list(map(masker.entry, entries))
    stream = [entry["message"] for entry in trace if entry["direction"] == "in"]
    if not (session.is_traced and session.trace.is_whole) or None in stream:
        stream = [masker.message(message) for one in surfaces for message in _as_messages(one)]
    outlines = [
        {
            "creation": surface.creation,
            "nodes": _outline(surface),
            "data": masker.data(surface.id, surface.data),
        }
        for surface in surfaces
    ]
    return Inspection(session.is_traced, trace, outlines, stream)


def _outline(surface: Surface) -> list[tuple[int, str, str, str]]:
    """Each component's depth, id, type, and the path that it repeats over."""
    nodes: list[tuple[int, str, str, str]] = []
    pending, seen = [(0, surface.creation.root or "root", "")], set()
    while pending and len(nodes) < _MOST_NODES:
        depth, component_id, repeats = pending.pop()
        definition = surface.definitions.get(component_id)
        if owner_of(component_id) == component_id:
            kind = str(definition.raw.get("component")) if definition else ""
            nodes.append((depth, component_id, kind, repeats))
            depth += 1
        if definition and component_id not in seen:
            seen.add(component_id)
            pending += [
                (depth, one, "")
                if isinstance(one, str)
                else (depth, one.component_id, "/" * one.array.absolute + "/".join(one.array.path))
                for one in reversed(definition.references)
            ]
    return nodes


def _as_messages(surface: Surface) -> list[Json]:
    return surface.dialect.surface_messages(surface.creation, surface.components(), surface.data)
