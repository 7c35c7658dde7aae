"""JSON values, read and printed as JavaScript does, since that is what agents are written for."""

import math
import re
from decimal import Decimal
from typing import Any, TypeAlias

import msgspec

from ..checkpoints import checkpoint

Json: TypeAlias = Any
"""None, bool, int, float, str, or a list or dict of those."""

ABSENT = msgspec.UNSET
"""No value at all, as distinct from null."""

NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

_LARGEST_DOUBLE = 1.7976931348623157e308


def to_text(value: Json) -> str:
    """A2UI's conversion to a string: null is empty, and objects and arrays are JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else _stringify(value)


def to_number(value: Json) -> int | float | None:
    """The finite number that a value is or spells, if any."""
    kind = type(value)
    if kind is not int and kind is not float:
        if not (isinstance(value, str) and NUMBER.fullmatch(value := value.strip())):
            return None
        value = float(value)
        if value.is_integer() and abs(value) <= 2**53:
            return int(value)
    return value if abs(value) <= _LARGEST_DOUBLE else None


def is_truthy(value: Json) -> bool:
    """JavaScript's truthiness, where `[]` and `{}` are true. A validation result is its `valid`."""
    if type(value) is dict and type(valid := value.get("valid")) is bool:
        return valid
    return isinstance(value, list | dict) or bool(value)


def identical(left: Json, right: Json) -> bool:
    """Equality that tells `true` from `1`, which `==` does not."""
    if left is ABSENT or right is ABSENT:
        return left is right
    return bool(left == right) and msgspec.json.encode(left) == msgspec.json.encode(right)


def nests_deeper(value: Json, depth: int) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(depth):
        if not level:
            break
        checkpoint()
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)


def kind_of(value: Json) -> str:
    """The JSON Schema name of a value's type."""
    return _KINDS[type(value)]


_KINDS: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def _stringify(value: Json) -> str:
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, list):
        return f"[{','.join(map(_stringify, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_stringify(k)}:{_stringify(v)}' for k, v in value.items())}}}"
    return msgspec.json.encode(value).decode()


def _float_text(number: float) -> str:
    if number == 0:
        return "0"
    exact = Decimal(repr(number)).normalize()
    return format(exact, "f" if 1e-6 <= math.fabs(number) < 1e21 else "e")
