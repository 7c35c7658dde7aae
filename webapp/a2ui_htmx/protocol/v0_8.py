"""The adapter for A2UI v0.8: its messages, and its way of writing data.

Components and data may come before `beginRendering`, so their surface is made unseen, with no root.
"""

from contextlib import suppress

import msgspec

from .decoding import decode
from .envelopes import Grammar
from .faults import Fault, Place, Refusal, invalid
from .messages import (
    CreateSurface,
    DeleteSurface,
    Message,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from .paths import Path, parse_dotted_path
from .v0_8_components import flattened
from .values import Json

VERSION = "v0.8"
CATALOG = "https://a2ui.org/specification/v0_8/standard_catalog_definition.json"

_LONGEST_KEY = 64

GRAMMAR = Grammar(
    {
        "beginRendering": {
            "surfaceId": "string!",
            "root": "string!",
            "catalogId": "string",
            "styles": "object",
        },
        "surfaceUpdate": {"surfaceId": "string!", "components": "array!"},
        "dataModelUpdate": {"surfaceId": "string!", "path": "string", "contents": "array!"},
        "deleteSurface": {"surfaceId": "string!"},
    }
)


def parse(envelope: Json, exists: bool, faults: list[Fault]) -> Message:
    """`exists` is whether the session has the message's surface."""
    kind, body = GRAMMAR.read(envelope, faults)
    surface_id = body["surfaceId"]
    if kind == "deleteSurface":
        return DeleteSurface(surface_id)
    if kind == "beginRendering":
        # A font would have to be loaded from somewhere, so the page keeps its own.
        theme = {key: value for key, value in body.get("styles", {}).items() if key != "font"}
        catalog_id = body.get("catalogId", CATALOG)
        return CreateSurface(surface_id, VERSION, catalog_id, theme, False, root=body["root"])
    steps = Together(
        [] if exists else [CreateSurface(surface_id, VERSION, CATALOG, {}, False, None)]
    )
    if kind == "surfaceUpdate":
        writes: list[tuple[Path, Json]] = []
        components = [flattened(raw, writes) for raw in body["components"]]
        steps.messages.append(UpdateComponents(surface_id, components))
    else:
        path = parse_dotted_path(body.get("path", ""))
        entries = _entries(body["contents"], ("contents",))
        writes = [(path + key, one) for key, one in entries] if path else [((), _nested(entries))]
    is_initial = kind == "surfaceUpdate"
    steps.messages += [UpdateDataModel(surface_id, *write, is_initial) for write in writes]
    return steps


def _entries(raws: Json, place: Place) -> list[tuple[Path, Json]]:
    if not isinstance(raws, list):
        raise Refusal(invalid(place, "Expected an array of entries."))
    entries = []
    for index, raw in enumerate(raws):
        key, value = _entry(raw, (*place, index))
        # Inside a map, a key may well be an address or a number with a dot in it.
        is_path = len(place) == 1 or key in ("", ".")
        if len(path := parse_dotted_path(key) if is_path else (key,)) > _LONGEST_KEY:
            raise Refusal(invalid((*place, index, "key"), "The key has too many parts."))
        entries.append((path, value))
    return entries


def _entry(raw: Json, place: Place) -> tuple[str, Json]:
    match raw:
        case {"key": str(key), "valueMap": entries}:
            return key, _nested(_entries(entries, (*place, "valueMap")))
        case {"key": str(key), "valueString": str(text)}:
            return key, _decoded(text)
        case {"key": str(key), **rest} if len(rest) == 1 and str(*rest).startswith("value"):
            return key, next(iter(rest.values()))
    raise Refusal(invalid(place, "An entry needs a 'key' and one value, such as 'valueString'."))


def _decoded(text: str) -> Json:
    """v0.8 has no arrays, so agents write one as JSON in a string, and renderers read it."""
    if text.startswith(("[", "{")):
        with suppress(msgspec.DecodeError, RecursionError):
            return decode(text.encode())
    return text


def _nested(entries: list[tuple[Path, Json]]) -> Json:
    """The keys 0, 1, 2 and so on make an array, and the key `.` stands for the whole."""
    if entries and not entries[-1][0]:
        return entries[-1][1]
    groups: dict[str, list[tuple[Path, Json]]] = {}
    for path, value in entries:
        if path:
            groups.setdefault(path[0], []).append((path[1:], value))
        elif isinstance(value, dict):
            groups = {key: [((), one)] for key, one in value.items()}
    nested = {key: _nested(group) for key, group in groups.items()}
    is_array = nested and list(nested) == list(map(str, range(len(nested))))
    return list(nested.values()) if is_array else nested
