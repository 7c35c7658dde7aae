"""The adapter for A2UI v0.9 and v0.9.1, whose components are already in the internal form."""

from .envelopes import Grammar
from .faults import Fault
from .messages import CreateSurface, DeleteSurface, Message, UpdateComponents, UpdateDataModel
from .paths import parse_path
from .values import ABSENT, Json

VERSIONS = ("v0.9", "v0.9.1")

GRAMMAR = Grammar(
    {
        "createSurface": {
            "surfaceId": "string!",
            "catalogId": "string!",
            "theme": "object",
            "sendDataModel": "boolean",
        },
        "updateComponents": {"surfaceId": "string!", "components": "array!"},
        "updateDataModel": {"surfaceId": "string!", "path": "string", "value": None},
        "deleteSurface": {"surfaceId": "string!"},
    }
)


def parse(envelope: Json, version: str, faults: list[Fault]) -> Message:
    kind, body = GRAMMAR.read(envelope, faults)
    surface_id = body["surfaceId"]
    match kind:
        case "createSurface":
            theme, send_data_model = body.get("theme", {}), body.get("sendDataModel", False)
            return CreateSurface(surface_id, version, body["catalogId"], theme, send_data_model)
        case "updateComponents":
            return UpdateComponents(surface_id, body["components"])
        case "updateDataModel":
            path = parse_path(body.get("path", "/"))
            return UpdateDataModel(surface_id, path, body.get("value", ABSENT))
        case _:
            return DeleteSurface(surface_id)


def envelope(kind: str, surface_id: str, **body: Json) -> Json:
    return {"version": VERSIONS[0], kind: {"surfaceId": surface_id, **body}}
