"""The dialect of A2UI v0.9 and v0.9.1, whose components are already in the internal form."""

from ..diagnostics import Diagnostic
from ..messages import CreateSurface, DeleteSurface, Message, UpdateComponents, UpdateDataModel
from ..paths import parse_path
from ..values import ABSENT, Json
from .base import Dialect, Grammar


class V09(Dialect):
    grammar = Grammar(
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

    def parse(self, envelope: Json, exists: bool, diagnostics: list[Diagnostic]) -> Message:
        kind, body = self.grammar.read(envelope, diagnostics)
        surface_id = body["surfaceId"]
        match kind:
            case "createSurface":
                theme, send_data_model = body.get("theme", {}), body.get("sendDataModel", False)
                return CreateSurface(
                    surface_id, self.version, body["catalogId"], theme, send_data_model
                )
            case "updateComponents":
                return UpdateComponents(surface_id, body["components"])
            case "updateDataModel":
                path = parse_path(body.get("path", "/"))
                return UpdateDataModel(surface_id, path, body.get("value", ABSENT))
            case _:
                return DeleteSurface(surface_id)
