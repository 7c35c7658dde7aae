"""A schema's keywords that no shape stands for, such as `minimum` and `pattern`."""

from contextlib import suppress
from dataclasses import dataclass

import jsonschema_rs

from ..protocol.diagnostics import quote
from ..protocol.values import Json
from ..protocol.weight import weight_of
from .matching import Matcher

# The validator holds the interpreter's lock, for a time of up to the two weights' product.
_LIGHT_RULES = 2_000
_LARGEST_PRODUCT = 10**10
_PATTERN_SYNTAX = jsonschema_rs.Draft202012Validator({"format": "regex"}, validate_formats=True)


@dataclass(frozen=True, slots=True)
class Constraints:
    _pattern: str | None
    _validator: jsonschema_rs.Validator
    _weight: int

    @classmethod
    def compile(cls, keywords: dict[str, Json]) -> "Constraints":
        """Raises for a bad keyword. `Matcher` runs the pattern, as the validator has no timeout."""
        others = {name: value for name, value in keywords.items() if name != "pattern"}
        _PATTERN_SYNTAX.validate(keywords.get("pattern"))
        validator = jsonschema_rs.Draft202012Validator(others, validate_formats=True, offline=True)
        return cls(keywords.get("pattern"), validator, weight_of(others))

    def pattern_problem(self, value: Json, matcher: Matcher) -> str | None:
        """Why a value does not match the pattern, if there is time to find out."""
        if isinstance(value, str) and self._pattern:
            with suppress(TimeoutError, ValueError):
                if not matcher.matches(self._pattern, value):
                    return f"{quote(value)} does not match {quote(self._pattern)}."
        return None

    def problem_with(self, value: Json) -> str | None:
        """Why a value breaks the other rules, if it does. What is too costly to judge passes."""
        if self._weight > _LIGHT_RULES and self._weight * weight_of(value) > _LARGEST_PRODUCT:
            return None
        if self._validator.is_valid(value):
            return None
        return f"{next(self._validator.iter_errors(value)).message[:300]}."
