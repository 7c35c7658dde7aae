"""The dialect of A2UI v0.9 and v0.9.1, whose components are already in the internal form."""

from typing import ClassVar

from ..messages import CreateSurface, Message, UpdateComponents, UpdateDataModel
from ..paths import parse_path
from ..values import ABSENT, Json
from .base import Dialect


class V09(Dialect):
    grammar: ClassVar = {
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

    def _convert(self, kind: str, body: dict[str, Json], exists: bool) -> Message:
        surface_id = body["surfaceId"]
        if kind == "createSurface":
            theme, sends_data = body.get("theme", {}), body.get("sendDataModel", False)
            return CreateSurface(surface_id, self.version, body["catalogId"], theme, sends_data)
        if kind == "updateComponents":
            return UpdateComponents(surface_id, body["components"])
        path = parse_path(body.get("path", "/"))
        return UpdateDataModel(surface_id, path, body.get("value", ABSENT))
