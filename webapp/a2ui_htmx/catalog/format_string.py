"""The grammar of `formatString`: text with `${...}` holding literals, paths and calls."""

import re

from msgspec import Struct

from ..protocol.values import NUMBER, Json, to_number

_TEXT = re.compile(r"(?:[^$\\]+|\$(?!\{)|\\(?!\$\{))+")
_SPACE = re.compile(r"\s*")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_WORD = re.compile(r"""[^\s(){},:'"]+""")
_NUMBER_START = re.compile(r"[+-]?\.?[0-9]")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_KEYWORDS = {"true": True, "false": False, "null": None}


def parse_template(template: str, max_depth: int) -> list[Json]:
    """Split a template into its parts, with bindings and calls in their usual JSON form.

    Raises `ValueError`, which says what was expected and where.
    """
    return _Parser(template, max_depth).parts()


class _Parser(Struct):
    _template: str
    _max_depth: int
    _position: int = 0

    def parts(self) -> list[Json]:
        parts: list[Json] = []
        while self._position < len(self._template):
            if self._skip("\\${"):
                parts.append("${")
            else:
                parts.append(self._take(_TEXT) or self._expression(0))
        return parts

    def _expression(self, depth: int) -> Json:
        if depth > self._max_depth:
            raise self._expected(f"at most {self._max_depth} levels of nesting")
        self._take(_SPACE)
        if self._skip("${"):
            self._take(_SPACE)
            if self._skip("}"):
                return None
            inner = self._expression(depth + 1)
            self._require("}")
            return inner
        if string := self._take(_STRING):
            return re.sub(r"(?s)\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), string[1:-1])
        word = self._take(_WORD)
        if not word:
            raise self._expected("a path, a call, a number or a closed string")
        if _NUMBER_START.match(word) and "/" not in word:
            if not NUMBER.fullmatch(word) or (number := to_number(word)) is None:
                raise self._expected("a valid number")
            return number
        if word in _KEYWORDS:
            return _KEYWORDS[word]
        self._take(_SPACE)
        if self._skip("("):
            return {"call": word, "args": self._arguments(depth + 1)}
        return {"path": word}

    def _arguments(self, depth: int) -> dict[str, Json]:
        arguments: dict[str, Json] = {}
        while True:
            self._take(_SPACE)
            if self._skip(")"):
                return arguments
            name = self._take(_WORD)
            if not name.isidentifier():
                raise self._expected("')' or an argument's name, as in 'value: 1'")
            self._require(":")
            arguments[name] = self._expression(depth)
            self._take(_SPACE)
            self._skip(",")

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._template, self._position)
        if match is None:
            return ""
        self._position = match.end()
        return match[0]

    def _skip(self, text: str) -> bool:
        found = self._template.startswith(text, self._position)
        self._position += len(text) if found else 0
        return found

    def _require(self, text: str) -> None:
        self._take(_SPACE)
        if not self._skip(text):
            raise self._expected(f"'{text}'")

    def _expected(self, what: str) -> ValueError:
        return ValueError(f"expected {what} at character {self._position}")
