"""Decodes JSON that an agent wrote."""

import re

import msgspec

from ..checkpoints import checkpoint
from .values import Json

_HUGE_INTEGER = b"0" * 310
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_STRING_OR_HUGE_INTEGER = re.compile(
    rb'(?s)"(?:[^"\\]++|\\.)*+"?|(?<![.0-9])(?P<integer>[0-9]{%d})' % len(_HUGE_INTEGER)
)


def decode(text: bytes | bytearray) -> Json:
    """Raises `msgspec.DecodeError` and `RecursionError`."""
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
