"""The base of everything that people configure in JSON, through the API or in a file."""

import codecs
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ..exceptions import BadSettings


class Model(BaseModel):
    """Settings in camelCase JSON. An unknown key is refused, as most likely a misspelt grant."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True, frozen=True)

    @classmethod
    def read(cls, text: bytes) -> Self:
        """Parse and validate JSON; no text at all means `{}`. Raises `BadSettings`."""
        try:
            return cls.model_validate_json(text.removeprefix(codecs.BOM_UTF8).rstrip() or b"{}")
        except ValidationError as error:
            raise BadSettings(describe(error)) from error

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def describe(error: ValidationError) -> str:
    """Put the first ten validation errors on one line, each after the path of its key."""
    problems = []
    for one in error.errors()[:10]:
        path, text = ".".join(map(str, one["loc"])), one["msg"].removeprefix("Value error, ")
        problems.append(f"{path}: {text}" if path else text)
    return "; ".join(problems)
