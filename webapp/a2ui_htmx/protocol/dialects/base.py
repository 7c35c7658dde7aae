"""What every version of A2UI has in common, and the `Dialect` that holds what differs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

from ..diagnostics import Diagnostic, MessageRejected, deviation, invalid, quote, shorten, suggest
from ..messages import CallFunction, Message
from ..outgoing import ActionBody, ErrorBody, ErrorMessage
from ..values import Json, kind_of

_LONGEST_ERROR_FIELD = 1000


@dataclass(frozen=True, slots=True)
class Grammar:
    bodies: Mapping[str, Mapping[str, str | None]]
    """For each kind of message, each field's JSON type. None takes any, and `!` is required."""

    def read(
        self, envelope: dict[str, Json], diagnostics: list[Diagnostic]
    ) -> tuple[str, dict[str, Json]]:
        """The kind, and the known fields. Harmless deviations go to `faults`."""
        kind = _kind(envelope, self.bodies, diagnostics)
        return kind, _body(kind, envelope[kind], self.bodies[kind], diagnostics)


class Dialect(ABC):
    """One version of A2UI: how to read its messages, and how to write to its agents."""

    grammar: ClassVar[Grammar]
    media_type = "application/a2ui+json"
    data_model_key = "a2uiClientDataModel"
    iterates_maps = False
    """Whether a template repeats over an object's entries, whose keys may be numbers."""
    creates_last = False
    """Whether a surface gets its root and catalog after its components, and may get them anew."""
    mixes_catalogs = False
    """Whether each component may name a catalog, and a surface need not."""

    def __init__(self, version: str) -> None:
        self.version = version

    @abstractmethod
    def parse(
        self, envelope: Json, exists: bool, diagnostics: list[Diagnostic]
    ) -> Message | CallFunction:
        """Read an envelope. `exists` is whether the session has the surface that it names."""

    def envelope(self, kind: str, surface_id: str, **body: Json) -> Json:
        """Write a message as an agent would."""
        return {"version": self.version, kind: {"surfaceId": surface_id, **body}}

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
        # The schema has no place for a model whose root is not an object.
        surfaces = {name: model for name, model in models.items() if isinstance(model, dict)}
        body = {"version": self.version, "surfaces": surfaces}
        return {self.data_model_key: body} if surfaces else {}

    def capabilities_metadata(self, catalog_ids: list[str], form: str) -> dict[str, Json]:
        """Name the supported catalogs. `form` is "versioned", "bare" or, for both, "merged"."""
        bare = {"supportedCatalogIds": catalog_ids}
        forms = {"bare": bare, "versioned": {"v0.9": bare}, "merged": {**bare, "v0.9": bare}}
        return {"a2uiClientCapabilities": forms[form]}

    def _pointer(self, pointer: str) -> str:
        """Turn a pointer into the internal form into one into the agent's message."""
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
        raise MessageRejected(
            invalid((), f"A message needs exactly one of {', '.join(known)}.{hint}")
        )
    for key in others:
        diagnostics.append(deviation((), f"A message has no key {quote(key)}."))
    return kinds[0]


def _body(
    kind: str, body: Json, fields: Mapping[str, str | None], diagnostics: list[Diagnostic]
) -> dict[str, Json]:
    if not isinstance(body, dict):
        raise MessageRejected(invalid((), f"'{kind}' must be an object, not {kind_of(body)}."))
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
            raise MessageRejected(invalid((name,), problem))
    for name, wanted in fields.items():
        if name not in known and wanted and wanted.endswith("!"):
            raise MessageRejected(invalid((name,), f"{kind} needs '{name}'."))
    if kind == "updateDataModel" and "value" not in known and len(known) < len(body):
        # Without this, a misspelt "value" would be read as an order to erase the data.
        raise MessageRejected(invalid(("value",), "Put the new data in 'value'."), *diagnostics)
    if known.get("components") == []:
        diagnostics.append(deviation(("components",), "Send at least one component."))
    return known
