"""JSON answers."""

import msgspec
from fastapi.responses import JSONResponse

from ..sessions.memory import TooMany


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def too_many(refusal: TooMany) -> Json:
    return Json({"detail": str(refusal)}, 429, {"Retry-After": "1"})
