"""Masks obscured values in a session's messages and data, by where they stand.

Masking by content would give a password away, by what it hid of a known text.
"""

from collections import defaultdict
from collections.abc import Iterable

from ..protocol.paths import Path, parse_dotted_path, parse_path
from ..protocol.values import Json, to_text
from ..protocol.versions import sender_of
from ..sessions.service import Obscured, any_row
from ..surface.evaluation import MASK
from ..surface.pathmap import PathMap

# A shorter secret occurs in other texts by chance.
_SHORTEST_QUOTED_SECRET = 6
_BINDING_KEYS = ("path", "@path", "call", "@call")


class Masker:
    def __init__(self, places: Iterable[Obscured]) -> None:
        self._paths: defaultdict[str, PathMap[bool]] = defaultdict(PathMap)
        self._properties: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for place in places:
            self._paths[place["surface"]].update((tuple(path), True) for path in place["paths"])
            for component_id, name in place["properties"]:
                self._properties[place["surface"], component_id].add(name)
        self._sent: set[str] = set()
        self._known: set[str] = set()
        self._masked: dict[str, int] = {}

    def entry(self, entry: Json) -> Json:
        """One of a trace's entries, which are to be given in order."""
        self._sent.update(entry.get("sent", ()))
        shown = {key: one for key, one in entry.items() if key not in ("obscured", "sent")}
        if entry["direction"] == "in":
            shown["message"] = self.message(entry["message"])
            for kind in shown.keys() & {"errors", "warnings"}:
                shown[kind] = self._without_echoes(shown[kind])
        return shown

    def message(self, message: Json) -> Json:
        if not isinstance(message, dict):
            return message
        surface_id = sender_of(message)[0]
        bodies = {
            kind: self._body(surface_id, body) if isinstance(body, dict) else body
            for kind, body in message.items()
        }
        return self._without_echoes(bodies)

    def data(self, surface_id: str, data: Json) -> Json:
        return self._without_echoes(self._value(surface_id, (), data))

    def _body(self, surface_id: str, body: dict[str, Json]) -> Json:
        masked, pointer = dict(body), to_text(body.get("path"))
        if "value" in body:
            masked["value"] = self._value(surface_id, parse_path(pointer), body["value"])
        if "dataModel" in body:
            masked["dataModel"] = self._value(surface_id, (), body["dataModel"])
        if "contents" in body:
            start = parse_dotted_path(pointer)
            masked["contents"] = self._contents(surface_id, start, body["contents"])
        if isinstance(body.get("components"), list):
            masked["components"] = [self._component(surface_id, one) for one in body["components"]]
        return masked

    def _value(self, surface_id: str, path: Path, value: Json) -> Json:
        found = next(self._paths[surface_id].overlapping(any_row(path)), None)
        if found is None or value in (None, ""):
            return value
        if len(found) <= len(path):
            return MASK
        if isinstance(value, dict):
            return {key: self._value(surface_id, (*path, key), one) for key, one in value.items()}
        if isinstance(value, list):
            return [self._value(surface_id, (*path, "0"), one) for one in value]
        # v0.8 writes arrays and objects as JSON in a string.
        return MASK if isinstance(value, str) and value.startswith(("[", "{")) else value

    def _contents(self, surface_id: str, path: Path, entries: Json) -> Json:
        """v0.8's entries, each a key and one value."""

        def masked(entry: dict[str, Json], name: str) -> Json:
            inner = (*path, *parse_dotted_path(to_text(entry.get("key"))))
            mask = self._contents if name == "valueMap" else self._value
            return entry[name] if name == "key" else mask(surface_id, inner, entry[name])

        if not (isinstance(entries, list) and all(isinstance(one, dict) for one in entries)):
            return self._value(surface_id, path, entries)
        return [{name: masked(entry, name) for name in entry} for entry in entries]

    def _component(self, surface_id: str, raw: Json) -> Json:
        if not isinstance(raw, dict):
            return raw
        if not (names := self._properties.get((surface_id, to_text(raw.get("id"))))):
            return raw
        if isinstance(wrapper := raw.get("component"), dict):
            # v0.8 nests the properties, and calls a field's value its text.
            inner = {kind: _props(props, {*names, "text"}) for kind, props in wrapper.items()}
            return {**raw, "component": inner}
        return _props(raw, names)

    def _without_echoes(self, value: Json) -> Json:
        """Mask each key or value that is new since a press sent a secret, and repeats it."""
        if isinstance(value, dict):
            hide = self._without_echoes
            return {hide(key): hide(one) for key, one in value.items()}
        if isinstance(value, list):
            return list(map(self._without_echoes, value))
        if value is None or isinstance(value, bool) or (text := to_text(value)) in self._known:
            return value
        if any(_repeats(text, secret) for secret in self._sent):
            # Numbered after the first, so that different ids and keys stay different.
            number = self._masked.setdefault(text, len(self._masked))
            return f"{MASK}{number or ''}"
        self._known.add(text)
        return value


def _repeats(text: str, secret: str) -> bool:
    return text == secret or (len(secret) >= _SHORTEST_QUOTED_SECRET and secret in text)


def _props(props: Json, names: set[str]) -> Json:
    if not isinstance(props, dict):
        return props
    return {name: _literal(value) if name in names else value for name, value in props.items()}


def _literal(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: one if key in _BINDING_KEYS else _literal(one) for key, one in value.items()}
    return value if value in (None, "") else MASK
