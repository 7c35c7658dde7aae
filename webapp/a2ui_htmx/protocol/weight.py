"""A value's weight: an upper estimate, in bytes, of the memory that it takes.

It is worked out from the JSON text, so a document can be refused before it is decoded, and the
weight of a whole is the sum of its parts'.
"""

import re

import msgspec

from ..checkpoints import checkpoint
from .limits import LimitPassed, Limits
from .values import ABSENT, Json

CHARACTER = 4
"""One emoji makes Python keep every character of its string in four bytes."""

# Each starts or parts values, or grows when it is escaped for a page.
_MARKS = b"{[,:&<>'\\"
_MARK = 40
_CONTAINER = 64

_HUGE_INTEGER = b"0" * 310
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_STRING_OR_HUGE_INTEGER = re.compile(
    rb'(?s)"(?:[^"\\]++|\\.)*+"?|(?<![.0-9])(?P<integer>[0-9]{%d})' % len(_HUGE_INTEGER)
)

SEPARATOR = CHARACTER + _MARK
HEAVIEST_BYTE = SEPARATOR + _CONTAINER


def text_weight(text: bytes | bytearray) -> int:
    checkpoint()  # A large text has just been encoded, or is about to be decoded.
    marks = len(text) - len(text.translate(None, _MARKS))
    containers = text.count(b"{") + text.count(b"[")
    return CHARACTER * len(text) + _MARK * marks + _CONTAINER * containers


def weight_of(value: object) -> int:
    return 0 if value is ABSENT else text_weight(msgspec.json.encode(value))


def decode_within(text: bytes | bytearray, limits: Limits) -> Json:
    """Decode JSON. Raises `LimitPassed` for more than a session could hold."""
    if text_weight(text) > limits.state_bytes:
        raise LimitPassed(limits, "state_bytes", "The message would take too much memory")
    if _has_huge_integer(text):
        raise msgspec.DecodeError("Number out of range")
    checkpoint()
    return msgspec.json.decode(text)


def _has_huge_integer(text: bytes | bytearray) -> bool:
    """No double holds one, and decoding it takes the square of its length, with no pause."""
    if _HUGE_INTEGER not in text.translate(_DIGITS_AS_ZERO):
        return False
    for token in _STRING_OR_HUGE_INTEGER.finditer(text):
        checkpoint()
        if token["integer"]:
            return True
    return False
