"""The dialect of A2UI v0.8: its messages, and its way of writing data.

Components and data may come before `beginRendering`, so their surface is made unseen, with no root.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import ClassVar

import msgspec

from ..decoding import decode
from ..diagnostics import Diagnostic, Place, reject
from ..messages import CreateSurface, Message, Together, UpdateComponents, UpdateDataModel
from ..outgoing import ActionBody, ErrorMessage
from ..paths import Path, to_pointer
from ..values import Json, to_text
from .base import Dialect, Secrets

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
    iterates_maps = creates_last = True
    grammar: ClassVar = {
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

    def _convert(self, kind: str, body: dict[str, Json], exists: bool) -> Message:
        surface_id = body["surfaceId"]
        if kind == "beginRendering":
            # A font would have to be loaded from somewhere, so the page keeps its own.
            theme = {key: value for key, value in body.get("styles", {}).items() if key != "font"}
            catalog_id = body.get("catalogId", _CATALOG)
            return CreateSurface(surface_id, self.version, catalog_id, theme, False, body["root"])
        steps = Together([])
        if not exists:
            steps.messages = [CreateSurface(surface_id, self.version, _CATALOG, {}, False, None)]
        if kind == "surfaceUpdate":
            writes: list[tuple[Path, Json]] = []
            components = [_flatten(raw, writes) for raw in body["components"]]
            steps.messages.append(UpdateComponents(surface_id, components))
        else:
            path = _parse_path(body.get("path", ""))
            entries = _entries(body["contents"], ("contents",))
            writes = [(path + key, one) for key, one in entries] if path else [((), _nest(entries))]
        is_initial = kind == "surfaceUpdate"
        steps.messages += [UpdateDataModel(surface_id, *write, is_initial) for write in writes]
        return steps

    def envelope(self, kind: str, surface_id: str, **body: Json) -> Json:
        """Write v0.9, which a v0.8 surface also takes, since components are kept in that form."""
        return {**super().envelope(kind, surface_id, **body), "version": "v0.9"}

    def surface_messages(
        self, creation: CreateSurface, components: list[Json], data: Json
    ) -> list[Json]:
        first, *rest = super().surface_messages(creation, components, data)
        if creation.root != "root":
            body = {"surfaceId": creation.surface_id, "root": creation.root or "root"}
            first = {"beginRendering": body}
        return [first, *rest]

    def mask(self, body: dict[str, Json], secrets: Secrets) -> None:
        super().mask(body, secrets)
        if "contents" in body:
            path = _parse_path(to_text(body.get("path")))
            body["contents"] = _mask_entries(path, body["contents"], secrets)

    def error_message(self, surface_id: str, diagnostic: Diagnostic) -> ErrorMessage:
        return {"error": self._error(surface_id, diagnostic)}

    def action_message(self, action: ActionBody) -> Json:
        return {"userAction": action}

    def _mask_component(self, raw: dict[str, Json], names: Collection[str], mask: str) -> Json:
        wrapper = raw.get("component")
        if not isinstance(wrapper, dict):
            return raw
        wrapper = dict(wrapper)
        for kind, props in wrapper.items():
            if isinstance(props, dict):
                # A field's value is called its text.
                wrapper[kind] = super()._mask_component(props, {*names, "text"}, mask)
        return {**raw, "component": wrapper}


def _parse_path(text: str) -> Path:
    """Parse a path, which may also be written with dots: `a[0].b` for `/a/0/b`."""
    return tuple(filter(None, re.split(r"[/.]|\[([0-9]+)\]", text)))


def _mask_entries(path: Path, entries: Json, secrets: Secrets) -> Json:
    def masked(entry: dict[str, Json], name: str) -> Json:
        inner = (*path, *_parse_path(to_text(entry.get("key"))))
        if name == "valueMap":
            return _mask_entries(inner, entry[name], secrets)
        return entry[name] if name == "key" else secrets.mask_data(inner, entry[name])

    if not (isinstance(entries, list) and all(isinstance(one, dict) for one in entries)):
        return secrets.mask_data(path, entries)
    return [{name: masked(entry, name) for name in entry} for entry in entries]


def _entries(raws: Json, place: Place) -> list[tuple[Path, Json]]:
    """Read a list of key-value entries as writes to paths."""
    if not isinstance(raws, list):
        raise reject(place, "Expected an array of entries.")
    entries = []
    for index, raw in enumerate(raws):
        key, value = _entry(raw, (*place, index))
        # Inside a map, a key may well be an address or a number with a dot in it.
        is_path = len(place) == 1 or key in ("", ".")
        if len(path := _parse_path(key) if is_path else (key,)) > _LONGEST_KEY:
            raise reject((*place, index, "key"), "The key has too many parts.")
        entries.append((path, value))
    return entries


def _entry(raw: Json, place: Place) -> tuple[str, Json]:
    match raw:
        case {"key": str(key), "valueMap": entries}:
            return key, _nest(_entries(entries, (*place, "valueMap")))
        case {"key": str(key), "valueString": str(text)}:
            return key, _decoded(text)
        case {"key": str(key), **rest} if len(rest) == 1 and str(*rest).startswith("value"):
            return key, next(iter(rest.values()))
    raise reject(place, "An entry needs a 'key' and one value, such as 'valueString'.")


def _decoded(text: str) -> Json:
    """Decode a string that holds JSON, which is how agents write arrays, since v0.8 has none."""
    if text.startswith(("[", "{")):
        with suppress(msgspec.DecodeError, RecursionError):
            return decode(text.encode())
    return text


def _nest(entries: list[tuple[Path, Json]]) -> Json:
    """Build a value from entries. The keys 0, 1, 2… make an array, and `.` is the whole value."""
    if entries and not entries[-1][0]:
        return entries[-1][1]
    groups: dict[str, list[tuple[Path, Json]]] = {}
    for path, value in entries:
        if path:
            groups.setdefault(path[0], []).append((path[1:], value))
        elif isinstance(value, dict):
            groups = {key: [((), one)] for key, one in value.items()}
    nested = {key: _nest(group) for key, group in groups.items()}
    is_array = nested and list(nested) == list(map(str, range(len(nested))))
    return list(nested.values()) if is_array else nested


def _flatten(raw: Json, writes: list[tuple[Path, Json]]) -> Json:
    """Convert a component to v0.9's form. A literal beside a path goes to `writes` as data."""
    match raw:
        case {"component": dict(wrapper), **common} if len(wrapper) == 1:
            ((name, written),) = wrapper.items()
            renamed = _RENAMED.get(name, {})
            given = written.items() if isinstance(written, dict) else ()
            props = {renamed.get(key, str(key)): _value(value, writes) for key, value in given}
            return {**_modernize(name, props), **common}
    return raw


def _modernize(name: str, props: dict[str, Json]) -> Json:
    """Convert the properties that changed in more than their names."""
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
            writes += [(_parse_path(path), literal) for literal in others.values()]
            return {"path": _relative(path)}
        case dict() if len(value) == 1 and value.keys() <= _LITERALS:
            return next(iter(value.values()))
        case dict():
            return {key: _value(one, writes) for key, one in value.items()}
    return value


def _relative(path: str) -> str:
    """Make a path relative: in a template, even one with a leading slash starts at the item."""
    return to_pointer(_parse_path(path))[1:]
