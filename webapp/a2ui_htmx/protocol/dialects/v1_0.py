"""The dialect of A2UI v1.0. It takes both `@path` and `path`, since agents write both."""

import re

from ..diagnostics import Diagnostic, MessageRejected, invalid, quote
from ..messages import (
    Answer,
    CallFunction,
    CreateSurface,
    DeleteSurface,
    Message,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..paths import parse_path
from ..values import ABSENT, Json, to_text
from .base import Dialect, Grammar

_OF_A_COMPONENT = ("@catalogId", "@accessibility", "@checks")
_OF_A_VALUE = ("@path", "@call")
_MARKED_IN_POINTER = re.compile(
    r"(^/components/\d+/)(?=catalogId|accessibility|checks)|(/)(?=call$)"
)


class V10(Dialect):
    data_model_key = "a2uiRendererDataModel"
    mixes_catalogs = True
    grammar = Grammar(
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
            "agentFunctionResponse": {
                "functionCallId": "string!",
                "value": None,
                "error": "object",
            },
        }
    )

    def parse(
        self, envelope: Json, exists: bool, diagnostics: list[Diagnostic]
    ) -> Message | CallFunction:
        kind, body = self.grammar.read(envelope, diagnostics)
        surface_id = body.get("surfaceId", "")
        match kind:
            case "createSurface":
                sends = body.get("sendDataModel", False)
                steps = Together(
                    [CreateSurface(surface_id, self.version, body.get("catalogId", ""), {}, sends)]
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
                    raise MessageRejected(
                        invalid(("value",), "updateDataModel needs 'value'; null deletes.")
                    )
                value = ABSENT if body["value"] is None else body["value"]
                return UpdateDataModel(surface_id, parse_path(body.get("path", "/")), value)
            case "callRendererFunction":
                call = _unmarked(body["callFunction"], {})
                return CallFunction(
                    body.get("surfaceId"), self.version, body["functionCallId"], call
                )
            case "agentFunctionResponse":
                if ("value" in body) == ("error" in body):
                    raise MessageRejected(
                        invalid((), "A response needs either 'value' or 'error'.")
                    )
                error = to_text(body["error"].get("message")) if "error" in body else None
                return Answer(body["functionCallId"], body.get("value"), error)
            case _:
                return DeleteSurface(surface_id)

    def capabilities_metadata(self, catalog_ids: list[str], form: str) -> dict[str, Json]:
        bare = {"supportedCatalogIds": catalog_ids}
        return {"a2uiRendererCapabilities": {"1.0": bare, "v1.0": bare}}

    def _pointer(self, pointer: str) -> str:
        return _MARKED_IN_POINTER.sub(r"\g<0>@", pointer)


def _components(surface_id: str, raws: list[Json]) -> UpdateComponents:
    update = UpdateComponents(surface_id, [])
    for raw in raws:
        if isinstance(raw, dict):
            kept = (key for key in raw if key != "@metadata")
            raw = {key[1:] if key in _OF_A_COMPONENT else key: raw[key] for key in kept}
        update.components.append(_unmarked(raw, update.catalog_versions))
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
        raise MessageRejected(
            invalid((), f"'@path' and '@call' take a string, unlike in {quote(value)}.")
        )
    return {
        key[1:] if key in _OF_A_VALUE or key.startswith("@@") else key: _unmarked(one, catalog_ids)
        for key, one in value.items()
    }
