"""Reading and writing a data model by path, with A2UI's rules for upsert and removal."""

import math

from ..protocol.diagnostics import MessageRejected, invalid, quote
from ..protocol.limits import LimitPassed, Limits
from ..protocol.paths import Path, array_index, to_pointer
from ..protocol.values import ABSENT, Json, kind_of
from ..protocol.weight import SEPARATOR, weight_of
from .undo import Undo

_NULL_WEIGHT = weight_of(None) + SEPARATOR


def lookup(value: Json, path: Path) -> Json:
    """The value at `path`, or `ABSENT`."""
    for segment in path:
        if type(value) is dict:
            value = value.get(segment, ABSENT)
        elif type(value) is list:
            index = array_index(segment)
            value = value[index] if index is not None and index < len(value) else ABSENT
        else:
            return ABSENT
    return value


def write(
    root: Json, path: Path, value: Json, limits: Limits, undo: Undo
) -> tuple[Path, Json, int]:
    """Set or, given `ABSENT`, remove a value below the root, in place.

    It comes down to one assignment in the deepest container that exists. Returns that
    assignment's path, the value that it replaced, and how many entries the container gained.
    """
    container, depth = root, 0
    while depth < len(path) - 1:
        child = lookup(container, path[depth : depth + 1])
        if child is ABSENT or child is None:
            break
        container, depth = child, depth + 1
    segment, rest = path[depth], path[depth + 1 :]
    old = lookup(container, (segment,))
    if value is ABSENT:
        if rest or old is ABSENT:
            return path, ABSENT, 0
        if type(container) is dict:
            undo.remove(container, segment)
            return path, old, -1
        value = None  # Removal from an array keeps its length.
    if type(container) is dict:
        undo.assign(container, segment, _nest(rest, value, limits, undo.room))
        return path[: depth + 1], old, int(old is ABSENT)
    index, length = _index_in(container, path, depth), len(container)
    nested = _nest(rest, value, limits, undo.room)
    if index < len(container):
        undo.later(container.__setitem__, index, old)
        container[index] = nested
    else:
        padding = _padding(index - len(container), limits, undo.room)
        undo.later(container.__delitem__, slice(len(container), None))
        container += [*padding, nested]
    return (*path[:depth], str(index)), old, len(container) - length


def weight_gained(parent: Json, key: str, old: Json, entries: int) -> int:
    """How much heavier `parent` is for a `write` to it, given what that returned."""
    gained = weight_of(lookup(parent, (key,))) - weight_of(old)
    if not entries:
        return gained
    commas = max(len(parent) - 1, 0) - max(len(parent) - entries - 1, 0)
    if type(parent) is dict:
        return gained + commas * SEPARATOR + entries * (weight_of(key) + SEPARATOR)
    return gained + commas * SEPARATOR + (entries - 1) * weight_of(None)


def keyed_write(root: Json, path: Path, value: Json) -> tuple[Path, Json]:
    """Convert a write for v0.8, whose keys name a map's entries even if they are numbers."""
    for depth in reversed(range(len(path))):
        parent, key = lookup(root, path[:depth]), path[depth]
        index = array_index(key)
        if parent is ABSENT or parent is None:
            value = [value] if index == 0 else {key: value}
        elif type(parent) is list and (index is None or index > len(parent)):
            return path[:depth], {**{str(n): one for n, one in enumerate(parent)}, key: value}
        else:
            return path[: depth + 1], value
    return (), value


def overlay(base: Json, path: Path, value: Json, limits: Limits, copies: dict[int, Json]) -> Json:
    """A copy of `base` with `value` at `path`, or `base` itself if it has no such place.

    `copies` holds the containers made so far, by id, so that many overlays copy each only once.
    """
    if not path:
        return value
    try:
        if base is ABSENT or base is None:
            return _nest(path, value, limits)
        inner = overlay(lookup(base, path[:1]), path[1:], value, limits, copies)
        if inner is ABSENT or not isinstance(base, list | dict):
            return base
        copy = base if id(base) in copies else base.copy()
        copies[id(copy)] = copy
        write(copy, path[:1], inner, limits, Undo())
    except MessageRejected:
        return base
    return copy


def _index_in(container: Json, path: Path, depth: int) -> int:
    where = quote(to_pointer(path[:depth]) or "/")
    if type(container) is not list:
        problem = f"{where} holds a {kind_of(container)}, so nothing can be set inside it."
        raise MessageRejected(invalid(("path",), f"{problem} Replace it as a whole."))
    index = len(container) if path[depth] == "-" else array_index(path[depth])
    if index is None:
        problem = f"{where} is an array, so {quote(path[depth])} must be an index."
        raise MessageRejected(invalid(("path",), problem))
    return index


def _nest(path: Path, value: Json, limits: Limits, room: float = math.inf) -> Json:
    """Wrap a value in the containers that lead to it: arrays for indexes, else objects."""
    if not path:
        return value
    indexes = [0 if segment == "-" else array_index(segment) for segment in path]
    padding = _padding(sum(filter(None, indexes)), limits, room)
    for segment, index in zip(reversed(path), reversed(indexes), strict=True):
        value = {segment: value} if index is None else [*padding[:index], value]
    return value


def _padding(length: int, limits: Limits, room: float) -> list[Json]:
    if length > limits.array_gap:
        raise LimitPassed(limits, "array_gap", "The index lies too far past the array's end")
    if length and length * _NULL_WEIGHT > room:
        raise LimitPassed(limits, "state_bytes", "The session would hold too much")
    return [None] * length
