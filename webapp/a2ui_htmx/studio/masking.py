"""Masks obscured values in a session's messages and data, by where they stand.

Masking by content would give a password away, by what it hid of a known text.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from ..protocol import versions
from ..protocol.paths import Path
from ..protocol.values import Json, to_text
from ..sessions.service import Obscured, any_row
from ..surface.evaluation import MASK
from ..surface.pathmap import PathMap

# A shorter secret occurs in other texts by chance.
_SHORTEST_QUOTED_SECRET = 6


class Masker:
    def __init__(self, places: Iterable[Obscured]) -> None:
        self._paths: defaultdict[str, PathMap[bool]] = defaultdict(PathMap)
        self._properties: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        for place in places:
            self._paths[place["surface"]].update((tuple(path), True) for path in place["paths"])
            for component_id, name in place["properties"]:
                self._properties[place["surface"]].setdefault(component_id, set()).add(name)
        self._sent: set[str] = set()
        self._known: set[str] = set()
        self._masked: dict[str, int] = {}

    def entry(self, entry: Json) -> Json:
        """Mask an entry of a trace. Give them in order, since each may tell of new secrets."""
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
        surface_id = versions.sender_of(message)[0]
        mask_data = partial(self._value, surface_id)
        secrets = versions.Secrets(MASK, mask_data, self._properties[surface_id])
        bodies = {
            kind: versions.mask(body, secrets) if isinstance(body, dict) else body
            for kind, body in message.items()
        }
        return self._without_echoes(bodies)

    def data(self, surface_id: str, data: Json) -> Json:
        return self._without_echoes(self._value(surface_id, (), data))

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
        # A string may hold the array or object as JSON text.
        return MASK if isinstance(value, str) and value.startswith(("[", "{")) else value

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
