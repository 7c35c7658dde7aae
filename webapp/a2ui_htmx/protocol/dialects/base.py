"""What every version of A2UI has in common, and the `Dialect` that holds what differs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

from ..diagnostics import Diagnostic, deviation, quote, reject, shorten, suggest
from ..messages import CallFunction, CreateSurface, DeleteSurface, Message
from ..outgoing import ActionBody, ErrorBody, ErrorMessage
from ..paths import Path, parse_path
from ..values import Json, kind_of, to_text

MEDIA_TYPE, EARLY_MEDIA_TYPE = "application/a2ui+json", "application/json+a2ui"
_LONGEST_ERROR_FIELD = 1000


@dataclass(frozen=True, slots=True)
class Secrets:
    """What to mask in the messages for one surface."""

    mask: str
    mask_data: Callable[[Path, Json], Json]
    """Masks what is secret in a value that is written to a path."""
    properties: Mapping[str, Collection[str]]
    """The names of the secret properties, by component id."""


class Dialect(ABC):
    """One version of A2UI: how to read its messages, and how to write to its agents."""

    grammar: ClassVar[Mapping[str, Mapping[str, str | None]]]
    """For each kind of message, each field's JSON type. None takes any, and `!` is required."""
    binding_keys = frozenset(("path", "call"))
    catalog_key = "catalogId"
    """The key by which a component names its own catalog, where it may."""
    data_model_key = "a2uiClientDataModel"
    iterates_maps = False
    """Whether a template repeats over an object's entries, whose keys may be numbers."""
    creates_last = False
    """Whether a surface gets its root and catalog after its components, and may get them anew."""
    mixes_catalogs = False
    """Whether each component may name a catalog, and a surface need not."""

    def __init__(self, version: str, media_type: str = MEDIA_TYPE) -> None:
        self.version = version
        self.media_type = media_type

    def parse(
        self, envelope: dict[str, Json], exists: bool, diagnostics: list[Diagnostic]
    ) -> Message | CallFunction:
        """Read an envelope. `exists` is whether the session has the surface that it names."""
        kind = _kind(envelope, self.grammar, diagnostics)
        body = _body(kind, envelope[kind], self.grammar[kind], diagnostics)
        if kind == "deleteSurface":
            return DeleteSurface(body["surfaceId"])
        return self._convert(kind, body, exists)

    @abstractmethod
    def _convert(self, kind: str, body: dict[str, Json], exists: bool) -> Message | CallFunction:
        """Turn a body that fits the grammar into the internal form."""

    def envelope(self, kind: str, surface_id: str, **body: Json) -> Json:
        """Write a message as an agent would."""
        return {"version": self.version, kind: {"surfaceId": surface_id, **body}}

    def surface_messages(
        self, creation: CreateSurface, components: list[Json], data: Json
    ) -> list[Json]:
        """Write the messages that would make a surface as it now is."""
        surface_id = creation.surface_id
        theme = {"theme": creation.theme} if creation.theme else {}
        return [
            self.envelope("createSurface", surface_id, catalogId=creation.catalog_id, **theme),
            self.envelope("updateComponents", surface_id, components=components),
            self.envelope("updateDataModel", surface_id, value=data),
        ]

    def mask(self, body: dict[str, Json], secrets: Secrets) -> None:
        """Replace each field of a message's body, however malformed, that may hold a secret."""
        if "value" in body:
            body["value"] = secrets.mask_data(parse_path(to_text(body.get("path"))), body["value"])
        if isinstance(body.get("components"), list):
            body["components"] = components = list(body["components"])
            for index, raw in enumerate(components):
                names = isinstance(raw, dict) and secrets.properties.get(to_text(raw.get("id")))
                if names:
                    components[index] = self._mask_component(raw, names, secrets.mask)

    def error_message(self, surface_id: str, diagnostic: Diagnostic) -> ErrorMessage:
        return {"version": self.version, "error": self._error(surface_id, diagnostic)}

    def action_message(self, action: ActionBody) -> Json:
        return {"version": self.version, "action": action}

    def call_message(self, surface_id: str, call_id: str, call: Json) -> Json:
        return self.envelope(
            "callAgentFunction", surface_id, functionCallId=call_id, callFunction=call
        )

    def response_message(self, call_id: str, **outcome: Json) -> Json:
        response = {"functionCallId": call_id, **outcome}
        return {"version": self.version, "rendererFunctionResponse": response}

    def data_model_metadata(self, models: dict[str, Json]) -> dict[str, Json]:
        """The metadata that carries data models, given by surface id, to the agent."""
        # The schema has no place for a model whose root is not an object.
        surfaces = {name: model for name, model in models.items() if isinstance(model, dict)}
        body = {"version": self.version, "surfaces": surfaces}
        return {self.data_model_key: body} if surfaces else {}

    def capabilities_metadata(self, catalog_ids: list[str], form: str) -> dict[str, Json]:
        """Name the supported catalogs. `form` is "versioned", "bare" or, for both, "merged"."""
        bare = {"supportedCatalogIds": catalog_ids}
        forms = {"bare": bare, "versioned": {"v0.9": bare}, "merged": {**bare, "v0.9": bare}}
        return {"a2uiClientCapabilities": forms[form]}

    def _mask_component(self, raw: dict[str, Json], names: Collection[str], mask: str) -> Json:
        def masked(value: Json) -> Json:
            if not isinstance(value, dict):
                return value if value in (None, "") else mask
            literals = value.keys() - self.binding_keys
            return value | {key: masked(value[key]) for key in literals}

        return raw | {name: masked(raw[name]) for name in names if name in raw}

    def _pointer(self, pointer: str) -> str:
        """Translate a pointer within the internal form to one within the agent's message."""
        return pointer

    def _error(self, surface_id: str, diagnostic: Diagnostic) -> ErrorBody:
        # One long key can stand in each of a message's errors.
        error: ErrorBody = {
            "code": diagnostic.code,
            "surfaceId": shorten(surface_id, _LONGEST_ERROR_FIELD),
            "message": shorten(diagnostic.message, _LONGEST_ERROR_FIELD),
        }
        if diagnostic.pointer is not None:
            error["path"] = shorten(self._pointer(diagnostic.pointer), _LONGEST_ERROR_FIELD)
        return error


def _kind(envelope: dict[str, Json], known: Collection[str], diagnostics: list[Diagnostic]) -> str:
    kinds = [key for key in envelope if key in known]
    others = [key for key in envelope if key not in known and key != "version"]
    if len(kinds) != 1:
        hint = suggest(others[0], known) if others and not kinds else ""
        raise reject((), f"A message needs exactly one of {', '.join(known)}.{hint}")
    for key in others:
        diagnostics.append(deviation((), f"A message has no key {quote(key)}."))
    return kinds[0]


def _body(
    kind: str, body: Json, fields: Mapping[str, str | None], diagnostics: list[Diagnostic]
) -> dict[str, Json]:
    if not isinstance(body, dict):
        raise reject((), f"'{kind}' must be an object, not {kind_of(body)}.")
    known = {}
    for name, value in body.items():
        if name not in fields:
            hint = suggest(name, fields)
            diagnostics.append(deviation((name,), f"{kind} has no field {quote(name)}.{hint}"))
        elif (wanted := fields[name]) is None or wanted.rstrip("!") == kind_of(value):
            known[name] = value
        elif value is None and not wanted.endswith("!"):
            diagnostics.append(deviation((name,), f"Leave '{name}' out instead of sending null."))
        else:
            problem = f"'{name}' must be of type {wanted.rstrip('!')}, not {kind_of(value)}."
            raise reject((name,), problem)
    for name, wanted in fields.items():
        if name not in known and wanted and wanted.endswith("!"):
            raise reject((name,), f"{kind} needs '{name}'.")
    if kind == "updateDataModel" and "value" not in known and len(known) < len(body):
        # Without this, a misspelt "value" would be read as an order to erase the data.
        raise reject(("value",), "Put the new data in 'value'.", *diagnostics)
    if known.get("components") == []:
        diagnostics.append(deviation(("components",), "Send at least one component."))
    return known
