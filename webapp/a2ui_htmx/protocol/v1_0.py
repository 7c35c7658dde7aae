"""The adapter for A2UI v1.0. It takes both `@path` and `path`, since agents write both."""

import re

from .envelopes import Grammar
from .faults import Fault, Refusal, invalid, quote
from .messages import (
    Answer,
    CallFunction,
    CreateSurface,
    DeleteSurface,
    Message,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from .paths import parse_path
from .values import ABSENT, Json, to_text

VERSIONS = ("1.0", "v1.0")

GRAMMAR = Grammar(
    {
        "createSurface": {
            "surfaceId": "string!",
            "catalogId": "string",
            "sendDataModel": "boolean",
            "components": "array",
            "dataModel": "object",
            "metadata": "object",
        },
        "updateComponents": {"surfaceId": "string!", "components": "array!"},
        "updateDataModel": {"surfaceId": "string!", "path": "string", "value": None},
        "deleteSurface": {"surfaceId": "string!"},
        "callRendererFunction": {
            "surfaceId": "string",
            "functionCallId": "string!",
            "callFunction": "object!",
        },
        "agentFunctionResponse": {"functionCallId": "string!", "value": None, "error": "object"},
    }
)

_OF_A_COMPONENT = ("@catalogId", "@accessibility", "@checks")
_OF_A_VALUE = ("@path", "@call")
_MARKED_IN_POINTER = re.compile(
    r"(^/components/\d+/)(?=catalogId|accessibility|checks)|(/)(?=call$)"
)


def parse(envelope: Json, version: str, faults: list[Fault]) -> Message | CallFunction:
    kind, body = GRAMMAR.read(envelope, faults)
    surface_id = body.get("surfaceId", "")
    match kind:
        case "createSurface":
            sends = body.get("sendDataModel", False)
            steps = Together(
                [CreateSurface(surface_id, version, body.get("catalogId", ""), {}, sends)]
            )
            if "components" in body:
                steps.messages.append(_components(surface_id, body["components"]))
            if "dataModel" in body:
                steps.messages.append(UpdateDataModel(surface_id, (), body["dataModel"]))
            return steps
        case "updateComponents":
            return _components(surface_id, body["components"])
        case "updateDataModel":
            if "value" not in body:
                raise Refusal(invalid(("value",), "updateDataModel needs 'value'; null deletes."))
            value = ABSENT if body["value"] is None else body["value"]
            return UpdateDataModel(surface_id, parse_path(body.get("path", "/")), value)
        case "callRendererFunction":
            call = _unmarked(body["callFunction"], {})
            return CallFunction(body.get("surfaceId"), version, body["functionCallId"], call)
        case "agentFunctionResponse":
            if ("value" in body) == ("error" in body):
                raise Refusal(invalid((), "A response needs either 'value' or 'error'."))
            error = to_text(body["error"].get("message")) if "error" in body else None
            return Answer(body["functionCallId"], body.get("value"), error)
        case _:
            return DeleteSurface(surface_id)


def marked(pointer: str) -> str:
    """A pointer into the internal form, as one into the message."""
    return _MARKED_IN_POINTER.sub(r"\g<0>@", pointer)


def _components(surface_id: str, raws: list[Json]) -> UpdateComponents:
    update = UpdateComponents(surface_id, [])
    for raw in raws:
        if isinstance(raw, dict):
            kept = (key for key in raw if key != "@metadata")
            raw = {key[1:] if key in _OF_A_COMPONENT else key: raw[key] for key in kept}
        update.components.append(_unmarked(raw, update.kits))
    return update


def _unmarked(value: Json, catalog_ids: dict[str, str]) -> Json:
    """Also notes each catalog that is named."""
    if type(value) is list:
        return [_unmarked(item, catalog_ids) for item in value]
    if type(value) is not dict:
        return value
    if type(named := value.get("catalogId")) is str:
        catalog_ids[named] = ""
    if any(key in value and type(value[key]) is not str for key in _OF_A_VALUE):
        raise Refusal(invalid((), f"'@path' and '@call' take a string, unlike in {quote(value)}."))
    return {
        key[1:] if key in _OF_A_VALUE or key.startswith("@@") else key: _unmarked(one, catalog_ids)
        for key, one in value.items()
    }
