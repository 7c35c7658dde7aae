"""The dialect of A2UI v1.0. It takes both `@path` and `path`, since agents write both."""

import re
from typing import ClassVar

from ..diagnostics import quote, reject
from ..messages import (
    Answer,
    CallFunction,
    CreateSurface,
    Message,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..paths import parse_path
from ..values import ABSENT, Json, to_text
from .base import Dialect, Secrets

_COMPONENT_KEYS = ("@catalogId", "@accessibility", "@checks")
_VALUE_KEYS = ("@path", "@call")
_NEEDS_AT_SIGN = re.compile(r"(^/components/\d+/)(?=catalogId|accessibility|checks)|(/)(?=call$)")


class V10(Dialect):
    data_model_key = "a2uiRendererDataModel"
    binding_keys = Dialect.binding_keys.union(_VALUE_KEYS)
    catalog_key = "@catalogId"
    mixes_catalogs = True
    grammar: ClassVar = {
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

    def _convert(self, kind: str, body: dict[str, Json], exists: bool) -> Message | CallFunction:
        surface_id = body.get("surfaceId", "")
        match kind:
            case "createSurface":
                catalog_id, sends = body.get("catalogId", ""), body.get("sendDataModel", False)
                steps = Together([CreateSurface(surface_id, self.version, catalog_id, {}, sends)])
                if "components" in body:
                    steps.messages.append(_components(surface_id, body["components"]))
                if "dataModel" in body:
                    steps.messages.append(UpdateDataModel(surface_id, (), body["dataModel"]))
                return steps
            case "updateComponents":
                return _components(surface_id, body["components"])
            case "updateDataModel":
                if "value" not in body:
                    raise reject(("value",), "updateDataModel needs 'value'; null deletes.")
                value = ABSENT if body["value"] is None else body["value"]
                return UpdateDataModel(surface_id, parse_path(body.get("path", "/")), value)
            case "callRendererFunction":
                call_id, call = body["functionCallId"], _unescape(body["callFunction"], {})
                return CallFunction(body.get("surfaceId"), self.version, call_id, call)
        if ("value" in body) == ("error" in body):
            raise reject((), "A response needs either 'value' or 'error'.")
        error = to_text(body["error"].get("message")) if "error" in body else None
        return Answer(body["functionCallId"], body.get("value"), error)

    def mask(self, body: dict[str, Json], secrets: Secrets) -> None:
        super().mask(body, secrets)
        if "dataModel" in body:
            body["dataModel"] = secrets.mask_data((), body["dataModel"])

    def capabilities_metadata(self, catalog_ids: list[str], form: str) -> dict[str, Json]:
        bare = {"supportedCatalogIds": catalog_ids}
        return {"a2uiRendererCapabilities": {"1.0": bare, "v1.0": bare}}

    def _pointer(self, pointer: str) -> str:
        return _NEEDS_AT_SIGN.sub(r"\g<0>@", pointer)


def _components(surface_id: str, raws: list[Json]) -> UpdateComponents:
    update = UpdateComponents(surface_id, [])
    for raw in raws:
        if isinstance(raw, dict):
            kept = (key for key in raw if key != "@metadata")
            raw = {key[1:] if key in _COMPONENT_KEYS else key: raw[key] for key in kept}
        update.components.append(_unescape(raw, update.catalog_versions))
    return update


def _unescape(value: Json, catalog_ids: dict[str, str]) -> Json:
    """Drop the `@` from a value's reserved keys, and add each catalog it names to `catalog_ids`."""
    if type(value) is list:
        return [_unescape(item, catalog_ids) for item in value]
    if type(value) is not dict:
        return value
    if type(named := value.get("catalogId")) is str:
        catalog_ids[named] = ""
    if any(key in value and type(value[key]) is not str for key in _VALUE_KEYS):
        raise reject((), f"'@path' and '@call' take a string, unlike in {quote(value)}.")
    return {
        key[1:] if key in _VALUE_KEYS or key.startswith("@@") else key: _unescape(one, catalog_ids)
        for key, one in value.items()
    }
