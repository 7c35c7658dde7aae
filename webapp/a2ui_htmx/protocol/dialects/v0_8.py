"""The dialect of A2UI v0.8: its messages, and its way of writing data.

Components and data may come before `beginRendering`, so their surface is made unseen, with no root.
"""

from contextlib import suppress

import msgspec

from ..decoding import decode
from ..diagnostics import Diagnostic, MessageRejected, Place, invalid
from ..messages import (
    CreateSurface,
    DeleteSurface,
    Message,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..outgoing import ActionBody, ErrorMessage
from ..paths import Path, parse_dotted_path, to_pointer
from ..values import Json, to_text
from .base import Dialect, Grammar

_CATALOG = "https://a2ui.org/specification/v0_8/standard_catalog_definition.json"

_LONGEST_KEY = 64


_LAYOUT = {"distribution": "justify", "alignment": "align"}
_RENAMED = {
    "Text": {"usageHint": "variant"},
    "Image": {"usageHint": "variant", "altText": "description"},
    "Row": _LAYOUT,
    "Column": _LAYOUT,
    "List": _LAYOUT,
    "Tabs": {"tabItems": "tabs"},
    "Modal": {"entryPointChild": "trigger", "contentChild": "content"},
    "TextField": {"text": "value", "textFieldType": "variant"},
    "MultipleChoice": {"selections": "value", "variant": "displayStyle"},
    "Slider": {"minValue": "min", "maxValue": "max"},
}
_LITERALS = {"literalString", "literalNumber", "literalBoolean", "literalArray", "literal"}


class V08(Dialect):
    media_type = "application/json+a2ui"
    iterates_maps = creates_last = True
    grammar = Grammar(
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

    def parse(self, envelope: Json, exists: bool, diagnostics: list[Diagnostic]) -> Message:
        kind, body = self.grammar.read(envelope, diagnostics)
        surface_id = body["surfaceId"]
        if kind == "deleteSurface":
            return DeleteSurface(surface_id)
        if kind == "beginRendering":
            # A font would have to be loaded from somewhere, so the page keeps its own.
            theme = {key: value for key, value in body.get("styles", {}).items() if key != "font"}
            catalog_id = body.get("catalogId", _CATALOG)
            return CreateSurface(
                surface_id, self.version, catalog_id, theme, False, root=body["root"]
            )
        steps = Together(
            [] if exists else [CreateSurface(surface_id, self.version, _CATALOG, {}, False, None)]
        )
        if kind == "surfaceUpdate":
            writes: list[tuple[Path, Json]] = []
            components = [_flattened(raw, writes) for raw in body["components"]]
            steps.messages.append(UpdateComponents(surface_id, components))
        else:
            path = parse_dotted_path(body.get("path", ""))
            entries = _entries(body["contents"], ("contents",))
            writes = (
                [(path + key, one) for key, one in entries] if path else [((), _nested(entries))]
            )
        is_initial = kind == "surfaceUpdate"
        steps.messages += [UpdateDataModel(surface_id, *write, is_initial) for write in writes]
        return steps

    def error_message(self, surface_id: str, diagnostic: Diagnostic) -> ErrorMessage:
        return {"error": self._error(surface_id, diagnostic)}

    def action_message(self, action: ActionBody) -> Json:
        return {"userAction": action}


def _entries(raws: Json, place: Place) -> list[tuple[Path, Json]]:
    if not isinstance(raws, list):
        raise MessageRejected(invalid(place, "Expected an array of entries."))
    entries = []
    for index, raw in enumerate(raws):
        key, value = _entry(raw, (*place, index))
        # Inside a map, a key may well be an address or a number with a dot in it.
        is_path = len(place) == 1 or key in ("", ".")
        if len(path := parse_dotted_path(key) if is_path else (key,)) > _LONGEST_KEY:
            raise MessageRejected(invalid((*place, index, "key"), "The key has too many parts."))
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
    raise MessageRejected(
        invalid(place, "An entry needs a 'key' and one value, such as 'valueString'.")
    )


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


def _flattened(raw: Json, writes: list[tuple[Path, Json]]) -> Json:
    """A value with both a path and a literal also sets the data, which goes to `writes`."""
    match raw:
        case {"component": dict(wrapper), **common} if len(wrapper) == 1:
            ((name, written),) = wrapper.items()
            renamed = _RENAMED.get(name, {})
            given = written.items() if isinstance(written, dict) else ()
            props = {renamed.get(key, str(key)): _value(value, writes) for key, value in given}
            return {**_modernized(name, props), **common}
    return raw


def _modernized(name: str, props: dict[str, Json]) -> Json:
    if name == "Button" and props.pop("primary", False):
        props["variant"] = "primary"
    elif name == "Image" and props.get("fit") == "scale-down":
        props["fit"] = "scaleDown"
    elif name == "Slider":
        props.setdefault("max", 100)
    elif name == "TextField" and props.get("variant") == "date":
        kept = {"label": props.get("label", ""), "value": props.get("value", "")}
        name, props = "DateTimeInput", {**kept, "enableDate": True}
    elif name == "MultipleChoice":
        name, most = "ChoicePicker", props.pop("maxAllowedSelections", None)
        props["variant"] = "mutuallyExclusive" if most == 1 else "multipleSelection"
        if type(most) is int and most > 1 and "value" in props:
            within = {"call": "length", "args": {"value": props["value"], "max": most}}
            props["checks"] = [{"condition": within, "message": ""}]
    if isinstance(action := props.get("action"), dict) and "name" in action:
        props["action"] = {"event": {**action, "context": _context(action.get("context", []))}}
    return {**props, "component": name}


def _context(entries: Json) -> Json:
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        return entries
    return {to_text(entry.get("key")): entry.get("value") for entry in entries}


def _value(value: Json, writes: list[tuple[Path, Json]]) -> Json:
    match value:
        case list():
            return [_value(item, writes) for item in value]
        case {"explicitList": children}:
            return children
        case {"template": {"dataBinding": str(path), **template}}:
            return {**template, "path": _relative(path)}
        case {"path": str(path), **others} if others.keys() <= _LITERALS:
            writes += [(parse_dotted_path(path), literal) for literal in others.values()]
            return {"path": _relative(path)}
        case dict() if len(value) == 1 and value.keys() <= _LITERALS:
            return next(iter(value.values()))
        case dict():
            return {key: _value(one, writes) for key, one in value.items()}
    return value


def _relative(path: str) -> str:
    """Inside a template, even a path with a leading slash starts at the item."""
    return to_pointer(parse_dotted_path(path))[1:]
