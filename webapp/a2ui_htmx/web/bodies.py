"""Reading request bodies within a limit, and writing JSON answers."""

from collections.abc import AsyncGenerator
from typing import Any, TypeVar

import msgspec
from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse

from ..tenants.models import Model

_MOST_SETTINGS_BYTES = 1024 * 1024


M = TypeVar("M", bound=Model)


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


async def read_within(request: Request, limit: int) -> AsyncGenerator[bytes]:
    length = 0
    async for chunk in request.stream():
        if (length := length + len(chunk)) > limit:
            raise HTTPException(413, f"The body is larger than {limit:,} bytes.")
        yield chunk


async def read_bytes(request: Request, limit: int) -> bytes:
    return b"".join([chunk async for chunk in read_within(request, limit)])


async def read_json(request: Request, model: type[M]) -> M:
    """Whatever the content type, since `curl -d` sends the wrong one."""
    return model.read(await read_bytes(request, _MOST_SETTINGS_BYTES))


def documented(model: type[Model]) -> dict[str, Any]:
    """For a route's `openapi_extra`, since `read_json` is not a parameter that FastAPI sees."""
    schema = model.model_json_schema()
    return {"requestBody": {"content": {"application/json": {"schema": _inline(schema, schema)}}}}


def _inline(part: Any, schema: dict[str, Any]) -> Any:
    if isinstance(part, list):
        return [_inline(item, schema) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _inline(schema["$defs"][part["$ref"].rpartition("/")[2]], schema)
    return {key: _inline(value, schema) for key, value in part.items() if key != "$defs"}
