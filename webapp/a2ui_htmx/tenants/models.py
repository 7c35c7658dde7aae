"""The base of everything that people configure in JSON, through the API or in a file."""

import codecs
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ..exceptions import BadSettings


class Model(BaseModel):
    """An unknown key is refused: it is most likely a misspelt grant."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True, frozen=True)

    @classmethod
    def read(cls, text: bytes) -> Self:
        """No text at all means `{}`. Raises `BadSettings`."""
        try:
            return cls.model_validate_json(text.removeprefix(codecs.BOM_UTF8).rstrip() or b"{}")
        except ValidationError as error:
            raise BadSettings(describe(error)) from error

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def describe(error: ValidationError) -> str:
    diagnostics = ((".".join(map(str, one["loc"])), one["msg"]) for one in error.errors()[:10])
    return "; ".join(
        f"{place}{': ' if place else ''}{text.removeprefix('Value error, ')}"
        for place, text in diagnostics
    )
