"""Reading request bodies within a limit, and writing JSON answers."""

import codecs
from typing import Any, TypeVar

import msgspec
from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

_MOST_SETTINGS_BYTES = 1024 * 1024


class Body(BaseModel):
    """An unknown key is refused: it is most likely a misspelt grant."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)

    @classmethod
    def documented(cls) -> dict[str, Any]:
        """For a route's `openapi_extra`, since `read_json` is not a parameter FastAPI sees."""
        schema = cls.model_json_schema()
        return {
            "requestBody": {"content": {"application/json": {"schema": _inline(schema, schema)}}}
        }


B = TypeVar("B", bound=Body)


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


async def read_bytes(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"The body is larger than {limit:,} bytes.")
    return bytes(body)


async def read_json(request: Request, model: type[B]) -> B:
    """Whatever the content type, since `curl -d` sends the wrong one. No body means `{}`."""
    body = (await read_bytes(request, _MOST_SETTINGS_BYTES)).removeprefix(codecs.BOM_UTF8)
    try:
        return model.model_validate_json(body.strip() or b"{}")
    except ValidationError as error:
        raise HTTPException(422, describe(error)) from error


def describe(error: ValidationError) -> str:
    faults = ((".".join(map(str, one["loc"])), one["msg"]) for one in error.errors()[:10])
    return "; ".join(
        f"{place or 'body'}: {text.removeprefix('Value error, ')}" for place, text in faults
    )


def _inline(part: Any, schema: dict[str, Any]) -> Any:
    if isinstance(part, list):
        return [_inline(item, schema) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _inline(schema["$defs"][part["$ref"].rpartition("/")[2]], schema)
    return {key: _inline(value, schema) for key, value in part.items() if key != "$defs"}
